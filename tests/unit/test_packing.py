"""`reduce --pack all`: lossless, never expected, and the same answers as the full log."""

import json
import random
import re
from dataclasses import replace
from pathlib import Path

import pytest

from support import cli, made_up, raw
from support.made_up import MS, Call, MadeUp, read, write

SAMPLES = Path(__file__).parent.parent / "samples"
SAME = """
    SELECT * EXCLUDE (event, serial, seq, file, line, opened_file, opened_line, reconstructed,
                      records, time_mark, a0_mark, a1_mark, a2_mark, a3_mark, exit_mark, path_mark,
                      process),
           replace(path_mark, 'carried', 'observed')
    FROM events ORDER BY ALL"""


def pack(full, *options):
    out = full.with_name("packed.log")
    cli.ellipsis("reduce", full, "--pack", "all", "-o", out, *options)
    assert " 0 within bounds" in cli.ellipsis("diff", full, out).out
    return out


def ask(log, query=SAME):
    return cli.ellipsis("query", log, query, "--format", "csv").out.splitlines()


def opening(path, descriptor=3):
    return Call("openat", -100, 0x7F00, 1, exit=descriptor, path=path)


@pytest.mark.parametrize("kernel", ["profile", "precise", "stock"])
def test_a_flight_packs_with_no_template_and_every_column_comes_back(tmp_path, kernel):
    full = made_up.flight(kernel=kernel, sleeps=True).save(tmp_path / "full.log")
    packed = pack(full)
    found = cli.summary(packed)
    assert found["packed_events"] > 0.9 * found["events"]
    assert found["expected_events"] == found["lost_events"] == found["runs"] == 0
    assert found["bytes"] < 0.12 * full.stat().st_size
    assert ask(packed) == ask(full)
    assert cli.edges(packed) == cli.edges(full)


@pytest.mark.parametrize("seed", range(4))
def test_any_calls_come_back_to_the_nanosecond(tmp_path, seed):
    chance, log = random.Random(seed), MadeUp()
    thread = log.thread()

    def word():
        return chance.getrandbits(chance.choice((1, 2, 12, 63)))

    for _ in range(600):
        calls = [
            Call(
                chance.choice(("futex", "futex", "write", "sendto")),
                *(chance.randrange(4 + 60 * seed), word(), word(), word()),
                exit=chance.choice((word(), -11)),
                address=chance.choice(("", "02" * 128, f"0200{chance.randrange(12):04X}")),
                key=chance.choice((None, "flight", "k " * 128)),
                gap=chance.choice((1, MS, chance.randrange(1, 5 * MS))),
            )
            for _ in range(chance.randrange(1, 9))
        ]
        thread.iterate(calls)
    packed = pack(log.save(tmp_path / "full.log"), "--max-age", 60000)
    assert cli.summary(packed)["packed_events"] > 900
    assert 4500 < max(map(len, packed.read_text().splitlines())) < 7500
    query = "SELECT time_ns, pause FROM events"
    assert ask(packed, query) == ask(tmp_path / "full.log", query)


def test_the_first_events_of_each_kind_stay_verbatim(tmp_path):
    log = MadeUp()
    thread = log.thread().iterate([opening("log"), write(3)]).iterate([write(3)], 100)
    thread.iterate([Call("close", 3), opening("motor")])
    peers = [Call("sendto", 5, address=f"0200000{n}") for n in (1, 2)]
    requests = [Call("ioctl", 6, request) for request in (7, 8)]
    thread.iterate([write(3, 9), write(4), write(4, exit=-11), *peers, *requests], 50)
    thread.iterate([Call("mmap")], 20)
    packed = pack(log.save(tmp_path / "full.log"))

    def verbatim(**fields):
        return len(raw.records(packed, "SYSCALL", **fields))

    assert verbatim(a0="3", a2="9") == verbatim(a0="4", exit="4") == verbatim(exit="-11") == 3
    assert verbatim(a0="5") == verbatim(a0="6") == 6
    assert verbatim(syscall="222") == 20
    assert cli.stock("ausearch", "-if", packed, "--exit", "9", "--raw").count("SYSCALL") == 3


