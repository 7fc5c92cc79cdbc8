"""What the stock attachment costs, beside stock audit in the same boot of Debian's kernel.

Usage: python -m bench.attachment [KERNEL/ARCH...]
"""

import shutil
import sys
from collections.abc import Iterator
from math import inf

import pandas as pd

from ellipsis_audit.cli.terminal import print_table
from ellipsis_audit.vm import qemu, targets
from ellipsis_audit.vm.cache import CHECKOUT, announced

from .kernel import ROUNDS, Target
from .loads import MODES, OPENS, Load, per_call, run, templates, trial

KERNELS = ("debian/arm64", "6.12-rt/arm64", "6.12-rt/arm", "5.10/arm")
NEAR_STOCK = "stock", "off", "unbound"
RUNS = [(f"{name}-{turn}", name, Load()) for turn in range(ROUNDS) for name in NEAR_STOCK]
RUNS += [(mode, mode, Load(iterations=2000)) for mode in MODES]
RUNS += [("packed", "packed", Load()), *((f"opens-{s}", s, OPENS) for s in ("stock", "exact"))]


def _measure(kernel: str, arch: targets.Architecture) -> Iterator[tuple[Target, float]]:
    """Each target, and the instructions behind its figure."""
    folder = CHECKOUT / f"build/bench-{kernel}-{arch.name}"
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    trials = [
        trial(name, set_up, load.command, templates(folder, load, arch.abi))
        for name, set_up, load in RUNS
    ]
    machine = qemu.Machine(arch, targets.KERNELS[kernel], icount=True, mitigations=True)
    with announced(f"measuring on {kernel}, {arch.name}"):
        run(folder, trials, machine=machine)
    runs = pd.DataFrame([per_call(folder, *each) for each in RUNS])
    groups = [name if load.opens else set_up for name, set_up, load in RUNS]
    costs = runs.groupby(groups).mean().to_dict("index")
    for measure, names, what, peer, limit in (
        ("a held call, its file checked, in the thread", MODES, "mean", "stock", 0.12),
        ("whole system, all expected", ("hp", "exact"), "system", "stock", 0.10),
        ("a thread without a template", ("unbound",), "mean", "stock", 1.10),
        ("the same, packed, in the thread", ("packed",), "mean", "stock", 0.11),
        ("the same, whole system", ("packed",), "system", "stock", 0.12),
        ("loaded, in mode off", ("off",), "mean", "stock", 1.01),
        ("an open and a close, expected", ("opens-exact",), "mean", "opens-stock", inf),
        ("a thread's first event", MODES, "first", "stock", inf),
    ):
        worst = max(costs[name][what] for name in names)
        yield Target(measure, worst / costs[peer][what], limit), worst


def main() -> int:
    rows, met = [], True
    for each in sys.argv[1:] or KERNELS:
        kernel, _, name = each.partition("/")
        arch = targets.ARCHITECTURES[name]
        for target, cost in _measure(kernel, arch):
            # Where only kprobes can be had, the figures are reported and have no target.
            judged = arch.bits == 64 and target.limit < inf
            met &= target.met or not judged
            verdict = [f"{target.limit:.2f}", "yes" if target.met else "NO"] if judged else ["", ""]
            rows.append([each, target.measure, round(cost), f"{target.figure:.3f}", *verdict])
    print("\nEmulated, 1 ns to an instruction.\n")
    print_table(["kernel", "measure", "ns a call", "of stock audit", "target", "met"], rows)
    return int(not met)


if __name__ == "__main__":
    sys.exit(main())
