"""The stock attachment fails safe: when it is in doubt, or is switched off, audit logs in full."""

import re

import pytest

from ellipsis_audit.vm.cache import CHECKOUT
from support import cli, raw
from support.guest import SCRIPTED, Guest, accounts, machine, native, scripted, size, trial

pytestmark = pytest.mark.needs(attachment="stock", why="the patch assumes nothing")

USUAL = "w:3,w:4,w:5"
SOURCE = CHECKOUT / "kmod/attach/stock"
FIELDS = re.findall(r'\[ELL_\w+\] = "(\w+)"', (SOURCE / "learn.c").read_text())
FUNCTIONS = re.findall(r"SYMBOL\((\w+)\)", (SOURCE / "symbols_used.h").read_text())
FUNCTIONS += ["audit_log_start", "audit_log_end", "get_cmdline", "skb_queue_tail"]

# An assumption that the module itself makes false, and a part of what the doctor must then say.
STAGED = dict.fromkeys(size(FIELDS, FIELDS[::5]), "")
STAGED |= {name: f"no function {name}" for name in size(FUNCTIONS, FUNCTIONS[-2:])}
STAGED |= {
    "buffer": "does not begin with its record",
    "queue": "does not reach audit's queue",
    "hold": "goes on with an event",
    "kauditd": "no kauditd",
    "sys_enter": "tracepoint sys_enter",
    "sched_process_exit": "tracepoint sched_process_exit",
}
TRACING_OFF, TRACING_ON = (
    f"echo {n} >/sys/kernel/debug/kprobes/enabled; echo {n} >/proc/sys/kernel/ftrace_enabled || :"
    for n in (0, 1)
)
# What is done to the real kernel before the module is loaded, what undoes it, and what is said.
REAL = {
    "disabled": ("auditctl -e 0", "auditctl -e 1", "auditing is disabled"),
    "never-task": ("auditctl -a never,task", "auditctl -d never,task", "'never,task'"),
}
WITHOUT_TRACING = f"{TRACING_OFF}; attempt ftrace cat /proc/sys/kernel/ftrace_enabled"


def kept_out(name, parameter="", before=":", after=":"):
    return f"""
        rmmod ellipsis; {before}; insmod /ellipsis.ko {parameter}; {after}
        attempt {name} auditctl --ellipsis-load loop.tpl --ellipsis-mode exact
        attempt {name}-doctor auditctl --ellipsis-doctor
        auditctl -R scripted.rules; {scripted(f"3*{USUAL}")}; auditctl -D; take-log {name}.log"""


@pytest.fixture(scope="module")
def guest(request, tmp_path_factory):
    guest = Guest(machine(request.config), tmp_path_factory.mktemp("attachment"))
    guest.write("loop.tpl", guest.template("write a0=3\nwrite a0=4\nwrite a0=5"))
    writes = f"-a always,exit {native()} -S write -F exe={SCRIPTED}"
    guest.write("keyless.rules", f"{writes}\n")
    guest.write("keys.rules", f"{writes} -F a0=4 -k longer-than-the-other\n{writes} -k one\n")
    guest.write("task.rules", "-a always,task\n")

    flight = scripted(f"30*{USUAL}")
    switched = f"""{scripted(f"450*{USUAL}")} & sleep 0.5; {TRACING_OFF}; sleep 1.6
        attempt switched-doctor auditctl --ellipsis-doctor; {TRACING_ON}; wait"""
    reloaded = f"""
        for n in PROCTITLE SOCKADDR KERNEL; do auditctl -a always,exclude -F msgtype=$n; done
        rmmod ellipsis; insmod /ellipsis.ko
        auditctl --ellipsis-load loop.tpl --ellipsis-mode exact; {flight}"""
    return guest.run(
        [
            *(trial(n, flight, rules=f"{n}.rules", shadow=True) for n in ("keyless", "task")),
            trial("keys", flight, rules="keys.rules"),
            trial("switched", switched),
            trial("excluded", reloaded),
        ],
        epilogue="\n".join(
            [kept_out(name, f"sabotage={name}") for name in STAGED]
            + [kept_out(name, "", *how[:2]) for name, how in REAL.items()]
            + [kept_out("no-tracing", "", WITHOUT_TRACING, TRACING_ON)]
        ),
    )


