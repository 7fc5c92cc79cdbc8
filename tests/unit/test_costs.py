"""What `reduce` and `summary` say of the costliest deviations."""

import pytest

from ellipsis_audit.core import native
from support import cli, made_up
from support.made_up import Call, MadeUp, read, write

TEMPLATE = made_up.template("period 5ms..15ms\nmotor: write a0=3 a2=4\nlight: write a0=4")
USUAL = [write(3), write(4)]


@pytest.fixture
def flown(tmp_path):
    (tmp_path / "loop.tpl").write_text(TEMPLATE)
    log = MadeUp()
    thread = log.thread().iterate(USUAL, 10)
    thread.iterate([write(3, 9), write(4)], 20).iterate([write(3, 12), write(4)], 10)
    thread.iterate(USUAL, 5).iterate([*USUAL, *[read(7)] * 38], 2).iterate(USUAL, 5)
    thread.iterate(USUAL, 3, period=50 * made_up.MS).iterate(USUAL, 5)
    return log.save(tmp_path / "full.log")


@pytest.mark.parametrize("options", [(), ("--mode", "match"), ("--pack", "all")])
def test_they_are_ranked_by_their_events(flown, tmp_path, options):
    out = tmp_path / "out.log"
    said = cli.ellipsis("reduce", flown, "-t", tmp_path, "-o", out, *options).err
    found = cli.summary(out)["costliest_deviations"]
    assert [(it["reason"], it["step"], it["events"], it["iterations"]) for it in found] == [
        ("extra", None, 80, 2),
        ("argument", "motor", 60, 30),
        ("late", None, 6, 3),
    ]
    assert (found[1]["seen"], found[1]["field"]) == (["9", "12"], "a2")
    assert (found[1]["events_in_full"] < 60) == ("all" in options)
    assert found[2]["change"].startswith("set 'period 5000us..50000us'")
    for text in (said, cli.ellipsis("summary", out).out):
        assert text.index("read came after the last step") < text.index("a2 was 9|12, not 4")
        assert "to accept it: give step motor a2=4|9|12\n" in text


def test_a_log_that_goes_to_a_pipe_is_explained_too(flown, tmp_path):
    assert "a2=4|9|12" in cli.ellipsis("reduce", flown, "-t", tmp_path, "-o", "-").err


def test_a_thread_that_never_reaches_a_boundary_is_told_of(tmp_path):
    (tmp_path / "loop.tpl").write_text(TEMPLATE)
    log = MadeUp()
    thread = log.thread()
    for _ in range(50):
        thread.call(Call("futex"))
    full = log.save(tmp_path / "a.log")
    said = cli.ellipsis("reduce", full, "-t", tmp_path, "-o", tmp_path / "out.log").err
    assert "% larger" in said and "loop: 50 events" in said and "--boundary" in said


def test_a_template_that_binds_nothing_is_named_with_the_reason(flown, tmp_path):
    (tmp_path / "loop.tpl").write_text(TEMPLATE.replace(made_up.EXE, "/bin/other"))
    (tmp_path / "radio.tpl").write_text(made_up.template("read", "radio", "radio"))
    said = cli.ellipsis("reduce", flown, "-t", tmp_path, "-o", tmp_path / "out.log").err
    assert f"is for /bin/other, but the log's thread loop runs {made_up.EXE}" in said
    assert "radio bound no thread: the log has no thread radio" in said


def test_a_log_that_lacks_the_opens_is_said_to(flown, tmp_path):
    text = TEMPLATE.replace("template 1", "template 2").replace("a0=3", "file=/dev/motor")
    (tmp_path / "loop.tpl").write_text(text.replace("period", "container *\nperiod"))
    said = cli.ellipsis("reduce", flown, "-t", tmp_path, "-o", tmp_path / "out.log").err
    assert "warning: the log cannot name the descriptors of the thread of loop" in said


GCS, OTHER_PORT = "020038D6C000020A" + "00" * 8, "02009C40C000020A" + "00" * 8
SIX = "0A0038D6" + "00" * 19 + "01" + "00" * 4


@pytest.mark.parametrize(
    ("fields", "cause", "change"),
    [
        (
            f'reason="address" step="gcs" seen="{OTHER_PORT}" expected="{GCS}"',
            "the address was 192.0.2.10:40000, not 192.0.2.10:14550",
            "give step gcs addr=192.0.2.10:*",
        ),
        (
            f'reason="address" step="gcs" seen="{SIX}" expected="{GCS}"',
            "the address was [::1]:14550",
            "add a step like gcs with addr=[::1]:14550",
        ),
        ('reason="address" step="gcs"', "another, or none", "give step gcs addr=*"),
        (
            f'reason="file" step="m" seen={b"/a b".hex().upper()} expected="/dev/x"',
            'the file was "/a b", not /dev/x',
            'add a step like m with file="/a b"',
        ),
        ('reason="file" step="m" field="instance" seen="udp"', "udp was not the", "replaceable"),
        (
            'reason="file" step="m" field="descriptor" seen="udp" descriptor="7"',
            "descriptor 7 (udp)",
            "raise descriptors= of step m",
        ),
        ('reason="file" step="m" field="name" seen=""', "cannot name", "from its start"),
        (
            'reason="syscall" step="m" seen="read" expected="write" file="/dev/x"',
            "read file=/dev/x came in place of write",
            "let a step 'read file=/dev/x' come where step m can",
        ),
        ('reason="missing" step="m" seen="end" expected="write"', "a write too few", "'end'"),
        ('reason="extra" step="m" seen="write"', "once too often", "raise times= of step m"),
        ('reason="early" seen="3us" expected="9us.."', "period was 3us", "'period 3us..'"),
        ('reason="slow" seen="90us" expected="0us..9us"', "duration", "'duration 0us..90us'"),
        ('reason="records" step="m"', "records", "mark step m full"),
        ('reason="novel"', "novel", "none is known"),
    ],
)
def test_each_reason_has_its_change(fields, cause, change):
    remedy = native.find_remedy(fields.encode())
    assert cause in remedy.cause
    assert change in remedy.change


def test_hostile_or_cut_fields_come_out_printable():
    name = (b"\x1b[2J\xff\n" * 400).hex().upper().encode()
    for reason in (b"file", b"address", b"syscall", b"late", b"\x1b"):
        fields = b'reason="%s" step="\x07" seen=%s expected="\x9b.." file=%s' % (reason, name, name)
        for size in (*range(60), len(fields)):
            text = "".join(native.find_remedy(fields[:size]))
            assert text.isascii() and text.isprintable() and text
