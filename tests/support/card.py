"""An SD card with Debian, its kernel and systemd, and a stand-in for what boots a board."""

import re
import shutil
from dataclasses import dataclass

from ellipsis_audit.vm import cache, qemu, rootfs, stock
from ellipsis_audit.vm.cache import CHECKOUT, run
from ellipsis_audit.vm.targets import Architecture
from rpi4.__main__ import FOLDER
from rpi4.release import BASE, RELEASES, UNPACK
from support import cli

SCRIPTS = CHECKOUT / "tests/rpi4/card"
SYSTEM = [*BASE, "apt", "dkms", "kmod", "libc6-dev", "procps", "systemd", "systemd-sysv", "udev"]
MB = 1 << 20
BOOT, ROOT, EXCHANGE, END = 1 * MB, 128 * MB, 3584 * MB, 4096 * MB
BARE = ["-nodefaults", "-display", "none", "-nic", "none", "-no-reboot", "-serial", "stdio"]
CMDLINE = b"console=ttyAMA0,115200 root=PARTUUID=e111b515-02 rw rootwait loglevel=5\n"


def _virtio(image):
    drive = f"file={image},format=raw,if=none,id=card,cache=unsafe"
    return ["-drive", drive, "-device", "virtio-blk-device,drive=card"]


@dataclass(frozen=True)
class System:
    """What a board has before Ellipsis."""

    release: str
    arch: Architecture
    packages: tuple[str, ...]
    """Its kernel, and perhaps headers and a boot loader's menu."""

    @property
    def ours(self):
        return FOLDER / f"debian-{self.release}-{self.arch.debian}"

    def download(self, *more):
        wanted = [*SYSTEM, "busybox-static", "tiny-initramfs", *self.packages, *more]
        return RELEASES[self.release].download(self.arch.debian, wanted)

    def archive(self, *packages):
        """What apt would fetch, to install these."""
        present = {path.name.partition("_")[0] for path in self.download()}
        found = RELEASES[self.release].download(self.arch.debian, ["systemd", *packages])
        return [path for path in found if path.name.partition("_")[0] not in present]

    def needed(self, *more):
        """By our packages."""
        suffix = "t64" if self.release == "13" else ""
        libraries = ("libtss2-esys-3.0.2-0", "libtss2-tctildr0", "libtss2-rc0")
        return self.archive("auditd", "libsodium23", *more, *(name + suffix for name in libraries))

    def machine(self):
        return [self.arch.qemu, *self.arch.machine, "-cpu", self.arch.emulated_cpu, "-m", "1024"]

    def installed(self):
        """A folder with the image of its root, its kernel and its initrd."""

        def install(out):
            size = str((EXCHANGE - ROOT) // 1024)
            run(["fakeroot", SCRIPTS / "make-root", size, *self.download()], cwd=out)
            command = [*self.machine(), *BARE, *_virtio(out / "image")]
            command += ["-kernel", f"{out}/kernel", "-initrd", f"{out}/initrd"]
            command += ["-append", "console=ttyAMA0 panic=-1 audit=0 cryptomgr.notests"]
            console = qemu.watch(command, 3600, until="The system is ready")
            assert "The system is ready" in console, console[-6000:]

        inputs = [*map(str, self.download()), UNPACK, *sorted(SCRIPTS.iterdir())]
        return cache.product(f"card-{self.release}-{self.arch.name}", inputs, install)


class Card:
    """Its third partition takes a test's files in, and its results out."""

    def __init__(self, system, folder, boot_files):
        self.system, self.folder, self.image = system, folder, folder / "card.img"
        with self.image.open("wb") as file:
            file.truncate(END)
        layout = ((BOOT, ROOT, "c"), (ROOT, EXCHANGE, "83"), (EXCHANGE, END, "c"))
        table = "".join(f"{a // 512},{(b - a) // 512},{kind}\n" for a, b, kind in layout)
        (folder / "table").write_text(f"label: dos\nlabel-id: 0xe111b515\n{table}")
        run(["sh", "-c", "sfdisk -q card.img <table"], cwd=folder)
        for start, end, _ in layout[::2]:
            options = ["-F16", "-s16", f"--offset={start // 512}"]
            run(["mkfs.vfat", *options, self.image, str((end - start) // 1024)])
        copy = [f"if={system.installed()}/image", f"of={self.image}", "bs=1M", f"seek={ROOT // MB}"]
        run(["dd", *copy, "conv=notrunc,sparse"])
        # mtools cannot list a folder that is empty.
        for name, content in {"README": b"", **boot_files}.items():
            (folder / name).write_bytes(content)
            self._mtools("mcopy", BOOT, folder / name, "::")

    def _mtools(self, tool, partition, *arguments):
        return run([tool, "-i", f"{self.image}@@{partition}", *arguments])

    def put(self, *paths):
        self._mtools("mcopy", EXCHANGE, "-s", "-o", *paths, "::")

    def put_folder(self, name, paths):
        (self.folder / name).mkdir()
        for path in paths:
            shutil.copy(path, self.folder / name)
        self.put(self.folder / name)

    def put_autopilots(self):
        """Return where they will be on the board: a 32-bit one, and a 64-bit one if it can run."""
        arch = self.system.arch
        triplets = {"stand-in-32": arch.compat_triplet or arch.triplet}
        triplets |= {"stand-in": arch.triplet} if arch.bits == 64 else {}
        for name, triplet in triplets.items():
            shutil.copy(
                rootfs.programs("ardupilot-harness", triplet) / "stand-in", self.folder / name
            )
        self.put_folder("programs", [self.folder / name for name in triplets])
        return {f"/opt/{name}" for name in triplets}

    def put_packages(self, *more):
        self.put_folder("ours", self.system.ours.iterdir())
        self.put_folder("archive", self.system.needed(*more))

    def put_templates(self, recorded):
        # A busy guest's timing is not that of a quiet one.
        templates = self.folder / "templates"
        cli.ellipsis("profile", *recorded.glob("*.log.gz"), "-o", templates, "--timing", "none")
        self.put(templates)

    def _take(self, partition, name, to):
        shutil.rmtree(to, ignore_errors=True)
        to.mkdir()
        self._mtools("mcopy", partition, "-s", f"::{name}", to)
        return to

    def boot_files(self):
        folder = self._take(BOOT, "*", self.folder / "boot")
        files = (path for path in folder.rglob("*") if path.is_file())
        return {str(path.relative_to(folder)): path.read_bytes() for path in files}

    def _extlinux(self):
        root = f"{self.image}?offset={ROOT}"
        menu = run(["debugfs", "-R", "cat /boot/extlinux/extlinux.conf", root])
        return re.search(r"^\s*append (.*)", menu, re.MULTILINE)[1]

    def _firmware(self, tryboot):
        """What config.txt asks for, as Raspberry Pi documents it. No kernel means Debian's."""
        files = self.boot_files()
        if "config.txt" not in files:
            return None, self._extlinux(), []
        settings = {"os_prefix": "", "kernel": "kernel8.img", "cmdline": "cmdline.txt"}
        overlays, applies = [], True
        for line in files["tryboot.txt" if tryboot else "config.txt"].decode().splitlines():
            name, _, value = line.partition("=")
            if line.startswith("["):
                applies = line in ("[all]", "[pi4]")
            elif applies and name == "dtoverlay":
                overlays.append(value)
            elif applies:
                settings[name] = value
        prefix = self.folder / "boot" / settings["os_prefix"]
        found = [prefix / f"overlays/{name}.dtbo" for name in overlays]
        words = (prefix / settings["cmdline"]).read_text().strip()
        kernel = prefix / settings["kernel"] if settings["os_prefix"] else None
        return kernel, words, [path for path in found if path.exists()]

    def _device_tree(self, folder, overlays):
        tree = self.folder / "board.dtb"
        run(["fdtoverlay", "-i", folder / "bcm2711-rpi-4-b.dtb", "-o", tree, *overlays])
        # QEMU lacks HDMI with its clock and interrupt controller.
        for node in run(["fdtget", "-l", tree, "/soc"]).split():
            if "@7ef0" in node:
                run(["fdtput", "-t", "s", tree, f"/soc/{node}", "status", "disabled"])
        # Its SD card hangs on the controller that a real board uses for Wi-Fi.
        run(["fdtput", "-d", tree, "/soc/mmc@7e300000", "mmc-pwrseq"])
        run(["fdtput", "-r", tree, "/soc/serial@7e201000/bluetooth"])
        return tree

    def boot(self, step, tryboot=False, raspi4b=False):
        """Run steps/STEP.sh, and return the folder of what it left."""
        image, words, overlays = self._firmware(tryboot)
        steps = CHECKOUT / "tests/rpi4/steps"
        script = self.folder / "run.sh"
        body = "".join((steps / name).read_text() for name in ("common.sh", f"{step}.sh"))
        script.write_text(f"{body}touch /exchange/out/passed\n")
        self.put(script)
        self._mtools("mmd", EXCHANGE, "::out")

        machine = [*self.system.machine(), *_virtio(self.image)]
        if raspi4b:
            tree = self._device_tree(image.parent, overlays)
            drive = f"file={self.image},format=raw,if=sd,cache=unsafe"
            machine = stock.arm_emulator("qemu-system-aarch64", (9, 0))
            machine += ["-M", "raspi4b", "-dtb", str(tree), "-drive", drive]
        # By the host's clock a busy host would run into the timeouts of systemd. So would the
        # leaps of sleep=off, while the guest waits for its card.
        machine += ["-icount", "shift=0,sleep=on"]
        own = self.system.installed()
        kernel = [str(image)] if image else [f"{own}/kernel", "-initrd", f"{own}/initrd"]
        command = [*machine, *BARE, "-kernel", *kernel, "-append", f"cryptomgr.notests {words}"]
        console = qemu.watch(command, 3600, until="Freezing execution")

        (self.folder / "console").write_text(console)
        assert "step" in self._mtools("mdir", EXCHANGE, "::out"), console[-6000:]
        out = self._take(EXCHANGE, "out/*", self.folder / step)
        self._mtools("mdeltree", EXCHANGE, "::out")
        assert (out / "passed").exists(), (out / "step.txt").read_text()[-4000:] + console[-2000:]
        assert raspi4b or not qemu.KERNEL_COMPLAINT.search(console), console
        return out


def said(folder, name):
    """The status and the output of one of a step's attempts."""
    output, _, status = (folder / f"{name}.said").read_text().rpartition("status ")
    return int(status), output


def text(folder, name):
    return (folder / name).read_text()


def warnings(folder, name="doctor"):
    return [line for line in said(folder, name)[1].splitlines() if line.startswith("warning")]
