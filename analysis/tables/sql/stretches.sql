-- The times that invariants ask about: each run of the autopilot, and each flight. One that the log
-- does not show ending has no `until`.
WITH runs AS (
    SELECT boot, process, first, until, last,
           ending IS NULL AND successor IS NULL AND process IN (SELECT process FROM loops) AS unended,
           EXISTS (FROM flights f WHERE f.process = v.process AND f.last >= v.last) AS flying
    FROM lives v
)
SELECT boot, 'run' AS during, first AS since,
       CASE WHEN NOT unended THEN until WHEN NOT flying THEN last END AS until
FROM runs
UNION ALL
SELECT f.boot, 'flight',
       -- Once the clock is set back, a time in flight can come before its start.
       CASE WHEN f.boot IN (SELECT boot FROM clock_steps WHERE coalesce(seconds < -0.1, true)) THEN r.first ELSE f.first END,
       CASE WHEN NOT (unended AND f.last >= r.last) THEN f.until END
FROM flights f JOIN runs r USING (process)
