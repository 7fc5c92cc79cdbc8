"""Chooses events. Descriptors are followed through the whole log, whatever is chosen."""

import json
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields
from datetime import UTC, datetime, timedelta
from fnmatch import fnmatchcase
from numbers import Integral
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from ...auditlog.events import NS_PER_S, NS_PER_US
from ...auditlog.input import _record_types, _stamps
from ...core.architectures import all_names, canonical
from ...core.errors import InputError

Mask = NDArray[np.bool_]
Time = str | float | datetime
"""Seconds since 1970, or a date and time in ISO 8601, which is UTC unless it says otherwise."""

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_LAST = 9 * 10**9 * NS_PER_S


def nanoseconds(time: Time) -> int:
    if isinstance(time, float | Integral):
        time = f"{time:.6f}"
    if isinstance(time, str):
        if stamp := _stamps.epoch(f"{time}{'' if '.' in time else '.0'}".encode(errors="replace")):
            return _LAST if stamp.assumptions else stamp.time
        try:
            time = datetime.fromisoformat(time)
        except ValueError:
            raise InputError(
                f"'{time}' is no time: write 1750000000.25, or 2025-06-15T15:06:40.25"
            ) from None
    since = (time if time.tzinfo else time.replace(tzinfo=UTC)) - _EPOCH
    return min(since // timedelta(microseconds=1) * NS_PER_US, _LAST)


def _texts(table: pa.Table, name: str, fits: Callable[[str], object]) -> Mask:
    column: Any = table[name].combine_chunks()
    fitting = [bool(fits(text)) for text in column.dictionary.to_pylist()]
    return np.array([*fitting, False])[column.indices.fill_null(len(fitting)).to_numpy()]  # type: ignore[no-any-return]


def _numbers(table: pa.Table, name: str) -> NDArray[np.int64]:
    return table[name].cast(pa.int64()).fill_null(-1).to_numpy()  # type: ignore[arg-type]


def _is_named(text: str, patterns: Sequence[str]) -> bool:
    return any(text == pattern or fnmatchcase(text, pattern) for pattern in patterns)


def _any_named(texts: Sequence[str | None], patterns: Sequence[str]) -> bool:
    return any(_is_named(text or "", patterns) for text in texts)


def path_patterns(wanted: str) -> list[str]:
    """A folder stands for all that is in it, and a host for all its ports."""
    return [wanted, f"{wanted.rstrip('/')}/*", f"{wanted}:*", f"[[]{wanted}]:*"]


def _parted(wanted: Sequence[int | str]) -> tuple[list[int], list[str]]:
    ids = [int(word) for word in wanted if re.fullmatch(r"[0-9]{1,18}", str(word))]
    return ids, [word for word in wanted if isinstance(word, str)]


@dataclass(frozen=True)
class Filter:
    """An event must fit one entry of each field that is set. Names may be shell patterns."""

    process: Sequence[int | str] = ()
    """Pids, executables, or the last parts of their paths."""
    thread: Sequence[int | str] = ()
    """Thread ids or names."""
    syscall: Sequence[str] = ()
    path: Sequence[str] = ()
    """Files or addresses. A folder stands for all that is in it."""
    key: Sequence[str] = ()
    type: Sequence[str] = ()
    """Types of record, any of an event's."""
    node: Sequence[str] = ()
    boot: Sequence[int] = ()
    since: Time | None = None
    until: Time | None = None
    """Both are inclusive. An event whose time is bounded fits if it may lie between them."""

    def __post_init__(self) -> None:
        for field in fields(self)[:-2]:
            if isinstance(value := getattr(self, field.name), str | Integral):
                object.__setattr__(self, field.name, (value,))
        names = [canonical(name.lower()) for name in self.syscall]
        object.__setattr__(self, "syscall", names)
        for name in names:
            if not name.startswith("syscall-") and not any(
                _is_named(n, [name]) for n in all_names()
            ):
                raise InputError(f"no architecture has a syscall '{name}'")
        since, until = self.window()
        if since is not None and until is not None and since > until:
            raise InputError(f"the time {self.since} is after {self.until}")

    def window(self) -> tuple[int | None, int | None]:
        """In ns."""
        since, until = (None if t is None else nanoseconds(t) for t in (self.since, self.until))
        return since, until

    def __bool__(self) -> bool:
        return any(getattr(self, field.name) not in (None, (), []) for field in fields(self))

    def _paths(self, table: pa.Table) -> Mask:
        patterns = [pattern for wanted in self.path for pattern in path_patterns(wanted)]
        own, other = (
            _texts(table, n, lambda p: _is_named(p, patterns)) for n in ("path", "from_path")
        )
        return (
            own | other | _texts(table, "candidates", lambda c: _any_named(json.loads(c), patterns))
        )

    def mask(self, table: pa.Table) -> Mask:
        fits = np.ones(len(table), bool)
        if not len(table):
            return fits
        if self.process:
            pids, programs = _parted(self.process)
            programs += [f"*/{name}" for name in programs]
            programs += [f"{name} (deleted)" for name in programs]
            named = _texts(table, "exe", lambda exe: _is_named(exe, programs))
            fits &= named | np.isin(_numbers(table, "pid"), pids)
        if self.thread:
            tids, names = _parted(self.thread)
            named = _texts(table, "comm", lambda comm: _is_named(comm, names))
            fits &= named | np.isin(_numbers(table, "tid"), tids)
        if self.syscall:
            fits &= _texts(table, "syscall", lambda name: _is_named(name, self.syscall))
        if self.path:
            fits &= self._paths(table)
        if self.key:
            fits &= _texts(table, "keys", lambda keys: _any_named(json.loads(keys), self.key))
        if self.type:
            wanted = [_record_types.known(name.upper()) for name in self.type]
            fits &= _texts(table, "types", lambda types: _any_named(types.split(), wanted))
        if self.node:
            fits &= _texts(table, "node", lambda node: _is_named(node, self.node))
        if self.boot:
            fits &= np.isin(_numbers(table, "boot"), self.boot)
        time = _numbers(table, "time_ns")
        if self.since is not None:
            latest = _numbers(table, "latest") * NS_PER_US + NS_PER_US - 1
            fits &= np.maximum(time, np.where(latest > NS_PER_US, latest, -1)) >= nanoseconds(
                self.since
            )
        if self.until is not None:
            fits &= (time >= 0) & (time // NS_PER_US <= nanoseconds(self.until) // NS_PER_US)
        return fits

    def apply(self, table: pa.Table) -> pa.Table:
        return table.filter(self.mask(table)) if self else table
