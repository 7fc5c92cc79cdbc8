"""Auditing must not delay rcio_worker, which carries a Navio2's motor values. It is a stand-in."""

import shutil

import pytest

from ellipsis_audit.vm import kernel, modules
from support.guest import Guest, machine, scripted, trial

pytestmark = pytest.mark.needs(flavour="default", why="the checkers' own pauses would be measured")

PROLOGUE = """
auditctl -b 50000 --backlog_wait_time 0 >/dev/null
mkdir -p /usr/libexec/ellipsis; touch /usr/libexec/ellipsis/start
mount -t tmpfs none /sys/bus; mkdir -p /sys/bus/spi/drivers/rcio/spi1.0
insmod rcio_stand_in.ko
priorities() { for name; do cut -d ' ' -f 40 /proc/$(pidof $name)/stat; done; }"""
# An ordinary thread that has a template and never keeps to it: all of audit is busy.
FLOOD = scripted("priority:0", "6*w:4x1000")
# When all its chores fall in one round, the driver's own pauses come to 5.5 ms.
OWN_PACE_US = 6000


def measured(name, load, before="true"):
    command = f"""{before}; cd /sys/module/rcio_stand_in/parameters
        echo 0 >frames; echo 0 >longest_gap_us; {load}
        echo frames $(cat frames); echo longest_gap_us $(cat longest_gap_us)"""
    return trial(name, command)


@pytest.fixture(scope="module")
def guest(request, tmp_path_factory):
    guest = Guest(machine(request.config), tmp_path_factory.mktemp("motors"))
    linux = kernel.build(guest.machine.arch, guest.machine.flavour)
    shutil.copy(modules.RCIO_STAND_IN.build(linux), guest.folder)
    guest.write("loop.tpl", guest.template("write a0=3"))
    return guest.run(
        [
            measured("quiet", "sleep 1"),
            measured("before", FLOOD, "attempt outranked auditctl --ellipsis-doctor"),
            measured("after", FLOOD, "ellipsis-motors; attempt raised auditctl --ellipsis-doctor"),
        ],
        PROLOGUE,
        epilogue="""
        rmmod ellipsis rcio_stand_in
        mkfifo /tmp/never
        sh -c 'printf rcio_worker >/proc/$$/comm; read line </tmp/never' & sleep 0.1
        attempt impostor ellipsis-motors; kill $!; wait
        insmod rcio_stand_in.ko; ellipsis-motors; insmod /ellipsis.ko
        attempt ours-last priorities ellipsis spi1 rcio_worker
        rmmod ellipsis; attempt eager-load insmod /ellipsis.ko priority=8
        attempt eager auditctl --ellipsis-doctor""",
    )


def gap_us(guest, name):
    assert guest.audit(name)["frames"] > 10
    return guest.audit(name)["longest_gap_us"]


@pytest.mark.needs(attachment="patched", why="on Debian's 6.1 the delay is within the noise")
def test_a_flood_delays_the_motors_as_the_driver_starts_their_thread(guest):
    assert gap_us(guest, "quiet") < OWN_PACE_US < gap_us(guest, "before")


def test_it_does_not_once_their_thread_is_raised(guest):
    assert gap_us(guest, "after") < OWN_PACE_US


def test_the_doctor_names_each_thread_that_is_outranked(guest):
    for name in ("rcio_worker", "spi1"):
        assert f"can delay {name}, which carries the motor values" in guest.said("outranked")[1]
    assert "motor values" not in guest.said("raised")[1]


def test_our_module_may_load_last(guest):
    assert guest.said("ours-last") == (0, "1\n8\n8\n")


def test_the_doctor_finds_a_worker_that_was_set_too_high(guest):
    if guest.machine.flavour.name == "5.10":
        assert "Invalid argument" in guest.said("eager-load")[1]
        return
    assert "worker can delay rcio_worker" in guest.said("eager")[1]
    assert "keep its priority below 8" in guest.said("eager")[1]


def test_a_program_that_takes_the_name_is_not_raised(guest):
    assert guest.said("impostor") == (0, "")
