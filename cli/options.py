"""Arguments that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

from ..auditlog.log import Log
from ..core.errors import InputError

Logs = Annotated[
    list[Path],
    typer.Argument(
        metavar="LOG...",
        help="Audit logs, plain, gzip or zstd; a folder of rotated ones; or - for standard input.",
    ),
]
Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]


def protect_input(log: Log, output: Path | None) -> None:
    if output and log.source.includes(output):
        raise InputError("it is one of the logs being read, and would be overwritten", output)
