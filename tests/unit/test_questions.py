"""query, check and graph."""

import json

import pytest

from support import cli
from support.story import AUTOPILOT, PWM, Story, inet, take_off

RULE = ("CONFIG_CHANGE", "auid=0 ses=1 op=remove_rule key=(null) list=4 res=1")


def intruder(story, shell, autopilot):
    shell.fork(60).exec("/tmp/evil").touch(PWM)


def intruder_by_a_link(story, shell, autopilot):
    story.inodes["/tmp/link"] = story.inodes[PWM]
    shell.fork(60).exec("/tmp/evil").touch("/tmp/link")


def busier_intruder(story, shell, autopilot):
    evil = shell.fork(60).exec("/tmp/evil")
    evil.open(PWM, 3)
    for _ in range(500):
        evil.write(3, at=story.now)
        story.now -= 99_000


def second_autopilot(story, shell, autopilot):
    shell.fork(60).exec(AUTOPILOT).touch(PWM)


def program(story, shell, autopilot):
    child = autopilot.fork(60)
    child.fork(61).exec("/bin/nc")


def peer(story, shell, autopilot):
    autopilot.to("sendto", 4, inet(66, 4444), exit=8)


def pause(story, shell, autopilot):
    story.wait(0.03)


def configuration(story, shell, autopilot):
    shell.fork(60).exec("/sbin/auditctl").call("sendto", 3, side=[RULE])


def harmless(story, shell, autopilot):
    shell.fork(60).exec("/bin/cat").touch(PWM, reading=True)
    autopilot.write(4)
    shell.to("connect", 5, inet(9))


def broken(log, *options, status=1):
    verdicts = cli.verdicts(log, *options, status=status)
    return {name: verdict["findings"] for name, verdict in verdicts.items() if verdict["count"]}


@pytest.mark.parametrize(
    ("deed", "invariant", "words"),
    [
        (
            intruder,
            "actuators",
            f"/tmp/evil (pid 60), a child of /bin/sh (pid 40), made 1 write to {PWM}",
        ),
        (intruder_by_a_link, "actuators", "made 1 write to /tmp/link"),
        (busier_intruder, "actuators", "/tmp/evil (pid 60), a child of /bin/sh (pid 40), made 500"),
        (second_autopilot, "actuators", f"{AUTOPILOT} (pid 60)"),
        (program, "programs", f"{AUTOPILOT} (pid 60) started /bin/nc (pid 61)"),
        (peer, "peers", "192.0.2.66:4444"),
        (pause, "pauses", "1 pause, the longest of 33.9 ms"),
        (configuration, "configuration", "/sbin/auditctl (pid 60) changed audit's configuration"),
        (harmless, None, ""),
    ],
)
def test_each_deed_breaks_its_own_invariant_and_no_other(tmp_path, deed, invariant, words):
    story, shell, autopilot = take_off()
    deed(story, shell, autopilot)
    autopilot.loop(50)
    found = broken(story.save(tmp_path / "a.log"), status=int(bool(invariant)))
    assert list(found) == [invariant] * bool(invariant)
    for [finding] in found.values():
        assert words in finding["finding"]
        assert story.lines[finding["line"] - 1].startswith("type=SYSCALL")


@pytest.mark.parametrize("mode", ["match", "hp", "exact"])
def test_a_reduced_log_has_the_same_findings_and_the_same_graph(tmp_path, mode):
    story, shell, autopilot = take_off()
    cli.ellipsis("profile", story.save(tmp_path / "bench.log"), "-o", tmp_path)
    for deed in (intruder, pause, peer):
        deed(story, shell, autopilot)
        autopilot.loop(150)
    full, reduced = story.save(tmp_path / "full.log"), tmp_path / "reduced.log"
    cli.ellipsis("reduce", full, "-t", tmp_path, "--mode", mode, "-o", reduced)
    assert cli.summary(reduced)["reduced_events"] > 1000
    truth, found = ({n: f[0]["finding"] for n, f in broken(log).items()} for log in (full, reduced))
    assert found == truth
    assert len(found) == 3
    assert cli.edges(reduced, "--backward", PWM) == cli.edges(full, "--backward", PWM)


def test_switching_audit_off_is_a_finding_unless_the_log_ends_there(tmp_path):
    story, shell, autopilot = take_off()
    configuration(story, shell, autopilot)
    verdict = cli.verdicts(story.save(tmp_path / "a.log"))["configuration"]
    assert "the log ends as /sbin/auditctl" in verdict["remarks"][0]
    story.wait(30)
    story.event(("SERVICE_STOP", "pid=1 uid=0 msg='unit=cron'"))
    assert list(broken(story.save(tmp_path / "a.log"))) == ["configuration"]


def test_a_loop_that_stops_for_good(tmp_path):
    story, _, autopilot = take_off()
    story.wait(5)
    autopilot.thread(51, "radio").write(4)
    assert "stopped 5.0 s" in broken(story.save(tmp_path / "a.log"))["pauses"][0]["finding"]


@pytest.mark.parametrize("cause", ["loss", "clock", "setting"])
def test_what_is_no_pause(tmp_path, cause):
    story, shell, autopilot = take_off()
    story.serial += 10 * (cause == "loss")
    if cause == "clock":
        shell.call("clock_settime", side=[("TIME_INJOFFSET", "sec=1 nsec=0")])
    story.wait(1)
    autopilot.loop(500)
    options = ["--set", "max_pause=1.5"] * (cause == "setting")
    assert broken(story.save(tmp_path / "a.log"), *options, status=0) == {}


