"""Writes small .BIN, .tlog and .ulg files, and made-up flights whose audit log saw one written."""

import math
import random
import struct
from dataclasses import dataclass, replace

from pymavlink.dialects.v20 import ardupilotmega as mavlink

from .flights import AUTOPILOT, BUFFER, MOTORS, MS, O_CLOEXEC, O_WRONLY, SYSTEMD, Flight

LOGS = "/var/lib/ardupilot/logs"
CHUNK, LOG_FD = 4096, 8
LOITER, RTL, LAND = 5, 6, 9
_GPS_AHEAD_OF_UTC = 18 - 315_964_800

_LETTERS = {"c": "h", "C": "H", "M": "b", "n": "4s", "N": "16s", "Z": "64s"}
FORMATS = {
    "FMT": ("BBnNZ", "Type,Length,Name,Format,Columns"),
    "ARM": ("QBB", "TimeUS,ArmState,Method"),
    "ATT": ("QccC", "TimeUS,Roll,Pitch,Yaw"),
    "EV": ("QB", "TimeUS,Id"),
    "GPS": ("QBIH", "TimeUS,Status,GMS,GWk"),
    "MAVC": ("QBBHfB", "TimeUS,SS,SC,Cmd,P1,Res"),
    "MODE": ("QMBB", "TimeUS,Mode,ModeNum,Rsn"),
    "MSG": ("QZ", "TimeUS,Message"),
    "PARM": ("QNf", "TimeUS,Name,Value"),
    "PM": ("QHI", "TimeUS,NLon,MaxT"),
    "POS": ("Qf", "TimeUS,RelHomeAlt"),
    "RCOU": ("QHHH", "TimeUS,C1,C2,C3"),
    "STAT": ("QB", "TimeUS,Armed"),
    "VER": ("QBB", "TimeUS,BT,BU"),
}
_TYPES = {name: 0x80 + index for index, name in enumerate(FORMATS)}


def _layout(name):
    return "<" + "".join(_LETTERS.get(letter, letter) for letter in FORMATS[name][0])


def _packed(name, *values):
    return bytes([0xA3, 0x95, _TYPES[name]]) + struct.pack(_layout(name), *values)


def definition(kind, length, name, letters, columns):
    return _packed("FMT", kind, length, name.encode(), letters.encode(), columns.encode())


def message(name, seconds, *values):
    return _packed(name, round(seconds * 1e6), *values)


def dataflash(*messages):
    """A .BIN of those messages, each a tuple of its name, its time and its other fields."""
    head = (definition(_TYPES[n], 3 + struct.calcsize(_layout(n)), n, *FORMATS[n]) for n in FORMATS)
    return b"".join([*head, *(message(*fields) for fields in messages)])


def packet(came, sent, system=1, component=1, version=2, key=None):
    """A .tlog is a row of these."""
    link = mavlink.MAVLink(None, system, component)
    link.signing.secret_key, link.signing.sign_outgoing = key, bool(key)
    return struct.pack(">Q", round(came * 1e6)) + sent.pack(link, force_mavlink1=version == 1)


def heartbeat(armed, mode=LOITER, kind=2, autopilot=3):
    return mavlink.MAVLink_heartbeat_message(kind, autopilot, 1 | 128 * armed, mode, 4, 3)


def telemetry(zero, seconds, armed, system=1, gps=True, station_ahead=0.0, **options):
    """Packets of a copter whose clock began at the UTC `zero`, and its station's heartbeats.

    It is armed between the two times in `armed`, and its roll is its clock's time in degrees.
    """
    found = []
    for tenth in range(1, round(seconds * 10)):
        now, came = tenth / 10, zero + tenth / 10 + 0.03 + station_ahead
        sent = [
            mavlink.MAVLink_attitude_message(tenth * 100, math.radians(now), 0, -1, 0, 0, 0),
            mavlink.MAVLink_global_position_int_message(tenth * 100, 0, 0, 0, 7000, 0, 0, 0, 0),
            mavlink.MAVLink_servo_output_raw_message(tenth * 10**5, 0, 1500 + system, *[0] * 7),
            mavlink.MAVLink_system_time_message(round((zero + now) * 1e6) * gps, tenth * 100),
            heartbeat(armed[0] <= now < armed[1]),
        ]
        found += [packet(came, one, system, **options) for one in sent]
        found.append(packet(came, heartbeat(True, 0, kind=6, autopilot=8), 255, 190, **options))
    return found


