"""Races, on four CPUs that really run at once."""

import pytest

from support import cli, raw
from support.guest import (
    Guest,
    accounts,
    machine,
    native,
    scripted,
    size,
    stop_and_count_writes,
    trial,
)

# Real-time pilots that the emulator cannot keep up with would starve the shell.
PILOTS, PERIOD = 4, size(20_000, 400_000, on_debian=80_000)
ROUNDS, THREADS = size(6, 1, on_debian=3), size(10_000, 120, on_debian=2000)

CHURN = f"""
    for i in $(seq {PILOTS}); do
        {scripted(f"period:{PERIOD}", "1000000*w:3,w:4,w:5")} &
        pilots="$pilots $!"
    done
    for i in $(seq {ROUNDS}); do
        for mode in match exact profile hp off exact; do
            auditctl --ellipsis-mode $mode --ellipsis-load other.tpl --ellipsis-status >/dev/null
            sleep 0.05
            auditctl --ellipsis-load loop.tpl
            sleep 0.05
        done
        rmmod ellipsis; insmod /ellipsis.ko
        auditctl --ellipsis-shadow $(((i + 1) % 2)) --ellipsis-load loop.tpl --ellipsis-mode exact
    done
    {stop_and_count_writes("$pilots")}
    kill -9 $pilots; wait"""


@pytest.fixture(scope="module")
def guest(request, tmp_path_factory):
    guest = Guest(machine(request.config, icount=False, cpus=4), tmp_path_factory.mktemp("churn"))
    guest.write("loop.tpl", guest.template("write a0=3\nwrite a0=4\nwrite a0=5"))
    guest.write("other.tpl", guest.template("write a0=3..5 times=3"))
    guest.write("brief.tpl", guest.template("write a0=3"))
    guest.write("writes.rules", f"-a always,exit {native()} -S write -F exe=/tmp/scripted\n")
    half = scripted("priority:0", f"{THREADS // 40}*threads:20")
    # A record that waits for auditd is slab memory too.
    slab = """until auditctl -s | grep -qx 'backlog 0'; do sleep 1; done; sleep 2
        awk '/^SUnreclaim/ {{ print "{}", $2 }}' /proc/meminfo"""
    crowd = f"{half}; {slab.format('slab_kb_halfway')}; {half}; {slab.format('slab_kb')}"
    return guest.run(
        [
            trial("churn", CHURN, rules="writes.rules", shadow=True),
            trial(
                "crowd",
                f"{crowd}; auditctl --ellipsis-status",
                templates="brief.tpl",
                rules="writes.rules",
            ),
        ],
        prologue="auditctl -b 200000",
    )


def test_changes_of_template_mode_and_module_under_load_lose_and_repeat_nothing(guest):
    log, counters = guest.log("churn"), guest.audit("churn")
    found = accounts(log)
    assert found["bindings"] > PILOTS * ROUNDS * 3
    assert found["events"] == found["numbers"] > found["reduced_events"] > 0
    cli.ellipsis("diff", log)
    # Events in mode off have no number, so the files' positions are the witness.
    writes = [event for event in cli.events(log) if event["comm"] == "loop"]
    assert len(writes) == guest.writes_counted("churn")
    assert counters["lost"] == counters["backlog_wait_time_actual"] == 0


def test_thousands_of_threads_come_and_go(guest):
    log, counters = guest.log("crowd"), guest.audit("crowd")
    found = accounts(log)
    assert found["events"] == found["numbers"] == 3 * THREADS - counters["unbound_events"]
    assert found["bindings"] > 0.9 * THREADS
    assert cli.summary(log)["syscall_events"] >= 3 * THREADS
    assert counters["threads"] == counters["lost"] == counters["backlog_wait_time_actual"] == 0
    assert len(raw.ours(log, "thread", op="bind")) == found["bindings"]


@pytest.mark.needs(flavour="default", why="the debug kernel has kmemleak, and keeps what is freed")
def test_slab_memory_does_not_grow_with_the_bindings(guest):
    """An identity takes 4 KiB, so one leaked for every ten bindings would show."""
    counters = guest.audit("crowd")
    assert counters["slab_kb"] - counters["slab_kb_halfway"] < 0.4 * THREADS / 2
