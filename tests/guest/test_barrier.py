"""The kernel's barrier, with a stand-in for the sealer and its vault."""

import errno

import pytest

from support import cli, raw
from support.guest import Guest, machine, scripted, trial

PROLOGUE = """
    cp /bin/busybox /tmp/true; touch /tmp/file /tmp/skipped
    now() { read -r seconds _ </proc/uptime; echo "$1 ${seconds%.*}${seconds#*.}"; }
    sealer() { rm -f /tmp/stop; /tmp/sealer "$@" & sleep 0.2; }
    stop() { auditctl --ellipsis-status; : >/tmp/stop; wait; auditctl --ellipsis-barrier off; }
"""


def barrier(calls, timeout=2000):
    return f"auditctl --ellipsis-barrier-timeout {timeout} --ellipsis-barrier {calls}"


def timed(command):
    return f"now began; {command}; now ended"


@pytest.fixture(scope="module")
def guest(request, tmp_path_factory):
    guest = Guest(machine(request.config), tmp_path_factory.mktemp("barrier"))
    guest.write("loop.tpl", guest.template("write a0=3 a2=4 exit=4"))
    chmods = "chmod,fchmodat"
    commands = {
        "waits": f"{barrier('default')}; sealer 300 nothing; {timed('/tmp/true')}; stop",
        "held": f"""auditctl --ellipsis-max-age 60000; {barrier(chmods)}; sealer 0 nothing
            {scripted("100*w:3")} & sleep 0.6; chmod 600 /tmp/file; sleep 0.6; stop
            auditctl --ellipsis-max-age 500""",
        "real-time": f"""{barrier("fchmod")}; sealer 300 nothing
            {scripted("chmod,aside", "priority:0,w:3,chmod")}; stop""",
        "ordinary": f"""{barrier("fchmod")}; sealer 300 nothing
            {scripted("rename:1,priority:0,aside")}; stop""",
        "busy": f"""auditctl --ellipsis-pack all; {barrier("fchmod")}; sealer 300 nothing
            {scripted("rename:1,priority:0", "w:3x30,chmod")}; stop""",
        "unarmed": f"""{barrier("default")}; /tmp/true
            attempt doctor auditctl --ellipsis-doctor; stop""",
        "timeout": f"""{barrier(chmods, 300)}; sealer 0 skipped
            {timed("chmod 600 /tmp/skipped; chmod 600 /tmp/skipped")}
            sleep 4; chmod 600 /tmp/file; stop""",
        "lost": f"""{barrier(chmods)}; sealer 0 skipped
            chmod 600 /tmp/skipped & sleep 0.2; chmod 600 /tmp/file; sleep 0.1; stop""",
        "second": f"{barrier(chmods)}; sealer 0 nothing; /tmp/sealer 0 nothing; stop",
        "death": f"""{barrier(chmods)}; sealer 0 skipped
            {timed("chmod 600 /tmp/skipped & sleep 0.2; : >/tmp/stop; wait")}; stop""",
        "unload": f"""{barrier(chmods, 10000)}; sealer 0 skipped
            chmod 600 /tmp/skipped & waiter=$!
            sleep 0.2; attempt pinned rmmod ellipsis
            {timed("auditctl --ellipsis-barrier off; wait $waiter")}
            rmmod ellipsis; insmod /ellipsis.ko; stop""",
    }
    epilogue = f"""
        attempt misspelt auditctl --ellipsis-mode hp --ellipsis-barrier execve,exce
        attempt unchanged auditctl --ellipsis-status
        {barrier(chmods)}; auditctl -e 2; sealer 0 nothing; chmod 600 /tmp/file
        attempt locked auditctl --ellipsis-barrier off
        attempt status auditctl --ellipsis-status; : >/tmp/stop; wait"""
    return guest.run([trial(*each) for each in commands.items()], PROLOGUE, epilogue)


def seconds(guest, name):
    told = guest.audit(name)
    return (told["ended"] - told["began"]) / 100


