"""The audit rules in force reach the log, as 'auditctl -l' prints them."""

import zlib

import pytest

from support import cli, raw
from support.guest import SUITES, Guest, arch, machine, native

pytestmark = pytest.mark.needs(flavour="default", why="it is all in user space")

DISTRIBUTED = "/usr/sbin/auditctl.distrib"
STOCK = "PATH=/usr/sbin:/sbin auditctl"
WATCH, OTHER_WATCH = "-w /etc/passwd -p wa -k users", "-w /etc/group -p wa -k groups"
# Six for each ABI that the kernel runs.
COMPLETE_RULES = 6 if arch.bits == 32 else 12
ODD_RULES = f"""
-a never,exit {native()} -S write,1000 -F exe=/tmp/it's"é"100% -F auid!=-1
-a always,exit -F dir=/etc -F perm=w -F uid=0 -k one -k two
{WATCH}
-a always,exclude -F msgtype=CWD
-a never,user -F uid=1234
-a never,task -F uid=1234
"""


def step(name, script):
    """It leaves NAME.log, and in NAME.listed the rules at its end.

    Stock auditctl deletes them unlisted. Under the complete rules, a copy of the log would feed it.
    """
    return f"""{script}
        auditctl -l >/tmp/listed; cp /tmp/listed {name}.listed
        {STOCK} -D >/dev/null || true; take-log {name}.log
        auditctl -D >/dev/null || true; take-log /dev/null\n"""


@pytest.fixture(scope="module")
def guest(request, tmp_path_factory):
    guest = Guest(machine(request.config), tmp_path_factory.mktemp("listing"))
    complete = f"complete-{guest.machine.arch.name}.rules"
    guest.write("odd.rules", ODD_RULES)
    guest.write("broken.rules", f"{WATCH}\n-a sometimes\n{OTHER_WATCH}\n")
    guest.write("many.rules", "".join(f"-w /tmp/{n:0200} -p w\n" for n in range(80)))
    for suite in SUITES:
        guest.write(
            f"{suite}.sh", f'#!/bin/sh\ncd /host; exec {guest.bring_auditctl(suite)} "$@"\n'
        )
    steps = {
        "off": f"""auditctl {WATCH}; ellipsis-rules /etc/audit/auditd.conf & sleep 2; kill $!""",
        "asked": f"auditctl {WATCH}; auditctl --ellipsis-log-rules",
        "on": f"auditctl {WATCH}; auditctl --ellipsis-mode exact --ellipsis-mode hp",
        "changes": f"""auditctl {WATCH}; auditctl -w{OTHER_WATCH[3:]}
            auditctl -W{WATCH[2:]}
            auditctl -s; auditctl -l; auditctl -m words; auditctl -b 8192; auditctl -D""",
        "disabled": f"auditctl -e 0; auditctl {WATCH}; auditctl -e 1",
        "broken": f"""attempt stock-broken env {STOCK} -R broken.rules; {STOCK} -D
            attempt broken auditctl -R broken.rules""",
        "odd": "auditctl -R odd.rules",
        "many": "auditctl -R many.rules",
        "two-lines": "attempt two-lines auditctl -w /etc/passwd -k 'a\n-a always,exit -S all'",
        **{
            suite: f"""cp {suite}.sh {DISTRIBUTED}; chmod +x {DISTRIBUTED}
                auditctl -R {complete} 2>/dev/null"""
            for suite in SUITES
        },
        "service": f"""rm {DISTRIBUTED}; {STOCK} {WATCH}
            ellipsis-rules /etc/audit/auditd.conf & sleep 2; {STOCK} {OTHER_WATCH}
            sleep 130; cp /var/log/audit/audit.log early.log; sleep 480
            kill -USR1 $(pidof auditd); sleep 3; kill $!
            cp /var/log/audit/audit.log.1 rotated.log""",
        "cost": f"""auditctl -R {complete} 2>/dev/null; ellipsis-rules /etc/audit/auditd.conf &
            sleep 2; : >/var/log/audit/audit.log; sleep 590; kill $!""",
        "locked": f"{STOCK} {WATCH}; auditctl -e 2; auditctl --ellipsis-log-rules",
    }
    rotating = "echo 'num_logs = 2' >>/etc/audit/auditd.conf; auditctl --signal HUP; sleep 0.2"
    return guest.run([], rotating, "".join(step(*item) for item in steps.items()))


def listed(guest, name):
    return (guest.folder / f"{name}.listed").read_text().splitlines()


def test_mode_off_adds_nothing_unless_asked(guest):
    assert raw.records(guest.log("off"), "TRUSTED_APP") == []
    assert cli.listings(guest.log("asked")) == [[WATCH]]


def test_leaving_mode_off_lists_them(guest):
    assert cli.listings(guest.log("on")) == [[WATCH]]


def test_each_change_lists_them_and_no_other_call(guest):
    assert cli.listings(guest.log("changes")) == [[WATCH], [WATCH, OTHER_WATCH], [OTHER_WATCH], []]


def test_rules_that_changed_while_auditing_was_disabled_are_listed(guest):
    assert cli.listings(guest.log("disabled")) == [[WATCH]]


def test_a_call_that_fails_says_what_stock_says_and_lists_what_it_loaded(guest):
    assert guest.said("broken") == guest.said("stock-broken")
    assert guest.said("broken")[0] == 1
    assert cli.listings(guest.log("broken")) == [[WATCH]]


@pytest.mark.parametrize(
    ("name", "least"), [("odd", 6), ("many", 80), *((suite, COMPLETE_RULES) for suite in SUITES)]
)
def test_every_kind_of_rule_comes_through(guest, name, least):
    assert cli.listings(guest.log(name)) == [listed(guest, name)]
    assert len(listed(guest, name)) >= least
    assert max(len(record.body) for record in raw.records(guest.log(name), "TRUSTED_APP")) < 7400


def test_a_key_cannot_pass_for_a_rule(guest):
    status, output = guest.said("two-lines")
    assert (status, "the rules are not in the log" in output) == (0, True)
    assert cli.listings(guest.log("two-lines")) == []


def test_the_service_lists_them_at_its_start_after_a_change_and_in_each_file(guest):
    both = [WATCH, OTHER_WATCH]
    assert cli.listings(guest.log("early")) == [[WATCH], both]
    assert cli.listings(guest.log("rotated")) == [[WATCH], both, both]
    assert cli.listings(guest.log("service")) == [both]


def test_ten_minutes_of_the_service_cost_little(guest):
    events = raw.by_serial(guest.log("cost")).values()
    own = [
        record
        for records in events
        if records[0].type == "TRUSTED_APP" or records[0].has(comm="ellipsis-rules")
        for record in records
    ]
    text = "".join(
        f"type={r.type} msg=audit({r.stamp}:{r.serial}): {r.body}\n" for r in own
    ).encode()
    print(f"{len(text):,} bytes, and {len(zlib.compress(text)):,} with zlib")
    assert [record.type for record in own].count("TRUSTED_APP") == 1
    assert len(text) < 150_000


def test_they_are_listed_under_a_lock(guest):
    assert cli.listings(guest.log("locked")) == [[WATCH], [WATCH]]
    assert raw.records(guest.log("locked"), "CONFIG_CHANGE", op="ellipsis-refused") == []
