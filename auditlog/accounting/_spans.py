"""A set of integers that are mostly consecutive."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Numbers = NDArray[np.int64]


class Spans:
    def __init__(self) -> None:
        self._firsts: Numbers = np.empty(0, np.int64)
        self._lasts: Numbers = np.empty(0, np.int64)

    def __bool__(self) -> bool:
        return len(self._firsts) > 0

    @property
    def count(self) -> int:
        return int((self._lasts - self._firsts + 1).sum())

    @property
    def lowest(self) -> int:
        return int(self._firsts[0])

    @property
    def highest(self) -> int:
        return int(self._lasts[-1])

    def add(self, firsts: Numbers, lasts: Numbers | None = None) -> None:
        """Add single numbers, or ranges with both ends included."""
        if not len(firsts):
            return
        lasts = np.concatenate([self._lasts, firsts if lasts is None else lasts])
        firsts = np.concatenate([self._firsts, firsts])
        order = np.argsort(firsts, kind="stable")
        firsts, lasts = firsts[order], np.maximum.accumulate(lasts[order])
        breaks = firsts[1:] > lasts[:-1] + 1
        self._firsts, self._lasts = firsts[np.r_[True, breaks]], lasts[np.r_[breaks, True]]

    def forget(self, number: int) -> None:
        """Drop the stretches that end below it."""
        kept = np.searchsorted(self._lasts, number)
        self._firsts, self._lasts = self._firsts[kept:], self._lasts[kept:]

    def union(self, other: "Spans") -> "Spans":
        result = Spans()
        for part in (self, other):
            result.add(part._firsts, part._lasts)
        return result

    def contains(self, numbers: Numbers) -> NDArray[np.bool_]:
        if not self:
            return np.zeros(len(numbers), bool)
        index = np.searchsorted(self._firsts, numbers, "right") - 1
        return np.asarray((index >= 0) & (numbers <= self._lasts[index]))

    def covers(self, firsts: Numbers, lasts: Numbers) -> NDArray[np.bool_]:
        """Which of these ranges are in the set from end to end."""
        index = np.searchsorted(self._firsts, firsts, "right")
        return np.asarray((index > 0) & (lasts <= np.r_[0, self._lasts][index]))

    def meets(self, firsts: Numbers, lasts: Numbers) -> NDArray[np.bool_]:
        """Which of these ranges have any number in the set."""
        begun = np.searchsorted(self._firsts, lasts, "right")
        return np.asarray(begun > np.searchsorted(self._lasts, firsts))

    def count_below(self, numbers: Numbers) -> Numbers:
        """How many stretches of the set begin below each number."""
        return np.searchsorted(self._firsts, numbers)

    def any_within(self, first: int, last: int) -> bool:
        index = np.searchsorted(self._lasts, first)
        return bool(index < len(self._firsts) and self._firsts[index] <= last)

    def stretches(self) -> list[tuple[int, int]]:
        return list(zip(self._firsts.tolist(), self._lasts.tolist(), strict=True))

    def holes(self, first: int, last: int) -> list[tuple[int, int]]:
        """The ranges from `first` to `last` that are not in the set."""
        starts = np.maximum(np.r_[first, self._lasts + 1], first)
        ends = np.minimum(np.r_[self._firsts - 1, last], last)
        real = starts <= ends
        return list(zip(starts[real].tolist(), ends[real].tolist(), strict=True))


class Place(NamedTuple):
    line: int
    time: int
    latest: int


class Numbering(Spans):
    """Serials or a thread's numbers. It knows where the events on either side of a hole are."""

    def __init__(self) -> None:
        super().__init__()
        self.places: dict[int, Place] = {}

    def add_events(self, numbers: Numbers, rows: NDArray[np.void], which: NDArray[np.intp]) -> None:
        self.add(numbers)
        self.place(numbers, rows, which)

    def _are_ends(self, numbers: Numbers) -> NDArray[np.bool_]:
        index = np.searchsorted(self._lasts, numbers)
        return np.asarray((self._firsts[index] == numbers) | (self._lasts[index] == numbers))

    def place(self, numbers: Numbers, rows: NDArray[np.void], which: NDArray[np.intp]) -> None:
        """Note where these are, which have been added, if they are beside a hole."""
        ends = self._are_ends(numbers)
        columns = (rows[name][which[ends]].tolist() for name in Place._fields)
        self.places.update(zip(numbers[ends].tolist(), map(Place, *columns), strict=True))
        if len(self.places) > 4 * len(self._firsts):
            placed = np.array(list(self.places), np.int64)
            self.places = {n: self.places[n] for n in placed[self._are_ends(placed)].tolist()}

    def resumptions(self) -> list[int]:
        """The line after each hole."""
        return [self.places[first].line for first in self._firsts[1:].tolist()]
