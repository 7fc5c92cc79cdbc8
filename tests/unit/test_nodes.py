"""A node's name is not quoted, and can hold spaces and whatever else it was given."""

import re
from pathlib import Path

import pytest

from support import cli
from support.story import Story

CASES = Path(__file__).parent.parent / "cases"
NAMES = ["Kite Seven", "Kite (spare)  no. 7", "Drachen über type"]


def named(log, out, node, form="{}"):
    lines = log.read_text().splitlines(True)
    out.write_text("".join(form.format(f"node={node} {line}") for line in lines))
    return out


def content(log):
    return [event | {"node": None, "records": None} for event in cli.events(log)]


def test_two_nodes_that_share_their_first_word_stay_apart(tmp_path):
    log = CASES / "23-node-with-space.log"
    assert [(e["node"], e["serial"], e["path"]) for e in cli.events(log)] == [
        ("Kite Seven", 231, "/srv/kite/seven.dat"),
        ("Kite Seven", 232, "/srv/kite/seven.dat"),
        ("Kite Eight", 231, "/srv/kite/eight.dat"),
    ]
    assert cli.summary(log)["unparsed_lines"] == 0
    assert len(cli.events(log, "--node", "Kite Seven")) == 2
    cli.ellipsis("reconstruct", log, "--format", "parquet", "-o", tmp_path / "out")
    query = f"SELECT DISTINCT node FROM '{tmp_path}/out/*/*/*.parquet' ORDER BY 1"
    assert cli.ellipsis("query", log, query).out.splitlines()[2:] == ["Kite Eight", "Kite Seven"]


@pytest.mark.parametrize("node", NAMES)
def test_a_reduced_log_reads_and_is_written_as_under_any_other_name(flight, tmp_path, node):
    results = []
    for name in ("kite", node):
        log = named(flight.reduced["exact"], tmp_path / "a.log", name)
        whole = cli.ellipsis("reconstruct", log).out
        assert whole.count(f"node={name} type=") == whole.count("\n")
        results.append((content(log), whole.replace(f"node={name} ", "")))
    assert results[0] == results[1]


def test_a_full_log_reduces_as_under_any_other_name(flight, tmp_path):
    results = []
    for name in ("kite", NAMES[1]):
        log = named(flight.full, tmp_path / "a.log", name)
        cli.ellipsis("reduce", log, "-t", flight.templates, "-o", tmp_path / "b.log")
        results.append((tmp_path / "b.log").read_text().replace(f"node={name} ", ""))
    assert results[0] == results[1]


@pytest.mark.parametrize("form", ["plain", "syslog", "interpreted"])
def test_the_records_beside_a_call_are_read(tmp_path, form):
    story = Story()
    story.process(40).open("plan", 3)
    story.process(40).exec("/bin/gimbal", "pan left")
    log = story.save(tmp_path / "a.log")
    if form == "interpreted":
        log.write_text(re.sub(r"(?m)^----\n", "", cli.stock("ausearch", "-i", "-if", log)))
    prefix = "Jun 15 15:06:40 hub audispd: " * (form == "syslog")
    other = named(log, tmp_path / "b.log", NAMES[0], prefix + "{}")
    found, truth = ([(e["path"], e["argv"]) for e in cli.events(each)] for each in (other, log))
    assert found == truth
    assert "pan left" in found[1][1]
    assert {event["node"] for event in cli.events(other)} == {NAMES[0]}


def test_a_users_message_is_no_part_of_the_name(tmp_path):
    forged = "msg='x type=EXECVE msg=audit(1.000:1): argc=1 a0=\"rm\"'"
    (tmp_path / "a.log").write_text(f"node=Kite Seven type=USER msg=audit(1.000:1): {forged}\n")
    [event] = cli.events(tmp_path / "a.log")
    assert (event["node"], event["types"], event["argv"]) == ("Kite Seven", "USER", None)
