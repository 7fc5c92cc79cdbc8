-- What the kernel does for a program without a syscall.
SELECT boot, ['descriptors'] AS concerns,
       who(exe, pid) || ' used io_uring, and no rule is known to select what that opens.' AS blind,
       'Load the complete rules on Linux 5.16 or later, or set kernel.io_uring_disabled=2.' AS mend,
       min(first) AS since, NULL::TIMESTAMP AS until, arg_min(file, event) AS file, arg_min(line, event) AS line
FROM activity
WHERE starts_with(syscall, 'io_uring_') AND success AND NOT trusted(exe)
  AND boot NOT IN (SELECT boot FROM activity WHERE contains(types, 'URINGOP'))
  AND boot NOT IN (SELECT boot FROM rules WHERE regexp_matches(rule, '^-a (always,io_uring|io_uring,always)'))
GROUP BY boot, exe, pid
UNION ALL
SELECT boot, ['actuators'],
       concat(who(exe, pid), ' mapped ', path, ', and which pins it set there is never audited.'),
       'Have it use sysfs or /dev/gpiochip, or if you vouch for it, name it with --set trusted=REGEX.',
       first, (SELECT min(e.first) FROM activity e WHERE e.process = a.process AND e.syscall = 'exit_group'), file, line
FROM activity a ANTI JOIN autopilot USING (process)
WHERE action = 'map-to-write' AND success AND starts_with(path, '/dev/gpiomem') AND NOT trusted(exe)
