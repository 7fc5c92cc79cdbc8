"""Flies a program in guests, several at once, and brings back what each flight left."""

import importlib.util
import os
import py_compile
import shlex
import shutil
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import pandas as pd

from ..vm import kernel, qemu, rootfs
from ..vm.cache import announced
from ..vm.targets import DEFAULT, Flavour
from . import session
from .program import Program, Target
from .session import GuestError, Trial

HZ = 400
SUPERVISE = "/opt/harness/supervise"
_UPDATES, _HISTORY = "/proc/navio2/updates", "/proc/navio2/history"
_START_UP = 60
"""Seconds in which an autopilot must reach its loop."""
_LONGEST_MISSION, _LONGEST_BOOT = 900, 24 * 3600
_LINES_SHOWN = 15
_CREW = ("pilot.py", "missions.py")
"""These run in the guest."""
_LOG_MB_PER_SECOND = 12
"""Room in the guest, whose log is in half of its memory."""


@dataclass(frozen=True)
class Flight:
    """Its seconds count from the loop's start. One with a pilot lasts until that has done."""

    name: str
    mode: str
    seconds: float
    hz: int = HZ
    templates: str | None = None
    """A folder in the rig's, for the modes that reduce."""
    shadow: bool = False
    audited: bool = True
    backlog: int = 50_000
    waits: bool = False
    """Whether a full backlog puts tasks to sleep, as Debian has it, or drops their records."""
    implant: str = ""
    attack: str = ""
    """A script, which runs once a third of the iterations are done, or on a mission in the air."""
    keep_log: bool = True
    keep_history: bool = False
    pack: str = "overload"
    mission: str = ""
    """One of those in missions.py, for an Airfield."""

    @property
    def iterations(self) -> int:
        return round(self.seconds * self.hz)


def read_history(path: Path) -> pd.DataFrame:
    """A copy of /proc/navio2/history."""
    return pd.read_csv(path, sep=" ", names=["time", "cpu_time", "tid", "channel", "duty_cycle"])


@dataclass(frozen=True)
class Record:
    flight: Flight
    folder: Path

    def path(self, suffix: str) -> Path:
        return self.folder / f"{self.flight.name}.{suffix}"

    @property
    def log(self) -> Path:
        return self.path("log")

    @cached_property
    def samples(self) -> pd.DataFrame:
        """Every 47 ms: ms, iterations, bytes of log, backlog, and records lost so far."""
        return pd.read_csv(self.path("samples"), comment="#")

    @property
    def lost(self) -> int:
        return int(self.samples["lost"].iloc[-1])

    @property
    def history(self) -> pd.DataFrame:
        return read_history(self.path("history"))

    def last_lines(self, suffix: str) -> list[str]:
        return self.path(suffix).read_text(errors="replace").splitlines()[-_LINES_SHOWN:]


