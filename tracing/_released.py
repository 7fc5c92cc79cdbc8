"""The single steps of the following, under the names that release 0.1.0 had for them.

Each hands its work to the C. The project itself uses none of them.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol

from ..auditlog.strings import Strings, Task, decode, encode, fields, readable
from . import _auxiliary, _processes
from ._calls import Call
from ._descriptors import Kind as Kind
from ._descriptors import Mark as Mark
from ._descriptors import Target as Target
from ._follower import follower, steps

NOTHING, UNKNOWN = Target(), Target(mark=Mark.UNKNOWN)


class Moment(NamedTuple):
    """An event's place in the log, in its thread and in time."""

    line: int
    tid: int
    bind: int
    seq: int
    time: int
    latest: int
    position: int = 0
    """In the kernel's order, if that is not its line."""


class Change(NamedTuple):
    at: Moment
    target: Target | None
    """None closes the descriptor."""
    close_on_exec: bool | None = None
    held: bool = False


def _change(told: tuple[Any, ...]) -> Change:
    at, target, *rest = told
    return Change(Moment(*at), target and Target(*target), *rest)


def doubted(target: Target) -> Target:
    return target._replace(mark=Mark.DOUBTFUL) if target.mark == Mark.FOLLOWED else target


class Descriptors:
    def __init__(self, now: dict[int, Change] | None = None) -> None:
        self.table = steps.new_table()
        for number, change in (now or {}).items():
            self.set(number, change)

    @property
    def bound(self) -> bool:
        return steps.is_bound(self.table)

    @bound.setter
    def bound(self, bound: bool) -> None:
        steps.is_bound(self.table, bound)

    def copy(self, for_exec: bool = False) -> "Descriptors":
        copy = Descriptors()
        copy.table = steps.new_table(self.table, for_exec)
        return copy

    def current(self, number: int) -> Change:
        return _change(steps.current(self.table, number))

    def numbers(self) -> list[int]:
        return steps.numbers(self.table)

    def target(self, change: Change) -> Target:
        return Target(*steps.file_after(self.table, change))

    def set(self, number: int, change: Change) -> None:
        steps.change(self.table, "set", number, change)

    def open(self, number: int, change: Change) -> None:
        steps.change(self.table, "open", number, change)

    def close(self, number: int, at: Moment, held: bool = False) -> None:
        steps.change(self.table, "close", number, Change(at, None, None, held))

    def held(self, number: int, at: Moment, stepped: int) -> list[Change]:
        return list(map(_change, steps.held(self.table, number, at, stepped)))

    def forget(self, line: int) -> None:
        steps.forget_before(self.table, line)


@dataclass(slots=True, eq=False)
class Process(_processes.Process):
    ended: int | None = None
    descriptors: Descriptors = field(default_factory=Descriptors)
    pipes: int = 0


class Fork(NamedTuple):
    parent_pid: int | None
    line: int
    time: int
    shares_descriptors: bool


class Processes:
    def __init__(self) -> None:
        self.all: list[Any] = []
        self.live: dict[tuple[int, int | None], Process] = {}
        self._strings = Strings()
        self._follower = follower(self._strings)
        self._found = _processes.Processes(self._follower, self._strings)

    def foresee(self, boot: int, pid: int, fork: Fork) -> None:
        parent = -1 if fork.parent_pid is None else fork.parent_pid
        steps.foresee(self._follower, boot, pid, parent, *fork[1:])

    def forked(self, parent: Process, pid: int, line: int) -> None:
        steps.forked(self._follower, parent.number, pid, line)

    def find(self, boot: int, task: Task, at: Moment, execs: bool) -> Process:
        if (known := self.live.get((boot, task.pid))) and known.ended is not None:
            steps.ended(self._follower, known.number, known.ended)
        spelled = b"pid=%a ppid=%a comm=%s exe=%s" % (
            *task[:2],
            encode(task.comm),
            encode(task.exe),
        )
        number, table = steps.find(self._follower, boot, self._strings.add(spelled), at, execs)
        numbers = range(len(self.all) + 1, self._follower.count_processes() + 1)
        self.all += (new := [Process(each, boot, 0, "named", 0, 0) for each in numbers])
        process: Process = self.all[number - 1]
        for each in (*new, process):
            self._found.describe(each, self.all)
        self.live |= {(boot, each.pid): each for each in new}
        process.descriptors.table = table
        return process


class Made(NamedTuple):
    """A call as it was made."""

    call: Call
    values: Sequence[int | None]
    """a0 to a3, and the result."""
    text: bytes | None
    at: Moment
    file: int = 0

    def plain(self) -> tuple[Any, ...]:
        known = sum(1 << bit for bit, value in enumerate(self.values) if value is not None)
        values = [value or 0 for value in self.values]
        return self.call, values, known, self.text or b"", self.at, self.file

    def descriptor(self, index: int | None) -> int | None:
        value = None if index is None else self.values[index]
        return None if value is None else (value + (1 << 31)) % (1 << 32) - (1 << 31)

    def flags(self) -> int | None:
        return steps.read_call(self.plain())[0]

    def closes_on_exec(self) -> bool | None:
        return steps.read_call(self.plain())[1]

    def may_write(self) -> bool:
        return steps.read_call(self.plain())[2]

    def command(self) -> int | None:
        return steps.read_call(self.plain())[3]


def apply(made: Made, succeeded: bool, process: Process, target: Target, strings: Strings) -> None:
    owner = process.descriptors.table, process.pid, process.pipes
    process.pipes = steps.apply(follower(strings), made.plain(), succeeded, *owner, target)


class Item(Protocol):
    """A file, as a PATH record has it."""

    name: bytes
    device: bytes
    inode: bytes


class Paths:
    def __init__(self, strings: Strings) -> None:
        self._follower = follower(strings)

    def resolve(self, item: Item, base: Target | bytes) -> Target:
        """`base` is a directory descriptor's target, or the working directory as written."""
        return Target(*steps.resolve_name(self._follower, item.name, item.device, item.inode, base))


def task(text: bytes) -> bytes:
    """Who caused an event that is no syscall, spelled as a SYSCALL record would."""
    return steps.task_in(follower(Strings()), text)


def judged_path(text: bytes) -> bytes | None:
    return decode(steps.judged_in(text)) or None


def number(text: bytes | None, kind: bytes, name: bytes, base: int = 10) -> int | None:
    try:
        return int(fields(_auxiliary.bodies(text or b"", kind)[0])[name][:20], base)
    except (LookupError, ValueError):
        return None


def names(text: bytes) -> tuple[str | None, str | None]:
    """Of the login user and the present one."""
    enrichment = b"".join(text.partition(b"\x1d")[1:]).partition(b"\n")[0]
    login, user = (readable(_auxiliary.user(field, enrichment)) for field in (b"AUID", b"UID"))
    return login or None, user or None