def test_without_an_autopilot_nothing_is_said_to_hold(flight):
    assert {v["status"] for v in cli.verdicts(flight.full).values()} == {"unchecked"}
    assert {v["status"] for v in cli.verdicts(flight.full, "--autopilot", "hoverd").values()} == {
        "held"
    }
    assert (
        "no program in the log is x"
        in cli.ellipsis("check", flight.full, "--autopilot=x", status=2).err
    )


def test_an_invariant_of_ones_own(flight, tmp_path):
    own = tmp_path / "Big.SQL"
    sql = "\ufeff-- No big write.\r\nSELECT a2, file, line FROM events WHERE syscall = 'write'\r\n"
    own.write_text(sql + "AND a2 > getvariable('most')::INT;\r\n")
    out = cli.ellipsis(
        "check", flight.full, "-i", tmp_path, "--only=Big", "--set=most=44", status=1
    ).out
    assert out.startswith("BROKEN    Big: No big write.\n          a2=45, ")
    cli.ellipsis("check", flight.full, "-i", own, "--set", "most=99")

    for text, cause in (
        ("SELECT 1\nFROM\nWHERE", f"{own}:3: Parser Error"),
        ("-- x\nSELECT nothing FROM events", f"{own}:2: Binder Error"),
        ("DROP VIEW events", "an invariant is one SELECT"),
        ("-- empty", "there is no SQL statement"),
    ):
        own.write_text(text)
        assert cause in cli.ellipsis("check", flight.full, "-i", own, status=2).err


def test_query(flight, tmp_path):
    sql = "SELECT comm, count(*) AS n, list(DISTINCT a0) AS fds FROM events WHERE a0 = 6 GROUP BY 1"
    log = flight.reduced["hp"]
    assert (
        cli.ellipsis("query", log, sql).out == "comm     n  fds\n-----  ---  ---\nradio  150  [6]\n"
    )
    assert (
        cli.ellipsis("query", sql, log, "--format=csv").out
        == '"comm","n","fds"\n"radio",150,"[6]"\n'
    )
    (tmp_path / "a.sql").write_text(sql)
    cli.ellipsis("query", log, "-f", tmp_path / "a.sql", "-o", tmp_path / "out.jsonl")
    assert json.loads((tmp_path / "out.jsonl").read_text()) == {
        "comm": "radio",
        "n": 150,
        "fds": [6],
    }
    assert "one query" in cli.ellipsis("query", log, status=2).err
    assert (
        "Conversion Error"
        in cli.ellipsis("query", log, "SELECT comm::INT FROM events", status=2).err
    )


@pytest.fixture(scope="module")
def chain(tmp_path_factory):
    """Each file is read once before it is tainted, or written once after it was read."""
    story = Story()
    shell = story.process(40)
    fetch, late, early, copy = (
        story.process(n, f"/bin/{exe}", 0)
        for n, exe in enumerate(("fetch", "late", "early", "copy"), 1)
    )
    early.touch("/download", reading=True)
    fetch.to("connect", 3, inet(66))
    fetch.read(3)
    fetch.touch("/download")
    copy.touch("/download", reading=True)
    copy.touch("/payload")
    late.touch("/download")
    copy.touch("/download", reading=True)
    copy.touch("/afterwards", reading=True)
    shell.fork(41).exec("/payload").touch(PWM)
    return story.save(tmp_path_factory.mktemp("chain") / "a.log")


def test_tracking_respects_time(chain):
    backward = cli.edges(chain, "--backward", PWM)
    assert set(backward) == {
        ("192.0.2.66:14550", "/bin/fetch 1"),
        ("/bin/fetch 1", "192.0.2.66:14550"),
        ("/bin/fetch 1", "/download"),
        ("/download", "/bin/copy 4"),
        ("/bin/copy 4", "/payload"),
        ("/payload", "/payload 41"),
        ("/bin/sh 40", "/payload 41"),
        ("/bin/fetch 1", "/bin/sh 40"),
        ("/payload 41", PWM),
    }
    assert backward["/download", "/bin/copy 4"] == {"openat": 1, "read": 1}
    forward = cli.edges(chain, "--forward", "192.0.2.66")
    assert ("/payload 41", PWM) in forward
    assert ("/download", "/bin/early 3") not in forward
    assert set(cli.edges(chain, "--forward", "late")) == {
        ("/bin/late 2", "/download"),
        ("/download", "/bin/copy 4"),
    }
    assert len(cli.edges(chain, "--backward", PWM, "--depth", "1")) == 1
    assert "nothing flows" in cli.ellipsis("graph", chain, "--forward", "/none", status=2).err


def test_each_edge_cites_its_events(chain):
    lines = chain.read_text().splitlines()
    graph = json.loads(cli.ellipsis("graph", chain, "--format", "json").out)
    [edge] = [edge for edge in graph["edges"] if edge["target"].endswith(PWM)]
    assert [lines[event["line"] - 1].split()[3] for event in edge["events"]] == [
        "syscall=56",
        "syscall=64",
    ]
    assert all(edge["events"] for edge in graph["edges"])


def test_a_read_that_waits_on_a_pipe_gets_what_is_written_later(tmp_path):
    story = Story()
    shell = story.process(40, ppid=0)
    shell.call("pipe2", side=[("FD_PAIR", "fd0=3 fd1=4")])
    child, entered = shell.fork(41), story.now
    story.wait(1)
    child.touch("/secret", reading=True)
    child.write(4)
    shell.read(3, at=entered)
    shell.touch("/out")
    assert ("/bin/sh 40", "/out") in cli.edges(
        story.save(tmp_path / "a.log"), "--forward", "/secret"
    )
