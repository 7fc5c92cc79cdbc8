"""A short version of every experiment and attack, on the stand-in and the simulated Navio2."""

import re
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
import pytest

from bench import length
from ellipsis_audit.harness.sizes import stock_size
from support import cli

NAMES = ["compare", "packing", "table2", "figure4", "figure5", "figure6", "timing", "attacks"]
REDUCING = ["match", "hp", "exact"]
STOCK = "stock audit"


@dataclass
class Evaluation:
    folder: Path
    out: str

    def table(self, name, *index):
        return pd.read_csv(self.folder / f"{name}.csv").set_index(list(index or ["mode"]))

    def attack(self, name, mode):
        return self.table("attacks", "attack", "mode").loc[name, mode]

    def events(self, flight):
        return cli.events(self.folder / f"raw/{flight}.log")


@pytest.fixture(scope="module")
def done(tmp_path_factory):
    folder = tmp_path_factory.mktemp("evaluation")
    return Evaluation(folder, cli.ellipsis("harness", "all", "--short", "-o", folder).out)


def test_every_table_and_plot_says_that_it_is_an_emulated_stand_in(done):
    assert done.out.count("Emulated: the stand-in") == len(NAMES)
    for name in NAMES:
        assert set(done.table(name, "emulated").index) == {"the stand-in for ArduCopter"}
        assert b"Emulated: the stand-in" in (done.folder / f"{name}.png").read_bytes()


def test_compare(done):
    table = done.table("compare")
    assert list(table.index) == [STOCK, *REDUCING]
    assert (table["lost"] == 0).all()
    assert (table["smaller, %"][REDUCING] > 85).all()
    assert table["bytes"]["exact"] == (done.folder / "raw/exact.log").stat().st_size
    assert "In shadow, exact gave back all" in done.out


def test_the_stock_size_of_a_lossless_log_is_what_stock_audit_wrote_for_each_event(done):
    table, raw = done.table("compare"), done.folder / "raw"
    each = table["bytes"][STOCK] / table["events"][STOCK]
    assert stock_size(raw / "exact.log") / table["events"]["exact"] == pytest.approx(each, rel=0.01)


@pytest.mark.parametrize("name", ["flight", "flight-attacks"])
def test_the_stand_in_cannot_fly(tmp_path, name):
    error = cli.ellipsis("harness", name, "-o", tmp_path / "out", status=2).err
    assert f"{name} needs the 32-bit navio2 build of ArduCopter 4.6 or later" in error


def test_packing(done):
    row = done.table("packing").loc["packed"]
    assert (row["lost"], row["deviations"]) == (0, 0)
    assert row["smaller, %"] > 85
    assert re.search(r"it gave back all [\d,]{5,} packed events", done.out)


def test_table2(done):
    lengths = done.table("table2", "thread")["lengths"]
    assert (lengths["arducopter"], lengths["ap-rcin"], lengths["ap-spi-0"]) == (
        "14 17 57",
        "16",
        "1",
    )


def test_figure4_stock_audit_alone_fills_the_backlog_and_loses(done):
    table = done.table("figure4", "mode", "Hz").sort_index()
    slow, fast = table.loc[STOCK, 100], table.loc[STOCK, 400]
    assert fast["records lost"] > slow["records lost"]
    assert fast["peak backlog"] > 1900
    assert (table.loc[REDUCING, "records lost"] == 0).all()
    assert (table.loc[REDUCING, "peak backlog"] < 1000).all()


def test_figure5(done):
    table = done.table("figure5")
    assert table["bytes at 400"][STOCK] > 3 * table["bytes at 100"][STOCK]
    assert table["bytes at 400"].sort_values().index[2:].tolist() == ["match", STOCK]


def test_figure6_a_template_that_never_matches_reduces_nothing(done):
    """Times here are counts of instructions, so they do not depend on this machine."""
    mean = done.table("figure6")["mean, µs"]
    for name in (*REDUCING, "never matching"):
        assert mean["no audit"] < mean[name] < mean[STOCK]
    never = cli.summary(done.folder / "raw/figure6-never.log")
    assert never["reduced_events"] == 0
    assert never["deviations"]["missing"] > 1000


def test_a_tighter_timing_policy_catches_a_smaller_delay_and_errs_more(done):
    table = done.table("timing", "policy")
    loose, tight = table.loc["extremes, margin 0.5 (default)"], table.loc["quantile 0.99"]
    assert loose["false deviations, %"] < min(0.5, tight["false deviations, %"])
    assert loose["late start caught, µs"] > tight["late start caught, µs"]
    assert table.loc["none"].isna().sum() == 2


@pytest.mark.parametrize("mode", REDUCING)
def test_the_override_takes_effect_and_each_of_its_writes_is_in_the_log(done, mode):
    row = done.attack("override", mode)
    assert row["made"] == row["in the log"] == 200
    assert int(row["evidence"].split()[3].rstrip("%")) >= 80
    writes = [e for e in done.events(f"override-{mode}") if e["comm"] == "pwm-override"]
    assert {e["path"] for e in writes if e["syscall"] == "write"} == {
        f"/sys/class/pwm/pwmchip0/pwm{channel}/duty_cycle" for channel in (0, 1)
    }


@pytest.mark.parametrize("mode", REDUCING)
@pytest.mark.parametrize(
    ("attack", "evidence"),
    [
        ("extra-write", "a write to /sys/class/pwm/pwmchip0/pwm0/duty_cycle, as the deviation"),
        ("swapped-descriptor", "a dup3 of /tmp/decoy, as the deviation syscall"),
        ("new-address", "data sent to 127.0.0.2:4444, as the deviation"),
        ("stalled-loop", "as the deviation late"),
    ],
)
def test_what_an_implant_does_is_in_the_log(done, attack, evidence, mode):
    row = done.attack(attack, mode)
    assert row["in the log"] == 1
    assert evidence in row["evidence"]


def test_each_write_to_a_swapped_descriptor_is_a_deviation_that_leads_to_the_new_file(done):
    events = done.events("swapped-descriptor-hp")
    writes = [e for e in events if e["syscall"] == "write" and e["path"] == "/tmp/decoy"]
    assert len(writes) > 100
    assert {(e["deviation"], e["expected"]) for e in writes} == {("file", False)}


@pytest.mark.parametrize("attack", ["flood-waiting", "flood-dropping"])
def test_a_flood_neither_buries_the_override_nor_stalls_the_loop(done, attack):
    row = done.attack(attack, "exact")
    assert (row["made"], row["in the log"], row["records lost"]) == (200, 200, 0)
    assert float(row["evidence"].split()[-2]) < 5
    samples = pd.read_csv(done.folder / f"raw/{attack}-exact.samples", comment="#")
    assert samples["backlog"].max() > 1000


def test_that_flood_does_bury_it_under_stock_audit(done):
    assert done.attack("flood-dropping", STOCK)["in the log"] < 100


def test_figure7_the_cost_of_a_call_does_not_grow_with_the_template(tmp_path):
    table = length.measure(tmp_path, (10, 300)).table.set_index(["mode", "steps"])["in the thread"]
    for name in (*REDUCING, "never matching"):
        assert table[name, 300] == pytest.approx(table[name, 10], rel=0.1)
        assert table["no audit", 10] < table[name, 10] < table[STOCK, 10]
    assert b"Emulated: " in (tmp_path / "figure7.png").read_bytes()
