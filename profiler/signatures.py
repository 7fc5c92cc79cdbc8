"""What each register of a syscall is for, which decides what may be learned of it.

A syscall or a register that is not listed is left free. So an address, or a register that the
call does not use, is never pinned, however steady it looks in one boot.
"""

from enum import IntEnum

from ..core.syscalls import Abi


class Role(IntEnum):
    FREE = 0
    SELECTOR = 1
    """Says what is acted on, as a descriptor does: each value makes a step of its own."""
    CHOICE = 2
    """Flags, an offset or a timeout: one of a few values, or else free."""
    COUNT = 3
    """A size: one of a few values, or else within a range."""


_LETTERS = {".": Role.FREE, "S": Role.SELECTOR, "C": Role.CHOICE, "N": Role.COUNT}

# Each pattern is a0, a1, a2, a3 and the result.
_PATTERNS = {
    "S.N.N": "read write readv writev epoll_pwait2",
    "S.NCN": "pread64 pwrite64 preadv pwritev preadv2 pwritev2 send sendto recv recvfrom"
    " epoll_wait epoll_pwait",
    "S.C.N": "sendmsg recvmsg",
    "SS..N": "ioctl",
    "SCC..": "lseek _llseek",
    "S...N": "fstat fstat64 fstatfs fstatfs64 fsync fdatasync timerfd_gettime timerfd_gettime64"
    " clock_gettime clock_gettime64 clock_getres clock_getres_time64 getrusage",
    "SC..N": "clock_nanosleep clock_nanosleep_time64 timerfd_settime timerfd_settime64",
    ".NC.N": "poll getrandom",
    ".N..N": "ppoll ppoll_time64",
    "N...N": "select _newselect pselect6 pselect6_time64",
    ".S...": "futex futex_time64",
    "C..CN": "rt_sigprocmask",
    "....N": "nanosleep sched_yield restart_syscall gettimeofday getcpu sysinfo",
    "C.C.C": "openat",
    ".C..C": "open",
    "C...C": "close",
    "CC..C": "fcntl fcntl64",
}
_ROLES = {
    name: tuple(_LETTERS[letter] for letter in pattern)
    for pattern, names in _PATTERNS.items()
    for name in names.split()
}

RECEIVES = frozenset({"recv", "recvfrom", "recvmsg", "accept", "accept4"})
"""A peer chooses these calls' addresses, so they are carried and not pinned."""


def roles(abi: Abi, nr: int) -> tuple[Role, ...]:
    name = abi.syscall_name(nr)
    found = _ROLES.get(name, (Role.FREE,) * 5)
    if abi.name == "arm" and name in ("pread64", "pwrite64"):
        # A 64-bit offset starts in an even register, which leaves a3 unused.
        return (*found[:3], Role.FREE, found[4])
    return found
