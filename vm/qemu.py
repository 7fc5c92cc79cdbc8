"""Boots a guest, runs a script in it, and tells how that went."""

import os
import platform
import re
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from dataclasses import dataclass
from pathlib import Path

from . import cache, kernel, rootfs, stock
from .targets import ARM64, DEFAULT, Architecture, Flavour

KERNEL_COMPLAINT = re.compile(
    r"^\[ *[\d.]+\] (WARNING:|BUG:|UBSAN:|Oops|Kernel panic|unreferenced obj)", re.M
)
FORWARDED = "10.0.2.100"


class LostVMError(Exception):
    """The guest hung or died, or its kernel complained: nothing it did can be trusted."""


@dataclass(frozen=True)
class Machine:
    arch: Architecture = ARM64
    flavour: Flavour = DEFAULT
    icount: bool = False
    """Count one nanosecond for each instruction, so that timing does not depend on the host."""
    cpus: int = 1
    memory_mb: int = 2048
    icount_shift: int = 0
    """Under icount, each one more halves the CPU's speed."""
    packages: tuple[tuple[str, str], ...] = ()
    """More of Debian for the guest: pairs of an architecture and its packages."""
    forward: int | None = None
    """The one port of the host's loopback that the guest can reach, at FORWARDED."""
    disk: Path | None = None
    """A raw image, as /dev/vda. It outlives the emulator, but is not synced on this machine."""
    mitigations: bool = False
    """Keep those of a Debian kernel, which make the emulator flush its TLB at each syscall."""
    archives: tuple[Path, ...] = ()
    """More for its initramfs, unpacked last."""


@dataclass(frozen=True)
class Outcome:
    status: int
    console: str


def _kvm_works(linux: kernel.Kernel) -> bool:
    """/dev/kvm can be there and hang every guest, so try one, once for each boot of the host."""
    if platform.machine() not in linux.arch.triplet or not os.access("/dev/kvm", os.W_OK):
        return False

    def probe(out: Path) -> None:
        command = [*_base_command(linux, ["-accel", "kvm", "-cpu", "host"]), "-serial", "stdio"]
        command += ["-append", f"console={linux.arch.console} panic=-1"]
        try:
            result = subprocess.run(
                command, stdin=subprocess.DEVNULL, capture_output=True, timeout=10, check=False
            )
        except subprocess.TimeoutExpired:
            return
        if b"No working init found" in result.stdout or b"Unable to mount root" in result.stdout:
            (out / "works").touch()

    boot = Path("/proc/sys/kernel/random/boot_id").read_text()
    return (cache.product("kvm-probe", [boot], probe) / "works").exists()


def _base_command(linux: kernel.Kernel, accelerator: list[str]) -> list[str]:
    arch = linux.arch
    if not shutil.which(arch.qemu):
        raise cache.BuildError(f"{arch.qemu} is not installed: run 'make setup'")
    bare = ["-nodefaults", "-display", "none", "-nic", "none", "-no-reboot"]
    return [arch.qemu, *arch.machine, *accelerator, *bare, "-kernel", str(linux.image)]


