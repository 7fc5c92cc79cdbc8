"""Reads ArduPilot's DataFlash log, the .BIN.

pymavlink says how a message is laid out, and names the modes. Its own reader makes objects one
message at a time and prints a line for each damaged byte, so whole columns are taken here.
"""

import mmap
import re
import struct
from collections import defaultdict
from collections.abc import Iterator

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from pymavlink import mavutil
from pymavlink.DFReader import FORMAT_TO_STRUCT, DFFormat, null_term

from ...core.errors import InputError
from . import _names, _recording
from ._recording import Armed, Columns, FlightLog, Numbers, Recording, Stamps

_HEAD, _HEADER, _FMT, _FMT_LENGTH = b"\xa3\x95", 3, 0x80, 89
_DEFINITION = re.compile(rb"\xa3\x95\x80(.)(.)(\w[\w\0]{3})([A-Za-z\0]{16})([ -~\0]{64})", re.S)
_PIECE = 8 << 20
_OUTPUTS = ("RCOU", "RCO2", "RCO3")
_WANTED = {*_OUTPUTS, "ARM", "ATT", "BARO", "EV", "GPS", "MAVC", "MODE", "MSG", "PARM", "PM"}
_WANTED |= {"POS", "SIM", "STAT", "VER"}
_MOST_MESSAGES = 64_000_000

_ARMED, _DISARMED, _AUTO_ARMED, _NOT_LANDED = 10, 11, 15, 28
_ARM_COMMAND, _FIX_3D, _SITL = 400, 3, 3
_WEEK, _GPS_EPOCH, _LEAP_SECONDS = 604_800, 315_964_800, 18
_VEHICLES = {
    rb"Copter": mavutil.mode_mapping_acm,
    rb"Plane": mavutil.mode_mapping_apm,
    rb"Rover": mavutil.mode_mapping_rover,
    rb"Sub": mavutil.mode_mapping_sub,
    rb"Tracker": mavutil.mode_mapping_tracker,
    rb"Blimp": mavutil.mode_mapping_blimp,
}
_BUILDS = {1: b"Rover", 2: b"Copter", 3: b"Plane", 4: b"Tracker", 7: b"Sub", 12: b"Blimp"}


def _formats(data: mmap.mmap) -> dict[int, DFFormat]:
    """The first definition of each type whose fields fill its length."""
    formats = {_FMT: DFFormat(_FMT, "FMT", _FMT_LENGTH, "BBnNZ", "Type,Length,Name,Format,Columns")}
    for found in _DEFINITION.finditer(data):
        kind, length = found[1][0], found[2][0]
        name, letters, columns = map(null_term, found.groups()[2:])
        if kind not in formats and set(letters) <= FORMAT_TO_STRUCT.keys():
            defined = DFFormat(kind, name, length, letters, columns)
            if _HEADER + struct.calcsize(defined.msg_struct) == length:
                formats[kind] = defined
    return formats


def _frames(data: Numbers, lengths: Numbers) -> Iterator[Numbers]:
    """Where messages begin. Each follows the last, or is the next thing that looks like one."""
    position = 0
    while position < len(data):
        piece = data[position : position + _PIECE + _HEADER - 1]
        heads = np.flatnonzero(piece[:-2] == _HEAD[0])
        heads = heads[(piece[heads + 1] == _HEAD[1]) & (lengths[piece[heads + 2]] > 0)]
        ends = heads + lengths[piece[heads + 2]]
        following = np.searchsorted(heads, ends)
        # Only a header's bytes within a message make one not be followed by the next in `heads`.
        real, reached = np.ones(len(heads), np.bool_), 0
        leaps = np.flatnonzero(following != np.arange(1, len(heads) + 1))
        for index, to in zip(leaps.tolist(), following[leaps].tolist(), strict=True):
            if index >= reached:
                real[index + 1 : to], reached = False, to
        yield heads[real] + position
        position += max(_PIECE, int(ends[real].max(initial=0)))


def _values(data: Numbers, at: Numbers, kind: str) -> Numbers:
    layout = np.dtype(f"S{kind[:-1]}" if kind.endswith("s") else f"<{kind}")
    return sliding_window_view(data, layout.itemsize)[at].view(layout)[:, 0]


