"""What a recording showed too little of for its template to be trusted."""

from collections import Counter

from ..core.template import EXIT, Template, Window
from . import values
from .build import Learned
from .evidence import Evidence
from .signatures import Role, on_descriptor, roles
from .timing import MIN_SAMPLES, Method, Policy

_LISTED = 6


def _some(items: list[str]) -> str:
    more = f" and {len(items) - _LISTED} more" if len(items) > _LISTED else ""
    return ", ".join(items[:_LISTED]) + more


def unnamed(template: Template) -> list[str]:
    """The steps that go by a descriptor's number."""
    return [
        step.label or str(number)
        for number, step in template.steps.items()
        if on_descriptor(template.abi, step.nr)
        and not step.file
        and any(low <= values.LARGEST for low, _ in step.values[0])
    ]


def of_numbers(template: Template) -> list[str]:
    if not (steps := unnamed(template)):
        return []
    return [
        f"the log cannot name the files of {_some(steps)}, so those steps go by descriptors'"
        " numbers, which can differ at the next start. Record the program from its start"
    ]


def find(evidence: Evidence, learned: Learned, policy: Policy) -> list[str]:
    template, found = learned.compiled.template, []
    seen: Counter[int] = Counter()
    for number in sorted(learned.chosen, key=lambda it: -evidence.sequences[it].iterations):
        sequence = evidence.sequences[number]
        seen.update(dict.fromkeys(sequence.steps, sequence.iterations))
    # Both are in the order in which the sequences bring the steps.
    counts = list(zip(template.steps.values(), seen.values(), strict=True))
    if rare := [f"{step.label} ({count})" for step, count in counts if count < values.ENOUGH]:
        found.append(f"steps seen in fewer than {values.ENOUGH} iterations: {_some(rare)}")
    silent = [
        step.label
        for step in template.steps.values()
        if roles(template.abi, step.nr)[EXIT] in (Role.RECEIVED, Role.SENT)
        and step.values[EXIT]
        and step.values[EXIT][-1][1] <= 0
    ]
    if silent:
        found.append(f"no data ever went through {_some(silent)}, so any will be a deviation")
    works = any(evidence.shares.values()) and not evidence.recording.lacks_tid
    if works and policy.method != Method.NONE and template.duration == Window():
        found.append(f"its timing is not checked: a bound needs {MIN_SAMPLES} iterations with work")
    return found
