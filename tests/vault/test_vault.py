"""A real vault on the loopback, with real sealers and with clients that misbehave."""

import csv
import json
import os
import re
import signal
import socket
import ssl
import subprocess
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path

import pytest
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from bench.sealing import Board, wait_until
from ellipsis_audit.auditlog.sealed import lines
from ellipsis_audit.vault import frames
from ellipsis_audit.vault.authority import SERVER_NAME, Authority, Credential, Role
from ellipsis_audit.vault.client import connect
from ellipsis_audit.vault.frames import Position, RefusedError
from support import cli, made_up, sealed
from support.sealed import breaks, verdict
from support.vaults import data_frame, fly, keys, own_text

HELLO = Position(1 << 30, 0).pack() + b"\1"


def test_from_an_empty_folder_to_a_verified_log_by_the_documented_commands(tmp_path):
    folder, ellipsis = tmp_path / "vault", Path(sys.executable).with_name("ellipsis")
    cli.ellipsis("vault", "init", folder)
    command = [ellipsis, "vault", "serve", folder, "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            address = "--host", "127.0.0.1", "--port", server.stdout.readline().split()[-1]
            admin, board = tmp_path / "admin.pem", Board(tmp_path / "board")
            cli.ellipsis("vault", "enrol", folder, "ops", *address, "--admin", "-o", admin)
            credential = cli.ellipsis("vault", "enrol", folder, "kite", *address).out
            board.run("enrol", text=credential.replace("\n", "\r\n").encode())
            with pytest.raises(RuntimeError, match="never be on a board"):
                board.run("enrol", text=admin.read_bytes())
            fly(board, sealed.record(1))
            assert "connected" in board.run("status")
            assert cli.ellipsis("vault", "list", admin).out.split("\n")[2].split()[0] == "kite"
            cli.ellipsis("vault", "get", admin, "kite", "-o", tmp_path / "kite.log.zst")
            for arguments, words in (
                (["serve", folder, "--port", "0"], "another server"),
                (["init", folder], "empty folder"),
                (["enrol", folder, "KITE", *address], "enrolled already"),
                (["enrol", folder, "../x", *address], "a name has"),
                (["get", admin, "nobody"], "no such board"),
                (["list", board.key], "not a credential"),
                (["revoke", tmp_path, "kite"], "no vault"),
            ):
                assert words in cli.ellipsis("vault", *arguments, status=2).err
        finally:
            server.terminate()
    assert (server.returncode, admin.stat().st_mode & 0o77) == (0, 0)
    assert "cannot be reached" in cli.ellipsis("vault", "list", admin, status=2).err
    for log in (tmp_path / "kite.log.zst", folder / "boards/kite"):
        assert verdict(log, board.key, folder / "vault.pub")["records"] == 2
    assert breaks(tmp_path / "kite.log.zst", board.key)[0][0] == "foreign"


def test_a_lost_link_spools_and_two_vaults_each_get_all(serve, enrolled):
    near, far = serve("near"), serve("far")
    board = enrolled(near)
    board.enrol(far, "kite")
    sealed.start(board)
    sealed.feed_blocks(board, 3)
    far.stop(signal.SIGKILL)
    sealed.feed_blocks(board, 3, first=100, size=60_000)
    board.stop()
    far.start()
    sealed.start(board)
    for vault in (near, far):
        wait_until(lambda vault=vault: vault.boards()["kite"]["last_segment"] == 1)
    board.stop()
    for vault in (near, far):
        assert vault.text("kite").partition(b"\n")[2] == own_text(board)
        assert vault.boards()["kite"]["alarms"] == []
        assert vault.boards()["kite"]["bytes"] < len(own_text(board)) / 10


def test_a_board_keeps_what_its_vault_lacks_and_says_what_it_drops(serve, enrolled):
    vault = serve()
    board = enrolled(vault, "kite", "--keep", "1")
    vault.stop()
    board.run(text=b"".join(sealed.record(n, 4000) for n in range(1000)))
    found, kept = verdict(board.log, board.key), sealed.numbers(own_text(board))
    assert kept == list(range(1000 - found["dropped_records"]))
    assert 400 < len(kept) < 700


def test_a_vault_that_is_gone_keeps_nothing_from_another(serve, enrolled):
    near, far = serve("near"), serve("far")
    board = enrolled(near, "kite", "--keep", "1")
    board.enrol(far, "kite")
    far.stop()
    for number in range(10):
        fly(board, sealed.record(number, 100_000) * 3)
    assert sealed.numbers(near.text("kite"))[::3] == list(range(10))


def test_a_beginning_that_was_cut_before_the_vault_had_it_is_still_cut(serve, enrolled, tmp_path):
    vault = serve()
    board = enrolled(vault)
    vault.stop()
    for number in range(2):
        board.run(text=sealed.record(number))
    board.segments()[0].write_bytes(board.key.read_bytes())
    vault.start()
    fly(board, sealed.record(2))
    (tmp_path / "copy.log").write_bytes(vault.text("kite"))
    assert breaks(tmp_path / "copy.log", *keys(board, vault)) == [("cut", 0)]
    assert "had removed the blocks before" in vault.boards()["kite"]["alarms"][0]


@pytest.mark.parametrize("kind", ["head", "segment"])
def test_nonsense_from_a_board_spoils_neither_the_vault_nor_its_own_past(serve, tmp_path, kind):
    vault, board = serve(), Board(tmp_path / "board")
    credential = vault.enrol("kite")
    board.run("enrol", text=credential.read_bytes())
    fly(board, sealed.record(1))
    fields = {"version": 2, "segment": 1, "block": 9, "prev": "", "key": "", "next": ""}
    line = lines.sign(Ed25519PrivateKey.generate(), kind, fields if kind == "segment" else {})
    with connect(Credential(credential)) as connection:
        for sent in ((frames.HELLO, HELLO), (frames.DATA, data_frame(Position(1, 0), line))):
            connection.send(*sent)
            connection.receive()
    vault.stop()
    vault.start()
    assert vault.boards()["kite"]["alarms"]
    (tmp_path / "copy.log").write_bytes(vault.text("kite"))
    assert verdict(tmp_path / "copy.log", *keys(board, vault), status=1)["records"] == 2


def test_events_are_retrieved_by_board_time_process_and_syscall(serve, enrolled, tmp_path):
    vault, full = serve(), made_up.flight().save(tmp_path / "full.log")
    for name in ("kite", "wren"):
        fly(enrolled(vault, name), full.read_bytes())

    def search(*options):
        found = cli.ellipsis("vault", "search", vault.admin, *options).out.splitlines()
        return [json.loads(line) for line in found]

    reads = [event for event in cli.events(full) if event["syscall"] == "write"]
    found = search("--syscall", "write", "--process", made_up.EXE)
    assert [event["node"] for event in found] == ["kite"] * len(reads) + ["wren"] * len(reads)
    assert search("--board", "wren", "--process", "nothing") == []
    since = f"{reads[-5]['time']:.6f}"
    assert len(search("--board", "wren", "--syscall", "write", "--since", since)) == 5
    cli.ellipsis("vault", "search", vault.admin, "--syscall", "write", "-o", tmp_path / "a.csv")
    assert len(list(csv.DictReader((tmp_path / "a.csv").open()))) == len(found)


def test_a_part_and_a_trimmed_log_still_verify(serve, enrolled, tmp_path):
    vault, out, moments = serve(), tmp_path / "out.log", []
    board = enrolled(vault)
    for number in range(3):
        fly(board, sealed.record(number))
        time.sleep(0.05)
        moments.append(time.time())
    cli.ellipsis("vault", "get", vault.admin, "kite", "--since", f"{moments[1] + 1:.3f}", "-o", out)
    assert sealed.numbers(out.read_bytes()) == [2]
    assert verdict(out, *keys(board, vault))["intact"]

    trim = "vault", "trim", vault.admin, "kite", "--before"
    assert "Trimmed 1 segments" in cli.ellipsis(*trim, f"{moments[0]:.3f}").out
    assert "Trimmed 1 segments" in cli.ellipsis(*trim, "2200-01-01").out
    vault.stop()
    vault.start()
    cli.ellipsis("vault", "get", vault.admin, "kite", "-o", out)
    assert sealed.numbers(out.read_bytes()) == [2]
    for log in (out, vault.folder / "boards/kite"):
        assert (
            f"admin{vault.port} trimmed segment 1" in verdict(log, *keys(board, vault))["notes"][1]
        )
    out.write_bytes(out.read_bytes().replace(b'admin="admin', b'admin="other'))
    assert breaks(out, *keys(board, vault))[0][0] == "edited"


def test_a_full_vault_refuses_says_so_and_overwrites_nothing(serve, enrolled):
    vault = serve(limit=400_000, board_limit=100_000)
    board, other = enrolled(vault), enrolled(vault, "wren")
    fly(board, sealed.record(1))
    before = vault.text("kite").partition(b"\n")[2]
    sealed.start(board)
    board.feed(b"".join(b"type=USER %s\n" % os.urandom(2000).hex().encode() for _ in range(100)))
    board.feed(sealed.record(2) + sealed.SEAL_NOW % 3)
    wait_until(lambda: "full for this board" in board.run("status"))
    assert "full for this board" in vault.boards()["kite"]["alarms"][-1]
    assert vault.text("kite").partition(b"\n")[2].startswith(before)
    fly(other, sealed.record(9))
    vault.stop()
    vault.start(limit=10_000)
    wait_until(lambda: board.run("status").endswith("the vault is full\n"))
    vault.stop()
    vault.start()
    wait_until(lambda: sealed.numbers(vault.text("kite")) == [1, 2])


def test_a_board_that_falls_silent_is_flagged_and_one_that_stops_is_not(serve, enrolled):
    vault = serve(silence=1.5)
    stopped, lost = enrolled(vault, "stopped"), enrolled(vault, "lost")
    fly(stopped, sealed.record(1))
    sealed.start(lost)
    lost.deliver()
    lost.stop(signal.SIGKILL)
    wait_until(lambda: vault.boards()["lost"]["state"] == "silent")
    assert "fallen silent" in vault.boards()["lost"]["alarms"][0]
    assert vault.boards()["stopped"]["state"] == "stopped"


@pytest.mark.parametrize("link", ["not yet made", "broken unnoticed", "waiting to try again"])
def test_a_stop_reaches_a_vault_that_is_there_whatever_the_link_is_doing(serve, enrolled, link):
    vault = serve()
    board = enrolled(vault)
    if link == "not yet made":
        vault.process.send_signal(signal.SIGSTOP)
        sealed.start(board)
        board.process.stdin.close()
        wait_until(lambda: b'cause="stop"' in own_text(board))
        time.sleep(0.1)
        vault.process.send_signal(signal.SIGCONT)
        board.stop()
    else:
        sealed.start(board)
        board.deliver()
        board.process.send_signal(signal.SIGSTOP)
        vault.stop()
        if link == "waiting to try again":
            board.process.send_signal(signal.SIGCONT)
            sealed.feed_blocks(board, 1)
            wait_until(lambda: "cannot connect" in board.run("status"))
        vault.start()
        board.stop(signal.SIGCONT)
    assert vault.text("kite").partition(b"\n")[2] == own_text(board)
    wait_until(lambda: vault.boards()["kite"]["state"] == "stopped")


def test_the_vault_verifies_as_it_receives(serve, enrolled, tmp_path):
    vault = serve()
    board = enrolled(vault)
    vault.stop()
    board.run(text=sealed.record(1))
    first = board.segments()[0]
    first.write_bytes(first.read_bytes().replace(b"uid=0", b"uid=1"))
    vault.start()
    fly(board, sealed.record(2))
    [alarm] = vault.boards()["kite"]["alarms"]
    assert "block 1: edited" in alarm
    assert sealed.numbers(vault.text("kite")) == [1, 2]


class Eavesdropper(threading.Thread):
    """Relays one connection to the vault, and keeps what the client sent."""

    def __init__(self, port):
        super().__init__(daemon=True)
        self.listener, self.port, self.heard = socket.create_server(("127.0.0.1", 0)), port, b""
        self.start()

    def run(self):
        client, vault = (
            self.listener.accept()[0],
            socket.create_connection(("127.0.0.1", self.port)),
        )

        def back():
            with suppress(OSError):
                while data := vault.recv(65536):
                    client.sendall(data)

        threading.Thread(target=back, daemon=True).start()
        with client, vault, self.listener, suppress(OSError):
            while data := client.recv(65536):
                self.heard += data
                vault.sendall(data)


def refusal(credential, *sent):
    with pytest.raises(RefusedError) as caught, connect(Credential(credential)) as connection:
        for data in sent:
            connection.tls.sendall(data)
            connection.receive()
    return str(caught.value)


def test_bad_clients_are_refused_without_harm_to_a_good_board(serve, enrolled, tmp_path):
    vault, elsewhere = serve(stall=3), serve("elsewhere")
    good, frame = enrolled(vault, "good"), frames.frame
    sealed.start(good)
    hello, bad = frame(frames.HELLO, HELLO), vault.enrol("bad")
    address = "127.0.0.1", vault.port

    mute = socket.create_connection(address)
    stalled = Credential(bad).context.wrap_socket(
        socket.create_connection(address), server_hostname=SERVER_NAME
    )
    stalled.sendall(hello[:7])
    sealed.feed_blocks(good, 1)
    good.deliver()

    unknown = Credential(elsewhere.enrol("good"))
    unknown.port = vault.port
    unknown.context.load_verify_locations(vault.folder / "keys/authority.crt")
    with pytest.raises((ssl.SSLError, ConnectionError)), connect(unknown) as connection:
        connection.send(frames.HELLO, HELLO)
        connection.receive()

    assert "at most 1,048,576 bytes, not" in refusal(bad, frames.HEADER.pack(1 << 31, frames.HELLO))
    bomb = data_frame(Position(0, 0), b"a" * (100 << 20))
    assert "unpacks to at most" in refusal(bad, hello, frame(frames.DATA, bomb))
    assert "cannot be unpacked" in refusal(bad, hello, frame(frames.DATA, bytes(12) + b"junk"))
    assert "too short" in refusal(bad, frame(frames.HELLO, b"x"))
    for action in ("list", "get", "trim"):
        request = json.dumps({"action": action, "board": "good", "before": 9e9}).encode()
        assert "may not send" in refusal(bad, frame(frames.REQUEST, request))
    assert "may not send" in refusal(vault.admin, hello)
    assert "not a JSON object" in refusal(vault.admin, frame(frames.REQUEST, b"[" * 100_000))

    # A whole TLS session is replayed, and then its frames under the board's own credential.
    recorded, spy = Board(tmp_path / "recorded"), Eavesdropper(vault.port)
    credential = vault.enrol("recorded")
    detour = credential.read_text().replace(
        f" {vault.port}\n", f" {spy.listener.getsockname()[1]}\n"
    )
    recorded.run("enrol", text=detour.encode())
    fly(recorded, sealed.record(7))
    spy.join()
    with socket.create_connection(address) as replay, suppress(ConnectionError):
        replay.sendall(spy.heard)
        while replay.recv(65536):
            pass
    again = frame(frames.DATA, data_frame(Position(0, 0), own_text(recorded)))
    assert "the vault has up to" in refusal(credential, hello, again)
    assert vault.text("recorded").partition(b"\n")[2] == own_text(recorded)

    for connection in (mute, stalled):
        connection.settimeout(60)
        with connection, suppress(ConnectionError):
            assert connection.recv(1) == b""
    cli.ellipsis("vault", "revoke", vault.folder, "bad")
    assert "revoked" in refusal(bad, hello)

    sealed.feed_blocks(good, 1, first=100)
    good.deliver()
    assert (good.root / "errors").read_text().count("connected") == 1
    assert sealed.numbers(vault.text("good")) == [1, 2, 100, 101]
    assert vault.boards()["good"]["alarms"] == []
    cli.ellipsis("vault", "revoke", vault.folder, "good")
    wait_until(lambda: "revoked" in good.run("status"))


def test_an_admin_who_is_revoked_while_connected_can_do_no_more(serve, enrolled):
    vault = serve()
    fly(enrolled(vault), sealed.record(1))
    [admin] = [it.name for it in Authority(vault.folder).holders() if it.role == Role.ADMIN]
    with connect(Credential(vault.admin)) as connection:
        # The vault has long taken this connection when another has had its answer.
        assert "kite" in vault.boards()
        cli.ellipsis("vault", "revoke", vault.folder, admin)
        connection.send(frames.REQUEST, b'{"action": "trim", "board": "kite", "before": 4e9}')
        with pytest.raises(RefusedError, match="revoked"):
            connection.receive()


def test_a_search_tells_of_losses(serve, enrolled):
    vault = serve()
    fly(enrolled(vault), sealed.record(1) + sealed.record(12))
    assert "kite: 10 events are missing" in cli.ellipsis("vault", "search", vault.admin).err


def test_a_vault_that_has_passed_through_a_desktop_serves_as_before(serve, enrolled):
    vault = serve()
    fly(board := enrolled(vault), sealed.record(1))
    vault.stop()
    for path in list(vault.folder.rglob("*")):
        if path.is_dir():
            (path / "Thumbs.db").write_bytes(b"\xd0\xcf\x11\xe0")
            (path / "@eaDir").mkdir()
        else:
            path.with_name(f"._{path.name}").write_bytes(b"\0\5\x16\7Mac OS X")
            path.with_name(f"{path.name}:Zone.Identifier").write_text("[ZoneTransfer]\r\n")
            path.with_name(re.sub(r"\.|$", r" (1)\g<0>", path.name, count=1)).hardlink_to(path)
    vault.start()
    fly(board, sealed.record(2))
    assert vault.text("kite").endswith(own_text(board))
    assert {name: it["alarms"] for name, it in vault.boards().items()} == {"kite": []}
    cli.ellipsis("vault", "revoke", vault.folder, "kite")
    assert [holder.role for holder in vault.authority.holders()] == [Role.ADMIN]


def test_a_damaged_entry_among_the_holders_is_named(tmp_path):
    cli.ellipsis("vault", "init", folder := tmp_path / "vault")
    cli.ellipsis("vault", "enrol", folder, "kite", "--host", "127.0.0.1")
    [entry] = (folder / "holders").iterdir()
    entry.write_bytes(entry.read_bytes()[:9])
    told = cli.ellipsis("vault", "revoke", folder, "kite", status=2).err
    assert entry.name in told and "damaged" in told


def test_a_links_status_is_never_half_written(serve, enrolled, tmp_path):
    """So an exit cannot empty it: what has the old file keeps the old text."""
    board = enrolled(vault := serve())
    fly(board, sealed.record(1))
    fly(board, sealed.record(2))
    [status] = board.root.rglob("*.link")
    (before := tmp_path / "before").hardlink_to(status)
    text = before.read_text()
    vault.stop()
    board.start()
    wait_until(lambda: "cannot connect" in status.read_text())
    assert before.read_text() == text
    assert status.read_text().split()[0] == text.split()[0] != "0"
