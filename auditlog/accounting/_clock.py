"""Finds where the wall clock was stepped, which a board without a clock does in flight."""

import re
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ..events import NS_PER_S, Events, Flag, groups
from ..input import _scanner
from ..strings import NODE
from ._spans import Numbers

_OFFSET = re.compile(
    rb"^%stype=TIME_INJOFFSET \S+ ?:? sec=(-?\d{1,10}) nsec=(\d{1,9})" % NODE, re.M
)
_BACK, _WITNESSES = 2 * NS_PER_S, 16
"""A call that blocks is stamped long before it is logged, so a step is many such in a row."""
_SAME_STEP = 2 * NS_PER_S
_FURTHEST = 1 << 62


@dataclass(frozen=True)
class Step:
    line: int
    time: int
    """About when, by the clock after it."""
    size: int | None
    evidence: Literal["recorded", "inferred", "deviation"]
    position: int = 0
    """Of its line: see Log.positions."""

    def echoes(self, forward: "Step") -> bool:
        """What was held at a step forward is logged after it, and looks like a step back."""
        if self.evidence != "inferred" or not self.size:
            return False
        errors = forward.time + self.size - self.time, (forward.size or -self.size) + self.size
        return max(map(abs, errors)) < _SAME_STEP


class Clock:
    def __init__(self, positions: Callable[[Numbers], Numbers] = np.asarray) -> None:
        self._positions = positions
        self.steps: dict[int, list[Step]] = defaultdict(list)
        """By boot, in the kernel's order."""
        self._recent: dict[int, tuple[Numbers, Numbers]] = {}

    def add(self, records: Events) -> None:
        telling = records.has(Flag.ELLIPSIS)
        telling[_scanner.having(records.texts.tolist(), "TIME_INJOFFSET")] = True
        for boot, which in groups(records["boot"].astype(np.int64)):
            told = self._told(records.take(which[telling[which]]))
            if found := told + self._inferred(boot, records, which):
                positions = self._positions(np.array([step.line for step in found]))
                for step, position in zip(found, positions.tolist(), strict=True):
                    self._add(self.steps[boot], replace(step, position=position))
                self.steps[boot].sort(key=lambda step: step.position)

    def set_back(self, events: Events) -> Numbers:
        """How far the clock had been set back in all, when each event was logged."""
        total = np.zeros(len(events), np.int64)
        for boot, which in groups(events["boot"].astype(np.int64)) if self.steps else ():
            # A step's own record is stamped before it, and every other sign of it after.
            back = [
                (step.position + (step.evidence == "recorded"), -step.size)
                for step in self.steps.get(boot, [])
                if step.size and step.size < 0
            ]
            if back:
                marks, sizes = np.array(back, np.float64).T
                sums = np.minimum(np.r_[0, np.cumsum(sizes)], _FURTHEST).astype(np.int64)
                positions = self._positions(events["line"][which])
                total[which] = sums[np.searchsorted(marks, positions, "right")]
        return total

    @staticmethod
    def _add(steps: list[Step], step: Step) -> None:
        """One step leaves several signs: its own record, and a deviation of each thread."""
        for index in range(max(0, len(steps) - _WITNESSES), len(steps)):
            other = steps[index]
            if step.echoes(other):
                return
            if abs(other.time - step.time) < _SAME_STEP and not (
                other.evidence == step.evidence == "recorded"
            ):
                steps[index] = step if other.size is None and step.size else other
                return
        steps.append(step)

    @staticmethod
    def _told(records: Events) -> list[Step]:
        steps = []
        for index, text in enumerate(records.texts.tolist()):
            if b"type=TIME_INJOFFSET " in text and (found := _OFFSET.search(text)):
                size = int(found[1]) * NS_PER_S + int(found[2])
                line, time = int(records["line"][index]), int(records["time"][index])
                steps.append(Step(line, min(max(time + size, 0), 2**63 - 1), size, "recorded"))
            elif b' reason="clock"' in text and records["flags"][index] & Flag.ELLIPSIS:
                line, time = int(records["line"][index]), int(records["time"][index])
                steps.append(Step(line, time, None, "deviation"))
        return sorted(steps, key=lambda step: step.size is None)

    def _inferred(
        self, boot: int, records: Events, which: np.typing.NDArray[np.intp]
    ) -> list[Step]:
        """Only a step back shows by itself. One forward looks like a quiet machine."""
        # auditd stamps its own records as it writes them, however far behind the kernel it is.
        which = which[(records["time"][which] != 0) & (records["flags"][which] & Flag.DAEMON == 0)]
        none = np.empty(0, np.int64)
        lines, times = self._recent.get(boot, (none, none))
        lines, times = np.r_[lines, records["line"][which]], np.r_[times, records["time"][which]]
        self._recent[boot] = lines[-_WITNESSES:].copy(), times[-_WITNESSES:].copy()
        if len(times) <= _WITNESSES:
            return []
        drops = np.flatnonzero(np.diff(times)[: len(times) - _WITNESSES] < -_BACK)
        after = sliding_window_view(times, _WITNESSES)[drops + 1]
        # Calls that blocked were entered at all sorts of times. Those after a step run on.
        steady = (np.diff(after) > -_BACK).all(axis=1) & (after.max(axis=1) < times[drops] - _BACK)
        return [
            Step(int(lines[at + 1]), int(times[at + 1]), int(times[at + 1] - times[at]), "inferred")
            for at in drops[steady].tolist()
        ]
