"""Any program of Debian's as what the harness runs, with its libraries and data."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath

from ..core.errors import InputError
from ..vm import _debian, qemu, rootfs
from ..vm.targets import DEBIAN, DEFAULT
from .program import Program, Target, examine
from .rig import Flight, Rig

_NAME = re.compile(r"[a-z0-9][a-z0-9+.-]*[a-z0-9+]")
_ON_THE_PATH = ("/usr/sbin", "/usr/bin", "/sbin", "/bin", "/usr/games")
_MAX_LINKS = 40
_COPIES = 3
"""The guest has the archive and its files at once, and the files may fill only half its memory."""


@dataclass(frozen=True)
class Packages:
    """They are downloaded when they are first needed. The program is in the first."""

    names: tuple[str, ...]
    debian_arch: str = "arm64"

    def __post_init__(self) -> None:
        for name in self.names:
            if not _NAME.fullmatch(name):
                raise InputError(f"'{name}' is not the name of a Debian package")

    @property
    def _folder(self) -> Path:
        return _debian.whole(self.debian_arch, self.names)

    @property
    def root(self) -> Path:
        return self._folder / "root"

    def _commands(self) -> list[PurePosixPath]:
        listed = (self._folder / f"{self.names[0]}.list").read_text().splitlines()
        paths = (PurePosixPath(line.removeprefix(".")) for line in listed if line[-1] != "/")
        return [path for path in paths if str(path.parent) in _ON_THE_PATH]

    def _usual(self) -> PurePosixPath:
        """The one that has the package's name, or else its only one."""
        package, commands = self.names[0], self._commands()
        fitting = [path for path in commands if path.name == package] or commands
        if len(fitting) != 1:
            names = ", ".join(sorted(path.name for path in commands)) or "none on the path"
            raise InputError(f"choose a program of {package} with --binary. It has {names}")
        return fitting[0]

    def _resolve(self, path: PurePosixPath) -> PurePosixPath | None:
        """The file that the guest would find there. An absolute link must not lead out of it."""
        found, rest = PurePosixPath("/"), list(path.parts[1:])
        links = 0
        while rest and links < _MAX_LINKS:
            found = PurePosixPath(os.path.normpath(found / rest.pop(0)))
            if (here := self.root / found.relative_to("/")).is_symlink():
                found, rest = found.parent, [*here.readlink().parts, *rest]
                links += 1
        there = links < _MAX_LINKS and (self.root / found.relative_to("/")).is_file()
        return found if there else None

    def program(
        self, wanted: Path | None, arguments: tuple[str, ...] = (), files: tuple[Path, ...] = ()
    ) -> Program:
        """`wanted` is a command's name, or a path in the guest."""
        name = wanted or self._usual()
        places = (PurePosixPath(folder) / name for folder in _ON_THE_PATH)
        found = ((place, real) for place in places if (real := self._resolve(place)))
        called, real = next(found, (None, None))
        if not real:
            raise InputError(f"there is no such program in {', '.join(self.names)}", Path(name))
        binary = self.root / real.relative_to("/")
        with binary.open("rb") as file:
            if file.read(2) == b"#!":
                raise InputError(
                    "it is a script: give its interpreter as --binary, and it in --args", Path(real)
                )
        program = examine(binary, Target.PROGRAM, arguments, files)
        title = f"{PurePosixPath(name).name}, of Debian's {self.names[0]} ({self.debian_arch})"
        # The packages have all its libraries.
        return replace(program, title=title, dynamic=False, installed=str(real), called=str(called))


class PackageRig(Rig):
    """Our own kernel has no drivers to speak of, so a guest that needs one gets Debian's."""

    def __init__(
        self,
        program: Program,
        folder: Path,
        rules: str,
        packages: Packages,
        drivers: Sequence[str] = (),
    ) -> None:
        super().__init__(program, folder, rules, DEBIAN if drivers else DEFAULT)
        self._archives = [rootfs.archive_of(packages.root)]
        if drivers:
            more = _debian.more_drivers(program.arch, DEBIAN, drivers)
            self._archives.append(rootfs.archive_of(more))

    def _machine(self, flights: Sequence[Flight], icount_shift: int) -> qemu.Machine:
        machine = super()._machine(flights, icount_shift)
        more_mb = _COPIES * sum(path.stat().st_size for path in self._archives) >> 20
        memory_mb = machine.memory_mb + more_mb
        return replace(machine, memory_mb=memory_mb, archives=tuple(self._archives))

    def _prologue(self) -> str:
        # One that the guest itself needs is loaded already.
        return """auditctl -f 0 >/dev/null
            for driver in /more-drivers/*.ko; do
                name=$(basename "${driver#*/[0-9][0-9]-}" .ko | tr - _)
                [ ! -e "$driver" ] || [ -e "/sys/module/$name" ] || insmod "$driver"
            done"""
