"""What the harness runs: the stand-in, or a binary of the user's."""

import mmap
import re
import shlex
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

from elftools.common.exceptions import ELFError
from elftools.elf.elffile import ELFFile

from ..auditlog.input._files import open_input
from ..core.errors import InputError
from ..vm.targets import ARM64, X86_64, Architecture
from .session import STAND_IN

MAX_SIZE = 512 << 20
"""It has to fit in the guest's memory."""

_DEBIAN = {("EM_AARCH64", 64): "arm64", ("EM_ARM", 32): "armhf", ("EM_X86_64", 64): "amd64"}
_VERSION = re.compile(rb"ArduCopter V[0-9][0-9A-Za-z.-]{0,20}")
_FOREVER = 100_000_000


class Target(StrEnum):
    NAVIO2 = "navio2"
    SITL = "sitl"
    PROGRAM = "program"


_ARCHITECTURES = {
    Target.NAVIO2: ("arm64", "armhf"),
    Target.SITL: ("amd64",),
    Target.PROGRAM: tuple(_DEBIAN.values()),
}
_TELLTALES = {Target.NAVIO2: b"/sys/kernel/rcio/rcin", Target.SITL: b"--speedup"}


@dataclass(frozen=True)
class Program:
    """By default, the stand-in."""

    target: Target = Target.NAVIO2
    binary: Path | None = None
    title: str = "the stand-in for ArduCopter"
    debian_arch: str = "arm64"
    dynamic: bool = False
    arguments: tuple[str, ...] = ()
    files: tuple[Path, ...] = ()
    """Copied to its working folder, where its libraries are also looked for."""
    installed: str = ""
    """Its path in the guest, if a package puts it there."""
    called: str = ""
    """The link to that by which it is started, if any."""

    @property
    def arch(self) -> Architecture:
        return X86_64 if self.debian_arch == X86_64.debian else ARM64

    @property
    def exe(self) -> str:
        """Its path in the guest, and so in its templates."""
        if not self.binary:
            return STAND_IN
        if self.installed:
            return self.installed
        if self.target == Target.PROGRAM:
            return f"/opt/program/{self.binary.name}"
        return "/usr/bin/arducopter"

    def parameters(self, hz: int) -> str:
        """ArduCopter's: a quadcopter, which in SITL may arm uncalibrated and without a radio."""
        flying = "ARMING_CHECK 0\nFS_THR_ENABLE 0\n" if self.target == Target.SITL else ""
        return f"FRAME_CLASS 1\nFRAME_TYPE 0\nSCHED_LOOP_RATE {hz}\n{flying}"

    def command(self, hz: int) -> str:
        usual = {
            Target.NAVIO2: ["--defaults", "defaults.parm", "-A", "udp:127.0.0.1:14550"],
            Target.SITL: ["--defaults", "defaults.parm", "--model", "+"],
            Target.PROGRAM: [],
        }
        words = usual[self.target] if self.binary else [str(_FOREVER), str(hz)]
        return shlex.join([self.called or self.exe, *words, *self.arguments])


def _read_elf(binary: Path) -> tuple[str, bool]:
    """Its architecture, by Debian's name if a guest can run it, and whether it needs libraries."""
    with open_input(binary) as file:
        try:
            elf = ELFFile(file)
            machine, kind = elf["e_machine"], elf["e_type"]
            segments = list(elf.iter_segments())
        except (ELFError, OverflowError, ValueError):
            raise InputError("it is not a Linux program (ELF), or is cut short", binary) from None
    if kind not in ("ET_EXEC", "ET_DYN"):
        raise InputError("it is an ELF file, but not a program", binary)
    if any(s["p_offset"] + s["p_filesz"] > binary.stat().st_size for s in segments):
        raise InputError("it is cut short", binary)
    name = _DEBIAN.get((machine, elf.elfclass)) if elf.little_endian else None
    foreign = f"{elf.elfclass}-bit {str(machine).removeprefix('EM_')}"
    return name or foreign, any(segment["p_type"] == "PT_INTERP" for segment in segments)


def _recognise(binary: Path) -> tuple[str | None, Target | None]:
    with open_input(binary) as file, mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ) as data:
        if not (match := _VERSION.search(data)):
            return None, Target.PROGRAM
        builds = (target for target, telltale in _TELLTALES.items() if data.find(telltale) >= 0)
        return match[0].decode(), next(builds, None)


def examine(
    binary: Path,
    target: Target | None = None,
    arguments: tuple[str, ...] = (),
    files: tuple[Path, ...] = (),
) -> Program:
    """Without a target, the binary's own strings tell which it is."""
    for path in (binary, *files):
        if not path.is_file():
            raise InputError("it is not a file" if path.exists() else "No such file", path)
        if path.stat().st_size > MAX_SIZE:
            raise InputError(f"it is larger than {MAX_SIZE >> 20} MiB", path)
    arch, dynamic = _read_elf(binary)
    version, recognised = _recognise(binary)
    if not (target := target or recognised):
        raise InputError(
            f"it is {version}, but neither the navio2 build nor SITL."
            " To run it all the same, give --target program",
            binary,
        )
    if arch not in _ARCHITECTURES[target]:
        wanted = " or ".join(_ARCHITECTURES[target])
        raise InputError(f"it is built for {arch}, and the target {target} needs {wanted}", binary)
    name = version or f"the program {binary.name}"
    title = f"{name} ({arch})" if target == Target.PROGRAM else f"{name} ({target}, {arch})"
    return Program(target, binary, title, arch, dynamic, arguments, files)
