"""Finds when a flight log's clock began, on the audit log's steady clock: its `zero`.

A message is stamped before it is written, so each write is an upper bound. The exec and the open
are lower bounds. And a logger writes as soon as it has a chunk, so nearly every write comes close
to the least upper bound, which another flight's writes do not.
"""

from dataclasses import dataclass, replace

import numpy as np

from ._recording import FlightLog, Numbers, Recording, Stamps
from ._seen import Pilot, Writing

START_UP = 5.0
"""What ArduPilot is given from its exec to the start of its clock, if no thread tells."""
ENOUGH = 8
"""So many writes have a rhythm that tells one flight from another."""
CHUNK = 4096

_SECTOR, _LEAST_WRITE = 512, 16
_STAMPING, _UNWATCHED = 0.02, 0.1
"""How far a bound can be out: by a thread's delay, and by steps that the log does not show."""
_SLOWEST_CARD, _PX4_DELAY = 0.15, 0.25
_STRETCH, _UNSEEN_STEP, _SLOW_START = 10.0, 2.0, 30.0
_ROUGH, _WIDE = 0.1, 1.0
_PROBES, _AT_ONCE, _PROMPT = 16, 4096, 0.005
_GPS_DELAY, _STATION_ERROR, _SAME_DAY = 0.5, 2.0, 120.0
_METHODS = {
    "exec": "the autopilot's start",
    "open": "its open",
    "GPS": "GPS time, which takes the board's clock to be right",
    "station": "the ground station's clock, which is taken to agree with the board's",
}


@dataclass(frozen=True)
class Alignment:
    zero: float
    error: float
    method: str
    step: tuple[float, float] = (np.inf, 0.0)
    """A step that the audit log does not show: when by the flight log's clock, and how far."""

    @property
    def told(self) -> str:
        """A sentence to add, unless the writes aligned it."""
        return f" It is aligned by {_METHODS[self.method]}." if self.method in _METHODS else ""

    def steady(self, time: Numbers) -> Numbers:
        return np.asarray(time + self.zero + np.where(time >= self.step[0], self.step[1], 0))

    def at(self, time: float) -> float:
        return float(self.steady(np.array(time)))


@dataclass(frozen=True)
class Fit:
    alignment: Alignment
    objection: str | None = None
    """Why the file cannot be what was written."""
    doubt: str | None = None
    judged: int = 0
    """How many writes had their timing compared."""
    lag: float = 0.0
    """The usual time from a write's last message to the write."""
    before: float = 0.0
    """The bytes that were written before the audit log begins."""


def _between(low: float, high: float, method: str) -> Alignment:
    return Alignment((low + high) / 2, abs(high - low) / 2, method)


def _by_exec(recording: Recording, pilot: Pilot) -> tuple[float, float]:
    """The bounds that nothing honest passes: ArduPilot starts its clock before any thread."""
    if pilot.executed is None or not recording.from_exec or recording.simulated:
        return -np.inf, np.inf
    latest = pilot.threaded or np.inf
    if latest > pilot.executed + _SLOW_START:
        latest = pilot.executed + START_UP
    return pilot.executed, latest + pilot.silent(latest, np.inf)


def by_exec(recording: Recording, pilot: Pilot) -> Alignment | None:
    """None if the clock can have been stepped since, unseen."""
    low, high = _by_exec(recording, pilot)
    if np.isinf(low) or pilot.silent(low, low + recording.last):
        return None
    found = _between(low, high - pilot.silent(low + recording.last, np.inf), "exec")
    return replace(found, error=found.error + _STAMPING)


def by_utc(recording: Recording, pilot: Pilot) -> Alignment | None:
    """Right only if the board's clock was, as it stood when the autopilot was last seen."""
    ahead = pilot.clock.ahead_at(pilot.last)
    if recording.gps_zero is not None:
        return Alignment(recording.gps_zero - ahead, _GPS_DELAY, "GPS")
    if recording.station_zero is not None:
        return Alignment(recording.station_zero - ahead, _STATION_ERROR, "station")
    return None


