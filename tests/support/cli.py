"""Runs the ellipsis command as a user does, and stock audit's tools too."""

import io
import json
import signal
import subprocess
import sys
from contextlib import redirect_stderr, redirect_stdout
from dataclasses import dataclass
from pathlib import Path
from unittest import mock

from typer.main import get_command

from ellipsis_audit.cli.main import app, main
from ellipsis_audit.vm import stock as stock_tools

PROGRAM = Path(sys.executable).with_name("ellipsis")


@dataclass
class Result:
    status: int
    out: str
    err: str


def ellipsis(*arguments, status=0):
    """In this process, to save starting Python each time. An unexpected exception fails."""
    out, err = (io.TextIOWrapper(io.BytesIO(), "utf-8", write_through=True) for _ in range(2))
    argv = mock.patch.object(sys, "argv", ["ellipsis", *map(str, arguments)])
    code = 0
    with argv, mock.patch.object(signal, "signal"), redirect_stdout(out), redirect_stderr(err):
        try:
            main()
        except SystemExit as stop:
            code = stop.code or 0
    result = Result(code, out.buffer.getvalue().decode(), err.buffer.getvalue().decode())
    assert result.status == status, result
    assert "error: unexpected failure" not in result.err, result
    return result


def commands(group=None):
    """The words of every command."""
    for name, command in (group or get_command(app)).commands.items():
        inner = commands(command) if hasattr(command, "commands") else [()]
        yield from ((name, *words) for words in inner)


def summary(*logs):
    return json.loads(ellipsis("summary", *logs, "--json").out)


def bound_threads(*logs):
    found = [thread for thread in summary(*logs)["threads"] if thread["bind"]]
    return sorted(found, key=lambda thread: thread["bind"])


def events(*logs):
    lines = ellipsis("reconstruct", *logs, "--format", "jsonl").out.splitlines()
    return [json.loads(line) for line in lines]


def stock(tool, *arguments):
    command = [*stock_tools.command(tool), *map(str, arguments)]
    result = subprocess.run(command, capture_output=True, text=True, stdin=subprocess.DEVNULL)
    assert result.returncode == 0, result.stderr
    return result.stdout


def verdicts(log, *options, status=0):
    found = json.loads(ellipsis("check", log, "--json", *options, status=status).out)
    return {verdict["name"]: verdict for verdict in found["invariants"]}


def edges(log, *options):
    """The calls of each edge, by the names of its ends."""
    graph = json.loads(ellipsis("graph", log, "--format", "json", *options).out)
    names = {
        node["id"]: f"{node['name']} {node['pid']}" if node["kind"] == "process" else node["name"]
        for node in graph["nodes"]
    }
    return {(names[e["source"]], names[e["target"]]): e["calls"] for e in graph["edges"]}


def rows(log, sql):
    lines = ellipsis("query", log, sql, "--format", "jsonl").out.splitlines()
    return [json.loads(line) for line in lines]


def listings(log):
    """The rules of each, and after those of one that lacks a part, an ellipsis."""
    found = {}
    for row in rows(log, "FROM rules ORDER BY listing, position"):
        found.setdefault((row["listing"], row["complete"]), []).append(row["rule"])
    return [[*filter(None, rules), *[...] * (not whole)] for (_, whole), rules in found.items()]
