"""Either end dies at random moments.

A power cut is a stand-in: a kill, and then the loss or zeroing of what the files had not synced.
"""

import os
import random
import signal
import time

from bench.plugged import stand_in_card
from bench.sealing import Board, Served, wait_until
from ellipsis_audit.auditlog.input import _files
from support import sealed

ROUNDS, TEARS = 100, 3


def lose_unsynced(paths, journal, chance):
    synced = dict(map(int, line.split()) for line in journal.read_text().splitlines())
    torn = 0
    for path in paths:
        status = path.stat()
        safe = min(synced.get(status.st_ino, 0), status.st_size)
        if safe < status.st_size:
            torn += 1
            os.truncate(path, chance.randint(safe, status.st_size - 1))
            if chance.random() < 0.3:
                os.truncate(path, status.st_size)
    return torn


def test_100_cuts_and_kills_raise_no_alarm_and_lose_nothing_acknowledged(tmp_path):
    journal, chance = tmp_path / "synced", random.Random(1)
    env = stand_in_card(journal)
    vault = Served(tmp_path / "vault", env, silence=3600)
    board = Board(tmp_path / "board", "--keep", "1", env=env)
    board.enrol(vault, "kite")
    archive, number, torn = vault.folder / "boards/kite", 0, {"board": 0, "vault": 0}

    def stored(segment):
        path = archive / f"segment-{segment:08}.log.zst"
        return _files.read_whole(path, 1 << 30)

    try:
        board.start()
        for done in range(5 * ROUNDS):
            # Whether a cut falls before a sync is up to the scheduler.
            if done >= ROUNDS and min(torn.values()) >= TEARS:
                break
            victim, cut = chance.choice(("board", "vault")), chance.random() < 0.7
            # Most deaths come in mid-stream, and some during a start.
            if chance.random() < 0.7:
                before = board.acknowledged()
                board.feed(sealed.SEAL_NOW % 0)
                wait_until(lambda before=before: board.acknowledged() > before)
            head = (board.log / "head.log").read_bytes()
            for _ in range(chance.randint(0, 12)):
                number += 1
                board.feed(sealed.record(number, chance.randint(0, 5000)) + sealed.SEAL_NOW % 0)
                time.sleep(chance.random() / 300)

            if victim == "board":
                board.stop(signal.SIGKILL)
                if cut:
                    torn[victim] += lose_unsynced(board.segments()[-1:], journal, chance)
                    (board.log / "head.log").write_bytes(head)
                sealed.verdict(board.log, board.key)
                board.start()
            else:
                vault.stop(signal.SIGKILL)
                if cut:
                    torn[victim] += lose_unsynced(archive.glob("segment-*"), journal, chance)
                # The board would mend a loss at once, so it is held until we have looked.
                board.process.send_signal(signal.SIGSTOP)
                promised = board.acknowledged()
                vault.start(silence=3600)
                assert not promised.offset or len(stored(promised.segment)) >= promised.offset
                board.process.send_signal(signal.SIGCONT)

        board.feed(sealed.record(number + 1) + sealed.SEAL_NOW % 0)
        wait_until(lambda: number + 1 in sealed.numbers(vault.text("kite")))
        board.stop()
        (tmp_path / "copy.log").write_bytes(text := vault.text("kite"))
        assert vault.boards()["kite"]["alarms"] == []
    finally:
        vault.stop()
        board.process.kill()

    assert min(torn.values()) >= TEARS, "the cuts must really tear files"
    found = sealed.verdict(tmp_path / "copy.log", board.key, vault.folder / "vault.pub")
    assert found["starts"] > ROUNDS // 4
    sealed.verdict(
        board.log, board.key, vault.folder / "vault.pub", options=["--head", tmp_path / "copy.log"]
    )
    assert text.endswith(b"".join(path.read_bytes() for path in board.segments()[-3:]))
    assert sealed.numbers(text) == sorted(set(sealed.numbers(text))) != []
