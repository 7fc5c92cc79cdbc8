"""The comparison of the modes, packing, and the paper's Table 2 and Figures 4 to 6."""

import copy

import numpy as np
import pandas as pd

from ..analysis import diff
from ..auditlog.log import Log
from ..core.template import END, Step, Template
from . import plots
from .results import Result
from .rig import HZ, Flight, Record
from .sizes import label, sizes
from .study import Study

_SEQUENCES = 5
_WARM_UP = 0.25
"""The share of a flight that is left out of the loop's times."""


def _check_shadow(record: Record) -> tuple[int, list[str]]:
    copies = Log([record.log])
    found = diff.compare_shadow(copies, copies.again())
    failures = [f"shadow: {text}" for text in found.described]
    if found.inexact or not found.reconstructed:
        failures.append(f"shadow: {found.inexact:,} of {found.reconstructed:,} events are inexact")
    return found.reconstructed, failures


def compare(study: Study) -> Result:
    scale, templates = study.scale, study.learned()
    flights = [Flight(mode, mode, scale.compare, templates=templates) for mode in study.modes]
    shadow = Flight("shadow", "exact", min(scale.brief, scale.compare), HZ, templates, shadow=True)
    *records, shadowed = study.rig.fly([*flights, shadow])

    by_mode = dict(zip(study.modes, records, strict=True))
    table = sizes({m: r.log for m, r in by_mode.items()}, {m: r.lost for m, r in by_mode.items()})
    failures = [
        f"{lost:,} records were lost in {mode}"
        for mode, lost in zip(study.modes, table["lost"], strict=True)
        if lost and mode != "off"
    ]
    compared, wrong = _check_shadow(shadowed)
    verdict = "differs from" if wrong else "gave back"
    return Result(
        f"The log in each mode. In shadow, exact {verdict} all {compared:,} reduced events.",
        table,
        plots.bars(table, list(table["mode"]), "bytes", form="{:,.0f}"),
        failures + wrong,
    )


def packing(study: Study) -> Result:
    """A first flight, for which there is no template yet."""
    scale = study.scale
    flights = {
        "off": Flight("packing-off", "off", scale.compare),
        "packed": Flight("packing", "exact", scale.compare, pack="all"),
    }
    brief = min(scale.brief, scale.compare)
    shadow = Flight("packing-shadow", "exact", brief, shadow=True, pack="all")
    *records, shadowed = study.rig.fly([*flights.values(), shadow])

    by_name = dict(zip(flights, records, strict=True))
    table = sizes({n: r.log for n, r in by_name.items()}, {n: r.lost for n, r in by_name.items()})
    compared, failures = _check_shadow(shadowed)
    verdict = "differs from" if failures else "gave back"
    if lost := table["lost"].iloc[-1]:
        failures.append(f"{lost:,} records were lost while packing")
    return Result(
        f"The log with no template. In shadow, it {verdict} all {compared:,} packed events.",
        table,
        plots.bars(table, list(table["mode"]), "bytes", form="{:,.0f}"),
        failures,
    )


def table2(study: Study) -> Result:
    threads = [t for t in study.profile.threads if t.exe == study.rig.program.exe]
    table = pd.DataFrame(
        {
            "thread": [t.thread for t in threads],
            "lengths": [" ".join(map(str, t.lengths[:_SEQUENCES])) for t in threads],
            "probabilities": [
                " ".join(f"{p:.3f}" for p in t.probabilities[:_SEQUENCES]) for t in threads
            ],
            "sequences": [len(t.lengths) for t in threads],
            "iterations": [t.iterations for t in threads],
            "start-up events": [t.startup_events for t in threads],
        }
    )
    common = [
        (f"{t.thread}: {length} calls", share)
        for t in threads
        for length, share in zip(t.lengths[:3], t.probabilities, strict=False)
    ]
    shares = pd.DataFrame(common, columns=["name", "probability"])
    draw = plots.bars(shares, list(shares["name"]), "probability", form="{:.3f}")
    return Result("Table 2: each thread's commonest sequences of calls", table, draw)


