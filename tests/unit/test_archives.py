"""A card as it arrives: unpacked, or in a tar or a zip, with its logs among all else."""

import bz2
import gzip
import hashlib
import io
import json
import lzma
import os
import signal
import subprocess
import tarfile
import zipfile
from pathlib import Path

import pytest
import zstandard

from ellipsis_audit.auditlog.input import _archives, _files
from support import cli

SEALED = Path(__file__).parent.parent / "samples/v1/sealed.tar.gz"
PACKERS = {"tar": bytes, "tar.gz": gzip.compress, "tar.xz": lzma.compress}
PACKERS |= {"tar.zst": zstandard.compress, "tar.bz2": bz2.compress}
AUDIT = "card/var/log/audit"


def records(*serials):
    return b"".join(b"type=USER msg=audit(1750000000.000:%d): pid=7\n" % n for n in serials)


CARD = {
    f"{AUDIT}/audit.log": records(7, 8),
    f"{AUDIT}/audit.log.10.xz": lzma.compress(records(1, 2)),
    f"{AUDIT}/._audit.log": b"\0\5\x16\7 Mac OS X",
    f"{AUDIT}/audit.log.sha256": b"0123  audit.log\n",
    f"__MACOSX/{AUDIT}/._audit.log.1": b"\0\5\x16\7",
    "card/var/log/dpkg.log": b"2025-06-15 15:06:40 status installed auditd\n",
    "card/var/log/kern.log": b"[ 1.0] audit: type=1005 audit(1.000:99): a=1\n",
    f"{AUDIT}/audit.log.8": records(5, 6),
    f"{AUDIT}/audit.log.9.gz": gzip.compress(records(3, 4)),
    **{f"card/usr/share/doc/{n}/README": b"text" for n in range(30)},
}


def tar(members, links=()):
    data = io.BytesIO()
    with tarfile.open(fileobj=data, mode="w") as archive:
        for name, content in members.items() if isinstance(members, dict) else members:
            member = tarfile.TarInfo(name)
            member.size, member.mtime = len(content), 1_750_000_000
            archive.addfile(member, io.BytesIO(content))
        for name, target in links:
            member = tarfile.TarInfo(name)
            member.type, member.linkname = tarfile.SYMTYPE, target
            archive.addfile(member)
    return data.getvalue()


def pack(folder, members, form="tar.gz", method=zipfile.ZIP_DEFLATED):
    path = folder / f"evidence.{form}"
    if form == "zip":
        with zipfile.ZipFile(path, "w", method) as archive:
            for name, content in members.items():
                archive.writestr(name, content)
    elif form == "folder":
        for name, content in members.items():
            (path / name).parent.mkdir(parents=True, exist_ok=True)
            (path / name).write_bytes(content)
    else:
        path.write_bytes(PACKERS[form](tar(members)))
    return path


def serials(*logs):
    return [event["serial"] for event in cli.events(*logs)]


def refusal(*logs):
    return cli.ellipsis("summary", *logs, status=2).err


@pytest.mark.parametrize("form", [*PACKERS, "zip", "folder"])
def test_a_cards_audit_logs_are_read_in_order_and_cited(tmp_path, form):
    card = pack(tmp_path, CARD, form)
    assert [(e["serial"], e["file"], e["line"]) for e in cli.events(card)] == [
        (2 * index + line, f"{card}/{AUDIT}/audit.log{suffix}", line)
        for index, suffix in enumerate((".10.xz", ".9.gz", ".8", ""))
        for line in (1, 2)
    ]
    assert cli.summary(card)["problems"] == []
    for folder in ("card", "card/var", "card/var/log"):
        assert serials(card / folder) == [*range(1, 9)]
    assert serials(card / "card/var/log/kern.log") == [99]


@pytest.mark.parametrize("method", [zipfile.ZIP_STORED, zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA])
def test_a_zip_of_any_method_and_name_and_with_windows_slashes(tmp_path, method):
    members = {name.replace("/", "\\").upper(): content for name, content in CARD.items()}
    card = pack(tmp_path, members, "zip", method).rename(tmp_path / "attachment")
    assert serials(card) == [*range(1, 9)]


def test_an_archive_on_standard_input():
    command = [cli.PROGRAM, "reconstruct", "-"]
    found = subprocess.run(command, input=gzip.compress(tar(CARD)), capture_output=True, check=True)
    assert found.stdout == records(*range(1, 9))


def test_no_copy_is_left_behind_when_the_reader_of_the_output_goes_away(tmp_path):
    card = pack(tmp_path, {"audit.log": records(*range(1, 9000))})
    (scratch := tmp_path / "scratch").mkdir()
    command, environment = [cli.PROGRAM, "reconstruct", card], os.environ | {"TMPDIR": str(scratch)}
    with subprocess.Popen(command, stdout=subprocess.PIPE, env=environment) as process:
        assert process.stdout.readline() == records(1)
    assert (process.returncode, list(scratch.iterdir())) == (-signal.SIGPIPE, [])


def test_logs_of_any_name_are_known_by_their_records(tmp_path):
    members = {"flight.log": records(1), "dpkg.log": b"text\n", "notes.txt": records(2)}
    assert serials(pack(tmp_path, members)) == [1]


def test_the_inputs_are_the_archive_and_its_members_as_stored(tmp_path):
    card = pack(tmp_path, CARD)
    rows = cli.ellipsis("query", card, "SELECT * FROM inputs", "--format", "jsonl").out
    stored = {str(card): card.read_bytes()} | {f"{card}/{name}": CARD[name] for name in CARD}
    found = [json.loads(row) for row in rows.splitlines()]
    assert (len(found), found[0]["file"]) == (5, str(card))
    for row in found:
        data = stored[row["file"]]
        assert (row["bytes"], row["sha256"]) == (len(data), hashlib.sha256(data).hexdigest())


