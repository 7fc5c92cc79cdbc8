"""Expands pack records into events, and into the records of the deviations that they tell of."""

import numpy as np

from ...core import native
from ...core._calls import CALL
from ..events import ALL_KNOWN, PACKED_STEP, Events, Flag, Indices
from ..folded import Folded
from ..strings import Strings
from ..writer import record
from ._catalogue import Identity
from ._records import DamagedError, EllipsisRecord, Pack
from ._runs import Decoded, events_of


class Unpacker:
    """As Expander is for runs."""

    def __init__(self, strings: Strings) -> None:
        self._strings = strings
        self._reset()

    def _reset(self) -> None:
        self.count = 0
        self._decoded = Decoded()
        self._packs: list[tuple[int, ...]] = []
        self._deviations: list[tuple[int, int, bytes]] = []
        """Each one's first event among all these, its time, and its record's fields."""

    def add(self, index: int, pack: Pack, identity: Identity) -> list[EllipsisRecord]:
        """Return its deviations."""
        try:
            found = native.unpack(
                pack.bind,
                pack.first,
                pack.events,
                pack.packed,
                self._decoded.addresses,
                pack.version,
                self._decoded.files,
            )
        except ValueError as error:
            raise DamagedError(str(error)) from None
        calls, fold = np.frombuffer(found.calls, CALL), native.fold(found.calls, False)
        if not all(identity.keys[key] for key in np.frombuffer(fold.calls, CALL)["key"].tolist()):
            raise DamagedError("it lacks a key that its events have")
        head = b'ellipsis="deviation"' + (b' tid="%d"' % identity.tid if identity.tid else b"")
        told = []
        for it in found.deviations:
            numbers = pack.bind, calls["seq"][it.event], it.at
            body = head + b' bind="%d" first="%d" at="%d" ' % numbers + it.reason
            if not it.reason.startswith(b'reason="') or b' ellipsis="' in body:
                raise DamagedError("a deviation in it has no reason")
            told.append((self.count + it.event, it.time, body))

        self._deviations += told
        self.count += pack.events
        self._decoded.folds.append(fold)
        self._packs.append((index, found.arch, pack.bind, *identity.columns()))
        return [EllipsisRecord(body) for *_, body in told]

    def _with_deviations(
        self, folded: Folded, records: Events, origins: Indices
    ) -> tuple[Folded, Indices]:
        """Put each one's record before its first event."""
        firsts, times, bodies = map(list, zip(*self._deviations, strict=True))
        ours, packs = Events.blank(len(firsts)), origins[folded.row[firsts]]
        for name in ("line", "node", "boot", "serial"):
            ours.rows[name] = records[name][packs]
        ours.rows["time"] = ours.rows["latest"] = times
        ours.rows["flags"] = Flag.ELLIPSIS
        columns = ours["node"].tolist(), times, ours["serial"].tolist(), bodies
        ours.texts[:] = [
            record(self._strings[node], b"KERNEL_OTHER", *rest)
            for node, *rest in zip(*columns, strict=True)
        ]
        order = np.argsort(np.r_[firsts, : len(folded)], kind="stable")
        return Folded.join([Folded.of(ours), folded]).take(order), np.sort(np.r_[packs, origins])

    def fold(self, records: Events) -> tuple[Folded, Indices]:
        """What only the packs have, and the index of the record that each row is from."""
        if not self._packs:
            return Folded.join([]), np.empty(0, np.intp)
        (calls, pack), packs = self._decoded.calls(), np.array(self._packs, np.int64)
        origins = packs[:, 0][pack]

        events = events_of(calls, records, origins, packs[:, 1:], pack)
        rows = events.rows
        rows["step"], rows["known"], rows["latest"] = PACKED_STEP, ALL_KNOWN, calls["time"]
        rows["flags"] |= events.has(Flag.FIRST) * np.uint16(Flag.IDLE)
        rows["flags"] |= (rows["tid"] != 0) * np.uint16(Flag.PRECISE)
        folded = self._decoded.folded(events, calls, self._strings)
        if self._deviations:
            folded, origins = self._with_deviations(folded, records, origins)
        self._reset()
        return folded, origins
