"""Debian's packages, unpacked and never installed: its programs, its kernels, its compilers."""

import lzma
import re
import shutil
import tempfile
from collections.abc import Sequence
from pathlib import Path

from . import cache
from .cache import BuildError, run
from .targets import Architecture, Flavour

UNUSED = ("usr/share", "var/cache", "var/lib", "usr/lib/*/gconv", "usr/lib/*/perl-base", "dev")
KEYRING = "/usr/share/keyrings/debian-archive-keyring.gpg"
DRIVERS = ("virtio_mmio", "virtio_pci", "9pnet_virtio", "9p", "virtio_net", "virtio_blk")
DRIVERS_TOO = ("crc32c_generic", "ext4")
"""All that a guest needs, where it is not built in."""
NAVIO2_DRIVERS = ("spidev", "i2c_dev")


class NotInDebianError(BuildError):
    """There is no such package, or no such module."""


class Archive:
    """One suite's packages, through an apt that has its own state and installs nothing."""

    def __init__(self, suite: str, architectures: set[str], state: Path) -> None:
        self._state = state
        (state / "lists/partial").mkdir(parents=True)
        (state / "status").touch()
        (state / "sources.list").write_text(f"deb [signed-by={KEYRING}] {mirror()} {suite} main\n")
        settings = {
            "Dir::Etc::SourceList": state / "sources.list",
            "Dir::Etc::SourceParts": "-",
            "Dir::State::Lists": state / "lists",
            "Dir::State::Status": state / "status",
            "Dir::Cache": state,
            "Dir::Cache::pkgcache": "packages",
            "Acquire::Languages": "none",
            "APT::Architectures": ",".join(architectures),
            "APT::Sandbox::User": "root",
        }
        self._options = [f"-o{name}={value}" for name, value in settings.items()]
        run(["apt-get", *self._options, "--error-on=any", "update"])

    def needs(self, package: str, pattern: str) -> list[str]:
        said = run(["apt-cache", *self._options, "--no-all-versions", "show", package])
        depends = re.search(r"^Depends: (.*)", said, re.MULTILINE)
        names = [each.split()[0] for each in depends[1].split(",")] if depends else []
        return [name for name in names if re.match(pattern, name)]

    def has(self, package: str, debian_arch: str) -> bool:
        """Under this very name: apt would also take a pattern, or a package that provides it."""
        only = f"-oAPT::Architecture={debian_arch}"
        said = run(["apt-cache", *self._options, only, "madison", package])
        return any(line.split()[:2] == [package, "|"] for line in said.splitlines())

    def download(self, packages: list[str], debian_arch: str) -> list[Path]:
        """These and all that they need."""
        only = f"-oAPT::Architecture={debian_arch}", "--download-only", "--no-install-recommends"
        (self._state / "archives/partial").mkdir(parents=True, exist_ok=True)
        run(["apt-get", *self._options, *only, "--yes", "install", *packages])
        return sorted(self._state.glob("archives/*.deb"))

    def unpack(self, packages: list[str], root: Path) -> None:
        run(["apt-get", *self._options, "download", *packages], cwd=self._state)
        for package in self._state.glob("*.deb"):
            run(["dpkg-deb", "--extract", package, root])
            package.unlink()


def mirror() -> str:
    """The one that this machine installs from."""
    found = run(["apt-get", "indextargets", "--format", "$(REPO_URI)", "Label: Debian"]).split()
    if not found:
        raise BuildError("apt knows no mirror of Debian: run 'apt-get update'")
    return found[0]


def extract(debian_arch: str, root: Path, packages: str, release: str = "") -> None:
    # Packages are only unpacked: none of their scripts runs, in a chroot or out of one.
    options = ["--mode=chrootless", "--skip=check/chrootless", "--variant=extract", "--format=dir"]
    options += [f"--arch={debian_arch}", f"--include={packages}"]
    # Another release's security updates may have ended, for some architectures.
    mirrors = [mirror()] if release else []
    run(["mmdebstrap", *options, release or cache.suite(), root, *mirrors])
    for pattern in UNUSED:
        for path in root.glob(pattern):
            shutil.rmtree(path)
    # Debian 13's packages leave these links to base-files.
    for name in ("bin", "sbin", "lib", "lib64"):
        if not (root / name).exists():
            (root / name).symlink_to(f"usr/{name}")


def _link_alternatives(root: Path) -> None:
    """A library such as BLAS is in a subfolder, and only its package's script would link it."""
    for library in sorted(root.glob("usr/lib/*-linux-*/*/lib*.so.*")):
        link = library.parent.parent / library.name
        if not link.is_symlink() and not link.exists():
            link.symlink_to(library.relative_to(link.parent))


