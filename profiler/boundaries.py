"""Finds where iterations begin in one thread's events."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ..auditlog.events import Events, Flag, Mask
from ..auditlog.strings import Strings
from ..core import native
from ..core.syscalls import Abi
from ..core.template import Step


@dataclass(frozen=True)
class Marks:
    first: Mask
    boundary: Mask
    idle: NDArray[np.uint32]
    """Of a first event: microseconds since the previous iteration ended."""


def _meet(events: Events, condition: Step, strings: Strings) -> Mask:
    found = events["nr"] == condition.nr
    for values, choices in zip(events["value"].T, condition.values, strict=True):
        if choices:
            inside = [values - np.uint64(a % (1 << 64)) <= np.uint64(b - a) for a, b in choices]
            found &= np.any(inside, axis=0)
    if condition.file not in (b"", b"*"):
        names = filter(None, np.unique(events["name"][found]).tolist())
        texts = {name: strings[name].partition(b"\0")[0] for name in names}
        fitting = [it for it, text in texts.items() if native.name_matches(condition.file, text)]
        found &= np.isin(events["name"], fitting)
    return np.asarray(found)


def find(
    events: Events,
    abi: Abi,
    extra: Sequence[int] = (),
    conditions: Sequence[Step] = (),
    strings: Strings | None = None,
) -> Marks:
    """Our kernel marks the events that it numbers. In others, only audited boundaries show.

    Conditions on files need events that have been traced, and their log's strings.
    """
    marked = events.has(Flag.FIRST)
    waits = abi.waits(events["nr"], events["value"])
    # An unknown timeout reads as zero, but the kernel saw the real one.
    waits |= (
        marked & (events["known"] & 0b1111 != 0b1111) & abi.waits(events["nr"], ~events["value"])
    )
    boundary = waits & (marked | (events["seq"] == 0))
    if extra:
        # Naming a call that waits anyway changes nothing: with a timeout of 0 it only polls.
        named = np.array(extra, np.uint32)
        usual = abi.waits(named, np.ones((len(named), 4), np.uint64))
        boundary |= np.isin(events["nr"], named[~usual])
    if conditions:
        met = np.any([_meet(events, it, strings or Strings()) for it in conditions], axis=0)
        decided = np.isin(events["nr"], [condition.nr for condition in conditions])
        marked = marked & ~(decided & boundary & ~met)
        boundary = np.where(decided, met, boundary)
    return Marks(marked | boundary, boundary, np.where(marked, events["idle"], 0).astype(np.uint32))
