"""Undoes 'ausearch -i', as far as it can be undone.

It prints strings without quotes, so a name that holds what looks like the next field cannot always
be told from that field. It prints flags without the bits that it has no word for, so those become
unknown, and their words are kept beside them.
"""

import errno
import ipaddress
import re
from collections.abc import Callable

from ...core.architectures import BY_NAME, SIGNALS, URING_OPERATIONS, syscall_number
from ..strings import encode

_LONGEST = 20_000
"""The kernel's records are under 9,000 bytes. The patterns here are not linear beyond that."""
_AT_FDCWD = b"ffffff9c"
_UNIX, _INET, _INET6, _NETLINK = 1, 2, 10, 16
_NAMED_IDS = {b"root": b"0", b"unset": b"4294967295"}
_ERRORS = {name.encode(): number for number, name in errno.errorcode.items()}
_ERRORS |= {b"EOPNOTSUPP": 95, b"EDEADLK": 35, b"ERESTARTSYS": 512, b"ERESTARTNOHAND": 514}
_SIGNALS = {f"SIG{name}".encode(): number for number, name in enumerate(("0", *SIGNALS))}
_OPERATIONS = {name.encode(): number for number, name in URING_OPERATIONS.items()}

_SYSCALL = re.compile(
    rb"arch=(?P<arch>.{1,40}?) syscall=(?P<name>\S+)(?: per=\S+)?"
    rb"(?: success=(?P<success>\w+) exit=(?P<exit>.{1,120}?))?"
    rb" a0=(.{0,400}?) a1=(.{0,400}?) a2=(.{0,400}?) a3=(.{0,400}?) items=(?P<items>\d+)"
    rb"(?P<who> p?pid=.*)"
)
_WHO = re.compile(rb"(?P<ids>.*?) comm=(?P<comm>.{0,64}?) exe=(?P<exe>.*)")
_AFTER_EXE = re.compile(rb"(?: subj=\S*(?: \(\w+\))?)?(?: key=|$)")
_MARKS = re.compile(
    rb'(?: (?:tid|nsec|bind|seq|idle|shadow|reconstructed)="?[\d?]+"?| \w+="[^"]*")'
)
_ID = re.compile(rb" (\w*[ug]id|ses)=(\S+)")
_NUMBERED = re.compile(rb"unknown[\w -]*\((-?\w{1,10})\)")
_NAME = re.compile(rb"(item=\d+ name=)(.*?)( (?:inode=\d|nametype=|objtype=|obj=).*|)")
_ARGUMENT = re.compile(rb"(?:^| )(argc|a\d{1,7}(?:_len|\[\d{1,5}\])?)=")
_HOST = re.compile(rb"(?:laddr=|host:)(\S+) (?:lport=|serv:)(\d{1,5})")


def _string(text: bytes) -> bytes:
    return text if text == b"(null)" else encode(text)


def _signal(text: bytes) -> int | None:
    unnamed = re.fullmatch(rb"unknown-signal\((0x[0-9a-f]{1,8}|\d{1,9})\)", text)
    return int(unnamed[1], 16 if b"x" in unnamed[1] else 10) if unnamed else _SIGNALS.get(text)


def _argument(text: bytes) -> bytes:
    if text == b"AT_FDCWD":
        return _AT_FDCWD
    if re.fullmatch(rb"0x[0-9a-f]{1,16}", text):
        return text[2:]
    return b"%x" % int(text, 8) if re.fullmatch(rb"0[0-7]{0,20}", text) else b"?"


def _result(text: bytes) -> bytes:
    word = text.partition(b"(")[0]
    if word in _ERRORS:
        return b"-%d" % _ERRORS[word]
    return word if re.fullmatch(rb"-?\d{1,20}", word) else b"?"


def user_number(name: bytes) -> bytes:
    """Or a group's. It is "?" unless the name means the same on every machine."""
    known = _NUMBERED.fullmatch(name)
    number = known[1] if known else _NAMED_IDS.get(name, name)
    return number if number.isdigit() else b"?"


def _identity(text: bytes) -> tuple[bytes, bytes, bytes] | None:
    """From ppid= up to the key, what follows key=, and the users' names as auditd adds them."""
    who = _WHO.fullmatch(text)
    end = who and _AFTER_EXE.search(who["exe"])
    if not who or not end:
        return None
    names = []

    def number(match: re.Match[bytes]) -> bytes:
        field, value = match.groups()
        if field in (b"auid", b"uid") and not value.isdigit():
            names.append(b'%s="%s"' % (field.upper(), value.replace(b'"', b"")))
        return b" %s=%s" % (field, user_number(value))

    exe, context = who["exe"][: end.start()], end[0].removesuffix(b" key=")
    ids = _ID.sub(number, who["ids"])
    task = b"%s comm=%s exe=%s%s" % (ids, encode(who["comm"]), _string(exe), context)
    return task, who["exe"][end.end() :], b" ".join(names)


