"""What is in a log, and what is missing from it."""

from collections import Counter
from dataclasses import dataclass

from ..auditlog.events import Flag
from ..auditlog.ledger import Account, Gap
from ..auditlog.log import Log
from ..auditlog.strings import readable

MAX_GAPS = 100
"""Of one thread or boot. More are counted, but not listed."""


@dataclass(frozen=True)
class ThreadSummary:
    boot: int
    bind: int | None
    pid: int | None
    tid: int | None
    comm: str
    exe: str
    template: str | None
    events: int
    reduced_events: int
    lost_events: int
    deviations: dict[str, int]
    gaps: list[Gap]


@dataclass(frozen=True)
class BootSummary:
    node: str | None
    id: str | None
    lost_events: int
    audit_lost: int
    missing_serials: int
    serial_gaps: list[tuple[int, int]]


@dataclass(frozen=True)
class Summary:
    bytes: int
    events: int
    syscall_events: int
    reduced_events: int
    lost_events: int
    unexpanded_events: int
    duplicate_events: int
    shadow_events: int
    runs: int
    unparsed_lines: int
    deviations: dict[str, int]
    boots: list[BootSummary]
    threads: list[ThreadSummary]
    problems: list[str]


def _thread(log: Log, account: Account) -> ThreadSummary:
    task = log.strings.task(account.task)
    return ThreadSummary(
        boot=account.boot,
        bind=account.bind or None,
        pid=task.pid,
        tid=account.tid or None,
        comm=readable(task.comm),
        exe=readable(task.exe),
        template=account.template,
        events=account.events,
        reduced_events=account.reduced,
        lost_events=account.lost,
        deviations=dict(Counter(account.deviations.values()).most_common()),
        gaps=account.gaps[:MAX_GAPS],
    )


def summarise(log: Log) -> Summary:
    events = syscalls = reduced = 0
    for batch in log.expanded():
        events += int((~batch.has(Flag.NOTE)).sum())
        syscalls += int(batch.has(Flag.SYSCALL).sum())
        reduced += int(batch.has(Flag.RECONSTRUCTED).sum())

    ledger, lost = log.ledger, log.ledger.lost()
    accounts = [ledger.accounts[key] for key in sorted(ledger.accounts)]
    boots = [
        BootSummary(
            node=readable(log.strings[boot.node]) or None,
            id=boot.id,
            lost_events=lost[index],
            audit_lost=ledger.audit_lost[index],
            missing_serials=sum(last - first + 1 for first, last in boot.gaps),
            serial_gaps=boot.gaps[:MAX_GAPS],
        )
        for index, boot in enumerate(log.boots.all)
    ]
    reasons = Counter(reason for account in accounts for reason in account.deviations.values())
    return Summary(
        bytes=log.source.size,
        events=events,
        syscall_events=syscalls,
        reduced_events=reduced,
        lost_events=lost.total(),
        unexpanded_events=sum(account.unexpanded for account in accounts),
        duplicate_events=sum(account.duplicates for account in accounts),
        shadow_events=log.shadow_events,
        runs=log.runs,
        unparsed_lines=log.unparsed_lines,
        deviations=dict(reasons.most_common()),
        boots=boots,
        threads=[_thread(log, account) for account in accounts],
        problems=[str(problem) for problem in log.problems],
    )
