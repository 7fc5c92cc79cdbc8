"""Reads the records that stand beside a SYSCALL record, and those that stand alone."""

import re
from typing import NamedTuple

from ..auditlog.strings import decode, fields

MAX_ARGUMENTS = 100_000

# Each pattern begins at a line's start, because a user's message can hold anything but a line end.
_START = rb"\n(?:node=\S+ )?type="
_STRING = rb'("[^"\n]*"|[0-9A-F]+)'
_TYPES = re.compile(_START + rb"(\S+)")
_CWD = re.compile(_START + rb"CWD \S+ +cwd=" + _STRING)
_PATH = re.compile(
    _START + rb"PATH \S+ +item=(\d{1,6}) name=(?:" + _STRING + rb"|\(null\))(?![^ \n])"
    rb"(?: inode=(\d+)(?: dev=\"?([\w:]+))?)?(?:[^\n]*? (?:name|obj)type=\"?(\w+))?"
)
_ARGUMENT = re.compile(rb' a(\d{1,7})(?:\[(\d{1,5})\])?=("[^"]*"|[0-9A-F]+)')
_ARGUMENT_COUNT = re.compile(rb" argc=(\d{1,7})")
_LOGIN = re.compile(rb'\x1d[^\n]*?(?<![\w-])AUID="([^"\n]*)"')
_USER = re.compile(rb'\x1d[^\n]*?(?<![\w-])UID="([^"\n]*)"')
_WHO = (b"ppid", b"pid", b"auid", b"uid", b"comm", b"exe")
_FIELD = re.compile(rb'(?<![\w-])(p?pid|a?uid|comm|exe|name|path)=("[^"\n]*"|[^\s\x1d\']+)')
_REFUSAL = re.compile(_START + rb"(?:AVC|AVC_PATH|APPARMOR\w*|UNKNOWN\[150\d\]) ([^\n]*)")
_BODIES = {
    kind: re.compile(_START + kind + rb" \S+ ?([^\n\x1d]*)")
    for kind in (b"EXECVE", b"FD_PAIR", b"MMAP", b"OPENAT2", b"SOCKETCALL")
}


class Item(NamedTuple):
    """A PATH record. Its name is empty if the call had none."""

    number: int
    name: bytes
    inode: bytes
    role: bytes


def types(text: bytes) -> list[bytes]:
    return _TYPES.findall(b"\n" + text)


def working_directory(text: bytes) -> bytes | None:
    found = _CWD.search(b"\n" + text)
    return decode(found[1]) if found else None


def items(text: bytes) -> list[Item]:
    found = [
        Item(int(number), decode(name), b"%s/%s" % (device, inode) if device else b"", role)
        for number, name, inode, device, role in _PATH.findall(b"\n" + text)
    ]
    return sorted(found) if len(found) > 1 else found


def number(text: bytes | None, kind: bytes, name: bytes, base: int = 10) -> int | None:
    found = _BODIES[kind].search(b"\n" + text) if text else None
    try:
        return int(fields(found[1])[name][:20], base) if found else None
    except (KeyError, ValueError):
        return None


def arguments(text: bytes) -> list[bytes | None] | None:
    """An exec's, each at its own index. One that the log lacks is None."""
    body = b" " + b" ".join(_BODIES[b"EXECVE"].findall(b"\n" + text))
    if not (count := _ARGUMENT_COUNT.search(body)):
        return None
    # A count that the text could not hold even the half of is cut down, or it would be a bomb.
    found: list[bytes | None] = [None] * min(int(count[1]), MAX_ARGUMENTS, len(body))
    pieces: dict[int, dict[int, bytes]] = {}
    for index, piece, value in _ARGUMENT.findall(body):
        if int(index) >= len(found):
            continue
        if piece:
            pieces.setdefault(int(index), {})[int(piece)] = decode(value)
        else:
            found[int(index)] = decode(value)
    for index, parts in pieces.items():
        if max(parts) == len(parts) - 1:
            found[index] = b"".join(parts[piece] for piece in range(len(parts)))
    return found


def names(text: bytes) -> tuple[bytes | None, bytes | None]:
    """Of the login user and the present one, as the machine that wrote the log knew them."""
    if b"\x1d" not in text:
        return None, None
    login, user = _LOGIN.search(text), _USER.search(text)
    return login[1] if login else None, user[1] if user else None


def _first_values(text: bytes) -> dict[bytes, bytes]:
    return dict(reversed(_FIELD.findall(text)))


def task(text: bytes) -> bytes:
    """Who caused an event that is no syscall, spelled as a SYSCALL record would."""
    found = _first_values(text)
    return b"".join(b" %s=%s" % (name, found[name]) for name in _WHO if name in found)


def judged_path(text: bytes) -> bytes | None:
    """What a security module ruled on."""
    for body in _REFUSAL.findall(b"\n" + text):
        found = _first_values(body)
        if name := found.get(b"path") or found.get(b"name"):
            return decode(name)
    return None
