"""Plots of what bench/kernel.py measures."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from matplotlib.figure import Figure

Costs = Mapping[str, Mapping[str, float]]

_UNIT = "instructions for each write (emulated)"
_BARS = {
    "none": "no rules",
    "stock": "stock audit",
    "unbound": "no template",
    "deviating-exact": "always deviating",
    "match": "match",
    "hp": "hp",
    "exact": "exact",
}
_VIEWS = {"mean": "in the thread", "system": "whole system"}


def costs(measured: Costs, path: Path) -> None:
    figure = Figure((9, 3.2), layout="constrained")
    for axes, (what, title) in zip(figure.subplots(1, 2, sharey=True), _VIEWS.items(), strict=True):
        bars = axes.barh(list(_BARS.values()), [measured[name][what] for name in _BARS])
        axes.bar_label(bars, fmt="{:,.0f}", padding=3)
        axes.set(title=title, xlabel=_UNIT, xmargin=0.2, ylim=(len(_BARS) - 0.4, -0.6))
    figure.savefig(path, dpi=130)


def threads(measured: Costs, counts: Sequence[int], path: Path) -> None:
    figure = Figure((6, 3.2), layout="constrained")
    axes = figure.subplots()
    for what, view in _VIEWS.items():
        axes.plot(counts, [measured[f"threads-{n}"][what] for n in counts], "o-", label=view)
    axes.set(xlabel="bound threads, each with its own template", ylabel=_UNIT, ylim=(0, None))
    axes.legend(frameon=False)
    figure.savefig(path, dpi=130)
