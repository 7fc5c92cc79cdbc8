-- A flight log is as the autopilot wrote it.
-- needs: flight_logs
-- during: flight
SELECT concat(f.file, ': ', detail) AS finding, boot, process, last AS time, status, audit_file AS file, audit_line AS line,
       NULL AS "then"
FROM flight_logs f WHERE status IN ('cut', 'replaced')
ORDER BY log
