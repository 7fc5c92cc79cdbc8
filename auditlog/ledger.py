"""Accounts for every event number of every thread."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from ..core import _native
from .boots import Boots
from .events import Events, groups
from .notes import Note, Run
from .spans import Spans

_PROFILED = 1 << 32


@dataclass(frozen=True)
class Gap:
    first: int
    last: int
    kind: Literal["lost", "earlier"]
    """Earlier numbers were issued before the log begins, and may be in a rotated file."""

    @property
    def count(self) -> int:
        return self.last - self.first + 1


@dataclass
class Account:
    """Of one binding, or of one thread while it was profiled."""

    boot: int
    bind: int
    tid: int = 0
    task: int = 0
    template: str | None = None
    events: int = 0
    reduced: int = 0
    present: Spans = field(default_factory=Spans)
    unexpanded_runs: list[tuple[int, int]] = field(default_factory=list)
    settled: int = 0
    began: bool = False
    early: int = 0
    """The highest number that was issued before the log begins."""
    deviations: dict[int, str] = field(default_factory=dict)
    """The reason for each iteration, by its first number."""

    def _covered(self) -> Spans:
        claimed = Spans()
        claimed.add(*np.array(self.unexpanded_runs, np.int64).reshape(-1, 2).T)
        return claimed.union(self.present)

    @property
    def unexpanded(self) -> int:
        return self._covered().count - self.present.count

    @property
    def duplicates(self) -> int:
        # A profiled thread is known only by its id, which a later thread can have again.
        return self.events - self.present.count if self.bind else 0

    @property
    def gaps(self) -> list[Gap]:
        covered = self._covered()
        began = self.began or (bool(covered) and covered.lowest == 1)
        last = max(self.settled, covered.highest if covered else 0)
        return [
            Gap(first, end, "lost" if began or first > self.early + 1 else "earlier")
            for first, end in covered.holes(1, last)
        ]

    @property
    def lost(self) -> int:
        return sum(gap.count for gap in self.gaps if gap.kind == "lost")


class Ledger:
    def __init__(self, boots: Boots) -> None:
        self.accounts: dict[tuple[int, int], Account] = {}
        self.declared: Counter[int] = Counter()
        """For each boot: losses that a tool found in the log from which it wrote this one."""
        self.audit_lost: Counter[int] = Counter()
        """For each boot: the kernel's own count of the records that it dropped."""
        self._boots = boots

    def account(self, boot: int, bind: int) -> Account:
        if (boot, bind) not in self.accounts:
            self.accounts[boot, bind] = Account(boot, 0 if bind & _PROFILED else bind)
        return self.accounts[boot, bind]

    def add_events(self, events: Events) -> None:
        numbered = np.flatnonzero(events["seq"])
        bind, tid = (events[name][numbered].astype(np.int64) for name in ("bind", "tid"))
        boots = events["boot"][numbered].astype(np.int64)
        seq, time, step = (events[name][numbered] for name in ("seq", "time", "step"))
        for key, which in groups(boots << 33 | np.where(bind, bind, tid | _PROFILED)):
            account = self.account(*divmod(key, 1 << 33))
            account.tid = int(tid[which[-1]])
            account.task = int(events["task"][numbered[which[-1]]])
            account.events += len(which)
            account.reduced += int(np.count_nonzero(step[which]))
            account.present.add(seq[which])
            early = seq[which][time[which] <= self._boots.all[account.boot].began]
            account.early = max(account.early, int(early.max(initial=0)))

    def add_unexpanded(self, run: Run, boot: int) -> None:
        if run.first and 0 < run.events <= _native.MAX_RUN:
            span = run.first, run.first + run.events - 1
            self.account(boot, run.bind).unexpanded_runs.append(span)

    def add_note(self, note: Note, boot: int) -> None:
        if note.kind == "thread":
            account = self.account(boot, note.number("bind"))
            account.settled = max(account.settled, note.count("settled"))
            account.began |= note.text("op") == "bind"
            account.template = note.text("template")
            account.tid = note.number("tid", 0)
        elif note.kind == "deviation":
            account = self.account(boot, note.number("bind"))
            account.deviations[note.count("first")] = note.text("reason")
        elif note.kind == "state":
            self.audit_lost[boot] = max(self.audit_lost[boot], note.number("audit_lost"))
            if b"boot" in note.fields:
                self._boots.all[boot].id = note.text("boot")
        elif note.kind == "gap":
            self.declared[boot] += note.count("lost")

    def lost_by_number(self) -> Counter[int]:
        lost: Counter[int] = Counter()
        for account in self.accounts.values():
            lost[account.boot] += account.lost
        return lost

    def lost(self) -> Counter[int]:
        """For each boot, the events that are certainly missing.

        A record that vanishes after it is written leaves a gap in the serials, and one in the
        numbers too if it had any. So the greater of the two counts, never their sum.
        """
        lost = self.lost_by_number()
        for index, boot in enumerate(self._boots.all):
            lost[index] = max(lost[index], sum(last - first + 1 for first, last in boot.gaps))
        return lost + self.declared
