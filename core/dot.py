"""Graphviz, for text that may be hostile."""

import subprocess
from html import escape

from .errors import InputError

_SECONDS = 120


def string(text: str) -> str:
    """Graphviz reads entities and backslashes in a label, so both are escaped."""
    escaped = escape(text, quote=False).replace("\\", "\\\\").replace('"', '\\"')
    return '"{}"'.format(escaped.replace("\n", "\\n"))


def to_svg(source: str, what: str) -> str:
    try:
        return subprocess.run(
            ["dot", "-Tsvg"],
            input=source,
            capture_output=True,
            encoding="utf-8",
            check=True,
            timeout=_SECONDS,
        ).stdout
    except FileNotFoundError:
        raise InputError("drawing needs Graphviz's dot: install graphviz") from None
    except subprocess.SubprocessError:
        raise InputError(f"Graphviz could not lay out {what}") from None
