"""Motion and rt-app, as Debian builds them: learned on one boot, and tried on another.

Both boots are recorded packed, and the second is reduced at the desk in each mode.
"""

import argparse
import json
import re
import shlex
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from ellipsis_audit.analysis.export import _reconstruct
from ellipsis_audit.analysis.summary import summarise
from ellipsis_audit.analysis.tables._filters import Filter
from ellipsis_audit.auditlog.input import _files
from ellipsis_audit.auditlog.log import Log
from ellipsis_audit.cli.logs import Format
from ellipsis_audit.cli.terminal import print_table
from ellipsis_audit.core.native import Mode
from ellipsis_audit.harness.packages import PackageRig, Packages
from ellipsis_audit.harness.rig import Flight
from ellipsis_audit.profiler import reduce
from ellipsis_audit.vm.cache import CHECKOUT

from .common import templates_from

FOLDER = CHECKOUT / "build/bench-packages"
SECONDS = 20
RULES = ("complete", "paper")
BOOTS = ("learn", "try")
WAYS = {"match": (Mode.MATCH, False), "hp": (Mode.HP, False), "exact": (Mode.EXACT, False)}
WAYS |= {"exact, pack all": (Mode.EXACT, True)}

_NOT_STOCK = re.compile(rb'^type=KERNEL_OTHER .*\n| tid=".*', re.MULTILINE)
"""Our own records, and our marks, which end a record."""
_NOT_THE_KERNELS = re.compile(rb' (?:reconstructed|expected)="."')
_STAMP = re.compile(rb"^type=\S+ msg=audit\(([\d.]+):.*\n", re.MULTILINE)
_MOVING = 'video_params "Horizontal Movement"=5\n'


def _periodic(period_us: int, priority: int, size: int) -> dict[str, object]:
    """It computes for a twentieth of its period, and then writes."""
    timer = {"ref": "unique", "period": period_us}
    work = {"run": period_us // 20, "iorun": size, "timer": timer}
    return {"policy": "SCHED_FIFO", "priority": priority, "loop": -1, **work}


_CONTROL = {
    "tasks": {
        "inner": _periodic(2_500, 30, 32),
        "outer": _periodic(10_000, 20, 256),
        "telemetry": _periodic(100_000, 10, 1024),
    },
    "global": {"duration": -1, "calibration": "CPU0", "io_device": "/dev/null"},
}


@dataclass(frozen=True)
class Workload:
    package: str
    arguments: str
    """The name of its settings comes after them."""
    shipped: str = ""
    added: str = ""
    """Its settings are that file of the package's, and then these."""
    drivers: tuple[str, ...] = ()


def _motion(added: str) -> Workload:
    return Workload("motion", "-n -c", "etc/motion/motion.conf", added, ("vivid",))


WORKLOADS = {
    "motion-movie": _motion(_MOVING),
    "motion-pictures": _motion(f"{_MOVING}movie_output off\npicture_output on\n"),
    "rt-app-spreading": Workload(
        "rt-app", "", "usr/share/doc/rt-app/examples/spreading-tasks.json"
    ),
    "rt-app-control": Workload("rt-app", "", added=json.dumps(_CONTROL)),
}


def record(workload: Workload, rules: str, folder: Path) -> None:
    packages, settings = Packages((workload.package,)), folder / "settings"
    shipped = (packages.root / workload.shipped).read_text() if workload.shipped else ""
    folder.mkdir(parents=True, exist_ok=True)
    settings.write_text(shipped + workload.added)
    arguments = (*shlex.split(workload.arguments), settings.name)
    program = packages.program(None, arguments, (settings,))
    rig = PackageRig(program, folder, rules, packages, workload.drivers)
    for boot in BOOTS:
        [flown] = rig.fly([Flight(boot, "profile", SECONDS, pack="all")])
        if flown.lost:
            sys.exit(f"records were lost: see {folder}")


def second_half(log: bytes, end: float) -> int:
    """Its bytes from the middle of the flight to a second before the end."""
    lines = _STAMP.finditer(log)
    return sum(len(line[0]) for line in lines if end - SECONDS / 2 <= float(line[1]) < end - 1)


def measure(folder: Path, scratch: Path) -> tuple[list[object], list[object]]:
    """A row for the whole flight, and one for its second half."""
    templates, full = templates_from(folder / "learn.log"), scratch / "full.log"
    with _files.output(full) as write:
        _reconstruct.WRITERS[Format.AUDIT](Log([folder / "try.log"]), write, Filter())
    full.write_bytes(_NOT_THE_KERNELS.sub(b"", full.read_bytes()))
    stock = _NOT_STOCK.sub(b"", full.read_bytes())
    # The log's own end is no guide: it is taken some seconds after the flight.
    end = SECONDS + next(
        float(line[1]) for line in _STAMP.finditer(stock) if line[0].startswith(b"type=SYSCALL ")
    )
    steady = second_half(stock, end)

    whole: list[object] = [f"{len(stock):,}"]
    half: list[object] = [f"{steady / (SECONDS / 2 - 1):,.0f}"]
    for mode, pack in WAYS.values():
        reduced = scratch / "reduced.log"
        with _files.output(reduced) as write:
            reduce.reduce(Log([full]), templates, mode, write, pack=pack)
        text = reduced.read_bytes()
        whole.append(f"{1 - len(text) / len(stock):.1%}")
        half.append(f"{1 - second_half(text, end) / steady:.1%}" if steady else "")
    found = summarise(Log([reduced]))
    return [*whole, f"{found.expected_events / found.syscall_events:.0%}"], half


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=WORKLOADS, nargs="+", default=WORKLOADS)
    parser.add_argument("--rules", choices=RULES, nargs="+", default=RULES)
    parser.add_argument("--folder", type=Path, default=FOLDER, help="for the logs")
    parser.add_argument("--reuse", action="store_true", help="fly only what has no logs there")
    options = parser.parse_args()

    wholes, halves = [], []
    for name in options.only:
        for rules in options.rules:
            folder = options.folder / f"{name}-{rules}"
            if not (options.reuse and (folder / "try.log").exists()):
                record(WORKLOADS[name], rules, folder)
            with tempfile.TemporaryDirectory() as scratch:
                whole, half = measure(folder, Path(scratch))
            wholes.append([name, rules, *whole])
            halves.append([name, rules, *half])

    print(f"\nEmulated: how much smaller than stock audit's log, in {SECONDS} s from start-up.\n")
    print_table(["workload", "rules", "stock, bytes", *WAYS, "events expected"], wholes, left=2)
    print("\nThe same, in the second half.\n")
    print_table(["workload", "rules", "stock, bytes a second", *WAYS], halves, left=2)


if __name__ == "__main__":
    main()
