"""How many one-step mutations of recorded iterations become deviations.

Each mutation changes one event, drawn at random from those that reduce, in an iteration of its
own. The logs must audit their boundaries.
"""

import argparse
import random
import re
import tempfile
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ellipsis_audit.analysis import diff
from ellipsis_audit.auditlog.events import Events, Flag, Indices, Mask, groups
from ellipsis_audit.auditlog.log import Log
from ellipsis_audit.auditlog.writer import Writer
from ellipsis_audit.cli.terminal import print_table
from ellipsis_audit.core.native import Mode
from ellipsis_audit.core.syscalls import ABIS
from ellipsis_audit.core.template import EXIT, Compiled, Step, is_pinned, signed
from ellipsis_audit.tracing._tracer import Tracer

from .common import reduced, templates_from, two_logs

KINDS = ("descriptor", "syscall", "pinned value", "dropped", "burst", "swapped file")
_CALLS = ("read", "write", "pread64", "pwrite64", "sendto", "recvfrom", "ioctl", "lseek")
_SPARE, _SWAPPER = 1000, 1 << 22
"""A descriptor and a thread id that no program has."""


@dataclass(frozen=True)
class Outcome:
    made: Counter[str]
    caught: Counter[str]
    comparison: diff.Comparison
    bystanders: int
    """Iterations that were not changed, and that deviate only since others were."""


class _Reduction:
    """A log's syscalls, each with what became of it in exact mode."""

    def __init__(self, path: Path, templates: list[Compiled]) -> None:
        self.log, self.reduced = Log([path]), reduced(path, templates, Mode.EXACT)
        again = Log([self.reduced])
        self.events = self._syscalls(Events.join(list(Tracer(self.log).traced())))
        back = self._syscalls(Events.join(list(again.events())))
        order: Indices = np.empty(len(back), np.intp)
        order[np.argsort(self.events["tid"], kind="stable")] = np.argsort(
            back["tid"], kind="stable"
        )
        back = back.take(order)

        self.steps: list[Step | None] = [
            again.catalogue.steps[s] if s else None for s in back["step"]
        ]
        self.first: Mask = back.has(Flag.FIRST)
        used = self.events["value"][:, 0][~self.first & (self.events["task"] != 0)]
        self.descriptors: set[int] = set(used[used < _SPARE].tolist())
        self.of_step = {
            id(again.catalogue.steps[step]): set(back["value"][which, 0].tolist())
            for step, which in groups(back["step"].astype(np.int64))
        }
        self.iteration: Indices = np.zeros(len(back), np.intp)
        """The index of the first event of each event's iteration."""
        for _, which in groups(back["tid"].astype(np.int64)):
            self.iteration[which] = np.maximum.accumulate(
                np.where(self.first[which], which, which[0])
            )
        accounts = again.accounting.accounts.values()
        deviations = {(account.bind, seq) for account in accounts for seq in account.deviations}
        numbers = zip(back["bind"].tolist(), back["seq"].tolist(), strict=True)
        self.deviates: Mask = np.array([number in deviations for number in numbers])

    @staticmethod
    def _syscalls(events: Events) -> Events:
        return events.take(events.has(Flag.SYSCALL))


def _respell(event: Events) -> None:
    """An open's records are written from their text."""
    row, text = event.rows[0], event.texts[0]
    values = {b"a%d" % field: b"%x" % value for field, value in enumerate(row["value"][:EXIT])}
    values |= {b"syscall": b"%d" % row["nr"], b"exit": b"%d" % signed(int(row["value"][EXIT]))}
    for name, value in values.items() if text else ():
        text = re.sub(rb" %s=\S+" % name, b" %s=%s" % (name, value), text, count=1)
    event.texts[0] = text


def _swaps(base: _Reduction, index: int, chance: random.Random) -> Events | None:
    """Another thread's calls: two put another file under the descriptor, and one undoes that."""
    events, strings = base.events, base.log.strings
    row, abi = events.rows[index], ABIS[int(events["arch"][index])]
    if not abi.on_descriptor(events["nr"][index : index + 1])[0]:
        return None
    mine = events.take(slice(max(0, index - 200), index))
    mine = mine.take((mine["process"] == row["process"]) & mine.has(Flag.PLAIN))
    own, numbers = int(row["value"][0]), mine["value"][:, 0]
    others = set(numbers[(mine["inode"] != 0) & (mine["name"] != row["name"])].tolist())
    others -= {own, *numbers[abi.closes(mine["nr"])].tolist()}
    if not others:
        return None
    other = chance.choice(sorted(others))
    swaps = events.take(np.full(3, index))
    swaps["task"][:] = strings.add(re.sub(rb" comm=\S+", b' comm="swapper"', strings[row["task"]]))
    swaps["nr"][:], swaps["tid"][:] = abi.syscall_number("dup3"), _SWAPPER
    swaps["value"][:] = [(a, b, 0, 0, b) for a, b in ((own, _SPARE), (other, own), (_SPARE, own))]
    swaps["address"][:], swaps.texts[:] = 0, None
    swaps["flags"][:] &= ~np.uint16(Flag.FAILED)
    return swaps


