"""What each kind of deviation cost a log, and the change that would accept it.

A deviation costs the events of its iteration, since none of them is expected.
"""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from math import inf
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..auditlog.accounting._order import WINDOW
from ..auditlog.events import Flag, groups
from ..auditlog.folded import Folded
from ..auditlog.log import Log
from ..auditlog.strings import decode, fields, readable
from ..core import native

MAX_KINDS = 100
_VALUES_SHOWN, _UNSETTLED = 8, 50_000
_RECORD = re.compile(
    rb' ellipsis="deviation"(?: tid="\d+")? bind="(\d{1,9})" first="(\d{1,18})" at="\d+"'
    rb' (reason="[^\x1d\n\0]*)'
)
_NUMBER = re.compile(rb'"(-?\d{1,20})(?:us)?"')
_OF_CALLS = (b'"syscall"', b'"missing"', b'"extra"')
_OF_EDGES = (b'"bind"', b'"unbind"', b'"flush"')


@dataclass(frozen=True)
class DeviationCost:
    template: str
    reason: str
    step: str | None
    field: str | None
    seen: list[str]
    """The costliest values first."""
    events: int
    events_in_full: int
    iterations: int
    cause: str
    change: str


@dataclass
class _Binding:
    deviations: dict[int, int] = field(default_factory=dict)
    """By an iteration's first number: which fields its record has."""
    stretches: list[NDArray[np.int64]] = field(default_factory=list)
    """Of unexpected events: the first number, whether it begins an iteration, events, in full."""
    totals: dict[int, NDArray[np.int64]] = field(default_factory=dict)
    """Of earlier deviations, by their fields: events, those in full, and iterations."""

    def add(self, stretches: NDArray[np.int64]) -> None:
        self.stretches.append(stretches)
        if sum(map(len, self.stretches)) > _UNSETTLED:
            numbers, begins = np.concatenate(self.stretches).T[:2]
            old = numbers[(begins != 0) & (numbers < stretches[-1, 0] - WINDOW)]
            self.settle(old.max(initial=0))

    def settle(self, until: float = inf) -> None:
        """Move into the totals the iterations before the one that begins at this number."""
        firsts = np.array(sorted(first for first in self.deviations if first < until), np.int64)
        found = np.tile([0, 0, 1], (len(firsts), 1))
        stretches = np.concatenate([np.empty((0, 4), np.int64), *self.stretches])
        self.stretches = [stretches[stretches[:, 0] >= until]]
        stretches = stretches[stretches[:, 0] < until]
        starts = np.union1d(np.r_[0, firsts], stretches[stretches[:, 1] != 0, 0])
        start = starts[np.searchsorted(starts, stretches[:, 0], "right") - 1]
        told = np.isin(start, firsts)
        np.add.at(found[:, :2], np.searchsorted(firsts, start[told]), stretches[told, 2:])
        texts = np.array([self.deviations.pop(first) for first in firsts.tolist()], np.int64)
        for number, which in groups(texts):
            self.totals[number] = self.totals.get(number, 0) + found[which].sum(axis=0)


class _Kind(NamedTuple):
    template: str
    reason: bytes
    step: bytes
    field: bytes
    call: tuple[bytes, bytes]
    unnamed: bool


@dataclass
class _Tally:
    events: Counter[bytes] = field(default_factory=Counter)
    """By the record's fields."""
    in_full: int = 0
    iterations: int = 0


def _kind(template: str, text: bytes) -> _Kind:
    names = b"reason", b"step", b"field", b"seen", b"file"
    reason, step, which, seen, file = (fields(text).get(name, b"") for name in names)
    call = (seen, file) if reason in _OF_CALLS else (b"", b"")
    return _Kind(template, reason, step, which, call, reason == b'"file"' and not decode(seen))


def _covering(kind: _Kind, texts: list[bytes]) -> bytes:
    """The costliest one's fields, with the number or numbers that stand for all of them."""
    matches = [_NUMBER.fullmatch(fields(text).get(b"seen", b"")) for text in texts]
    numbers = sorted({int(match[1]) for match in matches if match})
    if not matches[0] or kind.reason in (b'"address"', b'"file"'):
        return texts[0]
    if not kind.field:
        seen = b"%dus" % numbers[0 if kind.reason in (b'"early"', b'"fast"') else -1]
    elif len(numbers) > _VALUES_SHOWN:
        seen = b"%d..%d" % (numbers[0], numbers[-1])
    else:
        seen = b"|".join(b"%d" % number for number in numbers)
    return texts[0].replace(b" seen=" + matches[0][0], b' seen="%s"' % seen, 1)


def _describe(kind: _Kind, tally: _Tally) -> DeviationCost:
    texts = [text for text, _ in tally.events.most_common()]
    remedy = native.find_remedy(_covering(kind, texts))
    seen = dict.fromkeys(native.find_remedy(text).seen for text in texts[:_VALUES_SHOWN])
    return DeviationCost(
        template=kind.template,
        reason=readable(decode(kind.reason)),
        step=readable(decode(kind.step)) or None,
        field=readable(decode(kind.field)) or None,
        seen=list(filter(None, seen)),
        events=tally.events.total(),
        events_in_full=tally.in_full,
        iterations=tally.iterations,
        cause=remedy.cause,
        change=remedy.change,
    )


class Costs:
    """Give it each event of a log once."""

    def __init__(self, log: Log) -> None:
        self._log = log
        self._texts: dict[bytes, int] = {}
        self._bindings: dict[tuple[int, int], _Binding] = defaultdict(_Binding)

    def add(self, folded: Folded) -> None:
        rows = folded.rows
        ours = np.flatnonzero(rows.has(Flag.ELLIPSIS))
        for text, boot in zip(rows.texts[ours], rows["boot"][ours].tolist(), strict=True):
            if match := _RECORD.search(text):
                number = self._texts.setdefault(match[3], len(self._texts))
                self._bindings[boot, int(match[1])].deviations[int(match[2])] = number

        unexpected = (rows["bind"] != 0) & (rows["seq"] != 0) & ~rows["expected"]
        events = np.flatnonzero(folded.each(unexpected))
        row = folded.row[events]
        for key, which in groups((rows["boot"].astype(np.int64) << 32 | rows["bind"])[row]):
            which = which[np.argsort(folded.seq[events[which]], kind="stable")]
            seq, first = folded.seq[events[which]], rows.has(Flag.FIRST)[row[which]]
            at = np.flatnonzero(first | (np.diff(seq, prepend=-1) != 1))
            in_full = np.add.reduceat(~rows.packed[row[which]], at, dtype=int)
            stretches = np.column_stack([seq[at], first[at], np.diff(at, append=len(seq)), in_full])
            self._bindings[divmod(key, 1 << 32)].add(stretches)

    def costliest(self) -> list[DeviationCost]:
        """What a binding's two ends cost is left out, unless nothing between them was expected."""
        texts = list(self._texts)
        tallies: dict[_Kind, _Tally] = defaultdict(_Tally)
        for key, binding in self._bindings.items():
            account = self._log.accounting.accounts.get(key)
            binding.settle()
            for number in sorted(binding.totals):
                events, in_full, iterations = binding.totals[number].tolist()
                kind = _kind((account and account.template) or "", texts[number])
                if not (account and account.expected and kind.reason in _OF_EDGES):
                    tally = tallies[kind]
                    tally.events[texts[number]] += events
                    tally.in_full += in_full
                    tally.iterations += iterations
        ranked = sorted(tallies, key=lambda kind: -tallies[kind].events.total())
        return [_describe(kind, tallies[kind]) for kind in ranked[:MAX_KINDS]]
