"""Finds which of the audit log's flights a flight log is from, or that it is from none."""

from dataclasses import replace
from pathlib import PurePosixPath

import numpy as np

from ..tables._database import Database
from . import _alignment, _standing
from ._alignment import START_UP, Alignment, Fit
from ._recording import FlightLog, Recording
from ._seen import HELD, Pilot, Writing
from ._standing import Standing

_ON_TIME, _TIE, _LONGEST_UPTIME = 2.0, 0.5, 86_400.0
_NOWHERE = (
    "Nothing places it in the audit log's time. It is from another flight, or from a time that"
    " the audit log lacks, or a clock is wrong."
)


def _named_so(log: FlightLog, writing: Writing) -> bool:
    """Also with a compressor's suffix."""
    name = PurePosixPath(writing.path or "/").name.lower()
    return bool(name) and name in (log.path.name.lower(), log.path.stem.lower())


def _merit(log: FlightLog, writing: Writing, fit: Fit) -> tuple[bool, bool, bool, float] | None:
    """How well a writing explains the file. None if nothing shows that it is this file's."""
    recording, pilot = log.recordings[0], writing.pilot
    exact = writing.opened is not None and bool(writing.sizes.sum() == log.size)
    if fit.objection or (
        _standing.mistimed(recording, writing, fit) and not (exact and fit.judged)
    ):
        return None
    started, begun = _alignment.by_exec(recording, pilot), writing.calls[0]["steady"]
    opened_then = started and abs(started.at(recording.first) - begun) < START_UP
    ahead = abs(_standing.clock_ahead(recording, pilot, fit.alignment))
    on_time, named = recording.gps_zero is not None and ahead < _ON_TIME, _named_so(log, writing)
    if not (exact or named or fit.judged or opened_then or on_time):
        return None
    return exact, bool(fit.judged), named, -(ahead + fit.lag)


def _overlap(first: float, last: float, since: float, until: float) -> bool:
    return first <= until and last >= since


def _by_clocks(recording: Recording, pilot: Pilot) -> Alignment | None:
    """Where it belongs in that process's time, if it is that process's."""
    utc, started = _alignment.by_utc(recording, pilot), _alignment.by_exec(recording, pilot)
    if utc and not _alignment.agree(recording, pilot, utc):
        return None
    return started or utc


def _meanwhile(recording: Recording, pilot: Pilot, place: Alignment) -> list[Writing]:
    """The autopilot writes one log at a time, so each is this one or shows that it is not."""
    first, last = place.at(recording.first), place.at(recording.last)
    margin = min(place.error, (last - first) / 2)
    return [
        writing
        for writing in (pilot.writings if recording.stamps else ())
        if _overlap(first + margin, last - margin, *(writing.calls[i]["steady"] for i in (0, -1)))
    ]


def _would_show(recording: Recording, pilot: Pilot, place: Alignment) -> bool:
    """Whether the audit log would have seen the file opened, had it been this process's."""
    opens = [writing.opened for writing in pilot.writings if writing.opened is not None]
    if recording.stamps is None or not opens:
        return False
    if any(writing.opened is not None for writing in _meanwhile(recording, pilot, place)):
        return True
    first = place.at(recording.first)
    around = max(first - START_UP, pilot.first), first + place.error
    if any(_overlap(*around, since, until) for _, since, until in pilot.holes):
        return False
    return pilot.first <= first <= (pilot.ended or max(pilot.last - HELD, *opens))


def _may_be_unseen(recording: Recording, pilot: Pilot) -> bool:
    """Whether that process can have had this flight before or after the audit log."""
    utc, place = _alignment.by_utc(recording, pilot), _by_clocks(recording, pilot)
    if utc and utc.method == "GPS" and pilot.keeps_time:
        booted = -_ON_TIME if pilot.clock.monotonic else pilot.first - _LONGEST_UPTIME
        started_then = pilot.executed is not None or booted <= utc.zero <= pilot.first + _ON_TIME
        if not (place and started_then):
            return False
    elif recording.stamps is None or not pilot.writings:
        return True
    else:
        place = _alignment.by_exec(recording, pilot)
    if place and pilot.ended is not None and place.at(recording.first) > pilot.ended:
        return False
    return not (place and _would_show(recording, pilot, place))


