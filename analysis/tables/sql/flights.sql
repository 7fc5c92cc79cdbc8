-- With a flight log, each stretch in which the vehicle was armed. Without, all of the loop.
WITH logs AS (
    SELECT l.process, f.log, f.status, f.first, f.last, to_microseconds((f.error * 1e6)::BIGINT) AS error
    FROM flight_logs f JOIN loops l ON l.boot = f.boot AND coalesce(l.process = f.process, true)
    WHERE f.first IS NOT NULL
    QUALIFY status <> 'unproven' OR bool_and(status = 'unproven') OVER (PARTITION BY l.process)
), known AS (
    SELECT logs.process, true AS armed, a.first - error AS first,
           CASE WHEN disarmed THEN a.last - error WHEN status <> 'whole' THEN logs.last END AS last
    FROM arming a JOIN logs USING (log)
    UNION ALL
    -- The autopilot opens its log by the time that it arms, and keeps it. Any other speaks only for its own span.
    SELECT process, NULL, lag(last) OVER (PARTITION BY process ORDER BY first), first
    FROM logs QUALIFY status = 'unproven'
    UNION ALL
    SELECT process, NULL, max(last), NULL FROM logs GROUP BY process HAVING arg_max(status, last) <> 'whole'
    UNION ALL
    -- It flew at other times too, if it wrote other flight logs.
    SELECT process, NULL, min(first), max(last) FROM activity a SEMI JOIN logs USING (process)
    WHERE action = 'write' AND regexp_matches(path, '(?i)\.(bin|ulg)$')
    GROUP BY process, path
    HAVING NOT EXISTS (
        FROM logs WHERE logs.process = a.process AND logs.first < max(a.last) AND logs.last > min(a.first)
    )
    UNION ALL
    SELECT process, NULL, NULL, NULL FROM loops ANTI JOIN logs USING (process)
), spells AS (
    SELECT l.*, armed, k.first AS began, k.last AS ended, v.until
    FROM known k JOIN loops l USING (process) JOIN lives v USING (process)
    WHERE coalesce(k.first < v.until, true) AND coalesce(k.last > l.first, true) AND coalesce(k.first < k.last, true)
), numbered AS (
    SELECT s.*,
           (SELECT max(e.event) FROM landmarks e WHERE e.boot = s.boot AND e.time <= s.began) AS begun,
           (SELECT max(e.event) FROM landmarks e
            WHERE e.boot = s.boot AND e.time <= coalesce(s.ended, s.until)) AS final
    FROM spells s
)
SELECT boot, process, pid, exe, tid, comm,
       CASE WHEN begun > event THEN began ELSE first END AS first,
       least(ended, last) AS last, period, greatest(begun, event) AS event,
       CASE WHEN ended < last THEN final ELSE last_event END AS last_event,
       armed, least(ended, until) AS until,
       CASE WHEN ended < last THEN final ELSE greatest(final, last_event) END AS until_event
FROM numbered
ORDER BY event