def agree(recording: Recording, pilot: Pilot, utc: Alignment) -> bool:
    """Whether the process can have started the clock at that time."""
    low, high = _by_exec(recording, pilot)
    margin = START_UP if pilot.keeps_time and utc.method == "GPS" else _SAME_DAY
    return low - margin <= utc.zero <= high + margin


def keeps_pace(writing: Writing) -> bool:
    """Whether its writes can be a logger's, each with a whole message at least."""
    known = writing.sizes[writing.sizes > 0]
    return len(known) > 0 and float(np.median(known)) >= _LEAST_WRITE


def _lags(stamps: Stamps, writing: Writing, before: float) -> Numbers:
    """From each write's last stamp to the write: `zero` at least. Infinite if it has no stamp."""
    return np.asarray(writing.latest - stamps.before(before + np.cumsum(writing.sizes)))


def _lateness(stamps: Stamps, writing: Writing, before: float, zero: Numbers) -> Numbers:
    """For each write that can be judged: its time, for how long it had been due, and for how long
    of that with no excuse. A whole chunk can have waited for the write before it."""
    ends = before + np.cumsum(writing.sizes)
    whole = writing.sizes >= CHUNK
    # ArduPilot ends a short write on a sector, and keeps the rest.
    due = stamps.after(ends + _SECTOR * (~whole & (ends % _SECTOR == 0))) + zero
    free = np.where(whole, np.maximum(due, np.r_[-np.inf, writing.latest[:-1]]), due)
    judged = (ends > stamps.at[0]) & (ends <= stamps.at[-1])
    judged[writing.counted :] = False
    return np.array([writing.times, writing.times - due, writing.times - free])[:, judged]


