"""Makes the names in PATH records absolute, as far as the log allows."""

from collections.abc import Callable

from ..auditlog.strings import Strings
from . import records
from .calls import Action, Call
from .descriptors import NOTHING, UNKNOWN, Kind, Mark, Target
from .records import Item

MAX_LENGTH = 8192
"""Past it a name is left relative, or a chain of directories could grow without end."""

Directory = Callable[[int | None], Target | None]
"""Gives the directory that an argument names, or None for the working directory."""


def _tidy(path: bytes) -> bytes:
    """A ".." stays: through a symbolic link, it does not undo the name before it."""
    if b"//" not in path and b"/." not in path and not path.endswith(b"/"):
        return path
    return b"/" + b"/".join(part for part in path.split(b"/") if part not in (b"", b"."))


def _resolve(item: Item, text: bytes, base: Target | None, strings: Strings) -> Target:
    name, inode = item.name, strings.add(item.inode)
    if name.startswith(b"/"):
        return Target(strings.add(_tidy(name)), Kind.FILE, Mark.OBSERVED, inode)
    directory = strings[base.path] if base else records.working_directory(text) or b""
    if not directory.startswith(b"/") or len(directory) > MAX_LENGTH:
        return Target(strings.add(name), Kind.FILE, Mark.PARTIAL, inode) if name else UNKNOWN
    path = strings.add(_tidy(directory + b"/" + name))
    if base:
        return Target(path, Kind.FILE, base.mark, inode, base.opened)
    return Target(path, Kind.FILE, Mark.OBSERVED, inode)


def named(call: Call, text: bytes, directory: Directory, strings: Strings) -> tuple[Target, int]:
    """The file that a call named, and the path that it moved or linked there."""
    # With a directory descriptor, the kernel gives a parent the working directory's name.
    found = [item for item in records.items(text) if item.name and item.role != b"PARENT"]
    if not found:
        return NOTHING, 0
    # After an exec's program come its interpreters.
    item = found[0] if call.action == Action.EXEC else found[-1]
    target = _resolve(item, text, directory(call.directories[0]), strings)
    if not call.moves or len(found) < 2:
        return target, 0
    if call.name.startswith("symlink"):
        return target, strings.add(found[0].name)
    return target, _resolve(found[0], text, directory(call.directories[1]), strings).path
