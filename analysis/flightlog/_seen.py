"""What the audit log saw of the autopilots, and of the flight logs that they wrote.

Times are seconds on the boot's steady clock.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from ..tables._database import Database
from ._clock import Clock, columns
from ._recording import Numbers

SETTINGS: dict[str, str] = {"landmarks": r"(\.BIN|\d\.bin|\.ulg)$"}
"""What a Database needs, so that it keeps every call on a flight log at hand."""

HELD = 10.0
"""A call is given so long to reach the audit log."""

_JIFFY = 0.011
"""A stock kernel stamps a call with its last tick, to the millisecond below."""
_SILENCE = 1.0
_UNNAMED, _LEAST_CHUNK = 101, 512
"""Only so many writes to a descriptor with no known path are landmarks."""
_SETS_CLOCK = "'clock_settime', 'clock_settime64', 'settimeofday'"

_WHEN = "event, time_ns / 1e9 AS time, monotonic_ns / 1e9 AS monotonic"
_CALLS = f"""
    SELECT {_WHEN}, coalesce(epoch(latest - time), 0) AS width, time_ns % 1000000 = 0 AS coarse,
           tid, action, syscall, a0, exit, path, inode, file, line,
           coalesce(path, a0::VARCHAR) AS name
    FROM landmarks
    WHERE process = $1 AND success IS NOT false AND time_ns IS NOT NULL
      AND (regexp_matches(path, $2) OR (path IS NULL AND action = 'write' AND a0 IN (
          SELECT descriptor FROM activity WHERE process = $1 AND path IS NULL AND action = 'write'
          GROUP BY ALL HAVING sum(bytes) >= {_LEAST_CHUNK} * sum(activity.events))))
      AND (action IN ('write', 'open-to-write') OR syscall IN ('close', 'fsync', 'fdatasync'))
    ORDER BY event"""
_LIFE = f"""
    SELECT {_WHEN}, CASE
        WHEN type = 'ANOM_ABEND' OR signal = 'SIGKILL' THEN 'kill'
        WHEN syscall = 'exit_group' THEN 'exit'
        WHEN action IN ('exec', 'fork') THEN action ELSE 'clock' END AS what
    FROM landmarks
    WHERE success IS NOT false AND time_ns IS NOT NULL AND (
        (process = $1 AND (action IN ('exec', 'fork') OR syscall IN ('exit_group', {_SETS_CLOCK})))
        OR (target = $1 AND (type = 'ANOM_ABEND' OR signal = 'SIGKILL')))
    ORDER BY event"""
_SILENCES = f"""
    SELECT event, since, epoch(first) AS until FROM (
        SELECT event, first, epoch(max(last) OVER (
            ORDER BY event ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING)) AS since
        FROM seconds WHERE process = $1
    ) WHERE until - since > {_SILENCE}"""
_BOOTS = """
    SELECT boot, audit_lost > 0 OR (
        lost_events > 0 AND boot NOT IN (SELECT boot FROM gaps WHERE kind <> 'rotated')
    ) AS lost_somewhere
    FROM boots ORDER BY boot"""
_SPANS = """
    SELECT process, arg_min(epoch(first), event) AS first, arg_max(epoch(last), last_event) AS last
    FROM seconds WHERE boot = $1 AND first IS NOT NULL GROUP BY ROLLUP (process)
    HAVING grouping(process) = 1 OR process IN (SELECT process FROM autopilot)
    ORDER BY grouping(process), min(event)"""
_HOLES = """
    SELECT tid, epoch(since) AS since, epoch(until) AS until FROM gaps
    WHERE boot = $1 AND (kind <> 'rotated' OR gaps.since IS NOT NULL)
    UNION ALL SELECT tid, epoch(first), epoch(last) FROM activity
    WHERE boot = $1 AND action = 'write' AND regexp_matches(candidates, '\\.(BIN|bin|ulg)"')
    UNION ALL SELECT NULL, epoch(time), epoch(time) FROM landmarks
    WHERE boot = $1 AND contains(types, 'CONFIG_CHANGE')"""
_OTHERS = """
    SELECT who(exe, pid) AS who, boot, event, last_event, action, syscall, file, line,
           coalesce(path = $3, false) AS named, epoch(first) AS first, epoch(last) AS last,
           process IN (SELECT process FROM autopilot) AS autopilot
    FROM activity JOIN (SELECT boot, node FROM boots) USING (boot)
    WHERE node IS NOT DISTINCT FROM (SELECT node FROM boots WHERE boot = $1)
      AND process IS DISTINCT FROM $2 AND (path = $3 OR (boot = $1 AND inode = $4))
      AND success AND (boot > $1 OR (boot = $1 AND last_event > $5))
    ORDER BY boot, event"""

Row = dict[str, Any]


@dataclass
class Pilot:
    """One process of the autopilot, or a whole boot that has none."""

    boot: int
    process: int | None
    clock: Clock
    first: float
    last: float
    log_ends: float
    """The boot's last event."""
    holes: list[tuple[int | None, float, float]]
    """Whose records may be missing, or None for anyone's, and from when to when."""
    executed: float | None = None
    threaded: float | None = None
    """When it started its first thread."""
    ended: float | None = None
    killed: bool = False
    keeps_time: bool = False
    """Whether the wall clock is as the autopilot set it, to its GPS."""
    silences: list[tuple[float, float]] = field(default_factory=list)
    """Each can be a step forward that the log does not show."""
    writings: list["Writing"] = field(default_factory=list)

    def silent(self, since: float, until: float) -> float:
        return sum(end - start for start, end in self.silences if start < until and end > since)


@dataclass
class Writing:
    """The autopilot's writes to one file, from one open."""

    pilot: Pilot
    path: str | None
    calls: list[Row]
    """The open if it was seen, and all that followed."""
    trusted: bool = False
    """Whether to take it that no write is missing."""

    @property
    def opened(self) -> float | None:
        return self.calls[0]["steady"] if self.calls[0]["action"] == "open-to-write" else None

    def takes(self, call: Row) -> bool:
        """The autopilot also opens a log to read it, and closes that."""
        if call["syscall"] == "close":
            return bool(call["a0"] == self.calls[0]["a0" if self.opened is None else "exit"])
        return self.path is not None or len(self.calls) < _UNNAMED

    @cached_property
    def _writes(self) -> list[Row]:
        return [call for call in self.calls if call["action"] == "write"]

    @cached_property
    def times(self) -> Numbers:
        return np.array([call["steady"] for call in self._writes], np.float64)

    @cached_property
    def latest(self) -> Numbers:
        return np.array([call["steady"] + call["width"] for call in self._writes], np.float64)

    @cached_property
    def sizes(self) -> Numbers:
        """0 where it is not known."""
        return np.array([max(call["exit"] or 0, 0) for call in self._writes], np.float64)

    @cached_property
    def slack(self) -> float:
        """How much later than its stamp a call can have been made."""
        return _JIFFY * (2 * sum(call["coarse"] for call in self.calls) > len(self.calls))

    @property
    def closed(self) -> float | None:
        """From when nothing more can have been written."""
        last = self.calls[-1]
        return last["steady"] if last["syscall"] == "close" else self.pilot.ended

    @property
    def synced(self) -> int:
        """How many of the writes are known to have reached the card."""
        syncs = [c["event"] for c in self.calls if c["syscall"] in ("fsync", "fdatasync")]
        return sum(call["event"] < syncs[-1] for call in self._writes) if syncs else 0

    @cached_property
    def blind(self) -> tuple[float, str] | None:
        """From when the writes cannot be added up, and why."""
        start, end = self.calls[0]["steady"], self.closed or np.inf
        threads = {None, *(call["tid"] for call in self._writes)}
        found = [
            (since, "the audit log may lack some of the writes")
            for tid, since, until in (() if self.trusted else self.pilot.holes)
            if until >= start and since <= end and (tid in threads or not self._writes)
        ]
        unknown = [call["steady"] for call in self._writes if call["exit"] is None]
        found += [(time, "the audit log lacks the sizes of writes") for time in unknown[:1]]
        if self.path is None:
            found.append((self.times[-1] + 1, "the audit log does not name the file"))
        return min(found, default=None)

    @cached_property
    def counted(self) -> int:
        """How many writes, from the first, are all there with their sizes."""
        return int(np.count_nonzero(self.times < (self.blind[0] if self.blind else np.inf)))

    def others(self, database: Database) -> Iterator[Row]:
        """What other processes did to the file, for as long as it was this log."""
        first, pilot, unlinked = self.calls[0], self.pilot, False
        where = pilot.boot, pilot.process, self.path, first["inode"], first["event"]
        for row in database.rows(_OTHERS, *where):
            if row["autopilot"] and row["action"] in ("open-to-write", "write"):
                return  # The logs' numbers have come round, or an empty one is used again.
            # Once a file is removed, another can get its inode.
            if row["named"] or not unlinked:
                yield row
            unlinked |= (row["syscall"] or "").startswith("unlink")


