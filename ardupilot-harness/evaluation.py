"""Runs experiments by name, and saves their results in a folder."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from ..core.errors import InputError
from . import airfield, attacks, experiments, flight, policies
from .program import Program, Target
from .results import Result
from .study import Study

EXPERIMENTS: dict[str, Callable[[Study], Result]] = {
    "compare": experiments.compare,
    "packing": experiments.packing,
    "table2": experiments.table2,
    "figure4": experiments.figure4,
    "figure5": experiments.figure5,
    "figure6": experiments.figure6,
    "timing": policies.timing,
    "attacks": attacks.attacks,
    "flight": flight.flight,
    "flight-attacks": attacks.in_the_air,
}
_ON_THE_BOARD = ("figure4", "figure5", "figure6", "attacks")
"""These count iterations, or watch the outputs, through the simulated Navio2."""
_IN_THE_AIR = ("flight", "flight-attacks")
"""These have their own kernel and templates, and are not among "all"."""


def choose(names: Sequence[str], program: Program) -> list[str]:
    on_board = program.target == Target.NAVIO2
    possible = [name for name in EXPERIMENTS if on_board or name not in _ON_THE_BOARD]
    for name in names:
        if name in _IN_THE_AIR and not airfield.can_fly(program):
            needed = "the 32-bit navio2 build of ArduCopter {}.{} or later".format(*airfield.OLDEST)
            raise InputError(f"{name} needs {needed}, as --binary", program.binary)
        if name in EXPERIMENTS and name not in possible:
            raise InputError(f"{name} needs the navio2 build, or the stand-in", program.binary)
        if name not in (*EXPERIMENTS, "all"):
            raise InputError(f"'{name}' is none of the experiments: {', '.join(EXPERIMENTS)}, all")
    if "all" in names:
        return [name for name in possible if name in names or name not in _IN_THE_AIR]
    return list(dict.fromkeys(names))


def claim(folder: Path) -> Path:
    """Return where the raw data goes. Only a folder of earlier results is ever written over."""
    raw = folder / "raw"
    mark = raw / ".ellipsis-harness"
    if folder.is_dir() and any(folder.iterdir()) and not mark.exists():
        raise InputError("it is not empty, and is not a folder of the harness's results", folder)
    raw.mkdir(parents=True, exist_ok=True)
    mark.touch()
    return raw


def run(study: Study, names: Sequence[str], folder: Path) -> Iterator[Result]:
    for name in names:
        result = EXPERIMENTS[name](study)
        result.save(folder / name, study.rig.program.title)
        yield result
