"""Tells boots apart by their serials, and by the ids in our records. The time may be anything."""

import re
from dataclasses import dataclass, field

import numpy as np

from ...core.errors import InputError
from ..events import NS_PER_S, Events, Flag, Indices, Mask, groups
from ..strings import NODE
from ._late import MAX_LATE
from ._spans import Numbering, Numbers, Spans

_OVERTAKING = 8
"""Events overtake each other, so a low serial is a new boot only if this many follow it."""
_OPENING = 64
_STRIDE = 4096
_ROUND, _NEAR = 1 << 32, 1 << 16
_MARKER = int(Flag.ELLIPSIS | Flag.UNNUMBERED)
"""dialects.py writes such a record where journalctl shows a reboot."""
_UNCOUNTED = int(Flag.DAEMON | Flag.ATTACHED | Flag.UNNUMBERED)
_ONCE = int(Flag.SYSCALL | Flag.REPEATED)
_ID = re.compile(rb'[^"]* ellipsis="state" [^\n]*?boot="([\w-]{1,64})"')
_LATER_PART = re.compile(
    NODE + rb"type=(?:PROCTITLE|PATH|CWD|SOCKADDR|SOCKETCALL|EXECVE|BPRM_FCAPS|CAPSET|MMAP"
    rb"|FD_PAIR|OPENAT2|OBJ_PID|IPC\w*|MQ_\w+|KERN_MODULE|TIME_\w+"
    rb'|KERNEL_OTHER(?= \S+ ellipsis="run")) '
)
"""The records that the kernel writes after an event's SYSCALL record."""
MAX_BOOTS = 100_000


@dataclass
class Boot:
    node: int
    began: int
    """About when its first records were written. Held events can be older."""
    serials: Numbering = field(default_factory=Numbering)
    """They count on past 32 bits, where the kernel's start again."""
    id: str | None = None
    first_line: int = 0
    last_line: int = 0
    earliest: int | None = None
    latest: int | None = None
    from_its_start: bool = False
    """Whether the log has its beginning, or at least auditd's."""
    opening: int | None = field(default=None, kw_only=True)
    """The first serial in the log that is not of a bound thread's event, which can be older."""

    def include(self, lines: Numbers, times: Numbers) -> None:
        if len(lines):
            self.first_line, self.last_line = self.first_line or int(lines[0]), int(lines[-1])
        if len(times := times[times != 0]):
            self.earliest = min(int(times.min()), self.earliest or int(times[0]))
            self.latest = max(int(times.max()), self.latest or 0)

    @property
    def gaps(self) -> list[tuple[int, int]]:
        serials = self.serials
        return serials.holes(serials.lowest, serials.highest) if serials else []


def _unwrapped(serials: Numbers, seen: Spans) -> Numbers:
    rounds, last = divmod(seen.highest if seen else int(serials[0]), _ROUND)
    ahead = (serials < _NEAR) & (last > _ROUND - _NEAR)
    behind = (serials > _ROUND - _NEAR) & (last < _NEAR and rounds > 0)
    return np.asarray(serials + (rounds + ahead.astype(np.int64) - behind) * _ROUND)


def _repeats(seen: Spans, serials: Numbers) -> Mask:
    repeated = np.ones(len(serials), bool)
    repeated[np.unique(serials, return_index=True)[1]] = False
    return repeated | seen.contains(serials)


def _first_restart(serials: Numbers, repeated: Mask, syscalls: Indices) -> int | None:
    # An event's records can be split apart, but it has only one SYSCALL.
    restarts = repeated & np.r_[repeated[1:], False]
    restarts[syscalls] = repeated[syscalls]
    if not restarts.any():
        return None
    # A new boot's first serials can fall into a gap of the old one's, and run on out of it.
    return int(np.flatnonzero(np.r_[True, np.diff(serials[: restarts.argmax() + 1]) != 1])[-1])


def _first_fall(seen: Spans, serials: Numbers, bound: Mask) -> tuple[int, int] | None:
    """Where the serials fall well below the lowest so far, and that lowest.

    A bound thread's captured event can have a serial from a little before the log begins.
    """
    lowest = np.minimum.accumulate(np.r_[seen.lowest if seen else serials[0], serials[:-1]])
    captured = bound & (serials > lowest - MAX_LATE)
    for index in np.flatnonzero((serials < lowest) & ~captured).tolist():
        following = serials[index : index + _OVERTAKING]
        if len(following) > 1 and lowest[index] - following.max() > _OVERTAKING:
            return index, int(lowest[index])
    return None


def _leads_up_to(lowest: int, events: Events, indices: Indices) -> bool:
    """Late records end just where the log began. A new boot stops short of that, or runs on."""
    short = lowest - int(events["serial"][indices[0]])
    indices = indices[: 2 * min(short, MAX_LATE) + _OVERTAKING]
    serials = events["serial"][indices[events["flags"][indices] & _UNCOUNTED == 0]]
    return bool((serials == lowest - 1).any() and not (serials == lowest).any())


