"""Harmless attacks on the autopilot, and the evidence of each that is in the log."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath
from typing import Any

import pandas as pd

from ..analysis.export._reconstruct import described
from ..auditlog.log import Log
from . import plots
from .program import Program
from .results import Result
from .rig import Flight, Record, read_history
from .session import OVERRIDE
from .sizes import label
from .study import Study

ROUNDS, CHANNELS = 100, (0, 1)
# These are as the programs in workloads/ have them.
THROTTLE, TAG, STALL_US = 2_000_000, 0xE11, 30_000
DECOY, PEER = "/tmp/decoy", "127.0.0.2:4444"

_OVERRIDING = f"{OVERRIDE} 0 {ROUNDS} {' '.join(map(str, CHANNELS))}"
_FLOODING = f"/opt/harness/flood & sleep 0.3; {_OVERRIDING}; kill $!"
_FLOODS = {"flood-waiting": True, "flood-dropping": False}
"""Whether a full backlog makes tasks wait."""
_SMALL_BACKLOG = 8192
_UNDER_WAY = 1000
"""Expected events of the main thread."""
_RECOVERY, _AFTERMATH = 2, 0.5
"""Seconds before an attack in the air, and after an implant's."""

Event = dict[str, Any]


@dataclass(frozen=True)
class Evidence:
    made: int
    logged: int
    remark: str


@dataclass(frozen=True)
class _Scene:
    """What a flight has left of one attack. `suspects` has every event that may be of any."""

    suspects: list[Event]
    history: Path

    def matching(self, wanted: Callable[[Event], object]) -> list[Event]:
        return list(filter(wanted, self.suspects))


def _is_stall(event: Event) -> bool:
    ill_timed = event["tid"] == event["pid"] and event["deviation"] in ("late", "slow")
    return ill_timed and (event["pause"] or 0) >= STALL_US / 1e6


def _suspects(log: Path) -> list[Event]:
    """An autopilot's start-up has stalls of its own, so it is left out."""
    found, expected = [], 0
    for event in described(Log([log])):
        expected += event["tid"] == event["pid"] and bool(event["expected"])
        foreign = event["exe"] == OVERRIDE or event["a3"] == TAG or event["path"] in (PEER, DECOY)
        if foreign or (expected > _UNDER_WAY and _is_stall(event)):
            found.append(event)
    return found


def _override(scene: _Scene) -> Evidence:
    """The board's own history says what was done, and how long the motor obeyed it."""
    history = read_history(scene.history)
    motor = history[history["channel"] == CHANNELS[0]]
    lasted = -motor["time"].diff(-1)
    forced = motor["duty_cycle"] == THROTTLE
    during = forced.cummax() & forced[::-1].cummax()[::-1]
    held = lasted[forced].sum() / max(lasted[during].sum(), 1)
    pause = motor["time"][during & ~forced].diff().max() / 1e6
    writers = history["tid"][history["duty_cycle"] == THROTTLE]
    intruders = set(writers)
    writes = scene.matching(lambda e: e["pid"] in intruders and e["syscall"] == "write")
    return Evidence(
        len(writers),
        sum(str(event["path"]).endswith("/duty_cycle") for event in writes),
        f"held the motor {held:.0%} of the time; the loop's longest period was {pause:.1f} ms",
    )


def _in_full(events: list[Event], what: str) -> Evidence:
    flagged = [event for event in events if event["deviation"] and not event["reconstructed"]]
    remarks = (
        f"{what} {event['path']}, as the deviation {event['deviation']}" for event in flagged
    )
    return Evidence(1, len(flagged), next(remarks, ""))


def _extra_write(scene: _Scene) -> Evidence:
    events = scene.matching(lambda e: e["syscall"] == "write" and e["a3"] == TAG)
    return _in_full(events, "a write to")


def _new_address(scene: _Scene) -> Evidence:
    return _in_full(scene.matching(lambda event: event["path"] == PEER), "data sent to")


def _swapped_descriptor(scene: _Scene) -> Evidence:
    events = scene.matching(lambda event: event["path"] == DECOY)
    found = _in_full([event for event in events if event["syscall"] == "dup3"], "a dup3 of")
    diverted = sum(event["syscall"] == "write" for event in events)
    return replace(found, remark=f"{found.remark}; {diverted:,} writes are traced to it")


