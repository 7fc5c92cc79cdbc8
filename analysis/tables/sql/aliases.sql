-- What each path is known by: itself or the chip that it is part of, its inode, and its device's numbers.
FROM (
    SELECT boot, path, unnest([unit(path), inode]) AS alias FROM activity
    UNION
    SELECT boot, path, regexp_extract(records, ' mode=(?:02\d{4}|char\S*) [^\n]*? (rdev=\w+:\w+)', 1)
    FROM landmarks WHERE action IN ('open', 'open-to-write') AND success
) WHERE path IS NOT NULL AND alias <> ''
