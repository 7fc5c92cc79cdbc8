"""Puts back the 0x1d before the names that auditd adds to a record, in its ENRICHED format.

Syslog daemons escape it, make a space of it or drop it, and so do terminals and pastes.
"""

import re

_ESCAPES = (
    b"#035",  # rsyslog, as it receives a message
    b"#029",  # its escape-cc, which is decimal
    b"\\035",
    b"\\x1d",
    b"\\x1D",
    b"\\u001d",
    b"\\u001D",
    b"^]",  # sysklogd, BusyBox and 'cat -v'
    "\N{SYMBOL FOR GROUP SEPARATOR}".encode(),
    "\N{REPLACEMENT CHARACTER}".encode(),
)
_ESCAPE = b"|".join(map(re.escape, _ESCAPES))
_FIRST = rb"(?:ARCH|SYSCALL|URING_OP|(?:OLD-A|OA|SA|INODE_|OBJ_|NEW_|FS|[AEIOS])?[UG]ID|ID)="
_HINT = re.compile(rb"ID=|ARCH=|SADDR=|%s" % _ESCAPE)
# A quoted value and a user's message can hold any of these, and are passed over.
_SEPARATOR = re.compile(
    rb"""
    "[^"]*+"?+ | msg='(?:.*'|.*)
    | (?P<escaped>%s) (?=[A-Z_-]*+(?:=|$))
    | (?P<bare>[ ]?) (?=SADDR=[{u]|%s)
    """
    % (_ESCAPE, _FIRST),
    re.VERBOSE | re.DOTALL,
)
_ADDED = re.compile(rb'SADDR=.*|(?:[A-Z_-]++=(?:"[^"]*+"?+|[^ ]*+) ?+)++[A-Z_-]*', re.DOTALL)


def parted(body: bytes) -> bytes:
    """A record's body, with the separator that auditd wrote."""
    if b"\x1d" in body or not _HINT.search(body):
        return body
    found = next((each for each in _SEPARATOR.finditer(body) if each.lastgroup), None)
    if not found or not (found["escaped"] or _ADDED.fullmatch(body, found.end())):
        return body
    return body[: found.start()] + b"\x1d" + body[found.end() :]
