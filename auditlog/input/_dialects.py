"""Rewrites the other forms of an audit record in auditd's own, line for line.

Those are the kernel's, in dmesg or syslog; journalctl's; 'ausearch -i'; LAUREL's; and the
Ellipsis paper's. Where a serial had to be supplied it is followed by "?", and by "~" where the time
rests on an assumption.
"""

import json
import re
from dataclasses import dataclass, field
from itertools import pairwise
from typing import NamedTuple

from ..events import NS_PER_S
from . import _enrichment, _interpreted, _laurel, _record_types, _scanner, _stamps
from ._stamps import Stamp

_BETWEEN = b"\0\x1e"
"""Parts two records that share a line."""
_LONGEST_WRAPPED = 20_000

_NAME = rb"[^ \0\n]{1,255}+[^=\0\n]{0,255}"
"""A node's, which can have spaces."""
_NODE = re.compile(rb"(?:%s)?" % _NAME)

# Any program can write to syslog, so a record counts only straight after a tag of audit's or the
# kernel's, and never in the middle of a message.
_PREFIX = (
    rb"(?:kern *:\w+ *: )?(?P<before>(?:(?!: )[^=]){0,120}?)"
    rb"(?P<tag>(?<![^ >])[\w/-]{0,20}?(?:kernel|audi[ts])[\w.-]{0,20}(?:\[\d+\])?:? (?:- )*)?"
    rb"(?:\[[^\]=]{1,40}\] ){0,2}(?:audit: )?"
)
_STAMPED = re.compile(
    _PREFIX
    + rb"(?<![\w'\"])(?:(?:node|host)=(?P<node>%s) )?" % _NAME
    + rb"type=(?P<type>[\w\[\]]+)"
    rb" (?:msg=)?audit ?\((?P<time>[^()]{1,60}):(?P<serial>[^():]{1,10})\) ?:? ?(?P<body>.*)",
    re.DOTALL,
)
_JOURNAL = re.compile(
    rb"(?P<before>(?:(?!: )[^=]){0,120}?)(?<![^ ])audit(?:\[\d+\])?: "
    rb"(?P<type>[A-Z][A-Z_]+|AUDIT\d{4}) (?P<body>.*)",
    re.DOTALL,
)
# LAUREL's line-prefix is free text, but after a syslog's time only its own tag counts.
_LAUREL = re.compile(
    rb"(?:(?P<before>(?:(?!: )[^={]){0,120}?)(?<![^ >])laurel(?:\[\d+\])?:? |(?![^{]*\d:\d\d:))"
    rb'[^={]{0,80}(?=\{ ?"[A-Z])'
)
_BARE = re.compile(rb"type=(?P<type>[A-Z_]+) (?!msg=audit)(?P<body>(?:\w+=|avc:).{8,})", re.DOTALL)
_HOST = re.compile(rb"[\dZ\]A-Z] (?P<host>[A-Za-z][\w.-]*|\d+(?:\.\d+){3}) $")
_HEADER = re.compile(
    rb"(?:(?:node|host)=%s )?type=[\w\[\]]{1,40} msg=audit\(\d+\.\d+:\d+\)" % _NAME
)
_FREE_TEXT = re.compile(rb"msg='|\x1d|$")
_REBOOT = re.compile(rb"-- (?:Reboot|Boot [0-9a-f]{32}) --")
_CONTINUES = re.compile(rb"(?!type=|node=|host=|apparmor=)[a-z][\w-]*=")
_INTERVAL = re.compile(rb"\[([\d.]+), ?([\d.]+)\]")
_PID = re.compile(rb"\bpid=(\d+)")
_TID = re.compile(rb"( pid=\d+) tid=(\d+)")
_NO_VALUE = re.compile(rb"( (?:a[0-3]|exit)=)[^-0-9a-f ]\S*")

_FORWARDERS = ("audisp-syslog", "audispd")
_ONCE = frozenset((b"SYSCALL", b"CWD", b"PROCTITLE"))
_SIDE = frozenset(
    b"""EXECVE CWD PATH SOCKADDR SOCKETCALL PROCTITLE FD_PAIR MMAP BPRM_FCAPS CAPSET IPC OBJ_PID
    OPENAT2 KERN_MODULE TIME_INJOFFSET TIME_ADJNTPVAL KERNEL_OTHER EOE""".split()
)


class _Record(NamedTuple):
    node: bytes | None
    kind: bytes
    stamp: Stamp
    serial: int | None
    body: bytes
    interpreted: bool = False
    torn: bool = False


