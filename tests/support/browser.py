"""Opens reports in the real Chromium."""

import shutil

import pytest
from playwright.sync_api import sync_playwright

from . import cli

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
DESK = {"viewport": {"width": 1280, "height": 800}}
PHONE = {"viewport": {"width": 360, "height": 740}, "is_mobile": True, "has_touch": True}


def report(log, *options):
    """Without options it checks one invariant, as the others take longer than the page."""
    options = options or ("--only", "actuators")
    out = log.with_suffix(".html")
    cli.ellipsis("report", log, *options, "-o", out)
    return out


@pytest.fixture(scope="module")
def browser():
    assert shutil.which("chromium"), "install chromium"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET)


@pytest.fixture
def visit(browser):
    """Fails if a page complains, opens a dialog or asks for any other file."""
    pages, trouble = [], []

    def open_report(path, device=DESK):
        pages.append(page := browser.new_page(offline=True, **device))
        for event in ("pageerror", "console", "dialog"):
            page.on(event, lambda what: trouble.append(str(what)))
        page.on("request", lambda asked: asked.url == path.as_uri() or trouble.append(asked.url))
        page.goto(path.as_uri())
        page.wait_for_selector("#timeline:not([aria-busy])")
        return page

    yield open_report
    for page in pages:
        page.close()
    assert not trouble