_TOPICS = {
    "vehicle_status": ("BB?", "uint8_t nav_state;uint8_t arming_state;bool failsafe;"),
    "vehicle_attitude": ("4f", "float[4] q;"),
    "actuator_outputs": ("I4f", "uint32_t noutputs;float[4] output;"),
    "vehicle_local_position": ("f", "float z;"),
    "vehicle_command": ("IBB", "uint32_t command;uint8_t source_system;uint8_t source_component;"),
    "vehicle_gps_position": ("Q", "uint64_t time_utc_usec;"),
    "sensor_combined": ("64s", "char[64] filler;"),
}


def ulog_message(kind, body):
    return struct.pack("<HB", len(body), ord(kind)) + body


def sample(topic, seconds, *values):
    layout, number = f"<HQ{_TOPICS[topic][0]}", list(_TOPICS).index(topic)
    return ulog_message("D", struct.pack(layout, number, round(seconds * 1e6), *values))


def ulog(start, *samples):
    """A .ulg of those samples, each a tuple of its topic, its time and its other fields."""
    parts = [b"ULog\x01\x12\x35\x01", struct.pack("<Q", round(start * 1e6))]
    parts.append(ulog_message("B", bytes(40)))
    for topic, (_, fields) in _TOPICS.items():
        parts.append(ulog_message("F", f"{topic}:uint64_t timestamp;{fields}".encode()))
    for number, topic in enumerate(_TOPICS):
        parts.append(ulog_message("A", struct.pack("<BH", 0, number) + topic.encode()))
    return b"".join([*parts, *(sample(*fields) for fields in samples)])


@dataclass
class Vehicle:
    """What the next samples say."""

    output: int = 1540
    roll: float = 0.0
    altitude: float = 20.0


