"""Writes tables of events as JSON Lines, and for Timesketch."""

import json
from collections.abc import Iterable, Iterator
from typing import Any

import pyarrow as pa

from ...auditlog.input._files import Write
from ...auditlog.strings import harmless
from ..tables._events import JSON_COLUMNS, SCHEMA

_ROWS = 10_000
_encode = json.JSONEncoder(check_circular=False).encode


def _values(name: str, column: Any) -> list[Any]:
    if pa.types.is_timestamp(column.type):
        return [None if us is None else us / 1e6 for us in column.cast(pa.int64()).to_pylist()]
    if name == "records":
        return [text and text.split("\n") for text in column.to_pylist()]
    if not pa.types.is_dictionary(column.type):
        return list(column.to_pylist())
    entries = column.dictionary.to_pylist()
    entries = [*(map(json.loads, entries) if name in JSON_COLUMNS else entries), None]
    return [entries[i] for i in column.indices.fill_null(len(entries) - 1).to_numpy().tolist()]


def _batches(tables: Iterable[pa.Table]) -> Iterator[list[dict[str, Any]]]:
    for table in tables:
        for batch in table.to_batches(_ROWS):
            columns = map(_values, batch.schema.names, batch.columns)
            yield [dict(zip(SCHEMA.names, row, strict=True)) for row in zip(*columns, strict=True)]


def as_objects(tables: Iterable[pa.Table]) -> Iterator[dict[str, Any]]:
    """Each event as the jsonl format has it. Events share their lists, so do not change those."""
    return (event for batch in _batches(tables) for event in batch)


def write_jsonl(tables: Iterable[pa.Table], write: Write) -> None:
    for batch in _batches(tables):
        write("".join(_encode(event) + "\n" for event in batch).encode())


def _for_timesketch(event: dict[str, Any], time: int, iso: str) -> dict[str, Any]:
    who = f"{event['exe'] or event['comm'] or '?'}[{event['pid']}]" if event["pid"] else ""
    what = [who, event["syscall"] or event["type"], event["path"]]
    if event["exit"] is not None:
        what.append(f"= {event['exit']}")
    meaning = {"bounded": "Earliest possible time", "unknown": "Not a time"}
    # OpenSearch has no unsigned integers, and keeps one type for each name.
    event |= {n: f"{event[n]:#x}" for n in ("a0", "a1", "a2", "a3") if event[n] is not None}
    event["bounds"] = event["bounds"] and json.dumps(event["bounds"])
    return {
        "message": harmless(" ".join(filter(None, what))),
        "datetime": iso,
        "timestamp": time,
        "timestamp_desc": meaning.get(event["time_mark"], "Event time"),
        "data_type": "linux:audit:event",
        **{name: value for name, value in event.items() if value is not None and name != "time"},
    }


def write_timesketch(tables: Iterable[pa.Table], write: Write) -> None:
    """Its JSON Lines, in which every event needs a time: one that has none stands at 1970."""
    for table in tables:
        for start in range(0, len(table), _ROWS):
            part = table.slice(start, _ROWS)
            times = part["time"].cast(pa.int64()).fill_null(0)  # type: ignore[arg-type]
            texts = times.to_numpy().astype("datetime64[us]").astype(str).tolist()
            rows = zip(as_objects([part]), times.to_pylist(), texts, strict=True)
            lines = (
                _encode(_for_timesketch(e, t or 0, f"{iso}+00:00")) + "\n" for e, t, iso in rows
            )
            write("".join(lines).encode())
