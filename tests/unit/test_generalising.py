"""A template holds at the next start, and still keeps its grip on the motors."""

import json
import random

import pytest

from ellipsis_audit.core.template import Window
from ellipsis_audit.profiler import _patterns
from support import cli
from support.learning import PWM, TIMER, UDP, Bench, inet, send, start
from support.made_up import MS, Call, opening, read, write

MOTORS = PWM.format(0), PWM.format(1)
DRIVE = [write(3, 7), write(4, 7)]


@pytest.fixture
def bench(tmp_path):
    return Bench(tmp_path)


def test_no_descriptor_is_pinned_anywhere(bench):
    def flight(n):
        wait = Call("pselect6", n + 3, exit=1)
        watch = Call("epoll_ctl", n + 2, 3, n + 1)
        peek = [opening("/proc/loadavg", n + 3, 0), read(n + 3, 99, exit=20), Call("close", n + 3)]
        thread = start(MOTORS[0], UDP, TIMER, first=n)
        return thread.iterate([write(n, 7), send(n + 1), read(n + 2), wait, watch, *peek], 50)

    bench.learn(flight(3))
    assert "cannot name" not in bench.said
    assert bench.deviations(flight(9)) == {}
    assert "full" not in bench.text
    assert "read file=timerfd descriptors=1 a2=8 exit=8" in bench.calls


@pytest.mark.parametrize("motors", [MOTORS, ("/run/esc/100", "/run/esc/101"), ("/dev/a", "/dev/b")])
@pytest.mark.parametrize(
    ("calls", "period", "reason"),
    [
        (DRIVE[::-1], 10, "missing"),
        (DRIVE[:1], 10, "missing"),
        ([*DRIVE, DRIVE[1]], 10, "extra"),
        ([DRIVE[0], write(5, 7)], 10, "file"),
        ([DRIVE[0], write(4, 8)], 10, "argument"),
        ([DRIVE[0], write(4, 6)], 10, "argument"),
        ([DRIVE[0], write(4, 7, gap=MS)], 10, "slow"),
        (DRIVE, 30, "late"),
    ],
)
def test_the_motors_get_no_room(bench, motors, calls, period, reason):
    bench.learn(start(*motors).iterate(DRIVE, 50))
    thread = start(*motors, motors[1].replace("1", "2").replace("b", "c")).iterate(DRIVE, 21)
    assert bench.deviations(thread.iterate(calls, 1, period * MS).iterate(DRIVE, 5)) == {reason: 1}


@pytest.mark.parametrize(
    ("seen", "pattern", "next_time"),
    [
        ("/var/logs/00000042.BIN", "/var/logs/*.BIN", "/var/logs/00000043.BIN"),
        ("/data/2026-03-01/run_12:00:59.csv", "/data/*/run_12:00:59.csv", None),
        ("/data/run-2026-03-01T12:00:59.csv", "/data/run-*.csv", "/data/run-2027-01-01T01:00.csv"),
        ("/cam/0-01-20260301120059.mkv", "/cam/*.mkv", "/cam/0-02-20260301120300.mkv"),
        ("/proc/71/task/72/comm", "/proc/*/task/*/comm", "/proc/9/task/10/comm"),
        ("/proc/self/oom_adj", "/proc/*/oom_adj", "/proc/9/oom_adj"),
        ("/dev/pts/0", "/dev/pts/*", "/dev/pts/3"),
        ("/dev/ttyAMA0", "/dev/ttyAMA0", None),
        ("/sys/class/gpio/gpio537/value", "/sys/class/gpio/gpio537/value", None),
        ("/sys/devices/platform/a/pwm/pwmchip0/pwm0/duty_cycle", PWM.format(0), PWM.format(0)),
        ("/var/a b#c.log", "/var/a b#c.log", "/var/a b#c.log"),
    ],
)
def test_a_name_that_will_change_gets_a_pattern(bench, seen, pattern, next_time):
    bench.learn(start(seen).iterate([write(3)], 30))
    assert bench.template.steps[1].file == pattern.encode()
    if next_time:
        assert bench.deviations(start(next_time).iterate([write(3)], 30)) == {}


