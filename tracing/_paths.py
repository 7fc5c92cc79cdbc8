"""Makes the names in PATH records absolute, as far as the log allows."""

from functools import lru_cache
from typing import Protocol

from ..auditlog.strings import Strings, decode
from ._descriptors import Kind, Mark, Target

MAX_LENGTH = 8192
"""Past it a name is left relative, or a chain of directories could grow without end."""


class Item(Protocol):
    """A file, as a PATH record has it."""

    name: bytes
    device: bytes
    inode: bytes


def _tidy(path: bytes) -> bytes:
    """A ".." stays: through a symbolic link, it does not undo the name before it."""
    return b"/" + b"/".join(part for part in path.split(b"/") if part not in (b"", b"."))


class Paths:
    def __init__(self, strings: Strings) -> None:
        self._strings = strings
        self.resolve = lru_cache(1 << 16)(self._resolve)

    def _resolve(self, item: Item, base: Target | bytes) -> Target:
        """`base` is a directory descriptor's target, or the working directory as written."""
        add, name = self._strings.add, decode(item.name)
        inode = add(b"%s/%s" % (item.device, item.inode)) if item.device and item.inode else 0
        if name.startswith(b"/"):
            path = add(_tidy(name))
            return Target(path, Kind.FILE, Mark.OBSERVED, inode, name=path)
        directory = decode(base) if isinstance(base, bytes) else self._strings[base.path]
        if not directory.startswith(b"/") or len(directory) > MAX_LENGTH:
            return Target(add(name), Kind.FILE, Mark.PARTIAL, inode)
        path = add(_tidy(directory + b"/" + name))
        if isinstance(base, bytes):
            return Target(path, Kind.FILE, Mark.OBSERVED, inode, name=path)
        return Target(path, Kind.FILE, base.mark, inode, base.opened, name=path)
