"""The boards that are connected: which log each one continues, and which have fallen silent.

One credential can bring several logs. A clone has the board's key and goes its own way, and so does
a board that was rolled back. A new key or card begins afresh. Each log is kept, as NAME or NAME~N.
"""

import asyncio
import logging
import math
import time
from collections import defaultdict
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from typing import Any

from ..auditlog.sealed.lines import Line
from . import _intake, frames
from ._archive import Archive
from ._connection import Connection
from .authority import Role
from .frames import Feature, Hello, Position, RefusedError
from .store import Store

MAX_LOGS_EACH = 64
"""Under one name, besides those that an operator has replaced."""
THIN_PATIENCE = 6
"""A board on a thin link may be quiet so many times as long: a handshake alone takes seconds."""
_log = logging.getLogger(__name__)


async def _probe(connection: Connection, at: Position) -> tuple[Position, bytes]:
    """How far towards there the board has that segment, and its last bytes before that."""
    await connection.send(frames.PROBE, at.pack())
    return frames.positioned((await connection.receive(frames.PROBE))[1])


async def _has_opening(connection: Connection, opening: Line | None) -> bool:
    """On a thin link, a clone's first blocks come long after its start."""
    if not opening:
        return True
    at = Position(opening.number("segment"), len(opening.text))
    return await _probe(connection, at) == (at, opening.text[-frames.PROBE_SIZE :])


async def _continues(connection: Connection, hello: Hello, archive: Archive) -> bool:
    """Each signed line has the hash of all before it, so one signature stands for the whole log."""
    end, last = archive.ending()
    if not end.offset or hello.end < end:
        return not end.offset
    if Feature.PROBES not in hello.features:
        return True
    reached, found = await _probe(connection, end)
    if reached == end:
        return found == last and await _has_opening(connection, archive.ahead_opening)
    # The board has emptied that segment since, to make room.
    opening = await asyncio.to_thread(archive.opening, end.segment)
    return hello.end.segment > end.segment and (reached.offset, found) == (
        len(opening),
        opening[-frames.PROBE_SIZE :],
    )


