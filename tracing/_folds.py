"""Traces a log a row at a time, and unfolds only the rows whose events can come out differently."""

from collections.abc import Iterator

import numpy as np

from ..auditlog.events import Events, Mask, codes, firsts
from ..auditlog.folded import Folded
from ..auditlog.log import Log
from . import _calls
from ._calls import Action, Call
from ._tracer import Tracer

_ROUTINE = (Action.NONE, Action.READ, Action.WRITE, Action.CONTROL)


def is_routine(call: Call) -> bool:
    """Whether it changes nothing that is traced, and acts on no more than its first argument."""
    simple = call.descriptor in (None, 0) and call.source is None and call.name != "socketcall"
    return simple and call.action in _ROUTINE and not (call.effect or call.aim)


def calls_of(events: Events) -> tuple[list[Call], np.typing.NDArray[np.int64]]:
    """The distinct calls, and each event's among them."""
    numbers = codes(events["arch"], events["nr"])
    distinct = events.rows[["arch", "nr"]][firsts(numbers)].tolist()
    return [_calls.by_number(*it) for it in distinct], numbers


def _restless(tracer: Tracer, folded: Folded) -> Mask:
    """The rows whose descriptor changed between their first event and their last."""
    restless = folded.counts > 1
    if restless.any():
        ends = np.concatenate([end[restless] for end in folded.ends()])
        order = np.argsort(ends)
        found = np.empty(len(ends), np.int64)
        found[order] = tracer.look_up(folded.events(ends[order]))
        restless[restless] = np.not_equal(*found.reshape(2, -1))
    return restless


def traced(log: Log, tracer: Tracer) -> Iterator[Folded]:
    """As Log.folded(), with the columns from "action" on filled in."""
    for folded in filter(len, log.folded()):
        calls, numbers = calls_of(folded.rows)
        folded = folded.unfold(np.array([not is_routine(call) for call in calls])[numbers])
        tracer.trace(folded.rows)
        if (restless := _restless(tracer, folded)).any():
            which = np.flatnonzero(folded.each(restless))
            folded = folded.unfold(restless)
            tracer.look_up(events := folded.events(which))
            folded.rows.rows[folded.row[which]] = events.rows
        yield folded