def test_only_a_busy_thread_is_bound_and_a_pause_shows_across_its_bindings(tmp_path):
    log = MadeUp()
    log.thread("slow", 702).iterate([read(6)], 40, period=500 * MS)
    loop = log.thread().iterate([write(3)], 100)
    loop.now += 12_000 * MS
    loop.iterate([write(3)], 100)
    log.thread("steady", 701).iterate([read(6)] * 10, 1500)
    full = log.save(tmp_path / "full.log")
    packed = pack(full)
    assert [thread["comm"] for thread in cli.bound_threads(packed)].count("loop") == 2
    assert "slow" not in {thread["comm"] for thread in cli.bound_threads(packed)}
    assert ask(packed) == ask(full)


def test_each_pack_decodes_alone_and_a_damaged_one_costs_only_its_events(tmp_path):
    packed = pack(made_up.flight().save(tmp_path / "full.log"))
    whole, lines = cli.summary(packed), packed.read_text().splitlines(keepends=True)
    packs = [line for line in lines if 'ellipsis="pack"' in line]
    count = int(re.search(r'events="(\d+)"', packs[2])[1])
    (tmp_path / "one.log").write_text(packs[2])
    assert [event["exe"] for event in cli.events(tmp_path / "one.log")] == [made_up.EXE] * count

    for old, new, cause in (
        ('"v2.A', '"v2.B', "checksum"),
        ('"v2.', '"v9.', "later version"),
        (' key1="flight"', "", "lacks a key"),
        (' exe="/opt/kite/hoverd"', "", "exe is missing"),
    ):
        packed.write_text("".join(lines).replace(packs[2], packs[2].replace(old, new)))
        found = cli.summary(packed)
        assert (found["events"], found["lost_events"]) == (whole["events"] - count, count)
        assert cause in found["problems"][0]


@pytest.mark.parametrize("kernel", ["profile", "precise"])
def test_a_loss_stays_where_it_was_and_is_no_pause(tmp_path, kernel):
    lines = made_up.flight(kernel=kernel).text().splitlines(keepends=True)
    full = tmp_path / "full.log"
    full.write_text("".join(line for line in lines if not re.search(r":[45]\d\d\)", line)))
    packed = pack(full)
    assert cli.summary(packed)["lost_events"] == cli.summary(full)["lost_events"] == 200
    assert ask(packed) == ask(full)


def test_a_log_that_begins_in_mid_boot_still_does_and_its_next_boot_is_another(tmp_path):
    lines = made_up.flight().text().splitlines(keepends=True)
    full = tmp_path / "full.log"
    full.write_text("".join(lines[1000:] + lines))
    query = "SELECT boot, kind, first, last FROM gaps WHERE counted_in = 'serials'"
    packed = pack(full)
    assert ask(packed, query) == ask(full, query) != ask(full, f"{query} LIMIT 0")
    assert len(cli.summary(packed)["boots"]) == 2


def test_serials_start_again_past_32_bits(tmp_path):
    text = made_up.flight().text()
    full = tmp_path / "full.log"
    full.write_text(re.sub(r":(\d+)\)", lambda it: f":{(int(it[1]) - 20) % 2**32})", text))
    found = cli.summary(pack(full))
    assert (len(found["boots"]), found["unparsed_lines"], found["lost_events"]) == (1, 0, 0)


@pytest.fixture
def deviating(tmp_path):
    """A loop that stops fitting its template, and once does something else as well."""
    log = MadeUp()
    loop = log.thread().iterate([write(3), write(4)], 50)
    for count in range(10, 210):
        loop.iterate([write(3), write(4, count), *[write(9)] * (count == 150)])
    loop.iterate([write(3), write(4)], 50)
    (tmp_path / "loop.tpl").write_text(made_up.template("write a0=3\nlog: write a0=4 a2=4"))
    return log.save(tmp_path / "full.log"), tmp_path / "loop.tpl"


