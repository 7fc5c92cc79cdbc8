-- Every event, in few rows: each landmark, and the rest of those that are alike in each second.
-- Beside the counts, a row has the columns of its landmark, or of one that is like its events.
WITH landmark AS NOT MATERIALIZED (
    SELECT event, file, line, boot, process, pid, tid, comm, exe, type, types, syscall, action,
           success, path, path_kind, inode, candidates, deviation, expected, target, target_pid,
           signal, targets, key, arch, path_mark, reconstructed, time, latest,
           CASE WHEN action IN ('read', 'write', 'control') THEN a0 END AS descriptor,
           CASE WHEN action = 'write' AND success THEN exit END AS bytes
    FROM landmarks
)
SELECT * EXCLUDE (time, latest), 1::BIGINT AS events, event AS last_event,
       time AS first, coalesce(latest, time) AS last
FROM landmark
UNION ALL BY NAME
SELECT l.* EXCLUDE (event, file, line, time, latest, bytes), r.* EXCLUDE (landmark, bytes),
       CASE WHEN l.bytes IS NOT NULL THEN r.bytes END AS bytes
FROM between_landmarks r JOIN landmark l ON l.event = r.landmark