def _unvouched(recording: Recording, pilot: Pilot, place: Alignment) -> Standing:
    detail, short = "The audit log has no write that could vouch for it.", 0.0
    if recording.system is not None:
        detail = f"It is a ground station's log of system {recording.system}, which the audit log"
        detail += " cannot vouch for."
    for writing in _meanwhile(recording, pilot, place):
        short = writing.calls[-1]["steady"] - place.at(recording.last)
    if short > HELD:
        detail += f" It may be cut: the autopilot wrote on for {short:,.0f} s after its end."
    return Standing("unproven", detail + place.told, recording, pilot, place, suspect=short > HELD)


def _without_writes(log: FlightLog, pilots: list[Pilot]) -> list[Standing]:
    """Each start of a vehicle goes to one process, and each process takes one vehicle."""
    found = []
    for recording in log.recordings:
        for pilot in pilots:
            place, utc = _by_clocks(recording, pilot), _alignment.by_utc(recording, pilot)
            if not place or _would_show(recording, pilot, place):
                continue
            first, last = place.at(recording.first), place.at(recording.last)
            outlives = pilot.ended is not None and last > pilot.ended + START_UP + place.error
            if _overlap(first, last, pilot.first, pilot.last) and not outlives:
                miss = abs(utc.zero - place.zero) if utc and place.method == "exec" else np.inf
                found.append((miss, recording, pilot, place))

    taken: list[Standing] = []
    found.sort(key=lambda one: one[0])
    while found:
        (miss, recording, pilot, place), *found = found
        if any(m <= miss + _TIE and (r is recording or p is pilot) for m, r, p, _ in found):
            detail = "Several vehicles or starts fit its time, and nothing tells which it is."
            return taken or [Standing("unaligned", detail, recording)]
        taken.append(_unvouched(recording, pilot, place))
        found = [one for one in found if one[1] is not recording and one[2] is not pilot]
    order = {id(recording): number for number, recording in enumerate(log.recordings)}
    return sorted(taken, key=lambda standing: order[id(standing.recording)])


def _refuted(database: Database, log: FlightLog, fits: list[tuple[Writing, Fit]]) -> Standing:
    """By the writing that it most claims to be."""
    writing, fit = max(
        fits, key=lambda one: (_named_so(log, one[0]), -abs(one[0].sizes.sum() - log.size))
    )
    written, cited = writing.sizes.sum(), writing.calls[0]
    why = f"it has {log.size:,} bytes where the autopilot wrote {written:,.0f}, and "
    why *= bool(written != log.size and writing.counted == len(writing.sizes) > 0)
    why += fit.objection or "its time is not that of the writes"
    found = Standing(
        "foreign", "", log.recordings[0], writing.pilot, None, writing.path, cited, True
    )
    if not (_named_so(log, writing) or written == log.size):
        return replace(found, detail=f"It is from another flight, or was replaced: {why}.")
    if other := next(filter(_standing.deed, writing.others(database)), None):
        why, cited = f"{other['who']} {_standing.deed(other)}, and {why}", other
    detail = f"It was replaced, or is from another flight: {why}."
    return replace(found, status="replaced", detail=detail, cited=cited)


def standings(database: Database, log: FlightLog, pilots: list[Pilot]) -> list[Standing]:
    """One, but for a .tlog that has several of the audit log's flights."""
    recording = log.recordings[0]
    writings = [writing for pilot in pilots for writing in pilot.writings]
    fits = [(w, fit) for w in writings if (fit := _alignment.fit(recording, w, log))]
    if merits := [(merit, w, fit) for w, fit in fits if (merit := _merit(log, w, fit))]:
        _, writing, fit = max(merits, key=lambda one: one[0])
        return [_standing.of(log, writing, fit, list(writing.others(database)))]
    if placed := _without_writes(log, pilots):
        return placed

    detail = "It is from another flight: its time is not the audit log's."
    found = Standing("foreign", detail, recording, suspect=True)
    if refuting := [(writing, fit) for writing, fit in fits if writing.opened is not None]:
        found = _refuted(database, log, refuting)
    unseen = not pilots or any(_may_be_unseen(r, p) for r in log.recordings for p in pilots)
    if unseen and found.status == "foreign":
        return [Standing("unaligned", _NOWHERE, recording)]
    return [found]
