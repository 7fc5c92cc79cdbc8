"""Keeps copies of what can be read only once: a pipe, or the members of an archive.

They lie end to end in one file that has no name, so none is left behind if the command is killed.
"""

import os
import tempfile
import weakref
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from io import BufferedReader, RawIOBase
from typing import Any


class Spool:
    def __init__(self) -> None:
        self._end = 0

    @cached_property
    def descriptor(self) -> int:
        with tempfile.TemporaryFile(prefix="ellipsis-") as file:
            descriptor = os.dup(file.fileno())
        weakref.finalize(self, os.close, descriptor)
        return descriptor

    def add(self, pieces: Iterable[bytes], written: float) -> "Copy":
        start = self._end
        with open(self.descriptor, "wb", closefd=False) as file:
            file.seek(start)
            file.writelines(pieces)
            self._end = file.tell()
        return Copy(self, start, self._end - start, written)

    def drop(self, last: "Copy") -> None:
        self._end = last.start


@dataclass(frozen=True)
class Copy:
    """Its size and date are asked for as a Path's are."""

    spool: Spool
    start: int
    st_size: int
    st_mtime: float

    def stat(self) -> "Copy":
        return self

    def open(self) -> BufferedReader:
        return BufferedReader(_Reader(self))


class _Reader(RawIOBase):
    def __init__(self, copy: Copy) -> None:
        self._copy, self._at = copy, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET, /) -> int:
        self._at = max((0, self._at, self._copy.st_size)[whence] + offset, 0)
        return self._at

    def readinto(self, buffer: Any, /) -> int:
        room = memoryview(buffer)[: max(self._copy.st_size - self._at, 0)]
        count = os.preadv(self._copy.spool.descriptor, [room], self._copy.start + self._at)
        self._at += count
        return count
