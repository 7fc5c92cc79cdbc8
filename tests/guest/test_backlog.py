"""Promises 1 and 4: on a full backlog a bound thread does not wait, and its losses are exact."""

import pytest

from support import cli, raw
from support.guest import Guest, machine, scripted, size, trial

# close is never held, so at this rate kauditd gets no time, and the backlog fills.
ITERATIONS, CLOSES = size(30, 15), 600
# For the backlog to empty before the thread ends, when it is no longer bound.
PAUSE = "period:200000"
STORM = (
    scripted("3*w:3", "period:5000", f"{ITERATIONS}*w:3,close:99x{CLOSES}", PAUSE, "3*w:3")
    + "; sleep 3"
)


@pytest.fixture(scope="module")
def guest(request, tmp_path_factory):
    guest = Guest(machine(request.config), tmp_path_factory.mktemp("backlog"))
    guest.write("loop.tpl", guest.template(f"write a0=3\nclose times=0..{CLOSES} full"))
    return guest.run(
        [trial("bound", STORM), trial("stock", STORM, "off")],
        prologue="auditctl -b 1000 --backlog_wait_time 60000 -f 0",
    )


def test_stock_audit_puts_this_thread_to_sleep(guest):
    assert guest.audit("stock")["backlog_wait_time_actual"] > 0


def test_a_bound_thread_never_waits(guest):
    assert guest.audit("bound")["lost"] > 0
    assert guest.audit("bound")["backlog_wait_time_actual"] == 0


def test_every_number_is_in_the_log_once_or_is_reported_lost(guest):
    log = guest.log("bound")
    found = cli.summary(log)
    [thread] = [thread for thread in found["threads"] if thread["bind"]]
    made = 6 + ITERATIONS * (1 + CLOSES)
    assert found["duplicate_events"] == 0
    assert thread["lost_events"] > 0
    assert thread["events"] + thread["lost_events"] == made
    [last] = raw.ours(log, "thread", op="unbind")
    assert (int(last["settled"]), int(last["lost"])) == (made, thread["lost_events"])


def test_an_event_that_is_logged_is_logged_whole(guest):
    events = [r for r in raw.by_serial(guest.log("bound")).values() if r[0].has(comm="loop")]
    calls = [records for records in events if records[0].type == "SYSCALL"]
    assert len(events) > 500
    assert {records[-1].type for records in calls} == {"PROCTITLE"}
