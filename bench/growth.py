"""How fast a log grows once its program has started, with templates from another start."""

import argparse
import re
import tempfile
from dataclasses import dataclass
from pathlib import Path

from ellipsis_audit.analysis.summary import summarise
from ellipsis_audit.auditlog.log import Log
from ellipsis_audit.cli.terminal import print_table
from ellipsis_audit.core.native import Mode
from ellipsis_audit.core.template import Compiled
from ellipsis_audit.tracing import _calls
from ellipsis_audit.tracing._calls import Effect

from .common import reduced, templates_from, two_logs

_STAMP = re.compile(rb"msg=audit\((\d+\.\d+):")
_CALL = re.compile(rb" arch=(\w+) syscall=(\d+) ")
_GIVES_ONE = (Effect.OPEN, Effect.MAKE, Effect.DUP, Effect.ACCEPT)
_SECOND = {"dup2": 1, "dup3": 1, "epoll_ctl": 2}
_DESCRIPTORS = range(3, 1 << 16)
"""The first three are inherited, and so stay where they are."""


@dataclass(frozen=True)
class Growth:
    smaller: float
    """The whole log, as a share."""
    stock: float
    steady: float
    """These two are bytes a second."""
    expected: float
    """The share of all its syscalls."""


def _shifted_line(line: bytes) -> bytes:
    def move(text: bytes, field: bytes, base: int) -> bytes:
        def one_up(found: re.Match[bytes]) -> bytes:
            number = int(found[2], base)
            number += number in _DESCRIPTORS
            return found[1] + (b"%x" if base == 16 else b"%d") % number

        return re.sub(rb"(?<= )(%s=)([0-9a-f]+)" % field, one_up, text, count=2)

    if line.startswith((b"type=MMAP ", b"type=FD_PAIR ")):
        return move(line, b"fd[01]?", 10)
    if not (found := _CALL.search(line)):
        return line
    call = _calls.by_number(int(found[1], 16), int(found[2]))
    for field in {call.descriptor, call.source, _SECOND.get(call.name), *call.directories} - {None}:
        line = move(line, b"a%d" % (field or 0), 16)
    return move(line, b"exit", 10) if call.effect in _GIVES_ONE else line


def shifted(log: Path) -> Path:
    """The log of a start at which every program inherited one more descriptor."""
    out = log.with_name(f"shifted-{log.name}")
    with log.open("rb") as source, out.open("wb") as target:
        target.writelines(map(_shifted_line, source))
    return out


def _stamped(log: Path, start: float, end: float) -> int:
    with log.open("rb") as lines:
        stamps = ((_STAMP.search(line), len(line)) for line in lines)
        return sum(size for stamp, size in stamps if stamp and start <= float(stamp[1]) < end)


def measure(
    log: Path, templates: list[Compiled], mode: Mode, pack: bool, between: tuple[float, float]
) -> Growth:
    """`between` counts seconds from the log's first syscall."""
    with log.open("rb") as lines:
        stamp = _STAMP.search(next(line for line in lines if line.startswith(b"type=SYSCALL")))
    assert stamp
    start, end = (float(stamp[1]) + seconds for seconds in between)
    out = reduced(log, templates, mode, pack)
    found = summarise(Log([out]))
    stock, steady = (_stamped(path, start, end) / (end - start) for path in (log, out))
    smaller = 1 - out.stat().st_size / log.stat().st_size
    return Growth(smaller, stock, steady, found.expected_events / found.syscall_events)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("logs", type=Path, nargs="+", help="LEARN and TRY, or one log to halve")
    parser.add_argument("--between", type=float, nargs=2, default=(2, 3.5), metavar="SECONDS")
    parser.add_argument("--pack", choices=("off", "all"), default="off")
    options = parser.parse_args()
    rows = []
    with tempfile.TemporaryDirectory() as scratch:
        learn_from, log = two_logs(options.logs, Path(scratch))
        templates = templates_from(learn_from)
        trials = {
            "hp": (log, Mode.HP),
            "exact": (log, Mode.EXACT),
            "exact, descriptors shifted": (shifted(log), Mode.EXACT),
        }
        for name, (path, mode) in trials.items():
            it = measure(path, templates, mode, options.pack == "all", options.between)
            steady = round(it.stock), round(it.steady), f"{1 - it.steady / max(it.stock, 1):.2%}"
            rows.append([name, f"{it.smaller:.2%}", f"{it.expected:.1%}", *steady])
    steady_columns = ["stock B/s", "steady B/s", "smaller by"]
    print_table(["mode", "whole log smaller by", "expected", *steady_columns], rows)


if __name__ == "__main__":
    main()
