"""A process's descriptors: what each is now, and what it was when a held event happened."""

from bisect import bisect_left
from enum import IntEnum, auto
from operator import attrgetter
from typing import NamedTuple

MAX_INHERITED = 1024
"""So many descriptors are followed through a fork or an exec."""
_MAX_CANDIDATES = 16


class Kind(IntEnum):
    """What a path names."""

    NONE = 0
    FILE = auto()
    PEER = auto()
    SOCKET = auto()
    PIPE = auto()
    OTHER = auto()


class Mark(IntEnum):
    """How a value is known. From FOLLOWED on, they are for paths alone."""

    NONE = 0
    OBSERVED = auto()
    PINNED = auto()
    CARRIED = auto()
    BOUNDED = auto()
    UNKNOWN = auto()
    ASSUMED = auto()
    FOLLOWED = auto()
    DOUBTFUL = auto()
    PARTIAL = auto()
    AMBIGUOUS = auto()


class Target(NamedTuple):
    """What a call acted on. The names are those of an event's columns."""

    path: int = 0
    kind: int = Kind.NONE
    mark: int = Mark.NONE
    inode: int = 0
    opened: int = 0
    read_only: bool = False
    name: int = 0
    pid: int = 0
    """Whose pidfd it is. No column has this."""


NOTHING, UNKNOWN = Target(), Target(mark=Mark.UNKNOWN)


class Moment(NamedTuple):
    """An event's place in the log, in its thread and in time."""

    line: int
    tid: int
    bind: int
    seq: int
    time: int
    latest: int
    position: int = 0
    """Unlike the line, it rises in the order in which the kernel wrote the events."""


class Change(NamedTuple):
    at: Moment
    target: Target | None
    """None closes the descriptor."""
    close_on_exec: bool | None = None
    held: bool = False
    """It may have been held, and so be logged after later changes."""


_BEFORE_THE_LOG = Change(Moment(0, 0, 0, 0, 0, 0), UNKNOWN)
_POSITION, _SEQ = attrgetter("at.position"), attrgetter("at.seq")


def doubted(target: Target) -> Target:
    return target._replace(mark=Mark.DOUBTFUL) if target.mark == Mark.FOLLOWED else target


class Descriptors:
    """Changes are made in the log's order, which is the order in which the calls returned."""

    __slots__ = ("_displaced", "_history", "_now", "_own", "_sees_closes", "bound", "lowest_opened")

    def __init__(self, now: dict[int, Change] | None = None) -> None:
        self.bound = False
        """Whether any of its events was held, and so may be logged after later changes."""
        self.lowest_opened: int | None = None
        self._now = now or {}
        self._history: dict[int, list[Change]] = {}
        self._own: dict[tuple[int, int], list[Change]] = {}
        self._displaced: dict[int, Change] = {}
        self._sees_closes = True

    def copy(self, for_exec: bool = False) -> "Descriptors":
        now = {}
        for number, change in self._now.items():
            if change.target and not (for_exec and change.close_on_exec):
                unsure = not self._sees_closes or (for_exec and change.close_on_exec is None)
                target = doubted(change.target) if unsure else change.target
                now[number] = Change(_BEFORE_THE_LOG.at, target, change.close_on_exec)
                if len(now) == MAX_INHERITED:
                    break
        return Descriptors(now)

    def doubt(self) -> None:
        """One of them was closed, and the log does not say which."""
        self._sees_closes = False

    def current(self, number: int) -> Change:
        return self._now.get(number, _BEFORE_THE_LOG)

    def numbers(self) -> list[int]:
        return [number for number, change in self._now.items() if change.target]

    def target(self, change: Change) -> Target:
        target = change.target or UNKNOWN
        return target if self._sees_closes else doubted(target)

    def set(self, number: int, change: Change) -> None:
        if self.bound:
            self._history.setdefault(number, [self.current(number)]).append(change)
            if change.at.bind:
                self._own.setdefault((number, change.at.bind), []).append(change)
        if change.target or self.bound:
            self._now[number] = change
        else:
            self._now.pop(number, None)

    def open(self, number: int, change: Change) -> None:
        """The kernel gives out only free numbers, so whatever had this one was closed."""
        earlier = self.current(number)
        if change.held and self._overtaken(number, change.at):
            return
        if self.lowest_opened is None or number < self.lowest_opened:
            self.lowest_opened = number
        if earlier.target and earlier.at.line and not (earlier.held or change.held):
            if earlier.at.tid == change.at.tid:
                self._sees_closes = False
            else:
                self._displaced[number] = change
        self.set(number, change)

    def _overtaken(self, number: int, at: Moment) -> bool:
        now = self.current(number)
        if now.at.bind == at.bind:
            return now.at.seq > at.seq
        return now.target is not None and now.at.time > at.latest

    def close(self, number: int, at: Moment, held: bool = False) -> None:
        if held and self._overtaken(number, at):
            return
        # Another thread can be given the number, and be logged, before this call has returned.
        newer = self._displaced.pop(number, None)
        if not (newer and newer is self.current(number) and at.time <= newer.at.time):
            self.set(number, Change(at, None))

    def held(self, number: int, at: Moment, stepped: int) -> list[Change]:
        """What it can have been for a held event. The clock last stepped at `stepped`."""
        if not (history := self._history.get(number)):
            return [self.current(number)]
        position, own = at.position, self._own.get((number, at.bind), [])
        if (later := bisect_left(own, at.seq, key=_SEQ)) < len(own):
            position = min(position, own[later].at.position)
        found = []
        for index in range(max(bisect_left(history, position, key=_POSITION), 1) - 1, -1, -1):
            made = history[index].at
            surely_earlier = made.bind == at.bind or made.position < stepped or made.time <= at.time
            if surely_earlier or made.time <= at.latest or not index:
                found.append(history[index])
            if surely_earlier or len(found) == _MAX_CANDIDATES:
                break
        return found

    def forget(self, line: int) -> None:
        """Drop the changes before this position that have been superseded."""
        for table in (self._history, self._own):
            for changes in table.values():
                del changes[: max(bisect_left(changes, line, key=_POSITION) - 1, 0)]
