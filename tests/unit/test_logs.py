"""Reading logs as people keep them, and as things break them."""

import bz2
import gzip
import lzma
import subprocess
import sys
from pathlib import Path

import pytest
import zstandard

from ellipsis_audit.auditlog.accounting import _order
from ellipsis_audit.auditlog.input import _files, _reader
from support import cli, made_up, raw
from support.story import Story

CASES = Path(__file__).parent.parent / "cases"
ELLIPSIS = Path(sys.executable).with_name("ellipsis")
SKIPPABLE = b"\x5e\x2a\x4d\x18\x20\0\0\0" + bytes(32)

SAVED = {
    "crlf": lambda data: data.replace(b"\n", b"\r\n"),
    "cr": lambda data: data.replace(b"\n", b"\r"),
    "bom": lambda data: b"\xef\xbb\xbf" + data,
    "two boms": lambda data: b"\xef\xbb\xbf" * 2 + data,
    "utf-16": lambda data: data.decode().encode("utf-16"),
    "utf-16, big end first": lambda data: ("\ufeff" + data.decode()).encode("utf-16-be"),
    "utf-16 in two members": lambda data: (
        gzip.compress(b"\xff") + gzip.compress(data.decode().encode("utf-16")[1:])
    ),
    "padded gzip": lambda data: gzip.compress(data) + bytes(10_000),
    "zstd among skippable frames": lambda data: SKIPPABLE + zstandard.compress(data) + SKIPPABLE,
    "blank lines": lambda data: b"\n" + data.replace(b"\n", b" \n\n"),
    "no last newline": bytes.rstrip,
    "gzip": gzip.compress,
    "zstd": zstandard.compress,
    "padded xz streams": lambda data: (
        lzma.compress(data[:999]) + bytes(8) + lzma.compress(data[999:])
    ),
    "bzip2": bz2.compress,
    "two zstd frames": lambda data: zstandard.compress(data[:999]) + zstandard.compress(data[999:]),
}


@pytest.mark.parametrize("form", SAVED)
def test_a_log_reads_the_same_however_it_was_saved(flight, tmp_path, form):
    saved = tmp_path / "saved"
    saved.write_bytes(SAVED[form](flight.reduced["exact"].read_bytes()))
    result = cli.ellipsis("reconstruct", saved)
    assert (result.out, result.err) == (
        cli.ellipsis("reconstruct", flight.reduced["exact"]).out,
        "",
    )


def test_rotated_files_are_read_oldest_first(flight, tmp_path):
    lines = flight.reduced["exact"].read_text().splitlines(True)
    for name, part in (
        ("audit.log.10", lines[:9]),
        ("audit.log.2", lines[9:40]),
        ("audit.log", lines[40:]),
    ):
        (tmp_path / name).write_text("".join(part))
    logs = [flight.reduced["exact"]], [tmp_path], sorted(tmp_path.iterdir())
    assert len({cli.ellipsis("reconstruct", *given).out for given in logs}) == 1

    (tmp_path / "audit.log.2").write_text("".join(["", *lines[9:11], "noise\n", *lines[11:40]]))
    [problem] = cli.summary(tmp_path)["problems"]
    assert problem.startswith(f"{tmp_path}/audit.log.2:3: ")


@pytest.mark.parametrize(
    "older", [("audit.log.2", "audit.log.1"), ("audit.log-20250615.gz", "audit.log-20250701")]
)
def test_rotated_files_are_read_once_however_they_are_named(flight, tmp_path, monkeypatch, older):
    lines = flight.full.read_text().splitlines(True)
    for name, part in zip((*older, "audit.log"), (lines[:8], lines[8:40], lines[40:]), strict=True):
        (tmp_path / name).write_text("".join(part))
    monkeypatch.chdir(tmp_path)
    whole = cli.ellipsis("reconstruct", flight.full).out
    assert cli.ellipsis("reconstruct", "audit.log", tmp_path).out == whole


@pytest.mark.parametrize(("suffix", "module"), [("xz", lzma), ("bz2", bz2)])
def test_output_is_compressed_as_its_name_says(tmp_path, suffix, module):
    out = tmp_path / f"a.csv.{suffix}"
    cli.ellipsis("reconstruct", CASES / "03-enriched.log", "-o", out)
    assert module.decompress(out.read_bytes()).startswith(b'"event","node"')


