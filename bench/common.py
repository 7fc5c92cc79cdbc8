"""What the measurements on recorded logs share."""

import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from ellipsis_audit.auditlog.input import _files
from ellipsis_audit.auditlog.log import Log
from ellipsis_audit.core.native import Mode
from ellipsis_audit.core.template import Compiled
from ellipsis_audit.profiler import learn, reduce
from ellipsis_audit.tracing import _calls

_SERIAL = re.compile(rb":(\d+)\): ")


def run(command: list[str], statuses: tuple[int, ...] = (0,)) -> tuple[float, int]:
    """Seconds, and the peak of resident memory in MB.

    A child's peak starts from the size of whatever forked it, so a small process does that.
    """
    measure = (
        "import os, sys; pid = os.spawnvp(os.P_NOWAIT, sys.argv[2], sys.argv[2:]);"
        "_, status, usage = os.wait4(pid, 0);"
        "print(os.waitstatus_to_exitcode(status), usage.ru_maxrss, file=open(sys.argv[1], 'w'))"
    )
    quiet = subprocess.DEVNULL
    with tempfile.NamedTemporaryFile("r") as told:
        began = time.monotonic()
        parent = [sys.executable, "-S", "-c", measure, told.name]
        subprocess.run([*parent, *command], stdin=quiet, stdout=quiet, stderr=quiet, check=True)
        seconds = time.monotonic() - began
        status, kilobytes = map(int, told.read().split())
    if status not in statuses:
        sys.exit(f"{' '.join(command)} failed")
    return seconds, kilobytes // 1024


def unpack(log: Path, out: Path) -> Path:
    with _files.open_input(log) as file, out.open("wb") as target:
        target.writelines(_files.read_blocks(file, log))
    return out


def _opens(text: bytes, resumes: int) -> bytes:
    """The events that made or closed descriptors, with serials that lead up to `resumes`."""

    def matters(event: bytes) -> bool:
        call = re.match(
            rb"type=SYSCALL \S+ arch=(\w+) syscall=(\d+) (?:per=\w+ )?success=yes", event
        )
        return bool(call and _calls.by_number(int(call[1], 16), int(call[2])).effect)

    events = list(filter(matters, re.split(rb"(?m)^(?=type=SYSCALL )", text)))
    numbered = enumerate(events, resumes - len(events))
    return b"".join(_SERIAL.sub(b":%d): " % serial, event) for serial, event in numbered)


def two_logs(logs: list[Path], scratch: Path) -> tuple[Path, Path]:
    """A log to learn from and one to try it on: the two given, or the halves of one.

    The second half is given the opens of the first, for the kernel would know their files.
    """
    first, second = scratch / "first.log", scratch / "second.log"
    if len(logs) == 2:
        return unpack(logs[0], first), unpack(logs[1], second)
    text = unpack(logs[0], first).read_bytes()
    middle = text.index(b"\ntype=SYSCALL ", len(text) // 2) + 1
    first.write_bytes(text[:middle])
    resumes = int(next(_SERIAL.finditer(text, middle))[1])
    second.write_bytes(_opens(text[:middle], resumes) + text[middle:])
    return first, second


def templates_from(log: Path) -> list[Compiled]:
    return [learned.compiled for learned in learn.profile(Log([log])).templates.values()]


def reduced(log: Path, templates: list[Compiled], mode: Mode, pack: bool = False) -> Path:
    out = log.with_suffix(f".{mode.name.lower()}")
    with _files.output(out) as write:
        reduce.reduce(Log([log]), templates, mode, write, pack=pack)
    return out