def test_deviations_that_repeat_are_packed_and_are_still_deviations(deviating, tmp_path):
    full, template = deviating
    packed, plain = pack(full, "-t", template), tmp_path / "plain.log"
    cli.ellipsis("reduce", full, "-t", template, "-o", plain)
    assert len(raw.ours(packed, "deviation", reason="argument")) == 3
    assert len(raw.records(packed, "SYSCALL", a0="9")) == 1
    assert packed.stat().st_size < 0.1 * plain.stat().st_size
    assert cli.summary(packed)["deviations"]["argument"] == 200
    for query in (
        "SELECT seq, expected, deviation FROM events ORDER BY seq",
        "SELECT * EXCLUDE (file, line) FROM deviations ORDER BY first",
    ):
        assert ask(packed, query) == ask(plain, query)
    patches = (cli.ellipsis("profile", log, "--update", template).out for log in (packed, plain))
    assert len(set(patches)) == 1


def test_a_deviation_that_never_ends_is_packed_once_no_iteration_could_be_so_long(tmp_path):
    log = MadeUp()
    log.thread().iterate([write(4)] * 5000, 1)
    (tmp_path / "loop.tpl").write_text(made_up.template("write a0=3"))
    packed = pack(log.save(tmp_path / "full.log"), "-t", tmp_path / "loop.tpl")
    assert len(raw.records(packed, "SYSCALL", a0="4")) == 4096
    found = cli.summary(packed)
    assert (found["packed_events"], found["expected_events"]) == (5000 - 4096, 0)


def test_a_pack_ends_at_its_limit_of_deviations(tmp_path):
    log = MadeUp()
    log.thread().iterate([write(4)], 1200)
    (tmp_path / "loop.tpl").write_text(made_up.template("write a0=3"))
    packed = pack(log.save(tmp_path / "full.log"), "-t", tmp_path / "loop.tpl", "--max-age", 60000)
    assert [record["events"] for record in raw.ours(packed, "pack")] == ["512", "512", "172"]
    assert sum(cli.summary(packed)["deviations"].values()) == 1200


@pytest.mark.parametrize("options", [(), ("--pid", 700)])
def test_reconstructing_makes_no_packed_event_expected(deviating, tmp_path, options):
    full, template = deviating
    back = tmp_path / "back.log"
    for templates in ((), ("-t", template)):
        packed = pack(full, *templates)
        cli.ellipsis("reconstruct", packed, "--format", "audit", "-o", back, *options)
        query = "SELECT seq, expected FROM events WHERE reconstructed ORDER BY seq"
        assert ask(back, query) == ask(packed, query)
        assert cli.ellipsis("diff", full, back).out.startswith("No difference")


def test_a_change_of_identity_begins_a_new_pack_and_new_kinds(tmp_path):
    log = MadeUp()
    thread = log.thread().iterate([write(3)], 60)
    thread.uid = 7
    thread.iterate([write(3)], 60).iterate([replace(write(3), key="other")], 60)
    packed = pack(log.save(tmp_path / "full.log"))
    assert len(raw.records(packed, "SYSCALL", uid="7")) == 2 * (1 + 3)


def test_the_profiler_learns_the_same_from_a_packed_log(tmp_path):
    full = made_up.flight().save(tmp_path / "full.log")
    learned = []
    for log in (full, pack(full)):
        report = json.loads(cli.ellipsis("profile", log, "-o", tmp_path / log.stem, "--json").out)
        texts = [path.read_text() for path in sorted((tmp_path / log.stem).iterdir())]
        learned.append((texts, [thread["iterations"] for thread in report]))
    assert learned[0] == learned[1]


def test_what_ausearch_interprets_still_unpacks(tmp_path):
    packed = pack(made_up.flight().save(tmp_path / "full.log"))
    (tmp_path / "told.txt").write_text(cli.stock("ausearch", "-if", packed, "-i"))
    query = "SELECT pid, comm, a0, a2, key FROM events WHERE reconstructed ORDER BY ALL"
    assert ask(tmp_path / "told.txt", query) == ask(packed, query)


def test_without_packing_templates_are_needed(tmp_path):
    full = made_up.flight().save(tmp_path / "full.log")
    assert "--pack all" in cli.ellipsis("reduce", full, "-o", tmp_path / "out", status=2).err
    assert not (tmp_path / "out").exists()


def test_a_log_of_version_2_opens_whole():
    verdict = cli.ellipsis("diff", SAMPLES / "v1/sitl-full.log.zst", SAMPLES / "v2/sitl.log.zst")
    assert "2,935 events. 2,810 were reconstructed: 2,810 exactly" in verdict.out
