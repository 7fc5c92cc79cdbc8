"""The report's timeline and its table, in the real browser."""

import random
import re
from collections import Counter
from datetime import UTC, datetime
from itertools import pairwise

import pytest

from ellipsis_audit.analysis.checks import _invariants
from ellipsis_audit.analysis.report import _flight, _kinds, _page, _singles
from ellipsis_audit.analysis.tables._database import Database
from ellipsis_audit.auditlog.log import Log
from support import cli
from support.browser import PHONE, report
from support.made_up import BEGINNING
from support.story import PWM, take_off

MOTOR = "#lanes .row.file"


def clock(nanoseconds):
    seconds = datetime.fromtimestamp(nanoseconds // 10**9, UTC)
    return f"{seconds:%H:%M:%S}.{nanoseconds % 10**9 // 1000:06}"


def bars(page, selector):
    """The left edge and the width of each."""
    shapes = page.locator(selector).evaluate_all("(all) => all.map((e) => e.getAttribute('d'))")
    found = re.findall(r"M(\S+) \d+h([\d.]+)", "".join(shapes))
    return [(float(left), float(width)) for left, width in found]


def shown(page):
    """The view's start and length, in seconds."""
    times = re.findall(r"(\d\d):(\d\d):(\d\d\.\d+)", page.inner_text("#range"))
    start, end = (int(h) * 3600 + int(m) * 60 + float(s) for h, m, s in times)
    return start, end - start


def choose(page, since, until):
    for box, text in (("#from", since), ("#to", until)):
        page.fill(box, text if isinstance(text, str) else clock(text))
        page.press(box, "Enter")


def counts(page, word):
    rows = page.locator("#rows tr", has_text=word).filter(has_text="write")
    return rows.locator("[data-label=events]").all_inner_texts()


class Attack:
    """A flight of 5 s. A logger writes near each end, and an intruder in 40 turns between."""

    def __init__(self, folder):
        story, shell, autopilot = take_off()
        cli.ellipsis("profile", story.save(folder / "bench.log"), "-o", folder)
        logger = shell.fork(55).exec("/bin/logger")
        logger.open("/var/notes", 3)
        self.noted = story.now
        logger.write(3)
        autopilot.loop(300)
        intruder = shell.fork(60).exec("/tmp/evil")
        intruder.open(PWM, 3)
        self.writes = []
        for _ in range(40):
            autopilot.loop(1)
            self.writes.append((story.now, intruder.write(3)))
        autopilot.loop(400)
        logger.write(3)
        autopilot.loop(20)
        self.folder, self.log = folder, story.save(folder / "full.log")
        self.page = report(self.log).rename(folder / "attack.html")

    def reduced(self, mode):
        out = self.folder / f"{mode}.log"
        cli.ellipsis("reduce", self.log, "-t", self.folder, "--mode", mode, "-o", out)
        return report(out)


@pytest.fixture(scope="module")
def attack(tmp_path_factory):
    return Attack(tmp_path_factory.mktemp("attack"))


def assert_interleaved(page, row, colour):
    ours, theirs = (bars(page, f"{row} .exact.{name}") for name in (colour, "intruder"))
    assert len(theirs) > 5
    assert max(width for _, width in ours + theirs) < 3
    for (left, _), (right, _) in pairwise(theirs):
        assert sum(left < x < right for x, _ in ours) == 1


def test_an_attack_shows_as_single_writes_between_the_autopilots(visit, attack):
    page = visit(attack.reduced("exact"))
    assert "/tmp/evil" in page.text_content("#graph svg")
    assert_interleaved(page, ".close-up .file", "expected")
    page.click(".finding .link")
    assert_interleaved(page, MOTOR, "expected")
    assert not page.inner_text("#remarks")

    left, _ = bars(page, f"{MOTOR} .exact.intruder")[2]
    box = page.locator(f"{MOTOR} .plot").bounding_box()
    page.mouse.move(box["x"] + left, box["y"] + 10)
    told = f"write {PWM} by /tmp/evil (pid 60), not judged, at {clock(attack.writes[2][0])}"
    said = page.inner_text("#pointed")
    assert said.startswith(told)
    file, line = re.search(r"\[(.*):(\d+)\]", said).groups()
    assert f'nsec="{attack.writes[2][0] % 10**9}"' in open(file).readlines()[int(line) - 1]  # noqa: SIM115


def test_bounded_events_are_not_drawn_as_exact(visit, attack):
    page = visit(attack.reduced("hp"))
    page.click(".finding .link")
    assert max(width for _, width in bars(page, f"{MOTOR} .bounded.expected")) > 100
    assert len(bars(page, f"{MOTOR} .exact.expected")) < 2
    assert len(bars(page, f"{MOTOR} .exact.intruder")) > 5
    assert "does not have their exact times" in page.inner_text("#remarks")


def test_a_long_log_has_single_events_around_findings_and_says_where_not(
    visit, attack, monkeypatch
):
    monkeypatch.setattr(_singles, "MAX_SINGLES", 500)
    monkeypatch.setattr(_kinds, "MAX_PIECES", 24)
    page = visit(report(attack.log))
    assert 400 < page.evaluate("kinds.reduce((n, kind) => n + kind.times.length, 0)") <= 500
    assert "only counts" in page.inner_text("#remarks")
    page.click(".finding .link")
    assert_interleaved(page, MOTOR, "unjudged")
    assert not page.inner_text("#remarks")

    choose(page, attack.noted + 10**8, attack.noted + 2 * 10**8)
    assert "only counts" in page.inner_text("#remarks")
    assert bars(page, f"{MOTOR} .counts")
    assert not bars(page, f"{MOTOR} .exact")
    assert counts(page, "/var/notes") == []
    assert counts(page, PWM)[0].startswith("perhaps")


@pytest.mark.parametrize("room", [10_000, 300])
def test_what_a_window_is_said_to_have_is_what_the_log_has(visit, attack, monkeypatch, room):
    monkeypatch.setattr(_singles, "MAX_SINGLES", room)
    monkeypatch.setattr(_kinds, "MAX_PIECES", room // 10)
    page, chance = visit(report(attack.log)), random.Random(1)
    events = cli.rows(attack.log, "SELECT pid, syscall, path, epoch_us(time) AS us FROM events")
    vague = 0
    for _ in range(40):
        first = chance.choice(events)["us"] + chance.choice((-1, 0, 1))
        last = first + int(10 ** chance.uniform(0, 6.5))
        true = Counter(
            (e["pid"], e["syscall"], e["path"]) for e in events if first <= e["us"] <= last
        )
        least, most = Counter(), Counter()
        for *kind, found in page.evaluate(
            "(span) => kinds.map((k) => [k.pid, k.call, k.path, tally(k, [span])])",
            {"first": first, "last": last},
        ):
            least[tuple(kind)] += found["least"]
            most[tuple(kind)] += found["most"]
        assert least <= true <= most
        vague += least != most
    assert bool(vague) == (room < len(events))


def test_kinds_that_the_table_has_no_room_for_are_still_drawn(visit, attack, monkeypatch):
    monkeypatch.setattr(_kinds, "_BYTES", 600)
    page = visit(report(attack.log))
    assert "'ellipsis query' gives the rest" in page.inner_text("#matches")
    assert counts(page, "/tmp/evil") == ["40"]
    asides = page.locator("#lanes .thread .aside").all_inner_texts()
    assert sum(int(n.replace(",", "")) for n in asides) == cli.summary(attack.log)["events"]
    assert len(bars(page, "#lanes .thread:has-text('logger') .exact")) == 2


def test_buttons_keys_and_the_mouse_move_the_view(visit, attack):
    page = visit(attack.page)
    page.click("#zoom-in")
    page.locator("#lanes").scroll_into_view_if_needed()
    start, length = shown(page)

    def assert_moved(later, factor):
        nonlocal start, length
        wanted = start + later * length, length * factor
        start, length = shown(page)
        assert (start, length) == pytest.approx(wanted, abs=length / 50, rel=0)

    def drag(row, since, until):
        box = page.locator(f"{row} .plot").bounding_box()
        page.mouse.move(box["x"] + since * box["width"], box["y"] + 10)
        page.mouse.down()
        page.mouse.move(box["x"] + until * box["width"], box["y"] + 10, steps=3)
        page.mouse.up()

    page.click("#later")
    assert_moved(0.25, 1)
    page.press("#lanes", "+")
    assert_moved(0.25, 0.5)
    page.press("#lanes", "ArrowLeft")
    assert_moved(-0.25, 1)
    drag(MOTOR, 0.6, 0.4)
    assert_moved(0.2, 1)
    drag("#lanes .axis", 0.2, 0.5)
    assert_moved(0.2, 0.3)
    page.keyboard.down("Control")
    page.mouse.wheel(0, -100)
    page.keyboard.up("Control")
    page.evaluate("new Promise(requestAnimationFrame)")
    assert_moved((1 - 0.5**0.5) / 2, 0.5**0.5)
    page.click("#zoom-all")
    assert shown(page)[1] > 5


def test_fingers_move_the_view(visit, attack):
    page = visit(attack.page, PHONE)
    page.tap(".finding .link")
    touch, y = page.context.new_cdp_session(page), page.locator(MOTOR).bounding_box()["y"] + 25

    def swipe(*moves):
        for kind, share in (("Start", 0), ("Move", 0.5), ("Move", 1), ("End", None)):
            xs = [] if share is None else [a + share * (b - a) for a, b in moves]
            points = [{"x": x, "y": y, "id": finger} for finger, x in enumerate(xs)]
            touch.send("Input.dispatchTouchEvent", {"type": f"touch{kind}", "touchPoints": points})
        return shown(page)

    start, length = shown(page)
    assert swipe((250, 80)) == pytest.approx((start + length / 2, length), abs=1e-3, rel=0)
    assert swipe((140, 100), (220, 260))[1] == pytest.approx(length / 2, rel=0.02)
    page.touchscreen.tap(10 + bars(page, f"{MOTOR} .exact.intruder")[1][0], y)
    assert "/tmp/evil" in page.inner_text("#pointed")


def test_the_table_and_the_timeline_share_their_times(visit, attack):
    page = visit(attack.page)
    assert counts(page, "/var/notes") == ["2"]
    choose(page, attack.writes[10][0], attack.writes[19][0])
    assert shown(page)[1] == pytest.approx(0.045, abs=1e-5)
    assert counts(page, "/tmp/evil") == ["10 of 40"]
    # Its first write is before that, and its last after.
    assert counts(page, "/var/notes") == []

    page.click("#zoom-in")
    assert counts(page, "/tmp/evil") == ["4 of 40"]
    assert page.input_value("#from") in page.inner_text("#range")

    page.click("#any-time")
    page.fill("#search", "NOTES write")
    page.click("#rows .link")
    start, length = shown(page)
    assert start < attack.noted / 1e9 % 86400 < start + length < start + 0.5
    assert counts(page, "/var/notes") == ["1 of 2"]


def test_a_typed_time_may_have_a_date_or_be_wrong(visit, attack):
    page = visit(attack.page)
    choose(page, f"2025-06-15T{clock(attack.writes[30][0])}Z", "")
    assert counts(page, "/tmp/evil") == ["10 of 40"]
    for text, answer in (("noon", "is no time"), ("23:00", "has nothing between")):
        choose(page, text, "")
        assert answer in page.inner_text("#matches")
        assert not page.locator("#rows tr").count()
    page.click("#any-time")
    assert counts(page, "/tmp/evil") == ["40"]


@pytest.mark.parametrize("step", [1000, -86400 * 400])
def test_a_step_of_the_clock_is_folded(visit, tmp_path, step):
    story, shell, autopilot = take_off()
    autopilot.set_clock(step)
    autopilot.loop(200)
    attacked = story.now
    shell.fork(60).exec("/tmp/evil").touch(PWM)
    autopilot.loop(200)
    page = visit(report(story.save(tmp_path / "audit.log")))
    width = page.locator("#lanes .plot").first.bounding_box()["width"]
    [(fold, narrow)] = bars(page, "#lanes .axis .fold")
    [(write, _)] = bars(page, f"{MOTOR} .exact.intruder")
    assert narrow < width / 50
    assert (fold / width, write / width) == pytest.approx((1.5 / 3.5, 2.5 / 3.5), abs=0.03)
    assert f"set {'forward' if step > 0 else 'back'} by" in page.inner_text("#remarks")
    choose(page, attacked - 10**7, attacked + 10**7)
    assert counts(page, "/tmp/evil") == ["1"]


def test_the_flight_is_on_the_findings_axis_with_its_peaks(visit, attack, tmp_path, monkeypatch):
    monkeypatch.setattr(_flight, "MAX_POINTS", 120)
    at = attack.writes[0][0] // 1000
    first, last = BEGINNING // 1000 + 500_000, at + 2_000_000
    with Database(Log([attack.log])) as database:
        database.table(f"""
            INSERT INTO flight_logs (log, file, boot, last, error, status, detail)
            VALUES (0, '7.BIN', 0, make_timestamp({last}), 0.004, 'cut', 'It lacks its end.');
            INSERT INTO arming (log, boot, first, last)
            VALUES (0, 0, make_timestamp({first}), make_timestamp({last}));
            INSERT INTO modes (log, boot, time, mode)
            VALUES (0, 0, make_timestamp({first}), 'AUTO'), (0, 0, make_timestamp({at}), '<b>LAND');
            INSERT INTO outputs (log, boot, time, channel, value)
            SELECT 0, 0, make_timestamp({first} + n * 1000), 1,
                   CASE n WHEN 777 THEN 1999 WHEN 5 THEN 'nan'::DOUBLE ELSE 1500 + n % 7 END
            FROM range(4000) t(n) WHERE n NOT BETWEEN 1000 AND 2100""")
        verdicts = _invariants.check(database, _invariants.read(only=["actuators"]))
        (tmp_path / "a.html").write_text(_page.write(database, verdicts, "ellipsis report"))
    page = visit(tmp_path / "a.html")
    assert "7.BIN is cut. It lacks its end. " in page.inner_text(".flight-log")
    assert "4.0 ms" in page.inner_text(".flight-log")
    assert page.locator("#lanes .modes .on").all_inner_texts() == ["AUTO", "<b>LAND"]
    assert bars(page, ".modes .note")[1][0] == pytest.approx(
        bars(page, "#lanes .marks .note")[0][0], abs=1
    )
    assert bars(page, ".armed .note")[0][0] == bars(page, ".modes .note")[0][0]
    assert page.inner_text(".outputs .most") == "1,999"
    curve = page.get_attribute(".outputs .curve", "d")
    assert (curve.count("M"), curve.count("L") < 130) == (2, True)