def test_standard_input_is_read_even_if_it_must_be_read_twice(flight):
    lines = flight.reduced["exact"].read_bytes().splitlines(True)
    first_run = next(i for i, line in enumerate(lines) if b'ellipsis="run"' in line)
    command = [ELLIPSIS, "reconstruct", "-"]
    result = subprocess.run(
        command, input=b"".join(lines[first_run + 2 :]), capture_output=True, check=True
    )
    assert b"cannot be used" not in result.stderr
    assert result.stdout.count(b'reconstructed="1"') > 600


def test_the_size_of_blocks_and_windows_changes_nothing(tmp_path, monkeypatch):
    log = made_up.MadeUp()
    for tid in range(3):
        log.thread(tid=700 + tid).iterate([made_up.write(3 + i) for i in range(10)], 800)
    lines = log.text().splitlines(True)
    # Each event's last record comes after the next event's first.
    lines[1:-1:2], lines[2::2] = lines[2::2], lines[1:-1:2]
    full, reduced = tmp_path / "full.log", tmp_path / "reduced.log"
    full.write_text("".join(lines))
    cli.ellipsis("profile", full, "-o", tmp_path)
    cli.ellipsis("reduce", full, "-t", tmp_path, "-o", reduced)
    whole = [cli.ellipsis("reconstruct", path).out for path in (full, reduced)]
    assert whole[0] == log.text()

    monkeypatch.setattr(_files, "BLOCK", 100_003)
    monkeypatch.setattr(_reader, "BLOCK", 5_000_000)
    monkeypatch.setattr(_order, "WINDOW", 4000)
    monkeypatch.setattr("ellipsis_audit.auditlog.log._EXPANSION", 1000)
    assert [cli.ellipsis("reconstruct", path).out for path in (full, reduced)] == whole
    cli.ellipsis("diff", full, reduced)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (None, ": No such file"),
        (b"Dear diary,\n", ":1: this is not an audit log"),
        (bytes(range(256)) * 9, ":1: this is not an audit log"),
        (gzip.compress(bytes(range(256)) * 99)[:-30], ":1: this is not an audit log"),
        (zstandard.compress(b"text") + b"more text", ": cannot be read"),
        (b"7z\xbc\xaf\x27\x1c", ": cannot be read: it is packed with 7z"),
    ],
    ids=["absent", "text", "binary", "cut gzip", "text after zstd", "7z"],
)
@pytest.mark.parametrize("command", ["reconstruct", "reduce", "profile"])
def test_bad_input_is_named_and_nothing_is_overwritten(flight, tmp_path, command, content, cause):
    log, out = tmp_path / "bad.log", tmp_path / "out"
    if content:
        log.write_bytes(content)
    out.write_text("precious")
    options = ["-t", flight.templates] if command == "reduce" else []
    assert f"error: {log}{cause}" in cli.ellipsis(command, log, *options, "-o", out, status=2).err
    assert out.read_text() == "precious"
    assert {path.name for path in tmp_path.iterdir()} <= {"bad.log", "out"}


def test_a_log_is_never_its_own_output(flight, tmp_path):
    log = tmp_path / "a.log"
    log.write_bytes(flight.full.read_bytes())
    for options in (["reconstruct"], ["reduce", "-t", flight.templates]):
        assert "would be overwritten" in cli.ellipsis(*options, log, "-o", log, status=2).err
    with log.open() as piped:
        command = [ELLIPSIS, "reconstruct", "-", "-o", log]
        assert (
            subprocess.run(command, stdin=piped, capture_output=True, check=False).returncode == 2
        )
    assert log.read_bytes() == flight.full.read_bytes()
    beside = cli.ellipsis("reconstruct", tmp_path, "-o", tmp_path / "whole.log", status=2)
    assert "taken for one of the logs" in beside.err


@pytest.mark.parametrize(("suffix", "magic"), [("gz", b"\x1f\x8b"), ("zst", b"\x28\xb5")])
def test_output_is_compressed_if_its_name_says_so(flight, tmp_path, suffix, magic):
    out = tmp_path / f"out.{suffix}"
    cli.ellipsis("reduce", flight.full, "-t", flight.templates, "-o", out)
    assert out.read_bytes().startswith(magic)
    cli.ellipsis("diff", flight.full, out)


