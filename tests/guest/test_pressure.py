"""Faults of audit itself: floods, a starved worker, an auditd that stops or cannot write."""

import pytest

from support import cli, raw
from support.guest import SCRIPTED, Guest, accounts, machine, native, scripted, size, trial

TEMPLATE = "write a0=3 times=1..60\nopenat times=0..2 full\nclose times=0..2 full"
LOG = "/var/log/audit/audit.log"
WRITES, ROTATED = size(14, 4), size(10_000, 7000)
FLOODS = {
    "flood-waiting": (f"-b {size(8192, 512)} --backlog_wait_time 60000", size(5, 1)),
    "flood-dropping": (f"-b {size(50_000, 512)} --backlog_wait_time 0", size(10, 1)),
}
# On Debian's 6.1, the overload costs about 250 of the iterations that follow it.
OVERLOAD = size((100, 90), (8, 300)), size((400, 60), (100, 60), on_debian=(800, 60))


def autopilot(tenths):
    """Writes at 400 Hz, and a file opened and closed ten times a second."""
    return scripted("period:2500", *[f"39*w:3x{WRITES}", f"w:3x{WRITES},open,close:8"] * tenths)


def made(tenths):
    return tenths * (40 * WRITES + 2)


def flood(name, settings, tenths):
    """With packing off, nothing holds it back. test_floods.py has the rest."""
    command = f"""
        auditctl {settings} >/dev/null
        /tmp/flood priority:-17 w:4x100000000 &
        {autopilot(tenths)}
        killall flood; wait; auditctl -b 8192 --backlog_wait_time 0 >/dev/null; sleep 2"""
    return trial(name, command, rules="flood.rules", pack="off")


def meanwhile(name, fault, mode="exact", tenths=25):
    return trial(name, f"{autopilot(tenths)} & pilot=$!; sleep 0.5\n{fault}\nwait $pilot", mode)


@pytest.fixture(scope="module")
def guest(request, tmp_path_factory):
    guest = Guest(machine(request.config), tmp_path_factory.mktemp("pressure"))
    guest.write("loop.tpl", guest.template(TEMPLATE))
    flooding = f"-a always,exit {native()} -S write -F exe=/tmp/flood\n"
    guest.write("flood.rules", (guest.folder / "scripted.rules").read_text() + flooding)

    full_disk = f"""
        mount -o remount,size=$(($(du -k {LOG} | cut -f1) + 8))k /var/log/audit; sleep 1.2
        mount -o remount,size=1g /var/log/audit; echo >>{LOG}"""
    bursts = "{}*w:4x{}".format(*OVERLOAD[0]), "{}*w:3x{}".format(*OVERLOAD[1])
    overload = f"{scripted('period:2500', *bursts)}; sleep 2"
    starving = f"/tmp/flood priority:5,spin:{size(600_000, 80_000)} >/dev/null"
    return guest.run(
        [
            meanwhile("stopped", "kill -STOP $(pidof auditd); sleep 1; kill -CONT $(pidof auditd)"),
            meanwhile("killed", "kill -9 $(pidof auditd); sleep 1; auditd"),
            meanwhile("full-disk", full_disk),
            meanwhile("starved", starving),
            trial("overload", overload, before=f"auditctl -b {size(8192, 512)}", pack="off"),
            *(flood(name, *how) for name, how in FLOODS.items()),
        ],
        prologue=f"""
            cp {SCRIPTED} /tmp/flood; auditctl -f 0
            rmmod ellipsis; insmod /ellipsis.ko ring_kb={size(128, 8)}
            kill $(pidof auditd); sleep 1; mount -t tmpfs -o size=1g log /var/log/audit; auditd""",
        epilogue=f"""
            sed -i 's/^max_log_file_action.*/max_log_file_action = ROTATE/' /etc/audit/auditd.conf
            printf 'max_log_file = 1\\nnum_logs = 9\\n' >>/etc/audit/auditd.conf
            auditctl --signal HUP; auditctl --ellipsis-mode match; auditctl -R scripted.rules
            {scripted("period:250", f"{ROTATED}*w:3")}
            auditctl -D; auditctl --ellipsis-flush; mkdir rotated; cp {LOG}* rotated""",
    )


def test_a_flood_really_fills_the_backlog(guest):
    waiting, dropping = guest.audit("flood-waiting"), guest.audit("flood-dropping")
    assert waiting["backlog_wait_time_actual"] > guest.audit("overload")["backlog_wait_time_actual"]
    assert dropping["lost"] > waiting["lost"]


@pytest.mark.parametrize("name", FLOODS)
def test_in_a_flood_the_autopilot_keeps_its_records_and_its_deadlines(guest, name):
    found, tenths = accounts(guest.log(name)), FLOODS[name][1]
    assert (found["events"], found["lost_events"]) == (made(tenths), 0)
    assert found["reduced_events"] > size(0.95, 0.9) * made(tenths)
    assert guest.audit(name)["overrun_us"] == 0
    assert guest.never_waited(name)


@pytest.mark.parametrize("name", ["stopped", "killed", "full-disk", "starved"])
def test_every_number_is_accounted_for_and_the_loop_does_not_wait(guest, name):
    found = accounts(guest.log(name))
    assert found["numbers"] == made(25)
    assert guest.audit(name)["overrun_us"] == guest.audit(name)["backlog_wait_time_actual"] == 0
    assert guest.never_waited(name)
    assert (found["overflow"] > 0) == (name == "starved")
    # The record that finds auditd dead is dropped, and the rest wait for the next auditd.
    if name in ("stopped", "killed"):
        assert found["lost_events"] <= (name == "killed")
    if name == "full-disk":
        assert found["lost_events"] > 0
    last = [event for event in cli.events(guest.log(name)) if event["comm"] == "loop"][-made(3) :]
    assert sum(event["reconstructed"] for event in last) > 0.97 * made(3)


def test_reduction_recovers_from_an_overload_at_a_rate_that_stock_audit_cannot_carry(guest):
    log = guest.log("overload")
    found = accounts(log)
    odd, usual = (iterations * writes for iterations, writes in OVERLOAD)
    assert found["numbers"] == odd + usual
    assert guest.audit("overload")["backlog_wait_time_actual"] == 0
    assert found["lost_events"] > 0
    assert found["reduced_events"] > usual / 2


def test_each_rotated_file_reconstructs_alone_and_all_together_are_whole(guest):
    folder = guest.folder / "rotated"
    for path in (folder / "audit.log", folder / "audit.log.1"):
        found = cli.summary(path)
        assert (found["problems"], found["lost_events"]) == ([], 0)
        assert found["reduced_events"] == len(raw.ours(path, "run")) > 0
    [thread] = cli.bound_threads(folder)
    assert (thread["events"], thread["gaps"]) == (ROTATED, [])
