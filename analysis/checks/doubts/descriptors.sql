WITH unnamed AS (
    SELECT boot, exe, min(pid) AS pid, count(DISTINCT process) - 1 AS more, sum(events) AS calls,
           list(DISTINCT descriptor ORDER BY descriptor) AS numbers,
           min(first) AS since, max(last) AS until, arg_min(file, event) AS file, arg_min(line, event) AS line,
           -- What a program prints, and what the system's daemons opened before there were rules.
           coalesce(descriptor <= 2, false) OR trusted(exe) AS assumed
    FROM activity ANTI JOIN autopilot USING (process)
    WHERE action IN ('write', 'control', 'map-to-write') AND success AND NOT regexp_matches(syscall, '^send(to|m?msg)?$')
      AND (path IS NULL AND (candidates IS NULL OR contains(candidates, 'null')) OR path_mark = 'partial' AND inode IS NULL)
      AND (action <> 'map-to-write' OR path_mark IS NOT NULL)
    GROUP BY boot, exe, assumed
)
SELECT boot, ['descriptors'] AS concerns, assumed,
       CASE WHEN assumed THEN 'Standard streams, and the descriptors of trusted programs, lead to no actuator where the log does not name them.'
       ELSE concat(who(exe, pid), if(more > 0, ' and ' || more || ' more like it', ''), ' made ', counted(calls, 'call'),
                   ' on descriptor ', coalesce(nullif(listed(numbers), ''), '?'), ', whose opening is not in the log.') END AS blind,
       'Give the log from that program''s start, or if you vouch for it, name it with --set trusted=REGEX.' AS mend,
       since, until + INTERVAL 1 MICROSECOND AS until, file, line
FROM unnamed
UNION ALL
SELECT boot, ['descriptors'], false,
       concat('The loop of ', who(exe, pid), ' uses descriptor ', descriptor,
              ', whose opening is not in the log, so what it drives is not known.'),
       'Give the rotated files back to the autopilot''s start, and have the rules select its opens.',
       NULL, NULL, NULL, NULL
FROM loops WHERE path IS NULL AND drives
UNION ALL
SELECT boot, ['actuators'], false,
       concat('The log does not show ', who(exe, pid), ' driving an actuator',
              CASE WHEN getvariable('actuators') <> '' THEN ' of those that were named' END, '.'),
       'Say what they are with --board, and have the rules select writes and ioctl.', NULL, NULL, NULL, NULL
FROM loops
WHERE (path IS NOT NULL OR NOT drives) AND process NOT IN (
    SELECT process FROM activity SEMI JOIN actuators USING (boot, path) WHERE action IN ('write', 'control', 'map-to-write')
) AND NOT (getvariable('actuators') = '' AND drives AND NOT starts_with(path, '/'))
