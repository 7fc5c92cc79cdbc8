"""Which files of a fleet are logs, whose they are, and when two vehicles do the same."""

import gzip
import os
import re

import pytest

from ellipsis_audit.analysis.fleet import _behaviours, _layout, _names
from ellipsis_audit.analysis.fleet._layout import Entry

RECORD = b"type=USER msg=audit(1750000000.000:1): pid=7 uid=0 msg='x'\n"


def found(folder, names):
    for name in names.split():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).touch()
    return _layout.find(folder)


def files(layout, which="files"):
    return {e.name: [file.path.name for file in getattr(e, which)] for e in layout.entries}


def test_rotated_files_seals_archives_and_cards_are_each_one_log(tmp_path):
    layout = found(
        tmp_path,
        """a/1.log.gz a/2.LOG a/day/audit.log a/day/audit.log.1 a/day/audit.log.2.zst
        b/audit.log b/audit.log-20260601.gz c.tar.gz d.zip e.log.xz
        f/head.log f/segment-00000000.log f/segment-00000001.log
        g/var/log/audit/audit.log g/var/log/dpkg.log g/home/pi/x.log g/monday/x.log
        v/vault.pub v/keys/x.log v/boards/h/head.log v/boards/h/segment-00000000.log.zst
        v/boards/h/torn-1 v/boards/h/alarms.txt""",
    )
    assert files(layout) == {
        "a/1.log.gz": ["1.log.gz"],
        "a/2.LOG": ["2.LOG"],
        "a/day/audit.log": ["audit.log", "audit.log.1", "audit.log.2.zst"],
        "b/audit.log": ["audit.log", "audit.log-20260601.gz"],
        "c.tar.gz": ["c.tar.gz"],
        "d.zip": ["d.zip"],
        "e.log.xz": ["e.log.xz"],
        "f": ["head.log", "segment-00000000.log", "segment-00000001.log"],
        "g/monday/x.log": ["x.log"],
        "g/var/log": ["audit.log"],
        "v/boards/h": ["head.log", "segment-00000000.log.zst"],
    }
    assert layout.passed_over == []


def test_litter_is_ignored_and_what_may_be_a_log_is_never_dropped_unseen(tmp_path):
    root = tmp_path / "fleet"
    found(tmp_path, "elsewhere/far.log beside.log")
    found(root, "a/x.log a/._x.log a/.DS_Store __MACOSX/a/x.log .git/x.log a/photo.jpg")
    (root / "README.txt").write_bytes(RECORD)
    (root / "a/export.gz").write_bytes(gzip.compress(RECORD))
    links = {"a/up": "..", "out": "..", "loop": "loop", "latest": "a", "a/last.log": "x.log"}
    for name, target in (links | {"b": "../elsewhere", "gone.log": "nowhere"}).items():
        (root / name).symlink_to(target)
    (tmp_path / "elsewhere/round").symlink_to(".")
    os.mkfifo(root / "pipe.log")
    layout = _layout.find(root)
    assert {entry.name: entry.problem for entry in layout.entries} == {
        "a/export.gz": None,
        "a/x.log": None,
        "b/far.log": None,
        "gone.log": "No such file or directory",
        "pipe.log": "it is not a regular file",
    }
    assert layout.passed_over == ["a/photo.jpg", "loop"]


def test_a_flight_log_goes_with_its_namesake_or_else_with_the_nearest_logs(tmp_path):
    layout = found(
        tmp_path,
        """a/one.log.gz a/ONE.tlog a/two.log a/00000007.BIN b/audit.log b/APM/LOGS/1.BIN
        c/var/log/audit/audit.log c/var/lib/ardupilot/logs/2.BIN d/3.ulg""",
    )
    assert list(files(layout, "own").values()) == [["ONE.tlog"], [], ["1.BIN"], ["2.BIN"]]
    assert files(layout, "shared")["a/two.log"] == ["00000007.BIN", "3.ulg"]


