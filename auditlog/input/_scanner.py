"""The scanner, which is C for speed. No other module imports its extension."""

from ._scan import (
    EVENT_SIZE,
    Grouped,
    group,
    having,
    plain_arguments,
    read_tasks,
    record_types,
    scan,
    survey,
    tabulate,
    title,
)

__all__ = [
    "EVENT_SIZE",
    "Grouped",
    "group",
    "having",
    "plain_arguments",
    "read_tasks",
    "record_types",
    "scan",
    "survey",
    "tabulate",
    "title",
]