def intents(guest, name):
    return raw.records(guest.log(name), "KERNEL_OTHER", op="ellipsis-intent")


def story(guest, name):
    found = raw.records(guest.log(name), "KERNEL_OTHER", op="ellipsis-barrier")
    return [
        r.fields.get("missed") or f"{r['state']} {r.fields.get('reason', '')}".strip()
        for r in found
    ]


def test_a_critical_call_waits_for_its_own_intent(guest):
    assert 0.3 <= seconds(guest, "waits") < 2
    [intent] = [record for record in intents(guest, "waits") if record.has(name="/tmp/true")]
    assert (intent["call"], intent["uid"]) == ("execve", "0")
    assert guest.audit("waits")["barrier_misses"] == 0
    [event] = [event for event in cli.events(guest.log("waits")) if event["path"] == "/tmp/true"]
    assert (event["pid"], event["type"]) == (int(intent["pid"]), "KERNEL_OTHER")


def test_held_events_are_logged_before_the_intent(guest, tmp_path):
    [intent] = intents(guest, "held")
    before = tmp_path / "before.log"
    before.write_text(
        guest.log("held").read_text().partition("op=ellipsis-intent")[0].rpartition("\n")[0] + "\n"
    )
    writes = [
        e["time"]
        for e in cli.events(guest.log("held"))
        if e["comm"] == "loop" and e["syscall"] == "write"
    ]
    earlier = [time for time in writes if time < float(intent.stamp)]
    assert 20 < len(earlier) < len(writes)
    assert set(earlier) <= {event["time"] for event in cli.events(before)}


def test_no_thread_of_a_real_time_process_waits_nor_a_bound_one(guest):
    assert story(guest, "real-time")[0] == "armed"
    assert not intents(guest, "real-time")
    assert guest.audit("real-time")["slowest_call_us"] < 100_000
    assert guest.audit("ordinary")["slowest_call_us"] > 300_000


def test_without_a_sealer_nothing_waits_and_the_doctor_says_so(guest):
    assert not intents(guest, "unarmed")
    assert "barrier open" in guest.out("unarmed")
    assert "the barrier is open" in guest.said("doctor")[1]


def test_a_timeout_is_logged_and_opens_the_barrier_for_a_while(guest):
    assert story(guest, "timeout")[:4] == ["armed", "timeout", "open timeout", "armed"]
    assert [intent["name"] for intent in intents(guest, "timeout")] == ["/tmp/skipped", "/tmp/file"]
    assert 0.3 <= seconds(guest, "timeout") < 0.6


def test_a_later_ticket_does_not_vouch_for_one_that_was_lost(guest):
    assert story(guest, "lost")[:2] == ["armed", "lost"]


def test_there_is_one_sealer(guest):
    assert f"sealer 0\nsealer {errno.EBUSY}\n" in guest.out("second")


@pytest.mark.parametrize(("name", "reason"), [("death", "courier"), ("unload", "off")])
def test_waiters_go_on_when_nobody_can_answer(guest, name, reason):
    assert story(guest, name) == ["armed", f"open {reason}", "opened"]
    assert seconds(guest, name) < 1.5


def test_a_waiter_pins_the_module(guest):
    assert guest.said("pinned")[0] != 0


def test_a_misspelt_call_changes_nothing(guest):
    assert "not 'exce'" in guest.said("misspelt")[1]
    assert "mode hp" not in guest.said("unchanged")[1]


def test_a_lock_freezes_the_barrier_and_it_still_works(guest):
    assert "locked" in guest.said("locked")[1]
    assert (
        "barrier armed\nbarrier_timeout 2000\nbarrier_waits 1\nbarrier_misses 0"
        in guest.said("status")[1]
    )


def test_a_thread_cannot_get_past_by_being_busy_enough_for_a_ring(guest):
    assert raw.ours(guest.log("busy"), "pack", comm="renamed")
    assert [intent["call"] for intent in intents(guest, "busy")] == ["fchmod"]
