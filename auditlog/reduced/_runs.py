"""Expands run records into events."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ...core import native
from ...core._calls import CALL
from ...core.native import Mode
from ...core.template import Compiled
from ..events import ALL_KNOWN, NS_PER_US, Events, Flag, Indices, Rows
from ..strings import Strings
from ._catalogue import Catalogue, Identity
from ._records import DamagedError, Run


@dataclass(frozen=True)
class Timing:
    """What a run without event times says of its iterations, in microseconds; 0 is nothing."""

    hash: str
    longest: int
    shortest_period: int
    longest_period: int


def events_of(
    calls: Rows,
    addresses: list[int],
    records: Events,
    origins: Indices,
    threads: NDArray[np.int64],
    thread: Indices,
) -> Events:
    """Each call is from one of the records, and by one of the threads.

    A thread is its architecture and binding, and then its identity's columns.
    """
    events = Events.blank(len(calls))
    rows = events.rows
    for name in ("seq", "time", "nr", "idle", "value"):
        rows[name] = calls[name]
    for name in ("line", "node", "boot"):
        rows[name] = records[name][origins]
    for column, name in enumerate(("arch", "bind", "tid", "personality", "task", "title")):
        rows[name] = threads[:, column][thread]
    rows["key"] = threads[:, -native.MAX_KEYS :][thread, calls["key"]]
    rows["address"] = np.array(addresses)[calls["address"]]
    flags = np.full(len(calls), Flag.SYSCALL | Flag.PLAIN | Flag.FINISHED, np.uint16)
    flags |= int(Flag.RECONSTRUCTED)
    for flag, given in ((Flag.FAILED, native.FAILED), (Flag.FIRST, native.FIRST)):
        flags |= (calls["flags"] & given != 0) * np.uint16(flag)
    rows["flags"] = flags
    return events


class Expander:
    """Decodes runs one by one, and makes events of many at a time, which is much faster."""

    def __init__(self, strings: Strings, catalogue: Catalogue) -> None:
        self._strings, self._catalogue = strings, catalogue
        self._reset()

    def _reset(self) -> None:
        self.count = 0
        self._calls: list[bytes] = []
        self._addresses = [b""]
        self._runs: list[tuple[int, ...]] = []

    def add(self, index: int, run: Run, identity: Identity, compiled: Compiled) -> Timing | None:
        """`index` is where the run's record is among the events that take() will be given."""
        try:
            found = compiled.native.decode(
                run.bind, run.ident, run.first, run.events, run.packed, self._addresses, run.version
            )
        except ValueError as error:
            raise DamagedError(str(error)) from None
        self.count += run.events
        self._calls.append(found.calls)
        end, step_base = found.start + found.span, self._catalogue.step_base[compiled.hash]
        thread = compiled.template.abi.arch, run.bind, *identity.columns()
        self._runs.append((index, run.events, found.mode, end, step_base, *thread))
        if found.mode == Mode.EXACT:
            return None
        return Timing(compiled.hash, found.longest, found.shortest_period, found.longest_period)

    def take(self, records: Events) -> tuple[Events, Indices]:
        """The events that only the runs have, and the index of the record that each is from."""
        if not self._runs:
            return Events.blank(0), np.empty(0, np.intp)
        calls = np.frombuffer(b"".join(self._calls), CALL)
        runs = np.array(self._runs, np.int64)
        addresses = [self._strings.add(a.hex().upper().encode()) for a in self._addresses]
        self._reset()

        index, counts, mode, end, step_base = runs.T[:5]
        held = np.flatnonzero(calls["flags"] & native.HELD)
        run = np.repeat(np.arange(len(runs)), counts)[held]
        # Outside match mode, a run's last held event is its anchor, which is logged in full.
        anchor = (np.diff(run, append=-1) != 0) & (mode[run] != Mode.MATCH)
        calls, run = calls.view(f"V{CALL.itemsize}")[held[~anchor]].view(CALL), run[~anchor]

        events = events_of(calls, addresses, records, index[run], runs[:, 5:], run)
        rows = events.rows
        rows["step"] = step_base[run] + calls["step"]
        rows["expected"] = True

        exact = (mode == Mode.EXACT)[run]
        rows["latest"] = np.where(exact, calls["time"], end[run] * NS_PER_US + NS_PER_US - 1)
        rows["known"] = np.where(exact, ALL_KNOWN, self._catalogue.pinned[rows["step"]])
        if not exact.all():
            rows["value"] *= rows["known"][:, None] >> np.arange(5, dtype=np.uint8) & 1
        for flag, where in (
            (Flag.IDLE, events.has(Flag.FIRST) & exact),
            (Flag.PRECISE, exact & (rows["tid"] != 0)),
            (Flag.BOUNDED, ~exact),
        ):
            rows["flags"] |= where * np.uint16(flag)
        return events, index[run]
