"""From the values that were seen to the values that are allowed."""

from collections.abc import Mapping, Sequence

from ..core import native
from ..core.template import EXIT, Choices, is_pinned
from ._media import Medium
from .signatures import Role

ENOUGH = 8
"""Samples it takes to believe that something never varies."""
_RECURS = 3
"""While some value has been seen less often than this, others are probably still to come."""
_FEW = 8
_MAX_ERRNO = 4095
LARGEST = (1 << 31) - 1
"""Of descriptors, and of sizes."""
_GROWTH, _MESSAGE, _NUMBER = 4, 512, 8
"""A size may grow so many times; a message to at least so many bytes, and a setting to so many."""
_COUNTER = 8
_NO_PEER = (-111, -11)
"""ECONNREFUSED and EAGAIN. Which of them a socket gives depends on who listens at the time."""
_AT_FDCWD, _FOREVER = 0xFFFFFF9C, 0xFFFFFFFF

Seen = Mapping[int, int]
"""How often each value occurred."""


def merged(ranges: list[tuple[int, int]]) -> Choices:
    """Join ranges that touch, and then the closest ones, until a template can hold them."""
    result: list[tuple[int, int]] = []
    for low, high in sorted(ranges):
        if result and low <= result[-1][1] + 1:
            low, high = result[-1][0], max(high, result.pop()[1])
        result.append((low, high))
    while len(result) > native.MAX_CHOICES:
        at = min(range(1, len(result)), key=lambda i: result[i][0] - result[i - 1][1])
        result[at - 1 : at + 1] = [(result[at - 1][0], result[at][1])]
    return tuple(result)


def _exactly(seen: Seen) -> Choices:
    return merged([(value, value) for value in seen])


def is_error(value: int) -> bool:
    return -_MAX_ERRNO <= value < 0


def _up_to(seen: Seen, most: int, least: int = 1) -> Choices:
    """The errors that were seen; and if it ever gave more than 0, any size."""
    sizes = [value for value in seen if not is_error(value)]
    if not any(sizes):
        return _exactly(seen)
    if min(sizes) < 0 or max(sizes) > LARGEST:
        return ()
    errors = [(value, value) for value in seen if is_error(value)]
    return merged([*errors, (min(*sizes, least), min(max(*sizes, most), LARGEST))])


def _sent(seen: Seen, medium: Medium) -> Choices:
    sizes = {value: count for value, count in seen.items() if not is_error(value)}
    if not sizes or (medium == Medium.COUNTER and sizes.keys() == {_COUNTER}):
        return _exactly(seen)
    if medium == Medium.UNKNOWN:
        return allowed(Role.COUNT, seen)
    if medium == Medium.OUTPUT:
        few = len(sizes) == 1 or _settled(sizes)
        return _exactly(seen) if few else _up_to(seen, max(sizes), min(sizes))
    if medium == Medium.DEVICE:
        return _up_to(seen, max(2 * max(sizes), _NUMBER))
    return _up_to(seen, max(_GROWTH * max(sizes), _MESSAGE))


def allowed(role: Role, seen: Mapping[int, int], medium: Medium = Medium.UNKNOWN) -> Choices:
    """`seen` has how often each value occurred."""
    steady, low_halves = len(seen) == 1, {value & 0xFFFFFFFF for value in seen}
    match role:
        case Role.SELECTOR:
            return merged([(min(seen), max(seen))])
        case Role.CHOICE if steady or _settled(seen):
            return _exactly(seen)
        case Role.COUNT:
            return _exactly(seen) if _settled(seen) else _up_to(seen, 2 * max(seen))
        case Role.SENT:
            return _sent(seen, medium)
        case Role.BUFFER | Role.ANSWER:
            pinned = steady and _settled(seen)
            return _exactly(seen) if pinned else _up_to(seen, _GROWTH * max(seen))
        case Role.RECEIVED:
            return _up_to(seen, max(_GROWTH * max(seen), _MESSAGE))
        case Role.READY:
            return _up_to(seen, _GROWTH * max(seen), 0)
        case Role.OFFSET if seen.keys() == {0} or (not medium.has_messages and _settled(seen)):
            return _exactly(seen)
        case Role.TIMEOUT if low_halves <= {0, _FOREVER}:
            return _exactly(seen)
        case Role.DIRECTORY if low_halves == {_AT_FDCWD}:
            return _exactly(seen)
        case Role.OPENED if all(map(is_error, seen)):
            return _exactly(seen)
    return ()


def of_step(roles: Sequence[Role], seen: Sequence[Seen], medium: Medium) -> list[Choices]:
    """For each field of a call. What a read may give depends on what it may ask for."""
    found = [allowed(role, values, medium) for role, values in zip(roles, seen, strict=True)]
    results = seen[EXIT]
    if roles[EXIT] == Role.RECEIVED and roles[2] == Role.BUFFER and found[2]:
        sizes = {value for value in results if not is_error(value)}
        whole = len(sizes) == 1 and sizes == seen[2].keys() and not medium.has_messages
        whole &= is_pinned(found[2])
        found[EXIT] = _exactly(results) if whole else _up_to(results, found[2][-1][1])
    if medium == Medium.SOCKET and found[EXIT] and any(error in results for error in _NO_PEER):
        found[EXIT] = merged([*found[EXIT], *((error, error) for error in _NO_PEER)])
    return found


def _settled(seen: Mapping[int, int]) -> bool:
    # A value that has been seen to vary needs far more evidence than one that has not.
    needed = ENOUGH * len(seen) ** 2
    return len(seen) <= _FEW and sum(seen.values()) >= needed and min(seen.values()) >= _RECURS


def occurrences(least: int, most: int, iterations: int) -> tuple[int, int]:
    """Bounds on a step, from its extremes in the iterations that had it."""
    if least == most and iterations >= ENOUGH:
        return (0, 1) if most == 1 else (least, most)
    if most == 1:
        return 0, 1
    return max(1, least // 2), min(most + (most + 1) // 2, native.MAX_LENGTH)
