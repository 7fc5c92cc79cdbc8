-- A read from a pipe is stamped when it begins to wait, and can return what is written later.
WITH readers AS (
    SELECT event, action, path_kind,
           lead(coalesce(latest, time), 1, 'infinity')
               OVER (PARTITION BY process, tid ORDER BY event) AS until
    FROM events
    WHERE process IN (SELECT process FROM activity WHERE action = 'read' AND path_kind = 'pipe')
)
SELECT event, until FROM readers WHERE action = 'read' AND path_kind = 'pipe'
