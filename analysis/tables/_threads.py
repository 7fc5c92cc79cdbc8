"""What follows from an event's place in its thread: its deviation, and the pause before it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...auditlog.accounting._spans import Numbers
from ...auditlog.events import Events, Flag, Indices, codes, firsts, groups
from ...auditlog.folded import Folded
from ...auditlog.log import Log

_LATEST, _SEQ, _POSITION, _BIND, _REASON, _UNBOUND_SEQ = _COLUMNS = range(6)
_OVERTAKEN = 4
"""So many blocked calls in a row make no pause."""


@dataclass(frozen=True)
class Context:
    reasons: Numbers
    """Indices in Threads.reasons."""
    pauses: Numbers
    """As Strands.pauses() gives them."""


@dataclass(frozen=True)
class Strands:
    """Some events, laid out by thread. It holds until more of the log is read."""

    log: Log
    folded: Folded
    reasons: Numbers
    """For each event, an index in Threads.reasons."""
    of_clock: int
    """The index of the reason that says that the clock stepped, or -1."""
    order: Indices
    """The events, a thread at a time. A place is an index in this."""
    starts: Indices
    """The place at which each thread begins."""
    earlier: Numbers
    """For each thread, the _COLUMNS of its last event before these."""

    @cached_property
    def _places(self) -> Indices:
        places = np.empty_like(self.order)
        places[self.order] = np.arange(len(places))
        return places

    @cached_property
    def _unbound(self) -> Indices:
        """The places of the events that have no binding, after a -1."""
        unbound = self.folded.each(self.folded.rows["bind"] == 0)
        return np.asarray(np.r_[-1, np.flatnonzero(unbound[self.order])])

    def state(self, places: Indices) -> Numbers:
        """The _COLUMNS of the events there."""
        folded, which = self.folded, self.order[places]
        rows, row = folded.rows, folded.row[which]
        thread = np.searchsorted(self.starts, places, "right") - 1
        unbound = self._unbound[np.searchsorted(self._unbound, places, "right") - 1]
        unbound_seq = np.where(
            unbound < self.starts[thread],
            self.earlier[_UNBOUND_SEQ, thread],
            folded.seq[self.order[unbound]],
        )
        where = self.log.positions(rows["line"][row]), rows["bind"][row].astype(np.int64)
        own = folded.latest(which), folded.seq[which]
        return np.stack([*own, *where, self.reasons[which], unbound_seq])

    def after(self, least: float) -> Indices:
        """The events that came more than so many ns after their thread's last."""
        before = np.roll(self.folded.latest()[self.order], 1)
        before[self.starts] = self.earlier[_LATEST]
        return self.order.compress(np.maximum(self.folded.time[self.order] - before, 0) > least)

    def pauses(self, which: Indices) -> Numbers:
        """The least time since each one's thread's last event, in ns, or -1 if that is unknown."""
        places = self._places[which]
        thread = np.searchsorted(self.starts, places, "right") - 1
        now, before = np.split(self.state(np.r_[places, np.maximum(places - 1, 0)]), 2, axis=1)
        before = np.where(places == self.starts[thread], self.earlier[:, thread], before)

        # With no thread ids, a call that blocked is logged among later ones of other threads.
        alike = np.flatnonzero(self.folded.rows["tid"][self.folded.row[which]] == 0)
        for back in range(2, 2 + _OVERTAKEN):
            inside = alike[places[alike] - back >= self.starts[thread[alike]]]
            older = self.folded.latest(self.order[places[inside] - back])
            before[_LATEST, inside] = np.maximum(before[_LATEST, inside], older)

        pauses = np.maximum(self.folded.time[which] - before[_LATEST], 0)
        next_in_line = (now[_SEQ] == before[_SEQ] + 1) | (now[_SEQ] == 0)
        # A thread has numbers of its own while it is not bound, and each binding's begin at 1.
        follows = np.where(now[_BIND], 0, before[_UNBOUND_SEQ]) + 1
        next_in_line |= ((now[_BIND] == 0) != (before[_BIND] == 0)) & (now[_SEQ] == follows)
        calls = self.folded.rows["flags"][self.folded.row[which]] & int(Flag.SYSCALL) != 0
        pauses[~next_in_line | (before[_LATEST] == 0) | ~calls] = -1
        pauses[now[_REASON] == self.of_clock] = -1
        pauses[self._interrupted(which, now, before)] = -1
        return np.asarray(pauses)

    def _interrupted(self, which: Indices, now: Numbers, before: Numbers) -> Indices:
        """Where the clock stepped, or an unnumbered event may be missing, since the one before."""
        found = [np.empty(0, np.intp)]
        boots, time = self.folded.rows["boot"][self.folded.row[which]], self.folded.time[which]
        for boot, own in groups(boots.astype(np.int64)):
            steps, unnumbered = self.log.clock.steps.get(boot, []), own[now[_SEQ, own] == 0]
            # A thread can set the clock itself, and a run is logged after any step within it.
            for marks, since, until, among in (
                ([step.position for step in steps], before[_POSITION] - 1, now[_POSITION], own),
                (sorted(step.time for step in steps), before[_LATEST], time, own),
                (self.log.breaks(boot), before[_POSITION], now[_POSITION], unnumbered),
            ):
                first, last = np.searchsorted(marks, [since[among], until[among]], "right")
                found.append(among[first != last])
        return np.concatenate(found)


