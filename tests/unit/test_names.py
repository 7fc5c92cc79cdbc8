"""Templates of version 2 at the desk: their text and patterns, and what `reduce` does."""

import base64
import fnmatch
import random
from pathlib import Path

import pytest

from ellipsis_audit.auditlog.input._files import read_whole
from ellipsis_audit.core import native
from ellipsis_audit.core.compiler import _printer
from ellipsis_audit.core.errors import InputError
from ellipsis_audit.core.template import Compiled
from support import cli, made_up, raw
from support.made_up import MS, Call, MadeUp, read, write

V3 = Path(__file__).parent.parent / "samples/v3"
MODES = ("match", "hp", "exact")
PWM = "/sys/class/pwm/pwmchip0/pwm0/duty_cycle"
GCS = "0200{:04X}C000020A0000000000000000"
BODY = f"""motor: write file={PWM} a2=7
log: write file="/srv/my logs/*.BIN" times=0..3
gcs: sendto file=udp addr=192.0.2.10:* -> end open
open: openat file=/etc/gain* -> look
look: read file=/etc/gain*
shut: close file=/etc/gain*"""


def template(body):
    return made_up.template(body).replace("template 1", "template 2")


def compiled(body):
    return Compiled.from_text(template(body).encode())


def opening(path, descriptor, inode, flags=0):
    return Call("openat", -100, 0x7F00, flags, exit=descriptor, path=path, inode=inode)


