"""Fixed-priority response-time analysis, on each CPU by itself. Times are in ns.

A thread is a sporadic task whose deadline is its period. The worker is a task too: each
iteration of any thread gives it work, which it may begin as much as a tick later.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from math import ceil

import numpy as np

from ...core import native
from ...core.template import Template, Window
from . import paths
from .costs import Costs, SetUp

NS_PER_US, NS_PER_MS = 1000, 1_000_000
CAPTURE_BYTES = 512
"""What a ring is taken to need for the auxiliary records of one event."""
_LONGEST_BUSY_WINDOW = 10**10
_MOST_ROUNDS = 10_000


@dataclass(frozen=True)
class Place:
    priority: int
    cpu: int


@dataclass(frozen=True)
class Task:
    name: str
    place: Place
    period: int
    work: int
    """The CPU time of its longest iteration, with no audit."""
    events: int
    full_events: int
    ring_bytes: int
    duration: int
    """The longest that its template lets an iteration take, or 0."""

    @classmethod
    def of(cls, template: Template, place: Place, period: int, work: int | None) -> "Task":
        """Without `work`, its duration stands for that."""
        # An expected open or close is charged as a captured one: its path is looked up and kept.
        numbers = np.array([step.nr for step in template.steps.values()], np.uint32)
        costly = set(numbers[~template.abi.harmless(numbers)].tolist())
        events = paths.longest(template)
        full = paths.longest(template, lambda step: step.full or step.nr in costly)
        addressed = paths.longest(template, lambda step: step.address != b"")
        # One more entry tells of the boundary.
        size = (events + 1) * native.ENTRY_SIZE + addressed * native.MAX_ADDRESS
        duration = template.duration.most * NS_PER_US * (template.duration.most != Window().most)
        size += full * CAPTURE_BYTES
        work = duration if work is None else work
        return cls(template.name, place, period, work, events, full, size, duration)


@dataclass(frozen=True)
class _Demand:
    """So much CPU time in each period, the start of which may be put off by the jitter."""

    time: float
    period: int
    jitter: float


@dataclass(frozen=True)
class Response:
    """Each bound is None if it is past the deadline."""

    task: Task
    none: int | None
    stock: int | None
    ellipsis: int | None


@dataclass(frozen=True)
class Holding:
    worker: int
    """The longest that the worker takes to empty every ring."""
    ring_kb: int
    least_max_age_ms: int
    held: int
    """The longest that an event is then held."""


@dataclass(frozen=True)
class Analysis:
    responses: list[Response]
    holding: Holding | None
    """None if the worker cannot keep up."""
    stock_load: float
    ellipsis_load: float
    """The share of one CPU that auditing takes outside the threads."""


def _busy_window(own: float, others: Sequence[_Demand], limit: float) -> int | None:
    """One that takes too long to find is as good as none: its CPU is all but full."""
    window = own
    for _ in range(_MOST_ROUNDS):
        needed = own + sum(ceil((window + it.jitter) / it.period) * it.time for it in others)
        if needed > limit:
            break
        if needed <= window:
            return ceil(window)
        window = needed
    return None


class _TaskSet:
    def __init__(self, tasks: Sequence[Task], costs: Costs, latency: int) -> None:
        self._tasks, self._costs, self._latency = tasks, costs, latency

    def _execution(self, task: Task, set_up: SetUp) -> float:
        calls = (task.events - task.full_events) * set_up.plain.in_thread
        return task.work + self._costs.release + calls + task.full_events * set_up.full.in_thread

    def _elsewhere(self, task: Task, set_up: SetUp, least_calls: int = 0) -> float:
        plain = max(task.events - task.full_events, least_calls)
        return plain * set_up.plain.elsewhere + task.full_events * set_up.full.elsewhere

    def load(self, set_up: SetUp) -> float:
        return sum(self._elsewhere(task, set_up) / task.period for task in self._tasks)

    def _ahead_of(self, place: Place, set_up: SetUp, but: Task | None = None) -> list[_Demand]:
        return [
            _Demand(self._execution(task, set_up), task.period, self._latency)
            for task in self._tasks
            if task is not but and task.place.cpu == place.cpu
            if task.place.priority >= place.priority
        ]

    def _worker_demands(self, delay: float) -> tuple[float, list[_Demand]]:
        """Once, for the iterations that are written in full before packing begins; and for good.

        A short iteration is charged as one of the benchmark's, whose fixed costs it has too.
        """
        costs = self._costs
        events = (native.VERBATIM + 1) * sum(task.events for task in self._tasks)
        return events * costs.verbatim.elsewhere, [
            _Demand(self._elsewhere(t, costs.ellipsis, costs.calls), t.period, delay + t.period)
            for t in self._tasks
        ]

    def worker_bound(self, worker: Place, tick: int) -> int | None:
        once, demands = self._worker_demands(tick)
        others = demands + self._ahead_of(worker, self._costs.ellipsis)
        return _busy_window(self._latency + once, others, _LONGEST_BUSY_WINDOW)

    def _blocking(self, place: Place, set_up: SetUp) -> float:
        """A lower thread may be within one call, and hold a lock of the kernel's meanwhile."""
        calls = (
            (set_up.full if task.full_events else set_up.plain).in_thread
            for task in self._tasks
            if task.place.cpu == place.cpu and task.place.priority < place.priority
        )
        return max(calls, default=0)

    def bound(self, task: Task, set_up: SetUp, worker_delay: float | None = None) -> int | None:
        """With `worker_delay`, the worker runs ahead of it, on work that has waited so long."""
        once, demands = (0, []) if worker_delay is None else self._worker_demands(worker_delay)
        own = self._latency + self._blocking(task.place, set_up) + once
        own += self._execution(task, set_up)
        return _busy_window(own, demands + self._ahead_of(task.place, set_up, task), task.period)


