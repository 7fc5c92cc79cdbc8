"""What a call acted on, and how that is known. follow/descriptors.h has the same numbers."""

from enum import IntEnum, auto
from typing import NamedTuple


class Kind(IntEnum):
    """What a path names."""

    NONE = 0
    FILE = auto()
    PEER = auto()
    SOCKET = auto()
    PIPE = auto()
    OTHER = auto()


class Mark(IntEnum):
    """How a value is known. From FOLLOWED on, they are for paths alone."""

    NONE = 0
    OBSERVED = auto()
    PINNED = auto()
    CARRIED = auto()
    BOUNDED = auto()
    UNKNOWN = auto()
    ASSUMED = auto()
    FOLLOWED = auto()
    DOUBTFUL = auto()
    PARTIAL = auto()
    AMBIGUOUS = auto()


class Target(NamedTuple):
    """What a call acted on. The names are those of an event's columns."""

    path: int = 0
    kind: int = Kind.NONE
    mark: int = Mark.NONE
    inode: int = 0
    opened: int = 0
    read_only: bool = False
    name: int = 0
    pid: int = 0
    """Whose pidfd it is. No column has this."""
