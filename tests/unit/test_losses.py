"""A loss stays under its own boot and node, whatever rewrites the log."""

import re
from itertools import chain, zip_longest

import pytest

from support import cli, made_up
from support.story import Story


def boot(lost, node="", first=1, events=30):
    story = Story(node=node, serial=first - 1)
    for turn in range(events):
        story.serial += lost * (turn == 10)
        story.process(40).write(3)
    return story.lines


def save(path, *parts):
    path.write_text("".join(chain(*parts)))
    return path


def losses(log):
    boots = cli.summary(log)["boots"]
    return [(b["node"], b["lost_events"]) for b in sorted(boots, key=lambda b: b["node"] or "")]


def rewritten(log, command, *options):
    out = log.with_name(f"{command}-{log.name}")
    cli.ellipsis(command, log, *options, "-o", out)
    return out


@pytest.mark.parametrize("lost", [(7, 0), (0, 7, 0), (7, 0, 3), (1, 2, 3)])
def test_losses_stay_in_their_boots(flight, tmp_path, lost):
    log = save(tmp_path / "a.log", *map(boot, lost))
    whole, reduced = rewritten(log, "reconstruct"), rewritten(log, "reduce", "-t", flight.templates)
    again = rewritten(reduced, "reconstruct"), rewritten(whole, "reduce", "-t", flight.templates)
    for path in (log, whole, reduced, *again, rewritten(whole, "reconstruct", "--process=40")):
        assert losses(path) == [(None, count) for count in lost], path


def test_numbered_losses_of_one_boot_do_not_cancel_those_of_another(flight, tmp_path):
    lines = made_up.flight().text().splitlines(True)
    at = next(i for i, line in enumerate(lines) if 'tid="700"' in line and 'seq="300"' in line)
    log = save(tmp_path / "a.log", lines[:at], lines[at + 2 :], boot(5), boot(0))
    for path in (rewritten(log, "reconstruct"), rewritten(log, "reduce", "-t", flight.templates)):
        assert losses(path) == [(None, 1), (None, 5), (None, 0)]


def test_losses_stay_with_their_nodes(tmp_path):
    nodes = boot(7, "a") + boot(0, "a"), boot(2, "b"), boot(0, "c") + boot(4, "c") + boot(0, "c")
    log = save(tmp_path / "a.log", *zip_longest(*nodes, fillvalue=""))
    expected = [("a", 7), ("a", 0), ("b", 2), ("c", 0), ("c", 4), ("c", 0)]
    assert losses(log) == losses(rewritten(log, "reconstruct")) == expected


def test_a_boot_that_is_filtered_out_takes_its_losses_along(tmp_path):
    log = save(tmp_path / "a.log", boot(7), boot(2))
    assert losses(rewritten(log, "reconstruct", "--boot=1")) == [(None, 2)]


def test_a_boot_that_begins_within_an_earlier_ones_gap_does_not_fill_it(tmp_path):
    log = save(tmp_path / "a.log", boot(20), boot(0, first=25))
    assert losses(log) == [(None, 20), (None, 0)]


def refusal(serial, lost, name=' pid="9" uid="0" comm="flood" exe=2F1B5B324A'):
    header = f"type=KERNEL_OTHER msg=audit(1750000100.000:{serial})"
    return f'{header}: ellipsis="loss" lost="{lost}"{name}\n'


def test_refused_events_are_counted_by_name_and_once(flight, tmp_path):
    lines = boot(3)
    last = int(re.findall(r":(\d+)\)", lines[-1])[0])
    told = refusal(last + 1, 20), refusal(last + 2, 5), refusal(last + 3, 2, "")
    log = save(tmp_path / "a.log", lines, told)
    whole = rewritten(log, "reconstruct")
    for path in (log, whole):
        found = cli.summary(path)
        assert found["missing"]["lost"] == 3 + 27
        assert [(it["comm"], it["pid"], it["lost_events"]) for it in found["losers"]] == [
            ("flood", 9, 25),
            (None, None, 2),
        ]
    others = (
        rewritten(log, "reduce", "-t", flight.templates),
        rewritten(whole, "reconstruct", "--process=40"),
    )
    for path in (log, whole, *others):
        assert losses(path) == [(None, 3 + 27)], path
    shown = cli.ellipsis("summary", log).out
    assert "flooded the backlog" in shown
    assert "\x1b" not in shown
