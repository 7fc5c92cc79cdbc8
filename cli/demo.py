"""'make demo': the whole path, on the stand-in, in an emulated guest."""

import json
import shutil
import sys
from collections import Counter
from pathlib import Path

from ..analysis.reconstruct import write_jsonl
from ..analysis.summary import summarise
from ..auditlog import files
from ..auditlog.log import Log
from ..core.errors import InputError
from ..harness import session
from ..harness.session import OVERRIDE, STAND_IN, Trial
from ..vm import kernel, qemu
from ..vm.cache import CHECKOUT, BuildError, announced
from . import templates
from .terminal import fail, print_table

FOLDER = CHECKOUT / "build/demo"
MACHINE = qemu.Machine(icount=True)
MODES = ("off", "match", "hp", "exact")
_PROFILED, _FLOWN, _HZ = 1600, 2400, 400
_FLIGHT = f"{OVERRIDE} {1000 * _FLOWN // _HZ // 2} 10 0 1 & {STAND_IN} {_FLOWN}; wait"


def _print_comparison() -> None:
    summaries = {mode: summarise(Log([FOLDER / f"{mode}.log"])) for mode in MODES}
    rows = []
    dropped = 0
    for mode, found in summaries.items():
        # Stock audit numbers nothing, so only the kernel's own counter tells of its losses.
        before, dropped = dropped, session.audit_status(FOLDER, mode)["lost"]
        smaller = f"{1 - found.bytes / summaries['off'].bytes:.2%}"
        name = "off (stock audit)" if mode == "off" else mode
        counts = found.syscall_events, found.reduced_events, found.bytes
        rows.append([name, *counts, smaller, max(found.lost_events, dropped - before)])
    print(f"\nThe stand-in, emulated: {_FLOWN // _HZ} s at {_HZ} Hz with the paper's rules.\n")
    print_table(["mode", "events", "reduced", "bytes", "smaller by", "lost"], rows)


def _print_pwm_writers(mode: str) -> None:
    path = FOLDER / f"{mode}.jsonl"
    with files.output(path) as write:
        write_jsonl(Log([FOLDER / f"{mode}.log"]), write)
    events = map(json.loads, path.read_text().splitlines())
    writes = [e for e in events if e["syscall"] == "write" and "/pwm" in (e["path"] or "")]
    writers = Counter(event["exe"] for event in writes)
    usual, count = writers.most_common(1)[0]
    others = [event for event in writes if event["exe"] != usual]
    print(f"\nReconstructed from {mode}: {usual} wrote to the PWM files {count:,} times.")
    print(f"Other programs made {len(others)} writes:\n")
    print_table(
        ["time", "exe", "path", "pid", "ppid", "bytes"],
        (
            [f"{e['time']:.6f}", e["exe"], e["path"], str(e["pid"]), str(e["ppid"]), e["exit"]]
            for e in others
        ),
        left=3,
    )


def demo() -> None:
    shutil.rmtree(FOLDER, ignore_errors=True)
    kernel.build(MACHINE.arch, MACHINE.flavour)
    with announced("recording the stand-in in the guest"):
        session.run(MACHINE, FOLDER, [Trial("profile", f"{STAND_IN} {_PROFILED}", "profile")])
    print("learning its templates\n", file=sys.stderr, flush=True)
    templates.profile([FOLDER / "profile.log"], FOLDER / "templates")
    sys.stdout.flush()
    with announced(f"running it, with an intruder, in the modes {', '.join(MODES)}"):
        trials = [
            Trial(m, _FLIGHT, m, templates=None if m == "off" else "templates") for m in MODES
        ]
        session.run(MACHINE, FOLDER, trials)
    _print_comparison()
    _print_pwm_writers("exact")
    print(f"\nThe logs and templates are in {Path(*FOLDER.parts[-2:])}/.")


if __name__ == "__main__":
    try:
        demo()
    except (BuildError, InputError, qemu.LostVMError, session.GuestError) as error:
        fail(error)
