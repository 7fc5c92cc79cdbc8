"""From text to events, as they stand in the log."""

from collections.abc import Callable, Iterator

import numpy as np

from . import _scan
from .boots import Boots
from .events import EVENT, Events
from .source import Progress, Source
from .strings import Strings

BLOCK = 24 << 20


def read(
    source: Source,
    strings: Strings,
    boots: Boots,
    unparsed: Callable[[list[int]], object],
    progress: Progress | None = None,
) -> Iterator[Events]:
    """Events in the order of their first records. `unparsed` is given the other lines' numbers."""
    pending = bytearray()
    line = 1

    def scan(final: bool) -> Events:
        nonlocal line
        rows, texts, bad, used, line = _scan.scan(pending, line, final, strings.ids, strings.texts)
        del pending[:used]
        unparsed(bad)
        events = Events(np.frombuffer(rows, EVENT), np.array(texts, object))
        boots.assign(events)
        return events

    lines = 0
    for block in source.blocks(progress):
        # Short lines cost far more memory than text, so they make for smaller blocks.
        for at in range(0, len(block), 1 << 20):
            pending += block[at : at + (1 << 20)]
            lines += block.count(b"\n", at, at + (1 << 20))
            if len(pending) >= BLOCK or lines > 500_000:
                lines = 0
                if len(events := scan(final=False)):
                    yield events
    if len(events := scan(final=True)):
        yield events
