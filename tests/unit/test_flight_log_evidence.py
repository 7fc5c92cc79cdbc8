"""Whether a flight log is the one that the audit log saw written, and when its clock began."""

import gzip
import re
from dataclasses import replace
from datetime import UTC

import pytest

from ellipsis_audit.analysis import flightlog
from ellipsis_audit.analysis.tables._database import Database
from ellipsis_audit.auditlog.log import Log
from support import cli, flight_logs, flights
from support.flight_logs import CHUNK, LOGS, LoggedFlight, Px4Flight, dataflash, telemetry
from support.flights import AT_FDCWD, BUFFER, MS

NAME = "00000007.BIN"
PATH = f"{LOGS}/{NAME}"


def airborne(seconds=4, kind=LoggedFlight, **options):
    return kind(**options).start().cruise(1).arm().cruise(seconds)


def landed(**options):
    return airborne(**options).disarm().stop()


@pytest.fixture
def judge(tmp_path):
    """The rows of flight_logs for those files, each its contents or its name and its contents."""

    def judged(audit_log, *files):
        text = audit_log if isinstance(audit_log, str) else "".join(audit_log.events)
        (tmp_path / "audit.log").write_text(text)
        paths = []
        for number, file in enumerate(files):
            name, data = file if isinstance(file, tuple) else (f"download-{number}.bin", file)
            paths.append(tmp_path / name)
            paths[-1].write_bytes(data)
        with Database(Log([tmp_path / "audit.log"]), flightlog.SETTINGS) as database:
            flightlog.attach(database, paths)
            filled = "log IN (SELECT log FROM outputs UNION SELECT log FROM arming) AS filled"
            rows = database.rows(f"SELECT *, {filled} FROM flight_logs ORDER BY log")
        for row in rows:
            assert row["filled"] == (row["status"] in ("whole", "cut", "unproven")), row
        return rows

    return judged


def statuses(rows):
    return [row["status"] for row in rows]


def assert_ends_at(row, nanoseconds, error):
    """Its stated error is no more than `error`, and is honest."""
    found = row["last"].replace(tzinfo=UTC).timestamp()
    assert abs(found - nanoseconds / 1e9) <= row["error"] <= error, row


def land(flight):
    """When its last message was stamped."""
    end = flight.disarm().now
    flight.stop()
    return end


def stock(flight):
    """As a kernel with 100 ticks a second stamps it, with no thread ids."""
    text = re.sub(r' tid="\d+" nsec="\d+"', "", "".join(flight.events))
    return re.sub(r"(audit\(\d+\.\d\d)\d", r"\g<1>0", text)


def test_an_honest_log_is_whole_under_any_name(judge):
    flight = airborne()
    end, data = land(flight), flight.files[NAME]
    rows = judge(flight, (NAME, data), data, ("LOG_7.Bin.GZ", gzip.compress(data)))
    assert statuses(rows) == ["whole"] * 3
    assert {(row["path"], row["method"], row["bytes"]) for row in rows} == {
        (PATH, "writes", len(data))
    }
    assert_ends_at(rows[0], end, 0.003)
    assert PATH in "".join("".join(flight.events).splitlines()[rows[0]["audit_line"] - 1 :][:3])


def test_a_stock_kernels_coarse_stamps_widen_the_error(judge):
    flight = airborne()
    end = land(flight)
    [row] = judge(stock(flight), flight.files[NAME])
    assert row["status"] == "whole"
    assert_ends_at(row, end, 0.02)
    assert row["error"] > 0.003


def shifted(data, seconds, after=0):
    """With the stamps of the outputs moved, from that byte."""
    head = flight_logs.message("RCOU", 0, 0, 0, 0)[:3]

    def moved(found):
        stamp = int.from_bytes(found[1], "little") + round(seconds * 1e6)
        return head + stamp.to_bytes(8, "little")

    return data[:after] + re.sub(re.escape(head) + b"(.{8})", moved, data[after:], flags=re.S)


