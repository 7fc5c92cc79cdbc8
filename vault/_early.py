"""What has come ahead of one board's whole blocks: a file for each segment, until that has come."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from ..auditlog.sealed import ahead, lines
from ..auditlog.sealed.ahead import HAD, Ahead, Lack
from ..auditlog.sealed.chain import Chain, Kind
from ..auditlog.sealed.lines import Line, MalformedError
from . import durable
from ._layout import AHEAD
from .frames import RefusedError

MAX_FILE = 64 << 20
CONTRADICTED = "contradicted"
"""The file that keeps what came ahead, if the whole blocks then say otherwise."""
_NUMBER = re.compile(rb' ellipsis="(?:seal" block|segment" version="\d+" segment)="(\d{1,18})"')


@dataclass
class _File:
    size: int = 0
    oldest: int = 1 << 62
    """The first block of which it has a seal or a record that readers take."""


def is_opening(signed: bytes) -> bool:
    return b' ellipsis="segment" ' in signed


def _is_within(signed: bytes, whole: Chain) -> bool:
    if not (found := _NUMBER.search(signed)):
        return False
    return int(found[1]) <= whole.segment if is_opening(signed) else int(found[1]) < whole.block


class Early:
    """Only what verifies is kept here, since the board has still to send all of it.

    Its archive's lock is held for every call.
    """

    def __init__(
        self,
        folder: Path,
        key: Ed25519PrivateKey,
        whole: Chain,
        alarm: Callable[[str], None],
        last_segment: bytes,
    ) -> None:
        self.folder, self._key, self._whole, self._alarm = folder, key, whole, alarm
        self._ahead: Ahead | None = None
        self._files = {segment: _File(oldest=-1) for segment in AHEAD.listed(folder)}
        self.opening: Line | None = None
        """The last that has come ahead."""
        # A crash may have come between a block's arrival and its removal from here.
        self._remove(last_segment, whole.block)
        self._replay()

    def _path(self, segment: int) -> Path:
        return AHEAD.path(self.folder, segment)

    def broken(self, kind: Kind, block: int, cause: str) -> None:
        self._alarm(f"block {block}: {kind}: {cause}")

    @property
    def size(self) -> int:
        return sum(file.size for file in list(self._files.values()))

    @property
    def front(self) -> Ahead:
        """How far the board is known to have got."""
        return self._ahead or Ahead(self._whole, self.broken)

    @property
    def heard(self) -> float:
        return self._path(max(self._files)).stat().st_mtime if self._files else 0

    def lacks(self) -> list[Lack]:
        return self.front.lacks()

    def texts(self) -> list[bytes]:
        return [self._path(segment).read_bytes() for segment in self._files]

    def _heading(self, block: int) -> bytes:
        return lines.sign(self._key, "ahead", {"version": ahead.VERSION, "block": block})

    def _read(self, segment: int) -> tuple[int, list[tuple[bytes, bytes]]]:
        """The block at which it begins, and its pairs. One that a crash has torn is left out."""
        (_, first), *pairs = list(ahead.pairs(self._path(segment).read_bytes())) or [(b"", b"")]
        heading = Line(first)
        if heading.number("version") > ahead.VERSION:
            raise MalformedError("it was written by a later version of Ellipsis")
        if pairs and b"\0" in b"".join(pairs[-1]):
            pairs.pop()
        return heading.number("block"), pairs

    def _replay(self) -> None:
        self._ahead, self.opening = None, None
        for segment in list(self._files):
            for excerpt, signed in self._read(segment)[1]:
                if not self._follow(excerpt, signed, lambda _: None):
                    self._set_aside(b"".join(self.texts()))
                    for each in list(self._files):
                        self._write(each, b"")
                    self._ahead, self.opening = None, None
                    return

    def _follow(self, excerpt: bytes, signed: bytes, keep: Callable[[Line], None]) -> bool:
        """If it verifies, `keep` is called, and may still refuse it."""
        front = self.front
        try:
            line = Line(signed)
            if line.kind == "segment" and not excerpt:
                if not front.opens(line):
                    return False
                keep(line)
                front.open(line)
                self.opening = line
            elif line.kind != "seal":
                raise MalformedError("a board sends only openings and seals")
            elif front.follows(line) and front.fits(excerpt, line):
                line.number("lines"), line["next"]
                keep(line)
                front.advance(excerpt, line)
            else:
                return False
        except MalformedError as error:
            self.broken(Kind.EDITED, front.block, f"what came ahead cannot be read: {error}")
            return False
        self._ahead = front
        return True

    def add(self, excerpt: bytes, signed: bytes) -> bool:
        """Return whether it verifies, in which case it is durable."""

        if excerpt[-1:] not in b"\n" or b"\n" + lines.PREFIX in b"\n" + excerpt:
            raise RefusedError("an excerpt has whole records, and nothing else")

        def keep(line: Line) -> None:
            front = self.front
            segment = line.number("segment") if line.kind == "segment" else front.segment
            text, oldest = self._mute(excerpt, line)
            text += signed
            if segment in self._files:
                if self._files[segment].size + len(text) > MAX_FILE:
                    raise RefusedError(f"at most {MAX_FILE:,} bytes of a segment come ahead")
                durable.append(self._path(segment), text)
            else:
                text = self._heading(front.block) + text
                durable.replace(self._path(segment), text)
            file = self._files.setdefault(segment, _File())
            file.size += len(text)
            file.oldest = min(file.oldest, oldest, line.number("block"))

        return self._follow(excerpt, signed, keep)

    def _mute(self, excerpt: bytes, seal: Line) -> tuple[bytes, int]:
        """Mark the records that the whole blocks have. Also return the oldest block of the rest."""
        text, oldest = b"", _File.oldest
        for record, block in zip(ahead.records_of(excerpt), ahead.origins(seal), strict=False):
            if block >= self._whole.block:
                oldest = min(oldest, block)
            elif not record.startswith(HAD):
                text += HAD
            text += record
        return text, oldest

    def _set_aside(self, text: bytes) -> None:
        durable.append(self.folder / CONTRADICTED, text)
        durable.sync(self.folder)
        self._alarm(f"its blocks are not what came ahead of them, which is kept in {CONTRADICTED}")

    def _write(self, segment: int, text: bytes) -> None:
        if text:
            durable.replace(self._path(segment), text)
            self._files[segment].size = len(text)
        else:
            self._path(segment).unlink()
            del self._files[segment]

    def _agrees(self, excerpt: bytes, seal: Line, came: set[bytes], since: int) -> bool:
        found = zip(ahead.records_of(excerpt), ahead.origins(seal), strict=False)
        return all(record in came for record, block in found if since <= block < self._whole.block)

    def _remove(self, text: bytes, since: int) -> bool:
        """Take out what the whole blocks have. `text` is those from block `since` on."""
        whole, agreed = self._whole, True
        came = set(ahead.records_of(text) if self._files else ())
        for segment, file in list(self._files.items()):
            if file.oldest >= whole.block and segment > whole.segment:
                continue
            start, pairs = self._read(segment)
            kept: list[bytes] = []
            odd: list[bytes] = []
            oldest = _File.oldest
            for excerpt, signed in pairs:
                within, seal = _is_within(signed, whole), excerpt and Line(signed)
                if (within and signed not in came) or (
                    seal and not self._agrees(excerpt, seal, came, since)
                ):
                    odd += excerpt, signed
                if not within:
                    rest, first = self._mute(excerpt, seal) if seal else (b"", oldest)
                    kept += rest, signed
                    oldest = min(oldest, first)
            if odd:
                self._set_aside(b"".join(odd))
                agreed = False
            start = max(start, whole.block) if segment <= whole.segment else start
            file.oldest = min(oldest, max(start, whole.block))
            self._write(segment, self._heading(start) + b"".join(kept) if kept else b"")
        return agreed

    def catch_up(self, text: bytes, since: int) -> None:
        """`text` has come whole, and begins with block `since`."""
        if not self._remove(text, since) or not self._files:
            self._replay()
        elif self._ahead:
            self._ahead.catch_up(self._whole)
