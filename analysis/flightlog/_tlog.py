"""Reads a ground station's .tlog: MAVLink packets, each after the microsecond at which it came.

Packets are told apart here, so that pymavlink decodes only those that are wanted.
"""

import mmap
import re
from array import array
from collections.abc import Iterator
from itertools import pairwise
from types import SimpleNamespace

import numpy as np
from pymavlink import mavutil
from pymavlink.dialects.v20 import ardupilotmega as mavlink

from ...core.errors import InputError
from . import _names, _recording
from ._recording import Columns, FlightLog, Numbers, Recording

_STAMP, _V1, _SIGNED = 8, 0xFE, 1
_V1_FRAME, _V2_FRAME, _SIGNATURE = 8, 12, 13
_PACKET = re.compile(rb"\0[\0-\x0f].{6}(?:\xfe.{5}|\xfd.[\0\1].{7})", re.S)
_SERVOS = [f"servo{n}_raw" for n in range(1, 17)]
_FIELDS = {
    "HEARTBEAT": ["type", "autopilot", "base_mode", "custom_mode"],
    "SYSTEM_TIME": ["time_boot_ms", "time_unix_usec"],
    "ATTITUDE": ["time_boot_ms", "roll", "pitch", "yaw"],
    "GLOBAL_POSITION_INT": ["time_boot_ms", "relative_alt"],
    "SERVO_OUTPUT_RAW": ["time_usec", "port", *_SERVOS],
    "COMMAND_LONG": ["target_system", "command"],
    "COMMAND_INT": ["target_system", "command"],
    "SET_MODE": ["target_system"],
}
_WANTED = {getattr(mavlink, f"MAVLINK_MSG_ID_{name}"): name for name in _FIELDS}
_TIMED = [name for name, fields in _FIELDS.items() if fields[0] == "time_boot_ms"]
_PLACE, _CAME, _SYSTEM, _COMPONENT, _OWN = range(5)
"""The columns of a message's row. Its own fields begin at the last."""
_RESTART = 5.0
"""Packets that took two links come out of order, but not by so many seconds."""
_MOST_STARTS = 1000
_WRAP = 2**32 / 1e6
_SET_CLOCK = 1e9

_Rows = dict[str, Numbers]


def _decode(data: mmap.mmap) -> tuple[_Rows, int, int]:
    """The wanted messages, the length up to the last packet's end, and what was skipped in it."""
    decoder, rows = mavlink.MAVLink(None), {name: array("d") for name in _FIELDS}
    position = length = whole = 0
    while found := _PACKET.search(data, position):
        start = found.start() + _STAMP
        head = data[start : found.end()]
        if head[0] == _V1:
            end, kind = start + head[1] + _V1_FRAME, head[5]
        else:
            end = start + head[1] + _V2_FRAME + _SIGNATURE * (head[2] & _SIGNED)
            kind = int.from_bytes(head[7:], "little")
        position = found.start() + 1
        if found.start() != length and end < len(data) and not _PACKET.match(data, end):
            continue
        if (name := _WANTED.get(kind)) and end <= len(data):
            try:
                message = decoder.decode(bytearray(data[start:end]))
            except mavlink.MAVError:
                continue
            came = int.from_bytes(data[found.start() : start], "big") / 1e6
            rows[name].extend((start, came, message.get_srcSystem(), message.get_srcComponent()))
            rows[name].extend([getattr(message, field) for field in _FIELDS[name]])
            count = len(rows[name]) // (_OWN + len(_FIELDS[name]))
            _recording.limit(count, _recording.MOST_SAMPLES, f"{name} messages")
        position = length = min(end, len(data))
        whole += length - found.start()
    found_rows = {n: np.array(rows[n]).reshape(-1, _OWN + len(f)) for n, f in _FIELDS.items()}
    torn = len(data) - length < _STAMP + _V2_FRAME
    return found_rows, len(data) if torn else length, length - whole


def _timed(rows: _Rows) -> Numbers:
    """The messages that have the vehicle's clock, in the order that they came."""
    timed = np.concatenate([rows[name][:, : _OWN + 1] for name in _TIMED])
    return timed[np.argsort(timed[:, _PLACE])]


