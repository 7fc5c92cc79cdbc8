"""The processes that the following has told apart."""

from dataclasses import dataclass
from typing import Any, Literal, get_args

import numpy as np
from numpy.typing import NDArray

from ..auditlog.strings import Strings
from ._follower import Follower

Origin = Literal["fork", "exec", "seen", "named"]
"""Seen ones were running before their first event. Named ones are only a ppid or a target."""
_ORIGINS: tuple[Origin, ...] = get_args(Origin)


@dataclass(slots=True, eq=False)
class Process:
    """One program in one process: an exec begins another."""

    number: int
    boot: int
    pid: int
    origin: Origin
    line: int
    time: int
    ppid: int | None = None
    exe: bytes | None = None
    comm: bytes | None = None
    parent: "Process | None" = None
    previous: "Process | None" = None


class Processes:
    def __init__(self, follower: Follower, strings: Strings) -> None:
        self._follower, self._strings = follower, strings

    def pids(self, numbers: NDArray[Any]) -> NDArray[np.uint32]:
        """0 stands for no process."""
        found = numbers.astype(np.uint32)
        self._follower.to_pids(found)
        return found

    @property
    def all(self) -> list[Process]:
        """In order of their numbers, which count from 1. The list is made anew each time."""
        count = self._follower.count_processes()
        found = [Process(number, 0, 0, "named", 0, 0) for number in range(1, count + 1)]
        for process in found:
            self.describe(process, found)
        return found

    def describe(self, process: Process, everyone: list[Process]) -> None:
        """Fills in one that has only its number."""
        told = self._follower.describe_process(process.number)
        process.boot, process.pid, origin, process.line, process.time, ppid = told[:6]
        exe, comm, parent, previous = told[6:]
        process.origin, process.ppid = _ORIGINS[origin], ppid if ppid >= 0 else None
        if process.origin != "named":
            process.exe, process.comm = self._strings[exe], self._strings[comm]
        process.parent = everyone[parent - 1] if parent else None
        process.previous = everyone[previous - 1] if previous else None