def _trailing(times: Numbers, late: Numbers) -> float:
    """How far the writes stay behind: as a rule, or at best in some stretch. A stall passes."""
    count = max(min(len(late) // _PROBES, int((times[-1] - times[0]) // _STRETCH)), 1)
    stretches = [*np.array_split(late, count), late[-_PROBES:]]
    return max(float(np.median(late)), *(float(part.min()) for part in stretches))


def _tolerance(writing: Writing) -> float:
    return _STAMPING + writing.slack + _UNWATCHED * (not writing.pilot.clock.watched)


def _allowance(recording: Recording, writing: Writing) -> float:
    """A log opens with a burst, which shows how fast the card is."""
    gaps = np.diff(writing.latest[: 2 * ENOUGH]) if writing.opened is not None else np.empty(0)
    card = min(4 * float(np.median(gaps)), _SLOWEST_CARD) if len(gaps) else _SLOWEST_CARD
    return _tolerance(writing) + (card if recording.from_exec else _PX4_DELAY)


def _objection(recording: Recording, writing: Writing, low: float, high: float) -> str | None:
    """Against a clock that began between those times, as the writes have it."""
    tolerance, (earliest, latest) = _tolerance(writing), _by_exec(recording, writing.pilot)
    if (early := earliest - high) > tolerance:
        return f"its clock began at least {early:,.2f} s before the autopilot did"
    if low - latest > tolerance:
        return f"its clock began at least {low - earliest:,.2f} s after the autopilot did"
    if (early := _opened(writing, recording.under_way) - high) > tolerance:
        return f"it has messages from {early:,.2f} s after the writes that would have held them"
    return None


def _opened(writing: Writing, first: float) -> float:
    return -np.inf if writing.opened is None else writing.opened - first


def _lower_bound(recording: Recording, writing: Writing, high: float) -> float:
    bounds = [_opened(writing, first) for first in (recording.first, recording.under_way)]
    bounds.append(_by_exec(recording, writing.pilot)[0])
    return max((low for low in bounds if low <= high), default=-np.inf)


def _fit(recording: Recording, stamps: Stamps, writing: Writing, before: float, split: int) -> Fit:
    """From the write numbered `split`, the clock may have been stepped."""
    lags = _lags(stamps, writing, before)
    zero = float(lags[:split].min())
    zeros = np.full(len(lags), zero)
    zeros[split:] = lags[split:].min(initial=np.inf)
    high, (times, late, overdue) = zero + writing.slack, _lateness(stamps, writing, before, zeros)
    judged = len(overdue) * (len(overdue) >= ENOUGH)
    lag = float(np.median((lags - zeros)[: writing.counted])) if judged else 0.0

    low = _lower_bound(recording, writing, high)
    opened = _opened(writing, recording.under_way)
    objection = _objection(recording, writing, zero - _WIDE if judged else opened, high)
    doubt, prompt = None, 2 * _STAMPING + writing.slack + _PX4_DELAY * (not recording.from_exec)
    if judged and (usual := float(np.median(overdue))) > _allowance(recording, writing):
        objection = objection or f"the writes miss its messages' times by {usual:,.2f} s"
    elif judged and (behind := _trailing(times, late)) > prompt:
        doubt = f"writes trail its messages by {behind:,.2f} s, as only a slow card would explain"

    if high - low > _WIDE and judged:
        low = zero - _ROUGH - lag
    elif high - low > _WIDE:
        rough = _by_start(recording, writing, high)
        return Fit(rough, objection, before=before)
    alignment = Alignment(max(zero, low), max(high - low, 0.001), "writes")
    if split < len(lags):
        when = float(writing.latest[split - 1] - zero)
        error = max(alignment.error, _STAMPING + lag)
        alignment = replace(alignment, error=error, step=(when, float(zeros[-1]) - zero))
    elif started := by_exec(recording, writing.pilot):
        better = (
            alignment.error > max(_ROUGH, started.error) and started.zero - started.error < high
        )
        alignment = started if better else alignment
    return Fit(alignment, objection, doubt, judged, lag, before)


def _by_start(recording: Recording, writing: Writing, high: float) -> Alignment:
    """A log's first messages follow its open at once, and its first write follows them."""
    start = writing.calls[0]["steady"] - recording.first
    high = min(high, start + _WIDE, *(writing.latest[:1] - recording.first + _ROUGH))
    opened = _between(min(start, high), high, "open")
    opened = replace(opened, error=opened.error + _STAMPING)
    return by_exec(recording, writing.pilot) or opened


def _with_unseen_step(recording: Recording, stamps: Stamps, writing: Writing) -> Fit | None:
    """Where the lags' floor jumps most, if the clock can have been stepped there."""
    lags = _lags(stamps, writing, 0)[: writing.counted]
    start = int(np.argmax(np.isfinite(lags))) if len(lags) else 0
    if len(lags := lags[start:]) < 2:
        return None
    floors = np.minimum.accumulate(lags), np.minimum.accumulate(lags[::-1])[::-1]
    place = int(np.argmax(np.maximum(-np.diff(floors[0]), np.diff(floors[1])))) + 1
    size, split = floors[1][place] - floors[0][place - 1], start + place
    silence = writing.pilot.silent(*writing.times[split - 1 : split + 1])
    if not -_UNSEEN_STEP < size < _UNSEEN_STEP + silence:
        return None
    fit = _fit(recording, stamps, writing, 0, split)
    if fit.objection or fit.doubt:
        return None
    doubt = f"it fits only if the clock was stepped by {size:+,.2f} s, which the log does not show"
    return fit if size > silence / 2 > 0 else replace(fit, doubt=doubt)


def _places(stamps: Stamps, writing: Writing, places: Numbers, count: int) -> Numbers:
    """With the first write at each of those bytes: `zero`, and how late most writes then are."""
    ends, found = np.cumsum(writing.sizes[:count]), []
    for part in np.array_split(places, len(places) // _AT_ONCE + 1):
        zeros = (writing.latest[:count] - stamps.before(part[:, None] + ends)).min(axis=1)
        late = writing.times[:count] - stamps.after(part[:, None] + ends) - zeros[:, None]
        found.append([zeros, np.quantile(np.maximum(late, 0), 0.75, axis=1)])
    return np.concatenate(found, axis=1)


def _from_midway(recording: Recording, stamps: Stamps, writing: Writing, length: int) -> Fit | None:
    """With no open, tries each place in the file at which the first write can have gone."""
    if (count := min(writing.counted, 8 * _PROBES)) < _PROBES:
        return None
    if_whole = length - writing.sizes.sum()
    places = np.arange(0, length - writing.sizes[:count].sum() + 1, _SECTOR)
    places = np.union1d(places, [if_whole] if if_whole >= 0 else [])
    utc, (low, high) = by_utc(recording, writing.pilot), _by_exec(recording, writing.pilot)
    if utc and writing.pilot.keeps_time:
        low, high = max(low, utc.zero - START_UP), min(high, utc.zero + START_UP)
    for probes in (_PROBES, count):
        zeros, misses = _places(stamps, writing, places, probes)
        good = (
            (misses <= _PROMPT + writing.slack) & (zeros >= low - _ROUGH) & (zeros < high + _ROUGH)
        )
        places, zeros, misses = places[good], zeros[good], misses[good]
    # A steady flight's log repeats itself, so many places can fit.
    if utc and (near := np.abs(zeros - utc.zero) <= utc.error).any():
        places, zeros, misses = places[near], zeros[near], misses[near]
    if not len(places) or np.ptp(zeros) > _WIDE:
        return None
    best = int(np.argmin(np.where(places == if_whole, -1, misses)))
    found = _fit(recording, stamps, writing, float(places[best]), len(writing.times))
    error = found.alignment.error + float(np.abs(zeros - zeros[best]).max())
    before = float(if_whole if places[best] == if_whole else places[0])
    found = replace(found, alignment=replace(found.alignment, error=error), before=before)
    return None if found.objection else found


def _by_writes(recording: Recording, stamps: Stamps, writing: Writing) -> Fit:
    found = _fit(recording, stamps, writing, 0, len(writing.times))
    if (found.objection or found.doubt) and not writing.pilot.clock.watched:
        return _with_unseen_step(recording, stamps, writing) or found
    return found


def fit(recording: Recording, writing: Writing, log: FlightLog) -> Fit | None:
    """None if the writes tell nothing of this file."""
    stamps = recording.stamps
    if not stamps or (writing.path and writing.path.endswith(".ulg") != (log.format == "ULog")):
        return None
    paced = keeps_pace(writing)
    if writing.opened is None:
        usable = paced and not recording.simulated
        return _from_midway(recording, stamps, writing, log.length) if usable else None
    lags = _lags(stamps, writing, 0)
    if not paced or np.isinf(lags).all():
        low = _opened(writing, recording.under_way)
        begun = writing.times[:1] - recording.first + START_UP
        high = min([(writing.closed or np.inf) - recording.last, *begun])
        objection = None if recording.simulated else _objection(recording, writing, low, high)
        return Fit(_by_start(recording, writing, np.inf), objection)
    if recording.simulated:
        lags = lags[np.isfinite(lags) & (np.cumsum(writing.sizes) <= log.length + CHUNK)]
        return Fit(_between(lags.min(), lags.max() + _ROUGH, "writes")) if len(lags) else None

    found = _by_writes(recording, stamps, writing)
    if writing.blind and not found.objection and writing.sizes.sum() == log.size:
        # They add up, so none is missing, unless the file happens to lack just as much.
        every = _by_writes(recording, stamps, replace(writing, trusted=True))
        return replace(found, doubt=every.objection) if every.objection else every
    return found
