"""Expands run records into events."""

from dataclasses import dataclass, field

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


@dataclass
class Shared:
    """What decoded calls refer to by index. The first of each is none."""

    addresses: list[bytes] = field(default_factory=lambda: [b""])
    files: list[bytes] = field(default_factory=lambda: [b""])

    def fill(self, rows: Rows, calls: Rows, strings: Strings) -> None:
        addresses = [strings.add(address.hex().upper().encode()) for address in self.addresses]
        rows["address"] = np.array(addresses)[calls["address"]]
        rows["file"] = np.array([strings.add(file) for file in self.files])[calls["file"]]


def events_of(
    calls: Rows,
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
        self._shared = Shared()
        self._runs: list[tuple[int, ...]] = []

    def add(self, index: int, run: Run, identity: Identity, compiled: Compiled) -> Timing | None:
        """`index` is where the run's record is among the events that take() will be given."""
        try:
            found = compiled.native.decode(
                *(run.bind, run.ident, run.first, run.events, run.packed),
                *(self._shared.addresses, run.version, self._shared.files),
            )
        except ValueError as error:
            raise DamagedError(str(error)) from None
        self.count += run.events
        self._calls.append(found.calls)
        end, step_base = found.start + found.span, self._catalogue.step_base[compiled.hash]
        thread = compiled.template.abi.arch, run.bind, *identity.columns()
        # There a run's last held event is its anchor, which is logged in full.
        ends_in_anchor = run.version == 1 and found.mode != Mode.MATCH
        self._runs.append((index, run.events, found.mode, end, step_base, ends_in_anchor, *thread))
        if found.mode == Mode.EXACT:
            return None
        return Timing(compiled.hash, found.longest, found.shortest_period, found.longest_period)

    def take(self, records: Events) -> tuple[Events, Indices]:
        """The events that only the runs have, and the index of the record that each is from."""
        if not self._runs:
            return Events.blank(0), np.empty(0, np.intp)
        calls = np.frombuffer(b"".join(self._calls), CALL)
        runs = np.array(self._runs, np.int64)
        shared = self._shared
        self._reset()

        index, counts, mode, end, step_base, ends_in_anchor = runs.T[:6]
        held = np.flatnonzero(calls["flags"] & native.HELD)
        run = np.repeat(np.arange(len(runs)), counts)[held]
        anchor = (np.diff(run, append=-1) != 0) & (ends_in_anchor[run] != 0)
        calls, run = calls.view(f"V{CALL.itemsize}")[held[~anchor]].view(CALL), run[~anchor]

        events = events_of(calls, records, index[run], runs[:, 6:], run)
        rows = events.rows
        shared.fill(rows, calls, self._strings)
        rows["step"] = step_base[run] + calls["step"]
        rows["expected"] = True

        exact = (mode == Mode.EXACT)[run]
        rows["latest"] = np.where(exact, calls["time"], end[run] * NS_PER_US + NS_PER_US - 1)
        known = self._catalogue.pinned[rows["step"]] | calls["carried"]
        rows["known"] = np.where(exact, ALL_KNOWN, known)
        if not exact.all():
            rows["value"] *= rows["known"][:, None] >> np.arange(5, dtype=np.uint8) & 1
        for flag, where in (
            (Flag.IDLE, events.has(Flag.FIRST) & exact),
            (Flag.PRECISE, exact & (rows["tid"] != 0)),
            (Flag.BOUNDED, ~exact),
        ):
            rows["flags"] |= where * np.uint16(flag)
        return events, index[run]
