"""The table of the rules that a board wrote to its log. The sample is from a guest."""

import re
import subprocess
from pathlib import Path

import pytest

from support import cli

SAMPLE = Path(__file__).parent.parent / "samples/v1/rules.log.zst"
WATCH, OTHER_WATCH = "-w /etc/passwd -p wa -k users", "-w /etc/group -p wa -k groups"
MANY = [f"-w /tmp/{n:0200} -p w" for n in range(80)]
"""A listing in three parts."""
ODD = """-a never,exit -F arch=b64 -S write,1000 -F exe=/tmp/it's"é"100% -F auid!=-1"""


@pytest.fixture(scope="module")
def text():
    return subprocess.check_output(["zstd", "-dc", SAMPLE], text=True)


@pytest.fixture(scope="module")
def whole():
    return cli.listings(SAMPLE)


@pytest.fixture
def listings(tmp_path):
    def of(text):
        (tmp_path / "audit.log").write_text(text)
        return cli.listings(tmp_path / "audit.log")

    return of


def record(rules, sender="uid=0", before="", version=1):
    return (
        f"type=TRUSTED_APP msg=audit(1.000:1): pid=7 {sender} auid=0 ses=1 subj=unconfined "
        f"""msg='{before}op=ellipsis-rules version="{version}" listing="1.000000000" """
        f"""part="1" parts="1" rules="{rules}" res=success'\n"""
    )


def test_listings_of_version_1_open_whole(whole):
    *changes, odd, many, complete = whole
    assert changes == [[WATCH], [WATCH, OTHER_WATCH], [OTHER_WATCH], []]
    assert (len(odd), odd[2], many) == (6, ODD, MANY)
    assert len(complete) == 13
    assert complete[-1].startswith("-a always,io_uring -S sendmsg,")


def test_each_cites_its_first_record_and_an_empty_one_has_a_row(text):
    lines = [n for n, line in enumerate(text.splitlines(), 1) if ' part="1" ' in line]
    rows = cli.rows(SAMPLE, "FROM rules WHERE coalesce(position, 1) = 1 ORDER BY listing")
    assert [(row["listing"], row["line"]) for row in rows] == list(enumerate(lines, 1))
    assert (rows[3]["rule"], rows[3]["position"], rows[3]["complete"]) == (None, None, True)


@pytest.mark.parametrize(("part", "rules"), [(1, 0), (2, 31), (3, 63)])
def test_with_a_part_missing_it_has_the_whole_rules_before_that(text, listings, part, rules):
    damaged = re.sub(rf'.* part="{part}" parts="3".*\n', "", text)
    assert listings(damaged)[5] == [*MANY[:rules], ...]


@pytest.mark.parametrize("command", ["reduce", "reconstruct"])
def test_they_survive(whole, tmp_path, command):
    more = ["--pack", "all"] * (command == "reduce")
    cli.ellipsis(command, SAMPLE, *more, "-o", tmp_path / "out.log")
    assert cli.listings(tmp_path / "out.log") == whole


@pytest.mark.parametrize("form", ["--raw", "-i"])
def test_ausearch_passes_them_on(text, whole, listings, tmp_path, form):
    (tmp_path / "given").write_text(text)
    assert listings(cli.stock("ausearch", "-if", tmp_path / "given", form)) == whole


def test_stock_tools_take_none_for_a_change_or_for_an_event_of_its_key(text, tmp_path):
    (tmp_path / "given").write_text(text)
    changes = cli.stock("aureport", "-if", tmp_path / "given", "--config")
    keyed = cli.stock("ausearch", "-if", tmp_path / "given", "--raw", "-k", "users")
    for found in (changes, keyed):
        assert ("CONFIG_CHANGE" in found, "TRUSTED_APP" in found) == (True, False)


@pytest.mark.parametrize(
    ("log", "found"),
    [
        (record("-a%20b%0A"), [["-a b"]]),
        ("node=quad " + record("-a%20b%0A").replace("\n", '\x1dUID="root"\n'), [["-a b"]]),
        (record("-w%20/%FF%0A"), [[r"-w /\xff"]]),
        (record("x%0A", sender="uid=1000"), []),
        (record("x%0A", before="text="), []),
        (record("x%0A", sender="uid=1000", before=" pid=7 uid=0 auid=0 ses=1 msg='"), []),
        (record("x%0A", before="text=' pid=7 uid=0 auid=0 ses=1 msg='"), []),
        (record("x%0A").replace("TRUSTED_APP", "USER"), []),
        (record("x%0A", version=2), []),
        (record("x%0A")[:-20] + "\n", []),
        (record("x%0A%ZZ%0A"), []),
    ],
)
def test_only_roots_own_record_counts(listings, log, found):
    assert listings(log) == found
