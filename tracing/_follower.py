"""The way in to the C in follow/."""

from ..auditlog.log import Log
from ..auditlog.strings import Strings
from . import _follow as steps
from ._callbacks import Callbacks
from ._follow import Follower

__all__ = ["Follower", "follower", "steps"]


def follower(strings: Strings, log: Log | None = None) -> Follower:
    return Follower(strings.ids, strings.texts, Callbacks(strings, log))
