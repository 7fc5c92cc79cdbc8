"""Templates of version 2: the kernel checks each call's file, and the log names it."""

from collections import Counter
from itertools import pairwise

import pytest

from support import cli, raw
from support.guest import Guest, accounts, machine, native, trial

FILES = "/tmp/files"
BODY = """boundary read file=timerfd
read     file=timerfd a2=8
motor:   write file=/tmp/craft/motor a2=7
journal: write file=/tmp/craft/logs/*.BIN
setting: openat file=/tmp/craft/etc/setting
         read file=/tmp/craft/etc/setting
         close file=/tmp/craft/etc/setting
device:  openat file=/sys/class/mem/*/dev
         read file=/sys/class/mem/*/dev
         close file=/sys/class/mem/*/dev
radio:   sendto file=udp addr=127.0.0.1:*"""
FRESH = """rm -rf /tmp/craft; mkdir -p /tmp/craft/logs /tmp/craft/etc /tmp/craft/evil
: >/tmp/craft/motor; echo 1 >/tmp/craft/etc/setting; echo 2 >/tmp/craft/evil/setting"""
SYSFS = "/sys/devices/virtual/mem/null"

# What is done in flight; and the step, the fault and the name that each iteration then shows.
MEDDLING = {
    "motor": ("motor", "motor", "name", "/tmp/craft/other"),
    "socket": ("socket", "radio", "instance", "udp"),
    "timer": ("timer", "1", "instance", "timerfd"),
    "rename": ("mv evil/setting etc", "setting", "instance", "/tmp/craft/etc/setting"),
    "symlink": (
        "ln -s ../evil/setting link; mv link etc/setting",
        *("setting", "name", "/tmp/craft/evil/setting"),
    ),
    "bind": (
        "mount -o bind evil/setting etc/setting",
        "setting",
        "name",
        "/tmp/craft/etc/setting (",
    ),
    "folder": ("mount -o bind evil etc", "setting", "name", "/tmp/craft/etc/setting ("),
}
UNMOUNT = f"umount /tmp/craft/etc/setting /tmp/craft/etc {SYSFS} 2>/dev/null || :"
# The same, but before the program starts, so that it never meets the true file.
PLANTED = {
    "bound": ("mount -o bind /tmp/craft/evil /tmp/craft/etc", "setting"),
    "covered": (f"mount -t tmpfs none {SYSFS}; echo 1:3 >{SYSFS}/dev", "device"),
}
# Two are folders. The others are as Docker's: a filesystem and, if there are any, a cgroup.
CONTAINERS = """mkdir /tmp/cgroup; mount -t cgroup2 none /tmp/cgroup 2>/dev/null || :
for box in one two three four; do
    mkdir /tmp/$box /tmp/cgroup/$box
    case $box in three|four) mount -t tmpfs none /tmp/$box; esac
    for each in lib usr sys; do mkdir /tmp/$box/$each; mount -o bind /$each /tmp/$box/$each; done
    mkdir /tmp/$box/tmp; cp -a /tmp/files /tmp/craft /tmp/$box/tmp
done
enter() { sh -c "echo \\$\\$ >/tmp/cgroup/$1/cgroup.procs; exec chroot /tmp/$1 /tmp/files 0"; }
device=$(stat -c %d /tmp/three); name=/sys/dev/block/0:$device
! grep -q cgroup2 /proc/mounts || name=/sys/fs/cgroup/three
echo $name >three; sed "s|/tmp/one|$name|" boxed.tpl >docker.tpl"""


@pytest.fixture(scope="module")
def guest(request, tmp_path_factory):
    guest = Guest(machine(request.config), tmp_path_factory.mktemp("names"))
    text = guest.template(BODY, exe=FILES).replace("template 1", "template 2")
    guest.write("named.tpl", text)
    guest.write("lenient.tpl", text.replace("etc/setting\n", "etc/setting replaceable\n"))
    guest.write("boxed.tpl", text.replace("boundary", "container /tmp/one\nboundary"))
    calls = "read,write,openat,close,sendto"
    guest.write("files.rules", f"-a always,exit {native()} -S {calls} -F exe={FILES} -k files\n")
    guest.write("any.rules", f"-a always,exit {native()} -S {calls} -k files\n")

    def fly(name, command=f"{FILES} 0", templates="named.tpl", rules="files.rules", **more):
        more["before"] = f"{FRESH}\n{more.get('before', '')}"
        return trial(name, command, templates=templates, rules=rules, after=UNMOUNT, **more)

    everywhere = f"{FILES} 0; enter one; enter two"
    return guest.run(
        [
            fly("shadow", shadow=True),
            *(fly(mode, f"{FILES} 3", mode=mode) for mode in ("match", "hp", "exact")),
            *(fly(name, f"{FILES} 0 '{it[0]}'", shadow=True) for name, it in MEDDLING.items()),
            *(fly(name, before=it[0]) for name, it in PLANTED.items()),
            fly("reopen", f"{FILES} 0 reopen"),
            fly("port", f"{FILES} 0 port"),
            fly("lenient", f"{FILES} 0 'mv evil/setting etc'", "lenient.tpl"),
            fly("repeats", f"{FILES} 0 motor", pack="all", shadow=True),
            fly("packed", f"{FILES} 1", None, pack="all"),
            fly("stepped", f"{FILES} 0 'date -s @$(($(date +%s) + 100))'"),
            fly("host", everywhere, rules="any.rules", before=CONTAINERS),
            fly("boxed", everywhere, "boxed.tpl", "any.rules"),
            fly("docker", f"{FILES} 0; enter three; enter four", "docker.tpl", "any.rules"),
        ]
    )


