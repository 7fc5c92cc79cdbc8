"""Widens a template to accept an iteration, with the room that learning would have given it."""

from collections import Counter

import numpy as np

from ..core import native
from ..core.template import END, Step, Template, allows
from . import _graph, _matching, _peers, _steps, values
from ._keys import StepKey
from ._media import Medium
from .build import new_label
from .collect import Shape
from .evidence import Evidence
from .signatures import Role, on_descriptor, roles

_OFTEN = 1000
"""A count at which a value is taken to be settled."""


class Folder:
    def __init__(self, evidence: Evidence) -> None:
        self._evidence, self._abi = evidence, evidence.recording.abi

    def _about(self, template: Template, shape: Shape) -> tuple[StepKey, Medium]:
        step = int(self._evidence.step_of_shape[self._evidence.recording.shapes[shape]])
        key = self._evidence.keys[step]
        if template.version == 1:
            number = shape.values[:1] if key.file and on_descriptor(self._abi, key.nr) else ()
            any_port = key.host and not _peers.port_of(key.address or b"")
            address = None if key.address is None or any_port else shape.address
            key = StepKey(key.nr, number + key.selection, address, failed=key.failed)
        return key, self._evidence.media[step]

    def _is_for(self, step: Step, shape: Shape, key: StepKey) -> bool:
        """It is the same call on the same thing, once the name or the port is given room."""
        triples = zip(roles(self._abi, shape.nr), step.values, shape.values, strict=True)
        selects = all(allows(choices, v) for role, choices, v in triples if role == Role.SELECTOR)
        renamed = step.file and b"*" in key.file and native.name_matches(key.file, step.file)
        same_file = _matching.has_file(step, shape) or bool(renamed)
        return step.nr == shape.nr and selects and same_file and self._reaches(step, shape, key)

    def _reaches(self, step: Step, shape: Shape, key: StepKey) -> bool:
        if _matching.has_address(step, shape):
            return True
        if step.address and key.address is None:
            return True
        same_host = _peers.host_of(step.address or b"") == _peers.host_of(shape.address)
        return key.host and not _peers.port_of(key.address or b"") and same_host

    def _can_hold(self, template: Template, shape: Shape, key: StepKey) -> bool:
        nr = np.array([shape.nr], np.uint32)
        if key.file and self._abi.closes(nr)[0]:
            return bool(_steps.opens_of(template, key.file))
        return bool(self._abi.harmless(nr)[0] or (key.file and self._abi.opens(nr)[0]))

    def _add(self, template: Template, shape: Shape, key: StepKey, medium: Medium) -> int:
        step = _steps.make(self._abi, key, [{value: _OFTEN} for value in shape.values], medium)
        step.label = new_label(self._abi, key, template)
        step.full = not self._can_hold(template, shape, key)
        template.steps[len(template.steps) + 1] = step
        return len(template.steps)

    def _widen(self, step: Step, shape: Shape, key: StepKey, medium: Medium) -> None:
        if not _matching.has_file(step, shape):
            step.file = key.file
        if not _matching.has_address(step, shape):
            step.address, step.host = key.address, key.host
        step.full |= not shape.plain
        for field, (role, value) in enumerate(
            zip(roles(self._abi, step.nr), shape.values, strict=True)
        ):
            choices = step.values[field]
            if allows(choices, value):
                continue
            seen = [{it: _OFTEN} for it in shape.values]
            seen[field][choices[0][0]] = _OFTEN
            room = values.of_step(roles(self._abi, step.nr), seen, medium)[field]
            if role in (Role.FREE, Role.SELECTOR) or values.is_error(value):
                room = ((value, value),)
            step.values[field] = room and values.merged([*choices, *room])

    def _step_for(self, template: Template, state: int, shape: Shape) -> int:
        key, medium = self._about(template, shape)
        candidates = *filter(None, template.successors(state)), *template.steps
        alike = (
            number for number in candidates if self._is_for(template.steps[number], shape, key)
        )
        number = _matching.following(template, state, shape) or next(alike, None)
        number = number or self._add(template, shape, key, medium)
        self._widen(template.steps[number], shape, key, medium)
        return number

    def fold(self, template: Template, shapes: list[Shape]) -> None:
        path = [END]
        for shape in [*shapes, None]:
            number = self._step_for(template, path[-1], shape) if shape else END
            if number not in template.successors(path[-1]):
                template.successors(path[-1]).append(number)
            path.append(number)
        examples, spare = dict(zip(path[1:], shapes, strict=False)), 0
        for number, count in Counter(path[1:-1]).items():
            step, medium = template.steps[number], self._about(template, examples[number])[1]
            step.least = min(step.least, count) if step.most > 1 else int(count > 1)
            if count > step.most:
                bursts = _graph.carries_messages(template, step, medium)
                step.most = _graph.burst(count) if bursts else count
                spare += step.most - count
        if spare or len(shapes) > template.length:
            template.length = min(max(template.length, len(shapes)) + spare, native.MAX_LENGTH)
        _graph.separate(template)
        for step in (template.steps[number] for number in path[1:-1]):
            if self._abi.syscall_name(step.nr) == "close":
                step.full |= any(it.full for it in _steps.opens_of(template, step.file))
