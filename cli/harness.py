"""The command that runs an autopilot in the guest: harness."""

import importlib.util
import shlex
from dataclasses import replace
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from ..core.errors import InputError
from .terminal import complain, fail, print_frame

_NEEDED = ("elftools", "matplotlib")
_PAPERS = {"table2", "figure4", "figure5", "figure6", "timing", "attacks"}
"""These experiments repeat the paper's, so they take its rules."""
TargetName = StrEnum("TargetName", ["navio2", "sitl", "program"])
ModeName = StrEnum("ModeName", ["off", "match", "hp", "exact"])
RulesName = StrEnum("RulesName", ["complete", "paper", "all"])
ArchName = StrEnum("ArchName", ["arm64", "armhf", "amd64"])


def _words(arguments: str) -> tuple[str, ...]:
    try:
        return tuple(shlex.split(arguments))
    except ValueError as error:
        raise InputError(f"--args: {str(error).lower()}") from None


def _require_checkout_and_libraries() -> None:
    from ..vm import cache

    try:
        cache.require_checkout()
    except cache.BuildError as error:
        raise InputError(
            f"{error}. There, 'make evaluate' installs ellipsis-audit[harness]"
        ) from None
    if not all(map(importlib.util.find_spec, _NEEDED)):
        raise InputError("the harness needs more libraries: pip install 'ellipsis-audit[harness]'")


def harness(
    experiments: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[EXPERIMENT]...",
            help="compare (default), packing, table2, figure4, figure5, figure6, timing, attacks"
            " or all; and besides those, flight and flight-attacks.",
        ),
    ] = None,
    binary: Annotated[
        Path | None,
        typer.Option(metavar="PATH", help="ArduCopter, or any program. Without it, a stand-in."),
    ] = None,
    target: Annotated[
        TargetName | None,
        typer.Option(case_sensitive=False, help="What the binary is. Normally it tells."),
    ] = None,
    args: Annotated[str, typer.Option(metavar="'WORDS'", help="The program's arguments.")] = "",
    file: Annotated[
        list[Path] | None,
        typer.Option(metavar="PATH", help="A file or library for its working folder. Repeatable."),
    ] = None,
    output: Annotated[
        Path, typer.Option("-o", "--output", metavar="DIR", help="For tables, plots and raw data.")
    ] = Path("evaluation"),
    templates: Annotated[
        Path | None,
        typer.Option("-t", "--templates", metavar="DIR", help="Fly these, and learn none."),
    ] = None,
    mode: Annotated[
        list[ModeName] | None,
        typer.Option(case_sensitive=False, help="Fly only this mode. Repeatable."),
    ] = None,
    rules: Annotated[
        RulesName | None,
        typer.Option(
            case_sensitive=False,
            help="By default complete, or paper if an experiment is one of the paper's.",
        ),
    ] = None,
    seconds: Annotated[
        int | None, typer.Option(min=1, max=600, help="How long to profile, and to compare.")
    ] = None,
    short: Annotated[bool, typer.Option("--short", help="A second or two of each.")] = False,
    package: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME",
            help="Run this Debian package's program, or the --binary in it. Repeat it to add more.",
        ),
    ] = None,
    arch: Annotated[
        ArchName | None,
        typer.Option(case_sensitive=False, help="The packages'. By default, arm64."),
    ] = None,
    driver: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="A module of Debian's kernel for a package. Repeatable."),
    ] = None,
) -> None:
    """Profile a program in an emulated guest, load its templates, run it and compare."""
    _require_checkout_and_libraries()
    from ..auditlog.strings import harmless
    from ..harness import evaluation, program, sizes, study
    from ..harness.packages import PackageRig, Packages
    from ..harness.rig import Rig
    from ..harness.session import GuestError
    from ..vm.cache import BuildError
    from ..vm.qemu import LostVMError

    packages = None
    if package:
        if target not in (None, TargetName.program):
            raise InputError("with --package the target is program")
        packages = Packages(tuple(package), (arch or ArchName.arm64).value)
        try:
            subject = packages.program(binary, _words(args), tuple(file or ()))
        except BuildError as error:
            fail(error)
    elif arch or driver:
        raise InputError("--arch and --driver need --package")
    elif binary:
        chosen = program.Target(target) if target else None
        subject = program.examine(binary, chosen, _words(args), tuple(file or ()))
    elif target or args or file:
        raise InputError("--target, --args and --file need --binary or --package")
    else:
        subject = program.Program()
    names = evaluation.choose([name.lower() for name in experiments or ["compare"]], subject)
    scale = study.SHORT if short else study.Scale()
    if seconds:
        scale = replace(scale, profile=seconds, compare=seconds)
    if mode and set(mode) == {ModeName.off}:
        raise InputError("--mode must name one of match, hp and exact too")

    rules = rules or (RulesName.paper if _PAPERS.intersection(names) else RulesName.complete)
    folder, failures = evaluation.claim(output), []
    try:
        if packages:
            rig: Rig = PackageRig(subject, folder, rules.value, packages, driver or ())
        else:
            rig = Rig(subject, folder, rules.value)
        work = study.Study(rig, scale, mode or sizes.MODES, templates)
        for result in evaluation.run(work, names, output):
            print("", *map(harmless, result.caption(subject.title).split("\n")), "", sep="\n")
            print_frame(result.table)
            failures += result.failures
    except (BuildError, GuestError, LostVMError) as error:
        fail(error)
    print(f"\nAudited with --rules {rules.value}.")
    print(f"The tables and plots are in {harmless(str(output))}, and the rest in its raw/.")
    complain("failed", failures)
    raise typer.Exit(int(bool(failures)))