def flight(shift=0, meddle=lambda index: [], iterations=120):
    motor, log, gcs, spare = range(3 + shift, 7 + shift)
    made = MadeUp()
    loop = made.thread()
    start = [opening(PWM, motor, 10, 1), opening("/srv/my logs/00000042.BIN", log, 11, 0o101)]
    loop.iterate([*start, Call("socket", 2, 2, exit=gcs)])
    for index in range(iterations):
        calls = [*meddle(index), write(motor, 7, gap=9000 + index % 7 * 1000)]
        calls += [write(log, 100 + index)] * (index % 3)
        calls.append(Call("sendto", gcs, 0x7F10, 9, exit=9, address=GCS.format(40000 + index // 9)))
        if index % 2:
            name = f"/etc/gain{index % 3}"
            calls += [
                opening(name, spare, 20 + index % 3),
                read(spare),
                Call("close", spare, index),
            ]
        loop.iterate(calls)
    return made


def reduced(folder, made, *options, body=BODY):
    (folder / "loop.tpl").write_text(template(body))
    full, out = made.save(folder / "full.log"), folder / "reduced.log"
    cli.ellipsis("reduce", full, "-t", folder / "loop.tpl", "-o", out, *options)
    assert cli.ellipsis("diff", full, out).out.startswith("No difference")
    return out


def deviations(log):
    return [it for it in raw.ours(log, "deviation") if it["reason"] not in ("bind", "unbind")]


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("shift", [0, 1, 200])
def test_the_numbers_of_descriptors_do_not_matter(tmp_path, mode, shift):
    log = reduced(tmp_path, flight(shift), "--mode", mode)
    assert deviations(log) == []
    assert len(raw.records(log, "SYSCALL")) < 14


@pytest.mark.parametrize("mode", MODES)
def test_runs_alone_name_their_files_and_give_back_each_open_whole(tmp_path, mode):
    log = reduced(tmp_path, flight(), "--mode", mode)
    log.write_text("".join(line for line in log.open() if ' ellipsis="' in line))
    events = cli.events(log)
    assert {event["path"] for event in events if event["syscall"] == "write"} == {
        *(PWM, "/srv/my logs/00000042.BIN")
    }
    again = tmp_path / "again.log"
    again.write_text(cli.ellipsis("reconstruct", log).out)
    paths = [record.body for record in raw.records(again, "PATH")]
    assert paths == [record.body for record in raw.records(tmp_path / "full.log", "PATH")][2:-1]
    assert [it["path"] for it in cli.events(again)] == [it["path"] for it in events]


@pytest.mark.parametrize(
    ("calls", "field", "seen"),
    [
        ([Call("close", 3), opening("/tmp/x", 3, 99, 1)], "name", "/tmp/x"),
        ([Call("close", 3), opening(PWM + ".old", 3, 10, 1)], "name", PWM + ".old"),
    ],
)
def test_another_file_under_the_number_deviates(tmp_path, calls, field, seen):
    found = deviations(reduced(tmp_path, flight(meddle=lambda index: calls * (index == 100))))[1:]
    assert len(found) == 19
    assert all(it.has(reason="file", step="motor", field=field, seen=seen) for it in found)


@pytest.mark.parametrize(("word", "count"), [("", 20), (" replaceable", 0)])
def test_another_file_under_the_name_deviates_unless_it_may(tmp_path, word, count):
    made = MadeUp()
    loop = made.thread()
    for inode in [7] * 20 + [8] * 20 + [7] * 20:
        loop.iterate([opening("/etc/gain", 3, inode), Call("close", 3)])
    body = f"openat file=/etc/gain{word}\nclose file=/etc/gain{word}"
    found = deviations(reduced(tmp_path, made, body=body))
    assert [it["field"] for it in found] == ["instance"] * count


@pytest.mark.parametrize("flags", [0o100, 0o1000, 0o20200000])
def test_an_open_that_creates_or_truncates_is_logged_in_full(tmp_path, flags):
    made = MadeUp()
    made.thread().iterate([opening("/etc/gain", 3, 7, flags), Call("close", 3)], 20)
    log = reduced(tmp_path, made, "--pack", "all", body="openat file=/etc/*\nclose file=/etc/*")
    assert len(raw.records(log, "SYSCALL")) == 40
    assert {it["reason"] for it in deviations(log)} == {"records"}


def test_a_step_holds_on_to_its_descriptors(tmp_path):
    made = MadeUp()
    loop = made.thread()
    loop.iterate([Call("socket", 2, 2, exit=number) for number in (3, 4, 5)])
    for number in [3, 4] * 5 + [5] + [3, 4] * 5 + [5, 4] * 5:
        loop.iterate([write(number)])
    found = deviations(reduced(tmp_path, made, body="write file=socket descriptors=2"))
    assert [(it["field"], it["descriptor"]) for it in found] == [("descriptor", "5")] * 2


def test_more_files_than_are_remembered_lose_nothing(tmp_path):
    made = MadeUp()
    loop = made.thread()
    for count in (1, 100, 100, 100, 300, 100, 1):
        names = [f"/etc/{'long' * 50}{loop.seq}-{index}" for index in range(count)]
        pairs = [
            (opening(name, 3, index + 1), Call("close", 3)) for index, name in enumerate(names)
        ]
        loop.iterate([call for pair in pairs for call in pair])
    body = "a: openat file=/etc/* times=1..999 -> b\nb: close file=/etc/* times=1..999 -> a end"
    assert [it["reason"] for it in deviations(reduced(tmp_path, made, body=body))] == ["overflow"]


def test_a_boundary_has_conditions(tmp_path):
    made = MadeUp(kernel="precise")
    loop = made.thread()
    loop.iterate([opening("/dev/ttyS0", 3, 1), opening("/dev/imu", 4, 2)])
    loop.iterate([read(3), read(4), read(4), read(3, 1)], 30)
    steps = "read file=/dev/ttyS0 a2=8\nread file=/dev/imu times=2\nread file=/dev/ttyS0 a2=1"
    log = reduced(tmp_path, made, body=f"boundary read file=/dev/tty* a2=2..\n{steps}")
    assert deviations(log) == []
    assert cli.summary(log)["expected_events"] == 29 * 4


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize(("step", "count"), [(-3 * MS, 0), (-30 * MS, 1)])
def test_a_nudge_of_the_clock_is_no_deviation(tmp_path, mode, step, count):
    made = MadeUp()
    loop = made.thread().iterate([write(3)] * 2, 20)
    before = made.text()
    loop.now += step
    made.events.clear()
    loop.call(write(3))
    loop.iterate([write(3)] * 2, 20)
    made.first_serial = 41
    after = made.text()
    made.text = lambda: before + after
    found = deviations(reduced(tmp_path, made, "--mode", mode, body="write times=2..3"))
    assert [it["reason"] for it in found] == ["clock"] * count


@pytest.mark.parametrize(
    ("pattern", "name", "matches"),
    [
        ("/a/*.BIN", "/a/1.BIN", True),
        ("/a/*.BIN", "/a/b/1.BIN", False),
        ("/a/*", "/a/b (tmpfs:/)", False),
        ("/sys/class/pwm/*/enable", "/sys/devices/platform/rcio/pwm/pwm0/enable", True),
        ("/sys/class/pwm/*/enable", "/sys/devices/platform/notpwm/pwm0/enable", False),
        ("/sys/class/pwm/*/enable", "/tmp/sys/devices/pwm/pwm0/enable", False),
        ("/sys/class/pwm/*", "/sys/devices/a (ext4:/pwm/b)", False),
        ("socket", "udp", True),
        ("socket", "pipe", False),
        ("udp", "tcp", False),
        ("anonymous", "timerfd", True),
        ("anonymous", "/dev/null", False),
    ],
)
def test_what_a_pattern_matches(pattern, name, matches):
    assert native.name_matches(pattern.encode(), name.encode()) == matches


def random_path(chance, letters):
    parts = ("".join(chance.choices(letters, k=chance.randint(1, 3))) for _ in range(2))
    return "/" + "/".join(parts)


def fits(pattern, name):
    return all(map(fnmatch.fnmatchcase, name.split("/"), pattern.split("/")))


@pytest.mark.parametrize(
    ("in_pattern", "in_name", "is_one_place"),
    [
        ("/srv/flight/logs", "/srv/flight/logs", True),
        ("/srv/flight/logs", "/srv/flight/more/logs", False),
        ("/sys/class", "/sys/class", True),
        ("/sys/class", "/sys/devices/platform/rcio", True),
        ("/sys/class", "", False),
    ],
)
def test_long_patterns_agree_with_fnmatch(in_pattern, in_name, is_one_place):
    chance, fitting = random.Random(2), 0
    for _ in range(1500):
        pattern, name = random_path(chance, "ab*"), random_path(chance, "ab")
        found = native.name_matches((in_pattern + pattern).encode(), (in_name + name).encode())
        assert found == (is_one_place and fits(pattern, name))
        fitting += fits(pattern, name)
    assert fitting > 100


def test_patterns_agree_with_fnmatch_and_two_that_share_a_name_are_ambiguous():
    chance, shared = random.Random(1), 0
    for _ in range(1500):
        first, second, name = (random_path(chance, it) for it in ("ab**", "ab**", "ab"))
        assert native.name_matches(first.encode(), name.encode()) == fits(first, name)
        if fits(first, name) and fits(second, name):
            shared += 1
            with pytest.raises(InputError, match="ambiguous"):
                compiled(f"read file={first} times=0..2\nread file={second}")
    assert shared > 30
    compiled("read file=/a/*.x times=0..2\nread file=/a/*.y")


def test_printing_keeps_all_that_version_2_adds():
    head = 'container "/srv/my box"\nboundary futex\nBOUNDARY read FILE=TimerFD ppoll a1=3\n'
    more = "\nrecvfrom file=anonymous descriptors=2 addr=[2001:db8::1]:53 replaceable"
    first = compiled(head + BODY + more)
    assert Compiled.from_text(_printer.text(first.template).encode()).table == first.table
    assert (first.template.container, len(first.template.conditions)) == (b"/srv/my box", 2)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("write file=motor", "neither an absolute path nor a kind"),
        ("write file=/a/../b", "no file's path"),
        ("write file= a2=1", "needs a value"),
        ("write file=/a file=/b", "given twice"),
        ("write file=/" + "a" * 255, "longer than 255"),
        ("futex file=/a", "is for an open, or a call on a descriptor"),
        ("openat file=*", "only if it names its file"),
        ("unlinkat", "never reduced"),
        ("write descriptors=5", "1 to 4"),
        ("sendto addr=192.0.2.1:0", "192.0.2.1:14550"),
        ("sendto addr=:", "192.0.2.1:14550"),
        ("sendto addr=gcs.example:14550", "192.0.2.1:14550"),
        ("boundary read exit=8", "judged as it begins"),
        ("container docker", "a path as the log has it"),
    ],
)
def test_a_mistake_is_named_with_its_line(line, cause):
    with pytest.raises(InputError, match=f":6: .*{cause}"):
        compiled(line)


@pytest.mark.parametrize(
    "line", ["write file=/a", "write descriptors=1", "write replaceable", "container *"]
)
def test_version_1_has_none_of_it(line):
    with pytest.raises(InputError, match="needs 'ellipsis-template 2'"):
        Compiled.from_text(made_up.template(line).encode())


def packed_fields(log):
    return [it["packed"] for it in raw.records(log, "KERNEL_OTHER") if "packed" in it.fields]


@pytest.mark.parametrize("name", [*MODES, "packed"])
def test_the_models_of_version_2_keep_to_their_samples(tmp_path, name):
    """Never write the samples anew."""
    options = ("--pack", "all") if name == "packed" else ("--mode", name)
    log = reduced(tmp_path, flight(), *options, body=BODY.replace("a2=7", "a2=8", name == "packed"))
    sample = tmp_path / "sample.log"
    sample.write_bytes(read_whole(V3 / f"codec-{name}.log.zst", 1 << 20))
    assert packed_fields(log) == packed_fields(sample)
    assert sum(len(base64.urlsafe_b64decode(it[3:] + "==")) for it in packed_fields(log)) > 900
    assert cli.ellipsis("diff", tmp_path / "full.log", sample).out.startswith("No difference")
