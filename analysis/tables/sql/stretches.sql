-- The times that invariants ask about: each run of the autopilot, and each flight. One that the log
-- does not show ending has no `until`.
WITH runs AS (
    SELECT boot, process, first, if(unbound, last, until) AS until, last,
           ending IS NULL AND successor IS NULL AND NOT unbound AND process IN (SELECT process FROM loops) AS unended,
           EXISTS (FROM flights f WHERE f.process = v.process AND f.last >= v.last) AS flying
    -- A bound loop's exit is in the log, whatever the rules.
    FROM (FROM lives v SELECT *, ending IS NULL AND EXISTS (
        FROM unbindings u JOIN loops l USING (boot, tid) WHERE l.process = v.process AND abs(epoch(v.last - u.time)) < 0.05
    ) AS unbound) v
)
SELECT boot, 'run' AS during, first AS since,
       CASE WHEN NOT unended THEN until WHEN NOT flying THEN last END AS until
FROM runs
UNION ALL
SELECT f.boot, 'flight',
       -- Once the clock is set back, a time in flight can come before its start.
       CASE WHEN f.boot IN (SELECT boot FROM clock_steps WHERE coalesce(seconds < -0.1, true)) THEN r.first ELSE f.first END,
       CASE WHEN NOT (unended AND f.last >= r.last) THEN least(f.until, r.until) END
FROM flights f JOIN runs r USING (process)
