"""The doctor's checks of a board, on the guest's own kernel, and what ellipsis-sync logs."""

import pytest

from ellipsis_audit.vm.cache import CHECKOUT
from support import cli
from support.guest import Guest, machine, trial

# What the package leaves on a board.
PROLOGUE = """
mkdir -p /usr/libexec/ellipsis /run/ellipsis /etc/audit/rules.d /etc/ellipsis
touch /usr/libexec/ellipsis/start /run/ellipsis/start /etc/audit/rules.d/ellipsis.rules
auditctl -b 50000 --backlog_wait_time 0 >/dev/null
mount -t tmpfs -o size=1g none /var/log/audit
cp auditd.conf /etc/ellipsis; chmod 640 /etc/ellipsis/auditd.conf
kill $(pidof auditd); sleep 1; auditd -c /etc/ellipsis
sed 's|^log_file.*|log_file = /tmp/other.log|' auditd.conf >/tmp/other.conf; touch /tmp/other.log
ellipsis-sync /tmp/other.conf & sleep 0.1"""
DOCTOR = "auditctl --ellipsis-doctor"
# A stand-in for audit 4.1.2: what this auditd writes to /var/run, others find only in /run/audit.
MOVED = "rm /var/run; ln -s /proc/self/cwd /var/run; ln -s / /run/audit"
SECONDS = 3


@pytest.fixture(scope="module")
def guest(request, tmp_path_factory):
    guest = Guest(machine(request.config), tmp_path_factory.mktemp("board"))
    guest.write("loop.tpl", guest.template("write a0=3"))
    guest.write("auditd.conf", (CHECKOUT / "rpi4/etc/auditd.conf").read_text())
    start = "ellipsis-sync /etc/ellipsis/auditd.conf & sleep 0.1"
    rotate = "kill -USR1 $(pidof auditd); sleep 0.05"
    return guest.run(
        [
            trial("unsynced", f"attempt unsynced {DOCTOR}; {start}", rules="paper"),
            trial("complete", f"sleep {SECONDS}", rules="complete"),
            trial("all", f"sleep {SECONDS}", rules="all"),
            trial("sound", f"{rotate}; attempt sound {DOCTOR}", rules="paper"),
            trial("moved", f"{MOVED}; attempt moved {DOCTOR}", rules="paper"),
        ],
        PROLOGUE,
        "attempt no-settings ellipsis-sync /tmp/missing.conf",
    )


def syncers_calls(guest, name):
    return [e["syscall"] for e in cli.events(guest.log(name)) if e["comm"] == "ellipsis-sync"]


def test_a_sound_board_passes_on_any_kernel_even_as_the_log_rotates(guest):
    status, output = guest.said("sound")
    assert status == 0, output
    assert "ellipsis-boot" not in output
    assert ("is not PREEMPT_RT" in output) == (guest.machine.flavour.debian == "")


def test_it_warns_when_only_another_file_is_synced(guest):
    status, output = guest.said("unsynced")
    assert status == 1
    assert "warning: nothing syncs /var/log/audit/audit.log" in output


def test_it_finds_auditds_state_in_its_newer_place(guest):
    assert guest.said("moved") == guest.said("sound")


def test_syncing_does_not_feed_on_its_own_records(guest):
    assert syncers_calls(guest, "complete") == []
    assert 0 < syncers_calls(guest, "all").count("fdatasync") <= 2 * SECONDS + 2


def test_missing_settings_are_an_error(guest):
    error = "ellipsis-sync: /tmp/missing.conf: No such file or directory\n"
    assert guest.said("no-settings") == (1, error)