@pytest.mark.parametrize(
    ("names", "together", "patterns"),
    [
        ("/l/f7.csv /l/f8.csv", False, "/l/f*.csv"),
        ("/l/f7.csv /l/f8.csv", True, "/l/f7.csv /l/f8.csv"),
        ("/l/cam1-0001.jpg /l/cam2-0001.jpg", True, "/l/cam1-*.jpg /l/cam2-*.jpg"),
        ("/l/1-0001.jpg /l/2-0001.jpg", True, "/l/1-*.jpg /l/2-*.jpg"),
        ("/run/4711 /run/esc1 /run/esc2", True, "/run/4711 /run/esc1 /run/esc2"),
        ("/l/a7 /l/a8 /l/0042.BIN", False, "/l/*.BIN /l/a7 /l/a8"),
        ("/t/tmpab /t/tmpxq /t/tmpzz /t/tmpk", False, "/t/tmp*"),
        ("/dev/ttyS1 /dev/ttyS2", False, "/dev/ttyS1 /dev/ttyS2"),
    ],
)
def test_files_share_a_pattern_only_if_one_follows_the_other(names, together, patterns):
    spells = {
        name: {"write": (0, 9) if together else (10 * turn, 10 * turn + 9)}
        for turn, name in enumerate(names.encode().split())
    }
    assert sorted(set(_patterns.find(spells).values())) == patterns.encode().split()


def test_an_ephemeral_port_is_left_open_and_a_known_one_is_not(bench):
    def flight(own, peer=14550, last_byte=11):
        mine = Call("getsockname", 3, address=inet(own, 1))
        return start(UDP, UDP).iterate(
            [mine, send(3, port=peer), send(4, 9, own + 1, last_byte)], 30
        )

    bench.learn(flight(40000))
    assert bench.deviations(flight(51234)) == {}
    assert bench.deviations(flight(40000, peer=14551)) == {"address": 30}
    assert bench.deviations(flight(40000, last_byte=66)) == {"address": 30}


@pytest.mark.parametrize("file", [UDP, "/var/log/control.csv", "/dev/ttyAMA0"])
def test_a_message_may_grow_but_not_without_bound(bench, file):
    def flight(size):
        return start(file).iterate([write(3, size)], 30)

    bench.learn(flight(39))
    assert [bench.deviations(flight(size)) for size in (12, 40, 280)] == [{}] * 3
    assert bench.deviations(flight(4000)) == {"argument": 30}


@pytest.mark.parametrize("learned", [2, 5])
def test_the_radio_may_drop_out_or_come_back(bench, learned):
    def flight(*sizes):
        thread = start("/sys/kernel/rcio/rcin/ch0")
        for size in sizes:
            thread.iterate([Call("pread64", 3, 0x7F00, 11, exit=size)], 30)
        return thread

    assert bench.learn(flight(learned)).deviations(flight(5, 2, 4)) == {}
    assert bench.deviations(flight(5, -5)) == {"result": 30}


@pytest.mark.parametrize(("took", "found"), [(5 * 150, {}), (4000, {"slow": 29})])
def test_a_real_bus_may_be_five_times_slower(bench, took, found):
    def flight(us):
        transfer = Call("ioctl", 4, 0x707, exit=2, gap=us * 1000)
        return start(TIMER, "/dev/i2c-1").iterate([read(3), transfer], 30)

    assert bench.learn(flight(150)).deviations(flight(took)) == found


def test_a_thread_that_data_drives_has_no_period_and_may_send_in_bursts(bench):
    def flight(period, burst):
        receive = Call("recvfrom", 3, 0, 999, exit=20, address=inet(5760))
        return start(UDP).iterate([receive, *[send(3)] * burst], 30, period * MS)

    bench.learn(flight(5, 1))
    assert bench.template.period == Window()
    assert bench.deviations(flight(80, 9)) == {}


