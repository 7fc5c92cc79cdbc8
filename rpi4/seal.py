"""The package ellipsis-seal, which reduction does not need."""

from pathlib import Path

from ellipsis_audit.vm import sealer

from .deb import HERE, Package
from .tools import add_program, libc

_DESCRIPTION = """
auditd plugin that seals the log and streams it off the board
It chains records into blocks and signs each with a key that evolves, so that
root cannot rewrite the past. It can feed Ellipsis vaults, and use a TPM.
"""


def build(version: str, folder: Path) -> Path:
    needs = {"Depends": ", ".join(["auditd (>= 1:3.0.9)", libc(), *sealer.LIBRARIES.split(",")])}
    with Package("ellipsis-seal", version, _DESCRIPTION, relations=needs) as package:
        add_program(package, "vault/seal", "ellipsis-seal", "usr/sbin", *sealer.cross_variables())
        package.manual(HERE / "man/ellipsis-seal.8")
        for path in HERE.glob("etc/seal.*"):
            package.copy(path, "usr/share/ellipsis")
        package.script("seal.postinst")
        package.script("seal.prerm")
        return package.build(folder)
