"""Patterns for the names of files that will have other names next time.

Files that are in use at the same time play different parts, as two motors do, and so never share
a pattern. Nor is a device ever given one: its number says which it is.
"""

import posixpath
import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping
from functools import lru_cache
from itertools import pairwise

from ..core import native
from . import _media
from ._media import Medium

Spells = Mapping[Hashable, tuple[int, int]]
"""When a name was first and last read or written, for each boot and syscall."""

_PROCESS = re.compile(rb"^/proc/(?:\d+|self)(?=/)|(?<=/task)/\d+(?=/)")
_TERMINAL = re.compile(rb"^/dev/pts/\d+$")
_CLASS = re.compile(rb"^/sys/devices/.*?/((?:pwm|leds|gpio|hwmon|thermal|power_supply)/.+)")
_SERIAL = re.compile(rb"(?<!\d)\d{3,}(?:[-_:.T]\d+)*")
"""A counter, a pid, a date or a time."""
_BEFORE_SERIAL = re.compile(rb"(?<![^-_/])(?:\d+[-_])+\*")
"""Short numbers that lead up to one, as an event's does to its time."""
_DIGITS = re.compile(rb"[\d*]+(?:[-_:.T][\d*]+)*")
_TEMPORARY = 4
"""So many files of one folder, each after the other, have made-up names."""
_TRIES = 128
"""Patterns of each sort, for the files that were in use the longest. Each is set against all."""
_CROWD = 32
"""Files of one folder. More are not told apart."""


@lru_cache(1 << 12)
def usable(name: bytes) -> bytes:
    """The name as a step can have it, or empty."""
    name = name.partition(b"\0")[0]
    if name.startswith(b"/"):
        sound = posixpath.normpath(name) == name and not name.startswith(b"//")
        # A pattern has no way to spell a star.
        sound &= b"*" not in name
        return (
            _CLASS.sub(rb"/sys/class/\1", name) if sound and len(name) < native.PATH_SIZE else b""
        )
    if name in (b"", b"?"):
        return b""
    head = b"ellipsis-template 2\nname a\nexe /a\nthread a\narch arm\nread file="
    known = re.fullmatch(rb"[a-z_-]+", name) and isinstance(native.compile(head + name), bytes)
    return name if known else b"anonymous"


def family(name: bytes) -> bytes:
    """What the names of like files have in common."""
    return _DIGITS.sub(b"*", name)


def changes(name: bytes) -> bool:
    return bool(_SERIAL.search(name))


def _common_start(texts: list[bytes]) -> bytes:
    first, last = min(texts), max(texts)
    return first[: next((i for i, byte in enumerate(first) if byte != last[i]), len(first))]


def covering(names: Iterable[bytes]) -> bytes:
    """One pattern for all these paths, or empty if they do not lie equally deep."""
    split = [name.split(b"/") for name in names]
    if any(len(parts) != len(split[0]) or parts[0] for parts in split):
        return b""

    def component(parts: tuple[bytes, ...]) -> bytes:
        if len(set(parts)) == 1:
            return parts[0]
        start = _common_start(list(parts))
        end = _common_start([part[len(start) :][::-1] for part in parts])[::-1]
        return start.rstrip(b"0123456789*") + b"*" + end.lstrip(b"0123456789*")

    return b"/".join(map(component, zip(*split, strict=True)))


def _cross(wide: bytes, other: bytes) -> bool:
    """Whether they share some names, as a* and *.log do, and `wide` does not cover `other`."""

    def example(a: bytes, b: bytes) -> bytes:
        if b"*" not in a or b"*" not in b:
            return b if b"*" in a else a
        start = max(a.partition(b"*")[0], b.partition(b"*")[0], key=len)
        return start + a + b + max(a.rpartition(b"*")[2], b.rpartition(b"*")[2], key=len)

    name = b"/".join(map(example, wide.split(b"/"), other.split(b"/")))
    shared = native.name_matches(wide, name) and native.name_matches(other, name)
    return shared and not native.name_matches(wide, other)


def _together(spells: Iterable[Spells]) -> bool:
    by_call = defaultdict(list)
    for of_name in spells:
        for call, spell in of_name.items():
            by_call[call].append(spell)
    return any(b[0] < a[1] for it in by_call.values() for a, b in pairwise(sorted(it)))


def _always(name: bytes) -> bytes:
    name = _TERMINAL.sub(b"/dev/pts/*", name)
    if not name.startswith(b"/proc/"):
        return name
    return _PROCESS.sub(lambda it: it[0].rpartition(b"/")[0] + b"/*", name)


def find(names: Mapping[bytes, Spells]) -> dict[bytes, bytes]:
    """The pattern for each name, which for most is the name itself."""
    found = {name: _always(name) for name in names}
    files = [n for n in names if _media.of(n) == Medium.STORAGE or n.startswith(b"/dev/shm/")]
    files.sort(key=lambda name: (sum(first - last for first, last in names[name].values()), name))

    def grouped(key: Callable[[bytes], Hashable], least: int) -> list[set[bytes]]:
        groups = defaultdict(set)
        for name in files:
            groups[key(found[name])].add(found[name])
        return [group for group in groups.values() if len(group) >= least][:_TRIES]

    def folder(name: bytes) -> tuple[bytes, bytes]:
        return posixpath.dirname(name), posixpath.splitext(name)[1]

    def adopt(pattern: bytes, anyway: bool = False) -> None:
        start = pattern.partition(b"*")[0]
        near = ordered[bisect_left(ordered, start) : bisect_left(ordered, start + b"\xff\xff")]
        covered = [name for name in near if native.name_matches(pattern, name)]
        if any(_cross(pattern, other) for other in adopted):
            return
        if anyway or not _together(names[name] for name in covered):
            adopted.add(pattern)
            wider = [name for name in covered if native.name_matches(pattern, found[name])]
            found.update(dict.fromkeys(wider, pattern))

    adopted: set[bytes] = set()
    ordered = sorted(names)
    for numbers in (_SERIAL, _BEFORE_SERIAL):
        changed = (numbers.sub(b"*", found[it]) for it in files if numbers.search(found[it]))
        for pattern in list(dict.fromkeys(changed))[:_TRIES]:
            adopt(pattern)
    for key, least in ((family, 2), (folder, _TEMPORARY)):
        for group in grouped(key, least):
            adopt(covering(group), key is folder and len(group) > _CROWD)
    return found
