"""'make rpi4': builds the board's packages, and has lintian judge them."""

import argparse
import shutil
import tomllib
from pathlib import Path

from ellipsis_audit.cli.terminal import fail
from ellipsis_audit.vm.cache import CHECKOUT, BuildError, announced, run

from . import kernel, seal, tools

FOLDER = CHECKOUT / "build/rpi4"
VERSION = tomllib.loads((CHECKOUT / "pyproject.toml").read_text())["project"]["version"]


def lint(packages: list[Path]) -> None:
    run(["lintian", "--allow-root", "--fail-on", "error,warning", *packages])


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m rpi4", description=__doc__)
    parser.add_argument("--no-kernel", action="store_true", help="only those of user space")
    options = parser.parse_args()
    shutil.rmtree(FOLDER, ignore_errors=True)
    FOLDER.mkdir(parents=True)
    packages = [tools.build(VERSION, FOLDER), seal.build(VERSION, FOLDER)]
    if not options.no_kernel:
        packages += kernel.packages(VERSION, FOLDER)
    with announced("running lintian"):
        lint(packages)
    for package in packages:
        print(package.relative_to(CHECKOUT))


if __name__ == "__main__":
    try:
        main()
    except BuildError as error:
        fail(error)
