"""What is read from a .BIN, a .tlog and a .ulg, whole or damaged."""

import bz2
import gzip
import lzma
import math
import os
import random
import struct
from pathlib import Path

import numpy as np
import pytest
import pyzstd
from pymavlink import DFReader
from pymavlink.dialects.v20 import ardupilotmega as mavlink

from ellipsis_audit.analysis import flightlog
from ellipsis_audit.analysis.flightlog import _dataflash, _files, _recording
from ellipsis_audit.core.errors import InputError
from support.flight_logs import (
    dataflash,
    definition,
    heartbeat,
    message,
    packet,
    sample,
    telemetry,
    ulog,
    ulog_message,
)

TAKE_OFF = Path(__file__).parents[1] / "samples/flight/take-off.BIN.zst"
ZERO = 1_750_000_000
OUTPUTS = [("RCOU", n / 10, 1000 + n, 1500, 0) for n in range(10, 50)]
HALF = math.radians(30) / 2
SAMPLES = [
    ("vehicle_command", 2.0, 400, 255, 190),
    ("vehicle_status", 9.5, 2, 2, False),
    ("vehicle_local_position", 10.0, -4.0),
    ("vehicle_attitude", 10.5, math.cos(HALF), 0, math.sin(HALF), 0),
    ("actuator_outputs", 10.6, 2, 1400, 1600, 900, 900),
    ("vehicle_command", 10.7, 21, 255, 190),
    ("vehicle_gps_position", 10.8, (ZERO + 11) * 10**6),
    ("vehicle_local_position", 11.0, -6.0),
    ("vehicle_status", 11.5, 18, 2, True),
    ("vehicle_status", 12.0, 18, 1, True),
]
FILES = {
    "BIN": dataflash(("MODE", 1, 5, 5, 2), ("MAVC", 1, 255, 0, 400, 1, 0), *OUTPUTS),
    "tlog": b"".join(telemetry(ZERO, 1, (0.3, 0.7))),
    "ulg": ulog(10, *SAMPLES),
}


@pytest.fixture
def read(tmp_path):
    def reader(data, name="flight.dat"):
        (tmp_path / name).write_bytes(data)
        return flightlog.read([tmp_path / name])[0]

    return reader


def rows(recording, table):
    return list(zip(*(list(column) for column in recording.tables[table].values()), strict=True))


@pytest.mark.parametrize("piece", [1 << 20, 1000])
def test_a_real_bin_reads_as_pymavlink_reads_it(read, tmp_path, monkeypatch, piece):
    monkeypatch.setattr(_dataflash, "_PIECE", piece)
    log = read(pyzstd.decompress(TAKE_OFF.read_bytes()))
    [found], reader = log.recordings, DFReader.DFReader_binary(str(tmp_path / "flight.dat"))
    messages = list(iter(reader.recv_msg, None))

    def theirs(kind, *fields):
        chosen = (m for m in messages if m.get_type() == kind)
        return np.array([(m.TimeUS / 1e6, *(getattr(m, f) for f in fields)) for m in chosen])

    assert (log.length, log.skipped, log.warnings) == (217_088, 0, [])
    assert np.array(rows(found, "attitude"))[:, :4] == pytest.approx(
        theirs("ATT", "Roll", "Pitch", "Yaw")
    )
    third = [(time, value) for time, channel, value in rows(found, "outputs") if channel == 3]
    assert np.array(third) == pytest.approx(theirs("RCOU", "C3"))
    assert found.tables["modes"]["mode"] == [reader.flightmode] == ["LOITER"]
    assert found.gps_zero == pytest.approx(reader.clock.timebase, abs=0.05)
    assert [(round(span.first - found.first, 2), span.last) for span in found.arming] == [(0, None)]


@pytest.mark.parametrize(
    ("told", "spans"),
    [
        ([("ARM", 2, 1, 1), ("ARM", 3, 0, 12), ("EV", 3.001, 11)], [(2, 3, "crash")]),
        ([("ARM", 3, 0, 13), ("ARM", 4, 1, 0)], [(1, 3, "landed"), (4, None, None)]),
        ([("EV", 2, 10), ("EV", 3, 11)], [(2, 3, None)]),
        ([("STAT", 1, 0), ("STAT", 2, 1), ("STAT", 3, 1), ("STAT", 4, 0)], [(2, 4, None)]),
        ([("PARM", 1, b"LOG_DISARMED", 1), ("EV", 3, 28)], [(1, None, None)]),
        ([("PARM", 1, b"LOG_DISARMED", 1)], []),
        ([("PARM", 1, b"LOG_DISARMED", 0)], [(1, None, None)]),
        ([("MAVC", 1, 255, 0, 400, 1, 4)], []),
        ([("MAVC", 1, 255, 0, 400, 1, 4), ("MAVC", 2, 255, 0, 400, 1, 0)], [(2, None, None)]),
    ],
)
def test_a_bin_tells_of_arming_in_many_ways(read, told, spans):
    data = dataflash(*sorted([*OUTPUTS, *told], key=lambda fields: fields[1]))
    assert read(data).recordings[0].arming == spans


