"""Writes CSV that is safe in a spreadsheet and on a terminal, and has a line for each row.

Arrow spells the numbers, and C joins the cells. No other module imports that extension.
"""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ...auditlog.input._files import Write
from ...auditlog.strings import as_cell, harmless
from ._rows import write_rows


def _beyond_ascii(texts: Any) -> Any:
    """Makes safe the texts that C cannot judge."""
    wide = pc.invert(pc.string_is_ascii(texts)).fill_null(False)
    safe = [as_cell(harmless(text)) for text in texts.filter(wide).to_pylist()]
    return pc.replace_with_mask(texts, wide, pa.array(safe, pa.string())) if safe else texts


def _cells(column: Any) -> tuple[Any, Any, Any, bool]:
    quoted = True
    if pa.types.is_dictionary(column.type):
        texts, picks = _beyond_ascii(column.dictionary), column.indices.fill_null(-1).to_numpy()
    else:
        picks = np.arange(len(column), dtype=np.int32)
        picks[column.is_null().to_numpy(zero_copy_only=False)] = -1
        if pa.types.is_timestamp(column.type):
            # Arrow is many times slower at a time that has a zone.
            plain = column.cast(pa.timestamp(column.type.unit)).cast(pa.string())
            texts = pc.binary_join_element_wise(plain, pa.scalar("Z"), pa.scalar(""))
        elif quoted := pa.types.is_string(column.type):
            texts = _beyond_ascii(column)
        else:
            texts = column.cast(pa.string())
    if not len(texts):
        return picks, np.zeros(1, np.int32), b"", quoted
    _, offsets, data = texts.buffers()
    starts = np.frombuffer(offsets, np.int32, len(texts) + 1, 4 * texts.offset)
    return picks, starts, data or b"", quoted


def write_csv(batches: Iterable[pa.RecordBatch], schema: pa.Schema, write: Write) -> None:
    write_rows([_cells(pa.array([name])) for name in schema.names], 1, write)
    for batch in batches:
        write_rows(list(map(_cells, batch.columns)), len(batch), write)
