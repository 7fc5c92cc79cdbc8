"""auditctl --ellipsis-pack, while nothing is overloaded."""

import re

import pytest

from support import cli, raw
from support.guest import SCRIPTED, Guest, accounts, machine, native, scripted, size, threads, trial

USUAL = "w:3,w:4,w:5"
FLIGHT = scripted(f"100*{USUAL}", f"{USUAL},peek,send:99", f"50*{USUAL}")
DEVIATING = scripted(f"5*{USUAL}", "100*w:3,w:6,w:5", f"5*{USUAL}")
VERBATIM, MOST_BUSY, CROWD = 3, 128, 140
STATUS = "auditctl --ellipsis-status"


def packed(name, command, **options):
    return trial(name, command, **{"templates": None, "pack": "all", **options})


@pytest.fixture(scope="module")
def guest(request, tmp_path_factory):
    guest = Guest(machine(request.config), tmp_path_factory.mktemp("packing"))
    guest.write("loop.tpl", guest.template("write a0=3\nwrite a0=4\nwrite a0=5"))
    guest.write("writes.rules", f"-a always,exit {native()} -S write -F uid=0\n")
    pilot = f"100*{USUAL}"
    late = f"""{scripted(pilot)} & sleep 0.3; attempt before {STATUS}
        auditctl --ellipsis-load loop.tpl; wait"""
    idle = f"""{scripted("priority:0", "busy:20:0", "block:7000", "20*w:3")} & sleep 1
        attempt busy {STATUS}; sleep 5.5; attempt idle {STATUS}; wait"""
    crowded = f"""/tmp/other priority:0 busy:{CROWD}:1000 block & crowd=$!; sleep {size(1, 20)}
        attempt crowd {STATUS}; /tmp/other '{pilot}'; {scripted(pilot)}; kill $crowd; wait"""
    guest.run(
        [
            packed("shadow", FLIGHT, shadow=True),
            packed("flight", FLIGHT),
            packed("recorded", FLIGHT, mode="profile", templates="loop.tpl"),
            packed("off", FLIGHT, mode="off"),
            packed("swapped", scripted("40*w:3", "swap:4:3", "40*w:3")),
            packed("deviating", DEVIATING, templates="loop.tpl", shadow=True),
            packed("late", late),
            packed("idle", idle),
            packed("crowded", crowded, templates="loop.tpl", rules="writes.rules"),
            *(trial(f"calm-{pack}", DEVIATING, pack=pack) for pack in ("off", "overload")),
        ],
        prologue=f"cp {SCRIPTED} /tmp/other; auditctl -b 50000; attempt fresh {STATUS}",
        epilogue="""attempt wrong auditctl --ellipsis-pack some
            auditctl -e 2; attempt locked auditctl --ellipsis-pack off""",
    )
    return guest


def writes(log, **wanted):
    events = (e for e in cli.events(log) if e["syscall"] == "write" and e["comm"] == "loop")
    return [e for e in events if all(e[name] == value for name, value in wanted.items())]


def test_the_switch(guest):
    assert "\npack overload\n" in guest.said("fresh")[1]
    assert guest.said("wrong") == (1, "auditctl: pack is off, overload or all, not 'some'\n")
    assert "locked" in guest.said("locked")[1]


def test_a_thread_with_no_template_is_packed_without_loss_and_is_never_expected(guest):
    log = guest.log("shadow")
    compared, reconstructed, exactly, _ = map(
        int, re.findall(r"\d+", cli.ellipsis("diff", log).out)
    )
    found = cli.summary(log)
    assert compared > reconstructed == exactly == found["packed_events"] > 400
    assert found["expected_events"] == found["lost_events"] == 0
    assert len(writes(log)) == 151 * 3


