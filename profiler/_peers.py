"""Which addresses a step is given, from those that were seen."""

from collections import defaultdict
from collections.abc import Collection
from typing import NamedTuple

from . import _patterns

_INET, _INET6, _UNIX = b"\2\0", b"\x0a\0", b"\1\0"
_EPHEMERAL = 32768
"""Linux picks a socket's own port from here up."""
_MAX_PEERS, _MAX_PORTS = 8, 3
_RECEIVES = ("recv", "recvfrom", "recvmsg", "recvmmsg", "recvmmsg_time64", "accept", "accept4")
"""A peer chooses these calls' addresses, so they are carried and not pinned."""


class Address(NamedTuple):
    """As a Step has it."""

    address: bytes | None
    host: bool = False


ANY = Address(None)


def host_of(address: bytes) -> bytes:
    """The address with only its family and host. Empty unless it is one of the Internet."""
    if address[:2] == _INET and len(address) >= 8:
        return _INET + bytes(2) + address[4:8] + bytes(8)
    if address[:2] == _INET6 and len(address) >= 24:
        return _INET6 + bytes(6) + address[8:24] + bytes(4)
    return b""


def port_of(address: bytes) -> int:
    return int.from_bytes(address[2:4], "big")


def is_fleeting(call: str, address: bytes) -> bool:
    """Whether the kernel chose it, or it has a pid or the like in it."""
    if host_of(address):
        return not 0 < port_of(address) < _EPHEMERAL
    unnamed_client = address[:3] == _UNIX + b"\0" and len(address) == 8
    has_serial = address[:2] == _UNIX and _patterns.changes(address[2:].strip(b"\0"))
    return unnamed_client or has_serial or bool(address and call == "getsockname")


def generalised(call: str, seen: Collection[bytes]) -> dict[bytes, Address]:
    """`seen` has all the addresses of one call on one thing, and is empty for none."""
    if not any(seen):
        return {b"": Address(b"")}
    if call in _RECEIVES or any(is_fleeting(call, it) and not host_of(it) for it in seen):
        return dict.fromkeys(seen, ANY)

    by_host = defaultdict(list)
    for address in seen:
        by_host[host_of(address)].append(address)
    found = {address: Address(address) for address in by_host.pop(b"", ())}
    for host, addresses in by_host.items():
        many = len(set(map(port_of, addresses))) > _MAX_PORTS
        any_port = many or any(is_fleeting(call, address) for address in addresses)
        for address in addresses:
            found[address] = Address(host if any_port else host[:2] + address[2:4] + host[4:], True)
    return found if len(set(found.values())) <= _MAX_PEERS else dict.fromkeys(seen, ANY)
