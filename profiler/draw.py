"""Draws templates as SVG: the automaton, by Graphviz, below its timing histograms."""

import math
import re
from collections.abc import Sequence
from html import escape

from ..core import dot, native
from ..core.compiler import _printer
from ..core.template import END, Template, Window
from .timing import Histogram

_WIDTH, _PLOT, _BARS, _MARGIN = 560, 150, 80, 40
_INK, _FILL, _LIMIT = "#222222", "#4878a8", "#c03030"


def _dot(template: Template) -> str:
    lines = [
        'digraph { ranksep=0.22; nodesep=0.2; bgcolor="transparent"; edge [arrowsize=0.6];',
        'node [shape=box, style=rounded, fontname="DejaVu Sans", fontsize=10, height=0.28];',
        "start [shape=oval]; end [shape=oval];",
    ]
    for number, step in template.steps.items():
        text = dot.string(f"{step.label or number}: {_printer.call(template, number)}")
        lines.append(f"{number} [label={text}{', style=dashed' if step.full else ''}];")
    for source in (END, *template.steps):
        for target in template.successors(source):
            lines.append(f"{source or 'start'} -> {target or 'end'};")
    return "\n".join([*lines, "}"])


def _automaton(template: Template) -> tuple[str, float, float]:
    """The inside of its SVG, with its width and height."""
    svg = dot.to_svg(_dot(template), template.name)
    match = re.search(r'viewBox="\S+ \S+ ([\d.]+) ([\d.]+)"[^>]*>(.*)</svg>', svg, re.DOTALL)
    assert match
    return match[3], float(match[1]), float(match[2])


def _text(x: float, y: float, text: str, style: str = "") -> str:
    return f'<text x="{x:.1f}" y="{y:.1f}" {style}>{escape(text)}</text>'


def _histogram(histogram: Histogram, window: Window) -> str:
    """Both axes are logarithmic, so that the rare iterations that set the bounds can be seen."""
    bounds = [us for us in (window.least, window.most) if 0 < us < native.MAX_TIME_US]
    low, high = min([histogram.least, *bounds]), max([histogram.most, *bounds])

    def x(us: float) -> float:
        return _MARGIN + (_WIDTH - 2 * _MARGIN) * math.log(us / low) / math.log(high / low)

    floor = _BARS + 36
    title = f"{histogram.what}: {sum(histogram.counts):,} samples, log scales"
    parts = [_text(_MARGIN, 14, title, 'font-weight="bold"')]
    left = x(histogram.least)
    width = (x(histogram.most) - left) / len(histogram.counts)
    for index, count in enumerate(histogram.counts):
        if count:
            height = _BARS * math.log1p(count) / math.log1p(max(histogram.counts))
            parts.append(
                f'<rect x="{left + index * width:.1f}" y="{floor - height:.1f}"'
                f' width="{max(width, 1):.1f}" height="{height:.1f}" fill="{_FILL}"/>'
            )
    parts.append(f'<path d="M{_MARGIN} {floor}H{_WIDTH - _MARGIN}" stroke="{_INK}"/>')
    for us, anchor in ((histogram.least, "end"), (histogram.most, "start")):
        parts.append(_text(x(us), floor + 14, _printer.microseconds(us), f'text-anchor="{anchor}"'))
    for us in bounds:
        parts.append(f'<path d="M{x(us):.1f} 34V{floor}" stroke="{_LIMIT}" stroke-dasharray="4"/>')
        style = f'text-anchor="middle" fill="{_LIMIT}"'
        parts.append(_text(x(us), 30, _printer.microseconds(us), style))
    return "".join(parts)


def svg(templates: Sequence[tuple[Template, list[Histogram]]]) -> str:
    """The templates stand side by side."""
    parts = []
    left = tallest = 0.0

    def place(x: float, y: float, inside: str) -> None:
        parts.append(f'<g transform="translate({x:.1f} {y:.1f})">{inside}</g>')

    for template, histograms in templates:
        about = _printer.header(template)
        place(left + _MARGIN, 24, _text(0, 0, template.name, 'font-size="16" font-weight="bold"'))
        place(left + _MARGIN, 42, _text(0, 0, f"{about['thread']} of {about['exe']}"))
        top = 56.0
        for keyword in ("container", "boundary"):
            if keyword in about:
                place(left + _MARGIN, top, _text(0, 0, f"{keyword} {about[keyword]}"))
                top += 14
        for histogram in histograms:
            window = template.period if histogram.what == "period" else template.duration
            place(left, top, _histogram(histogram, window))
            top += _PLOT
        inside, width, height = _automaton(template)
        place(left + _MARGIN, top, inside)
        left += max(_WIDTH, width + 2 * _MARGIN)
        tallest = max(tallest, top + height + _MARGIN / 2)

    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{left:.0f}" height="{tallest:.0f}"'
        f' font-family="DejaVu Sans, sans-serif" font-size="11" fill="{_INK}">'
        f'<rect width="100%" height="100%" fill="white"/>{"".join(parts)}</svg>\n'
    )
