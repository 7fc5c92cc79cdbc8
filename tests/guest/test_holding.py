"""Promises 1, 5 and 6: whatever becomes of a thread, what it held reaches the log, and soon."""

import pytest

from support import cli, raw
from support.guest import SCRIPTED, Guest, machine, native, scripted, trial

TEMPLATE = "write a0=3\nwrite a0=4\nwrite a0=5"
USUAL = "w:3,w:4,w:5"
BURST = 3000
WHOLE = [3, 4, 5] * 10

# It makes its last call 110 ms after it starts, in mid-iteration.
BLOCKED = scripted(f"10*{USUAL}", "w:3,w:4,block") + " & victim=$!"
SNAPSHOT = "cp /var/log/audit/audit.log /tmp/snapshot"
REAP = "kill -9 $victim 2>/dev/null || true; wait"

TRIGGERS = {
    "nothing": "true",
    "kill": "kill -9 $victim",
    "flush": "auditctl --ellipsis-flush",
    "mode": "auditctl --ellipsis-mode hp",
    "off": "auditctl --ellipsis-mode off",
    "replace": "auditctl --ellipsis-load other.tpl",
    "unload": "auditctl --ellipsis-unload loop",
    "rmmod": "rmmod ellipsis",
    "flush-and-stop": "auditctl --ellipsis-flush; kill -TERM $(pidof auditd)",
}
RESTORE = "[ -d /sys/module/ellipsis ] || insmod /ellipsis.ko; pidof auditd >/dev/null || auditd"


def watched(name, max_age, wait, trigger="true", blocked=BLOCKED):
    """Copies the log as it is, with no flush, while the thread is still blocked."""
    command = f"""
        auditctl --ellipsis-max-age {max_age}
        {blocked}
        sleep {wait}; {trigger}; [ "{trigger}" = true ] || sleep 0.3
        {SNAPSHOT}; {REAP}; {RESTORE}
        cp /tmp/snapshot {name}-snapshot.log
        auditctl --ellipsis-max-age 500"""
    return trial(name, command)


def midway(call):
    return scripted(f"10*{USUAL}", f"w:3,w:4,{call},w:5", f"10*{USUAL}")


@pytest.fixture(scope="module")
def guest(request, tmp_path_factory):
    guest = Guest(machine(request.config), tmp_path_factory.mktemp("holding"))
    guest.write("loop.tpl", guest.template(TEMPLATE))
    guest.write("other.tpl", guest.template("write a0=6"))
    guest.write("burst.tpl", guest.template("write a0=3 times=1..4000"))
    guest.write("writes.rules", f"-a always,exit {native()} -S write -F exe={SCRIPTED}\n")
    patient = "auditctl --ellipsis-max-age 60000"
    moved = f"{scripted(f'30*{USUAL}')} & sleep 0.15; mv {SCRIPTED} /tmp/moved; wait"
    return guest.run(
        [watched(name, 60000, 1, trigger) for name, trigger in TRIGGERS.items()]
        + [
            watched("default-age", 500, 0.62),
            watched("short-age", 50, 0.18),
            trial("exit", midway("quit")),
            trial("exec", f"COMMAND=true {midway('sh')}", rules="paper"),
            trial(
                "unseen-exec",
                f"{patient}; COMMAND='sleep 0.3; {SNAPSHOT}' {midway('sh')}\n"
                "cp /tmp/snapshot unseen-exec-snapshot.log; auditctl --ellipsis-max-age 500",
                rules="writes.rules",
            ),
            trial("uid", midway("uid:1000"), rules="writes.rules", shadow=True),
            trial("rename", scripted(f"10*{USUAL}", "w:3,rename:1,w:4,rename:0", f"10*{USUAL}")),
            trial("moved", f"{moved}; mv /tmp/moved {SCRIPTED}", rules="paper", shadow=True),
            trial(
                "burst",
                scripted("5*w:3", f"w:3x{BURST}", "period:400000", "5*w:3"),
                templates="burst.tpl",
            ),
        ],
        epilogue=f"""
            kill $(pidof auditd); sleep 1; auditd -f >power-off.log 2>/dev/null & sleep 1
            auditctl --ellipsis-load loop.tpl --ellipsis-max-age 60000; auditctl -R scripted.rules
            {BLOCKED}; sleep 1; echo 0 >/vm/status; poweroff -f""",
    )


