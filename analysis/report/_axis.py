"""Each boot's time axis: the stretches of its clock in which something happened, in their order.

What lies between two is folded, or a step of the clock would leave the flight a sliver.
"""

from collections import defaultdict
from typing import Any

from ..tables._database import Database

MAX_FOLDS = 12
_SECOND, _QUIET = 1_000_000, 60_000_000

_ISLANDS = f"""
    WITH busy AS (
        SELECT boot, min(first) AS first, max(last) AS last, min(event) AS event FROM (
            SELECT boot, first, last, event FROM report_seconds
            UNION ALL SELECT boot, time, time, NULL FROM report_samples
            UNION ALL SELECT boot, mark, mark, NULL FROM report_marks
        ) SEMI JOIN report_seconds USING (boot)
        GROUP BY boot, first // {_SECOND}
    ), parted AS (
        SELECT *, first - max(last) OVER (
            PARTITION BY boot ORDER BY first ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING
        ) > {_SECOND} AS begins
        FROM busy
    )
    SELECT boot, min(first) AS first, max(last) AS last, min(event) AS event
    FROM (
        SELECT *, count(*) FILTER (begins) OVER (PARTITION BY boot ORDER BY first) AS island
        FROM parted
    )
    GROUP BY boot, island ORDER BY boot, first"""

Island = dict[str, Any]


def _stretches(islands: list[Island], steps: list[dict[str, Any]]) -> list[list[int]]:
    holes = {i: (islands[i - 1]["last"], islands[i]["first"]) for i in range(1, len(islands))}
    lengths = {index: until - since for index, (since, until) in holes.items()}
    span = islands[-1]["last"] - islands[0]["first"]
    busy = span - sum(length for length in lengths.values() if length > _QUIET)

    def folds(index: int) -> bool:
        since, until = holes[index]
        skipped = (sorted((s["time"], s["time"] - s["seconds"] * _SECOND)) for s in steps)
        mostly = any(min(until, b) - max(since, a) > lengths[index] / 2 for a, b in skipped)
        return mostly or lengths[index] > max(_QUIET, busy)

    longest = sorted(lengths, key=lambda index: -lengths[index])[: 10 * MAX_FOLDS]
    cuts = sorted([index for index in longest if folds(index)][:MAX_FOLDS])
    found, event = [], 0
    for start, end in zip([0, *cuts], [*cuts, len(islands)], strict=True):
        event = min((i["event"] for i in islands[start:end] if i["event"]), default=event)
        found.append((event, islands[start]["first"], islands[end - 1]["last"]))
    return [[first, last] for _, first, last in sorted(found)]


def axes(database: Database, steps: list[dict[str, Any]]) -> dict[int, list[list[int]]]:
    """By boot. Needs the tables report_seconds, report_samples and report_marks."""
    islands = defaultdict(list)
    for island in database.rows(_ISLANDS):
        islands[island["boot"]].append(island)
    return {
        boot: _stretches(found, [step for step in steps if step["boot"] == boot])
        for boot, found in islands.items()
    }
