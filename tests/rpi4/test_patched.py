"""The patched kernel on an emulated board: try it, fall back, keep it, and remove it."""

from types import SimpleNamespace

import pytest

from ellipsis_audit.vm.targets import ARM64
from rpi4 import kernel
from rpi4.__main__ import PATCHED
from support import guest
from support.card import CMDLINE, Card, System, said, text, warnings


class Story:
    @pytest.fixture(scope="class")
    @classmethod
    def story(cls, tmp_path_factory):
        system = System(cls.release, ARM64, ("linux-image-arm64",))
        files = {"config.txt": cls.config, "cmdline.txt": CMDLINE}
        card = Card(system, tmp_path_factory.mktemp(cls.__name__), files)
        card.put_packages("gcc")
        card.put_autopilots()
        card.put(PATCHED)

        told = SimpleNamespace(files_before=card.boot_files(), ours=kernel.release(kernel.build()))
        told.install = card.boot("patched-install")
        told.record = card.boot("record", cls.tryboot)
        card.put_templates(told.record)
        told.fall_back = card.boot("patched-fall-back")
        told.keep = card.boot("patched-keep", cls.tryboot)
        if not cls.tryboot:
            told.raspi4b = card.boot("patched-raspi4b", raspi4b=True)
        told.purge = card.boot("patched-purge")
        told.files_after = card.boot_files()
        card.image.unlink()
        return told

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
        boots = story.install, story.record, story.fall_back, story.keep, story.purge
        on_ours = [text(boot, "release").strip() == story.ours for boot in boots]
        assert on_ours == [False, True, False, True, True]
        assert "panic=10" in text(story.keep, "cmdline")
        assert "panic=10" not in text(story.purge, "cmdline")
        assert "isolcpus=2,3" in text(story.purge, "cmdline")
        assert "kept already" in said(story.keep, "keep-again")[1]

    def test_dkms_builds_the_module_for_the_patch(self, story):
        assert text(story.keep, "attachment") == "patched\n"
        assert warnings(story.record, "idle-doctor") == []

    def test_removing_it_puts_the_boot_files_back(self, story):
        assert "default: the board's own" in said(story.purge, "without-kernel")[1]
        assert story.files_after == story.files_before


class TestDebian12(Story):
    """With Debian's boot files, whose kernel cannot ask the firmware for a trial."""

    release, tryboot = "12", False
    config = b"# Set more in /etc/default/raspi-firmware-custom\nkernel=vmlinuz-own\n"

    def test_it_outlives_debians_rewriting_of_config_txt(self, story):
        custom = said(story.keep, "custom")[1]
        assert custom.startswith("gpu_mem=16\n")
        assert f"os_prefix=ellipsis/{story.ours}/" in custom

    def test_the_packaged_kernel_reduces_on_raspi4b(self, story):
        board = story.raspi4b
        assert text(board, "model").startswith("Raspberry Pi 4 Model B")
        assert text(board, "release").strip() == story.ours
        loops = [t for t in guest.threads(text(board, "status")) if t["thread"] == '"arducopter"']
        assert [int(t["reduced"]) > 0.8 * int(t["events"]) for t in loops] == [True, True]
        assert text(board, "isolated") == "2-3\n"
        assert text(board, "cpus").split()[1::2] == ["0-1"] * 3
        assert warnings(board) == []
        devices = set(text(board, "devices").split())
        assert {"/dev/spidev0.0", "/dev/spidev0.2", "/dev/i2c-1", "rgb_led2"} <= devices


class TestDebian13(Story):
    """With boot files like Raspberry Pi OS's, saved from Windows."""

    release, tryboot = "13", True
    config = b"dtoverlay=vc4-kms-v3d\r\nauto_initramfs=1\r\n[cm5]\r\nkernel=other.img"
