"""A short version of the measurement in bench/tightness.py."""

from bench import common, tightness
from support import made_up


def test_mutations_deviate_and_exact_reconstructs_them_caught_or_not(tmp_path):
    log = made_up.flight(kernel="precise", sleeps=True).save(tmp_path / "a.log")
    outcome = tightness.measure(log, common.templates_from(log), each=60)
    assert outcome.made == dict.fromkeys(tightness.KINDS, 60)
    assert all(outcome.caught[kind] == 60 for kind in ("syscall", "pinned value", "burst"))
    # A write that may repeat can be dropped unnoticed, and exact still has the truth.
    assert 50 <= outcome.caught["dropped"] < 60
    assert (outcome.comparison.differences, outcome.comparison.inexact) == (0, 0)
