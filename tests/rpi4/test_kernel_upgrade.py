"""DKMS follows each release's kernels. Nothing is booted, so nothing need be emulated."""

import re
import shutil

import pytest

from ellipsis_audit.vm import cache
from ellipsis_audit.vm.cache import CHECKOUT, run
from ellipsis_audit.vm.targets import ARCHITECTURES
from rpi4.release import RELEASES, UNPACK
from support.card import System, said, text

STEPS = CHECKOUT / "tests/rpi4/steps"


def kernel(arch, kind=""):
    return [f"linux-{part}-{kind}{arch.debian_kernel}" for part in ("image", "headers")]


@pytest.fixture(scope="module", params=RELEASES)
def story(request, tmp_path_factory):
    [arch] = (each for each in ARCHITECTURES.values() if each.debian == cache.debian_arch())
    system = System(request.param, arch, (*kernel(arch), "fakeroot", "u-boot-menu"))
    folder = tmp_path_factory.mktemp(f"debian-{request.param}")
    root, exchange = folder / "root", folder / "exchange"
    run([UNPACK, root, *system.download()])
    shutil.copytree(system.ours, exchange / "ours")
    later = system.archive("tiny-initramfs", *kernel(arch, "rt-"))
    for name, packages in (("archive", system.needed()), ("kernel", later)):
        (exchange / name).mkdir()
        for package in packages:
            shutil.copy(package, exchange / name)
    (exchange / "out").mkdir()

    # In namespaces of its own it can neither reach this machine's audit nor load a module.
    sandbox = ["bwrap", "--unshare-all", "--unshare-user", "--uid", "0", "--gid", "0"]
    sandbox += ["--bind", root, "/", "--bind", exchange, "/exchange", "--dev", "/dev"]
    sandbox += ["--proc", "/proc", "env", "-i", "PATH=/usr/sbin:/usr/bin:/sbin:/bin"]
    script = "".join(text(STEPS, name) for name in ("common.sh", "kernels.sh"))
    run([*sandbox, "FAKEROOTDONTTRYCHOWN=1", "fakeroot-sysv", "sh", "-c", script])
    shutil.rmtree(root)
    return exchange / "out"


def real_time(story, name):
    """Of each kernel that has the module, whether it is the real-time one, which comes later."""
    return sorted("-rt-" in line for line in text(story, f"{name}.modules").splitlines())


def audited(story, name):
    lines = (text(story, f"{name}.extlinux") + text(story, f"{name}.grub")).splitlines()
    return {line.split().count("audit=1") for line in lines}


def test_the_programs_run(story):
    assert "auditctl version" in said(story, "stock-version")[1]
    assert said(story, "sealer")[0] == 0


@pytest.mark.parametrize(
    ("name", "machines"),
    [("arm", ("arm", None)), ("arm64", ("arm", "aarch64")), ("x86_64", ("i386", "x86_64"))],
)
def test_its_auditctl_knows_every_syscall_that_our_rules_name(story, name, machines):
    """It would refuse the whole rule."""
    rules = "".join(text(CHECKOUT, f"templates/{k}-{name}.rules") for k in ("complete", "paper"))
    rules += text(CHECKOUT, f"rpi4/etc/seal-{name}.rules")
    found = re.findall(r"arch=b(32|64) -S (\S+)", rules)
    assert len(found) >= 2
    for bits, calls in found:
        known = text(story, f"{machines[bits == '64']}.syscalls").split()
        assert [call for call in calls.split(",") if not (call.isdigit() or call in known)] == []


def test_the_rules_are_complete_and_an_upgrade_to_them_says_what_to_do(story):
    assert text(story, "audit.rules").endswith(text(CHECKOUT, "templates/complete-x86_64.rules"))
    assert "Learn your templates again" in said(story, "own-templates")[1]
    assert "add /usr/share/ellipsis/complete.rules" in said(story, "own-rules")[1]
    for name in ("no-templates", "complete-before"):
        status, told = said(story, name)
        assert (status, "rules" in told) == (0, False)


def test_a_new_kernel_gets_the_module_and_audit_1(story):
    assert real_time(story, "installed") == [False]
    assert real_time(story, "upgraded") == [False, True]
    assert audited(story, "installed") == audited(story, "upgraded") == {1}


def test_a_kernel_is_installed_whole_even_if_the_module_does_not_build(story):
    status, told = said(story, "unbuilt")
    assert status == 0
    assert "Ellipsis: the module did not build" in told
    assert real_time(story, "unbuilt") == [False]
    assert audited(story, "unbuilt") == {1}


def test_removing_undoes_it_and_purging_leaves_nothing(story):
    assert real_time(story, "removed") == []
    assert audited(story, "removed") == {0}
    before, after = (text(story, f"inventory-{when}").splitlines() for when in ("before", "after"))
    assert after == before
