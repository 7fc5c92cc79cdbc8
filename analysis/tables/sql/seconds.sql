SELECT boot, process, tid, comm, syscall, action, success, path, expected, deviation,
       CASE WHEN action IN ('read', 'write', 'control') THEN a0 END AS descriptor,
       count(*) AS events, min(time) AS first, max(coalesce(latest, time)) AS last,
       min(event) AS event, max(event) AS last_event
FROM events
GROUP BY boot, process, tid, comm, syscall, action, success, path, expected, deviation, descriptor,
         epoch_ms(time) // 1000
