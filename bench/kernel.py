"""'make bench': what auditing costs a control loop, with and without Ellipsis, in one boot.

The guest runs under icount, where 1 ns is one instruction, so the figures repeat.
"""

import json
import re
import shutil
import sys
from dataclasses import asdict, dataclass
from pathlib import Path

from ellipsis_audit.cli.terminal import print_table
from ellipsis_audit.harness import session
from ellipsis_audit.harness.session import Trial
from ellipsis_audit.vm import stock
from ellipsis_audit.vm.cache import CHECKOUT, announced

from . import length, plots
from .loads import (
    CALLS,
    HZ,
    MACHINE,
    MODES,
    OPENS,
    OPENS_IN_FULL,
    SINK,
    Load,
    per_call,
    run,
    templates,
    trial,
)

FOLDER = CHECKOUT / "build/bench"
THREADS = (1, 4, 16, 64)
RATE_ITERATIONS, MOST_CALLS = 200, 2048
# Two runs of stock audit in one boot can differ by 1.2%, so what lies near it is a mean of several.
ROUNDS = 4

Figures = dict[str, dict[str, float]]


@dataclass(frozen=True)
class Target:
    measure: str
    figure: float
    limit: float
    at_least: bool = False

    @property
    def met(self) -> bool:
        return self.figure >= self.limit if self.at_least else self.figure <= self.limit


def _loads() -> dict[str, tuple[str, Load]]:
    loads = {set_up: (set_up, Load()) for set_up in ("none", "stock", "unbound", "packed")}
    for turn in range(ROUNDS):
        loads |= {f"{s}-{turn}": (s, Load(iterations=100)) for s in ("stock", "unbound")}
    loads["deviating-packed"] = "exact-packed", Load(deviate=True)
    loads |= {f"opens-{s}": (s, OPENS) for s in ("none", "stock", "exact")}
    loads["opens-full"] = "exact", OPENS_IN_FULL
    for mode in MODES:
        loads[mode] = mode, Load(iterations=10_000)
        loads[f"deviating-{mode}"] = mode, Load(deviate=True)
    loads |= length.loads(length.STEPS)
    for threads in THREADS:
        loads[f"threads-{threads}"] = "exact", Load(CALLS, 200, threads, 10_000)
    return loads


def _highest_rate() -> str:
    """Search for the most calls in an iteration that lose no record and miss no deadline.

    It starts from the load of the other trials, which every set-up carries.
    """
    return f"""low={CALLS}; high={MOST_CALLS}; auditctl -b 8192 --backlog_wait_time 0 >/dev/null
        while [ $high -gt $((low + 1)) ]; do
            calls=$((high > 3 * low ? 2 * low : (low + high) / 2))
            before=$(auditctl -s | grep '^lost')
            missed=$(/tmp/loop 1 $calls {RATE_ITERATIONS} {10**6 // HZ} 0 | grep '^missed')
            if [ "$missed $before" = "missed 0 $(auditctl -s | grep '^lost')" ]
            then low=$calls; else high=$calls; fi
            : >/var/log/audit/audit.log
        done; echo calls $low"""


def _run(loads: dict[str, tuple[str, Load]]) -> None:
    shutil.rmtree(FOLDER, ignore_errors=True)
    FOLDER.mkdir(parents=True)
    tools = stock.unpacked("rt-tests", MACHINE.arch.debian)
    usual = templates(FOLDER, Load())
    head = "ellipsis-template 2\nname any\nexe /tmp/loop\nthread loop0\narch aarch64\n"
    (FOLDER / "any.tpl").write_text(f"{head}write {SINK} times=1..{MOST_CALLS}\n")

    watched = (
        f"{Load(iterations=1).command} >/dev/null & sleep 0.5; auditctl --ellipsis-status; wait"
    )
    trials = [Trial("memory", f"auditctl --ellipsis-list; {watched}", "exact", templates=usual)]
    trials += [
        trial(name, s, load.command, templates(FOLDER, load)) for name, (s, load) in loads.items()
    ]
    # It has a lower priority than the loop, as most of an autopilot's threads have.
    cyclictest = (
        "LD_LIBRARY_PATH=/tmp /tmp/cyclictest -q -m -N -p 11 -i 1030 -l 1000 --default-system"
    )
    beside = (
        f"{Load(iterations=500).command} >/dev/null & sleep 1.6; {cyclictest} 2>/dev/null; wait"
    )
    for set_up in ("none", "stock", *MODES):
        trials.append(trial(f"cyclictest-{set_up}", set_up, beside, usual))
    trials += [trial(f"rate-{s}", s, _highest_rate(), "any.tpl") for s in ("stock", *MODES)]
    with announced("measuring in the guest"):
        run(FOLDER, trials, tools / "usr/bin/cyclictest", *tools.glob("usr/lib/*/libnuma.so.1"))


