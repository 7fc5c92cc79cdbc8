"""The ABIs that the kernel side supports, and what it knows of their syscalls."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from . import native


def _packed(array: NDArray[np.integer], kind: type[np.integer]) -> bytes:
    return np.ascontiguousarray(array, kind).tobytes()


def _mask(answers: bytes) -> NDArray[np.bool_]:
    return np.frombuffer(answers, np.bool_).copy()


@dataclass(frozen=True)
class Abi:
    name: str
    arch: int
    _names: Sequence[str | None] = field(repr=False, compare=False)
    _classes: NDArray[np.uint8] = field(repr=False, compare=False)

    def syscall_name(self, nr: int) -> str:
        return (self._names[nr] if nr < len(self._names) else None) or f"syscall-{nr}"

    def syscall_number(self, name: str) -> int | None:
        return self._names.index(name) if name in self._names else None

    def harmless(self, nr: NDArray[np.uint32]) -> NDArray[np.bool_]:
        """Which calls are on the allow-list."""
        return _mask(native.harmless(self._classes.tobytes(), _packed(nr, np.uint32)))

    def on_descriptor(self, nr: NDArray[np.uint32]) -> NDArray[np.bool_]:
        """Which calls act on the descriptor in their first argument, and so have a file."""
        return _mask(native.on_descriptor(self._classes.tobytes(), _packed(nr, np.uint32)))

    def closes(self, nr: NDArray[np.uint32]) -> NDArray[np.bool_]:
        return _mask(native.closes(self._classes.tobytes(), _packed(nr, np.uint32)))

    def opens(self, nr: NDArray[np.uint32]) -> NDArray[np.bool_]:
        """Which calls have the file that they open."""
        return self.plain_opens(nr, np.zeros((len(nr), 4), np.uint64))

    def plain_opens(self, nr: NDArray[np.uint32], value: NDArray[np.uint64]) -> NDArray[np.bool_]:
        """Which of those neither create nor truncate."""
        numbers, arguments = _packed(nr, np.uint32), _packed(value[:, :4], np.uint64)
        return _mask(native.only_opens(self._classes.tobytes(), numbers, arguments))

    def waits(self, nr: NDArray[np.uint32], value: NDArray[np.uint64]) -> NDArray[np.bool_]:
        """Which calls are boundaries, as far as their registers tell."""
        numbers, arguments = _packed(nr, np.uint32), _packed(value[:, :4], np.uint64)
        return _mask(native.waits(self._classes.tobytes(), numbers, arguments))


ABIS = {
    abi.arch: Abi(abi.name, abi.arch, abi.names, np.frombuffer(abi.classes, np.uint8))
    for abi in native.abis()
}