class Rig:
    """`folder` is shared with the guests. It holds the templates, the logs and the samples."""

    def __init__(
        self, program: Program, folder: Path, rules: str = "paper", kernel: Flavour = DEFAULT
    ) -> None:
        self.program, self.folder, self.rules, self._kernel = program, folder, rules, kernel
        self._on_board = program.target == Target.NAVIO2
        self._stage()

    @property
    def _piloted(self) -> bool:
        return self.program.target == Target.SITL

    def _pilot(self, flight: Flight) -> str:
        """One of _CREW, with its arguments."""
        return "pilot"

    def _board(self) -> str:
        return f"insmod /navio2.ko instant=1; {session.STAND_IN} 0"

    def _parameters(self, flight: Flight) -> str:
        return self.program.parameters(flight.hz)

    def _stage(self) -> None:
        program, work = self.program, self.folder / "work"
        shutil.rmtree(work, ignore_errors=True)
        work.mkdir(parents=True)
        for path in program.files:
            shutil.copyfile(path, work / path.name)
        if program.binary:
            shutil.copyfile(program.binary, self.folder / "binary")
        if self._piloted:
            (self.folder / "crew").mkdir(exist_ok=True)
            for name in _CREW:
                shutil.copyfile(Path(__file__).with_name(name), self.folder / "crew" / name)
            package = importlib.util.find_spec("pymavlink")
            assert package and package.origin
            dialect = Path(package.origin).parent / "dialects/v20/common.py"
            # An emulated CPU would take a minute to compile it.
            py_compile.compile(str(shutil.copyfile(dialect, self.folder / "mavlink.py")))

    def _machine(self, flights: Sequence[Flight], icount_shift: int) -> qemu.Machine:
        program = self.program
        packages = [(program.debian_arch, "libstdc++6")] * program.dynamic
        seconds = max(flight.seconds for flight in flights)
        if self._piloted:
            packages, seconds = [*packages, (program.debian_arch, "python3")], 200
        memory = 1024 + int(seconds * _LOG_MB_PER_SECOND)
        return qemu.Machine(
            program.arch,
            self._kernel,
            icount=True,
            icount_shift=icount_shift,
            memory_mb=memory,
            packages=tuple(packages),
        )

    def _prologue(self) -> str:
        program, exe = self.program, shlex.quote(self.program.exe)
        lines = ["auditctl -f 0 >/dev/null"]
        if program.arch.has_navio2:
            lines.append(self._board())
        if program.binary:
            lines.append(f"mkdir -p /opt/program; cp binary {exe}; chmod 755 {exe}")
        return "\n".join(lines)

    def _before(self, flight: Flight) -> str:
        # The harness's own programs stand for equipment that is not on the board.
        observers = [SUPERVISE]
        if self._piloted:
            observers.append("$(readlink -f /usr/bin/python3)")
        return f"""
            rm -rf /tmp/work; cp -r work /tmp; cd /tmp/work
            printf %s {shlex.quote(self._parameters(flight))} >defaults.parm; cd /host
            auditctl -b {flight.backlog} --backlog_wait_time {60000 * flight.waits} >/dev/null
            for exe in {" ".join(observers)}; do auditctl -a never,exit -F exe=$exe; done
            [ ! -e {_HISTORY} ] || echo >{_HISTORY}"""

    def _command(self, flight: Flight) -> str:
        program = self.program
        lines = ["cd /tmp/work"] + ["auditctl -D"] * (not flight.audited)
        environment = "LD_LIBRARY_PATH=/tmp/work" if program.files else ""
        limits = f"{max(1, round(flight.seconds))} 0"
        if self._on_board:
            limits = f"{round(_START_UP + 3 * flight.seconds)} {flight.iterations}"
        if flight.implant:
            native = program.debian_arch == self._machine([flight], 0).arch.debian
            folder = "harness" if native else "harness32"
            environment += f" IMPLANT={flight.implant} LD_PRELOAD=/opt/{folder}/implant.so"
        if self._piloted:
            limits = f"{_LONGEST_MISSION} 0"
            pilot = f"PYTHONPATH=/host python3 -B -m crew.{self._pilot(flight)}"
            lines.append(f"({pilot} >/tmp/pilot 2>&1; killall -q supervise) &")
        elif flight.attack:
            lines.append(f"""read first <{_UPDATES}
                (until read n <{_UPDATES}; [ $((n - first)) -ge {flight.iterations // 3} ]
                do sleep 0.1; [ ! -e ended ] || exit; done; {flight.attack}) &""")
        command = f"{SUPERVISE} {limits} {program.command(flight.hz)}"
        lines.append(f"{environment} {command} >/tmp/samples 2>/tmp/output; : >ended; wait")
        return "set +e\n" + "\n".join(lines)

    def _after(self, flight: Flight) -> str:
        kept = {"samples": "/tmp/samples", "output": "/tmp/output"}
        if flight.keep_history:
            kept["history"] = _HISTORY
        if self._piloted:
            kept["pilot"] = "/tmp/pilot"
        copies = "\n".join(f"cat {path} >{flight.name}.{suffix}" for suffix, path in kept.items())
        return f"until auditctl -s | grep -qx 'backlog 0'; do sleep 0.2; done\n{copies}"

    def _trial(self, flight: Flight) -> Trial:
        return Trial(
            flight.name,
            self._command(flight),
            flight.mode,
            self.rules,
            templates=None if flight.mode in ("off", "profile") else flight.templates,
            shadow=flight.shadow,
            before=self._before(flight),
            after=self._after(flight),
            keep_log=flight.keep_log,
            pack=flight.pack,
        )

    def _trouble(self, record: Record) -> str | None:
        ending, _, code = record.last_lines("samples")[-1].removeprefix("# ").partition(" ")
        target = self.program.target
        if ending == "signal":
            return f"was killed by signal {code}"
        if ending == "exit" and (code != "0" or target != Target.PROGRAM):
            return f"ended with status {code}"
        if self._on_board and ending != "updates":
            done = record.samples["iterations"].iloc[-1]
            return f"made only {done:,} of {record.flight.iterations:,} updates of its PWM outputs"
        end = ": attacked" if record.flight.attack else ": landed"
        if self._piloted and not "".join(record.last_lines("pilot")).endswith(end):
            return "did not fly its mission"
        return None

    def _check(self, record: Record) -> None:
        if trouble := self._trouble(record):
            seconds = record.samples["ms"].iloc[-1] / 1000
            lines = [f"after {seconds:.1f} s, {self.program.binary or 'the stand-in'} {trouble}."]
            lines += ["Its last output:", *(record.last_lines("output") or ["(none)"])]
            if self._piloted:
                lines += ["The pilot's:", *record.last_lines("pilot")]
            raise GuestError("\n".join(lines))

    def fly(self, flights: Sequence[Flight], icount_shift: int = 0) -> list[Record]:
        """Each CPU of this machine gets a guest, and a share of the flights."""

        def effort(flight: Flight) -> float:
            in_full = flight.mode in ("off", "profile") or flight.shadow
            return flight.iterations * (3 if in_full and flight.audited else 1)

        def boot(share: list[Flight]) -> None:
            machine, trials = self._machine(share, icount_shift), list(map(self._trial, share))
            session.run(machine, self.folder, trials, self._prologue(), timeout=_LONGEST_BOOT)

        guests = min(len(os.sched_getaffinity(0)), len(flights))
        shares: list[list[Flight]] = [[] for _ in range(guests)]
        for flight in sorted(flights, key=effort, reverse=True):
            min(shares, key=lambda share: sum(map(effort, share))).append(flight)
        machine = self._machine(flights, icount_shift)
        rootfs.build(kernel.build(machine.arch, machine.flavour))
        names = ", ".join(flight.name for flight in flights[:5]) + ", ..." * (len(flights) > 5)
        with announced(f"flying {names}"), ThreadPoolExecutor(len(shares)) as pool:
            list(pool.map(boot, shares))

        records = [Record(flight, self.folder) for flight in flights]
        for record in records:
            self._check(record)
        return records
