-- A flight log is as the autopilot wrote it.
-- needs: flight_logs
-- during: flight
SELECT concat(file, ' was ', status, ': ', detail) AS finding, boot, process, last AS time
FROM flight_logs WHERE status IN ('cut', 'replaced')
ORDER BY log
