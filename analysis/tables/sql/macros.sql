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

CREATE MACRO listed(names) AS
concat(array_to_string(names[:4], ', '),
       CASE WHEN len(names) > 4 THEN ' and ' || len(names) - 4 || ' more' END);

CREATE MACRO matches(text, setting) AS coalesce(setting <> '' AND regexp_matches(text, setting), false);

-- These start before there are rules, and stop services and containers.
CREATE MACRO trusted(exe) AS matches(exe, getvariable('trusted')) OR matches(
    exe, '^(/usr)?/(lib/systemd/systemd(-\w+)?|s?bin/(auditd|udevadm|rsyslogd|runc|crun|ellipsis-(seal|rules|sync)))$'
);

CREATE MACRO is_pwm(path) AS coalesce(regexp_matches(path, '/pwmchip\d+/|^/dev/pwm'), false);

CREATE MACRO is_bus(path) AS coalesce(regexp_matches(path, '/dev/(i2c[-/]\d|spidev\d)'), false);

-- Many programs may write to these, and none of them steers by it.
CREATE MACRO is_shared(path) AS
coalesce(regexp_matches(path, '^/dev/(null|zero|u?random|tty\d*|console|kmsg|log|std\w+|gpio(chip|mem)\d*)$'
                              || '|^/proc/|/leds/|/gpio/(un)?export$|(?i:\.(bin|ulg|t?log))$'), false);

CREATE MACRO is_device(path) AS
coalesce(regexp_matches(path, '^/(sys|dev)/') AND NOT regexp_matches(path, '^/dev/(pts|shm)/')
         AND NOT is_shared(path), false) OR is_pwm(path) OR is_bus(path);

-- A PWM chip or a GPIO has many files, and sysfs has each of them under two names.
CREATE MACRO unit(path) AS coalesce(nullif(regexp_extract(path, '/(pwmchip|gpio)\d+/'), ''), path);

CREATE MACRO is_installed(exe) AS coalesce(regexp_matches(exe, '^/(usr|s?bin|lib)/'), false);

-- A call with one of these records is logged whatever the rules.
CREATE MACRO is_selected(syscall, key, types) AS
syscall IS NOT NULL AND (key IS NOT NULL OR NOT regexp_matches(types, '_CHANGE|LOGIN|AVC|NETFILTER|BPF|TIME_|LANDLOCK|SECCOMP'));

CREATE MACRO is_target(process, target, targets) AS
process = target OR list_contains(targets::JSON::BIGINT[], process);
