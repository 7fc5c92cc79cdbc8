"""The rules that we ship load with each release's auditctl, and the complete ones see each road."""

import re
import shutil

import pytest

from ellipsis_audit.vm import rootfs
from support import cli, raw
from support.guest import SUITES, Guest, machine, trial

PAPER_SEES = {"write", "writev", "sendfile", "splice", "mmap", "openat", "dup3"}
OPENAT = "18"
"""Its number as an operation of io_uring."""


@pytest.fixture(scope="module")
def guest(request, tmp_path_factory):
    guest = Guest(machine(request.config), tmp_path_factory.mktemp("rules"))
    arch = guest.machine.arch
    auditctl = {suite: guest.bring_auditctl(suite) for suite in SUITES}
    loads = "".join(
        f"""attempt {suite}-{rules} {command} -R {rules}-{arch.name}.rules
        {auditctl["trixie"]} -l >/tmp/listed; auditctl -D
        cp /tmp/listed {suite}-{rules}.listed\n"""
        for suite, command in auditctl.items()
        for rules in ("paper", "complete")
    )
    programs = {"native": "/tmp/roads"}
    if arch.compat_triplet:
        built = rootfs.programs("tests/guest/programs", arch.compat_triplet)
        shutil.copy(built / "roads", guest.folder / "bin/roads32")
        programs["32-bit"] = "/tmp/roads32"
    guest.programs = programs
    trials = [
        trial(f"{rules}-{name}", program, mode, None, rules, pack="all")
        for name, program in programs.items()
        for rules, mode in (("paper", "off"), ("complete", "exact"))
    ]
    newest = f"auditctl -D >/dev/null; {auditctl['trixie']} -R complete-{arch.name}.rules >&2"
    trials.append(trial("newest", f"{newest}; /tmp/roads", "exact", None, "paper", pack="all"))
    # Only a tmpfs gives handles for its files.
    prologue = f"mkdir /tmp/board; mount -t tmpfs board /tmp/board\n{loads}"
    return guest.run(trials, prologue, "uname -r >release")


def listed(guest, suite, rules):
    return (guest.folder / f"{suite}-{rules}.listed").read_text().splitlines()


def filters_io_uring(guest):
    version = tuple(map(int, re.findall(r"\d+", (guest.folder / "release").read_text())[:2]))
    return version >= (5, 16)


def roads(guest, name):
    """The number of each one's call. Only our own small kernel may lack a road."""
    lines = (line.split() for line in guest.out(name).partition("enabled ")[0].splitlines())
    found = dict(lines)
    taken = {road: int(nr) for road, nr in found.items() if nr != "absent"}
    assert len(taken) >= (28 if guest.machine.flavour.debian is None else len(found)), found
    return taken


def seen(guest, name):
    full = guest.folder / f"{name}.full"
    cli.ellipsis("reconstruct", guest.log(name), "-o", full)
    calls = {(record["comm"], int(record["syscall"])) for record in raw.records(full, "SYSCALL")}
    return {road for road, nr in roads(guest, name).items() if (road, nr) in calls}


@pytest.mark.parametrize("rules", ["paper", "complete"])
def test_each_auditctl_loads_the_same_rules_for_syscalls_and_all_of_them(guest, rules):
    written = (guest.folder / f"{rules}-{guest.machine.arch.name}.rules").read_text()
    loaded = set()
    for suite in SUITES:
        assert guest.said(f"{suite}-{rules}")[0] == 0
        loaded.add("\n".join(line for line in listed(guest, suite, rules) if ",exit " in line))

    def sizes(text):
        return [calls.count(",") for calls in re.findall(r",exit -F arch=b\d\d -S (\S+)", text)]

    assert [sizes(text) for text in loaded] == [sizes(written)]


def test_the_complete_rules_see_every_road(guest):
    for program in guest.programs:
        assert seen(guest, f"complete-{program}") == roads(guest, f"complete-{program}").keys()


def test_the_papers_rules_miss_most(guest):
    for program in guest.programs:
        assert seen(guest, f"paper-{program}") == PAPER_SEES


def test_a_signal_and_a_trace_name_their_target(guest):
    events = raw.by_serial(guest.log("complete-native")).values()
    named = {
        record["comm"]
        for records in events
        if any(record.type == "OBJ_PID" for record in records)
        for record in records
        if record.type == "SYSCALL"
    }
    assert named >= {"kill", "tgkill", "sigqueue", "pidfd_signal", "ptrace"}


def test_the_filter_shows_what_a_thread_of_io_uring_does(guest):
    def operations(name):
        return [record["uring_op"] for record in raw.records(guest.log(name), "URINGOP")]

    filters = filters_io_uring(guest)
    assert any(",io_uring " in rule for rule in listed(guest, "trixie", "complete")) == filters
    assert operations("newest") == [OPENAT] * (filters and "uring_open" in roads(guest, "newest"))
    assert operations("paper-native") == []
    assert seen(guest, "newest") == roads(guest, "newest").keys()
