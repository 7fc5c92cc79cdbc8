"""One HTML file that tells a log's story, and needs nothing else to be read."""

import base64
import hashlib
import json
from collections.abc import Sequence
from importlib.metadata import version
from importlib.resources import files
from typing import Any

import jinja2
from markupsafe import Markup

from ...auditlog.strings import harmless
from ...core.errors import InputError
from ..checks._invariants import Verdict
from ..checks._verdicts import Assessment, Seal, weigh
from ..graph import _drawing
from ..graph._tracker import Graph, Tracker
from ..tables import _values
from ..tables._database import Database
from ._timeline import timeline

MAX_ROWS, _ROW_BYTES = 10_000, 2_500_000
_FINDING_BYTES, _LONGEST_TEXT, _LISTED = 1_000_000, 400, 200
_READABLE_EDGES = 120
_PAGE = files(__package__) / "page"

_UNEXPECTED = f"""
    WITH bound AS (
        SELECT process, tid, comm, true AS bound FROM activity
        WHERE expected OR deviation IS NOT NULL GROUP BY ALL
    )
    SELECT min(first) AS first, max(last) AS last, boot, pid, tid, comm, exe,
           coalesce(syscall, type) AS call, coalesce(path, candidates) AS path,
           CASE WHEN success THEN 'ok' WHEN NOT success THEN 'failed' END AS result,
           coalesce(deviation, CASE WHEN syscall IS NULL THEN NULL WHEN bound THEN 'no verdict'
                                    ELSE 'no template' END) AS why,
           sum(events)::BIGINT AS events,
           arg_min(file, event) AS file, arg_min(line, event) AS line, count(*) OVER () AS total
    FROM activity a LEFT JOIN bound b(its_process, its_tid, its_comm)
      ON (its_process, its_comm) = (process, comm) AND its_tid IS NOT DISTINCT FROM tid
    WHERE NOT expected
    GROUP BY boot, process, pid, tid, comm, exe, syscall, type, path, candidates, success, why
    ORDER BY list_contains($1::BIGINT[], process) DESC NULLS LAST, min(event)
    LIMIT {MAX_ROWS}"""


def _shown(value: Any) -> Any:
    """Every string of the page passes here, so that none is long or hides what is beside it."""
    if isinstance(value, Markup):
        return value
    if isinstance(value, str):
        text = harmless(value[:_LONGEST_TEXT])
        return text[:_LONGEST_TEXT] + "…" * (max(len(text), len(value)) > _LONGEST_TEXT)
    if isinstance(value, dict):
        return {name: _shown(entry) for name, entry in value.items()}
    return [_shown(entry) for entry in value] if isinstance(value, list) else value


def _embedded(value: object) -> str:
    return json.dumps(value, separators=(",", ":")).replace("<", "\\u003c")


def _within(entries: list[Any], budget: int) -> list[Any]:
    for index, entry in enumerate(entries):
        budget -= len(_embedded(entry))
        if budget < 0:
            return entries[:index]
    return entries


def _unexpected(database: Database, suspects: list[int]) -> dict[str, Any]:
    rows = [_values.plain(row) for row in database.rows(_UNEXPECTED, suspects)]
    total = rows[0]["total"] if rows else 0
    return {
        "total": total,
        "rows": _within([_shown([*row.values()][:-1]) for row in rows], _ROW_BYTES),
    }


def _starts(
    database: Database, tracker: Tracker, findings: list[Any]
) -> tuple[list[str], list[str], str]:
    """Where to track backward and forward from, and that in words."""
    actors = [f"process {f.get('boot')} {f.get('process')}" for f in findings]
    actors = [key for key in dict.fromkeys(actors) if key in tracker.nodes]
    named = {(f.get("boot"), path) for f in findings for path in _list(f.get("paths"))}
    words = "what led to the findings, and what followed from them"
    if not actors and not named:
        named = {(row["boot"], row["path"]) for row in database.rows("SELECT * FROM actuators")}
        words = "what led to the actuators" if named else "everything in the log"
    objects = [key for key, node in tracker.nodes.items() if (node.boot, node.name) in named]
    return objects + actors, actors, words


def _list(paths: object) -> list[str]:
    return [path for path in paths if isinstance(path, str)] if isinstance(paths, list) else []


def _graph(database: Database, findings: list[Any]) -> dict[str, Any]:
    graph, words, svg = Graph([], []), "", ""
    try:
        tracker = Tracker(database)
        backward, forward, words = _starts(database, tracker, findings)
        for depth in (None, 3, 1) if backward else (None,):
            graph = tracker.track(backward, forward, depth)
            if len(_drawing.folded(graph).edges) <= _READABLE_EDGES:
                break
        words += f", as far as {depth} steps away" if depth else ""
        svg = _drawing.as_svg(graph) if graph.edges else ""
        trouble = None
    except InputError as error:
        trouble = str(error)
    names = {
        n.id: f"{n.name} (pid {n.pid})" if n.kind == "process" else n.name for n in graph.nodes
    }
    edges = [
        (
            names[e.source],
            names[e.target],
            ", ".join(_drawing.calls_of(e)),
            e.first,
            _drawing.citation(e),
        )
        for e in graph.edges[:_LISTED]
    ]
    # Graphviz has escaped the names in it.
    picture = Markup(svg[svg.find("<svg") :])
    return {
        "svg": picture,
        "of": words,
        "trouble": trouble,
        "edges": edges,
        "count": len(graph.edges),
    }


def _findings(verdicts: Sequence[Verdict]) -> list[dict[str, Any]]:
    told = []
    for verdict in verdicts:
        listed = [
            {
                name: _shown(_values.as_text(value))
                for name, value in finding.items()
                if value is not None
            }
            for finding in verdict.findings
        ]
        listed = _within(listed, _FINDING_BYTES // 6 // len(verdicts))
        told.append({**vars(verdict), "findings": listed, "remarks": verdict.remarks[:10]})
    return told


def write(
    database: Database, verdicts: Sequence[Verdict], command: str, seal: Seal | None = None
) -> str:
    """For a caller that has checked the invariants, and not weighed them."""
    return render(database, weigh(database, verdicts, seal), command, seal)


def render(
    database: Database, assessment: Assessment, command: str, seal: Seal | None = None
) -> str:
    verdicts = assessment.invariants
    findings = [finding for verdict in verdicts for finding in verdict.findings]
    suspects, boots = (
        sorted({f[name] for f in findings if type(f.get(name)) is int and abs(f[name]) < 1 << 62})
        for name in ("process", "boot")
    )
    data = {
        "timeline": _shown(timeline(database, suspects, boots)),
        "unexpected": _unexpected(database, suspects),
    }
    script = "".join((_PAGE / name).read_text("utf-8") for name in ("timeline.js", "table.js"))
    environment = jinja2.Environment(
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        finalize=lambda value: "" if value is None else _shown(value),
    )
    environment.filters["n"] = "{:,}".format
    return environment.from_string((_PAGE / "report.html").read_text("utf-8")).render(
        verdicts=_findings(verdicts),
        seal=seal,
        caveats=assessment.caveats,
        summary=database.summary,
        inputs=database.rows("SELECT * FROM inputs"),
        boots=_values.plain(database.rows(f"SELECT * FROM boots LIMIT {_LISTED}")),
        gaps=_values.plain(database.rows("SELECT * FROM gaps ORDER BY last - first DESC LIMIT 20")),
        graph=_graph(database, findings),
        settings=database.settings,
        command=command,
        version=version("ellipsis-audit"),
        data=Markup(_embedded(data)),
        style=Markup((_PAGE / "report.css").read_text("utf-8")),
        script=Markup(script),
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )
