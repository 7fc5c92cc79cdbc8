"""A boot's wall clock, which an autopilot steps, against a steady one that nothing steps."""

from dataclasses import dataclass, field

import numpy as np

from ..tables._database import Database
from ._recording import Numbers

_SET_BACK = -0.05
"""After a lesser step back, an event's time still tells on which side of it the event lies."""

_SETTINGS = """
    SELECT (time_ns - monotonic_ns) / 1e9 AS ahead,
           min(monotonic_ns) / 1e9 AS first, max(monotonic_ns) / 1e9 AS last
    FROM landmarks WHERE boot = $1 AND monotonic_ns IS NOT NULL AND time_ns IS NOT NULL
    GROUP BY time_ns - monotonic_ns ORDER BY first"""
_STEPS = """
    SELECT epoch(s.time) AS time, seconds, evidence = 'recorded' AS recorded,
           coalesce(event + (evidence = 'recorded')::INTEGER, 0) AS event
    FROM (SELECT *, row_number() OVER () AS place FROM clock_steps WHERE boot = $1) s
    ASOF LEFT JOIN (SELECT event, file, line FROM landmarks WHERE boot = $1) l
      ON s.file = l.file AND s.line <= l.line
    WHERE seconds IS NOT NULL ORDER BY place"""


def columns(database: Database, sql: str, *parameters: object) -> list[Numbers]:
    """As numbers, with NaN for null."""
    table = database.table(sql, *parameters)
    return [np.asarray(column.to_numpy(), np.float64) for column in table.columns]


@dataclass
class Clock:
    """Times are seconds. The steady clock is the monotonic one, if the log has that."""

    since: Numbers
    """The steady time of each step."""
    ahead: Numbers
    """How far the wall clock is ahead before the first step, and after each."""
    monotonic: bool = False
    watched: bool = False
    """Whether the log shows steps. A stock kernel tells of one only if a rule selects its call."""
    _events: Numbers = field(default_factory=lambda: np.empty(0))
    """The first event after each step."""

    @classmethod
    def of(cls, database: Database, boot: int) -> "Clock":
        after, size, recorded, events = columns(database, _STEPS, boot)
        ahead, first, last = columns(database, _SETTINGS, boot)
        if not len(ahead):
            ahead = np.r_[0, np.cumsum(size)]
            since = np.maximum.accumulate(after - ahead[1:])
            return cls(since, ahead, False, bool(recorded.any()), np.maximum.accumulate(events))
        # A setting holds from its first landmark, or from its own record if that came earlier.
        told = np.r_[-np.inf, np.sort(after)]
        told = told[np.searchsorted(told, first[1:] + ahead[1:], "right") - 1] - ahead[1:]
        since = np.where(told >= last[:-1], told, first[1:])
        return cls(np.maximum.accumulate(since), ahead, True, True)

    def steady(self, event: Numbers, time: Numbers, monotonic: Numbers) -> Numbers:
        """Of events. Where the clock went back, only their order tells before from after."""
        if self.monotonic:
            return monotonic
        size = np.diff(self.ahead)
        back = np.r_[0, np.cumsum(np.where(size < _SET_BACK, size, 0))]
        rest = self.ahead - back
        unwound = time - back[np.searchsorted(self._events, event, "right")]
        midway = np.maximum.accumulate(self.since + (rest[:-1] + rest[1:]) / 2)
        return np.asarray(unwound - rest[np.searchsorted(midway, unwound)])

    def wall(self, steady: Numbers) -> Numbers:
        return np.asarray(steady + self.ahead[np.searchsorted(self.since, steady, "right")])

    def ahead_at(self, steady: float) -> float:
        return float(self.ahead[np.searchsorted(self.since, steady, "right")])

    def readings(self, wall: float) -> tuple[float, float]:
        """The earliest and the latest steady time at which the wall clock showed that."""
        if not np.isfinite(wall):
            return wall, wall
        times = wall - self.ahead
        begins, ends = np.r_[-np.inf, self.since], np.r_[self.since, np.inf]
        misfit = np.maximum(np.maximum(begins - times, times - ends), 0)
        fitting = times[misfit <= misfit.min() - _SET_BACK]
        return float(fitting.min()), float(fitting.max())
