"""Shares one boot among the tests of a file."""

import re
import shutil
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from ellipsis_audit.harness import session
from ellipsis_audit.vm import qemu, rootfs, stock, targets

from . import cli, raw, selection

SCRIPTED = "/tmp/scripted"
CALLS = "read,write,openat,close,sendto,statx,setresuid,execve,clone,exit_group"
"""What "scripted.rules" selects. It leaves out the sleeps."""
SUITES = ("bullseye", "bookworm", "trixie")
LIBRARIES = ("ld-linux*", "libc.so*", "libpthread.so*", "libau*.so*", "libcap*.so*")

on_debug_kernel = on_debian_kernel = False
arch = targets.ARM64


def size(usual, small, on_debian=None):
    """The debug kernel is 50 times slower, so it takes the same paths under a smaller load.

    Debian's kernels are slower to emulate than ours too, so the longest loads shrink there.
    """
    if on_debian_kernel and on_debian is not None:
        return on_debian
    return small if on_debug_kernel else usual


def native():
    """The field of a rule that selects the guest's own programs."""
    return f"-F arch=b{arch.bits}"


def machine(config, **changes):
    flavour = selection.kernel(config)
    # Its boot and its search for leaks take time for each page of memory.
    usual = {"arch": arch, "flavour": flavour, "icount": True, "memory_mb": size(2048, 320)}
    return qemu.Machine(**(usual | changes))


@dataclass
class Guest:
    machine: qemu.Machine
    folder: Path

    def __post_init__(self):
        shutil.copytree(
            rootfs.programs("tests/guest/programs", self.machine.arch.triplet), self.folder / "bin"
        )
        rule = f"-a always,exit {native()} -S {CALLS} -F exe={SCRIPTED} -k loop\n"
        self.write("scripted.rules", rule)

    def write(self, name, text):
        path = self.folder / name
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(text if isinstance(text, bytes) else text.encode())

    def template(self, body, name="loop", exe=SCRIPTED, thread="loop"):
        abi = self.machine.arch.abi
        head = f"ellipsis-template 1\nname {name}\nexe {exe}\nthread {thread}\narch {abi}\n"
        return head + body + "\n"

    def bring_auditctl(self, suite):
        """Return the command that runs that release's in the guest."""
        root, folder = (
            stock.unpacked("auditd", self.machine.arch.debian, suite),
            self.folder / suite,
        )
        folder.mkdir()
        shutil.copy(root / "sbin/auditctl", folder)
        for pattern in LIBRARIES:
            for path in root.glob(f"lib/*-linux-*/{pattern}"):
                shutil.copy(path, folder)
        loader = min(folder.glob("ld-linux*")).name
        return f"{suite}/{loader} --library-path {suite} {suite}/auditctl"

    def run(self, trials, prologue="", epilogue=""):
        # "attempt NAME COMMAND..." keeps a command's output and status, whatever they are.
        attempt = 'attempt() { n=$1; shift; s=0; "$@" >/tmp/said 2>&1 || s=$?\n'
        attempt += 'echo "status $s" >>/tmp/said; cp /tmp/said $n.said; }\n'
        prologue = f"{attempt}cp bin/* /tmp\n{prologue}"
        session.run(self.machine, self.folder, trials, prologue, epilogue)
        return self

    def log(self, name):
        return self.folder / f"{name}.log"

    def out(self, name):
        return (self.folder / f"{name}.out").read_text()

    def writes_counted(self, name):
        return sum(map(int, re.findall(r"wrote (\d+)", self.out(name))))

    def audit(self, name):
        return session.audit_status(self.folder, name)

    def never_waited(self, name):
        """One sleep on the backlog lasts for at least one pass of kauditd over a full queue."""
        return self.audit(name)["slowest_call_us"] < 1000

    def said(self, name):
        """The status and the output of an attempt."""
        output, _, status = (self.folder / f"{name}.said").read_text().rpartition("status ")
        return int(status), output


def trial(
    name, command, mode="exact", templates="loop.tpl", rules="scripted.rules", shadow=False, **more
):
    return session.Trial(name, command, mode, rules, templates, shadow, **more)


def scripted(*iterations):
    return " ".join([SCRIPTED, *(f"'{calls}'" for calls in iterations)])


def stop_and_count_writes(pids, descriptors="3 4 5"):
    """A file's position tells how many writes there really were. See `writes_counted`."""
    return f"""kill -STOP {pids}; sleep 1
        for pid in {pids}; do for fd in {descriptors}; do
            awk '/^pos/ {{ print "wrote", $2 / 4 }}' /proc/$pid/fdinfo/$fd
        done; done"""


def accounts(log):
    """Check that each binding's every number is in the log once or is reported, and sum them up."""
    found = cli.summary(log)
    settled = {
        int(record["bind"]): int(record["settled"])
        for record in raw.ours(log, "thread", op="unbind")
    }
    assert found["duplicate_events"] == 0
    bound = [thread for thread in found["threads"] if thread["bind"]]
    assert {thread["bind"] for thread in bound} == settled.keys()
    total = {
        name: sum(t[name] for t in bound) for name in ("events", "reduced_events", "lost_events")
    }
    total |= {"bindings": len(bound), "numbers": sum(settled.values())}
    assert total["events"] + total["lost_events"] + found["unexpanded_events"] == total["numbers"]
    return Counter(total) + Counter(found["deviations"])


def threads(status):
    """The bound threads in the output of --ellipsis-status."""
    lines = (line for line in status.splitlines() if line.startswith("tid="))
    return [dict(word.split("=", 1) for word in line.split()) for line in lines]
