"""One boot of the guest, in which workloads run one after another and each leaves its own log."""

import threading
from dataclasses import dataclass
from pathlib import Path

from ..vm import qemu
from ..vm.cache import CHECKOUT

STAND_IN = "/opt/harness/stand-in"
STAND_IN_32 = "/opt/harness32/stand-in"
OVERRIDE = "/opt/harness/pwm-override"
_COPYING = threading.Lock()


class GuestError(Exception):
    """The guest's script failed."""


@dataclass(frozen=True)
class Trial:
    """It leaves NAME.log, and in NAME.out what its command and then 'auditctl -s' printed."""

    name: str
    command: str
    mode: str
    rules: str = "paper"
    """A file in templates/, or else a path in the guest."""
    templates: str | None = None
    """A file or folder in the shared folder."""
    shadow: bool = False
    before: str = ""
    after: str = ""
    """These two run while no rule is loaded."""
    keep_log: bool = True
    pack: str = "overload"

    def script(self, arch: str) -> str:
        named = {name: f"{name}-{arch}.rules" for name in ("paper", "complete")}
        rules = (named | {"all": "all.rules"}).get(self.rules, self.rules)
        load = f" --ellipsis-load {self.templates}" if self.templates else ""
        return f"""
echo "{self.name}"
auditctl --ellipsis-unload all{load} --ellipsis-shadow {self.shadow:d} \\
    --ellipsis-pack {self.pack} --ellipsis-mode {self.mode}
{self.before}
auditctl -R {rules}
({self.command}
) >/tmp/out
auditctl -D >/dev/null
{self.after}
auditctl -s >>/tmp/out
take-log {f"{self.name}.log" if self.keep_log else "/dev/null"}
cp /tmp/out {self.name}.out
"""


def run(
    machine: qemu.Machine,
    folder: Path,
    trials: list[Trial],
    prologue: str = "",
    epilogue: str = "",
    timeout: float = 3600,
) -> None:
    """`folder` is shared with the guest, and is the scripts' working directory there."""
    folder.mkdir(parents=True, exist_ok=True)
    # Several guests can share the folder at once.
    for rules in CHECKOUT.glob("templates/*.rules"):
        copy, text = folder / rules.name, rules.read_bytes()
        with _COPYING:
            if not copy.exists() or copy.read_bytes() != text:
                copy.write_bytes(text)
    script = folder / f"run-{trials[0].name if trials else 'alone'}.sh"
    opening = f"set -e\n{STAND_IN} 0\n{prologue}\ntake-log /dev/null\n"
    middle = "".join(trial.script(machine.arch.name) for trial in trials)
    script.write_text(f"{opening}{middle}{epilogue}\n")
    outcome = qemu.run(machine, script, timeout)
    if outcome.status:
        raise GuestError(
            f"{script} failed with status {outcome.status}:\n{outcome.console[-4000:]}"
        )


def audit_status(folder: Path, trial: str) -> dict[str, int]:
    """The kernel's own counters at the end of a trial. They run on from one trial to the next."""
    pairs = (line.split() for line in (folder / f"{trial}.out").read_text().splitlines())
    return {pair[0]: int(pair[1]) for pair in pairs if len(pair) == 2 and pair[1].isdigit()}
