"""What was written against a release, or stored with it, still works."""

import os
import subprocess
import sys
from importlib import import_module
from pathlib import Path
from types import SimpleNamespace

import pytest

from ellipsis_audit._aliases import ALIASES
from ellipsis_audit.auditlog.strings import Strings, Task
from ellipsis_audit.vm.cache import CHECKOUT

RELEASE = CHECKOUT.parent / "shared/release"
SAMPLE = CHECKOUT / "tests/samples/v1/sitl-exact.log.zst"
MODULES = {old: new for old, new in ALIASES.items() if ":" not in old}


def run(*command):
    path = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
    done = subprocess.run(command, env=os.environ | {"PATH": path}, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.mark.skipif(not RELEASE.is_dir(), reason=f"it needs {RELEASE}")
def test_every_released_name_and_flag_is_kept():
    said = run(sys.executable, RELEASE / "interface.py", "check", RELEASE / "interface.json")
    kept, _, total, _ = said.split()
    assert int(kept) == int(total) >= 851


@pytest.mark.skipif(not RELEASE.is_dir(), reason=f"it needs {RELEASE}")
def test_all_that_was_stored_with_a_release_opens_whole():
    assert run("bash", RELEASE / "data/check").endswith(" open whole\n")


@pytest.mark.parametrize("old", MODULES)
def test_an_old_path_gives_the_very_objects_of_the_new(old):
    before, now = (import_module(f"ellipsis_audit.{path}") for path in (old, MODULES[old]))
    names = [name for name in vars(now) if name[0] != "_"]
    assert names
    assert [getattr(before, name) for name in names] == [getattr(now, name) for name in names]
    assert now.__spec__.name == now.__name__ == f"ellipsis_audit.{MODULES[old]}"


def test_a_program_with_the_old_names_runs():
    program = f"""
from pathlib import Path
from types import SimpleNamespace
from ellipsis_audit.analysis import checks, table
from ellipsis_audit.analysis.graph import *
from ellipsis_audit.auditlog import catalogue, ledger
from ellipsis_audit.auditlog.events import Flag
from ellipsis_audit.auditlog.log import Log
from ellipsis_audit.auditlog.notes import Note
import ellipsis_audit.vault.shelf

log = Log([Path({str(SAMPLE)!r})])
ours = [text for batch in log.expanded() for text in batch.take(batch.has(Flag.NOTE)).texts]
assert isinstance(log.ledger, ledger.Ledger) and not log.ledger.lost()
gap = Note(b'type=KERNEL_OTHER msg=audit(1.000:1): ellipsis="gap" lost="7"')
log.ledger.add_note(note=gap, boot=0, line=1)
log.catalogue.learn(note=gap, boot=0)
print(log.ledger.lost().total(), Note(ours[0]).kind, Tracker.__name__, len(checks.read([])) > 0)
print(ellipsis_audit.vault.shelf.Shelf.__name__)
"""
    assert run(sys.executable, "-c", program) == "7 state Tracker True\nArchive\n"


def test_the_released_steps_of_tracing_still_follow_a_descriptor():
    calls, descriptors, effects, paths, processes, records = (
        import_module(f"ellipsis_audit.analysis.{name}")
        for name in ("calls", "descriptors", "effects", "paths", "processes", "records")
    )
    strings, everyone = Strings(), processes.Processes()

    def at(line):
        return descriptors.Moment(line, 0, 0, 0, line, line)

    shell = everyone.find(0, Task(40, 1, 0, b"sh", b"/bin/sh"), at(1), False)
    item = SimpleNamespace(name=b'"./a"', device=b"b3:02", inode=b"7")
    file = paths.Paths(strings).resolve(item, b'"/srv"')
    made = effects.Made(calls.by_name("openat", 0), [2**64 - 100, 0, 0x80001, None, 3], None, at(1))
    assert (made.descriptor(0), made.flags(), made.command()) == (-100, 0x80001, 0)
    assert made.may_write() is made.closes_on_exec() is True
    effects.apply(made, True, shell, file, strings)
    everyone.foresee(0, 41, processes.Fork(40, 2, 2, False))
    everyone.forked(shell, 41, 2)
    shell.descriptors.close(3, at(3))
    child = everyone.find(0, Task(41, 40, 0, b"sh", b"/bin/sh"), at(4), False)
    assert (child.parent, child.origin, shell.parent.pid) == (shell, "fork", 1)
    table = child.descriptors
    assert strings[table.target(table.current(3)).path] == b"/srv/a"
    assert [it.numbers() for it in (table, table.copy(True), shell.descriptors)] == [[3], [], []]

    table = descriptors.Descriptors()
    table.bound, first, second = True, *(descriptors.Change(at(n), file) for n in (1, 5))
    table.open(3, first)
    table.set(3, second)
    assert table.held(3, descriptors.Moment(9, 1, 1, 1, 4, 6), 0) == [second, first]
    table.forget(9)
    assert table.held(3, descriptors.Moment(9, 1, 1, 1, 4, 6), 0) == [second]

    text = b'type=AVC msg=audit(1.000:1): pid=7 name="/a"\ntype=MMAP msg=audit(1.000:1): fd=3\n'
    told = records.task(text), records.judged_path(text), records.number(text, b"MMAP", b"fd")
    assert told == (b" pid=7", b"/a", 3)
