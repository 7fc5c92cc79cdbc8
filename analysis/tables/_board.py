"""A board's file: which paths are its actuators. docs/check.md has the format."""

import re
import tomllib
from pathlib import Path

from ...auditlog.input._files import read_text
from ...core.errors import InputError

SHIPPED = Path(__file__).with_name("boards")
MAX_BYTES, MAX_PATTERNS, VERSION = 1 << 16, 256, 1
_WILDCARDS = {"*": ".*", "?": "."}


def names() -> list[str]:
    return sorted(path.stem for path in SHIPPED.glob("*.toml"))


def _expression(pattern: str) -> str:
    """A folder stands for all that is in it."""
    pieces = (_WILDCARDS.get(letter) or re.escape(letter) for letter in pattern.rstrip("/"))
    return f"^{''.join(pieces)}(/|$)"


def actuators(board: str) -> str:
    """Of a shipped board or a file, as the regular expression that the setting takes."""
    path = SHIPPED / f"{board.lower()}.toml" if board.lower() in names() else Path(board)
    if not path.exists():
        raise InputError(f"'{board}' is no file, and none of the boards: {', '.join(names())}")
    text = read_text(path, MAX_BYTES)
    try:
        said = {name.lower(): value for name, value in tomllib.loads(text).items()}
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        cause, _, place = str(error).partition(" (at line ")
        line = int(place.partition(",")[0] or text.count("\n") or 1)
        raise InputError(cause, path, line) from None

    def refuse(name: str, cause: str) -> InputError:
        before = re.split(rf"(?im)^[ \t\[\"']*{re.escape(name)}\b", text, maxsplit=1)
        return InputError(cause, path, before[0].count("\n") + 1 if len(before) > 1 else 1)

    if said.pop("version", VERSION) != VERSION:
        raise refuse("version", f"this release reads version {VERSION}")
    patterns = said.pop("actuators", None)
    for name in said:
        raise refuse(name, f"'{name}' is neither 'version' nor 'actuators'")
    if not isinstance(patterns, list) or not 0 < len(patterns) <= MAX_PATTERNS:
        raise refuse("actuators", f"'actuators' must list 1 to {MAX_PATTERNS} paths")
    for pattern in patterns:
        if not isinstance(pattern, str) or not pattern.strip("/*"):
            raise refuse("actuators", f"{pattern!r} is not a path")
    return "|".join(map(_expression, patterns))
