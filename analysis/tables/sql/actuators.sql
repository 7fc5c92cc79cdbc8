-- Those that the board names, or else what the autopilot drives; and all their other names.
WITH driven AS (
    SELECT boot, path, tid, comm, process, sum(events) AS calls
    FROM activity SEMI JOIN autopilot USING (process)
    WHERE success AND action IN ('write', 'control', 'open-to-write') AND NOT is_shared(path)
      AND (path_kind = 'file' OR action = 'write') AND path IS NOT NULL
    GROUP BY ALL
), found AS (
    SELECT boot, path FROM driven WHERE is_pwm(path) OR regexp_matches(path, '/gpio\d+/')
    UNION
    SELECT d.boot, d.path
    FROM driven d JOIN loops l ON (d.process, d.comm) = (l.process, l.comm) AND d.tid IS NOT DISTINCT FROM l.tid
    WHERE l.drives AND (
        d.path = l.path AND (starts_with(d.path, '/') OR regexp_matches(d.path, ':\d+$|^@|^\[can'))
        OR starts_with(d.path, '/') AND d.calls * 10 > l.calls
    )
    UNION
    -- With no loop to tell, any bus that it uses may have the motors.
    SELECT boot, path FROM driven ANTI JOIN loops USING (boot) WHERE is_bus(path)
), named AS (
    SELECT boot, path FROM found WHERE getvariable('actuators') = ''
    UNION
    SELECT boot, path FROM aliases
    WHERE matches(path, getvariable('actuators'))
       OR getvariable('actuators') = '' AND is_pwm(path) AND boot NOT IN (SELECT boot FROM found)
), theirs AS (
    SELECT boot, alias FROM aliases SEMI JOIN named USING (boot, path)
    WHERE getvariable('actuators') = '' OR NOT starts_with(alias, '/')
), direct AS (
    SELECT boot, path FROM named UNION SELECT boot, path FROM aliases SEMI JOIN theirs USING (boot, alias)
)
SELECT boot, path FROM direct
UNION
SELECT boot, path FROM aliases SEMI JOIN (
    SELECT boot, alias FROM aliases SEMI JOIN direct USING (boot, path) WHERE NOT starts_with(alias, '/')
) USING (boot, alias)
