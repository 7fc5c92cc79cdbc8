"""The text that events share, and how audit spells it."""

import re
from typing import AnyStr, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .events import Events

NODE = rb"(?:node=[^ \n]*+[^=\n]* )?"
"""What may stand before "type=". Its name can have spaces, but no "=" after the first of them."""

_FIELD = re.compile(rb'(?<![\w-])([\w-]++)=("[^"]*"|[^ \x1d]*)')
_HEX = re.compile(rb"(?:[0-9A-F]{2})+")
_TASK = re.compile(
    rb" ppid=(\d{1,10}) pid=(\d{1,10}) auid=(\d{1,10}) uid=(\d{1,10}) [^c]*+(?<= )"
    rb'comm=("[^"]*"|\w*) exe=("[^"]*"|\w+)(?: |$)'
)
_SAFE = re.compile(rb"[!#-~]*")


def words(text: AnyStr) -> list[AnyStr]:
    return text.split()


def fields(text: bytes) -> dict[bytes, bytes]:
    """The name=value pairs of a record, with their values as written."""
    return dict(_FIELD.findall(text))


def decode(value: bytes) -> bytes:
    """Audit writes a string in quotes or, if that is not safe, in hex."""
    if value.startswith(b'"'):
        return value[1:-1]
    return bytes.fromhex(value.decode()) if _HEX.fullmatch(value) else value


def encode(value: bytes) -> bytes:
    return b'"%s"' % value if _SAFE.fullmatch(value) else value.hex().upper().encode()


def readable(value: bytes) -> str:
    return value.decode(errors="backslashreplace")


def harmless(text: str) -> str:
    """Text that cannot move a terminal's cursor, or hide or reorder what is beside it."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def as_cell(text: str) -> str:
    """Text that a spreadsheet will not take for a formula."""
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text


def integer(value: bytes) -> int | None:
    digits = value.strip(b'"')
    return int(digits) if digits.isdigit() and len(digits) <= 18 else None


class Task(NamedTuple):
    pid: int | None
    ppid: int | None
    uid: int | None
    comm: bytes
    exe: bytes
    auid: int | None = None


def _task(text: bytes) -> Task:
    if usual := _TASK.match(text):
        parent, own, login, user, comm, exe = usual.groups()
        return Task(int(own), int(parent), int(user), decode(comm), decode(exe), int(login))
    found = fields(text)
    pid, ppid, uid, auid = (integer(found.get(n, b"")) for n in (b"pid", b"ppid", b"uid", b"auid"))
    comm, exe = (decode(found.get(name, b"")) for name in (b"comm", b"exe"))
    return Task(pid, ppid, uid, comm, exe, auid)


class Strings:
    """Each distinct string has a number. The empty one, 0, stands for none."""

    def __init__(self) -> None:
        self.ids: dict[bytes, int] = {b"": 0}
        self.texts: list[bytes] = [b""]
        self._tasks: dict[int, Task] = {}

    def __getitem__(self, index: int) -> bytes:
        return self.texts[index]

    def add(self, text: bytes) -> int:
        if text not in self.ids:
            self.ids[text] = len(self.texts)
            self.texts.append(text)
        return self.ids[text]

    def task(self, index: int) -> Task:
        if index not in self._tasks:
            self._tasks[index] = _task(self.texts[index])
        return self._tasks[index]

    def threads(self, events: Events) -> NDArray[np.int64]:
        """A number for each event's thread: by its id, or else by its process and name.

        Events that are not syscalls count as one thread in each boot.
        """
        thread = events["tid"].astype(np.int64)
        unknown = thread == 0
        tasks, which = np.unique(events["task"][unknown], return_inverse=True)
        names = [self.add(b"%a %s" % (t.pid, t.comm)) for t in map(self.task, tasks.tolist())]
        thread[unknown] = np.array(names, np.int64)[which] | 1 << 32
        return np.asarray(events["boot"].astype(np.int64) << 34 | thread)
