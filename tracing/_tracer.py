"""Tells each event's process, and the file or peer that it acted on.

Events that are logged in full are followed one by one, but for mere repeats. So are the opens and
closes in runs and packs. Their other events change nothing, so each thread's are looked up
afterwards, a descriptor at a time.
"""

import json
import re
from bisect import bisect_right
from collections import Counter, deque
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..auditlog.events import ALL_KNOWN, EVENT, Events, Flag, Indices, codes, firsts, groups
from ..auditlog.input import _scanner
from ..auditlog.log import Log
from ..auditlog.strings import decode, encode, integer, readable
from . import _addresses, _auxiliary, _calls, _effects, _names, _paths
from ._calls import Action, Aim, Effect
from ._descriptors import NOTHING, UNKNOWN, Change, Descriptors, Kind, Mark, Moment, Target, doubted
from ._effects import Made
from ._processes import Fork, Process, Processes

_REMEMBERED = 500_000
"""For so many events, a descriptor's past is kept for held events that may still come."""
_AT_FDCWD = -100
_FAILED, _FINISHED, _SYSCALL = int(Flag.FAILED), int(Flag.FINISHED), int(Flag.SYSCALL)
_MARK = Target._fields.index("mark")
_MOMENT = Moment._fields[:-1]
_COLUMNS = ("flags", "boot", "task", "arch", "nr", "value", "known", "address", "file")
_PLACE = Target._fields[:-1]
_TRACED = ("process", "action", "other", *_PLACE, "target", "signal")
_RESULT = np.dtype([(name, EVENT[name]) for name in _TRACED])
_OF_PROCESS = re.compile(
    rb"/proc/(\d{1,9}|self|thread-self)(?:/task/\d{1,9})?(?:/(mem)|/fd/(\d{1,9}))?"
)
_MOST_TARGETS, _MOST_PATHS = 1024, 64
_NO_NAME = (b'""', b"(null)", b"")

Found = tuple[Target, int]
"""What was acted on, and the event's "other": a second path, or the candidates for the first."""


class _Item(NamedTuple):
    name: bytes
    device: bytes
    inode: bytes


