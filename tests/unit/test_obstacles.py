"""`ellipsis profile` gives the true reason that it learns nothing."""

import pytest

from support import cli
from support.learning import Bench, start
from support.made_up import MS, Call, write
from support.story import Story


@pytest.mark.parametrize("forks_are_audited", [True, False])
def test_a_shell_loop_that_forks(tmp_path, forks_are_audited):
    story = Story()
    shell = story.process(40)
    for pid in range(100, 160):
        child = (shell.fork(pid) if forks_are_audited else shell.child(pid)).exec("/bin/sleep")
        child.call("clock_nanosleep")
        story.wait(0.05)
        shell.call("wait4", exit=pid)
        shell.write(1)
    said = cli.ellipsis("profile", story.save(tmp_path / "a.log"), status=2).err
    assert "sh (/bin/sh) gets no template: it does its work, and its sleeping, in 60 proc" in said
    assert "sleep (/bin/sleep) gets no template: it ran as 60 short-lived processes" in said
    assert "profile mode" not in said


def test_a_thread_for_each_job(tmp_path):
    story = Story()
    for tid in range(100, 160):
        story.process(40).thread(tid, "job").loop(1)
    said = cli.ellipsis("profile", story.save(tmp_path / "a.log"), status=2).err
    assert "it ran as 60 short-lived threads" in said


@pytest.mark.parametrize(
    ("kernel", "call", "reason"),
    [
        ("profile", write(3), "it has no loop, or spins"),
        ("profile", Call("futex", gap=5 * MS), "If it waits there, give --boundary futex"),
        ("stock", write(3), "Record it in profile mode, or audit its sleeps"),
    ],
)
def test_a_thread_that_never_sleeps(tmp_path, kernel, call, reason):
    thread = start(kernel=kernel)
    for _ in range(200):
        thread.call(call)
    said = Bench(tmp_path).learn(thread, status=2).said
    assert reason in said
    assert ("profile mode" in said) == (kernel == "stock")


def test_a_loop_of_calls_that_are_never_reduced(tmp_path):
    said = Bench(tmp_path).learn(start().iterate([Call("mmap")], 200), status=2).said
    assert "all its calls are always logged in full: mmap" in said


def test_a_command_that_passes_by_is_no_loop(tmp_path):
    thread = start().iterate([write(3)], 300)
    thread.log.thread("tool", 701).iterate([write(3)], 120, MS // 10)
    bench = Bench(tmp_path).learn(thread)
    assert "tool (/opt/kite/hoverd) gets no template: it lived for only 12 ms" in bench.said
    assert [path.name for path in bench.templates.iterdir()] == ["loop.tpl"]
