"""The formats, the filters and the Python API agree, and say how each value is known."""

import csv
import io
import json
import re

import duckdb
import pandas as pd
import pytest

from ellipsis_audit.analysis import frames
from ellipsis_audit.analysis.tables._events import SCHEMA
from ellipsis_audit.vm.cache import CHECKOUT
from support import cli, raw
from support.story import PWM, Story, take_off

SAME = ("event", "pid", "tid", "exe", "syscall", "a0", "exit", "path", "line", "a2_mark")


def test_every_format_has_the_same_events(flight, tmp_path):
    log = flight.reduced["hp"]
    truth = [tuple(event[name] for name in SAME) for event in cli.events(log)]
    for name in ("a.csv", "a.parquet"):
        cli.ellipsis("reconstruct", log, "-o", tmp_path / name)
    for source in (f"read_csv('{tmp_path}/a.csv')", f"read_parquet('{tmp_path}/a.parquet/*/*/*')"):
        assert duckdb.sql(f"SELECT {', '.join(SAME)} FROM {source}").fetchall() == truth
    frame = frames.read_events(log)[list(SAME)].astype(object)
    assert list(frame.where(frame.notna(), None).itertuples(index=False, name=None)) == truth

    lines = cli.ellipsis("reconstruct", log, "--format", "timesketch").out.splitlines()
    sketched = [json.loads(line) for line in lines]
    assert [event["event"] for event in sketched] == [row[0] for row in truth]
    assert sketched
    for event in sketched:
        assert pd.Timestamp(event["datetime"]).value == event["timestamp"] * 1000
        assert event["syscall"] in event["message"]
        assert (event["timestamp_desc"] == "Event time") == ("latest" not in event)


@pytest.mark.parametrize(
    ("mode", "marks"),
    [
        ("exact", ("carried", "pinned", "carried", "carried")),
        ("hp", ("bounded", "pinned", "unknown", "bounded")),
    ],
)
def test_each_value_says_how_it_is_known_and_where_it_is_from(flight, mode, marks):
    lines = flight.reduced[mode].read_text().splitlines()
    names = ("time_mark", "a0_mark", "a1_mark", "a2_mark")
    events = [event for event in cli.events(flight.reduced[mode]) if event["a0"] == 5]
    for event in events:
        held = event["reconstructed"]
        assert tuple(event[name] for name in names) == (marks if held else ("observed",) * 4)
        assert ('ellipsis="run"' if held else "type=SYSCALL") in lines[event["line"] - 1]
        assert event["file"] == str(flight.reduced[mode])
    assert len(events) > 50


def test_parquet_has_a_folder_for_each_node_and_boot(tmp_path):
    story = Story(node="../a/b")
    for node, serial in (("../a/b", 0), ("../a/b", 0), ("", 0)):
        story.node, story.serial = node, serial
        story.wait(1)
        story.process(40).write(3)
    log, out = story.save(tmp_path / "a.log"), tmp_path / "fleet"
    cli.ellipsis("reconstruct", log, "--format", "parquet", "-o", out)
    before = sorted(out.rglob("*"))
    assert (
        "there already"
        in cli.ellipsis("reconstruct", log, "--format=parquet", "-o", out, status=2).err
    )
    assert sorted(out.rglob("*")) == before
    options = "--format=parquet", "--boot=0", "--node-name", "kite", "-o", out
    cli.ellipsis("reconstruct", log, *options)
    found = duckdb.sql(f"SELECT node, boot FROM '{out}/*/*/*.parquet' ORDER BY ALL").fetchall()
    assert found == [("../a/b", 1), ("../a/b", 2), ("kite", 0), ("unnamed", 0)]
    assert len(pd.read_parquet(out)) == 4


@pytest.mark.parametrize(
    ("options", "count"),
    [
        (["--process", "50"], 406),
        (["--process", "arducopter", "--syscall", "WRITE,openat"], 202),
        (["--thread", "sh"], 1),
        (["--path", "/sys/class/pwm"], 201),
        (["--path", "*.parm", "--path", "192.0.2.1:*"], 4),
        (["--path", PWM, "--since", "1750000000.505", "--until", "2025-06-15T15:06:40.515"], 3),
        (["--since", "2025-06-15T17:06:41.5+02:00"], 2),
        (["--process", "nobody"], 0),
        (["--path", "192.0.2.1"], 1),
        (["--type", "sock*"], 1),
    ],
)
def test_filters(tmp_path, options, count):
    log = take_off()[0].save(tmp_path / "a.log")
    assert len(cli.events(log, *options)) == count
    assert cli.ellipsis("reconstruct", log, *options).out.count("type=SYSCALL") == count
    table = cli.ellipsis("reconstruct", log, *options, "--format", "csv").out
    assert len(list(csv.DictReader(io.StringIO(table)))) == count


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--since", "noon"], "'noon' is no time"),
        (["--since", "9", "--until", "8"], "is after"),
        (["--syscall", "wirte"], "no architecture has a syscall 'wirte'"),
        (["--format", "parquet"], "name one with -o"),
    ],
)
def test_a_slip_in_an_option_is_named(flight, options, cause):
    assert cause in cli.ellipsis("reconstruct", flight.full, *options, status=2).err


