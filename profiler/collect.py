"""Boils logs down to what learning needs: a few bytes for each event."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..auditlog.accounting._order import in_order
from ..auditlog.events import ALL_KNOWN, Events, Flag, Indices, Mask, Rows, codes, firsts, groups
from ..auditlog.log import Log
from ..auditlog.reduced._records import EllipsisRecord
from ..auditlog.reduced._runs import Timing
from ..auditlog.writer import Writer
from ..core.syscalls import ABIS, Abi
from ..core.template import EXIT, FIELDS, Step, Template, signed
from ..tracing import _folds
from ..tracing._tracer import Tracer
from . import _conditions, _files, _patterns, boundaries
from ._programs import DELETED, Program, Programs
from .signatures import roles


class Shape(NamedTuple):
    """An event, with the values that are never learned set to 0."""

    nr: int
    values: tuple[int, ...]
    address: bytes
    plain: bool
    """A run could give back all its records."""
    file: bytes = b""
    """The name of what it acted on, if the log tells."""


class Use(NamedTuple):
    """Calls of one kind that a thread made on one file."""

    boot: int
    thread: int
    nr: int
    descriptor: int
    name: bytes
    instance: int
    """Tells apart the files of one name. It is 0 where the log does not."""


class Trait(IntEnum):
    FIRST = 1
    BOUNDARY = 2
    VAGUE = 4  # from a run that left out its values and time
    COARSE = 8  # has no precise time
    UNTIMED = 16  # is first, but it is not known when the boundary was
    BOUND = 32


TRACE = np.dtype(
    [("time", "i8"), ("seq", "u4"), ("serial", "u4"), ("idle", "u4"), ("shape", "i4"), ("is", "u1")]
)


@dataclass
class Recording:
    """Of all the threads, in all the boots, that one template would bind to."""

    program: Program
    abi: Abi
    boundaries: tuple[int, ...]
    shapes: dict[Shape, int] = field(default_factory=dict)
    sizes: list[int] = field(default_factory=list)
    """Bytes of log that an event of each shape takes."""
    traces: dict[tuple[int, int], list[Rows]] = field(default_factory=dict)
    """By boot and thread."""
    lacks_tid: bool = False
    told_durations: list[int] = field(default_factory=list)
    told_periods: list[int] = field(default_factory=list)
    """Microseconds that records of runs and deviations state, where events have no times."""
    conditions: list[Step] = field(default_factory=list)
    """More boundaries, as a Template has them."""
    uses: dict[Use, tuple[int, int]] = field(default_factory=dict)
    """The times of the first and the last."""
    bindings: Counter[tuple[int, int]] = field(default_factory=Counter)
    """Events, by boot and binding."""
    containers: Counter[bytes] = field(default_factory=Counter)
    """Events, where the log tells their container."""
    processes: set[tuple[int, int | None, int | None]] = field(default_factory=set)
    """The boot, the pid and the parent of each."""


@dataclass
class Collection:
    recordings: dict[Program, Recording] = field(default_factory=dict)
    unsupported: set[int] = field(default_factory=set)
    """Architectures that the kernel side does not know."""
    missing_serials: dict[int, list[tuple[int, int]]] = field(default_factory=dict)
    """By boot."""
    clock_steps: dict[int, list[tuple[int, int]]] = field(default_factory=dict)
    """By boot: what the wall clock said before each, and after it."""
    span: int = 0
    """Of the longest boot, in ns."""


class _Collector:
    def __init__(self, log: Log, boundary_names: Sequence[str], known: Sequence[Template]) -> None:
        self.result = Collection()
        self._log = log
        self._writer = Writer(log.strings, log.catalogue)
        self._boundary_names = boundary_names
        self._known = {Program.of(template): template for template in known}
        self._programs = Programs(log.strings, lambda program: not known or program in self._known)
        self._timing_deviations: list[tuple[int, EllipsisRecord]] = []

    def _recording(self, program: Program) -> Recording:
        if program not in self.result.recordings:
            abi = ABIS[program.arch]
            extra, conditions = _conditions.parse(self._boundary_names, abi)
            if known := self._known.get(program):
                extra, conditions = known.boundaries, list(known.conditions)
            self.result.recordings[program] = Recording(program, abi, extra, conditions=conditions)
        return self.result.recordings[program]

    def _plain(self, abi: Abi, events: Events) -> Mask:
        plain = events.has(Flag.PLAIN)
        if len(opens := np.flatnonzero(abi.plain_opens(events["nr"], events["value"]))):
            plain[opens] = _files.of(events.take(opens), abi, self._log.strings)[2]
        return plain

    def _shapes(self, recording: Recording, events: Events, names: Indices) -> NDArray[np.int32]:
        strings, calls = self._log.strings, codes(events["nr"])
        numbers = events["nr"][firsts(calls)]
        learned = np.array([roles(recording.abi, nr) for nr in numbers.tolist()], bool)
        if recording.program in self._known:
            # A template that was written by hand may constrain anything.
            learned |= _constrained(self._known[recording.program], numbers)
        columns = [*(events["value"] * learned[calls]).T, events["nr"], events["address"]]
        columns += self._plain(recording.abi, events), names
        group = codes(*columns)
        samples = firsts(group)

        ids, new = [], []
        rows = zip(samples, *(column[samples].tolist() for column in columns), strict=True)
        for index, *values, nr, address, plain, name in rows:
            values[EXIT] = signed(values[EXIT])
            saddr = bytes.fromhex(strings[address].decode())
            shape = Shape(nr, tuple(values), saddr, plain, _patterns.usable(strings[name]))
            if shape not in recording.shapes:
                new.append(index)
            ids.append(recording.shapes.setdefault(shape, len(recording.shapes)))
        examples = events.take(np.array(new, np.intp))
        recording.sizes += map(len, self._writer.render(examples, examples["serial"].tolist()))
        return np.asarray(np.array(ids, np.int32)[group])

    def _note_uses(self, recording: Recording, events: Events, names: Indices) -> None:
        strings, which = self._log.strings, np.flatnonzero(names)
        opens = recording.abi.opens(events["nr"])
        descriptor = np.where(opens, events["value"][:, EXIT], events["value"][:, 0])
        # What has no path is told from the next of its kind by the call that made it.
        pathless = [it for it in pd.unique(names).tolist() if not strings[it].startswith(b"/")]
        instance = np.where(np.isin(names, pathless), events["opened"], events["inode"])
        who = events["boot"], strings.threads(events)
        columns = [it[which] for it in (*who, events["nr"], descriptor, names, instance)]
        group = codes(*columns)
        times = pd.Series(events["time"][which]).groupby(group).agg(["min", "max"]).to_numpy()
        samples = zip(*(column[firsts(group)].tolist() for column in columns), strict=True)
        for sample, (first, last) in zip(samples, times.tolist(), strict=True):
            use = Use(*sample)._replace(name=_patterns.usable(strings[sample[4]]))
            if use.name:
                recording.uses[use] = recording.uses.get(use, (first,))[0], last

    def _note_owners(self, recording: Recording, events: Events) -> None:
        columns = events["boot"], events["bind"], events["task"]
        group = codes(*columns)
        samples = (column[firsts(group)].tolist() for column in columns)
        for boot, bind, text, count in zip(*samples, np.bincount(group).tolist(), strict=True):
            task = self._log.strings.task(text)
            recording.processes.add((boot, task.pid, task.ppid))
            recording.bindings[boot, bind] += count

    def _add_program(self, recording: Recording, events: Events) -> None:
        abi, strings = recording.abi, self._log.strings
        marks = boundaries.find(events, abi, recording.boundaries, recording.conditions, strings)
        succeeded = events.has(Flag.FINISHED) & ~events.has(Flag.FAILED)
        has_file = abi.on_descriptor(events["nr"]) | (abi.opens(events["nr"]) & succeeded)
        names = (events["name"] * has_file).astype(np.intp)
        self._note_uses(recording, events, names)
        self._note_owners(recording, events)
        trace = np.zeros(len(events), TRACE)
        for name in ("time", "seq", "serial"):
            trace[name] = events[name]
        trace["idle"] = marks.idle
        trace["shape"] = self._shapes(recording, events, names)
        unknown = events.has(Flag.RECONSTRUCTED) & (events["known"] != ALL_KNOWN)
        for trait, where in (
            (Trait.FIRST, marks.first),
            (Trait.BOUNDARY, marks.boundary),
            (Trait.VAGUE, unknown | events.has(Flag.BOUNDED)),
            (Trait.BOUND, events["bind"] != 0),
            (Trait.COARSE, ~events.has(Flag.PRECISE)),
            (Trait.UNTIMED, events.has(Flag.FIRST) & ~events.has(Flag.IDLE)),
        ):
            trace["is"] |= where * np.uint8(trait)

        for thread, which in groups(self._log.strings.threads(events)):
            key = int(events["boot"][which[0]]), thread
            recording.traces.setdefault(key, []).append(trace[which])
        recording.lacks_tid |= bool((marks.first & (events["tid"] == 0)).any())

    def _note_others(self, events: Events) -> None:
        """Keep what tells of timing, and the serials whose SYSCALL record is missing."""
        for text, row in zip(events.texts, events.rows, strict=True):
            if row["title"] and not row["flags"] & Flag.ELLIPSIS:
                serials = self.result.missing_serials.setdefault(int(row["boot"]), [])
                serials.append((int(row["serial"]),) * 2)
            elif row["flags"] & Flag.ELLIPSIS and b'us" expected=' in text:
                self._timing_deviations.append((int(row["boot"]), EllipsisRecord(text)))

    def add(self, batch: Events) -> None:
        self._note_others(batch.take(~batch.has(Flag.SYSCALL)))
        tasks = batch["task"]
        parts: dict[Program, list[Indices]] = {}
        for stretch in sorted(self._programs.follow(batch), key=lambda it: tasks[it.rows[0]]):
            program = stretch.program
            if not self._known:
                # A new template is for the next start, and that is from the file now in its place.
                program = program._replace(exe=program.exe.removesuffix(DELETED))
            parts.setdefault(program, []).append(stretch.rows)
        for program, rows in parts.items():
            if program.arch in ABIS:
                events = batch.take(np.sort(np.concatenate(rows), kind="stable"))
                self._add_program(self._recording(program), events)
            else:
                self.result.unsupported.add(program.arch)

    def add_timing(self, timing: Timing) -> None:
        if timing.longest or timing.longest_period:
            recording = self._recording(
                Program.of(self._log.catalogue.templates[timing.hash].template)
            )
            recording.told_durations.append(timing.longest)
            recording.told_periods += filter(None, {timing.shortest_period, timing.longest_period})

    def finish(self) -> Collection:
        for index, boot in enumerate(self._log.boots.all):
            self.result.missing_serials.setdefault(index, []).extend(boot.gaps)
            steps = self._log.clock.steps.get(index, [])
            self.result.clock_steps[index] = [(it.time - (it.size or 0), it.time) for it in steps]
            self.result.span = max(self.result.span, (boot.latest or 0) - (boot.earliest or 0))
        for recording in self.result.recordings.values():
            for binding, count in recording.bindings.items():
                if binding in self._log.catalogue.containers:
                    recording.containers[self._log.catalogue.containers[binding]] += count
        templates = {c.template.name: c.template for c in self._log.catalogue.templates.values()}
        for boot_index, record in self._timing_deviations:
            name = self._log.accounting.account(boot_index, record.number("bind")).template
            seen = record.fields.get(b"seen", b"").strip(b'"us')
            if name in templates and seen.isdigit() and len(seen) < 12:
                recording = self._recording(Program.of(templates[name]))
                of_period = record.text("reason") in ("early", "late")
                (recording.told_periods if of_period else recording.told_durations).append(
                    int(seen)
                )
        return self.result


def _constrained(template: Template, numbers: NDArray[np.uint32]) -> Mask:
    mask = np.zeros((len(numbers), len(FIELDS)), bool)
    for step in template.steps.values():
        mask[numbers == step.nr] |= np.array([bool(choices) for choices in step.values])
    return mask


def collect(
    log: Log, boundary_names: Sequence[str] = (), known: Sequence[Template] = ()
) -> Collection:
    """The threads of `known` templates are split at those templates' boundaries."""
    collector = _Collector(log, boundary_names, known)
    log.on_timing = collector.add_timing
    for batch in in_order(_folds.traced(log, Tracer(log)), log.strings, log.clock):
        collector.add(batch)
    return collector.finish()
