"""Goes through a log, and leaves in a folder the tables that grow with it."""

from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from ...auditlog.log import Log
from ...tracing._processes import Process
from ..summary import Counts, Summary
from . import _facts, _parquet
from ._events import SCHEMA, TIME, Tabulator
from ._landmarks import REST, Landmarks

_PLAIN_TIMES = pa.schema(
    [(f.name, pa.timestamp("us") if f.type == TIME else f.type) for f in SCHEMA]
)
FILES = {
    "events": pa.schema([*_PLAIN_TIMES, ("landmark", pa.bool_()), ("exemplar", pa.bool_())]),
    "between_landmarks": REST,
    "deviations": _facts.DEVIATIONS,
    "unbindings": _facts.UNBINDINGS,
}
_ROW_GROUP = 30_000
"""Writer and reader both keep a description of each in memory, so there must be few."""


class Reading(NamedTuple):
    summary: Summary
    processes: list[Process]
    whole: bool
    """Whether the file of events has them all, or only the landmarks."""


class _File:
    def __init__(self, path: Path, schema: pa.Schema) -> None:
        self._writer = _parquet.open_writer(path, schema, "snappy")
        self._waiting: list[pa.Table] = []

    def add(self, table: pa.Table) -> None:
        if len(table):
            self._waiting.append(table)
        if sum(map(len, self._waiting)) >= _ROW_GROUP:
            self.flush()

    def flush(self) -> None:
        if self._waiting:
            self._writer.write_table(pa.concat_tables(self._waiting).unify_dictionaries())
        self._waiting = []

    def close(self) -> None:
        self._writer.close()


def read(log: Log, folder: Path, max_pause: float, paths: str, whole: bool) -> Reading:
    """Writes the FILES. Unless the events are wanted `whole`, only the landmarks get rows."""
    tabulator, counts = Tabulator(log), Counts(log)
    landmarks, left_out = Landmarks(log.strings, max_pause, paths), False
    with ExitStack() as stack:
        files = {}
        for name, schema in FILES.items():
            files[name] = _File(folder / name, schema)
            stack.callback(files[name].close)
        for part in tabulator.parts():
            counts.add(part.folded)
            files["deviations"].add(_facts.deviations(log, part.folded.rows))
            files["unbindings"].add(_facts.unbindings(log, part.folded.rows))
            chosen, exemplars, rest = landmarks.choose(part)
            files["between_landmarks"].add(rest)
            left_out |= len(rest) > 0
            for which in part.slices(part.real if whole else chosen):
                table = tabulator.table(part, which).cast(_PLAIN_TIMES)
                flags = map(pa.array, (chosen[which], np.isin(part.numbers[which], exemplars)))
                files["events"].add(pa.table([*table.columns, *flags], schema=FILES["events"]))
            # Or it would stay in memory while the next is made.
            del part
        for file in files.values():
            file.flush()
    return Reading(counts.summary(), tabulator.tracer.processes.all, whole or not left_out)
