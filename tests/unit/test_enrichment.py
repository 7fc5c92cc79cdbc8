"""The 0x1d of auditd's ENRICHED format, as syslog daemons and terminals pass it on."""

import json
import re
from pathlib import Path

import pytest

from support import cli

CASE = Path(__file__).parent.parent / "cases/24-rsyslog-escaped.log"
PREFIX = "2025-06-15T15:06:40.004211+00:00 kite7 auditlog "
FORMS = ["#035", "#029", "\\035", "\\x1d", "\\x1D", "\\u001d", "^]", "␝", " ", ""]


def spelled(separator):
    return re.sub("#035(?=[A-Z])", lambda _: separator, CASE.read_text())


def test_rsyslogs_escape():
    events = cli.events(CASE)
    assert [(e["serial"], e["keys"], e["path"]) for e in events] == [
        (241, [], "/srv/kite/bay#035.csv"),
        (242, ["downlink"], "192.0.2.77:14550"),
        (243, ["motors", "flight"], "/srv/kite/bay#035.csv"),
    ]
    assert {(e["node"], e["login"]) for e in events} == {("kite7", "pilotx")}
    assert cli.summary(CASE)["unparsed_lines"] == 0


@pytest.mark.parametrize("prefix", [PREFIX, ""])
@pytest.mark.parametrize("separator", FORMS)
def test_each_spelling_reads_as_the_byte_does_and_a_name_keeps_it(tmp_path, separator, prefix):
    log, results = tmp_path / "a.log", []
    name = f"bay{separator}UID=x" if separator.isascii() and separator != " " else "bay"
    for each in ("\x1d", separator):
        log.write_text(spelled(each).replace(PREFIX, prefix).replace("bay#035", name))
        results.append(cli.events(log))
    assert results[0] == results[1]
    assert results[1][0]["path"] == f"/srv/kite/{name}.csv"


@pytest.mark.parametrize("separator", FORMS)
def test_a_users_message_cannot_pose_as_enrichment(tmp_path, separator):
    record = f"type=USER msg=audit(1.000:1): pid=7 msg='it's{separator}UID=\"root\" res=1'"
    (tmp_path / "a.log").write_text(f'{record}{separator}UID="pi"\n')
    assert cli.events(tmp_path / "a.log")[0]["records"] == [f'{record}\x1dUID="pi"']


@pytest.mark.parametrize(("uid", "count"), [("0", 3), ("1000", 0)])
def test_what_auditd_forwarded_to_the_journal(tmp_path, uid, count):
    entry = {"_TRANSPORT": "syslog", "SYSLOG_IDENTIFIER": "audisp-syslog", "_UID": uid}
    lines = spelled("\x1d").replace(PREFIX, "").encode().splitlines()
    log = tmp_path / "a.json"
    log.write_text("".join(json.dumps(entry | {"MESSAGE": [*line]}) + "\n" for line in lines))
    result = cli.ellipsis("reconstruct", log, "--format", "jsonl", status=0 if count else 2)
    assert result.out.count('"login": "pilotx"') == count