class Threads:
    """It must see all the events, in the order of Log.events()."""

    def __init__(self, log: Log) -> None:
        self.reasons: list[str | None] = [None]
        self._log = log
        self._numbers: dict[str | None, int] = {None: 0}
        self._keys: Numbers = np.empty(0, np.int64)
        self._last: Numbers = np.empty((len(_COLUMNS), 0), np.int64)
        """Those of each thread's last event, in the order of the keys, which rise."""

    def _number(self, reason: str) -> int:
        if reason not in self._numbers:
            self._numbers[reason] = len(self.reasons)
            self.reasons.append(reason)
        return self._numbers[reason]

    def _deviations(self, folded: Folded) -> Numbers:
        """Each reason where its iteration begins, 0 where another begins, and -1 elsewhere."""
        rows = folded.rows
        unexpected = (rows["bind"] != 0) & ~rows["expected"]
        marks = folded.each(np.where(unexpected & ~rows.has(Flag.FIRST), -1, 0))
        for key, own in groups((rows["boot"].astype(np.int64) << 32 | rows["bind"]) * unexpected):
            if key and (told := self._log.accounting.account(*divmod(key, 1 << 32)).deviations):
                chosen = np.zeros(len(rows), bool)
                chosen[own] = True
                which = np.flatnonzero(folded.each(chosen))
                which = which[np.isin(folded.seq[which], np.fromiter(told, np.int64))]
                for index, seq in zip(which.tolist(), folded.seq[which].tolist(), strict=True):
                    marks[index] = self._number(told[seq]) if told[seq] else marks[index]
        return marks

    def _slots(self, keys: Numbers) -> Indices:
        """Where these threads are in _last, which gains zeros for any that are new."""
        if len(new := np.sort(keys[~np.isin(keys, self._keys, assume_unique=True)])):
            before = np.searchsorted(self._keys, new)
            self._keys = np.insert(self._keys, before, new)
            self._last = np.insert(self._last, before, 0, axis=1)
        return np.searchsorted(self._keys, keys)

    def context(self, events: Events) -> Context:
        strands = self.strands(Folded.of(events))
        return Context(strands.reasons, strands.pauses(np.arange(len(events))))

    def strands(self, folded: Folded) -> Strands:
        rows = folded.rows
        # Our own records are no events, so they go in a thread apart.
        keys = np.where(rows.has(Flag.ELLIPSIS), -1, self._log.strings.threads(rows))
        threads = codes(keys)
        distinct = keys[firsts(threads)]
        thread = folded.each(threads.astype(np.min_scalar_type(len(distinct))))
        order = np.argsort(thread, kind="stable")
        ends = np.cumsum(np.bincount(threads, folded.counts)).astype(np.intp)
        starts = np.r_[0, ends[:-1]]
        slots = self._slots(distinct)
        earlier = self._last[:, slots]

        reasons = self._deviations(folded)
        leading = reasons[order[starts]]
        reasons[order[starts]] = np.where(leading < 0, earlier[_REASON], leading)
        # The rest of an iteration has the reason of the event before it.
        if len(rest := np.flatnonzero((reasons < 0)[order])):
            since = np.maximum.accumulate(np.where(np.diff(rest, prepend=-1) > 1, rest - 1, 0))
            reasons[order[rest]] = reasons[order[since]]

        of_clock = self._numbers.get("clock", -1)
        strands = Strands(self._log, folded, reasons, of_clock, order, starts, earlier)
        self._last[:, slots] = strands.state(ends - 1)
        return strands
