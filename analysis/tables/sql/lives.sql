-- Each process of the autopilot, until the log shows it gone.
WITH exits AS (
    SELECT process, arg_min({'time': time, 'status': a0 & 255, 'file': file, 'line': line}, event) AS exit
    FROM landmarks SEMI JOIN autopilot USING (process) WHERE syscall = 'exit_group' GROUP BY ALL
), deaths AS (
    SELECT target AS process,
           arg_min({'time': time, 'signal': signal, 'serial': serial, 'file': file, 'line': line}, event) AS death
    FROM landmarks WHERE regexp_matches(types, '\bANOM_ABEND\b') GROUP BY ALL
), told AS (
    SELECT target AS process, min(time) FILTER (orderly) AS asked,
           max(time) AS signalled
    FROM signals GROUP BY ALL
), successors AS (
    SELECT a.process, arg_min(b.process, b.event) AS successor, arg_min(b.first, b.event) AS began
    FROM autopilot a JOIN (FROM autopilot SEMI JOIN loops USING (boot)) b
      ON a.boot = b.boot AND b.event > a.last_event
    WHERE a.process IN (SELECT process FROM loops)
    GROUP BY ALL
), endings AS (
    SELECT a.boot, process, a.pid, a.exe, a.first, a.last, a.event, a.last_event,
           asked, signalled, exit, death, successor, began, boots.last AS end_of_log,
           CASE WHEN death IS NOT NULL THEN 'crash'
                WHEN asked IS NOT NULL AND (exit IS NOT NULL OR epoch(a.last - asked) < 90) THEN 'stop'
                WHEN epoch(a.last - signalled) < 1 THEN 'signal'
                WHEN exit IS NOT NULL THEN 'exit'
                WHEN process IN (SELECT previous FROM processes) THEN 'exec' END AS ending
    FROM autopilot a JOIN boots USING (boot)
    LEFT JOIN exits USING (process) LEFT JOIN deaths USING (process)
    LEFT JOIN told USING (process) LEFT JOIN successors USING (process)
)
SELECT * EXCLUDE (signalled, began, end_of_log),
       CASE WHEN ending IS NULL AND process IN (SELECT process FROM loops)
            THEN greatest(last, coalesce(began, end_of_log))
            ELSE greatest(last, death.time, signalled)
       END AS until
FROM endings
ORDER BY event
