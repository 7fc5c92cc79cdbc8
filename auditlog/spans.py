"""A set of integers that are mostly consecutive."""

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

    def count_below(self, numbers: Numbers) -> Numbers:
        """How many stretches of the set begin below each number."""
        return np.searchsorted(self._firsts, numbers)

    def holes(self, first: int, last: int) -> list[tuple[int, int]]:
        """The ranges from `first` to `last` that are not in the set."""
        starts = np.maximum(np.r_[first, self._lasts + 1], first)
        ends = np.minimum(np.r_[self._firsts - 1, last], last)
        real = starts <= ends
        return list(zip(starts[real].tolist(), ends[real].tolist(), strict=True))
