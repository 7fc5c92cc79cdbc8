"""Where a log is blind, and which invariants that matters to.

Each query in doubts/ finds one kind of place, and _coverage.py those that the rules leave.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from importlib.resources import files
from itertools import islice

import pyarrow as pa

from ...auditlog.log import Log
from ...auditlog.strings import readable
from ..tables import _facts, _values
from ..tables._database import Database
from . import _coverage
from ._doubt import Doubt, Lead
from ._invariants import Verdict

_SQL = files(__package__) / "doubts"
_MOST_FLAWS = 100_000
"""Of one kind. Each further one stands between two of these, or after them all."""
_FILES = _facts.schema("n file:text")
_FLAWS = _facts.schema("n file:text kind:text line lines")


def _lend_flaws(database: Database) -> None:
    """What is wrong at a line, for doubts/damage.sql to place in time."""
    log: Log = database.log
    names = [readable(bytes(name)) for name in log.source.names]
    numbers = {name: n for n, name in reversed(list(enumerate(names)))}
    spans = {
        "unparsed": log.unparsed.stretches(),
        "damaged": [(line, line) for line in sorted(set(log.unusable))],
        "drop": [(line, line) for line in log.accounting.drops()],
        "skip": [(line, line) for line in log.source.skips()],
    }
    found = [
        (kind, *log.cite(first), last - first + 1)
        for kind, each in spans.items()
        for first, last in [*islice(each, _MOST_FLAWS), *each[_MOST_FLAWS:][-1:]]
    ]
    found += [("cut", readable(bytes(name)), line, 1) for name, line in log.source.cuts.items()]
    rows = [
        {"kind": kind, "n": numbers[file], "file": file, "line": line, "lines": lines}
        for kind, file, line, lines in found
    ]
    database.lend("flaws", pa.Table.from_pylist(rows, _FLAWS))
    listed = [{"n": n, "file": name} for name, n in numbers.items()]
    database.lend("numbered_files", pa.Table.from_pylist(listed, _FILES))


def _leads(database: Database, verdicts: Sequence[Verdict]) -> Iterator[Lead]:
    _lend_flaws(database)
    for path in sorted(_SQL.iterdir(), key=lambda path: path.name):
        for row in _values.plain(database.rows(path.read_text("utf-8"))):
            concerns, assumed = frozenset(row.pop("concerns")), row.pop("assumed", False)
            doubt = Doubt(path.name.removesuffix(".sql"), **{"mend": _coverage.MEND} | row)
            yield Lead(doubt, concerns, assumed)
    if left_out := database.log.source.left_out:
        for end in _values.plain(
            database.rows("SELECT boot, last FROM boots ORDER BY boot DESC LIMIT 1")
        ):
            told = f"The log ends in flight, and another may go on. {next(iter(left_out))}."
            doubt = Doubt("edges", told, "Check that one too.", [], end["boot"], end["last"])
            yield Lead(doubt, frozenset(["time"]))
    calls = dict.fromkeys(call for verdict in verdicts for call in verdict.needs.calls)
    yield from _coverage.leads(database, list(calls))


def _topics(verdict: Verdict) -> set[str]:
    needs = verdict.needs
    more = ["descriptors"] * (needs.descriptors == "all") + ["others"] * bool(needs.calls)
    return {verdict.name, "log", "time", *needs.calls, *more}


def find(database: Database, verdicts: Sequence[Verdict]) -> tuple[list[Doubt], list[Doubt]]:
    """The doubts that matter to these invariants, and the assumptions that they rest on."""
    stretches = defaultdict(list)
    for row in _values.plain(database.rows("FROM stretches")):
        stretches[row["boot"], row["during"]].append((row["since"], row["until"]))

    def is_within(lead: Lead, during: str) -> bool:
        doubt = lead.doubt
        if during == "log" or doubt.boot is None or not (doubt.since or doubt.until):
            return True
        return any(
            (not doubt.until or since < doubt.until)
            and (not until or not doubt.since or doubt.since < until)
            for since, until in stretches[doubt.boot, during]
        )

    topics = [(verdict, _topics(verdict)) for verdict in verdicts]
    doubts: list[Doubt] = []
    assumptions: list[Doubt] = []
    for lead in _leads(database, verdicts):
        concerned = [verdict for verdict, own in topics if own & lead.concerns]
        if names := [v.name for v in concerned if is_within(lead, v.needs.during)]:
            found = assumptions if lead.assumed else doubts
            found.append(replace(lead.doubt, invariants=names))
        elif concerned and lead.doubt.kind in ("losses", "damage"):
            told = f"This hides nothing, as it is outside the times that matter: {lead.doubt.blind}"
            assumptions.append(replace(lead.doubt, blind=told))
    return doubts, assumptions
