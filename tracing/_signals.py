"""The names of signals, whose numbers depend on the architecture."""

from ..auditlog.strings import words
from ..core.architectures import SIGNALS

_SPARC = words("""
    HUP INT QUIT ILL TRAP ABRT EMT FPE KILL BUS SEGV SYS PIPE ALRM TERM URG STOP TSTP CONT CHLD
    TTIN TTOU IO XCPU XFSZ VTALRM PROF WINCH PWR USR1 USR2
""")
_MIPS = words("""
    HUP INT QUIT ILL TRAP ABRT EMT FPE KILL BUS SEGV SYS PIPE ALRM TERM USR1 USR2 CHLD PWR WINCH
    URG IO STOP TSTP CONT TTIN TTOU VTALRM PROF XCPU XFSZ
""")
_PA_RISC = words("""
    HUP INT QUIT ILL TRAP ABRT STKFLT FPE KILL BUS SEGV XCPU PIPE ALRM TERM USR1 USR2 CHLD PWR
    VTALRM PROF IO WINCH STOP TSTP CONT TTIN TTOU URG XFSZ SYS
""")
_BY_MACHINE = {2: _SPARC, 43: _SPARC, 0x9026: _SPARC, 8: _MIPS, 15: _PA_RISC}


def name(arch: int, number: int) -> str | None:
    """A real-time signal has only its number, as in SIG34."""
    names = _BY_MACHINE.get(arch & 0xFFFF, SIGNALS)
    return f"SIG{names[number - 1] if number <= len(names) else number}" if number else None
