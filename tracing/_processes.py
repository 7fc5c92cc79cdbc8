"""Tells processes apart, through forks, execs and the reuse of their ids."""

from collections import deque
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from ..auditlog.strings import Task
from ._descriptors import Descriptors, Moment

Origin = Literal["fork", "exec", "seen", "named"]
"""Seen ones were running before their first event. Named ones are only some process's ppid."""


@dataclass(slots=True, eq=False)
class Process:
    """One program in one process: an exec begins another."""

    number: int
    boot: int
    pid: int
    origin: Origin
    line: int
    time: int
    ppid: int | None = None
    exe: bytes | None = None
    comm: bytes | None = None
    parent: "Process | None" = None
    previous: "Process | None" = None
    ended: int | None = None
    descriptors: Descriptors = field(default_factory=Descriptors)
    pipes: int = 0
    uid: int | None = None
    arch: int = 0
    events: int = 0
    namespace: int = 0
    """Of its pids. 0 is the host's, as far as the log shows."""
    namespace_of_children: int = 0
    births: list["_Child"] = field(default_factory=list)
    """Its latest forks whose children have not been seen."""
    pidfd_child: int = 0


class Fork(NamedTuple):
    parent_pid: int | None
    line: int
    time: int
    shares_descriptors: bool
    new_namespace: bool = False
    may_be_thread: bool = False


class _Child(NamedTuple):
    fork: Fork
    parent: Process
    descriptors: Descriptors
    pid: int


_BIRTHS, _SOON = 8, 10**9


