"""The analyst's commands beside aureport and ausearch, and on hours of flight."""

import argparse
import re
import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

from ellipsis_audit.auditlog.events import NS_PER_S, Events, Flag
from ellipsis_audit.auditlog.input import _files
from ellipsis_audit.auditlog.log import Log
from ellipsis_audit.cli.terminal import print_table
from ellipsis_audit.core.native import Mode
from ellipsis_audit.profiler import reduce
from ellipsis_audit.vm import stock

from . import server_log
from .common import run, templates_from, unpack

_ELLIPSIS = str(Path(sys.executable).with_name("ellipsis"))
_SERVER_BYTES = 320 * 10**6
_START_UP, _SHUT_DOWN, _BATCH = 10, 2, 100_000
_SECOND = re.compile(rb"(?<=msg=audit\()\d+")


class _Prolonged(Log):
    """A log's start-up, and then its steady part over and over, for so many events."""

    def __init__(self, path: Path, events: int) -> None:
        super().__init__([path])
        self._events = events

    def records(self) -> Iterator[Events]:
        whole = Events.join(list(super().records()))
        second = whole["time"] // NS_PER_S
        start, end = int(second[0]) + _START_UP, int(second[-1]) - _SHUT_DOWN
        yield whole.take(second < start)
        steady = whole.take((second >= start) & (second < end))

        def later(seconds: int, match: re.Match[bytes]) -> bytes:
            return b"%d" % (int(match[0]) + seconds)

        for turn in range(-(-self._events // len(steady))):
            for at in range(0, len(steady), _BATCH):
                part = steady.take(np.arange(at, min(at + _BATCH, len(steady))))
                for name in ("time", "latest"):
                    part[name][:] += turn * (end - start) * NS_PER_S
                shift = partial(later, turn * (end - start))
                for index in np.flatnonzero(~part.has(Flag.PLAIN)):
                    part.texts[index] = _SECOND.sub(shift, part.texts[index])
                yield part


def _beside_stock(name: str, log: Path) -> Iterator[list[object]]:
    pairs = {
        "summary": (["summary"], [*stock.command("aureport"), "-if"]),
        "CSV": (
            ["reconstruct", "--format", "csv"],
            [*stock.command("ausearch"), "--format", "csv", "-if"],
        ),
    }
    size = log.stat().st_size / 1e6
    for job, (ours, theirs) in pairs.items():
        (seconds, memory), (peer, _) = (run([*c, str(log)]) for c in ([_ELLIPSIS, *ours], theirs))
        speeds = (f"{size / took:.1f}" for took in (seconds, peer))
        yield [name, job, round(size), *speeds, f"{peer / seconds:.1f}", memory]


def _long_flight(log: Path, events: int, long: Path) -> Path:
    if not long.exists():
        with _files.output(long) as write:
            reduce.reduce(_Prolonged(log, events), templates_from(log), Mode.EXACT, write)
    return long


def _beside_summary(hours: int, long: Path, page: Path) -> Iterator[list[object]]:
    commands = [["summary"], ["check"], *[["report", "-o", str(page)]] * (hours == 1)]
    measured = [run([_ELLIPSIS, *it, str(long)], statuses=(0, 1, 3)) for it in commands]
    for (name, *_), (seconds, memory) in zip(commands, measured, strict=True):
        ratio = f"{seconds / measured[0][0]:.1f}"
        yield [name, hours, round(long.stat().st_size / 1e6), round(seconds), ratio, memory]


def _flights(log: Path, events: int, lengths: list[int], folder: Path) -> None:
    page = log.with_name("report.html")
    rows: list[list[object]] = []
    for hours in lengths:
        long = _long_flight(log, hours * events, folder / f"flight-{hours}h.log")
        rows += _beside_summary(hours, long, page)
    print(f"\nAt least {events:,} events an hour, in exact:\n")
    print_table(["command", "hours", "MB", "seconds", "times summary", "peak MB"], rows)
    if page.exists():
        print(f"The report has {page.stat().st_size / 1e6:.1f} MB.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("log", type=Path, help="a full log of an autopilot, of 20 s or more")
    parser.add_argument("--events", type=int, default=28_000_000, help="in an hour of flight")
    parser.add_argument("--hours", type=int, nargs="+", default=[1], help="of each long flight")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="make them there, once")
    parser.add_argument("--only-flights", action="store_true", help="and no stock tool")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        log = unpack(options.log, Path(scratch, "full.log"))
        if not options.only_flights:
            server = server_log.write(Path(scratch, "server.log"), _SERVER_BYTES)
            print_table(
                ["log", "job", "MB", "our MB/s", "stock MB/s", "times as fast", "our peak MB"],
                [*_beside_stock("autopilot", log), *_beside_stock("made-up server", server)],
                left=2,
            )
        (folder := options.keep or Path(scratch)).mkdir(parents=True, exist_ok=True)
        _flights(log, options.events, options.hours, folder)


if __name__ == "__main__":
    main()
