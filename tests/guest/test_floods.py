"""Promise 1: no task can make another's events be lost, and whoever floods is the one to pay."""

import csv
import re
from collections import Counter

import pytest

from support import cli, raw
from support.guest import SCRIPTED, Guest, machine, native, scripted, size, trial

pytestmark = pytest.mark.needs(flavour="default", why="the checkers leave no time for a loop")

TEMPLATE = "write a0=3 times=1..14\nopenat times=0..1 full\nclose times=0..1 full"
ITERATIONS, INTRUSIONS, SAMPLES = size(240, 160, on_debian=160), 200, 40
AUTOPILOT = scripted("period:2500", *["39*w:3x14", "w:3x14,peek"] * (ITERATIONS // 40))
AUTOPILOT_EVENTS = 14 * ITERATIONS + 2 * (ITERATIONS // 40)
INTRUDER = f"/tmp/intruder priority:0 period:2000 '{INTRUSIONS}*w:5'"
# A real-time thread that is too quiet to get a ring, and so has only the backlog.
SENSOR = f"/tmp/sensor priority:9 '{SAMPLES}*peek'"

AHEAD_OF_AUDITD = "priority:-17"
# A real-time flood leaves the CPU some time, or nothing else could run on this one.
BURSTS = "priority:5 period:5000 '100000*{}'"
FLOODS = {
    "writes": f"/tmp/flood {AHEAD_OF_AUDITD} w:4x100000000",
    "opens": f"/tmp/flood {AHEAD_OF_AUDITD} peekx100000000",
    "processes": f"/tmp/flood {AHEAD_OF_AUDITD} broodx100000000",
    "real-time-writes": f"/tmp/flood {BURSTS.format('w:4x100')}",
    "real-time-opens": f"/tmp/flood {BURSTS.format('peekx40')}",
    "real-time-processes": f"/tmp/flood {BURSTS.format('broodx6')}",
    "bound-opens": f"/tmp/bound {BURSTS.format('peekx100')}",
    "bound-writes": f"/tmp/bound {BURSTS.format('w:4x200')}",
    "bound-ordinary": f"/tmp/bound {AHEAD_OF_AUDITD} peekx100000000",
}
LOSING = {"real-time-opens": "flood", "real-time-processes": "flood", "bound-opens": "bound"}
UNDER_ALL = ("writes", "opens", "real-time-opens")
SETTLED = """until auditctl -s | grep -qx 'backlog 0'; do sleep 0.2; done; sleep 0.3
    auditctl --ellipsis-status"""
PROGRAMS = ("flood", "bound", "intruder", "sensor")


def flooded(name, flood, fault=":", pack="overload"):
    command = f"""{flood} >/dev/null & flood=$!; sleep 0.25
        {INTRUDER} >/dev/null & others=$!; {SENSOR} >/dev/null & others="$others $!"
        ({fault}) & others="$others $!"
        {AUTOPILOT}; wait $others; kill $flood; wait; {SETTLED}"""
    return trial(name, command, templates="templates", rules="floods.rules", pack=pack)


@pytest.fixture(scope="module")
def guest(request, tmp_path_factory):
    guest = Guest(machine(request.config), tmp_path_factory.mktemp("floods"))
    guest.write("templates/loop.tpl", guest.template(TEMPLATE))
    guest.write("templates/bound.tpl", guest.template("write a0=3", "bound", "/tmp/bound"))
    programs = SCRIPTED, "/tmp/holder", *(f"/tmp/{name}" for name in PROGRAMS)
    rule = f"-a always,exit {native()} -S write,openat,close"
    guest.write("floods.rules", "".join(f"{rule} -F exe={exe} -k loop\n" for exe in programs))
    stall = "kill -STOP $(pidof auditd); sleep 0.4; kill -CONT $(pidof auditd)"
    return guest.run(
        [
            *(flooded(name, flood) for name, flood in FLOODS.items()),
            *(flooded(f"{name}-all", FLOODS[name], pack="all") for name in UNDER_ALL),
            flooded("stall", FLOODS["opens"], stall),
            flooded("real-time-stall", FLOODS["real-time-opens"], stall),
            trial("holder", f"/tmp/holder 100; {SETTLED}", templates=None, rules="floods.rules"),
            flooded("off", FLOODS["writes"], pack="off"),
        ],
        prologue=f"""for name in {" ".join(PROGRAMS)}; do cp {SCRIPTED} /tmp/$name; done
            auditctl -f 0 -b 2000 --backlog_wait_time 0""",
        epilogue="attempt doctor auditctl --ellipsis-doctor",
    )


ALL = [*FLOODS, *(f"{name}-all" for name in UNDER_ALL), "stall", "real-time-stall"]
LOSING |= {"real-time-opens-all": "flood", "real-time-stall": "flood"}


@pytest.fixture(scope="module")
def found(guest):
    return {name: cli.summary(guest.log(name)) for name in (*ALL, "holder", "off")}


def events_by_program(log):
    question = "SELECT exe, count(*) AS n FROM events WHERE comm = 'loop' GROUP BY exe"
    rows = cli.ellipsis("query", log, question, "--format", "csv").out.splitlines()[1:]
    return Counter({exe: int(count) for exe, count in csv.reader(rows)})


def growth(guest, name, counter):
    names = [*ALL, "holder", "off"]
    index = names.index(name)
    return guest.audit(name)[counter] - (guest.audit(names[index - 1])[counter] if index else 0)


@pytest.mark.parametrize("name", ALL)
def test_everyone_else_keeps_every_event_and_every_deadline(guest, found, name):
    events = events_by_program(guest.log(name))
    assert (events["/tmp/intruder"], events["/tmp/sensor"]) == (INTRUSIONS, 2 * SAMPLES)
    assert events[SCRIPTED] == AUTOPILOT_EVENTS
    assert guest.audit(name)["overrun_us"] == guest.audit(name)["backlog_wait_time_actual"] == 0
    assert guest.never_waited(name)
    assert found[name]["boots"][0]["missing_serials"] == 0


def test_without_packing_the_same_flood_costs_the_intruder_events(guest):
    """How many depends on the kernel: most on ours, and a third on Debian's 6.1."""
    events = events_by_program(guest.log("off"))
    assert events["/tmp/intruder"] < size(0.5, 0.5, on_debian=0.8) * INTRUSIONS
    assert events[SCRIPTED] == AUTOPILOT_EVENTS


@pytest.mark.parametrize("name", ["writes", "real-time-writes", "bound-writes", "writes-all"])
def test_a_flood_that_can_be_packed_is(guest, found, name):
    flooding = [t for t in found[name]["threads"] if t["exe"] in ("/tmp/flood", "/tmp/bound")]
    assert sum(t["packed_events"] for t in flooding) > 5000
    assert not any(t["expected_events"] for t in flooding)
    assert found[name]["lost_events"] == growth(guest, name, "lost") == 0
    assert raw.ours(guest.log(name), "state")[-1].has(version="3")


@pytest.mark.parametrize("name", ["opens", "processes", "bound-ordinary", "opens-all", "stall"])
def test_an_ordinary_task_waits_and_loses_nothing(guest, found, name):
    assert growth(guest, name, "waited_events") > 0
    assert found[name]["lost_events"] == growth(guest, name, "lost") == 0


@pytest.mark.parametrize("name", LOSING)
def test_a_real_time_task_loses_its_own_and_each_is_counted_against_its_name(guest, found, name):
    [loser] = found[name]["losers"]
    assert (loser["exe"], loser["comm"]) == (f"/tmp/{LOSING[name]}", "loop")
    assert loser["lost_events"] == growth(guest, name, "refused_events") > 0
    assert loser["lost_events"] == found[name]["lost_events"] == growth(guest, name, "lost")


def test_status_and_the_doctor_name_the_losers(guest):
    assert re.search(r'\nrefused lost=\d+ .* thread="loop" exe="/tmp/bound"\n', guest.out("off"))
    assert "loop (/tmp/flood, last as pid " in guest.said("doctor")[1]
    assert "pack is off" in guest.said("doctor")[1]


def test_a_task_stops_waiting_when_a_real_time_one_needs_what_it_holds(guest, found):
    assert growth(guest, "holder", "waited_events") > 10
    assert guest.audit("holder")["longest_lock_us"] < 1000
    assert found["holder"]["lost_events"] == 0
