"""LAUREL's JSON gives the events that the raw log does.

LAUREL 0.5.1 wrote the samples, from audit.log beside them and from v3/codec-packed.log.zst.
"""

import json
from pathlib import Path

import pytest

from support import cli

SAMPLES = Path(__file__).parent.parent / "samples"
RAW, PLAIN, TRANSLATED = (
    SAMPLES / "laurel" / name for name in ("audit.log", "plain.json", "translated.json")
)
PLACES = ("file", "line", "opened_file", "opened_line")


def content(log, *without):
    return [event | dict.fromkeys((*PLACES, *without)) for event in cli.events(log)]


def saved(tmp_path, events):
    (tmp_path / "a.log").write_text("".join(json.dumps(event) + "\n" for event in events))
    return tmp_path / "a.log"


def loaded(log):
    return [json.loads(line) for line in log.read_text().splitlines()]


def test_every_column_and_record_comes_back():
    assert content(PLAIN) == content(RAW)
    events = cli.events(PLAIN)
    assert [event["line"] for event in events] == [*range(1, 14)]
    assert events[4]["path"] == "/srv/50% lat+lon é.csv"
    assert events[3]["argv"][1:] == ["pan left", "4142", ""]


def test_runs_and_packs_come_back():
    log = SAMPLES / "laurel/codec-packed.json.xz"
    truth = SAMPLES / "v3/codec-packed.log.zst"
    assert cli.summary(log)["packed_events"] > 0
    assert cli.ellipsis("reconstruct", log).out == cli.ellipsis("reconstruct", truth).out


def test_translated_fields():
    without = ("records", "user", "login")
    assert content(TRANSLATED, *without) == content(RAW, *without)
    assert cli.events(TRANSLATED)[0]["user"] == "root"


@pytest.mark.parametrize("prefix", ["", "enriched_"])
def test_dropped_numbers_come_from_their_names(tmp_path, prefix):
    events = loaded(TRANSLATED)[:-2]
    for call in (event["SYSCALL"] for event in events):
        for name in [name for name in call if name.isupper() and name.lower() in call]:
            del call[name.lower()]
            call[prefix + name.lower() if prefix else name] = call.pop(name)
        call["PPID"] = {"EVENT_ID": "1.000:1", "exe": "/bin/other", "ppid": 1}
        call["LABELS"] = ["mine"]
    assert content(saved(tmp_path, events), "records") == content(TRANSLATED, "records")[:-2]


@pytest.mark.parametrize(
    ("prefix", "node"),
    [("@cee: ", None), ("audit json ", None), ("Jun 15 15:06:40 hub laurel[9]: @cee: ", "hub")],
)
def test_a_prefix(tmp_path, prefix, node):
    text = PLAIN.read_text().replace('"NODE":"kite",', "")
    (tmp_path / "a.log").write_text("".join(prefix + line for line in text.splitlines(True)))
    assert content(tmp_path / "a.log", "node", "records") == content(RAW, "node", "records")
    assert {event["node"] for event in cli.events(tmp_path / "a.log")} == {node}


def test_another_programs_message_is_no_event(tmp_path):
    (tmp_path / "a.log").write_text("Jun 15 15:06:40 hub sshd[9]: " + PLAIN.read_text()[:9999])
    assert cli.summary(tmp_path / "a.log")["unparsed_lines"] == 1


@pytest.mark.parametrize(
    ("told", "argv"),
    [
        ({"ARGV_STR": "a %ff c"}, ["a", "\\xff", "c"]),
        ({"ARGV_STR": "a b c d"}, [None] * 3),
        ({"ARGV": [{"skipped_args": 2, "skipped_bytes": 9}, "c"]}, [None, None, "c"]),
    ],
)
def test_arguments_that_are_joined_or_trimmed(tmp_path, told, argv):
    event = loaded(PLAIN)[3] | {"EXECVE": {"argc": 3} | told}
    assert cli.events(saved(tmp_path, [event]))[0]["argv"] == argv


def test_a_nested_message_and_a_node_with_a_space(tmp_path):
    told = {"pid": 4, "msg": {"op": "login", "acct": "a b", "addr": None, "res": "failed"}}
    [event] = cli.events(saved(tmp_path, [{"ID": "1.000:2", "NODE": "K 7", "USER_LOGIN": told}]))
    assert event["records"] == [
        "node=K 7 type=USER_LOGIN msg=audit(1.000:2): pid=4"
        " msg='op=login acct=612062 addr=? res=failed'"
    ]


def test_no_string_can_begin_another_record(tmp_path):
    forged = "%0atype=KERNEL msg=audit(1.000:9): a=1%00%1etype=KERNEL msg=audit(1.000:8): a=1"
    fields = dict.fromkeys(("a", "name", "msg", "UID", "b\nc"), forged) | {"denied": [forged]}
    events = [{"ID": "1.000:1", "AVC": [fields], "A\nB": {}}]
    events += [{"ID": "1.000:2", "NODE": "a type=KERNEL msg=audit(1.000:7):", "USER": {}}]
    assert [(e["serial"], e["types"]) for e in cli.events(saved(tmp_path, events))] == [(1, "AVC")]


def test_a_torn_or_malformed_line_costs_only_itself(tmp_path):
    lines = PLAIN.read_text().splitlines(True)
    lines[1] = lines[1][:200]
    lines[5] = lines[5].replace('"SYSCALL":{', '"SYSCALL":7,"X":{')
    (tmp_path / "a.log").write_text("".join(lines))
    found = cli.summary(tmp_path / "a.log")
    assert (found["events"], found["unparsed_lines"]) == (11, 2)
    assert [(gap["first"], gap["kind"]) for gap in found["gaps"]] == [
        (2, "unparsed"),
        (6, "unparsed"),
    ]
