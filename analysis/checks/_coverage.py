"""Which audit rules were in force when, as recorded or inferred, and what they leave out."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import groupby
from operator import itemgetter
from typing import Any

from ...core.architectures import by_table, syscall_number
from ..tables import _values
from ..tables._database import Database
from . import _rules
from ._doubt import Doubt, Lead
from ._needs import ROADS
from ._rules import Rule

MEND = "Load the complete rules, from /usr/share/ellipsis/ or templates/."
MAX_CHANGES, MAX_PERIODS = 2000, 50
"""In one boot: the changes that are followed, and the last sets of rules that are judged."""
_TITLE_LIMIT, _SHOWN = 127, 8
_COMPATIBLE = {"aarch64": "arm", "x86_64": "i386"}

# In the log's order: a listing has audit's coarse stamp, which can be earlier than its change's.
_CHANGES = """
    SELECT changes.* FROM (
        SELECT boot, time, file, line, 'list' AS operation, NULL AS argv, NULL AS title,
               list(rule ORDER BY position) FILTER (rule IS NOT NULL) AS texts
        FROM rules WHERE complete GROUP BY ALL
        UNION ALL
        SELECT boot, c.time, c.file, c.line,
               CASE WHEN disables OR regexp_matches(records, 'type=DAEMON_(END|ABORT) ') THEN 'off'
                    WHEN regexp_matches(records, ' audit_enabled=[12] |type=DAEMON_START ')
                    THEN 'on' ELSE operation END AS what, p.argv, title, NULL
        FROM reconfigurations c LEFT JOIN processes p USING (boot, process)
        WHERE what IN ('add_rule', 'remove_rule', 'off', 'on')
    ) changes JOIN numbered_files USING (file)
    ORDER BY boot, n, line"""
_SEEN = """
    SELECT boot, arch, syscall, exe, bool_or(process IN (SELECT process FROM autopilot)) AS own
    FROM activity a
    WHERE is_selected(syscall, key, types) AND arch IS NOT NULL
    GROUP BY ALL ORDER BY boot, own DESC, sum(events) DESC"""

_UNREAD = Rule(True, "exit", None, None, ())
"""A rule that the log does not spell out is given the benefit of the doubt."""

Row = dict[str, Any]
Told = tuple[str, list[str]]
"""What is missing, with the needs that this concerns; or with none, what is assumed."""


@dataclass(frozen=True)
class _Period:
    """It lasts until the next begins."""

    start: Row | None = None
    rules: tuple[Rule, ...] = ()
    source: str = "none"
    """How they are known: "listed", or "typed" on command lines. Or else there are "none" yet, some
    are "unknown", they are "thinned" by who knows which, or they are "unfollowed"."""
    on: bool = True


def _typed(change: Row) -> tuple[str, Rule] | None:
    """A process title is cut at 128 bytes, and may be the shell's from before the exec."""
    words = json.loads(change["argv"] or "[]")
    title = change["title"] or ""
    command = " ".join(words) if words and all(words) else title * (len(title) < _TITLE_LIMIT)
    return _rules.parse(command) if re.match(r"\S*auditctl", command) else None


def _after(period: _Period, change: Row) -> _Period:
    operation, period = change["operation"], replace(period, start=change)
    if operation in ("on", "off"):
        return replace(period, on=operation == "on")
    if operation == "list":
        parsed = filter(None, map(_rules.parse, change["texts"] or ()))
        return replace(period, rules=tuple(rule for _, rule in parsed), source="listed")
    letter, rule = _typed(change) or ("", None)
    known = "typed" if period.source == "none" else period.source
    if operation == "remove_rule":
        if letter == "d" and rule in period.rules and known != "thinned":
            return replace(period, rules=tuple(r for r in period.rules if r != rule))
        # To take away an exemption blinds no one.
        return period if rule and not rule.always else replace(period, source="thinned")
    if not rule or letter == "d":
        kept = period.rules * (known != "thinned")
        return replace(period, rules=tuple(dict.fromkeys((*kept, _UNREAD))), source="unknown")
    rules = (rule, *period.rules) if letter == "A" else (*period.rules, rule)
    if known == "thinned":
        return replace(period, rules=(rule,), source="typed")
    return replace(period, rules=rules, source=known)


