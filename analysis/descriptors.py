"""Follows each process's descriptors, to tell what a call acted on."""

import posixpath
import re
from dataclasses import dataclass, replace

from ..auditlog.strings import decode, fields, readable

_AT_FDCWD = -100
_O_CLOEXEC = 0o2000000
_CLONE_THREAD = 0x10000
_F_DUPFD, _F_SETFD, _F_DUPFD_CLOEXEC = 0, 2, 1030
_RECORD = re.compile(rb"^(?:node=\S+ )?type=(CWD|PATH|FD_PAIR) ([^\n\x1d]*)", re.MULTILINE)


def _names(text: str) -> frozenset[str]:
    return frozenset(text.split())


_ON_DESCRIPTOR = _names("""
    read readv pread64 preadv preadv2 write writev pwrite64 pwritev pwritev2 send sendto sendmsg
    recv recvfrom recvmsg ioctl lseek _llseek fstat fstat64 fsync fdatasync ftruncate fchmod fchown
    close dup dup2 dup3 fcntl fcntl64 sendfile getdents64 flock finit_module listen shutdown
""")
_RELATIVE_TO_A0 = _names("""
    openat openat2 unlinkat mkdirat mknodat fchmodat fchownat newfstatat fstatat64 statx readlinkat
    faccessat faccessat2 execveat utimensat
""")
_TWO_PATHS_AT = _names("renameat renameat2 linkat symlinkat")
_OPEN_FLAGS = {"open": 1, "openat": 2, "openat2": None, "creat": None}
_MAKES_DESCRIPTOR = _names("""
    socket epoll_create epoll_create1 timerfd_create eventfd eventfd2 signalfd signalfd4
    memfd_create inotify_init inotify_init1 pidfd_open accept accept4
""")


@dataclass(frozen=True)
class Call:
    name: str
    values: list[int | None]
    """a0 to a3 and the result, each None if it is not known."""
    succeeded: bool
    address: str | None
    text: bytes | None

    def descriptor(self, index: int) -> int | None:
        value = self.values[index]
        return None if value is None else (value + (1 << 31)) % (1 << 32) - (1 << 31)


@dataclass(frozen=True)
class _Open:
    path: str
    survives_exec: bool


_Table = dict[int | None, _Open]


def _named_path(call: Call, table: _Table) -> str | None:
    """The last name that the call resolved, made absolute where the log allows."""
    name = directory = None
    for kind, body in _RECORD.findall(call.text or b""):
        found = fields(body)
        if kind == b"CWD":
            directory = readable(decode(found.get(b"cwd", b"")))
        elif kind == b"PATH" and found.get(b"name", b"(null)") != b"(null)":
            if found.get(b"nametype") != b"PARENT":
                name = readable(decode(found[b"name"]))
            if call.name.startswith("exec"):
                break  # the rest are its interpreters
    if call.name in _TWO_PATHS_AT:
        directory = None
    elif call.name in _RELATIVE_TO_A0 and call.descriptor(0) != _AT_FDCWD:
        known = table.get(call.descriptor(0))
        directory = known.path if known else None
    if name is None or not directory:
        return name or None
    return posixpath.join(directory, name.removeprefix("./")) if name else directory


class Descriptors:
    def __init__(self) -> None:
        self._tables: dict[tuple[int, int | None], _Table] = {}

    def follow(self, boot: int, pid: int | None, call: Call) -> str | None:
        """Note what the call did to its process's descriptors, and return what it acted on."""
        table = self._tables.setdefault((boot, pid), {})
        target = call.address or (_named_path(call, table) if call.text else None)
        if not target and call.name in _ON_DESCRIPTOR and (known := table.get(call.descriptor(0))):
            target = known.path

        if call.name == "close":
            table.pop(call.descriptor(0), None)
        elif call.name == "exit_group":
            del self._tables[boot, pid]
        elif call.name in ("clone", "fork", "vfork") and call.succeeded:
            if call.name != "clone" or not (call.values[0] or 0) & _CLONE_THREAD:
                self._tables[boot, call.values[4]] = dict(table)
        elif call.succeeded:
            _change(table, call, target)
        return target


def _change(table: _Table, call: Call, target: str | None) -> None:
    name, result = call.name, call.values[4]
    command = call.values[1] if name.startswith("fcntl") else None

    def put(descriptor: int | None, survives_exec: bool) -> None:
        table.pop(descriptor, None)
        if target and descriptor is not None:
            table[descriptor] = _Open(target, survives_exec)

    if name in _OPEN_FLAGS:
        flags = _OPEN_FLAGS[name]
        put(
            result, name == "creat" or not (flags is None or (call.values[flags] or 0) & _O_CLOEXEC)
        )
    elif name in ("dup", "dup2", "dup3") or command in (_F_DUPFD, _F_DUPFD_CLOEXEC):
        put(result, not (command == _F_DUPFD_CLOEXEC or (name == "dup3" and call.values[2])))
    elif command == _F_SETFD and (known := table.get(call.descriptor(0))):
        table[call.descriptor(0)] = replace(known, survives_exec=not call.values[2])
    elif name == "connect":
        put(call.descriptor(0), survives_exec=False)
    elif name in _MAKES_DESCRIPTOR:
        put(result, survives_exec=False)
    elif name in ("execve", "execveat", "close_range"):
        for descriptor, known in list(table.items()):
            if name == "close_range" or not known.survives_exec:
                del table[descriptor]
    elif name in ("pipe", "pipe2", "socketpair"):
        for number in re.findall(rb" fd[01]=(\d{1,9})\b", call.text or b""):
            table.pop(int(number), None)