class _Messages:
    def __init__(self, mapped: mmap.mmap) -> None:
        self._data = data = np.frombuffer(mapped, np.uint8)
        formats = _formats(mapped)
        lengths, timed = np.zeros(256, np.int64), np.zeros(256, np.bool_)
        for kind, defined in formats.items():
            lengths[kind] = defined.len
            timed[kind] = defined.columns[:1] == ["TimeUS"] and defined.format[:1] in ("Q", "q")
        self._formats = {f.name: f for f in formats.values() if f.name in _WANTED and timed[f.type]}

        found, stamps, total, whole, self.length = defaultdict(list), [], 0, 0, 0
        for at in _frames(data, lengths):
            ends = at + lengths[data[at + 2]]
            whole += int((np.minimum(ends, len(data)) - at).sum())
            self.length = min(int(ends.max(initial=self.length)), len(data))
            at = at[(ends <= len(data)) & timed[data[at + 2]]]
            if len(at):
                stamps.append(Stamps.of(at, _values(data, at + _HEADER, "Q") / 1e6))
                kinds = data[at + 2]
                for name, defined in self._formats.items():
                    found[name].append(at[kinds == defined.type])
                    count = sum(map(len, found[name]))
                    _recording.limit(count, _recording.MOST_SAMPLES, f"{name} messages")
                _recording.limit(total := total + len(at), _MOST_MESSAGES, "messages")
        self.skipped = self.length - whole
        if _HEAD.startswith(mapped[self.length : self.length + _HEADER]):
            self.length = len(data)
        if not any(len(part.at) for part in stamps):
            raise InputError("it has no message with a TimeUS")
        self._at = {name: np.concatenate(parts) for name, parts in found.items()}
        times = np.concatenate([part.time for part in stamps])
        at = np.concatenate([part.at for part in stamps])
        self.stamps = Stamps(at, np.maximum.accumulate(times, out=times))

    def columns(self, name: str) -> list[str]:
        return list(self._formats[name].columns) if name in self._formats else []

    def _field(self, name: str, column: str, text: bool) -> Numbers | None:
        defined = self._formats.get(name)
        index = defined.colhash.get(column, len(defined.format)) if defined else 0
        if not defined or index >= len(defined.format):
            return None
        kind, scale, _ = FORMAT_TO_STRUCT[defined.format[index]]
        if kind.endswith("s") != text:
            return None
        before = "".join(FORMAT_TO_STRUCT[letter][0] for letter in defined.format[:index])
        values = _values(self._data, self._at[name] + _HEADER + struct.calcsize(f"<{before}"), kind)
        return values if text else values.astype(np.float64) / round(1 / (scale or 1))

    def texts(self, name: str, column: str) -> Numbers:
        values = self._field(name, column, text=True)
        return np.zeros(len(self._at.get(name, ())), "S1") if values is None else values

    def get(self, name: str, *columns: str) -> list[Numbers]:
        """Their times, and then those columns. One that this release lacks is NaN."""
        fields = [self._field(name, column, text=False) for column in ("TimeUS", *columns)]
        absent = np.full(len(self._at.get(name, ())), np.nan)
        time, *rest = (absent if values is None else values for values in fields)
        return [time / 1e6, *rest]

    def notes(self, name: str, *columns: str) -> list[Numbers]:
        """As get(), for what happens now and then."""
        _recording.limit(len(self._at.get(name, ())), _recording.MOST_NOTES, f"{name} messages")
        return self.get(name, *columns)


