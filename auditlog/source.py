"""Several log files, as one stream of text that can be read more than once."""

import bisect
import re
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from ..core.errors import InputError
from .files import open_input, read_blocks

Progress = Callable[[int, int], object]
"""Is told how many bytes of how many have been read."""

_ROTATED = re.compile(r"(.*?)(?:\.(\d{1,6}))?(?:\.gz|\.zst)?", re.IGNORECASE | re.DOTALL)


def _oldest_first(paths: Sequence[Path]) -> list[Path]:
    """auditd's audit.log.2 is older than audit.log.1. Other files keep the order given."""
    families: dict[str, list[tuple[int, Path]]] = {}
    for path in paths:
        match = _ROTATED.fullmatch(str(path))
        assert match
        families.setdefault(match[1], []).append((-int(match[2] or 0), path))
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

    def blocks(self, progress: Progress | None = None) -> Iterator[bytes]:
        sizes = [path.stat().st_size for path in self._paths]
        done, total, line, size = 0, sum(sizes), 1, 0
        for index, (name, path) in enumerate(zip(self.names, self._paths, strict=True)):
            self._first_lines[index : index + 1] = [line]
            more_files = index + 1 < len(self.names)
            with open_input(path) as file:
                for block in read_blocks(file, name):
                    line += block.count(b"\n") if more_files else 0
                    size += len(block)
                    self.size = max(self.size, size)
                    yield block
                    if progress:
                        progress(done + file.tell(), total)
            done += sizes[index]
            line += 1
            yield b"\n"

    def locate(self, line: int) -> tuple[Path, int]:
        """The file, and the line in it, of a line of the stream."""
        index = bisect.bisect_right(self._first_lines, line) - 1
        return self.names[index], line - self._first_lines[index] + 1

    def includes(self, path: Path) -> bool:
        return path.is_file() and any(path.samefile(mine) for mine in self._paths)
