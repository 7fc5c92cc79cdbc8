-- A flaw has a line and no time, so it lies between the landmarks that stand around it.
WITH places AS (
    SELECT boot, time, n, line FROM landmarks JOIN numbered_files USING (file)
    WHERE NOT reconstructed AND EXISTS (FROM flaws)
), placed AS (
    SELECT f.*, before.time AS since, coalesce(before.boot, after.boot) AS boot,
           CASE WHEN after.boot = coalesce(before.boot, after.boot) THEN after.time END AS until,
           after.boot AS next_boot, after.time AS next_time
    FROM flaws f
    ASOF LEFT JOIN (SELECT *, n << 40 | line AS place FROM places) before ON (f.n << 40 | f.line) > before.place
    ASOF LEFT JOIN (SELECT *, n << 40 | line AS place FROM places) after ON (f.n << 40 | f.line) <= after.place
), flawed AS (
    SELECT kind, n, file, line, lines,
           -- Whole boots can be in a file that is missing. A count of drops can come long after them.
           CASE WHEN kind = 'skip' AND next_boot <> boot THEN NULL ELSE boot END AS boot,
           CASE WHEN kind <> 'drop' THEN since END AS since, until
    FROM placed
    WHERE kind <> 'skip' OR NOT EXISTS (FROM gaps g WHERE g.kind = 'rotated' AND g.since IS NOT NULL AND g.file = placed.file)
)
SELECT boot, ['time'] AS concerns,
       CASE kind WHEN 'unparsed' THEN counted(sum(lines), 'line') || ' could not be read.'
                 WHEN 'damaged' THEN counted(sum(lines), 'record') || ' of Ellipsis could not be used.'
                 WHEN 'drop' THEN 'The kernel dropped or refused records.'
                 WHEN 'skip' THEN 'A rotated file is missing.'
                 WHEN 'cut' THEN 'A compressed file is cut short.' END AS blind,
       CASE kind WHEN 'drop' THEN '"ellipsis summary" says whose. Raise the backlog limit, and fly with --ellipsis-pack all.'
                 WHEN 'skip' THEN 'Give every rotated file.'
                 WHEN 'damaged' THEN '"ellipsis summary" says why. If a template is missing, --templates supplies it.'
                 WHEN 'unparsed' THEN 'If they are not audit''s, leave them out. If they are, read the card again, or use a vault''s copy.'
                 ELSE 'Read the card again, or use a vault''s copy.' END AS mend,
       CASE WHEN count(since) = count(*) THEN min(since) END AS since,
       CASE WHEN count(until) = count(*) THEN max(until) END AS until,
       arg_min(file, (n, line)) AS file, arg_min(line, (n, line)) AS line
FROM (
    SELECT *, EXISTS (
        FROM stretches s WHERE s.boot = f.boot AND coalesce(s.since < f.until, true) AND coalesce(f.since < s.until, true)
    ) AS matters FROM flawed f
)
GROUP BY boot, kind, matters
UNION ALL
SELECT boot, ['time'], counted(untimed, 'event') || ' went missing, at times that the log does not give.',
       'Give the log that this one was made from.', NULL, NULL, NULL, NULL
FROM boots WHERE untimed > 0
