"""What the profiler found in a thread, in the terms of the paper's Table 2 and equations 1 to 6."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from ..auditlog.events import NS_PER_S
from ..auditlog.strings import readable
from ..core import native
from .build import Learned
from .evidence import Edge, Evidence

_RUN_RECORD_BYTES = 165
_EXACT_BYTES_PER_EVENT = 1.5
_RUN_SECONDS = 0.92 * native.DEFAULT_AGE_MS / 1000
_ENDING = 0.1
"""The share of the iterations that counts as the end of the recording."""


@dataclass(frozen=True)
class Prediction:
    """For each of stock audit, match, hp and exact."""

    records: dict[str, int]
    bytes: dict[str, int]

    def reduction(self, mode: str) -> float:
        return 1 - self.bytes[mode] / self.bytes["stock"]


@dataclass(frozen=True)
class ThreadReport:
    thread: str
    exe: str
    template: str | None
    events: int
    iterations: int
    """The paper's I: steady iterations that have any work. The next two are len(s_i) and p_i."""
    lengths: list[int]
    probabilities: list[float]
    startup_events: int
    """The paper's f."""
    idle_iterations: int
    damaged_iterations: int
    vague_iterations: int
    new_sequences_at_end: int
    new_transitions_at_end: int
    steps: int
    template_bytes: int
    thread_bytes: int
    """Of each bound thread, besides its ring."""
    predicted: Prediction
    seen_too_little: list[str] = field(default_factory=list)


def _predict(evidence: Evidence, learned: Learned | None) -> Prediction:
    table, shapes = evidence.table, evidence.iterations.shapes
    chosen = learned.chosen if learned else []
    accepted = table[table["steady"] & table["sequence"].isin(chosen)]
    sizes = np.array(evidence.recording.sizes)
    stock = int(np.bincount(shapes, minlength=len(sizes)) @ sizes)

    uses = evidence.uses[evidence.uses["sequence"].isin(chosen)]
    is_full = np.isin(evidence.step_of_shape[uses["shape"].to_numpy()], list(evidence.full))
    reduced = int(uses["n"][~is_full].sum())
    saved = sum(evidence.sequences[number].saving for number in chosen)
    slots = accepted["time"] // int(_RUN_SECONDS * NS_PER_S)
    runs = len(pd.DataFrame({"thread": accepted["thread"], "slot": slots}).drop_duplicates())

    kept, kept_bytes = len(shapes) - reduced, stock - saved
    hp = kept_bytes + runs * (_RUN_RECORD_BYTES + saved // max(reduced, 1))
    return Prediction(
        {
            "stock": len(shapes),
            "match": kept + len(accepted),
            "hp": kept + runs,
            "exact": kept + runs,
        },
        {
            "stock": stock,
            "match": kept_bytes + len(accepted) * _RUN_RECORD_BYTES,
            "hp": min(hp, stock),
            "exact": min(hp + int(reduced * _EXACT_BYTES_PER_EVENT), stock),
        },
    )


def _new_transitions(evidence: Evidence, sequences: "pd.Series[int]", ending: int) -> int:
    def edges(numbers: "pd.Series[int]") -> set[Edge]:
        known = (evidence.sequences.get(number) for number in numbers.unique().tolist())
        return {edge for sequence in known if sequence for edge in sequence.edges}

    return len(edges(sequences.iloc[ending:]) - edges(sequences.iloc[:ending]))


def describe(evidence: Evidence, learned: Learned | None) -> ThreadReport:
    table = evidence.table
    # As in the paper, a boundary is no part of a sequence.
    table = table.assign(calls=evidence.iterations.fingerprints(evidence.steps, skip=1))
    steady = table[table["steady"]]
    working = steady[steady["work"] > 0].sort_values("time", kind="stable")
    found = working.groupby("calls", sort=False)["work"].agg(["first", "size"])
    found = found.sort_values("size", ascending=False, kind="stable")
    ending = len(working) - int(len(working) * _ENDING)
    memory = learned.compiled.native.memory() if learned else None
    return ThreadReport(
        thread=readable(evidence.recording.program.thread),
        exe=readable(evidence.recording.program.exe),
        template=learned.compiled.template.name if learned else None,
        events=len(evidence.steps),
        iterations=len(working),
        lengths=found["first"].tolist(),
        probabilities=(found["size"] / max(len(working), 1)).tolist(),
        startup_events=int(table["length"][table["startup"]].sum()),
        idle_iterations=len(steady) - len(working),
        damaged_iterations=int((table["damaged"] & ~table["startup"]).sum()),
        vague_iterations=int(table["vague"].sum()),
        new_sequences_at_end=int((~working["calls"].duplicated()).iloc[ending:].sum()),
        new_transitions_at_end=_new_transitions(evidence, working["sequence"], ending),
        steps=len(learned.compiled.template.steps) if learned else 0,
        template_bytes=memory.template if memory else 0,
        thread_bytes=memory.thread if memory else 0,
        predicted=_predict(evidence, learned),
    )
