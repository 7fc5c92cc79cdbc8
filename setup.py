"""The C extensions. All else about the package is in pyproject.toml."""

from glob import glob

from setuptools import Extension, setup


def extension(name: str, *folders: str) -> Extension:
    def files(pattern: str) -> list[str]:
        return sorted(path for folder in folders for path in glob(f"{folder}/{pattern}"))

    return Extension(
        f"ellipsis_audit.{name}",
        sources=files("*.c"),
        depends=files("*.h") + files("*.def") + glob("auditlog/input/scan/*.h"),
        extra_compile_args=["-std=gnu11", "-fvisibility=hidden"],
    )


setup(
    ext_modules=[
        extension("core._native", "core", "core/codec", "core/compiler", "core/python"),
        extension("auditlog.input._scan", "auditlog/input/scan"),
        extension("tracing._follow", "tracing/follow"),
        extension("analysis.export._rows", "analysis/export/rows"),
    ]
)
