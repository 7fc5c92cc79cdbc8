"""Text from a log, made fit for a page."""

import json
from typing import Any

from markupsafe import Markup

from ...auditlog.strings import harmless

NAME, SENTENCE = 400, 2000
"""The most characters of each."""


def shown(value: Any, longest: int = SENTENCE) -> Any:
    """Every string of the page passes here, so that none is long or hides what is beside it."""
    if isinstance(value, Markup):
        return value
    if isinstance(value, str):
        text = harmless(value[:longest])
        return text[:longest] + "…" * (max(len(text), len(value)) > longest)
    if isinstance(value, dict):
        return {name: shown(entry, longest) for name, entry in value.items()}
    return [shown(entry, longest) for entry in value] if isinstance(value, list) else value


def embedded(value: object) -> str:
    """As JSON that cannot end the element that holds it."""
    return json.dumps(value, separators=(",", ":"), allow_nan=False).replace("<", "\\u003c")


def within(entries: list[Any], budget: int) -> list[Any]:
    """As many of the first as fit in so many bytes."""
    for index, entry in enumerate(entries):
        budget -= len(embedded(entry))
        if budget < 0:
            return entries[:index]
    return entries