class Processes:
    def __init__(self) -> None:
        self.all: list[Process] = []
        """In order of their numbers, which count from 1."""
        self.live: dict[tuple[int, int | None], Process] = {}
        self.expected: set[tuple[int, int | None]] = set()
        """The ids that a fork has given out, or is about to be logged as having given."""
        self._coming: dict[tuple[int, int | None], list[Fork]] = {}
        self._born: dict[tuple[int, int | None], _Child] = {}
        self._coming_of: dict[tuple[int, int | None], deque[tuple[int, Fork]]] = {}
        self.ids: dict[tuple[int, int, int], int] = {}
        """The host's pid for a thread's id, or for an id in a namespace."""
        self.namespaces = 0
        self.before_exec: Descriptors | None = None

    def foresee(self, boot: int, pid: int, fork: Fork) -> None:
        """A child can be logged before the call that made it, and after vfork always is."""
        self._coming.setdefault((boot, pid), []).append(fork)
        self.expected.add((boot, pid))
        self._coming_of.setdefault((boot, fork.parent_pid), deque()).append((pid, fork))

    def forked(self, parent: Process, pid: int, line: int) -> None:
        key = parent.boot, pid
        coming = self._coming.get(key, [])
        own = self._coming_of.get((parent.boot, parent.pid))
        unseen = own and own[0][1].line == line and own.popleft()
        if coming and coming[0].line == line:
            self._born[key] = self._child(parent, coming.pop(0), pid)
            if unseen:
                parent.births = [*parent.births[1 - _BIRTHS :], self._born[key]]

    def new_namespace(self) -> int:
        self.namespaces += 1
        return self.namespaces

    def contain(self, process: Process) -> None:
        if not process.namespace:
            process.namespace = process.namespace_of_children = self.new_namespace()

    def _adopt(self, boot: int, task: Task, at: Moment) -> _Child | None:
        """In a PID namespace a fork returns another id than the log's."""
        parent, pid = self.live.get((boot, task.ppid)), task.pid or 0
        if not parent:
            return None

        def fits(inner: int, fork: Fork) -> bool:
            soon = at.time - fork.time <= _SOON and not fork.may_be_thread
            return bool(parent.namespace) or inner < parent.pid < pid or (soon and inner < pid)

        fitting = [child for child in parent.births if fits(child.pid, child.fork)]
        recent = [child for child in fitting if at.time - child.fork.time <= _SOON]
        own = self._coming_of.get((boot, parent.pid))
        if not recent and own and own[0][1].time <= at.latest and fits(*own[0]):
            inner, fork = own.popleft()
            child = self._child(parent, fork, inner)
        elif fitting:
            child = recent[0] if recent else fitting[-1]
            parent.births = [other for other in parent.births if other is not child]
        else:
            return None
        if child.pid < parent.pid < pid:
            self.contain(parent)
        if parent.namespace:
            self.ids[boot, parent.namespace, child.pid] = pid
        return child

    def by_id(self, caller: Process, number: int) -> int | None:
        """The host's pid for an id that a process gave as an argument."""
        if caller.namespace:
            return self.ids.get((caller.boot, caller.namespace, number))
        known = self.live.get((caller.boot, number))
        if known and known.ended is None:
            return number
        return self.ids.get((caller.boot, 0, number), number)

    def named(self, boot: int, pid: int, at: Moment) -> Process:
        return self.live.get((boot, pid)) or self._add(boot, pid, "named", at.line, at.time)

    @staticmethod
    def _child(parent: Process, fork: Fork, pid: int) -> _Child:
        own = parent.descriptors
        return _Child(fork, parent, own if fork.shares_descriptors else own.copy(), pid)

    def _claim_birth(self, key: tuple[int, int | None], task: Task, at: Moment) -> _Child | None:
        """In a PID namespace a fork returns another id than the log's, so the parent must fit."""
        child, coming = self._born.pop(key, None), self._coming.get(key)
        if child and child.parent.pid != task.ppid:
            orphan = child.parent.exe == task.exe and key not in self.live
            child = child if orphan else None
        parent = self.live.get((key[0], task.ppid))
        begun = coming and coming[0].parent_pid == task.ppid and coming[0].time <= at.latest
        if not child and parent and coming and begun:
            child = self._child(parent, coming.pop(0), task.pid or 0)
            own = self._coming_of.get((key[0], task.ppid))
            if own and own[0][1] is child.fork:
                own.popleft()
        if child:
            child.parent.births = [other for other in child.parent.births if other is not child]
        if not coming:
            self._coming.pop(key, None)
            self.expected.discard(key)
        return child

    def _add(self, boot: int, pid: int, origin: Origin, line: int, time: int) -> Process:
        process = Process(len(self.all) + 1, boot, pid, origin, line, time)
        self.all.append(process)
        self.live[boot, pid] = process
        return process

    def find(self, boot: int, task: Task, at: Moment, execs: bool) -> Process:
        """The process of an event. An exec's is the one that it begins."""
        pid, exe = task.pid or 0, task.exe.removesuffix(b" (deleted)")
        key = boot, pid
        child = self._claim_birth(key, task, at) if key in self.expected else None
        known = None if child else self.live.get(key)
        if known and known.ended is not None and at.time > known.ended:
            known = None
        if not child and (not known or known.exe is None):
            child = self._adopt(boot, task, at)
        self.before_exec = None
        named = self.live.get(key) if child else None
        if named and (named.exe is not None or not child or named.line < child.fork.line):
            named = None
        if child and not execs and named:
            process, named.origin = named, "fork"
            process.line, process.time = child.fork.line, child.fork.time
            process.descriptors = child.descriptors
        elif known and known.exe is None and not execs and not child:
            process, known.origin = known, "seen"
        elif known and known.exe == exe and not execs:
            return known
        elif known and at.bind and not execs and known.previous and known.previous.exe == exe:
            return known.previous
        elif child and not execs:
            process = self._add(boot, pid, "fork", child.fork.line, child.fork.time)
            process.descriptors = child.descriptors
        else:
            process = self._add(boot, pid, "exec" if execs else "seen", at.line, at.time)
            if known and (task.ppid in (known.ppid, 1) or known.ppid is None):
                process.previous, process.parent = known, known.parent
            process.previous = process.previous or named
            if source := child or process.previous:
                self.before_exec = source.descriptors
                process.descriptors = source.descriptors.copy(for_exec=True)

        process.exe, process.comm, process.ppid = exe, task.comm, task.ppid
        process.uid = task.uid
        if child:
            process.parent = child.parent
        elif task.ppid and task.ppid != pid and not process.parent:
            parent = self.live.get((boot, task.ppid))
            process.parent = parent or self._add(boot, task.ppid, "named", at.line, at.time)
        if not child and (earlier := process.previous):
            process.namespace = earlier.namespace
            process.namespace_of_children = earlier.namespace_of_children
        elif process.parent:
            new = child and child.fork.new_namespace
            within = self.new_namespace() if new else process.parent.namespace_of_children
            process.namespace = process.namespace_of_children = within
            if within != process.parent.namespace:
                self.ids.setdefault((boot, within, 1), pid)
        return process
