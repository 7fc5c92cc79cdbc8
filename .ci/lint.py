"""Every static check of the project. It prints what each one found, and fails if any did."""

import re
import shutil
import sys
import sysconfig
import tempfile
import tomllib
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from ellipsis_audit.vm import kernel, modules, targets
from ellipsis_audit.vm.cache import CHECKOUT, BuildError, run, sources

PYTHON = (sys.executable, "-m")
USER_C = ("core/**/*.c", "auditlog/**/*.c", "tracing/**/*.c", "analysis/**/*.c", "auditctl-ext/*.c")
USER_C_TOO = ("ardupilot-harness/workloads/*.c", "tests/**/*.c", "bench/**/*.c", "vault/seal/*.c")
MODULES = (modules.ELLIPSIS, modules.NAVIO2, modules.RCIO_STAND_IN)
STOCK_OBJECTS, NEW_OBJECT = ("kernel/audit.o", "kernel/auditsc.o"), "kernel/audit_reducer.o"


def require_silence(output: str) -> None:
    if output.strip():
        raise BuildError(output)


def ruff() -> None:
    run([*PYTHON, "ruff", "check", ".", ".ci"], CHECKOUT)
    run([*PYTHON, "ruff", "format", "--check", ".", ".ci"], CHECKOUT)


def linked_tree() -> Path:
    """The folders' names are not the packages' names, so the checkers are given a tree of links."""
    project = tomllib.loads((CHECKOUT / "pyproject.toml").read_text())
    tree = CHECKOUT / "build/linked"
    shutil.rmtree(tree, ignore_errors=True)
    for package, folder in project["tool"]["setuptools"]["package-dir"].items():
        for path in sources(f"{folder}/**/*.py", f"{folder}/**/*.pyi"):
            link = tree / package.replace(".", "/") / path.relative_to(CHECKOUT / folder)
            link.parent.mkdir(parents=True, exist_ok=True)
            link.symlink_to(path)
    return tree


def imports() -> None:
    tree = linked_tree()
    # It sees only .py files, and the contracts name the C extensions.
    for stub in list(tree.rglob("*.pyi")):
        stub.rename(stub.with_suffix(".py"))
    linter = Path(sys.executable).with_name("lint-imports")
    run([linter, "--no-cache", "--no-logo", "--config", CHECKOUT / "pyproject.toml"], tree)


def mypy() -> None:
    tree = linked_tree()
    for folder in ("bench", "rpi4"):
        (tree / folder).symlink_to(CHECKOUT / folder)
    (tree / "lint.py").symlink_to(Path(__file__).resolve())
    options = ["--strict", "--config-file", str(CHECKOUT / "pyproject.toml")]
    options += ["--cache-dir", str(CHECKOUT / ".mypy_cache")]
    options += ["-p", "ellipsis_audit", "-p", "bench", "-p", "rpi4", "-m", "lint"]
    run([*PYTHON, "mypy", *options], tree)


def shellcheck() -> None:
    maintainers = [f"{folder}debian/*.p[or]*" for folder in ("", "rpi4/patched/")]
    run(["shellcheck", "-x", *sources("rpi4/bin/*", "rpi4/hooks/*", *maintainers)], CHECKOUT)


def for_each(check: Callable[[Path], None], paths: list[Path]) -> None:
    with ThreadPoolExecutor(2) as pool:
        jobs = [pool.submit(check, path) for path in paths]
    require_silence("\n".join(str(job.exception()) for job in jobs if job.exception()))


def checkpatch() -> None:
    script = [str(kernel.source() / "scripts/checkpatch.pl"), "--no-tree", "--terse"]

    def check(path: Path) -> None:
        options = ["--file"]
        if path.suffix == ".patch":
            # It has no author to sign it off, and no MAINTAINERS file to enter.
            options = ["--no-signoff", "--ignore=FILE_PATH_CHANGES"]
        elif path.name == "port.h":
            # Outside the kernel, it has to define what the kernel already has.
            options += ["--ignore=NEW_TYPEDEFS,ARRAY_SIZE,PREFER_DEFINED_ATTRIBUTE_MACRO"]
        elif path.name == "compat.h":
            options += ["--ignore=LINUX_VERSION_CODE,CONSTANT_COMPARISON"]
        require_silence(run([*script, "--no-summary", *options, path]))

    code = [path for m in MODULES for path in m.sources() if path.suffix in (".c", ".h")]
    for_each(check, code + sources("kmod/patches/*.patch"))


def sparse_and_kernel_warnings() -> None:
    """Only what the stock kernel's own audit code does not draw as well is ours to mend."""
    arch, checks = targets.ARM64, ("W=1", "C=2", "CHECK=sparse")

    def findings(output: str) -> Counter[str]:
        lines = re.findall(r"^\S+?:\d+:\d+: (?:warning|error): .*", output, re.MULTILINE)
        return Counter(re.sub(r":\d+:\d+:", ":", line, count=1) for line in lines)

    with tempfile.TemporaryDirectory() as scratch:
        linux = kernel.build(arch, targets.DEFAULT)
        ours = "".join(module.compile(linux, Path(scratch), *checks) for module in MODULES)
        debian = kernel.build(arch, targets.DEBIAN)
        ours += modules.ELLIPSIS.compile(debian, Path(scratch), *checks)
    stock = kernel.compile_objects(arch, targets.UNPATCHED, *checks, *STOCK_OBJECTS)
    ours += kernel.compile_objects(arch, targets.DEFAULT, *checks, *STOCK_OBJECTS, NEW_OBJECT)
    require_silence("\n".join(findings(ours) - findings(stock)))


def warnings_and_clang_tidy() -> None:
    def check(path: Path) -> None:
        flags = ["-std=gnu11", "-D_GNU_SOURCE", "-isystem", sysconfig.get_path("include")]
        run(["gcc", *flags, "-O2", "-Wall", "-Wextra", "-Werror", "-c", path, "-o", "/dev/null"])
        run(["clang-tidy", "--quiet", path, "--", *flags])

    for_each(check, sources(*USER_C, *USER_C_TOO))


def main() -> int:
    checks: list[Callable[[], None]] = [
        ruff,
        mypy,
        imports,
        shellcheck,
        checkpatch,
        sparse_and_kernel_warnings,
        warnings_and_clang_tidy,
    ]
    failed = 0
    for check in checks:
        if sys.argv[1:] and check.__name__ not in sys.argv[1:]:
            continue
        try:
            check()
            print(f"{check.__name__}: clean", flush=True)
        except BuildError as error:
            failed += 1
            print(f"{check.__name__}: {error}", flush=True)
    return int(failed > 0)


if __name__ == "__main__":
    sys.exit(main())
