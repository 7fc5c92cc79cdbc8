CREATE MACRO node(boot, process, path, kind, mark, action, a0) AS
CASE
    WHEN path IS NULL THEN
        concat('unknown ', boot, ' ', process, ' ',
               CASE WHEN action IN ('read', 'write', 'control') AND a0 IS NOT NULL
                    THEN 'descriptor ' || a0 ELSE 'a file' END)
    WHEN starts_with(path, 'memfd:') THEN concat('other ', boot, ' - ', path)
    WHEN kind = 'other' THEN concat('other ', boot, ' ', process, ' ', path)
    WHEN kind = 'pipe' OR (kind IS NULL AND starts_with(path, 'pipe:')) THEN
        concat('pipe ', boot, ' - ', path)
    WHEN kind IN ('peer', 'socket') OR (mark = 'ambiguous' AND NOT starts_with(path, '/')) THEN
        concat('address ', boot, ' ',
               CASE WHEN path IN ('netlink', 'unix:unnamed') THEN process::VARCHAR ELSE '-' END,
               ' ', path)
    WHEN NOT starts_with(path, '/') OR path = '/dev/null' OR starts_with(path, '/proc/self/') THEN
        concat('file ', boot, ' ', process, ' ', path)
    ELSE concat('file ', boot, ' - ', path)
END;

CREATE MACRO counted(number, noun) AS
format('{:,} {}{}', number::BIGINT, noun, CASE WHEN number = 1 THEN '' ELSE 's' END);

CREATE MACRO who(exe, pid) AS concat(coalesce(exe, 'an unknown program'), ' (pid ', pid, ')');
