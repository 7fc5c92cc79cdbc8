"""A board and a vault as version 1 left them. Their keys are for this test alone."""

import re
import tarfile
from pathlib import Path

from bench.sealing import Board, Served
from ellipsis_audit.vault.client import Vault
from support import sealed


def test_a_board_and_a_vault_of_version_1_verify_and_go_on(tmp_path):
    with tarfile.open(Path(__file__).parent.parent / "samples/v1/sealed.tar.gz") as archive:
        archive.extractall(tmp_path, filter="data")
    attested = sealed.verdict(tmp_path / "attested.log", tmp_path / "attested.pub")
    assert (attested["records"], "The TPM last attested" in attested["notes"][0]) == (2, True)
    board = Board(tmp_path / "board")
    assert sealed.verdict(board.log, board.key)["records"] == 18

    vault = Served(tmp_path / "vault")
    try:
        admin = tmp_path / "vault-admin.pem"
        for path in (admin, *board.root.glob("etc/ellipsis/vaults/*.pem")):
            path.write_text(
                re.sub(r"(?m)^(address \S+) \d+", rf"\1 {vault.port}", path.read_text())
            )
        sealed.start(board)
        sealed.feed_blocks(board, 1, first=300)
        board.deliver()
        board.stop()
        with (tmp_path / "copy.log").open("wb") as copy:
            Vault(admin).get("kite", copy.write)
    finally:
        vault.stop()
    found = sealed.verdict(tmp_path / "copy.log", board.key, vault.folder / "vault.pub")
    assert (found["records"], found["notes"][0]) == (15, "admin trimmed segment 0 from the vault.")
