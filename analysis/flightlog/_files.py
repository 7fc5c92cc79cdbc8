"""Opens a flight log, and knows its format by its first bytes, whatever its name."""

import hashlib
import mmap
import stat
import tempfile
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import IO

import numpy as np

from ...auditlog.input import _unpacking
from ...core.errors import InputError
from ._recording import FlightLog

MOST_BYTES = 2 << 30
_BLOCK = 1 << 20
_TLOG_STAMP = 8


def _reader(head: bytes) -> Callable[[mmap.mmap], FlightLog]:
    if head.startswith(b"\xa3\x95"):
        from ._dataflash import read
    elif head.startswith(b"ULog\x01\x12\x35"):
        from ._ulog import read
    elif head.startswith(b"\0") and head[_TLOG_STAMP : _TLOG_STAMP + 1] in (b"\xfd", b"\xfe"):
        from ._tlog import read
    else:
        raise InputError("it is no DataFlash .BIN, .tlog or .ulg" if head else "it is empty")
    return read


def _unpack(path: Path, copy: IO[bytes]) -> list[str]:
    """A copy cannot change or shrink while it is mapped."""
    with path.open("rb") as file:
        try:
            for block in _unpacking.before_cut(file, _BLOCK, named_so=False):
                if not copy.tell() and len(block) > _TLOG_STAMP:
                    _reader(block)
                if copy.tell() + len(block) > MOST_BYTES:
                    raise InputError(f"a flight log may have {MOST_BYTES >> 30} GiB at most")
                copy.write(block)
        except EOFError:
            return ["its compressed data ends early"]
    return []


def _read(path: Path) -> FlightLog:
    if not stat.S_ISREG(path.stat().st_mode):
        raise InputError("a flight log must be a regular file")
    with tempfile.TemporaryFile(prefix="ellipsis-") as copy:
        warnings = _unpack(path, copy)
        size = copy.tell()
        copy.seek(0)
        reader = _reader(copy.read(_TLOG_STAMP + 1))
        # Any bits can stand where a number should.
        with np.errstate(all="ignore"):
            log = reader(mmap.mmap(copy.fileno(), size, access=mmap.ACCESS_READ))
    warnings += log.warnings
    if unread := log.skipped + size - log.length:
        warnings.append(f"{unread:,} of its {size:,} bytes are no message, and were skipped")
    with path.open("rb") as file:
        log.sha256 = hashlib.file_digest(file, "sha256").hexdigest()
    log.path, log.size, log.warnings = path, size, [f"{path}: {told}" for told in warnings]
    return log


def read(paths: Iterable[Path]) -> list[FlightLog]:
    """It needs no audit log, so a slip shows before one is read. A file named twice counts once."""
    logs = []
    for path in dict.fromkeys(map(Path, paths)):
        try:
            logs.append(_read(path))
        except InputError as error:
            raise InputError(error.cause, path) from None
        except _unpacking.ERRORS as error:
            raise InputError(getattr(error, "strerror", None) or str(error), path) from None
    return logs
