"""Assembles a Debian binary package."""

import gzip
import hashlib
import shutil
from dataclasses import dataclass, field
from email.utils import formatdate
from pathlib import Path
from tempfile import TemporaryDirectory
from types import TracebackType

from ellipsis_audit.vm.cache import CHECKOUT, run
from ellipsis_audit.vm.targets import ARM64

HERE = Path(__file__).resolve().parent
# The domain is reserved: the project has no mailbox.
_MAINTAINER = "The Ellipsis project <ellipsis@example.org>"
_COPYRIGHT = """Copyright 2026 {holders}

This is free software under version 2 of the GNU General Public License,
which is in /usr/share/common-licenses/GPL-2.
"""


@dataclass
class Package:
    """Fill it within a `with`, and end by calling `build`."""

    name: str
    version: str
    description: str
    """A line of summary, and then the rest."""
    section: str = "admin"
    relations: dict[str, str] = field(default_factory=dict)
    holders: str = "the Ellipsis project"

    def __enter__(self) -> "Package":
        self._scratch = TemporaryDirectory(prefix="ellipsis-deb-")
        self.root = Path(self._scratch.name)
        self._scripts: dict[str, str] = {}
        return self

    def __exit__(self, *_: type[BaseException] | BaseException | TracebackType | None) -> None:
        self._scratch.cleanup()

    def place(self, path: str) -> Path:
        (self.root / path).parent.mkdir(parents=True, exist_ok=True)
        return self.root / path

    def write(self, path: str, data: bytes) -> None:
        self.place(path).write_bytes(gzip.compress(data, mtime=0) if path.endswith(".gz") else data)

    def copy(self, source: Path, folder: str, name: str = "") -> None:
        shutil.copy(source, self.place(f"{folder}/{name or source.name}"))

    def program(self, source: Path, folder: str) -> None:
        self.copy(source, folder)
        strip(self.root / folder / source.name)

    def manual(self, source: Path, *other_names: str) -> None:
        self.write(f"usr/share/man/man8/{source.name}.gz", source.read_bytes())
        for name in other_names:
            self.place(f"usr/share/man/man8/{name}.8.gz").symlink_to(f"{source.name}.gz")

    def script(self, name: str, release: str = "") -> None:
        """`name` is a file in scripts/, whose suffix says when dpkg runs it."""
        text = (HERE / "scripts" / name).read_text()
        self._scripts[Path(name).suffix[1:]] = text.replace("@RELEASE@", release)

    def _document(self) -> None:
        folder = f"usr/share/doc/{self.name}"
        date = formatdate((CHECKOUT / "pyproject.toml").stat().st_mtime).replace("-0000", "+0000")
        entry = f"ellipsis ({self.version}) unstable; urgency=medium\n\n"
        entry += f"  * Ellipsis {self.version}.\n\n -- {_MAINTAINER}  {date}\n"
        self.write(f"{folder}/changelog.gz", entry.encode())
        self.write(f"{folder}/copyright", _COPYRIGHT.format(holders=self.holders).encode())

    def _control(self, kilobytes: int) -> str:
        fields = {
            "Package": self.name,
            "Source": "ellipsis",
            "Version": self.version,
            "Architecture": ARM64.debian,
            "Maintainer": _MAINTAINER,
            "Installed-Size": kilobytes,
            **self.relations,
            "Section": self.section,
            "Priority": "optional",
            "Description": self.description.strip().replace("\n", "\n "),
        }
        return "".join(f"{name}: {value}\n" for name, value in fields.items())

    def build(self, folder: Path) -> Path:
        self._document()
        files = sorted(p for p in self.root.rglob("*") if p.is_file() and not p.is_symlink())
        sums, conffiles = "", ""
        for path in files:
            name = path.relative_to(self.root)
            if name.parts[0] == "etc":
                conffiles += f"/{name}\n"
            else:
                sums += f"{hashlib.md5(path.read_bytes()).hexdigest()}  {name}\n"
        control = self._control(sum(1 + path.stat().st_size // 1024 for path in files))
        texts = {"control": control, "md5sums": sums, "conffiles": conffiles, **self._scripts}
        for title, text in texts.items():
            if text:
                self.write(f"DEBIAN/{title}", text.encode())
                (self.root / "DEBIAN" / title).chmod(0o755 if title in self._scripts else 0o644)

        run(["chmod", "-R", "u=rwX,go=rX", self.root])
        out = folder / f"{self.name}_{self.version}_{ARM64.debian}.deb"
        run(["dpkg-deb", "--root-owner-group", "-Zxz", "-z1", "--build", self.root, out])
        return out


def strip(program: Path) -> None:
    run([f"{ARM64.triplet}-strip", "--remove-section=.comment", "--remove-section=.note", program])
