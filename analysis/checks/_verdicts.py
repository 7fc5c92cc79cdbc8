"""The verdict on a log: clean, violated or inconclusive, for each vehicle and for all of them."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass
from typing import Any, Literal, NamedTuple

from ..tables._database import Database
from . import _invariants
from ._invariants import Invariant, Verdict

Word = Literal["clean", "violated", "inconclusive"]
EXIT_STATUS: dict[Word, int] = {"clean": 0, "violated": 1, "inconclusive": 3}


class Seal(NamedTuple):
    """The verdict on a sealed log."""

    intact: bool
    headline: str
    details: Sequence[str]


@dataclass(frozen=True)
class Doubt:
    """A place where the log is blind, and that matters to these invariants."""

    kind: str
    blind: str
    mend: str
    invariants: list[str]
    boot: int | None = None
    """None for the whole log."""
    since: str | None = None
    until: str | None = None
    file: str | None = None
    line: int | None = None


@dataclass(frozen=True)
class Vehicle:
    node: str | None
    boots: list[int]
    autopilots: list[str]
    verdict: Word
    findings: int
    doubts: int


@dataclass(frozen=True)
class Assessment:
    verdict: Word
    headline: str
    vehicles: list[Vehicle]
    """The worst first."""
    doubts: list[Doubt]
    assumptions: list[str]
    invariants: list[Verdict]
    caveats: list[str]

    def as_json(self) -> dict[str, Any]:
        return asdict(self)


def assess(
    database: Database, invariants: Iterable[Invariant], seal: Seal | None = None
) -> Assessment:
    return weigh(database, _invariants.check(database, invariants), seal)


def weigh(database: Database, verdicts: Sequence[Verdict], seal: Seal | None = None) -> Assessment:
    caveats = _invariants.caveats(database)
    doubts = [
        Doubt("absence", v.remarks[0], "Give the whole log.", [v.name])
        for v in verdicts
        if v.status == "unchecked"
    ]
    if seal and not seal.intact:
        doubts.append(Doubt("seal", seal.headline, "Give a vault's copy.", []))
    findings = sum(v.count for v in verdicts)
    word: Word = "violated" if findings else "inconclusive" if doubts else "clean"
    boots = [row["boot"] for row in database.rows("SELECT boot FROM boots")]
    vehicle = Vehicle(None, boots, [], word, findings, len(doubts))
    return Assessment(word, word.capitalize(), [vehicle], doubts, [], list(verdicts), caveats)
