"""The analyst's commands: reconstruct, diff and summary."""

import json
import sys
from dataclasses import asdict
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from ..analysis import diff as comparing
from ..analysis import reconstruct as writing
from ..analysis.summary import Summary, summarise
from ..auditlog import files
from ..auditlog.log import Log
from ..core.errors import InputError
from .options import Json, Logs, protect_input
from .terminal import complain, harmless, print_lines, print_table, showing_progress

_GAPS_SHOWN = 5


class Format(StrEnum):
    AUDIT = "audit"
    JSONL = "jsonl"


def reconstruct(
    logs: Logs,
    output: Annotated[
        Path | None,
        typer.Option("-o", "--output", metavar="OUT", help="May end in .gz or .zst."),
    ] = None,
    form: Annotated[Format, typer.Option("--format", case_sensitive=False)] = Format.AUDIT,
) -> None:
    """Write out every event, reduced or not, in order of time."""
    write_all = writing.write_jsonl if form == Format.JSONL else writing.write_audit
    to_terminal = sys.stdout.isatty() and str(output or "-") == "-"
    with showing_progress("reconstructing") as progress, files.output(output) as write:
        log = Log(logs, None if to_terminal else progress)
        protect_input(log, output)
        write_all(log, _show if to_terminal else write)
    complain("warning", log.warnings())


def _show(text: bytes) -> None:
    if text:
        print_lines(text.decode(errors="backslashreplace"))


def diff(
    full: Annotated[Path, typer.Argument(metavar="FULL", help="A full log, or one in shadow.")],
    reduced: Annotated[
        Path | None,
        typer.Argument(metavar="REDUCED", help="Leave it out to check a log in shadow by itself."),
    ] = None,
) -> None:
    """Exit 0 if REDUCED reconstructs to FULL, 1 if it does not, and 2 on bad input."""
    alone = reduced is None
    with showing_progress("comparing") as progress:
        truth = Log([full], progress)
        claim = Log([reduced], strings=truth.strings) if reduced else truth.again()
        results = [] if alone else [comparing.compare(truth, claim)]
        if alone or truth.shadow_events:
            truth, claim = truth.again(progress), claim.again()
            results = [comparing.compare_shadow(truth, claim), *results]
    if alone and not claim.shadow_events:
        raise InputError("it has no shadow copies, so name a reduced log to compare it with", full)

    complain("warning", dict.fromkeys(truth.warnings() + claim.warnings()))
    if failed := next((result for result in results if result.differences), None):
        print("\n".join(map(harmless, failed.described)))
        print(f"{failed.differences:,} events differ")
        raise typer.Exit(1)
    result = results[0]
    print(
        f"No difference in {result.events:,} events. {result.reconstructed:,} were reconstructed:"
        f" {result.reconstructed - result.inexact:,} exactly, {result.inexact:,} within bounds."
    )


def _spans(spans: list[tuple[int, int]]) -> str:
    shown = [str(a) if a == b else f"{a}-{b}" for a, b in spans[:_GAPS_SHOWN]]
    return " ".join(shown + ["..."] * (len(spans) > _GAPS_SHOWN))


def _print_summary(found: Summary) -> None:
    for name, value in asdict(found).items():
        if isinstance(value, int):
            print(f"{name.replace('_', ' '):<18}{value:>14,}")
    print()
    print_table(
        ["boot", "node", "id", "gaps in serials", "missing serials", "dropped by audit"],
        (
            [
                index,
                boot.node,
                boot.id,
                _spans(boot.serial_gaps),
                boot.missing_serials,
                boot.audit_lost,
            ]
            for index, boot in enumerate(found.boots)
        ),
        left=4,
    )
    if not found.threads:
        return
    print()
    print_table(
        [
            "boot",
            "tid",
            "thread",
            "template",
            "deviations",
            "lost numbers",
            "events",
            "reduced",
            "lost",
        ],
        (
            [
                *(thread.boot, str(thread.tid or ""), thread.comm, thread.template),
                " ".join(f"{reason}={count}" for reason, count in thread.deviations.items()),
                _spans([(gap.first, gap.last) for gap in thread.gaps if gap.kind == "lost"]),
                *(thread.events, thread.reduced_events, thread.lost_events),
            ]
            for thread in found.threads
        ),
        left=6,
    )


def summary(logs: Logs, as_json: Json = False) -> None:
    """Tell what is in a log, and what is missing from it."""
    with showing_progress("reading") as progress:
        log = Log(logs, progress)
        found = summarise(log)
    if as_json:
        print(json.dumps(asdict(found), indent=2))
    else:
        _print_summary(found)
        complain("warning", log.warnings(of_losses=False))
