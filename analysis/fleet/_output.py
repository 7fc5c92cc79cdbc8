"""The folder that a run writes, and what it remembers there for the next. Files appear whole."""

import fcntl
import hashlib
import json
import os
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from ...core.errors import InputError

VERSION = 1
PAGE, REPORTS = "index.html", "reports"
TABLES = ("flights", "findings", "doubts", "behaviours")
_STATE = ".ellipsis-fleet"
_OURS = (PAGE, REPORTS, *(f"{name}.parquet" for name in TABLES))
_KEY = re.compile(r"[\w-]*-[0-9a-f]{16}\.(?:html|json)")

Result = dict[str, Any]
"""What _inspection.py makes of one log, as JSON."""


def is_ours(path: Path) -> bool:
    return path.name in _OURS and (path.parent / _STATE).is_dir()


def _key(name: str) -> str:
    """A file's name for a log's, which may be any text."""
    legible = "-".join(re.findall(r"[A-Za-z0-9]+", name))[:80] or "log"
    return f"{legible}-{hashlib.sha256(name.encode()).hexdigest()[:16]}"


def report_of(name: str) -> str:
    return f"{REPORTS}/{_key(name)}.html"


class Output:
    def __init__(self, folder: Path) -> None:
        self.folder, self._state = folder, folder / _STATE
        if folder.exists() and not folder.is_dir():
            raise InputError("a fleet's results go in a folder, and this is a file", folder)
        for path in (folder / name for name in _OURS):
            if os.path.lexists(path) and not is_ours(path):
                raise InputError("'ellipsis fleet' did not write this, and would replace it", path)
        self._state.mkdir(parents=True, exist_ok=True)
        (folder / REPORTS).mkdir(exist_ok=True)
        self._lock = (self._state / "lock").open("w")
        try:
            fcntl.flock(self._lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            self.close()
            raise InputError("another 'ellipsis fleet' is writing there", folder) from None

    def close(self) -> None:
        self._lock.close()

    def write(self, files: Mapping[str, bytes]) -> None:
        """None is replaced unless all could be written."""
        staged = {self._state / f"partial-{n}": name for n, name in enumerate(files)}
        try:
            for partial, name in staged.items():
                partial.write_bytes(files[name])
            for partial, name in staged.items():
                partial.replace(self.folder / name)
        except OSError as error:
            raise InputError(f"cannot be written: {error.strerror}", self.folder) from None

    def remember(self, name: str, stamp: str, result: Result, report: bytes | None) -> None:
        stored = json.dumps({"version": VERSION, "stamp": stamp, "result": result}).encode()
        files, place = {report_of(name): report} if report else {}, f"{_STATE}/{_key(name)}.json"
        # Or a kill could leave the old result with the new report.
        (self.folder / place).unlink(missing_ok=True)
        self.write(files | {place: stored})

    def recall(self, name: str) -> tuple[str, Result] | None:
        """Its stamp and result. What is damaged, or of another version, counts as not done."""
        try:
            stored = json.loads((self._state / f"{_key(name)}.json").read_bytes())
            lacking = stored["result"]["report"] and not (self.folder / report_of(name)).is_file()
            if stored["version"] != VERSION or lacking:
                return None
            return stored["stamp"], stored["result"]
        except (OSError, ValueError, LookupError, TypeError):
            return None

    def keep_only(self, results: Iterable[str], reports: Iterable[str]) -> None:
        for folder, names in ((self._state, results), (self.folder / REPORTS, reports)):
            kept = set(map(_key, names))
            for path in folder.iterdir():
                if _KEY.fullmatch(path.name) and path.stem not in kept:
                    path.unlink()
