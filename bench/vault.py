"""'make bench': what the seal, the vault and the barrier cost, natively and in the guest."""

import argparse
import io
import json
import os
import re
import resource
import shutil
import subprocess
import time
from bisect import bisect_left
from collections.abc import Iterator
from contextlib import redirect_stdout
from functools import partial
from itertools import groupby
from pathlib import Path

import numpy as np

from ellipsis_audit.analysis.summary import summarise
from ellipsis_audit.auditlog.input._source import Source
from ellipsis_audit.auditlog.log import Log
from ellipsis_audit.auditlog.sealed import lines, verify
from ellipsis_audit.cli.templates import profile
from ellipsis_audit.cli.terminal import print_table
from ellipsis_audit.harness import session
from ellipsis_audit.harness.session import STAND_IN, Trial
from ellipsis_audit.vault.frames import Position
from ellipsis_audit.vm import qemu, rootfs
from ellipsis_audit.vm.cache import CHECKOUT, announced

from . import common, loads
from .plugged import RESTART, sealing_guest, stand_in_card
from .sealing import Board, Served, acknowledgements, streaming_guest, wait_until

FOLDER = CHECKOUT / "build/bench-vault"
SAMPLE = CHECKOUT / "tests/samples/arducopter/navio2-exact.log.zst"
BOARDS, FLEET_SECONDS = 100, 20
NATIVE_BYTES, SLOW_BYTES = 300 << 20, 200 << 20
_DEVIATING = loads.Load(iterations=1000, period_us=20_100, deviate=True)
_STAMP = re.compile(rb"msg=audit\((\d+\.\d+):")
_SEAL_NOW = b'type=KERNEL_OTHER msg=audit(1.000:1): op=ellipsis-intent ticket="1"\n'
_TURNS = 4
_UNPLUGGED = f"""for turn in $(seq {_TURNS}); do cat full.log; done >/tmp/long.log
    now() {{ echo "$1 $(cut -d' ' -f1 /proc/uptime | tr -d .)"; }}
    ellipsis-seal --root /tmp/root init >/dev/null 2>&1
    now began; ellipsis-seal --root /tmp/root </tmp/long.log; now ended"""

Row = tuple[str, float, float | None]
"""A measure, its figure, and the most that it should be."""


def _stamp(line: bytes) -> float:
    found = _STAMP.search(line)
    return float(found[1]) if found else 0


def _cpu_seconds(command: list[str], log: Path) -> float:
    def spent() -> float:
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    before = spent()
    with log.open("rb") as file:
        subprocess.run(command, stdin=file, stdout=subprocess.DEVNULL, check=True)
    return spent() - before


def _check_and_remove(board: Board, records: int) -> int:
    verdict = verify.verify(Source([board.log]), verify.read_keys([board.key]))
    assert verdict and verdict.intact and verdict.records == records
    shutil.rmtree(board.root)
    return records


def native(full: Path) -> Iterator[Row]:
    text, log, copy = full.read_bytes(), FOLDER / "long.log", FOLDER / "copy.log"
    turns = NATIVE_BYTES // len(text) + 1
    log.write_bytes(text * turns)
    board = Board(FOLDER / "native")
    sealing = _cpu_seconds(board.command, log)
    copying = _cpu_seconds(["dd", f"of={copy}", "bs=128k", "conv=fsync", "status=none"], log)
    records = _check_and_remove(board, text.count(b"\n") * turns)
    for path in (log, copy):
        path.unlink()
    yield "sealing natively, µs of CPU a record", 1e6 * sealing / records, 0.9
    yield "  as a ratio to copying the same log with dd", sealing / copying, None


def slow_card(full: Path) -> Iterator[Row]:
    """Fed through a pipe as fast as it takes, from its first seal to its exit."""
    text, journal = full.read_bytes(), FOLDER / "synced"
    turns = SLOW_BYTES // len(text) + 1
    for seconds in (0.1, 0.5):
        root = Board(FOLDER / "slow").root
        board = Board(root, env=stand_in_card(journal, SYNC_US=int(seconds * 1e6)))
        board.start()
        wait_until(partial(_has_sealed, board, board.key.stat().st_size))
        began = time.monotonic()
        for _ in range(turns):
            board.feed(text)
        board.stop()
        took, syncs = time.monotonic() - began, journal.read_text().count("\n")
        _check_and_remove(board, text.count(b"\n") * turns)
        journal.unlink()
        megabytes = len(text) * turns / 1e6
        yield (
            f"on a stand-in card whose syncs take {seconds} s, MB a second",
            megabytes / took,
            None,
        )
        yield "  MB for each sync", megabytes / syncs, None


