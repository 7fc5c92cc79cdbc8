"""How check prints what it found."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ..analysis.checks._invariants import Verdict
    from ..analysis.checks._verdicts import Assessment, Doubt

_SHOWN = 10


def _invariant_lines(verdicts: Sequence["Verdict"], nodes: dict[int, str]) -> Iterator[str]:
    from ..analysis.checks._invariants import cited

    width = max([10, *(len(verdict.status) + 2 for verdict in verdicts if len(verdict.status) > 9)])
    said: set[str] = set()
    for verdict in verdicts:
        status = verdict.status.upper() if verdict.count else verdict.status
        yield f"{status:<{width}}{verdict.name}: {verdict.claim}"
        lines = []
        for finding in verdict.findings[:_SHOWN]:
            node = nodes.get(boot) if type(boot := finding.get("boot")) is int else None
            words = node, finding.get("time"), cited(finding)
            lines.append(" ".join(str(word) for word in words if word))
            if then := finding.get("then"):
                lines.append(f"  then: {then}")
        if verdict.count > _SHOWN:
            lines.append(f"and {verdict.count - _SHOWN:,} more")
        lines += [f"note: {remark}" for remark in verdict.remarks[:_SHOWN] if remark not in said]
        said.update(verdict.remarks[:_SHOWN])
        yield from (" " * width + line for line in lines)


def _doubt_lines(doubt: "Doubt", nodes: dict[int, str], everything: int) -> Iterator[str]:
    node = nodes.get(doubt.boot, "") if doubt.boot is not None else ""
    place = f"[{doubt.file}:{doubt.line}]" if doubt.file else ""
    yield "blind: " + " ".join(filter(None, (node, doubt.blind, place)))
    if doubt.since or doubt.until:
        yield f"  from {doubt.since or 'the start'} to {doubt.until or 'the end'}"
    if len(doubt.invariants) < everything:
        yield f"  it matters to: {', '.join(doubt.invariants)}"
    yield f"  to mend it: {doubt.mend}"


def _lines(assessment: "Assessment") -> Iterator[str]:
    several = assessment.vehicles if len(assessment.vehicles) > 1 else []
    nodes = {boot: f"{v.node or '(no node)'}:" for v in several for boot in v.boots}
    yield from _invariant_lines(assessment.invariants, nodes)
    yield ""
    for doubt in assessment.doubts[: 2 * _SHOWN]:
        yield from _doubt_lines(doubt, nodes, len(assessment.invariants))
    if more := len(assessment.doubts[2 * _SHOWN :]):
        yield f"and {more:,} more such places, which --json lists"
    yield from assessment.caveats
    yield from (f"assumed: {assumption}" for assumption in assessment.assumptions[: 2 * _SHOWN])
    yield ""
    for vehicle in several:
        autopilots = ", ".join(vehicle.autopilots) or "no autopilot"
        yield f"{vehicle.node or '(no node)'}: {vehicle.verdict} ({autopilots})"
    yield assessment.headline


def _print(lines: Iterator[str]) -> None:
    from ..auditlog.strings import harmless

    for line in lines:
        print(harmless(line))


def print_verdicts(verdicts: Sequence["Verdict"]) -> None:
    _print(_invariant_lines(verdicts, {}))


def print_assessment(assessment: "Assessment") -> None:
    _print(_lines(assessment))
