"""The bounds of `ellipsis schedule`, from ellipsis-bench's costs, against a task set that runs."""

import json
import shutil
from dataclasses import dataclass

import pytest

from ellipsis_audit.vm import rootfs
from ellipsis_audit.vm.cache import CHECKOUT
from support import cli
from support.guest import SCRIPTED, Guest, machine, native, size, trial

pytestmark = pytest.mark.needs(flavour="default", why="the checkers' own pauses would be measured")

SECONDS = 1.1
# The guest has no lock to take, and nothing else that wants it.
BOARD = """mkdir -p /usr/libexec/ellipsis /usr/share/ellipsis; cp loop /usr/libexec/ellipsis
    cp common.sh /usr/share/ellipsis
    sed -i 's|^export PATH=|&/usr/local/sbin:|; s/flock -n 9/true/' /usr/share/ellipsis/common.sh
    ln -s /proc/self/fd/0 /dev/stdin; auditctl -b 50000 --backlog_wait_time 0
    sh ellipsis-bench 100 >costs.txt"""


@dataclass(frozen=True)
class Thread:
    priority: int
    period_us: int
    work_us: int
    writes: int
    opens: int = 0

    def template(self):
        full = f"times=1..{self.opens} full"
        opens = f"open: openat {full} -> shut\nshut: close {full} -> open end" * bool(self.opens)
        period = f"period {self.period_us // 2}us..{3 * self.period_us}us"
        return f"{period}\nwrite a0=6 times=1..{self.writes}\n{opens}"

    def command(self, name):
        calls = f"work:{self.work_us},w:6x{self.writes}" + f",peekx{self.opens}" * bool(self.opens)
        iterations = f"{round(SECONDS * 1e6 / self.period_us)}*{calls}"
        # /dev/null takes no time of its own, as in the benchmark.
        start = f"priority:{self.priority},swap:9:6 period:{self.period_us}"
        return f"/tmp/{name} {start} forget '{iterations}' 9>/dev/null | sed 's/^/{name}_/'"


# No period divides another, so they come to be released at once. The last is level with the worker.
THREADS = {
    "fast": Thread(12, 2500, 150, 14),
    "middle": Thread(11, 7100, 600, 20, 3),
    "slow": Thread(1, size(73_700, 73_700, on_debian=110_300), 3000, 5),
}
SET_UPS = ("none", "stock", "ellipsis")


@pytest.fixture(scope="module")
def guest(request, tmp_path_factory):
    guest = Guest(machine(request.config), tmp_path_factory.mktemp("schedule"))
    shutil.copy(
        rootfs.programs("bench/programs", guest.machine.arch.triplet) / "loop", guest.folder
    )
    for name in ("ellipsis-bench", "common.sh"):
        shutil.copy(CHECKOUT / "rpi4/bin" / name, guest.folder)
    guest.run([], BOARD)

    for name, thread in THREADS.items():
        guest.write(f"set/{name}.tpl", guest.template(thread.template(), name, f"/tmp/{name}"))
    rule = f"-a always,exit {native()} -S write,openat,close"
    guest.write("set.rules", "".join(f"{rule} -F exe=/tmp/{name}\n" for name in THREADS))
    options = [
        f"--{option}={name}={value}"
        for name, it in THREADS.items()
        for option, value in (
            ("priority", it.priority),
            ("period", f"{it.period_us}us"),
            ("work", f"{it.work_us + 5}us"),
        )
    ]
    costs = "--costs", guest.folder / "costs.txt", "--latency", "30us"
    said = cli.ellipsis("schedule", guest.folder / "set", *costs, *options, "--json").out
    guest.bounds = bounds = json.loads(said)

    flight = " & ".join(thread.command(name) for name, thread in THREADS.items()) + "; wait"
    shortest = f"auditctl --ellipsis-max-age {bounds['least_max_age_ms']}"
    return guest.run(
        [
            trial("none", f"auditctl -D >/dev/null; {flight}", "off", "set", "set.rules"),
            trial("stock", flight, "off", "set", "set.rules"),
            trial("ellipsis", flight, "exact", "set", "set.rules", pack="all"),
            trial("shortest", flight, "exact", "set", "set.rules", pack="all", before=shortest),
        ],
        f"""for name in {" ".join(THREADS)}; do cp {SCRIPTED} /tmp/$name; done
            auditctl -b 50000 --backlog_wait_time 0
            rmmod ellipsis; insmod /ellipsis.ko ring_kb={bounds["ring_kb"]}""",
    )


@pytest.mark.parametrize("set_up", SET_UPS)
def test_no_response_exceeds_its_bound_and_the_bounds_are_of_use(guest, set_up):
    for thread in guest.bounds["threads"]:
        measured = guest.audit(set_up)[f"{thread['template']}_response_ns"] / 1000
        bound = thread["response_us"][set_up]
        assert measured <= bound
        # The worker is charged with all that auditd does too.
        assert bound < 1.6 * measured or (thread["priority"], set_up) == (1, "ellipsis")


@pytest.mark.parametrize("name", ["ellipsis", "shortest"])
def test_the_ring_and_the_age_that_it_gives_lose_nothing(guest, name):
    found = cli.summary(guest.log(name))
    assert found["lost_events"] == 0
    assert found["deviations"].keys().isdisjoint({"overflow", "age"})
    assert found["expected_events"] > 0.9 * found["syscall_events"]