def figure4(study: Study) -> Result:
    """The templates have no timing, so that they serve at every rate."""
    scale, untimed = study.scale, study.untimed()
    flights = [
        Flight(
            f"figure4-{mode}-{hz}",
            mode,
            scale.overload,
            hz,
            untimed,
            backlog=scale.backlog,
            keep_log=False,
        )
        for mode in study.modes
        for hz in scale.rates
    ]
    table = pd.DataFrame(
        {
            "mode": label(record.flight.mode),
            "Hz": record.flight.hz,
            "iterations": record.samples["iterations"].iloc[-1],
            "records lost": record.lost,
            "peak backlog": record.samples["backlog"].max(),
        }
        for record in study.rig.fly(flights, scale.icount_shift)
    )
    return Result(
        f"Figure 4: losses with a backlog of {scale.backlog:,},"
        f" on one CPU of {1000 >> scale.icount_shift} million instructions a second",
        table,
        plots.lines(table, "Hz", ("records lost", "linear"), ("peak backlog", "linear")),
    )


def figure5(study: Study) -> Result:
    seconds, templates = study.scale.longest, study.learned()
    flights = [
        Flight(f"figure5-{mode}", mode, seconds, templates=templates, keep_log=False)
        for mode in study.modes
    ]
    last = flights[0].iterations
    marks = [10**power for power in range(2, len(str(last - 1)))] + [last]
    curves, rows = [], []
    for record in study.rig.fly(flights):
        samples, mode = record.samples, label(record.flight.mode)
        curves.append(samples.assign(mode=mode, MB=samples["bytes"] / 1e6))
        sizes = np.interp(marks, samples["iterations"], samples["bytes"]).astype(int)
        columns = {f"bytes at {mark:,}": size for mark, size in zip(marks, sizes, strict=True)}
        rows.append({"mode": mode, **columns, "records lost": record.lost})
    curve = pd.concat(curves)
    return Result(
        f"Figure 5: the size of the log after so many iterations at {HZ} Hz",
        pd.DataFrame(rows),
        plots.lines(curve[curve["MB"] > 0], "iterations", ("MB", "linear"), ("MB", "log")),
    )


def _never_matching(template: Template) -> Template:
    """Every iteration walks to its last step, and is then one call short."""
    changed = copy.deepcopy(template)
    absent, call = len(changed.steps) + 1, template.abi.syscall_number("getpid")
    assert call is not None
    for step in changed.steps.values():
        step.successors = [absent if target == END else target for target in step.successors]
    changed.steps[absent] = Step(call, "absent", full=True, successors=[END])
    return changed


def loop_times(record: Record) -> "pd.Series[float]":
    """Microseconds of the thread's own CPU time, from one update of the outputs to the next."""
    updates = record.history.query("channel == 0")
    return updates["cpu_time"].diff().iloc[int(len(updates) * _WARM_UP) :] / 1000


def figure6(study: Study) -> Result:
    def flight(name: str, mode: str, templates: str | None, audited: bool = True) -> Flight:
        seconds = study.scale.brief
        return Flight(
            f"figure6-{name}", mode, seconds, HZ, templates, audited=audited, keep_history=True
        )

    never = study.variant("never-matching", map(_never_matching, study.templates))
    flights = {"no audit": flight("none", "off", None, audited=False)}
    flights |= {label(mode): flight(mode, mode, study.learned()) for mode in study.modes}
    flights["never matching"] = flight("never", "exact", never)
    times = map(loop_times, study.rig.fly(list(flights.values())))
    table = pd.DataFrame(
        {"mode": name, "mean, µs": round(took.mean(), 1), "worst, µs": round(took.max(), 1)}
        for name, took in zip(flights, times, strict=True)
    )
    if "off" in study.modes:
        stock = table.set_index("mode").loc[label("off")]
        for what in ("mean", "worst"):
            table[f"{what} / stock's"] = (table[f"{what}, µs"] / stock[f"{what}, µs"]).round(3)
    return Result(
        "Figure 6: the main thread's CPU time in an iteration",
        table,
        plots.bars(table, list(flights), "mean, µs", "worst, µs"),
    )
