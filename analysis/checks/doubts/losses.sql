WITH missing AS (
    SELECT boot, kind, counted_in, sum(last - first + 1) AS events, count(*) AS places,
           min(since) AS since, CASE WHEN count(until) = count(*) THEN max(until) END AS until,
           arg_min(file, since) AS file, arg_min(line, since) AS line,
           (SELECT count(*) FROM stretches s WHERE s.boot = g.boot AND s.since < coalesce(g.until, 'infinity')
                                                AND coalesce(g.since < s.until, true)) AS matters
    FROM gaps g
    -- What comes before the log is a late start, which is another doubt.
    WHERE kind <> 'rotated' OR since IS NOT NULL
    GROUP BY ALL
)
SELECT boot, ['time'] AS concerns,
       concat(counted(events, 'event'), CASE WHEN events = 1 THEN ' is' ELSE ' are' END, ' missing',
              CASE WHEN places > 1 THEN ', in ' || counted(places, 'place') END,
              CASE kind WHEN 'rotated' THEN ', with a rotated file'
                        WHEN 'unparsed' THEN ', where lines are damaged' END, '.') AS blind,
       CASE kind WHEN 'rotated' THEN 'Give every rotated file.'
                 WHEN 'unparsed' THEN 'Read the card again, or use a vault''s copy.'
                 ELSE 'If the log was filtered, give all of it. If not, raise the backlog limit, and fly with --ellipsis-pack all.'
       END AS mend, since, until, file, line
FROM missing
-- A lost record leaves a gap in the serials and one in its thread's numbers.
QUALIFY row_number() OVER (PARTITION BY boot, kind, matters ORDER BY events DESC, counted_in DESC) = 1
