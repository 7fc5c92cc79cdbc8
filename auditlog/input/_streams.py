"""Reads xz and bzip2.

Python's own readers end without a word at a later stream that is damaged, or that follows padding.
"""

import bz2
import lzma
from collections.abc import Callable
from functools import partial
from io import BufferedIOBase, RawIOBase

MAX_MEMORY = 256 << 20
"""For xz's dictionary, which is 64 MB at its best compression."""
_PIECE = 1 << 16

Decompressor = lzma.LZMADecompressor | bz2.BZ2Decompressor


class _Streams(BufferedIOBase):
    """One after another, with any zeros between and after them."""

    def __init__(self, begin: Callable[[], Decompressor], file: BufferedIOBase | RawIOBase) -> None:
        self._begin, self._file = begin, file
        self._stream = begin()
        self._unused = b""

    def _next_stream(self) -> bool:
        data = self._stream.unused_data
        while not (data := data.lstrip(b"\0")):
            if not (data := self._file.read(_PIECE) or b""):
                return False
        self._stream, self._unused = self._begin(), data
        return True

    def read1(self, size: int = -1, /) -> bytes:
        while not self._stream.eof or self._next_stream():
            # It can ask for input while it still holds text, and that must come out first.
            text, self._unused = self._stream.decompress(self._unused, size), b""
            if text:
                return text
            if not self._stream.eof:
                self._unused = self._file.read(_PIECE) or b""
                if not self._unused:
                    raise EOFError("the compressed data is cut short")
        return b""

    def read(self, size: int | None = -1, /) -> bytes:
        """Never more than `size`, but perhaps less."""
        return self.read1(size or -1)


open_xz = partial(_Streams, partial(lzma.LZMADecompressor, lzma.FORMAT_XZ, MAX_MEMORY))
open_bzip2 = partial(_Streams, bz2.BZ2Decompressor)
