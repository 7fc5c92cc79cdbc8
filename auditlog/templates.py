"""Reads templates from files and folders."""

import re
from collections.abc import Iterable
from pathlib import Path

from ..core import native
from ..core.errors import InputError
from ..core.template import Compiled
from .input._files import read_whole
from .input._unpacking import COMPRESSED

_NAME = re.compile(r"[^.].*\.tpl" + COMPRESSED, re.IGNORECASE)


def find(paths: Iterable[Path]) -> list[Path]:
    files = []
    for path in paths:
        if not path.is_dir():
            files.append(path)
        elif found := sorted(file for file in path.iterdir() if _NAME.fullmatch(file.name)):
            files += found
        else:
            raise InputError("no templates (*.tpl) are there", path)
    return files


def read_text(path: Path) -> bytes:
    return read_whole(path, native.MAX_TEXT)


def read(path: Path) -> Compiled:
    return Compiled.from_text(read_text(path), path)


def read_set(paths: Iterable[Path]) -> dict[Path, Compiled]:
    """Read templates that could be loaded together: none shares a name or a thread."""
    found = {}
    owners: dict[object, Path] = {}
    for path in find(paths):
        found[path] = read(path)
        template = found[path].template
        if (other := owners.setdefault(template.name, path)) != path:
            raise InputError(f"the name '{template.name}' is also in {other}", path)
        thread = template.exe, template.thread, template.abi.arch
        if (other := owners.setdefault(thread, path)) != path:
            raise InputError(f"{other} is for the same thread", path)
    return found


def read_all(paths: Iterable[Path]) -> list[Compiled]:
    """Runs find theirs by hash, so several versions of one template can be given together."""
    return list(map(read, find(paths)))
