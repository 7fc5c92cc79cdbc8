"""What a call costs on a board, from the table that ellipsis-bench prints there."""

import re
from dataclasses import dataclass
from pathlib import Path

from ...auditlog.input._files import read_whole
from ...core.errors import InputError

MAX_SIZE = 1 << 20
MARGIN_PERCENT = 10
"""A call's cost also varies with the rules ahead of its own, and with the allocator's state."""
_CALLS = re.compile(r"- \d+ iterations of ([1-9]\d{0,3}) writes\b")
_COLUMNS = 7


@dataclass(frozen=True)
class Cost:
    """Of one call, in ns."""

    in_thread: float
    """As in the slowest iteration, with the margin."""
    elsewhere: float
    """In the worker, kauditd and auditd, on average."""


@dataclass(frozen=True)
class SetUp:
    plain: Cost
    full: Cost
    """Of an event with auxiliary records. An open stands for them all."""


@dataclass(frozen=True)
class Costs:
    calls: int
    """In each of the benchmark's iterations, whose fixed costs they share."""
    release: float
    """To wake a thread and put it to sleep again, in ns."""
    none: SetUp
    stock: SetUp
    ellipsis: SetUp
    verbatim: Cost
    """Of a held event that deviates and is written in full."""


@dataclass(frozen=True)
class _Row:
    mean: int
    slowest_us: int
    system: int


def _read_table(path: Path) -> tuple[int, dict[str, _Row]]:
    data = read_whole(path, MAX_SIZE)
    if len(data) > MAX_SIZE:
        raise InputError(
            f"it has over {MAX_SIZE:,} bytes, so ellipsis-bench did not print it", path
        )
    calls, rows = 0, {}
    for number, line in enumerate(data.decode("utf-8-sig", "replace").lower().split("\n"), 1):
        if match := _CALLS.match(line.strip()):
            calls = int(match[1])
        name, *cells = (cell.strip() for cell in line.strip().strip("|").split("|"))
        if not line.lstrip().startswith("|") or name == "set-up" or not name.strip("-: "):
            continue
        figures = cells[:1] + cells[2:4]
        if len(cells) != _COLUMNS - 1 or not all(re.fullmatch("[0-9]{1,12}", f) for f in figures):
            raise InputError(f"expected a set-up and {_COLUMNS - 1} numbers", path, number)
        if name in rows:
            raise InputError("this set-up has a row already", path, number)
        rows[name] = _Row(*map(int, figures))
    if not calls:
        raise InputError("it lacks ellipsis-bench's line '- N iterations of N writes'", path)
    return calls, rows


def read(path: Path, mode: str) -> Costs:
    calls, rows = _read_table(path)

    def row(name: str) -> _Row:
        if name not in rows:
            raise InputError(f"it has no row '{name}': run this release's ellipsis-bench", path)
        return rows[name]

    release = max(row("not selected").system - row("not selected").mean, 0)

    def cost(*names: str) -> Cost:
        found = list(map(row, names))
        slowest = max(max(it.slowest_us * 1000 / calls, it.mean) for it in found)
        return Cost(
            slowest * (100 + MARGIN_PERCENT) / 100,
            max(0, *(it.system - it.mean - release for it in found)),
        )

    def set_up(opens: str, *plain: str) -> SetUp:
        """A pair less a plain call is an open, since a close is no cheaper than that."""
        each, pair, close = cost(*plain), cost(f"opens, {opens}"), row(plain[0]).mean
        in_thread = max(pair.in_thread - close, each.in_thread)
        return SetUp(each, Cost(in_thread, max(pair.elsewhere, each.elsewhere)))

    return Costs(
        calls=calls,
        release=release * calls,
        none=set_up("not selected", "not selected"),
        stock=set_up("stock audit", "stock audit"),
        ellipsis=set_up("exact", mode, "exact, deviating, packed"),
        verbatim=cost("exact, deviating"),
    )
