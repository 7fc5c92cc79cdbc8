"""The one exception that bad input raises."""

from pathlib import Path


class InputError(Exception):
    """Something that the user gave us cannot be used. The message says what, where and why."""

    def __init__(self, cause: str, file: str | Path | None = None, line: int | None = None) -> None:
        place = "".join(f"{part}:" for part in (file, line) if part is not None)
        super().__init__(f"{place} {cause}".lstrip())
        self.cause, self.file, self.line = cause, file, line
