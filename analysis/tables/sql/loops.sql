-- The loop is the thread with the beat: the call that is likeliest to drive the motors. It is under
-- way when it has made that call 100 times.
WITH calls AS (
    SELECT process, tid, a.comm, syscall, descriptor, action, sum(events) AS calls,
           arg_max(path, events) AS path, coalesce(tid = a.pid, a.comm = p.comm) AS main
    FROM activity a JOIN processes p USING (process)
    WHERE process IN (SELECT process FROM autopilot) AND descriptor IS NOT NULL
    GROUP BY ALL
    HAVING calls > 100
), beats AS (
    SELECT *, action <> 'read' AND NOT is_shared(path) AS drives
    FROM (FROM calls SELECT *, calls * 50 > max(calls) OVER (PARTITION BY process) AS often)
    QUALIFY row_number() OVER (
        PARTITION BY process
        ORDER BY drives DESC, matches(path, getvariable('actuators')) DESC, is_pwm(path) DESC,
                 often DESC, is_device(path) DESC, main DESC, calls DESC, descriptor
    ) = 1
), starts AS (
    SELECT b.process, min(event, 100)[100] AS event, arg_min(time, event, 100)[100] AS first
    FROM landmarks e JOIN beats b
      ON (e.process, e.syscall, e.a0, e.comm) = (b.process, b.syscall, b.descriptor, b.comm)
     AND e.tid IS NOT DISTINCT FROM b.tid
    GROUP BY ALL
), spells AS (
    -- The period is measured 5 s at a time, or a step of the clock would swell it.
    SELECT b.process, epoch(max(last) - min(first)) / nullif(sum(events) - 1, 0) AS period
    FROM tallies s JOIN beats b
      ON (s.process, s.syscall, s.descriptor, s.comm) = (b.process, b.syscall, b.descriptor, b.comm)
     AND s.tid IS NOT DISTINCT FROM b.tid
    GROUP BY b.process, epoch_us(first) // 5000000
), periods AS (
    SELECT process, quantile_disc(period, 0.5) AS period FROM spells GROUP BY process
)
SELECT boot, process, pid, exe, tid, comm, starts.first, last, period, starts.event, last_event,
       descriptor, path, calls::BIGINT AS calls, drives,
       -- In a log that begins late, what it has used all along takes a while to show.
       starts.first + if(process IN (SELECT process FROM processes WHERE origin = 'seen'), INTERVAL 10 SECOND, INTERVAL 0 SECOND)
           AS settled
FROM beats JOIN starts USING (process) JOIN periods USING (process) JOIN autopilot USING (process)
-- A fan's governor writes a PWM too.
WHERE because <> 'it writes the actuators most' OR period < 0.1
ORDER BY starts.event
