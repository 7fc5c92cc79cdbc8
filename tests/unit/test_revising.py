"""--update and --upgrade."""

import json
from xml.etree import ElementTree

import pytest

from ellipsis_audit.core.template import Window
from ellipsis_audit.vm.cache import CHECKOUT
from support import cli, made_up
from support.learning import PWM, TIMER, UDP, Bench, inet, send, start
from support.made_up import Call, opening, read, write


@pytest.fixture
def bench(tmp_path):
    return Bench(tmp_path)


def version_2(body):
    return made_up.template(f"container *\n{body}").replace("template 1", "template 2")


@pytest.mark.parametrize(
    "text",
    [
        made_up.template(f"sendto a0=3 a2=20 exit=20 addr={inet(40000)}"),
        version_2("sendto file=udp a2=20 exit=20 addr=192.0.2.10:40000"),
    ],
)
def test_update_gives_room_and_does_not_pin_one_more_value(bench, text):
    def flight(size, port):
        return start(UDP).iterate([send(3, size, port)], 30)

    version = bench.given(text).template.version
    bench.revise("--update", flight(21, 41000))
    assert (bench.template.version, len(bench.calls)) == (version, 1)
    assert bench.deviations(flight(64, 52000)) == {}


def test_update_gives_a_motor_only_what_was_seen(bench):
    bench.given(version_2(f"write file={PWM.format(0)} a2=7 exit=7"))
    bench.revise("--update", start(PWM.format(0)).iterate([write(3, 5)], 30))
    assert bench.calls == [f"write file={PWM.format(0)} a2=5|7 exit=5|7"]


def test_update_gives_a_pattern_to_a_name_that_changed_and_a_step_to_a_new_file(bench):
    bench.given(version_2('notes: write file="/a#b/run7.csv"  # kept'))
    peek = [opening("/etc/gain", 4, 0), read(4, 99, exit=3), Call("close", 4)]
    bench.revise("--update", start("/a#b/run8.csv").iterate([write(3), *peek], 30))
    assert 'notes: write file="/a#b/run*.csv" -> end openat-etc-gain  # kept\n' in bench.text
    assert len(bench.calls) == 4
    assert "full" not in bench.text
    assert bench.deviations(start("/a#b/run9.csv").iterate([write(3), *peek], 30)) == {}


def test_update_never_makes_two_outputs_one(bench):
    bench.given(version_2("write file=/run/esc1\nwrite file=/run/esc2"))
    bench.revise("--update", start("/run/esc1", "/run/esc3").iterate([write(3), write(4)], 30))
    files = [step.file for step in bench.template.steps.values()]
    assert files == [b"/run/esc1", b"/run/esc2", b"/run/esc3"]


def test_update_follows_more_descriptors_and_replaced_files(bench):
    bench.given(version_2("read file=timerfd descriptors=1\nopenat file=/run/a\nclose file=/run/a"))
    thread = start(TIMER, TIMER)
    for turn in range(30):
        thread.iterate([read(3 + turn % 2), opening("/run/a", 5, 0, turn + 1), Call("close", 5)])
    assert "file" in bench.deviations(thread)
    assert bench.revise("--update", thread).deviations(thread) == {}
    assert bench.calls[0] == "read file=timerfd descriptors=2"


OLD = made_up.template(f"""# Tuned by ear.
duration ..900us  # with care
period 5ms..15ms

start -> imu compass
imu:     read a0=5 a2=8 exit=8 -> front  # the fast one
compass: read a0=6 a2=8 exit=8           # the slow one
front:   write a0=3 a2=6..7              # motor 1
         write a0=4 a2=6..7 -> end report reopen
report:  sendto a0=7 a2=1..99 addr={inet(14550)} -> end
reopen:  openat a2=1 exit=8 times=2 full -> set
set:     write a0=8 a2=1 times=2 -> shut
shut:    close a0=8 times=2 full -> reopen end""")


def flight(n=3):
    thread = start(PWM.format(0), PWM.format(1), TIMER, TIMER, UDP, first=n)
    enable = [
        call
        for motor in range(2)
        for call in (
            opening(PWM.format(motor).replace("duty_cycle", "enable"), n + 5),
            write(n + 5, 1),
            Call("close", n + 5),
        )
    ]
    for turn in range(40):
        jobs = {3: [send(n + 4)], 7: enable}.get(turn % 10, [])
        thread.iterate([read(n + 2 + turn % 2), write(n, 7), write(n + 1, 7), *jobs])
    return thread


@pytest.fixture
def old(bench):
    return bench.given(OLD)


def test_upgrade_names_the_files_and_keeps_the_rest(old):
    assert old.deviations(flight()) == {}
    assert old.deviations(flight(4))
    old.revise("--upgrade", flight())
    assert "imu and compass are one step now" in old.said
    assert old.deviations(flight(4)) == {}
    comments = "Tuned by ear.", "with care", "the fast one", "the slow one", "motor 1"
    assert all(f"# {comment}" in old.text for comment in comments)
    template = old.template
    assert (template.duration, template.period) == (Window(most=900), Window(5000, 15000))
    labels = [step.label for step in template.steps.values()]
    assert labels == ["imu", "front", "", "report", "reopen", "set", "shut"]
    enable = "file=/sys/class/pwm/pwmchip0/pwm*/enable"
    assert old.calls == [
        "read file=timerfd descriptors=2 a2=8 exit=8",
        f"write file={PWM.format(0)} a2=6..7",
        f"write file={PWM.format(1)} a2=6..7",
        "sendto file=udp descriptors=1 a2=1..99 addr=192.0.2.10:14550",
        f"openat {enable} a2=1 times=2",
        f"write {enable} a2=1 times=2",
        f"close {enable} times=2",
    ]
    text = old.text
    assert "of version 2 already" in old.revise("--upgrade", flight()).said
    assert old.text == text


def test_upgrade_takes_no_names_from_a_log_whose_numbers_are_others(old):
    text = old.text
    assert "its numbers do not hold" in old.revise("--upgrade", flight(4)).said
    assert old.text == text


def test_retime_keeps_the_version(old):
    assert old.revise("--retime", flight()).template.version == 1
    assert old.template.duration.most < 900


def test_the_three_ways_to_revise_go_one_at_a_time(old):
    options = "--upgrade", old.templates, "--update", old.templates
    assert "neither each other" in old.learn(flight(), *options, status=2).said


def test_show_and_schedule_understand_version_2(bench):
    body = "boundary read file=timerfd a2=8\nperiod 5ms..\nduration ..1ms\nread file=timerfd"
    bench.given(version_2(f'{body}\nopenat file="/a <b>"\nclose file="/a <b>"'))
    shown = cli.ellipsis("show", bench.templates).out
    assert "\ncontainer *\nboundary read file=timerfd a2=8\n" in shown
    cli.ellipsis("show", bench.templates, "--svg", bench.folder / "a.svg")
    texts = list(ElementTree.parse(bench.folder / "a.svg").getroot().itertext())
    assert '2: openat file="/a <b>"' in texts
    assert any("boundary read file=timerfd a2=8" in text for text in texts)
    options = "--costs", CHECKOUT / "tests/samples/costs.txt", "--priority", "loop=9", "--json"
    [thread] = json.loads(cli.ellipsis("schedule", bench.templates, *options).out)["threads"]
    assert (thread["events"], thread["full_events"]) == (3, 2)