def _targets(costs: Figures, rates: dict[str, int]) -> list[Target]:
    def worst(names: list[str], what: str, peer: str) -> float:
        return max(costs[name][what] for name in names) / costs["stock"][peer]

    def spread(names: list[str]) -> float:
        medians = [costs[name]["median"] for name in names]
        return max(medians) / min(medians) - 1

    def total(set_up: str) -> float:
        return sum(costs[f"{set_up}-{turn}"]["mean"] for turn in range(ROUNDS))

    opening = costs["opens-stock"]["mean"]
    deviating = [f"deviating-{mode}" for mode in MODES]
    lengths = [[f"steps-{mode}-{count}" for count in length.STEPS] for mode in MODES]
    return [
        Target(
            "a held call, its file checked, in the thread", worst([*MODES], "mean", "mean"), 0.08
        ),
        Target("the slowest iteration of 10,000", worst([*MODES], "slowest", "median"), 0.15),
        Target("deviating at the last step, in the thread", worst(deviating, "mean", "mean"), 0.15),
        Target("the same, whole system", worst(deviating, "system", "system"), 1.10),
        Target("all matching, whole system", worst(["hp", "exact"], "system", "system"), 0.10),
        Target("spread from 10 to 300 steps", max(map(spread, lengths)), 0.10),
        Target("spread from 1 to 64 threads", spread([f"threads-{n}" for n in THREADS]), 0.10),
        Target("a thread without a template", total("unbound") / total("stock"), 1.02),
        Target("the same, packed, in the thread", worst(["packed"], "mean", "mean"), 0.075),
        Target("the same, whole system", worst(["packed"], "system", "system"), 0.12),
        Target(
            "deviating and packed, whole system",
            worst(["deviating-packed"], "system", "system"),
            0.15,
        ),
        *(
            Target(f"an open and a close, {how}", costs[name]["mean"] / opening, 0.25)
            for name, how in (("opens-exact", "expected"), ("opens-full", "captured"))
        ),
        Target("a thread's first event", worst([*MODES], "first", "first"), 1),
        Target(
            "highest rate with nothing lost",
            min(rates[m] for m in MODES) / rates["stock"],
            20,
            True,
        ),
    ]


def _numbers(trial: str, pattern: str) -> list[int]:
    return [int(n) for n in re.findall(pattern, (FOLDER / f"{trial}.out").read_text())]


def main() -> int:
    loads = _loads()
    _run(loads)
    costs = {name: per_call(FOLDER, name, *how) for name, how in loads.items()}
    rates = {s: HZ * session.audit_status(FOLDER, f"rate-{s}")["calls"] for s in ("stock", *MODES)}
    latencies = {
        set_up: dict(
            zip(
                ("mean", "worst"),
                _numbers(f"cyclictest-{set_up}", r"(?:Avg|Max): *(\d+)"),
                strict=True,
            )
        )
        for set_up in ("none", "stock", *MODES)
    }
    memory = dict(zip(("template", "thread"), _numbers("memory", r" bytes=(\d+)"), strict=True))
    targets = _targets(costs, rates)

    print("Emulated Cortex-A72, 1 ns to an instruction. Nanoseconds for each write:\n")
    print_table(
        ["trial", *costs["stock"]], ([name, *map(round, c.values())] for name, c in costs.items())
    )
    print()
    print_table(
        ["set-up", "cyclictest mean, ns", "worst", "highest calls a second"],
        ([name, *latency.values(), rates.get(name)] for name, latency in latencies.items()),
    )
    print(f"\nKernel memory, for {CALLS} steps:")
    print("{template:,} bytes a template, and {thread:,} a thread.\n".format(**memory))
    print_table(
        ["measure, as a ratio to stock audit", "figure", "target", "met"],
        (
            [
                t.measure,
                f"{t.figure:.3f}",
                t.limit if t.at_least else f"{t.limit:.3f}",
                "yes" if t.met else "NO",
            ]
            for t in targets
        ),
    )

    results = {
        "emulated": True,
        "ns_per_call": costs,
        "highest_rate": rates,
        "cyclictest_ns": latencies,
    }
    results |= {"kernel_bytes": memory, "targets": [asdict(t) | {"met": t.met} for t in targets]}
    (FOLDER / "results.json").write_text(json.dumps(results, indent=2))
    plots.costs(costs, FOLDER / "costs.png")
    plots.threads(costs, THREADS, FOLDER / "threads.png")
    length.figure7(costs, length.STEPS).save(FOLDER / "figure7", length.SUBJECT)
    print(f"\nresults.json and the plots are in {Path(*FOLDER.parts[-2:])}/.")
    return int(not all(target.met for target in targets))


if __name__ == "__main__":
    sys.exit(main())