def test_an_archive_is_not_overwritten(tmp_path):
    card = pack(tmp_path, CARD)
    for given in (card, card / AUDIT):
        assert "overwritten" in cli.ellipsis("reconstruct", given, "-o", card, status=2).err


@pytest.mark.parametrize("form", ["tar.gz", "zip", "folder"])
def test_the_sealed_log_is_read_and_verified_rather_than_auditds(tmp_path, form):
    with tarfile.open(SEALED) as archive:
        members = {m.name: archive.extractfile(m).read() for m in archive if m.isfile()}
    (key := tmp_path / "board.pub").write_bytes(members["./board/var/lib/ellipsis/board.pub"])
    members = {name[2:]: data for name, data in members.items() if name.startswith("./board/")}
    card = pack(tmp_path, members | {"board/var/log/audit/audit.log": records(1)}, form)
    result = cli.ellipsis("verify", card, "--key", key)
    assert result.out.startswith("intact")
    assert f"{card}/board/var/log/audit: its logs are not read" in result.err
    assert cli.summary(card)["seal"]["intact"]
    assert serials(card / "board/var/log/audit") == [1]

    segment = "board/var/log/ellipsis/segment-00000001.log"
    members[segment] = members[segment].replace(b"pid=", b"pid=1", 1)
    result = cli.ellipsis("verify", pack(tmp_path, members, form), "--key", key, status=1)
    assert f"{card}/{segment}:" in result.out


@pytest.mark.parametrize("form", ["tar", "folder"])
def test_two_cards_are_not_mixed(tmp_path, form):
    members = {f"kite{n}/var/log/audit/audit.log": records(n) for n in (1, 2)}
    cards = pack(tmp_path, members, form)
    assert f"give {cards}/kite1/var/log/audit or {cards}/kite2/" in refusal(cards)
    assert serials(cards / "kite2") == [2]


def test_hostile_names_and_links_reach_nothing(tmp_path):
    (outside := tmp_path / "outside.log").write_bytes(records(66))
    hostile = [f"{'../' * 9}{outside}", str(outside), "../var/log/audit/audit.log", "/", "."]
    members = [*((name, records(67)) for name in hostile), *CARD.items()]
    members += [("card/home/pi/audit.log", records(68)), (f"{AUDIT}/audit.log", records(7))]
    (card := tmp_path / "a.tar").write_bytes(tar(members, [(f"{AUDIT}/audit.log.7", str(outside))]))
    assert serials(card) == [*range(1, 8)]
    assert outside.read_bytes() == records(66)
    warnings = cli.ellipsis("summary", card).err
    assert "audit.log.7: it is a link" in warnings
    assert "audit.log: only the last member" in warnings
    assert f"{card}/card/home/pi: its logs are not read" in warnings


def test_a_link_on_an_unpacked_card_does_not_lead_off_it(tmp_path):
    card, outside = pack(tmp_path, CARD, "folder"), tmp_path / "mine"
    outside.mkdir()
    (outside / "head.log").write_bytes(records(66))
    (card / "card/var/log/ellipsis").symlink_to(outside)
    (card / AUDIT / "audit.log.7").symlink_to(outside / "head.log")
    assert serials(card) == [*range(1, 9)]


@pytest.mark.parametrize("form", [*PACKERS, "zip"])
def test_an_archive_that_is_cut_short_is_refused(tmp_path, form):
    card = pack(tmp_path, CARD, form)
    data = card.read_bytes()
    for size in (10, 1024, len(data) // 2, len(data) - 3 if form != "tar" else 1100):
        card.write_bytes(data[: min(size, len(data) - 1)])
        assert f"{card}: the archive is cut short" in refusal(card)


def test_other_bad_archives(tmp_path):
    card = pack(tmp_path, CARD, "zip")
    card.write_bytes(card.read_bytes().replace(b"PK\1\2\x14\3\x14\0\0", b"PK\1\2\x14\3\x14\0\1"))
    assert "it is encrypted" in refusal(card)

    data = bytearray(tar(CARD))
    data[1024] ^= 1
    (tmp_path / "a.tar").write_bytes(data)
    assert "header is damaged" in refusal(tmp_path / "a.tar")
    (tmp_path / "a.tgz").write_bytes(gzip.compress(tar(CARD))[:-8] + b"checksum")
    assert "CRC" in refusal(tmp_path / "a.tgz")

    card = pack(tmp_path, {"dpkg.log": b"text\n", "audit.log.tar": tar({"a": b"\n" + records(1)})})
    assert f"{card}: the archive has no audit log" in refusal(card)
    assert "no audit log there" in refusal(card / "var")
    assert "within an archive" in refusal(card / "audit.log.tar")


def test_limits(tmp_path, monkeypatch):
    monkeypatch.setattr(_files, "_RATIO_FROM", 1 << 20)
    assert "header is too long" in refusal(pack(tmp_path, {"a" * (1 << 21): b""}, "tar"))
    for form in ("tar.xz", "zip"):
        assert "times its size" in refusal(pack(tmp_path, {"audit.log": bytes(4 << 20)}, form))
    small = {f"audit.log.{n}.gz": gzip.compress(b"a" * 900_000) for n in range(9)}
    assert "times its size" in refusal(pack(tmp_path, small))
    monkeypatch.setattr(_archives, "MAX_TAKEN", 3)
    assert "over 3 of its members" in refusal(pack(tmp_path, CARD))
    monkeypatch.setattr(_archives, "MAX_MEMBERS", 2)
    assert "over 2 members" in refusal(pack(tmp_path, CARD))
