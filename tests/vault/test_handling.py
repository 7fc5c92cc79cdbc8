"""What happens to a sealed log between the board and the verdict."""

import gzip
import os
import resource
import shutil
import subprocess
from pathlib import Path

import pytest

from bench.sealing import Board
from support import cli, sealed
from support.sealed import breaks, verdict


@pytest.fixture(scope="module")
def flown(tmp_path_factory):
    """Two starts, and in `earlier` the files as the first left them."""
    board = Board(tmp_path_factory.mktemp("board"))
    board.run(text=sealed.record(1))
    board.earlier = shutil.copytree(board.log, board.root / "earlier")
    board.run(text=sealed.record(2))
    return board


@pytest.fixture
def log(flown, tmp_path):
    return shutil.copytree(flown.log, tmp_path / "log")


@pytest.mark.parametrize("name", ["a.log", "system.log", "zz.log.1"])
def test_a_file_that_no_seal_covers_is_tampering_wherever_it_sorts(flown, log, name):
    (log / name).write_bytes(sealed.record(666))
    [problem] = verdict(log, flown.key, status=1)["problems"]
    assert (problem["kind"], problem["file"], problem["line"]) == ("edited", str(log / name), 1)


def test_what_copying_leaves_beside_the_files_is_ignored_with_a_note(flown, log):
    first = min(log.glob("segment-*"))
    (log / "._audit.log").write_bytes(b"\0\5\x16\7Mac OS X")
    (log / "head.log:Zone.Identifier").write_bytes(b"[ZoneTransfer]\r\nZoneId=3\r\n")
    (packed := log / f"{first.name}.gz").write_bytes(gzip.compress(first.read_bytes()))
    found = verdict(log, flown.key)
    assert [" is ignored" in note for note in found["notes"]] == [True] * 3
    assert cli.summary(log)["events"] == found["records"] == 2

    packed.write_bytes(gzip.compress(first.read_bytes().replace(b"number=1", b"number=7")))
    assert "edited" in dict(breaks(log, flown.key))


def test_a_changed_version_is_an_edit_and_the_rest_is_read(flown, log):
    first = min(log.glob("segment-*"))
    first.write_bytes(first.read_bytes().replace(b'version="1"', b'version="2"', 1))
    assert breaks(log, flown.key) == [("edited", 0)]
    assert cli.summary(log)["events"] == 2


def test_older_files_with_their_own_head_are_rolled_back_and_without_it_cut(flown, tmp_path):
    later = ["--head", flown.log / "head.log"]
    assert [kind for kind, _ in breaks(flown.earlier, flown.key, options=later)] == ["rolled back"]
    cut = shutil.copytree(flown.earlier, tmp_path / "cut")
    shutil.copy(flown.log / "head.log", cut)
    assert {kind for kind, _ in breaks(cut, flown.key, options=later)} == {"cut"}


def test_what_a_full_disk_costs_is_counted_even_if_the_sealer_stops(tmp_path):
    """A limit on the size of its files stands in for the disk."""
    board = Board(tmp_path)
    sealed.start(board)
    size = board.segments()[-1].stat().st_size
    resource.prlimit(board.process.pid, resource.RLIMIT_FSIZE, (size, size))
    board.feed(b"".join(map(sealed.record, range(1, 31))))
    board.stop()
    for number in (31, 32):
        board.run(text=sealed.record(number))
    found = verdict(board.log, board.key)
    assert (found["records"], found["dropped_records"]) == (2, 30)


def test_a_slow_card_gets_full_blocks_and_so_few_syncs(tmp_path):
    """Two of its syncs take longer than a block may stay open."""
    library = tmp_path / "synced.so"
    source = Path(__file__).with_name("synced.c")
    subprocess.run(["gcc", "-shared", "-fPIC", "-o", library, source], check=True)
    slow = {"LD_PRELOAD": str(library), "SYNCED": str(tmp_path / "journal"), "SYNC_US": "500000"}
    board = Board(tmp_path / "board")
    text = b"".join(sealed.record(number, 1000) for number in range(1, 1500))
    Board(board.root, env=os.environ | slow).run(text=text)
    found = verdict(board.log, board.key)
    # The start, the stop, three that are full, and two to spare.
    assert (found["records"], found["blocks"] <= 7) == (1499, True)
