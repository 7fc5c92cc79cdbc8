"""Single events for the timeline: all those of a short log, or else the ones that matter most.

Those are the events of rare kinds, and the ones nearest in time to a finding. The kinds that a
finding names reach further from it than the rest.
"""

import base64
import gzip
from collections.abc import Sequence
from typing import Any

import pyarrow as pa

from ..tables._database import Database
from ._findings import Mark
from ._kinds import with_kinds
from ._text import NAME, embedded, shown

MAX_SINGLES = 500_000
_RARE = 2000
_EVERYWHERE = 1 << 62

_TIERS = """
    CREATE OR REPLACE TEMP TABLE report_tiers AS
    SELECT kind, total,
           CASE WHEN total <= $2 AND sum(total) OVER (ORDER BY total, kind) <= $1 // 5 THEN 0
                WHEN named THEN 1 ELSE 2 END AS tier
    FROM (
        SELECT kind, sum(total) AS total,
               bool_or(named IS NOT NULL OR (suspect AND NOT pilot)) AS named
        FROM report_kinds SEMI JOIN report_seconds USING (kind) GROUP BY kind
    )"""

# The seconds among which a tier's nearest events must be.
_NEAR = """
    INSERT INTO report_near
    WITH counted AS (
        SELECT boot, first // 1000000 AS second, second * 1000000 + 500000 AS middle,
               sum(total) AS total
        FROM report_seconds JOIN (SELECT kind FROM report_tiers WHERE tier = $1) USING (kind)
        GROUP BY boot, second
    ), placed AS (
        SELECT c.*, abs(middle - mark) AS away
        FROM counted c ASOF JOIN report_marks m ON c.boot = m.boot AND middle >= since
    )
    SELECT $1, boot, second FROM placed WHERE away - 1000000 <= (
        SELECT coalesce(min(away) FILTER (nearer > $2), max(away))
        FROM (SELECT away, sum(total) OVER (ORDER BY away) AS nearer FROM placed)
    )"""

_CANDIDATES = f"""
    CREATE OR REPLACE TEMP TABLE report_singles AS
    SELECT kind, tier, boot, epoch_us(time) AS time, file::VARCHAR AS file, line,
           coalesce(epoch_us(latest) - epoch_us(time), 0) AS width
    FROM ({with_kinds("events")}) e JOIN report_tiers USING (kind)
    WHERE e.time IS NOT NULL AND (
        list_contains($1::INT[], tier)
        OR (tier, boot, epoch_us(e.time) // 1000000) IN (
            SELECT (tier, boot, second) FROM report_near
        )
    )"""

_PACKED = """
    SELECT kind, list(step ORDER BY place) AS steps, list(width ORDER BY place) AS widths,
           list(list_position($1::VARCHAR[], file) - 1 ORDER BY place) AS files,
           list(lines ORDER BY place) AS lines
    FROM (
        SELECT kind, width, file, row_number() OVER kin AS place,
               time - lag(time, 1, 0) OVER kin AS step, line - lag(line, 1, 0) OVER kin AS lines
        FROM report_singles WINDOW kin AS (PARTITION BY kind ORDER BY time, file, line, width)
    )
    GROUP BY kind ORDER BY kind"""


def lend_marks(database: Database, marks: Sequence[Mark]) -> None:
    """As report_marks, in which an ASOF join on "since" finds the mark nearest to a time."""
    places = {(mark.boot, time) for mark in marks for time in (mark.first, mark.last)}
    schema = pa.schema({"boot": pa.int64(), "mark": pa.int64()})
    rows = [{"boot": boot, "mark": time} for boot, time in places if None not in (boot, time)]
    database.lend("report_places", pa.Table.from_pylist(rows, schema))
    database.table(f"""
        CREATE OR REPLACE TEMP TABLE report_marks AS
        SELECT *, coalesce((mark + lag(mark) OVER (PARTITION BY boot ORDER BY mark)) // 2,
                           -{_EVERYWHERE}) AS since
        FROM report_places""")


def _shares(totals: list[int]) -> list[int]:
    """Of each tier. The second gets half of what is left, or more if the third does not need it."""
    rare, named, rest = totals
    named = min(named, max((MAX_SINGLES - rare) // 2, MAX_SINGLES - rare - rest))
    return [rare, named, min(rest, MAX_SINGLES - rare - named)]


def _trim(database: Database, tier: int, share: int) -> int:
    """Keeps the tier's nearest events. Returns a distance in µs below which it has them all."""
    placed = """
        SELECT s.rowid AS id, abs(time - mark) AS away FROM report_singles s
        ASOF JOIN report_marks m ON s.boot = m.boot AND time >= since WHERE tier = $1"""
    first_out = database.rows(f"{placed} ORDER BY away LIMIT 1 OFFSET {share}", tier)
    reach: int = first_out[0]["away"] if first_out else _EVERYWHERE
    database.table(
        f"DELETE FROM report_singles WHERE rowid IN (SELECT id FROM ({placed}) WHERE away >= $2)",
        tier,
        reach,
    )
    return reach


def singles(database: Database) -> dict[str, Any]:
    """Needs the tables of kinds() and lend_marks().

    A tier's "reach" is how near to a mark it has all its events, and null if it has every one.
    """
    database.table(_TIERS, MAX_SINGLES, _RARE)
    tiers = database.rows("SELECT kind, tier, total::BIGINT AS total FROM report_tiers")
    totals = [sum(row["total"] for row in tiers if row["tier"] == tier) for tier in range(3)]
    shares = _shares(totals)
    whole = [tier for tier in range(3) if shares[tier] == totals[tier]]
    parts = [tier for tier in range(3) if tier not in whole]

    database.table("CREATE OR REPLACE TEMP TABLE report_near (tier INT, boot INT8, second INT8)")
    for tier in parts:
        database.table(_NEAR, tier, shares[tier])
    database.table(_CANDIDATES, whole)
    reaches = {tier: _trim(database, tier, shares[tier]) for tier in parts}

    files = [
        row["file"] for row in database.rows("SELECT DISTINCT file FROM report_singles ORDER BY 1")
    ]
    packed = [[*row.values()] for row in database.rows(_PACKED, files)]
    marks = database.rows(
        "SELECT boot, list(mark ORDER BY mark) AS times FROM report_marks GROUP BY 1"
    )
    return {
        "files": shown(files, NAME),
        "marks": {row["boot"]: row["times"] for row in marks},
        "tiers": [
            {
                "reach": reaches.get(tier),
                "kinds": sorted(row["kind"] for row in tiers if row["tier"] == tier),
            }
            for tier in range(3)
        ],
        "packed": base64.b64encode(gzip.compress(embedded(packed).encode(), 6, mtime=0)).decode(),
    }
