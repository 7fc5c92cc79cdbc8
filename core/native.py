"""The way into the C core. It stays light, for even `ellipsis --help` imports it."""

from enum import IntEnum
from typing import NamedTuple

from ._native import *  # noqa: F403


class Mode(IntEnum):
    """The modes that reduce, numbered as in the kernel's ABI."""

    MATCH = 2
    HP = 3
    EXACT = 4


class Identity(NamedTuple):
    """What the calls that are fed to a Reducer together have in common."""

    tid: int
    personality: int
    task: bytes
    title: bytes
    keys: list[bytes]
    """A call's key counts these from 1, and 0 is none."""


class Open(NamedTuple):
    """What the records of an open say, besides its file's device and inode."""

    name: bytes
    directory: bytes | None
    mode: int
    uid: int
    gid: int
    rdev: int


class File(NamedTuple):
    """What a call that is fed to a Reducer acted on."""

    name: bytes
    guessed: bool = False
    identity: tuple[int, int, int] | None = None
    """Its device, its inode, and what tells it from others that have had its name."""
    open: Open | None = None
