"""What the experiments share: a rig, the templates learned on it, and how much to run."""

import shutil
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from ..auditlog import templates as template_files
from ..auditlog.log import Log
from ..core.compiler import _printer
from ..core.errors import InputError
from ..core.template import Template, Window
from ..profiler import learn
from .airfield import Airfield
from .rig import Flight, Record, Rig
from .sizes import MODES


@dataclass(frozen=True)
class Scale:
    """Times are in seconds of the guest's."""

    profile: float = 20
    compare: float = 40
    brief: float = 10
    attack: float = 3
    longest: float = 250
    rates: tuple[int, ...] = (100, 200, 300, 400)
    overload: float = 12
    backlog: int = 50_000
    icount_shift: int = 1
    """For Figure 4 alone. At full speed, the guest's stock audit loses nothing."""


SHORT = Scale(2, 1, 1.2, 1.2, 1, rates=(100, 400), overload=0.6, backlog=2000, icount_shift=2)


class Study:
    def __init__(
        self,
        rig: Rig,
        scale: Scale,
        modes: Iterable[str] = MODES,
        given: Path | None = None,
    ) -> None:
        """With `given`, those templates are flown, and none is learned."""
        self.rig, self.scale, self.given = rig, scale, given
        self.modes = [mode for mode in MODES if mode in modes]
        self.reducing = [mode for mode in self.modes if mode != "off"]

    @cached_property
    def first(self) -> Record:
        """The flight that the templates are learned from."""
        flight = Flight("profile", "profile", self.scale.profile, pack="all")
        if isinstance(self.rig, Airfield):
            flight = Flight("a", "exact", 0, pack="all", mission="a")
        [record] = self.rig.fly([flight])
        return record

    @cached_property
    def profile(self) -> learn.Profile:
        return learn.profile(Log([self.first.log]))

    @cached_property
    def aloft(self) -> "Study":
        """The same study of a vehicle that flies, with templates of its own."""
        field = Airfield(self.rig.program, self.rig.folder / "flight", self.rig.rules)
        return Study(field, self.scale, self.modes, self.given)

    @cached_property
    def _own(self) -> list[tuple[Template, bytes]]:
        """The templates of the program's own threads, each with its text."""
        exe = self.rig.program.exe
        if self.given:
            found = template_files.read_set([self.given])
            texts = {path: template_files.read_text(path) for path in found}
            pairs = [(compiled.template, texts[path]) for path, compiled in found.items()]
        else:
            learned = self.profile.templates.values()
            pairs = [
                (t.compiled.template, t.text.encode(errors="surrogateescape")) for t in learned
            ]
        pairs = [pair for pair in pairs if pair[0].exe == exe.encode(errors="surrogateescape")]
        if self.given and not pairs:
            raise InputError(
                f"no template is for {exe}, the program's path in the guest", self.given
            )
        if not pairs:
            causes = "; ".join(self.profile.warnings) or "no thread of it repeats audited calls"
            raise InputError(f"no template could be learned: {causes}", self.rig.program.binary)
        return pairs

    @property
    def templates(self) -> list[Template]:
        return [template for template, _ in self._own]

    def _save(self, name: str, texts: dict[str, bytes]) -> str:
        folder = self.rig.folder / name
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir()
        for template, text in texts.items():
            (folder / f"{template}.tpl").write_bytes(text)
        return name

    def variant(self, name: str, templates: Iterable[Template]) -> str:
        """Save changed templates for a flight to load."""
        texts = {t.name: _printer.text(t).encode(errors="surrogateescape") for t in templates}
        return self._save(name, texts)

    def learned(self) -> str:
        """Save them unchanged. Given ones may be an earlier study's, so they go elsewhere."""
        texts = {template.name: text for template, text in self._own}
        return self._save("given" if self.given else "templates", texts)

    def untimed(self) -> str:
        loose = (replace(t, duration=Window(), period=Window()) for t in self.templates)
        return self.variant("untimed", loose)
