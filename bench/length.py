"""The paper's Figure 7: the cost of a call, against the length of its template.

It is part of 'make bench'. 'make evaluate' runs it alone.
"""

import argparse
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from ellipsis_audit.cli.terminal import print_frame
from ellipsis_audit.harness import plots
from ellipsis_audit.harness.results import Result
from ellipsis_audit.vm.cache import announced

from .loads import MODES, Load, per_call, run, templates, trial
from .plots import Costs

STEPS = (10, 30, 100, 200, 300)
SUBJECT = "a synthetic loop of writes, as a stand-in"
_CALLS = 3000
_NAMES = {"none": "no audit", "stock": "stock audit", **{mode: mode for mode in MODES}}
_NAMES["never"] = "never matching"


def loads(steps: Sequence[int]) -> dict[str, tuple[str, Load]]:
    return {
        f"steps-{name}-{count}": (
            "exact" if name == "never" else name,
            Load(count, _CALLS // count, period_us=25_000, deviate=name == "never"),
        )
        for name in _NAMES
        for count in steps
    }


def figure7(costs: Costs, steps: Sequence[int]) -> Result:
    table = pd.DataFrame(
        {
            "mode": title,
            "steps": count,
            "in the thread": round(costs[f"steps-{name}-{count}"]["median"]),
            "whole system": round(costs[f"steps-{name}-{count}"]["system"]),
        }
        for name, title in _NAMES.items()
        for count in steps
    )
    draw = plots.lines(table, "steps", ("in the thread", "log"), ("whole system", "log"))
    return Result("Figure 7: instructions for each call, by the template's length", table, draw)


def measure(folder: Path, steps: Sequence[int]) -> Result:
    raw, wanted = folder / "raw", loads(steps)
    raw.mkdir(parents=True, exist_ok=True)
    with announced("measuring by length"):
        run(
            raw,
            [trial(n, s, load.command, templates(raw, load)) for n, (s, load) in wanted.items()],
        )
    result = figure7({name: per_call(raw, name, *how) for name, how in wanted.items()}, steps)
    result.save(folder / "figure7", SUBJECT)
    return result


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--short", action="store_true", help="only the two extremes")
    options = parser.parse_args()
    result = measure(options.folder, STEPS[:: len(STEPS) - 1] if options.short else STEPS)
    print(f"\n{result.caption(SUBJECT)}\n")
    print_frame(result.table)


if __name__ == "__main__":
    main()
