"""Turns a line of LAUREL's JSON back into the records of its event.

LAUREL drops the quotes of a string, and decodes whatever looks like hex. So only a field's name
tells how audit had spelled it. A name in capitals is auditd's enrichment or LAUREL's own.
"""

import json
import re
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple
from urllib.parse import unquote_to_bytes

from ...core.architectures import BY_NAME, syscall_number
from ..strings import encode, words
from . import _interpreted

START = re.compile(rb'\{"ID": ?"\d+\.\d+:\d+"')

Fields = dict[str, Any]

_NO_RECORDS = ("ID", "NODE", "PARENT_INFO", "CONTAINER_INFO")
_STRINGS = frozenset(words("acct cmd comm cwd data dir exe file grp key name ocomm path proctitle"))
_HEX = frozenset(
    words("""a0 a1 a2 a3 arch per cap_fp cap_fi cap_fver cap_pa cap_pe cap_pi cap_pp fp fi fver
    pa pe pi pp old_pa old_pe old_pi old_pp""")
)
_DECIMAL = frozenset(words("fd0 fd1 ino tid nsec sec nargs cap_frootid"))
"""LAUREL does not know these for numbers, and takes an even count of digits for hex."""
_BARE = frozenset(words("res tty subj"))
"""In the records whose other words are quoted."""
_CALL = words("arch syscall per success exit a0 a1 a2 a3 items")
_IDS = words("auid uid gid euid suid fsuid egid sgid fsgid")
_TASK = ("ppid", "pid", *_IDS, *words("tty ses comm exe subj key"))
_MARKS = words("tid nsec bind seq idle shadow file file_id")
_NAME = re.compile(r"[A-Za-z][\w-]{0,63}", re.ASCII)
_KIND = re.compile(r"[A-Z][A-Z\d_]{0,39}|UNKNOWN\[\d{1,9}\]", re.ASCII)
_WORD = re.compile(rb"[!#-~]*(?: \(\w+\))?")
_PHRASE = re.compile(rb"[ !#-~]*")
_CONTROL = re.compile(rb"[\0-\x1f]")
_ADDED = re.compile(r"ARCH|SYSCALL|[A-Z_-]*[UG]ID|ID")
_SKIPPED = b"<<< Skipped: "


class Event(NamedTuple):
    node: bytes
    time: bytes
    serial: int
    records: list[tuple[bytes, bytes]]
    """The type and the body of each."""


def _bytes(text: str) -> bytes:
    return unquote_to_bytes(text) if "%" in text else text.encode()


def _line(text: str) -> bytes:
    return _CONTROL.sub(b"?", _bytes(text))


def _value(name: str, value: Any, quoted: bool) -> bytes:
    if value is None:
        return b"(null)" if name in _STRINGS else b"?"
    if not isinstance(value, str):
        return b"%d" % value
    text = _bytes(value)
    if name in _STRINGS:
        return encode(text)
    if name in _DECIMAL and not text.isdigit() and text.hex().isdigit():
        text = text.hex().encode()
    if name in _HEX:
        text = text.removeprefix(b"0x")
    elif name == "mode" and text.startswith(b"0o"):
        text = b"0" + text[2:].lstrip(b"0")
    bare = not quoted or name in _BARE or (name == "op" and text.startswith(b"ellipsis-"))
    if bare and _WORD.fullmatch(text):
        return text
    return b'"%s"' % text if _PHRASE.fullmatch(text) else encode(text)


def _pairs(fields: Fields, quoted: bool = False) -> bytes:
    return b" ".join(
        b"%s=%s" % (name.encode(), _value(name, value, quoted))
        for name, value in fields.items()
        if not name.isupper() and not isinstance(value, dict | list) and _NAME.fullmatch(name)
    )


def _with_ids(fields: Fields) -> Fields:
    """drop-raw leaves only the names of users and groups, which seldom tell their numbers."""
    names = (n for n in fields if n.endswith(("UID", "GID")) and n.lower() not in fields)
    numbers = {name.lower(): _interpreted.user_number(_bytes(fields[name])) for name in names}
    return fields | {name: None if n == b"?" else int(n) for name, n in numbers.items()}


def _enrichment(fields: Fields) -> bytes:
    added = [
        b"%s=%s" % (name.encode(), text if name in ("ARCH", "SYSCALL") else b'"%s"' % text)
        for name, value in fields.items()
        if name.isupper() and isinstance(value, str) and _ADDED.fullmatch(name)
        for text in [_line(value).replace(b'"', b"")]
    ]
    return b"\x1d" + b" ".join(added) if added else b""


