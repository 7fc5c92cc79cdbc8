from collections.abc import Callable
from typing import Any

# Each column has the fields of its struct in rows/module.c.
def write_rows(
    columns: list[tuple[str, int, Any, Any, Any, Any]],
    rows: int,
    write: Callable[[bytes], object],
    /,
) -> None: ...