@dataclass
class _Event:
    """One whose records have no serial, so that only their order and their pids join them."""

    node: bytes | None
    stamp: Stamp
    serial: int
    pid: bytes | None = None
    kinds: set[bytes] = field(default_factory=set)

    def takes(self, record: _Record, pid: bytes | None) -> bool:
        kind, kinds = record.kind, self.kinds
        if record.node != self.node or abs(record.stamp.time - self.stamp.time) > NS_PER_S:
            return False
        if kind in _ONCE and kind in kinds:
            return False
        if record.interpreted:  # ausearch prints an event's last record first
            return kind != b"PROCTITLE" and (not self.pid or pid == self.pid)
        if kind in _SIDE:
            return b"SYSCALL" in kinds and (b"PROCTITLE" not in kinds or kind == b"EOE")
        leads_to_syscall = kind == b"SYSCALL" or kinds == {kind} == {b"AVC"}
        return leads_to_syscall and (pid == self.pid if self.pid else b"CONFIG_CHANGE" in kinds)


def _precise(body: bytes, time: int, latest: int | None) -> bytes:
    """The paper has the thread beside the pid, and the nanoseconds in the header."""
    body, _, enrichment = body.partition(b"\x1d")
    if thread := _TID.search(body):
        body = _TID.sub(rb"\1", body, 1) + b' tid="%s"' % thread[2]
    if latest is None:
        body += b' nsec="%d"' % (time % NS_PER_S)
    else:
        bounds = *divmod(time, NS_PER_S), *divmod(latest, NS_PER_S)
        marks = b' reconstructed="1" earliest="%d.%09d" latest="%d.%09d"' % bounds
        body = _NO_VALUE.sub(rb"\1?", body) + marks
    return body + b"\x1d" + enrichment if enrichment else body


def _split(line: bytes) -> list[bytes]:
    """auditd appends to a torn line after a power cut, and a paste can join two whole ones."""
    free = _FREE_TEXT.search(line)
    assert free
    starts = [header.start() for header in _HEADER.finditer(line, 0, free.start())]
    return [line[a:b] for a, b in pairwise([0, *filter(None, starts), len(line)])]


