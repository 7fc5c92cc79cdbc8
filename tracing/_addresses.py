"""Socket addresses, as people write them."""

import ipaddress

from ..auditlog.strings import readable

_UNIX, _INET, _INET6, _NETLINK = 1, 2, 10, 16


def abstract(name: bytes) -> str:
    """A Unix socket's name that begins with a NUL, and is no file's."""
    return "@" + readable(name[1:].rstrip(b"\0"))


def describe(saddr: bytes) -> str:
    """`saddr` is the hex of a SOCKADDR record."""
    data = bytes.fromhex(saddr.decode())
    # The family is in the byte order of the machine, and is below 256.
    family, rest = max(data[:2]), data[2:]
    port = int.from_bytes(rest[:2], "big")
    if family == _INET and len(rest) >= 6:
        return f"{ipaddress.IPv4Address(rest[2:6])}:{port}"
    if family == _INET6 and len(rest) >= 22:
        return f"[{ipaddress.IPv6Address(rest[6:22])}]:{port}"
    if family == _UNIX and rest[:1] == b"\0" and rest.strip(b"\0"):
        return abstract(rest)
    if family == _UNIX:
        return readable(rest.partition(b"\0")[0]) or "unix:unnamed"
    return "netlink" if family == _NETLINK else f"saddr:{saddr.decode()}"