def _periods(changes: Sequence[Row]) -> list[_Period]:
    periods = [_Period()]
    same = itemgetter("operation", "texts", "argv", "title")
    changes = [next(alike) for _, alike in groupby(changes, same)]
    for change in changes[:MAX_CHANGES]:
        new = _after(periods[-1], change)
        if change["operation"] == "list" and periods[-1].source != "listed":
            # Nothing has changed since the last change, so the listing holds from then on.
            periods[-1] = replace(new, start=periods[-1].start)
        elif replace(new, start=None) != replace(periods[-1], start=None):
            periods.append(new)
    if len(changes) > MAX_CHANGES:
        periods.append(_Period(changes[MAX_CHANGES], source="unfollowed"))
    if len(periods) > MAX_PERIODS:
        periods[:-MAX_PERIODS] = [_Period(source="unfollowed")]
    return periods


def _some(names: Sequence[str]) -> str:
    more = f" and {len(names) - _SHOWN} more" if len(names) > _SHOWN else ""
    return ", ".join(names[:_SHOWN]) + more


class _Judge:
    """Of whether rules select these calls."""

    def __init__(self, database: Database, calls: Sequence[str]) -> None:
        self._database, self._calls = database, calls
        self._trusts, self._reach = cache(self._ask_trust), cache(self._find_reach)

    def _ask_trust(self, exe: str) -> bool:
        return bool(self._database.rows("SELECT trusted($1) AS it", exe)[0]["it"])

    def _on(self, table: str) -> list[str]:
        return [call for call in self._calls if syscall_number(by_table(table), call) is not None]

    def _find_reach(self, rules: Sequence[Rule], table: str) -> _rules.Reach:
        return _rules.reach(rules, by_table(table), self._on(table), self._trusts)

    def _assumption(self, seen: Sequence[Row]) -> str:
        made = {row["syscall"] for row in seen}
        unseen = [
            road
            for road, calls in ROADS.items()
            if set(calls.split()) <= set(self._calls) and made.isdisjoint(calls.split())
        ]
        told = "The audit rules select every call that matters, though the log does not list them."
        if all(row["own"] for row in seen):
            told += " It has no call of any other program."
        return told + (f" It has no example of {_some(unseen)}." if unseen else "")

    def _lack(self, reach: _rules.Reach, table: str, whose: str = "") -> Told:
        what = ("any call" if reach.missing == self._on(table) else _some(reach.missing)) + whose
        if reach.limits:
            return (
                f"The audit rules are too narrow for {what}: {_some(reach.limits)}.",
                reach.missing,
            )
        return f"No audit rule selects {what}.", reach.missing

    def judge(self, period: _Period, seen: Sequence[Row], all_typed: bool) -> Iterator[Told]:
        """`all_typed` says that the rules typed in this boot explain all that it has."""
        table = seen[0]["arch"]
        if not period.on:
            yield "Auditing was switched off, or auditd stopped.", ["time"]
        elif period.source == "thinned":
            yield "Audit rules were removed.", ["time"]
        elif period.source == "unfollowed":
            yield "The audit rules change too often to be followed.", ["time"]
        elif period.source == "none":
            yield self._assumption(seen), []
        elif (reach := self._reach(period.rules, table)).missing:
            shown = period.source != "typed" or reach.hidden or all_typed
            yield self._lack(reach, table) if shown else (self._assumption(seen), [])
        else:
            if period.source == "unknown":
                yield self._assumption(seen), []
            if reach.exemptions:
                yield f"What the rules exempt is harmless: {_some(reach.exemptions)}.", []
            other = _COMPATIBLE.get(table)
            if other and (reach := self._reach(period.rules, other)).missing:
                if period.source == "listed":
                    yield self._lack(reach, other, " of 32-bit programs")
                else:
                    yield "No 32-bit program ran, since no rule is known to select those.", []


def _explain(periods: Sequence[_Period], seen: Sequence[Row]) -> bool:
    """Rules from before the log show by what they select."""
    rules = {rule for period in periods if period.source == "typed" for rule in period.rules}
    return bool(rules) and all(
        _rules.may_select(rules, by_table(row["arch"]), row["syscall"], row["exe"] or "")
        for row in seen
    )


def leads(database: Database, calls: Sequence[str]) -> Iterator[Lead]:
    judge, by_boot = _Judge(database, calls), itemgetter("boot")
    logged = groupby(_values.plain(database.rows(_CHANGES)), by_boot)
    changes = {boot: list(rows) for boot, rows in logged}
    for boot, rows in groupby(database.rows(_SEEN), by_boot):
        seen, periods = list(rows), _periods(changes.get(boot, []))
        all_typed = _explain(periods, seen)
        for period, following in zip(periods, [*periods[1:], _Period()], strict=True):
            start, end = period.start or {}, following.start or {}
            place = start.get("time"), end.get("time"), start.get("file"), start.get("line")
            for told, concerns in judge.judge(period, seen, all_typed):
                doubt = Doubt("rules", told, MEND, [], boot, *place)
                yield Lead(doubt, frozenset(concerns or calls), assumed=not concerns)
