"""Puts the commands together, and turns bad input into a message."""

import gc
import signal
import sys

import typer

from ..core.errors import InputError
from . import harness, logs, questions, summary, templates, vault, verify
from .terminal import complain

app = typer.Typer(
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
    logs.reconstruct,
    logs.diff,
    summary.summary,
    questions.query,
    questions.check,
    questions.graph,
    questions.report,
    verify.verify,
    harness.harness,
):
    app.command()(command)
app.add_typer(vault.app, name="vault")


def main() -> None:
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    # A log makes millions of small objects, and next to no cycles.
    gc.set_threshold(200_000, 50, 100)
    try:
        app(prog_name="ellipsis")
    except InputError as error:
        complain("error", [str(error)])
        sys.exit(2)
    except OSError as error:
        complain("error", [f"{error.filename or 'output'}: {error.strerror}"])
        sys.exit(2)
