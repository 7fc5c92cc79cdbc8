"""What a flight log says, whatever its format. Times are seconds on the log's own clock."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...core.errors import InputError

Numbers = NDArray[Any]
Columns = dict[str, Any]
"""Of one table, with `time` among them."""

MOST_SAMPLES, MOST_NOTES = 4_000_000, 1_000_000
"""Of one kind: of what is sampled, and of what happens now and then and becomes an object."""
TICK = 0.00025
"""Stamps are kept to within so many seconds."""

_SPIKE, _WITNESSES = 1.0, 8
_END_OF_TIME = 2.0**32


class Armed(NamedTuple):
    first: float
    last: float | None
    """None if the log ends first."""
    reason: str | None = None


@dataclass(frozen=True)
class Stamps:
    """How far the log's clock had come, by the byte at which a message begins."""

    at: Numbers
    time: Numbers

    @classmethod
    def of(cls, at: Numbers, time: Numbers) -> "Stamps":
        """Without the stamps that damage threw ahead, and with two at most to a tick."""
        at, time = at[time < _END_OF_TIME], time[time < _END_OF_TIME]
        ahead = np.full(len(time), -np.inf)
        for shift in range(1, _WITNESSES + 1):
            np.maximum(ahead[:-shift], time[shift:], out=ahead[:-shift])
        sound = (time <= ahead + _SPIKE) | np.isinf(ahead)
        at, time = at[sound], np.maximum.accumulate(time[sound])
        kept = np.ones(len(time), np.bool_)
        ticks = np.floor(time / TICK)
        kept[1:-1] = ticks[2:] != ticks[:-2]
        return cls(at[kept], time[kept])

    def before(self, ends: Numbers) -> Numbers:
        """The latest stamp in so many bytes, or minus infinity."""
        index = np.searchsorted(self.at, ends)
        return np.where(index > 0, self.time[index - 1], -np.inf)

    def after(self, ends: Numbers) -> Numbers:
        """The stamp of the next message, or of the last."""
        return np.asarray(self.time[np.minimum(np.searchsorted(self.at, ends), len(self.at) - 1)])


@dataclass
class Recording:
    """Of one vehicle, from one start of its autopilot. Only a .tlog can hold several."""

    first: float
    last: float
    arming: list[Armed]
    tables: dict[str, Columns]
    stamps: Stamps | None = None
    """None if the autopilot did not write the file."""
    from_exec: bool = False
    """Whether the clock starts with the process, as ArduPilot's does."""
    simulated: bool = False
    """A simulator's clock keeps its own pace."""
    gps_zero: float | None = None
    """The UTC at which the clock began, by GPS."""
    station_zero: float | None = None
    """The same by the ground station's clock."""
    system: int | None = None

    @property
    def under_way(self) -> float:
        """When the first sample was taken. What a log opens with can be older than the file."""
        sampled = (self.tables[name]["time"] for name in ("outputs", "attitude"))
        return max([self.first, *(float(times.min()) for times in sampled if len(times))])


@dataclass
class FlightLog:
    format: str
    recordings: list[Recording]
    length: int
    """Up to the end of its last message, whole or begun."""
    skipped: int
    """Bytes within that length that are no message."""
    size: int = 0
    """Unpacked."""
    path: Path = field(default_factory=Path)
    sha256: str = ""
    warnings: list[str] = field(default_factory=list)


def limit(count: int, most: int, what: str) -> None:
    if count > most:
        raise InputError(f"it has more than {most:,} {what}")


def armed_spans(states: Iterable[tuple[float, bool, str | None]]) -> list[Armed]:
    """From when it was found armed or not, and why."""
    spans: list[Armed] = []
    for time, armed, reason in sorted(states, key=lambda state: state[0]):
        flying = bool(spans) and spans[-1].last is None
        if armed and not flying:
            spans.append(Armed(time, None))
        elif flying and not armed:
            spans[-1] = Armed(spans[-1].first, time, reason)
    return spans


def changes(values: Numbers) -> Numbers:
    """Where a value is not the one before."""
    return np.flatnonzero(np.r_[True, values[1:] != values[:-1]][: len(values)])


def outputs(channels: Mapping[int, tuple[Numbers, Numbers]]) -> Columns:
    """From the times and values of each. One that is always 0 drives nothing."""
    used = {n: pair for n, pair in channels.items() if np.nan_to_num(pair[1]).any()}
    return {
        "time": np.concatenate([np.empty(0), *(time for time, _ in used.values())]),
        "channel": np.repeat(np.array(list(used), np.int32), [len(t) for t, _ in used.values()]),
        "value": np.concatenate([np.empty(0), *(value for _, value in used.values())]),
    }


def attitude(time: Numbers, angles: Iterable[Numbers], heights: tuple[Numbers, Numbers]) -> Columns:
    """From roll, pitch and yaw in degrees. The altitude is sampled at other times."""
    roll, pitch, yaw = (np.asarray(angle, np.float64) for angle in angles)
    altitude = np.interp(time, *heights) if len(heights[0]) else np.full(len(time), np.nan)
    return {"time": time, "roll": roll, "pitch": pitch, "yaw": yaw % 360, "altitude": altitude}


def median(values: Numbers) -> float | None:
    finite = values[np.isfinite(values)]
    return float(np.median(finite)) if len(finite) else None