def test_a_log_that_was_changed_is_found_out(judge):
    flight = airborne(parameters=1500).step_clock(0.001).disarm().stop()
    data, other = flight.files[NAME], landed(seconds=6, seed=1, parameters=1500).files[NAME]
    middle = data.index(b"\xa3\x95", len(data) // 2)
    later = data.index(b"\xa3\x95", middle + 5 * CHUNK)
    rows = judge(
        flight,
        data[:-1],
        data[: 10 * CHUNK],
        data[:2000],
        data[:middle] + bytes(len(data) - middle),
        data + flight_logs.message("EV", 5.1, 11),
        data + b"trailing bytes",
        (NAME, other),
        other[: len(data)],
        shifted(data, 0.5, middle),
        data[:middle] + data[later:] + data[middle:later],
        other,
        data[:middle] + data[later:],
    )
    assert statuses(rows) == ["cut"] * 4 + ["replaced"] * 6 + ["foreign"] * 2
    assert f"It has {10 * CHUNK:,} of the {len(data):,} bytes" in rows[1]["detail"]
    assert "extended" in rows[4]["detail"]


@pytest.mark.parametrize(("wait", "told"), [(1, "1.0. s after"), (5, "1.9. s before")])
def test_the_same_writes_at_another_time_since_the_start_are_another_flights(judge, wait, told):
    def flown(seconds):
        flight = LoggedFlight(gps=False).start().cruise(seconds)
        flight.random.seed(0)
        return flight.arm().cruise(3).stop()

    [row] = judge(flown(3), flown(wait).files[NAME])
    assert row["status"] == "replaced"
    assert re.search(f"its clock began at least {told} the autopilot did", row["detail"])


def test_a_misfit_that_a_slow_card_could_explain_is_only_a_doubt(judge):
    flight = landed()
    [row] = judge(flight, landed(seconds=6, seed=1).files[NAME][: len(flight.files[NAME])])
    assert (row["status"], row["suspect"]) == ("unproven", True)


def test_a_loss_of_power_excuses_only_the_last_writes(judge):
    flight = airborne()
    data = flight.files[NAME]
    tails = data[:-CHUNK], data[:-CHUNK] + bytes(CHUNK), data[: -8 * CHUNK]
    rows = judge(flight, data, *tails)
    assert statuses(rows) == ["whole", "unproven", "unproven", "cut"]
    assert "loss of power" in rows[1]["detail"]

    flight.call(flight.logger, "fsync", flight_logs.LOG_FD)
    assert statuses(judge(flight, data[:-CHUNK])) == ["cut"]


def test_a_board_that_lived_on_had_time_to_write_it_all(judge):
    flight = airborne()
    flight.signal(flight.run("/tmp/stopper"), flights.SIGKILL)
    data = flight.files[NAME]
    rows = judge(flight, data, data[:-CHUNK], data + flight.buffer)
    assert statuses(rows) == ["whole", "unproven", "replaced"]
    flight.now += 60_000 * MS
    flight.chore()
    assert statuses(judge(flight, data[:-CHUNK])) == ["cut"]


def test_an_audit_log_that_is_a_part_of_the_flight_accuses_nothing(judge):
    flight = airborne(seconds=8)
    end, events, data = land(flight), flight.events, flight.files[NAME]
    parts = {
        "ends before the rest": events[:600],
        "may lack some of the writes": events[:500] + events[700:],
        "begins after its first": events[400:],
    }
    for reason, part in parts.items():
        [row] = judge("".join(part), data)
        assert (row["status"], row["method"]) == ("unproven", "writes")
        assert reason in row["detail"]
        assert_ends_at(row, end, 0.15)


def test_losses_hide_no_cut_and_spoil_no_log_that_adds_up(judge):
    flight = landed()
    data = flight.files[NAME]
    kept = [e for n, e in enumerate(flight.events) if not 300 < n < 320 or "ap-io" in e]
    assert statuses(judge("".join(kept), data, data[: 5 * CHUNK])) == ["whole", "cut"]


def test_writes_after_a_loss_are_still_held_to_their_times(judge):
    flight = landed(seconds=6)
    data = flight.files[NAME]
    kept = [e for n, e in enumerate(flight.events) if not 300 < n < 320 or "ap-io" in e]
    middle = data.index(b"\xa3\x95", len(data) // 3)
    filler = flight_logs.message("EV", 1, 1) * 2000
    padded = (data[:middle] + filler + data[middle:])[: len(data)]
    [row] = judge("".join(kept), padded)
    assert (row["status"], row["suspect"]) == ("unproven", True)


def test_old_messages_are_no_continuation_of_an_audit_log_that_ends_early(judge):
    flight = airborne()
    data = flight.files[NAME]
    rows = judge(flight, data + data[-5 * CHUNK :], data + b"junk" * 100, data + flight.buffer)
    assert [(row["status"], row["suspect"]) for row in rows] == [
        ("replaced", True),
        ("unproven", True),
        ("unproven", False),
    ]


def test_a_cut_shows_though_the_audit_log_begins_late(judge):
    flight = landed(seconds=24)
    data, (head, tail) = flight.files[NAME], (flight.events[:40], flight.events[400:])
    named = [event for event in flight.events if PATH in event]
    rows = judge("".join(head + named + tail), data[: len(data) // 2])
    rows += judge("".join(tail), data[: 20 * CHUNK])
    assert [(row["status"], row["suspect"]) for row in rows] == [("cut", True), ("unproven", True)]


@pytest.mark.parametrize("mode", ["hp", "match"])
def test_writes_of_unknown_size_align_it_and_show_where_it_should_end(judge, tmp_path, mode):
    class Sleeping(LoggedFlight):
        def flush(self, *size):
            self.call(self.logger, "clock_nanosleep", 1, 1, BUFFER)
            super().flush(*size)

    flight = airborne(seconds=16, kind=Sleeping)
    end, data = land(flight), flight.files[NAME]
    (tmp_path / "io.tpl").write_text(
        f"ellipsis-template 1\nname io\nexe {flights.AUTOPILOT}\nthread ap-io\narch aarch64\n"
        "clock_nanosleep\nwrite a0=8 a2=1..4096 exit=1..4096\n"
    )
    full, reduced = flight.save(tmp_path / "full")[0], tmp_path / "reduced.log"
    cli.ellipsis("reduce", full, "-t", tmp_path, "--mode", mode, "-o", reduced)
    rows = judge(reduced.read_text(), data, data[: len(data) * 2 // 3], data[: len(data) // 8])
    assert [(row["status"], row["suspect"]) for row in rows] == [
        ("unproven", False),
        ("unproven", True),
        ("cut", True),
    ]
    assert "lacks the sizes" in rows[0]["detail"]
    assert_ends_at(rows[0], end, 0.05)


def test_writes_that_stop_being_audited_are_no_extension(judge):
    flight = airborne(seconds=2)
    flight.event(("CONFIG_CHANGE", 'op=remove_rule key="flight" list=4 res=1'))
    flight.only = "/usr/local/bin/thermal-note"
    flight.cruise(2).only = ""
    assert statuses(judge(flight.stop(), flight.files[NAME])) == ["unproven"]


def test_a_slow_or_stalled_card_is_no_forgery(judge):
    flight = airborne(seconds=2)
    flight.card_busy = flight.now + 1500 * MS
    flight.cruise(3).card = 70 * MS
    end = land(flight.cruise(3))
    [row] = judge(flight, flight.files[NAME])
    assert row["status"] == "whole"
    assert_ends_at(row, end, 0.003)


@pytest.mark.parametrize("seconds", [1000, -1000, -0.5])
@pytest.mark.parametrize("armed", [False, True])
def test_times_follow_a_step_of_the_clock(judge, seconds, armed):
    flight = LoggedFlight(utc_ahead=seconds).start().cruise(1)
    opened = flight.now
    if armed:
        flight.arm().cruise(2)
    end = land(flight.step_clock(seconds).cruise(0.2).arm().cruise(4))
    [row] = judge(flight, flight.files[NAME])
    assert row["status"] == "whole", row
    assert_ends_at(row, end, 0.003)
    if armed:
        assert row["first"].replace(tzinfo=UTC).timestamp() == pytest.approx(opened / 1e9, abs=0.01)


@pytest.mark.parametrize(
    ("seconds", "armed", "status"),
    [
        (1000, False, "whole"),
        (1000, True, "whole"),
        (-1000, True, "whole"),
        (0.6, True, "unproven"),
        (-0.6, True, "unproven"),
    ],
)
def test_a_step_that_no_rule_selected_accuses_nothing(judge, seconds, armed, status):
    flight = airborne(gps=False) if armed else LoggedFlight(gps=False).start().cruise(1)
    end = land(flight.step_clock(seconds, recorded=False).cruise(0.2).arm().cruise(4))
    [row] = judge(flight, flight.files[NAME])
    assert row["status"] == status, row
    assert_ends_at(row, end, 0.05)


def test_each_log_of_each_start_boot_and_node_finds_its_own_writes(judge):
    first = airborne(seconds=2).disarm().close_log().cruise(1).arm().cruise(2).stop()
    first.start().cruise(1).arm().cruise(2).stop()
    second, other = landed(seconds=2, start=1_750_000_100, seed=1), landed(seconds=2, seed=2)

    def of(node, *flown):
        lines = "".join(event for one in flown for event in one.events).splitlines(keepends=True)
        return "".join(f"node={node} {line}" for line in lines)

    files = [data for one in (first, second, other) for data in one.files.values()]
    rows = judge(of("a", first, second) + of("b", other), *files)
    assert statuses(rows) == ["whole"] * 5
    assert [row["path"][-5] for row in rows] == list("78977")
    assert len({row["boot"] for row in rows}) == 3
    assert len({row["process"] for row in rows}) == 4


def test_a_log_from_outside_the_audit_logs_time_is_left_unaligned(judge):
    flight = airborne(seconds=2).disarm().close_log().cruise(1)
    cut = len(flight.events)
    flight.cruise(1).arm().cruise(2).stop()
    early, late = flight.files.values()
    assert statuses(judge("".join(flight.events[:cut]), early, late)) == ["whole", "unaligned"]
    assert statuses(judge("".join(flight.events[cut:]), early, late)) == ["unaligned", "whole"]


def renaming(flight, task, old, new):
    cwd, source = flight.named(old)
    paths = [
        ("PATH", source[1].replace("NORMAL", "DELETE")),
        ("PATH", source[1].replace("NORMAL", "CREATE").replace(old, new).replace("m=0", "m=1")),
    ]
    flight.call(task, "renameat", AT_FDCWD, BUFFER, AT_FDCWD, BUFFER, side=[cwd, *paths])


def write_in_place(flight, task):
    flight.touch(task, PATH)


def write_by_a_link(flight, task):
    flight.inodes["/tmp/link"] = flight.inodes[PATH]
    flight.touch(task, "/tmp/link")


def rename_over(flight, task):
    renaming(flight, task, "/tmp/forged", PATH)


def truncate(flight, task):
    flight.open(task, PATH, 3)
    flight.call(task, "ftruncate", 3, 0)


def upload(flight, task):
    flight.open(task, PATH, 3, flights.O_RDONLY)
    flight.call(task, "read", 3, BUFFER, CHUNK, exit=CHUNK)
    renaming(flight, task, PATH, "/var/sent/7.BIN")


def remove_and_reuse_the_inode(flight, task):
    flight.call(task, "unlinkat", AT_FDCWD, BUFFER, path=PATH)
    write_by_a_link(flight, task)


@pytest.mark.parametrize(
    ("deed", "of_all", "of_half"),
    [
        (write_in_place, "replaced", "replaced"),
        (write_by_a_link, "replaced", "replaced"),
        (rename_over, "replaced", "replaced"),
        (truncate, "unproven", "cut"),
        (upload, "whole", "cut"),
        (remove_and_reuse_the_inode, "whole", "cut"),
    ],
)
def test_whoever_meddled_with_the_file_is_named(judge, deed, of_all, of_half):
    flight = landed(seconds=2)
    deed(flight, flight.run("/tmp/editor"))
    data = flight.files[NAME]
    rows = judge(flight, data, data[: 5 * CHUNK])
    assert statuses(rows) == [of_all, of_half]
    assert ["/tmp/editor (pid " in row["detail"] for row in rows] == [of_all != "whole"] * 2


def test_meddling_in_a_later_boot_counts_until_the_name_is_used_again(judge):
    flight, later = landed(seconds=2), LoggedFlight(1_750_000_100)
    later.touch(later.run("/tmp/editor"), PATH)
    assert statuses(judge("".join(flight.events + later.events), flight.files[NAME])) == [
        "replaced"
    ]
    later = landed(seconds=2, start=1_750_000_100, seed=1)
    later.touch(later.run("/tmp/editor"), PATH)
    rows = judge("".join(flight.events + later.events), flight.files[NAME], later.files[NAME])
    assert statuses(rows) == ["whole", "replaced"]


def test_a_copy_that_was_taken_in_flight_is_no_cut(judge):
    flight = airborne(seconds=2)
    flight.open(flight.run("/usr/bin/scp"), PATH, 3, flights.O_RDONLY)
    copy = bytes(flight.files[NAME])
    rows = judge(flight.cruise(2).stop(), copy, copy[:-CHUNK])
    assert statuses(rows) == ["unproven", "cut"]
    assert "/usr/bin/scp" in rows[0]["detail"]


def test_writes_of_no_loggers_size_leave_the_exec_to_align_by(judge):
    flight = flights.Flight()
    started = flight.start().now
    text = flight.fly(200).land()
    samples = [("RCOU", 0.01 * n, 1500, 0, 0) for n in range(1, 51)]
    late = [(name, time + 100, *rest) for name, time, *rest in samples]
    rows = judge(text, dataflash(*samples), dataflash(*late))
    assert [(row["status"], row["method"]) for row in rows] == [
        ("unproven", "exec"),
        ("foreign", None),
    ]
    assert_ends_at(rows[0], started + 500 * MS, 0.03)


def test_without_writes_the_exec_or_gps_time_aligns_it(judge):
    class Unaudited(LoggedFlight):
        def call(self, task, name, *arguments, **rest):
            if task.comm != "ap-io":
                super().call(task, name, *arguments, **rest)

    flight = airborne(kind=Unaudited)
    end, elsewhen = land(flight), landed(start=1_750_090_000).files[NAME]
    rows = judge(flight, flight.files[NAME], elsewhen)
    assert [(row["status"], row["method"]) for row in rows] == [
        ("unproven", "exec"),
        ("unaligned", None),
    ]
    assert_ends_at(rows[0], end, 0.05)
    [row] = judge("".join(flight.events[30:]), flight.files[NAME])
    assert (row["status"], row["method"]) == ("unproven", "GPS")
    assert_ends_at(row, end, 0.5)


def test_a_wrong_clock_on_the_board_is_told_and_not_held_against_the_log(judge):
    flight = landed(utc_ahead=3600)
    [row] = judge(flight, flight.files[NAME])
    assert row["status"] == "whole"
    assert "-3,600.0 s from its GPS time" in row["detail"]


def test_a_simulators_clock_may_drift(judge):
    class Simulated(LoggedFlight):
        clock = property(lambda self: (self.now - self.zero) / 1e9 * 1.3)

        def begin(self):
            super().begin()
            self.log("VER", 3, 2)

    flight = airborne(kind=Simulated, gps=False)
    end = land(flight)
    [row] = judge(flight, flight.files[NAME])
    assert row["status"] == "whole"
    assert_ends_at(row, end, 1)


def test_a_ulog_is_held_to_px4s_writes(judge):
    flight = airborne(kind=Px4Flight)
    end = flight.now
    data = flight.disarm().stop().files["00000007.ulg"]
    other = landed(kind=Px4Flight, seconds=2, seed=1, start=1_750_090_000).files["00000007.ulg"]
    slow = LoggedFlight().start().cruise(9).arm().cruise(1).stop().files[NAME]
    rows = judge(flight, data, data[: 9 * CHUNK], slow, other)
    assert statuses(rows)[:2] == ["whole", "cut"]
    assert not {"whole", "unproven"} & set(statuses(rows)[2:])
    assert_ends_at(rows[0], end, 0.003)


def test_a_tlog_gives_the_vehicle_and_the_start_that_are_the_audit_logs(judge):
    flight = airborne().step_clock(0.001).stop()
    zero = flight.zero / 1e9
    ours = telemetry(zero, 5, (1, 4), system=2)
    earlier, neighbour = telemetry(zero - 500, 20, (1, 4), 2), telemetry(zero - 3, 8, (1, 4))
    [row] = judge(flight, b"".join(sorted(earlier + ours + neighbour)))
    assert (row["status"], row["system"], row["method"]) == ("unproven", 2, "exec")
    assert_ends_at(row, flight.zero + 4900 * MS, 0.05)

    twin, slow = telemetry(zero, 5, (1, 4)), telemetry(zero, 5, (1, 4), 1, False, -40)
    rows = judge(flight, *map(b"".join, (earlier, sorted(ours + twin), slow)))
    assert statuses(rows) == ["foreign", "unaligned", "unproven"]
    assert_ends_at(rows[2], flight.zero + 4900 * MS, 0.05)


def test_a_tlog_of_two_starts_has_a_row_for_each(judge):
    flight = landed(seconds=7)
    packets = telemetry(flight.zero / 1e9, 8, (1, 8))
    flight.start().cruise(3).stop()
    rows = judge(flight, b"".join(packets + telemetry(flight.zero / 1e9, 3, (1, 2))))
    assert statuses(rows) == ["unproven"] * 2
    assert rows[0]["process"] < rows[1]["process"]
    assert_ends_at(rows[1], flight.zero + 2900 * MS, 0.05)


def test_a_companion_computers_log_takes_a_flight_log_by_the_time_of_day(judge):
    companion = flights.Flight()
    for _ in range(8):
        companion.now += 1000 * MS
        companion.call(replace(flights.SHELL, pid=401), "close", 3)
    zero = 1_750_000_001
    logs = telemetry(zero, 5, (1, 4)), telemetry(zero, 5, (1, 4), gps=False)
    rows = judge(companion, *map(b"".join, logs))
    assert [(row["method"], row["process"]) for row in rows] == [("GPS", None), ("station", None)]
    for row in rows:
        assert_ends_at(row, zero * 10**9 + 4900 * MS, 2)
    assert statuses(judge("", b"".join(logs[0]))) == ["unaligned"]
