"""Checks one log, in a process of its own, and tells all that a fleet needs of it."""

import json
import os
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple

from ...auditlog.input._source import Source
from ...auditlog.log import Log
from ...core.template import Compiled
from ..checks._invariants import Finding, Invariant
from ..checks._verdicts import Assessment, Seal, assess
from ..report import _page
from ..tables import _values
from ..tables._database import Database
from . import _behaviours
from ._isolation import explain
from ._layout import Entry
from ._output import Result

_BOOTS = """
    SELECT boot, node, id AS boot_id, b.first, b.last, lost_events,
           (SELECT min(exe) FROM autopilot a WHERE a.boot = b.boot) AS autopilot,
           (SELECT coalesce(sum(epoch(f.last - f.first)), 0) FROM flights f WHERE f.boot = b.boot)
               AS seconds,
           (SELECT coalesce(sum(events), 0)::BIGINT FROM activity a WHERE a.boot = b.boot) AS events
    FROM boots b ORDER BY boot"""
_NUMBERS, _TEXTS = ("boot", "pid", "line"), ("finding", "exe", "then", "file")


class Job(NamedTuple):
    entry: Entry
    vehicle: str
    """As its path tells."""
    report: bool
    """Even if it is clean."""


def _is_time(value: object) -> bool:
    try:
        return isinstance(value, str) and bool(datetime.fromisoformat(value).tzinfo)
    except ValueError:
        return False


def _finding(invariant: str, found: Finding) -> dict[str, Any]:
    """A user's invariant may give any column any type. What does not fit stays in `details`."""
    fits = {n for n in _NUMBERS if type(found.get(n)) is int and abs(found[n]) < 1 << 63}
    fits |= {name for name in _TEXTS if isinstance(found.get(name), str)}
    fits |= {"time"} if _is_time(found.get("time")) else set()
    rest = {name: value for name, value in found.items() if name not in fits and value is not None}
    return {name: found[name] for name in fits} | {
        "invariant": invariant,
        "details": json.dumps(rest, ensure_ascii=False),
    }


def _flights(database: Database, assessment: Assessment) -> Iterator[dict[str, Any]]:
    """A row for each boot. No vehicle's are all better than its own verdict."""
    boots = {row["boot"]: row for row in _values.plain(database.rows(_BOOTS))}
    for vehicle in assessment.vehicles:
        rows = [boots[boot] for boot in vehicle.boots] or [{"boot": None, "node": vehicle.node}]
        for row in rows:
            mine = (row["boot"], None)
            findings = [f for v in assessment.invariants for f in v.findings]
            row["findings"] = sum(f.get("boot") in mine for f in findings)
            row["doubts"] = sum(doubt.boot in mine for doubt in assessment.doubts)
            blind = "inconclusive" if row["doubts"] else "clean"
            row["verdict"] = "violated" if row["findings"] else blind
        if all(row["verdict"] != vehicle.verdict for row in rows):
            rows = [row | {"verdict": vehicle.verdict} for row in rows]
        yield from rows


@dataclass(frozen=True)
class Inspector:
    folder: Path
    invariants: Sequence[Invariant]
    settings: Mapping[str, str]
    templates: Sequence[bytes]
    seal: Callable[[Source, str], Seal | None]
    """Of a log that has been read, given its vehicle's name."""
    command: str
    zone: str | None

    def _enter(self) -> None:
        """So that a worker cites the same files, and reads the same times, wherever it is."""
        os.chdir(self.folder)
        os.environ.pop("TZ", None)
        os.environ.update({} if self.zone is None else {"TZ": self.zone})
        time.tzset()

    @property
    def options(self) -> tuple[object, ...]:
        """Whatever of it can change a result."""
        claims = [(invariant.name, invariant.sql) for invariant in self.invariants]
        return claims, sorted(self.settings.items()), self.templates, self.seal, self.zone

    def try_options(self) -> None:
        """On no log at all, so that a slip in them ends the command, and is not each log's."""
        with Database(Log([Path(os.devnull)]), {**self.settings, "autopilot": ""}) as database:
            for invariant in self.invariants:
                list(database.stream(invariant.sql, source=invariant.path)[1])

    def __call__(self, job: Job) -> tuple[Result, bytes | None]:
        self._enter()
        log = Log([file.path for file in job.entry.files], None, map(Compiled, self.templates))
        with Database(log, self.settings, [it.sql for it in self.invariants]) as database:
            notes: list[str] = []
            written: list[str] = []
            seal = self.seal(log.source, job.vehicle)
            assessment = assess(database, self.invariants, seal)
            behaviours, whole = _behaviours.of(database)
            if not whole:
                notes.append(f"Only {_behaviours.MAX_BEHAVIOURS:,} of its behaviours are compared.")
            report = None
            if job.report or assessment.verdict != "clean":
                try:
                    report = _page.render(database, assessment, self.command, seal).encode()
                except Exception as error:  # The verdict stands without it.
                    notes.append(f"It has no report: {explain(error)}")
            about = {"seal": seal and seal.headline, "assumptions": assessment.assumptions}
            return {
                "flights": [
                    row | about | {"notes": notes} for row in _flights(database, assessment)
                ],
                "findings": [
                    _finding(verdict.name, found)
                    for verdict in assessment.invariants
                    for found in verdict.findings
                ],
                "doubts": list(map(asdict, assessment.doubts)),
                "behaviours": _values.plain(behaviours),
                "written": written,
                "report": report is not None,
            }, report


def unreadable(cause: str) -> Result:
    flight = {"boot": None, "node": None, "verdict": "unreadable", "findings": 0, "doubts": 1}
    doubt = {"kind": "unreadable", "blind": cause, "mend": "It is tried again in the next run."}
    return {
        "flights": [flight],
        "findings": [],
        "doubts": [doubt],
        "behaviours": [],
        "written": [],
        "report": False,
    }
