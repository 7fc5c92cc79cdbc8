"""Puts the commands together, and turns bad input into a message.

Every command's module is imported for --help, so each imports what does the work only as it runs.
"""

import errno
import gc
import signal
import sys
from typing import Any

import typer
from typer.core import TyperGroup

from ..core.errors import InputError
from . import fleet, harness, logs, questions, schedule, summary, templates, vault, verify
from ._failure import guarded
from .terminal import complain


class _Commands(TyperGroup):
    def invoke(self, ctx: Any) -> Any:
        """Typer itself would end these two with status 1."""
        try:
            return super().invoke(ctx)
        except BrokenPipeError as error:
            raise InputError(str(error.strerror), error.filename or "output") from None
        except EOFError as error:
            raise RuntimeError from error


app = typer.Typer(
    cls=_Commands,
    help="Complete syscall auditing for real-time Linux autopilots.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for command in (
    templates.profile,
    templates.show,
    templates.reduce,
    schedule.schedule,
    logs.reconstruct,
    logs.diff,
    summary.summary,
    questions.query,
    questions.check,
    questions.graph,
    questions.report,
    fleet.fleet,
    verify.verify,
    harness.harness,
):
    app.command()(command)
app.add_typer(vault.app, name="vault")


def _flush() -> None:
    """A verdict that cannot be written is a failure, and at exit it would be too late to say so."""
    try:
        print(end="", flush=True)
    except OSError:
        sys.stdout = None  # Or Python would try again as it exits.
        raise


def _run() -> None:
    try:
        app(prog_name="ellipsis")
    finally:
        _flush()


def main() -> None:
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    # A log makes millions of small objects, and next to no cycles.
    gc.set_threshold(200_000, 50, 100)
    with guarded():
        try:
            _run()
        except InputError as error:
            complain("error", [str(error)])
            sys.exit(2)
        except OSError as error:
            if error.errno in (None, errno.ENOMEM):
                raise
            complain("error", [f"{error.filename or 'output'}: {error.strerror}"])
            sys.exit(2)
