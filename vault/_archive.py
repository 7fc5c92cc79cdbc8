"""One board's sealed log in a vault: the board's own bytes, appended to in zstd frames."""

import io
import os
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any

import zstandard
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from ..auditlog.sealed import lines
from ..auditlog.sealed.ahead import Ahead
from ..auditlog.sealed.chain import Chain, Place
from ..auditlog.sealed.keys import fingerprint
from ..auditlog.sealed.lines import Line, MalformedError
from . import durable
from ._alarms import Alarms, Outlets
from ._early import Early
from ._layout import SEGMENTS, board_of, pack, whole_frames
from .authority import REPLACED
from .frames import PROBE_SIZE, Position, RefusedError

MAX_SEGMENT = 64 << 20
"""The sealer begins another at an eighth of this."""
_HELD_FOR = 61
"""Seconds by which an event can be older than its seal."""
_FILE = 4096
"""What a file takes of the disk, however small it is."""


def _unpack(packed: bytes) -> tuple[bytes, int]:
    """The text of the whole frames that it begins with, and their size."""
    found: list[tuple[bytes, int]] = []
    with suppress(zstandard.ZstdError):
        for frame in whole_frames(io.BytesIO(packed)):
            found.append(frame)
    return b"".join(text for text, _ in found), found[-1][1] if found else 0


def _signed_lines(text: bytes) -> Iterator[Line]:
    for _, line in lines.split(text)[0]:
        with suppress(MalformedError):
            yield Line(line)