def _steady(clock: Clock, rows: list[Row]) -> list[Row]:
    when = (np.array([r[n] for r in rows], np.float64) for n in ("event", "time", "monotonic"))
    for row, time in zip(rows, clock.steady(*when).tolist(), strict=True):
        row["steady"] = time
    return [row for row in rows if row["steady"] == row["steady"]]


def _writings(database: Database, pilot: Pilot) -> list[Writing]:
    found: dict[str, list[Writing]] = defaultdict(list)
    for call in _steady(pilot.clock, database.rows(_CALLS, pilot.process, SETTINGS["landmarks"])):
        same = found[call["name"]]
        if call["action"] == "open-to-write" or (call["action"] == "write" and not same):
            same.append(Writing(pilot, call["path"], [call]))
        elif same and same[-1].takes(call):
            same[-1].calls.append(call)
    return [writing for same in found.values() for writing in same]


def _learn(database: Database, pilot: Pilot) -> None:
    clock, when = pilot.clock, defaultdict(list)
    for row in _steady(clock, database.rows(_LIFE, pilot.process)):
        when[row["what"]].append(row["steady"])
    pilot.executed, pilot.threaded = (min(when[what], default=None) for what in ("exec", "fork"))
    pilot.ended, pilot.killed = min(when["exit"] + when["kill"], default=None), bool(when["kill"])
    leaps = clock.since[np.abs(np.diff(clock.ahead)) > _SILENCE]
    if when["clock"]:
        pilot.keeps_time = not (leaps > when["clock"][-1] + _SILENCE).any()
    if not clock.monotonic:
        event, since, until = columns(database, _SILENCES, pilot.process)
        since, until = clock.steady(event - 1, since, since), clock.steady(event, until, until)
        pilot.silences = [(a, b) for a, b in zip(since, until, strict=True) if b - a > _SILENCE]
    pilot.writings = _writings(database, pilot)


def _holes(database: Database, boot: Row, clock: Clock) -> list[tuple[int | None, float, float]]:
    holes = []
    for row in database.rows(_HOLES, boot["boot"]):
        since, until = row["since"] or -np.inf, row["until"] or np.inf
        holes.append((row["tid"], clock.readings(since)[0], clock.readings(until)[1]))
    if boot["lost_somewhere"] or database.summary.unexpanded_events:
        holes.append((None, -np.inf, np.inf))
    return holes


def pilots(database: Database) -> list[Pilot]:
    found = []
    for boot in database.rows(_BOOTS):
        clock = Clock.of(database, boot["boot"])
        holes = _holes(database, boot, clock)
        *own, whole = database.rows(_SPANS, boot["boot"])
        if whole["first"] is None:
            continue
        log_ends = clock.readings(whole["last"])[1]
        for row in own or [whole]:
            first, last = clock.readings(row["first"])[0], clock.readings(row["last"])[1]
            found.append(Pilot(boot["boot"], row["process"], clock, first, last, log_ends, holes))
            if own:
                _learn(database, found[-1])
    return found
