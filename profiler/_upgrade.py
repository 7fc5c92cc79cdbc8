"""Turns a template of version 1 into one of version 2, by a log in which its numbers held."""

import copy
from collections import defaultdict
from itertools import combinations

from ..core import native
from ..core.template import END, EXIT, Choices, Step, Template, allows
from . import _doubts, _graph, _keys, _matching, _patterns, _peers, _steps, values
from .build import container
from .collect import Recording, Shape
from .iterations import Iterations
from .signatures import Role, on_descriptor, roles
from .timing import Histogram, Policy

_OTHER_DESCRIPTORS: dict[str, tuple[int, ...]] = {
    **dict.fromkeys(("select", "_newselect", "pselect6", "pselect6_time64"), (0,)),
    **dict.fromkeys(("accept", "accept4", "dup", "socket"), (EXIT,)),
    **dict.fromkeys(("dup2", "dup3"), (1, EXIT)),
    "epoll_ctl": (2,),
}
"""The fields in which a call has a descriptor that is not its file."""


def _visits(recording: Recording, split: Iterations, old: Template) -> dict[int, set[Shape]]:
    """Each step's calls. Only an iteration that is accepted shows that the numbers still hold."""
    table = _matching.whole_iterations(split)
    visits: dict[int, set[Shape]] = defaultdict(set)
    for _, shapes in _matching.distinct(recording, split, table[~table["vague"]]):
        for number, shape in zip(_matching.walk(old, shapes) or (), shapes, strict=False):
            visits[number].add(shape)
    return visits


def _file(shapes: set[Shape], pattern: dict[bytes, bytes]) -> bytes:
    files = {pattern[shape.file] for shape in shapes}
    if len(files) < 2 or b"" in files:
        return min(files, default=b"")
    if not any(file.startswith(b"/") for file in files):
        is_socket = b"anonymous" not in files and all(
            native.name_matches(b"socket", f) for f in files
        )
        return b"socket" if is_socket else b"anonymous"
    return _patterns.covering(files)


def _name(template: Template, step: Step, file: bytes) -> None:
    abi, call = template.abi, template.abi.syscall_name(step.nr)
    for field in _OTHER_DESCRIPTORS.get(call, ()):
        step.values[field] = ()
    if roles(abi, step.nr)[EXIT] == Role.OPENED and any(high >= 0 for _, high in step.values[EXIT]):
        errors = [choice for choice in step.values[EXIT] if choice[1] < 0]
        file = b"" if errors else file
        step.values[EXIT] = () if file else values.merged([*errors, (0, values.LARGEST)])
    step.file = file
    if file and on_descriptor(abi, step.nr):
        step.values[0] = ()
    if step.address:
        step.address, step.host = _peers.generalised(call, [step.address])[step.address]


def _hold_opens(template: Template, visits: dict[int, set[Shape]]) -> None:
    abi, steps = template.abi, template.steps
    opening = [n for n, it in steps.items() if it.file and roles(abi, it.nr)[EXIT] == Role.OPENED]
    plain = [number for number in opening if all(shape.plain for shape in visits[number])]
    for number in plain[: native.MAX_OPENS]:
        steps[number].full = False
    for step in steps.values():
        if abi.syscall_name(step.nr) == "close" and (opens := _steps.opens_of(template, step.file)):
            step.full = any(it.full for it in opens)


def _meet(a: Choices, b: Choices) -> bool:
    return not (a and b) or any(allows(a, low) for low, _ in b) or any(allows(b, x) for x, _ in a)


def _rivals(template: Template) -> tuple[int, int] | None:
    """Two steps that only their numbers told apart, as those of two timers."""
    for source in (END, *template.steps):
        for first, second in combinations(sorted(filter(None, template.successors(source))), 2):
            a, b = template.steps[first], template.steps[second]
            same = (a.nr, a.file, a.address) == (b.nr, b.file, b.address)
            if same and all(map(_meet, a.values, b.values)):
                return first, second
    return None


def _leads(template: Template, source: int, target: int) -> bool:
    reached: set[int] = set()
    fresh = {source}
    while fresh := {n for it in fresh for n in template.successors(it)} - reached - {END}:
        reached |= fresh
    return target in reached


def _merge(template: Template, kept: int, dropped: int) -> None:
    both = _leads(template, kept, dropped) or _leads(template, dropped, kept)
    step, other = template.steps[kept], template.steps.pop(dropped)
    pairs = zip(step.values, other.values, strict=True)
    step.values = [a and b and values.merged([*a, *b]) for a, b in pairs]
    step.successors += other.successors
    step.full |= other.full
    for source in (END, *template.steps):
        targets = template.successors(source)
        targets[:] = dict.fromkeys(kept if target == dropped else target for target in targets)
    most = min(step.most + other.most, native.MAX_LENGTH) if both else max(step.most, other.most)
    step.least, step.most = max(min(step.least, other.least), int(most > 1)), most


def upgrade(
    recording: Recording, split: Iterations, old: Template, policy: Policy, remarks: list[str]
) -> tuple[Template, list[Histogram]]:
    """Its steps keep their numbers, and one that became part of another is left out."""
    if old.version > 1:
        remarks.append(f"it is of version {old.version} already")
        return old, []
    visits, abi = _visits(recording, split, old), old.abi
    numbered = [n for n, it in old.steps.items() if on_descriptor(abi, it.nr) and it.values[0]]
    if numbered and not any(visits[number] for number in numbered):
        remarks.append("left as it is: it accepts no work in this log, so its numbers do not hold")
        return old, []

    new, pattern = copy.deepcopy(old), _keys.patterns(recording)
    new.version, new.container = native.TEXT_VERSION, container(recording)
    for number, step in new.steps.items():
        if not visits[number] and number in numbered:
            visits[number] = {it for it in recording.shapes if _matching.accepts(step, it)}
        any_file = on_descriptor(abi, step.nr) and number not in numbered
        _name(new, step, b"" if any_file else _file(visits[number], pattern))
    _hold_opens(new, visits)
    _graph.separate(new)
    while pair := _rivals(new):
        remarks.append(
            " and ".join(old.steps[n].label or str(n) for n in pair) + " are one step now"
        )
        visits[pair[0]] |= visits[pair[1]]
        _merge(new, *pair)

    files = _steps.Files(recording)
    for number, step in new.steps.items():
        files.fit(step)
        step.descriptors = min(step.descriptors, len({it.values[0] for it in visits[number]}))
    remarks.append(f"{sum(bool(step.file) for step in new.steps.values())} steps name their files")
    remarks += _doubts.of_numbers(new)
    return new, []