def _arming(messages: _Messages, first: float) -> list[Armed]:
    """A log that is opened at the arming begins too late to tell of it."""
    time, state, method = messages.notes("ARM", "ArmState", "Method")
    reasons = [_names.word(_names.DISARM_REASONS, number) for number in method]
    states = list(zip(time.tolist(), (state > 0).tolist(), reasons, strict=True))
    time, event = messages.notes("EV", "Id")
    states += [(at, True, None) for at in time[event == _ARMED].tolist()]
    states += [(at, False, None) for at in time[event == _DISARMED].tolist()]
    # Whatever only an armed vehicle does shows that it had been armed before.
    signs = [at for at, armed, _ in states if not armed]
    signs += time[np.isin(event, (_AUTO_ARMED, _NOT_LANDED))].tolist()

    time, state = messages.get("STAT", "Armed")
    time, state = time[np.isfinite(state)], state[np.isfinite(state)] > 0
    signs += time[:1][state[:1]].tolist()
    states += [(float(time[i]), bool(state[i]), None) for i in _recording.changes(state)]
    time, command, wish, result = messages.notes("MAVC", "Cmd", "P1", "Res")
    asked = (command == _ARM_COMMAND) & (wish == 1)
    states += [(at, True, None) for at in time[asked & (result == 0)].tolist()]

    if states or signs:
        already = min(signs, default=np.inf) <= min((at for at, *_ in states), default=np.inf)
    else:
        named = messages.texts("PARM", "Name") == b"LOG_DISARMED"
        already = not asked.any() and not messages.get("PARM", "Value")[1][named].any()
    return _recording.armed_spans([(first, already, None), *states])


def _modes(messages: _Messages) -> Columns:
    firmware = b" ".join(messages.texts("MSG", "Message")[:1000].tolist())
    named = re.search(rb"(?:Ardu|APM:|Antenna|\b)(%s) V\d" % b"|".join(_VEHICLES), firmware)
    built = (_BUILDS.get(build) for build in messages.get("VER", "BU")[1][:1])
    names = _VEHICLES.get(next(built, None) or (named[1] if named else b"Copter"), {})
    time, mode, number, reason = messages.notes("MODE", "Mode", "ModeNum", "Rsn")
    mode = np.where(np.isnan(number), mode, number)
    which = _recording.changes(mode)
    return {
        "time": time[which],
        "mode": [names.get(number, f"Mode({number:.0f})") for number in mode[which].tolist()],
        "reason": [_names.word(_names.MODE_REASONS, number) for number in reason[which]],
    }


def _tables(messages: _Messages) -> dict[str, Columns]:
    channels: dict[int, tuple[Numbers, Numbers]] = {}
    for name in _OUTPUTS:
        columns = [c for c in messages.columns(name) if re.fullmatch(r"Ch?\d\d?", c)]
        time, *values = messages.get(name, *columns)
        channels |= {int(c.lstrip("Ch")): (time, v) for c, v in zip(columns, values, strict=True)}

    measured, height = messages.get("POS", "RelHomeAlt")
    if not np.isfinite(height).any():
        measured, height, instance = messages.get("BARO", "Alt", "I")
        measured, height = measured[~(instance > 0)], height[~(instance > 0)]
    time, *angles = messages.get("ATT", "Roll", "Pitch", "Yaw")
    received, command, system, component, result = messages.notes("MAVC", "Cmd", "SS", "SC", "Res")
    counted, loops, longest = messages.get("PM", "NLon", "MaxT")
    late = (loops > 0) & (loops < 2**32)
    return {
        "modes": _modes(messages),
        "outputs": _recording.outputs(channels),
        "attitude": _recording.attitude(time, angles, (measured, height)),
        "commands": _names.commands(received, command, zip(system, component, strict=True), result),
        "overruns": {"time": counted[late], "loops": loops[late], "longest": longest[late] / 1e6},
    }


def read(data: mmap.mmap) -> FlightLog:
    messages = _Messages(data)
    first, last = messages.stamps.time[[0, -1]].tolist()
    time, status, week, millisecond = messages.get("GPS", "Status", "GWk", "GMS")
    utc = _GPS_EPOCH - _LEAP_SECONDS + week * _WEEK + millisecond / 1e3
    recording = Recording(
        first,
        last,
        _arming(messages, first),
        _tables(messages),
        messages.stamps,
        from_exec=True,
        simulated=_SITL in messages.get("VER", "BT")[1] or len(messages.get("SIM")[0]) > 0,
        gps_zero=_recording.median((utc - time)[~(status < _FIX_3D) & (week > 0)]),
    )
    return FlightLog("DataFlash", [recording], messages.length, messages.skipped)
