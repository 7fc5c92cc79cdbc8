"""Reads PX4's ULog, the .ulg.

pyulog does not tell where in the file a message stands, and trusts the sizes in its formats.
So messages are told apart here, and it is given only whole ones, of the topics that are wanted.
"""

import io
import mmap
import re
import struct
from array import array
from contextlib import redirect_stdout

import numpy as np
from pyulog import ULog

from ...core.errors import InputError
from . import _names, _recording
from ._recording import Columns, FlightLog, Numbers, Recording, Stamps

_FILE_HEADER, _HEADER, _DATA = 16, struct.Struct("<HB"), struct.Struct("<HQ")
_FLAGS, _FORMAT, _INFO, _SUBSCRIPTION, _SAMPLE = b"BFIAD"
_KINDS = range(ord("A"), ord("Z") + 1)
_SYNC = _HEADER.pack(len(ULog.SYNC_BYTES), ord("S")) + ULog.SYNC_BYTES
_TOPICS = (
    b"actuator_armed",
    b"actuator_outputs",
    b"sensor_gps",
    b"vehicle_attitude",
    b"vehicle_command",
    b"vehicle_gps_position",
    b"vehicle_local_position",
    b"vehicle_status",
)
_FIELD = rb"(?:u?int(?:8|16|32|64)_t|float|double|bool|char)(?:\[\d{1,3}\])? \w+"
_FLAT = re.compile(rb"(\w+):(?:%s;){0,200}(?:%s)?" % (_FIELD, _FIELD))
_MOST_SUBSCRIPTIONS, _MOST_FORMATS = 64, 1 << 20
_ARMED, _CHANNELS, _SET_CLOCK = 2, 16, 1e9

_Topic = dict[str, Numbers]


class _Extract:
    """A smaller ULog, and where in the file its samples stand."""

    def __init__(self, data: mmap.mmap) -> None:
        self.definitions, self.samples = bytearray(data[:_FILE_HEADER]), bytearray()
        self.at, self.times = array("q"), array("d")
        self.length, self.skipped, self.simulated = len(data), 0, False
        self._ids: list[int] = []
        position = _FILE_HEADER
        while position + _HEADER.size <= len(data):
            size, kind = _HEADER.unpack_from(data, position)
            body, end = position + _HEADER.size, position + _HEADER.size + size
            if kind not in _KINDS or not size:
                if (end := data.find(_SYNC, position + 1)) < 0:
                    self.length = position
                    break
                self.skipped += end - position
            elif end > len(data):
                break
            elif kind != _SAMPLE:
                self._define(kind, data[position:end], data[body:end])
            elif size >= _DATA.size and (sample := _DATA.unpack_from(data, body))[0] in self._ids:
                self.samples += data[position:end]
                self.at.append(position)
                self.times.append(sample[1] / 1e6)
                _recording.limit(len(self.at), 4 * _recording.MOST_SAMPLES, "samples to read")
            position = end

    def _define(self, kind: int, message: bytes, body: bytes) -> None:
        if kind == _FLAGS and (any(body[9:16]) or body[8:9] > b"\1"):
            raise InputError("it is encrypted, or in a later version of ULog")
        if kind == _INFO and b" ver_hw" in body:
            self.simulated |= b"SITL" in body
        elif kind == _FORMAT and (flat := _FLAT.fullmatch(body)) and flat[1] in _TOPICS:
            self.definitions += message
            _recording.limit(len(self.definitions), _MOST_FORMATS, "bytes of formats to read")
        elif kind == _SUBSCRIPTION and body[3:] in _TOPICS and len(self._ids) < _MOST_SUBSCRIPTIONS:
            self._ids.append(int.from_bytes(body[1:3], "little"))
            self.samples += message


def _get(topic: _Topic, *fields: str) -> list[Numbers]:
    """Its times, and then those fields. One that this release lacks is NaN."""
    absent = np.full(len(topic.get("timestamp", ())), np.nan)
    time, *rest = (topic.get(name, absent)[: len(absent)] for name in ("timestamp", *fields))
    return [time / 1e6, *(values.astype(np.float64) for values in rest)]


def _tables(topics: dict[tuple[str, int], _Topic], first: float) -> dict[str, Columns]:
    def get(name: str, *fields: str) -> list[Numbers]:
        return _get(topics.get((name, 0), {}), *fields)

    channels = {}
    for (name, instance), topic in topics.items():
        if name == "actuator_outputs":
            time, used, *values = _get(
                topic, "noutputs", *map("output[{}]".format, range(_CHANNELS))
            )
            for index, value in enumerate(values):
                driven = ~(used <= index) & np.isfinite(value)
                channels[instance * _CHANNELS + index + 1] = time[driven], value[driven]

    time, w, x, y, z = get("vehicle_attitude", *map("q[{}]".format, range(4)))
    roll = np.arctan2(2 * (w * x + y * z), 1 - 2 * (x * x + y * y))
    pitch = np.arcsin(np.clip(2 * (w * y - z * x), -1, 1))
    yaw = np.arctan2(2 * (w * z + x * y), 1 - 2 * (y * y + z * z))
    measured, down = get("vehicle_local_position", "z")

    told, state, failsafe = get("vehicle_status", "nav_state", "failsafe")
    which = _recording.changes(np.nan_to_num(state))
    sent, command, *sender = get("vehicle_command", "command", "source_system", "source_component")
    _recording.limit(max(len(which), len(sent)), _recording.MOST_NOTES, "modes or commands")
    senders = zip(*sender, strict=True)
    return {
        "modes": {
            "time": np.maximum(told[which], first),
            "mode": [_names.word(_names.PX4_MODES, n) or f"Mode({n:.0f})" for n in state[which]],
            "reason": ["failsafe" if flag > 0 else None for flag in failsafe[which]],
        },
        "outputs": _recording.outputs(channels),
        "attitude": _recording.attitude(time, np.degrees([roll, pitch, yaw]), (measured, -down)),
        "commands": _names.commands(sent, command, senders, np.full(len(sent), np.nan)),
    }


def read(data: mmap.mmap) -> FlightLog:
    extract = _Extract(data)
    stamps = Stamps.of(np.array(extract.at), np.array(extract.times))
    if not len(stamps.at):
        raise InputError("it has no sample of the vehicle's state, outputs or attitude")
    with redirect_stdout(io.StringIO()):
        log = ULog(io.BytesIO(extract.definitions + extract.samples))
    topics = {(topic.name, topic.multi_id): topic.data for topic in log.data_list}
    # A log opens with each topic's latest sample, however old.
    last = float(stamps.time[-1])
    first = min(max(log.start_timestamp / 1e6, float(stamps.time[0])), last)

    time, state = _get(topics.get(("vehicle_status", 0), {}), "arming_state")
    armed = state == _ARMED
    if not np.isfinite(state).any():
        time, state = _get(topics.get(("actuator_armed", 0), {}), "armed")
        armed = state > 0
    states = [(max(float(time[i]), first), bool(armed[i]), None) for i in _recording.changes(armed)]
    fixes = topics.get(("vehicle_gps_position", 0)) or topics.get(("sensor_gps", 0), {})
    time, utc = _get(fixes, "time_utc_usec")
    recording = Recording(
        first,
        last,
        _recording.armed_spans(states),
        _tables(topics, first),
        stamps,
        simulated=extract.simulated,
        gps_zero=_recording.median((utc / 1e6 - time)[utc / 1e6 > _SET_CLOCK]),
    )
    found = FlightLog("ULog", [recording], extract.length, extract.skipped)
    if log.file_corruption:
        found.warnings.append("some of its samples do not fit their format, and were skipped")
    return found
