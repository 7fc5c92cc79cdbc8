"""Says whether a flight log is the one that the audit log saw written. Doubt is no accusation."""

from dataclasses import dataclass, replace
from pathlib import PurePosixPath
from typing import Literal

import numpy as np

from ..tables._database import Database
from . import _alignment
from ._alignment import CHUNK, START_UP, Alignment, Fit
from ._recording import FlightLog, Recording
from ._seen import Pilot, Row, Writing

Status = Literal["whole", "cut", "replaced", "foreign", "unproven", "unaligned"]

_WRITE_BACK, _SYNC = 35.0, 2.0
"""The longest that data waits for the card: with Linux alone, and with a logger that syncs."""
_TORN = 255
"""So much at the end that is no message can be a part of one."""
_HELD = 10.0
"""A write can reach the audit log so long after it is made."""
_OTHER_DAY, _LONGEST_UPTIME = 60.0, 86_400.0
_BY = {
    "exec": "It is aligned by the autopilot's start.",
    "open": "It is aligned by its open.",
    "GPS": "It is aligned by GPS time, which takes the board's clock to be right.",
    "station": "It is aligned by the ground station's clock, taken to agree with the board's.",
}


@dataclass(frozen=True)
class Standing:
    status: Status
    detail: str
    recording: Recording
    pilot: Pilot | None = None
    alignment: Alignment | None = None
    path: str | None = None
    """Its name on the board."""
    cited: Row | None = None
    """What in the audit log shows it."""
    suspect: bool = False
    """Whether something about it looks wrong, proven or not."""


def _named_so(log: FlightLog, writing: Writing) -> bool:
    """Also with a compressor's suffix."""
    name = PurePosixPath(writing.path or "/").name.lower()
    return bool(name) and name in (log.path.name.lower(), log.path.stem.lower())


def _clock_ahead(recording: Recording, pilot: Pilot, alignment: Alignment) -> float:
    """The board's, of GPS time."""
    utc = _alignment.by_utc(recording, pilot)
    return alignment.zero + alignment.step[1] - utc.zero if utc and utc.method == "GPS" else 0.0


def _unsynced(log: FlightLog, writing: Writing, ends: np.ndarray) -> bool:
    """Whether a power cut can have taken what the file lacks."""
    first = int(np.searchsorted(ends, log.length, "right"))
    if first < writing.synced or (writing.closed is not None and not writing.pilot.killed):
        return False
    lived = writing.pilot.log_ends - writing.times[first]
    if len(ends) - first <= 2:
        return bool(lived < _WRITE_BACK)
    return bool(lived < _SYNC and log.length > 0.9 * ends[-1])


def _copied_early(log: FlightLog, writing: Writing, ends: np.ndarray, other: Row) -> bool:
    """Whether that process read the file while it had this length."""
    if other["action"] not in ("open", "read") or other["boot"] != writing.pilot.boot:
        return False
    clock, then = writing.pilot.clock, np.flatnonzero(ends[:-1] == log.length)
    first, last = clock.readings(other["first"])[0], clock.readings(other["last"])[1]
    return any(first <= writing.times[i + 1] and last >= writing.times[i] for i in then)


def _deed(other: Row) -> str | None:
    syscall = other["syscall"] or ""
    if other["action"] in ("write", "map-to-write") or syscall == "fallocate":
        return "wrote to it"
    if syscall.startswith("rename") and other["named"]:
        return "renamed another file over it"
    return "truncated it" if "truncate" in syscall else None


def _shorter(
    log: FlightLog, writing: Writing, fit: Fit, others: list[Row]
) -> tuple[Status, str, Row | None]:
    ends = fit.before + np.cumsum(writing.sizes)
    lacks = f"It has {log.length:,} of the {ends[-1]:,.0f} bytes that the autopilot wrote"
    seconds = writing.times[-1] - writing.times[np.searchsorted(ends, log.length, "right")]
    lacks += f", and lacks the last {seconds:,.1f} s" * bool(seconds >= 0.1)
    for other in others:
        if deed := _deed(other) or (other["action"] == "open-to-write" and "opened it to write"):
            return "cut", f"It was cut. {lacks}: {other['who']} {deed}.", other
    for other in others:
        if _copied_early(log, writing, ends, other):
            return "unproven", f"{lacks}: it may be the copy that {other['who']} took then.", other
    if _unsynced(log, writing, ends):
        return "unproven", f"{lacks}. The audit log ends there too, as after a loss of power.", None
    return "cut", f"It was cut. {lacks}.", None


