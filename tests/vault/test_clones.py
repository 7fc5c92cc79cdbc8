"""One name, several logs: clones of an image, a rollback, and a new key or card."""

import json
import random
import shutil
import signal

import pytest

from bench.sealing import Board, wait_until
from ellipsis_audit.vault import frames
from ellipsis_audit.vault.authority import Credential
from ellipsis_audit.vault.client import connect
from ellipsis_audit.vault.frames import Position, RefusedError
from support import cli, sealed
from support.vaults import data_frame, fly, keys, own_text


@pytest.fixture
def clone(tmp_path):
    boards = []

    def make(board):
        root = tmp_path / f"clone{len(boards)}"
        shutil.copytree(board.root, root, ignore=shutil.ignore_patterns("trace", "errors"))
        boards.append(Board(root))
        return boards[-1]

    yield make
    for board in boards:
        if hasattr(board, "process") and board.process.poll() is None:
            board.stop(signal.SIGKILL)


def logs(vault):
    return {name: vault.text(name).partition(b"\n")[2] for name in vault.boards()}


def alarms(vault):
    return [alarm for log in vault.boards().values() for alarm in log["alarms"]]


def enrol_anew(vault, board, *options):
    address = "--host", "127.0.0.1", "--port", str(vault.port)
    credential = cli.ellipsis("vault", "enrol", vault.folder, "kite", *address, *options).out
    board.run("enrol", text=credential.encode())


@pytest.mark.parametrize("flown", [False, True], ids=["a fresh image", "one that has flown"])
def test_clones_that_fly_together_each_keep_a_whole_log(serve, enrolled, clone, tmp_path, flown):
    vault = serve()
    image = enrolled(vault)
    if flown:
        fly(image, sealed.record(1))
    boards = [clone(image) for _ in range(6)]
    for turn in range(2):
        for board in boards:
            board.start()
        for index, board in enumerate(boards):
            sealed.feed_blocks(board, 2, first=1000 * turn + 100 * index + 10)
        for board in boards:
            board.deliver()
        for board in boards:
            board.stop()
        vault.stop()
        vault.start()

    kept = logs(vault)
    assert sorted(kept.values()) == sorted(map(own_text, boards))
    assert list(kept) == ["kite", *(f"kite~{n}" for n in range(2, 7))]
    assert len(alarms(vault)) == 5
    for name, alarm in zip(list(kept)[1:], alarms(vault), strict=True):
        assert f"{name}, at 127.0.0.1, is a clone" in alarm
    cli.ellipsis("vault", "get", vault.admin, "kite~4", "-o", tmp_path / "copy.log")
    assert sealed.verdict(tmp_path / "copy.log", *keys(image, vault))["intact"]


def answer(link, board, question):
    """As the board's sealer would, until the vault says from where it wants the log."""
    kind, payload = question
    while kind == frames.PROBE:
        at = frames.positioned(payload)[0]
        text = board.segments()[at.segment].read_bytes()[: at.offset]
        link.send(kind, Position(at.segment, len(text)).pack() + text[-frames.PROBE_SIZE :])
        kind, payload = link.receive()
    return frames.positioned(payload)[0]


def greet(link, board):
    link.send(frames.HELLO, board.end().pack() + bytes([frames.VERSION, frames.Feature.PROBES]))
    return link.receive()


def test_a_clone_that_is_slow_to_answer_begins_no_spare_log(serve, enrolled, clone):
    vault = serve()
    board = enrolled(vault)
    fly(board, sealed.record(1))
    slow = clone(board)
    fly(board, sealed.record(2))
    vault.stop()
    slow.run(text=sealed.record(3, 5000))
    vault.start()
    credential = Credential(vault.folder.with_name("vault-kite.pem"))
    common = slow.segments()[0].read_bytes()
    with connect(credential) as late, connect(credential) as prompt:
        question = greet(late, slow)
        assert answer(prompt, slow, greet(prompt, slow)) == Position(0, 0)
        prompt.send(frames.DATA, data_frame(Position(0, 0), common))
        prompt.receive()
        assert answer(late, slow, question) == Position(0, len(common))
    assert list(vault.boards()) == ["kite", "kite~2"]
    assert len(alarms(vault)) == 1


@pytest.mark.parametrize("size", [0, 50_000], ids=["shorter", "longer"])
def test_a_clone_or_a_rollback_that_comes_later_changes_nothing(serve, enrolled, clone, size):
    vault = serve()
    board = enrolled(vault)
    fly(board, sealed.record(1))
    other = clone(board)
    fly(board, sealed.record(2, 10_000))
    vault.stop()
    other.run(text=sealed.record(3, size))
    vault.start()
    fly(other, sealed.record(4))
    fly(board, sealed.record(5))
    assert logs(vault) == {"kite": own_text(board), "kite~2": own_text(other)}
    [alarm] = alarms(vault)
    assert "kite~2, at 127.0.0.1, is a clone, or kite was rolled back" in alarm
    found = cli.ellipsis("vault", "search", vault.admin, "--board", "kite").out.splitlines()
    assert {json.loads(event)["node"] for event in found} == {"kite", "kite~2"}


