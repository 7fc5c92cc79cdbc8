"""The three verdicts, on flights whose right verdict is known."""

import csv
import gzip
from pathlib import Path

import pytest

from support import cli, flights
from support.flight_logs import LoggedFlight, telemetry
from support.flights import AUTOPILOT, SCENARIOS
from support.vehicles import assessed, by_vehicle, ported, together

CASES = Path(__file__).parents[1] / "cases"
with (CASES / "VERDICTS.tsv").open() as table:
    KNOWN = {row["scenario"]: row for row in csv.DictReader(table, delimiter="\t")}
STATUS = {"clean": 0, "violated": 1, "inconclusive": 3}


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    flights.main(folder := tmp_path_factory.mktemp("verdicts"))
    return {path.name.removesuffix(".log"): path for path in folder.iterdir()}


@pytest.mark.parametrize("name", KNOWN)
def test_a_flight_gets_its_known_verdict(made, name):
    known = KNOWN[name]
    out = cli.ellipsis("check", made[name], status=STATUS[known["verdict"]]).out.lower()
    assert out.splitlines()[-1].startswith(known["verdict"] + ":")
    for texts in known["must_contain"].lower().split(" & "):
        assert any(text in out for text in texts.split("|")), texts
    assert "thermal-note" not in out
    assert ("to mend it:" in out) == (known["verdict"] == "inconclusive")


@pytest.mark.parametrize(
    ("machine", "exe", "motors", "bus"),
    [
        ("armv7l", "/opt/emlid/arduplane", "pwmchip2/pwm", "/dev/i2c-1"),
        ("x86_64", "/home/pilot/build/bin/px4", "pwmchip0/pwm1", "/dev/spidev1.0"),
        ("riscv64", "/opt/acme/helmsman", "pwmchip8/pwm", "/dev/i2c-0"),
    ],
)
def test_so_do_other_vehicles_in_one_log(tmp_path, machine, exe, motors, bus):
    logs = {
        name: ported(text, machine)
        .replace(AUTOPILOT, exe)
        .replace(AUTOPILOT.encode().hex().upper(), exe.encode().hex().upper())
        .replace("arducopter", exe.rpartition("/")[2])
        .replace("pwmchip0/pwm", motors)
        .replace("/dev/i2c-4", bus)
        for name, make in SCENARIOS.items()
        if name not in ("blind-empty", "blind-missing-file") and (text := make())
    }
    found = assessed(together(tmp_path / "a.log", logs), status=1)
    verdicts = {name: verdict for name, (verdict, *_) in by_vehicle(found).items()}
    assert verdicts == {name: KNOWN[name]["verdict"] for name in logs}
    order = [vehicle["verdict"] for vehicle in found["vehicles"]]
    assert order == sorted(order, key=["violated", "inconclusive", "clean"].index)


def test_the_text_and_the_json_agree_on_each_vehicle(tmp_path):
    names = {"kite1": "honest", "kite2": "blind-lost-records"}
    log = together(tmp_path / "a.log", {node: SCENARIOS[name]() for node, name in names.items()})
    found, out = assessed(log, status=3), cli.ellipsis("check", log, status=3).out
    assert out.splitlines()[-3:] == [
        f"kite2: inconclusive ({AUTOPILOT})",
        f"kite1: clean ({AUTOPILOT})",
        found["headline"],
    ]
    [doubt] = found["doubts"]
    assert f"blind: kite2: 137 events are missing. [{log}:{doubt['line']}]" in out
    assert "2025-06-15T15:06:40" < doubt["since"] < doubt["until"]
    assert {verdict["status"] for verdict in found["invariants"]} == {"inconclusive"}
    assert "held" not in out


def test_a_loss_matters_only_to_what_needs_that_time(tmp_path):
    log, events = tmp_path / "a.log", flights.airborne().fly(60).stop().events
    log.write_text("".join(events[:-4] + events[-2:]))
    assert any("2 events are missing" in said for said in assessed(log, status=0)["assumptions"])

    log.write_text("".join(events[:50] + events[60:]))
    statuses = {v["name"]: v["status"] for v in assessed(log, status=3)["invariants"]}
    assert (statuses["actuators"], statuses["pauses"]) == ("inconclusive", "held")
    assessed(log, "--only", "pauses", status=0)


