"""Says in a sentence what the vehicle did after some moment."""

from collections.abc import Iterator
from datetime import UTC, datetime, timedelta

import numpy as np

from ..tables._database import Database
from ._clock import columns
from ._recording import Numbers

_OUTPUTS, _ATTITUDE, _ALTITUDE, _LATER = 2, 5, 10, 60
"""For how many seconds each is watched."""
_PULSE, _FRACTION, _DEGREES, _METRES = 100, 0.1, 10, 3
"""The least change worth telling. An output is a pulse in microseconds, or else within ±1."""
_MOST_MODES = 2

_LOG = """
    SELECT log, epoch(last - $2) AS ends FROM flight_logs
    WHERE boot = $1 AND error IS NOT NULL AND first - to_seconds(error) <= $2 AND $2 <= last
    ORDER BY error, log LIMIT 1"""
_SAMPLES = """
    SELECT epoch(time - $2), channel, value, NULL::DOUBLE, NULL::DOUBLE FROM outputs
    WHERE log = $1 AND time BETWEEN $3 AND $4
    UNION ALL SELECT epoch(time - $2), 0, roll, pitch, altitude FROM attitude
    WHERE log = $1 AND time BETWEEN $3 AND $5 ORDER BY 1"""
_STATES = """
    SELECT epoch(time - $2) AS after, 'mode' AS what, mode, reason FROM modes WHERE log = $1
    UNION ALL SELECT epoch(first - $2), 'armed', NULL, NULL FROM arming WHERE log = $1
    UNION ALL SELECT epoch(last - $2), 'disarmed', NULL, reason FROM arming
    WHERE log = $1 AND disarmed ORDER BY 1"""

_Told = Iterator[tuple[float, str]]


def _swing(after: Numbers, values: Numbers, seconds: float) -> tuple[float, float, float]:
    """The greatest change from the last value before: when it is all but made, from and to what."""
    known = np.isfinite(values) & (after <= seconds)
    after, values = after[known], values[known]
    start = max(int(np.searchsorted(after, 0, "right")) - 1, 0)
    if start + 1 >= len(values):
        return 0, 0, 0
    changes = np.abs(values[start:] - values[start])
    reached = start + int(np.argmax(changes >= 0.95 * changes.max()))
    return float(after[reached]), float(values[start]), float(values[reached])


def _motion(after: Numbers, channel: Numbers, *values: Numbers) -> _Told:
    value, pitch, altitude = values
    swings = []
    for number in np.unique(channel[channel > 0]).tolist():
        when, was, now = _swing(after[channel == number], value[channel == number], _OUTPUTS)
        least = _PULSE if max(abs(was), abs(now)) > 1 else _FRACTION
        told = f"output {number:.0f} went from {was:.4g} to {now:.4g}"
        swings.append((abs(now - was) / least, -number, when, told))
    if swings and (greatest := max(swings))[0] >= 1:
        yield greatest[2:]

    own = channel == 0
    for verb, angle in (("rolled", value), ("pitched", pitch)):
        known = own & np.isfinite(angle)
        when, was, now = _swing(after[known], np.unwrap(angle[known], period=360), _ATTITUDE)
        if abs(now - was) >= _DEGREES:
            yield when, f"it had {verb} {abs(now - was):.0f}°"
    when, was, now = _swing(after[own], altitude[own], _ALTITUDE)
    if abs(now - was) >= _METRES:
        yield when, f"it had {'climbed' if now > was else 'descended'} {abs(now - was):.0f} m"


def _seconds(after: float) -> str:
    return f"{after:.{2 if after < 0.095 else 1 if after < 9.95 else 0}f} s"


def what_next(database: Database, boot: int, time: datetime) -> str | None:
    """None if no flight log covers that time. It tells what followed, and not what was caused."""
    time = time.astimezone(UTC).replace(tzinfo=None) if time.tzinfo else time
    if not (found := database.rows(_LOG, boot, time)):
        return None
    log, ends = found[0]["log"], found[0]["ends"]
    window = (time + timedelta(seconds=seconds) for seconds in (-_OUTPUTS, _OUTPUTS, _ALTITUDE))
    told = list(_motion(*columns(database, _SAMPLES, log, time, *window)))

    mode, armed, flying, modes = None, False, False, 0
    for row in database.rows(_STATES, log, time):
        after, why = row["after"], f" ({row['reason']})" * bool(row["reason"])
        flying = flying if row["what"] == "mode" else row["what"] == "armed"
        if after <= 0:
            mode, armed = row["mode"] or mode, flying
        elif after <= _LATER and row["what"] != "mode":
            told.append((after, f"it was {row['what']}{why}"))
        elif after <= _LATER and (modes := modes + 1) <= _MOST_MODES:
            told.append((after, f"the mode became {row['mode']}{why}"))
    if flying and ends <= _LATER:
        told.append((ends, "the flight log ends, still armed"))

    if not told:
        steady = f"with no great change in {_seconds(min(ends, _ALTITUDE))}"
        return (
            f"it went on{f' in {mode}' * bool(mode)}, {steady}" if armed else "it stayed disarmed"
        )
    (first, what), *rest = sorted(told)
    return ", ".join(
        [f"{_seconds(first)} later {what}", *(f"at {_seconds(t)} {w}" for t, w in rest)]
    )
