"""Tells each event's process, and the file, peer or process that it acted on."""

from collections import deque
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from ..auditlog.events import Events
from ..auditlog.log import Log
from ._follower import follower
from ._processes import Processes

_REMEMBERED = 500_000
"""For so many events, a descriptor's past is kept for held events that may still come."""


class Tracer:
    def __init__(self, log: Log) -> None:
        self._log, self._follower = log, follower(log.strings, log)
        self.processes = Processes(self._follower, log.strings)
        self._past: deque[tuple[int, int]] = deque()
        self._count = 0

    def traced(self) -> Iterator[Events]:
        """As Log.expanded(), with the columns from "action" on filled in."""
        for events in self._log.expanded():
            if len(events):
                self.trace(events)
                yield events

    def trace(self, events: Events) -> None:
        """Fills those columns in, for the log's next events."""
        if len(events):
            positions = self._positions(events)
            self._follower.trace(events.texts.tolist(), events.rows, positions)
            self._forget(len(events), int(positions[-1]))

    def look_up(self, events: Events) -> NDArray[np.int64]:
        """Fills them in anew, for events from runs and packs that change nothing.

        They have their process, and are from the stretch that trace() saw last. Each gets a number,
        which is the same for two on one descriptor only if it did not change between them.
        """
        witnesses = np.zeros(len(events), np.int64)
        self._follower.look_up(
            events.texts.tolist(), events.rows, self._positions(events), witnesses
        )
        return witnesses

    def _positions(self, events: Events) -> NDArray[np.int64]:
        return np.ascontiguousarray(self._log.positions(events["line"]), np.int64)

    def _forget(self, count: int, position: int) -> None:
        self._count += count
        self._past.append((self._count, position))
        if self._count - self._past[0][0] > 2 * _REMEMBERED:
            while self._count - self._past[0][0] > _REMEMBERED:
                _, position = self._past.popleft()
            self._follower.forget(position)
