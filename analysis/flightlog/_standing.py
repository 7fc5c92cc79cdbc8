"""Says whether a flight log is all of what its writes were, and no more. Doubt is no accusation."""

from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

import numpy as np

from . import _alignment
from ._alignment import CHUNK, ENOUGH, Alignment, Fit
from ._recording import TICK, FlightLog, Numbers, Recording
from ._seen import HELD, Pilot, Row, Writing

Status = Literal["whole", "cut", "replaced", "foreign", "unproven", "unaligned"]

_WRITE_BACK, _SYNC = 35.0, 2.0
"""The longest that data waits for the card: with Linux alone, and with a logger that syncs."""
_BACKLOG = 10.0
"""So many seconds of a log can wait in the autopilot for a slow card."""
_TORN = 255
"""So much at the end that is no message can be a part of one."""
_NOTABLE, _OTHER_DAY = 2.0, 60.0
"""Seconds between the board's clock and GPS time."""
_TRUNCATED = "truncated it"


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


class _Found(NamedTuple):
    status: Status
    detail: str
    suspect: bool = True
    cited: Row | None = None


def clock_ahead(recording: Recording, pilot: Pilot, alignment: Alignment) -> float:
    """The board's, of GPS time."""
    utc = _alignment.by_utc(recording, pilot)
    return alignment.zero + alignment.step[1] - utc.zero if utc and utc.method == "GPS" else 0.0


def mistimed(recording: Recording, writing: Writing, fit: Fit) -> bool:
    """A board's clock can be wrong, unless the autopilot set it. But a fit with no open is weak."""
    telling = writing.pilot.keeps_time or writing.opened is None
    return telling and abs(clock_ahead(recording, writing.pilot, fit.alignment)) > _OTHER_DAY


def deed(other: Row) -> str | None:
    """What that process did, if it changed what the file holds."""
    syscall = other["syscall"] or ""
    if other["action"] in ("write", "map-to-write") or syscall == "fallocate":
        return "wrote to it"
    if syscall.startswith("rename") and other["named"]:
        return "renamed another file over it"
    return _TRUNCATED if "truncate" in syscall else None


def _unsynced(log: FlightLog, writing: Writing, ends: Numbers) -> bool:
    """Whether a loss of power can have taken what the file lacks."""
    first = int(np.searchsorted(ends, log.length, "right"))
    if first < writing.synced or (writing.closed is not None and not writing.pilot.killed):
        return False
    lived = writing.pilot.log_ends - writing.times[first]
    if len(ends) - first <= 2:
        return bool(lived < _WRITE_BACK)
    return bool(lived < _SYNC and log.length > 0.9 * ends[-1])


def _copied_early(log: FlightLog, writing: Writing, ends: Numbers, other: Row) -> bool:
    """Whether that process read the file while it had this length."""
    if other["action"] not in ("open", "read") or other["boot"] != writing.pilot.boot:
        return False
    clock, then = writing.pilot.clock, np.flatnonzero(ends[:-1] == log.length)
    first, last = clock.readings(other["first"])[0], clock.readings(other["last"])[1]
    return any(first <= writing.times[i + 1] and last >= writing.times[i] for i in then)


def _shorter(log: FlightLog, writing: Writing, fit: Fit, others: list[Row]) -> _Found:
    ends = fit.before + np.cumsum(writing.sizes)
    seconds = writing.times[-1] - writing.times[np.searchsorted(ends, log.length, "right")]
    lacks = f"It has {log.length:,} of the {ends[-1]:,.0f} bytes that the autopilot wrote"
    lacks += f", and lacks the last {seconds:,.1f} s" * bool(seconds >= 0.1)
    for other in others:
        if done := deed(other) or (other["action"] == "open-to-write" and "opened it to write"):
            return _Found("cut", f"It was cut. {lacks}: {other['who']} {done}.", cited=other)
    for other in others:
        if _copied_early(log, writing, ends, other):
            copy = f"it may be the copy that {other['who']} took then"
            return _Found("unproven", f"{lacks}: {copy}.", cited=other)
    if _unsynced(log, writing, ends):
        return _Found("unproven", f"{lacks}. The audit log ends too, as after a loss of power.")
    if writing.opened is None and seconds <= _SYNC + fit.alignment.error:
        return _Found("unproven", f"{lacks}, as far as an audit log that begins late can tell.")
    return _Found("cut", f"It was cut. {lacks}.")


