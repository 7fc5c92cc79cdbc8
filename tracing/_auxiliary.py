"""What the tables take from an event's text: an exec's arguments, and the users' names."""

import json
import re
from functools import cache

from ..auditlog.input import _scanner
from ..auditlog.strings import NODE, decode, readable

MAX_ARGUMENTS = 100_000
to_json = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode

# Each pattern begins at a line's start, because a user's message can hold anything but a line end.
_START = rb"\n%stype=" % NODE
_SYSCALLS = re.compile(_START + rb"SYSCALL ")
_ARGUMENT = re.compile(rb' a(\d{1,7})(?:\[(\d{1,5})\])?=("[^"]*"|[0-9A-F]+)')
_ARGUMENT_COUNT = re.compile(rb" argc=(\d{1,7})")


@cache
def _pattern(kind: bytes) -> re.Pattern[bytes]:
    return re.compile(_START + kind + rb" \S+ ?([^\n\x1d]*)")


def bodies(text: bytes, kind: bytes) -> list[bytes]:
    return _pattern(kind).findall(b"\n" + text)


def count_syscalls(text: bytes) -> int:
    return len(_SYSCALLS.findall(b"\n" + text))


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
    if plain := _scanner.plain_arguments(text):
        return plain
    body = b" " + b" ".join(bodies(text, b"EXECVE"))
    found = _arguments(body)
    return None if found is None else to_json([a if a is None else readable(a) for a in found])


def user(field: bytes, enrichment: bytes) -> bytes:
    """A name, as the machine that wrote the log knew it. `enrichment` begins with its 0x1d."""
    return (b" " + enrichment[1:]).partition(b' %s="' % field)[2].partition(b'"')[0]
