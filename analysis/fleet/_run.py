"""A run over a fleet: what is still to be checked, and what is written of it all."""

import hashlib
import re
from collections.abc import Callable, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

from . import _code, _names, _neighbours, _page
from ._inspection import Inspector, Job, unreadable
from ._isolation import Limits
from ._layout import Entry, Layout, text
from ._output import PAGE, TABLES, Output, Result
from ._pools import Pool
from ._tables import Part, Tables, part

_SECONDS, _SECONDS_A_MEGABYTE = 300, 10


def _digest(*values: object) -> str:
    return hashlib.sha256(ascii(values).encode()).hexdigest()


class Run:
    def __init__(
        self, layout: Layout, inspector: Inspector, output: Output, pattern: re.Pattern[str] | None
    ) -> None:
        """`pattern` finds a vehicle's name in a log's."""
        self._layout, self._inspector, self._output = layout, inspector, output
        self._pattern, self._folder = pattern, text(Path(inspector.folder.name or "/"))
        self._options = _digest(_code.installation(), inspector.options)
        self._entries = {entry.name: entry for entry in layout.entries}
        self._parts: dict[Entry, Part] = {}
        self.failures: dict[str, str] = {}
        """Why each log is unreadable."""
        self.unreportable: dict[str, str] = {}
        """Why each log whose report failed has a verdict only."""
        for entry in layout.entries:
            stamp, result = output.recall(entry.name) or (None, {})
            if entry.problem:
                self._fail(entry, entry.problem)
            elif stamp and stamp == self._stamp(entry, result):
                self._parts[entry] = part(entry, result)
        self.skipped = len(self._parts) - len(self.failures)

    def _stamp(self, entry: Entry, result: Result) -> str:
        """All that the result depends on."""
        flight_logs = [(f, f in entry.own) for f in _neighbours.tried(entry, result["written"])]
        return _digest(self._options, self._vehicle(entry), entry.files, flight_logs)

    def _vehicle(self, entry: Entry) -> str:
        return _names.by_path(entry, self._folder, self._pattern)

    def _fail(self, entry: Entry, cause: str) -> None:
        result = unreadable(cause)
        self.failures[entry.name] = result["doubts"][0]["blind"]
        self._parts[entry] = part(entry, result)

    def _tables(self) -> closing[Tables]:
        return closing(Tables(self._parts, self._folder, self._pattern))

    def unchecked(self, all_reports: bool) -> list[Job]:
        """The largest first, so that none is left to run alone at the end."""
        jobs = [
            Job(entry, self._vehicle(entry), all_reports or entry.is_folder)
            for entry in self._layout.entries
            if entry not in self._parts
        ]
        return sorted(jobs, key=lambda job: -job.entry.size)

    def unreported(self, all_reports: bool) -> list[Job]:
        """Only when all are checked is it known which flight stands for a clean vehicle."""
        with self._tables() as tables:
            rows = tables.rows(
                """SELECT DISTINCT log FROM flights WHERE report IS NULL AND verdict <> 'unreadable'
                   AND ($1 OR verdict <> 'clean' OR log IN (SELECT log FROM vehicles))
                   ORDER BY log""",
                all_reports,
            )
        entries = (self._entries[row["log"]] for row in rows if row["log"] not in self.unreportable)
        return [Job(entry, self._vehicle(entry), True) for entry in entries]

    def check(
        self,
        pool: Pool,
        jobs: Sequence[Job],
        seconds: float | None,
        megabytes: int,
        progress: Callable[[int, int], object],
    ) -> None:
        allowed = {
            job: Limits(seconds or _SECONDS + _SECONDS_A_MEGABYTE * job.entry.size / 1e6, megabytes)
            for job in jobs
        }
        for job, answer, failure in pool.run(allowed, progress):
            entry = job.entry
            if answer:
                result, report = answer
                self._output.remember(entry.name, self._stamp(entry, result), result, report)
                self._parts[entry] = part(entry, result)
            if failure and entry in self._parts:
                self.unreportable[entry.name] = failure
            elif failure:
                self._fail(entry, failure)

    def write(self) -> list[dict[str, Any]]:
        """Returns the vehicles, the worst first."""
        with self._tables() as tables:
            command = self._inspector.command
            page = _page.render(tables, self._folder, self._layout.passed_over, command)
            files = {f"{table}.parquet": tables.parquet(table) for table in TABLES}
            self._output.write(files | {PAGE: page.encode()})
            reports = tables.rows("SELECT DISTINCT log FROM flights WHERE report IS NOT NULL")
            self._output.keep_only(
                self._entries.keys() - self.failures, (r["log"] for r in reports)
            )
            return tables.rows("FROM vehicles")
