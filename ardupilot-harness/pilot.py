"""Runs in the guest, and flies SITL over MAVLink: arm, take off, a square, land."""

import importlib
import math
import socket
import sys
import time
from collections.abc import Callable
from typing import Any

SITL = ("127.0.0.1", 5760)
HEIGHT, SIDE, NEAR = 5.0, 10.0, 1.0
"""In metres."""
GUIDED, LAND = 4, 9
POSITION_ONLY = 0b1101_1111_1000
PATIENCE = 120
"""Seconds, for any one leg."""

_BEGAN = time.monotonic()
# The harness copies this one module of pymavlink's beside us. It needs nothing else.
mavlink = importlib.import_module("mavlink")


class Pilot:
    def __init__(self) -> None:
        self._socket = self._connect()
        self._link = mavlink.MAVLink(self._socket.makefile("wb", 0), srcSystem=255)
        self._link.robust_parsing = True
        self._latest: dict[str, Any] = {}

    def _connect(self) -> socket.socket:
        while (connection := socket.socket()).connect_ex(SITL):
            if time.monotonic() - _BEGAN > PATIENCE:
                sys.exit("SITL does not listen")
            time.sleep(0.2)
        connection.settimeout(PATIENCE)
        return connection

    def _say(self, text: str) -> None:
        print(f"{time.monotonic() - _BEGAN:5.1f} s: {text}", flush=True)

    def _listen(self) -> None:
        if not (data := self._socket.recv(65536)):
            sys.exit("SITL has closed the link")
        for message in self._link.parse_buffer(data) or ():
            self._latest[message.get_type()] = message
            if message.get_type() == "STATUSTEXT":
                self._say(f"autopilot: {message.text}")

    def _until(
        self, goal: str, reached: Callable[[], bool], ask: Callable[[], object] = lambda: None
    ) -> None:
        """Ask once a second, since the autopilot refuses what it is not ready for."""
        began, asked = time.monotonic(), 0.0
        while not reached():
            if time.monotonic() - began > PATIENCE:
                sys.exit(f"not {goal} after {PATIENCE} s")
            if time.monotonic() - asked > 1:
                asked = time.monotonic()
                self._link.heartbeat_send(mavlink.MAV_TYPE_GCS, 0, 0, 0, 0)
                ask()
            self._listen()
        self._say(goal)

    def _command(self, command: int, *parameters: float) -> None:
        self._link.command_long_send(1, 1, command, 0, *parameters, *[0] * (7 - len(parameters)))

    def _set_mode(self, mode: int) -> None:
        self._command(mavlink.MAV_CMD_DO_SET_MODE, mavlink.MAV_MODE_FLAG_CUSTOM_MODE_ENABLED, mode)

    def _armed(self) -> bool:
        return bool(self._latest["HEARTBEAT"].base_mode & mavlink.MAV_MODE_FLAG_SAFETY_ARMED)

    def _at(self, north: float, east: float, height: float) -> bool:
        here = self._latest["LOCAL_POSITION_NED"]
        return math.dist((here.x, here.y, -here.z), (north, east, height)) < NEAR

    def _arm(self) -> None:
        if self._latest["HEARTBEAT"].custom_mode == GUIDED:
            self._command(mavlink.MAV_CMD_COMPONENT_ARM_DISARM, 1)
        else:
            self._set_mode(GUIDED)

    def _go(self, north: float, east: float) -> None:
        target = 0, 1, 1, mavlink.MAV_FRAME_LOCAL_NED, POSITION_ONLY, north, east, -HEIGHT
        self._until(
            f"at {north:.0f} m north, {east:.0f} m east",
            lambda: self._at(north, east, HEIGHT),
            lambda: self._link.set_position_target_local_ned_send(*target, *[0] * 8),
        )

    def fly(self) -> None:
        self._until(
            "located",
            lambda: self._latest.keys() >= {"HEARTBEAT", "LOCAL_POSITION_NED"},
            lambda: self._link.request_data_stream_send(1, 1, mavlink.MAV_DATA_STREAM_ALL, 2, 1),
        )
        self._until("armed", self._armed, self._arm)
        self._until(
            "airborne",
            lambda: self._at(0, 0, HEIGHT),
            lambda: self._command(mavlink.MAV_CMD_NAV_TAKEOFF, *[0] * 6, HEIGHT),
        )
        for north, east in ((SIDE, 0.0), (SIDE, SIDE), (0.0, SIDE), (0.0, 0.0)):
            self._go(north, east)
        self._until(
            "landed", lambda: self._at(0, 0, 0) and not self._armed(), lambda: self._set_mode(LAND)
        )


if __name__ == "__main__":
    try:
        Pilot().fly()
    except OSError as error:
        sys.exit(f"the link to SITL failed: {error}")
