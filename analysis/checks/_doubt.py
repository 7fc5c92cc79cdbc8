"""A place where a log is blind, or what is assumed in its stead."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Doubt:
    kind: str
    blind: str
    mend: str
    invariants: list[str] = field(default_factory=list)
    """Those that it matters to."""
    boot: int | None = None
    """None for the whole log."""
    since: str | None = None
    until: str | None = None
    file: str | None = None
    line: int | None = None


@dataclass(frozen=True)
class Lead:
    """A doubt that is yet to be weighed."""

    doubt: Doubt
    concerns: frozenset[str]
    """Invariants' names, syscalls, and the needs "time", "descriptors" and "others". Or "log", for
    all that is asked of the log, whenever."""
    assumed: bool = False
    """The log cannot tell, so the doubt's words say what is taken for granted."""
