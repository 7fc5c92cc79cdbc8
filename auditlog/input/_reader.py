"""From text to events, as they stand in the log."""

from collections.abc import Callable, Iterator

import numpy as np

from ..accounting._boots import Boots
from ..events import EVENT, Events, Flag
from ..strings import Strings
from . import _scanner
from ._source import Progress, Source

BLOCK = 24 << 20
_SAMPLE = 1 << 15

Tally = Callable[[int, list[int], list[int]], object]
"""Is told how many records were read, which lines are none, and which are torn ones."""


def _merge_repeats(events: Events) -> Events:
    """Within a boot, a second SYSCALL record with an event's time and serial is part of it."""
    repeated = events.has(Flag.REPEATED)
    if not repeated.any():
        return events
    serials = events["serial"]
    sharing = np.flatnonzero(np.isin(serials, serials[repeated]) & ~events.has(Flag.ELLIPSIS))
    keys = zip(*(events[n][sharing].tolist() for n in ("boot", "time", "serial")), strict=True)
    together: dict[tuple[int, ...], list[int]] = {}
    for index, key in zip(sharing.tolist(), keys, strict=True):
        if repeated[index] and key in together:
            together[key].append(index)
        else:
            together[key] = [index]
    events["flags"][repeated] ^= np.uint16(Flag.REPEATED)
    keep = np.ones(len(events), bool)
    for first, *rest in together.values():
        if rest:
            events.texts[first] = b"".join(events.texts[[first, *rest]])
            events["flags"][first] |= np.uint16(Flag.REPEATED)
            events["flags"][first] &= ~np.uint16(Flag.PLAIN)
            keep[rest] = False
    return events.take(keep)


def read(
    source: Source,
    strings: Strings,
    boots: Boots,
    tally: Tally | None = None,
    progress: Progress | None = None,
) -> Iterator[Events]:
    """Events in the order of their first records."""
    # It is filled over and over: fresh memory would cost more than the copying does.
    pending, filled = bytearray(), 0
    line = 1

    def scan(final: bool) -> Events:
        nonlocal line, filled
        with memoryview(pending) as text:
            scanned = _scanner.scan(text[:filled], line, final, strings.ids, strings.texts)
            text[: filled - scanned.used] = text[scanned.used : filled]
        line, filled = scanned.next_line, filled - scanned.used
        if tally:
            tally(scanned.records, scanned.unparsed, scanned.torn)
        texts = np.fromiter(scanned.texts, object, len(scanned.texts))
        events = Events(np.frombuffer(scanned.rows, EVENT), texts)
        boots.assign(events)
        return _merge_repeats(events)

    lines = 0
    for block, count in source.blocks(progress):
        pending.extend(bytes(max(filled + len(block) - len(pending), 0)))
        memoryview(pending)[filled : filled + len(block)] = block
        filled += len(block)
        # Short lines cost far more memory than text, so they make for smaller blocks.
        lines += count
        # Runs and packs are expanded a few at a time, so a large block of them gains nothing.
        packed = b' packed="' in block[:_SAMPLE]
        if filled >= (BLOCK // 6 if packed else BLOCK) or lines > 500_000:
            lines = 0
            if len(events := scan(final=False)):
                yield events
    if len(events := scan(final=True)):
        yield events