class Archive:
    """Whatever a board sends in order is kept as evidence. What does not verify raises an alarm."""

    def __init__(
        self,
        folder: Path,
        key: Ed25519PrivateKey,
        reserve: Callable[[int], None],
        outlets: Outlets | None = None,
        listeners: Sequence["Listener"] = (),
    ) -> None:
        self.name, self._folder, self._key = folder.name, folder, key
        self.board = board_of(self.name)
        self._reserve, self._listeners = reserve, listeners
        self._lock = threading.RLock()
        durable.make_folder(folder)
        self._alarms = Alarms(folder, outlets or Outlets())
        self._segments = SEGMENTS.listed(folder)
        self._load()
        self._size = sum(_FILE + self._path(segment).stat().st_size for segment in self._segments)

    @property
    def size(self) -> int:
        return self._size + self._early.size

    @property
    def front(self) -> Ahead:
        """How far the board's seals have come, whole or ahead."""
        return self._early.front

    @property
    def ahead_start(self) -> int | None:
        """The segment of the sealer's last start, if that has come only ahead."""
        return self.front.start

    @property
    def ahead_opening(self) -> Line | None:
        """The newest, if that has come only ahead."""
        return self._early.opening if self.front.segment > self.end.segment else None

    @property
    def root(self) -> Line | None:
        """The board's public key, once it has come."""
        return self._chain.root

    @property
    def segments(self) -> list[int]:
        return list(self._segments)

    @property
    def is_replaced(self) -> bool:
        """An operator has enrolled its name anew, and the board has not gone on with it since."""
        return (self._folder / REPLACED).exists()

    def ending(self) -> tuple[Position, bytes]:
        """Its end, and the last bytes before that."""
        return self._ending

    @property
    def end(self) -> Position:
        return self._ending[0]

    def rename(self, name: str) -> None:
        with self._lock:
            self._alarms.folder = self._folder = self._folder.rename(self._folder.with_name(name))
            self.name, self._early.folder = name, self._folder
            durable.sync(self._folder.parent)

    def _path(self, segment: int) -> Path:
        return SEGMENTS.path(self._folder, segment)

    def text(self, segment: int) -> bytes:
        with self._lock:
            packed = self._path(segment).read_bytes()
        return _unpack(packed)[0]

    def _load(self) -> None:
        public = self._folder / "board.pub"
        root = Line(public.read_bytes()) if public.exists() else None
        self._chain, self._ending = Chain(lambda *_: None, root), (Position(0, 0), b"")
        self._first: int | None = None
        text = b""
        if self._segments:
            text = self._mend(self._path(self._segments[-1]))
            self._ending = Position(self._segments[-1], len(text)), text[-PROBE_SIZE:]
            for opening in _signed_lines(text[: text.find(b"\n") + 1]):
                with suppress(MalformedError):
                    self._chain.resume(opening)
            self._check(text)
            self._first = self._find_first()
            self._chain.first_block = None if self._first is None else 0
        self._early = Early(self._folder, self._key, self._chain, self.alarm, text)
        self._write_receipt(afresh=True)
        self._chain.broken = self._early.broken
        self._chain.unattested = lambda n: self.alarm(f"block {n}: the TPM did not answer")

    def _mend(self, path: Path) -> bytes:
        """A frame that a crash has torn was never acknowledged. It is set aside all the same."""
        packed = path.read_bytes()
        text, whole = _unpack(packed)
        if whole < len(packed):
            durable.replace(self._folder / f"torn-{time.time_ns()}", packed[whole:])
            os.truncate(path, whole)
        durable.sync(path)
        return text

    def _find_first(self) -> int | None:
        """The first segment that has blocks."""
        for segment in self._segments:
            large = self._path(segment).stat().st_size > 2 * lines.MAX_LINE
            if large or b' ellipsis="seal" ' in self.text(segment):
                return segment
        return None

    def alarm(
        self,
        text: str,
        *,
        once: str | None = None,
        brief: str | None = None,
        invariant: str | None = None,
    ) -> None:
        """It is not raised if one with the same `once` ever was. It never waits for the disk."""
        self._alarms.add(text, once, brief, invariant)

    def _check(self, text: bytes) -> None:
        for records, signed in lines.split(text)[0]:
            try:
                line = Line(signed)
                if line.kind == "seal":
                    self._chain.seal(records, line)
                elif line.kind == "segment" and not records:
                    self._chain.open(line)
                else:
                    raise MalformedError("a board sends only openings and seals")
            except MalformedError as error:
                self._chain.unreadable(str(error))

    def _receipt(self, place: Place, first: int, ahead: int | None) -> bytes:
        fields = {"block": place.block, "prev": place.prev, "key": place.key, "from": first}
        if ahead is not None:
            fields["ahead"] = ahead
        return lines.sign(self._key, "receipt", fields)

    def _write_receipt(self, afresh: bool = False) -> None:
        """It may lag after a power cut, which does no harm, so it is not synced."""
        if not self._chain.place:
            return
        path = self._folder / "head.log"
        receipt = self._receipt(
            self._chain.place, 0, self.front.block if self._early.size else None
        )
        with suppress(OSError):
            if afresh or not path.exists():
                durable.replace(path, receipt)
                return
            with path.open("r+b") as file:
                file.write(receipt)
                file.truncate()

    def append(self, at: Position, text: bytes) -> None:
        """`text` ends with a signed line. On return it is durable."""
        with self._lock:
            opens = not at.offset and (at.segment > self.end.segment or not self._segments)
            if at != self.end and not opens:
                raise RefusedError(f"the vault has up to {self.end}, and this is at {at}")
            if at.offset + len(text) > MAX_SEGMENT:
                raise RefusedError(f"a segment has at most {MAX_SEGMENT:,} bytes")
            packed = pack(text)
            size = len(packed) + _FILE * opens
            self._reserve(size)
            try:
                (durable.replace if opens else durable.append)(self._path(at.segment), packed)
            except OSError as error:
                raise RefusedError(f"the vault cannot write: {error.strerror}") from None
            self._size += size
            self._segments += [at.segment] * opens
            self._ending = Position(at.segment, at.offset + len(text)), text[-PROBE_SIZE:]

            had_root, since = self._chain.root, self._chain.block
            self._check(text)
            self._early.catch_up(text, since)
            if self._chain.root and not had_root:
                durable.replace(self._folder / "board.pub", self._chain.root.text)
            if self._first is None and self._chain.last_seal:
                self._first = at.segment
                if self._chain.first_block:
                    self.alarm(f"the board had removed the blocks before {self._chain.first_block}")
            self._write_receipt()
            for listener in self._listeners:
                listener(self, at, text)

    def append_ahead(self, excerpt: bytes, signed: bytes) -> bool:
        """An opening, or a seal and its excerpt. If it verifies, it is durable on return."""
        with self._lock:
            if not self.root:
                raise RefusedError("nothing can come ahead of the board's key")
            self._reserve(len(excerpt) + len(signed) + _FILE)
            try:
                if not self._early.add(excerpt, signed):
                    return False
            except OSError as error:
                raise RefusedError(f"the vault cannot write: {error.strerror}") from None
            self._write_receipt()
            for listener in self._listeners if excerpt else ():
                listener(self, None, excerpt)
            return True

    @property
    def has_stopped(self) -> bool:
        seal = self.front.last_seal
        return bool(seal and seal.fields.get("cause") == "stop")

    def describe(self) -> dict[str, Any]:
        with self._lock:
            alarms = self._alarms.listed()
            heard = self._path(self._segments[-1]).stat().st_mtime if self._segments else None
            return {
                "board": self.name,
                "key": fingerprint(self.root) if self.root else None,
                "blocks": self._chain.block,
                "first_segment": self._first,
                "last_segment": self.end.segment if self._segments else None,
                "bytes": self.size,
                "heard": heard and max(heard, self._early.heard),
                "lacks": [asdict(lack) for lack in self._early.lacks()],
                "alarm_count": len(alarms),
                "alarms": alarms[-10:],
            }

    def _choose(self, segments: list[int], since: float, until: float, to_end: bool) -> list[int]:
        """Those with such times, back to the start before them, where descriptors were opened."""
        start, first, last = 0, None, -1
        for index, segment in enumerate(segments):
            seals = [line for line in _signed_lines(self.text(segment)) if line.kind == "seal"]
            if any(seal.fields.get("cause") == "start" for seal in seals[:1]):
                start = index
            is_wanted = any(since - 1 <= seal.time <= until + _HELD_FOR for seal in seals)
            if is_wanted or (to_end and segment == segments[-1]):
                first, last = start if first is None else first, index
        return segments[first : last + 1] if first is not None else []

    def export(
        self, since: float | None, until: float | None, ahead: bool = False
    ) -> Iterator[bytes]:
        """A receipt, and a log that verifies by it. With `ahead`, also what has come only so."""
        span = since or 0, until or float("inf")
        with self._lock:
            segments, end = list(self._segments), self.end
            lacks = self._early.lacks() if ahead else []
            ahead = any(span[0] - 1 <= it.until and it.since <= span[1] + _HELD_FOR for it in lacks)
            early, reached = (self._early.texts(), self.front.block) if ahead else ([], None)
            # If the newest segment is nonsense, the rest is still wanted.
            place = self._chain.place or Place(0, "", "")
            first = end.segment if self._first is None else self._first
        chosen = [segment for segment in segments if segment >= first]
        if since is not None or until is not None:
            chosen = self._choose(chosen, *span, ahead)
        if not chosen:
            return
        later = segments[segments.index(chosen[-1]) + 1 :]
        for opening in _signed_lines(self.opening(later[0]) if later else b""):
            with suppress(MalformedError):
                place = Place.of(opening)
        yield self._receipt(place, chosen[0] if chosen[0] > first else 0, reached)
        for segment in segments:
            if segment < first:
                yield self.text(segment)
            elif segment < chosen[0]:
                yield self.opening(segment)
            elif segment <= chosen[-1]:
                yield self.text(segment)[: end.offset if segment == end.segment else None]
        yield from early

    def opening(self, segment: int) -> bytes:
        with self._path(segment).open("rb") as file:
            text = zstandard.ZstdDecompressor().stream_reader(file).read(lines.MAX_LINE)
        return text[: text.find(b"\n") + 1]

    def trim(self, before: float, admin: str) -> tuple[int, int]:
        """Empty the oldest segments, by the vault's clock. Return how many, and the bytes freed."""
        count = freed = 0
        with self._lock:
            old = [s for s in self._segments[:-1] if self._first is not None and s >= self._first]
        for segment in old:
            with self._lock:
                path = self._path(segment)
                status = path.stat()
                if status.st_mtime >= before:
                    break
                marker = lines.sign(self._key, "trim", {"segment": segment, "admin": admin})
                packed = pack(self.opening(segment) + marker)
                durable.replace(path, packed)
                self._first = self._segments[self._segments.index(segment) + 1]
                self._size -= status.st_size - len(packed)
                count, freed = count + 1, freed + status.st_size - len(packed)
                self._write_receipt()
        return count, freed


Listener = Callable[[Archive, Position | None, bytes], None]
"""Is given whole blocks once they are durable, with where they begin. Records that have come ahead
of their block have no position. It is called on a disk's thread, and must not wait."""