def _least_max_age(longest_iteration: int) -> int:
    """With less, an iteration could still be in progress when its first event is due."""
    ages = range(native.MIN_AGE_MS, native.MAX_AGE_MS + 1)
    enough = (ms for ms in ages if ms * NS_PER_MS - 2 * native.tick_ns(ms) >= longest_iteration)
    return next(enough, native.MAX_AGE_MS)


def _holding(responses: Sequence[Response], worker: int, max_age_ms: int) -> Holding:
    """An event can just miss one pass of the worker's, and then waits for a tick and the next."""
    tick = native.tick_ns(max_age_ms)
    wait = tick + 2 * worker
    most = max((ceil(wait / it.task.period) + 1) * it.task.ring_bytes for it in responses)
    # Past half a ring, a thread counts as overloaded.
    ring_kb = max(1 << (ceil(2 * most / 1024) - 1).bit_length(), native.MIN_RING_KB)
    longest = max(max(it.ellipsis or it.task.period, it.task.duration) for it in responses)
    held = max_age_ms * NS_PER_MS - 2 * tick + wait
    return Holding(worker, ring_kb, _least_max_age(longest), held)


def analyse(
    tasks: Sequence[Task], costs: Costs, worker: Place, latency: int, max_age_ms: int
) -> Analysis:
    task_set, tick = _TaskSet(tasks, costs, latency), native.tick_ns(max_age_ms)
    worker_bound = task_set.worker_bound(worker, tick)

    def with_ellipsis(task: Task) -> int | None:
        if task.place.cpu != worker.cpu or task.place.priority > worker.priority:
            return task_set.bound(task, costs.ellipsis)
        return worker_bound and task_set.bound(task, costs.ellipsis, tick + worker_bound)

    responses = [
        Response(t, task_set.bound(t, costs.none), task_set.bound(t, costs.stock), with_ellipsis(t))
        for t in tasks
    ]
    holding = _holding(responses, worker_bound, max_age_ms) if worker_bound else None
    if holding and holding.ring_kb > native.MAX_RING_KB:
        holding = None
    return Analysis(responses, holding, task_set.load(costs.stock), task_set.load(costs.ellipsis))
