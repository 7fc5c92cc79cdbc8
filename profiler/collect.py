"""Boils logs down to what learning needs: a few bytes for each event."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from functools import cache
from typing import NamedTuple

import numpy as np
import pandas as pd

from ..auditlog.events import ALL_KNOWN, Events, Flag, Indices, Rows, groups
from ..auditlog.log import Log
from ..auditlog.reduced._records import EllipsisRecord
from ..auditlog.reduced._runs import Timing
from ..auditlog.writer import Writer
from ..core.syscalls import ABIS, Abi
from ..core.template import EXIT, FIELDS, Template, signed
from . import boundaries
from ._programs import DELETED, Program, Programs
from .signatures import roles


class Shape(NamedTuple):
    """An event, with the values that are never learned set to 0."""

    nr: int
    values: tuple[int, ...]
    address: bytes
    plain: bool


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


@dataclass
class Collection:
    recordings: dict[Program, Recording] = field(default_factory=dict)
    unsupported: set[int] = field(default_factory=set)
    """Architectures that the kernel side does not know."""
    missing_serials: dict[int, list[tuple[int, int]]] = field(default_factory=dict)
    """By boot."""


@cache
def _learned(abi: Abi, nr: int) -> tuple[bool, ...]:
    return tuple(map(bool, roles(abi, nr)))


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
            numbers = map(abi.syscall_number, self._boundary_names)
            extra = tuple(nr for nr in numbers if nr is not None)
            if program in self._known:
                extra = self._known[program].boundaries
            self.result.recordings[program] = Recording(program, abi, extra)
        return self.result.recordings[program]

    def _shapes(self, recording: Recording, events: Events) -> np.typing.NDArray[np.int32]:
        numbers, which = np.unique(events["nr"], return_inverse=True)
        learned = np.array([_learned(recording.abi, nr) for nr in numbers.tolist()])[which]
        if recording.program in self._known:
            # A template that was written by hand may constrain anything.
            learned = learned | _constrained(self._known[recording.program], numbers)[which]
        frame = pd.DataFrame(events["value"] * learned, columns=list(FIELDS))
        frame = frame.assign(nr=events["nr"], address=events["address"])
        frame["plain"] = events.has(Flag.PLAIN)
        group = frame.groupby(list(frame.columns), sort=False).ngroup().to_numpy()
        firsts = np.unique(group, return_index=True)[1]

        ids, new = [], []
        for index, (*values, nr, address, plain) in zip(
            firsts, frame.iloc[firsts].itertuples(index=False), strict=True
        ):
            values[EXIT] = signed(values[EXIT])
            saddr = bytes.fromhex(self._log.strings[address].decode())
            shape = Shape(nr, tuple(values), saddr, plain)
            if shape not in recording.shapes:
                new.append(index)
            ids.append(recording.shapes.setdefault(shape, len(recording.shapes)))
        samples = events.take(np.array(new, np.intp))
        recording.sizes += map(len, self._writer.render(samples, samples["serial"].tolist()))
        return np.asarray(np.array(ids, np.int32)[group])

    def _add_program(self, recording: Recording, events: Events) -> None:
        marks = boundaries.find(events, recording.abi, recording.boundaries)
        trace = np.zeros(len(events), TRACE)
        for name in ("time", "seq", "serial"):
            trace[name] = events[name]
        trace["idle"] = marks.idle
        trace["shape"] = self._shapes(recording, events)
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


def _constrained(
    template: Template, numbers: np.typing.NDArray[np.uint32]
) -> np.typing.NDArray[np.bool_]:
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
    for batch in log.events():
        collector.add(batch)
    return collector.finish()
