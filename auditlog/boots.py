"""Tells boots apart by their serials. A board without a clock gives no other sign."""

from dataclasses import dataclass, field

import numpy as np

from .events import NS_PER_S, Events, Flag, Indices, groups
from .spans import Numbers, Spans

_OVERTAKING = 8
"""Events overtake each other, so a low serial is a new boot only if this many follow it."""
_OPENING = 64
_STRIDE = 4096


@dataclass
class Boot:
    node: int
    began: int
    """About when its first records were written. Held events can be older."""
    serials: Spans = field(default_factory=Spans)
    id: str | None = None

    @property
    def gaps(self) -> list[tuple[int, int]]:
        serials = self.serials
        return serials.holes(serials.lowest, serials.highest) if serials else []


def _first_of_new_boot(seen: Spans, serials: Numbers, syscalls: Indices) -> int | None:
    repeated = np.ones(len(serials), bool)
    repeated[np.unique(serials, return_index=True)[1]] = False
    repeated |= seen.contains(serials)
    # An event's records can be split apart, but it has only one SYSCALL.
    restarts = repeated & np.r_[repeated[1:], False]
    restarts[syscalls] = repeated[syscalls]

    lowest = np.minimum.accumulate(np.r_[seen.lowest if seen else serials[0], serials[:-1]])
    for index in np.flatnonzero(serials < lowest):
        following = serials[index : index + _OVERTAKING]
        if len(following) > 1 and lowest[index] - following.max() > _OVERTAKING:
            restarts[index] = True
            break
    return int(restarts.argmax()) if restarts.any() else None


class Boots:
    def __init__(self) -> None:
        self.all: list[Boot] = []
        self._current: dict[int, int] = {}

    def assign(self, events: Events) -> None:
        """Fill in the "boot" column."""
        for node, indices in groups(events["node"].astype(np.int64)):
            at = 0
            while at < len(indices):
                at += self._extend(node, events, indices[at:])

    def _begin(self, node: int, times: Numbers) -> None:
        opening = times[:_OPENING]
        began = opening[np.abs(opening - opening[0]) < NS_PER_S].max()
        self._current[node] = len(self.all)
        self.all.append(Boot(node, int(began)))

    def _extend(self, node: int, events: Events, indices: Indices) -> int:
        """Give the node's current boot as many events as are its own, and return how many."""
        if node not in self._current:
            self._begin(node, events["time"][indices[:_OPENING]])
        number = self._current[node]
        seen = self.all[number].serials

        # Looking only so far ahead keeps a log of many short boots from taking quadratic time.
        ahead = indices[: _STRIDE + _OVERTAKING]
        flags = events["flags"][ahead]
        counted = np.flatnonzero(flags & int(Flag.DAEMON | Flag.ATTACHED) == 0)
        serials = events["serial"][ahead[counted]].astype(np.int64)
        syscalls = np.flatnonzero(flags[counted] & int(Flag.SYSCALL))
        restart = _first_of_new_boot(seen, serials, syscalls) if len(serials) else None

        end = min(len(ahead), _STRIDE)
        if restart is not None and counted[restart] < end:
            end = int(counted[restart])
            if end and b"type=DAEMON_START " in (events.texts[ahead[end - 1]] or b"")[:300]:
                end -= 1
            del self._current[node]
        seen.add(serials[counted < end])
        events["boot"][ahead[:end]] = number
        return end
