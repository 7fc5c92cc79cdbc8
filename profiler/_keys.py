"""Decides which calls are one step: those of one syscall, on one thing, to one peer."""

from collections import defaultdict
from collections.abc import Collection, Hashable, Iterable
from typing import NamedTuple

from ..core import native
from ..core.syscalls import Abi
from ..core.template import EXIT
from . import _patterns, _peers
from ._media import Medium
from .collect import Recording, Shape
from .signatures import Role, on_descriptor, roles

_MAX_SELECTIONS = 48
"""Of one syscall. With more, they would not fit among one step's successors."""
_TEXT = ((1,), (2,))
"""Standard output and standard error."""


class StepKey(NamedTuple):
    nr: int
    selection: tuple[int, ...]
    address: bytes | None
    host: bool = False
    file: bytes = b""
    failed: bool = False
    """Only opens are told apart by this: one that fails has no file."""


def selection(recording: Recording, shape: Shape) -> tuple[int, ...]:
    """A descriptor's number counts only if its file has no name."""
    pairs = list(zip(roles(recording.abi, shape.nr), shape.values, strict=True))
    named = bool(shape.file) and on_descriptor(recording.abi, shape.nr)
    return tuple(value for role, value in pairs[named:] if role == Role.SELECTOR)


def medium_of_unnamed(abi: Abi, key: StepKey) -> Medium:
    if abi.syscall_name(key.nr).startswith(("send", "recv")):
        return Medium.SOCKET
    is_text = on_descriptor(abi, key.nr) and key.selection in _TEXT
    return Medium.STREAM if is_text else Medium.UNKNOWN


def patterns(recording: Recording, known: Iterable[bytes] = ()) -> dict[bytes, bytes]:
    """For each name. Those that are `known` to a template are taken to be in use together."""
    names: dict[bytes, dict[Hashable, tuple[int, int]]] = defaultdict(dict)
    for name in known:
        names[name]["known"] = 0, 1
    for use, (first, last) in recording.uses.items():
        spells = names[use.name]
        # To look at an old log now and then is not to use it beside the new one.
        if roles(recording.abi, use.nr)[EXIT] in (Role.SENT, Role.RECEIVED):
            before = spells.get((use.boot, use.nr), (first, last))
            spells[use.boot, use.nr] = min(before[0], first), max(before[1], last)
    return {b"": b""} | _patterns.find(names)


def _vaguest(file: bytes, files: Collection[bytes]) -> bytes:
    """If the log gives only a vague kind for one call, no step can tell the others from it."""
    if not file or file.startswith(b"/"):
        return file
    vague = (it for it in (b"anonymous", b"socket") if it in files)
    return next((it for it in vague if native.name_matches(it, file)), file)


def of_shapes(recording: Recording, known: Iterable[bytes] = ()) -> list[StepKey]:
    abi, pattern = recording.abi, patterns(recording, known)
    files = defaultdict(set)
    for shape in recording.shapes:
        files[shape.nr].add(pattern[shape.file])

    keys, selections = [], defaultdict(set)
    for shape in recording.shapes:
        file = _vaguest(pattern[shape.file], files[shape.nr])
        failed = roles(abi, shape.nr)[EXIT] == Role.OPENED and shape.values[EXIT] < 0
        keys.append(StepKey(shape.nr, selection(recording, shape), b"", False, file, failed))
        selections[shape.nr, file].add(keys[-1].selection)
    keys = [
        key._replace(selection=()) if len(selections[key.nr, key.file]) > _MAX_SELECTIONS else key
        for key in keys
    ]

    peers = defaultdict(set)
    for shape, key in zip(recording.shapes, keys, strict=True):
        peers[key].add(shape.address)
    given = {key: _peers.generalised(abi.syscall_name(key.nr), it) for key, it in peers.items()}
    return [
        key._replace(**given[key][shape.address]._asdict())
        for shape, key in zip(recording.shapes, keys, strict=True)
    ]
