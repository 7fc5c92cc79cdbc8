"""Why a thread can have no template."""

from ..core import native
from ._waits import Wait
from .collect import Collection, Recording, Trait
from .evidence import Evidence
from .values import ENOUGH

WORTH_MENTIONING = 100
"""Events. Every log has short-lived programs that make fewer."""
_MAX_EXE, _MAX_THREAD = 255, 15
_SEVERAL = 4
_BRIEF_NS, _BRIEF = 250_000_000, 0.02
"""A thread that lives less than this, and this share of the log, is a command and not a loop."""


def count(recording: Recording) -> tuple[int, int]:
    """Its events, and how many of them begin an iteration."""
    parts = [part for trace in recording.traces.values() for part in trace]
    return sum(map(len, parts)), sum(int((part["is"] & Trait.FIRST).sum()) for part in parts)


def _longest_loop(recording: Recording) -> int:
    """In ns: the longest life among its threads that have enough iterations, or else 0."""
    lives = (
        int(trace[-1]["time"][-1] - trace[0]["time"][0]) + 1
        for trace in recording.traces.values()
        if sum(int((part["is"] & Trait.FIRST).sum()) for part in trace) >= ENOUGH
    )
    return max(lives, default=0)


def of_processes(recording: Recording, collection: Collection) -> str | None:
    """A loop that is spread over many processes is in none of them."""
    if (longest := _longest_loop(recording)) > min(_BRIEF_NS, _BRIEF * collection.span):
        return None
    own = {(boot, pid) for boot, pid, _ in recording.processes}
    children = {
        (boot, pid)
        for other in collection.recordings.values()
        for boot, pid, parent in other.processes
        if (boot, parent) in own
    }
    if not longest and len(children) >= ENOUGH:
        return (
            f"it does its work, and its sleeping, in {len(children):,} processes that it starts."
            " A template follows one thread that lasts, and every fork and exec is logged in full."
            " Only a loop that stays in one process can be reduced"
        )
    if len(recording.traces) >= _SEVERAL:
        what = "processes" if len(own) >= _SEVERAL else "threads"
        return (
            f"it ran as {len(recording.traces):,} short-lived {what}. A template follows one thread"
            " that lasts"
        )
    return f"it lived for only {longest / 10**6:.0f} ms" if longest else None


def _no_boundary(recording: Recording, waits: list[Wait]) -> str:
    call = waits and recording.abi.syscall_name(waits[0].condition.nr)
    if not any(part["seq"].any() for trace in recording.traces.values() for part in trace):
        return (
            "this log shows only the sleeps that a rule selects. Record it in profile mode, or"
            " audit its sleeps, or name the call at which it waits with --boundary"
            f" {call or 'CALL'}"
        )
    if call:
        return (
            f"it spends {waits[0].share:.0%} of its time in or after {call}. If it waits there,"
            f" give --boundary {call}"
        )
    return (
        "it has no loop, or spins, or no rule selects the calls of its loop. If it has one, make a"
        " rule select a call of it, and name that with --boundary"
    )


def of_loop(recording: Recording, waits: list[Wait]) -> str | None:
    program, boundaries = recording.program, count(recording)[1]
    if boundaries < ENOUGH:
        lack = f"it has only {boundaries} iterations" if boundaries else "it has no boundary"
        return f"{lack}: {_no_boundary(recording, waits)}"
    if not program.exe.startswith(b"/") or b"\0" in program.exe + program.thread:
        return "the log does not name its executable"
    if len(program.exe) > _MAX_EXE or len(program.thread) > _MAX_THREAD:
        return f"its path is longer than {_MAX_EXE} bytes, or its name than {_MAX_THREAD}"
    return None


def of_sequences(evidence: Evidence) -> str | None:
    """A program that merely waits a few times is no loop."""
    counts = [sequence.iterations for sequence in evidence.sequences.values() if sequence.saving]
    if max(counts, default=0) >= ENOUGH // 2 or sum(counts) >= WORTH_MENTIONING:
        return None
    if evidence.sequences and not counts:
        calls = {evidence.recording.abi.syscall_name(evidence.keys[it].nr) for it in evidence.full}
        return f"all its calls are always logged in full: {', '.join(sorted(calls))}"
    table = evidence.table[evidence.table["whole"]]
    if not evidence.sequences and (table["length"] > native.MAX_LENGTH).any():
        return "its iterations are too long: name a call that it makes more often with --boundary"
    if not evidence.sequences and (table["damaged"] | table["vague"]).any():
        return "none of its iterations is whole in this log"
    return "too little of it repeats"
