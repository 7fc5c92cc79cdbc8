"""reduce, reconstruct, diff and summary: nothing is invented, and no loss is silent."""

import re

import pytest

from support import cli, made_up, raw
from support.made_up import MadeUp, write

MODES = ("match", "hp", "exact")


def edited(source, target, change):
    target.write_text("".join(change(source.read_text().splitlines(True))))
    return target


def first(lines, *parts, skip=0):
    return [i for i, line in enumerate(lines) if all(part in line for part in parts)][skip]


@pytest.mark.parametrize("mode", MODES)
def test_a_reduced_log_and_its_reconstruction_both_agree_with_the_full_one(flight, tmp_path, mode):
    cli.ellipsis("diff", flight.full, flight.reduced[mode])
    cli.ellipsis("reconstruct", flight.reduced[mode], "-o", tmp_path / "whole.log")
    cli.ellipsis("diff", flight.full, tmp_path / "whole.log")
    full, reduced = cli.summary(flight.full), cli.summary(flight.reduced[mode])
    assert reduced["events"] == reduced["syscall_events"] == full["events"] == 816
    assert reduced["reduced_events"] > 780
    for log in (flight.reduced[mode], tmp_path / "whole.log"):
        serials = sorted(raw.by_serial(log))
        assert serials == list(range(1, len(serials) + 1))


def test_exact_gives_back_every_field(flight):
    def content(log):
        ours = ("event", "serial", "reconstructed", "records", "file", "line", "mark")
        ours += ("expected", "deviation")
        events = [{k: v for k, v in e.items() if not k.endswith(ours)} for e in cli.events(log)]
        return sorted(events, key=lambda event: (event["tid"], event["seq"]))

    assert content(flight.reduced["exact"]) == content(flight.full)


def test_hp_shows_what_it_does_not_know(flight):
    truth = {(event["tid"], event["seq"]): event for event in cli.events(flight.full)}
    telemetry = [e for e in cli.events(flight.reduced["hp"]) if e["reconstructed"] and e["a0"] == 5]
    assert len(telemetry) > 50
    for event in telemetry:
        assert (event["a1"], event["a2"], event["exit"], event["success"]) == (
            None,
            None,
            None,
            True,
        )
        assert event["bounds"] == {"a2": "1..92", "exit": "1..92"}
        assert event["time"] <= truth[event["tid"], event["seq"]]["time"] <= event["latest"]
        assert event["latest"] - event["time"] <= 0.5
    text = cli.ellipsis("reconstruct", flight.reduced["hp"]).out
    assert re.search(r'exit=\? a0=5 a1=\? a2=\? a3=\? .* latest="[\d.]+" a2_in="1..92"', text)


def test_a_reconstructed_write_has_its_path(flight):
    events = [
        e for e in cli.events(flight.reduced["hp"]) if e["syscall"] == "write" and e["a0"] == 3
    ]
    assert {event["path"] for event in events} == {"/srv/pwm0"}


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize(
    ("old", "new", "seen_by"),
    [
        ("a0=5", "a0=6", MODES),
        ("syscall=64", "syscall=63", MODES),
        (r"a2=\w+", "a2=fff", MODES),
        (r"a2=\w+", "a2=2", ["exact"]),
        ("a1=7f001000", "a1=7f001008", ["exact"]),
        (r"success=yes exit=\d+", "success=no exit=-5", MODES),
        (" uid=0", " uid=7", MODES),
        ("flight", "other", MODES),
        (r'nsec="(\d+)4(\d{4})"', r'nsec="\g<1>3\2"', ["exact"]),
        (r"audit\(17", "audit(18", MODES),
    ],
)
def test_diff_finds_a_change_that_the_mode_can_see(flight, tmp_path, mode, old, new, seen_by):
    def change(lines):
        at = first(lines, "a0=5 ", skip=3)
        assert re.search(old, lines[at])
        lines[at : at + 2] = [re.sub(old, new, line, count=1) for line in lines[at : at + 2]]
        change.line = at + 1
        return lines

    changed = edited(flight.full, tmp_path / "changed.log", change)
    result = cli.ellipsis("diff", changed, flight.reduced[mode], status=int(mode in seen_by))
    assert (f"{changed}:{change.line}: " in result.out) == (mode in seen_by)


