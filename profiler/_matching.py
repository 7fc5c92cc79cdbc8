"""Walks a template through an iteration's shapes, for revising it. It knows nothing of time."""

from collections import Counter
from collections.abc import Iterator

import pandas as pd

from ..core import native
from ..core.template import END, Step, Template, allows
from . import _peers
from .collect import Recording, Shape
from .iterations import Iterations


def has_file(step: Step, shape: Shape) -> bool:
    return step.file in (b"", b"*") or bool(
        shape.file and native.name_matches(step.file, shape.file)
    )


def has_address(step: Step, shape: Shape) -> bool:
    if step.address is None or not step.host:
        return step.address in (None, shape.address)
    same_port = _peers.port_of(step.address) in (0, _peers.port_of(shape.address))
    return same_port and _peers.host_of(step.address) == _peers.host_of(shape.address)


def accepts(step: Step, shape: Shape) -> bool:
    fits = step.nr == shape.nr and all(map(allows, step.values, shape.values))
    return fits and has_file(step, shape) and has_address(step, shape)


def following(template: Template, state: int, shape: Shape) -> int | None:
    numbers = filter(None, template.successors(state))
    return next((number for number in numbers if accepts(template.steps[number], shape)), None)


def walk(template: Template, shapes: list[Shape]) -> list[int] | None:
    """The step of each, or None if the iteration deviates."""
    path = [END]
    for shape in shapes:
        number = following(template, path[-1], shape)
        if not (number and (shape.plain or template.steps[number].full)):
            return None
        path.append(number)
    counts = ((template.steps[number], count) for number, count in Counter(path[1:]).items())
    ends = END in template.successors(path[-1]) and len(shapes) <= template.length
    return path[1:] if ends and all(it.least <= n <= it.most for it, n in counts) else None


def whole_iterations(split: Iterations) -> pd.DataFrame:
    """Their rows, with the column "calls", which is the same for those of the same shapes."""
    table = split.table.assign(calls=split.fingerprints(split.shapes))
    return table[table["whole"] & ~table["damaged"]]


def distinct(
    recording: Recording, split: Iterations, rows: pd.DataFrame
) -> Iterator[tuple[int, list[Shape]]]:
    """Each different iteration among these, with its "calls"."""
    shapes = list(recording.shapes)
    first = rows.drop_duplicates("calls")
    for calls, offset, length in zip(first["calls"], first["offset"], first["length"], strict=True):
        yield calls, [shapes[shape] for shape in split.shapes[offset : offset + length].tolist()]