def _unprefixed(fields: Fields) -> Fields:
    """With the setting `prefix`, LAUREL writes "enriched_uid" for "UID"."""
    marked = (n for n in fields if n.endswith(("syscall", "fsuid")) and not n.isupper())
    prefixes = (n.removesuffix("syscall").removesuffix("fsuid") for n in marked)
    if not (prefix := next(filter(None, prefixes), None)):
        return fields
    names = {prefix + name: name.upper() for name in ("arch", "syscall", *_IDS)}
    return {names.get(name, name): value for name, value in fields.items()}


def _syscall(fields: Fields) -> bytes:
    fields = _with_ids(_unprefixed(fields))
    fields |= dict(zip(("a0", "a1", "a2", "a3"), fields.get("ARGV", ()), strict=False))
    if "arch" not in fields:
        fields["arch"] = f"{BY_NAME[fields['ARCH']]:x}"
    if "syscall" not in fields:
        fields["syscall"] = syscall_number(int(fields["arch"], 16), fields["SYSCALL"])
    stock = _pairs({name: fields[name] for name in (*_CALL, *_TASK) if name in fields})
    marks = _pairs({name: fields[name] for name in _MARKS if name in fields}, quoted=True)
    return (b"%s %s" % (stock, marks) if marks else stock) + _enrichment(fields)


def _each_argument(fields: Fields) -> Iterator[tuple[int, bytes]]:
    index = 0
    for argument in fields["ARGV"]:
        if isinstance(argument, str):
            yield index, _bytes(argument)
        index += argument["skipped_args"] if isinstance(argument, dict) else 1


def _arguments(fields: Fields) -> bytes:
    count = b"argc=%d" % fields["argc"]
    if "ARGV" in fields:
        found = list(_each_argument(fields))
    else:
        text = _bytes(fields.get("ARGV_STR", ""))
        found = list(enumerate(text.split(b" ")))
        if len(found) != fields["argc"] or _SKIPPED in text or not text:
            # Nothing tells the spaces between arguments from those within them.
            return b"%s argv_str=%s" % (count, encode(text))
    return b" ".join([count, *(b"a%d=%s" % (index, encode(word)) for index, word in found)])


def _title(fields: Fields) -> bytes:
    if "ARGV" not in fields:
        return _pairs(fields)
    return b"proctitle=" + encode(b"\0".join(map(_bytes, fields["ARGV"])))


def _address(fields: Fields) -> bytes:
    if isinstance(fields.get("saddr"), str):
        raw, told = _bytes(fields["saddr"]).hex().upper().encode(), fields.get("SADDR")
        added = b"\x1dSADDR={ %s }" % _line(told).strip(b"{}") if isinstance(told, str) else b""
        return b"saddr=" + raw + added
    told = fields["SADDR"]
    if isinstance(told, str):
        text = _line(told).strip(b"{ }")
    elif "path" in told:
        return b"saddr=0100" + _bytes(told["path"]).hex().upper().encode()
    else:
        text = _pairs(told).replace(b" addr=", b" laddr=").replace(b" port=", b" lport=")
    return _interpreted.undo(b"SOCKADDR", b"saddr={ %s }" % text)


def _other(fields: Fields) -> bytes:
    fields = _with_ids(fields)
    message = fields.pop("msg", None)
    ours = "ellipsis" in fields or str(fields.get("op")).startswith("ellipsis-")
    parts = [
        b"avc:  %s  { %s } for " % (ruling.encode(), b" ".join(map(_line, fields[ruling])))
        for ruling in ("denied", "granted")
        if isinstance(fields.get(ruling), list)
    ]
    parts.append(_pairs(fields, quoted=ours or "apparmor" in fields))
    if message is not None:
        parts.append(b"msg='%s'" % (_line if isinstance(message, str) else _pairs)(message))
    return b" ".join(filter(None, parts)) + _enrichment(fields)


_BODIES: dict[str, Callable[[Fields], bytes]] = {
    "SYSCALL": _syscall,
    "EXECVE": _arguments,
    "PROCTITLE": _title,
    "SOCKADDR": _address,
}


def parted(line: bytes) -> bytes:
    """After a power cut, LAUREL appends to a torn line. A NUL then ends what is torn."""
    if line.count(b'{"ID":') < 2:
        return line
    starts = [found.start() for found in START.finditer(line)]
    return line[: starts[-1]] + b"\0" + line[starts[-1] :] if len(starts) > 1 else line


def read(line: bytes) -> Event | None:
    """None unless it is one whole event."""
    try:
        event = json.loads(line)
        time, serial = event["ID"].split(":")
        records = [
            (kind.encode(), _BODIES.get(kind, _other)(fields))
            for kind, value in event.items()
            if kind not in _NO_RECORDS and _KIND.fullmatch(kind)
            for fields in (value if isinstance(value, list) else [value])
        ]
        return Event(_bytes(event.get("NODE") or ""), time.encode(), int(serial), records)
    except (ValueError, KeyError, TypeError, AttributeError, OverflowError, RecursionError):
        return None