def _delays(log: Path, trace: Path, marker: bytes, since: float = 0) -> list[float]:
    """Milliseconds from each such line's stamp to the acknowledgement that covers it."""
    acks, found = acknowledgements(trace), []
    ends = [ack.stored for ack in acks]
    for path in sorted(log.glob("segment-*")):
        offset = 0
        for line in path.read_bytes().splitlines(True):
            offset += len(line)
            if marker in line and _stamp(line) >= since:
                ack = acks[bisect_left(ends, Position(int(path.stem[8:]), offset))]
                found.append(1000 * (ack.time - _stamp(line)))
    return found


def _metered(name: str, mode: str, seconds: int) -> Trial:
    """The stand-in's steady flight, between two readings of the daemons' CPU times."""
    read = "; ".join(
        f'echo "{who}{{0}} $(/tmp/cpu-time $(pidof {program}))"'
        for who, program in (("auditd", "auditd"), ("sealer", "ellipsis-seal"))
    )
    size = 'echo "bytes{0} $(stat -c %s /var/log/audit/audit.log)"'
    clock = """echo "clock{0} $(cut -d' ' -f1 /proc/uptime | tr -d .)0000000\""""
    before, after = (f"{size}; {clock}; {read}".format(turn) for turn in (0, 1))
    flight = f"{STAND_IN} {(seconds + 2) * 400} & sleep 1; {before}; sleep {seconds}; {after}; wait"
    return Trial(name, flight, mode, "sealed.rules", "stand-in")


def _spent(name: str, what: str) -> int:
    told = session.audit_status(FOLDER, name)
    return told[f"{what}1"] - told[f"{what}0"]


def _share(name: str, of: str = "auditd") -> float:
    return _spent(name, "sealer") / _spent(name, of)


def _unplugged_share() -> float:
    """The same work on the same records, but read from a file and not from auditd's socket."""
    alone = session.audit_status(FOLDER, "unplugged")
    size = _TURNS * (FOLDER / "full.log").stat().st_size
    ours = (alone["ended"] - alone["began"]) * 1e7 / size
    return ours / (_spent("full", "auditd") / _spent("full", "bytes"))


def _run(machine: qemu.Machine, trials: list[Trial], start: str) -> None:
    if not (FOLDER / "stand-in").exists():
        learn = Trial("profile", f"{STAND_IN} 1600", "profile")
        session.run(loads.MACHINE, FOLDER, [learn], "auditctl -b 50000")
        with redirect_stdout(io.StringIO()):
            profile([FOLDER / "profile.log"], FOLDER / "stand-in")
    rules = (FOLDER / name for name in ("paper-arm64.rules", "seal.rules"))
    (FOLDER / "sealed.rules").write_bytes(b"".join(path.read_bytes() for path in rules))
    programs = rootfs.programs("bench/programs", machine.arch.triplet)
    shutil.copytree(programs, FOLDER / "bin", dirs_exist_ok=True)
    session.run(machine, FOLDER, trials, f"cp bin/* /tmp; {start}")


def cost() -> Iterator[Row]:
    machine, start = sealing_guest(loads.MACHINE, FOLDER)
    seals = "grep -h 'ellipsis=.seal' /var/log/ellipsis/segment-*"
    trials = [
        _metered("full", "off", 10),
        _metered("reduced", "exact", 10),
        Trial("unplugged", _UNPLUGGED, "off", "seal.rules", before=f"sleep 3; {seals} >seals"),
    ]
    _run(machine, trials, start)
    # A sealer that falls behind would look cheap.
    assert not re.search(rb" (missed|dropped)=", (FOLDER / "seals").read_bytes())
    yield "the sealer's CPU as a ratio to auditd's, logging in full", _share("full"), 0.10
    yield "  of which hashing, signing and writing", _unplugged_share(), None
    yield "  as a percentage of one core", 100 * _share("full", "clock"), None
    yield "  and auditd's", 100 * _share("full", "clock") / _share("full"), None
    yield "the same ratio in exact", _share("reduced"), None
    yield "  as a percentage of one core", 100 * _share("reduced", "clock"), None


def barrier(vault: Served) -> Iterator[Row]:
    def loop(name: str, load: loads.Load, before: str = "", after: str = "") -> Trial:
        templates = loads.templates(FOLDER, load)
        return Trial(name, load.command, "exact", "sealed.rules", templates, False, before, after)

    machine, start = streaming_guest(loads.MACHINE, vault, FOLDER)
    collect = "sleep 2; auditctl --ellipsis-barrier off; cp -r /tmp/trace /var/log/ellipsis ."
    steady = loads.Load(iterations=1000)
    trials = [
        _metered("streaming", "exact", 10),
        loop("armed", steady, "arm default"),
        loop("deviating", _DEVIATING, after=f"{collect}; rm /etc/audit/plugins.d/*; {RESTART}"),
        loop("alone", steady),
    ]
    _run(machine, trials, start)

    yield (
        "the sealer's CPU in exact with a vault, as a ratio to auditd's",
        _share("streaming"),
        None,
    )
    yield "  as a percentage of one core", 100 * _share("streaming", "clock"), None
    began = _stamp((FOLDER / "deviating.log").read_bytes())
    delays = _delays(FOLDER / "ellipsis", FOLDER / "trace", b'reason="argument"', began)
    assert len(delays) >= _DEVIATING.iterations
    yield "from a deviation to the vault's acknowledgement, median ms", np.median(delays), None
    yield "  99th percentile", np.percentile(delays, 99), 15
    # This guest sleeps by the host's clock, so a deadline that it misses says nothing of it.
    armed, alone = (session.audit_status(FOLDER, name) for name in ("armed", "alone"))
    assert b'state="armed"' in (FOLDER / "armed.log").read_bytes()
    assert (
        summarise(Log([FOLDER / "armed.log"])).reduced_events
        > 0.9 * steady.iterations * steady.calls
    )
    yield (
        "a held call, sealed and armed, as a ratio to without",
        armed["mean"] / alone["mean"],
        1.01,
    )


