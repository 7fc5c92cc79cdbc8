"""Audit's own ways to drop a record, or to panic: its failure mode, rate limit and retry queue."""

from dataclasses import replace

import pytest

from support import cli, raw
from support.guest import SCRIPTED, Guest, accounts, machine, native, scripted, trial

STORMS, CLOSES = 15, 600
STORM = scripted("3*w:3", "period:5000", f"{STORMS}*w:3,close:99x{CLOSES}", "3*w:3")
MADE = 6 + STORMS * (1 + CLOSES)
STATUS = "sleep 3; auditctl --ellipsis-status"


def stalled(iterations, writes):
    """auditd stops for over three seconds, in which another program fills the reserve."""
    return f"""{scripted(f"{iterations}*w:3x{writes}")} & sleep 0.3; kill -STOP $(pidof auditd)
        /tmp/flood '220*w:4x20' >/dev/null; sleep 1; kill -CONT $(pidof auditd); wait; {STATUS}"""


@pytest.fixture(scope="module")
def guest(request, tmp_path_factory):
    guest = Guest(machine(request.config), tmp_path_factory.mktemp("limits"))
    guest.write("loop.tpl", guest.template(f"write a0=3 times=1..80\nclose times=0..{CLOSES} full"))
    flooding = f"-a always,exit {native()} -S write -F exe=/tmp/flood\n"
    guest.write("flood.rules", (guest.folder / "scripted.rules").read_text() + flooding)

    def under(settings, name, command, **options):
        usual = "auditctl -f 0 -r 0 --backlog_wait_time 60000"
        return replace(trial(name, command, **options), before=f"auditctl {settings}", after=usual)

    # The limit falls only once the thread is bound, and is lifted before the log is taken.
    limited = f"""{scripted("20*w:3", "50*w:3,close:99x5", "20*w:3")} & sleep 0.1
        auditctl -r 5 >/dev/null; /tmp/flood '10*w:4x10' >/dev/null; wait; sleep 1.1
        auditctl -r 0 >/dev/null"""
    return guest.run(
        [
            under("-f 2", "panic", f"{STORM}; {STATUS}"),
            under("-f 0", "rate", limited, rules="flood.rules"),
            *(
                under("--backlog_wait_time 0", name, command, rules="flood.rules", pack="off")
                for name, command in (("stall", stalled(380, 3)), ("long-stall", stalled(380, 80)))
            ),
        ],
        prologue=f"cp {SCRIPTED} /tmp/flood; auditctl -b 1000 --backlog_wait_time 60000",
    )


def reported_lost(log):
    [last] = raw.ours(log, "thread", op="unbind")
    return int(last["lost"])


def test_an_overflow_of_the_reserve_is_counted_and_does_not_panic(guest):
    log = guest.log("panic")
    found = accounts(log)
    assert found["numbers"] == MADE
    assert reported_lost(log) == found["lost_events"] == guest.audit("panic")["departed_lost"] > 0
    assert cli.summary(log)["boots"][0]["audit_lost"] >= found["lost_events"]


def test_a_rate_limit_drops_none_of_ours_and_what_it_drops_is_reported(guest):
    log = guest.log("rate")
    found = accounts(log)
    assert (found["events"], found["lost_events"]) == (90 + 50 * 5, 0)
    assert len(raw.records(log, "SYSCALL", exe="/tmp/flood")) < 20
    before, after = (cli.summary(guest.log(name)) for name in ("panic", "rate"))
    assert after["boots"][0]["audit_lost"] > before["boots"][0]["audit_lost"] + 200
    assert after["lost_events"] > 80


def test_held_events_wait_in_their_ring_while_the_reserve_is_full(guest):
    assert guest.audit("stall")["lost"] > guest.audit("rate")["lost"]
    found = accounts(guest.log("stall"))
    assert (found["events"], found["lost_events"]) == (380 * 3, 0)


def test_what_a_full_ring_then_costs_is_counted_to_the_event(guest):
    log = guest.log("long-stall")
    found = accounts(log)
    assert found["numbers"] == 380 * 80
    assert reported_lost(log) == found["lost_events"] > 0
