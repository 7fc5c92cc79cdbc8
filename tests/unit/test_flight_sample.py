"""The cut of a real ArduCopter's flight, with its own log and the templates that it flew."""

import re
from pathlib import Path

import pyzstd
from pymavlink import DFReader

from ellipsis_audit.vm.cache import CHECKOUT
from support import cli

SAMPLE = Path(__file__).parent.parent / "samples/flight"
LOG = SAMPLE / "take-off.log.zst"


def unpacked(name):
    return pyzstd.decompress((SAMPLE / name).read_bytes())


def test_the_templates_that_we_ship_are_those_that_expected_it():
    shown = cli.ellipsis("show", CHECKOUT / "templates/arducopter-4.6.2-navio2").out
    flown = re.findall(r'"template" template="\S+" hash="(\w+)"', unpacked(LOG.name).decode())
    assert set() < set(flown) <= set(re.findall(r"^# hash (\w+)", shown, re.MULTILINE))
    found = cli.summary(LOG)
    assert found["expected_events"] > 0.999 * found["syscall_events"] > 100_000
    assert found["lost_events"] == found["unexpanded_events"] == 0


def test_the_writes_to_the_flight_log_add_up_to_its_length():
    writes = cli.events(LOG, "--comm", "log_io", "--syscall", "write")
    written = sum(event["exit"] for event in writes if event["path"].endswith("/00000001.BIN"))
    assert written == len(unpacked("take-off.BIN.zst"))


def test_the_flight_log_shows_a_take_off(tmp_path):
    (tmp_path / "cut.BIN").write_bytes(unpacked("take-off.BIN.zst"))
    reader = DFReader.DFReader_binary(str(tmp_path / "cut.BIN"))
    heights = [message.Alt for message in iter(lambda: reader.recv_match(type="CTUN"), None)]
    assert heights[0] < 0.5 < 5 < heights[-1]
