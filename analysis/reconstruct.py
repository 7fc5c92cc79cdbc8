"""Writes out every event of a log, reduced or not."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from functools import cache
from itertools import islice
from typing import Any

from ..auditlog.events import NS_PER_S, NS_PER_US, Events, Flag
from ..auditlog.files import Write
from ..auditlog.log import Log
from ..auditlog.strings import decode, readable
from ..auditlog.writer import Writer, gap_record
from ..core import printer
from ..core.syscalls import syscall_name
from ..core.template import EXIT, FIELDS, signed
from . import addresses
from .descriptors import Call, Descriptors

_SLICE = 20_000
_COLUMNS = (
    *("flags", "time", "latest", "boot", "serial", "tid", "bind", "seq", "task", "key", "node"),
    *("arch", "nr", "value", "known", "step", "address"),
)
_TYPE = re.compile(rb"(?:node=\S+ )?type=(\S*)")


def _slices(log: Log) -> Iterator[Events]:
    """Text takes far more memory than rows, so it is made a little at a time."""
    for events in log.events():
        for at in range(0, len(events), _SLICE):
            yield events.take(slice(at, at + _SLICE))


def write_audit(log: Log, write: Write) -> None:
    """Each event gets a serial of its own, counted afresh in each boot."""
    writer = Writer(log.strings, log.catalogue)
    last_serial: Counter[int] = Counter()
    boot = time = 0

    def serials(events: Events) -> Iterator[int]:
        columns = events["boot"].tolist(), events.has(Flag.DAEMON).tolist()
        for boot, from_daemon, serial in zip(*columns, events["serial"].tolist(), strict=True):
            last_serial[boot] += not from_daemon
            yield serial if from_daemon else last_serial[boot]

    for events in _slices(log):
        write(b"".join(writer.render(events, serials(events))))
        boot, time = int(events["boot"][-1]), int(events["time"][-1])

    ledger = log.ledger
    if unnumbered := (ledger.lost() - ledger.lost_by_number() - ledger.declared).total():
        node = log.strings[log.boots.all[boot].node]
        write(gap_record(node, time, last_serial[boot] + 1, unnumbered))


def _seconds(time: int) -> float:
    return time // NS_PER_US / (NS_PER_S // NS_PER_US)


class _Describer:
    """Makes a dictionary of each event. It must see them all, in order."""

    def __init__(self, log: Log) -> None:
        self._log = log
        self._descriptors = Descriptors()
        self._reasons: dict[tuple[int, int], str | None] = {}
        self._name = cache(syscall_name)
        self._who = cache(self._describe_task)
        self._bounds = cache(self._describe_bounds)

    def _describe_task(self, task: int, key: int, node: int) -> dict[str, object]:
        strings = self._log.strings
        found = strings.task(task)
        return {
            "node": readable(strings[node]) or None,
            "pid": found.pid,
            "ppid": found.ppid,
            "uid": found.uid,
            "comm": readable(found.comm) if task else None,
            "exe": readable(found.exe) if task else None,
            "key": None if strings[key] in (b"", b"(null)") else readable(decode(strings[key])),
        }

    def _describe_bounds(self, step: int, known: int) -> dict[str, str]:
        values = zip(FIELDS, self._log.catalogue.steps[step].values, strict=True)
        return {
            name: printer.choices(choices)
            for bit, (name, choices) in enumerate(values)
            if choices and not known >> bit & 1
        }

    def _reason(self, boot: int, bind: int, seq: int, flags: int) -> str | None:
        reason = self._log.ledger.account(boot, bind).deviations.get(seq)
        if reason or flags & (Flag.FIRST | Flag.RECONSTRUCTED):
            self._reasons[boot, bind] = reason
        return self._reasons.get((boot, bind))

    def describe(self, events: Events) -> Iterator[dict[str, object]]:
        for text, *row in zip(events.texts, *(events[n].tolist() for n in _COLUMNS), strict=True):
            flags, time, latest, boot, serial, tid, bind, seq, task, key, node = row[:11]
            arch, nr, value, known, step, address = row[11:]
            value[EXIT] = signed(value[EXIT])
            values = [v if known >> bit & 1 else None for bit, v in enumerate(value)]
            name = path = success = None
            if flags & Flag.SYSCALL:
                kind, name = "SYSCALL", self._name(arch, nr)
                success = not flags & Flag.FAILED if flags & Flag.FINISHED else None
                peer = addresses.describe(self._log.strings[address]) if address else None
                call = Call(name, values, bool(success), peer, text)
                path = self._descriptors.follow(boot, self._log.strings.task(task).pid, call)
            else:
                match = _TYPE.match(text)
                kind = readable(match[1]) if match else ""
            yield {
                "time": _seconds(time),
                "latest": _seconds(latest) if flags & Flag.BOUNDED else None,
                "boot": boot,
                "serial": None if step else serial,
                "type": kind,
                **self._who(task, key, node),
                "tid": tid or None,
                "seq": seq or None,
                "syscall": name,
                **dict(zip(FIELDS, values, strict=True)),
                "success": success,
                "bounds": self._bounds(step, known) or None,
                "path": path,
                "reconstructed": bool(flags & Flag.RECONSTRUCTED),
                "deviation": self._reason(boot, bind, seq, flags) if bind else None,
                "records": None if text is None else readable(text).split("\n")[:-1],
            }


def described(log: Log) -> Iterator[dict[str, Any]]:
    """Each event, with the fields of the jsonl format."""
    describer = _Describer(log)
    for events in _slices(log):
        yield from describer.describe(events.take(~events.has(Flag.NOTE)))


def write_jsonl(log: Log, write: Write) -> None:
    encode = json.JSONEncoder(check_circular=False).encode
    events = described(log)
    while batch := list(islice(events, _SLICE)):
        write("".join(encode(event) + "\n" for event in batch).encode())
