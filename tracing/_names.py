"""The names that templates have for files: a path, or a kind such as udp or timerfd.

Our kernel logs them, and its word counts for more than what was followed from an open.
"""

import re
from collections.abc import Sequence

from ..auditlog.strings import Strings, decode
from ..core import native
from ._descriptors import Kind, Mark, Target

SOCKET, ANONYMOUS = b"socket", b"anonymous"
_VAGUE = (SOCKET, ANONYMOUS, b"?", b"")
_MARKS = re.compile(rb' file=(\S*)(?: file_id="?([\w:]+/\d+))?')
_FAMILIES = {1: b"unix", 16: b"netlink", 17: b"packet", 29: b"can"}
_INTERNET, _TYPES = (2, 10), {1: b"tcp", 2: b"udp", 3: b"raw"}
_MADE_BY = {
    "epoll": b"eventpoll",
    "pipe": b"pipe",
    "timerfd": b"timerfd",
    "eventfd": b"eventfd",
    "signalfd": b"signalfd",
    "inotify": b"inotify",
    "fanotify": b"fanotify",
    "pidfd_open": b"pidfd",
    "io_uring": b"io_uring",
    "userfaultfd": b"userfaultfd",
    "perf_event": b"perf_event",
}


def kind_made_by(call: str, values: Sequence[int | None]) -> bytes:
    """Empty if the call does not tell."""
    if not call.startswith("socket"):
        return next((kind for start, kind in _MADE_BY.items() if call.startswith(start)), b"")
    family, kind = values[:2]
    if family is None or kind is None:
        return SOCKET
    return (_TYPES.get(kind & 0xF) if family in _INTERNET else _FAMILIES.get(family)) or SOCKET


class Names:
    def __init__(self, strings: Strings) -> None:
        self._strings = strings

    def _is_of_kind(self, target: Target, kind: bytes) -> bool:
        return native.name_matches(self._strings[target.name] or ANONYMOUS, kind)

    def told(self, followed: Target, marks: int) -> Target:
        """What a call acted on, given the marks with which the kernel named it."""
        found = _MARKS.match(self._strings[marks])
        name = decode(found[1]).partition(b"\0")[0] if found else b""
        if not found or name in _VAGUE:
            return followed if followed.name or name == b"?" else self._named(followed, name)
        add = self._strings.add
        if not name.startswith(b"/"):
            if followed.kind not in (Kind.NONE, Kind.FILE) and self._is_of_kind(followed, name):
                return self._named(followed, name)
            return Target(add(b"[%s]" % name), Kind.OTHER, Mark.CARRIED, name=add(name))

        if name.startswith(b"/memfd:") and self._strings[followed.path].startswith(b"memfd:"):
            return self._named(followed, name)
        inode = add(found[2] or b"")
        same = followed.inode == inode if followed.inode and inode else followed.path == add(name)
        if not (same and followed.path):
            return Target(add(name), Kind.FILE, Mark.CARRIED, inode, name=add(name))
        # A path through /sys/class holds on another board, whose device is somewhere else.
        opened_as = self._strings[followed.path]
        if (
            opened_as.startswith(b"/sys/class/")
            and b"*" not in opened_as
            and native.name_matches(opened_as, name)
        ):
            name = opened_as
        mark = Mark.CARRIED if followed.mark == Mark.DOUBTFUL else followed.mark
        return followed._replace(mark=mark, name=add(name))

    def _named(self, target: Target, name: bytes) -> Target:
        return target._replace(name=self._strings.add(name))