def test_the_first_events_of_each_kind_stay_verbatim(guest):
    calls = raw.records(guest.log("flight"), "SYSCALL", comm="loop")
    bound = [record["a0"] for record in calls if "bind" in record.fields]
    # The event that binds is the 16th, and one more of its kind.
    assert [bound.count(fd) for fd in "3457"] == [VERBATIM + 1, *[VERBATIM] * 2, 1]
    assert raw.records(guest.log("flight"), "PATH", name="/dev/null")


def test_another_file_under_a_descriptor_is_a_new_kind(guest):
    verbatim = [n for n, e in enumerate(writes(guest.log("swapped"))) if not e["reconstructed"]]
    assert verbatim[-VERBATIM:] == [40, 41, 42]


def test_mode_off_is_stock_audit_whatever_is_to_be_packed(guest):
    calls = raw.records(guest.log("off"), "SYSCALL", comm="loop")
    assert len(calls) == 151 * 3 + 3
    assert not any("tid" in record.fields for record in calls)


@pytest.mark.parametrize("name", ["flight", "recorded"])
def test_a_packed_flight_can_be_learned_from(guest, name, tmp_path):
    assert cli.summary(guest.log(name))["packed_events"] > 400
    cli.ellipsis("profile", guest.log(name), "-o", tmp_path / "learned")
    for other, least, most in (("shadow", 440, 456), ("swapped", 0, 0)):
        cli.ellipsis("reconstruct", guest.log(other), "-o", tmp_path / "whole.log")
        reduced = tmp_path / "reduced.log"
        cli.ellipsis("reduce", tmp_path / "whole.log", "-t", tmp_path / "learned", "-o", reduced)
        assert least <= cli.summary(reduced)["expected_events"] <= most


def test_a_deviation_that_repeats_is_packed_and_is_still_one(guest):
    log = guest.log("deviating")
    cli.ellipsis("diff", log)
    found = cli.summary(log)
    assert found["deviations"]["argument"] == 100
    assert len(raw.ours(log, "deviation", reason="argument")) == VERBATIM
    odd = writes(log, a0=6)
    assert [event["reconstructed"] for event in odd] == [False] * 3 + [True] * 97
    assert not any(event["expected"] for event in odd)


def test_a_busy_thread_takes_up_a_template_that_comes_later(guest):
    [before] = threads(guest.said("before")[1])
    assert before["template"] == "-"
    first, second = cli.bound_threads(guest.log("late"))
    assert (first["template"], second["template"]) == (None, "loop")
    assert second["expected_events"] > 150
    assert len(writes(guest.log("late"))) == 300


def test_an_idle_thread_gives_its_ring_back_while_it_sleeps(guest):
    assert len(threads(guest.said("busy")[1])) == 20
    assert threads(guest.said("idle")[1]) == []
    assert len(raw.ours(guest.log("idle"), "thread", op="unbind", comm="busy")) == 20
    assert accounts(guest.log("idle"))["lost_events"] == 0


def test_a_crowd_cannot_keep_the_autopilot_from_binding(guest):
    assert len(threads(guest.said("crowd")[1])) == MOST_BUSY
    found = cli.summary(guest.log("crowded"))
    pilots = {t["exe"]: t for t in found["threads"] if t["comm"] == "loop" and t["bind"]}
    assert pilots["/tmp/other"]["packed_events"] > 270
    assert pilots[SCRIPTED]["expected_events"] > 290
    assert found["lost_events"] == 0


def test_a_log_that_is_complete_is_the_same_under_overload_as_under_off(guest):
    def shapes(log):
        """Runs end where the worker happens to look, and a trial begins with its own settings."""
        calls = [r for r in raw.records(log) if r.has(comm="loop") or r.has(ellipsis="deviation")]
        return [(r.type, list(r.fields), r.fields.get("a0"), r.fields.get("seq")) for r in calls]

    assert shapes(guest.log("calm-overload")) == shapes(guest.log("calm-off"))
    assert len(writes(guest.log("calm-overload"), a0=6, reconstructed=False)) == 100
    assert raw.ours(guest.log("calm-overload"), "state")[-1].has(version="1")
