"""Folding loses nothing, and nor does forgetting the past of a long log."""

import random
from pathlib import Path

import numpy as np
import pytest

from ellipsis_audit.analysis import _deviations
from ellipsis_audit.analysis.summary import Counts, summarise
from ellipsis_audit.analysis.tables._threads import Threads
from ellipsis_audit.auditlog import log as logs
from ellipsis_audit.auditlog.accounting import _expected, _late, _losses, _order
from ellipsis_audit.auditlog.events import Events, Flag
from ellipsis_audit.auditlog.log import Log
from ellipsis_audit.auditlog.writer import Writer
from ellipsis_audit.core import native
from ellipsis_audit.core._calls import CALL, MEMBER
from support import cli, made_up
from support.made_up import Call, MadeUp, write


def unfolded(fold):
    members = np.frombuffer(fold.members, MEMBER)
    calls = np.frombuffer(fold.calls, CALL)[members["row"]]
    for name in ("seq", "time", "idle"):
        calls[name] = members[name]
    return calls


@pytest.mark.parametrize("count", [0, 1, 500, native.MAX_RUN])
def test_calls_are_folded_only_if_they_differ_in_nothing_but_when(count):
    chance, calls = np.random.default_rng(count), np.zeros(count, CALL)
    for name in set(CALL.names) - {"seen", "position", "unused", "flags"}:
        calls[name] = chance.random(calls[name].shape) < (0.5 if count > 500 else 0.05)
    calls["flags"] = chance.choice([0, native.HELD, native.HELD | native.FIRST], count)
    held = calls[calls["flags"] != 0]
    fold = native.fold(calls.tobytes(), False)
    assert np.array_equal(unfolded(fold), held)
    assert np.array_equal(unfolded(native.fold(calls.tobytes(), True)), held[:-1])
    assert len(fold.calls) < held.nbytes / 2 or count < 500


@pytest.fixture(scope="module", params=[(), ("--pack", "all")], ids=["runs", "packs"])
def long_log(request, tmp_path_factory):
    """A loop that talks to two peers, and keeps deviating."""
    folder, chance, log = tmp_path_factory.mktemp("long"), random.Random(1), MadeUp()
    (folder / "loop.tpl").write_text(made_up.template("write a0=3 a2=4\nsendto a0=5 addr=*"))
    loop = log.thread()
    for turn in range(150):
        send = Call("sendto", 5, exit=8, address=f"020038D67F00000{1 + turn % 2}" + "0" * 16)
        loop.iterate([write(3), send], 25)
        loop.iterate([write(3, chance.choice([8, 9])), *[send] * chance.randrange(3)], 2)
    log.save(full := folder / "full")
    cli.ellipsis("reduce", full, "-t", folder, "-o", folder / "out.log", *request.param)
    return folder / "out.log"


def test_a_loop_takes_few_rows(long_log):
    [folded] = Log([long_log]).folded()
    sends = folded.rows.packed & (folded.rows["address"] != 0)
    assert folded.counts[sends].sum() > 5 * sends.sum() > 0


def test_what_is_kept_of_the_past_is_bounded_and_is_enough(long_log, monkeypatch):
    whole = summarise(Log([long_log])), cli.events(long_log)
    assert whole[0].deviations["argument"] == 300
    for module in (_order, _expected, _deviations):
        monkeypatch.setattr(module, "WINDOW", 300)
    monkeypatch.setattr(_expected, "_HORIZON", 300)
    monkeypatch.setattr(logs, "_EXPANSION", 100)
    monkeypatch.setattr(_deviations, "_UNSETTLED", 20)
    monkeypatch.setattr(_losses, "_RECENT", 2000)
    monkeypatch.setattr(_losses, "_TIDIED_EVERY", 10)
    log = Log([long_log])
    assert (summarise(log), cli.events(long_log)) == whole

    [account], [binding] = log.accounting.accounts.values(), log._expectations._bindings.values()
    assert len(account.deviations) < 100 and len(account.present.places) <= 4
    assert len(binding.accepted.stretches()) < 50 and sum(map(len, binding.starts)) < 1000


def test_runs_do_not_pile_up_in_wait_for_late_records(monkeypatch):
    log = Log([Path(__file__).parent.parent / "samples/flight/take-off.log.zst"])
    records = Events.join(list(log.records()))
    monkeypatch.setattr(_late, "MAX_LATE", len(records))
    batches = (records.take(slice(at, at + 10)) for at in range(0, len(records), 10))
    next(_late.Reordering(Writer(log.strings, log.catalogue)).restored(batches))
    assert list(batches)


def test_the_released_steps_still_take_and_give_plain_events(long_log):
    log = Log([long_log])
    counts, threads, pauses = Counts(log), Threads(log), []
    for events in _order.in_order(log.expanded(), log.strings, log.clock):
        counts.add(events=events)
        pauses += threads.context(events.take(~events.has(Flag.ELLIPSIS))).pauses.tolist()
    assert counts.summary() == summarise(Log([long_log]))
    assert [ns / 1e9 if ns >= 0 else None for ns in pauses] == [
        event["pause"] for event in cli.events(long_log)
    ]
