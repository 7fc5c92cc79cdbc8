"""Which vehicle a log is of. The user's filing counts first, since boards are often clones."""

import re
from collections import defaultdict
from collections.abc import Mapping, Set
from pathlib import PurePath

from ._layout import Entry, stem

_EDGE = "-_. "
_DATE = re.compile(
    r"(?<!\d)(?:(?:19[7-9]|20\d)\d([-_./]?)[01]\d\1[0-3]\d(?:[-_T ]?\d\d(?:[-_:]?\d\d){1,2}Z?)?"
    r"|20[1-4]\d[-_/][01]\d|\d\d[-_.]\d\d[-_.]20\d\d)(?!\d)|(?<![^/])20[1-4]\d(?=/)"
)
_NO_NAME = re.compile(
    r"(?<![a-z0-9])(?:(?:flight|flt|sortie|mission|run|boot|day|session)[-_ ]?\d+"
    r"|flights?|^(?:sortie|mission|run|session)s$"
    r"|audit|logs?|var|cards?|sealed|ellipsis|vault|boards|fleet|vehicles|drones|archives?)"
    r"(?![a-z0-9]|[-_ ]\d{1,3}(?!\d))",
    re.IGNORECASE,
)
_SERIAL = re.compile(r"(?<=\d)[-_. ]+f?\d+$|^\d+$|^(?:audit|log|card)[-_ ]?\d+$", re.IGNORECASE)


def _cleaned(name: str) -> str:
    return re.sub(r"([-_. ])[-_. ]+", r"\1", _NO_NAME.sub("", name)).strip(_EDGE)


def _given(entry: Entry, pattern: re.Pattern[str] | None) -> str | None:
    match = pattern.search(entry.name) if pattern else None
    return (match and match[match.lastindex or 0]) or entry.board


def _folder(entry: Entry) -> str | None:
    """The first of its folders that can be a vehicle's."""
    folders = entry.name if entry.is_folder else PurePath(entry.name).parent
    return next(filter(None, map(_cleaned, _DATE.sub("", f"{folders}/").split("/"))), None)


def _file(entry: Entry) -> str:
    return _SERIAL.sub("", _cleaned(_DATE.sub("", stem(PurePath(entry.name).name))))


def by_path(entry: Entry, otherwise: str, pattern: re.Pattern[str] | None) -> str:
    return _given(entry, pattern) or _folder(entry) or _file(entry) or otherwise


def vehicles(
    nodes: Mapping[Entry, Set[str | None]], otherwise: str, pattern: re.Pattern[str] | None
) -> dict[tuple[str, str | None], str]:
    """By a log's name and each node in it. `otherwise` is for one that nothing names."""
    sharing: dict[str | None, set[str]] = defaultdict(set)
    for entry, found in nodes.items():
        sharing[_folder(entry)].update(filter(None, found))

    def name(entry: Entry, node: str | None) -> str:
        if node and len(nodes[entry] - {None}) > 1:
            return node
        if not node or _given(entry, pattern):
            return by_path(entry, otherwise, pattern)
        folder, in_path = _folder(entry), node in (_file(entry), *entry.name.split("/"))
        return folder if folder and len(sharing[folder]) == 1 and not in_path else node

    return {(e.name, node): name(e, node) for e, found in nodes.items() for node in found}