def test_a_clone_under_a_name_of_its_own_is_named_and_a_renamed_board_is_not(
    serve, clone, tmp_path
):
    vault, image = serve(), Board(tmp_path / "image")
    for name in ("kite", "wren", "swift"):
        board = clone(image)
        board.enrol(vault, name)
        fly(board, sealed.record(1))
        if name == "kite":
            cli.ellipsis("vault", "revoke", vault.folder, name)
    assert [len(log["alarms"]) for log in vault.boards().values()] == [0, 1, 0]
    assert "is a clone of wren" in vault.boards()["swift"]["alarms"][0]


def test_a_sealer_that_cannot_be_asked_is_refused_after_a_rollback(serve, tmp_path):
    vault, board = serve(), Board(tmp_path / "board")
    credential = vault.enrol("kite")
    board.run("enrol", text=credential.read_bytes())
    fly(board, sealed.record(1))
    for _ in range(2):
        with pytest.raises(RefusedError, match="rolled"), connect(Credential(credential)) as link:
            link.send(frames.HELLO, Position(0, 500).pack() + b"\1")
            link.receive()
    assert ["rolled back" in alarm for alarm in alarms(vault)] == [True]
    assert logs(vault) == {"kite": own_text(board)}


def test_a_board_that_emptied_what_a_vault_last_had_is_no_clone(serve, enrolled):
    near, far = serve("near"), serve("far")
    board = enrolled(near, "kite", "--keep", "1")
    board.enrol(far, "kite")
    sealed.start(board)
    wait_until(lambda: far.boards()["kite"]["blocks"])
    board.stop()
    far.stop()
    for number in range(1, 7):
        fly(board, sealed.record(number, 100_000) * 3)
    assert board.segments()[0].read_bytes() == board.key.read_bytes()
    far.start()
    sealed.start(board)
    wait_until(lambda: 6 in sealed.numbers(far.text("kite")))
    assert list(far.boards()) == ["kite"]


@pytest.mark.parametrize("how", ["a new card", "an older image", "revoked first", "told late"])
def test_an_operator_replaces_a_card_and_keeps_its_history(serve, enrolled, clone, tmp_path, how):
    vault = serve()
    old = enrolled(vault)
    new = clone(old) if how == "an older image" else Board(tmp_path / "new")
    fly(old, sealed.record(1))
    if how == "revoked first":
        cli.ellipsis("vault", "revoke", vault.folder, "kite")
    if how == "told late":
        shutil.copytree(old.root / "etc", new.root / "etc")
        fly(new, sealed.record(2))
    enrol_anew(vault, new, *["--replace"] * (how != "revoked first"))
    fly(new, sealed.record(3))
    vault.stop()
    vault.start()
    fly(new, sealed.record(4))

    assert logs(vault) == {"kite": own_text(new), "kite~2": own_text(old)}
    assert [log["state"] for log in vault.boards().values()] == ["stopped", "replaced"]
    assert ["another key" in alarm for alarm in alarms(vault)] == [True] * (how == "told late")
    for name, board, other in (("kite", new, "kite~2"), ("kite~2", old, "")):
        got = cli.ellipsis("vault", "get", vault.admin, name, "-o", tmp_path / "copy.log")
        assert got.err.strip().rpartition(" ")[2] == other
        assert sealed.verdict(tmp_path / "copy.log", *keys(board, vault))["intact"]
    found = cli.ellipsis("vault", "search", vault.admin, "--board", "kite").out.splitlines()
    assert {json.loads(event)["node"] for event in found} == {"kite", "kite~2"}
    old.start()
    wait_until(lambda: "revoked" in old.run("status"))


def test_a_new_credential_alone_continues_the_log_and_excuses_no_later_clone(
    serve, enrolled, clone
):
    vault = serve()
    board = enrolled(vault)
    fly(board, sealed.record(1))
    enrol_anew(vault, board, "--replace")
    other = clone(board)
    fly(board, sealed.record(2))
    assert (logs(vault), alarms(vault)) == ({"kite": own_text(board)}, [])
    fly(other, sealed.record(3))
    assert ["is a clone" in alarm for alarm in alarms(vault)] == [True]


def test_clones_share_their_boards_limit(serve, enrolled, clone):
    vault = serve(board_limit=60_000)
    board = enrolled(vault)
    other = clone(board)
    noise = random.Random(1).randbytes(40_000).hex().encode() + b"\n"
    fly(board, b"type=USER " + noise)
    sealed.start(other)
    other.feed(b"type=USER " + noise + sealed.SEAL_NOW % 1)
    wait_until(lambda: "full for this board" in other.run("status"))
    assert sum(log["bytes"] for log in vault.boards().values()) <= 60_000
