"""The syscall tables of every architecture that Linux Audit runs on, by the log's arch= field."""

from functools import cache

import system_calls

from .syscalls import ABIS

_64, _LITTLE, _N32 = 0x80000000, 0x40000000, 0x20000000
_X86_64, _X32_CALL = 62 | _64 | _LITTLE, 0x40000000

_TABLES = {
    2: "sparc",
    3: "i386",
    4: "m68k",
    8: "mipso32",
    8 | _64: "mips64",
    8 | _64 | _N32: "mips64n32",
    15: "parisc",
    15 | _64: "parisc",
    20: "powerpc",
    21 | _64: "powerpc64",
    22: "s390",
    22 | _64: "s390x",
    40: "arm",
    42: "sh",
    43 | _64: "sparc64",
    50 | _64: "ia64",
    62 | _64: "x86_64",
    92: "openrisc",
    93: "arc",
    94: "xtensa",
    113: "nios2",
    164: "hexagon",
    183 | _64: "arm64",
    189: "microblaze",
    195: "arc",
    243: "riscv32",
    243 | _64: "riscv64",
    252: "csky",
    258: "loongarch32",
    258 | _64: "loongarch64",
    0x9026 | _64: "alpha",
}
"""By ELF machine and width. The byte order makes no difference."""

BY_NAME = {
    "aarch64": 183 | _64 | _LITTLE,
    "alpha": 0x9026 | _64 | _LITTLE,
    **dict.fromkeys(("arm", "armeb", "armv5tejl", "armv6l", "armv7l"), 40 | _LITTLE),
    **dict.fromkeys(("i386", "i486", "i586", "i686"), 3 | _LITTLE),
    "ia64": 50 | _64 | _LITTLE,
    "loongarch64": 258 | _64 | _LITTLE,
    "ppc": 20,
    "ppc64": 21 | _64,
    "ppc64le": 21 | _64 | _LITTLE,
    "riscv32": 243 | _LITTLE,
    "riscv64": 243 | _64 | _LITTLE,
    "s390": 22,
    "s390x": 22 | _64,
    "x86_64": _X86_64,
}
"""As 'ausearch -i' names them. It calls little-endian ARM "armeb"."""

SIGNALS = (
    *("HUP", "INT", "QUIT", "ILL", "TRAP", "ABRT", "BUS", "FPE", "KILL", "USR1", "SEGV", "USR2"),
    *("PIPE", "ALRM", "TERM", "STKFLT", "CHLD", "CONT", "STOP", "TSTP", "TTIN", "TTOU", "URG"),
    *("XCPU", "XFSZ", "VTALRM", "PROF", "WINCH", "IO", "PWR", "SYS"),
)
"""From 1, as most architectures number them, and as 'ausearch -i' takes every log to."""

URING_OPERATIONS = {
    9: "sendmsg",
    10: "recvmsg",
    13: "accept",
    16: "connect",
    17: "fallocate",
    18: "openat",
    19: "close",
    21: "statx",
    28: "openat2",
    34: "shutdown",
    35: "renameat",
    36: "unlinkat",
    37: "mkdirat",
    38: "symlinkat",
    39: "linkat",
    40: "msg_ring",
    41: "fsetxattr",
    42: "setxattr",
    43: "fgetxattr",
    44: "getxattr",
    46: "uring_cmd",
    48: "sendmsg_zc",
    55: "ftruncate",
    56: "bind",
    57: "listen",
}
"""Those of io_uring that can be audited, by the uring_op= of a URINGOP record."""

_AUDITS_NAMES = {"pread": "pread64", "pwrite": "pwrite64", "fadvise": "fadvise64"}
_AUDITS_NAMES["sys_kexec_load"] = "kexec_load"


def architecture(arch: int) -> str:
    return ABIS[arch].name if arch in ABIS else _TABLES.get(arch & ~_LITTLE, f"{arch:x}")


@cache
def by_table(name: str) -> int:
    """An arch= of which architecture() gives this name."""
    known = (arch for arch in (*ABIS, *_TABLES) if architecture(arch) == name)
    return next(known, 0)


@cache
def _numbers(table: str | None) -> dict[str, int]:
    return dict(system_calls.syscalls().load_arch_table(table)) if table else {}


@cache
def _names(table: str | None) -> dict[int, str]:
    return {number: name for name, number in _numbers(table).items()}


@cache
def all_names() -> frozenset[str]:
    return frozenset(name for table in set(_TABLES.values()) for name in _numbers(table))


def canonical(name: str) -> str:
    return _AUDITS_NAMES.get(name, name)


def syscall_name(arch: int, nr: int) -> str:
    unknown = f"syscall-{nr}"
    if arch in ABIS and (name := ABIS[arch].syscall_name(nr)) != unknown:
        return name
    table = "x32" if arch == _X86_64 and nr & _X32_CALL else _TABLES.get(arch & ~_LITTLE)
    return _names(table).get(nr, unknown)


def syscall_number(arch: int, name: str) -> int | None:
    return _numbers(_TABLES.get(arch & ~_LITTLE)).get(canonical(name))
