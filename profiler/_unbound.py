"""What `reduce` keeps of a thread between its bindings: its numbers, and how busy it is."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ..core import native


@dataclass
class Unbound:
    count: int = 0
    """The numbers that it has been given while it was not bound."""
    input_seq: int = 0
    """The latest number that the input gave it."""
    since: int = 0
    recent: int = 0

    def strides(self, given: NDArray[np.int64]) -> NDArray[np.int64]:
        """How far each next number is from the last. Those that the input lacks stay missing."""
        before = np.r_[self.input_seq, given[:-1]]
        self.input_seq = int(given[-1])
        return np.where((before > 0) & (given > before), given - before, 1)

    def count_quiet(self, times: NDArray[np.int64], holdable: NDArray[np.bool_]) -> int:
        """How many of its next events come before the one that makes it busy."""
        which = np.flatnonzero(holdable)
        pace = native.keep_pace(self.since, self.recent, times[which].tobytes())
        self.since, self.recent = pace.since, pace.events
        return int(np.r_[which, len(times)][pace.quiet])
