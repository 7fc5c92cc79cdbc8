"""Where logs are checked: on this machine, or on a Dask cluster."""

import asyncio
import logging
import os
import pickle
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing, contextmanager
from pathlib import Path
from queue import Empty, SimpleQueue
from time import monotonic
from typing import Any, NamedTuple, TypeVar

from ...core.errors import InputError
from . import _code
from ._isolation import Children, Limits, Outcome

ANSWER_SECONDS, WORKER_SECONDS = 10, 120
_PATIENCE = 60
"""With a scheduler that has answered once."""
_TICK = 1
_CHILDREN = Children()
"""Those of a Dask worker."""

Job = TypeVar("Job")


class Pool(NamedTuple):
    submit: Callable[[bytes, Limits], Future[Any]]
    collect: Callable[[Future[Any]], Outcome]
    watch: Callable[[], None]
    """Raises InputError if waiting is in vain."""

    def run(
        self, jobs: Mapping[Job, Limits], progress: Callable[[int, int], object]
    ) -> Iterator[tuple[Job, Any, str | None]]:
        """Each job, as it ends, with its last value, and with why it failed if it did."""
        waiting: dict[Future[Any], Job] = {}
        ended: SimpleQueue[Future[Any]] = SimpleQueue()
        for job, limits in jobs.items():
            future = self.submit(pickle.dumps(job), limits)
            waiting[future] = job
            future.add_done_callback(ended.put)
        while waiting:
            try:
                future = ended.get(timeout=_TICK)
            except Empty:
                self.watch()
            else:
                value, failure = self.collect(future)
                yield waiting.pop(future), value and pickle.loads(value), failure
            progress(len(jobs) - len(waiting), len(jobs))


def default_jobs() -> int:
    """One for each core, and a gigabyte for each."""
    gigabytes = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") // 10**9
    return max(min(len(os.sched_getaffinity(0)), gigabytes), 1)


@contextmanager
def local(jobs: int, function: bytes) -> Iterator[Pool]:
    with closing(Children()) as children, ThreadPoolExecutor(jobs) as threads:
        try:
            yield Pool(
                lambda *job: threads.submit(children.call, function, *job),
                Future.result,
                lambda: None,
            )
        finally:
            threads.shutdown(wait=False, cancel_futures=True)
            children.stop.set()


def check_log(code: str, folder: Path, function: bytes, job: bytes, limits: Limits) -> object:
    """The task that a Dask worker runs."""
    if _code.source() != code:
        raise InputError("a worker runs another version of Ellipsis: install this, and restart it")
    if not folder.is_dir():
        raise InputError(f"a worker has no folder {folder}: they all need it, at that path")
    return _CHILDREN.call(function, job, limits)


async def _greet(address: str) -> None:
    """Dask's client would wait for ever for a server that accepts, and then says nothing."""
    from distributed import Security, rpc

    async with rpc(address, connection_args=Security().get_connection_args("client")) as server:
        if (kind := (await server.identity())["type"]) != "Scheduler":
            raise ValueError(f"it is a {kind}")


@contextmanager
def cluster(address: str, folder: Path, function: bytes) -> Iterator[Pool]:
    try:
        from distributed import Client, KilledWorker
    except ImportError:
        raise InputError("--scheduler needs Dask: pip install 'ellipsis-audit[dask]'") from None
    # They would tell, with tracebacks, what is told here.
    for name in ("distributed", "distributed.client"):
        logging.getLogger(name).setLevel(logging.CRITICAL)
    try:
        asyncio.run(asyncio.wait_for(_greet(address), ANSWER_SECONDS))
        client = Client(address, timeout=_PATIENCE, set_as_default=False)
    except Exception as error:  # Whatever listens there may say anything.
        cause = f"within {ANSWER_SECONDS} s" if isinstance(error, OSError) else f"({error})"
        raise InputError(f"no Dask scheduler answers there {cause}", address) from None
    gone = InputError("the scheduler has gone. Run this again to go on.", address)
    staffed = monotonic()

    def collect(future: Future[Any]) -> Outcome:
        if future.cancelled():
            raise gone
        if isinstance(error := future.exception(), KilledWorker):
            return Outcome(None, "each worker that took it died")
        if error:
            raise InputError(f"the cluster cannot check logs: {error}", address)
        answer: Outcome = future.result()
        return answer

    def watch() -> None:
        nonlocal staffed
        try:
            workers = client.status == "running" and client.nthreads(callback_timeout=_PATIENCE)
        except OSError:
            raise gone from None
        if workers:
            staffed = monotonic()
        elif monotonic() - staffed > WORKER_SECONDS:
            raise InputError(f"the cluster has had no worker for {WORKER_SECONDS} s", address)

    with client:
        # As a task's result it is sent once, and unlike scattered data it outlives a worker.
        sent, tasks = client.submit(bytes, function), client.get_executor(pure=False)
        yield Pool(
            lambda *job: tasks.submit(check_log, _code.source(), folder, sent, *job), collect, watch
        )
