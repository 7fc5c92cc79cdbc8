"""What the stock attachment costs, beside stock audit in the same boot of Debian's kernel.

Usage: python -m bench.attachment [KERNEL/ARCH...]
"""

import shutil
import sys
from collections.abc import Iterator

import pandas as pd

from ellipsis_audit.cli.terminal import print_table
from ellipsis_audit.vm import qemu, targets
from ellipsis_audit.vm.cache import CHECKOUT, announced

from .kernel import Target
from .loads import MODES, Load, per_call, run, templates, trial

KERNELS = ("debian/arm64", "6.12-rt/arm64", "6.12-rt/arm", "5.10/arm")
# Two runs of stock audit in one boot can differ by 1.2%, so what lies near it is a mean of several.
NEAR_STOCK, ROUNDS = ("stock", "off", "unbound"), 4
RUNS = [(f"{name}-{turn}", name, Load()) for turn in range(ROUNDS) for name in NEAR_STOCK]
RUNS += [(mode, mode, Load(iterations=2000)) for mode in MODES]


def _measure(kernel: str, arch: targets.Architecture) -> Iterator[tuple[Target, float]]:
    """Each target, and the instructions behind its figure."""
    folder = CHECKOUT / f"build/bench-{kernel}-{arch.name}"
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    usual = templates(folder, Load(), arch.abi)
    trials = [trial(name, set_up, load.command, usual) for name, set_up, load in RUNS]
    machine = qemu.Machine(arch, targets.KERNELS[kernel], icount=True, mitigations=True)
    with announced(f"measuring on {kernel}, {arch.name}"):
        run(folder, trials, machine=machine)
    runs = pd.DataFrame([per_call(folder, *each) for each in RUNS])
    costs = runs.groupby([set_up for _, set_up, _ in RUNS]).mean().to_dict("index")
    for measure, names, what, limit in (
        ("a held call, in the thread", MODES, "mean", 0.11),
        ("whole system, all expected", ("hp", "exact"), "system", 0.10),
        ("a thread without a template", ("unbound",), "mean", 1.10),
        ("loaded, in mode off", ("off",), "mean", 1.01),
    ):
        worst = max(costs[name][what] for name in names)
        yield Target(measure, worst / costs["stock"][what], limit), worst


def main() -> int:
    rows, met = [], True
    for each in sys.argv[1:] or KERNELS:
        kernel, _, name = each.partition("/")
        arch = targets.ARCHITECTURES[name]
        for target, cost in _measure(kernel, arch):
            # Where only kprobes can be had, the figures are reported and have no target.
            judged = arch.bits == 64
            met &= target.met or not judged
            verdict = [f"{target.limit:.2f}", "yes" if target.met else "NO"] if judged else ["", ""]
            rows.append([each, target.measure, round(cost), f"{target.figure:.3f}", *verdict])
    print("\nEmulated, 1 ns to an instruction.\n")
    print_table(["kernel", "measure", "ns a call", "of stock audit", "target", "met"], rows)
    return int(not met)


if __name__ == "__main__":
    sys.exit(main())