def _vehicles(rows: _Rows) -> Iterator[tuple[int, _Rows]]:
    """What each autopilot sent and was sent, from each of its starts."""
    beats = rows["HEARTBEAT"]
    kind, autopilot = beats[:, _OWN], beats[:, _OWN + 1]
    beats = beats[(kind != mavlink.MAV_TYPE_GCS) & (autopilot != mavlink.MAV_AUTOPILOT_INVALID)]
    starts = 0
    for system in np.unique(beats[:, _SYSTEM]).tolist():
        component = beats[beats[:, _SYSTEM] == system, _COMPONENT].min()
        own = {
            name: table[
                np.isin(table[:, _OWN], (0, system))
                if _FIELDS[name][0] == "target_system"
                else (table[:, _SYSTEM] == system) & (table[:, _COMPONENT] == component)
            ]
            for name, table in rows.items()
        }
        timed = _timed(own)
        restarts = timed[1:, _PLACE][np.diff(timed[:, _OWN]) < -_RESTART * 1e3]
        _recording.limit(starts := starts + 1 + len(restarts), _MOST_STARTS, "starts of vehicles")
        # What comes between two starts belongs to the later, as heartbeats begin before streams.
        cuts = timed[np.searchsorted(timed[:, _PLACE], restarts) - 1, _PLACE] + 1
        for ends in pairwise([0, *cuts.tolist(), np.inf]):
            part = {n: t[slice(*np.searchsorted(t[:, _PLACE], ends))] for n, t in own.items()}
            if len(part["HEARTBEAT"]):
                yield int(system), part


def _mode(kind: float, autopilot: float, base: float, custom: float) -> str:
    beat = SimpleNamespace(type=int(kind), autopilot=int(autopilot), get_type=lambda: "HEARTBEAT")
    beat.base_mode, beat.custom_mode = int(base), int(custom)
    return str(mavutil.mode_string_v10(beat))


def _recording_of(system: int, rows: _Rows) -> Recording:
    timed = _timed(rows)
    delays = timed[:, _CAME] - timed[:, _OWN] / 1e3

    def when(table: Numbers) -> Numbers:
        """By the vehicle's clock, as the nearest message before has it: the station's can step."""
        nearest = np.maximum(np.searchsorted(timed[:, _PLACE], table[:, _PLACE]) - 1, 0)
        return np.asarray(table[:, _CAME] - (delays[nearest] if len(timed) else 0))

    beats, servos = rows["HEARTBEAT"], rows["SERVO_OUTPUT_RAW"]
    beaten = when(beats)
    armed = beats[:, _OWN + 2].astype(np.int64) & mavlink.MAV_MODE_FLAG_SAFETY_ARMED > 0
    states = [(float(beaten[i]), bool(armed[i]), None) for i in _recording.changes(armed)]
    kinds, which = np.unique(beats[:, _OWN:], axis=0, return_inverse=True)
    modes = np.array([_mode(*kind) for kind in kinds.tolist()])[which.ravel()]
    changed = _recording.changes(modes)

    # The servos' own stamp is better than when they came, but it wraps, and may be left at 0.
    came = when(servos)
    sent = servos[:, _OWN] / 1e6 + np.round((came - servos[:, _OWN] / 1e6) / _WRAP) * _WRAP
    sent = np.where((np.abs(sent - came) < _RESTART) & (servos[:, _OWN] > 0), sent, came)
    channels = {}
    for port in np.unique(servos[:, _OWN + 1]).tolist():
        these = servos[:, _OWN + 1] == port
        for index, values in enumerate(servos[these, _OWN + 2 :].T, 1):
            channels[int(port) * len(_SERVOS) + index] = sent[these], values

    angles, places, clocks = rows["ATTITUDE"], rows["GLOBAL_POSITION_INT"], rows["SYSTEM_TIME"]
    heights = places[:, _OWN] / 1e3, places[:, _OWN + 1] / 1e3
    set_mode = np.c_[rows["SET_MODE"], np.full(len(rows["SET_MODE"]), mavlink.MAV_CMD_DO_SET_MODE)]
    asked = np.concatenate([rows["COMMAND_LONG"], rows["COMMAND_INT"], set_mode])
    senders, unknown = asked[:, [_SYSTEM, _COMPONENT]].tolist(), np.full(len(asked), np.nan)
    tables: dict[str, Columns] = {
        "modes": {"time": beaten[changed], "mode": modes[changed].tolist()},
        "outputs": _recording.outputs(channels),
        "attitude": _recording.attitude(
            angles[:, _OWN] / 1e3, np.degrees(angles[:, _OWN + 1 :].T), heights
        ),
        "commands": _names.commands(when(asked), asked[:, _OWN + 1], senders, unknown),
    }
    times = np.concatenate([beaten, sent, timed[:, _OWN] / 1e3])
    clocks = clocks[clocks[:, _OWN + 1] / 1e6 > _SET_CLOCK]
    return Recording(
        float(times.min()),
        float(times.max()),
        _recording.armed_spans(states),
        tables,
        from_exec=len(timed) > 0 and beats[0, _OWN + 1] == mavlink.MAV_AUTOPILOT_ARDUPILOTMEGA,
        gps_zero=_recording.median(clocks[:, _OWN + 1] / 1e6 - clocks[:, _OWN] / 1e3),
        station_zero=_recording.median(delays) or 0.0,
        system=system,
    )


def read(data: mmap.mmap) -> FlightLog:
    rows, length, skipped = _decode(data)
    recordings = [_recording_of(*vehicle) for vehicle in _vehicles(rows)]
    if not recordings:
        raise InputError("it has no heartbeat of an autopilot")
    return FlightLog("tlog", recordings, length, skipped)
