from typing import Any

# The rows, in pieces. Each column has the fields of its struct in rows/module.c.
def spell(columns: list[tuple[str, int, Any, Any, Any, Any]], rows: int, /) -> list[bytes]: ...
