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
           expected, target, target_pid, signal, targets,
           key, arch, path_mark,
           CASE WHEN count(exit) FILTER (action = 'write' AND success) = count(*)
                THEN try_cast(sum(exit) AS BIGINT) END AS bytes
    FROM events
    GROUP BY ALL
)
SELECT alike.* EXCLUDE (expected, target, target_pid, signal, key, arch, path_mark, bytes, targets),
       file, line, expected, target, target_pid, signal, key, arch, path_mark, bytes, targets
FROM alike JOIN (SELECT event, file, line FROM events) USING (event)
ORDER BY event