class Tracer:
    def __init__(self, log: Log) -> None:
        self.processes = Processes()
        self._log, self._strings = log, log.strings
        self._address = cache(self._describe_address)
        self._resolve = _paths.Paths(log.strings).resolve
        self._told = _names.Names(log.strings).told
        self._bound: dict[int, Descriptors] = {}
        self._bound_pids: set[tuple[int, int | None]] = set()
        self._closes_audited: set[int] = set()
        self._past: deque[tuple[int, int]] = deque()
        self._count = 0

    def traced(self) -> Iterator[Events]:
        """As Log.expanded(), with the columns from "action" on filled in."""
        for events in self._log.expanded():
            if len(events):
                self.trace(events)
                yield events

    def trace(self, events: Events) -> None:
        """Fills those columns in, for the log's next events."""
        self._trace(events)
        self._forget(events)

    def look_up(self, events: Events) -> NDArray[np.int64]:
        """Trace afresh some routine events from runs, like those that trace() has just seen.

        Two that get the same number found their descriptor in the same state, as did all between.
        """
        witnesses = np.zeros(len(events), np.int64)
        for which in self._alike(events, np.arange(len(events))):
            first = events.rows[which[0]]
            call = _calls.by_number(int(first["arch"]), int(first["nr"]))
            if not first["address"] and call.descriptor is not None and first["known"] & 1:
                witnesses[which] = self._divide(events, which)
        self._doubt(events)
        self._heed_kernel(events)
        return witnesses

    def _trace(self, events: Events) -> None:
        chosen = (events["step"] == 0) & ~events.has(Flag.ELLIPSIS)
        alike = []
        for which in self._alike(events, np.flatnonzero(events["step"])):
            if _calls.by_number(*events.rows[which[0]][["arch", "nr"]].tolist()).effect:
                chosen[which] = True
            else:
                alike.append(which)
        chosen[[which[0] for which in alike]] = True
        repeats, originals = self._repeats(events)
        chosen[repeats] = False
        which = np.flatnonzero(chosen)
        followed = events.take(which)
        self._foresee(followed)
        found = np.array(list(self._follow(followed)), _RESULT)
        for name in ("task", "key", "flags", "arch"):
            events[name][which] = followed[name]
        for name in _RESULT.names or ():
            events[name][which] = found[name]
            events[name][repeats] = events[name][originals]
        for which in alike:
            self._spread(events, which)
        self._doubt(events)
        self._heed_kernel(events)

    def _heed_kernel(self, events: Events) -> None:
        which = np.flatnonzero(events["file"])
        if not len(which):
            return
        columns = [events[name][which] for name in (*_PLACE, "file")]
        numbers = codes(*columns)
        samples = zip(*(column[firsts(numbers)].tolist() for column in columns), strict=True)
        told = np.array([self._told(Target(*sample[:-1]), sample[-1]) for sample in samples])
        for name, column in zip(_PLACE, told.T[:-1], strict=True):
            events[name][which] = column[numbers]
        settled = (columns[_MARK] == Mark.AMBIGUOUS) & (events["mark"][which] != Mark.AMBIGUOUS)
        events["other"][which[settled]] = 0

    def _repeats(self, events: Events) -> tuple[Indices, Indices]:
        """Plain calls that were made just so since anything last changed; and the first of each."""
        kinds = codes(events["arch"], events["nr"])
        numbers = events.rows[firsts(kinds)][["arch", "nr"]].tolist()
        calls = [_calls.by_number(*number) for number in numbers]
        inert = np.array(
            [not (it.effect or it.aim) and it.name != "socketcall" for it in calls], bool
        )[kinds]
        inert &= events.has(Flag.PLAIN) & events.has(Flag.SYSCALL) & (events["bind"] == 0)
        # A new executable is a new process, though no rule may have selected the exec.
        tasks = {index: self._strings.task(index) for index in np.unique(events["task"]).tolist()}
        exes = Counter(pid for pid, _ in {(task.pid, task.exe) for task in tasks.values()})
        inert &= np.isin(events["task"], [i for i, task in tasks.items() if exes[task.pid] == 1])
        # Only a descriptor in a0 is compared.
        inert &= np.array([it.descriptor in (None, 0) and it.source is None for it in calls])[kinds]

        which = np.flatnonzero(inert)
        uses = np.array([it.descriptor == 0 for it in calls], bool)[kinds] | (
            events["address"] != 0
        )
        others = (events[name] for name in ("boot", "task", "address", "known"))
        columns = np.cumsum(~inert), kinds, events["value"][:, 0] * uses, *others
        same = codes(*(column[which] for column in columns))
        originals = which[firsts(same)][same]
        return which[which != originals], originals[which != originals]

    def _alike(self, events: Events, which: Indices) -> list[Indices]:
        """Groups of one thread's calls at one step, on one descriptor or address."""
        step = codes(*(events[name][which] for name in ("step", "arch", "nr")))
        calls = events.rows[which[firsts(step)]][["arch", "nr"]].tolist()
        uses = np.array([_calls.by_number(*call).descriptor is not None for call in calls], bool)
        a0 = np.where(uses[step], events["value"][:, 0][which], 0)
        others = (events[name][which] for name in ("boot", "bind", "task", "address", "known"))
        return [which[part] for _, part in groups(codes(step, a0, *others))]

    def _foresee(self, events: Events) -> None:
        task = self._strings.task
        held = events["bind"] != 0
        for boot, index in set(
            zip(*(events[n][held].tolist() for n in _COLUMNS[1:3]), strict=True)
        ):
            self._bound_pids.add((boot, task(index).pid))
        forks = np.zeros(len(events), bool)
        for _, which in groups(codes(events["arch"], events["nr"])):
            row = events.rows[which[0]]
            forks[which] = _calls.by_number(int(row["arch"]), int(row["nr"])).effect == Effect.FORK
        forks &= events.has(Flag.FINISHED) & ~events.has(Flag.FAILED)
        for made, _, boot, index, _ in self._calls(events.take(forks)):
            flags, child = made.flags() or 0, made.values[4]
            if child and not flags & _effects.CLONE_THREAD:
                shares = bool(flags & _effects.CLONE_FILES)
                kind = shares, bool(flags & _effects.CLONE_NEWPID), made.flags() is None
                fork = Fork(task(index).pid, made.at.line, made.at.time, *kind)
                self.processes.foresee(boot, child, fork)

    def _moments(self, events: Events) -> Iterator[Moment]:
        columns = *(events[name] for name in _MOMENT), self._log.positions(events["line"])
        return map(Moment, *(column.tolist() for column in columns))

    def _calls(self, events: Events) -> Iterator[tuple[Made, int, int, int, int]]:
        """Each call, with its flags, boot, task and address."""
        moments = self._moments(events)
        rows = zip(events.texts, moments, *(events[n].tolist() for n in _COLUMNS), strict=True)
        for text, at, flags, boot, task, arch, nr, values, known, address, file in rows:
            call = _calls.by_number(arch, nr)
            if known != ALL_KNOWN:
                values = [value if known >> bit & 1 else None for bit, value in enumerate(values)]
            if call.name == "socketcall" and 0 < (values[0] or 0) < len(_calls.SOCKET_CALLS):
                call = _calls.by_name(_calls.SOCKET_CALLS[values[0]], arch)
                inner = (_auxiliary.number(text, b"SOCKETCALL", b"a%d" % i, 16) for i in range(4))
                values = [*inner, values[4]]
            yield Made(call, values, text, at, file), flags, boot, task, address

    def _follow(self, events: Events) -> Iterator[tuple[int, ...]]:
        processes, strings = self.processes, self._strings
        for index, (made, flags, boot, task, address) in enumerate(self._calls(events)):
            if not flags & _SYSCALL:
                assert made.text
                yield self._follow_other(events.rows[index], made, made.text, address)
                continue
            call, succeeded = made.call, flags & (_FINISHED | _FAILED) == _FINISHED
            who, execs = strings.task(task), call.effect == Effect.EXEC and succeeded
            process = processes.find(boot, who, made.at, execs)
            if not process.descriptors.bound and (boot, who.pid) in self._bound_pids:
                process.descriptors.bound = True
                self._bound[process.number] = process.descriptors
            process.arch, process.events = int(events["arch"][index]), process.events + 1
            if made.at.tid and made.at.tid != process.pid:
                processes.ids[boot, 0, made.at.tid] = process.pid
            if call.name == "io_uring_enter":
                yield process.number, *self._operations(made, process, address), 0, 0
                continue
            # An exec's own descriptors may be among those that it closes.
            caller = process
            if execs and processes.before_exec:
                caller = replace(process.previous or process, descriptors=processes.before_exec)
            target, other = self._acted_on(made, caller, address)
            action, whom, signal = call.action, 0, 0
            if execs and not target.path and who.exe.startswith(b"/"):
                target = Target(strings.add(who.exe), Kind.FILE, Mark.OBSERVED)
            elif action == Action.MAP:
                action, target, other = self._mapped(made, process, target, other)
            elif call.aim:
                action, whom, signal, target, other = self._aimed(made, process, succeeded)
            elif action in (Action.OPEN, Action.EXEC, Action.WRITE):
                whom, target = self._through_proc(made, caller, target)
            if not whom and not succeeded and (pids := _auxiliary.objects(made.text)):
                whom = 0 if call.aim else processes.named(boot, pids[0], made.at).number
            if made.file and call.effect:
                target = self._told(target, made.file)
            if call.effect:
                self._affect(made, succeeded, process, target)
                if action == Action.OPEN and made.may_write():
                    action = Action.OPEN_TO_WRITE
            yield process.number, action, other, *target[:-1], whom, signal

    def _follow_other(self, row: np.void, made: Made, text: bytes, address: int) -> tuple[int, ...]:
        """An event that is no syscall."""
        strings, processes, boot = self._strings, self.processes, int(row["boot"])
        row["task"] = strings.add(task := _auxiliary.task(text))
        who = strings.task(int(row["task"]))
        if who.pid and (operations := _auxiliary.records(text, b"URINGOP")):
            process = processes.named(boot, who.pid, made.at)
            if process.exe:
                task += b" comm=%s exe=%s" % (encode(process.comm or b""), encode(process.exe))
            row["task"], row["key"] = strings.add(task), strings.add(operations[0].get(b"key", b""))
            success = operations[0].get(b"success")
            row["flags"] |= {b"yes": _FINISHED, b"no": _FINISHED | _FAILED}.get(success or b"", 0)
            return process.number, *self._operations(made, process, address), 0, 0
        whom = signal = 0
        for death in _auxiliary.records(text, b"ANOM_ABEND") + _auxiliary.records(text, b"SECCOMP"):
            if who.pid and 0 < (number := integer(death.get(b"sig", b"")) or 0) <= 128:
                process = processes.named(boot, who.pid, made.at)
                whom, signal, row["arch"] = process.number, number, process.arch
        if not whom and (pids := _auxiliary.objects(text)):
            whom = processes.named(boot, pids[0], made.at).number
        return 0, Action.NONE, 0, *self._judged(text)[:-1], whom, signal

    def _operations(self, made: Made, process: Process, address: int) -> tuple[int, ...]:
        """The action, other and target of what io_uring did."""
        found = _auxiliary.records(made.text, b"URINGOP")
        calls = [_calls.by_operation(integer(it.get(b"uring_op", b"")) or 0) for it in found]
        if any(call.effect == Effect.CLOSE for call in calls):
            process.descriptors.doubt()
        cwd = next((it.get(b"cwd", b"") for it in _auxiliary.records(made.text, b"CWD")), b"")
        items = sorted(
            _auxiliary.records(made.text, b"PATH"),
            key=lambda it: integer(it.get(b"item", b"")) or 0,
        )
        targets = []
        for it in items[:_MOST_PATHS]:
            if it.get(b"name", b"") not in _NO_NAME and it.get(b"nametype") != b"PARENT":
                item = _Item(it[b"name"], it.get(b"dev", b""), it.get(b"inode", b""))
                target = self._resolve(item, cwd)
                # The directory that it gave is not logged.
                if target.mark == Mark.OBSERVED and not decode(item.name).startswith(b"/"):
                    target = target._replace(mark=Mark.DOUBTFUL)
                targets.append(target)
        actions = [call.action for call in calls if call.action]
        if not targets:
            if address:
                own = any(call.effect == Effect.BIND for call in calls)
                action = next(iter(actions), Action.NONE if own else Action.CONNECT)
                return action, 0, *self._address(address, own)[:-1]
            action = next(iter(actions), Action.NONE)
            action = Action.OPEN_TO_WRITE if action == Action.OPEN else action
            return action, 0, *(UNKNOWN if action else NOTHING)[:-1]
        # What is left to a worker is named here, and has no record of its own.
        told = max((integer(it.get(b"items", b"")) or 0 for it in found), default=0)
        if Action.OPEN in actions or told < len(items):
            action = Action.OPEN_TO_WRITE
        else:
            action = Action.CHANGE if Action.CHANGE in actions else Action.NONE
        if action == Action.CHANGE and len(calls) == 1 and calls[0].moves:
            return action, targets[0].path if len(targets) > 1 else 0, *targets[-1][:-1]
        if len(paths := sorted({target.path for target in targets})) == 1:
            return action, 0, *targets[-1][:-1]
        target, other = self._any_of(paths)
        return action, other, *target[:-1]

    def _any_of(self, paths: list[int]) -> Found:
        texts = [readable(self._strings[path]) or None for path in paths]
        return Target(mark=Mark.AMBIGUOUS), self._strings.add(json.dumps(texts).encode())

    def _mapped(
        self, made: Made, process: Process, target: Target, other: int
    ) -> tuple[Action, Target, int]:
        index = made.call.protection
        flags = made.recorded(b"MMAP", b"flags", 16)
        if flags is None and index is not None:
            flags = made.bits(index + 1)
        if not flags or not flags & 1 or flags & made.call.anonymous:
            return Action.MAP, target, other
        protection = None if index is None else made.bits(index)
        # mprotect can make it writable later, if the descriptor is.
        if target.path:
            writes = not target.read_only or bool((protection or 0) & 2)
        else:
            writes = protection is None or bool(protection & 2)
        if not writes:
            return Action.MAP, target, other
        if target is NOTHING:
            table = process.descriptors
            open_now = [table.target(table.current(n)) for n in table.numbers()[:_MOST_TARGETS]]
            files = {it.path: it for it in open_now if it.kind == Kind.FILE and not it.read_only}
            if len(files) == 1:
                target = files.popitem()[1]._replace(mark=Mark.DOUBTFUL)
            else:
                several = 1 < len(files) <= _MOST_PATHS
                target, other = self._any_of(sorted(files)) if several else (UNKNOWN, 0)
        return Action.MAP_TO_WRITE, target, other

    def _owner(self, process: Process, path: int) -> tuple[int | None, bool, int | None]:
        """Of a path in /proc: whose it is, whether it is the memory, and which descriptor."""
        name = self._strings[path]
        if name.startswith(b"/dev/fd/"):
            name = b"/proc/self" + name[4:]
        if not (name.startswith(b"/proc/") and (found := _OF_PROCESS.fullmatch(name))):
            return None, False, None
        pid = self.processes.by_id(process, int(found[1])) if found[1].isdigit() else process.pid
        return pid, bool(found[2]), int(found[3]) if found[3] else None

    def _through_proc(self, made: Made, process: Process, target: Target) -> tuple[int, Target]:
        pid, memory, number = self._owner(process, target.path)
        writes = made.call.action == Action.WRITE
        if not pid or not (number is not None or (memory and (writes or made.may_write()))):
            return 0, target
        owner = process if pid == process.pid else self.processes.named(process.boot, pid, made.at)
        if number is not None and not writes:
            file = owner.descriptors.target(owner.descriptors.current(number))
            if file.path and (file.inode == target.inode or not (file.inode and target.inode)):
                target = file._replace(inode=target.inode or file.inode, read_only=False)
        return 0 if owner is process or (writes and not memory) else owner.number, target

    def _pids(self, made: Made, process: Process) -> tuple[list[int], bool]:
        """Whom a call's arguments name, and whether that is only a guess."""
        call, processes = made.call, self.processes
        number, uid = made.descriptor(call.whom), None
        if number is None:
            return [], False
        if call.aim == Aim.PIDFD:
            pidfd = self._lookup(process, number, made.at)[0]
            if pidfd.path:
                pid = pidfd.pid or self._owner(process, pidfd.path)[0]
                return [pid] if pid else [], False
            pid = process.pidfd_child and processes.by_id(process, process.pidfd_child)
            return [pid] if pid else [], True
        everyone = call.aim == Aim.GROUP and number == -1
        if everyone:
            uid = process.uid or None
        elif call.aim == Aim.WHICH and made.values[0] == 2 + (call.name == "ioprio_set"):
            everyone, uid = True, number or process.uid
        if everyone:
            return [
                it.pid
                for it in processes.live.values()
                if it.boot == process.boot and it.exe is not None and it.ended is None
                if it.pid not in (1, process.pid) and uid in (None, it.uid)
                if process.namespace in (0, it.namespace)
            ][:_MOST_TARGETS], False
        if call.aim == Aim.GROUP:
            number = abs(number)
        pid = processes.by_id(process, number) if number > 0 else None
        return [pid] if pid else [], False

    def _aimed(
        self, made: Made, process: Process, succeeded: bool
    ) -> tuple[Action, int, int, Target, int]:
        """A call on another process: its action, that process, the signal, and a stolen file."""
        call, processes, boot = made.call, self.processes, process.boot
        told, number = _auxiliary.objects(made.text)[:_MOST_TARGETS], made.descriptor(call.whom)
        single = call.aim in (Aim.ID, Aim.GROUP) and number is not None and number > 0
        if len(told) == 1 and number and single and told[0] != processes.by_id(process, number):
            other = processes.live.get((boot, number))
            if other and other.exe is not None and other.ended is None:
                processes.contain(process)
            processes.ids[boot, process.namespace, number] = told[0]
        pids, guessed = (told, False) if told else self._pids(made, process)
        if call.name == "pidfd_open":
            return Action.NONE, 0, 0, NOTHING._replace(pid=pids[0] if pids else 0), 0
        signal = made.descriptor(call.signal)
        idle = signal == 0 or made.traces_itself()
        if call.action == Action.SCHEDULE:
            own = pids == [process.pid] or (not pids and number == 0 and call.aim != Aim.PIDFD)
            idle = own or (call.name == "prlimit64" and made.values[2] == 0)
        if idle:
            return Action.NONE, 0, 0, NOTHING, 0
        # An id that nothing else in the log has may be a thread's.
        if told or (succeeded and call.action != Action.SCHEDULE):
            found = [processes.named(boot, pid, made.at) for pid in pids if pid]
        else:
            found = [it for pid in pids if (it := processes.live.get((boot, pid)))]
        best = max(
            found, key=lambda it: (it is not process, it.descriptors.bound, it.events), default=None
        )
        target, listed = NOTHING, 0
        if call.name == "pidfd_getfd":
            target, stolen = UNKNOWN, made.descriptor(1)
            if best and stolen is not None:
                target = best.descriptors.target(best.descriptors.current(stolen))
                target = doubted(target) if guessed else target
        elif len(found) > 1 and call.action != Action.TRACE:
            listed = self._strings.add(
                _auxiliary.to_json(sorted(it.number for it in found)).encode()
            )
        signal = signal if signal and 0 < signal <= 128 else 0
        return call.action, best.number if best else 0, signal, target, listed

    def _affect(self, made: Made, succeeded: bool, process: Process, target: Target) -> None:
        effect = made.call.effect
        if effect == Effect.EXIT:
            process.ended = made.at.latest
        elif effect == Effect.FORK:
            child, flags = made.values[4] or 0, made.flags()
            self.processes.forked(process, child, made.at.line)
            if succeeded and (flags is None or flags & _effects.CLONE_THREAD):
                self.processes.ids[process.boot, process.namespace, child] = process.pid
            elif succeeded and not process.namespace:
                self.processes.ids.pop((process.boot, 0, child), None)
            if succeeded and (flags is None or flags & _effects.CLONE_PIDFD):
                process.pidfd_child = child
        elif effect == Effect.UNSHARE:
            if succeeded and (made.flags() or 0) & _effects.CLONE_NEWPID:
                process.namespace_of_children = self.processes.new_namespace()
        else:
            if effect == Effect.CLOSE:
                self._closes_audited.add(process.boot)
            _effects.apply(made, succeeded, process, target, self._strings)

    def _describe_address(self, address: int, own: bool) -> Target:
        name = _addresses.describe(self._strings[address]).encode()
        return Target(self._strings.add(name), Kind.SOCKET if own else Kind.PEER, Mark.OBSERVED)

    def _socket_name(self, target: Target) -> int:
        vague = target.kind == Kind.FILE or self._strings[target.name] in (b"", _names.ANONYMOUS)
        return self._strings.add(_names.SOCKET) if vague else target.name

    def _judged(self, text: bytes) -> Target:
        for it in _auxiliary.denials(text):
            own = it.get(b"blockers", b"").startswith(b"net.bind")
            if it.get(b"blockers", b"").startswith(b"net."):
                host = it.get(b"saddr" if own else b"daddr", b"0.0.0.0")
                host = host if re.fullmatch(rb"[0-9a-f.:]{2,45}", host) else b"?"
                port = integer(it.get(b"src" if own else b"dest", b"")) or 0
                name = (b"[%s]:%d" if b":" in host else b"%s:%d") % (host, port)
                return Target(
                    self._strings.add(name), Kind.SOCKET if own else Kind.PEER, Mark.OBSERVED
                )
        if not (path := _auxiliary.judged_path(text)):
            return NOTHING
        if path.startswith(b"\0"):
            name = b"@" + readable(path[1:].rstrip(b"\0")).encode()
            return Target(self._strings.add(name), Kind.PEER, Mark.OBSERVED)
        mark = Mark.OBSERVED if path.startswith(b"/") else Mark.PARTIAL
        return Target(self._strings.add(path), Kind.FILE, mark)

    def _acted_on(self, made: Made, process: Process, address: int) -> Found:
        call, text = made.call, made.text
        if address:
            peer = self._address(address, call.name in ("bind", "getsockname"))
            socket = self._lookup(process, made.descriptor(0), made.at)[0]
            peer = peer._replace(name=self._socket_name(socket))
            if call.action == Action.ACCEPT and self._strings[peer.path] == b"unix:unnamed":
                # Its client knows the connection by the listener's name.
                return socket if socket.path else peer, 0
            return peer, 0
        if call.name == "execveat" and text:
            items = [it for it in _auxiliary.records(text, b"PATH") if it.get(b"item") == b"0"]
            if items and items[0].get(b"name", b"") in _NO_NAME:
                return self._lookup(process, made.descriptor(0), made.at)
        if text and (call.descriptor is None or call.directories[0] is not None):
            if found := self._named(made, text, process):
                return found
            if (mapped := _auxiliary.number(text, b"MMAP", b"fd")) is not None:
                return self._lookup(process, mapped, made.at)
            if (judged := self._judged(text)) is not NOTHING:
                return judged, 0
        if call.descriptor is None:
            named = call.action in (Action.OPEN, Action.CHANGE, Action.EXEC)
            return UNKNOWN if named else NOTHING, 0
        found = self._lookup(process, made.descriptor(call.descriptor), made.at)
        if text and _auxiliary.denials(text) and (judged := self._judged(text)).path:
            return (judged, 0) if judged.kind != Kind.FILE or not found[0].path else found
        if call.source is not None and found[0].mark != Mark.AMBIGUOUS:
            return found[0], self._lookup(process, made.descriptor(call.source), made.at)[0].path
        return found

    def _named(self, made: Made, text: bytes, process: Process) -> Found | None:
        """The file that a call named, and the path that it moved or linked there."""
        if not (named := _scanner.named_files(text)):
            return None
        call, cwd, first, last = made.call, named.directory, named.first, named.last
        if call.name == "mount":
            target = self._resolve(first, cwd)
            return target, self._resolve(last, cwd).path if named.total > 1 else 0
        # After an exec's program come its interpreters.
        item = first if call.action == Action.EXEC else last
        target = self._resolve(item, self._base(made, call.directories[0], process) or cwd)
        if not call.moves or named.total < 2:
            return target, 0
        if call.name.startswith("symlink"):
            return target, self._strings.add(decode(first.name))
        source = self._resolve(first, self._base(made, call.directories[1], process) or cwd)
        return target, source.path

    def _base(self, made: Made, argument: int | None, process: Process) -> Target | None:
        if argument is None or (number := made.descriptor(argument)) == _AT_FDCWD:
            return None
        return self._lookup(process, number, made.at)[0]

    def _candidates(self, process: Process, number: int, at: Moment) -> list[Change]:
        steps = self._log.clock.steps.get(process.boot, [])
        index = bisect_right(steps, at.position, key=lambda step: step.position)
        return process.descriptors.held(number, at, steps[index - 1].position if index else 0)

    def _lookup(self, process: Process, number: int | None, at: Moment) -> Found:
        if number is None:
            return UNKNOWN, 0
        if not at.bind:
            change = process.descriptors.current(number)
            return self._or_anonymous(process, number, process.descriptors.target(change)), 0
        return self._choose(process, number, self._candidates(process, number, at))

    def _or_anonymous(self, process: Process, number: int, target: Target) -> Target:
        """One past those that a program has opened is not inherited, and no open gave it."""
        lowest = process.descriptors.lowest_opened
        if (
            target == UNKNOWN
            and process.origin == "exec"
            and lowest is not None
            and number >= lowest
        ):
            return target._replace(name=self._strings.add(_names.ANONYMOUS))
        return target

    def _choose(self, process: Process, number: int, changes: list[Change]) -> Found:
        """A closed descriptor is no candidate, since the call would have failed."""
        if len(changes) > 1 and process.boot in self._closes_audited:
            changes = [c for c in changes if c.target and (c.at.line or c.target != UNKNOWN)]
        targets = [process.descriptors.target(change) for change in changes]
        names = sorted({target.path for target in targets})
        if len(names) < 2:
            return self._or_anonymous(process, number, targets[-1] if targets else UNKNOWN), 0
        return self._any_of(names)

    def _spread(self, events: Events, which: Indices) -> None:
        """The first of these events has been followed. The rest differ in their moments alone."""
        first = events.rows[which[0]]
        for name in _RESULT.names or ():
            events[name][which] = first[name]
        call = _calls.by_number(int(first["arch"]), int(first["nr"]))
        if first["address"]:
            step = self._log.catalogue.steps[first["step"]]
            carried = step.address is None or step.host
            events["mark"][which] = Mark.CARRIED if carried else Mark.PINNED
        elif call.descriptor is not None and first["known"] & 1:
            self._divide(events, which)

    def _divide(self, events: Events, which: Indices) -> NDArray[np.int64]:
        """Between two events that find the same change, all the others do too."""
        first = events.rows[which[0]]
        process, number = self.processes.all[first["process"] - 1], int(first["value"][0])
        number = (number + (1 << 31)) % (1 << 32) - (1 << 31)

        @cache
        def candidates(at: int) -> list[Change]:
            [moment] = self._moments(events.take(which[at : at + 1]))
            return self._candidates(process, number, moment)

        stretches, witnesses = [(0, len(which) - 1)], np.zeros(len(which), np.int64)
        last, count = None, 0
        while stretches:
            start, end = stretches.pop()
            if candidates(start) != candidates(end):
                stretches += [(start, (start + end) // 2), ((start + end) // 2 + 1, end)]
            else:
                target, other = self._choose(process, number, candidates(start))
                for name, value in zip(("other", *_PLACE), (other, *target[:-1]), strict=True):
                    events[name][which[start : end + 1]] = value
                count, last = count + (candidates(start) != last), candidates(start)
                witnesses[start : end + 1] = count
        return witnesses

    def _doubt(self, events: Events) -> None:
        """A close that is not in the log shows by an impossible write, or may be in a gap."""
        wrote = (events["action"] == Action.WRITE) & ~events.has(Flag.FAILED)
        events["mark"][wrote & (events["read_only"] != 0)] = Mark.DOUBTFUL
        followed = np.flatnonzero(events["mark"] == Mark.FOLLOWED)
        for boot, part in groups(events["boot"][followed].astype(np.int64)):
            if breaks := self._log.breaks(boot):
                which = followed[part]
                since: list[NDArray[np.intp]] = [
                    np.searchsorted(breaks, self._log.positions(events[n][which]), "right")
                    for n in ("opened", "line")
                ]
                events["mark"][which[since[0] != since[1]]] = Mark.DOUBTFUL

    def _forget(self, events: Events) -> None:
        self._count += len(events)
        self._past.append((self._count, int(self._log.positions(events["line"][-1:])[0])))
        if self._count - self._past[0][0] > 2 * _REMEMBERED:
            while self._count - self._past[0][0] > _REMEMBERED:
                _, line = self._past.popleft()
            for descriptors in self._bound.values():
                descriptors.forget(line)
