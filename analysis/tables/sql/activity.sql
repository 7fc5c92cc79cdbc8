-- Events that are alike, counted. Most questions can be put to this instead of to them all.
WITH alike AS (
    SELECT boot, process, pid, tid, comm, exe, type, types, syscall, action, success,
           path, path_kind, inode, candidates, deviation,
           CASE WHEN action IN ('read', 'write', 'control') THEN a0 END AS descriptor,
           count(*) AS events,
           count_if(reconstructed)::BIGINT AS reduced,
           count_if(path_mark = 'pinned')::BIGINT AS pinned,
           min(time) AS first,
           max(coalesce(latest, time)) AS last,
           min(event) AS event,
           max(event) AS last_event,
           expected
    FROM events
    GROUP BY ALL
)
SELECT alike.* EXCLUDE (expected), file, line, expected
FROM alike JOIN (SELECT event, file, line FROM events) USING (event)
ORDER BY event
