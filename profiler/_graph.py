"""Gives an automaton the edges that a recording only happened to lack, and keeps it unambiguous."""

from collections import defaultdict
from collections.abc import Mapping
from itertools import groupby

from ..core import native
from ..core.template import END, EXIT, Choices, Step, Template
from . import values
from ._media import Medium
from .evidence import Evidence, Sequence
from .signatures import Role, on_descriptor, roles

_USUAL, _SELDOM = 0.9, 1 / 3
"""Of the working iterations. A step that they seldom have belongs to a side job."""
_MAX_JOBS = 16
_BURST, _GROWTH = 16, 4
"""Messages may come so many at once, or so many times as many as were seen."""


def carries_messages(template: Template, step: Step, medium: Medium) -> bool:
    return medium.has_messages and roles(template.abi, step.nr)[EXIT] in (Role.SENT, Role.RECEIVED)


def burst(most: int) -> int:
    return min(max(_BURST, _GROWTH * most), native.MAX_LENGTH)


def _join(template: Template, source: int, target: int) -> None:
    successors = template.successors(source)
    if target not in successors and len(successors) < native.MAX_FAN_OUT:
        successors.append(target)


def _chain_jobs(template: Template, paths: list[list[int]], usual: set[int]) -> None:
    """Side jobs that were seen at one place in the loop can fall due together."""
    places: dict[tuple[int, int], set[tuple[int, ...]]] = defaultdict(set)
    for path in paths:
        parts = [tuple(part) for _, part in groupby([END, *path, END], usual.__contains__)]
        for at in range(1, len(parts), 2):
            places[parts[at - 1][-1], parts[at + 1][0]].add(parts[at])
    for jobs in places.values():
        firsts = sorted({job[0] for job in jobs})
        if len(firsts) <= _MAX_JOBS:
            for job in sorted(jobs):
                for first in firsts:
                    if first not in job:
                        _join(template, job[-1], first)


def loosen(
    template: Template,
    evidence: Evidence,
    sequences: list[Sequence],
    numbers: Mapping[int, int],
    is_steady: bool,
) -> None:
    """`numbers` has the template's number for each step of the evidence."""
    usual, bursts = {END}, 0
    for step, number in numbers.items():
        if not number:
            continue
        it, medium = template.steps[number], evidence.media[step]
        if evidence.shares[step] >= _SELDOM:
            usual.add(number)
        regular = is_steady and evidence.shares[step] >= _USUAL and it.most == max(it.least, 1)
        if carries_messages(template, it, medium) and not regular:
            it.least, it.most = 1, burst(it.most)
            bursts = max(bursts, it.most)
            _join(template, number, number)
    template.length += 2 * bursts
    _chain_jobs(template, [[numbers[step] for step in it.steps] for it in sequences], usual)


def _without(choices: Choices, taken: Choices) -> Choices:
    left = list(choices or ((0, values.LARGEST),))
    for low, high in taken:
        parts = [part for a, b in left for part in ((a, min(b, low - 1)), (max(a, high + 1), b))]
        left = [(a, b) for a, b in parts if a <= b]
    return tuple(left) or choices


def separate(template: Template) -> None:
    """A step with no file accepts any. So one that names a file leaves its rivals their numbers."""
    for source in (END, *template.steps):
        rivals = [template.steps[number] for number in template.successors(source) if number]
        for unnamed in (step for step in rivals if not step.file):
            field = 0 if on_descriptor(template.abi, unnamed.nr) else EXIT
            for step in rivals:
                if step.file and step.nr == unnamed.nr and unnamed.values[field]:
                    step.values[field] = _without(step.values[field], unnamed.values[field])
