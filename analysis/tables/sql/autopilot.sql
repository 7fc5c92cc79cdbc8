-- One program in each boot. An intruder can outwrite the autopilot, so that counts last.
WITH own AS (
    -- An event's exe gains " (deleted)" when the file is replaced, and its process's does not.
    SELECT a.* REPLACE (p.exe AS exe), action IN ('write', 'control') AND CASE
               WHEN getvariable('actuators') <> '' THEN matches(path, getvariable('actuators'))
               ELSE is_device(path) AND NOT contains(path, '/gpio') END AS drives
    FROM activity a JOIN processes p USING (process)
), programs AS (
    SELECT boot, exe,
           exe = getvariable('autopilot') OR parse_filename(exe) = getvariable('autopilot') AS given,
           bool_or(expected) AS templated,
           regexp_matches(exe, '/(ardu(copter|plane|rover|sub|heli|pilot)[^/]*|antennatracker|blimp|px4)$')
               AS named,
           coalesce(sum(events) FILTER (drives), 0) AS writes, bool_or(drives AND is_pwm(path)) AS pwm,
           list(DISTINCT unit(path)) FILTER (drives) AS units,
           sum(events) > 100 AS busy, min(event) AS event, max(last_event) AS last_event
    FROM own GROUP BY boot, exe
), best AS (
    SELECT * FROM programs
    WHERE given OR (getvariable('autopilot') = '' AND (templated OR named OR pwm OR writes > 100))
    QUALIFY row_number() OVER (
        PARTITION BY boot
        ORDER BY templated AND (named OR writes > 0) DESC, named AND writes > 0 DESC,
                 named AND busy DESC, templated DESC, writes > 100 DESC, named DESC, pwm DESC,
                 CASE WHEN named THEN event ELSE -writes END, exe
    ) = 1
), chosen AS (
    -- Another build or vehicle type may run before or after it, or beside it on other actuators.
    SELECT p.boot, p.exe,
           CASE WHEN p.given THEN 'you named it'
                WHEN p.templated THEN 'it has templates'
                WHEN p.named THEN 'of its name'
                ELSE 'it writes the actuators most' END AS because
    FROM programs p JOIN best b USING (boot)
    WHERE p.exe = b.exe OR (
        p.named AND p.busy AND NOT b.given AND (
            p.event > b.last_event OR p.last_event < b.event
            OR p.writes > 100 AND NOT list_has_any(p.units, b.units) AND parse_dirpath(p.exe) = parse_dirpath(b.exe)
        )
    )
)
SELECT boot, process, pid, exe, because, min(first) AS first, max(last) AS last,
       sum(events)::BIGINT AS events, min(event) AS event, max(last_event) AS last_event
FROM own JOIN chosen USING (boot, exe)
GROUP BY ALL
ORDER BY event
