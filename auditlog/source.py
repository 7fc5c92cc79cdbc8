"""Several log files, as one stream of text that can be read more than once."""

import bisect
import hashlib
import re
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import pairwise
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ..core.errors import InputError
from .dialects import Translator
from .files import open_input, read_blocks

Progress = Callable[[int, int], object]
"""Is told how many bytes of how many have been read."""

_ROTATED = re.compile(r"(.*?)(?:\.(\d{1,6}))?(?:\.gz|\.zst)?", re.IGNORECASE | re.DOTALL)


_PIECE, _LONGEST_LINE = 1 << 20, 8 << 20


def _rotation(path: Path) -> tuple[str, int]:
    match = _ROTATED.fullmatch(str(path))
    assert match
    return match[1], int(match[2] or 0)


def _whole_lines(blocks: Iterable[bytes]) -> Iterator[bytes]:
    rest = b""
    for block in blocks:
        for at in range(0, len(block), _PIECE):
            piece = memoryview(block)[at : at + _PIECE]
            end = block.rfind(b"\n", at, at + _PIECE) + 1 - at
            if end > 0:
                yield rest + piece[:end]
                rest = bytes(piece[end:])
            elif len(rest) <= _LONGEST_LINE:
                rest += piece
            else:
                rest = rest[:_LONGEST_LINE] + b"\0"
    if rest:
        # A file that ends within a quoted value was cut short, which a NUL tells the scanner.
        cut = rest.count(b'"') % 2 or rest.count(b"'") == rest.count(b" msg='") == 1
        yield rest + (b"\0\n" if cut else b"\n")


def _oldest_first(paths: Sequence[Path]) -> list[Path]:
    """auditd's audit.log.2 is older than audit.log.1. Other files keep the order given."""
    families: dict[str, list[tuple[int, Path]]] = {}
    for path in paths:
        family, age = _rotation(path)
        families.setdefault(family, []).append((-age, path))
    return [path for family in families.values() for _, path in sorted(family)]


def _expand(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    found = sorted(p for p in path.iterdir() if ".log" in p.name.lower() and p.is_file())
    if not found:
        raise InputError("the folder has no logs (*.log, *.log.1, ...)", path)
    return found


class Source:
    def __init__(self, paths: Sequence[Path]) -> None:
        self.names = _oldest_first([file for path in paths for file in _expand(path)])
        self.size = 0
        """Bytes of text read so far."""
        self.lines = self.blank_lines = self.seal_lines = 0
        """Known once all is read."""
        self.assumptions: dict[tuple[Path, int, str], None] = {}
        """What had to be assumed of the times, by file and line."""
        self._spool: tempfile.TemporaryDirectory[str] | None = None
        self._paths = [self._rereadable(name) for name in self.names]
        self._first_lines = [1]

    def _rereadable(self, name: Path) -> Path:
        piped = str(name) == "-"
        with open(sys.stdin.fileno(), "rb", closefd=False) if piped else open_input(name) as file:
            if name.is_file() and not piped and file.seekable():
                return name
            self._spool = self._spool or tempfile.TemporaryDirectory(prefix="ellipsis-")
            with tempfile.NamedTemporaryFile(dir=self._spool.name, delete=False) as copy:
                shutil.copyfileobj(file, copy)
        return Path(copy.name)

    def blocks(self, progress: Progress | None = None) -> Iterator[tuple[bytes, int]]:
        """Whole lines in auditd's form, and how many."""
        stats = [path.stat() for path in self._paths]
        done, total, line, size, blank = 0, sum(stat.st_size for stat in stats), 1, 0, 0

        seals = 0

        def counted(blocks: Iterator[bytes]) -> Iterator[bytes]:
            nonlocal size
            for block in blocks:
                size += len(block)
                self.size = max(self.size, size)
                yield block

        for index, (name, path) in enumerate(zip(self.names, self._paths, strict=True)):
            self._first_lines[index : index + 1] = [line]
            translator = Translator(line, stats[index].st_mtime)
            with open_input(path) as file:
                for block in _whole_lines(counted(read_blocks(file, name))):
                    before = translator.lines
                    yield translator.translate(block), translator.lines - before
                    if progress:
                        progress(done + file.tell(), total)
            done += stats[index].st_size
            line += translator.lines
            blank += translator.blank
            seals += translator.seals
            self.assumptions |= {(name, n, a): None for a, n in translator.assumptions.items()}
        self.lines, self.blank_lines, self.seal_lines = line - 1, blank, seals

    def contents(self) -> Iterator[tuple[Path, Iterator[bytes]]]:
        """Each file's text as it stands, only unpacked."""
        for name, path in zip(self.names, self._paths, strict=True):
            with open_input(path) as file:
                yield name, read_blocks(file, name)

    def skips(self) -> list[int]:
        """The lines before which a rotated file is missing."""
        pairs = pairwise(map(_rotation, self.names))
        return [
            line
            for line, (older, newer) in zip(self._first_lines[1:], pairs, strict=False)
            if older[0] == newer[0] and older[1] > newer[1] + 1
        ]

    def digests(self) -> list[tuple[Path, int, str]]:
        """Each file's size and SHA-256, as it is stored."""
        found = []
        for name, path in zip(self.names, self._paths, strict=True):
            with open_input(path) as file:
                digest = hashlib.file_digest(file, "sha256").hexdigest()
                found.append((name, path.stat().st_size, digest))
        return found

    def locate_all(self, lines: NDArray[np.int64]) -> tuple[NDArray[np.intp], NDArray[np.int64]]:
        """As locate(), with indices in `names`."""
        indices = np.maximum(np.searchsorted(self._first_lines, lines, "right") - 1, 0)
        return indices, lines - np.array(self._first_lines)[indices] + 1

    def locate(self, line: int) -> tuple[Path, int]:
        """The file, and the line in it, of a line of the stream."""
        index = bisect.bisect_right(self._first_lines, line) - 1
        return self.names[index], line - self._first_lines[index] + 1

    def includes(self, path: Path) -> bool:
        return path.is_file() and any(path.samefile(mine) for mine in self._paths)
