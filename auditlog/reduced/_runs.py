"""Expands run records into events."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from ...core import native
from ...core._calls import CALL, MEMBER
from ...core.native import Mode
from ...core.template import Compiled
from ..events import ALL_KNOWN, NS_PER_US, Events, Flag, Indices, Rows
from ..folded import Folded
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
class Decoded:
    """The calls of several records, folded."""

    addresses: list[bytes] = field(default_factory=lambda: [b""])
    files: list[bytes] = field(default_factory=lambda: [b""])
    """Calls refer to these two by index. The first of each is none."""
    folds: list[native.Fold] = field(default_factory=list)

    def calls(self) -> tuple[Rows, Indices]:
        """The first of each that are alike, and which of the records it is from."""
        sizes = [len(fold.calls) // CALL.itemsize for fold in self.folds]
        calls = np.frombuffer(b"".join(fold.calls for fold in self.folds), CALL)
        return calls, np.repeat(np.arange(len(sizes)), sizes)

    def folded(self, events: Events, calls: Rows, strings: Strings) -> Folded:
        """Given the events of calls(), which still lack their addresses and files."""
        addresses = [strings.add(address.hex().upper().encode()) for address in self.addresses]
        events["address"][:] = np.array(addresses)[calls["address"]]
        events["file"][:] = np.array([strings.add(file) for file in self.files])[calls["file"]]
        sizes = np.array([(len(fold.calls), len(fold.members)) for fold in self.folds])
        rows, counts = (sizes // (CALL.itemsize, MEMBER.itemsize)).T
        members = np.frombuffer(b"".join(fold.members for fold in self.folds), MEMBER)
        row = np.repeat(np.cumsum(rows) - rows, counts) + members["row"]
        return Folded(events, row, members["seq"], members["time"], members["idle"])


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
        self._decoded = Decoded()
        self._runs: list[tuple[int, ...]] = []

    def add(self, index: int, run: Run, identity: Identity, compiled: Compiled) -> Timing | None:
        """`index` is where the run's record is among the events that take() will be given."""
        try:
            found = compiled.native.decode(
                *(run.bind, run.ident, run.first, run.events, run.packed),
                *(self._decoded.addresses, run.version, self._decoded.files),
            )
        except ValueError as error:
            raise DamagedError(str(error)) from None
        self.count += run.events
        # There a run's last held event is its anchor, which is logged in full.
        ends_in_anchor = run.version == 1 and found.mode != Mode.MATCH
        self._decoded.folds.append(native.fold(found.calls, ends_in_anchor))
        end, step_base = found.start + found.span, self._catalogue.step_base[compiled.hash]
        thread = compiled.template.abi.arch, run.bind, *identity.columns()
        self._runs.append((index, found.mode, end, step_base, *thread))
        if found.mode == Mode.EXACT:
            return None
        return Timing(compiled.hash, found.longest, found.shortest_period, found.longest_period)

    def take(self, records: Events) -> tuple[Events, Indices]:
        """The events that only the runs have, and the index of the record that each is from."""
        folded, origins = self.fold(records)
        return folded.events(), folded.each(origins)

    def fold(self, records: Events) -> tuple[Folded, Indices]:
        """The same, with an index for each row."""
        if not self._runs:
            return Folded.join([]), np.empty(0, np.intp)
        decoded, runs = self._decoded, np.array(self._runs, np.int64)
        self._reset()

        calls, run = decoded.calls()
        index, mode, end, step_base = runs.T[:4]
        events = events_of(calls, records, index[run], runs[:, 4:], run)
        rows = events.rows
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
        return decoded.folded(events, calls, self._strings), index[run]