def _seconds_of(log: Path) -> list[bytes]:
    """A log, cut where its time first passes each whole second."""
    latest = 0

    def second(line: bytes) -> int:
        nonlocal latest
        latest = max(latest, int(_stamp(line)))
        return latest

    return [b"".join(part) for _, part in groupby(log.read_bytes().splitlines(True), second)]


def _link(vault: Served, log: Path) -> Iterator[Row]:
    seconds = _seconds_of(common.unpack(log, FOLDER / "arducopter.log"))
    board, sent = Board(FOLDER / "arducopter"), []
    board.enrol(vault, "arducopter")
    board.start()
    wait_until(lambda: board.acknowledged().offset)
    for text in seconds:
        goal = sum(path.stat().st_size for path in board.segments()) + len(text) + len(_SEAL_NOW)
        board.feed(text + _SEAL_NOW)
        wait_until(partial(_has_sealed, board, goal))
        board.deliver()
        sent.append(acknowledgements(board.trace)[-1].sent)
    board.stop()
    yield "ArduCopter in exact, median bytes a second of log", np.median([*map(len, seconds)]), None
    yield "  on the link, with seals and TLS", np.median(np.diff(sent)), 5000


def _has_sealed(board: Board, size: int) -> bool:
    return sum(path.stat().st_size for path in board.segments()) > size


def _fleet(vault: Served) -> Iterator[Row]:
    seconds = _seconds_of(FOLDER / "reduced.log")[2:-2]
    boards = [Board(FOLDER / f"fleet/{number}") for number in range(BOARDS)]
    for number, board in enumerate(boards):
        board.enrol(vault, f"board{number}")
    for board in boards:
        board.start()
        time.sleep(1 / BOARDS)

    def vault_cpu() -> float:
        fields = Path(f"/proc/{vault.process.pid}/stat").read_text().split()
        return (int(fields[13]) + int(fields[14])) / os.sysconf("SC_CLK_TCK")

    began, spent, since = time.monotonic(), vault_cpu(), time.time()
    for turn in range(FLEET_SECONDS * BOARDS):
        time.sleep(max(0, began + turn / BOARDS - time.monotonic()))
        boards[turn % BOARDS].feed(seconds[turn // BOARDS % len(seconds)])
    load = (vault_cpu() - spent) / (time.monotonic() - began)
    status = Path(f"/proc/{vault.process.pid}/status").read_text()
    delays = []
    for board in boards:
        board.stop()
        delays += _delays(board.log, board.trace, lines.PREFIX, since)
    listed = vault.boards()
    for number, board in enumerate(boards):
        own = b"".join(path.read_bytes() for path in board.segments())
        assert vault.text(f"board{number}").endswith(own) and not listed[f"board{number}"]["alarms"]
    shutil.rmtree(FOLDER / "fleet")
    yield f"a vault with {BOARDS} boards, share of one core", load, None
    yield "  peak MB", int(status.partition("VmHWM:")[2].split()[0]) / 1024, None
    yield (
        "  from a seal to its acknowledgement, 99th percentile ms",
        np.percentile(delays, 99),
        None,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("log", nargs="?", type=Path, default=SAMPLE, help="ArduCopter's, in exact")
    options = parser.parse_args()
    shutil.rmtree(FOLDER, ignore_errors=True)
    FOLDER.mkdir(parents=True)
    vault, full = Served(FOLDER / "vault"), FOLDER / "full.log"
    try:
        with announced("measuring the seal and the vault"):
            rows = [*cost(), *barrier(vault), *native(full), *slow_card(full)]
            rows += [*_link(vault, options.log), *_fleet(vault)]
    finally:
        vault.stop()

    print("Rows before the native one are emulated. The vault is on this machine's loopback.\n")
    print_table(
        ["measure", "figure", "target", "met"],
        (
            [measure, f"{figure:,.3f}", most, most and ("yes" if figure <= most else "NO")]
            for measure, figure, most in rows
        ),
    )
    (FOLDER / "results.json").write_text(json.dumps(rows, indent=2))


if __name__ == "__main__":
    main()
