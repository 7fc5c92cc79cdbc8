"""The flight logs that lie near a log. Nobody said that they are its own, so each must show it."""

import tempfile
from collections.abc import Collection, Iterator
from pathlib import Path, PurePath

from ...auditlog.input import _archives
from ...core.errors import InputError
from .. import flightlog
from ..flightlog import _matching, _seen
from ..flightlog._recording import FlightLog
from ..tables._database import Database
from ._layout import Entry, File, text

MOST_UNNAMED = 10
"""With more, a log's own are only those that it names: a card keeps hundreds."""

_WRITTEN = """
    SELECT DISTINCT lower(parse_filename(path)) AS name FROM activity
    WHERE action IN ('write', 'open-to-write') AND regexp_matches(path, $1) ORDER BY name"""
_DOUBT = """
    INSERT INTO flight_logs (log, file, boot, status, detail)
    SELECT coalesce(max(log) + 1, 0), $1, $2, 'unaligned', $3 FROM flight_logs"""


def _is_named(path: PurePath, written: Collection[str]) -> bool:
    return path.name.lower() in written or path.stem.lower() in written


def tried(entry: Entry, written: Collection[str]) -> list[File]:
    """`written` has the names of those that the log saw written."""
    few = len(entry.own) <= MOST_UNNAMED
    own = [file for file in entry.own if few or _is_named(file.path, written)]
    return own + [file for file in entry.shared if _is_named(file.path, written)]


def _weigh(database: Database, log: FlightLog, own: bool, named: bool) -> str:
    standings = _matching.standings(database, log, _seen.pilots(database))
    first, name = standings[0], text(log.path)
    if first.alignment and (own or not first.suspect):
        flightlog.attach_read(database, [log])
        return f"{name} is {first.status}."
    # Names come round again, so the wrong contents under the right name prove nothing.
    if named and first.pilot:
        database.rows(_DOUBT, name, first.pilot.boot, first.detail)
    return f"{name} is left out. {first.detail}"


def _candidates(
    entry: Entry, written: Collection[str], scratch: Path
) -> Iterator[tuple[Path, Path, bool]]:
    """Each one's name, where its bytes are, and whether no other log can claim it."""
    for file in tried(entry, written):
        yield file.path, file.path, file in entry.own
    if entry.is_archive and written:
        archive = entry.files[0].path
        for name, copy in _archives.extract(archive, lambda n: _is_named(n, written), scratch):
            if copy:
                yield archive / name, copy, True


def attach(database: Database, entry: Entry) -> tuple[list[str], list[str]]:
    """Returns the names of those that the log saw written, and a note on each that was tried."""
    written = [row["name"] for row in database.rows(_WRITTEN, flightlog.SETTINGS["landmarks"])]
    notes = []
    with tempfile.TemporaryDirectory() as scratch:
        for name, path, own in _candidates(entry, written, Path(scratch)):
            try:
                [log] = flightlog.read([path])
            except InputError as error:
                notes.append(f"{text(name)} is left out: {error.cause}.")
            else:
                log.path = name
                notes.append(_weigh(database, log, own, _is_named(name, written)))
    return written, notes
