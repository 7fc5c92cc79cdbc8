"""Patterns for the names of files that will have other names next time.

Files that are in use at the same time play different parts, as two motors do, and so never share
a pattern. Nor is a device ever given one: its number says which it is.
"""

import posixpath
import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping
from functools import lru_cache
from itertools import pairwise

from ..core import native
from . import _media
from ._media import Medium

Spells = Mapping[Hashable, tuple[int, int]]
"""When a name was first and last used, for each boot and syscall."""

_PROCESS = re.compile(rb"^/proc/(?:\d+|self)(?=/)|(?<=/task)/\d+(?=/)")
_TERMINAL = re.compile(rb"^/dev/pts/\d+$")
_CLASS = re.compile(rb"^/sys/devices/.*?/((?:pwm|leds|gpio|hwmon|thermal|power_supply)/.+)")
_SERIAL = re.compile(rb"(?<!\d)\d{3,}(?:[-_:.T]\d+)*")
"""A counter, a pid, a date or a time."""
_DIGITS = re.compile(rb"[\d*]+(?:[-_:.T][\d*]+)*")
_TEMPORARY = 4
"""So many files of one folder, each after the other, have made-up names."""
_CROWD = 32
"""Files of one folder. More are not told apart."""


@lru_cache(1 << 12)
def usable(name: bytes) -> bytes:
    """The name as a step can have it, or empty."""
    name = name.partition(b"\0")[0]
    if name.startswith(b"/"):
        sound = posixpath.normpath(name) == name and not name.startswith(b"//")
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

    def grouped(key: Callable[[bytes], Hashable], least: int) -> Iterable[list[bytes]]:
        groups = defaultdict(list)
        for name in files:
            groups[key(found[name])].append(name)
        return [group for group in groups.values() if len({found[n] for n in group}) >= least]

    def serial(name: bytes) -> bytes:
        return _SERIAL.sub(b"*", name)

    def folder(name: bytes) -> tuple[bytes, bytes]:
        return posixpath.dirname(name), posixpath.splitext(name)[1]

    for key, least in ((serial, 1), (family, 2), (folder, _TEMPORARY)):
        for group in grouped(key, least):
            crowd = key is folder and len({found[name] for name in group}) > _CROWD
            if crowd or not _together(names[name] for name in group):
                pattern = covering({serial(found[name]) for name in group})
                found |= dict.fromkeys(group, pattern)
    return found