def _longer(log: FlightLog, writing: Writing, fit: Fit, written: float) -> tuple[Status, str]:
    recording = log.recordings[0]
    vouched = f"The audit log saw {written - fit.before:,.0f} of its {log.size:,} bytes written"
    if writing.blind:
        return "unproven", f"{vouched}: {writing.blind[1]}."
    if not _alignment.keeps_pace(writing):
        return "unproven", f"{vouched}, in no write of a logger's size."
    assert recording.stamps
    due = fit.alignment.at(float(recording.stamps.after(np.array(written + CHUNK))))
    if writing.opened is not None and (writing.closed or due < writing.pilot.last - _HELD):
        extra = f"the autopilot wrote {written:,.0f} bytes, and it has {log.size:,}"
        return "replaced", f"It was extended or replaced: {extra}."
    return "unproven", f"{vouched}, and {'begins late' if fit.before else 'ends before the rest'}."


def _of_writing(database: Database, log: FlightLog, writing: Writing, fit: Fit) -> Standing:
    recording, pilot = log.recordings[0], writing.pilot
    written, others = fit.before + float(writing.sizes.sum()), list(writing.others(database))
    meddler = next((other for other in others if _deed(other)), None)
    ahead, cited = _clock_ahead(recording, pilot, fit.alignment), None
    mistimed = pilot.keeps_time and abs(ahead) > _OTHER_DAY
    status: Status = "unproven"
    if meddler and _deed(meddler) != "truncated it":
        status, cited = "replaced", meddler
        detail = f"It was altered or replaced: {meddler['who']} {_deed(meddler)}."
    elif log.length < written and (log.size != written or log.size - log.length > _TORN):
        status, detail, cited = _shorter(log, writing, fit, others)
    elif log.size > written:
        status, detail = _longer(log, writing, fit, written)
    elif meddler:
        detail, cited = f"It has its length, though {meddler['who']} truncated it.", meddler
    elif writing.opened is None:
        detail = f"The audit log begins after its first {fit.before:,.0f} bytes. The rest fit."
    elif log.skipped or log.length < log.size:
        detail = "It has the length that the autopilot wrote, but is damaged."
    elif mistimed:
        detail = "It fits the writes, but not the time to which the autopilot set the clock."
    elif fit.doubt:
        detail = f"It has the length that the autopilot wrote, but {fit.doubt}."
    else:
        status, count = "whole", len(writing.sizes)
        detail = f"Its {log.size:,} bytes are those of {count:,} write{'s' * (count != 1)}"
        detail += ", in length and in timing." if fit.judged else ", in length."
    if fit.doubt and status == "unproven" and fit.doubt not in detail:
        detail += f" Also, {fit.doubt}."
    if status != "replaced":
        detail = f"{detail} {_BY.get(fit.alignment.method, '')}".strip()
        if abs(ahead) > _SYNC:
            detail += f" The board's clock is {ahead:+,.1f} s from its GPS time."
    cited = cited or writing.calls[0]
    damaged = log.skipped or log.length < log.size or log.length < written
    suspect = status in ("cut", "replaced") or bool(meddler or damaged or fit.doubt or mistimed)
    return Standing(status, detail, recording, pilot, fit.alignment, writing.path, cited, suspect)


def _merit(log: FlightLog, writing: Writing, fit: Fit) -> tuple[bool, bool, bool, float] | None:
    """How well a writing explains the file. None if nothing shows that it is this file's."""
    recording, pilot = log.recordings[0], writing.pilot
    exact, named = fit.before + writing.sizes.sum() == log.size, _named_so(log, writing)
    ahead = abs(_clock_ahead(recording, pilot, fit.alignment))
    if fit.objection or (pilot.keeps_time and ahead > _OTHER_DAY and not (exact and fit.judged)):
        return None
    started = _alignment.by_exec(recording, pilot)
    opened_then = (
        started and abs(started.at(recording.first) - writing.calls[0]["steady"]) < START_UP
    )
    on_time = recording.gps_zero is not None and ahead < _SYNC
    if not (exact or named or fit.judged or opened_then or on_time):
        return None
    return bool(exact), bool(fit.judged), named, -(ahead + fit.lag)


def _overlap(first: float, last: float, since: float, until: float) -> bool:
    return first <= until and last >= since


def _by_clocks(recording: Recording, pilot: Pilot) -> Alignment | None:
    """Where it belongs in that process's time, if it is that process's."""
    utc, started = _alignment.by_utc(recording, pilot), _alignment.by_exec(recording, pilot)
    if utc and not _alignment.agree(recording, pilot, utc):
        return None
    return started or utc


