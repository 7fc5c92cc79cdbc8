"""The report as a new user meets it: its first screen, on paper and on a phone."""

import re

import pypdfium2
import pytest

from support import flights
from support.browser import PHONE, report

LONG = "/var/lib/" + "a-long-name-with_no_room_to_break_" * 4


def saved(tmp_path, text):
    (tmp_path / "audit.log").write_text(text)
    return tmp_path / "audit.log"


def test_a_log_without_syscalls_has_a_report_too(visit, tmp_path):
    page = visit(report(saved(tmp_path, "type=USER_LOGIN msg=audit(1750000000.000:7): pid=3\n")))
    assert "USER_LOGIN" in page.inner_text("#rows")


def test_an_invariant_may_put_anything_in_a_findings_columns(visit, tmp_path):
    (tmp_path / "odd.sql").write_text("""
        SELECT 'odd' AS finding, 'x' AS boot, 1e99 AS process, [1] AS paths, 3 AS last, time
        FROM (VALUES ('soon'), ('2025-06-15 15:06:40.5'), ('9999-12-31'), (NULL)) t(time)""")
    page = visit(report(saved(tmp_path, flights.SCENARIOS["honest"]()), "-i", tmp_path / "odd.sql"))
    assert page.locator(".finding").count() == 4
    page.click("#finding-2 .link")
    assert "15:06:40.48" in page.inner_text("#range")


@pytest.fixture(scope="module")
def crowded(tmp_path_factory):
    """An attack with long names, and more rows than the table shows at first."""
    flight = flights.airborne()
    intruder = flight.run("/tmp/intruder")
    for path in (LONG, flights.MOTORS[0]):
        flight.touch(intruder, path)
    for number in range(60):
        flight.open(flights.SHELL, f"/srv/file-{number}.txt", 3, flights.O_RDONLY)
    return report(saved(tmp_path_factory.mktemp("crowded"), flight.land()))


def printed(page):
    """The text of each page, whose every letter must be on the paper and large enough to read."""
    pages = []
    for sheet in pypdfium2.PdfDocument(page.pdf(format="A4")):
        text = sheet.get_textpage()
        for index in range(text.count_chars()):
            if text.get_text_range(index, 1).isalnum():
                left, bottom, right, up = text.get_charbox(index, loose=True)
                assert 20 < left < right < sheet.get_width() - 20
                assert up - bottom > 6, text.get_text_range(index, 20)
        pages.append(text.get_text_range())
    return pages


def test_all_of_it_can_be_read_on_paper(visit, crowded):
    page = visit(crowded)
    before = page.inner_text("body")
    assert "file-59" not in before
    # Whatever wraps, wraps anywhere.
    paper = re.sub(r"[\s\-\ufffe]", "", "".join(printed(page)))
    assert page.inner_text("body") == before
    wanted = [f"/srv/file{number}.txt" for number in range(60)]
    wanted += page.locator(
        "#findings :is(.told, dd), .fan .node, #lanes .name, td"
    ).all_text_contents()
    assert [text for text in wanted if re.sub(r"[\s\-]", "", text) not in paper] == []
    assert "Zoomin" not in paper


def test_all_of_it_can_be_read_on_a_phone(visit, crowded):
    page = visit(crowded, PHONE)
    page.tap("#more")
    for summary in page.locator("details:not([open]) > summary:visible").element_handles():
        summary.tap()
    assert page.evaluate("[innerWidth, document.documentElement.scrollWidth]") == [360, 360]
    assert not page.evaluate("""() => [...document.querySelectorAll("body *")]
        .filter((e) => e.checkVisibility() && !e.closest(".plot svg"))
        .filter((e) => {
            const { left, right } = e.getBoundingClientRect(), style = getComputedStyle(e);
            const boxed = style.overflowX !== "visible" && e.tagName !== "INPUT"
                && (e.scrollWidth > e.clientWidth || e.scrollHeight > e.clientHeight);
            return left < 0 || right > 360 || boxed || parseFloat(style.fontSize) < 11;
        }).map((e) => e.outerHTML.slice(0, 80))""")
    assert "file-59" in page.inner_text("#rows")
    assert LONG in page.inner_text("#graph")
    assert page.locator("#lanes .plot").first.bounding_box()["width"] > 320
