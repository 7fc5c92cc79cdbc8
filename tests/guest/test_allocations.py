"""Each allocation fails in turn: in a bound thread, in the worker, and in a request."""

import errno
import struct

import pytest

from ellipsis_audit.core.template import Compiled
from support import cli, raw
from support.guest import Guest, accounts, machine, scripted, trial

TURNS = 40
USUAL = "w:3,w:4"


def in_turn(command):
    return f"for n in $(seq {TURNS}); do {command}; done"


@pytest.fixture(scope="module")
def guest(request, tmp_path_factory):
    guest = Guest(machine(request.config), tmp_path_factory.mktemp("allocations"))
    guest.write("loop.tpl", guest.template("write a0=3\nwrite a0=4"))
    guest.write(
        "writes.rules", "-a always,exit -F arch=b64 -S write -F exe=/tmp/scripted -k loop\n"
    )
    tables = [Compiled.from_text(guest.template("read", n, thread=n).encode()).table for n in "ab"]
    guest.write(
        "load.request",
        struct.pack("HHI", 1, 4, 0) + b"".join(struct.pack("I", len(t)) + t for t in tables),
    )

    # It binds, changes its identity and deviates, so that it meets every allocation of the hooks.
    pilot = f"/tmp/scripted failnth:$n {USUAL} w:3,uid:7,w:4,uid:0 '3*{USUAL}' quit || true"
    worker = "echo $n >/proc/$(pidof ellipsis)/fail-nth; " + scripted(
        f"4*{USUAL}", "w:3", f"3*{USUAL}"
    )
    load = """/tmp/request $n <load.request; auditctl --ellipsis-list | wc -l
        auditctl --ellipsis-unload all --ellipsis-load loop.tpl"""
    return guest.run(
        [
            trial("thread", in_turn(pilot) + "; auditctl --ellipsis-status", rules="writes.rules"),
            trial(
                "worker",
                in_turn(worker) + "; echo 0 >/proc/$(pidof ellipsis)/fail-nth",
                rules="writes.rules",
            ),
            trial("request", in_turn(load)),
        ],
        prologue="""auditctl -f 0
            echo N >/sys/kernel/debug/failslab/ignore-gfp-wait
            echo 0 >/sys/kernel/debug/failslab/verbose""",
    )


def test_in_the_thread(guest):
    log, counters = guest.log("thread"), guest.audit("thread")
    found = accounts(log)
    assert found["bindings"] == TURNS
    assert counters["unbound_events"] >= 6
    assert counters["departed_lost"] == found["lost_events"] > 0
    assert found["numbers"] + counters["unbound_events"] == 10 * TURNS
    assert counters["backlog_wait_time_actual"] == 0


def test_in_the_worker(guest):
    log = guest.log("worker")
    found = cli.summary(log)
    assert guest.audit("worker")["lost"] >= guest.audit("thread")["lost"] + TURNS // 2
    assert (len(found["threads"]), found["duplicate_events"]) == (TURNS, 0)
    # One turn loses the last record of a thread, and with it only what that says of the tail.
    assert len(raw.notes(log, "thread", op="unbind")) < TURNS
    reported = sum(thread["events"] + thread["lost_events"] for thread in found["threads"])
    assert reported + found["unexpanded_events"] == 15 * TURNS
    assert guest.never_waited("worker")


def test_in_a_request_that_loads_all_or_nothing(guest):
    numbers = [int(line) for line in guest.out("request").splitlines() if line.strip().isdigit()]
    outcomes = set(zip(numbers[::2], numbers[1::2], strict=True))
    assert {(errno.ENOMEM, 1), (0, 3)} <= outcomes
    assert {count for _, count in outcomes} == {1, 3}
    assert (errno.ENOMEM, 3) not in outcomes
