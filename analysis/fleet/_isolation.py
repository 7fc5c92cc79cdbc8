"""Runs generators in other processes, so that a crash, a hang or a glutton costs only that call.

They are plain subprocesses, since a Dask worker may not have multiprocessing's. Each serves call
after call, for loading the libraries takes longer than checking a short flight.
"""

import gc
import os
import pickle
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from multiprocessing.connection import Connection, Pipe
from pathlib import Path
from time import monotonic
from typing import NamedTuple

from ...core.errors import InputError

_GLANCE, _IDLE_SECONDS = 0.05, 60
_LEAVING = threading.Lock()
_ONE_THREAD = {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"}


class Limits(NamedTuple):
    seconds: float
    megabytes: int


class Outcome(NamedTuple):
    value: bytes | None
    """The last that was yielded, pickled."""
    failure: str | None = None


class _ExcessError(Exception):
    pass


class _Child:
    def __init__(self) -> None:
        self._scratch = tempfile.mkdtemp(prefix="ellipsis-")
        self._connection, theirs = Pipe()
        with theirs:
            # -P: the current folder may be one of evidence, and nothing is imported from it.
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", __name__, str(theirs.fileno()), self._scratch],
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                pass_fds=[theirs.fileno()],
                env=os.environ | _ONE_THREAD | {"TMPDIR": self._scratch},
                start_new_session=True,
            )

    @property
    def alive(self) -> bool:
        return self._process.poll() is None

    @property
    def megabytes(self) -> int:
        pages = int(Path(f"/proc/{self._process.pid}/statm").read_text().split()[1])
        return pages * os.sysconf("SC_PAGE_SIZE") // 10**6

    def call(self, request: object, limits: Limits, stop: threading.Event) -> Iterator[bytes | str]:
        """Its values, and any exception's text. Raises EOFError or OSError if it dies."""
        self._connection.send(request)
        deadline = monotonic() + limits.seconds
        while True:
            while not self._connection.poll(_GLANCE):
                if self.megabytes > limits.megabytes:
                    raise _ExcessError(f"it took over {limits.megabytes:,} MB: see --memory")
                if monotonic() > deadline or stop.is_set():
                    raise _ExcessError(f"it took over {limits.seconds:,.0f} s: see --timeout")
            if (answer := self._connection.recv()) is None:
                return
            yield answer

    def end(self) -> int:
        if self._process.returncode is None:
            with suppress(ProcessLookupError):
                os.killpg(self._process.pid, signal.SIGKILL)
        self._process.communicate()
        self._connection.close()
        shutil.rmtree(self._scratch, ignore_errors=True)
        return self._process.returncode


class Children:
    """As many as there are threads that call at once."""

    def __init__(self) -> None:
        self._idle: deque[_Child] = deque()
        self.stop = threading.Event()
        """Ends the calls that are under way."""

    def _take(self) -> _Child:
        with suppress(IndexError):
            while not (child := self._idle.pop()).alive:
                child.end()
            return child
        return _Child()

    def call(self, function: bytes, argument: bytes, limits: Limits) -> Outcome:
        """Both are pickled. A death may not be the call's fault, so it has a second try."""
        value = failure = None
        for start in (self._take, _Child):
            child = start()
            try:
                for answer in child.call((function, argument), limits, self.stop):
                    value, failure = (value, answer) if isinstance(answer, str) else (answer, None)
            except _ExcessError as error:
                child.end()
                return Outcome(value, str(error))
            except (EOFError, OSError):
                status = child.end()
                continue
            # What it still holds must not count against the next call.
            if child.megabytes > limits.megabytes / 2:
                child.end()
            else:
                self._idle.append(child)
            return Outcome(value, failure)
        how = signal.strsignal(-status) if status < 0 else f"status {status}"
        return Outcome(value, f"the process that checked it died twice ({how})")

    def close(self) -> None:
        while self._idle:
            self._idle.pop().end()


def _leave(scratch: str) -> None:
    """Under another name, nothing more is written to the folder while it is removed."""
    with _LEAVING:
        with suppress(OSError):
            os.rename(scratch, f"{scratch}.old")
        shutil.rmtree(f"{scratch}.old", ignore_errors=True)
        os.killpg(0, signal.SIGKILL)


def _follow_parent(scratch: str) -> None:
    """Standard input ends when the parent does, however it does."""
    os.read(0, 1)
    _leave(scratch)


def _serve(connection: Connection, scratch: str) -> None:
    threading.Thread(target=_follow_parent, args=[scratch], daemon=True).start()
    gc.set_threshold(200_000, 50, 100)
    try:
        while connection.poll(_IDLE_SECONDS):
            function, argument = connection.recv()
            try:
                for value in pickle.loads(function)(pickle.loads(argument)):
                    connection.send(pickle.dumps(value))
            except InputError as error:
                connection.send(str(error))
            except Exception as error:
                connection.send(" ".join(f"{type(error).__name__}: {error}".split()))
            connection.send(None)
    finally:
        _leave(scratch)


if __name__ == "__main__":
    _serve(Connection(int(sys.argv[1])), sys.argv[2])
