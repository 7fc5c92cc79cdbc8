-- The log does not say when a vehicle is armed. So the loop is the thread with the commonest write,
-- to an actuator if there is one, and a flight begins when it has made that call 100 times.
WITH beats AS (
    SELECT process, tid, comm, syscall, descriptor, sum(events) AS calls
    FROM activity LEFT JOIN (SELECT boot, path, true AS actuator FROM actuators) USING (boot, path)
    WHERE process IN (SELECT process FROM autopilot) AND descriptor IS NOT NULL AND action <> 'control'
    GROUP BY process, tid, comm, syscall, descriptor, action
    HAVING calls > 100
    QUALIFY row_number() OVER (
        PARTITION BY process
        ORDER BY bool_or(actuator) DESC NULLS LAST, action = 'write' DESC, calls DESC, descriptor
    ) = 1
), made AS NOT MATERIALIZED (
    SELECT b.process, b.tid, b.comm, event, time, coalesce(latest, time) AS latest
    FROM events e JOIN beats b
      ON (e.process, e.syscall, e.a0) = (b.process, b.syscall, b.descriptor)
     AND e.tid IS NOT DISTINCT FROM b.tid
), loops AS (
    SELECT process, tid, comm, min(event, 100)[100] AS event, arg_min(time, event, 100)[100] AS first
    FROM made GROUP BY ALL
), stretches AS (
    -- The period is measured 5 s at a time, or a step of the clock would swell it.
    SELECT process, epoch(max(latest) - min(time)) AS seconds, count(*) - 1 AS turns
    FROM made JOIN loops USING (process) WHERE made.event >= loops.event
    GROUP BY process, epoch_ms(time) // 5000
), periods AS (
    SELECT process, sum(seconds) / nullif(sum(turns), 0) AS period FROM stretches GROUP BY process
)
SELECT boot, process, pid, exe, tid, comm, loops.first, last, period, loops.event, last_event
FROM loops JOIN periods USING (process) JOIN autopilot USING (process)
ORDER BY loops.event
