SELECT boot, ['descriptors'] AS concerns,
       who(exe, pid) || ' used io_uring, and no rule is known to select what that opens.' AS blind,
       'Load the complete rules on Linux 5.16 or later, or set kernel.io_uring_disabled=2.' AS mend,
       min(first) AS since, NULL::TIMESTAMP AS until, arg_min(file, event) AS file, arg_min(line, event) AS line
FROM activity
WHERE starts_with(syscall, 'io_uring_') AND success AND NOT trusted(exe)
  AND boot NOT IN (SELECT boot FROM activity WHERE contains(types, 'URINGOP'))
  AND boot NOT IN (SELECT boot FROM rules WHERE regexp_matches(rule, '^-a (always,io_uring|io_uring,always)'))
GROUP BY boot, exe, pid
