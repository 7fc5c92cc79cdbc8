"""Carries alarms to a command of the user's, and to a pilot's ground station."""

import json
import logging
import os
import queue
import re
import signal
import socket
import subprocess
import threading
from collections.abc import Callable, Mapping
from contextlib import suppress

from ..core.errors import InputError
from ._alarms import Alarm, Outlets
from ._layout import board_of

MAX_WAITING = 1000
"""For one outlet. The rest are delivered at the next start."""
COMMAND_SECONDS = 10
_ADDRESS = re.compile(r"(?:udp(?:out)?:)?(?:\[([^]]+)\]|([^:]+)):(\d{1,5})")
# Ground stations show a STATUSTEXT as HTML, or pass it to a format string.
_UNSAFE = re.compile(r"[^ -~]|[<>&%{}\"]")
_log = logging.getLogger(__name__)

Outlet = Callable[[Alarm], None]
"""It raises OSError if the alarm was not delivered."""


def command(line: str) -> Outlet:
    """The shell sees only the user's own words. The alarm is in the environment, and on stdin."""

    def run(alarm: Alarm) -> None:
        told = {"BOARD": alarm.board, "ALARM": alarm.text, "INVARIANT": alarm.invariant or ""}
        env = os.environ | {f"ELLIPSIS_{name}": value for name, value in told.items()}
        with subprocess.Popen(
            line, shell=True, stdin=subprocess.PIPE, env=env, start_new_session=True
        ) as process:
            try:
                process.communicate(f"{json.dumps(vars(alarm))}\n".encode(), COMMAND_SECONDS)
            except subprocess.TimeoutExpired:
                os.killpg(process.pid, signal.SIGKILL)
                _log.warning("the alarm's command was killed after %d s", COMMAND_SECONDS)
        if process.returncode > 0:
            _log.warning("the alarm's command exited with %d", process.returncode)

    return run


def mavlink(address: str, systems: Mapping[str | None, int]) -> Outlet:
    """A ground station shows a text as that of the vehicle whose system id it has.

    `systems` has each board's, and under None that of the others.
    """
    from pymavlink.dialects.v20 import common

    if not (match := _ADDRESS.fullmatch(address)) or not 0 < int(match[3]) < 1 << 16:
        raise InputError(f"--mavlink takes a UDP port, as HOST:PORT, and not '{address}'")
    try:
        found = socket.getaddrinfo(match[1] or match[2], match[3], type=socket.SOCK_DGRAM)
    except (OSError, UnicodeError) as error:
        raise InputError(f"--mavlink {address}: {error}") from None
    # A ground station listens on IPv4.
    family, *_, where = min(found, key=lambda each: each[0] != socket.AF_INET)
    link = common.MAVLink(None, srcComponent=common.MAV_COMP_ID_LOG)

    def send(alarm: Alarm) -> None:
        link.srcSystem = systems.get(board_of(alarm.board), systems.get(None, 1))
        severity = common.MAV_SEVERITY_CRITICAL if alarm.invariant else common.MAV_SEVERITY_WARNING
        text = _UNSAFE.sub("?", f"{alarm.board[:16]}: {alarm.brief}")[:50]
        with socket.socket(family, socket.SOCK_DGRAM) as port:
            port.setsockopt(socket.SOL_SOCKET, socket.SO_BROADCAST, 1)
            port.sendto(link.statustext_encode(severity, text.encode()).pack(link), where)
        link.seq = (link.seq + 1) % 256

    return send


_Waiting = queue.Queue[tuple[Alarm, Callable[[], None]]]


def _deliver(name: str, outlet: Outlet, waiting: _Waiting) -> None:
    while True:
        alarm, delivered = waiting.get()
        try:
            outlet(alarm)
        except OSError as error:
            _log.warning("%s: an alarm waits for the next start: %s", name, error)
        else:
            delivered()


def start(outlets: Mapping[str, Outlet]) -> Outlets:
    """Each has a thread, so that a slow one keeps nothing from the others."""
    queues = {name: _Waiting(MAX_WAITING) for name in outlets}
    for name, outlet in outlets.items():
        threading.Thread(target=_deliver, args=(name, outlet, queues[name]), daemon=True).start()

    def send(name: str, alarm: Alarm, delivered: Callable[[], None]) -> None:
        with suppress(queue.Full):
            queues[name].put_nowait((alarm, delivered))

    return Outlets(list(outlets), send)
