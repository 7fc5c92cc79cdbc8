"""The harness with a binary of the user's."""

import shutil
import subprocess

import pandas as pd
import pytest

from ellipsis_audit.vm import rootfs, targets
from support import cli

LOOP = """
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
int main(int argc, char **argv)
{
    FILE *settings = fopen(argv[1], "r");
    for (int i = 0; settings && i < atoi(argv[2]); i++)
        usleep(1000), pread(fileno(settings), &argc, 1, 0);
    puts("\\033[2J" TEXT);
    return !settings;
}
"""


def build(folder, name, text="done"):
    """A 32-bit program that needs Debian's libraries."""
    command = [f"{targets.ARM64.compat_triplet}-gcc", "-w", f'-DTEXT="{text}"', "-xc", "-"]
    subprocess.run([*command, "-o", folder / name], input=LOOP.encode(), check=True)
    return folder / name


def test_any_program_runs_with_its_command_line_and_files(tmp_path):
    (tmp_path / "my settings").write_text("x")
    options = ["--binary", build(tmp_path, "=it's $me"), "--file", tmp_path / "my settings"]
    options += ["--args", "'my settings' 700", "--mode", "EXACT", "-o", tmp_path / "out"]
    result = cli.ellipsis("harness", "compare", "table2", *options)
    assert "Emulated: the program =it's $me (armhf)" in result.out
    assert "stand-in" not in result.out
    [row] = pd.read_csv(tmp_path / "out/compare.csv").to_dict("records")
    assert (row["mode"], row["lost"], 680 < row["reduced"] < 700) == ("exact", 0, True)
    assert pd.read_csv(tmp_path / "out/table2.csv")["thread"].tolist() == ["'=it's $me"]


def test_a_program_that_dies_at_start_up_has_its_last_output_shown(tmp_path):
    binary = build(tmp_path, "arducopter", "ArduCopter V9.9: no /sys/kernel/rcio/rcin")
    result = cli.ellipsis("harness", "--binary", binary, "-o", tmp_path / "out", status=2)
    assert f"{binary} ended with status 1.\n  Its last output:\n" in result.err
    assert "\\x1b[2JArduCopter V9.9: no /sys" in result.err


@pytest.fixture
def binary(tmp_path):
    built = rootfs.programs("ardupilot-harness", targets.ARM64.triplet) / "flood"
    return shutil.copyfile(built, tmp_path / "program")


def refusal(tmp_path, *arguments):
    error = cli.ellipsis("harness", *arguments, "-o", tmp_path / "out", status=2).err
    assert not (tmp_path / "out").exists()
    return error


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda data: b"", "it is not a Linux program"),
        (lambda data: b"#!/bin/sh\n", "it is not a Linux program"),
        (lambda data: data[:100], "cut short"),
        (lambda data: data[:5000], "cut short"),
        (lambda data: data[:16] + b"\1" + data[17:], "not a program"),
        (lambda data: data[:18] + b"\xf3" + data[19:], "built for 64-bit RISCV"),
        (lambda data: data + b"ArduCopter V4.5.0", "neither the navio2 build nor SITL"),
        (lambda data: data + b"ArduCopter V4.5.0 --speedup", "arm64, and the target sitl needs"),
    ],
)
def test_a_binary_that_cannot_run_is_refused_before_any_boot(tmp_path, binary, spoil, cause):
    binary.write_bytes(spoil(binary.read_bytes()))
    error = refusal(tmp_path, "--binary", binary)
    assert error.startswith(f"ellipsis: error: {binary}: ")
    assert cause in error


def test_other_slips(tmp_path, binary):
    assert "No such file" in refusal(tmp_path, "--binary", tmp_path / "absent")
    assert "needs the navio2 build" in refusal(tmp_path, "figure4", "--binary", binary)
    assert "none of the experiments" in refusal(tmp_path, "figure9")
    assert "no closing quotation" in refusal(tmp_path, "--binary", binary, "--args", "'")
    assert "need --binary" in refusal(tmp_path, "--target", "sitl")
    assert "is not empty" in cli.ellipsis("harness", "-o", tmp_path, status=2).err


def test_a_package_runs_with_its_libraries_and_data_under_the_complete_rules(tmp_path):
    """pv is 32-bit here, and copies a file of its own package slowly."""
    words = "--quiet --rate-limit 300 /usr/share/doc/pv/changelog.gz"
    options = ["--package", "pv", "--arch", "armhf", "--args", words, "--seconds", 3]
    result = cli.ellipsis("harness", *options, "--mode", "exact", "-o", tmp_path / "out")
    assert "Emulated: pv, of Debian's pv (armhf)" in result.out
    assert "--rules complete" in result.out
    [row] = pd.read_csv(tmp_path / "out/compare.csv").to_dict("records")
    assert (row["lost"], row["reduced"] > 10) == (0, True)
    assert "\nexe /usr/bin/pv\n" in (tmp_path / "out/raw/templates/pv.tpl").read_text()

    assert "no such program in pv" in refusal(tmp_path / "a", *options, "--binary", "../absent")


def test_a_package_that_cannot_be_had_is_refused_before_any_boot(tmp_path):
    assert "not the name of a Debian package" in refusal(tmp_path, "--package", "?essential")
    assert "has no package 'p.v' for arm64" in refusal(tmp_path, "--package", "p.v")
    assert "need --package" in refusal(tmp_path, "--driver", "vivid")
    assert "the target is program" in refusal(tmp_path, "--package", "pv", "--target", "sitl")
