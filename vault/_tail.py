"""Reads an archive's files while they grow, from outside the process that writes them."""

from contextlib import suppress
from pathlib import Path

from ..auditlog.sealed import ahead
from ._layout import AHEAD, SEGMENTS, whole_frames

_ENOUGH = 1 << 18
_MOST_AHEAD = 16 << 20


class Tail:
    """It gives whole frames, which are whole blocks."""

    def __init__(self, folder: Path, inode: int, segment: int) -> None:
        self.folder, self._inode = folder, inode
        self.segment, self._offset = segment, 0

    def _frames(self, path: Path) -> bytes:
        texts = bytearray()
        with suppress(FileNotFoundError), path.open("rb") as file:
            file.seek(self._offset)
            for text, end in whole_frames(file):
                texts += text
                self._offset = end
                if len(texts) >= _ENOUGH:
                    break
        return bytes(texts)

    def read(self, last: int) -> bytes:
        """The next of `segment`, which moves on as far as the `last`. Nothing means the end."""
        # A board's new log takes the name of its old one.
        if self.folder.stat().st_ino != self._inode:
            return b""
        while True:
            text = self._frames(SEGMENTS.path(self.folder, self.segment))
            if text or self.segment >= last:
                return text
            later = (it for it in SEGMENTS.listed(self.folder) if it > self.segment)
            self.segment, self._offset = min(later, default=last), 0

    def skip(self) -> None:
        """Leave the rest of a segment that cannot be read."""
        self.segment, self._offset = self.segment + 1, 0

    def ahead(self) -> bytes:
        """The records that have come only ahead of their blocks, since the sealer's last start."""
        records = bytearray()
        for segment in AHEAD.listed(self.folder):
            with suppress(FileNotFoundError), AHEAD.path(self.folder, segment).open("rb") as file:
                for excerpt, signed in ahead.pairs(file.read(_MOST_AHEAD)):
                    if b' cause="start" ' in signed:
                        records.clear()
                    if len(records) < _MOST_AHEAD:
                        own = ahead.records_of(excerpt)
                        records += b"".join(it.removeprefix(ahead.HAD) for it in own)
        return bytes(records)
