"""The tables that are defined in sql/, and which of them some SQL needs."""

import re
from collections.abc import Iterator
from functools import cache, lru_cache
from importlib.resources import files

from ...auditlog.strings import words

_SQL = files(__package__) / "sql"
_NAMES = frozenset(path.name.removesuffix(".sql") for path in _SQL.iterdir())
AT_ONCE = ("macros", "flight_log")
"""These are scripts. Each of the others is a SELECT, and is made when a query first names it."""
VIEWS = ("flows", "seconds", "tallies")
"""They grow with the log, so they are not kept."""

_EVERY_TABLE = re.compile(r"\b(show (all )?tables|information_schema)\b")
_TOKEN = re.compile(r"""--.*|/\*(?s:.*?)(?:\*/|\Z)|'[^']*'?|"([^"]*)"?|(\w+|\S)""")
_BEFORE_TABLES = frozenset(words("from join table describe summarize show pivot unpivot"))
_AFTER_TABLES = frozenset(words("select where group order having qualify window set ;"))


@cache
def definition(name: str) -> str:
    return (_SQL / f"{name}.sql").read_text()


def _tables(tokens: list[str]) -> Iterator[str]:
    """The words that stand where a table can."""
    among_tables = [False]
    for before, token in zip(["", *tokens], tokens, strict=False):
        if listed := before in _BEFORE_TABLES or (among_tables[-1] and before in (",", "(")):
            yield token
        if token == "(":
            among_tables.append(listed)
        elif token == ")" and len(among_tables) > 1:
            among_tables.pop()
        elif token in _BEFORE_TABLES or token in _AFTER_TABLES:
            among_tables[-1] = token in _BEFORE_TABLES


@lru_cache(256)
def named_in(sql: str) -> tuple[str, ...]:
    """The derived tables that it may ask, after `events` if it plainly asks that.

    Many tables have a column called events, and to take that for the table would cost a pass.
    """
    tokens = [quoted or word for quoted, word in _TOKEN.findall(sql.lower()) if quoted or word]
    if _EVERY_TABLE.search(" ".join(tokens)):
        return "events", *sorted(_NAMES.difference(AT_ONCE))
    named = sorted(_NAMES.difference(AT_ONCE).intersection(tokens))
    return ("events", *named) if "events" in _tables(tokens) else tuple(named)


def needs_events(sql: str) -> bool:
    names = list(named_in(sql))
    for name in names:
        if name == "events":
            return True
        names += set(named_in(definition(name))).difference(names)
    return False