class Boards:
    def __init__(self, store: Store, silence: float) -> None:
        self._store, self._silence, self._authority = store, silence, store.authority
        self._streaming: dict[Archive, Connection] = {}
        self._turns: defaultdict[Archive, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._silent: set[Archive] = set()
        self._thin = {log for log in store.archives() if log.front.lacks()}
        self._heard = {archive: time.monotonic() for archive in store.archives()}
        store.listeners.append(self._look_for_twin)

    def _look_for_twin(self, archive: Archive, at: Position | None, _: bytes) -> None:
        """Clones that were enrolled each under a name of its own still share a key."""
        if at != Position(0, 0) or not archive.root:
            return
        for other in self._store.archives():
            if (
                other.board != archive.board
                and other.root
                and other.root.text == archive.root.text
                and not other.is_replaced
                and other.board in self._enrolled()
            ):
                told = f"is a clone of {other.name}"
                archive.alarm(f"{told}: they have one key. Both logs are kept.", brief=told)
                return

    def _enrolled(self) -> set[str]:
        return {holder.name for holder in self._authority.holders() if holder.role == Role.BOARD}

    @asynccontextmanager
    async def _alone_with(self, archive: Archive, connection: Connection) -> AsyncIterator[None]:
        # After a lost link, the board knows that the old connection is dead before we do.
        if earlier := self._streaming.get(archive):
            earlier.abort()
        self._streaming[archive] = connection
        try:
            async with self._turns[archive]:
                yield
        finally:
            if self._streaming.get(archive) is connection:
                del self._streaming[archive]

    async def _begin_another(
        self, connection: Connection, hello: Hello, main: Archive, tried: int
    ) -> None:
        if main.is_replaced:
            await asyncio.to_thread(self._store.add_log, main.board, tried)
            return
        if Feature.PROBES not in hello.features:
            told = f"rolled back: the board has less than it has sent, which was {main.end}"
            main.alarm(told, once=told)
            raise RefusedError(
                "the vault has more than this board: it was rolled back, or has a new key"
            )
        if sum(not log.is_replaced for log in self._store.logs_of(main.board)) >= MAX_LOGS_EACH:
            told = f"a credential has at most {MAX_LOGS_EACH} logs"
            main.alarm(f"one more is refused: {told}", once=told)
            raise RefusedError(told)
        root = main.root.text if main.root else b""
        _, found = await _probe(connection, Position(0, len(root)))
        if not (other := await asyncio.to_thread(self._store.add_log, main.board, tried)):
            return
        who = f"{other.name}, at {connection.address},"
        if found == root[-frames.PROBE_SIZE :]:
            told = f"is a clone, or {main.name} was rolled back: it has this key and another log"
            brief = f"{other.name} is a clone or rollback"
        else:
            told, brief = "has this credential and another key", f"{other.name} has another key"
        main.alarm(f"{who} {told}. Both logs are kept.", brief=brief)

    async def _identify(
        self, connection: Connection, hello: Hello, name: str
    ) -> tuple[Archive, Position]:
        """The log that the board continues, and where that ended when the board was asked."""
        while True:
            main = await asyncio.to_thread(self._store.archive, name)
            logs = sorted(self._store.logs_of(name), key=lambda log: log.end, reverse=True)
            count = len(logs)
            # A sealer that cannot be asked is given no other board's log.
            if Feature.PROBES not in hello.features:
                logs = [main, *(log for log in logs if main.is_replaced and not log.end.offset)]
            for log in logs:
                end = log.end
                if await _continues(connection, hello, log):
                    return log, end
            await self._begin_another(connection, hello, main, count)

    async def stream(self, connection: Connection, name: str) -> None:
        hello = Hello.of((await connection.receive(frames.HELLO))[1])
        while True:
            archive, end = await self._identify(connection, hello, name)
            # A clone may go on with the log while this board is asked, or waits for its turn.
            if archive.end != end:
                continue
            async with self._alone_with(archive, connection):
                if archive.end != end:
                    continue
                if earlier := await asyncio.to_thread(self._store.succeed, archive):
                    _log.info("%s: its earlier log is now %s", name, earlier.name)
                (self._thin.add if Feature.AHEAD in hello.features else self._thin.discard)(archive)
                await _intake.receive_log(connection, archive, hello, self._hearer(archive))

    def _hearer(self, archive: Archive) -> Callable[[], None]:
        def heard() -> None:
            self._heard[archive] = time.monotonic()
            if archive in self._silent:
                self._silent.remove(archive)
                archive.alarm("is heard again")

        return heard

    def describe(self) -> list[dict[str, Any]]:
        enrolled = self._enrolled()
        for name in enrolled:
            self._store.archive(name)

        def state(archive: Archive) -> str:
            conditions = {
                "replaced": archive.is_replaced,
                "revoked": archive.board not in enrolled,
                "silent": archive in self._silent,
                "streaming": archive in self._streaming,
                "stopped": archive.has_stopped,
            }
            return next((name for name, holds in conditions.items() if holds), "waiting")

        archives = sorted(self._store.archives(), key=lambda archive: archive.name)
        return [archive.describe() | {"state": state(archive)} for archive in archives]

    async def listen_for_silence(self) -> None:
        while True:
            await asyncio.sleep(self._silence / 5)
            for archive in self._store.archives():
                patience = self._silence * (THIN_PATIENCE if archive in self._thin else 1)
                if (
                    time.monotonic() - self._heard.get(archive, math.inf) > patience
                    and archive.end.offset
                    and archive not in self._silent
                    and not (archive.has_stopped or archive.is_replaced)
                ):
                    self._silent.add(archive)
                    told = "has fallen silent, without saying that it stops"
                    at = f"block {archive.front.block}" if archive in self._thin else archive.end
                    archive.alarm(told, once=f"silent at {at}", brief="has fallen silent")
