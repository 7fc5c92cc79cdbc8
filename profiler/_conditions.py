"""Reads the boundaries that a user names, such as "futex" or "read file=timerfd"."""

from collections.abc import Sequence

from ..core import native
from ..core.errors import InputError
from ..core.syscalls import ABIS, Abi
from ..core.template import Compiled, Step


def _call(text: str) -> str:
    return next(iter(text.lower().split()), "")


def parse(texts: Sequence[str], abi: Abi) -> tuple[tuple[int, ...], list[Step]]:
    """As a Template has them. Calls that the architecture lacks are left out."""
    lines = ["ellipsis-template 2", "name a", "exe /a", "thread a", f"arch {abi.name}"]
    head = len(lines)
    mine = [text for text in texts if abi.syscall_number(_call(text)) is not None]
    lines += [*(f"boundary {text}" for text in mine), "sched_yield"]
    table = native.compile("\n".join(lines).encode(errors="surrogateescape"))
    if isinstance(table, native.Refusal):
        raise InputError(f"the boundary '{mine[table.line - head - 1]}': {table.cause}")
    template = Compiled(table).template
    return template.boundaries, template.conditions


def check(texts: Sequence[str]) -> None:
    for text in texts:
        if all(abi.syscall_number(_call(text)) is None for abi in ABIS.values()):
            raise InputError(f"the boundary '{_call(text)}' is not a syscall")
        if not text.isprintable():
            raise InputError(f"the boundary '{text}' is not one line of text")
    for abi in ABIS.values():
        parse(texts, abi)