def test_side_jobs_may_fall_due_together_but_not_between_the_motors(bench):
    light, battery = write(5, 1), read(6, 11, exit=5)
    files = *MOTORS, "/sys/class/leds/red/brightness", "/sys/kernel/rcio/adc/ch0"
    thread = start(*files)
    for _ in range(10):
        thread.iterate(DRIVE, 9).iterate([*DRIVE, light]).iterate([*DRIVE, battery])
    bench.learn(thread)
    thread = start(*files).iterate([*DRIVE, write(5, 3), battery]).iterate([*DRIVE, battery, light])
    assert bench.deviations(thread.iterate(DRIVE, 2)) == {}
    thread.iterate([DRIVE[0], light, DRIVE[1]]).iterate(DRIVE, 2)
    assert sum(bench.deviations(thread).values()) == 1


def test_only_an_open_that_changes_nothing_is_reduced_with_its_close(bench):
    looking = [opening("/etc/gain", 3, 0), Call("close", 3)]
    creating = [opening("/run/state", 3, 0o1101), write(3), Call("close", 3)]
    failing = Call("openat", -100, 0x7F00, 0, exit=-2, path="/run/stop")
    thread = start().iterate([*looking, *creating], 20).iterate([failing, *looking, *creating], 20)
    bench.learn(thread)
    full = [call.split(" a")[0].split(" e")[0] for call in bench.calls if call.endswith("full")]
    assert sorted(full) == ["close file=/run/state", "openat", "openat file=/run/state"]
    assert bench.deviations(thread) == {}


@pytest.mark.parametrize("seen", [False, True])
def test_a_file_may_be_replaced_only_if_it_was_in_the_recording(bench, seen):
    def flight(*inodes):
        thread = start()
        for inode in inodes:
            thread.iterate([opening("/run/gain", 3, 0, inode), read(3), Call("close", 3)], 20)
        return thread

    bench.learn(flight(7, 8 if seen else 7))
    assert ("replaceable" in bench.text) == seen
    assert ("file" in bench.deviations(flight(20, 21))) != seen


def test_a_descriptor_that_the_log_cannot_name_keeps_its_number_with_a_warning(bench):
    def flight(first):
        thread = start(MOTORS[0], first=first)
        for _ in range(20):
            thread.iterate([write(first, 7)]).iterate([write(1, 30), write(first, 7)])
        return thread

    assert "cannot name the files of write1," in bench.learn(flight(3)).said
    assert bench.deviations(flight(4)) == {}


def waiting_in(file, first=3, **options):
    thread = start(file, MOTORS[0], first=first, **options)
    for _ in range(60):
        thread.call(read(first, gap=5 * MS))
        thread.call(write(first + 1, 7))
    return thread


@pytest.mark.parametrize(
    ("file", "kernel", "condition"),
    [
        (TIMER, "profile", "read file=timerfd"),
        (TIMER, "stock", "read file=timerfd"),
        ("/dev/ttyAMA0", "profile", "read file=/dev/ttyAMA0"),
        (UDP, "precise", "read file=udp"),
    ],
)
def test_a_thread_that_waits_in_a_read_is_given_its_boundary(bench, file, kernel, condition):
    assert f"\nboundary {condition}\n" in bench.learn(waiting_in(file, kernel=kernel)).text
    assert bench.deviations(waiting_in(file, 8, kernel=kernel)) == {}
    assert cli.summary(bench.folder / "out.log")["expected_events"] > 110


def test_a_slow_transfer_within_a_loop_is_no_boundary(bench):
    transfer = Call("ioctl", 3, 0x707, gap=3 * MS)
    assert "boundary" not in bench.learn(start("/dev/i2c-1").iterate([transfer] * 2, 50)).text


def test_a_boundary_can_be_named_with_conditions(bench):
    bench.learn(waiting_in("/dev/ttyAMA0"), "--boundary", "READ file=/dev/ttyAMA0 a2=8")
    assert "\nboundary read file=/dev/ttyAMA0 a2=8\n" in bench.text


@pytest.mark.parametrize(
    ("boundary", "error"),
    [
        ("read file=timer", "neither an absolute path nor a kind"),
        ("read exit=8", "judged as it begins"),
        ("nap file=timerfd", "'nap' is not a syscall"),
        ("read a2=8\nwrite", "not one line"),
        ("", "not a syscall"),
    ],
)
def test_a_bad_boundary_is_refused(bench, boundary, error):
    assert error in bench.learn(waiting_in(TIMER), "--boundary", boundary, status=2).said


