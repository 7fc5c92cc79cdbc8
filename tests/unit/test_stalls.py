"""While auditd is stalled, records come late and out of order. That changes no answer."""

import random
import re
from itertools import pairwise
from pathlib import Path

import pytest

from ellipsis_audit.auditlog.input import _reader
from support import cli, made_up
from support.made_up import MS, Call, MadeUp, write
from support.story import Story

COUNTS = ("events", "syscall_events", "expected_events", "packed_events", "missing", "problems")


def stalled(lines, start, middle, end):
    """Those from the middle on overtake those before it."""
    return lines[:start] + lines[middle:end] + lines[start:middle] + lines[end:]


def meaning(log, *filters):
    """All but what cites a line, or has an event's records in the order of their arrival."""
    found = cli.summary(log)
    events = cli.events(log, *filters)
    for event in events:
        del event["file"], event["line"], event["opened_file"], event["opened_line"]
        event["types"] = sorted(event["types"].split())
        event["records"] = sorted(event["records"] or [])
    steps = [(step["time"], step["seconds"], step["evidence"]) for step in found["clock_steps"]]
    return [found[name] for name in COUNTS], len(found["boots"]), steps, events


def assert_same(folder, lines, late, *filters):
    (folder / "true.log").write_text("".join(lines))
    (folder / "late.log").write_text("".join(late))
    truth = meaning(folder / "true.log", *filters)
    assert meaning(folder / "late.log", *filters) == truth
    return truth


def busy(story, turns):
    for turn in range(turns):
        story.process(40).touch(f"/srv/{turn % 7}")
        story.wait(0.1)
    return len(story.lines)


@pytest.mark.parametrize("serial", [0, 5000, 2**32 - 200])
@pytest.mark.parametrize("start", [0, 80, 83])
def test_late_records_are_no_step_no_boot_and_no_loss(tmp_path, serial, start):
    story = Story(serial=serial)
    busy(story, 100)
    lines = [re.sub(r"\d+(?=\): )", lambda n: str(int(n[0]) % 2**32), x) for x in story.lines]
    _, boots, steps, _ = assert_same(tmp_path, lines, stalled(lines, start, 400, 700))
    assert (boots, steps) == (1, [])


@pytest.mark.parametrize("seconds", [-3600, -5, 3600])
@pytest.mark.parametrize("before", [30, 70])
@pytest.mark.parametrize("recorded", [True, False])
def test_a_step_of_the_clock_during_a_stall_is_found(tmp_path, seconds, before, recorded):
    story = Story()
    busy(story, before)
    (story.process(30, "/bin/date").set_clock if recorded else story.wait)(seconds)
    busy(story, 100 - before)
    _, _, steps, _ = assert_same(tmp_path, story.lines, stalled(story.lines, 80, 400, 700))
    assert [round(step[1]) for step in steps] == [seconds] * (recorded or seconds < 0)


def test_a_loss_during_a_stall_and_a_boot_after_it_are_found(tmp_path):
    story = Story()
    busy(story, 30)
    story.serial += 9
    busy(story, 70)
    story.serial = 0
    busy(story, 10)
    counts, boots, _, _ = assert_same(tmp_path, story.lines, stalled(story.lines, 80, 400, 800))
    assert (counts[COUNTS.index("missing")]["lost"], boots) == (9, 2)


def test_auditds_own_record_amid_its_backlog_is_no_step(tmp_path):
    story = Story()
    busy(story, 100)
    story.lines.insert(80, "type=DAEMON_ROTATE msg=audit(1750000011.000:7777): op=rotate-logs\n")
    assert cli.summary(story.save(tmp_path / "a.log"))["clock_steps"] == []


@pytest.mark.parametrize("mode", ["match", "exact"])
def test_late_runs_keep_their_paths_and_their_verdicts(tmp_path, mode):
    log = MadeUp()
    thread = log.thread()
    for turn in range(100):
        opening = Call("openat", -100, 0x7F00, 1, exit=3, path=f"file{turn}")
        calls = [opening, write(3), write(9 if turn % 9 == 4 else 3), Call("close", 3)]
        thread.iterate(calls, period=100 * MS)
    (tmp_path / "a.tpl").write_text(made_up.template("openat full\nwrite a0=3 times=2\nclose full"))
    full, out = log.save(tmp_path / "full.log"), tmp_path / "out.log"
    cli.ellipsis("reduce", full, "-t", tmp_path / "a.tpl", "--mode", mode, "-o", out)
    lines = out.read_text().splitlines(True)
    run = next(i for i, line in enumerate(lines) if 'ellipsis="run"' in line and i > 350)
    chance = random.Random(1)
    for cuts in [(50, run, 700), *(sorted(chance.sample(range(9, 700), 3)) for _ in range(2))]:
        assert_same(tmp_path, lines, stalled(lines, *cuts))


def test_the_parts_of_an_event_are_joined_from_far_apart(tmp_path, monkeypatch):
    """The retry queue takes single records, which come after all that the hold queue has."""
    monkeypatch.setattr(_reader, "BLOCK", 1)
    story = Story()
    busy(story, 4)
    story.process(40).call("mmap", auxiliary=[("MMAP", "fd=3 flags=0x1")])
    for _ in range(14_000):
        story.process(41).write(3)
    singles = 2, 5, 6, 11, 15, 33
    late = [line for at, line in enumerate(story.lines) if at not in singles]
    assert_same(tmp_path, story.lines, late + [story.lines[at] for at in singles], "--process=40")


def test_a_real_stall():
    """The stand-in's thread ap-spi-0, with auditd stopped for 4 s. Serials are counted afresh."""
    log = Path(__file__).parent.parent / "samples/stall/profile.log.zst"
    found, events = cli.summary(log), cli.events(log)
    assert (found["clock_steps"], len(found["boots"]), found["lost_events"]) == ([], 1, 0)
    assert [event["serial"] for event in events] == list(range(1, 4964))
    assert max(event["pause"] or 0 for event in events) < 0.01
    assert sum(a["line"] > b["line"] for a, b in pairwise(events)) == 1


def test_captured_events_from_before_a_file_begins_make_no_boot_and_no_loss(tmp_path):
    log = MadeUp()
    log.thread().iterate([write(3)], 60)
    events = re.findall(r"type=SYSCALL .*\n.*\n", log.text())
    captured = [text.replace(' seq="', ' bind="7" seq="') for text in events[10:13]]
    others = [re.sub(r' seq="\d+"', "", text) for text in events[40:]]
    (tmp_path / "a.log").write_text("".join(others[:2] + captured + others[2:]))
    found = cli.summary(tmp_path / "a.log")
    assert (len(found["boots"]), found["lost_events"], found["syscall_events"]) == (1, 0, 23)
