"""The packages of the first release give way to these, on Debian 12 for arm64."""

import json
import sys
from types import SimpleNamespace

import pytest

from ellipsis_audit.vm import cache
from ellipsis_audit.vm.cache import CHECKOUT, run
from ellipsis_audit.vm.targets import ARM64
from support import cli
from support.card import CMDLINE, Card, System, said, text, warnings

RELEASE = "a78fe0d"
# Without headers, as a board with the first release's kernel may be.
SYSTEM = System("12", ARM64, ("linux-image-arm64",))


def released_packages():
    def build(out):
        (out / "tree").mkdir()
        run(["git", "archive", "-o", out / "tree.tar", RELEASE], cwd=CHECKOUT)
        run(["tar", "-xf", "../tree.tar"], cwd=out / "tree")
        (out / "tree/ellipsis_audit").symlink_to(".")
        script = "import pathlib, rpi4.seal, rpi4.tools\nfor each in rpi4.seal, rpi4.tools:"
        script += "each.build('0.1.0', pathlib.Path('..'))"
        run([sys.executable, "-S", "-c", script], cwd=out / "tree")

    return cache.product("released-packages", [RELEASE], build).glob("*.deb")


@pytest.fixture(scope="module")
def story(tmp_path_factory):
    files = {"config.txt": b"", "cmdline.txt": CMDLINE}
    card = Card(SYSTEM, tmp_path_factory.mktemp("from-release"), files)
    card.put_packages()
    card.put_folder("old", released_packages())
    upgrade = card.boot("from-release")
    booted = card.boot("from-release-booted")
    card.image.unlink()
    return SimpleNamespace(upgrade=upgrade, booted=booted)


def test_every_file_is_the_new_one_but_those_that_the_owner_changed(story):
    assert said(story.upgrade, "upgrade")[0] == 0
    assert text(story.upgrade, "versions").count("~deb12") == 3
    changed = [line.split()[-1] for line in said(story.upgrade, "verify")[1].splitlines()]
    assert sorted(changed) == ["/etc/ellipsis/audit.rules", "/etc/ellipsis/ellipsis.conf"]


def test_settings_and_logs_are_kept(story):
    assert said(story.booted, "sums")[0] == 0
    assert "-k mine" in text(story.booted, "rules")
    assert int(text(story.booted, "older")) > 0


def test_an_owner_who_keeps_the_papers_rules_is_told_of_the_complete_ones(story):
    assert "add /usr/share/ellipsis/complete.rules" in said(story.upgrade, "upgrade")[1]


def test_the_sealer_goes_on_with_its_key(story):
    key = story.upgrade / "board.pub"
    found = json.loads(cli.ellipsis("verify", story.booted / "sealed", "--key", key, "--json").out)
    assert found["starts"] >= 2


def test_only_the_headers_are_wanting_and_both_apt_and_the_doctor_say_so(story):
    assert "cannot be built until the headers" in said(story.upgrade, "upgrade")[1]
    absent, why = warnings(story.booted)
    assert "module is not loaded" in absent
    assert "install that kernel's headers" in why
