"""What each call acted on, and where the log cannot tell."""

import pytest

from support import cli, made_up
from support.story import AT_FDCWD, O_CLOEXEC, SIGCHLD, Story, inet

F_DUPFD_CLOEXEC, F_SETFD, CLONE_THREAD, CLONE_FILES = 1030, 2, 0x10000, 0x400


@pytest.fixture
def story():
    return Story()


@pytest.fixture
def writes(story, tmp_path):
    def read(*names):
        found = cli.events(story.save(tmp_path / "a.log"), "--syscall", "write")
        return [tuple(e[n] for n in names) if names else e["path"] for e in found]

    return read


def test_a_write_cites_its_open_through_dups(story, writes):
    shell = story.process(40)
    line = shell.open("./logs//a", 3)
    shell.call("dup", 3, exit=4)
    shell.call("dup3", 4, 1, exit=1)
    shell.call("fcntl", 1, F_DUPFD_CLOEXEC, 10, exit=10)
    shell.call("close", 3)
    for fd in (10, 1, 3):
        shell.write(fd)
    known = ("/srv/logs/a", "followed", line)
    assert writes("path", "path_mark", "opened_line") == [known, known, (None, "unknown", None)]


def test_a_fork_copies_and_an_exec_closes_what_is_marked(story, writes):
    shell = story.process(40)
    shell.open("/kept", 3)
    shell.open("/closed", 4, O_CLOEXEC)
    shell.open("/marked", 5)
    shell.call("fcntl", 5, F_SETFD, 1)
    child = shell.fork(41)
    shell.open("/later", 6)
    child.write(4)
    child.exec("/bin/tool")
    for fd in (3, 4, 5, 6):
        child.write(fd)
    assert writes() == ["/closed", "/kept", None, None, None]


def test_a_child_that_is_logged_before_its_vfork(story, writes):
    shell = story.process(40)
    shell.open("/out", 1)
    entered = story.now
    story.wait(0.01)
    child = shell.child(41).exec("/bin/tool")
    child.open("/own", 3)
    shell.call("clone", SIGCHLD, exit=41, at=entered)
    child.write(1)
    child.write(3)
    assert writes() == ["/out", "/own"]


def test_nothing_is_inherited_without_the_fork_or_by_a_reused_pid(story, writes):
    shell = story.process(40)
    shell.open("/parents", 3)
    shell.child(41).write(3)
    first = shell.fork(42)
    first.open("/firsts", 4)
    story.process(50).fork(42).write(4)
    assert writes() == [None, None]


def test_threads_and_clone_files_share(story, writes):
    shell = story.process(40)
    shell.call("clone", CLONE_THREAD | CLONE_FILES, exit=41)
    shell.call("clone", CLONE_FILES, exit=42)
    shell.thread(41, "worker").open("/shared", 3)
    shell.write(3)
    shell.child(42).write(3)
    assert writes() == ["/shared"] * 2


def test_sockets_and_pipes(story, writes):
    shell = story.process(40)
    shell.open("/stale", 3)
    shell.call("close", 3)
    shell.call("socket", 2, 1, exit=3)
    shell.write(3)
    shell.to("connect", 3, inet(1), exit=-115)
    shell.to("bind", 4, inet(2, 80))
    shell.to("accept4", 4, inet(3, 999), exit=5)
    shell.call("pipe2", auxiliary=[("FD_PAIR", "fd0=6 fd1=7")])
    for fd in (3, 4, 5, 7):
        shell.write(fd)
    assert writes("path", "path_kind") == [
        ("[socket]", "other"),
        ("192.0.2.1:14550", "peer"),
        ("192.0.2.2:80", "socket"),
        ("192.0.2.3:999", "peer"),
        ("pipe:40.1", "pipe"),
    ]


def test_a_call_that_blocked_takes_its_number_when_it_returns(story, writes):
    shell = story.process(40)
    entered = story.now
    story.wait(1)
    shell.open("/file", 5)
    shell.write(5)
    shell.call("close", 5)
    shell.thread(41, "server").to("accept4", 4, inet(3), exit=5, at=entered)
    shell.write(5)
    assert writes() == ["/file", "192.0.2.3:14550"]


def test_a_close_that_is_logged_after_its_number_was_given_out_again(story, writes):
    shell = story.process(40)
    shell.open("/old", 3)
    entered, other = story.now, shell.thread(41, "other")
    story.wait(0.001)
    other.open("/new", 3)
    shell.call("close", 3, at=entered)
    other.write(3)
    assert writes() == ["/new"]


