"""Makes a template that accepts some of a thread's sequences."""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass

from ..core import native
from ..core.compiler import _printer
from ..core.syscalls import Abi
from ..core.template import END, FIELDS, Compiled, Template
from . import _graph, _pace, _steps, values
from ._keys import StepKey
from .collect import Recording
from .evidence import Edge, Evidence
from .timing import MIN_SAMPLES, Histogram, Policy, Samples

_LABEL = 27
"""It leaves room for a number that tells two apart."""


@dataclass(frozen=True)
class Learned:
    text: str
    compiled: Compiled
    chosen: list[int]
    """The sequences that it was made from."""


def new_label(abi: Abi, key: StepKey, template: Template) -> str:
    """Such as write-pwm0-enable; or write3, for a write to descriptor 3."""
    name = abi.syscall_name(key.nr)
    if key.file:
        request = f"-{key.selection[0] & 0xFFFF:x}" if name == "ioctl" and key.selection else ""
        ending = b" ".join(key.file.removeprefix(b"/dev/").split(b"/")[-2:]).decode("latin-1")
        words = re.findall(r"\w+", ending, re.ASCII)
        while len(words) > 1 and len("-".join([name, *words]) + request) > _LABEL:
            del words[0]
        stem = "-".join([name, *words])[: _LABEL - len(request)] + request
    elif name in ("open", "openat"):
        stem = f"{name}-failed" if key.failed else name
    else:
        selection = "-".join(_printer.number(value) for value in key.selection)
        stem = (name + ("-" if name[-1].isdigit() and selection else "") + selection)[:_LABEL]
    taken = {step.label for step in template.steps.values()}
    label, count = stem, 1
    while label in taken:
        count += 1
        label = f"{stem}.{count}"
    return label


def container(recording: Recording) -> bytes:
    """Where most of its events were made; or anywhere, if the log does not tell."""
    name = next(iter(recording.containers.most_common(1)), (b"*",))[0]
    return name if name[:1] in (b"", b"/") and len(name) < native.PATH_SIZE else b"*"


def histograms(durations: Samples, periods: Samples) -> list[Histogram]:
    pairs = ("duration", durations), ("period", periods)
    return [Histogram.of(what, samples) for what, samples in pairs if len(samples) >= MIN_SAMPLES]


def _seen_values(evidence: Evidence, chosen: list[int]) -> dict[int, list[Counter[int]]]:
    seen: defaultdict[int, list[Counter[int]]] = defaultdict(lambda: [Counter() for _ in FIELDS])
    uses = evidence.uses[evidence.uses["sequence"].isin(chosen)]
    for shape, count in evidence.shape_counts(uses).items():
        counters = seen[int(evidence.step_of_shape[shape])]
        for counter, value in zip(counters, evidence.shapes[shape].values, strict=True):
            counter[value] += count
    return seen


def build(evidence: Evidence, chosen: list[int], name: str, policy: Policy) -> Learned:
    """Raises InputError if they make more than a template can hold."""
    recording = evidence.recording
    sequences = sorted((evidence.sequences[n] for n in chosen), key=lambda s: -s.iterations)
    edges: Counter[Edge] = Counter()
    tallies: defaultdict[int, Counter[int]] = defaultdict(Counter)
    for sequence in sequences:
        for edge, count in Counter(sequence.edges).items():
            edges[edge] += count * sequence.iterations
        for step, count in Counter(sequence.steps).items():
            tallies[step][count] += sequence.iterations

    template = Template(name, recording.program.exe, recording.program.thread, recording.abi)
    template.version, template.container = native.TEXT_VERSION, container(recording)
    made = {evidence.keys[step].nr for step in tallies}
    template.boundaries = recording.boundaries
    template.conditions = [it for it in recording.conditions if it.nr in made]
    # Steps come in the order of the most frequent sequence, so the usual path reads straight down.
    numbers = {step: number for number, step in enumerate((END, *tallies))}
    seen, files = _seen_values(evidence, chosen), _steps.Files(recording)
    for step, tally in tallies.items():
        key = evidence.keys[step]
        new = _steps.make(recording.abi, key, seen[step], evidence.media[step])
        files.fit(new)
        new.label, new.full = new_label(recording.abi, key, template), step in evidence.full
        new.least, new.most = values.occurrences(min(tally), max(tally), tally.total())
        template.steps[numbers[step]] = new
    for (source, target), _ in edges.most_common():
        template.successors(numbers[source]).append(numbers[target])
    template.length = 2 * max(len(sequence.steps) for sequence in sequences)

    pace = _pace.Pace(evidence)
    _graph.loosen(template, evidence, sequences, numbers, pace.is_steady)
    _graph.separate(template)
    template.length = min(template.length, native.MAX_LENGTH)
    for number in numbers.values():
        usual = _printer.usual_successors(template, number)
        if set(usual) == set(template.successors(number)):
            template.successors(number)[:] = usual

    durations, periods = evidence.times(chosen)
    template.duration, template.period = pace.windows(policy, durations, periods)

    iterations = sum(sequence.iterations for sequence in sequences)
    thread = _printer.quoted(recording.program.thread)
    remark = [f"Learned from {iterations:,} iterations of {thread}."]
    remark += map(str, histograms(durations, periods))
    notes = {
        numbers[step]: f"in {tally.total():,}"
        for step, tally in tallies.items()
        if tally.total() < iterations / 2
    }
    text = _printer.text(template, "\n".join(remark), notes)
    return Learned(text, Compiled.from_text(text.encode(), name), chosen)
