"""Applies a call to the descriptors of its process."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from ..auditlog.strings import Strings
from . import _auxiliary, _names
from ._calls import Call, Effect
from ._descriptors import UNKNOWN, Change, Kind, Mark, Moment, Target
from ._processes import Process

_F_DUPFD, _F_SETFD, _F_DUPFD_CLOEXEC = 0, 2, 1030
_CLOSE_RANGE_CLOEXEC = 4
_O_ACCMODE, _O_TRUNC = 3, 0o1000
_EINPROGRESS = (1 << 64) - 115
CLONE_FILES, CLONE_THREAD = 0x400, 0x10000
CLONE_PIDFD, CLONE_NEWPID = 0x1000, 0x20000000
_BITS = {b"O_WRONLY": 1, b"O_RDWR": 2, b"CLONE_FILES": CLONE_FILES, b"CLONE_THREAD": CLONE_THREAD}
_BITS |= {b"O_TRUNC": _O_TRUNC, b"CLONE_PIDFD": CLONE_PIDFD, b"CLONE_NEWPID": CLONE_NEWPID}
_BITS |= {b"PROT_WRITE": 2, b"MAP_SHARED": 1, b"MAP_SHARED_VALIDATE": 1, b"MAP_ANONYMOUS": 0x20}
_COMMANDS = {b"F_DUPFD": _F_DUPFD, b"F_SETFD": _F_SETFD, b"F_DUPFD_CLOEXEC": _F_DUPFD_CLOEXEC}


class Made(NamedTuple):
    """A call as it was made."""

    call: Call
    values: Sequence[int | None]
    """a0 to a3, and the result."""
    text: bytes | None
    at: Moment
    file: int = 0
    """The marks with which our kernel named its file."""

    def descriptor(self, index: int | None) -> int | None:
        value = None if index is None else self.values[index]
        return None if value is None else (value + (1 << 31)) % (1 << 32) - (1 << 31)

    def _words(self, index: int) -> list[bytes] | None:
        """What 'ausearch -i' printed for an argument."""
        found = re.search(rb' a%d_was="([^"]*)"' % index, self.text or b"")
        return found[1].split(b"|") if found else None

    def _sum(self, words: list[bytes]) -> int | None:
        if words[0].startswith(b"SOCK_"):
            return None
        bits = _BITS | {b"O_CLOEXEC": self.call.close_on_exec}
        return sum(bits.get(word, 0) for word in set(words))

    def bits(self, index: int) -> int | None:
        if self.values[index] is not None or not (words := self._words(index)):
            return self.values[index]
        return self._sum(words)

    def recorded(self, kind: bytes, name: bytes, base: int) -> int | None:
        """Flags in another record, as a number or as words."""
        found = _auxiliary.records(self.text, kind)
        value = found[0].get(name, b"") if found else b""
        if value[:1].isupper():
            return self._sum(value.split(b"|"))
        return _auxiliary.number(self.text, kind, name, base)

    def flags(self) -> int | None:
        call = self.call
        if call.flags is not None:
            return self.bits(call.flags)
        return (
            self.recorded(b"OPENAT2", b"oflag", 8) if call.has_flags else int(call.name == "creat")
        )

    def traces_itself(self) -> bool:
        asked = self.values[0] == 0 or self._words(0) == [b"PTRACE_TRACEME"]
        return self.call.name == "ptrace" and asked

    def closes_on_exec(self) -> bool | None:
        flags = self.flags()
        return None if flags is None else bool(flags & self.call.close_on_exec)

    def may_write(self) -> bool:
        flags = self.flags()
        return flags is None or bool(flags & (_O_ACCMODE | _O_TRUNC))

    def command(self) -> int | None:
        words = self._words(1) if self.values[1] is None else None
        return _COMMANDS.get(words[0]) if words else self.values[1]


def _through(made: Made, target: Target) -> Target:
    """The same file, as later calls on the descriptor will have it."""
    if not target.path:
        return UNKNOWN._replace(name=target.name)
    mark = Mark.FOLLOWED if target.mark == Mark.OBSERVED else target.mark
    read_only = made.call.effect == Effect.OPEN and not made.may_write()
    return Target(
        target.path, target.kind, mark, target.inode, made.at.line, read_only, target.name
    )


def _anonymous(made: Made, name: bytes, kind: Kind, strings: Strings) -> Target:
    kind_name = strings.add(_names.kind_made_by(made.call.name, made.values))
    return Target(strings.add(name), kind, Mark.FOLLOWED, 0, made.at.line, name=kind_name)


def _duplicate(made: Made, process: Process, target: Target, number: int) -> None:
    table, command = process.descriptors, made.command()
    if made.call.effect == Effect.DUP:
        table.set(number, Change(made.at, target, made.closes_on_exec()))
    elif command in (_F_DUPFD, _F_DUPFD_CLOEXEC):
        table.set(number, Change(made.at, target, command == _F_DUPFD_CLOEXEC))
    elif command == _F_SETFD and (own := made.descriptor(0)) is not None:
        flag = made.values[2]
        table.set(own, Change(made.at, target, None if flag is None else bool(flag & 1)))


def _close_range(made: Made, process: Process) -> None:
    table, (first, last, flags) = process.descriptors, made.values[:3]
    for number in table.numbers():
        if (first or 0) <= number <= (last if last is not None else number):
            kept = table.current(number).target if (flags or 0) & _CLOSE_RANGE_CLOEXEC else None
            table.set(number, Change(made.at, kept, True))


def apply(made: Made, succeeded: bool, process: Process, target: Target, strings: Strings) -> None:
    """`target` is what the call acted on."""
    table, effect, at = process.descriptors, made.call.effect, made.at
    own, result = made.descriptor(0), made.values[4]
    if effect == Effect.CLOSE:
        # Linux frees the number even when it reports an error.
        if own is not None:
            table.close(own, at, bool(made.file))
    elif effect in (Effect.CONNECT, Effect.BIND):
        if (
            own is not None
            and target.mark == Mark.OBSERVED
            and (succeeded or result == _EINPROGRESS)
        ):
            table.set(own, Change(at, _through(made, target), table.current(own).close_on_exec))
    elif not succeeded or result is None:
        return
    elif effect in (Effect.OPEN, Effect.ACCEPT):
        held = effect == Effect.OPEN and bool(made.file)
        table.open(result, Change(at, _through(made, target), made.closes_on_exec(), held))
    elif effect in (Effect.DUP, Effect.FCNTL):
        _duplicate(made, process, target, result)
    elif made.call.name == "pidfd_getfd":
        table.open(
            result,
            Change(
                at,
                target._replace(opened=target.opened or at.line) if target.path else UNKNOWN,
                True,
            ),
        )
    elif made.call.name == "memfd_create":
        process.pipes += 1
        new = _anonymous(made, b"memfd:%d.%d" % (process.pid, process.pipes), Kind.OTHER, strings)
        flags = made.values[1]
        table.open(result, Change(at, new, None if flags is None else bool(flags & 1)))
    elif effect == Effect.MAKE:
        name = made.call.name.encode().partition(b"_create")[0].rstrip(b"124")
        new = _anonymous(made, b"[%s]" % name, Kind.OTHER, strings)
        table.open(result, Change(at, new._replace(pid=target.pid), made.closes_on_exec()))
    elif effect == Effect.PAIR:
        process.pipes += 1
        new = _anonymous(made, b"pipe:%d.%d" % (process.pid, process.pipes), Kind.PIPE, strings)
        for field in (b"fd0", b"fd1"):
            if (number := _auxiliary.number(made.text, b"FD_PAIR", field)) is not None:
                table.open(number, Change(at, new, made.closes_on_exec()))
    elif effect == Effect.CLOSE_RANGE:
        _close_range(made, process)
