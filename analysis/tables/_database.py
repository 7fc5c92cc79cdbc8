"""A log as SQL tables. The events wait on disk, in the temporary folder, and DuckDB reads them."""

import re
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from importlib.resources import files
from pathlib import Path
from typing import Any

import duckdb
import pyarrow as pa

from ...auditlog.log import Log
from ...core.errors import InputError
from ..summary import Counts
from . import _facts, _parquet
from ._events import SCHEMA, TIME, Tabulator

SETTINGS: dict[str, str | float] = {
    "autopilot": "",
    "actuators": "",
    "files": r"(?i)/ardu[a-z]*\.stg$|/(ardupilot|apm)/.*\.(stg|para?m|lua)$|^/etc/default/ardu"
    r"|/systemd/system/ardu[^/]*\.service|/px4/.*(/parameters[^/]*|\.config)$",
    "trusted": r"^(/usr)?/(lib/systemd/[^/]+"
    r"|s?bin/(auditd|udevadm|rsyslogd|runc|crun|ellipsis-\w+))$",
    "peers": "",
    "max_pause": 0.02,
    "landmarks": "",
}
"""What the derived tables and the shipped invariants read with getvariable()."""

_MEMORY, _MOST_THREADS, _ROWS = "900MB", 4, 10_000
_SQL = files(__package__) / "sql"
_DERIVED = sorted(path.name.removesuffix(".sql") for path in _SQL.iterdir())
"""Each is made when a query first names it."""
_AT_ONCE = ("macros", "flight_log")
_VIEWS = ("flows", "landmarks")
_PLAIN_TIMES = pa.schema(
    [(f.name, pa.timestamp("us") if f.type == TIME else f.type) for f in SCHEMA]
)
_LINE = re.compile(r"^LINE (\d+):", re.MULTILINE)


@contextmanager
def explained(source: str | Path | None = None) -> Iterator[None]:
    """Turns what DuckDB has against some SQL into an error that names its file and line."""
    try:
        yield
    except (duckdb.Error, pa.ArrowException, OSError) as error:
        if isinstance(error, OSError) and error.errno:
            raise
        line = _LINE.search(str(error))
        cause = " ".join(_LINE.split(str(error))[0].split())
        raise InputError(cause, source, int(line[1]) if line and source else None) from None


def statements(sql: str, source: str | Path | None = None) -> list[Any]:
    """It needs no log, so a slip shows before one is read."""
    with explained(source), closing(duckdb.connect()) as connection:
        found = connection.extract_statements(sql.encode(errors="replace").decode())
    if not found:
        raise InputError("there is no SQL statement", source)
    return found


def _setting(name: str, value: str | float) -> str | float:
    if not re.fullmatch(r"[a-z_][a-z0-9_]*", name):
        raise InputError(f"'{name}' cannot be the name of a setting")
    if not isinstance(SETTINGS.get(name), float):
        return value
    try:
        return float(value)
    except ValueError:
        raise InputError(f"the setting {name} must be a number, not '{value}'") from None


class Database:
    """Close it, or use it in a "with", to remove its files."""

    def __init__(self, log: Log, settings: Mapping[str, str | float] | None = None) -> None:
        self.log = log
        self.settings = {n: _setting(n, v) for n, v in (SETTINGS | dict(settings or {})).items()}
        self._made: set[str] = set()
        self._folder = tempfile.TemporaryDirectory(prefix="ellipsis-")
        config: dict[str, Any] = {
            "memory_limit": _MEMORY,
            "threads": min(pa.cpu_count(), _MOST_THREADS),
            "temp_directory": f"{self._folder.name}/spill",
            "autoinstall_known_extensions": False,
        }
        self._connection = duckdb.connect(config=config)
        try:
            self._load(Path(self._folder.name))
        except BaseException:
            self.close()
            raise

    def __enter__(self) -> "Database":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._connection.close()
        self._folder.cleanup()

    def _load(self, folder: Path) -> None:
        tabulator, counts, sql = Tabulator(self.log), Counts(self.log), self._connection
        with (
            _parquet.open_writer(folder / "events", _PLAIN_TIMES, "snappy") as events,
            _parquet.open_writer(folder / "deviations", _facts.DEVIATIONS) as deviations,
            _parquet.open_writer(folder / "unbindings", _facts.UNBINDINGS) as unbindings,
        ):
            for part, table in tabulator.slices():
                counts.add(part)
                events.write_table(table.cast(_PLAIN_TIMES))
                if found := _facts.deviations(self.log, part):
                    deviations.write_table(found)
                if found := _facts.unbindings(self.log, part):
                    unbindings.write_table(found)
        self.summary = counts.summary()

        sql.execute("SET TimeZone = 'UTC'; SET enable_progress_bar = false")
        for name in ("events", "deviations", "unbindings"):
            sql.read_parquet(str(folder / name), hive_partitioning=False).create_view(name)
        for name, small in _facts.about(self.log, self.summary).items():
            sql.from_arrow(small).create(name)
        sql.register("traced", _facts.processes(self.log, tabulator.tracer.processes.all))
        sql.execute("""
            CREATE TABLE processes AS SELECT traced.*, argv FROM traced LEFT JOIN (
                SELECT process, arg_min(argv, event) AS argv FROM events
                WHERE argv IS NOT NULL AND success GROUP BY process
            ) USING (process) ORDER BY process""")
        sql.unregister("traced")
        for name in _AT_ONCE:
            self._made.add(name)
            sql.execute((_SQL / f"{name}.sql").read_text())
        for name, value in self.settings.items():
            sql.execute(f'SET VARIABLE "{name}" = $1', [value])

    def _derive(self, sql: str) -> None:
        for name in _DERIVED:
            asked = rf"(?<!')\b({name}|show\s+(all\s+)?tables|information_schema)\b"
            if name not in self._made and re.search(asked, sql, re.IGNORECASE):
                self._made.add(name)
                definition = re.sub(r"--.*", "", (_SQL / f"{name}.sql").read_text())
                self._derive(re.sub(r"'[^']*'", "", definition))
                kind = "VIEW" if name in _VIEWS else "TABLE"
                with explained(f"the table {name}"):
                    self._connection.execute(f"CREATE {kind} {name} AS {definition}")

    def lend(self, name: str, table: pa.Table) -> None:
        """Let queries use a table of the caller's."""
        self._connection.register(name, table)

    def stream(
        self, sql: str, parameters: Sequence[object] = (), source: str | Path | None = None
    ) -> tuple[pa.Schema, Iterator[pa.RecordBatch]]:
        """The result of the last statement. It must be read before the next query."""
        self._derive(re.sub(r"(?m)^\s*--.*", "", sql))
        with explained(source):
            try:
                result = self._connection.sql(sql, params=parameters or None)
            except (duckdb.BinderException, duckdb.CatalogException):
                if len(statements(sql)) == 1:
                    self._connection.execute(sql, parameters)  # fails too, and tells the line
                raise
            if result is None:
                return pa.schema([]), iter(())
            reader = result.to_arrow_reader(_ROWS)

        def batches() -> Iterator[pa.RecordBatch]:
            with explained(source):
                yield from reader

        return reader.schema, batches()

    def table(self, sql: str, *parameters: object) -> pa.Table:
        schema, batches = self.stream(sql, parameters)
        return pa.Table.from_batches(batches, schema)

    def rows(self, sql: str, *parameters: object) -> list[dict[str, Any]]:
        return self.table(sql, *parameters).to_pylist()
