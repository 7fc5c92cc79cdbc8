"""A flight log's tables as commands see them, and what the vehicle did next."""

import json
from datetime import UTC, datetime
from pathlib import Path

import pytest
import pyzstd
from pymavlink import DFReader

from ellipsis_audit.analysis import flightlog
from ellipsis_audit.analysis.tables._database import Database
from ellipsis_audit.auditlog.log import Log
from ellipsis_audit.core.errors import InputError
from support import cli
from support.flight_logs import LAND, LoggedFlight, telemetry

TAKE_OFF = Path(__file__).parents[1] / "samples/flight/take-off"


def query(logs, sql):
    audit_log, *flown = logs
    options = [word for path in flown for word in ("--flight-log", path)]
    lines = cli.ellipsis("query", audit_log, sql, *options, "--format", "jsonl").out.splitlines()
    return [tuple(json.loads(line).values()) for line in lines]


def test_a_real_flight_is_aligned_within_its_stated_error(tmp_path):
    """A PM message has the time to which the autopilot set the wall clock. Nothing else uses it."""
    (tmp_path / "cut.BIN").write_bytes(pyzstd.decompress(Path(f"{TAKE_OFF}.BIN.zst").read_bytes()))
    truth = DFReader.DFReader_binary(str(tmp_path / "cut.BIN")).recv_match(type="PM").R
    sql = "SELECT status, error, epoch_us(time) FROM flight_logs JOIN overruns USING (log)"
    [(status, error, time)] = query([f"{TAKE_OFF}.log.zst", f"{TAKE_OFF}.BIN.zst"], sql)
    assert status == "whole"
    assert abs(time - truth) / 1e6 <= error <= 0.005


@pytest.fixture(scope="module")
def crash(tmp_path_factory):
    """Its audit log and flight log, and some moments."""
    flight = LoggedFlight().start().cruise(0.5).open_log().log("PARM", b"LOG_DISARMED", 1)
    moments = {"before": flight.now - 10**8, "parked": flight.cruise(0.1).now}
    moments["attacked"] = flight.cruise(0.4).arm().cruise(1).now
    flight.cruise(0.08).vehicle.output = 2000
    flight.cruise(0.3).vehicle.roll = -38
    flight.cruise(0.8).vehicle.altitude = 8
    flight.cruise(0.92).mode(LAND, 6).log("MAVC", 255, 190, 21, 0, 0).log("PM", 3, 40_000)
    moments["down"] = flight.cruise(0.9).disarm(12).cruise(0.1).now
    moments["again"] = flight.cruise(0.5).now
    flight.cruise(0.5).arm().cruise(0.5).stop()
    times = {name: datetime.fromtimestamp(at / 1e9, UTC) for name, at in moments.items()}
    return flight.save(tmp_path_factory.mktemp("crash")), times


def test_the_tables_are_on_the_audit_logs_clock(crash):
    logs, times = crash
    since = f"round(epoch({{}}) - {times['attacked'].timestamp()}, 2)".format
    sql = f"""
        SELECT {since("first")} AS at, concat_ws(' ', 'armed', disarmed, reason) FROM arming
        UNION ALL SELECT {since("time")}, concat_ws(' ', mode, reason) FROM modes
        UNION ALL SELECT {since("min(time)")}, 'full' FROM outputs WHERE value = 2000
        UNION ALL SELECT {since("min(time)")}, 'rolled' FROM attitude WHERE roll = -38 AND yaw = 90
        UNION ALL SELECT {since("time")}, concat_ws(' ', command, sender, result) FROM commands
        UNION ALL SELECT {since("time")}, concat_ws(' ', loops, longest) FROM overruns
        ORDER BY ALL"""
    assert query(logs, sql) == [
        (-1.5, "LOITER ground station"),
        (-1.0, "armed true crash"),
        (0.1, "full"),
        (0.4, "rolled"),
        (2.1, "3 0.04"),
        (2.1, "LAND EKF failsafe"),
        (2.1, "NAV_LAND 255/190 ACCEPTED"),
        (4.1, "armed false"),
    ]


def told(logs, *times):
    with Database(Log(logs[:1]), flightlog.SETTINGS) as database:
        flightlog.attach(database, logs[1:])
        return [flightlog.what_next(database, 0, time) for time in times]


def test_what_the_vehicle_did_next(crash):
    logs, times = crash
    assert told(logs, times["before"], times["attacked"], times["again"].replace(tzinfo=None)) == [
        None,
        "0.1 s later output 1 went from 1540 to 2000, at 0.4 s it had rolled 38°, at 1.2 s it had"
        " descended 12 m, at 2.1 s the mode became LAND (EKF failsafe), at 3.0 s it was disarmed"
        " (crash), at 4.1 s it was armed, at 4.6 s the flight log ends, still armed",
        "0.5 s later it was armed, at 1.0 s the flight log ends, still armed",
    ]


def test_where_nothing_follows_that_is_said(tmp_path):
    flight = LoggedFlight().start().cruise(2)
    zero = flight.zero / 1e9
    (tmp_path / "a.tlog").write_bytes(b"".join(telemetry(zero, 200, (1, 190))))
    logs = [*flight.save(tmp_path), tmp_path / "a.tlog"]
    assert told(logs, *(datetime.fromtimestamp(zero + after, UTC) for after in (1.5, 195))) == [
        "it went on in LOITER, with no great change in 10 s",
        "it stayed disarmed",
    ]


def test_a_vehicle_stays_armed_after_its_log_was_cut(crash, tmp_path):
    (audit_log, flown), _ = crash
    (tmp_path / "cut.BIN").write_bytes(flown.read_bytes()[:50_000])
    sql = "SELECT status, a.last = p.last FROM flight_logs, arming a, autopilot p"
    assert query([audit_log, tmp_path / "cut.BIN"], sql) == [("cut", True)]


def test_logs_are_added_to_those_attached_and_a_bad_one_adds_nothing(crash):
    (audit_log, flown), _ = crash
    with Database(Log([audit_log]), flightlog.SETTINGS) as database:
        flightlog.attach(database, [flown, flown])
        with pytest.raises(InputError):
            flightlog.attach(database, [flown, audit_log])
        flightlog.attach(database, [flown])
        assert database.rows("SELECT log FROM flight_logs") == [{"log": 0}, {"log": 1}]


@pytest.mark.parametrize("command", [["check"], ["query", "--sql", "FROM modes"], ["report"]])
def test_a_bad_flight_log_is_refused_before_the_audit_log_is_read(command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("a.BIN").write_text("a note")
    said = cli.ellipsis(*command, "absent.log", "--flight-log", "a.BIN", status=2)
    assert said.err == "ellipsis: error: a.BIN: it is no DataFlash .BIN, .tlog or .ulg\n"
    assert (said.out, [path.name for path in tmp_path.iterdir()]) == ("", ["a.BIN"])


def test_a_flight_log_is_never_overwritten_and_its_damage_is_told(crash, tmp_path):
    (audit_log, flown), _ = crash
    copy, data = tmp_path / "copy.BIN", flown.read_bytes() + bytes(900)
    copy.write_bytes(data)
    said = cli.ellipsis("report", audit_log, "--flight-log", copy, "-o", copy, status=2).err
    assert "would be overwritten" in said
    assert copy.read_bytes() == data
    said = cli.ellipsis("query", audit_log, "FROM modes", "--flight-log", copy).err
    assert f"ellipsis: warning: {copy}: 900 of its" in said
