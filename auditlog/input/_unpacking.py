"""Unpacks gzip, zstd, xz and bzip2, whole or as far as a power cut left them.

Such a file may end in zeros where its data never reached the disk. Those would unpack to text
that nobody wrote, yet a whole file may end in zeros too. So what comes of them is held back until
the file proves whole.
"""

import gzip
import lzma
import os
import re
import zlib
from collections.abc import Callable, Iterator
from io import BufferedIOBase, BufferedReader, RawIOBase

import pyzstd

from . import _streams

ERRORS = (OSError, EOFError, zlib.error, lzma.LZMAError, pyzstd.ZstdError)
SUFFIXES = (".gz", ".zst", ".xz", ".bz2")
COMPRESSED = f"(?:{'|'.join(map(re.escape, SUFFIXES))})?"
"""How a file's name may end, as a regular expression."""

Opener = Callable[..., BufferedIOBase]

_GZIP = b"\x1f\x8b"
_OPENERS: dict[bytes, Opener] = {
    _GZIP: gzip.open,
    b"\x28\xb5\x2f\xfd": pyzstd.open,
    **{b"%c\x2a\x4d\x18" % skippable: pyzstd.open for skippable in range(0x50, 0x60)},
    b"\xfd7zX": _streams.open_xz,
    **{b"BZh%d" % level: _streams.open_bzip2 for level in range(1, 10)},
}
_OTHERS = {b"PK\x03\x04": "zip", b"7z\xbc\xaf": "7z", b"Rar!": "RAR", b"\x04\x22\x4d\x18": "LZ4"}
_PIECE = 1 << 20
_OWN_ZEROS = 4096
"""So many may belong to the compressed data."""


class _Beginning(RawIOBase):
    """A file up to `end` and then, in reads of their own, so many of the zeros after that."""

    def __init__(self, file: BufferedReader, end: int, zeros: int = 0) -> None:
        self._file, self._end, self._zeros = file, end, zeros
        file.seek(0)

    def read(self, size: int = -1, /) -> bytes:
        left = self._end - self._file.tell()
        return self._file.read(min(size, left if left > 0 else left + self._zeros))


def _opener(file: BufferedReader) -> Opener | None:
    magic = file.peek(4)[:4]
    if magic in _OTHERS:
        raise OSError(f"it is packed with {_OTHERS[magic]}: unpack it first")
    return _OPENERS.get(magic[:2]) or _OPENERS.get(magic)


def _pieces(file: BufferedIOBase) -> Iterator[bytes]:
    # read() would throw away what it had unpacked before an error.
    return iter(lambda: file.read1(_PIECE), b"")


def whole(file: BufferedReader, block: int) -> Iterator[bytes]:
    """The contents of a file, compressed or not. Raises one of ERRORS if they are incomplete."""
    opener = _opener(file)
    read = (opener(file) if opener else file).read
    yield from iter(lambda: read(block), b"")


def _where_zeros_begin(file: BufferedReader) -> int:
    end = file.seek(0, os.SEEK_END)
    while end:
        start = file.seek(max(end - _PIECE, 0))
        if data := file.read(end - start).rstrip(b"\0"):
            return start + len(data)
        end = start
    return 0


def _ends_in_magic(file: BufferedReader) -> bool:
    """Whether it was cut before it could show that it is compressed."""
    head = file.peek(4)[:4].rstrip(b"\0")
    ends = _where_zeros_begin(file) == len(head)
    file.seek(0)
    return ends and any(magic.startswith(head) for magic in _OPENERS)


def _before_cut(file: BufferedReader, opener: Opener) -> Iterator[bytes]:
    end, given, held = _where_zeros_begin(file), 0, []
    try:
        for piece in _pieces(opener(_Beginning(file, end, _OWN_ZEROS))):
            if file.tell() > end:
                held.append(piece)
            else:
                given += len(piece)
                yield piece
    except ERRORS as error:
        # Zeros cannot explain a wrong checksum of gzip's unless they reach past the size after it.
        if file.tell() <= end or (str(error).startswith("CRC") and file.tell() <= end + 4):
            raise
    else:
        yield from held
        return
    for piece in _pieces(opener(_Beginning(file, end))):
        if len(piece) > given:
            yield piece[given:]
        given = max(given - len(piece), 0)
    raise EOFError


def before_cut(file: BufferedReader, block: int, named_so: bool) -> Iterator[bytes]:
    """As whole(), but all that precedes a cut comes out, and then EOFError.

    `file` must be able to seek. `named_so` is whether its name says that it is compressed.
    """
    if named_so and _ends_in_magic(file):
        raise EOFError
    opener = _opener(file)
    try:
        yield from _before_cut(file, opener) if opener else whole(file, block)
    except gzip.BadGzipFile as error:
        # Only its message tells half of a member's magic from other trailing bytes.
        if str(error).endswith(f"({_GZIP[:1]!r})"):
            raise EOFError from None
        raise
