"""Version 1 of the codec is frozen: these events pack to the bytes that the release made of them.

The samples are the release's `ellipsis reduce` of `calls()` and `TEMPLATE`. Never write them anew.
"""

import hashlib
from itertools import count
from pathlib import Path

import pytest

from ellipsis_audit.auditlog.input._files import read_whole
from support import cli, made_up, raw
from support.made_up import MS, Call, MadeUp, read, write

V1 = Path(__file__).parent.parent / "samples/v1"
MODES = ("match", "hp", "exact")
TEMPLATE = made_up.template("""start -> motor
motor: write a0=3 a2=7 exit=7
log: write a0=4 times=1..4 -> log sense send shut end
sense: read a0=5 -> send peer end
send: sendto a0=6 addr=* -> end
peer: sendto a0=7 addr=020004D27F0000010000000000000000 -> end
shut: close full -> end
""")


def calls():
    """They take each edge, have values of every length, and are enough to fill a run."""
    digests = (hashlib.sha256(b"%d" % n).digest() for n in count())

    def number(bits):
        return int.from_bytes(next(digests)) % (1 << bits)

    for index in range(400):
        key = ("flight", "second", None)[index // 3 % 3]
        size = 1 + number(index % 12)
        logs = [write(4, size, exit=(size, size, 1, -11)[index % 4], gap=1000 + number(19))]
        wide = Call("read", 5, number(index % 65), number(40), number(64), number(20), key=key)
        send = Call("sendto", 6, exit=8, address=next(digests).hex().upper() * (index // 14 % 5))
        peer = Call("sendto", 7, exit=-111, address="020004D27F0000010000000000000000")
        ends = [], [wide], [wide, send], [send], [read(5), peer], [Call("close", 9)], [wide]
        yield [write(3, 7), *logs * (1 + number(2)), *ends[index % 7 if index < 330 else 0]]


def flight():
    log = MadeUp()
    loop = log.thread()
    for index, iteration in enumerate(calls()):
        loop.iterate(iteration, period=(10 if index % 50 else 700) * MS)
    return log


def sample(folder, mode):
    path = folder / "released.log"
    path.write_bytes(read_whole(V1 / f"codec-{mode}.log.zst", 1 << 20))
    return path


def runs(log):
    return [record.body for record in raw.ours(log, "run")]


@pytest.mark.parametrize("mode", MODES)
def test_the_events_pack_to_the_released_bytes(tmp_path, mode):
    (tmp_path / "loop.tpl").write_text(TEMPLATE)
    options = "-t", tmp_path / "loop.tpl", "--mode", mode, "--max-age", 60000
    cli.ellipsis("reduce", flight().save(tmp_path / "full.log"), *options, "-o", tmp_path / "out")
    released = runs(sample(tmp_path, mode))
    assert runs(tmp_path / "out") == released
    assert len(released) == {"match": 397, "hp": 3, "exact": 4}[mode]


@pytest.mark.parametrize("mode", MODES)
def test_the_released_bytes_unpack_to_the_events(tmp_path, mode):
    truth = cli.events(flight().save(tmp_path / "full.log"))
    events = cli.events(V1 / f"codec-{mode}.log.zst")
    fields = ["seq", "syscall", "a0", "success", "key", "path"]
    fields += ["a1", "a2", "a3", "exit"] if mode == "exact" else []
    assert [[e[f] for f in fields] for e in events] == [[e[f] for f in fields] for e in truth]
    assert sum(event["reconstructed"] for event in events) > 0.9 * len(truth)
    said = cli.ellipsis("diff", tmp_path / "full.log", V1 / f"codec-{mode}.log.zst").out
    assert said.startswith(f"No difference in {len(truth):,} events")


@pytest.mark.parametrize(
    ("prefix", "cause"),
    [
        ("v2.", "its template's version"),
        ("v3.", "a later version"),
        ("v10.", "a later version"),
        ("v1", "packed field is missing"),
    ],
)
def test_the_prefix_chooses_the_model(tmp_path, prefix, cause):
    log = sample(tmp_path, "hp")
    last = raw.ours(log, "run")[-1]
    log.write_text(log.read_text().replace(last.body, last.body.replace('"v1.', f'"{prefix}')))
    [problem] = cli.summary(log)["problems"]
    assert cause in str(problem)
