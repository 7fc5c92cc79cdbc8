SELECT boot, ['log'] AS concerns, status = 'unproven' AND NOT suspect AS assumed,
       CASE WHEN assumed THEN concat(file, ' is genuine, though the audit log cannot vouch for it: ', detail)
            ELSE concat(file, ': ', detail) END AS blind,
       'Give the flight log that the autopilot wrote during this audit log.' AS mend
FROM flight_logs WHERE status IN ('unproven', 'foreign', 'unaligned')
UNION ALL
SELECT DISTINCT boot, ['time'], true, 'The vehicle is in flight whenever its loop runs, as no --flight-log says when it was armed.', NULL
FROM flights WHERE armed IS NULL
UNION ALL
SELECT DISTINCT boot, ['pauses'], true, 'The loop did not pause within a run whose times are only bounded, unless its template''s timing says so.', NULL
FROM landmarks SEMI JOIN loops USING (process) WHERE latest IS NOT NULL
