"""The stock attachment beside the rest of the kernel, on four CPUs that really run at once."""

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

pytestmark = pytest.mark.needs(attachment="stock", why="our own kernel has none of these features")

USUAL = "w:3,w:4,w:5"
PERIOD, ITERATIONS = f"period:{size(20_000, 200_000)}", size(60, 12)
PROBED = "audit_log_start audit_log_end audit_receive __audit_syscall_entry kstrdup"

TRACERS = f"""
    cd /sys/kernel/debug/tracing
    for name in {PROBED}; do
        echo "p:in_$name $name" >>kprobe_events; echo "r:out_$name $name" >>kprobe_events
        echo $name >>set_ftrace_filter
    done
    echo 1 >events/kprobes/enable; echo 1 >events/raw_syscalls/sys_enter/enable
    {{ grep -ow function_graph available_tracers || echo function; }} >current_tracer
    {scripted(PERIOD, f"{ITERATIONS}*{USUAL}")}
    awk '/in_audit_log_end/ {{ print "traced", $2 }}' kprobe_profile
    echo nop >current_tracer; echo 0 >events/enable; : >kprobe_events"""


def meanwhile(disturbance, pilots=1):
    return f"""
        for i in $(seq {pilots}); do
            {scripted(PERIOD, f"1000000*{USUAL}")} & pilots="$pilots $!"
        done
        sleep 1; {disturbance}
        {stop_and_count_writes("$pilots")}
        kill -9 $pilots; wait"""


HOTPLUG = f"""for i in $(seq {size(3, 1)}); do for n in 0 1; do for cpu in 1 2 3; do
    echo $n >/sys/devices/system/cpu/cpu$cpu/online
    auditctl --ellipsis-mode off --ellipsis-mode exact; sleep 0.2
done; done; done"""
RESTARTS = f"""for i in $(seq {size(30, 8)}); do
    kill -STOP $pilots; sleep 0.01; kill -CONT $pilots; sleep 0.04
done"""


@pytest.fixture(scope="module")
def guest(request, tmp_path_factory):
    chosen = machine(request.config, icount=False, cpus=4)
    guest = Guest(chosen, tmp_path_factory.mktemp("interference"))
    steps = "write a0=3\nwrite a0=4\nwrite a0=5"
    guest.write("loop.tpl", guest.template(steps))
    guest.write("sleeps.tpl", guest.template(f"clock_nanosleep\n{steps}"))
    rule = f"-a always,exit {native()} -F exe=/tmp/scripted -k loop -S write"
    guest.write("writes.rules", f"{rule}\n")
    guest.write("sleeps.rules", f"{rule},clock_nanosleep,restart_syscall\n")

    denied = scripted(PERIOD, f"{ITERATIONS}*w:3,w:6,w:4,w:5")
    commands = {
        "seccomp": f"/tmp/meddle seccomp {denied}",
        "ptrace": f"/tmp/meddle ptrace {scripted(PERIOD, f'{ITERATIONS}*{USUAL}')}",
        "hotplug": meanwhile(HOTPLUG, pilots=3),
        "tracers": TRACERS,
    }
    trials = [trial(*each, rules="writes.rules", shadow=True) for each in commands.items()]
    restarts = trial("restarts", meanwhile(RESTARTS), "exact", "sleeps.tpl", "sleeps.rules", True)
    return guest.run([restarts, *trials], prologue="auditctl -b 200000")


def writes(guest, name):
    events = cli.events(guest.log(name))
    return [e for e in events if (e["comm"], e["syscall"]) == ("loop", "write") and e["a0"] != 6]


@pytest.mark.parametrize("name", ["seccomp", "ptrace", "hotplug", "tracers", "restarts"])
def test_every_event_is_there_once_and_comes_back_as_stock_audit_logged_it(guest, name):
    found = accounts(guest.log(name))
    assert found["events"] == found["numbers"] > found["reduced_events"] > 0
    assert cli.ellipsis("diff", guest.log(name)).out.startswith("No difference")
    witnessed = guest.writes_counted(name)
    assert len(writes(guest, name)) == (witnessed or 3 * ITERATIONS)
    assert guest.audit(name)["lost"] == 0


def test_each_disturbance_really_took_place(guest):
    assert guest.audit("seccomp")["denied"] == 1
    assert guest.audit("ptrace")["stops"] > 8 * ITERATIONS
    assert guest.audit("tracers")["traced"] > 3 * ITERATIONS
    assert raw.records(guest.log("restarts"), "SYSCALL", comm="loop", exit="-4")
