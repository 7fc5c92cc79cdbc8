"""A vault's archives, and the room that they share."""

import fcntl
import shutil
import threading
from collections.abc import Callable
from functools import partial
from itertools import count

from ..auditlog.sealed.lines import MalformedError
from ..core.errors import InputError
from . import durable
from ._alarms import Outlets
from ._archive import Archive, Listener
from ._layout import board_of
from .authority import NAME, REPLACED, Authority
from .frames import RefusedError

SPARE = 64 << 20
"""Of the disk is never used, so that a full vault can still be trimmed."""


class Store:
    def __init__(
        self,
        authority: Authority,
        limit: int | None,
        board_limit: int | None,
        outlets: Outlets | None = None,
    ) -> None:
        self.listeners: list[Listener] = []
        self.replicas_size: Callable[[], int] = int
        """What other boards' replicas take of the limit."""
        self._outlets = outlets
        self.authority, self._limit, self._board_limit = authority, limit, board_limit
        self._folder = authority.folder / "boards"
        self._archives: dict[str, Archive] = {}
        self._lock = threading.RLock()
        self._claim = (authority.folder / "vault.pub").open("rb")
        try:
            fcntl.flock(self._claim, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise InputError("another server has this vault", authority.folder) from None
        for folder in sorted(self._folder.iterdir()):
            try:
                if folder.is_dir() and NAME.fullmatch(board_of(folder.name)):
                    self.archive(folder.name)
            except (MalformedError, ValueError) as error:
                raise InputError(f"this board's files cannot be read: {error}", folder) from None

    def archives(self) -> list[Archive]:
        return list(self._archives.values())

    def logs_of(self, board: str) -> list[Archive]:
        return [archive for archive in self.archives() if archive.board == board]

    def archive(self, name: str) -> Archive:
        with self._lock:
            if name not in self._archives:
                key, folder = self.authority.signing_key, self._folder / name
                reserve = partial(self._reserve, board_of(name))
                self._archives[name] = Archive(folder, key, reserve, self._outlets, self.listeners)
            return self._archives[name]

    def _free_name(self, board: str) -> str:
        return next(name for n in count(2) if (name := f"{board}~{n}") not in self._archives)

    def add_log(self, board: str, tried: int) -> Archive | None:
        """An empty one, unless the board has more by now than the `tried` that did not fit."""
        with self._lock:
            if len(self.logs_of(board)) == tried:
                return self.archive(self._free_name(board))
            return None

    def _rename(self, archive: Archive, name: str) -> None:
        old = archive.name
        archive.rename(name)
        self._archives[name] = archive
        del self._archives[old]

    def succeed(self, archive: Archive) -> Archive | None:
        """If its board was enrolled anew, this log takes the name. Return the one that had it."""
        with self._lock:
            main, freed = self.archive(archive.board), archive.name
            if not main.is_replaced:
                return None
            if archive is not main:
                self._rename(main, self._free_name(archive.board))
                self._rename(archive, archive.board)
                self._rename(main, freed)
            (self._folder / archive.name / REPLACED).unlink(missing_ok=True)
            durable.sync(self._folder / archive.name)
            return None if archive is main else main

    def size(self) -> int:
        return sum(archive.size for archive in self.archives())

    def _reserve(self, board: str, size: int) -> None:
        own = sum(log.size for log in self.logs_of(board)) if self._board_limit else 0
        if self._board_limit and own + size > self._board_limit:
            problem = "the vault is full for this board"
        elif self._limit and self.size() + self.replicas_size() + size > self._limit:
            problem = "the vault is full"
        elif shutil.disk_usage(self._folder).free < SPARE + size:
            problem = "the vault's disk is full"
        else:
            return
        if main := self._archives.get(board):
            main.alarm(f"{problem}, and refuses new data")
        raise RefusedError(problem)
