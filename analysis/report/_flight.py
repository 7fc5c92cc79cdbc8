"""What the vehicle did, from its own log, in few enough points for a page."""

from typing import Any

from ..tables._database import Database
from ._text import NAME, shown

MAX_POINTS, MAX_NOTES = 60_000, 2000

# Where two logs tell of one time, the one that is better aligned is drawn.
_OUTDONE = """
    CREATE OR REPLACE TEMP TABLE report_outdone AS
    SELECT a.log, a.boot, b.first AS since, b.last AS until
    FROM flight_logs a JOIN flight_logs b ON a.boot = b.boot AND (b.error, b.log) < (a.error, a.log)
    WHERE a.error IS NOT NULL AND b.error IS NOT NULL"""
_BEST = "ANTI JOIN report_outdone o ON (o.log, o.boot) = (s.log, s.boot)"

_SAMPLES = f"""
    CREATE OR REPLACE TEMP TABLE report_samples AS
    SELECT log, boot, chart, name, place, epoch_us(time) AS time, round(value::DOUBLE, 3) AS value
    FROM (
        SELECT log, boot, 'outputs' AS chart, channel::VARCHAR AS name, channel AS place,
               time, value
        FROM outputs
        UNION ALL SELECT log, boot, 'attitude', 'roll', 0, time, roll FROM attitude
        UNION ALL SELECT log, boot, 'attitude', 'pitch', 1, time, pitch FROM attitude
        UNION ALL SELECT log, boot, 'altitude', 'altitude', 0, time, altitude FROM attitude
    ) s {_BEST} AND time BETWEEN since AND until
    WHERE isfinite(value) AND time IS NOT NULL AND boot IS NOT NULL"""

# A curve keeps the least and the greatest sample of each bin, and those nearest to a finding.
# A hole, over which no line is drawn, is far longer than the usual time between two samples.
_CURVES = """
    WITH placed AS (
        SELECT s.*, abs(time - mark) AS away, time - lag(time) OVER (curve ORDER BY time) AS wait,
               (row_number() OVER (curve ORDER BY time) - 1) * $1 // count(*) OVER curve AS bin,
               min(value) OVER curve = max(value) OVER curve AS steady
        FROM report_samples s ASOF LEFT JOIN report_marks m ON s.boot = m.boot AND time >= since
        WINDOW curve AS (PARTITION BY log, s.boot, chart, name)
    ), holed AS (
        SELECT *, coalesce(wait > greatest(1e6, 5 * median(wait) OVER curve), true) AS begins
        FROM placed WINDOW curve AS (PARTITION BY log, boot, chart, name)
    ), kept AS (
        SELECT * FROM holed
        WINDOW curve AS (PARTITION BY log, boot, chart, name),
               bins AS (PARTITION BY log, boot, chart, name, bin)
        QUALIFY begins OR lead(begins, 1, true) OVER (curve ORDER BY time) OR NOT steady AND (
            row_number() OVER (bins ORDER BY value, time) = 1
            OR row_number() OVER (bins ORDER BY value DESC, time) = 1
            OR away IS NOT NULL AND row_number() OVER (curve ORDER BY away, time) <= $1
        )
    )
    SELECT boot, chart, name, steady, list(step ORDER BY time) AS steps,
           list(value ORDER BY time) AS values,
           list(number ORDER BY time) FILTER (begins) AS starts
    FROM (
        SELECT *, time - lag(time, 1, 0) OVER curve AS step, row_number() OVER curve - 1 AS number
        FROM kept WINDOW curve AS (PARTITION BY log, boot, chart, name ORDER BY time)
    )
    GROUP BY log, boot, chart, name, place, steady ORDER BY log, chart, place"""

_NOTES = {
    "logs": """
        SELECT boot, first, last, parse_filename(file) || ', ' || status AS text
        FROM flight_logs""",
    "armed": f"""
        SELECT boot, first, last, 'armed' AS text,
               CASE WHEN disarmed THEN 'then disarmed' ELSE 'and not seen to disarm' END AS more
        FROM arming s {_BEST} AND first <= until AND last >= since""",
    "looping": "SELECT boot, first, last, 'in flight' AS text FROM flights WHERE armed IS NULL",
    "modes": f"""
        SELECT s.boot, time AS first,
               least(lead(time) OVER (PARTITION BY s.boot ORDER BY time), l.last) AS last,
               mode AS text, 'reason: ' || reason AS more
        FROM modes s {_BEST} AND time BETWEEN since AND until
        LEFT JOIN flight_logs l ON (l.log, l.boot) = (s.log, s.boot)""",
    "commands": """
        SELECT boot, time AS first, time AS last, command AS text,
               concat_ws(', ', 'from ' || sender, result) AS more
        FROM commands""",
    "overruns": """
        SELECT boot, time AS first, time AS last, counted(loops, 'slow loop') AS text,
               format('the longest of {:.1f} ms', longest * 1000) AS more
        FROM overruns WHERE loops > 0""",
}


def _notes(database: Database, sql: str) -> list[dict[str, Any]]:
    """Those nearest to a finding, if they are too many."""
    return database.rows(f"""
        SELECT n.* FROM (
            SELECT * REPLACE (epoch_us(first) AS first, epoch_us(last) AS last) FROM ({sql})
        ) n ASOF LEFT JOIN report_marks m ON n.boot = m.boot AND first >= since
        WHERE first IS NOT NULL ORDER BY abs(first - mark), first LIMIT {MAX_NOTES}""")


def flight(database: Database) -> dict[str, Any]:
    """Needs report_marks, and leaves the table report_samples."""
    database.table(_OUTDONE)
    database.table(_SAMPLES)
    varying = database.rows("""
        SELECT 1 FROM report_samples GROUP BY log, chart, name HAVING min(value) < max(value)""")
    curves = database.rows(_CURVES, max(1, MAX_POINTS // 3 // max(1, len(varying))))
    notes = {name: _notes(database, sql) for name, sql in _NOTES.items()}
    cut = any(len(found) == MAX_NOTES for found in notes.values())
    return {"curves": curves, "cut": cut, **shown(notes, NAME)}
