"""Takes a board's log off its connection, and acknowledges what is durable."""

import asyncio
import re
import zlib
from collections.abc import Callable

from ..auditlog.sealed import lines
from ..auditlog.sealed.ahead import MAX_EXCERPT
from ..auditlog.sealed.chain import MAX_BLOCK, Place
from . import frames
from ._archive import Archive
from ._connection import Connection
from ._early import is_opening
from .frames import Feature, Hello, Position, RefusedError

_EMPTIED = re.compile(rb' (prev|key|hash|ahead|next|sig)=""')


class _Unpacker:
    """One of a connection's zlib streams."""

    def __init__(self, most: int) -> None:
        self._stream, self._most = zlib.decompressobj(), most

    def unpack(self, packed: bytes) -> bytes:
        try:
            text = self._stream.decompress(packed, self._most + 1)
        except zlib.error:
            raise RefusedError("the frame cannot be unpacked") from None
        if len(text) > self._most or self._stream.eof:
            raise RefusedError(f"a frame unpacks to at most {self._most:,} bytes")
        return text


def _fill_in(line: bytes, values: bytes, place: Place) -> bytes:
    """The board leaves out what the vault knows, and sends hashes and keys as they are."""

    def field(match: re.Match[bytes]) -> bytes:
        nonlocal values
        if match[1] in (b"prev", b"key"):
            value = getattr(place, match[1].decode())
        else:
            size = 64 if match[1] == b"sig" else 32
            value, values = lines.encode(values[:size]), values[size:]
        return b' %s="%s"' % (match[1], value.encode())

    return _EMPTIED.sub(field, line)


class _Ahead:
    """Takes one connection's excerpts and signed lines."""

    def __init__(self, archive: Archive) -> None:
        self._archive, self._excerpt, self._has_failed = archive, b"", False
        self._excerpts, self._lines = _Unpacker(MAX_EXCERPT), _Unpacker(lines.MAX_LINE)

    def take_excerpt(self, payload: bytes) -> None:
        self._excerpt = self._excerpts.unpack(payload)

    def take_signed(self, payload: bytes) -> None:
        end = 1 + int.from_bytes(payload[:1])
        place = self._archive.front.place or Place(0, "", "")
        line = _fill_in(self._lines.unpack(payload[end:]), payload[1:end], place)
        excerpt, self._excerpt = self._excerpt, b""
        # After one that fails, only an opening can be checked. The blocks are still wanted.
        if not self._has_failed or is_opening(line):
            self._has_failed = not self._archive.append_ahead(excerpt, line)


class _Intake:
    """Gathers one connection's frames into whole blocks."""

    def __init__(self, archive: Archive) -> None:
        self._archive, self._unpacker = archive, _Unpacker(frames.MAX_FRAME)
        self._at, self._pending = archive.end, b""

    def take(self, payload: bytes) -> None:
        at, packed = frames.positioned(payload)
        text = self._unpacker.unpack(packed)
        if at.segment > self._at.segment and not at.offset:
            self._at, self._pending = at, b""
        if at != Position(self._at.segment, self._at.offset + len(self._pending)):
            raise RefusedError(f"the vault has up to {self._archive.end}, and this is at {at}")

        text = self._pending + text
        self._pending = lines.split(text)[1]
        if len(self._pending) > MAX_BLOCK:
            raise RefusedError(f"a block has at most {MAX_BLOCK:,} bytes")
        if whole := text[: len(text) - len(self._pending)]:
            self._archive.append(self._at, whole)
            self._at = Position(self._at.segment, self._at.offset + len(whole))


async def receive_log(
    connection: Connection, archive: Archive, hello: Hello, heard: Callable[[], None]
) -> None:
    """Until the connection ends. `heard` is called at each sign of life."""
    takers = {frames.DATA: _Intake(archive).take}
    if is_thin := Feature.AHEAD in hello.features:
        ahead, front = _Ahead(archive), archive.front
        takers |= {frames.EXCERPT: ahead.take_excerpt, frames.SIGNED: ahead.take_signed}
        await connection.send(frames.WANTED, Position(max(front.segment, 0), front.block).pack())
    acknowledged = None
    while True:
        if archive.end != acknowledged or not is_thin:
            acknowledged = archive.end
            await connection.send(frames.ACKNOWLEDGE, acknowledged.pack())
        kind, payload = await connection.receive(*takers)
        await asyncio.to_thread(takers[kind], payload)
        heard()
