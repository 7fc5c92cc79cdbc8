-- What must have happened, and is not in the log, shows that no rule selects it.
WITH selected AS (
    SELECT boot, syscall, process IN (SELECT process FROM autopilot) AS own FROM activity
    WHERE is_selected(syscall, key, types)
    GROUP BY ALL
), witnessed AS (
    SELECT v.boot, a.type, a.first, a.file, a.line, v.ending, v.last
    FROM activity a JOIN lives v USING (boot)
    WHERE regexp_matches(a.type, '^(SERVICE_ST|USER_(START|END|LOGIN|CMD))') AND a.last_event > v.event
      AND v.process IN (SELECT process FROM loops) AND (a.first <= v.until OR a.type = 'SERVICE_STOP')
)
SELECT boot, ['others'] AS concerns,
       'No rule seems to select other programs: some were at work, and the log has none of their calls.' AS blind,
       arg_min(file, first) AS file, arg_min(line, first) AS line
FROM witnessed WHERE boot NOT IN (SELECT boot FROM selected WHERE NOT own)
GROUP BY boot
UNION ALL
SELECT boot, ['ioctl'], concat('No rule selects ioctl: the autopilot''s thread ', min(comm),
                               ' does nothing else with its bus, and the log has none.'), NULL, NULL
FROM activity SEMI JOIN autopilot USING (process)
WHERE regexp_matches(comm, '^ap-(spi|i2c)-\d') AND events > 100
  AND boot NOT IN (SELECT boot FROM selected WHERE syscall = 'ioctl')
  AND boot IN (SELECT boot FROM activity SEMI JOIN autopilot USING (process) WHERE is_bus(path))
GROUP BY boot
UNION ALL
SELECT boot, ['execve'], 'No rule selects execve: a process changes its program without one.',
       arg_min(file, process), arg_min(line, process)
FROM processes WHERE origin = 'seen' AND previous IS NOT NULL
  AND boot NOT IN (SELECT boot FROM selected WHERE starts_with(syscall, 'execve'))
GROUP BY boot
UNION ALL
SELECT boot, ['rename', 'renameat', 'renameat2'],
       concat('The binary ', replace(min(exe), ' (deleted)', ''), ' is replaced or removed, and the log does not show by whom.'),
       arg_min(file, event), arg_min(line, event)
FROM activity a SEMI JOIN autopilot USING (process)
WHERE ends_with(exe, ' (deleted)') AND NOT EXISTS (FROM touches t WHERE t.boot = a.boot AND t.path || ' (deleted)' = a.exe)
GROUP BY boot
