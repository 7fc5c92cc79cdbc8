"""What sets a thread's pace, and so how far its timing in one recording holds for the next."""

from ..core.template import EXIT, Window
from ._media import Medium
from .evidence import Evidence
from .signatures import Role, roles
from .timing import Method, Policy, Samples

_SLOWER = 5
"""A real bus may take so many times as long."""
_TRANSFER_US, _STALL_US = 1000, 250_000
"""What a transfer that the rules hide can add to an iteration, and what a memory card can."""
_OFTEN, _MOSTLY = 0.1, 0.5
_ON_INPUT = 0.4
"""Of the working iterations. A thread that gets a message in so many runs when messages come."""
_SPREAD, _WAKES = 2, 4
"""A steady thread's periods are mostly within this factor, and it wakes at most so often in one."""


class Pace:
    def __init__(self, evidence: Evidence) -> None:
        abi = evidence.recording.abi
        drives = ticks = sleeps = False
        self._uses_bus = self._stores = False
        received = 0.0
        gave = {
            int(evidence.step_of_shape[number])
            for number in evidence.uses["shape"].unique().tolist()
            if evidence.shapes[number].values[EXIT] > 0
        }
        for step, key in evidence.keys.items():
            share, medium = evidence.shares[step], evidence.media[step]
            name, role = abi.syscall_name(key.nr), roles(abi, key.nr)[EXIT]
            self._stores |= share > _MOSTLY and medium == Medium.STORAGE and role == Role.SENT
            if share >= _OFTEN:
                drives |= role == Role.SENT and medium in (Medium.OUTPUT, Medium.UNKNOWN)
                ticks |= role == Role.RECEIVED and key.file in (b"timerfd", b"anonymous")
                sleeps |= "sleep" in name
                self._uses_bus |= role in (Role.ANSWER, Role.RECEIVED) and medium == Medium.DEVICE
            if role == Role.RECEIVED and medium in (Medium.SOCKET, Medium.STREAM) and step in gave:
                received = max(received, share)
        self._drives = drives
        on_data = self._stores or (received >= _ON_INPUT and not sleeps)
        self.is_steady = drives or ticks or (not on_data and _keeps_time(evidence))
        """A clock decides when it works, and not the data that comes its way."""

    def period(self, policy: Policy, periods: Samples) -> Window:
        return policy.period(periods) if self.is_steady else Window()

    def windows(
        self, policy: Policy, durations: Samples, periods: Samples
    ) -> tuple[Window, Window]:
        """For the duration and the period, with room for slower devices than those seen."""
        duration, period = policy.duration(durations), self.period(policy, periods)
        roomy = policy.method == Method.EXTREMES and policy.margin and duration != Window()
        if not roomy or (self._drives and not self._uses_bus):
            return duration, period
        longest = durations.max()
        more = (_SLOWER - 1) * longest + _TRANSFER_US
        if self._drives:
            return Window(most=policy.around(0, longest + more).most), period
        more += _STALL_US * self._stores
        if period != Window():
            period = Window(period.least, policy.around(0, periods.max() + more).most)
        return Window(most=policy.around(0, longest + more).most), period


def _keeps_time(evidence: Evidence) -> bool:
    table = evidence.table[evidence.table["steady"]].dropna(subset="period")
    if table.empty:
        return True
    threads = table.groupby("thread")["period"]
    irregular = threads.quantile(0.95) > _SPREAD * threads.quantile(0.05)
    cycle = (table["wait"] + table["duration"]).dropna()
    seldom = len(cycle) and (cycle * _WAKES < table["period"][cycle.index]).mean() > 0.5
    return not (irregular.any() or seldom)
