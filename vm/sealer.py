"""Builds ellipsis-seal, which unlike our other programs needs Debian's libraries."""

from pathlib import Path

from . import cache, stock
from .targets import ARM64

LIBRARIES = "libsodium23,libssl3,libtss2-esys-3.0.2-0,libtss2-rc0,libtss2-tctildr0,zlib1g"


def cross_variables() -> list[str]:
    """For make, to build it for arm64."""
    root = stock.unpacked("libsodium-dev,libssl-dev,libtss2-dev,zlib1g-dev", ARM64.debian)
    includes = (f"-isystem {root}/usr/include/{folder}" for folder in ("", ARM64.triplet))
    folders = [f"{root}/{lib}/{ARM64.triplet}" for lib in ("lib", "usr/lib")]
    # The compiler's own C library must be found first.
    own = Path(cache.run([f"{ARM64.triplet}-gcc", "-print-file-name=libc.so"]).strip()).parent
    search = (f"-L{folder} -Wl,-rpath-link={folder}" for folder in (own, *folders))
    return [f"CPPFLAGS={' '.join(includes)}", f"LIBRARIES={' '.join(search)}"]


def build(for_guest: bool = False) -> Path:
    def compile_it(out: Path) -> None:
        variables = [f"CC={ARM64.triplet}-gcc", *cross_variables()] if for_guest else []
        cache.run(["make", "-C", cache.CHECKOUT / "vault/seal", f"O={out}", *variables])

    name = f"ellipsis-seal-{ARM64.name if for_guest else 'native'}"
    sources = cache.sources("vault/seal/*", "core/*.h", "core/syscalls.c", "core/syscalls.def")
    return cache.product(name, sources, compile_it) / "ellipsis-seal"