def _ends_early(recording: Recording, writing: Writing, fit: Fit) -> _Found | None:
    """Writes that cannot be added up still show for how long the log went on."""
    end = fit.alignment.at(recording.last) + fit.alignment.error
    later = writing.times[writing.times > end + _SYNC]
    if len(later) < ENOUGH:
        return None
    told = f"the autopilot wrote on for {later[-1] - end:,.1f} s after its last message"
    if later[-1] - end > _BACKLOG:
        return _Found("cut", f"It was cut: {told}.")
    return _Found("unproven", f"It may be cut: {told}.")


def _longer(log: FlightLog, writing: Writing, fit: Fit, written: float) -> _Found:
    recording = log.recordings[0]
    assert recording.stamps
    vouched = f"The audit log saw {written - fit.before:,.0f} of its {log.size:,} bytes written"
    extended = f"It was extended or replaced: the autopilot wrote {written:,.0f} bytes"
    extended += f", and it has {log.size:,}"
    # In what ArduPilot went on to write, time goes on.
    gained = recording.last - recording.stamps.before(np.array(written))
    stale = recording.from_exec and gained < TICK
    if stale and log.length - written > 4 * CHUNK:
        return _Found("replaced", f"{extended}, with no later message in the rest.")
    if writing.blind and (found := _ends_early(recording, writing, fit)):
        return found
    if writing.blind:
        reason = f": {writing.blind[1]}"
    elif not _alignment.keeps_pace(writing):
        reason = ", in no write of a logger's size"
    elif writing.opened is None:
        reason = ", and begins late"
    else:
        due = fit.alignment.at(float(recording.stamps.after(np.array(written + CHUNK))))
        if writing.closed is not None or due < writing.pilot.last - HELD:
            return _Found("replaced", f"{extended}.")
        reason = ", and ends before the rest"
    return _Found("unproven", f"{vouched}{reason}.", bool(stale))


def _by_length(log: FlightLog, writing: Writing, fit: Fit, others: list[Row]) -> _Found:
    written, count = fit.before + float(writing.sizes.sum()), len(writing.sizes)
    meddlers = [other for other in others if deed(other)]
    for other in meddlers:
        if deed(other) != _TRUNCATED:
            detail = f"It was altered or replaced: {other['who']} {deed(other)}."
            return _Found("replaced", detail, cited=other)
    if log.length < written and (log.size != written or log.size - log.length > _TORN):
        return _shorter(log, writing, fit, others)
    if log.size > written:
        return _longer(log, writing, fit, written)
    if meddlers:
        detail = f"It has its length, though {meddlers[0]['who']} {_TRUNCATED}."
        return _Found("unproven", detail, cited=meddlers[0])
    if writing.opened is None:
        detail = f"The audit log begins after its first {fit.before:,.0f} bytes. The rest fit."
        return _Found("unproven", detail, False)
    detail = f"Its {log.size:,} bytes are those of {count:,} write{'s' * (count != 1)}, in length"
    return _Found(
        "whole", f"{detail}{' and in timing' * bool(fit.judged and not fit.doubt)}.", False
    )


def of(log: FlightLog, writing: Writing, fit: Fit, others: list[Row]) -> Standing:
    """Of a file that fits those writes. `others` is what other processes did to it."""
    recording, pilot = log.recordings[0], writing.pilot
    status, detail, suspect, cited = _by_length(log, writing, fit, others)
    cited = cited or writing.calls[0]
    found = Standing(status, detail, recording, pilot, None, writing.path, cited, suspect)
    if status == "replaced":
        return found

    doubts = [fit.doubt] if fit.doubt else []
    if log.skipped or log.length < log.size:
        doubts.append("it is damaged")
    if mistimed(recording, writing, fit):
        doubts.append("its GPS time is not the board's")
    if doubts and status != "cut":
        found = replace(found, status="unproven", suspect=True)
        detail += f" But {', and '.join(doubts)}."
    detail += fit.alignment.told
    if abs(ahead := clock_ahead(recording, pilot, fit.alignment)) > _NOTABLE:
        detail += f" The board's clock is {ahead:+,.1f} s from its GPS time."
    return replace(found, detail=detail, alignment=fit.alignment)