@pytest.mark.parametrize(
    ("name", "events", "syscalls", "boots", "lost", "unparsed"),
    [
        ("01-interleaved", 2, 2, 1, 0, 0),
        ("02-late-timestamp", 3, 3, 1, 0, 0),
        ("03-enriched", 1, 1, 1, 0, 0),
        ("10-apparmor-avc", 2, 1, 1, 0, 0),
        ("12-login-plus-syscall", 1, 1, 1, 0, 0),
        ("13-trailing-text", 3, 1, 1, 0, 0),
        ("15-reboot-clock-back", 5, 5, 2, 0, 0),
        ("16-power-cut", 3, 3, 2, 0, 1),
        ("17-serial-gap", 2, 2, 1, 5000, 0),
    ],
)
def test_shapes_that_broke_other_tools(tmp_path, name, events, syscalls, boots, lost, unparsed):
    found = cli.summary(CASES / f"{name}.log")
    counts = found["events"], found["syscall_events"], len(found["boots"]), found["lost_events"]
    assert (*counts, found["unparsed_lines"]) == (events, syscalls, boots, lost, unparsed)
    cli.ellipsis("reconstruct", CASES / f"{name}.log", "-o", tmp_path / "again.log")
    again = cli.summary(tmp_path / "again.log")
    assert (again["events"], again["lost_events"]) == (events, lost)


@pytest.mark.parametrize(
    ("name", "paths"),
    [
        ("03-enriched", ["192.0.2.77:14550"]),
        ("11-sockaddr-forms", ["unix:unnamed", "@kitebus", "/run/kite.sock", "[2001:db8::9]:5760"]),
        ("07-dirfd-relative", ["/data/sorties", "/data/sorties/run9.bin", "run3.bin"]),
    ],
)
def test_what_an_event_acted_on(name, paths):
    assert [event["path"] for event in cli.events(CASES / f"{name}.log")] == paths


def test_an_item_that_is_no_number_counts_as_the_first(tmp_path):
    story = Story()
    items = [("PATH", 'item=1 name="/second"'), ("PATH", f'item={"~!" * 30} name="/first"')]
    story.process(40).call("unlinkat", auxiliary=items)
    assert [event["path"] for event in cli.events(story.save(tmp_path / "a.log"))] == ["/second"]


def test_who_wrote_to_a_file():
    events = cli.events(CASES / "18-who-wrote.log")
    writes = [
        e for e in events if e["syscall"] == "write" and e["path"].endswith("pwm1/duty_cycle")
    ]
    assert sorted(event["pid"] for event in writes) == [700, 700, 700, 800]


def test_a_second_boot_is_not_sorted_into_the_first():
    assert [event["boot"] for event in cli.events(CASES / "15-reboot-clock-back.log")] == [
        0,
        0,
        0,
        1,
        1,
    ]


def test_two_boots_with_the_same_numbers_stay_apart(flight, tmp_path):
    twice = tmp_path / "twice.log"
    twice.write_bytes(flight.reduced["hp"].read_bytes() * 2)
    once, found = cli.summary(flight.reduced["hp"]), cli.summary(twice)
    assert (len(found["boots"]), found["duplicate_events"], found["lost_events"]) == (2, 0, 0)
    assert found["reduced_events"] == 2 * once["reduced_events"]


def test_a_user_message_cannot_pose_as_a_run(flight, tmp_path):
    run = raw.ours(flight.reduced["hp"], "run")[0]
    last = raw.records(flight.reduced["hp"])[-1]
    header = f"msg=audit({last.stamp}:{last.serial + 1})"
    forged = tmp_path / "forged.log"
    message = f"type=USER {header}: pid=9 msg='type=KERNEL_OTHER {header}: {run.body}'\n"
    forged.write_text(flight.reduced["hp"].read_text() + message)
    assert (
        cli.summary(forged)["reduced_events"] == cli.summary(flight.reduced["hp"])["reduced_events"]
    )
    assert message.partition("msg='")[2] in cli.ellipsis("reconstruct", forged).out
