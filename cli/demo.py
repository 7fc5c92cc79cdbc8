"""'make demo': the whole path, on the stand-in, in an emulated guest."""

import os
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from ..analysis.checks import _invariants, _verdicts
from ..analysis.report import _page
from ..analysis.tables._database import Database
from ..auditlog.input import _files
from ..auditlog.log import Log
from ..core.errors import InputError
from ..harness import session
from ..harness.session import OVERRIDE, STAND_IN, Trial
from ..harness.sizes import MODES, sizes
from ..vm import kernel, qemu, rootfs, targets
from ..vm.cache import CHECKOUT, BuildError, announced, require_checkout
from . import templates
from ._verdicts import print_assessment
from .terminal import fail, print_frame

FOLDER = CHECKOUT / "build/demo"
MACHINE = qemu.Machine(flavour=targets.DEBIAN, icount=True, memory_mb=1024)
_PROFILED, _FLOWN, _HZ = 1600, 2000, 400
_FLIGHT = f"{OVERRIDE} {1000 * _FLOWN // _HZ // 2} 10 0 1 & {STAND_IN} {_FLOWN}; wait"


def _fly(mode: str) -> None:
    trial = Trial(mode, _FLIGHT, mode, templates=None if mode == "off" else "templates")
    session.run(MACHINE, FOLDER, [trial])


def _print_comparison() -> None:
    dropped = {mode: session.audit_status(FOLDER, mode)["lost"] for mode in MODES}
    print(f"\nThe stand-in, emulated: {_FLOWN // _HZ} s at {_HZ} Hz with the paper's rules.\n")
    print_frame(sizes({mode: FOLDER / f"{mode}.log" for mode in MODES}, dropped))


def _investigate(log: Path, page: Path) -> None:
    print(f"\nWhat an analyst finds in {log.name}, with no hint given:\n")
    with Database(Log([log]), asking=["FROM events"]) as database, _files.output(page) as write:
        assessment = _verdicts.assess(database, _invariants.read())
        print_assessment(assessment)
        write(_page.render(database, assessment, f"ellipsis report {log}").encode())


def demo() -> None:
    require_checkout()
    shutil.rmtree(FOLDER, ignore_errors=True)
    rootfs.build(kernel.build(MACHINE.arch, MACHINE.flavour))
    with ThreadPoolExecutor(2) as guests:
        # Stock audit's flight is the slowest, and needs no templates.
        flights = [guests.submit(_fly, "off")]
        with announced("recording the stand-in in the guest"):
            session.run(MACHINE, FOLDER, [Trial("profile", f"{STAND_IN} {_PROFILED}", "profile")])
        print("learning its templates\n", file=sys.stderr, flush=True)
        templates.profile([FOLDER / "profile.log"], FOLDER / "templates")
        sys.stdout.flush()
        with announced(f"running it, with an intruder, in the modes {', '.join(MODES)}"):
            flights += [guests.submit(_fly, mode) for mode in MODES if mode != "off"]
            for flight in flights:
                flight.result()
    _print_comparison()
    folder = Path(os.path.relpath(FOLDER))
    _investigate(folder / "exact.log", folder / "report.html")
    print(f"\nThe logs and templates are in {folder}/. Open {folder}/report.html.")


if __name__ == "__main__":
    try:
        demo()
    except (BuildError, InputError, qemu.LostVMError, session.GuestError) as error:
        fail(error)