def test_directories_and_renames(story, tmp_path):
    shell = story.process(40)
    shell.open("/data", 3, 0)
    shell.open("sorties", 4, 0, directory=3)
    names = [("/srv", "PARENT"), ("/srv", "PARENT"), ("old", "DELETE"), ("new", "CREATE")]
    shell.call("renameat", AT_FDCWD, 0, 4, paths=names)
    event = cli.events(story.save(tmp_path / "a.log"))[-1]
    assert (event["from_path"], event["path"]) == ("/srv/old", "/data/sorties/new")


def test_a_gap_or_unaudited_closes_put_a_path_in_doubt(story, writes):
    shell, other = story.process(40), story.process(50)
    shell.open("/a", 3)
    shell.write(3)
    story.serial += 5
    shell.write(3)
    other.open("/b", 3)
    other.write(3)
    other.open("/c", 3)
    other.write(3)
    assert writes("path", "path_mark") == [
        ("/a", "followed"),
        ("/a", "doubtful"),
        ("/b", "followed"),
        ("/c", "doubtful"),
    ]


def test_a_write_to_what_was_opened_for_reading_shows_a_missing_close(story, writes):
    shell = story.process(40)
    shell.open("/etc/passwd", 3, 0)
    shell.call("dup", 3, exit=4)
    shell.write(4)
    shell.call("write", 4, exit=-9)
    assert writes("path_mark") == [("doubtful",), ("followed",)]


def test_a_boot_shows_by_its_id_where_the_serials_only_rise(story, writes):
    shell, state = story.process(40), 'ellipsis="state" version="1" boot="{}" audit_lost="0"'
    story.event(("KERNEL_OTHER", state.format("a1")))
    shell.open("/a", 3)
    shell.write(3)
    story.serial += 5000
    shell.write(3)
    story.event(("KERNEL_OTHER", state.format("b2")))
    assert writes("boot", "path") == [(0, "/a"), (1, None)]


def test_nothing_is_joined_across_boots_or_nodes(story, writes):
    story.node = "a"
    for _ in range(3):
        story.process(40).open("/a", 3)
    story.node = "b"
    story.process(40).write(3)
    story.node, story.serial = "a", 0
    story.wait(1)
    story.process(40).write(3)
    assert writes("node", "boot", "path") == [("a", 1, None), ("b", 2, None)]


@pytest.mark.parametrize("mode", ["match", "hp", "exact"])
def test_a_swap_by_another_thread_within_a_run_is_ambiguous_and_never_wrong(story, tmp_path, mode):
    loop = story.process(700, made_up.EXE, comm="loop")
    loop.open("/first", 3)
    loop.open("/second", 4)
    loop.loop(230)
    loop.thread(701, "other").call("dup3", 4, 3, exit=3)
    loop.loop(230)
    full, reduced = story.save(tmp_path / "full.log"), tmp_path / "reduced.log"
    (tmp_path / "loop.tpl").write_text(made_up.template("clock_nanosleep\nwrite a0=3"))
    cli.ellipsis("reduce", full, "-t", tmp_path, "--mode", mode, "-o", reduced)
    truth, found = (cli.events(log, "--syscall", "write") for log in (full, reduced))
    assert sum(event["reconstructed"] for event in found) > 400
    unsure = [event for event in found if event["path_mark"] == "ambiguous"]
    assert {"exact": 0, "match": 0, "hp": 50}[mode] <= len(unsure) <= 101 * (mode != "exact")
    assert all(sorted(e["candidates"]) == ["/first", "/second"] for e in unsure)
    assert all(e["path"] in (None, true["path"]) for e, true in zip(found, truth, strict=True))


@pytest.mark.parametrize("mode", ["match", "hp", "exact"])
def test_a_threads_own_opens_within_a_run_are_never_ambiguous(story, tmp_path, mode):
    loop = story.process(700, made_up.EXE, comm="loop")
    for turn in range(300):
        loop.touch(f"/file{turn}")
        loop.loop(1)
    full, reduced = story.save(tmp_path / "full.log"), tmp_path / "reduced.log"
    cli.ellipsis("profile", full, "-o", tmp_path)
    cli.ellipsis("reduce", full, "-t", tmp_path, "--mode", mode, "-o", reduced)
    found = [event for event in cli.events(reduced, "--syscall", "write") if event["a0"] == 9]
    assert sum(event["reconstructed"] for event in found) > 250
    assert [event["path"] for event in found] == [f"/file{turn}" for turn in range(300)]
