"""Each allocation fails in turn: in a bound thread, in the worker, and in a request."""

import errno
import re
import struct

import pytest

from ellipsis_audit.core.template import Compiled
from support import cli, raw
from support.guest import Guest, accounts, machine, native, scripted, trial

pytestmark = pytest.mark.needs(flavour="debug", why="only that kernel can fail allocations")

MOST_TURNS = 150
USUAL = "w:3,w:4"


def in_turn(command):
    """The nth allocation fails, for each n until the command finds that none did."""
    return f"""n=1; until {command}; do n=$((n + 1)); [ $n -lt {MOST_TURNS} ]; done
        echo turns $n"""


@pytest.fixture(scope="module")
def guest(request, tmp_path_factory):
    guest = Guest(machine(request.config), tmp_path_factory.mktemp("allocations"))
    guest.write("loop.tpl", guest.template("write a0=3\nwrite a0=4"))
    guest.write(
        "writes.rules", f"-a always,exit {native()} -S write -F exe=/tmp/scripted -k loop\n"
    )
    tables = [Compiled.from_text(guest.template("read", n, thread=n).encode()).table for n in "ab"]
    guest.write(
        "load.request",
        struct.pack("HHI", 1, 4, 0) + b"".join(struct.pack("I", len(t)) + t for t in tables),
    )

    # It binds, changes its identity and deviates, where only a stock kernel allocates for us.
    pilot = f"/tmp/scripted failnth:$n {USUAL} w:3,uid:7,w:4,uid:0 '3*{USUAL}' spared"
    worker = f"""echo $n >$countdown; {scripted(f"3*{USUAL}", "w:3", f"2*{USUAL}")}
        sleep 0.1; read left <$countdown; echo 0 >$countdown; [ $left -gt 0 ]"""
    load = """answer=$(/tmp/request $n <load.request); count=$(auditctl --ellipsis-list | wc -l)
        echo "$answer $count templates"; [ $count != 1 ]"""
    return guest.run(
        [
            trial("thread", in_turn(pilot) + "; auditctl --ellipsis-status", rules="writes.rules"),
            trial("worker", in_turn(worker), rules="writes.rules"),
            trial("request", in_turn(load)),
        ],
        # kmemleak allocates beside every allocation, and would take half of the turns.
        prologue="""auditctl -f 0; countdown=/proc/$(pidof ellipsis)/fail-nth
            for cache in /sys/kernel/slab/*; do echo 1 >$cache/failslab; done 2>/dev/null || true
            echo 0 >/sys/kernel/slab/kmemleak_object/failslab
            echo Y >/sys/kernel/debug/failslab/cache-filter
            echo N >/sys/kernel/debug/failslab/ignore-gfp-wait
            echo 0 >/sys/kernel/debug/failslab/verbose""",
    )


def test_in_the_thread(guest):
    log, counters = guest.log("thread"), guest.audit("thread")
    found = accounts(log)
    assert found["bindings"] == counters["turns"]
    assert counters["departed_lost"] == found["lost_events"]
    # An event for which it could not bind has no number, and is logged by audit.
    made = [event for event in cli.events(log) if event["comm"] == "loop"]
    assert len(made) + found["lost_events"] == 10 * counters["turns"]
    if guest.machine.flavour.patched:
        assert (found["numbers"], found["lost_events"]) == (10 * counters["turns"], 0)
    assert counters["backlog_wait_time_actual"] == 0


def test_in_the_worker(guest):
    log = guest.log("worker")
    found, turns = cli.summary(log), guest.audit("worker")["turns"]
    assert guest.audit("worker")["lost"] >= guest.audit("thread")["lost"] + turns // 2
    threads = cli.bound_threads(log)
    assert (len(threads), found["duplicate_events"]) == (turns, 0)
    # One turn loses the last record of a thread, and with it only what that says of the tail.
    assert len(raw.ours(log, "thread", op="unbind")) < turns
    reported = sum(thread["events"] + thread["lost_events"] for thread in threads)
    assert reported + found["unexpanded_events"] == 11 * turns
    assert guest.never_waited("worker")


def test_in_a_request_that_loads_all_or_nothing(guest):
    *failed, done = re.findall(r"(\d+) (\d+) templates", guest.out("request"))
    assert len(failed) > 4
    assert (str(errno.ENOMEM), "1") in failed
    assert ("0", "1") not in failed
    # The allocation after the load's last is audit's own, for the acknowledgement.
    assert done in (("0", "3"), (str(errno.ENOBUFS), "3"))
