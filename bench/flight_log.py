"""How well a .BIN is aligned, and how fast a long one is read: python -m bench.flight_log LOG BIN.

The truth is in ArduPilot's PM messages, which the alignment does not use: each has the time to
which the autopilot set the wall clock. The long log is BIN many times over, with its stamps moved.
"""

import argparse
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from pymavlink.DFReader import DFReader_binary

from ellipsis_audit.analysis import flightlog
from ellipsis_audit.analysis.tables._database import Database
from ellipsis_audit.auditlog.log import Log

_TABULATED = ["ARM", "ATT", "EV", "GPS", "MAVC", "MODE", "PM", "POS", "RCOU", "RCO2"]


def _messages(path: Path, kinds: list[str]) -> Iterator[Any]:
    reader = DFReader_binary(str(path))
    return iter(lambda: reader.recv_match(type=kinds), None)


def _alignment(log: Path, flown: Path) -> None:
    with Database(Log([log]), flightlog.SETTINGS) as database:
        flightlog.attach(database, [flown])
        [row] = database.rows("SELECT status, error FROM flight_logs")
        ours = database.rows("SELECT epoch_us(time) AS time FROM overruns ORDER BY time")
    print(f"{row['status']}, with a stated error of {row['error']} s")
    truths = [message.R for message in _messages(flown, ["PM"]) if message.NLon]
    misses = [abs(found["time"] - truth) for found, truth in zip(ours, truths, strict=True)]
    print(f"{len(misses)} PM messages are at most {max(misses)} us from their true times")


def _lengthen(flown: Path, out: Path, megabytes: int) -> None:
    reader = DFReader_binary(str(flown))
    timed = (kind for kind, defined in reader.formats.items() if defined.columns[:1] == ["TimeUS"])
    *starts, torn = sorted(at for kind in timed for at in reader.offsets[kind])
    data = np.fromfile(flown, np.uint8, torn)
    fields = np.array(starts)[:, None] + np.arange(3, 11)
    stamps = data[fields].view("<u8")
    with out.open("wb") as file:
        for turn in range(megabytes * 10**6 // len(data)):
            data[fields] = (stamps + turn * np.ptp(stamps)).view(np.uint8)
            file.write(data.tobytes())


def _speed(flown: Path, megabytes: int) -> None:
    with tempfile.TemporaryDirectory() as folder:
        _lengthen(flown, long := Path(folder) / "long.BIN", megabytes)
        began = time.process_time()
        flightlog.read([long])
        ours = time.process_time() - began
        for _ in _messages(long, _TABULATED):
            pass
        theirs = time.process_time() - began - ours
    print(f"{megabytes} MB in {ours:.1f} s of CPU: {theirs / ours:.1f} times as fast as DFReader")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("log", type=Path)
    parser.add_argument("bin", type=Path, help="not compressed")
    parser.add_argument("--megabytes", type=int, default=300)
    given = parser.parse_args()
    _alignment(given.log, given.bin)
    _speed(given.bin, given.megabytes)


if __name__ == "__main__":
    main()
