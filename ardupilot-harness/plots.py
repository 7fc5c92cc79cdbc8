"""The two kinds of plot that the experiments use."""

from collections.abc import Callable, Sequence

import pandas as pd
from matplotlib.figure import Figure

_COLOURS = {"stock audit": "C3", "match": "C1", "hp": "C2", "exact": "C0", "never matching": "C4"}
_MARKERS = {"stock audit": "s", "match": "^", "hp": "x", "exact": "."}
_FEW = 20


def bars(
    table: pd.DataFrame, names: Sequence[str], *columns: str, form: str = "{:,.6g}"
) -> Callable[[Figure], None]:
    """A panel for each column, with a bar for each row."""

    def draw(figure: Figure) -> None:
        panels = figure.subplots(1, len(columns), sharey=True, squeeze=False)[0]
        for axes, column in zip(panels, columns, strict=True):
            colours = [_COLOURS.get(name, "C7") for name in names]
            drawn = axes.barh(range(len(names)), table[column].astype(float), color=colours)
            axes.bar_label(drawn, fmt=form, padding=3, fontsize=8)
            axes.set_yticks(range(len(names)), names, parse_math=False, fontsize=8)
            axes.set(xlabel=column, xmargin=0.25, ylim=(len(names) - 0.4, -0.6))

    return draw


def lines(table: pd.DataFrame, x: str, *panels: tuple[str, str]) -> Callable[[Figure], None]:
    """A line for each mode. A panel is a column, and "linear" or "log"."""

    def draw(figure: Figure) -> None:
        all_axes = figure.subplots(1, len(panels), squeeze=False)[0]
        for axes, (column, scale) in zip(all_axes, panels, strict=True):
            for mode, rows in table.groupby("mode", sort=False):
                marker = _MARKERS.get(str(mode), "o") if len(rows) < _FEW else ""
                colour = _COLOURS.get(str(mode), "C7")
                axes.plot(rows[x], rows[column], marker=marker, color=colour, label=mode)
            axes.set(xlabel=x, ylabel=column, yscale=scale)
        figure.legend(*all_axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=6)

    return draw