@pytest.mark.parametrize(
    ("firmware", "mode"),
    [
        (("MSG", 1, b"ArduCopter V4.1.3 (abc)"), "LOITER"),
        (("MSG", 1, b"ArduPlane V4.5.0"), "FBWA"),
        (("MSG", 1, b"ArduSub V4.1.0"), "Mode(5)"),
        (("VER", 1, 7, 3), "FBWA"),
    ],
)
def test_a_mode_is_named_for_its_vehicle(read, firmware, mode):
    data = dataflash(firmware, ("MODE", 1, 5, 5, 3), ("MODE", 2, 5, 5, 3))
    assert rows(read(data).recordings[0], "modes") == [(1, mode, "radio failsafe")]


def test_a_bins_commands_overruns_and_unused_outputs(read):
    more = [("MAVC", 5, 255, 190, 21, 0, 4), ("PM", 5, 0, 2500), ("PM", 6, 7, 31_000)]
    [found] = read(dataflash(*OUTPUTS, *more)).recordings
    assert rows(found, "commands") == [(5, "NAV_LAND", "255/190", "FAILED")]
    assert rows(found, "overruns") == [(6, 7, 0.031)]
    assert set(found.tables["outputs"]["channel"]) == {1, 2}


def test_a_header_within_a_message_is_no_message(read):
    inner = message("RCOU", 1.5, 2000, 2000, 2000)
    log = read(dataflash(("MSG", 1, inner.rjust(64, b"x")), *OUTPUTS))
    assert (max(log.recordings[0].tables["outputs"]["value"]), log.skipped) == (1500, 0)


def test_a_stamp_that_damage_threw_ahead_does_not_stretch_the_flight(read):
    [found] = read(dataflash(*OUTPUTS[:9], ("EV", 9e8, 1), *OUTPUTS[9:])).recordings
    assert (found.first, found.last) == (1, 4.9)


@pytest.mark.parametrize("options", [{"version": 1}, {}, {"key": bytes(range(32))}])
def test_a_tlog_has_each_vehicle_and_not_the_station(read, options):
    def command(target):
        return mavlink.MAVLink_command_long_message(target, 1, 21, *[0] * 8)

    more = [
        packet(ZERO + 1.05, command(2), 255, 190),
        packet(ZERO + 1.06, heartbeat(True, 0, kind=26, autopilot=8), 1, 154),
        packet(ZERO + 2.98, heartbeat(False, mode=9)),
    ]
    packets = telemetry(ZERO, 3, (1, 2), **options) + telemetry(ZERO, 3, (0, 9), 2, **options)
    log = read(b"".join(sorted(packets + more)))
    one, two = log.recordings
    assert (one.system, two.system, log.warnings) == (1, 2, [])
    assert one.arming[0][:2] == pytest.approx((1, 2), abs=1e-5)
    assert two.arming[0].last is None
    assert one.tables["modes"]["mode"] == ["LOITER", "LAND"]
    assert rows(one, "attitude")[9] == pytest.approx((1, 1, 0, 302.704, 7), abs=0.001)
    assert rows(two, "outputs")[0] == (0.1, 1, 1502)
    assert [row[1:3] for row in rows(two, "commands")] == [("NAV_LAND", "255/190")]
    assert not rows(one, "commands")
    assert (one.gps_zero, one.station_zero) == pytest.approx((ZERO, ZERO + 0.03), abs=1e-4)


def test_a_ulog_has_the_same_tables(read):
    [found] = read(FILES["ulg"]).recordings
    assert (found.first, found.last, found.arming) == (10, 12, [(10, 12, None)])
    assert rows(found, "modes") == [(10, "POSCTL", None), (11.5, "LAND", "failsafe")]
    assert rows(found, "attitude") == [pytest.approx((10.5, 0, 30, 0, 5), abs=1e-4)]
    assert rows(found, "outputs") == [(10.6, 1, 1400), (10.6, 2, 1600)]
    assert rows(found, "commands")[-1] == (10.7, "NAV_LAND", "255/190", None)
    assert found.gps_zero == pytest.approx(ZERO + 0.2, abs=1e-4)


