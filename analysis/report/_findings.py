"""The findings as the page lists them, and what they name."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Any

from ..checks._invariants import Finding, Verdict
from ..tables import _values
from ..tables._database import Database
from ._text import shown, within

_BYTES, _REMARKS = 500_000, 10
_EPOCH = datetime.fromtimestamp(0, UTC)


@dataclass(frozen=True)
class Mark:
    """A finding's place. A user's invariant may put anything in a column, or leave it out."""

    number: int
    boot: int | None
    process: int | None
    paths: list[str]
    first: int | None
    """In µs since 1970, as every time in the page's data is."""
    last: int | None


def microseconds(text: object) -> int | None:
    """None if it is no time, or is one that JavaScript's numbers cannot hold."""
    try:
        time = datetime.fromisoformat(text if isinstance(text, str) else "")
    except ValueError:
        return None
    count = (time.replace(tzinfo=time.tzinfo or UTC) - _EPOCH) // timedelta(microseconds=1)
    return count if abs(count) < 1 << 53 else None


def _whole(value: object) -> int | None:
    return value if type(value) is int and abs(value) < 1 << 62 else None


def _mark(number: int, finding: Finding, boots: list[dict[str, Any]]) -> Mark:
    first, last = (microseconds(finding.get(name)) for name in ("time", "last"))
    boot, paths = _whole(finding.get("boot")), finding.get("paths")
    if boot is None and first is not None:
        fitting = [each["boot"] for each in boots if each["first"] <= first <= each["last"]]
        boot = fitting[0] if len(fitting) == 1 else None
    paths = [path for path in paths if isinstance(path, str)] if isinstance(paths, list) else []
    last = first if last is None else last
    return Mark(number, boot, _whole(finding.get("process")), paths, first, last)


def marks(database: Database, verdicts: Sequence[Verdict]) -> list[Mark]:
    boots = database.rows("""
        SELECT boot, epoch_us(first) AS first, epoch_us(last) + 1000 AS last
        FROM boots WHERE first IS NOT NULL""")
    findings = (finding for verdict in verdicts for finding in verdict.findings)
    return [_mark(number, finding, boots) for number, finding in enumerate(findings, 1)]


def listed(verdicts: Sequence[Verdict]) -> list[dict[str, Any]]:
    """Each verdict, with those of its findings that fit, which are numbered as their marks are."""
    told, first = [], 1
    share = _BYTES // max(1, sum(bool(verdict.findings) for verdict in verdicts))
    for verdict in verdicts:
        findings = [
            (number, {n: shown(_values.as_text(v)) for n, v in finding.items() if v is not None})
            for number, finding in enumerate(verdict.findings, first)
        ]
        first += len(findings)
        kept = {"findings": within(findings, share), "remarks": verdict.remarks[:_REMARKS]}
        told.append(vars(verdict) | kept)
    return told
