"""Debian's own programs, unpacked into the cache. Installing auditd would start a daemon here."""

import os
import platform
import re
from pathlib import Path

from . import _debian, cache


def unpacked(packages: str, debian_arch: str | None = None, suite: str = "") -> Path:
    """A root with these packages and what they need, by default for this machine."""
    arch = debian_arch or cache.debian_arch()

    def unpack(out: Path) -> None:
        _debian.extract(arch, out, packages, suite)

    return cache.product(f"{packages.replace(',', '+')}-{arch}", [suite or cache.suite()], unpack)


def environment(root: Path) -> list[str]:
    """The start of a command line that finds this root's programs and libraries first."""
    libraries = ":".join(
        f"{root}/{lib}/{platform.machine()}-linux-gnu" for lib in ("lib", "usr/lib")
    )
    path = f"{root}/sbin:{root}/usr/sbin:{os.environ.get('PATH', os.defpath)}"
    return ["env", f"LD_LIBRARY_PATH={libraries}", f"PATH={path}"]


def command(tool: str, package: str = "auditd") -> list[str]:
    """The start of a command line that runs ausearch, aureport or the like."""
    return [*environment(unpacked(package)), tool]


def arm_emulator(program: str, least: tuple[int, int]) -> list[str]:
    """The start of a command line for this machine's QEMU, or Debian 13's if that is too old."""
    version = re.findall(r"\d+", cache.run([program, "--version"]))[:2]
    if tuple(map(int, version)) >= least:
        return [program]
    root = unpacked("qemu-system-arm", suite="trixie")
    libraries = root / "usr/lib/x86_64-linux-gnu"
    loader = [libraries / "ld-linux-x86-64.so.2", "--library-path", libraries]
    return [*map(str, loader), str(root / "usr/bin" / program)]
