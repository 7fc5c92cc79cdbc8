"""Builds the guest's initramfs: Debian's auditd and busybox, with our programs on top."""

import shutil
from pathlib import Path

from . import cache, kernel, modules, targets
from ._debian import UNUSED, extract
from .cache import run, suite

PACKAGES = "auditd,busybox"
GUEST_FILES = Path(__file__).parent / "guest"


def _cpio(root: Path, archive: Path) -> None:
    run(["sh", "-c", 'find . | cpio --quiet -o -H newc -R 0:0 -O "$0"', archive], cwd=root)


def _pack(root: Path, archive: Path) -> None:
    _cpio(root, archive)
    shutil.rmtree(root)


def archive_of(root: Path) -> Path:
    """Of a folder in the cache, which never changes."""
    return cache.product("archive", [str(root)], lambda out: _cpio(root, out / "cpio")) / "cpio"


def archive(debian_arch: str, packages: str) -> Path:
    def make(out: Path) -> None:
        extract(debian_arch, out / "root", packages)
        _pack(out / "root", out / "cpio")

    return cache.product(f"debian-{debian_arch}", [suite(), packages, *UNUSED], make) / "cpio"


def programs(folder: str, triplet: str) -> Path:
    """Build the C programs of a folder of the checkout, statically, and return where they are."""

    def compile_all(out: Path) -> None:
        variables = [f"CC={triplet}-gcc", "LDFLAGS=-static", f"O={out}"]
        run(["make", "-C", cache.CHECKOUT / folder, *variables])

    files = cache.sources(
        f"{folder}/Makefile", f"{folder}/**/*.[ch]", "core/**/*.[ch]", "core/*.def"
    )
    inputs: list[str | Path] = [cache.compiler_version(triplet), *files]
    return cache.product(f"{Path(folder).name}-{triplet}", inputs, compile_all)


def build(linux: kernel.Kernel) -> list[Path]:
    """Return the archives that, joined, make the initramfs."""
    arch = linux.arch
    folders = {
        "usr/local/sbin": programs("auditctl-ext", arch.triplet),
        "opt/harness": programs("ardupilot-harness", arch.triplet),
    }
    if arch.compat_triplet:
        folders["opt/harness32"] = programs("ardupilot-harness", arch.compat_triplet)
    has_board = targets.has_navio2(arch, linux.flavour)
    wanted = [modules.ELLIPSIS, modules.NAVIO2] if has_board else [modules.ELLIPSIS]
    built = [module.build(linux) for module in wanted] if linux.flavour.has_module else []

    def assemble(out: Path) -> None:
        root = out / "root"
        shutil.copytree(GUEST_FILES, root)
        for name, folder in folders.items():
            shutil.copytree(folder, root / name)
        for module in built:
            shutil.copy(module, root)
        if linux.drivers.exists():
            shutil.copytree(linux.drivers, root / "drivers")
        _pack(root, out / "cpio")

    guest_files = sorted(path for path in GUEST_FILES.rglob("*") if path.is_file())
    inputs: list[str | Path] = [*map(str, [*folders.values(), *built]), *guest_files]
    ours = cache.product(f"guest-{arch.name}", inputs, assemble) / "cpio"
    return [archive(arch.debian, PACKAGES), ours]
