"""An SD card with Debian and systemd on it, and a stand-in for the Pi's firmware."""

import shutil

from ellipsis_audit.vm import cache, qemu, stock
from ellipsis_audit.vm.cache import CHECKOUT, run
from rpi4 import kernel

FIRST_BOOT = CHECKOUT / "tests/rpi4/card/first-boot"
PACKAGES = "auditd,kmod,procps,systemd,systemd-sysv,udev"
TPM_LIBRARIES = ("libtss2-esys-3.0.2-0", "libtss2-tctildr0", "libtss2-rc0")
MB = 1 << 20
BOOT, ROOT, EXCHANGE, END = 1 * MB, 128 * MB, 1664 * MB, 2048 * MB
VIRT = ["qemu-system-aarch64", "-M", "virt", "-cpu", "cortex-a72", "-m", "2048"]
BARE = ["-nodefaults", "-display", "none", "-nic", "none", "-no-reboot", "-serial", "stdio"]


def own_kernel():
    """It stands for the board's own: the same configuration, without the patch."""
    return kernel.build(patched=False).folder / "boot/kernel8.img"


def _virtio(image):
    drive = f"file={image},format=raw,if=none,id=card,cache=unsafe"
    return ["-drive", drive, "-device", "virtio-blk-device,drive=card"]


def _debian(suite):
    more = [name + ("" if suite == "bookworm" else "t64") for name in TPM_LIBRARIES]
    packages = ",".join([PACKAGES, *more])

    def install(out):
        script = (
            'debootstrap --foreign --arch=arm64 --variant=minbase --include="$1" "$2" root && '
            'cp "$3" root && mke2fs -q -t ext4 -d root image "$4"k && rm -r root'
        )
        size = str((EXCHANGE - ROOT) // 1024)
        run(["fakeroot", "sh", "-c", script, "sh", packages, suite, FIRST_BOOT, size], cwd=out)
        options = "console=ttyAMA0 root=/dev/vda rw panic=-1 audit=0 init=/first-boot"
        command = [*VIRT, *BARE, *_virtio(out / "image"), "-kernel", str(own_kernel())]
        console = qemu.watch([*command, "-append", options], 3600, until="The system is ready")
        assert "The system is ready" in console, console[-4000:]

    return cache.product(f"debian-{suite}-card", [packages, FIRST_BOOT], install) / "image"


def _raspi4b():
    """QEMU has had this machine since version 9, which Debian 12 lacks."""
    if "raspi4b" in run([VIRT[0], "-M", "help"]):
        return [VIRT[0], "-M", "raspi4b"]
    root = stock.unpacked("qemu-system-arm", suite="trixie")
    libraries = root / "usr/lib/x86_64-linux-gnu"
    loader = [libraries / "ld-linux-x86-64.so.2", "--library-path", libraries]
    return [*map(str, loader), str(root / "usr/bin" / VIRT[0]), "-M", "raspi4b"]


class Card:
    """Its third partition takes a test's files in, and its results out."""

    def __init__(self, suite, folder, boot_files):
        self.folder, self.image = folder, folder / "card.img"
        with self.image.open("wb") as file:
            file.truncate(END)
        layout = ((BOOT, ROOT, "c"), (ROOT, EXCHANGE, "83"), (EXCHANGE, END, "c"))
        table = "".join(f"{a // 512},{(b - a) // 512},{kind}\n" for a, b, kind in layout)
        (folder / "table").write_text(f"label: dos\nlabel-id: 0xe111b515\n{table}")
        run(["sh", "-c", "sfdisk -q card.img <table"], cwd=folder)
        for start, end, _ in layout[::2]:
            options = ["-F16", "-s16", f"--offset={start // 512}"]
            run(["mkfs.vfat", *options, self.image, str((end - start) // 1024)])
        copy = [f"if={_debian(suite)}", f"of={self.image}", "bs=1M", f"seek={ROOT // MB}"]
        run(["dd", *copy, "conv=notrunc,sparse"])
        for name, content in boot_files.items():
            (folder / name).write_bytes(content)
            self._mtools("mcopy", BOOT, folder / name, "::")

    def _mtools(self, tool, partition, *arguments):
        return run([tool, "-i", f"{self.image}@@{partition}", *arguments])

    def put(self, *paths):
        self._mtools("mcopy", EXCHANGE, "-s", "-o", *paths, "::")

    def _take(self, partition, name, to):
        shutil.rmtree(to, ignore_errors=True)
        to.mkdir()
        self._mtools("mcopy", partition, "-s", f"::{name}", to)
        return to

    def boot_files(self):
        folder = self._take(BOOT, "*", self.folder / "boot")
        files = (path for path in folder.rglob("*") if path.is_file())
        return {str(path.relative_to(folder)): path.read_bytes() for path in files}

    def _firmware(self, tryboot):
        """What config.txt asks for, as Raspberry Pi documents it."""
        files = self.boot_files()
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
        return prefix / settings["kernel"], words, [path for path in found if path.exists()]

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

        machine = [*VIRT, *_virtio(self.image)]
        if raspi4b:
            tree = self._device_tree(image.parent, overlays)
            drive = f"file={self.image},format=raw,if=sd,cache=unsafe"
            machine = [*_raspi4b(), "-dtb", str(tree), "-drive", drive]
        # With sleep=off the clock would leap while the guest waits for its card, past the
        # timeouts of systemd.
        command = [*machine, *BARE, "-icount", "shift=0,sleep=on", "-kernel", str(image)]
        console = qemu.watch([*command, "-append", words], 2400, until="Freezing execution")

        (self.folder / "console").write_text(console)
        assert "step" in self._mtools("mdir", EXCHANGE, "::out"), console[-6000:]
        out = self._take(EXCHANGE, "out/*", self.folder / step)
        self._mtools("mdeltree", EXCHANGE, "::out")
        assert (out / "passed").exists(), (out / "step.txt").read_text()[-4000:] + console[-2000:]
        assert raspi4b or not qemu.KERNEL_COMPLAINT.search(console), console
        return out
