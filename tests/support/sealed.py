"""Made-up records to seal, and the blocks of a sealed log."""

import json
import re

from bench.sealing import wait_until

from . import cli

SEAL_NOW = b'type=KERNEL_OTHER msg=audit(1750000000.000:%d): op=ellipsis-intent ticket="1" pid=1\n'
"""An intent makes the sealer end its block."""


def record(number, size=0):
    text = b"type=USER msg=audit(1750000000.000:%d): pid=7 uid=0 msg='number=%d %s'\n"
    return text % (number, number, b"x" * size)


def numbers(text):
    return [int(number) for number in re.findall(rb"msg='number=(\d+) ", text)]


def feed_blocks(board, count, first=1, size=0):
    """Each is sealed before the next is sent."""
    for number in range(first, first + 3 * count, 3):
        before = seals(board)
        board.feed(record(number, size) + record(number + 1, size) + SEAL_NOW % (number + 2))
        wait_until(lambda before=before: seals(board) > before)


def seals(board):
    found = re.findall(
        rb'ellipsis="seal" block="(\d+)"', b"".join(p.read_bytes() for p in board.segments()[-2:])
    )
    return int(found[-1]) + 1 if found else 0


def start(board):
    before = seals(board)
    board.start()
    wait_until(
        lambda: seals(board) > before and b'cause="start"' in board.segments()[-1].read_bytes()
    )


def fly(board, blocks, first=1, size=0):
    start(board)
    feed_blocks(board, blocks, first, size)
    board.stop()


def blocks(path):
    """The opening, and then each block with its seal."""
    return re.findall(rb"(?s).*?type=UNKNOWN\[1290\] [^\n]*\n", path.read_bytes())


def verdict(log, *keys, status=0, options=()):
    given = [part for key in keys for part in ("--key", key)]
    return json.loads(cli.ellipsis("verify", log, *given, *options, "--json", status=status).out)


def breaks(log, *keys, options=()):
    found = verdict(log, *keys, status=1, options=options)
    return [(problem["kind"], problem["block"]) for problem in found["problems"]]
