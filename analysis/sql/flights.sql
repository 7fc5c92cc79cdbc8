-- The log does not say when a vehicle is armed. So the loop is the thread with the commonest write,
-- to an actuator if there is one, and a flight begins when it has made that call 100 times.
WITH beats AS (
    SELECT process, tid, comm, syscall, descriptor, sum(events) AS calls, max(last) AS last
    FROM activity LEFT JOIN (SELECT boot, path, true AS actuator FROM actuators) USING (boot, path)
    WHERE process IN (SELECT process FROM autopilot) AND descriptor IS NOT NULL
    GROUP BY process, tid, comm, syscall, descriptor, action
    HAVING calls > 100
    QUALIFY row_number() OVER (
        PARTITION BY process
        ORDER BY bool_or(actuator) DESC NULLS LAST, action = 'write' DESC, calls DESC, descriptor
    ) = 1
), loops AS (
    SELECT b.process, b.tid, b.comm, b.calls, b.last, min(e.time, 100)[100] AS first
    FROM events e JOIN beats b
      ON (e.process, e.syscall, e.a0) = (b.process, b.syscall, b.descriptor)
     AND e.tid IS NOT DISTINCT FROM b.tid
    GROUP BY ALL
)
SELECT boot, process, pid, exe, tid, comm, loops.first, autopilot.last,
       epoch(loops.last - loops.first) / (calls - 100) AS period
FROM loops JOIN autopilot USING (process)
ORDER BY loops.first
