"""Splits a recording into a table of iterations."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..auditlog.accounting._spans import Spans
from ..auditlog.events import NS_PER_S, NS_PER_US, Indices, Mask, Rows
from .collect import Collection, Recording, Trait

_SETTING_NS = 200_000
"""The clock is stepped within this time of the call that does it."""


@dataclass(frozen=True)
class Iterations:
    """The table has a row for each iteration, and these columns.

    thread            counts the threads of the recording
    offset, length    its stretch of `shapes`
    time              of its first event, in ns
    work              how many of its events are not a boundary
    whole             both of its boundaries were seen
    damaged           records may be lost from it
    vague             it comes from a run that left out values
    duration, period  in us, or NaN; core/reducer.h defines them
    wait              from its boundary to its first work, in us, or NaN
    """

    table: pd.DataFrame
    shapes: NDArray[np.int32]

    def events_of(self, rows: pd.DataFrame) -> tuple[Indices, Indices]:
        """Where these iterations' events are in `shapes`, and which of the rows each is in."""
        lengths = rows["length"].to_numpy()
        row = np.repeat(np.arange(len(rows)), lengths)
        shift = rows["offset"].to_numpy() - (np.cumsum(lengths) - lengths)
        return np.arange(len(row)) + shift[row], row

    def fingerprints(self, symbols: NDArray[np.int32], skip: int = 0) -> NDArray[np.uint64]:
        """A hash of each iteration's symbols, which are given for each event.

        With `skip` of 1, an iteration's boundary event is left out.
        """
        offsets, lengths = self.table["offset"].to_numpy(), self.table["length"].to_numpy()
        starts = offsets + skip * (lengths > self.table["work"].to_numpy())
        place = np.arange(len(symbols)) - np.repeat(starts, lengths)
        mixed = pd.util.hash_array(place << 32 | symbols)
        mixed[place < 0] = 0
        return np.asarray(np.add.reduceat(mixed, offsets))


def _after_loss(trace: Rows, missing: Spans) -> Mask:
    """Which events may not be the next one after the event before them."""
    seq, serial = trace["seq"], trace["serial"]
    lost = np.r_[False, (seq[1:] != seq[:-1] + 1) & (seq[1:] != 0)]
    # A thread is bound when it becomes busy, and unbound when idle. Each has its own numbers.
    bound = trace["is"] & Trait.BOUND != 0
    lost[1:] &= ~np.where(bound[1:], seq[1:] == 1, bound[:-1])
    if missing:
        # Without numbers, any record that is missing in between may have been this thread's.
        below = missing.count_below(serial.astype(np.int64))
        lost[1:] |= (seq[1:] == 0) & (below[1:] != below[:-1])
    return np.asarray(lost)


def _before_step(trace: Rows, steps: list[tuple[int, int]]) -> Mask:
    """Between which events and the next the wall clock may have been stepped."""
    time = trace["time"]
    before, after = np.array(steps, np.int64).reshape(-1, 2).T
    # After a long step back the same times come again, and so only its two ends are doubted.
    far = np.abs(after - before) > NS_PER_S
    starts = np.r_[np.minimum(before, after)[~far], before[far], after[far]]
    ends = np.r_[np.maximum(before, after)[~far], before[far], after[far]] + _SETTING_NS
    early, late = np.minimum(time[:-1], time[1:]), np.maximum(time[:-1], time[1:])
    begun = np.searchsorted(np.sort(starts), late, "right")
    return np.asarray(np.r_[begun > np.searchsorted(np.sort(ends), early), False])


def _split(trace: Rows, missing: Spans, steps: list[tuple[int, int]]) -> pd.DataFrame:
    traits, time = trace["is"], trace["time"]
    offsets = np.flatnonzero(np.r_[True, traits[1:] & Trait.FIRST != 0])
    lengths = np.diff(offsets, append=len(trace))
    leading = traits[offsets]
    anywhere = np.bitwise_or.reduceat(traits, offsets)
    work = lengths - (leading & Trait.BOUNDARY != 0)

    lost = _after_loss(trace, missing)
    damaged = np.logical_or.reduceat(lost | np.r_[lost[1:], False], offsets)
    whole = leading & Trait.FIRST != 0
    whole[-1] = False
    timed = whole & ~damaged & (anywhere & (Trait.VAGUE | Trait.COARSE) == 0)
    timed &= ~np.logical_or.reduceat(_before_step(trace, steps), offsets)

    working = np.flatnonzero(work)
    began = time[(offsets + lengths - work)[working]]
    slept = time[offsets] - trace["idle"][offsets].astype(np.int64) * NS_PER_US
    ended = np.r_[slept[1:], 0]
    end_known = np.r_[leading[1:] & (Trait.UNTIMED | Trait.VAGUE) == 0, False]
    duration, period, wait = np.full((3, len(offsets)), np.nan)
    start_known = timed & (leading & Trait.UNTIMED == 0)
    wait[working] = np.where(start_known[working], began - slept[working], np.nan)
    duration[working] = np.where((timed & end_known)[working], ended[working] - began, np.nan)
    untimed_so_far = np.cumsum(~timed)[working]
    unbroken = (np.diff(untimed_so_far) == 0) & timed[working[:-1]]
    period[working[1:]] = np.where(unbroken, np.diff(began), np.nan)
    # Only a step of the wall clock makes time run backwards.
    period[period < 0] = duration[duration < -NS_PER_US] = np.nan

    return pd.DataFrame(
        {
            "offset": offsets,
            "length": lengths.astype(np.int32),
            "time": time[offsets],
            "work": work.astype(np.int32),
            "whole": whole,
            "damaged": damaged,
            "vague": anywhere & Trait.VAGUE != 0,
            "duration": np.maximum(duration, 0) // NS_PER_US,
            "period": period // NS_PER_US,
            "wait": wait // NS_PER_US,
        }
    )


def split(recording: Recording, collection: Collection) -> Iterations:
    """This uses up the recording's traces."""
    tables, shapes, offset = [], [], 0
    for thread, key in enumerate(list(recording.traces)):
        trace = np.concatenate(recording.traces.pop(key))
        missing = Spans()
        missing.add(*np.array(collection.missing_serials[key[0]], np.int64).reshape(-1, 2).T)
        table = _split(trace, missing, collection.clock_steps.get(key[0], []))
        tables.append(table.assign(offset=table["offset"] + offset, thread=np.int32(thread)))
        shapes.append(trace["shape"].copy())
        offset += len(trace)
    return Iterations(pd.concat(tables, ignore_index=True), np.concatenate(shapes))
