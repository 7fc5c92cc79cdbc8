"""What each register of a syscall is for, which decides what may be learned of it.

A syscall or a register that is not listed is left free. So an address, a register that the call
does not use, or a descriptor in any but the first, is never pinned, however steady it looks.
"""

from enum import IntEnum
from functools import cache

import numpy as np

from ..core.syscalls import Abi


class Role(IntEnum):
    FREE = 0
    SELECTOR = 1
    """Says what is acted on, as a request or a descriptor does: each value makes a step."""
    CHOICE = 2
    """Flags: one of a few values, or else free."""
    COUNT = 3
    """One of a few values, or else within a range."""
    SENT = 4
    """Bytes to write, or written."""
    BUFFER = 5
    """The most bytes or events to take."""
    RECEIVED = 6
    """Bytes that were read."""
    READY = 7
    """How many descriptors a wait found ready."""
    ANSWER = 8
    """What a driver returned."""
    OFFSET = 9
    TIMEOUT = 10
    DIRECTORY = 11
    """A descriptor that a path is relative to."""
    OPENED = 12
    """A new descriptor."""


_LETTERS = dict(zip(".SCNWBRYAOTDF", Role, strict=True))

# Each pattern is a0, a1, a2, a3 and the result. A descriptor in a0 is always a selector.
_PATTERNS = {
    "..W.W": "write",
    "..WOW": "pwrite64",
    "..WCW": "send sendto",
    "..B.W": "writev",
    "..BOW": "pwritev pwritev2",
    "..C.W": "sendmsg",
    "..B.R": "read",
    "..BOR": "pread64",
    "..BCR": "recv recvfrom",
    "..N.R": "readv",
    "..NOR": "preadv preadv2",
    "..C.R": "recvmsg",
    "..BTY": "epoll_wait epoll_pwait",
    "..B.Y": "epoll_pwait2",
    ".BT.Y": "poll",
    ".B..Y": "ppoll ppoll_time64",
    "....Y": "select _newselect pselect6 pselect6_time64",
    ".S..A": "ioctl",
    ".OC..": "lseek",
    ".OO..": "_llseek",
    "S...N": "clock_gettime clock_gettime64 clock_getres clock_getres_time64 getrusage",
    "SC..N": "clock_nanosleep clock_nanosleep_time64",
    ".C..N": "timerfd_settime timerfd_settime64",
    ".NC.N": "getrandom",
    ".S...": "futex futex_time64 fcntl fcntl64",
    "C..CN": "rt_sigprocmask",
    "....N": "nanosleep sched_yield restart_syscall gettimeofday getcpu sysinfo fstat fstat64"
    " fstatfs fstatfs64 fsync fdatasync timerfd_gettime timerfd_gettime64",
    "D.S.F": "openat",
    ".S..F": "open",
    "....C": "close",
}
_ROLES = {
    name: tuple(_LETTERS[letter] for letter in pattern)
    for pattern, names in _PATTERNS.items()
    for name in names.split()
}


@cache
def on_descriptor(abi: Abi, nr: int) -> bool:
    return bool(abi.on_descriptor(np.array([nr], np.uint32))[0])


@cache
def roles(abi: Abi, nr: int) -> tuple[Role, ...]:
    name = abi.syscall_name(nr)
    found = list(_ROLES.get(name, (Role.FREE,) * 5))
    if on_descriptor(abi, nr):
        found[0] = Role.SELECTOR
    if abi.name == "arm" and name in ("pread64", "pwrite64"):
        # A 64-bit offset starts in an even register, which leaves a3 unused.
        found[3] = Role.FREE
    return tuple(found)