def test_a_step_of_the_clock_teaches_no_timing(bench):
    thread = start(*MOTORS).iterate(DRIVE, 50)
    setter = thread.log.thread("gps", 701)
    setter.now = thread.now + MS
    setter.call(Call("clock_settime", records=(("TIME_INJOFFSET", "sec=1000 nsec=0"),)))
    thread.now += 1000 * 1000 * MS
    assert bench.learn(thread.iterate(DRIVE, 50)).template.period.most < 16_000


def test_it_says_what_it_has_seen_too_little_of(bench):
    listen = Call("recvfrom", 4, 0, 99, exit=-11)
    thread = start(MOTORS[0], UDP).iterate([DRIVE[0], listen], 8)
    thread.iterate([DRIVE[0], listen, send(4)]).iterate([DRIVE[0], listen], 6)
    [report] = json.loads(cli.ellipsis("profile", bench.save(thread), "--json").out)
    rare, silent, untimed = report["seen_too_little"]
    assert rare.endswith("fewer than 8 iterations: sendto-udp (1)")
    assert "no data ever went through recvfrom-udp" in silent
    assert "timing is not checked" in untimed
    assert all(doubt in bench.learn(thread).said for doubt in report["seen_too_little"])


def test_a_template_binds_anywhere_if_the_log_does_not_say_where_it_ran(bench):
    assert bench.learn(start(*MOTORS).iterate(DRIVE, 30)).template.container == b"*"


def test_it_warns_of_iterations_that_outlast_max_age(bench):
    thread = start(*MOTORS).iterate([write(3, gap=600 * MS), write(4)], 30, 1000 * MS)
    assert "29 iterations outlast the default max-age" in bench.learn(thread).said


def any_program(seed, turns=8):
    """Its loop is drawn by the seed: named and unnamed descriptors, peers, opens and errors."""
    chance = random.Random(seed)
    paths = [
        *MOTORS,
        "/l/0042.BIN",
        "/l/a7",
        "/l/a8",
        "/dev/ttyS0",
        "/l/0043.BIN",
        '/l/\x1b#"',
        "/proc/7/a",
    ]
    files = chance.sample([*paths, UDP, UDP, TIMER, TIMER], 6)

    def job():
        fd, size = chance.randrange(11), chance.choice([1, 8, 300, 1 << 33])
        peek = [opening(chance.choice(paths), 20, chance.choice([0, 65])), Call("close", 20)]
        return chance.choice(
            [
                [write(fd, size)],
                [read(fd, size, exit=chance.choice([0, 1, size, -11]))],
                [send(fd, size, chance.choice([80, 40000]), chance.randrange(2))],
                [Call("ioctl", fd, chance.randrange(3), exit=chance.choice([0, 9, -25]))],
                [Call("lseek", fd, size)],
                [Call("openat", -100, exit=-2, path="/none")],
                peek,
            ]
        )

    iterations = [[c for _ in range(chance.randint(1, 5)) for c in job()] for _ in range(6)]
    thread = start(*files)
    for calls in iterations * turns:
        thread.iterate(calls)
    return thread.iterate(iterations[0])


@pytest.mark.parametrize("seed", range(12))
def test_any_loop_is_accepted_once_it_is_learned_or_folded_in(bench, seed):
    first, second = any_program(seed), any_program(seed + 1000)
    assert bench.learn(first).deviations(first) == {}
    text = bench.text
    assert bench.revise("--update", first).text == text
    if "left out" not in bench.revise("--update", second).said:
        assert bench.deviations(second) == {}


@pytest.mark.parametrize("container", ["", "/docker/blueos-core"])
def test_a_template_binds_where_the_log_says_that_it_ran(bench, container):
    full, packed = bench.save(start(*MOTORS).iterate(DRIVE, 90)), bench.folder / "packed.log"
    cli.ellipsis("reduce", full, "--pack", "all", "-o", packed)
    told = f'ellipsis="thread" container="{container}"'
    packed.write_text(packed.read_text().replace('ellipsis="thread"', told))
    cli.ellipsis("profile", packed, "-o", bench.templates)
    assert bench.template.container == container.encode()
