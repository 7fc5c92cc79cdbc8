"""A call that crashes, hangs or eats memory costs only itself."""

import os
import pickle
import signal
import tempfile
import time
from contextlib import closing
from functools import partial
from operator import mul

import pytest

from ellipsis_audit.analysis.fleet import _pools
from ellipsis_audit.analysis.fleet._isolation import Children, Limits

AMPLE = Limits(600, 1000)


def each(function):
    return pickle.dumps(partial(map, function))


@pytest.fixture
def call(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))

    def call(function, argument, limits=AMPLE):
        value, failure = children.call(each(function), pickle.dumps([argument]), limits)
        return failure or pickle.loads(value)

    with closing(Children()) as children:
        yield call
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("function", "argument", "limits", "cause"),
    [
        (signal.raise_signal, signal.SIGKILL, AMPLE, "died twice (Killed)"),
        (os._exit, 7, AMPLE, "died twice (status 7)"),
        (time.sleep, 3600, Limits(1, 1000), "took over 1 s"),
        (partial(mul, b"x"), 10**9, Limits(600, 100), "took over 100 MB"),
        (int, "x", AMPLE, "ValueError: invalid literal"),
    ],
)
def test_the_next_call_is_unharmed(call, function, argument, limits, cause):
    assert cause in call(function, argument, limits)
    assert call(abs, -1) == 1


def test_a_process_serves_many_calls_and_is_replaced_if_something_else_kills_it(call, tmp_path):
    first = call(os.readlink, "/proc/self")
    assert call(int, "x").startswith("ValueError")
    assert call(os.readlink, "/proc/self") == first
    os.kill(int(first), signal.SIGKILL)
    assert call(os.readlink, "/proc/self") not in (first, str(os.getpid()))


def test_what_was_yielded_before_a_failure_is_kept():
    with closing(Children()) as children:
        grow = each(partial(mul, b"x"))
        value, failure = children.call(grow, pickle.dumps([2, 10**9]), Limits(600, 100))
    assert (pickle.loads(value), failure) == (b"xx", "it took over 100 MB: see --memory")


def test_leaving_the_pool_ends_what_is_running():
    with _pools.local(1, each(time.sleep)) as pool:
        running, waiting = (pool.submit(pickle.dumps([3600]), Limits(3600, 1000)) for _ in range(2))
        while not running.running():
            time.sleep(0.01)
    assert running.result().failure and waiting.cancelled()
