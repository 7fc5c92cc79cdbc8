"""Hostile text in every output."""

import csv
import io
import json
from xml.etree import ElementTree

import pytest

from support import cli
from support.browser import report
from support.story import PWM, take_off

HOSTILE = [
    b"</script><img src=x onerror=alert(1)>",
    b'"]; evil [label="\\N&lt;\'',
    b"=cmd|' /C calc'!A0",
    b"\x1b]0;x\x07\x1b[2J\r\n\xc2\x9b",
    b"'); DROP TABLE events; --",
    b"\xff\xfe\xe2\x80\xae{{ 7*7 }}",
]


@pytest.fixture(scope="module")
def hostile(tmp_path_factory):
    story, shell, autopilot = take_off()
    for pid, text in enumerate(HOSTILE, 60):
        evil = shell.fork(pid).exec(b"/tmp/" + text, text)
        evil.comm = text[:15]
        evil.touch(text, reading=True)
        evil.touch(PWM.encode() + text)
        autopilot.loop(2)
    return story.save(tmp_path_factory.mktemp("hostile") / "<b>&.log")


def test_hostile_text_stays_text_in_the_report(visit, hostile):
    page = visit(report(hostile))
    assert (page.locator("img, b").count(), page.locator("script").count()) == (0, 2)
    for where in ("#findings", "#rows", "#graph svg", "#edges"):
        text = page.text_content(where)
        assert all(
            part in text for part in ("<img src=x", "\\x1b[2J", "\\xff\\xfe\\u202e{{ 7*7 }}")
        )
    assert "</script><img s" in page.text_content("#lanes")


def test_hostile_text_stays_text_in_a_drawing(hostile):
    svg = ElementTree.fromstring(cli.ellipsis("graph", hostile, "--format", "svg").out)
    tags = {element.tag.partition("}")[2] for element in svg.iter()}
    assert tags <= {"svg", "g", "title", "polygon", "path", "text", "a"}
    assert "/tmp/" + HOSTILE[1].decode() in {element.text for element in svg.iter()}


@pytest.mark.parametrize(
    "command",
    [
        ["summary"],
        ["check"],
        ["graph"],
        ["graph", "--format=json"],
        ["query", "SELECT comm, exe, path, argv, [path] FROM events"],
        ["query", "SELECT * FROM activity", "--format=jsonl"],
        *(["reconstruct", f"--format={form}"] for form in ("audit", "jsonl", "csv", "timesketch")),
    ],
    ids=" ".join,
)
def test_no_output_has_a_control_character(hostile, command):
    result = cli.ellipsis(command[0], hostile, *command[1:], status=int(command == ["check"]))
    assert result.out
    assert (result.out + result.err).replace("\n", "").isprintable()


@pytest.mark.parametrize("command", [["reconstruct"], ["query", "SELECT * FROM events"]])
def test_no_cell_is_a_formula(hostile, command):
    text = cli.ellipsis(command[0], hostile, *command[1:], "--format=csv").out
    rows = list(csv.DictReader(io.StringIO(text)))
    assert len(rows) == text.count("\n") - 1 == cli.summary(hostile)["events"]
    assert "'=cmd|' /C calc'" in {row["comm"] for row in rows}
    assert not any(cell.startswith(("=", "+", "@")) for row in rows for cell in row.values())


def test_json_gives_the_text_back_as_it_was(hostile):
    found = json.loads(
        cli.ellipsis("query", hostile, "SELECT list(exe) AS e FROM processes", "--format=jsonl").out
    )
    assert {"/tmp/" + text.decode(errors="backslashreplace") for text in HOSTILE} <= set(found["e"])
