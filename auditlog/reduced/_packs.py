"""Expands pack records into events, and into the records of the deviations that they tell of."""

import numpy as np

from ...core import native
from ...core._calls import CALL
from ..events import ALL_KNOWN, PACKED_STEP, Events, Flag, Indices
from ..strings import Strings
from ..writer import record
from ._catalogue import Identity
from ._records import DamagedError, EllipsisRecord, Pack
from ._runs import Shared, events_of


class Unpacker:
    """As Expander is for runs."""

    def __init__(self, strings: Strings) -> None:
        self._strings = strings
        self._reset()

    def _reset(self) -> None:
        self.count = 0
        self._calls: list[bytes] = []
        self._shared = Shared()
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
                self._shared.addresses,
                pack.version,
                self._shared.files,
            )
        except ValueError as error:
            raise DamagedError(str(error)) from None
        calls = np.frombuffer(found.calls, CALL)
        if not all(identity.keys[key] for key in np.unique(calls["key"]).tolist()):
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
        self._calls.append(found.calls)
        self._packs.append((index, pack.events, found.arch, pack.bind, *identity.columns()))
        return [EllipsisRecord(body) for *_, body in told]

    def _with_deviations(self, events: Events, serials: Indices) -> tuple[Events, Indices]:
        """Put each record before its first event. Also return the event that each row is with."""
        firsts, times, bodies = map(list, zip(*self._deviations, strict=True))
        ours = Events.blank(len(firsts))
        for name in ("line", "node", "boot"):
            ours.rows[name] = events[name][firsts]
        ours.rows["time"] = ours.rows["latest"] = times
        ours.rows["serial"], ours.rows["flags"] = serials[firsts], Flag.ELLIPSIS
        columns = ours["node"].tolist(), times, ours["serial"].tolist(), bodies
        ours.texts[:] = [
            record(self._strings[node], b"KERNEL_OTHER", *rest)
            for node, *rest in zip(*columns, strict=True)
        ]
        places = np.r_[firsts, : len(events)]
        order = np.argsort(places, kind="stable")
        return Events.join([ours, events]).take(order), places[order]

    def take(self, records: Events) -> tuple[Events, Indices]:
        """What only the packs have, and the index of the record that each is from."""
        if not self._packs:
            return Events.blank(0), np.empty(0, np.intp)
        calls, packs = np.frombuffer(b"".join(self._calls), CALL), np.array(self._packs, np.int64)
        pack = np.repeat(np.arange(len(packs)), packs[:, 1])
        origins = packs[:, 0][pack]

        events = events_of(calls, records, origins, packs[:, 2:], pack)
        rows = events.rows
        self._shared.fill(rows, calls, self._strings)
        rows["step"], rows["known"], rows["latest"] = PACKED_STEP, ALL_KNOWN, calls["time"]
        rows["flags"] |= events.has(Flag.FIRST) * np.uint16(Flag.IDLE)
        rows["flags"] |= (rows["tid"] != 0) * np.uint16(Flag.PRECISE)
        if self._deviations:
            events, places = self._with_deviations(events, records["serial"][origins])
            origins = origins[places]
        self._reset()
        return events, origins