@pytest.mark.parametrize("kind", FILES)
def test_the_name_and_the_compression_do_not_matter(read, kind):
    plain = read(FILES[kind], f"a.{kind}")
    packers = {"udp:x": bytes, "a.GZ": gzip.compress, "a.elf": pyzstd.compress}
    for name, pack in (packers | {"a.xz": lzma.compress, "a.bz2": bz2.compress}).items():
        log = read(pack(FILES[kind]), name)
        assert (log.format, log.size, log.warnings) == (plain.format, len(FILES[kind]), [])
        assert rows(log.recordings[0], "outputs") == rows(plain.recordings[0], "outputs")


def test_compressed_data_that_ends_early_is_read_so_far(read):
    data = dataflash(*(("RCOU", n / 10, n, 0, 0) for n in range(1, 5000)))
    log = read(gzip.compress(data)[:-5000])
    assert 0 < log.length < len(data)
    assert "flight.dat: its compressed data ends early" in log.warnings[0]


SYNC = ulog_message("S", bytes.fromhex("2f731320250cbb12"))
RESUMED = {
    "BIN": message("RCOU", 20, 1, 0, 0),
    "tlog": packet(ZERO + 20.03, heartbeat(False)),
    "ulg": SYNC + sample("vehicle_status", 20, 2, 1, False),
}


@pytest.mark.parametrize("kind", FILES)
def test_reading_resumes_after_damage_with_a_warning(read, kind):
    log = read(FILES[kind] + b"\x01" * 700 + RESUMED[kind])
    assert log.recordings[0].last == pytest.approx(20, abs=1e-4)
    assert [": 700 of its" in warning for warning in log.warnings] == [True]


@pytest.mark.parametrize("kind", FILES)
def test_any_damage_is_read_or_refused_in_silence(read, kind, capfd):
    chance, outcomes = random.Random(kind), set()
    for _ in range(150):
        data = bytearray(FILES[kind])
        for _ in range(chance.choice((1, 5, 60))):
            at = chance.randrange(len(data))
            data[at : at + chance.choice((1, 1, 1, 4))] = chance.choice(
                (b"\xff", b"\0", chance.randbytes(1), b"\xff\xff\xff\x7f")
            )
        try:
            read(data[: chance.choice((None, chance.randrange(len(data))))])
            outcomes.add("read")
        except InputError as error:
            outcomes.add(error.file.name)
    assert outcomes == {"read", "flight.dat"}
    assert capfd.readouterr() == ("", "")


def test_formats_that_would_stall_the_libraries_are_passed_over(read):
    endless = definition(1, 0, "NIL", "", "") + b"\xa3\x95\x01" * 50
    assert read(dataflash(*OUTPUTS) + endless).recordings[0].last == 4.9
    head, wide = FILES["ulg"][:16], "vehicle_status:a[65535] x;"
    bombs = [ulog_message("F", text.encode()) for text in ("a:char[65535] y;", wide)]
    stuck = struct.pack("<HB", 20_000, 1)
    assert read(head + b"".join(bombs) + FILES["ulg"][16:] + stuck).recordings[0].last == 12


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "it is empty"),
        (gzip.compress(b""), "it is empty"),
        (b"type=SYSCALL msg=audit(1.000:1): arch=c00000b7\n", "it is no DataFlash .BIN"),
        (bytes(5000), "it is no DataFlash .BIN"),
        (dataflash(), "it has no message with a TimeUS"),
        (packet(ZERO, heartbeat(True, 0, 6, 8), 255), "it has no heartbeat of an autopilot"),
        (ulog(10), "it has no sample"),
        (FILES["ulg"][:27] + b"\2" + FILES["ulg"][28:], "later version of ULog"),
        (gzip.compress(FILES["BIN"])[:-8] + b"12345678", "CRC"),
    ],
    ids=range(9),
)
def test_what_is_no_flight_log_is_refused(read, data, cause):
    with pytest.raises(InputError, match=f"flight.dat: .*{cause}"):
        read(data)


@pytest.mark.parametrize("kind", FILES)
def test_too_many_samples_are_refused(read, monkeypatch, kind):
    monkeypatch.setattr(_recording, "MOST_SAMPLES", 2)
    with pytest.raises(InputError, match=r"it has more than [28] "):
        read(FILES[kind])


def test_only_a_regular_file_within_the_limit_is_read(read, tmp_path, monkeypatch):
    os.mkfifo(tmp_path / "fifo")
    for name, cause in (("fifo", "regular file"), (".", "regular file"), ("absent", "No such")):
        with pytest.raises(InputError, match=cause):
            flightlog.read([tmp_path / name])
    monkeypatch.setattr(_files, "MOST_BYTES", 1000)
    with pytest.raises(InputError, match="at most"):
        read(gzip.compress(FILES["BIN"]))
