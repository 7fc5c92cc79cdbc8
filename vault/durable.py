"""Changes to files that have reached the disk when they return."""

import os
from pathlib import Path


def sync(path: Path) -> None:
    fd = os.open(path, os.O_RDONLY)
    try:
        os.fsync(fd)
    finally:
        os.close(fd)


def make_folder(path: Path) -> None:
    if not path.is_dir():
        path.mkdir(0o700, parents=True)
        sync(path.parent)


def replace(path: Path, data: bytes) -> None:
    partial = path.with_name(f".{path.name.replace('.', '-')}")
    with open(os.open(partial, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600), "wb") as file:
        file.write(data)
        file.flush()
        os.fsync(file.fileno())
    partial.replace(path)
    sync(path.parent)


def append(path: Path, data: bytes) -> None:
    """If it fails, the file is as it was."""
    with path.open("ab", buffering=0) as file:
        size = file.tell()
        try:
            rest = memoryview(data)
            while rest:
                rest = rest[file.write(rest) :]
            os.fsync(file.fileno())
        except OSError:
            file.truncate(size)
            raise
