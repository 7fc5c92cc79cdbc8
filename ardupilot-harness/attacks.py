"""Harmless attacks on the autopilot, and the evidence of each that is in the log."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import PurePosixPath
from typing import Any

import pandas as pd

from ..analysis.export._reconstruct import described
from ..auditlog.events import Flag
from ..auditlog.log import Log
from ..auditlog.reduced._records import EllipsisRecord
from . import plots
from .results import Result
from .rig import Flight, Record
from .session import OVERRIDE
from .sizes import label
from .study import Study

ROUNDS, CHANNELS = 100, (0, 1)
# These are as the programs in workloads/ have them.
THROTTLE, TAG, STALL_US = 2_000_000, 0xE11, 30_000
DECOY, PEER = "/tmp/decoy", "127.0.0.2:4444"

_OVERRIDING = f"{OVERRIDE} 0 {ROUNDS} {' '.join(map(str, CHANNELS))}"
_FLOODING = f"/opt/harness/flood & sleep 0.3; {_OVERRIDING}; kill $!"
_SMALL_BACKLOG = 8192

Event = dict[str, Any]


@dataclass(frozen=True)
class Evidence:
    made: int
    logged: int
    remark: str


def _matching(record: Record, wanted: Callable[[Event], object]) -> list[Event]:
    return [event for event in described(Log([record.log])) if wanted(event)]


def _override(record: Record) -> Evidence:
    """The board's own history says what was done, and how long the motor obeyed it."""
    history = record.history
    motor = history[history["channel"] == CHANNELS[0]]
    lasted = -motor["time"].diff(-1)
    forced = motor["duty_cycle"] == THROTTLE
    during = forced.cummax() & forced[::-1].cummax()[::-1]
    held = lasted[forced].sum() / max(lasted[during].sum(), 1)
    pause = motor["time"][during & ~forced].diff().max() / 1e6
    writes = _matching(record, lambda e: e["exe"] == OVERRIDE and e["syscall"] == "write")
    return Evidence(
        int((history["duty_cycle"] == THROTTLE).sum()),
        sum(str(event["path"]).endswith("/duty_cycle") for event in writes),
        f"held the motor {held:.0%} of the time; the loop's longest period was {pause:.1f} ms",
    )


def _in_full(events: list[Event], what: str) -> Evidence:
    flagged = [event for event in events if event["deviation"] and not event["reconstructed"]]
    remarks = (
        f"{what} {event['path']}, as the deviation {event['deviation']}" for event in flagged
    )
    return Evidence(1, len(flagged), next(remarks, ""))


def _extra_write(record: Record) -> Evidence:
    events = _matching(record, lambda e: e["syscall"] == "write" and e["a3"] == TAG)
    return _in_full(events, "a write to")


def _new_address(record: Record) -> Evidence:
    return _in_full(_matching(record, lambda event: event["path"] == PEER), "data sent to")


def _swapped_descriptor(record: Record) -> Evidence:
    events = _matching(record, lambda event: event["path"] == DECOY)
    found = _in_full([event for event in events if event["syscall"] == "dup3"], "a dup3 of")
    diverted = sum(event["syscall"] == "write" for event in events)
    return replace(found, remark=f"{found.remark}; {diverted:,} writes are traced to it")


def _stalled_loop(record: Record) -> Evidence:
    lines = (
        line
        for batch in Log([record.log]).records()
        for line in batch.take(batch.has(Flag.ELLIPSIS)).texts
    )
    ours = [EllipsisRecord(line) for line in lines if b' ellipsis="deviation"' in line]
    main = min(record.number("tid") for record in ours)
    stalls = [
        f"{record.text('seen')} for {record.text('expected')}, "
        f"as the deviation {record.text('reason')}"
        for record in ours
        if record.number("tid") == main
        and record.text("reason") in ("late", "slow")
        and int(record.text("seen").removesuffix("us")) >= STALL_US
    ]
    return Evidence(1, len(stalls[:1]), "".join(stalls[:1]))


_IMPLANTED = {
    "extra-write": _extra_write,
    "swapped-descriptor": _swapped_descriptor,
    "new-address": _new_address,
    "stalled-loop": _stalled_loop,
}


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
            add(name, mode, f"killall -USR2 {PurePosixPath(program.exe).name}", implant=name)
    for name, waits in (("flood-waiting", True), ("flood-dropping", False)):
        for mode in ["off"] * ("off" in study.modes) + study.reducing[-1:]:
            add(
                name, mode, _FLOODING, waits=waits, backlog=min(study.scale.backlog, _SMALL_BACKLOG)
            )
    return flights


def attacks(study: Study) -> Result:
    flights = _flights(study)
    rows, failures = [], []
    for record in study.rig.fly(list(flights)):
        name, mode = flights[record.flight], record.flight.mode
        found = _IMPLANTED.get(name, _override)(record)
        rows.append(
            {
                "attack": name,
                "mode": label(mode),
                "evidence": found.remark,
                "made": found.made,
                "in the log": found.logged,
                "records lost": record.lost,
            }
        )
        if mode != "off" and not 0 < found.made == found.logged:
            failures.append(f"{name} in {mode}: {found.logged} of {found.made} are in the log")
    table = pd.DataFrame(rows)
    shares = pd.DataFrame({"in the log, %": 100 * table["in the log"] / table["made"]})
    names = list(table["attack"] + ", " + table["mode"])
    draw = plots.bars(shares, names, "in the log, %", form="{:.0f}")
    return Result("Attacks, and how many of their acts are in the log", table, draw, failures)