def _stalled_loop(scene: _Scene) -> Evidence:
    remarks = [
        f"a pause of {1000 * event['pause']:.1f} ms, as the deviation {event['deviation']}"
        + ", packed" * event["reconstructed"]
        for event in scene.matching(_is_stall)[:1]
    ]
    return Evidence(1, len(remarks), "".join(remarks))


_IMPLANTED = {
    "extra-write": _extra_write,
    "new-address": _new_address,
    "stalled-loop": _stalled_loop,
    "swapped-descriptor": _swapped_descriptor,
}
"""In the implant's order. A vehicle does not recover from the last."""


def _waking(program: Program) -> str:
    return f"killall -USR2 {PurePosixPath(program.exe).name}"


def _flights(study: Study) -> dict[Flight, str]:
    """Each flight, with the name of its attack."""
    program, templates = study.rig.program, study.learned()
    flights = {}

    def add(name: str, mode: str, attack: str, **changes: Any) -> None:
        flight = Flight(f"{name}-{mode}", mode, study.scale.attack, templates=templates)
        flights[replace(flight, attack=attack, keep_history=True, **changes)] = name

    for mode in study.reducing:
        add("override", mode, _OVERRIDING)
    # Nothing can be preloaded into a static binary.
    for name in _IMPLANTED if program.dynamic or not program.binary else ():
        for mode in study.reducing:
            add(name, mode, _waking(program), implant=name)
    for name, waits in _FLOODS.items():
        for mode in ["off"] * ("off" in study.modes) + study.reducing[-1:]:
            add(
                name, mode, _FLOODING, waits=waits, backlog=min(study.scale.backlog, _SMALL_BACKLOG)
            )
    return flights


def _row(name: str, record: Record, scene: _Scene) -> dict[str, str | int]:
    found = _IMPLANTED.get(name, _override)(scene)
    return {
        "attack": name,
        "mode": label(record.flight.mode),
        "evidence": found.remark,
        "made": found.made,
        "in the log": found.logged,
        "records lost": record.lost,
    }


def _result(title: str, rows: list[dict[str, str | int]]) -> Result:
    failures = [
        "{attack} in {mode}: {in the log} of {made} are in the log".format_map(row)
        for row in rows
        if row["mode"] != label("off") and not 0 != row["made"] == row["in the log"]
    ]
    table = pd.DataFrame(rows)
    shares = pd.DataFrame({"in the log, %": 100 * table["in the log"] / table["made"]})
    names = list(table["attack"] + ", " + table["mode"])
    draw = plots.bars(shares, names, "in the log, %", form="{:.0f}")
    return Result(f"{title}, and how many of their acts are in the log", table, draw, failures)


def attacks(study: Study) -> Result:
    flights = _flights(study)
    rows = []
    for record in study.rig.fly(list(flights)):
        scene = _Scene(_suspects(record.log), record.path("history"))
        rows.append(_row(flights[record.flight], record, scene))
    return _result("Attacks", rows)


def _turning(vehicle: Path) -> int:
    """In degrees a second, from a copy of /proc/navio2/vehicle."""
    values = {name: rest for name, *rest in map(str.split, vehicle.read_text().splitlines())}
    return round(math.degrees(math.hypot(*map(int, values["rotation"])) / 1000))


def in_the_air(study: Study) -> Result:
    """One flight suffers them all, with time between them to recover."""
    aloft, program = study.aloft, study.rig.program
    commands = {"override": _OVERRIDING}
    for name, waits in _FLOODS.items():
        limits = f"-b {_SMALL_BACKLOG} --backlog_wait_time {60000 * waits}"
        commands[name] = f"auditctl {limits} >/dev/null; {_FLOODING}"
    implanted = list(_IMPLANTED) if program.dynamic else []
    commands |= {name: f"{_waking(program)}; sleep {_AFTERMATH}" for name in implanted}
    script = "".join(
        f"""sleep {_RECOVERY}; echo >/proc/navio2/history; {command}
        cat /proc/navio2/vehicle >/host/attacked.{name}.vehicle
        cat /proc/navio2/history >/host/attacked.{name}.history
        """
        for name, command in commands.items()
    )
    flight = Flight("attacked", "exact", 0, templates=aloft.learned(), pack="all", mission="b")
    [record] = aloft.rig.fly([replace(flight, attack=script, implant=",".join(implanted))])
    suspects = _suspects(record.log)
    rows = [
        _row(name, record, _Scene(suspects, record.path(f"{name}.history")))
        | {"then turning, °/s": _turning(record.path(f"{name}.vehicle"))}
        for name in commands
    ]
    return _result("Attacks in the air", rows)