def test_a_bounded_event_is_kept_if_it_may_lie_in_the_time(flight):
    window = "--since", "1750000001.2", "--until", "1750000001.21"
    truth, bounded = (
        {(e["tid"], e["seq"]) for e in cli.events(log, *window)}
        for log in (flight.full, flight.reduced["hp"])
    )
    assert truth
    assert truth < bounded


def test_templates_can_be_supplied(flight, tmp_path):
    record = raw.ours(flight.reduced["hp"], "template", template="radio")[0]
    log = tmp_path / "a.log"
    log.write_text(flight.reduced["hp"].read_text().replace(record.body, 'ellipsis="other"'))
    assert "--templates can supply it" in cli.ellipsis("summary", log).err
    changed = tmp_path / "radio.tpl"
    changed.write_text((flight.templates / "radio.tpl").read_text().replace("a0=6", "a0=7"))
    assert cli.summary(log, "-t", changed)["unexpanded_events"] > 100
    assert cli.summary(log, "-t", changed, "-t", flight.templates)["syscall_events"] == 816
    cli.ellipsis("diff", flight.full, log, "-t", flight.templates)
    with pytest.warns(frames.LogWarning, match="is not in the log"):
        assert len(frames.read_events(log)) < 816
    assert len(frames.read_events(str(log), templates=flight.templates)) == 816


def test_the_api_gives_typed_columns(flight):
    frame = frames.read_events([flight.full], frames.Filter(syscall="read", thread=701))
    assert (len(frame), str(frame["time"].dtype)) == (150, "datetime64[us, UTC]")
    assert (str(frame["exit"].dtype), str(frame["comm"].dtype)) == ("Int64", "category")
    assert list(frames.read_events(flight.full, frames.Filter(process=9))) == SCHEMA.names
    sql = "SELECT count(*) AS n FROM events WHERE comm = $1"
    assert frames.query(flight.full, sql, ["radio"])["n"].tolist() == [150]
    tid = frame["tid"].iloc[0]
    assert len(frames.read_events(flight.full, frames.Filter(syscall="read", thread=tid))) == 150
    assert frames.query(flight.full, "SELECT $1 AS n", [tid])["n"].tolist() == [701]


def test_a_program_that_deletes_itself_keeps_its_name(tmp_path):
    story = Story()
    story.process(60, "/tmp/evil (deleted)").touch(PWM)
    assert len(cli.events(story.save(tmp_path / "a.log"), "--process", "evil")) == 3


def test_every_column_of_every_table_is_documented(flight):
    sections = (CHECKOUT / "docs/tables.md").read_text().split("\n## ")[1:]
    documented = {}
    for section in sections:
        for row in re.findall(r"^\| `(\w+)` \|(.*)", section, re.M) * section.startswith(
            ("The others", "What invariants ask", "Flight logs")
        ):
            documented[row[0]] = row[1] + section.partition("\n|")[0]
    documented["events"] = next(section for section in sections if section.startswith("events"))
    documented["landmarks"] = documented["events"]
    documented["tallies"] += documented["activity"]
    sql = """SELECT table_name, column_name FROM duckdb_columns()
        WHERE NOT internal AND table_name NOT IN ('between_landmarks', 'exemplars')
        AND EXISTS (FROM actuators, stretches, touches, actors, reconfigurations, flows LIMIT 0)
        IS NOT NULL"""
    columns = list(frames.query(flight.full, sql).itertuples(index=False))
    assert columns
    for table, column in columns:
        assert f"`{column}`" in documented[table], (table, column)


def test_the_documented_programs_run(flight, tmp_path, monkeypatch, capsys):
    (tmp_path / "audit.log").write_bytes(flight.reduced["exact"].read_bytes())
    monkeypatch.chdir(tmp_path)
    text = (CHECKOUT / "docs/python.md").read_text()
    for program in re.findall(r"```python\n(.*?)```", text, re.S):
        exec(program, {})
    out = capsys.readouterr().out
    assert re.search(r"loop +666\n", out)
    assert f"{cli.summary('audit.log')['expected_events']} expected, 0 lost" in out
