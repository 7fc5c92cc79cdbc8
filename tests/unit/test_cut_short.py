"""Compressed logs as a power cut leaves them: ended at any byte, and perhaps followed by zeros."""

import bz2
import lzma
import shlex
import tarfile
import zlib
from pathlib import Path

import pytest
import zstandard

from ellipsis_audit.auditlog.input._source import Source
from ellipsis_audit.auditlog.log import Log
from support import cli

CUT = "the compressed data is cut short: the file is read up to here"
LINES = [
    b"type=USER msg=audit(1750000000.000:%d): pid=7 number=%d\n" % (n, 7**n) for n in range(1, 13)
]


def packed(suffix, text, block=10_000):
    """With a flush after each block, as by a writer that is still running."""
    if suffix in ("xz", "bz2"):
        return lzma.compress(text, preset=0) if suffix == "xz" else bz2.compress(text, 1)
    if suffix == "gz":
        packer, flush = zlib.compressobj(wbits=31), zlib.Z_SYNC_FLUSH
    else:
        packer = zstandard.ZstdCompressor(write_checksum=True).compressobj()
        flush = zstandard.COMPRESSOBJ_FLUSH_BLOCK
    blocks = (text[at : at + block] for at in range(0, len(text), block))
    return b"".join(packer.compress(b) + packer.flush(flush) for b in blocks) + packer.flush()


def recoverable(suffix, data):
    """Of one member or frame, by another decoder than the product's."""
    if suffix in ("xz", "bz2"):
        return (lzma.LZMADecompressor if suffix == "xz" else bz2.BZ2Decompressor)().decompress(data)
    if suffix == "gz":
        return zlib.decompressobj(31).decompress(data)
    return zstandard.ZstdDecompressor().decompressobj().decompress(data)


def cut_copy(log, folder, suffix):
    """Also the whole lines that are left of it, as a plain file."""
    data = packed(suffix, log.read_bytes(), 100)[:-30].rstrip(b"\0")
    cut, plain = folder / f"cut.log.{suffix}", folder / "plain"
    cut.write_bytes(data + bytes(5000))
    plain.write_bytes(recoverable(suffix, data).rpartition(b"\n")[0] + b"\n")
    return cut, plain


def warning(cut, plain):
    return f"{cut}:{len(plain.read_bytes().splitlines()) + 1}: {CUT}"


@pytest.mark.parametrize("zeros", [0, 1, 5, 9, 5000])
@pytest.mark.parametrize("suffix", ["gz", "zst", "xz", "bz2"])
def test_a_cut_at_any_byte_loses_only_what_follows_and_invents_nothing(tmp_path, suffix, zeros):
    members = [packed(suffix, b"".join(part), 300) for part in (LINES[:8], LINES[8:])]
    data, border, log = b"".join(members), len(members[0]), tmp_path / f"a.log.{suffix}"
    for size in range(len(data) + 1):
        stored = data[:size] + bytes(zeros)
        log.write_bytes(stored)
        source = Source([log])
        found = b"".join(block for block, _ in source.blocks())

        kept = stored.rstrip(b"\0")
        text = recoverable(suffix, kept[:border]) + recoverable(suffix, kept[border:])
        lines, end, torn = text.rpartition(b"\n")
        assert found == lines + end + (torn + b"\0\n" if torn and end else b""), size
        whole = any(
            stored == good or (suffix != "zst" and stored == good.ljust(len(stored), b"\0"))
            for good in (members[0], data)
        )
        assert source.cuts == ({} if whole else {log: text.count(b"\n") + 1}), size


@pytest.mark.parametrize("suffix", ["gz", "zst"])
@pytest.mark.parametrize(
    "command",
    [
        "summary {log}",
        "reconstruct {log}",
        "reconstruct {log} --format parquet -o {out}",
        "reduce {log} -t {templates} -o {out}",
        "profile {log} -o {out}",
        "diff {log} {plain}",
        "diff {plain} {log}",
        "query {log} 'SELECT * FROM events LIMIT 1'",
        "check {log}",
        "graph {log} --format json",
        "report {log} -o {out}",
    ],
)
def test_every_command_warns_once(flight, tmp_path, command, suffix):
    cut, plain = cut_copy(flight.full, tmp_path, suffix)
    names = {"log": cut, "plain": plain, "out": tmp_path / "out", "templates": flight.templates}
    words = [word.format(**names) for word in shlex.split(command)]
    result = cli.ellipsis(*words, status=3 * (words[0] == "check"))
    assert [line for line in result.err.splitlines() if CUT in line] == [
        f"ellipsis: warning: {warning(cut, plain)}"
    ]


