-- Where the log begins and ends, beside where the autopilot does.
WITH late AS (
    SELECT l.*, EXISTS (FROM flights f WHERE f.process = l.process AND f.first <= l.first) AS flying
    FROM loops l JOIN processes p USING (process)
    WHERE p.origin = 'seen' AND p.previous IS NULL AND NOT EXISTS (
        FROM activity a WHERE a.process = l.process AND a.path = l.path AND a.event < l.event
          AND a.action IN ('open', 'open-to-write', 'connect', 'accept')
    )
), unended AS (
    SELECT v.*, (SELECT max(last) FROM activity a WHERE a.boot = v.boot AND a.syscall IS NOT NULL) AS others,
           EXISTS (FROM flights f WHERE f.process = v.process AND f.last >= v.last) AS flying
    FROM lives v SEMI JOIN loops USING (process) WHERE ending IS NULL
), last_file AS (
    SELECT arg_max(file, n) AS file FROM numbered_files
)
SELECT boot, ['time'] AS concerns, NOT flying AS assumed,
       CASE WHEN flying THEN 'The log begins with ' || who(exe, pid) || ' already in its loop.'
            ELSE 'Nothing was done to ' || who(exe, pid) || ' before the log begins, with it on the ground.' END AS blind,
       'Give the earlier rotated files, or a --flight-log that shows it on the ground until then.' AS mend,
       NULL::TIMESTAMP AS since, first + INTERVAL 1 MICROSECOND AS until
FROM late
UNION ALL
SELECT boot, ['crashes'], false,
       concat('The events of ', who(exe, pid), ' end while the log goes on, and it does not show why.'),
       'Have the rules select exits and signals, or give a --flight-log that shows it on the ground.',
       last - INTERVAL 1 MICROSECOND, until
FROM unended WHERE flying AND (successor IS NOT NULL OR epoch(others - last) > 2)
UNION ALL
SELECT boot, ['time'], NOT rotated,
       CASE WHEN rotated THEN 'The newest file is a rotated one, and ends with the autopilot still in its loop.'
            ELSE 'Nothing happened after the log ends, with ' || who(exe, pid) || ' still in its loop.' END,
       'Give the newer files too.', last - INTERVAL 1 MICROSECOND, NULL
FROM (
    FROM unended SELECT *, boot = (SELECT max(boot) FROM boots)
                           AND regexp_matches((FROM last_file), '(?i)\.log\.0*[1-9]\d{0,3}(\.\w+)?$') AS rotated
) WHERE flying AND successor IS NULL AND epoch(others - last) <= 2
UNION ALL
SELECT a.boot, ['time'], false,
       format('The vehicle was armed for {:.1f} s {} the audit log {}.', greatest(early, overdue),
              CASE WHEN early > overdue THEN 'before' ELSE 'after' END,
              CASE WHEN early > overdue THEN 'begins' ELSE 'ends' END),
       'Give the rest of the audit log.', NULL, NULL
FROM (
    SELECT a.boot, epoch(b.first - a.first) - error AS early, epoch(a.last - b.last) - error AS overdue
    FROM arming a JOIN boots b USING (boot) JOIN flight_logs USING (log)
) a WHERE greatest(early, overdue) > 2
UNION ALL
SELECT boot, ['time'], NOT started,
       CASE WHEN started THEN concat('In boot ', boot, ' an autopilot is started, and its loop is not in the log.')
            ELSE concat('The vehicle did not fly in boot ', boot, ', which has no autopilot.') END,
       'Have the rules select its calls from boot on, and boot with audit=1.', NULL, NULL
FROM (
    SELECT boot, boot IN (SELECT boot FROM autopilot) OR boot IN (
        SELECT boot FROM landmarks WHERE type = 'SERVICE_START' AND regexp_matches(records, 'unit=\S*(ardu|px4)')
    ) AS started
    FROM boots b ANTI JOIN loops USING (boot)
    WHERE EXISTS (FROM loops JOIN boots other USING (boot) WHERE other.node IS NOT DISTINCT FROM b.node)
)
