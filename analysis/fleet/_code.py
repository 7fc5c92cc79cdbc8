"""Tells one Ellipsis from another, even between releases."""

import hashlib
from functools import cache
from importlib.metadata import version
from importlib.resources import files
from pathlib import Path

_PARTS = ("analysis", "auditlog", "cli", "core", "tracing", "vault")
_LIBRARIES = ("duckdb", "pymavlink", "pyulog", "system-calls")
_SOURCE = (".py", ".sql", ".toml", ".json", ".html", ".css", ".js")


def _digest(suffixes: tuple[str, ...]) -> str:
    digest = hashlib.sha256()
    for part in _PARTS:
        folder = Path(str(files(f"ellipsis_audit.{part}")))
        for path in sorted(path for path in folder.rglob("*") if path.suffix in suffixes):
            digest.update(bytes(path.relative_to(folder)) + b"\0" + path.read_bytes())
    return digest.hexdigest()


@cache
def source() -> str:
    """The same wherever it is installed."""
    return _digest(_SOURCE)


def installation() -> str:
    return " ".join([source(), _digest((".so",)), *map(version, _LIBRARIES)])