def test_diff_finds_events_that_are_missing_or_added_and_other_records(flight, tmp_path):
    shorter = edited(flight.full, tmp_path / "a.log", lambda lines: lines[:-2])
    assert (
        "is not in the full log"
        in cli.ellipsis("diff", shorter, flight.reduced["hp"], status=1).out
    )
    assert "not in the reconstruction" in cli.ellipsis("diff", flight.full, shorter, status=1).out
    renamed = edited(
        flight.full, tmp_path / "b.log", lambda lines: [x.replace("pwm0", "pwm1") for x in lines]
    )
    assert "2 events differ" in cli.ellipsis("diff", renamed, flight.reduced["hp"], status=1).out
    assert "no shadow copies" in cli.ellipsis("diff", flight.reduced["hp"], status=2).err


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("harm", ["deleted", "flipped", "relabelled", "cut", "boastful"])
def test_a_damaged_run_costs_exactly_its_own_events(flight, tmp_path, mode, harm):
    run = raw.ours(flight.reduced[mode], "run", tid="700")[2]
    at = run.body.index('packed="v') + 17
    body = {
        "deleted": None,
        "flipped": run.body[:at] + "AB"[run.body[at] == "A"] + run.body[at + 1 :],
        "relabelled": run.body.replace('first="', 'first="1'),
        "cut": run.body[:-6],
        "boastful": re.sub(r'events="\d+"', 'events="999999999"', run.body),
    }[harm]

    def change(lines):
        return [
            line.replace(run.body, body or "") for line in lines if body or run.body not in line
        ]

    damaged = edited(flight.reduced[mode], tmp_path / "a.log", change)
    found = cli.summary(damaged)
    anchored = run.serial in {it.serial for it in raw.records(flight.reduced[mode], "SYSCALL")}
    start, lost = int(run["first"]), int(run["events"]) - anchored
    kind = "lost" if harm == "deleted" else "unparsed"
    assert found["threads"][0]["gaps"] == [{"first": start, "last": start + lost - 1, "kind": kind}]
    assert (found["lost_events"], found["syscall_events"]) == (lost, 816 - lost)
    assert len(found["problems"]) == (harm != "deleted")
    result = cli.ellipsis("reconstruct", damaged, "-o", tmp_path / "whole.log")
    assert f"{lost} events are missing" in result.err
    assert cli.summary(tmp_path / "whole.log")["lost_events"] == lost


@pytest.mark.parametrize("harm", ["absent", "swapped"])
def test_a_run_without_its_template_is_reported_and_not_expanded(flight, tmp_path, harm):
    loop, radio = (
        raw.ours(flight.reduced["hp"], "template", template=n)[0] for n in ("loop", "radio")
    )

    def change(lines):
        if harm == "absent":
            return [line.replace(radio.body, loop.body) for line in lines]
        return [
            line.replace(radio.body, loop.body.replace(loop["hash"], radio["hash"]))
            for line in lines
        ]

    found = cli.summary(edited(flight.reduced["hp"], tmp_path / "a.log", change))
    whole = cli.summary(flight.reduced["hp"])
    assert found["unexpanded_events"] == whole["threads"][1]["reduced_events"] > 100
    assert (found["threads"][1]["reduced_events"], found["lost_events"]) == (0, 0)
    assert any(f"with the hash {radio['hash']}, is not in the log" in p for p in found["problems"])


def test_numbers_from_before_a_rotated_file_are_not_called_lost(flight, tmp_path):
    def change(lines):
        return lines[first(lines, 'ellipsis="run"', skip=4) + 2 :]

    found = cli.summary(edited(flight.reduced["exact"], tmp_path / "audit.log", change))
    assert (found["lost_events"], found["problems"]) == (0, [])
    assert [gap["kind"] for thread in found["threads"] for gap in thread["gaps"]] == ["rotated"] * 2


def test_reducing_keeps_the_losses_of_its_input(flight, tmp_path):
    def change(lines):
        at = first(lines, 'tid="700"', 'seq="300"')
        return lines[:at] + lines[at + 2 :]

    holed = edited(flight.full, tmp_path / "holed.log", change)
    cli.ellipsis("reduce", holed, "-t", flight.templates, "-o", tmp_path / "out.log")
    assert cli.summary(tmp_path / "out.log")["threads"][0]["gaps"] == [
        {"first": 300, "last": 300, "kind": "lost"}
    ]
    cli.ellipsis("reduce", holed, "-t", flight.templates / "radio.tpl", "-o", tmp_path / "out.log")
    assert cli.summary(tmp_path / "out.log")["lost_events"] == 1


def test_a_reduced_log_is_not_reduced_again(flight, tmp_path):
    result = cli.ellipsis(
        "reduce", flight.reduced["hp"], "-t", flight.templates, "-o", tmp_path / "a", status=2
    )
    assert "already reduced" in result.err


def test_identities_and_keys_that_change_come_back_right(tmp_path):
    log = MadeUp()
    thread = log.thread()
    for turn in range(12):
        thread.uid = turn // 4
        thread.iterate([write(3, key=f"key {turn}"), write(3, key=None)], 10)
    (tmp_path / "a.tpl").write_text(made_up.template("write a0=3 times=2"))
    full, out = log.save(tmp_path / "full.log"), tmp_path / "out.log"
    cli.ellipsis("reduce", full, "-t", tmp_path / "a.tpl", "--mode", "hp", "-o", out)
    cli.ellipsis("diff", full, out)
    assert cli.summary(out)["deviations"] == {"identity": 11, "bind": 1, "unbind": 1}


def test_hostile_text_stays_text(tmp_path):
    log = MadeUp()
    log.thread(b"\x1b]0;x\x07[b]\xff", exe=b'/tmp/"\n').iterate([write(3)], 3)
    path = log.save(tmp_path / "a.log")
    assert cli.events(path)[0]["comm"] == "\x1b]0;x\x07[b]\\xff"
    assert "\\x1b]0;x\\x07[b]\\xff" in cli.ellipsis("summary", path).out
    assert "\x1b" not in cli.ellipsis("reconstruct", path, "--format", "jsonl").out
    other = edited(path, tmp_path / "b.log", lambda lines: lines[2:])
    assert "\x1b" not in cli.ellipsis("diff", path, other, status=1).out
