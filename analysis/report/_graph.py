"""The provenance graph around the findings, drawn, and listed for where a drawing does not fit."""

import re
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from markupsafe import Markup

from ...core.errors import InputError
from ..graph import _drawing
from ..graph._tracker import Edge, Graph, Tracker
from ..tables._database import Database
from ._findings import Mark

_READABLE_EDGES = 120
_SMALLEST_SCALE = 0.95
"""Pixels to a point of the drawing, at which its smallest text still has 8.5 px."""


def _starts(
    database: Database, tracker: Tracker, marks: Sequence[Mark]
) -> tuple[list[str], list[str], str]:
    """Where to track backward and forward from, and that in words."""
    actors = [f"process {mark.boot} {mark.process}" for mark in marks]
    actors = [key for key in dict.fromkeys(actors) if key in tracker.nodes]
    named = {(mark.boot, path) for mark in marks for path in mark.paths}
    words = "what led to the findings, and what followed from them"
    if not actors and not named:
        named = {(row["boot"], row["path"]) for row in database.rows("SELECT * FROM actuators")}
        words = "what led to the actuators" if named else "everything in the log"
    objects = [key for key, node in tracker.nodes.items() if (node.boot, node.name) in named]
    return objects + actors, actors, words


def _cited(edge: Edge) -> str:
    file = edge.events[0]["file"]
    return _drawing.citation(edge).replace(f", {file}:", ", ")


def _fans(graph: Graph) -> list[dict[str, Any]]:
    """Each node with the edges that leave it, the starts first."""
    nodes = {node.id: node for node in graph.nodes}
    leaving = defaultdict(list)
    for edge in sorted(graph.edges, key=lambda e: not nodes[e.source].start)[: _drawing.MAX_DRAWN]:
        leaving[edge.source].append(
            {
                "target": nodes[edge.target],
                "calls": ", ".join(_drawing.calls_of(edge)),
                "doubtful": edge.doubtful,
                "first": edge.first,
                "cited": _cited(edge),
            }
        )
    return [{"source": nodes[key], "edges": edges} for key, edges in leaving.items()]


def graph(database: Database, marks: Sequence[Mark]) -> dict[str, Any]:
    found, words, svg, trouble = Graph([], []), "", "", None
    try:
        tracker = Tracker(database)
        backward, forward, words = _starts(database, tracker, marks)
        for depth in (None, 3, 1) if backward else (None,):
            found = tracker.track(backward, forward, depth)
            if len(_drawing.folded(found).edges) <= _READABLE_EDGES:
                break
        words += f", as far as {depth} step{'s' * (depth > 1)} away" if depth else ""
        svg = _drawing.as_svg(found) if found.edges else ""
    except InputError as error:
        trouble = str(error)
    folded, width = _drawing.folded(found), re.search(r'<svg width="(\d+)', svg)
    return {
        # Graphviz has escaped the names in it.
        "svg": Markup(svg[width.start() :]) if width else None,
        "narrowest": round(int(width[1]) * _SMALLEST_SCALE) if width else 0,
        "of": words,
        "trouble": trouble,
        "fans": _fans(folded),
        "count": len(folded.edges),
        "listed": min(len(folded.edges), _drawing.MAX_DRAWN),
    }
