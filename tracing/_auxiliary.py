"""Reads the records that stand beside a SYSCALL record, and those that stand alone."""

import json
import re

from ..auditlog.strings import NODE, decode, fields, readable

MAX_ARGUMENTS = 100_000
to_json = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode

# Each pattern begins at a line's start, because a user's message can hold anything but a line end.
_START = rb"\n%stype=" % NODE
_SYSCALLS = re.compile(_START + rb"SYSCALL ")
_PLAIN_ARGUMENTS = re.compile(rb' argc=(\d{1,7})((?: a\d+="[!#-\[\]-~]*")+)')
_ARGUMENT = re.compile(rb' a(\d{1,7})(?:\[(\d{1,5})\])?=("[^"]*"|[0-9A-F]+)')
_ARGUMENT_COUNT = re.compile(rb" argc=(\d{1,7})")
_WHO = (b"ppid", b"pid", b"auid", b"uid", b"comm", b"exe")
_FIELD = re.compile(rb'(?<![\w-])(p?pid|a?uid|comm|exe|name|path)=("[^"\n]*"|[^\s\x1d\']+)')
_RULING = re.compile(
    _START + rb"(?:AVC|AVC_PATH|APPARMOR\w*|UNKNOWN\[150\d\]|KERNEL_OTHER \S+ op=ellipsis-intent"
    rb"|LANDLOCK_ACCESS|UNKNOWN\[1423\]) ([^\n]*)"
)
_DENIAL = rb"(?:LANDLOCK_ACCESS|UNKNOWN\[1423\])"
_DOMAIN = re.compile(_START + rb"(?:LANDLOCK_DOMAIN|UNKNOWN\[1424\]) [^\n]*")
_OBJECTS = re.compile(_START + rb"(?:OBJ_PID|" + _DENIAL + rb") [^\n\x1d]*? opid=(\d{1,9})")
_BODIES = {
    kind: re.compile(_START + kind + rb" \S+ ?([^\n\x1d]*)")
    for kind in (
        *b"EXECVE FD_PAIR MMAP OPENAT2 SOCKETCALL URINGOP PATH ANOM_ABEND SECCOMP CWD".split(),
        _DENIAL,
    )
}


def records(text: bytes | None, kind: bytes) -> list[dict[bytes, bytes]]:
    return [fields(body) for body in _BODIES[kind].findall(b"\n" + text)] if text else []


def denials(text: bytes) -> list[dict[bytes, bytes]]:
    return records(text, _DENIAL)


def objects(text: bytes | None) -> list[int]:
    """The processes that the kernel says an event acted on, by the host's ids."""
    return list(dict.fromkeys(map(int, _OBJECTS.findall(b"\n" + text)))) if text else []


def count_syscalls(text: bytes) -> int:
    return len(_SYSCALLS.findall(b"\n" + text))


def number(text: bytes | None, kind: bytes, name: bytes, base: int = 10) -> int | None:
    found = _BODIES[kind].search(b"\n" + text) if text else None
    try:
        return int(fields(found[1])[name][:20], base) if found else None
    except (KeyError, ValueError):
        return None


def _arguments(body: bytes) -> list[bytes | None] | None:
    if not (count := _ARGUMENT_COUNT.search(body)):
        return None
    # A count that is more than the text has bytes is cut down, or it would be a bomb.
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


def arguments(text: bytes) -> str | None:
    """An exec's, as JSON. Each is at its own index, and one that the log lacks is null."""
    body = b" " + b" ".join(_BODIES[b"EXECVE"].findall(b"\n" + text))
    plain = _PLAIN_ARGUMENTS.fullmatch(body)
    if plain and len(quoted := plain[2].split(b'"')[1::2]) == int(plain[1]):
        return (b'["%s"]' % b'","'.join(quoted)).decode()
    found = _arguments(body)
    return None if found is None else to_json([a if a is None else readable(a) for a in found])


def names(text: bytes) -> tuple[str | None, str | None]:
    """Of the login user and the present one, as the machine that wrote the log knew them."""
    start = text.find(b"\x1d")
    added = b" " + text[start + 1 : text.find(b"\n", start)] if start >= 0 else b""
    login, user = added.partition(b' AUID="')[2], added.partition(b' UID="')[2]
    return readable(login.partition(b'"')[0]) or None, readable(user.partition(b'"')[0]) or None


def _first_values(text: bytes) -> dict[bytes, bytes]:
    return dict(reversed(_FIELD.findall(text)))


def task(text: bytes) -> bytes:
    """Who caused an event that is no syscall, spelled as a SYSCALL record would."""
    # A Landlock domain's record names who made the sandbox, and not who is in it.
    found = _first_values(_DOMAIN.sub(b"", b"\n" + text))
    return b"".join(b" %s=%s" % (name, found[name]) for name in _WHO if name in found)


def judged_path(text: bytes) -> bytes | None:
    """What a security module ruled on, or the barrier held a call for."""
    for body in _RULING.findall(b"\n" + text):
        found = _first_values(body)
        if name := found.get(b"path") or found.get(b"name"):
            return decode(name)
    return None
