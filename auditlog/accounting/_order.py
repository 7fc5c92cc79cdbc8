"""Puts events in order of time, and each thread's in the order in which it made them."""

from collections.abc import Iterable, Iterator

import numpy as np

from ..events import Events, Indices, codes
from ..folded import Folded
from ..strings import Strings
from ._clock import Clock
from ._spans import Numbers

WINDOW = 150_000
"""A held event can come this many events late, and still find its place."""


def _falling(keys: Numbers, bounds: Indices) -> Iterator[slice]:
    """The streams whose keys do not keep rising. Streams lie side by side, between these bounds."""
    falls = np.flatnonzero(keys[1:] < keys[:-1]) + 1
    streams = np.searchsorted(bounds, falls, "right") - 1
    for stream in np.unique(streams[bounds[streams] != falls]).tolist():
        yield slice(bounds[stream], bounds[stream + 1])


def _force_to_rise(keys: Numbers, bounds: Indices) -> None:
    for stream in _falling(keys, bounds):
        np.maximum.accumulate(keys[stream], out=keys[stream])


def _sort(
    folded: Folded, arrival: Numbers, strings: Strings, clock: Clock
) -> tuple[Indices, Numbers]:
    """Return the order, and in that order, when each event and all before it had arrived."""
    rows = folded.rows
    bind, boot = rows["bind"].astype(np.int64), rows["boot"].astype(np.int64)
    streams = codes(np.where(bind, boot << 34 | 1 << 33 | bind, strings.threads(rows)))
    stream = folded.each(streams.astype(np.min_scalar_type(streams.max())))
    bound = folded.each(bind != 0)
    by_stream = np.argsort(stream, kind="stable")
    bounds = np.r_[0, np.cumsum(np.bincount(streams, folded.counts)).astype(np.intp)]
    turn = np.where(bound, folded.seq, arrival)[by_stream]
    for own in _falling(turn, bounds):
        by_stream[own] = by_stream[own][np.argsort(turn[own], kind="stable")]

    time, arrived = folded.time[by_stream], arrival[by_stream]
    if (set_back := clock.set_back(rows)).any():
        time += folded.each(set_back - set_back.max())[by_stream]
        # What was held at the step has been moved too, and its thread's next events move it back.
        capped = -time[::-1]
        _force_to_rise(capped, len(time) - bounds[::-1])
        time = np.where(bound[by_stream], -capped[::-1], time)
    # Bounded times overlap, and not every step is known, so each stream's keys are forced to rise.
    _force_to_rise(time, bounds)
    _force_to_rise(arrived, bounds)
    boots = [folded.each(boot)[by_stream]] if np.ptp(boot) else []
    order = np.lexsort((arrived, time, *boots))
    return by_stream[order], arrived[order]


def folded_in_order(batches: Iterable[Folded], strings: Strings, clock: Clock) -> Iterator[Folded]:
    waiting: list[Folded] = []
    arrivals: list[Numbers] = []
    count = fresh = 0

    def release(everything: bool) -> Folded:
        folded, arrival = Folded.join(waiting), np.concatenate(arrivals)
        waiting.clear()
        order, arrived = _sort(folded, arrival, strings, clock)
        if everything:
            return folded.take(order)
        ready = arrived < count - WINDOW // 2
        ready[-WINDOW:] = False
        waiting[:], arrivals[:] = [folded.take(order[~ready])], [arrival[order[~ready]]]
        return folded.take(order[ready])

    for batch in batches:
        waiting.append(batch)
        arrivals.append(np.arange(count, count + len(batch)))
        count += len(batch)
        fresh += len(batch)
        if fresh >= 2 * WINDOW:
            fresh = 0
            yield release(everything=False)
    if count:
        yield release(everything=True)


def in_order(
    batches: Iterable[Events | Folded], strings: Strings, clock: Clock
) -> Iterator[Events]:
    return map(Folded.events, folded_in_order(map(Folded.of, batches), strings, clock))
