"""Where the ellipsis program starts, before any library has loaded.

When a limit denies them memory, C libraries end the process themselves: OpenBLAS by exit(1), and
others by abort() or a fault. So under a limit the command runs in a child, and the parent believes
only a status that the child has told it.
"""

import gc
import os
import signal
import sys
from typing import NoReturn

from ._failure import give_up, guarded, memory_limits

_PASSED_ON = {signal.SIGHUP, signal.SIGINT, signal.SIGQUIT, signal.SIGTERM}
_CRASHES = {signal.SIGABRT, signal.SIGBUS, signal.SIGILL, signal.SIGSEGV, signal.SIGTRAP}
_PR_SET_PDEATHSIG = 1


def _run() -> None:
    # Nothing here multiplies matrices, and each of those threads would reserve a large buffer.
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    from .main import main

    try:
        main()
    finally:
        # Or Python would go through all that was read, to free it just before it exits.
        gc.freeze()


def _run_and_tell(pipe: int) -> NoReturn:
    status = 0
    try:
        with guarded():
            import ctypes

            ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
            _run()
    except SystemExit as stop:
        status = int(stop.code or 0)
    os.write(pipe, bytes([status]))
    # Tearing the libraries down needs memory too, and may wait for a thread that never started.
    os._exit(status)


def _wait_for(child: int, pipe: int) -> NoReturn:
    while not (ended := os.waitpid(child, os.WNOHANG))[0]:
        got = signal.sigwaitinfo({*_PASSED_ON, signal.SIGCHLD})
        # What a terminal sends has no sender, and has reached the child as well.
        if got.si_signo in _PASSED_ON and got.si_pid:
            os.kill(child, got.si_signo)
    if told := os.read(pipe, 1):
        sys.exit(told[0])
    status = os.waitstatus_to_exitcode(ended[1])
    if status >= 0:
        give_up("a library ended the command")
    if -status in _CRASHES:
        give_up(f"the command was ended by {signal.Signals(-status).name}")
    for number in (signal.SIGINT, signal.SIGPIPE):
        signal.signal(number, signal.SIG_DFL)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, {-status})
    signal.raise_signal(-status)
    sys.exit(128 - status)


def _run_in_child() -> NoReturn:
    reading, writing = os.pipe()
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, {*_PASSED_ON, signal.SIGCHLD})
    if child := os.fork():
        os.close(writing)
        _wait_for(child, reading)
    signal.pthread_sigmask(signal.SIG_SETMASK, mask)
    _run_and_tell(writing)


def start() -> None:
    with guarded():
        if memory_limits():
            _run_in_child()
        _run()
