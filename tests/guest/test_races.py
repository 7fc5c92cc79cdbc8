"""Packing and waiting on four CPUs at once, while the settings and the module change."""

import pytest

from support import cli, raw
from support.guest import (
    SCRIPTED,
    Guest,
    machine,
    native,
    scripted,
    size,
    stop_and_count_writes,
    trial,
)

WRITERS, ROUNDS = 3, size(3, 1, on_debian=2)
# They are ordinary tasks, so they wait for the backlog, and cannot starve the shell.
WRITER = scripted("priority:0", f"period:{size(20_000, 100_000)}", "1000000*w:3x20,peek")
# Detaching takes seconds, and each that a task spins through costs minutes on the debug kernel.
PACE = size("peekx100000000", "period:100000 peekx1500 '1000000*peekx5'")
FLOOD = f"/tmp/flood priority:0 {PACE}"

CHANGES = f"""
    for i in $(seq {WRITERS}); do {WRITER} & writers="$writers $!"; done
    for i in $(seq {ROUNDS}); do
        for pack in overload all off all; do auditctl --ellipsis-pack $pack; sleep 0.4; done
        auditctl --ellipsis-load loop.tpl; sleep 0.3; auditctl --ellipsis-mode profile; sleep 0.4
        rmmod ellipsis; insmod /ellipsis.ko; auditctl --ellipsis-pack all --ellipsis-mode exact
        sleep 0.4
    done
    {stop_and_count_writes("$writers", "3")}
    auditctl --ellipsis-mode profile; sleep 6; attempt dormant auditctl --ellipsis-status
    rmmod ellipsis; insmod /ellipsis.ko; kill -9 $writers; wait"""

# auditd is stopped, so the floods are waiting when the module goes.
WAITING = f"""auditctl -b 100 --backlog_wait_time 0 >/dev/null; kill -STOP $(pidof auditd)
    for i in 1 2 3; do {FLOOD} & floods="$floods $!"; done
    until auditctl --ellipsis-status | grep -q '^waited_events [1-9]'; do sleep 0.2; done
    attempt unloading rmmod ellipsis
    kill $floods; wait; kill -CONT $(pidof auditd); auditctl -b 200000 >/dev/null
    insmod /ellipsis.ko"""

# auditd gets a moment now and then, so take-log's mark overtakes what the kernel has parked.
STALLED_WRITES = size(2000, 400)
STALLED = f"kill -STOP $(pidof auditd); {scripted('priority:0', f'{STALLED_WRITES // 20}*w:3x20')}"
STUTTER = """daemon=$(pidof auditd); sleep 1; {
    for i in 1 2 3 4; do sleep 0.55; kill -CONT $daemon; usleep 3000; kill -STOP $daemon; done
    kill -CONT $daemon; } &"""


@pytest.fixture(scope="module")
def guest(request, tmp_path_factory):
    # The debug kernel cannot keep a thread busy by a real clock, so it gets a slow one.
    cpus = size({"icount": False, "cpus": 4}, {})
    guest = Guest(machine(request.config, **cpus), tmp_path_factory.mktemp("races"))
    guest.write("loop.tpl", guest.template("write a0=3 times=1..19"))
    rule = f"-a always,exit {native()} -S write,openat,close"
    guest.write("races.rules", f"{rule} -F exe={SCRIPTED}\n{rule} -F exe=/tmp/flood\n")
    options = {"templates": None, "rules": "races.rules", "pack": "all"}
    return guest.run(
        [
            trial("changes", CHANGES, **options),
            trial("waiting", WAITING, **options),
            trial("stalled", STALLED, "off", None, "races.rules", after=STUTTER),
        ],
        prologue=f"cp {SCRIPTED} /tmp/flood; auditctl -f 0 -b 200000",
    )


def test_every_write_is_in_the_log_once(guest):
    log = guest.log("changes")
    writes = [e for e in cli.events(log) if e["syscall"] == "write" and e["comm"] == "loop"]
    assert len(writes) == guest.writes_counted("changes")
    found = cli.summary(log)
    assert found["packed_events"] > 0
    assert found["lost_events"] == found["duplicate_events"] == guest.audit("changes")["lost"] == 0
    assert len(raw.ours(log, "thread", op="bind")) > WRITERS * ROUNDS


def test_the_module_can_go_while_threads_are_dormant_or_waiting(guest):
    assert "\nthreads 0\n" in guest.said("dormant")[1]
    assert guest.said("unloading") == (0, "")


def test_a_log_that_is_taken_after_a_stall_has_what_the_kernel_parked(guest):
    writes = raw.records(guest.log("stalled"), "SYSCALL", comm="loop", a0="3", exit="4")
    assert len(writes) == STALLED_WRITES