class LoggedFlight(Flight):
    """A 50 Hz autopilot that logs as ArduPilot does, in chunks from a thread of its own.

        flight = LoggedFlight().start().cruise(1).arm().cruise(5).disarm().stop()
        audit_log, flight_log = flight.save(folder)

    `seed` varies how much is logged when, and `parameters` are logged in a burst at the open.
    `zero` is the wall time at which its clock began.
    """

    exe, suffix = AUTOPILOT, "BIN"

    def __init__(self, start=1_750_000_000, seed=0, gps=True, parameters=0, utc_ahead=0):
        super().__init__(start)
        self.random, self.gps, self.vehicle = random.Random(seed), gps, Vehicle()
        self.files, self.buffer, self.name = {}, bytearray(), None
        self.parameters, self.utc_ahead = parameters, round(utc_ahead * 1e9)
        self.zero = self.card_busy = 0
        self.card = 0
        """Nanoseconds that each write keeps the card busy."""

    @property
    def clock(self):
        return (self.now - self.zero) / 1e9

    def start(self):
        self.pilot = pilot = self.run(self.exe, SYSTEMD)
        self.unit("SERVICE_START")
        self.zero = self.now = self.now + 25 * MS
        self.now += 5 * MS
        for fd, path in enumerate(MOTORS, 3):
            self.open(pilot, path, fd, O_CLOEXEC | O_WRONLY)
        self.call(pilot, "clone", 0x3D0F00, exit=pilot.pid + 1)
        self.logger = replace(pilot, tid=pilot.pid + 1, comm="ap-io")
        return self

    def log(self, name, *values):
        if self.name:
            self.buffer += message(name, self.clock, *values)
        return self

    def begin(self):
        self.buffer += dataflash()
        self.log("MSG", b"ArduCopter V4.6.2").log("MODE", LOITER, LOITER, 2)
        for number in range(self.parameters):
            self.log("PARM", b"P%d" % number, 0)

    def open_log(self):
        self.close_log()
        self.name = f"{7 + len(self.files):08}.{self.suffix}"
        self.files[self.name] = bytearray()
        self.open(self.logger, f"{LOGS}/{self.name}", LOG_FD, O_CLOEXEC | O_WRONLY)
        self.now += MS
        self.begin()
        while len(self.buffer) >= CHUNK:
            self.now += MS
            self.flush()
        return self

    def flush(self, size=CHUNK):
        self.files[self.name] += self.buffer[:size]
        del self.buffer[:size]
        self.call(self.logger, "write", LOG_FD, BUFFER, size, exit=size)
        self.card_busy = self.now + self.card

    def close_log(self):
        if self.name:
            if self.buffer:
                self.flush(len(self.buffer))
            self.call(self.logger, "close", LOG_FD)
        self.name = None
        return self

    def arm(self):
        """If that opens the log, the log has no ARM message for it."""
        return self.log("ARM", 1, 1) if self.name else self.open_log()

    def disarm(self, method=13):
        return self.log("ARM", 0, method).log("EV", 11)

    def mode(self, number, reason):
        return self.log("MODE", number, number, reason)

    def take_samples(self):
        self.log("RCOU", self.vehicle.output, 1500, 0).log("POS", self.vehicle.altitude)
        self.log("ATT", round(self.vehicle.roll * 100), 0, 9000)
        week, second = divmod((self.now + self.utc_ahead) / 1e9 + _GPS_AHEAD_OF_UTC, 604_800)
        self.log("GPS", 3 * self.gps, round(second * 1000), int(week) * self.gps)
        for _ in range(self.random.randrange(12)):
            self.log("MSG", b"filler")

    def cruise(self, seconds):
        for _ in range(round(seconds * 50)):
            self.turn += 1
            self.now += 20 * MS - (self.now - self.zero) % (20 * MS)
            self.write(self.pilot, 3)
            self.write(self.pilot, 4)
            self.take_samples()
            if len(self.buffer) >= CHUNK and self.now >= self.card_busy:
                self.now += self.random.randrange(MS)
                self.flush()
            if self.turn % 50 == 0:
                self.chore()
        return self

    def step_clock(self, seconds, recorded=True):
        """As the autopilot does at its fix. From then on the wall clock is GPS time."""
        size = round(seconds * 1e9)
        if recorded:
            offset = ("TIME_INJOFFSET", f"sec={size // 10**9} nsec={size % 10**9}")
            self.call(self.pilot, "clock_settime", 0, BUFFER, before=[offset])
        self.now, self.zero, self.card_busy = self.now + size, self.zero + size, 0
        self.utc_ahead = 0
        return self

    def stop(self):
        self.close_log()
        self.call(self.pilot, "exit_group", exit=None)
        self.unit("SERVICE_STOP")
        self.now += 200 * MS
        self.chore()
        return self

    def save(self, folder):
        """The audit log, and then each flight log."""
        folder.mkdir(exist_ok=True)
        (folder / "audit.log").write_text("".join(self.events))
        for name, data in self.files.items():
            (folder / name).write_bytes(data)
        return [folder / name for name in ("audit.log", *self.files)]


class Px4Flight(LoggedFlight):
    """Its clock is the board's monotonic one, which began 30 s before it."""

    exe, suffix = "/usr/bin/px4", "ulg"

    @property
    def clock(self):
        return super().clock + 30

    def log(self, name, *values):
        if self.name:
            self.buffer += sample(name, self.clock, *values)
        return self

    def begin(self):
        self.buffer += ulog(self.clock, ("vehicle_status", self.clock - 0.4, 2, 2, False))

    def disarm(self):
        return self.log("vehicle_status", 18, 1, True)

    def take_samples(self):
        half = math.radians(self.vehicle.roll) / 2
        self.log("vehicle_attitude", math.cos(half), math.sin(half), 0, 0)
        self.log("actuator_outputs", 2, self.vehicle.output, 1500, 900, 900)
        self.log("vehicle_local_position", -self.vehicle.altitude)
        self.log("vehicle_gps_position", self.now // 1000 * self.gps)
        for _ in range(self.random.randrange(12)):
            self.log("sensor_combined", b"filler")
