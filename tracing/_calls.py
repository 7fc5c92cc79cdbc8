"""What each syscall does to files, descriptors and processes."""

from enum import Enum, IntEnum, auto
from functools import cache
from typing import NamedTuple

from ..auditlog.strings import words
from ..core.architectures import syscall_name


class Action(IntEnum):
    """What a call does to its path. The tables have these names, in lower case."""

    NONE = 0
    READ = auto()
    WRITE = auto()
    CONTROL = auto()
    OPEN = auto()
    OPEN_TO_WRITE = auto()
    MAP = auto()
    CHANGE = auto()
    CONNECT = auto()
    ACCEPT = auto()
    EXEC = auto()
    FORK = auto()


class Effect(Enum):
    """What it does to its process or its descriptors."""

    OPEN = auto()
    CLOSE = auto()
    CLOSE_RANGE = auto()
    DUP = auto()
    FCNTL = auto()
    MAKE = auto()
    PAIR = auto()
    BIND = auto()
    CONNECT = auto()
    ACCEPT = auto()
    FORK = auto()
    EXEC = auto()
    EXIT = auto()


_READS = "read readv pread64 preadv preadv2 recv recvfrom recvmsg recvmmsg recvmmsg_time64 "
_WRITES = "write writev pwrite64 pwritev pwritev2 send sendto sendmsg sendmmsg vmsplice "
_CHANGES_BY_DESCRIPTOR = "ftruncate ftruncate64 fallocate fchmod fchown fchown32 fsetxattr "
_MOVES = "rename renameat renameat2 link linkat symlink symlinkat "
_COPIES = {"sendfile": (0, 1), "sendfile64": (0, 1), "tee": (1, 0)}
_COPIES |= {"splice": (2, 0), "copy_file_range": (2, 0)}
"""The arguments that are written to, and read from."""

_ACTIONS = {
    **dict.fromkeys((_READS + "getdents getdents64 finit_module").split(), Action.READ),
    **dict.fromkeys([*_WRITES.split(), *_COPIES], Action.WRITE),
    **dict.fromkeys(("open", "openat", "openat2", "creat", "open_by_handle_at"), Action.OPEN),
    **dict.fromkeys(("mmap", "mmap2"), Action.MAP),
    **dict.fromkeys(("accept", "accept4"), Action.ACCEPT),
    **dict.fromkeys(("execve", "execveat"), Action.EXEC),
    **dict.fromkeys(("fork", "vfork", "clone", "clone3"), Action.FORK),
    **dict.fromkeys(
        f"""{_CHANGES_BY_DESCRIPTOR} {_MOVES} truncate truncate64 unlink unlinkat rmdir mkdir
        mkdirat mknod mknodat chmod fchmodat fchmodat2 chown chown32 lchown lchown32 fchownat
        setxattr lsetxattr removexattr lremovexattr utime utimes utimensat mount umount2""".split(),
        Action.CHANGE,
    ),
    "ioctl": Action.CONTROL,
    "connect": Action.CONNECT,
}
_EFFECTS = {
    **{name: Effect[a.name] for name, a in _ACTIONS.items() if a.name in Effect.__members__},
    **dict.fromkeys(("dup", "dup2", "dup3"), Effect.DUP),
    **dict.fromkeys(("fcntl", "fcntl64"), Effect.FCNTL),
    **dict.fromkeys(("pipe", "pipe2", "socketpair"), Effect.PAIR),
    **dict.fromkeys(
        words("""
    socket epoll_create epoll_create1 timerfd_create eventfd eventfd2 signalfd signalfd4
    memfd_create inotify_init inotify_init1 fanotify_init pidfd_open pidfd_getfd userfaultfd
    perf_event_open io_uring_setup mq_open fsopen fsmount open_tree
"""),
        Effect.MAKE,
    ),
    "close": Effect.CLOSE,
    "close_range": Effect.CLOSE_RANGE,
    "bind": Effect.BIND,
    "exit_group": Effect.EXIT,
}
_ON_A0 = frozenset(
    f"""{_READS} {_WRITES} {_CHANGES_BY_DESCRIPTOR} getdents getdents64 finit_module ioctl lseek
    _llseek fstat fstat64 fstatfs fsync fdatasync flock fchdir close dup dup2 dup3 fcntl fcntl64
    listen shutdown connect bind accept accept4 setsockopt getsockopt getsockname getpeername
    epoll_ctl timerfd_settime timerfd_settime64 timerfd_gettime timerfd_gettime64 epoll_wait
    epoll_pwait epoll_pwait2 fstatfs64 fadvise64 arm_fadvise64_64 arm_sync_file_range
    sync_file_range syncfs readahead cachestat newfstatat fstatat64 statx""".split()
)
_IN_A0 = frozenset(
    words("""
    openat openat2 unlinkat mkdirat mknodat fchmodat fchmodat2 fchownat newfstatat fstatat64
    statx readlinkat faccessat faccessat2 execveat utimensat futimesat name_to_handle_at
    open_tree
""")
)
_DIRECTORIES = {"renameat": (2, 0), "renameat2": (2, 0), "linkat": (2, 0), "symlinkat": (1, None)}
_FLAGS = {"open": 1, "openat": 2, "open_by_handle_at": 2, "dup3": 2, "pipe2": 1, "accept4": 3}
_FLAGS |= {"socket": 1, "socketpair": 1, "epoll_create1": 0, "inotify_init1": 0, "clone": 0}
_FLAGS |= {"timerfd_create": 1, "eventfd2": 1, "signalfd4": 3}
_TAKES_NO_FLAGS = frozenset(("creat", "dup", "dup2", "pipe", "accept", "fork", "vfork"))
_S390 = 22
_O_CLOEXEC = {2: 0x400000, 43: 0x400000, 15: 0x200000, 0x9026: 0x200000}
"""By ELF machine: SPARC, PA-RISC and Alpha have their own."""

SOCKET_CALLS = words("""
    ? socket bind connect listen accept getsockname getpeername socketpair send recv sendto
    recvfrom shutdown setsockopt getsockopt sendmsg recvmsg accept4 recvmmsg sendmmsg
""")
"""By the first argument of socketcall."""


class Call(NamedTuple):
    """Where a number names an argument, None means that there is none."""

    name: str
    action: Action
    effect: Effect | None
    descriptor: int | None
    source: int | None
    """A second descriptor, which is read from."""
    directories: tuple[int | None, int | None]
    """Of its path, and of the path that it moves or links."""
    moves: bool
    flags: int | None
    has_flags: bool
    close_on_exec: int


@cache
def by_name(name: str, arch: int) -> Call:
    descriptor, source = _COPIES.get(name, (0 if name in _ON_A0 else None, None))
    machine = arch & 0xFFFF
    return Call(
        name,
        _ACTIONS.get(name, Action.NONE),
        _EFFECTS.get(name),
        descriptor,
        source,
        _DIRECTORIES.get(name, (0 if name in _IN_A0 else None, None)),
        name in _MOVES.split(),
        1 if name == "clone" and machine == _S390 else _FLAGS.get(name),
        name not in _TAKES_NO_FLAGS,
        _O_CLOEXEC.get(machine, 0x80000),
    )


@cache
def by_number(arch: int, nr: int) -> Call:
    return by_name(syscall_name(arch, nr), arch)
