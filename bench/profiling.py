"""The speed of 'ellipsis profile' beside 'ausearch --raw', and its memory on a long log."""

import argparse
import re
import sys
import tempfile
from functools import partial
from pathlib import Path

from ellipsis_audit.cli.terminal import print_table
from ellipsis_audit.vm import stock

from .common import run, unpack

_EDGE = 1 << 16
_STAMP = re.compile(rb"msg=audit\((\d+)(\.\d+):(\d+)\)")


def lengthen(log: Path, out: Path, times: int) -> None:
    """One boot that lasts so many times as long, which is harder than so many boots."""
    with log.open("rb") as source:
        first = _STAMP.findall(source.read(_EDGE))[0]
        source.seek(max(0, log.stat().st_size - _EDGE))
        last = _STAMP.findall(source.read())[-1]
    seconds, serials = int(last[0]) - int(first[0]) + 1, int(last[2])

    def shift(turn: int, match: re.Match[bytes]) -> bytes:
        second, serial = int(match[1]) + turn * seconds, int(match[3]) + turn * serials
        return b"msg=audit(%d%s:%d)" % (second, match[2], serial)

    with out.open("wb") as target:
        for turn in range(times):
            with log.open("rb") as source:
                while lines := source.readlines(1 << 22):
                    target.write(_STAMP.sub(partial(shift, turn), b"".join(lines)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("log", type=Path)
    with tempfile.TemporaryDirectory() as scratch:
        log, long = (
            unpack(parser.parse_args().log, Path(scratch, "one.log")),
            Path(scratch, "ten.log"),
        )
        lengthen(log, long, 10)
        profile = [str(Path(sys.executable).with_name("ellipsis")), "profile", "-o", scratch]
        commands = {
            "ausearch --raw": (log, [*stock.command("ausearch"), "--raw", "-if"]),
            "ellipsis profile": (log, profile),
            "ellipsis profile, ten times the input": (long, profile),
        }
        results = {
            name: (path.stat().st_size / 1e6, *run([*command, str(path)]))
            for name, (path, command) in commands.items()
        }
    peer = results["ausearch --raw"][0] / results["ausearch --raw"][1]
    print_table(
        ["command", "MB", "seconds", "times ausearch's speed", "peak MB"],
        (
            [name, round(size), f"{seconds:.1f}", f"{size / seconds / peer:.1f}", memory]
            for name, (size, seconds, memory) in results.items()
        ),
    )


if __name__ == "__main__":
    main()
