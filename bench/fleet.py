"""A fleet of short made-up flights, on local processes and on Dask, beside a loop of 'check'."""

import argparse
import csv
import gzip
import json
import os
import random
import runpy
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import pyarrow.parquet as pq
from distributed import Client

from ellipsis_audit.analysis.checks._verdicts import EXIT_STATUS
from ellipsis_audit.analysis.fleet._output import TABLES
from ellipsis_audit.cli.terminal import print_table
from ellipsis_audit.vm.cache import CHECKOUT

from .common import run
from .sealing import wait_until

_ELLIPSIS = str(Path(sys.executable).with_name("ellipsis"))
_STATUS: dict[Any, int] = dict(EXIT_STATUS)
_LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
_VEHICLES, _ONE_IN = 20, 20


class Cluster(NamedTuple):
    address: str
    client: Client
    scheduler: subprocess.Popen[bytes]
    workers: dict[str, subprocess.Popen[bytes]]
    """By their addresses."""


@contextmanager
def cluster(scratch: Path, workers: int) -> Iterator[Cluster]:
    """Real Dask processes, on this machine's loopback. No nanny replaces one that dies."""
    told = scratch / "scheduler.json"
    with ExitStack() as stack:

        def start(*words: str) -> subprocess.Popen[bytes]:
            command = [sys.executable, "-m", "dask", *words, *_LOOPBACK]
            errors = stack.enter_context((scratch / "dask.err").open("a"))
            env = os.environ | {"TMPDIR": str(scratch)}
            process = subprocess.Popen(command, stderr=errors, cwd=scratch, env=env)
            stack.enter_context(process)
            stack.callback(process.kill)
            return process

        scheduler = start("scheduler", "--port", "0", "--scheduler-file", str(told))
        wait_until(lambda: told.exists() and told.read_text().endswith("}"), 120)
        address = json.loads(told.read_text())["address"]
        started = [
            start("worker", address, "--nthreads", "1", "--no-nanny") for _ in range(workers)
        ]
        client = stack.enter_context(Client(address, set_as_default=False))
        client.wait_for_workers(workers, 120)
        by_pid = {process.pid: process for process in started}
        pids = client.run(os.getpid)
        yield Cluster(address, client, scheduler, {at: by_pid[pid] for at, pid in pids.items()})


def _lay_out(folder: Path, flights: int) -> dict[str, str]:
    """Each log's name and right verdict. One in twenty is attacked, and one is blind."""
    scenarios = runpy.run_path(str(CHECKOUT / "tests/support/flights.py"))["SCENARIOS"]
    with (CHECKOUT / "tests/cases/VERDICTS.tsv").open() as file:
        rows = list(csv.DictReader(file, delimiter="\t"))
    kinds: dict[str, list[bytes]] = {}
    for row in rows:
        text = scenarios[row["scenario"]]()
        if isinstance(text, str) and text.count("type=DAEMON_START") <= 1:
            kinds.setdefault(row["verdict"], []).append(gzip.compress(text.encode()))
    choose, right = random.Random(1).choice, {}
    for number in range(flights):
        verdict = {3: "violated", 11: "inconclusive"}.get(number % _ONE_IN, "clean")
        name = f"kite{choose(range(min(_VEHICLES, flights // 4 + 1)))}/flight-{number:04}.log.gz"
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(choose(kinds[verdict]))
        right[name] = verdict
    return right


def _fleet(logs: Path, out: Path, right: dict[str, str], *options: str) -> float:
    seconds, _ = run([_ELLIPSIS, "fleet", str(logs), "-o", str(out), *options], (0, 1, 3))
    found = {r["log"]: r["verdict"] for r in pq.read_table(out / "flights.parquet").to_pylist()}
    if wrong := sorted(found.items() ^ right.items()):
        sys.exit(f"wrong verdicts: {wrong[:10]}")
    return seconds


def differing(one: Path, other: Path) -> list[str]:
    """The tables in which two runs differ."""
    files = (f"{table}.parquet" for table in TABLES)
    return [file for file in files if pq.read_table(one / file) != pq.read_table(other / file)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--flights", type=int, default=1000)
    parser.add_argument("--sample", type=int, default=20, help="of them, for the loop")
    parser.add_argument("--jobs", type=int, default=2, help="processes, and Dask workers")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        logs, local, remote = (Path(name, folder) for folder in ("logs", "local", "dask"))
        right = _lay_out(logs, options.flights)
        sample = list(right)[: options.sample]
        each = [run([_ELLIPSIS, "check", str(logs / n)], (_STATUS[right[n]],))[0] for n in sample]
        loop = sum(each) / len(each) * len(right)
        jobs = f"--jobs={options.jobs}"
        seconds = {
            f"a loop of check, one at a time, from {len(sample)} of them": loop,
            f"fleet, on {options.jobs} processes": _fleet(logs, local, right, jobs),
            "fleet again, with nothing new": _fleet(logs, local, right, jobs),
        }
        with cluster(Path(name), options.jobs) as dask:
            took = _fleet(logs, remote, right, "--scheduler", dask.address)
            seconds[f"fleet, on {options.jobs} Dask workers"] = took
        if tables := differing(local, remote):
            sys.exit(f"Dask's results differ from the local ones: {', '.join(tables)}")
        size = sum(path.stat().st_size for path in local.rglob("*"))
        reports = len(list(local.glob("reports/*")))
    print(f"{len(right):,} made-up flights, each with the right verdict:\n")
    print_table(
        ["run", "seconds", "flights a second", "times as fast as the loop"],
        ([n, f"{s:.1f}", f"{len(right) / s:.2f}", f"{loop / s:.1f}"] for n, s in seconds.items()),
    )
    print(f"\nThe output has {size / 1e6:.1f} MB, with {reports} reports.")


if __name__ == "__main__":
    main()
