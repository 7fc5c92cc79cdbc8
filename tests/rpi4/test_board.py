"""An operator's whole story on an emulated board: install, try, record, keep, upgrade and purge."""

import json
import re
import shutil
from types import SimpleNamespace

import pytest

from ellipsis_audit.vm import rootfs
from ellipsis_audit.vm.targets import ARM64
from rpi4 import kernel, tools
from rpi4.__main__ import FOLDER, VERSION
from support import cli, guest
from support.card import Card, own_kernel

PROGRAMS = {"/opt/stand-in", "/opt/stand-in-32"}
CMDLINE = b"console=ttyAMA0,115200 root=PARTUUID=e111b515-02 rw rootwait loglevel=5\n"


def said(folder, name):
    output, _, status = (folder / f"{name}.said").read_text().rpartition("status ")
    return int(status), output


def text(folder, name):
    return (folder / name).read_text()


def warnings(folder, name="doctor"):
    return [line for line in said(folder, name)[1].splitlines() if line.startswith("warning")]


def ask(log, query):
    lines = cli.ellipsis("query", log, query, "--format", "jsonl").out.splitlines()
    return [list(json.loads(line).values()) for line in lines]


def main_loops(log):
    query = (
        "SELECT exe, sum(events)::INT AS n, sum(reduced)::INT AS reduced FROM activity "
        "WHERE comm = 'arducopter' AND syscall = 'write' GROUP BY exe"
    )
    found = {exe: counts for exe, *counts in ask(log, query)}
    assert found.keys() == PROGRAMS
    return found.values()


def assert_bound(status):
    loops = [t for t in guest.threads(status) if t["thread"] == '"arducopter"']
    assert len({t["template"] for t in loops if int(t["reduced"]) > 0.8 * int(t["events"])}) == 2