def _command(machine: Machine, scratch: Path, shared: Path) -> list[str]:
    arch = machine.arch
    linux = kernel.build(arch, machine.flavour)
    initramfs = scratch / "initramfs"
    archives = [*rootfs.build(linux), *(rootfs.archive(*more) for more in machine.packages)]
    with initramfs.open("wb") as whole:
        for archive in (*archives, *machine.archives):
            with archive.open("rb") as part:
                shutil.copyfileobj(part, whole)

    # Before QEMU 8.1, a parallel CPU can go on running code that the kernel has since patched, as
    # it does for a probe. So x86 runs its CPUs by turns, and ARM gets a later QEMU.
    emulator = "tcg,thread=single" if arch.name == "x86_64" else "tcg"
    accelerator = ["-accel", emulator, "-cpu", arch.emulated_cpu]
    if machine.icount:
        # A guest that waits for the host must not skip its idle time.
        sleep = "on" if machine.forward or machine.disk else "off"
        accelerator += ["-icount", f"shift={machine.icount_shift},sleep={sleep}"]
    elif _kvm_works(linux):
        accelerator = ["-accel", "kvm", "-cpu", "host"]

    options = f"console={arch.console} loglevel=5 panic=-1 audit=1 audit_backlog_limit=8192"
    if machine.flavour.takes_navio2:
        # The simulated board has a /sys/class/pwm of its own.
        options += " initcall_blacklist=pwm_init,pwm_sysfs_init"
    # Debian's kernels would test every cipher at each boot.
    options += " cryptomgr.notests"
    if machine.flavour.debian is not None and not machine.mitigations:
        options += " mitigations=off"
    command = _base_command(linux, accelerator)
    if machine.cpus > 1 and arch.name != "x86_64" and not machine.flavour.patched:
        command[:1] = stock.arm_emulator(arch.qemu, (8, 1))
    command += ["-smp", str(machine.cpus), "-m", str(machine.memory_mb), "-initrd", str(initramfs)]
    command += ["-append", f"{options} HOST_TIME={int(time.time())}"]
    for tag, folder in (("host", shared), ("vm", scratch)):
        path = str(folder).replace(",", ",,")
        command += ["-fsdev", f"local,id={tag},path={path},security_model=none"]
        command += ["-device", f"{arch.share_device},fsdev={tag},mount_tag={tag}"]
    if machine.disk:
        path = str(machine.disk).replace(",", ",,")
        command += ["-drive", f"if=none,id=disk,format=raw,cache=unsafe,file={path}"]
        command += ["-device", f"{arch.share_device.replace('9p', 'blk')},drive=disk"]
    if port := machine.forward:
        relay = f"tcp:{FORWARDED}:{port}-cmd:socat - TCP:127.0.0.1:{port},,nodelay"
        command += ["-netdev", f"user,id=net,restrict=on,ipv6=off,guestfwd={relay}"]
        command += ["-device", "virtio-net-device,netdev=net"]
    if machine.icount and machine.flavour.instructions_per_ns > 1 and arch.timer_hz:
        # icount goes no faster than one a nanosecond, so the guest's clock is slowed instead.
        tree, claimed = scratch / "dtb", arch.timer_hz * machine.flavour.instructions_per_ns
        cache.run([*command, "-machine", f"dumpdtb={tree}"])
        cache.run(["fdtput", "-t", "u", tree, "/timer", "clock-frequency", str(claimed)])
        command += ["-dtb", str(tree)]
    return command


def run(
    machine: Machine,
    script: Path,
    timeout: float = 3600,
    echo: bool = False,
    cut_power_at: str | None = None,
) -> Outcome:
    """Run `script` in a guest that has the script's folder at /host.

    The emulator is killed as soon as the guest prints `cut_power_at`.
    """
    with tempfile.TemporaryDirectory(prefix="ellipsis-vm-") as name:
        scratch = Path(name)
        (scratch / "script").write_text(script.name)
        command = [*_command(machine, scratch, script.resolve().parent), "-serial", "stdio"]
        console = watch(command, timeout, echo, cut_power_at)
        status = (scratch / "status").read_text() if (scratch / "status").exists() else ""
    tail = "\n".join(console.splitlines()[-80:])
    if complaint := KERNEL_COMPLAINT.search(console):
        raise LostVMError(f"the guest's kernel complained:\n{console[complaint.start() :][:8000]}")
    if not status:
        raise LostVMError(f"the guest died, or took more than {timeout:.0f} s:\n{tail}")
    return Outcome(int(status), console)


def watch(command: list[str], timeout: float, echo: bool = False, until: str | None = None) -> str:
    """Run an emulator, at most until it prints `until`, and return what it printed."""
    lines = []
    with subprocess.Popen(
        command,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        errors="replace",
    ) as process:
        assert process.stdout
        watchdog = threading.Timer(timeout, process.kill)
        watchdog.start()
        try:
            for line in process.stdout:
                lines.append(line)
                if echo:
                    print(line, end="", flush=True)
                if until and until in line:
                    break
        finally:
            watchdog.cancel()
            process.kill()
    return "".join(lines)


def shell(machine: Machine, shared: Path) -> int:
    """Give the user a shell in a guest that has `shared` at /host."""
    with tempfile.TemporaryDirectory(prefix="ellipsis-vm-") as name:
        command = _command(machine, Path(name), shared.resolve())
        print(f"/host is {shared}. Leave with 'exit', or Ctrl-A X.", file=sys.stderr)
        return subprocess.call([*command, "-serial", "mon:stdio"])
