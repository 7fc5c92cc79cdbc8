"""The package ellipsis-tools: all that the board needs in user space."""

from pathlib import Path
from tempfile import TemporaryDirectory

from ellipsis_audit.vm.cache import CHECKOUT, run
from ellipsis_audit.vm.targets import ARM64

from .deb import HERE, Package

_DESCRIPTION = """
complete syscall auditing for real-time autopilots
Ellipsis checks each thread's repeating syscalls against a template in the
kernel, logs one record for what was expected, and logs all else in full.
This package has its auditctl, templates for ArduCopter, and audit rules and
settings for a Raspberry Pi 4.
"""
_HARDENING = (
    "CFLAGS=-O2 -fstack-protector-strong -D_FORTIFY_SOURCE=2",
    "LDFLAGS=-Wl,-z,relro,-z,now",
)
_UNITS = "usr/lib/systemd/system"


def add_program(package: Package, source: str, name: str, folder: str, *variables: str) -> None:
    with TemporaryDirectory() as out:
        compiler = f"CC={ARM64.triplet}-gcc"
        run(["make", "-C", CHECKOUT / source, compiler, f"O={out}", *_HARDENING, *variables])
        package.program(Path(out, name), folder)


def libc() -> str:
    """The cross compiler's own version of it is the oldest that its programs are sure to run on."""
    version = run(["dpkg-query", "-W", "-f", "${Version}", "libc6-dev-arm64-cross"])
    return f"libc6 (>= {version.partition('-')[0]})"


def build(version: str, folder: Path) -> Path:
    relations = {"Depends": f"auditd (>= 1:3.0.9), kmod, {libc()}, procps, systemd"}
    with Package("ellipsis-tools", version, _DESCRIPTION, relations=relations) as package:
        add_program(package, "auditctl-ext", "auditctl", "usr/sbin")
        add_program(package, "bench/programs", "loop", "usr/libexec/ellipsis")
        for script in HERE.glob("bin/ellipsis-*"):
            package.copy(script, "usr/sbin")
        for name in ("start", "place"):
            package.copy(HERE / "bin" / name, "usr/libexec/ellipsis")
        package.copy(HERE / "bin/common.sh", "usr/share/ellipsis")
        package.manual(HERE / "man/auditctl.8ellipsis", "auditctl-ellipsis")
        package.manual(HERE / "man/ellipsis-boot.8", "ellipsis-record", "ellipsis-bench")

        for template in CHECKOUT.glob("templates/*-navio2/*.tpl"):
            package.copy(template, "usr/share/ellipsis/templates")
        package.copy(CHECKOUT / "templates/all.rules", "usr/share/ellipsis")
        package.place("etc/ellipsis/templates").mkdir()
        for settings in HERE.glob("etc/*.conf"):
            package.copy(settings, "etc/ellipsis")
        rules = HERE / "etc/settings.rules", CHECKOUT / "templates/paper-arm64.rules"
        package.write("etc/ellipsis/audit.rules", b"".join(path.read_bytes() for path in rules))

        for name in ("ellipsis.service", "ellipsis-trial.service"):
            package.copy(HERE / "systemd" / name, _UNITS)
        for name, unit in (
            ("auditd.conf", "auditd.service"),
            ("journald-audit.conf", "systemd-journald-audit.socket"),
        ):
            package.copy(HERE / "systemd" / name, f"{_UNITS}/{unit}.d", "ellipsis.conf")
        package.copy(HERE / "etc/governor.rules", "usr/lib/udev/rules.d", "90-ellipsis.rules")
        for when in ("preinst", "postinst", "prerm", "postrm"):
            package.script(f"tools.{when}")
        return package.build(folder)