class Translator:
    """For one file, whose first line is line `first` of all the files together."""

    def __init__(self, first: int, written: float) -> None:
        self.lines = self.blank = self.seals = 0
        self.assumptions: dict[str, int] = {}
        """Each with the line of the file on which it was first made."""
        self._first = first
        self._calendar = _stamps.Calendar(written)
        self._event: _Event | None = None
        self._rebooted = self._mixed = False

    def translate(self, block: bytes) -> bytes:
        """`block` is whole lines."""
        survey = _scanner.survey(block)
        foreign = survey.foreign
        self._mixed = self._mixed or survey.nodeless > 0
        parts, done, at = [], 0, 0
        if foreign:
            self._calendar.preview(block)
        while at < len(foreign):
            index, start, end = foreign[at].number, foreign[at].start, foreign[at].end
            at += 1
            torn, nul, line = _laurel.parted(block[start:end]).rpartition(b"\0")
            if not (records := self._read(line)):
                if _REBOOT.fullmatch(line):
                    self._rebooted, self._event = True, None
                    self.blank += 1
                    parts.append(block[done:start])
                    done = end
                continue
            wrapped = 0
            while records[-1].interpreted and at < len(foreign) and len(line) < _LONGEST_WRAPPED:
                more = foreign[at]
                if more.number != index + wrapped + 1 or not _CONTINUES.match(block, more.start):
                    break
                line += b" " + block[more.start : more.end]
                end, wrapped, at = more.end, wrapped + 1, at + 1
            records = self._read(line) if wrapped else records
            text = b"".join(
                self._write(record, self.lines + index) + (b"\0" if record.torn else _BETWEEN)
                for record in records
            ).removesuffix(_BETWEEN)
            parts += [block[done:start], torn, nul, text, b"\n" * wrapped]
            done = end
        self.lines += survey.lines
        self.blank += survey.blank
        self.seals += survey.seals
        return b"".join([*parts, block[done:]]) if parts else block

    def _read(self, line: bytes) -> list[_Record]:
        if b'"ID":' in line and (records := self._read_laurel(line)):
            return records
        if line.startswith(b"{"):
            found = [self._read_json(line)]
        elif _HEADER.match(line):
            *earlier, last = _split(line)
            found = [*map(self._read_first, earlier), self._read_stamped(last)]
        else:
            found = [self._read_stamped(line) or self._read_unstamped(line)]
        return [record for record in found if record] if all(found) else []

    def _read_first(self, text: bytes) -> _Record | None:
        record = self._read_stamped(text.rstrip())
        return record._replace(torn=not text.endswith(b" ")) if record else None

    def _host(self, before: bytes) -> bytes | None:
        """Beside records that name no node, syslog's lines are the same log in another form."""
        found = _HOST.search(before)
        return found["host"] if found and not self._mixed else None

    def _read_stamped(self, line: bytes) -> _Record | None:
        if b"audit" not in line or not (found := _STAMPED.match(line)):
            return None
        node = found["node"] or (self._host(found["before"]) if found["tag"] else None)
        kind, time, body = _record_types.name(found["type"]), found["time"], found["body"]
        serial = int(found["serial"]) if found["serial"].isdigit() else None
        if interval := _INTERVAL.fullmatch(time):
            stamp, latest = map(_stamps.epoch, interval.groups())
            if not stamp or not latest:
                return None
            body = _precise(body, stamp.time, latest.time) if kind == b"SYSCALL" else body
            return _Record(node, kind, stamp, serial, body)
        if serial is None:
            return None
        if stamp := _stamps.epoch(time):
            body = _enrichment.parted(body)
            if kind == b"SYSCALL" and len(time.partition(b".")[2]) > 3:
                body = _precise(body, stamp.time, None)
            return _Record(node, kind, stamp, serial, body)
        stamp = self._calendar.read(time)
        return _Record(node, kind, stamp, serial, body, interpreted=True) if stamp else None

    def _read_unstamped(self, line: bytes) -> _Record | None:
        timeless = Stamp(0, (_stamps.NO_TIME,))
        if found := _BARE.match(line):
            return _Record(None, found["type"], timeless, None, found["body"], interpreted=True)
        if b"audit" not in line or not (found := _JOURNAL.match(line)):
            return None
        before, kind = found["before"], _record_types.name(found["type"].removeprefix(b"AUDIT"))
        stamp = _stamps.epoch(before.partition(b" ")[0]) or self._calendar.read(before)
        return _Record(self._host(before), kind, stamp or timeless, None, found["body"])

    def _read_json(self, line: bytes) -> _Record | None:
        """'journalctl -o json'. Only journald itself can set the fields that begin with "_"."""
        try:
            entry = json.loads(line)
            message, node = entry["MESSAGE"], entry.get("_HOSTNAME", "").encode()
            text = (message.encode() if isinstance(message, str) else bytes([*message])).strip()
            if re.search(rb"[\0\n]", text) or not _NODE.fullmatch(node):
                return None
            if entry["_TRANSPORT"] == "kernel":
                record = self._read_stamped(text)
                return record._replace(node=node) if record else None
            if entry.get("SYSLOG_IDENTIFIER") in _FORWARDERS and entry["_UID"] == "0":
                record = self._read_stamped(text)
                return record._replace(node=record.node or node) if record else None
            kind = _record_types.name(b"%d" % int(entry["_AUDIT_TYPE"]))
            stamp = Stamp(int(entry["_SOURCE_REALTIME_TIMESTAMP"]) * 1000)
            return _Record(node, kind, stamp, int(entry["_AUDIT_ID"]), text.partition(b" ")[2])
        except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
            return None

    def _read_laurel(self, line: bytes) -> list[_Record]:
        prefix = _LAUREL.match(line)
        event = _laurel.read(line[prefix.end() :]) if prefix else None
        stamp = _stamps.epoch(event.time) if event else None
        if not prefix or not event or not stamp or not _NODE.fullmatch(event.node):
            return []
        node = event.node or self._host(prefix["before"] or b"")
        return [_Record(node, kind, stamp, event.serial, body) for kind, body in event.records]

    def _join(self, record: _Record, line: int) -> _Event:
        found = _PID.search(record.body)
        pid = found[1] if found and record.kind not in _SIDE else None
        if not self._event or not self._event.takes(record, pid):
            self._event = _Event(record.node, record.stamp, line % (1 << 32))
        self._event.pid = self._event.pid or pid
        self._event.kinds.add(record.kind)
        return self._event

    def _write(self, record: _Record, index: int) -> bytes:
        for assumption in record.stamp.assumptions:
            self.assumptions.setdefault(assumption, index + 1)
        stamp, serial = record.stamp, b"%d" % (record.serial or 0)
        if record.serial is None:
            event = self._join(record, self._first + index)
            stamp, serial = event.stamp, b"%d?" % event.serial
        node = b"node=%s " % record.node if record.node else b""
        time = b"%d.%03d" % divmod(stamp.time // 10**6, 1000)
        serial += b"~" if stamp.assumptions else b""
        body = _interpreted.undo(record.kind, record.body) if record.interpreted else record.body
        text = b"%stype=%s msg=audit(%s:%s): %s" % (node, record.kind, time, serial, body)
        if self._rebooted:
            self._rebooted = False
            marker = b'%stype=KERNEL_OTHER msg=audit(%s:0?): ellipsis="boot"' % (node, time)
            return marker + _BETWEEN + text
        return text
