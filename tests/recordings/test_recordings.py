"""On recordings of the real ArduCopter, which only the project's developers have.

These run when a folder "shared/recordings" stands beside the checkout.
"""

import json
import re

import pytest

from bench import common, growth, tightness
from ellipsis_audit.auditlog import templates as template_files
from ellipsis_audit.core.native import Mode
from support import cli
from support.recordings import RECORDINGS, check_attack
from support.story import PWM

pytestmark = pytest.mark.skipif(not RECORDINGS.is_dir(), reason="the recordings are not here")


def reduction(full, templates, mode, out):
    cli.ellipsis("reduce", full, "-t", templates, "--mode", mode, "-o", out)
    verdict = cli.ellipsis("diff", full, out).out
    assert ("exactly, 0 within bounds" in verdict) == (mode == "exact")
    return 1 - out.stat().st_size / cli.summary(full)["bytes"]


@pytest.fixture(scope="module")
def navio2(tmp_path_factory):
    folder = tmp_path_factory.mktemp("navio2")
    report = cli.ellipsis(
        "profile", RECORDINGS / "navio2-bench.log.zst", "-o", folder, "--json"
    ).out
    return folder, {thread["thread"]: thread for thread in json.loads(report)}


@pytest.fixture(scope="module")
def attack_edges():
    return cli.edges(RECORDINGS / "navio2-attack.log.zst")


def test_the_papers_three_templates_are_learned(navio2):
    folder, threads = navio2

    def steps(name):
        lines = (folder / f"{name}.tpl").read_text().splitlines()
        return [line.split()[1] for line in lines if ": " in line and not line.startswith("#")]

    assert [threads[name]["lengths"][0] for name in ("arducopter", "ap-rcin", "ap-spi-0")] == [
        14,
        16,
        1,
    ]
    assert steps("arducopter")[:15] == ["clock_nanosleep", *["write"] * 14]
    assert steps("ap-rcin") == ["clock_nanosleep", *["pread64"] * 16]
    assert steps("ap-spi-0") == ["epoll_pwait", "read"]
    assert "mmap" not in steps("arducopter")


@pytest.mark.parametrize(("mode", "least"), [("match", 0.85), ("hp", 0.99), ("exact", 0.988)])
def test_another_boot_is_reduced_and_the_attack_is_not(navio2, attack_edges, tmp_path, mode, least):
    out = tmp_path / "out.log"
    assert reduction(RECORDINGS / "navio2-attack.log.zst", navio2[0], mode, out) >= least
    check_attack(out)
    if mode == "match":
        return
    verdicts = cli.verdicts(out, status=1)
    [finding] = [finding for verdict in verdicts.values() for finding in verdict["findings"]]
    assert (finding["exe"], finding["parent_exe"]) == ("/tmp/pwm-override", "/bin/busybox")
    assert (finding["writes"], finding["paths"]) == (400, [PWM, PWM.replace("pwm0", "pwm1")])
    cli.ellipsis("report", out, "-o", tmp_path / "report.html")
    assert finding["finding"] in (tmp_path / "report.html").read_text()
    assert cli.edges(out) == attack_edges


def test_the_bench_raises_nothing_and_is_blind_to_ioctl(navio2, tmp_path):
    cli.ellipsis(
        "reduce", RECORDINGS / "navio2-bench.log.zst", "-t", navio2[0], "-o", tmp_path / "a"
    )
    assert "blind: No rule selects ioctl" in cli.ellipsis("check", tmp_path / "a", status=3).out


def test_the_second_half_of_a_flight_is_reduced_by_what_the_first_taught(tmp_path):
    first, second = common.two_logs([RECORDINGS / "sitl-flight.log.zst"], tmp_path)
    cli.ellipsis("profile", first, "-o", tmp_path)
    assert reduction(second, tmp_path, "exact", tmp_path / "out.log") >= 0.94


def packed(name, out):
    """How much smaller, with no template."""
    said = cli.ellipsis("reduce", RECORDINGS / f"{name}.log.zst", "--pack", "all", "-o", out).err
    assert " 0 within bounds" in cli.ellipsis("diff", RECORDINGS / f"{name}.log.zst", out).out
    return float(re.search(r"([\d.]+)% smaller", said)[1])


def test_a_packed_attack_gives_the_same_answers(attack_edges, tmp_path):
    out = tmp_path / "out.log"
    assert packed("navio2-attack", out) >= 97.5
    assert cli.edges(out) == attack_edges
    [finding] = [f for verdict in cli.verdicts(out, status=1).values() for f in verdict["findings"]]
    assert (finding["exe"], finding["writes"]) == ("/tmp/pwm-override", 400)


def test_the_packed_bench_teaches_the_same_templates(navio2, tmp_path):
    assert packed("navio2-bench", tmp_path / "out.log") >= 97.5
    cli.ellipsis("profile", tmp_path / "out.log", "-o", tmp_path)
    learned = [
        {path.name: path.read_text() for path in folder.glob("*.tpl")}
        for folder in (tmp_path, navio2[0])
    ]
    assert learned[0] == learned[1]


@pytest.mark.parametrize(("name", "least"), [("sitl-flight", 94), ("programs/socat-a", 95)])
def test_other_programs_pack_too(tmp_path, name, least):
    assert packed(name, tmp_path / "out.log") >= least


def unpacked(name, folder):
    return common.unpack(RECORDINGS / f"{name}.log.zst", folder / "full.log")


def test_shifted_descriptors_cost_nothing_and_the_log_grows_slowly(navio2, tmp_path):
    log, learned = unpacked("navio2-attack", tmp_path), template_files.read_set([navio2[0]])
    plain, shifted = (
        growth.measure(path, list(learned.values()), Mode.EXACT, False, (10, 35))
        for path in (log, growth.shifted(log))
    )
    assert shifted.smaller == pytest.approx(plain.smaller, abs=0.001)
    assert max(plain.steady, shifted.steady) < 17_000


def test_every_mutation_of_the_autopilot_is_caught(navio2, tmp_path):
    learned = list(template_files.read_set([navio2[0]]).values())
    outcome = tightness.measure(unpacked("navio2-attack", tmp_path), learned, each=400)
    assert outcome.caught == outcome.made == dict.fromkeys(tightness.KINDS, 400)
    assert outcome.bystanders < 24


@pytest.mark.parametrize("name", ["cyclictest", "python", "socat"])
def test_other_programs_are_expected_after_a_small_change(tmp_path, name):
    learned = common.templates_from(RECORDINGS / f"programs/{name}-a.log.zst")
    found = growth.measure(
        unpacked(f"programs/{name}-b", tmp_path), learned, Mode.EXACT, True, (2, 3.5)
    )
    assert found.steady < 0.01 * found.stock
    assert found.expected > 0.9


def test_a_shell_loop_is_told_why_it_has_no_template():
    said = cli.ellipsis("profile", RECORDINGS / "programs/shell-a.log.zst", status=2).err
    assert "battery.sh (/bin/dash) gets no template: it does its work, and its sleeping, in" in said
    assert "profile mode" not in said
