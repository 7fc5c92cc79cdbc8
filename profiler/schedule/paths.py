"""The most events that an accepted iteration can have."""

from collections import defaultdict
from collections.abc import Callable

from ...core.template import END, Step, Template


def _reachable(template: Template) -> dict[int, int]:
    """For each step, a bit for every step that can follow it in the same iteration."""
    reach = {
        number: sum(1 << to for to in set(step.successors) - {END})
        for number, step in template.steps.items()
    }
    for via in reach:
        for number, bits in reach.items():
            if bits >> via & 1:
                reach[number] = bits | reach[via]
    return reach


def longest(template: Template, counts: Callable[[Step], bool] = lambda _: True) -> int:
    """Of the events whose step counts. Every step on a cycle is taken as often as it may be."""
    reach = _reachable(template)
    # Steps that reach each other reach the same steps, if each counts as reaching itself.
    group = {number: bits | 1 << number for number, bits in reach.items()}
    members: dict[int, list[int]] = defaultdict(list)
    for number, key in group.items():
        members[key].append(number)

    best: dict[int, int] = {}
    for key in sorted(members, key=int.bit_count):
        steps = {number: template.steps[number] for number in members[key]}
        own = sum(s.most if reach[n] >> n & 1 else 1 for n, s in steps.items() if counts(s))
        later = {group[to] for step in steps.values() for to in step.successors if to != END}
        best[key] = own + max((best[other] for other in later - {key}), default=0)
    return min(template.length, max(best[group[first]] for first in template.start))