def deviations(log):
    found = raw.ours(log, "deviation")
    return [it for it in found if it["reason"] not in ("bind", "unbind", "clock")]


def seen(deviation):
    quoted = f'seen="{deviation["seen"]}"' in deviation.body
    return deviation["seen"] if quoted else bytes.fromhex(deviation["seen"]).decode()


def of_loop(log):
    return [event for event in cli.events(log) if event.get("comm") == "loop"]


def test_opens_and_closes_are_expected_and_all_their_records_come_back(guest):
    log = guest.log("shadow")
    assert deviations(log) == []
    assert "No difference" in cli.ellipsis("diff", log).out
    expected = Counter(event["syscall"] for event in of_loop(log) if event["expected"])
    assert min(expected["openat"], expected["close"]) >= 2 * 27
    written = [it for it in raw.records(log, "SYSCALL", comm="loop") if not it.has(shadow="1")]
    assert len(written) <= 25


@pytest.mark.parametrize("mode", ["match", "hp", "exact"])
def test_with_other_numbers_a_log_without_its_opens_says_who_wrote_to_what(guest, mode, tmp_path):
    log = guest.log(mode)
    assert deviations(log) == []
    assert accounts(log)["reduced_events"] >= 10 * 27
    ours = tmp_path / "ours.log"
    ours.write_text("".join(line for line in log.open() if ' ellipsis="' in line))
    found = Counter((event["syscall"], event["path"]) for event in of_loop(ours))
    assert found["write", "/tmp/craft/motor"] >= 27
    assert found["openat", "/tmp/craft/etc/setting"] >= 27
    assert found["read", "/sys/class/mem/null/dev"] >= 27
    assert found["read", "[timerfd]"] >= 26
    assert None not in {path for _, path in found}


@pytest.mark.parametrize("name", MEDDLING)
def test_another_file_never_passes_as_the_named_one(guest, name):
    _, step, fault, start = MEDDLING[name]
    found = deviations(guest.log(name))
    assert len(found) >= 13
    assert {(it["reason"], it["step"]) for it in found} == {("file", step)}
    # A call during which its descriptor changes has no file at all.
    assert {it["field"] for it in found[1:]} == {fault}
    assert all(seen(it).startswith(start) for it in found[1:])
    assert accounts(guest.log(name))["reduced_events"] >= 10 * 12
    assert "No difference" in cli.ellipsis("diff", guest.log(name)).out


def test_the_writes_after_a_swap_are_to_the_new_file_though_no_rule_selects_dup(guest):
    paths = Counter(it["path"] for it in of_loop(guest.log("motor")) if it["syscall"] == "write")
    assert min(paths["/tmp/craft/other"], paths["/tmp/craft/motor"]) >= 13


@pytest.mark.parametrize("name", PLANTED)
def test_a_mount_that_was_there_from_the_start_is_seen_too(guest, name):
    found = deviations(guest.log(name))
    assert {(it["reason"], it["step"]) for it in found} == {("file", PLANTED[name][1])}
    assert accounts(guest.log(name))["reduced_events"] == 0


def test_a_swap_for_another_name_that_fits_deviates_once(guest):
    [found] = deviations(guest.log("reopen"))
    assert (found["step"], seen(found)) == ("journal", "/tmp/craft/logs/99.BIN")


@pytest.mark.parametrize("name", ["port", "lenient"])
def test_what_a_template_allows_to_change_may(guest, name):
    assert deviations(guest.log(name)) == []
    assert accounts(guest.log(name))["reduced_events"] >= 10 * 27


def test_deviations_that_repeat_are_packed_with_their_opens(guest):
    log = guest.log("repeats")
    assert "No difference" in cli.ellipsis("diff", log).out
    packed = [it for it in of_loop(log) if it["reconstructed"] and not it["expected"]]
    assert {"/tmp/craft/other", "/tmp/craft/etc/setting"} <= {it["path"] for it in packed}
    assert "openat" in {it["syscall"] for it in packed}


def test_a_pack_names_its_files(guest, tmp_path):
    packs = tmp_path / "packs.log"
    packs.write_text("".join(line for line in guest.log("packed").open() if '"pack" tid' in line))
    paths = {event["path"] for event in of_loop(packs)}
    assert {"/tmp/craft/motor", f"{SYSFS}/dev", "[timerfd]"} <= paths


@pytest.mark.parametrize(
    ("name", "container"), [("host", ""), ("boxed", "/tmp/one"), ("docker", None)]
)
def test_a_template_binds_in_its_own_container_alone(guest, name, container):
    log = guest.log(name)
    if container is None:
        container = (guest.folder / "three").read_text().strip()
    assert len({it["pid"] for it in raw.records(log, "SYSCALL", comm="loop")}) == 3
    [bound] = raw.ours(log, "thread", op="bind")
    assert bound["container"] == container
    assert accounts(log)["reduced_events"] >= 10 * 27


def test_the_monotonic_clock_runs_on_through_a_step_of_the_wall_clock(guest):
    ticks = [it for it in of_loop(guest.log("stepped")) if it["syscall"] == "sendto"]
    wall, monotonic = (
        max(b[column] - a[column] for a, b in pairwise(ticks))
        for column in ("time_ns", "monotonic_ns")
    )
    assert wall > 98e9
    assert 5e6 < monotonic < 1e9
    assert ticks == sorted(ticks, key=lambda it: it["monotonic_ns"])
