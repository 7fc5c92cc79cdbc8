"""A short version of the measurement in bench/tightness.py."""

from bench import common, tightness
from support.made_up import MadeUp, opening, write


def test_mutations_deviate_and_exact_reconstructs_them_caught_or_not(tmp_path):
    log = MadeUp("precise", sleeps=True)
    files = ("/dev/motor0", "/dev/motor1", "/var/log/flight")
    thread = log.thread().iterate([opening(path, fd) for fd, path in enumerate(files, 3)])
    for index in range(500):
        notes = [write(5, 10 + index % 37)] * (1 + index % 3) if index % 10 == 5 else []
        thread.iterate([write(3, 7), write(4, 7), *notes])
    path = log.save(tmp_path / "a.log")
    outcome = tightness.measure(path, common.templates_from(path), each=60)
    assert outcome.made == dict.fromkeys(tightness.KINDS, 60)
    assert all(outcome.caught[kind] == 60 for kind in set(tightness.KINDS) - {"dropped"})
    # A write that may repeat can be dropped unnoticed, and exact still has the truth.
    assert 50 <= outcome.caught["dropped"] < 60
    assert outcome.bystanders == 0
    assert (outcome.comparison.differences, outcome.comparison.inexact) == (0, 0)