@pytest.mark.parametrize("suffix", ["gz", "zst"])
def test_a_log_that_is_read_twice_gives_the_same_and_warns_once(flight, tmp_path, suffix):
    lines = flight.reduced["exact"].read_bytes().splitlines(True)
    first_run = next(i for i, line in enumerate(lines) if b'ellipsis="run"' in line)
    (tmp_path / "later").write_bytes(b"".join(lines[first_run + 2 :]))
    cut, plain = cut_copy(tmp_path / "later", tmp_path, suffix)
    log = Log([cut])
    for reading in (log, log.again()):
        events = sum(map(len, reading.events()))
        assert events == sum(map(len, Log([plain]).events())) > 100
        assert [text for text in reading.warnings() if CUT in text] == [warning(cut, plain)]


@pytest.mark.parametrize("suffix", ["gz", "zst"])
def test_the_rotated_files_after_a_cut_one_are_read(tmp_path, suffix):
    data = packed(suffix, b"".join(LINES[4:8]), len(LINES[4] + LINES[5]) + 50)
    size = next(n for n in range(len(data)) if b":7): p" in recoverable(suffix, data[:n]))
    (tmp_path / f"audit.log.3.{suffix}").write_bytes(b"")
    (tmp_path / "audit.log.2").write_bytes(b"noise\n" * 200 + b"".join(LINES[:4]))
    (tmp_path / f"audit.log.1.{suffix}").write_bytes(data[:size])
    (tmp_path / "audit.log").write_bytes(b"".join(LINES[8:]))
    assert [event["serial"] for event in cli.events(tmp_path)] == [*range(1, 7), *range(9, 13)]
    found = cli.summary(tmp_path)
    assert [(gap["first"], gap["last"], gap["kind"]) for gap in found["gaps"]] == [
        (7, 8, "unparsed")
    ]
    assert found["problems"][:2] == [
        f"{tmp_path}/audit.log.3.{suffix}:1: {CUT}",
        f"{tmp_path}/audit.log.1.{suffix}:3: {CUT}",
    ]


@pytest.mark.parametrize(
    ("suffix", "at"),
    [("gz", -8), ("gz", -5), ("zst", -2), ("zst", 30), ("xz", 40), ("xz", -3), ("bz2", 40)],
)
def test_other_damage_is_not_taken_for_a_cut(tmp_path, suffix, at):
    data = bytearray(packed(suffix, b"".join(LINES)))
    data[at] ^= 0x55
    (tmp_path / "a.log").write_bytes(data)
    assert "a.log: cannot be read" in cli.ellipsis("summary", tmp_path / "a.log", status=2).err


@pytest.mark.parametrize("suffix", ["xz", "bz2"])
def test_a_damaged_later_stream_is_not_taken_for_the_end(tmp_path, suffix):
    whole = packed(suffix, b"".join(LINES))
    (tmp_path / "a.log").write_bytes(whole + whole[:2] + b"?" + whole[3:])
    assert "a.log: cannot be read" in cli.ellipsis("summary", tmp_path / "a.log", status=2).err


@pytest.mark.parametrize("zeros", [0, 5000])
@pytest.mark.parametrize("suffix", ["gz", "zst", "xz", "bz2"])
def test_whatever_is_no_log_must_be_whole(flight, tmp_path, suffix, zeros):
    with tarfile.open(Path(__file__).parent.parent / "samples/v1/sealed.tar.gz") as archive:
        archive.extractall(tmp_path, filter="data")
    log, key, query = tmp_path / "attested.log", tmp_path / "attested.pub", tmp_path / "a.sql"
    query.write_text("SELECT 1\n")

    def cut(path):
        copy = tmp_path / f"{path.name}.{suffix}"
        copy.write_bytes(packed(suffix, path.read_bytes())[:-6] + bytes(zeros))
        return copy

    for command in (
        ["show", cut(min(flight.templates.glob("*.tpl")))],
        ["query", log, "-f", cut(query)],
        ["verify", log, "--key", cut(key)],
        ["verify", cut(log), "--key", key],
    ):
        assert f".{suffix}: cannot be read" in cli.ellipsis(*command, status=2).err

    whole, found = cli.summary(log), cli.summary(cut(log))
    assert (whole["seal"]["intact"], found["seal"], found["events"]) == (
        True,
        None,
        whole["events"],
    )
    assert "the seals are not checked" in cli.ellipsis("summary", cut(log)).err
    assert "blind: The seal does not vouch" in cli.ellipsis("check", cut(log), status=3).out
