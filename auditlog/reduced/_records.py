"""Our own records, which docs/log-format.md describes."""

import base64
import binascii
import re
from dataclasses import dataclass

from ...core import native
from ..strings import decode, fields, integer, readable

_RUN = re.compile(
    rb': ellipsis="run"(?: tid="\d+")? bind="(\d{1,9})" ident="(\d{1,9})" first="(\d{1,18})"'
    rb' events="(\d{1,9})" packed=("[^"]*")'
)
_RUN_VERSIONS = {b'"v%d.' % version: version for version in range(1, native.RUN_VERSION + 1)}
_PACK_VERSIONS = {b'"v%d.' % version: version for version in range(1, native.PACK_VERSION + 1)}
_PART_VERSIONS = {b'"v1.': 1}


class DamagedError(Exception):
    """A record of ours cannot be used."""


def _unpack(value: bytes, versions: dict[bytes, int]) -> tuple[bytes, int]:
    prefix = value[: value.find(b".") + 1]
    if prefix not in versions:
        if re.match(rb'"v\d+\.', value):
            raise DamagedError("it was written by a later version of Ellipsis")
        raise DamagedError("its packed field is missing")
    try:
        return base64.urlsafe_b64decode(value[len(prefix) : -1] + b"=="), versions[prefix]
    except binascii.Error:
        raise DamagedError("its packed field is not base64") from None


def unpack(value: bytes) -> bytes:
    """A part of a template's table."""
    return _unpack(value, _PART_VERSIONS)[0]


@dataclass(frozen=True)
class Run:
    bind: int
    ident: int
    first: int
    events: int
    packed: bytes
    version: int = 1
    """Of the model that packed it."""


class EllipsisRecord:
    """Any of our records, by its fields."""

    def __init__(self, line: bytes) -> None:
        self.body = line[line.index(b'ellipsis="') :].rstrip(b"\n").partition(b"\x1d")[0]
        self.fields = fields(self.body)
        self.kind = self.text("ellipsis")

    def raw(self, name: str) -> bytes:
        if name.encode() not in self.fields:
            raise DamagedError(f"its field {name} is missing")
        return self.fields[name.encode()]

    def text(self, name: str) -> str:
        return readable(decode(self.raw(name)))

    def number(self, name: str, default: int | None = None, most: int = (1 << 32) - 1) -> int:
        if default is not None and name.encode() not in self.fields:
            return default
        value = integer(self.raw(name))
        if value is None or value > most:
            raise DamagedError(f"its field {name} is not a number, or is too large")
        return value

    def count(self, name: str) -> int:
        return self.number(name, most=1 << 60)


@dataclass(frozen=True)
class Pack:
    bind: int
    first: int
    events: int
    packed: bytes
    version: int = 1

    @classmethod
    def of(cls, record: EllipsisRecord) -> "Pack":
        packed = _unpack(record.raw("packed"), _PACK_VERSIONS)
        return cls(record.number("bind"), record.count("first"), record.number("events"), *packed)


def parse(line: bytes) -> Run | EllipsisRecord:
    """Runs are most of a reduced log, so their usual form has a short cut."""
    if match := _RUN.match(line, line.index(b")", line.index(b" msg=audit(")) + 1):
        bind, ident, first, events, packed = match.groups()
        return Run(int(bind), int(ident), int(first), int(events), *_unpack(packed, _RUN_VERSIONS))
    record = EllipsisRecord(line)
    if record.kind != "run":
        return record
    label = (
        record.number("bind"),
        record.number("ident"),
        record.count("first"),
        record.number("events"),
    )
    return Run(*label, *_unpack(record.raw("packed"), _RUN_VERSIONS))