@pytest.mark.parametrize(
    ("log", "vehicle"),
    [
        ("kite7/flight.log.gz", "kite7"),
        ("kite7/survey/north.log", "kite7"),
        ("kite7/2026-06-01/audit.log", "kite7"),
        ("2026/06/01/kite7/audit.log", "kite7"),
        ("2026/kite7/audit.log", "kite7"),
        ("logs/2026-06/kite-7/flight-3/audit.log", "kite-7"),
        ("kite7_20260601/var/log/audit/audit.log", "kite7"),
        ("007/audit.log", "007"),
        ("card-1/audit.log", "card-1"),
        ("missions/second-boot.log", "second-boot"),
        ("kite-7.log", "kite-7"),
        ("kite7-0012.log.zst", "kite7"),
        ("drone-01-flight-02.log", "drone-01"),
        ("2026-06-01T10-15-00_kite7.log", "kite7"),
        ("kite7-card.tar.gz", "kite7"),
        ("flight3.log", "DIR"),
        ("0003.log", "DIR"),
        ("2026-06-01/audit.log.1", "DIR"),
    ],
)
def test_a_path_names_its_vehicle(log, vehicle):
    assert _names.by_path(Entry(log), "DIR", None) == vehicle


def named(nodes, pattern=None):
    entries = {Entry(name): set(found) for name, found in nodes.items()}
    return sorted(_names.vehicles(entries, "DIR", pattern and re.compile(pattern)).values())


def test_a_folder_names_a_vehicle_unless_its_nodes_tell_more():
    assert named({"a/1.log": ["navio"], "b/1.log": ["navio"]}) == ["a", "b"]
    assert named({"site/1.log": ["a"], "site/2.log": ["b"]}) == ["a", "b"]
    assert named({"north/a.log": ["a"], "south/a/1.log": ["a"]}) == ["a", "a"]
    assert named({"x.log": ["a"], "y.log": ["a"], "z/1.log": ["b", "c"]}) == ["a", "a", "b", "c"]
    assert named({"north/a/1.log": [None], "x.log": ["b"]}, "^north/([^/]+)") == ["a", "b"]


@pytest.mark.parametrize(
    ("kind", "one", "other", "same"),
    [
        ("file", "/var/APM/logs/00000007.BIN", "/var/APM/logs/00000123.BIN", True),
        ("file", "/log/2026-06-01/10_15_00.ulg", "/log/2026-07-11/09_00_41.ulg", True),
        ("file", "/proc/412/task/415/comm", "/proc/self/comm", True),
        ("file", "/proc/412/mem", "/proc/412/comm", False),
        ("file", "/tmp/tmp.aB3dEfGhIj", "/tmp/tmp.zzzzzzzzzz", True),
        ("file", "/tmp/tmpk_2x9abc/out", "/tmp/tmpqwertyui/out", True),
        ("file", "/tmp/note-Xy12Za", "/tmp/note-QRSTUV", True),
        ("file", "/etc/.hosts.aB3dEf", "/etc/.hosts.9kLmnO", True),
        ("file", "/var/log/journal/3f2a9c0de1b4/x", "/var/log/journal/77aa01bcdeff/x", True),
        ("file", "/dev/pts/0", "/dev/pts/12", True),
        ("file", "/dev/i2c-1", "/dev/i2c-4", False),
        ("file", "/sys/class/gpio/gpio533/value", "/sys/class/gpio/gpio5/value", False),
        ("file", "/etc/passwd", "/etc/shadow", False),
        ("program", "/usr/bin/python3.9", "/usr/bin/python3.11", False),
        ("program", "/usr/bin/arducopter (deleted)", "/usr/bin/arducopter", True),
        ("program", "/tmp/pwm-override", "/tmp/pwm-watcher", False),
        ("peer", "192.0.2.10:40001", "192.0.2.10:51515", True),
        ("peer", "[2001:db8::1]:40001", "[2001:db8::1]:51515", True),
        ("peer", "192.0.2.10:14550", "192.0.2.10:4444", False),
        ("peer", "192.0.2.10:14550", "192.0.2.66:14550", False),
        ("socket", "192.0.2.7:5760", "192.0.2.8:5760", True),
        ("call", "clock_nanosleep_time64", "clock_nanosleep", True),
        ("call", "open", "openat", True),
        ("call", "fstat64", "newfstatat", True),
        ("call", "pwrite64", "write", False),
    ],
)
def test_what_differs_by_chance_is_the_same_behaviour(kind, one, other, same):
    spell = getattr(_behaviours, kind)
    assert (spell(one) == spell(other)) == same
