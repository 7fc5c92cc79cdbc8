"""Finds the call in which a thread waits, if that is none of the usual boundaries."""

import re
from collections import Counter
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..auditlog.events import NS_PER_US, Rows
from ..core import native
from ..core.template import EXIT, Step
from . import _keys, _media
from ._media import Medium
from .collect import Recording, Shape, Trait
from .signatures import Role, on_descriptor, roles
from .values import ENOUGH

_BLOCKED_NS = 200_000
"""A call that takes less did not wait."""
_SHARE = 0.2
"""Of a thread's time."""
_CAN_WAIT = re.compile(
    r"p?read|p?write|recv|send|ioctl|accept|futex|wait|pause|.*sig(suspend|timedwait)|sem.*op"
    r"|msgrcv|mq_timed|flock|fcntl|io_.*(getevents|enter)"
)


class _Call(NamedTuple):
    nr: int
    file: bytes
    descriptor: int | None
    request: int | None


@dataclass(frozen=True)
class Wait:
    condition: Step
    share: float
    shapes: list[int]
    is_sure: bool
    """It waits for a timer, a device or a peer, and so it can end an iteration unasked."""


def _call(recording: Recording, shape: Shape, pattern: dict[bytes, bytes]) -> _Call:
    if not on_descriptor(recording.abi, shape.nr):
        return _Call(shape.nr, b"", None, None)
    request = shape.values[1] if roles(recording.abi, shape.nr)[1] == Role.SELECTOR else None
    return _Call(shape.nr, pattern[shape.file], None if shape.file else shape.values[0], request)


def _is_sure(recording: Recording, call: _Call, numbered: bool) -> bool:
    """Without our numbers, a sleep that no rule selects looks like part of the call before it."""
    role, medium = roles(recording.abi, call.nr)[EXIT], _media.of(call.file)
    if medium in (Medium.DEVICE, Medium.UNKNOWN):
        is_node = call.file.startswith(b"/dev/") or not call.file
        return numbered and is_node and role in (Role.RECEIVED, Role.ANSWER)
    return role == Role.RECEIVED and (medium != Medium.STORAGE or numbered)


def _spent(trace: Rows) -> np.typing.NDArray[np.int64]:
    """From each call's start to the next call or boundary. Time in a boundary does not count."""
    ends = trace["time"][1:] - trace["idle"][1:].astype(np.int64) * NS_PER_US
    spent = np.r_[np.maximum(ends - trace["time"][:-1], 0), 0]
    return np.where(trace["is"] & (Trait.BOUNDARY | Trait.VAGUE), 0, spent)


def _in_iterations(trace: Rows) -> int:
    """How many events are in iterations that a template could accept."""
    offsets = np.flatnonzero(trace["is"] & Trait.FIRST)
    if len(offsets) < 2:
        return 0
    lengths, spent = np.diff(offsets), np.add.reduceat(_spent(trace), offsets)[:-1]
    fits = (lengths <= native.MAX_LENGTH) & (spent < native.DEFAULT_AGE_MS * 10**6)
    return int(lengths[fits].sum())


def find(recording: Recording) -> list[Wait]:
    """The longest first. There are none if its boundaries serve."""
    for parts in recording.traces.values():
        parts[:] = [np.concatenate(parts)]
    traces = [trace for (trace,) in recording.traces.values()]
    if 2 * sum(map(_in_iterations, traces)) > sum(map(len, traces)):
        return []

    pattern = _keys.patterns(recording)
    calls = [_call(recording, shape, pattern) for shape in recording.shapes]
    shapes = np.concatenate([trace["shape"] for trace in traces])
    spent = np.concatenate([_spent(trace) for trace in traces])
    blocked = spent >= _BLOCKED_NS
    totals = np.bincount(shapes[blocked], spent[blocked], len(calls)).tolist()
    counts = np.bincount(shapes[blocked], minlength=len(calls)).tolist()
    time: Counter[_Call] = Counter()
    times: Counter[_Call] = Counter()
    for call, total, count in zip(calls, totals, counts, strict=True):
        if _CAN_WAIT.match(recording.abi.syscall_name(call.nr)):
            time[call] += int(total)
            times[call] += count

    span = max(sum(int(trace["time"][-1] - trace["time"][0]) for trace in traces), 1)
    numbered = any(trace["seq"].any() for trace in traces)
    found = []
    for call, total in time.most_common(native.MAX_BOUNDARIES):
        if total >= _SHARE * span and times[call] >= ENOUGH:
            condition = Step(call.nr, file=call.file)
            for field, value in enumerate((call.descriptor, call.request)):
                condition.values[field] = () if value is None else ((value, value),)
            mine = [number for number, it in enumerate(calls) if it == call]
            sure = _is_sure(recording, call, numbered)
            found.append(Wait(condition, min(total / span, 1), mine, sure))
    return found


def adopt(recording: Recording, wait: Wait) -> None:
    """Make it a boundary."""
    recording.conditions.append(wait.condition)
    for parts in recording.traces.values():
        for trace in parts:
            trace["is"][np.isin(trace["shape"], wait.shapes)] |= Trait.FIRST | Trait.BOUNDARY
