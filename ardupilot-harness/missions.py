"""Runs in the guest, as the ground station, the radio and the GPS of the simulated vehicle.

Usage: missions.py NAME [SCRIPT]. With a script, the flight ends once that has run, in the air.
"""

import math
import select
import socket
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .pilot import NEAR, PATIENCE, Pilot, mavlink

STATION = ("127.0.0.1", 14550)
VEHICLE, RADIO = Path("/proc/navio2/vehicle"), Path("/proc/navio2/radio")
LATITUDE, LONGITUDE, ALTITUDE = 40.06, -88.20, 111.0
"""The airframe has this place's magnetic field, and the barometer its pressure."""
METRES_PER_DEGREE = 111_319.5
FIX_INTERVAL, STREAM_HZ = 0.2, 4
CLOCK_BEHIND = 1000
"""Seconds. A Raspberry Pi has no clock of its own, so ArduPilot steps it at the first fix."""
GPS_EPOCH, LEAP_SECONDS, WEEK = 315_964_800, 18, 7 * 24 * 3600
AUTO, LOITER, RTL = 3, 5, 6
LOW, MIDDLE, HIGH = 988, 1500, 2012
"""The pulses of a common transmitter."""
KEEP_CALIBRATION = 76
HARDEST_LANDING = 1.5
"""In metres a second."""


@dataclass(frozen=True)
class Mission:
    waypoints: tuple[tuple[float, float, float], ...]
    """In metres: north, east and up. The radio is lost on the way from the last."""
    speed: float
    command: int = mavlink.MAV_CMD_NAV_WAYPOINT
    by_hand: bool = False
    """Whether the sticks take it off and turn it, before the autopilot takes over."""
    radio_returns: bool = False


MISSIONS = {
    "a": Mission(((0, 0, 8), (25, 0, 8), (25, 25, 8), (0, 25, 8)), speed=5),
    "b": Mission(
        ((-20, 10, 12), (-45, -15, 18), (-10, -40, 10), (20, -30, 14), (30, 10, 9)),
        speed=8,
        command=mavlink.MAV_CMD_NAV_SPLINE_WAYPOINT,
        by_hand=True,
        radio_returns=True,
    ),
}


def truth() -> dict[str, list[float]]:
    lines = map(str.split, VEHICLE.read_text().splitlines())
    return {name: [int(value) / 1000 for value in values] for name, *values in lines}


def place(north: float, east: float) -> tuple[int, int]:
    """Its latitude and longitude, as MAVLink has them."""
    east /= math.cos(math.radians(LATITUDE))
    degrees = LATITUDE + north / METRES_PER_DEGREE, LONGITUDE + east / METRES_PER_DEGREE
    return round(degrees[0] * 1e7), round(degrees[1] * 1e7)


def sticks(throttle: int, pitch: int = MIDDLE, yaw: int = MIDDLE) -> None:
    """The four switches stay low."""
    RADIO.write_text(" ".join(map(str, (MIDDLE, pitch, throttle, yaw, *[LOW] * 4))))


