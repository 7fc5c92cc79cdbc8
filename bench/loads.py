"""The synthetic control loop that the benchmarks run, and what one of its calls costs."""

import shutil
import sys
from dataclasses import dataclass
from pathlib import Path

from ellipsis_audit.analysis.summary import summarise
from ellipsis_audit.auditlog.log import Log
from ellipsis_audit.harness import session
from ellipsis_audit.harness.session import Trial
from ellipsis_audit.vm import qemu, rootfs

MACHINE = qemu.Machine(icount=True)
MODES = ("match", "hp", "exact")
CALLS, HZ = 14, 400
SINK = "file=/dev/null"


@dataclass(frozen=True)
class Load:
    calls: int = CALLS
    iterations: int = 200
    threads: int = 1
    period_us: int = 10**6 // HZ
    deviate: bool = False
    opens: bool = False
    """Each call is an open and a close."""
    full: bool = False
    """Those are logged in full."""

    @property
    def command(self) -> str:
        kind = 2 if self.opens else int(self.deviate)
        arguments = self.threads, self.calls, self.iterations, self.period_us, kind
        return " ".join(["/tmp/loop", *map(str, arguments)])


OPENS, OPENS_IN_FULL = Load(calls=4, opens=True), Load(calls=4, opens=True, full=True)


def templates(shared: Path, load: Load, abi: str = "aarch64") -> str:
    folder = shared / f"templates-{load.threads}-{load.calls}-{load.opens + load.full}"
    folder.mkdir(exist_ok=True)
    steps = "".join(f"write {SINK} a2={size} exit={size}\n" for size in range(1, load.calls + 1))
    if load.opens:
        each = f"{SINK} times=1..{load.calls}{' full' * load.full}"
        steps = f"open: openat {each} -> shut\nshut: close {each} -> open end\n"
    for index in range(load.threads):
        head = f"ellipsis-template 2\nname loop{index}\nexe /tmp/loop\nthread loop{index}\n"
        (folder / f"{index}.tpl").write_text(f"{head}arch {abi}\n{steps}")
    return folder.name


def trial(name: str, set_up: str, command: str, templates: str) -> Trial:
    """A set-up is a mode or "off"; "none" or "stock", which have no module; "unbound", which has
    no template; "packed", which is that under `--ellipsis-pack all`; or "exact-packed".
    """
    if set_up in (*MODES, "off"):
        return Trial(name, command, set_up, templates=templates)
    if set_up == "exact-packed":
        return Trial(name, command, "exact", templates=templates, pack="all")
    if set_up in ("unbound", "packed"):
        return Trial(name, command, "exact", pack="all" if set_up == "packed" else "overload")
    rules = "auditctl -D >/dev/null; " if set_up == "none" else ""
    return Trial(name, f"{rules}rmmod ellipsis; {command}; insmod /ellipsis.ko", "off")


def per_call(folder: Path, name: str, set_up: str, load: Load) -> dict[str, float]:
    """Nanoseconds for each call, once it is sure that the trial did what it claims."""
    raw, log = session.audit_status(folder, name), summarise(Log([folder / f"{name}.log"]))
    calls = load.threads * load.calls * load.iterations
    reduced = log.reduced_events >= 0.9 * calls
    reduces = "packed" in set_up or (set_up in MODES and not (load.deviate or load.full))
    logged = set_up == "none" or log.syscall_events >= calls
    if raw["lost"] or raw["missed"] or not logged or reduced != reduces:
        sys.exit(f"the trial {name} lost, missed or reduced what it should not: see {folder}")
    each = {what: raw[what] / load.calls for what in ("median", "mean", "slowest", "system")}
    return each | {"first": raw["first"]}


def run(
    folder: Path, trials: list[Trial], *programs: Path, machine: qemu.Machine = MACHINE
) -> None:
    programs += (rootfs.programs("bench/programs", machine.arch.triplet) / "loop",)
    for path in programs:
        shutil.copy(path, folder)
    copy = f"cp {' '.join(path.name for path in programs)} /tmp"
    session.run(machine, folder, trials, f"{copy}; auditctl -f 0 -b 50000")
