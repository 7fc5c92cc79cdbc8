"""Events that are alike, kept as one row. A loop makes the same few calls over and over.

Nothing is lost: events share a row only if they come from one run or pack, and differ in no more
than their numbers and their times. So whatever does not depend on those is worked out once a row.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .events import Events, Indices, Mask


@dataclass(frozen=True)
class Folded:
    rows: Events
    """The first event of each, in their order."""
    row: Indices
    """This and the rest have an entry for each event."""
    seq: NDArray[np.int64]
    time: NDArray[np.int64]
    idle: NDArray[np.uint32]

    def __len__(self) -> int:
        return len(self.row)

    @classmethod
    def of(cls, events: "Events | Folded") -> "Folded":
        """Each with a row of its own, unless they are folded already."""
        if isinstance(events, Folded):
            return events
        own = (events[name].copy() for name in ("seq", "time", "idle"))
        return cls(events, np.arange(len(events)), *own)

    @classmethod
    def join(cls, parts: Sequence["Folded"]) -> "Folded":
        if len(parts := [part for part in parts if len(part)]) < 2:
            return parts[0] if parts else cls.of(Events.blank(0))
        offsets = np.cumsum([0, *(len(part.rows) for part in parts[:-1])])
        columns = (
            (part.row + offset, part.seq, part.time, part.idle)
            for part, offset in zip(parts, offsets, strict=True)
        )
        rows = Events.join([part.rows for part in parts])
        return cls(rows, *map(np.concatenate, zip(*columns, strict=True)))

    @cached_property
    def counts(self) -> Indices:
        """How many events each row stands for."""
        return np.bincount(self.row, minlength=len(self.rows))

    def each(self, column: NDArray[Any]) -> NDArray[Any]:
        """Turns a value for each row into one for each event."""
        return np.ascontiguousarray(column).take(self.row)

    def latest(self, which: Indices | slice = slice(None)) -> NDArray[np.int64]:
        return self.time[which] + self._spans.take(self.row[which])

    @cached_property
    def _spans(self) -> NDArray[np.int64]:
        return np.asarray(self.rows["latest"] - self.rows["time"])

    def ends(self) -> tuple[Indices, Indices]:
        """Each row's first event, and its last."""
        last = np.zeros(len(self.rows), np.intp)
        np.maximum.at(last, self.row, np.arange(len(self)))
        return _firsts(self.row, len(self.rows)), last

    def events(self, which: Indices | None = None) -> Events:
        """Those events, or all, as if they had never been folded."""
        if len(self.rows) == len(self):
            return self.rows if which is None else self.rows.take(which)
        which = np.arange(len(self)) if which is None else which
        events = self.rows.take(self.row[which])
        events["latest"][:] = self.latest(which)
        for name in ("seq", "time", "idle"):
            events[name][:] = getattr(self, name)[which]
        return events

    def take(self, which: Indices) -> "Folded":
        own = self.seq.take(which), self.time.take(which), self.idle.take(which)
        if len(self.rows) == len(self):
            return Folded(self.rows.take(which), np.arange(len(which)), *own)
        row = self.row.take(which)
        first = _firsts(row, len(self.rows))
        used = np.flatnonzero(first < len(row))
        used = used[np.argsort(first[used], kind="stable")]
        moved = np.zeros(len(self.rows), np.intp)
        moved[used] = np.arange(len(used))
        return Folded(self.events(which[first[used]]), moved.take(row), *own)

    def unfold(self, rows: Mask) -> "Folded":
        """The same, with a row of its own for each event of those rows."""
        if not (rows & (self.counts > 1)).any():
            return self
        first, leads = _firsts(self.row, len(self.rows)), self.each(rows)
        leads[first] = True
        place = np.cumsum(leads) - 1
        row = np.where(leads, place, self.each(place[first]))
        return Folded(self.events(np.flatnonzero(leads)), row, self.seq, self.time, self.idle)


def _firsts(row: Indices, count: int) -> Indices:
    """Where each of so many rows first occurs; or past the end, if it does not."""
    first = np.full(count, len(row))
    np.minimum.at(first, row, np.arange(len(row)))
    return first
