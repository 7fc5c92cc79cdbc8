"""The scanner, which is C for speed. No other module imports its extension."""

from ._scan import EVENT_SIZE, record_types, scan, survey

__all__ = ["EVENT_SIZE", "record_types", "scan", "survey"]