def _syscall(body: bytes) -> bytes:
    call = _SYSCALL.fullmatch(body)
    identity = call and _identity(call["who"])
    if not call or not identity:
        return body
    name = call["name"].partition(b"(")[0].decode("latin-1")
    arch = BY_NAME.get(call["arch"].decode("latin-1"))
    if arch is None and (code := re.search(rb"\b(?:0x)?([0-9a-f]{1,8})\b", call["arch"])):
        arch = int(code[1], 16)
    numbered = re.fullmatch(rb"(?:unknown[\w-]*\()?(\d{1,9})\)?", call["name"])
    nr = int(numbered[1]) if numbered else syscall_number(arch or 0, name)
    if arch is None or nr is None:
        return body

    task, rest, names = identity
    marks = _MARKS.search(rest)
    keys, appended = (rest[: marks.start()], rest[marks.start() :]) if marks else (rest, b"")
    text = b"arch=%x syscall=%d" % (arch, nr)
    if call["success"]:
        text += b" success=%s exit=%s" % (call["success"], _result(call["exit"]))
    for index, written in enumerate(call.groups()[4:8]):
        # Among a clone's flags, a signal may stand beside bits that have no word.
        signal = None if name == "clone" else _signal(written)
        value = _argument(written) if signal is None else b"%x" % signal
        text += b" a%d=%s" % (index, value)
        if value == b"?":
            appended += b" a%d_was=%s" % (index, encode(written))
    key = _string(keys.replace(b" key=", b"\x01") or b"(null)")
    return b"%s items=%s%s key=%s%s\x1d%s" % (text, call["items"], task, key, appended, names)


def _path(body: bytes) -> bytes:
    found = _NAME.fullmatch(body)
    return found[1] + _string(found[2]) + found[3] if found else body


def _arguments(body: bytes) -> bytes:
    _, *parts = _ARGUMENT.split(body)
    counts = (b"argc", b"_len")
    return b" ".join(
        b"%s=%s" % (name, value if name.endswith(counts) else encode(value))
        for name, value in zip(parts[::2], parts[1::2], strict=True)
    )


def _address(body: bytes) -> bytes:
    text = body.removeprefix(b"saddr=").removeprefix(b"{ ").removesuffix(b" }")
    family, _, rest = text.removeprefix(b"saddr_").removeprefix(b"fam=").partition(b" ")
    if family == b"local":
        path = b"" if rest.endswith(b"too short") else rest.removeprefix(b"path=")
        number, data = _UNIX, path
    elif family == b"netlink":
        number, data = _NETLINK, b""
    elif host := _HOST.search(rest):
        try:
            ip = ipaddress.ip_address(host[1].decode())
            port = int(host[2]).to_bytes(2, "big")
        except (ValueError, OverflowError):
            return body
        number, data = (_INET, port) if ip.version == 4 else (_INET6, port + bytes(4))
        data += ip.packed
    else:
        return body
    return b"saddr=" + (number.to_bytes(2, "little") + data).hex().upper().encode()


def _whole(name: bytes) -> Callable[[bytes], bytes]:
    return lambda body: name + _string(body.removeprefix(name)) if body.startswith(name) else body


def _ours(body: bytes) -> bytes:
    """Only a thread's or a pack's has anything interpreted: its title, and then its identity."""
    at = body.rfind(b" ppid=", 0, body.rfind(b" comm="))
    has_one = body.startswith((b'ellipsis="thread"', b'ellipsis="pack"')) and at > 0
    identity = _identity(body[at:]) if has_one else None
    if not identity:
        return body
    before, named, title = body[:at].partition(b" proctitle=")
    return before + (named + encode(title) if named else b"") + identity[0]


def _other(body: bytes) -> bytes:
    body = re.sub(rb"(?<= sig=)\S+", lambda m: b"%d" % n if (n := _signal(m[0])) else m[0], body)
    body = re.sub(rb"(?<= uid=)root\b", b"0", body)
    return re.sub(
        rb'\b(o?comm|exe|name|path)=([^"\s]\S*)', lambda m: _whole(m[1] + b"=")(m[0]), body
    )


def _denial(body: bytes) -> bytes:
    """Landlock's path can hold spaces."""
    found = re.fullmatch(rb'(.*? path=)([^"].*?)( dev=\S+ ino=\d+.*|)', body)
    return found[1] + _string(found[2]) + found[3] if found else _other(body)


def _operation(body: bytes) -> bytes:
    found = re.fullmatch(
        rb"uring_op=(\S+)(?:( success=\w+ exit=)(.*?))?( items=.*?) key=(.*)", body
    )
    if not found:
        return body
    digits = re.search(rb"\d+(?=\)?$)", found[1])
    number = _OPERATIONS.get(found[1]) or (int(digits[0][:9]) if digits else -1)
    result = found[2] + _result(found[3]) if found[2] else b""
    key = _string(found[5].replace(b" key=", b"\x01"))
    return b"uring_op=%d%s%s key=%s" % (number, result, _other(found[4]), key)


_UNDO: dict[bytes, Callable[[bytes], bytes]] = {
    b"SYSCALL": _syscall,
    b"PATH": _path,
    b"EXECVE": _arguments,
    b"SOCKADDR": _address,
    b"CWD": _whole(b"cwd="),
    b"PROCTITLE": _whole(b"proctitle="),
    b"KERNEL_OTHER": _ours,
    b"URINGOP": _operation,
    b"LANDLOCK_ACCESS": _denial,
    b"UNKNOWN[1423]": _denial,
}


def undo(kind: bytes, body: bytes) -> bytes:
    """The body as auditd has it. What is not understood is left as it is."""
    return body if len(body) > _LONGEST else _UNDO.get(kind, _other)(body.strip())