def descriptors(log):
    events = cli.events(log)
    return [e["a0"] for e in events if e["syscall"] == "write" and e["comm"] in ("loop", "renamed")]


def test_events_really_are_held(guest):
    assert descriptors(guest.log("nothing-snapshot")) == [3, 4, 5]


@pytest.mark.parametrize("name", ["default-age", "short-age"])
def test_a_thread_that_blocks_for_good_holds_nothing_past_max_age(guest, name):
    log = guest.log(f"{name}-snapshot")
    assert descriptors(log) == [*WHOLE, 3, 4]
    assert raw.ours(log, "deviation", reason="age", first="31")


@pytest.mark.parametrize("name", [*list(TRIGGERS)[1:], "unseen-exec"])
def test_it_is_flushed_at_once_by(guest, name):
    log = guest.log(f"{name}-snapshot")
    assert descriptors(log) == [*WHOLE, 3, 4]
    assert cli.summary(log)["lost_events"] == 0


@pytest.mark.parametrize("name", ["exit", "exec", "kill"])
def test_the_end_of_a_thread_carries_its_counter(guest, name):
    log = guest.log(name)
    assert descriptors(log) == [*WHOLE, 3, 4]
    [thread] = cli.bound_threads(log)
    [last] = raw.ours(log, "thread", op="unbind")
    assert int(last["settled"]) == thread["events"] == 32 + (name == "exit")
    assert thread["reduced_events"] >= 26


def test_powering_off_flushes(guest):
    assert descriptors(guest.log("power-off")) == [*WHOLE, 3, 4]


def test_a_missing_tail_shows(guest, tmp_path):
    lines = guest.log("kill").read_text().splitlines(True)
    cut = tmp_path / "cut.log"
    cut.write_text(
        "".join(line for line in lines if 'seq="31"' not in line and 'seq="32"' not in line)
    )
    [thread] = cli.bound_threads(cut)
    assert thread["gaps"] == [{"first": 31, "last": 32, "kind": "lost"}]


def test_each_event_keeps_the_uid_that_it_had(guest):
    log = guest.log("uid")
    cli.ellipsis("diff", log)
    cli.ellipsis("reconstruct", log, "-o", guest.log("uid-whole"))
    whole = raw.records(guest.log("uid-whole"), "SYSCALL", comm="loop")
    assert [record["euid"] for record in whole] == ["0"] * 32 + ["1000"] * 31
    assert whole[-2].has(reconstructed="1")
    assert raw.ours(log, "deviation", reason="identity", first="31", at="33")


def test_a_renamed_thread_is_unbound_and_can_bind_again(guest):
    log = guest.log("rename")
    assert descriptors(log) == [*WHOLE, 3, 4, *WHOLE]
    assert len(raw.records(log, "SYSCALL", comm="renamed")) == 1
    assert [thread["events"] for thread in cli.bound_threads(log)] == [31, 30]


def test_no_event_claims_a_path_that_its_program_no_longer_had(guest):
    log = guest.log("moved")
    cli.ellipsis("diff", log)
    paths = [event["exe"] for event in cli.events(log) if event["comm"] == "loop"]
    assert len(paths) == 90
    assert paths == sorted(paths, reverse=True)
    assert set(paths) == {SCRIPTED, "/tmp/moved"}
    assert cli.summary(log)["reduced_events"] > 80


def test_a_full_ring_sends_events_down_the_stock_path(guest):
    log = guest.log("burst")
    found = cli.summary(log)
    [thread] = [thread for thread in found["threads"] if thread["bind"]]
    assert (thread["events"], found["lost_events"], found["duplicate_events"]) == (BURST + 10, 0, 0)
    assert thread["deviations"]["overflow"] == 1
    assert thread["reduced_events"] > 0
