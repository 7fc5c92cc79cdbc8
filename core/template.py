"""A template as Python objects, and its way to and from the compiled table."""

import hashlib
import struct
from dataclasses import dataclass, field, replace
from pathlib import Path

from . import native
from .errors import InputError
from .syscalls import ABIS, Abi

FIELDS = ("a0", "a1", "a2", "a3", "exit")
EXIT = FIELDS.index("exit")
END = 0
"""Steps count from 1. An edge to this number ends the iteration."""

Choices = tuple[tuple[int, int], ...]
"""The ranges, both ends included, that a value may be in. With none it is free."""


def signed(value: int) -> int:
    return value - (1 << 64) if value >= 1 << 63 else value


def allows(choices: Choices, value: int) -> bool:
    return not choices or any((value - low) % (1 << 64) <= high - low for low, high in choices)


def is_pinned(choices: Choices) -> bool:
    return len(choices) == 1 and choices[0][0] == choices[0][1]


@dataclass(frozen=True)
class Window:
    """Bounds on a time, in microseconds."""

    least: int = 0
    most: int = native.MAX_TIME_US


@dataclass
class Step:
    nr: int
    label: str = ""
    values: list[Choices] = field(default_factory=lambda: [()] * len(FIELDS))
    address: bytes | None = b""
    """Empty if the call has none, and None if it may have any."""
    least: int = 0
    most: int = 1
    full: bool = False
    successors: list[int] = field(default_factory=list)
    file: bytes = b""
    """A pattern for the name of what it acts on, or empty."""
    descriptors: int = 0
    """How many it holds on to, or 0 for any."""
    replaceable: bool = False
    host: bool = False
    """Of its address only the family and the host count, and the port unless that is 0."""


@dataclass
class Template:
    name: str
    exe: bytes
    thread: bytes
    abi: Abi
    start: list[int] = field(default_factory=list)
    steps: dict[int, Step] = field(default_factory=dict)
    duration: Window = Window()
    period: Window = Window()
    length: int = native.MAX_LENGTH
    boundaries: tuple[int, ...] = ()
    version: int = 1
    container: bytes = b""
    """From version 2 on: a pattern, or empty for the host."""
    conditions: list[Step] = field(default_factory=list)
    """Calls that are boundaries if their arguments and their file fit."""

    def successors(self, number: int) -> list[int]:
        return self.steps[number].successors if number else self.start


def _choices(index: int, ranges: bytes) -> Choices:
    def choice(low: int, span: int) -> tuple[int, int]:
        low = signed(low) if index == EXIT or low + span >= 1 << 64 else low
        return low, low + span

    return tuple(choice(low, span) for low, span in struct.iter_unpack("QQ", ranges))


def _step(found: native.Step) -> Step:
    return Step(
        nr=found.nr,
        label=found.label,
        values=[_choices(index, ranges) for index, ranges in enumerate(found.values)],
        address=None if found.any_address else found.address,
        least=found.least,
        most=found.most,
        full=found.full,
        successors=memoryview(found.edges).cast("H").tolist(),
        file=found.file,
        descriptors=found.descriptors,
        replaceable=found.replaceable,
        host=found.host,
    )


class Compiled:
    """A template in the form that the kernel takes and the log carries."""

    def __init__(self, table: bytes) -> None:
        """Raises ValueError if the kernel would refuse the table."""
        digest = hashlib.sha256(table).digest()[: native.HASH_SIZE]
        self.table = table
        self.hash = digest.hex()
        self.native = native.Table(table, digest)
        self.template = self._describe()

    @classmethod
    def from_text(cls, text: bytes, file: str | Path = "template") -> "Compiled":
        result = native.compile(text)
        if isinstance(result, native.Refusal):
            raise InputError(result.cause, file, result.line)
        return cls(result)

    def _describe(self) -> Template:
        found = self.native.describe()
        start, *steps = map(_step, found.steps)
        return Template(
            name=found.name,
            exe=found.exe,
            thread=found.thread,
            abi=ABIS[found.arch],
            start=start.successors,
            steps=dict(enumerate(steps, 1)),
            duration=Window(found.duration.least, found.duration.most),
            period=Window(found.period.least, found.period.most),
            length=found.length,
            boundaries=tuple(memoryview(found.boundaries).cast("I")),
            version=found.version,
            container=found.container,
            conditions=[replace(_step(it), most=1) for it in found.conditions],
        )