def _would_show(recording: Recording, pilot: Pilot, place: Alignment) -> bool:
    """Whether the audit log would have seen the file opened, had it been this process's."""
    opens = [writing for writing in pilot.writings if writing.opened is not None]
    if recording.stamps is None or not opens:
        return False
    first, last = place.at(recording.first), place.at(recording.last)
    margin = min(place.error, (last - first) / 2)
    # The autopilot writes one log at a time.
    spans = ((w.calls[0]["steady"], w.calls[-1]["steady"]) for w in opens)
    if any(_overlap(first + margin, last - margin, *span) for span in spans):
        return True
    around = first - START_UP, first + place.error
    hidden = any(_overlap(*around, since, until) for _, since, until in pilot.holes)
    return not hidden and pilot.first <= first <= pilot.last - _HELD


def _may_be_unseen(recording: Recording, pilot: Pilot) -> bool:
    """Whether that process can have had this flight before or after the audit log."""
    utc, place = _alignment.by_utc(recording, pilot), _by_clocks(recording, pilot)
    if utc and utc.method == "GPS" and pilot.keeps_time:
        booted = 0 if pilot.clock.monotonic else pilot.first - _LONGEST_UPTIME
        if not place or (pilot.executed is None and not booted <= utc.zero <= pilot.first + _SYNC):
            return False
    elif recording.stamps is None or not pilot.writings:
        return True
    else:
        place = _alignment.by_exec(recording, pilot)
    if place and pilot.ended is not None and place.at(recording.first) > pilot.ended:
        return False
    return not (place and _would_show(recording, pilot, place))


def _without_writes(log: FlightLog, pilots: list[Pilot]) -> list[Standing]:
    """Each start of a vehicle goes to one process, and each process takes one vehicle."""
    found = []
    for recording in log.recordings:
        for pilot in pilots:
            place, utc = _by_clocks(recording, pilot), _alignment.by_utc(recording, pilot)
            if not place or _would_show(recording, pilot, place):
                continue
            first, last = place.at(recording.first), place.at(recording.last)
            if pilot.ended is not None and last > pilot.ended + START_UP + place.error:
                continue
            if _overlap(first, last, pilot.first, pilot.last):
                miss = abs(utc.zero - place.zero) if utc and place.method == "exec" else np.inf
                found.append((miss, recording, pilot, place))

    taken: list[Standing] = []
    for miss, recording, pilot, place in sorted(found, key=lambda one: one[0]):
        if any(s.recording is recording or s.pilot is pilot for s in taken):
            continue
        rivals = [m for m, r, p, _ in found if (r is recording) != (p is pilot) and m >= miss]
        if any(other <= miss + _SYNC / 4 for other in rivals):
            detail = "Several vehicles or starts fit its time, and nothing tells which it is."
            return taken or [Standing("unaligned", detail, recording)]
        detail = "The audit log has no write to it that could vouch for it."
        if recording.system is not None:
            detail = f"It is a ground station's log of system {recording.system}, which the"
            detail += " audit log cannot vouch for."
        taken.append(Standing("unproven", f"{detail} {_BY[place.method]}", recording, pilot, place))
    return sorted(taken, key=lambda standing: pilots.index(standing.pilot))  # type: ignore


def standings(database: Database, log: FlightLog, pilots: list[Pilot]) -> list[Standing]:
    """One, but for a .tlog that has several of the audit log's flights."""
    recording = log.recordings[0]
    writings = [writing for pilot in pilots for writing in pilot.writings]
    fits = [(w, fit) for w in writings if (fit := _alignment.fit(recording, w, log.length))]
    if merits := [(merit, w, fit) for w, fit in fits if (merit := _merit(log, w, fit))]:
        _, writing, fit = max(merits, key=lambda one: one[0])
        return [_of_writing(database, log, writing, fit)]
    if placed := _without_writes(log, pilots):
        return placed

    other = Standing("foreign", "It is from another flight: its time is not this log's.", recording)
    if refuted := [(w, fit) for w, fit in fits if w.opened is not None]:
        writing, fit = max(
            refuted, key=lambda one: (_named_so(log, one[0]), -abs(one[0].sizes.sum() - log.size))
        )
        written = writing.sizes.sum()
        why = f"it has {log.size:,} bytes where the autopilot wrote {written:,.0f}"
        why = f"{why}, and " * bool(written != log.size and not writing.blind)
        why += fit.objection or "its time is not that of the writes"
        other = replace(other, pilot=writing.pilot, path=writing.path, cited=writing.calls[0])
        if _named_so(log, writing) or written == log.size:
            detail = f"It was replaced, or is from another flight: {why}."
            return [replace(other, status="replaced", detail=detail)]
        other = replace(other, detail=f"It is from another flight, or was replaced: {why}.")
    if pilots and not any(_may_be_unseen(r, p) for r in log.recordings for p in pilots):
        return [other]
    detail = "Nothing places it in the audit log's time. It is from another flight, or from a time"
    return [
        Standing("unaligned", f"{detail} that the audit log lacks, or a clock is wrong.", recording)
    ]
