from dataclasses import dataclass
from pathlib import Path

import pytest

from support import cli, made_up
from support.browser import browser, visit  # noqa: F401


@dataclass
class Flight:
    full: Path
    templates: Path
    reduced: dict


@pytest.fixture(scope="session")
def flight(tmp_path_factory):
    """A made-up flight, its templates and its reductions. No test changes them."""
    folder = tmp_path_factory.mktemp("flight")
    full = made_up.flight().save(folder / "full.log")
    cli.ellipsis("profile", full, "-o", folder / "templates")
    reduced = {mode: folder / f"{mode}.log" for mode in ("match", "hp", "exact")}
    for mode, path in reduced.items():
        cli.ellipsis("reduce", full, "-t", folder / "templates", "--mode", mode, "-o", path)
    return Flight(full, folder / "templates", reduced)