def _mutate(kind: str, base: _Reduction, index: int, chance: random.Random) -> Events | None:
    """What is to stand in the event's place. None if it cannot have this mutation."""
    event, step = base.events.take(np.array([index])), base.steps[index]
    row, abi = event.rows[0], ABIS[int(event["arch"][0])]
    assert step
    if kind == "swapped file":
        swaps = _swaps(base, index, chance)
        return swaps and Events.join([swaps.take(slice(2)), event, swaps.take(slice(2, 3))])
    if kind == "descriptor":
        # To close another would make every later call on that one deviate too.
        if not abi.on_descriptor(event["nr"])[0] or abi.closes(event["nr"])[0]:
            return None
        # One that the program really uses is harder to tell than a wild one.
        # One that this very step uses, as of a second timer, would make no mutation at all.
        others = base.descriptors - base.of_step[id(step)]
        row["value"][0] = chance.choice(sorted(others))
    elif kind == "syscall":
        row["nr"] = chance.choice([n for n in map(abi.syscall_number, _CALLS) if n != row["nr"]])
    elif kind == "pinned value":
        pinned = [field for field in range(1, 5) if is_pinned(step.values[field])]
        if not pinned:
            return None
        row["value"][chance.choice(pinned)] ^= 1
    _respell(event)
    return event.take(np.zeros({"dropped": 0, "burst": step.most + 1}.get(kind, 1), np.intp))


def measure(log: Path, templates: list[Compiled], each: int, seed: int = 1) -> Outcome:
    chance = random.Random(seed)
    base = _Reduction(log, templates)
    candidates = [i for i, step in enumerate(base.steps) if step and not base.first[i]]
    chance.shuffle(candidates)

    changes: dict[int, Events] = {}
    kinds: dict[int, str] = {}
    for index in candidates:
        kind, iteration = KINDS[len(kinds) % len(KINDS)], int(base.iteration[index])
        if iteration not in kinds and (new := _mutate(kind, base, index, chance)) is not None:
            changes[index], kinds[iteration] = new, kind
        if len(kinds) == each * len(KINDS):
            break

    parts: list[Events] = []
    start, copies = 0, np.ones(len(base.events), np.intp)
    for index, new in sorted(changes.items()):
        parts += base.events.take(slice(start, index)), new
        start, copies[index] = index + 1, len(new)
    events = Events.join([*parts, base.events.take(slice(start, None))])
    events["seq"][:] = 0
    events["flags"][:] &= ~np.uint16(Flag.FIRST)
    mutated = log.with_suffix(".mutated")
    writer = Writer(base.log.strings, base.log.catalogue)
    mutated.write_bytes(b"".join(writer.render(events, range(1, len(events) + 1), remark=True)))

    after = _Reduction(mutated, templates)
    deviates = after.deviates[np.minimum(np.cumsum(copies) - copies, len(events) - 1)]
    caught = Counter(kind for first, kind in kinds.items() if deviates[first])
    bystanders = set(np.flatnonzero(deviates & base.first & ~base.deviates).tolist()) - set(kinds)
    truth = Log([mutated])
    comparison = diff.compare(truth, Log([after.reduced], strings=truth.strings))
    return Outcome(Counter(kinds.values()), caught, comparison, len(bystanders))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("logs", type=Path, nargs="+", help="LEARN and TRY, or one log to halve")
    parser.add_argument("--each", type=int, default=400, help="mutations of each kind")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        learn_from, log = two_logs(options.logs, Path(scratch))
        outcome = measure(log, templates_from(learn_from), options.each)
    rows = [(kind, outcome.made[kind], outcome.caught[kind]) for kind in KINDS]
    rows.append(("all", outcome.made.total(), outcome.caught.total()))
    print_table(
        ["mutation", "made", "deviations", "share"],
        ([kind, made, caught, f"{caught / made:.1%}"] for kind, made, caught in rows),
    )
    comparison = outcome.comparison
    print(f"{outcome.bystanders} other iterations became deviations")
    print(f"exact: {comparison.differences} differences, {comparison.inexact} inexact events")


if __name__ == "__main__":
    main()
