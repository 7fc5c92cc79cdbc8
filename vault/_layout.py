"""A log's folder in a vault: what it and its files are called, and the frames of a segment."""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO, NamedTuple

import zstandard

_SIP = 4096


def board_of(log: str) -> str:
    """The name that it is enrolled under, which a board's further logs have before a "~"."""
    return log.partition("~")[0]


class Numbered(NamedTuple):
    """A kind of file, of which there is one for a segment."""

    prefix: str
    suffix: str

    def path(self, folder: Path, segment: int) -> Path:
        return folder / f"{self.prefix}{segment:08}{self.suffix}"

    def listed(self, folder: Path) -> list[int]:
        """Not the copies that a desktop leaves among them."""
        name = re.compile(f"{self.prefix}([0-9]{{8,}}){re.escape(self.suffix)}")
        return sorted(int(it[1]) for it in map(name.fullmatch, os.listdir(folder)) if it)


SEGMENTS, AHEAD = Numbered("segment-", ".log.zst"), Numbered("thin-", ".ahead")


def pack(text: bytes) -> bytes:
    return zstandard.ZstdCompressor(write_checksum=True).compress(text)


def whole_frames(file: BinaryIO) -> Iterator[tuple[bytes, int]]:
    """The text of each, and where it ends in the file. A damaged one raises ZstdError."""
    unpacker = zstandard.ZstdDecompressor()
    while True:
        frame, parts = unpacker.decompressobj(), []
        while not frame.eof and (packed := file.read(_SIP)):
            parts.append(frame.decompress(packed))
        if not frame.eof:
            return
        yield b"".join(parts), file.seek(-len(frame.unused_data), os.SEEK_CUR)
