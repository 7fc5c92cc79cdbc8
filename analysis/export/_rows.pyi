from collections.abc import Callable
from typing import Any

# A column is its picks and its offsets, both int32; its data; and whether its cells are quoted.
def write_rows(
    columns: list[tuple[Any, Any, Any, bool]], rows: int, write: Callable[[bytes], object], /
) -> None: ...
