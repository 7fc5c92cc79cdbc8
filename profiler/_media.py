"""What sort of thing a name stands for, which decides how much room its step gets."""

import re
from enum import Enum, auto

from ..core import native

_TERMINAL = re.compile(rb"/dev/(tty|pts/|serial|rfcomm|console|kmsg|shm/|mqueue/)")
_COUNTERS = (b"timerfd", b"eventfd", b"anonymous")


class Medium(Enum):
    UNKNOWN = auto()
    """The log cannot name it. It may be a motor."""
    OUTPUT = auto()
    """A motor, or the like: what the loop drives."""
    DEVICE = auto()
    COUNTER = auto()
    """A timer or the like, which gives 8 bytes; or something with no path that may be one."""
    SOCKET = auto()
    STREAM = auto()
    """A pipe, a serial port or a terminal."""
    STORAGE = auto()

    @property
    def has_messages(self) -> bool:
        return self in (Medium.SOCKET, Medium.STREAM, Medium.STORAGE)


def of(name: bytes) -> Medium:
    """A name alone never makes an output. A container may have /sys and /dev under another root."""
    if not name:
        return Medium.UNKNOWN
    if name in _COUNTERS:
        return Medium.COUNTER
    if not name.startswith(b"/"):
        return Medium.SOCKET if native.name_matches(b"socket", name) else Medium.STREAM
    if _TERMINAL.search(name):
        return Medium.STREAM
    is_device = b"/sys/" in name or b"/dev/" in name or name.startswith(b"/proc/")
    return Medium.DEVICE if is_device else Medium.STORAGE