def whole(debian_arch: str, packages: Sequence[str]) -> Path:
    """A folder with root/, which has these and all that they need, and NAME.list for each."""

    def unpack(out: Path) -> None:
        with tempfile.TemporaryDirectory(dir=out) as state:
            archive = Archive(cache.suite(), {debian_arch}, Path(state))
            for name in packages:
                if not archive.has(name, debian_arch):
                    raise NotInDebianError(
                        f"Debian {cache.suite()} has no package '{name}' for {debian_arch}"
                    )
            for package in archive.download(list(packages), debian_arch):
                files = run(["dpkg-deb", "--vextract", package, out / "root"])
                if (name := package.name.partition("_")[0]) in packages:
                    (out / f"{name}.list").write_text(files)
        _link_alternatives(out / "root")

    return cache.product(f"package-{debian_arch}", [cache.suite(), *packages], unpack)


def _drivers_in(root: Path) -> dict[str, Path]:
    return {path.name.split(".")[0].replace("-", "_"): path for path in root.rglob("*.ko*")}


def _keep_drivers(root: Path, out: Path, names: Sequence[str]) -> None:
    """Numbered, so that each is loaded after those that it needs."""
    files = _drivers_in(root)
    out.mkdir()

    def keep(name: str) -> None:
        if path := files.pop(name.replace("-", "_"), None):
            for needed in run(["modinfo", "-F", "depends", path]).replace(",", " ").split():
                keep(needed)
            data = lzma.decompress(path.read_bytes()) if path.suffix == ".xz" else path.read_bytes()
            (out / f"{len(list(out.iterdir())):02}-{name}.ko").write_bytes(data)

    for name in names:
        keep(name)


def _unpack_image(archive: Archive, arch: Architecture, headers: str, root: Path) -> None:
    image = headers.replace("headers", "image")
    # Later kernels come in parts.
    parts = archive.needs(f"{image}:{arch.debian}", "linux-(binary|modules)-") or [image]
    archive.unpack([f"{part}:{arch.debian}" for part in parts], root)


def fetch(arch: Architecture, flavour: Flavour) -> Path:
    """A folder with the image, the drivers, and in root/ the headers as Debian installs them."""
    suite, host = flavour.suite or cache.suite(), cache.debian_arch()
    drivers = [*DRIVERS, *DRIVERS_TOO, *NAVIO2_DRIVERS * (arch.has_navio2 and flavour.takes_navio2)]

    def unpack(out: Path) -> None:
        with tempfile.TemporaryDirectory(dir=out) as name:
            archive = Archive(suite, {arch.debian, host}, Path(name))
            kind = f"{flavour.debian}{arch.debian_kernel}{flavour.variant}"
            latest = f"linux-headers-{kind}:{arch.debian}"
            [headers] = archive.needs(latest, "linux-headers-")
            # The headers' own build programs would be the target's.
            shared = archive.needs(f"{headers}:{arch.debian}", "linux-(headers|kbuild)-")
            files = Path(name) / "files"
            _unpack_image(archive, arch, headers, files)
            shutil.copyfile(next(files.rglob("vmlinuz*")), out / "image")
            _keep_drivers(files, out / "drivers", drivers)
            archive.unpack([f"{headers}:{arch.debian}", *shared], out / "root")
            (out / "headers").symlink_to(f"root/usr/src/{headers}")

    inputs = [suite, str(flavour.debian), *drivers]
    return cache.product(f"linux-{arch.name}-{flavour.name}", inputs, unpack)


def more_drivers(arch: Architecture, flavour: Flavour, names: Sequence[str]) -> Path:
    """A folder whose more-drivers/ has these modules of the kernel, and those that they need."""
    headers = (fetch(arch, flavour) / "headers").readlink().name

    def unpack(out: Path) -> None:
        with tempfile.TemporaryDirectory(dir=out) as state:
            archive = Archive(flavour.suite or cache.suite(), {arch.debian}, Path(state))
            files = Path(state) / "files"
            _unpack_image(archive, arch, headers, files)
            for name in names:
                if name.replace("-", "_") not in _drivers_in(files):
                    raise NotInDebianError(f"Debian's kernel has no module '{name}'")
            _keep_drivers(files, out / "more-drivers", names)

    return cache.product(f"drivers-{arch.name}", [headers, *names], unpack)


def toolchain(arch: Architecture, flavour: Flavour) -> list[str | Path]:
    """The start of a command line that has the compiler which built this kernel."""
    release = flavour.suite.removesuffix("-backports")
    if release in ("", cache.suite()):
        return []
    gcc = "gcc" if arch.debian == cache.debian_arch() else f"gcc-{arch.triplet}"
    packages = f"{gcc},bash,coreutils,dash,diffutils,findutils,grep,libelf-dev,make,mawk,sed"

    def unpack(out: Path) -> None:
        extract(cache.debian_arch(), out, packages, release)
        (out / "usr/bin/awk").symlink_to("mawk")

    root = cache.product(f"toolchain-{release}-{arch.name}", [packages], unpack)
    shared = [word for path in ("/tmp", cache.directory()) for word in ("--bind", path, path)]
    return ["bwrap", "--bind", root, "/", "--dev", "/dev", *shared]
