"""What the C asks once for each distinct syscall, address or name. Strings go by their numbers."""

import json
from typing import Any

from ..auditlog.log import Log
from ..auditlog.strings import Strings, readable
from . import _addresses, _calls, _names
from ._calls import Call
from ._descriptors import Target


class Callbacks:
    call = staticmethod(_calls.by_number)
    operation = staticmethod(_calls.by_operation)

    def __init__(self, strings: Strings, log: Log | None) -> None:
        self._strings, self._log = strings, log
        self._names = _names.Names(strings)

    def socket_call(self, arch: int, number: int) -> Call:
        return _calls.by_name(_calls.SOCKET_CALLS[number], arch)

    def breaks(self, boot: int) -> list[int]:
        return self._log.breaks(boot) if self._log else []

    def clock_steps(self, boot: int) -> list[int]:
        return [step.position for step in self._log.clock.steps.get(boot, [])] if self._log else []

    def pins_address(self, number: int) -> bool:
        step = self._log and self._log.catalogue.steps[number]
        return bool(step and step.address is not None and not step.host)

    def address(self, saddr: int) -> int:
        return self._strings.add(_addresses.describe(self._strings[saddr]).encode())

    def abstract_socket(self, name: int) -> int:
        return self._strings.add(_addresses.abstract(self._strings[name]).encode())

    def kind_made_by(self, call: str, family: int, kind: int, known: bool) -> int:
        values = (family, kind) if known else (None, None)
        return self._strings.add(_names.kind_made_by(call, values))

    def told(self, followed: tuple[Any, ...], marks: int) -> Target:
        return self._names.told(Target(*followed), marks)

    def candidates(self, paths: bytes) -> int:
        numbers = sorted(set(memoryview(paths).cast("I")))
        texts = [readable(self._strings[number]) or None for number in numbers]
        return self._strings.add(json.dumps(texts).encode())
