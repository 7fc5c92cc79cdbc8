"""A thread's steady iterations, as sequences of steps: all that its template is made from."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pandas as pd

from ..core import native
from ..core.template import END, EXIT
from . import _keys, _media, _patterns
from ._media import Medium
from .collect import Recording
from .iterations import Iterations
from .signatures import Role, roles
from .timing import MIN_SAMPLES, Samples

_DRIVEN = 0.1
"""Of the working iterations. A device that is written to in so many is an output."""
_FULL_SHARE = 0.01
_EARLY = 0.1
"""Of a thread's working iterations. What it does only this early may belong to start-up."""
_QUIET, _QUIET_SHARE = 32, 0.01
"""Start-up is over once this many iterations, and this share of all, have had nothing of it."""

Edge = tuple[int, int]


@dataclass(frozen=True)
class Sequence:
    steps: tuple[int, ...]
    iterations: int
    saving: int
    """Bytes of log that all its iterations would no longer take."""

    @property
    def edges(self) -> list[Edge]:
        return list(pairwise((END, *self.steps, END)))


class Evidence:
    """Adds to the table of iterations the columns "sequence", "startup" and "steady"."""

    def __init__(
        self, recording: Recording, iterations: Iterations, files: Iterable[bytes] = ()
    ) -> None:
        """`files` are those that the thread's template already has."""
        self.recording, self.iterations = recording, iterations
        self.table = table = iterations.table
        self.shapes = list(recording.shapes)
        keys = _keys.of_shapes(recording, files)
        numbers = {key: number for number, key in enumerate(dict.fromkeys(keys), 1)}
        self.keys = {number: key for key, number in numbers.items()}
        self.step_of_shape = np.array([numbers[key] for key in keys], np.int32)
        self.steps = self.step_of_shape[iterations.shapes]

        table["sequence"] = pd.factorize(iterations.fingerprints(self.steps))[0].astype(np.int32)
        firsts = table.drop_duplicates("sequence")
        self._paths = [
            tuple(self.steps[offset : offset + length].tolist())
            for offset, length in zip(firsts["offset"], firsts["length"], strict=True)
        ]
        table["startup"] = self._find_startup()
        table["steady"] = table["whole"] & ~(table["startup"] | table["damaged"] | table["vague"])

        usable = table[table["steady"] & (table["length"] <= native.MAX_LENGTH)]
        events, row = iterations.events_of(usable)
        pairs = usable["sequence"].to_numpy(np.int64)[row] << 32 | iterations.shapes[events]
        counted = pd.Series(pairs).value_counts(sort=False)
        sequence, shape = np.divmod(counted.index.to_numpy(np.int64), 1 << 32)
        self.uses = pd.DataFrame({"sequence": sequence, "shape": shape, "n": counted.to_numpy()})
        self.full = self._find_full_steps()
        self.sequences = self._weigh(usable)
        self.shares = self._find_shares(usable)
        """For each step, the share of the working iterations that have it."""
        self.media = self._find_media()

    def _startup_length(self, sequences: "pd.Series[int]", most: int) -> int:
        """How many working iterations go by before a thread does only what it goes on doing."""
        early = min(most, int(_EARLY * len(sequences)))
        lasting = {edge for n in sequences.iloc[early:].unique() for edge in self._edges(n)}
        passing = [n for n in sequences.iloc[:early].unique() if not self._edges(n) <= lasting]
        length = 0
        for rank in np.flatnonzero(sequences.iloc[:early].isin(passing)).tolist():
            if rank - length > max(_QUIET, _QUIET_SHARE * len(sequences)):
                break
            length = rank + 1
        return length

    def _edges(self, sequence: int) -> set[Edge]:
        return set(pairwise((END, *self._paths[sequence], END)))

    def _find_startup(self) -> "pd.Series[bool]":
        startup = ~self.table["whole"] & ~self.table["thread"].duplicated()
        for _, rows in self.table.groupby("thread"):
            working = rows["sequence"][(rows["work"] > 0) & rows["whole"]]
            halfway = rows["time"].iloc[0] // 2 + rows["time"].iloc[-1] // 2
            first_half = int((rows["time"][working.index] < halfway).sum())
            if length := self._startup_length(working, first_half):
                startup.loc[rows.index[0] : working.index[length - 1]] = True
        return startup

    def _find_full_steps(self) -> set[int]:
        abi = self.recording.abi
        numbers = np.array([shape.nr for shape in self.shapes], np.uint32)
        harmless, opens, closes = abi.harmless(numbers), abi.opens(numbers), abi.closes(numbers)
        total: Counter[int] = Counter()
        unholdable: Counter[int] = Counter()
        opening: set[int] = set()
        closing: set[int] = set()
        for shape, count in self.shape_counts(self.uses).items():
            step = int(self.step_of_shape[shape])
            named = bool(self.keys[step].file) and (opens[shape] or closes[shape])
            total[step] += count
            unholdable[step] += count * (
                not ((harmless[shape] or named) and self.shapes[shape].plain)
            )
            if named:
                (opening if opens[shape] else closing).add(step)
        full = {step for step in total if unholdable[step] > _FULL_SHARE * total[step]}
        full.update(sorted(opening - full, key=lambda step: -total[step])[native.MAX_OPENS :])
        # A close is held only if its open was.
        held = {self.keys[step].file for step in opening - full}
        held -= {self.keys[step].file for step in opening & full}
        return full | {step for step in closing if self.keys[step].file not in held}

    def _find_shares(self, usable: pd.DataFrame) -> dict[int, float]:
        counts = usable["sequence"][usable["work"] > 0].value_counts()
        shares = dict.fromkeys(self.keys, 0.0)
        for number, share in zip(counts.index, (counts / counts.sum()).tolist(), strict=True):
            for step in set(self._paths[number]):
                shares[step] += share
        return shares

    def _find_media(self) -> dict[int, Medium]:
        """Outputs are PWMs, and the devices or rows of like files that the loop keeps writing."""
        media = {step: _media.of(key.file) for step, key in self.keys.items()}
        written = {
            step: key.file
            for step, key in self.keys.items()
            if roles(self.recording.abi, key.nr)[EXIT] == Role.SENT
            and media[step] in (Medium.DEVICE, Medium.STORAGE)
        }
        driven = {file for step, file in written.items() if self.shares[step] >= _DRIVEN}
        rows = Counter(map(_patterns.family, driven))
        for step, file in written.items():
            is_device = media[step] == Medium.DEVICE and b"/leds/" not in file
            in_row = media[step] == Medium.STORAGE and rows[_patterns.family(file)] > 1
            if b"*" not in file and (b"/pwm" in file or (file in driven and (is_device or in_row))):
                media[step] = Medium.OUTPUT
        for step, key in self.keys.items():
            if media[step] == Medium.UNKNOWN:
                media[step] = _keys.medium_of_unnamed(self.recording.abi, key)
        return media

    def _weigh(self, usable: pd.DataFrame) -> dict[int, Sequence]:
        """The sequences, the most frequent first."""
        reducible = ~np.isin(self.step_of_shape, list(self.full))
        size = (np.array(self.recording.sizes) * reducible)[self.uses["shape"].to_numpy()]
        saving = (self.uses["n"] * size).groupby(self.uses["sequence"]).sum().to_dict()
        counts = (
            usable["sequence"].value_counts(sort=False).sort_values(ascending=False, kind="stable")
        )
        return {
            number: Sequence(self._paths[number], count, saving[number])
            for number, count in zip(counts.index.tolist(), counts.tolist(), strict=True)
        }

    @staticmethod
    def shape_counts(uses: pd.DataFrame) -> dict[int, int]:
        counts = uses.groupby("shape")["n"].sum()
        return dict(zip(counts.index.tolist(), counts.tolist(), strict=True))

    def times(self, chosen: list[int] | None = None) -> tuple[Samples, Samples]:
        """Durations and periods, of the iterations of some sequences or of all."""
        rows = self.table[self.table["steady"] & (self.table["work"] > 0)]
        threads = rows.groupby("thread")["thread"]
        early = threads.cumcount() < _EARLY * threads.transform("size")
        durations = rows["duration"]
        if chosen is not None:
            durations = durations.where(rows["sequence"].isin(chosen))
        # The first period reaches back into start-up.
        periods = rows["period"].where(threads.cumcount() > 0)
        return _without_hiccups(durations, early), _without_hiccups(periods, early)


def _without_hiccups(times: "pd.Series[float]", early: "pd.Series[bool]") -> Samples:
    """A time that is extreme only while the program starts is left out, unless it recurs."""
    first, later = np.sort(times[early].dropna()), times[~early].dropna().to_numpy()
    if len(later) < MIN_SAMPLES:
        return np.concatenate([first, later])
    recurring = np.r_[first[MIN_SAMPLES:-MIN_SAMPLES], later]
    return np.concatenate([first[(first >= recurring.min()) & (first <= recurring.max())], later])