def writes(log):
    return [e for e in cli.events(log) if (e["comm"], e["syscall"]) == ("loop", "write")]


def test_the_lists_of_assumptions_were_read():
    assert min(len(FIELDS), len(FUNCTIONS)) >= 16


def assert_stayed_out(guest, name, cause):
    for status, said in (guest.said(name), guest.said(f"{name}-doctor")):
        assert status == 1
        assert re.search(f"stays out, and audit logs in full: (?=\\w).*{cause}", said)
    calls = raw.records(guest.log(name), "SYSCALL", comm="loop")
    assert [record["a0"] for record in calls] == ["3", "4", "5"] * 3
    assert not any("tid" in record.fields for record in calls)


@pytest.mark.parametrize(
    ("name", "cause"), [*STAGED.items(), *((n, r[2]) for n, r in REAL.items())]
)
def test_it_stays_out_says_why_and_audit_logs_in_full(guest, name, cause):
    assert_stayed_out(guest, name, cause)


def test_with_tracing_switched_off_it_stays_out_unless_the_kernel_keeps_ftrace_on(guest):
    """The newest kernels do."""
    if guest.said("ftrace") == (0, "1\n") and guest.machine.arch.name != "arm":
        assert guest.said("no-tracing") == (0, "")
        assert [event["a0"] for event in writes(guest.log("no-tracing"))] == [3, 4, 5] * 3
    else:
        assert_stayed_out(guest, "no-tracing", "")


def test_the_proof_leaves_nothing_in_the_log_and_no_gap(guest):
    log = guest.log("excluded")
    assert raw.records(log, "CONFIG_CHANGE", op="ellipsis-start", res="1")
    assert "ellipsis-proof" not in log.read_text()
    assert cli.summary(log)["boots"][0]["missing_serials"] == 0
    assert accounts(log)["reduced_events"] > 80


@pytest.mark.parametrize("name", ["keyless", "task"])
def test_rules_need_no_key_and_can_be_for_a_whole_task(guest, name):
    found = writes(guest.log(name))
    assert [event["key"] for event in found] == [None] * 90
    assert cli.ellipsis("diff", guest.log(name)).out.startswith("No difference")
    assert any(event["reconstructed"] for event in found) == (name == "keyless")


def test_a_title_that_we_were_the_first_to_read_is_the_one_that_audit_would_have(guest):
    """Under this rule, the thread's first event is the one that binds it."""
    titles = {record["proctitle"] for record in raw.ours(guest.log("keyless"), "thread")}
    assert titles == {f"{SCRIPTED}\0{30}*{USUAL}".encode().hex().upper()}


def test_keys_that_alternate_come_back_each_with_its_own_event(guest):
    found = writes(guest.log("keys"))
    assert [event["key"] for event in found] == ["one", "longer-than-the-other", "one"] * 30
    assert sum(event["reconstructed"] for event in found) > 80


def test_switching_tracing_off_in_flight_loses_nothing(guest):
    log = guest.log("switched")
    found = writes(log)
    assert [event["a0"] for event in found] == [3, 4, 5] * 450
    assert sum(event["reconstructed"] for event in found[-90:]) > 80
    assert cli.summary(log)["lost_events"] == 0

    # ftrace refuses to be switched off under us. Kprobes do not.
    by_kprobes = guest.machine.arch.name == "arm"
    told = [record["state"] for record in raw.records(log, op="ellipsis-attach")]
    assert told == ["out", "in"] * by_kprobes
    assert ("switched off" in guest.said("switched-doctor")[1]) == by_kprobes
    assert (sum(not event["seq"] for event in found) > 400) == by_kprobes
