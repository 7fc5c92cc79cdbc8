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


def scaling(measured: Costs, steps: Sequence[int], threads: Sequence[int], path: Path) -> None:
    figure = Figure((9, 3.6), layout="constrained")
    left, right = figure.subplots(1, 2, sharey=True)
    for what, style in (("median", "o-"), ("system", "s--")):
        view = _VIEWS.get(what, _VIEWS["mean"])
        for set_up, colour in (("stock", "C3"), ("exact", "C0"), ("none", "C7")):
            values = [measured[f"steps-{set_up}-{count}"][what] for count in steps]
            left.plot(steps, values, style, color=colour, label=f"{_BARS[set_up]}, {view}")
        right.plot(threads, [measured[f"threads-{n}"][what] for n in threads], style, color="C0")
    left.set(xlabel="steps in the template", ylabel=_UNIT, yscale="log")
    right.set(xlabel="bound threads, each with its own template")
    figure.legend(loc="outside upper center", ncols=3, frameon=False)
    figure.savefig(path, dpi=130)
