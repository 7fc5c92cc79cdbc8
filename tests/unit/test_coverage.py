"""What a set of audit rules selects, and how a listing of them weighs on a verdict."""

from pathlib import Path
from urllib.parse import quote

import pytest

from ellipsis_audit.analysis.checks import _rules
from ellipsis_audit.analysis.checks._needs import ROADS
from ellipsis_audit.core.architectures import by_table, syscall_number
from support.flights import MS, UNSET, Flight
from support.vehicles import assessed, by_vehicle, together

TEMPLATES = Path(__file__).parents[2] / "templates"


def shipped(name):
    lines = (TEMPLATES / f"{name}.rules").read_text().splitlines()
    return [line for line in lines if line.startswith("-a")]


def missing(lines, table):
    arch, rules = by_table(table), [_rules.parse(line)[1] for line in lines]
    calls = [
        c for road in ROADS.values() for c in road.split() if syscall_number(arch, c) is not None
    ]
    assert len(calls) > 50
    return _rules.reach(rules, arch, calls, lambda _: False).missing


@pytest.mark.parametrize(
    ("kernel", "table"),
    [
        ("arm", "arm"),
        ("arm64", "arm64"),
        ("arm64", "arm"),
        ("x86_64", "x86_64"),
        ("x86_64", "i386"),
    ],
)
def test_the_complete_rules_have_all_that_an_invariant_needs(kernel, table):
    assert missing(shipped(f"complete-{kernel}"), table) == []
    assert {"ioctl", "kill", "ptrace"} <= set(missing(shipped(f"paper-{kernel}"), table))


def listed(log, lines):
    rules = quote("".join(f"{line}\n" for line in lines), safe=",/")
    told = (
        f'op=ellipsis-rules version="1" listing="{log.serial}" part="1" parts="1" rules="{rules}"'
    )
    log.event(("TRUSTED_APP", f"pid=9 uid=0 auid={UNSET} ses={UNSET} msg='{told} res=success'"))
    log.now += 5 * MS
    return log


def test_a_listing_is_believed_from_the_last_change_on(tmp_path):
    complete = shipped("complete-arm64")
    listings = {
        "complete": complete,
        "paper": shipped("paper-arm64"),
        "wide": [line for line in complete if "b32" not in line],
        "watch": ["-w /sys/class/pwm -p wa -k motors"],
        "none": [],
    }
    logs = {
        name: listed(Flight().start().fly(150), lines).land() for name, lines in listings.items()
    }
    logs["late"] = "".join(listed(Flight().start().fly(150).stop(), listings["paper"]).events)
    # Only a listing says what a file of rules had.
    typed = "auditctl -a always,exit -S all -k flight".replace(" ", "\0").encode().hex().upper()
    logs = {name: log.replace(typed, '"auditctl"') for name, log in logs.items()}
    found = assessed(together(tmp_path / "a.log", logs), status=3)
    told = {name: blind for name, (_, _, blind) in by_vehicle(found).items()}
    assert told.pop("complete") == ""
    assert told.pop("late") == told["paper"]
    assert told.pop("paper").startswith("No audit rule selects pwrite64, pwritev, pwritev2, ioctl")
    assert told == {
        "wide": "No audit rule selects any call of 32-bit programs.",
        "watch": "The audit rules are too narrow for any call: only path=/sys/class/pwm.",
        "none": "No audit rule selects any call.",
    }
    assert not any("audit rules select every" in said for said in found["assumptions"])
