"""The package works when it is installed outside the checkout."""

import shutil
import subprocess
import sys

import pytest

from ellipsis_audit.vm.cache import CHECKOUT
from support import made_up
from support.recordings import RECORDINGS, check_attack


def run(*command, cwd):
    result = subprocess.run(list(map(str, command)), cwd=cwd, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """What git would have if all the work were committed, and no build products."""
    folder = tmp_path_factory.mktemp("repository")
    ignored = [line.strip("/\n") for line in (CHECKOUT / ".gitignore").read_text().splitlines()]
    shutil.copytree(
        CHECKOUT, folder, ignore=shutil.ignore_patterns(".git", *ignored), dirs_exist_ok=True
    )
    run("git", "init", cwd=folder)
    run("git", "add", ".", cwd=folder)
    run("git", "-c", "user.name=test", "-c", "user.email=", "commit", "-m", "test", cwd=folder)
    return folder


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_installed_from(repository, tmp_path, source):
    if source == "wheel":
        # This builds the wheel from the source archive, so that is tested too.
        run(sys.executable, "-m", "build", "--outdir", tmp_path, repository, cwd=tmp_path)
        [requirement] = tmp_path.glob("*.whl")
    else:
        requirement = f"git+{repository.as_uri()}"
    run(sys.executable, "-m", "venv", "venv", cwd=tmp_path)
    run("venv/bin/pip", "install", "--no-compile", requirement, cwd=tmp_path)

    bench = flight = made_up.flight().save(tmp_path / "flight.log")
    size, least = flight.stat().st_size, 0.9
    if RECORDINGS.is_dir():
        bench, flight = RECORDINGS / "navio2-bench.log.zst", RECORDINGS / "navio2-attack.log.zst"
        size, least = 253_893_865, 0.98
    ellipsis = "venv/bin/ellipsis"
    run(ellipsis, "profile", bench, "-o", "templates", cwd=tmp_path)
    run(ellipsis, "reduce", flight, "-t", "templates", "--mode", "hp", "-o", "hp.log", cwd=tmp_path)
    assert run(ellipsis, "diff", flight, "hp.log", cwd=tmp_path).startswith("No difference")
    assert 1 - (tmp_path / "hp.log").stat().st_size / size >= least
    if RECORDINGS.is_dir():
        check_attack(tmp_path / "hp.log")
