"""Debian's audit tools, for this machine.

Installing the auditd package would start a daemon here, so it is only unpacked, into the cache.
"""

import platform
from pathlib import Path

from . import cache, rootfs


def command(tool: str) -> list[str]:
    """The start of a command line that runs ausearch, aureport or the like."""
    debian = cache.run(["dpkg", "--print-architecture"]).strip()

    def unpack(out: Path) -> None:
        rootfs.extract(debian, out)

    root = cache.product(f"audit-tools-{debian}", [rootfs.suite()], unpack)
    libraries = ":".join(
        f"{root}/{lib}/{platform.machine()}-linux-gnu" for lib in ("lib", "usr/lib")
    )
    return ["env", f"LD_LIBRARY_PATH={libraries}", str(root / "sbin" / tool)]