class Crew(Pilot):
    """It judges where the vehicle is by the physics, and not by what the autopilot believes."""

    def __init__(self, mission: Mission) -> None:
        self._mission, self._truth, self._fix_due = mission, truth(), 0.0
        self._gps_time = time.time() + CLOCK_BEHIND - GPS_EPOCH + LEAP_SECONDS - time.monotonic()
        self._items = self._plan()
        sticks(LOW)
        super().__init__()

    def _connect(self) -> socket.socket:
        connection = socket.socket(type=socket.SOCK_DGRAM)
        connection.bind(STATION)
        connection.settimeout(PATIENCE)
        connection.connect(connection.recvfrom(1, socket.MSG_PEEK)[1])
        return connection

    def _send_fix(self) -> None:
        self._truth = truth()
        north, east, down = self._truth["position"]
        week, second = divmod(self._gps_time + time.monotonic(), WEEK)
        when = 0, 0, 0, int(second * 1000), int(week), mavlink.GPS_FIX_TYPE_3D_FIX
        where = *place(north, east), ALTITUDE - down
        dilutions, errors, satellites = (0.8, 1.2), (0.2, 0.5, 0.8), 14
        velocity = self._truth["velocity"]
        self._link.gps_input_send(*when, *where, *dilutions, *velocity, *errors, satellites)

    def _listen(self) -> None:
        if (now := time.monotonic()) >= self._fix_due:
            self._fix_due = now + FIX_INTERVAL - now % FIX_INTERVAL
            self._send_fix()
        if select.select([self._socket], [], [], self._fix_due - now)[0]:
            super()._listen()
        if request := self._latest.pop("MISSION_REQUEST", None):
            self._link.mission_item_int_send(1, 1, request.seq, *self._items[request.seq])

    def _plan(self) -> list[tuple[Any, ...]]:
        """ArduPilot puts its home in place of the first item. At the end it would fly far away."""

        def item(
            command: int, north: float, east: float, up: float, *how: float
        ) -> tuple[Any, ...]:
            frame = mavlink.MAV_FRAME_GLOBAL_RELATIVE_ALT
            return frame, command, 0, 1, *how, *[0] * (4 - len(how)), *place(north, east), up

        mission = self._mission
        north, east, up = mission.waypoints[-1]
        return [
            item(mavlink.MAV_CMD_NAV_WAYPOINT, 0, 0, 0),
            item(mavlink.MAV_CMD_NAV_TAKEOFF, 0, 0, mission.waypoints[0][2] / 2),
            item(mavlink.MAV_CMD_DO_CHANGE_SPEED, 0, 0, 0, 1, mission.speed, -1),
            *(item(mission.command, *waypoint) for waypoint in mission.waypoints),
            item(mavlink.MAV_CMD_NAV_LOITER_UNLIM, 10 * north, 10 * east, up),
        ]

    def _away(self, north: float, east: float, up: float) -> float:
        return math.dist(self._truth["position"], (north, east, -up))

    def _height(self) -> float:
        return -self._truth["position"][2]

    def _in_mode(self, mode: int) -> bool:
        return bool(self._latest["HEARTBEAT"].custom_mode == mode)

    def _hold(self, what: str, seconds: float) -> None:
        end = time.monotonic() + seconds
        self._until(what, lambda: time.monotonic() > end)

    def _prepare(self) -> None:
        self._until(
            "connected",
            lambda: self._latest.keys() >= {"HEARTBEAT", "ATTITUDE"},
            lambda: self._link.request_data_stream_send(
                1, 1, mavlink.MAV_DATA_STREAM_ALL, STREAM_HZ, 1
            ),
        )
        # The sensors have no bias to calibrate. Every check before arming stays on.
        self._command(mavlink.MAV_CMD_PREFLIGHT_CALIBRATION, 0, 0, 0, 0, KEEP_CALIBRATION)
        self._command(mavlink.MAV_CMD_PREFLIGHT_CALIBRATION, 0, KEEP_CALIBRATION)
        self._until(
            "mission loaded",
            lambda: "MISSION_ACK" in self._latest and not self._latest["MISSION_ACK"].type,
            lambda: self._link.mission_count_send(1, 1, len(self._items)),
        )
        self._until("located", lambda: "LOCAL_POSITION_NED" in self._latest)
        self._until("in Loiter", lambda: self._in_mode(LOITER), lambda: self._set_mode(LOITER))
        self._until(
            "armed", self._armed, lambda: self._command(mavlink.MAV_CMD_COMPONENT_ARM_DISARM, 1)
        )

    def _start_mission(self) -> None:
        self._until(
            "in Auto",
            lambda: self._in_mode(AUTO),
            lambda: self._command(mavlink.MAV_CMD_MISSION_START),
        )
        sticks(MIDDLE)

    def _take_off(self) -> None:
        if self._mission.by_hand:
            sticks(HIGH)
        else:
            self._start_mission()
        self._until("airborne", lambda: self._height() > 3 * NEAR)
        if self._mission.by_hand:
            sticks(MIDDLE, pitch=1250, yaw=1700)
            self._hold("turned by hand", 4)
            sticks(MIDDLE)
            self._start_mission()

    def _pass(self, north: float, east: float, up: float) -> None:
        goal = f"at {north} m north, {east} m east, {up} m up"
        self._until(goal, lambda: self._away(north, east, up) < 3 * NEAR)

    def _return_without_radio(self) -> None:
        RADIO.write_text("off")
        self._say("radio off")
        self._until("returning", lambda: self._in_mode(RTL))
        if self._mission.radio_returns:
            self._hold("radio on", 5)
            sticks(MIDDLE)
        self._until("disarmed", lambda: not self._armed())
        away, [impact] = self._away(0, 0, 0), self._truth["impact"]
        self._say(f"{away:.2f} m from home, having met the ground at {impact:.2f} m/s")
        if away > 2 * NEAR or impact > HARDEST_LANDING:
            sys.exit("that was no landing")
        self._hold("landed", 1)

    def _suffer(self, script: str) -> None:
        with subprocess.Popen(["sh", script]) as attacks:
            self._until("attacked", lambda: attacks.poll() is not None)

    def fly(self, script: str | None = None) -> None:
        self._prepare()
        self._take_off()
        if script:
            self._suffer(script)
            return
        for waypoint in self._mission.waypoints:
            self._pass(*waypoint)
        self._return_without_radio()


if __name__ == "__main__":
    try:
        Crew(MISSIONS[sys.argv[1]]).fly(*sys.argv[2:])
    except OSError as error:
        sys.exit(f"the link to the autopilot failed: {error}")
