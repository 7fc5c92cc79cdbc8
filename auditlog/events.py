"""Events in bulk: one array of numbers, with the strings that they share kept apart."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .input import _scanner

NS_PER_S = 10**9
NS_PER_US = 1000
ALL_KNOWN = 0b11111
PACKED_STEP = 1
"""The step of every event from a pack, which no template has."""

EVENT = np.dtype(
    [
        ("time", "i8"),  # of entry, in ns; or the earliest that it can have been
        ("latest", "i8"),
        ("line", "i8"),  # counted through all the files; see Source.locate()
        ("seq", "i8"),
        ("value", "u8", 5),  # a0 to a3, and the result
        ("serial", "u4"),
        ("arch", "u4"),
        ("nr", "u4"),
        ("personality", "u4"),
        ("tid", "u4"),
        ("bind", "u4"),
        ("idle", "u4"),
        ("node", "u4"),  # this and the next five index Strings
        ("task", "u4"),
        ("key", "u4"),
        ("title", "u4"),
        ("address", "u4"),
        ("file", "u4"),  # the marks with which our kernel named it
        ("boot", "u4"),  # counts the boots of all nodes together, from 0
        ("step", "u4"),  # of an event from a run or a pack: index in Catalogue.steps
        ("flags", "u2"),
        ("known", "u1"),  # a bit for each value
        # The rest, but for "expected", is for tracing/ to fill in.
        ("action", "u1"),
        ("kind", "u1"),  # of what the path names
        ("mark", "u1"),  # how the path is known
        ("read_only", "u1"),  # as its descriptor was opened
        ("expected", "?"),  # a template accepted it; Log.expanded() fills this in
        ("process", "u4"),
        ("path", "u4"),  # this and the next three index Strings
        ("other", "u4"),
        ("inode", "u4"),
        ("name", "u4"),  # of its file, as a template has it
        ("opened", "i8"),  # the line that made the descriptor
        ("target", "u4"),  # the process that it acted on
        ("signal", "u4"),  # as its architecture numbers it
    ]
)
assert EVENT.itemsize == _scanner.EVENT_SIZE

Rows = NDArray[np.void]
Mask = NDArray[np.bool_]
Indices = NDArray[np.intp]


class Flag(IntEnum):
    SYSCALL = 1 << 0
    PLAIN = 1 << 1  # its row says all that its records do
    PRECISE = 1 << 2  # has nsec=
    FIRST = 1 << 3  # of its iteration
    IDLE = 1 << 4  # and it is known how long after the boundary
    SHADOW = 1 << 5
    FINISHED = 1 << 6  # has a result
    FAILED = 1 << 7
    RECONSTRUCTED = 1 << 8
    ELLIPSIS = 1 << 9  # one of our own records, and no event
    ATTACHED = 1 << 10  # one of ours that shares an event's serial
    DAEMON = 1 << 11  # has auditd's serial, not the kernel's
    BOUNDED = 1 << 12  # its time is an interval
    ASSUMED = 1 << 13  # its time lacked a zone or a year; or, if 0, was missing
    UNNUMBERED = 1 << 14  # its serial was missing
    REPEATED = 1 << 15  # has the time and the serial of an earlier syscall


@dataclass(frozen=True)
class Events:
    rows: Rows
    texts: NDArray[np.object_]
    """The lines of each event, or None where its row gives them back."""

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, column: str) -> NDArray[Any]:
        return self.rows[column]

    def has(self, flags: int) -> Mask:
        """Which events have any of these flags."""
        return np.asarray(self.rows["flags"] & int(flags) != 0)

    @property
    def packed(self) -> Mask:
        """Which come from a run or a pack. That is an encoding: the judgement is "expected"."""
        return np.asarray(self.rows["step"] != 0)

    def take(self, which: Mask | Indices | slice) -> "Events":
        return Events(_opaque(self.rows)[which].view(EVENT), self.texts[which])

    @classmethod
    def blank(cls, count: int) -> "Events":
        return cls(np.zeros(count, EVENT), np.full(count, None, object))

    @classmethod
    def join(cls, parts: Sequence["Events"]) -> "Events":
        if len(parts) < 2:
            return parts[0] if parts else cls.blank(0)
        rows = np.concatenate([_opaque(part.rows) for part in parts]).view(EVENT)
        return cls(rows, np.concatenate([part.texts for part in parts]))


def _opaque(rows: Rows) -> Rows:
    """NumPy copies plain blocks of bytes many times faster than it does fields."""
    return rows.view(f"V{EVENT.itemsize}")


def groups(keys: NDArray[np.int64]) -> Iterator[tuple[int, Indices]]:
    """Each distinct key, with where it occurs, in order."""
    order = np.argsort(keys, kind="stable")
    for indices in np.split(order, np.flatnonzero(np.diff(keys[order])) + 1):
        if len(indices):
            yield int(keys[indices[0]]), indices


def codes(*columns: NDArray[Any]) -> NDArray[np.int64]:
    """A number for each distinct row of these columns, from 0, in order of first appearance."""
    result, count = np.zeros(len(columns[0]), np.int64), 1
    for column in map(np.ascontiguousarray, columns):
        if len(column) and (column != column[0]).any():
            own, distinct = pd.factorize(column)
            if count > 1:
                own, distinct = pd.factorize(result * len(distinct) + own)
            result, count = own.astype(np.int64, copy=False), len(distinct)
    return result


def firsts(numbers: NDArray[np.int64]) -> Indices:
    """Where each number that codes() gave first appears."""
    return np.flatnonzero(np.diff(np.maximum.accumulate(numbers), prepend=-1))
