"""From events back to the text of an audit log."""

import re
from collections.abc import Iterable
from itertools import repeat

import numpy as np

from ..core.compiler import _printer
from ..core.template import FIELDS, signed
from .events import ALL_KNOWN, NS_PER_S, Events, Flag, Mask
from .reduced._catalogue import Catalogue
from .strings import NODE, Strings

_SERIAL = re.compile(rb"^(%stype=\S+ msg=audit\([\d.]+:)[\d?~]+" % NODE, re.MULTILINE)
_SYSCALL_END = re.compile(rb"^%stype=SYSCALL [^\n\x1d]*" % NODE, re.MULTILINE)
_NUMBERING = re.compile(rb' (?:bind|seq|idle|shadow)="[\d?]+"')
_COLUMNS = (
    *("flags", "time", "latest", "node", "arch", "nr", "personality", "value", "known", "step"),
    *("task", "key", "address", "title", "tid", "bind", "seq", "idle", "expected", "file"),
)


def record(node: bytes, kind: bytes, time: int, serial: int, body: bytes) -> bytes:
    prefix = b"node=%s " % node if node else b""
    stamp = time // NS_PER_S, time % NS_PER_S // 10**6, serial
    return b"%stype=%s msg=audit(%d.%03d:%d): %s\n" % (prefix, kind, *stamp, body)


def gap_record(node: bytes, time: int, serial: int, lost: int) -> bytes:
    """New serials close the gaps between the old ones, so a record has to tell of them."""
    return record(node, b"KERNEL_OTHER", time, serial, b'ellipsis="gap" lost="%d"' % lost)


def _numbering(flags: int, bind: int, seq: int, idle: int) -> bytes:
    text = b' bind="%d"' % bind if bind else b""
    if seq:
        text += b' seq="%d"' % seq
    if flags & Flag.FIRST:
        text += b' idle="%d"' % idle if flags & Flag.IDLE else b' idle="?"'
    return text


def _renumbered(text: bytes, serial: int, numbering: bytes | None) -> bytes:
    text = _SERIAL.sub(rb"\g<1>%d" % serial, text)
    if numbering is None:
        return text
    return _SYSCALL_END.sub(lambda line: _NUMBERING.sub(b"", line[0]) + numbering, text, 1)


class Writer:
    def __init__(self, strings: Strings, catalogue: Catalogue) -> None:
        self._strings, self._catalogue = strings, catalogue
        self._bounds: dict[tuple[int, int], bytes] = {}

    def _bounds_of(self, index: int, known: int) -> bytes:
        """What the kernel checked of the values that it did not carry."""
        if (index, known) not in self._bounds:
            values = zip(FIELDS, self._catalogue.steps[index].values, strict=True)
            self._bounds[index, known] = "".join(
                f' {name}_in="{_printer.choices(choices)}"'
                for bit, (name, choices) in enumerate(values)
                if choices and not known >> bit & 1
            ).encode()
        return self._bounds[index, known]

    def opens(self, events: Events) -> Mask:
        """Which are opens from runs and packs. Those need text, for they have a PATH record."""
        files = [it for it in np.unique(events["file"]).tolist() if b"\n" in self._strings[it]]
        return np.isin(events["file"], files) & events.packed

    def spell_opens(self, events: Events) -> None:
        which = np.flatnonzero(self.opens(events))
        events["flags"][which] &= ~np.uint16(Flag.PLAIN)
        events.texts[which] = self.render(events.take(which), repeat(0, len(which)))

    def render(self, events: Events, serials: Iterable[int], remark: bool = False) -> list[bytes]:
        """Each event's lines. With `remark`, its row's numbering replaces what its text has."""
        strings = self._strings.texts
        out = []
        columns = (events[name].tolist() for name in _COLUMNS)
        for text, serial, *row in zip(events.texts, serials, *columns, strict=True):
            flags, time, latest, node, arch, nr, personality, value, known, step = row[:10]
            task, key, address, title, tid, bind, seq, idle, expected, file = row[10:]
            numbering = _numbering(flags, bind, seq, idle)
            if text is not None:
                out.append(_renumbered(text, serial, numbering if remark else None))
                continue

            shown = [b"%x" % v for v in value[:4]] + [b"%d" % signed(value[4])]
            marks = b' tid="%d"' % tid if tid else b""
            if flags & Flag.PRECISE:
                marks += b' nsec="%d"' % (time % NS_PER_S)
            marks += numbering
            if flags & Flag.RECONSTRUCTED:
                marks += b' reconstructed="1"' + (
                    b' expected="0"' if bind and not expected else b""
                )
            if flags & Flag.BOUNDED:
                bounds = *divmod(time, NS_PER_S), *divmod(latest, NS_PER_S)
                marks += b' earliest="%d.%09d" latest="%d.%09d"' % bounds
            if known != ALL_KNOWN:
                shown = [v if known >> bit & 1 else b"?" for bit, v in enumerate(shown)]
                marks += self._bounds_of(step, known)
            named, *opened = strings[file].split(b"\n")
            marks += named

            body = b"arch=%x syscall=%d" % (arch, nr)
            body += b" per=%x" % personality if personality else b""
            body += b" success=no" if flags & Flag.FAILED else b" success=yes"
            body += b" exit=%s a0=%s a1=%s a2=%s a3=%s" % (shown[4], *shown[:4])
            body += b" items=1" if opened else b" items=0"
            body = b"%s%s key=%s%s" % (body, strings[task], strings[key], marks)
            lines = record(strings[node], b"SYSCALL", time, serial, body)
            if address:
                saddr = b"saddr=" + strings[address]
                lines += record(strings[node], b"SOCKADDR", time, serial, saddr)
            for kind, fields in zip((b"CWD", b"PATH"), opened, strict=False):
                lines += record(strings[node], kind, time, serial, fields) if fields else b""
            if title:
                lines += record(strings[node], b"PROCTITLE", time, serial, strings[title])
            out.append(lines)
        return out
