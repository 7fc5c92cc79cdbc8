"""Logs in, templates out."""

import posixpath
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace

from ..auditlog.log import Log
from ..auditlog.strings import readable
from ..core import native
from . import _conditions, _doubts, _obstacles, _waits, iterations, report, select
from ._obstacles import WORTH_MENTIONING
from ._programs import Program
from .build import Learned
from .collect import Collection as Recordings
from .collect import Recording, collect
from .evidence import Evidence
from .report import ThreadReport
from .timing import Policy

_LISTS_THE_RULES = re.compile(rb"(/usr(/local)?)?/sbin/auditctl(\.distrib.*)?|.*/ellipsis-rules")
"""These are in every recording, and their loop over the rules is no workload."""


@dataclass
class Profile:
    templates: dict[str, Learned] = field(default_factory=dict)
    threads: list[ThreadReport] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


def _name(program: Program, taken: Collection[str]) -> str:
    def word(text: bytes) -> str:
        return re.sub(r"[^A-Za-z0-9_.+-]|^[.-]", "_", text.decode("latin-1"))[:20] or "_"

    thread = word(program.thread)
    qualified = f"{word(posixpath.basename(program.exe))}.{thread}"
    names = [thread, qualified, *(f"{qualified}.{n}" for n in range(2, len(taken) + 3))]
    unavailable = {"all", *(name.lower() for name in taken)}
    return next(name for name in names if name.lower() not in unavailable)


def _title(program: Program) -> str:
    return f"{readable(program.thread)} ({readable(program.exe)})"


def _obstacle(recording: Recording, collection: Recordings) -> str | None:
    """A thread that waits for a timer, a device or a peer is given its boundary on the way."""
    if obstacle := _obstacles.of_processes(recording, collection):
        return obstacle
    waits = _waits.find(recording)
    for wait in waits:
        if wait.is_sure and len(recording.conditions) < native.MAX_BOUNDARIES:
            _waits.adopt(recording, wait)
    return _obstacles.of_loop(recording, waits)


def _cautions(thread: ThreadReport, evidence: Evidence) -> list[str]:
    found = []
    if thread.damaged_iterations:
        found.append(f"{thread.damaged_iterations:,} iterations were left out: records are lost")
    if thread.vague_iterations:
        found.append(
            f"{thread.vague_iterations:,} iterations were left out: match and hp keep too little"
            " to learn from, except with --update or --retime"
        )
    if overlong := int(
        (evidence.table["length"][evidence.table["steady"]] > native.MAX_LENGTH).sum()
    ):
        found.append(f"{overlong:,} iterations have more than {native.MAX_LENGTH:,} events")
    durations = evidence.table["duration"][evidence.table["steady"]]
    if (slow := int((durations > native.DEFAULT_AGE_MS * 1000).sum())) > durations.count() / 100:
        found.append(
            f"{slow:,} iterations outlast the default max-age of {native.DEFAULT_AGE_MS} ms, and"
            " would be deviations: raise that, or name a call within them with --boundary"
        )
    if thread.new_sequences_at_end:
        found.append(
            f"new sequences were still appearing when the recording ended: in its last tenth,"
            f" {thread.new_sequences_at_end}, with {thread.new_transitions_at_end} new transitions"
        )
    if len(containers := evidence.recording.containers) > 1:
        names = ", ".join(readable(name) or "the host" for name, _ in containers.most_common())
        found.append(f"it ran in more than one place, and binds only in the first: {names}")
    return found


def profile(
    log: Log,
    policy: Policy | None = None,
    budget: int | None = None,
    boundaries: Sequence[str] = (),
) -> Profile:
    """Each of `boundaries` is a syscall, which conditions may follow as in a template."""
    _conditions.check(boundaries)
    collection, policy = collect(log, boundaries), policy or Policy()
    result = Profile()
    for arch in sorted(collection.unsupported):
        result.warnings.append(f"programs of arch={arch:x} cannot be reduced, and were left out")

    threads: dict[str, Evidence] = {}
    counts = {
        program: _obstacles.count(recording)[0]
        for program, recording in collection.recordings.items()
        if not _LISTS_THE_RULES.fullmatch(program.exe)
    }
    for program in sorted(filter(counts.get, counts), key=lambda program: -counts[program]):
        recording = collection.recordings[program]
        if not (obstacle := _obstacle(recording, collection)):
            evidence = Evidence(recording, iterations.split(recording, collection))
            threads[_name(program, threads)] = evidence
        elif counts[program] >= WORTH_MENTIONING:
            result.warnings.append(f"{_title(program)} gets no template: {obstacle}")

    obstacles = {name: _obstacles.of_sequences(evidence) for name, evidence in threads.items()}
    learnable = {name: evidence for name, evidence in threads.items() if not obstacles[name]}
    result.templates = select.choose(learnable, policy, budget)
    for name, evidence in threads.items():
        if obstacles[name] and len(evidence.steps) < WORTH_MENTIONING:
            continue
        learned = result.templates.get(name)
        doubts = _doubts.find(evidence, learned, policy) if learned else []
        result.threads.append(replace(report.describe(evidence, learned), seen_too_little=doubts))
        cautions = _cautions(result.threads[-1], evidence) + doubts
        if learned:
            left = evidence.sequences.keys() - learned.chosen
            if count := sum(evidence.sequences[number].iterations for number in left):
                cautions.append(f"{count:,} iterations do not fit, and may be deviations")
            cautions += _doubts.of_numbers(learned.compiled.template)
        else:
            cautions.append(f"it gets no template: {obstacles[name] or 'it does not fit'}")
        result.warnings += (f"{_title(evidence.recording.program)}: {c}" for c in cautions)

    if any(evidence.recording.lacks_tid for evidence in threads.values()):
        result.warnings.append(
            "this log is from a stock kernel: threads were told apart only by name, and no timing"
            " was learned. Profile again with 'auditctl --ellipsis-mode profile' before you fly"
        )
    return result
