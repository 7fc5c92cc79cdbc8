"""The user's path: fly with no template, learn from that flight, and fly another mission."""

import numpy as np
import pandas as pd

from ..analysis.summary import summarise
from ..auditlog.log import Log
from . import plots
from .airfield import moments
from .results import Result
from .rig import Flight, Record
from .sizes import stock_size
from .study import Study


def _steady_rate(record: Record) -> int:
    """Bytes a second, from lift-off until it is disarmed."""
    samples, when = record.samples, moments(record)
    began, ended = when["airborne"], when["disarmed"]
    first, last = np.interp([began, ended], samples["ms"] / 1000, samples["bytes"])
    return round(float(last - first) / (ended - began))


def _row(record: Record) -> dict[str, str | float]:
    found, stock = summarise(Log([record.log])), stock_size(record.log)
    return {
        "mission": record.flight.mission,
        "templates": "yes" if record.flight.templates else "none",
        "seconds": round(moments(record)["landed"]),
        "events": found.syscall_events,
        "expected, %": round(100 * found.expected_events / found.syscall_events, 2),
        "deviations": sum(found.deviations.values()),
        "stock bytes": stock,
        "bytes": found.bytes,
        "smaller, %": round(100 * (1 - found.bytes / stock), 2),
        "bytes/s in the air": _steady_rate(record),
        "lost": max(record.lost, found.lost_events),
        "motors' longest wait, ms": round(int(record.path("gap").read_text()) / 1000, 1),
    }


def flight(study: Study) -> Result:
    aloft = study.aloft
    second = Flight("b", "exact", 0, templates=aloft.learned(), pack="all", mission="b")
    records = [*([] if aloft.given else [aloft.first]), *aloft.rig.fly([second])]
    table = pd.DataFrame(map(_row, records))
    losses = zip(table["mission"], table["lost"], strict=True)
    names = list("mission " + table["mission"] + ", templates: " + table["templates"])
    return Result(
        f"Whole flights under the {aloft.rig.rules} rules, beside stock audit's size",
        table,
        plots.bars(table, names, "bytes", "bytes/s in the air", form="{:,.0f}"),
        [f"{lost:,} records were lost in mission {name}" for name, lost in losses if lost],
    )