def _stamps(events: Events, indices: Indices) -> Numbers:
    """One number for each header's serial and milliseconds."""
    return np.asarray(events["time"][indices] // 10**6 << 32 | events["serial"][indices])


def _starts_auditd(text: bytes | None) -> bool:
    return b"type=DAEMON_START " in (text or b"")[:300]


def _identify(boot: Boot, events: Events, indices: Indices) -> int | None:
    """Learn its id, and return where another's begins: at a gap in the serials, if there is one."""
    own = -1
    for index in np.flatnonzero(events["flags"][indices] & int(Flag.ELLIPSIS)).tolist():
        if not (found := _ID.match(events.texts[indices[index]] or b"")):
            continue
        if boot.id not in (None, found[1].decode()):
            last = events["serial"][indices[own]] if own >= 0 else boot.serials.highest % _ROUND
            serials = events["serial"][indices[own + 1 : index + 1]].astype(np.int64)
            return own + 1 + int(np.abs(np.diff(serials, prepend=last)).argmax())
        boot.id, own = found[1].decode(), index
    return None


class Boots:
    def __init__(self) -> None:
        self.all: list[Boot] = []
        self._current: dict[int, int] = {}
        self._rebooted: set[int] = set()
        self._no_syscall: dict[int, Numbers] = {}
        """For each node's current boot: the stamps of the latest events that have had none."""

    def assign(self, events: Events) -> None:
        """Fill in the "boot" column."""
        for node, indices in groups(events["node"].astype(np.int64)):
            at = 0
            while at < len(indices):
                at += self._extend(node, events, indices[at:])

    def _begin(self, node: int, events: Events, opening: Indices) -> None:
        if len(self.all) == MAX_BOOTS:
            raise InputError(f"the logs have more than {MAX_BOOTS:,} boots")
        times = events["time"][opening]
        began = times[np.abs(times - times[0]) < NS_PER_S].max()
        whole = node in self._rebooted or any(map(_starts_auditd, events.texts[opening[:3]]))
        self._no_syscall[node] = np.empty(0, np.int64)
        self._current[node] = len(self.all)
        self.all.append(Boot(node, int(began), from_its_start=whole))

    def _parts(self, node: int, events: Events, indices: Indices, among: Mask) -> Mask:
        """Which of those are the rest of an earlier event, that a stall of auditd has split."""
        calls, parts = events["flags"][indices] & int(Flag.SYSCALL) != 0, among.copy()
        if among.any():
            awaited = np.r_[self._no_syscall[node], _stamps(events, indices[~calls & ~among])]
            parts[calls] &= np.isin(_stamps(events, indices[calls]), awaited)
            texts = events.texts[indices[among & ~calls]]
            parts[among & ~calls] = [bool(_LATER_PART.match(text)) for text in texts]
        return parts

    def _extend(self, node: int, events: Events, indices: Indices) -> int:
        """Give the node's current boot as many events as are its own, and return how many."""
        if node not in self._current:
            self._begin(node, events, indices[:_OPENING])
        number = self._current[node]
        boot = self.all[number]

        # Looking only so far ahead keeps a log of many short boots from taking quadratic time.
        ahead = indices[: _STRIDE + _OVERTAKING]
        flags = events["flags"][ahead]
        counted = np.flatnonzero(flags & _UNCOUNTED == 0)
        serials = events["serial"][ahead[counted]].astype(np.int64)
        bound = events["bind"][ahead[counted]] != 0
        restarts = np.flatnonzero(flags & _MARKER == _MARKER).tolist()
        restarts = [index for index in restarts if index or boot.first_line]
        if len(serials):
            serials = _unwrapped(serials, boot.serials)
            syscalls = np.flatnonzero(flags[counted] & _ONCE == int(Flag.SYSCALL))
            repeated = _repeats(boot.serials, serials)
            recent = serials > (boot.serials.highest if boot.serials else 0) - MAX_LATE
            repeated &= ~self._parts(node, events, ahead[counted], repeated & recent)
            if (restart := _first_restart(serials, repeated, syscalls)) is not None:
                restarts.append(int(counted[restart]))
            if fall := _first_fall(boot.serials, serials, bound):
                at = int(counted[fall[0]])
                if node in self._rebooted or not _leads_up_to(fall[1], events, indices[at:]):
                    restarts.append(at)

        end = min(len(ahead), _STRIDE)
        if (restart := _identify(boot, events, ahead[: min([end, *restarts])])) is not None:
            restarts.append(restart)
        if restarts and min(restarts) < end:
            end = min(restarts)
            if end and _starts_auditd(events.texts[ahead[end - 1]]):
                end -= 1
            del self._current[node]
            self._rebooted.add(node)
        own = counted[counted < end]
        if boot.opening is None and len(timely := serials[(counted < end) & ~bound]):
            boot.opening = int(timely[0])
        others = ahead[own[flags[own] & int(Flag.SYSCALL) == 0]]
        self._no_syscall[node] = np.r_[self._no_syscall[node], _stamps(events, others)][-MAX_LATE:]
        boot.serials.add_events(serials[counted < end], events.rows, ahead[own])
        # Without a clock, stamps repeat, so a record can seem attached to another boot's event.
        attached = ahead[:end][flags[:end] & int(Flag.ATTACHED) != 0]
        if len(attached) and boot.serials:
            theirs = _unwrapped(events["serial"][attached].astype(np.int64), boot.serials)
            alone = ~boot.serials.contains(theirs) & (theirs > boot.serials.lowest)
            boot.serials.add_events(theirs[alone], events.rows, attached[alone])
        boot.include(events["line"][ahead[:end]], events["time"][ahead[:end]])
        events["boot"][ahead[:end]] = number
        return end
