"""auditctl --ellipsis-doctor."""

import re

import pytest

from support.guest import SCRIPTED, Guest, machine, scripted, trial

GOOD = "1000*w:3,w:4"


def examined(name, workload, before="true", after="true", **options):
    command = f"""{before}; {workload} & sleep 0.5
        attempt {name} auditctl --ellipsis-doctor; attempt {name}-status auditctl --ellipsis-status
        kill $! 2>/dev/null || true; wait; {after}"""
    return trial(name, command, **{"rules": "complete", **options})


@pytest.fixture(scope="module")
def guest(request, tmp_path_factory):
    guest = Guest(machine(request.config), tmp_path_factory.mktemp("doctor"))
    template = guest.template("one: write a0=3\ntwo: write a0=4 a2=4|8")
    guest.write("loop.tpl", template)
    other = "x86_64" if guest.machine.arch.name == "arm" else "arm"
    guest.write("other.tpl", re.sub("arch .*", f"arch {other}", template))
    guest.write("cmdline", "console=tty audit=1 audit=0\n")
    hidden = "mount --bind cmdline /proc/cmdline; auditctl --backlog_wait_time 60000 -b 100"
    return guest.run(
        [
            examined("healthy", scripted(GOOD)),
            examined("deviating", scripted("1000*w:3,w:4:9")),
            examined("endless", scripted("w:3,spin:1,w:4x5000,block"), after="sleep 1"),
            examined("elsewhere", f"/tmp/copy '{GOOD}'", f"cp {SCRIPTED} /tmp/copy"),
            examined("renamed", scripted("rename:1", GOOD)),
            examined("other-arch", scripted(GOOD), templates="other.tpl"),
            examined("no-context", scripted(GOOD), "auditctl -a never,task"),
            examined("off", scripted(GOOD), mode="off"),
            examined("only-64", scripted(GOOD), rules="scripted.rules"),
            examined("paper", scripted(GOOD), rules="paper"),
            examined("no-rules", scripted(GOOD), "auditctl -D"),
            examined("settings", scripted(GOOD), hidden),
        ],
        prologue="auditctl --backlog_wait_time 0 -b 50000",
    )


def test_a_sound_set_up_passes(guest):
    assert guest.said("healthy") == (0, "No problems found\n")


@pytest.mark.parametrize(
    ("name", "finding"),
    [
        ("deviating", "at step two, a2 was 9, not 4|8"),
        ("deviating", "to accept it: give step two a2=4|8|9"),
        ("endless", "events without a boundary"),
        ("elsewhere", f"it runs /tmp/copy, but the template loop is for {SCRIPTED}"),
        ("other-arch", "program, but the template loop is for "),
        ("no-context", "it has no audit context"),
        ("no-context", "a 'never,task' rule is loaded"),
        ("off", "the mode is off"),
        ("no-rules", "no rule selects any syscall"),
        ("settings", "backlog_wait_time is 60000"),
        ("settings", "lacks audit=1"),
        ("settings", "the backlog holds only 100"),
    ],
)
def test_it_warns(guest, name, finding):
    status, output = guest.said(name)
    assert status == 1
    assert finding in output


def test_it_warns_of_missing_32_bit_rules_where_such_programs_run(guest):
    # Of the kernels for x86-64, only Debian's do.
    arch, debian = guest.machine.arch, guest.machine.flavour.debian is not None
    runs_them = arch.bits == 64 and (arch.compat_triplet is not None or debian)
    assert ("-F arch=b32" in guest.said("only-64")[1]) == runs_them


def test_it_notes_the_roads_that_the_papers_rules_miss(guest):
    status, output = guest.said("paper")
    assert status == 0
    assert "unlogged, by calls such as pwrite64, pwritev2, ioctl, sendmmsg, io_submit," in output


def test_it_tells_of_a_thread_that_has_another_name(guest):
    assert "(renamed) is unbound: other threads of /tmp/scripted have" in guest.said("renamed")[1]


def test_status_names_a_thread_that_audit_cannot_see(guest):
    assert "\nunaudited tid=" in guest.said("no-context-status")[1]
    assert "unaudited" not in guest.said("healthy-status")[1]
