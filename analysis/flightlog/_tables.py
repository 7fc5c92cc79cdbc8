"""Fills the tables of sql/flight_log.sql, on the audit log's clock."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa

from ...auditlog.strings import readable
from ..tables._database import Database
from . import _files, _matching, _seen
from ._alignment import Alignment
from ._recording import Columns, FlightLog, Numbers, Recording
from ._seen import Pilot
from ._standing import Standing

_LENT = "lent_rows"
_LATEST = 2.0**37
"""Within what a timestamp can say."""
_EARLY = 1.0


def _insert(database: Database, name: str, columns: Columns, **same: object) -> None:
    table = pa.table({key: pa.array(values, from_pandas=True) for key, values in columns.items()})
    if len(table):
        database.lend(_LENT, table)
        constants = "".join(f", ${number} AS {key}" for number, key in enumerate(same, 1))
        database.rows(
            f"INSERT INTO {name} BY NAME SELECT *{constants} FROM {_LENT}", *same.values()
        )
        database.lend(_LENT, table.schema.empty_table())


def _timestamps(pilot: Pilot, steady: Numbers) -> Numbers:
    microseconds = np.round(np.clip(pilot.clock.wall(steady), 0, _LATEST) * 1e6)
    return np.asarray(microseconds, np.int64).view("datetime64[us]")


def _fill(database: Database, log: int, recording: Recording, pilot: Pilot, at: Alignment) -> None:
    for name, columns in recording.tables.items():
        time = columns["time"]
        which = np.flatnonzero(
            (time >= recording.first - _EARLY) & (time <= recording.last + _EARLY)
        )
        which = which[np.argsort(time[which], kind="stable")]
        rows = {key: np.asarray(values)[which] for key, values in columns.items()}
        rows["time"] = _timestamps(pilot, at.steady(time[which]))
        _insert(database, name, rows, log=log, boot=pilot.boot)

    # A log that stops is no disarming: the vehicle counts as armed while its autopilot runs.
    end, spans = max(at.at(recording.last), pilot.last), recording.arming
    arming = {
        "first": _timestamps(pilot, at.steady(np.array([span.first for span in spans]))),
        "last": _timestamps(
            pilot, np.array([end if s.last is None else at.at(s.last) for s in spans])
        ),
        "disarmed": [span.last is not None for span in spans],
        "reason": [span.reason for span in spans],
    }
    _insert(database, "arming", arming, log=log, boot=pilot.boot, process=pilot.process)


def _add(database: Database, log: FlightLog, standing: Standing) -> None:
    number = database.rows("SELECT coalesce(max(log) + 1, 0) AS next FROM flight_logs")[0]["next"]
    recording, pilot, at = standing.recording, standing.pilot, standing.alignment
    row: dict[str, object] = {
        "file": readable(os.fsencode(log.path)),
        "format": log.format,
        "status": standing.status,
        "detail": standing.detail,
        "path": standing.path,
        "system": recording.system,
        "bytes": log.size,
        "sha256": log.sha256,
        "suspect": standing.suspect,
    }
    if pilot:
        row |= {"boot": pilot.boot, "process": pilot.process}
    if standing.cited:
        row |= {"audit_file": standing.cited["file"], "audit_line": standing.cited["line"]}
    if pilot and at:
        first, last = _timestamps(pilot, at.steady(np.array([recording.first, recording.last])))
        error = float(np.ceil(at.error * 1e3) / 1e3)
        row |= {"first": first.item(), "last": last.item(), "error": error, "method": at.method}
        _fill(database, number, recording, pilot, at)
    _insert(database, "flight_logs", {"log": [number]}, **row)


def attach_read(database: Database, logs: Sequence[FlightLog]) -> None:
    """As attach(), of what read() gave."""
    pilots = _seen.pilots(database) if logs else []
    for log in logs:
        for standing in _matching.standings(database, log, pilots):
            _add(database, log, standing)


def attach(database: Database, paths: Iterable[Path]) -> list[str]:
    """Adds to the tables, and returns warnings. If a file cannot be read, nothing is added.

    The database must have been given SETTINGS, and not yet have been asked for `flights`.
    """
    logs = _files.read(paths)
    attach_read(database, logs)
    return [warning for log in logs for warning in log.warnings]
