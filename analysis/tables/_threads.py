"""What follows from an event's place in its thread: its deviation, and the pause before it."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ...auditlog.events import Events, Flag, Indices, codes, firsts
from ...auditlog.log import Log

_LATEST, _SEQ, _POSITION, _BIND, _REASON, _UNBOUND_SEQ = _COLUMNS = range(6)


@dataclass(frozen=True)
class Context:
    reasons: NDArray[np.int64]
    """Indices in Threads.reasons."""
    pauses: NDArray[np.int64]
    """The least time since the thread's last event, in ns, or -1 where that is not known."""


class Threads:
    """It must see all the events, in the order of Log.events()."""

    def __init__(self, log: Log) -> None:
        self.reasons: list[str | None] = [None]
        self._log = log
        self._numbers: dict[str | None, int] = {None: 0}
        self._last: dict[int, list[int]] = {}

    def _deviations(self, events: Events) -> NDArray[np.int64]:
        """Each reason where its iteration begins, 0 where another begins, and -1 elsewhere."""
        marks = np.where(events.has(Flag.FIRST) | events["expected"], 0, -1)
        which = np.flatnonzero((events["bind"] != 0) & ~events["expected"])
        columns = (events[name][which].tolist() for name in ("boot", "bind", "seq"))
        for index, boot, bind, seq in zip(which.tolist(), *columns, strict=True):
            if reason := self._log.accounting.account(boot, bind).deviations.get(seq):
                if reason not in self._numbers:
                    self._numbers[reason] = len(self.reasons)
                    self.reasons.append(reason)
                marks[index] = self._numbers[reason]
        marks[events["bind"] == 0] = 0
        return marks

    def _interrupted(self, events: Events, order: Indices, before: NDArray[np.int64]) -> Indices:
        """Where the clock stepped, or an unnumbered event may be missing, since the one before."""
        found = [np.empty(0, np.intp)]
        boots, positions = events["boot"][order], self._log.positions(events["line"])
        for boot in np.unique(boots).tolist():
            steps = self._log.clock.steps.get(boot, [])
            # A thread can set the clock itself, and a run is logged after any step within it.
            for marks, since, column, all_threads in (
                ([step.position for step in steps], before[_POSITION] - 1, positions, True),
                (sorted(step.time for step in steps), before[_LATEST], events["time"], True),
                (self._log.breaks(boot), before[_POSITION], positions, False),
            ):
                if marks:
                    which = np.flatnonzero(
                        (boots == boot) & (all_threads | (events["seq"][order] == 0))
                    )
                    ends = (since[which], column[order[which]])
                    first, last = (np.searchsorted(marks, end, "right") for end in ends)
                    found.append(which[first != last])
        return np.concatenate(found)

    def context(self, events: Events) -> Context:
        keys = self._log.strings.threads(events)
        threads = codes(keys)
        distinct = keys[firsts(threads)].tolist()
        order = np.argsort(threads.astype(np.min_scalar_type(len(distinct))), kind="stable")
        starts = np.searchsorted(threads[order], np.arange(len(distinct)))

        positions = self._log.positions(events["line"])
        seq, bind = events["seq"], events["bind"].astype(np.int64)
        lasting = self._deviations(events), np.where(bind, -1, seq)
        now = np.stack([c[order] for c in (events["latest"], seq, positions, bind, *lasting)])
        earlier = np.array([self._last.get(key, [0] * len(_COLUMNS)) for key in distinct]).T
        for column, at_start in zip(now[_REASON:], earlier[_REASON:], strict=True):
            column[starts] = np.where(column[starts] < 0, at_start, column[starts])
            column[:] = column[
                np.maximum.accumulate(np.where(column < 0, 0, np.arange(len(order))))
            ]
        before = np.roll(now, 1, axis=1)
        before[:, starts], reasons = earlier, now[_REASON]
        ends = np.r_[starts[1:], len(order)] - 1
        self._last.update(zip(distinct, now[:, ends].T.tolist(), strict=True))

        pauses = np.maximum(events["time"][order] - before[_LATEST], 0)
        next_in_line = (now[_SEQ] == before[_SEQ] + 1) | (now[_SEQ] == 0)
        # A thread has numbers of its own while it is not bound, and each binding's begin at 1.
        follows = np.where(now[_BIND], 0, before[_UNBOUND_SEQ]) + 1
        next_in_line |= ((now[_BIND] == 0) != (before[_BIND] == 0)) & (now[_SEQ] == follows)
        pauses[~next_in_line | (before[_LATEST] == 0) | ~events.has(Flag.SYSCALL)[order]] = -1
        pauses[reasons == self._numbers.get("clock", -1)] = -1
        pauses[self._interrupted(events, order, before)] = -1
        back = np.empty_like(order)
        back[order] = np.arange(len(order))
        return Context(reasons[back], pauses[back])