class Story:
    @pytest.fixture(scope="class")
    @classmethod
    def story(cls, tmp_path_factory):
        folder = tmp_path_factory.mktemp(cls.suite)
        files = {"config.txt": cls.config, "cmdline.txt": CMDLINE}
        card = Card(cls.suite, folder, files | {cls.kernel: own_kernel().read_bytes()})
        shutil.copytree(FOLDER, folder / "old")
        (folder / "new").mkdir()
        tools.build(f"{VERSION}.1", folder / "new")
        for name, triplet in (("stand-in", ARM64.triplet), ("stand-in-32", ARM64.compat_triplet)):
            shutil.copy(rootfs.programs("ardupilot-harness", triplet) / "stand-in", folder / name)
        card.put(*(folder / name for name in ("old", "new", "stand-in", "stand-in-32")))

        told = SimpleNamespace(files_before=card.boot_files(), ours=kernel.release(kernel.build()))
        told.install = card.boot("install")
        told.record = card.boot("record", cls.tryboot)
        # A busy guest's timing is not that of a quiet one.
        profiles = told.record.glob("*.log.gz")
        cli.ellipsis("profile", *profiles, "-o", folder / "templates", "--timing", "none")
        card.put(folder / "templates")
        told.fall_back = card.boot("fall-back")
        told.reduce = card.boot("reduce", cls.tryboot)
        if not cls.tryboot:
            told.raspi4b = card.boot("raspi4b", raspi4b=True)
        told.broken = card.boot("break")
        told.upgrade = card.boot("upgrade")
        told.purged = card.boot("purged")
        told.files_after = card.boot_files()
        card.image.unlink()
        return told

    def test_stock_auditctl_is_still_there(self, story):
        assert said(story.install, "stock-status")[0] == 0
        assert self.audit in said(story.install, "stock-version")[1]

    def test_boot_files_change_only_when_confirmed_and_only_once(self, story):
        status, shown = said(story.install, "unconfirmed")
        assert status == 1
        assert f"+os_prefix=ellipsis/{story.ours}/" in shown
        assert "audit=1" in shown
        assert "usage" in said(story.install, "misspelt")[1]
        assert "no trial" in said(story.install, "early-keep")[1]
        assert "\n+" in said(story.install, "first-try")[1]
        assert "\n+" not in said(story.install, "second-try")[1]

    def test_a_trial_falls_back_unless_it_is_kept(self, story):
        boots = story.install, story.record, story.fall_back, story.reduce, story.broken
        on_ours = [text(boot, "release").strip() == story.ours for boot in boots]
        assert on_ours == [False, True, False, True, True]
        assert "panic=10" in text(story.reduce, "cmdline")
        assert "panic=10" not in text(story.broken, "cmdline")
        assert "isolcpus=2,3" in text(story.broken, "cmdline")
        assert "kept already" in said(story.reduce, "keep-again")[1]

    def test_the_boards_own_kernel_logs_in_full(self, story):
        assert all(
            n >= 1400 and not reduced for n, reduced in main_loops(story.fall_back / "flight.log")
        )
        assert any("does not have the Ellipsis patch" in w for w in warnings(story.fall_back))

    def test_a_boot_loses_nothing(self, story):
        found = cli.summary(story.record / "boot.log")
        assert found["boots"][-1]["audit_lost"] == found["boots"][-1]["missing_serials"] == 0
        assert warnings(story.record, "idle-doctor") == []

    def test_one_command_records_a_profile(self, story):
        assert said(story.record, "record")[0] == 0
        assert "warning" not in said(story.record, "record")[1]
        assert "exists already" in said(story.record, "record-again")[1]
        assert "mode exact" in said(story.record, "status")[1]

    def test_both_workloads_are_reduced_from_boot(self, story):
        status = said(story.reduce, "status")[1]
        assert_bound(status)
        assert "max_age 60000" in status
        assert warnings(story.reduce) == []
        assert "RCIO driver is not loaded" in said(story.reduce, "doctor")[1]
        helpers = {tuple(line.split()) for line in text(story.reduce, "helpers").splitlines()}
        assert helpers == {
            ("auditd", "TS", "-4", "-"),
            ("kauditd", "TS", "-4", "-"),
            ("ellipsis", "FF", "-", "1"),
        }

    def test_shutdown_leaves_nothing_held(self, story):
        """The 32-bit autopilot outlives auditd, and its events may be held for a minute."""
        query = """
            SELECT epoch(max(time) FILTER (type = 'DAEMON_END') - max(time) FILTER (
                reconstructed AND comm = 'ap-rcin' AND exe = '/opt/stand-in-32'
            )) AS lag
            FROM events GROUP BY boot HAVING bool_or(reconstructed) AND bool_or(type = 'DAEMON_END')
        """
        lags = ask(story.broken / "boots.log", query)
        assert lags
        assert all(lag < 0.2 for [lag] in lags)

    def test_a_broken_template_unloads_none_that_work(self, story):
        assert said(story.broken, "restart")[0] == 1
        assert "/opt/stand-in-32" in text(story.broken, "templates")

    def test_the_doctor_finds_bad_settings(self, story):
        told = "\n".join(warnings(story.broken))
        for advice in ("disk_full_action would stop", "waits for the card", "only 64 MB"):
            assert advice in told
        assert "kauditd has the priority 20" in told
        plugins = re.findall(r"(\w+)\.conf: this plugin", said(story.broken, "doctor")[1])
        assert plugins == ["syslog"]

    def test_the_doctor_finds_that_a_disk_was_full(self, story):
        assert "auditd has stopped writing" in said(story.broken, "suspended")[1]
        assert "auditd has stopped writing" not in said(story.broken, "resumed")[1]

    def test_udev_sets_the_governor_that_was_asked_for(self, story):
        """On a mock of a CPU's folder, since QEMU's have no governor."""
        assert re.search(
            r"90-ellipsis.*scaling_governor.*performance", said(story.reduce, "udev")[1]
        )

    def test_a_broken_template_at_boot_means_full_logging(self, story):
        assert all(
            n >= 1400 and not reduced for n, reduced in main_loops(story.upgrade / "broken.log")
        )
        assert any("/etc/ellipsis/templates/broken.tpl:1:" in w for w in warnings(story.upgrade))
        assert "ellipsis.conf:5: ring_kb is a number" in said(story.upgrade, "bad-setting")[1]

    def test_the_benchmark_prints_a_table_and_leaves_no_trace(self, story):
        status, table = said(story.upgrade, "bench")
        assert status == 0
        assert "emulator: qemu" in table
        rows = re.findall(r"^\| ([a-z, ]+) \| \d+ \| [\d.]+ \|.* \| 0 \|$", table, re.MULTILINE)
        assert rows == ["stock audit", "not selected", "match", "hp", "exact", "exact, deviating"]
        assert text(story.upgrade, "rules-before") == text(story.upgrade, "rules-after")

    def test_upgrades_keep_it_working(self, story):
        versions = text(story.upgrade, "versions")
        assert "+later" in versions
        assert f"{VERSION}.1" in versions
        assert said(story.upgrade, "verify")[1].split() == [
            "??5??????",
            "c",
            "/etc/ellipsis/ellipsis.conf",
        ]
        assert all(reduced > 0.9 * n for n, reduced in main_loops(story.upgrade / "upgraded.log"))

    def test_the_sealed_log_of_all_those_boots_verifies(self, story):
        assert "sealer running" in said(story.upgrade, "sealer")[1]
        key = story.install / "board.pub"
        found = json.loads(
            cli.ellipsis("verify", story.upgrade / "sealed", "--key", key, "--json").out
        )
        assert found["starts"] >= 6
        assert found["records"] > 50_000

    def test_purging_puts_all_back(self, story):
        assert "default: the board's own" in said(story.upgrade, "without-kernel")[1]
        assert story.files_after == story.files_before
        before, after = (
            text(boot, "inventory").splitlines() for boot in (story.install, story.purged)
        )
        assert after == before
        assert said(story.purged, "ours")[0] != 0
        assert text(story.purged, "rules") == "No rules\n"
        assert "ellipsis" not in text(story.purged, "auditd")


class TestDebian12(Story):
    """With Debian's boot files, whose kernel cannot ask the firmware for a trial."""

    suite, audit, tryboot, kernel = "bookworm", "3.0.9", False, "vmlinuz-own"
    config = b"# Set more in /etc/default/raspi-firmware-custom\nkernel=vmlinuz-own\n"

    def test_it_outlives_debians_rewriting_of_config_txt(self, story):
        custom = said(story.reduce, "custom")[1]
        assert custom.startswith("gpu_mem=16\n")
        assert f"os_prefix=ellipsis/{story.ours}/" in custom

    def test_the_packaged_kernel_reduces_on_raspi4b(self, story):
        board = story.raspi4b
        assert text(board, "model").startswith("Raspberry Pi 4 Model B")
        assert text(board, "release").strip() == story.ours
        assert_bound(text(board, "status"))
        assert text(board, "isolated") == "2-3\n"
        assert text(board, "cpus").split()[1::2] == ["0-1"] * 3
        assert warnings(board) == []
        devices = set(text(board, "devices").split())
        assert {"/dev/spidev0.0", "/dev/spidev0.2", "/dev/i2c-1", "rgb_led2"} <= devices


class TestDebian13(Story):
    """With boot files like Raspberry Pi OS's, saved from Windows."""

    suite, audit, tryboot, kernel = "trixie", "4.0.2", True, "kernel8.img"
    config = b"dtoverlay=vc4-kms-v3d\r\nauto_initramfs=1\r\n[cm5]\r\nkernel=other.img"
