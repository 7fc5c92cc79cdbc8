"""The autopilot's own logs, beside the audit log: docs/flight-logs.md.

pymavlink and pyulog load only when a file needs them.
"""

from ._files import read
from ._next import what_next
from ._seen import SETTINGS
from ._tables import attach, attach_read

__all__ = ["SETTINGS", "attach", "attach_read", "read", "what_next"]
