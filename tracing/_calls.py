"""What each syscall does to files, descriptors and processes.

follow/calls.h has the same numbers, and reads a Call's fields in their order.
"""

from enum import IntEnum, auto
from functools import cache
from typing import NamedTuple

from ..auditlog.strings import words
from ..core.architectures import URING_OPERATIONS, syscall_name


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
    SIGNAL = auto()
    TRACE = auto()
    MAP_TO_WRITE = auto()
    SCHEDULE = auto()


class Aim(IntEnum):
    """How a call names another process."""

    NONE = 0
    ID = auto()
    GROUP = auto()
    """An id, or a group's negated, or -1 for all."""
    PIDFD = auto()
    WHICH = auto()
    """The argument before it says whether it is a process, a group or a user."""


class Effect(IntEnum):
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
    UNSHARE = auto()


_READS = "read readv pread64 preadv preadv2 recv recvfrom recvmsg recvmmsg recvmmsg_time64 "
_WRITES = "write writev pwrite64 pwritev pwritev2 send sendto sendmsg sendmmsg vmsplice "
_CHANGES_BY_DESCRIPTOR = "ftruncate ftruncate64 fallocate fchmod fchown fchown32 fsetxattr "
_MOVES = "rename renameat renameat2 link linkat symlink symlinkat "
_COPIES = {"sendfile": (0, 1), "sendfile64": (0, 1), "tee": (1, 0)}
_COPIES |= {"splice": (2, 0), "copy_file_range": (2, 0)}
"""The arguments that are written to, and read from."""

_SIGNALS = {"kill": 1, "tkill": 1, "rt_sigqueueinfo": 1, "pidfd_send_signal": 1}
_SIGNALS |= {"tgkill": 2, "rt_tgsigqueueinfo": 2}
"""The argument that is the signal."""
_TRACES = ("ptrace", "process_vm_writev", "pidfd_getfd")
_SCHEDULES = words("""
    sched_setscheduler sched_setparam sched_setattr sched_setaffinity setpriority ioprio_set
    prlimit64 process_madvise migrate_pages
""")
_AIMS = {
    **dict.fromkeys((*_SIGNALS, *_TRACES, *_SCHEDULES, "pidfd_open"), (Aim.ID, 0)),
    **dict.fromkeys(("pidfd_send_signal", "pidfd_getfd", "process_madvise"), (Aim.PIDFD, 0)),
    **dict.fromkeys(("setpriority", "ioprio_set"), (Aim.WHICH, 1)),
    "kill": (Aim.GROUP, 0),
    "ptrace": (Aim.ID, 1),
}

_ACTIONS = {
    **dict.fromkeys(_SIGNALS, Action.SIGNAL),
    **dict.fromkeys(_TRACES, Action.TRACE),
    **dict.fromkeys(_SCHEDULES, Action.SCHEDULE),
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
    **dict.fromkeys(("unshare", "setns"), Effect.UNSHARE),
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
_FLAGS |= {"timerfd_create": 1, "eventfd2": 1, "signalfd4": 3, "unshare": 0, "setns": 1}
_TAKES_NO_FLAGS = frozenset(("creat", "dup", "dup2", "pipe", "accept", "fork", "vfork"))
_S390 = 22
_O_CLOEXEC = {2: 0x400000, 43: 0x400000, 15: 0x200000, 0x9026: 0x200000}
"""By ELF machine: SPARC, PA-RISC and Alpha have their own."""
_MAP_ANONYMOUS = {8: 0x800, 94: 0x800, 15: 0x10, 0x9026: 0x10}
_OLD_MMAP = (3, 4, _S390, 40)
"""On i386, m68k, s390 and ARM, the call named mmap has its arguments in memory."""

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
    aim: Aim = Aim.NONE
    whom: int | None = None
    signal: int | None = None
    protection: int | None = None
    """Of a mapping, whose flags come next."""
    anonymous: int = 0


@cache
def by_name(name: str, arch: int) -> Call:
    descriptor, source = _COPIES.get(name, (0 if name in _ON_A0 else None, None))
    machine = arch & 0xFFFF
    aim, whom = _AIMS.get(name, (Aim.NONE, None))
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
        aim,
        whom,
        _SIGNALS.get(name),
        2 if name == "mmap2" or (name == "mmap" and machine not in _OLD_MMAP) else None,
        _MAP_ANONYMOUS.get(machine, 0x20),
    )


@cache
def by_operation(number: int) -> Call:
    """An operation of io_uring. The log has none of its arguments, and not its result."""
    name = URING_OPERATIONS.get(number, "")
    return by_name({"sendmsg_zc": "sendmsg", "uring_cmd": "ioctl"}.get(name, name), 0)


@cache
def by_number(arch: int, nr: int) -> Call:
    return by_name(syscall_name(arch, nr), arch)
