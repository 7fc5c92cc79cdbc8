"""All that the page's script draws and filters. Its times are in µs since 1970."""

from collections.abc import Sequence
from typing import Any

from ..checks._verdicts import Doubt
from ..tables._database import Database
from ._axis import axes
from ._findings import Mark, microseconds
from ._flight import flight
from ._kinds import kinds
from ._singles import lend_marks, singles
from ._text import NAME, shown

MAX_BOOTS, MAX_GAPS, MAX_STEPS, MAX_PATHS = 50, 5000, 500, 4
"""The last is of one finding."""


def timeline(
    database: Database,
    suspects: list[int],
    boots: list[int],
    marks: Sequence[Mark] = (),
    doubts: Sequence[Doubt] = (),
) -> dict[str, Any]:
    """Those processes and boots come first."""
    chosen = database.rows(
        f"""SELECT boot, node FROM boots
        ORDER BY list_contains($1::BIGINT[], boot) DESC, boot DESC LIMIT {MAX_BOOTS}""",
        boots,
    )
    # A nudge, of under 10 ms, is made dozens of times a second.
    steps = database.rows(f"""
        SELECT boot, epoch_us(time) AS time, seconds FROM clock_steps s
        WHERE abs(s.seconds) >= 0.01 AND time IS NOT NULL
        ORDER BY abs(s.seconds) DESC, time LIMIT {MAX_STEPS}""")
    paths = sorted({path for mark in marks for path in mark.paths[:MAX_PATHS]})
    lend_marks(database, marks)
    counted = kinds(database, suspects, paths, [row["boot"] for row in chosen])
    flown = flight(database)
    stretches = axes(database, steps)
    return {
        **counted,
        "singles": singles(database),
        "flight": flown,
        "boots": [
            shown(row, NAME) | {"stretches": stretches[row["boot"]]}
            for row in sorted(chosen, key=lambda row: row["boot"])
            if row["boot"] in stretches
        ],
        "several": len(chosen) > 1,
        "steps": steps,
        "marks": [vars(mark) | {"paths": shown(mark.paths[:MAX_PATHS], NAME)} for mark in marks],
        "doubts": [
            {"boot": d.boot, "first": microseconds(d.since), "last": microseconds(d.until)}
            for d in doubts
        ],
        "gaps": database.rows(f"""
            SELECT boot, tid, kind, last - first + 1 AS count, counted_in,
                   epoch_us(since) AS first, epoch_us(until) AS last
            FROM gaps ORDER BY count DESC, since LIMIT {MAX_GAPS}"""),
    }