def test_files_that_are_cut_short_or_missing(tmp_path):
    whole, (head, middle, _) = SCENARIOS["honest"](), flights.parts()
    packed = gzip.compress(whole.encode())
    (tmp_path / "cut.log.gz").write_bytes(packed[: len(packed) * 9 // 10])
    for name, text in {
        "newest/audit.log.2": head,
        "newest/audit.log.1": middle,
        "card/var/log/audit/audit.log.1": head,
        "boot/audit.log.2": whole,
        "boot/audit.log": flights.Flight(1_750_000_900).start().fly(70).land(),
    }.items():
        (tmp_path / name).parent.mkdir(exist_ok=True, parents=True)
        (tmp_path / name).write_text(text)
    (tmp_path / "card/var/log/audit/audit.log").symlink_to(tmp_path / "boot/audit.log")
    for name, words in {
        "cut.log.gz": "A compressed file is cut short",
        "newest": "The newest file is a rotated one",
        "card": "it is a link",
        "boot": "A rotated file is missing",
    }.items():
        assert any(words in d["blind"] for d in assessed(tmp_path / name, status=3)["doubts"])


def test_an_invariant_of_ones_own_states_its_needs(made, tmp_path):
    own = tmp_path / "own.sql"
    options = made["blind-narrow-rule"], "-i", own, "--only", "own"
    own.write_text("-- Nothing.\nSELECT 1 WHERE false")
    assessed(*options, status=0)
    assessed(made["blind-lost-records"], *options[1:], status=3)
    own.write_text("-- Calls: Mount, ending\r\n-- Nothing.\r\nSELECT 1 WHERE false")
    [verdict] = assessed(*options, status=3)["invariants"]
    assert (verdict["claim"], verdict["needs"]["calls"]) == ("Nothing.", ["mount", "exit_group"])
    for comment, cause in (("calls: wirte", "'wirte' is no syscall"), ("during: x", "'during:'")):
        own.write_text(f"-- Nothing.\n-- {comment}\nSELECT 1")
        assert f"{own}:2: {cause}" in cli.ellipsis("check", *options, status=2).err


@pytest.mark.parametrize(
    ("case", "found"),
    [
        ("20", [(810, "pwm1/duty_cycle, /sys/class/pwm/pwmchip0/pwm2/duty_cycle", None)]),
        ("26", [(840, "SIGSTOP to /usr/bin/arducopter (pid 700)", 117), (840, "SIGKILL", 118)]),
        ("27", [(850, "mapped /dev/mem shared and writable", None)]),
        ("28", [(860, "3 ioctls on /dev/i2c-4, for the chip at 0x40", None)]),
        (
            "29",
            [
                (
                    700,
                    "(signal 11). Its successor is pid 870, and the motors got no write for 129 ms",
                    113,
                )
            ],
        ),
    ],
)
def test_the_cases(case, found):
    [log] = CASES.glob(f"{case}-*.log")
    findings = [f for verdict in assessed(log, status=1)["invariants"] for f in verdict["findings"]]
    assert len(findings) == len(found)
    for finding, (pid, words, serial) in zip(findings, found, strict=True):
        assert (finding["pid"], finding.get("serial")) == (pid, serial)
        assert words in finding["finding"]


def attacked(when):
    """A module is loaded, and the autopilot is killed, before the landing or after it."""
    flight = LoggedFlight().start().cruise(2.5).arm().cruise(3)
    if when == "landed":
        flight.disarm().cruise(1)
    flight.call(flight.run("/usr/bin/kmod"), "finit_module", 3, side=[("KERN_MODULE", 'name="x"')])
    flight.vehicle.output = 2000
    flight.cruise(1).close_log().signal(flight.run("/usr/bin/killall"), flights.SIGTERM)
    return flight.stop()


def broken(assessment):
    return {v["name"]: v["findings"] for v in assessment["invariants"] if v["count"]}


def test_in_flight_means_armed(tmp_path):
    log, own = attacked("landed").save(tmp_path / "landed")
    assert set(broken(assessed(log, status=1))) == {"interference", "kernel"}
    assert "on the ground" in cli.ellipsis("check", log, "--flight-log", own).out

    log, own = attacked("flying").save(tmp_path / "flying")
    found = broken(assessed(log, "--flight-log", own, status=1))
    assert set(found) == {"interference", "kernel"}
    assert "output 1 went from 1540 to 2000" in found["kernel"][0]["then"]


def test_init_may_stop_the_autopilot_only_on_the_ground(tmp_path):
    flight = LoggedFlight().start().cruise(2.5).arm().cruise(3)
    flight.signal(flights.SYSTEMD, flights.SIGTERM)
    log, own = flight.stop().save(tmp_path)
    assessed(log, status=0)
    assert list(broken(assessed(log, "--flight-log", own, status=1))) == ["interference"]


def test_a_flight_that_the_flight_log_does_not_cover_is_still_one(tmp_path):
    flight = LoggedFlight().start().cruise(2.5).arm().cruise(3).disarm().cruise(1).close_log()
    flight.cruise(1).arm().cruise(2)
    flight.call(flight.run("/usr/bin/kmod"), "finit_module", 3, side=[("KERN_MODULE", 'name="x"')])
    log, first, _ = flight.cruise(2).disarm().stop().save(tmp_path)
    assert list(broken(assessed(log, "--flight-log", first, status=1))) == ["kernel"]


def test_a_flight_log_weighs_on_the_verdict(tmp_path):
    def flown(name, *how):
        flight = LoggedFlight(*how).start().cruise(2.5).arm().cruise(8).disarm()
        return flight.stop().save(tmp_path / name)

    (log, own), (_, other) = flown("own"), flown("other", 1_760_000_000, 1)
    said = assessed(log, "--flight-log", own, status=0)["caveats"]
    assert any(line.startswith(f"{own} is whole, and aligned to within") for line in said)
    [doubt] = assessed(log, "--flight-log", other.rename(tmp_path / "x.BIN"), status=3)["doubts"]
    assert "from another flight" in doubt["blind"]
    own.write_bytes(own.read_bytes()[: own.stat().st_size // 2])
    [finding] = broken(assessed(log, "--flight-log", own, status=1))["flight_log"]
    assert "was cut" in finding["finding"]


def test_a_ground_station_that_loses_the_link_accuses_no_one(tmp_path):
    flight = LoggedFlight().start().cruise(12)
    flight.signal(flights.SYSTEMD, flights.SIGTERM)
    [log] = flight.stop().save(tmp_path)
    (heard := tmp_path / "a.tlog").write_bytes(b"".join(telemetry(flight.zero / 1e9, 6, (3, 60))))
    assessed(log, "--flight-log", heard, status=0)
    sql = "SELECT armed FROM flights ORDER BY event, armed DESC"
    out = cli.ellipsis("query", log, "--flight-log", heard, sql, "--format=csv").out
    assert out.split()[1:2] == ["true"]


def test_a_verdict_does_not_depend_on_the_logs_form(made, tmp_path):
    names = [name for name in KNOWN if name not in ("blind-empty", "blind-missing-file")]
    cli.ellipsis("profile", made["honest"], "-o", tmp_path)
    logs = {}
    for name in names:
        # One name for all its threads, as other autopilots have.
        logs[f"{name}.alike"] = ported(made[name].read_text(), "i386").replace(
            "ap-io", "arducopter"
        )
        for form, options in {
            "hp": ("-t", tmp_path, "--mode=hp"),
            "packed": ("--pack=all",),
        }.items():
            cli.ellipsis("reduce", made[name], *options, "-o", tmp_path / "reduced.log")
            logs[f"{name}.{form}"] = (tmp_path / "reduced.log").read_text()
        if name not in ("blind-garbage", "honest-second-boot"):
            told = cli.stock("ausearch", "-i", "-if", made[name])
            logs[f"{name}.interpreted"] = told.replace("----\n", "")
    found = by_vehicle(assessed(together(tmp_path / "all.log", logs), status=1))
    verdicts = {name: KNOWN[name.partition(".")[0]]["verdict"] for name in logs}
    assert {name: told[0] for name, told in found.items()} == verdicts
