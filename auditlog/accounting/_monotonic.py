"""Relates the wall clock to the monotonic one, by the kernel's state records."""

import re
from collections import defaultdict
from collections.abc import Callable

import numpy as np

from ..events import NS_PER_S, Events, Flag, groups
from ._spans import Numbers

_CLOCKS = re.compile(rb': ellipsis="state" .* wall="(\d{1,19})" mono="(\d{1,18})"')
_LATEST = 2**63 - 1
_NOTICED = NS_PER_S
"""The kernel logs its state within so long after a step."""


class Monotonic:
    def __init__(self, positions: Callable[[Numbers], Numbers]) -> None:
        self._positions = positions
        self._settings: dict[int, list[tuple[int, int, int]]] = defaultdict(list)
        """By boot: the position and the monotonic time of each new offset, and that."""

    def add(self, records: Events) -> None:
        for index in np.flatnonzero(records.has(Flag.ELLIPSIS)).tolist():
            text = records.texts[index]
            if b' mono="' in text and (found := _CLOCKS.search(text)):
                wall, mono = min(int(found[1]), _LATEST), int(found[2])
                settings = self._settings[int(records["boot"][index])]
                if not settings or settings[-1][2] != wall - mono:
                    position = int(self._positions(records["line"][index : index + 1])[0])
                    settings.append((position, mono, wall - mono))

    def of(self, events: Events) -> Numbers:
        """Each event's time on the monotonic clock, in ns; or -1 where the log does not tell."""
        result = np.full(len(events), -1, np.int64)
        for boot, which in groups(events["boot"].astype(np.int64)) if self._settings else ():
            if settings := self._settings.get(boot):
                result[which] = self._convert(events.take(which), *np.array(settings).T)
        return np.maximum(result, -1)

    def _convert(self, events: Events, at: Numbers, since: Numbers, offsets: Numbers) -> Numbers:
        """An event is logged on either side of the record of a step, but fits only one side."""
        logged = np.searchsorted(at, self._positions(events["line"]), "right") - 1
        # Of two that fit equally, the first is that in force where the event stands.
        tried = np.clip(np.maximum(logged, 0) + np.array([[0], [-1], [1]]), 0, len(at) - 1)
        times = events["time"] - offsets[tried]
        begins, ends = np.r_[0, since[1:] - _NOTICED], np.r_[since[1:], _LATEST]
        misfit = np.maximum(begins[tried] - times, 0) + np.maximum(times, ends[tried]) - ends[tried]
        return np.asarray(times[misfit.argmin(axis=0), np.arange(len(events))])
