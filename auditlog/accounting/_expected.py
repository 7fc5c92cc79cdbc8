"""Tells which events a template accepted, however they were written.

A run vouches for all its numbers, and so for its anchor and its events at `full` steps. An accepted
event with none to share a run stands alone, and only the lack of a deviation record shows that it
was accepted. That counts where the log would have had the record: the thread's records lie on
either side of the iteration, and nothing between them is known to be missing.

An event from a pack is never expected, and nor is any of a thread that has no template.
"""

from bisect import bisect_left
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field

import numpy as np

from ..events import Events, Flag, Indices, Mask, groups
from ..folded import Folded
from ..reduced._records import EllipsisRecord, Run
from ._losses import Account, Accounting
from ._order import WINDOW
from ._spans import Numbers, Spans

_HORIZON = WINDOW // 2
"""The verdict on an iteration is logged within so many events, as its held events are."""


@dataclass
class _Binding:
    accepted: Spans = field(default_factory=Spans)
    new_runs: list[tuple[int, int]] = field(default_factory=list)
    starts: deque[Numbers] = field(default_factory=deque)
    """The first numbers of its latest iterations, a batch at a time."""
    deviations: Spans = field(default_factory=Spans)
    new_deviations: list[int] = field(default_factory=list)
    settled: list[tuple[int, int]] = field(default_factory=list)
    """From each of its thread records: the number, and the record's line."""

    def catch_up(self) -> None:
        self.accepted.add(*np.array(self.new_runs, np.int64).reshape(-1, 2).T)
        self.deviations.add(np.array(self.new_deviations, np.int64))
        self.new_runs, self.new_deviations = [], []

    def add_starts(self, numbers: Numbers) -> None:
        self.starts.append(numbers)
        while len(self.starts) > 2 and self.starts[1][-1] < numbers[0] - 2 * WINDOW:
            self.starts.popleft()
            self._forget(int(self.starts[0][0]) - WINDOW)

    def _forget(self, number: int) -> None:
        """No event before this one can still be waiting for its verdict."""
        self.catch_up()
        self.accepted.forget(number)
        self.deviations.forget(number)
        self.settled.sort()
        del self.settled[: max(bisect_left(self.settled, (number, 0)) - 1, 0)]


def _is_numbered(events: Events) -> Mask:
    return np.asarray((events["bind"] != 0) & (events["seq"] != 0))


def _bindings(events: Events, chosen: Indices) -> Iterator[tuple[tuple[int, int], Indices]]:
    """Each boot and binding, with its places in `chosen`."""
    keys = events["boot"].astype(np.int64) << 32 | events["bind"]
    return ((divmod(key, 1 << 32), which) for key, which in groups(keys[chosen]))


class Expectations:
    def __init__(self, accounting: Accounting, positions: Callable[[Numbers], Numbers]) -> None:
        self._accounting, self._positions = accounting, positions
        self._bindings: dict[tuple[int, int], _Binding] = defaultdict(_Binding)

    def add_accepted(self, run: Run, boot: int) -> None:
        self._bindings[boot, run.bind].new_runs.append((run.first, run.first + run.events - 1))

    def add_record(self, record: EllipsisRecord, boot: int, line: int) -> None:
        if record.kind == "thread" and b"template" in record.fields:
            settled = record.count("settled"), line
            self._bindings[boot, record.number("bind")].settled.append(settled)
        elif record.kind == "deviation":
            self._bindings[boot, record.number("bind")].new_deviations.append(record.count("first"))

    def marked(self, batches: Iterable[Folded]) -> Iterator[Folded]:
        """Completes the "expected" column. An event that is logged before its verdict waits."""
        waiting: deque[Folded] = deque()
        for folded in batches:
            rows = folded.rows
            firsts = np.flatnonzero(folded.each(rows.has(Flag.FIRST) & _is_numbered(rows)))
            for key, which in _bindings(rows, folded.row[firsts]):
                self._bindings[key].add_starts(folded.seq[firsts[which]])
            waiting.append(folded)
            while waiting and (
                not waiting[0].rows["bind"].any()
                or sum(map(len, waiting)) - len(waiting[0]) >= _HORIZON
            ):
                now = int(self._positions(rows["line"][-1:]).max(initial=0))
                yield self._mark(waiting.popleft(), now)
        while waiting:
            yield self._mark(waiting.popleft(), 0)

    def _mark(self, folded: Folded, now: int) -> Folded:
        """`now` is the position that reading has reached, if past the horizon, or else 0."""
        events = folded.rows
        unsure = ~events["expected"] & ~events.has(Flag.RECONSTRUCTED) & _is_numbered(events)
        in_full = np.flatnonzero(unsure)
        for key, which in _bindings(events, in_full):
            binding, numbers = self._bindings[key], events["seq"][in_full[which]]
            account = self._accounting.account(*key)
            binding.catch_up()
            found = binding.accepted.contains(numbers)
            if not found.all():
                found[~found] = self._unopposed(binding, account, numbers[~found], now)
            events["expected"][in_full[which]] = found
            account.expected += int(found.sum())
        return folded

    def _unopposed(self, binding: _Binding, account: Account, numbers: Numbers, now: int) -> Mask:
        starts = np.sort(np.concatenate([[0], *binding.starts]), kind="stable")
        starts = starts[np.searchsorted(starts, numbers, "right") - 1]
        whole = account.present.covers(starts, numbers)
        found = whole & ~binding.deviations.meets(starts, numbers)
        if not (found.any() and binding.settled):
            return np.zeros(len(numbers), bool)

        settled, lines = np.array(sorted(binding.settled), np.int64).T
        positions = np.r_[0, self._positions(lines), now]
        since = positions[np.searchsorted(settled, starts)]
        until = positions[np.searchsorted(settled, numbers) + 1]
        blind = np.sort(self._positions(np.array(self._accounting.flaws(account.boot), np.int64)))
        unbroken = np.searchsorted(blind, since, "right") == np.searchsorted(blind, until, "right")
        return np.asarray(found & (since > 0) & (until > 0) & unbroken)
