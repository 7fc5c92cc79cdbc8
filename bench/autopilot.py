"""An autopilot's worst iteration, beside stock audit's on the same kernel.

Usage: python -m bench.autopilot [ARDUCOPTER]. Without its navio2 build, the stand-in flies.
"""

import shutil
import sys
from pathlib import Path

from ellipsis_audit.cli.terminal import print_table
from ellipsis_audit.harness import program
from ellipsis_audit.harness.experiments import loop_times
from ellipsis_audit.harness.rig import Flight, Rig
from ellipsis_audit.harness.study import Scale, Study
from ellipsis_audit.vm import targets
from ellipsis_audit.vm.cache import CHECKOUT

FOLDER = CHECKOUT / "build/bench-autopilot"
KERNELS = {"patched": targets.DEFAULT, "6.12-rt": targets.KERNELS["6.12-rt"]}
SECONDS, TARGET = 5, 0.25


def main() -> int:
    binaries = map(Path, sys.argv[1:2])
    subject = next((program.examine(b, program.Target.NAVIO2) for b in binaries), program.Program())
    shutil.rmtree(FOLDER, ignore_errors=True)
    templates = Study(Rig(subject, FOLDER), Scale(profile=SECONDS)).untimed()

    rows, shares = [], {}
    for name, kernel in KERNELS.items():
        flights = [
            Flight(f"{name}-{how}", mode, SECONDS, templates=templates, keep_history=True, **more)
            for how, mode, more in (
                ("none", "off", {"audited": False}),
                ("stock", "off", {"keep_log": False}),
                ("ours", "exact", {"pack": "all"}),
            )
        ]
        records = Rig(subject, FOLDER, kernel=kernel).fly(flights)
        if any(record.lost for record in records):
            sys.exit(f"records were lost on {name}: see {FOLDER}")
        none, stock, ours = (loop_times(record).max() for record in records)
        shares[name] = ours / stock
        ratios = shares[name], none / stock, (ours - none) / (stock - none)
        rows.append([name, *map(round, (none, stock, ours)), *(f"{r:.3f}" for r in ratios)])

    print(f"\nEmulated: the worst iteration of {subject.title}, in µs of its main thread's CPU.\n")
    columns = ["kernel", "no audit", "stock", "exact", "exact / stock", "no audit / stock"]
    print_table([*columns, "what auditing adds / stock"], rows)
    met = shares["patched"] <= TARGET
    print(f"\nWith the patch, exact / stock {'meets' if met else 'MISSES'} its target of {TARGET}.")
    return int(not met)


if __name__ == "__main__":
    sys.exit(main())
