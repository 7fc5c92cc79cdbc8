"""The sizes of logs, beside stock audit's."""

import re
from pathlib import Path

import numpy as np
import pandas as pd

from ..analysis.export._reconstruct import write_audit
from ..analysis.summary import summarise
from ..auditlog.log import Log

MODES = ("off", "match", "hp", "exact")
_MARKS = re.compile(rb' tid="\d+" nsec=.*')
_OUR_RECORDS = re.compile(rb'type=KERNEL_OTHER \S+ ellipsis=".*\n')


def label(mode: str) -> str:
    return "stock audit" if mode == "off" else mode


def stock_size(path: Path) -> int:
    """What stock audit would have written of a lossless log: its events, with nothing of ours."""
    lengths: list[int] = []
    write_audit(
        Log([path]), lambda text: lengths.append(len(_MARKS.sub(b"", _OUR_RECORDS.sub(b"", text))))
    )
    return sum(lengths)


def sizes(logs: dict[str, Path], dropped: dict[str, int]) -> pd.DataFrame:
    """By mode. Stock audit numbers nothing, so only the kernel's counter tells what it dropped."""
    summaries = {mode: summarise(Log([path])) for mode, path in logs.items()}
    stock = summaries["off"].bytes if "off" in summaries else np.nan
    return pd.DataFrame(
        {
            "mode": label(mode),
            "events": found.syscall_events,
            "reduced": found.reduced_events,
            "deviations": sum(found.deviations.values()),
            "bytes": found.bytes,
            "smaller, %": round(100 * (1 - found.bytes / stock), 2),
            "lost": max(dropped[mode], found.lost_events),
        }
        for mode, found in summaries.items()
    )
