"""Writes CSV that is safe in a spreadsheet and on a terminal, and has a line for each row.

C joins the cells, and no other module imports that extension.
"""

from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ...auditlog.input._files import Write
from ...auditlog.strings import as_cell, harmless
from ._rows import spell

_NUMBERS = {pa.int64(): "q", pa.uint64(): "Q"}


def _made_safe(texts: Any) -> Any:
    """Those beyond ASCII, which C cannot judge."""
    wide = pc.invert(pc.string_is_ascii(texts)).fill_null(False)
    safe = [as_cell(harmless(text)) for text in texts.filter(wide).to_pylist()]
    return pc.replace_with_mask(texts, wide, pa.array(safe, pa.string()))


def _texts(texts: Any) -> tuple[Any, Any]:
    """Their offsets and their data."""
    if not len(texts):
        return b"", b""
    _, offsets, data = texts.buffers()
    return np.frombuffer(offsets, np.int32, len(texts) + 1, 4 * texts.offset), data or b""


def _safe_texts(texts: Any) -> tuple[Any, Any]:
    offsets, data = _texts(texts)
    is_ascii = (
        not data or np.frombuffer(data, np.uint8)[offsets[0] : offsets[-1]].max(initial=0) < 128
    )
    return (offsets, data) if is_ascii else _texts(_made_safe(texts))


def _times(column: Any) -> Any:
    # Arrow is many times slower at a time that has a zone.
    plain = column.cast(pa.timestamp(column.type.unit)).cast(pa.string())
    return pc.binary_join_element_wise(plain, pa.scalar("Z"), pa.scalar(""))


def _cells(column: Any) -> tuple[str, int, Any, Any, Any, Any]:
    kind, (present, values, *_) = column.type, column.buffers()
    rows = column.offset, present or b"", values or b""
    if kind in _NUMBERS:
        return _NUMBERS[kind], *rows, b"", b""
    if pa.types.is_dictionary(kind):
        assert kind.index_type == pa.int32()
        return "d", *rows, *_safe_texts(column.dictionary)
    if pa.types.is_string(kind):
        return "t", *rows, *_safe_texts(column)
    if pa.types.is_timestamp(kind):
        return "t", *rows, *_texts(_times(column))
    return "b", *rows, *_texts(column.cast(pa.string()))


def _spelled(columns: Sequence[Any]) -> list[bytes]:
    return spell(list(map(_cells, columns)), len(columns[0]))


def write_csv(batches: Iterable[pa.RecordBatch], schema: pa.Schema, write: Write) -> None:
    """Each batch is spelled on another CPU, while this one makes the next."""
    with ThreadPoolExecutor(1) as pool:
        last = pool.submit(_spelled, [pa.array([name]) for name in schema.names])
        for batch in batches:
            before, last = last, pool.submit(_spelled, batch.columns)
            for piece in before.result():
                write(piece)
        for piece in last.result():
            write(piece)


def for_spreadsheets(batch: pa.RecordBatch) -> pa.RecordBatch:
    """With its texts and times as write_csv() spells them. Release 0.1.0 had this."""

    def convert(column: Any) -> Any:
        if pa.types.is_timestamp(column.type):
            return _times(column)
        if pa.types.is_dictionary(column.type) or pa.types.is_string(column.type):
            return pa.array([t and as_cell(harmless(t)) for t in column.to_pylist()], pa.string())
        return column

    names = [as_cell(harmless(name)) for name in batch.schema.names]
    return pa.RecordBatch.from_arrays(list(map(convert, batch.columns)), names=names)
