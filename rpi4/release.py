"""A release of Debian with debhelper and cross compilers, in which packages are built for it."""

from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from ellipsis_audit.vm import cache
from ellipsis_audit.vm._debian import Archive
from ellipsis_audit.vm.cache import run
from ellipsis_audit.vm.targets import ARCHITECTURES

UNPACK = Path(__file__).with_name("unpack-debs")
BASE = ["?essential", "mawk"]
_LIBRARIES = ["libc6-dev", "libsodium-dev", "libssl-dev", "libtss2-dev", "zlib1g-dev"]
_STATUS = "var/lib/dpkg/status"


@dataclass(frozen=True)
class Release:
    number: str
    suite: str
    dh_dkms: str = "dh-dkms"
    """The package that has this program."""

    def download(self, debian_arch: str, packages: list[str]) -> list[Path]:
        """These packages, with all that they need."""

        def fetch(out: Path) -> None:
            with TemporaryDirectory(dir=out) as state:
                archive = Archive(self.suite, {debian_arch}, Path(state))
                for package in archive.download(packages, debian_arch):
                    package.rename(out / package.name)

        return sorted(cache.product(f"debs-{self.suite}-{debian_arch}", packages, fetch).iterdir())

    def _root(self) -> Path:
        host = cache.debian_arch()
        foreign = [arch for arch in ARCHITECTURES.values() if arch.debian != host]
        tools = [*BASE, "debhelper", self.dh_dkms, "gcc", *_LIBRARIES]
        for arch in foreign:
            tools += [f"gcc-{arch.triplet}", f"libc6-dev-{arch.debian}-cross"]

        def unpack(out: Path) -> None:
            packages = [
                package
                for arch in foreign
                for package in self.download(arch.debian, _LIBRARIES)
                if run(["dpkg-deb", "--field", package, "Multi-Arch"]).strip() == "same"
            ]
            run([UNPACK, out, *packages, *self.download(host, tools)])
            # dpkg-checkbuilddeps counts no others.
            run(["sed", "-i", "s/^Status: .*/Status: install ok installed/", out / _STATUS])

        return cache.product(f"debhelper-{self.suite}", [*tools, UNPACK], unpack)

    def build(self, source: Path, debian_arch: str, kinds: str) -> list[Path]:
        """Build a source folder's packages of these kinds, "any" or "all", beside it."""
        mounts: list[str | Path] = ["--ro-bind", self._root(), "/", "--dev", "/dev"]
        mounts += ["--tmpfs", "/tmp", "--bind", source.parent, "/tmp/build"]
        settings = ["PATH=/usr/sbin:/usr/bin:/sbin:/bin", "DEB_BUILD_OPTIONS=noautodbgsym"]
        # build-essential would bring three C++ compilers.
        options = ["--ignore-builtin-builddeps", "--no-sign", f"--host-arch={debian_arch}"]
        command = ["env", "-i", *settings, "dpkg-buildpackage", *options, f"--build={kinds}"]
        run(["bwrap", *mounts, "--chdir", f"/tmp/build/{source.name}", *command])
        return sorted(source.parent.glob("*.deb"))


RELEASES = {
    release.number: release
    for release in (
        Release("11", "bullseye", dh_dkms="dkms"),
        Release("12", "bookworm"),
        Release("13", "trixie"),
    )
}
