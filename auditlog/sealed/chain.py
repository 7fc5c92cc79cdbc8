"""Follows a board's chain of openings and seals, and says where it breaks."""

from collections.abc import Callable
from dataclasses import dataclass, field
from enum import Enum, StrEnum, auto

from . import tpm
from .lines import VERSION, Line, MalformedError, digest

MAX_BLOCK = 1 << 20
"""With its seal. The sealer fills it, where that of release 0.1.0 stopped soon after half."""


class Kind(StrEnum):
    EDITED = "edited"
    REORDERED = "reordered"
    CUT = "cut"
    ROLLED_BACK = "rolled back"
    SEALED_AGAIN = "sealed again"
    FOREIGN = "foreign"


class Fit(Enum):
    """How much of a block is as the key that it names has signed it."""

    NONE = auto()
    SEAL = auto()
    WHOLE = auto()


@dataclass(frozen=True)
class Place:
    """What the next block must have."""

    block: int
    prev: str
    key: str

    @classmethod
    def of(cls, line: Line) -> "Place":
        return cls(line.number("block"), line["prev"], line["key"])


@dataclass
class Chain:
    """After a break it goes on from what the log claims, so that each break is told once."""

    broken: Callable[[Kind, int, str], object]
    root: Line | None = None
    """The board's first opening. If none is given, the log's own is taken."""
    place: Place | None = None
    segment: int = -1
    first_segment: int | None = None
    """With blocks. Those before it have kept only their openings."""
    first_block: int | None = None
    last_seal: Line | None = None
    counter: int | None = None
    attested_block: int | None = None
    _segment_key: str | None = None
    _unread: bool = False
    _unopened: bool = False
    """Whether an edit may have cost an opening since the last."""
    unattested: Callable[[int], object] = field(default=lambda _: None, kw_only=True)
    """Is told each block that is a start at which the board's TPM did not answer."""

    @property
    def block(self) -> int:
        return self.place.block if self.place else 0

    def resume(self, opening: Line) -> None:
        """Begin at an opening that is trusted."""
        self.segment, self._segment_key = opening.number("segment") - 1, opening["by"]

    def unreadable(self, why: str) -> None:
        self.broken(Kind.EDITED, self.block, f"its seal cannot be read: {why}")
        self._unread = self._unopened = True

    def can_reach(self, block: int) -> bool:
        """Whether the chain is at least that far, or would be but for a seal that was changed."""
        return block <= self.block + self._unread

    def open(self, line: Line) -> bool:
        """Return whether it is signed by the key that it names."""
        claimed, segment, following = Place.of(line), line.number("segment"), line["next"]
        # Only a signed version is believed, or one changed digit would hide the whole log.
        is_signed = line.is_signed_by(line["by"])
        later = is_signed and line.number("version") > VERSION
        if later and self._segment_key is None and not self.root:
            raise MalformedError("it was written by a later version of Ellipsis")
        if not is_signed:
            # To believe any of it would make one edit look like a cut or a rollback too.
            block = self.block if self.first_block is not None else claimed.block
            self.broken(Kind.EDITED, block, f"the opening of segment {segment} was changed")
            self._unopened = True
            return False
        if later:
            self.broken(Kind.FOREIGN, claimed.block, f"segment {segment} is of a later version")
        elif self._unopened and segment == self.segment + 2:
            pass
        elif self._segment_key is None and not segment:
            line.number("keep")
            self.root = self.root or line
            if line.text != self.root.text:
                self.broken(Kind.FOREIGN, 0, "another board's key, or a new one, sealed this log")
        elif segment > self.segment + 1:
            missing = _span("segment", self.segment + 1, segment - 1)
            self.broken(Kind.CUT, self.block, f"{missing} missing")
            self.place = self.place and claimed
        elif segment <= self.segment:
            self.broken(Kind.REORDERED, claimed.block, f"segment {segment} follows {self.segment}")
            self.place = claimed
        elif line["by"] != self._segment_key:
            self.broken(Kind.SEALED_AGAIN, claimed.block, f"segment {segment} has the wrong key")
            self.place = claimed
        elif self.first_block is None and self.place and claimed.block <= self.block:
            self._follows(claimed, opens=True)
        if self.first_block is not None:
            self._follows(claimed, opens=True)
        self.place, self.segment, self._segment_key = claimed, segment, following
        self._unopened = False
        return True

    def _follows(self, claimed: Place, opens: bool = False) -> None:
        expected, block, unread = self.place, claimed.block, self._unread
        self._unread = False
        if claimed == expected or (unread and block <= self.block + 1):
            return
        if self._unopened and self.first_block is None:
            return
        if expected is None:
            self.broken(Kind.CUT, 0, f"all before block {block} is missing, with its openings")
        elif block > expected.block:
            self.broken(
                Kind.CUT, expected.block, f"{_span('block', expected.block, block - 1)} missing"
            )
        elif block < expected.block:
            kind = Kind.ROLLED_BACK if opens else Kind.REORDERED
            self.broken(kind, block, f"it follows block {expected.block - 1}")
        elif claimed.key != expected.key:
            self.broken(
                Kind.SEALED_AGAIN, block, "its key is not the one that was announced for it"
            )
        else:
            self.broken(Kind.ROLLED_BACK, block, f"it follows another block {block - 1} than this")

    def seal(self, records: bytes, line: Line) -> Fit:
        claimed = Place.of(line)
        following = Place(claimed.block + 1, digest(line.text), line["next"])
        if not line.is_signed_by(claimed.key):
            self.broken(Kind.EDITED, self.block, "its seal was changed")
            self._unread = True
            return Fit.NONE
        fits = line["hash"] == digest(records)
        if not fits and not self._unread:
            had, has = line.number("lines"), records.count(b"\n")
            how = "were changed or reordered" if had == has else f"were {had}, and are {has}"
            self.broken(Kind.EDITED, claimed.block, f"its records {how}")
        self._follows(claimed)
        if line.fields.get("cause") == "start":
            self._check_counter(line, claimed.block)
        if self.first_block is None:
            self.first_segment, self.first_block = self.segment, claimed.block
        self.place, self.last_seal = following, line
        return Fit.WHOLE if fits else Fit.SEAL

    def _check_counter(self, seal: Line, block: int) -> None:
        if not self.root or "tpm" not in self.root.fields:
            return
        own = self.root["tpm"]
        if "quote" not in seal.fields and seal.fields.get("tpm", own) == own:
            # The counter stood still, so the next start that is attested shows any rollback.
            self.unattested(block)
            return
        counter = tpm.attested_counter(self.root, seal)
        if counter is None:
            self.broken(Kind.FOREIGN, block, "another TPM than the board's was at this start")
            return
        if self.counter is not None and counter - self.counter not in (0, 1):
            how = f"the TPM's counter went from {self.counter} to {counter}"
            self.broken(Kind.ROLLED_BACK, block, f"{how}, so the starts in between were erased")
        self.counter, self.attested_block = counter, block


def _span(noun: str, first: int, last: int) -> str:
    return f"{noun} {first} is" if first == last else f"{noun}s {first} to {last} are"
