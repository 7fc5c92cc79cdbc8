"""Copies chosen members out of a tar or a zip file.

A member's name is only ever cited. Its copy gets a name of ours, and links are never followed.
"""

import shutil
import stat
import tarfile
import tempfile
import time
import zipfile
from collections.abc import Callable, Iterator
from io import BufferedReader
from pathlib import Path, PurePosixPath
from typing import IO, NamedTuple, cast

from ...core.errors import InputError
from . import _unpacking
from ._files import Allowance, open_input
from ._spool import Copy, Spool

MAX_MEMBERS, MAX_TAKEN = 2_000_000, 20_000
SUFFIXES = (
    *(".zip", ".tar", ".tgz", ".txz", ".tzst", ".tbz", ".tbz2"),
    *(f".tar{suffix}" for suffix in _unpacking.SUFFIXES),
)
_LONGEST_NAME, _LAST_DATE = 4096, 1 << 33
_PIECE = 1 << 20
"""No header of a tar may be longer."""
_ZIP = (b"PK\x03\x04", b"PK\x05\x06")
_ENCRYPTED = 1
_ERRORS = (tarfile.TarError, zipfile.BadZipFile, RuntimeError, ValueError, *_unpacking.ERRORS)


class _Entry(NamedTuple):
    name: str
    is_link: bool
    written: float
    pieces: Iterator[bytes]


class _Forward:
    """As much of a file as tarfile needs, over data that only comes in order."""

    def __init__(self, pieces: Iterator[bytes]) -> None:
        self._pieces, self._piece = pieces, memoryview(b"")
        self._at = 0
        self.last = b""
        """What read() last gave."""

    def _take(self, size: int) -> Iterator[memoryview]:
        while size > 0:
            self._piece = self._piece or memoryview(next(self._pieces, b""))
            if not self._piece:
                raise EOFError
            part, self._piece = self._piece[:size], self._piece[size:]
            self._at, size = self._at + len(part), size - len(part)
            yield part

    def read(self, size: int) -> bytes:
        if size > _PIECE:
            raise OSError("a member's header is too long")
        self.last = b"".join(self._take(size))
        return self.last

    def seek(self, to: int) -> None:
        if to < self._at:
            raise OSError("a member's size is negative")
        for _ in self._take(to - self._at):
            pass

    def tell(self) -> int:
        return self._at

    def ends_in_zeros(self) -> bool:
        rest = [self.last, bytes(self._piece)]
        return not any(p.strip(b"\0") for pieces in (rest, self._pieces) for p in pieces)


def _tar(file: BufferedReader, allowance: Allowance) -> Iterator[_Entry]:
    def pieces(member: tarfile.TarInfo) -> Iterator[bytes]:
        data = archive.extractfile(member)
        while data and (piece := data.read(_PIECE // 2)):
            yield piece

    stream = _Forward(allowance.spend(_unpacking.whole(file, _PIECE)))
    with tarfile.TarFile(fileobj=cast(IO[bytes], stream)) as archive:
        while member := archive.next():
            archive.members.clear()  # type: ignore[attr-defined]
            is_link = member.issym() or member.islnk()
            name = member.name if is_link or member.isreg() else ""
            yield _Entry(name, is_link, member.mtime, pieces(member))
    # tarfile takes a damaged header for the end. Only here is a compressor's checksum read, too.
    if not stream.ends_in_zeros():
        raise OSError("a member's header is damaged")


def _zip(file: BufferedReader) -> Iterator[_Entry]:
    def pieces(member: zipfile.ZipInfo) -> Iterator[bytes]:
        if member.flag_bits & _ENCRYPTED:
            raise OSError("it is encrypted: unpack it first, with its password")
        with cast(zipfile.ZipExtFile, archive.open(member)) as data:
            size = _PIECE
            if member.compress_type in (zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA):
                # Of these, zipfile unpacks at once all that it reads.
                size = data.MIN_READ_SIZE = 128
            yield from iter(lambda: data.read1(size), b"")

    if not zipfile.is_zipfile(file):
        raise EOFError
    with zipfile.ZipFile(file) as archive:
        for member in archive.infolist():
            name = member.filename.replace("\\", "/")
            name = "" if name.endswith("/") else name
            written = time.mktime((*member.date_time, 0, 0, -1))
            yield _Entry(name, stat.S_ISLNK(member.external_attr >> 16), written, pieces(member))


def is_archive(path: Path | Copy) -> bool:
    """By its content or, if it is too damaged to show that, by its name."""
    with open_input(path) as file:
        if file.peek(4).startswith(_ZIP):
            return True
        try:
            stream = _Forward(_unpacking.whole(file, tarfile.BLOCKSIZE))
            tarfile.TarInfo.frombuf(stream.read(tarfile.BLOCKSIZE), "utf-8", "surrogateescape")
        except _ERRORS:
            return isinstance(path, Path) and path.name.lower().endswith(SUFFIXES)
    return True


def is_litter(name: PurePosixPath | Path) -> bool:
    """What a Mac or Windows leaves beside each file that it copies."""
    beside = name.name.startswith("._") or name.name.lower().endswith("zone.identifier")
    return beside or "__MACOSX" in name.parts


def _name(entry: _Entry) -> PurePosixPath | None:
    """Relative, and with "__" for any "..". None for litter, and for what no file can be called."""
    if len(entry.name) > _LONGEST_NAME or "\0" in entry.name:
        return None
    parts = ("__" if part == ".." else part for part in entry.name.split("/"))
    name = PurePosixPath("/".join(filter(None, parts)))
    return name if name.name and not is_litter(name) else None


def members(
    archive: Path | Copy, cited: Path, wanted: Callable[[PurePosixPath], bool], spool: Spool
) -> Iterator[tuple[PurePosixPath, Copy | None]]:
    """The wanted ones in the archive's order, each with its bytes as stored. A link has none."""
    size, taken = archive.stat().st_size, 0
    try:
        with open_input(archive) as file:
            is_zip = file.peek(4).startswith(_ZIP)
            entries = _zip(file) if is_zip else _tar(file, Allowance(size))
            allowance = Allowance(size)
            for count, entry in enumerate(entries, 1):
                if count > MAX_MEMBERS:
                    raise OSError(f"it has over {MAX_MEMBERS:,} members")
                if not (name := _name(entry)) or not wanted(name):
                    continue
                if (taken := taken + 1) > MAX_TAKEN:
                    raise OSError(f"over {MAX_TAKEN:,} of its members could be logs")
                pieces = allowance.spend(entry.pieces)
                written = entry.written if 0 <= entry.written < _LAST_DATE else 0
                yield name, None if entry.is_link else spool.add(pieces, written)
    except EOFError:
        cause = "the archive is cut short: unpack what is left of it, and give that folder"
        raise InputError(cause, cited) from None
    except _ERRORS as error:
        raise InputError(f"the archive cannot be read: {error}", cited) from None


def extract(
    archive: Path, wanted: Callable[[PurePosixPath], bool], folder: Path
) -> Iterator[tuple[PurePosixPath, Path | None]]:
    """As members(), but each copy is a file in `folder`."""
    spool = Spool()
    for name, copy in members(archive, archive, wanted, spool):
        if not copy:
            yield name, None
            continue
        with copy.open() as data, tempfile.NamedTemporaryFile(dir=folder, delete=False) as file:
            shutil.copyfileobj(data, file)
        spool.drop(copy)
        yield name, Path(file.name)
