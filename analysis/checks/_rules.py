"""Audit rules, as auditctl takes and lists them, and what a set of them selects."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass

from ...core.architectures import canonical, syscall_name

_64_BIT = 0x80000000
# auditctl overwrites each operator in its own arguments, so a process title has blanks for it.
_FIELD = re.compile(r"(?:^| )-[FC] ?(\w+)(!=|>=|<=|&=|[=<>&]| {1,2})(\S*)")
_LIST = re.compile(r"(?:^| )-([aAd]) ?(\w+)[, ](\w+)")
_CALLS = re.compile(r"(?:^| )-S ?([^-\s]\S*)")
_WATCH = re.compile(r"(?:^| )-([wW]) ?(\S+)")
_BLANKS = {" ": "=", "  ": "!="}
_NEEDED_RECORDS = re.compile(
    r"SYSCALL|PATH|CWD|SOCKADDR|OBJ_PID|MMAP|OPENAT2|URINGOP|ANOM_ABEND|KERN_MODULE|KERNEL_OTHER"
    r"|CONFIG_CHANGE|130[02567]|1318|1323|133[067]|1701|1316"
)
_WIDE = ("b64", "aarch64", "x86_64", "ppc64", "ppc64le", "s390x", "riscv64", "loongarch64")

Trust = Callable[[str], bool]
"""Whether the user vouches for a program."""


@dataclass(frozen=True)
class Field:
    name: str
    operator: str
    value: str

    def __str__(self) -> str:
        return f"{self.name}{self.operator}{self.value}"


@dataclass(frozen=True)
class Rule:
    always: bool
    list: str
    calls: frozenset[str] | None
    """Names and numbers, or None for all."""
    wide: bool | None
    """Whether it is for 64-bit programs, if it says."""
    fields: tuple[Field, ...]
    """Those that narrow it."""

    def names(self, arch: int, call: str) -> bool:
        if self.wide not in (None, bool(arch & _64_BIT)):
            return False
        return self.calls is None or any(
            call == (syscall_name(arch, int(each)) if each.isdigit() else each)
            for each in self.calls
        )


def _narrows(field: Field) -> bool:
    return field.name not in ("arch", "key") and str(field) not in ("success=1", "success!=0")


def parse(text: str) -> tuple[str, Rule] | None:
    """A rule, and its option's letter: "a" appends it, "A" prepends it, and "d" deletes it."""
    fields = [Field(n, _BLANKS.get(op, op), value) for n, op, value in _FIELD.findall(text)]
    if watch := _WATCH.search(text):
        rule = Rule(True, "exit", None, None, (Field("path", "=", watch[2]),))
        return "a" if watch[1] == "w" else "d", rule
    if not (found := _LIST.search(text)):
        return None
    words = {found[2], found[3]}
    if len(lists := words - {"always", "never"}) != 1:
        return None
    named = [canonical(call) for calls in _CALLS.findall(text) for call in calls.split(",")]
    calls = None if not named or "all" in named else frozenset(named)
    widths = ((f.value in _WIDE) == (f.operator == "=") for f in fields if f.name == "arch")
    narrowing = tuple(filter(_narrows, fields))
    return found[1], Rule("always" in words, lists.pop(), calls, next(widths, None), narrowing)


def _exemption(rule: Rule) -> Sequence[Field] | None:
    """Whom or what a rule leaves out, if it otherwise selects everyone."""
    if not rule.always:
        return rule.fields
    if all(field.operator == "!=" and field.name == "exe" for field in rule.fields):
        return [Field(field.name, "=", field.value) for field in rule.fields]
    return None


def _is_harmless(field: Field, trusted: Trust) -> bool:
    """Failed calls do nothing, and only root can reach the motors or the autopilot."""
    if field.operator != "=":
        return False
    if field.name in ("uid", "euid"):
        return field.value not in ("0", "root")
    if field.name == "exe":
        return trusted(field.value)
    return str(field) == "success=0" or str(field).startswith("exit=-")


@dataclass(frozen=True)
class Reach:
    """Of a set of rules, over some calls of every program."""

    missing: list[str]
    """The calls that they do not select for everyone."""
    limits: list[str]
    """The conditions that stand in the way."""
    exemptions: list[str]
    """Whom they leave out harmlessly."""
    hidden: bool
    """Whether one of them hides what any other rule would select."""


def _obstacles(rules: Iterable[Rule]) -> Iterator[Rule]:
    """Rules outside the exit list that hide tasks or records."""
    for rule in rules:
        types = [f for f in rule.fields if f.name == "msgtype"]
        hides = all(f.operator != "=" or _NEEDED_RECORDS.fullmatch(f.value) for f in types)
        if (rule.list == "task" and not rule.always) or (rule.list == "exclude" and hides):
            yield rule


def reach(rules: Sequence[Rule], arch: int, calls: Sequence[str], trusted: Trust) -> Reach:
    """The first rule that fits a call decides, as in the kernel."""
    missing: list[str] = []
    limits: dict[str, None] = {}
    exemptions: dict[str, None] = {}

    def is_harmless(fields: Sequence[Field], each: bool = False) -> bool:
        harmless = (all if each else any)(_is_harmless(field, trusted) for field in fields)
        told = " ".join(map(str, fields))
        (exemptions if harmless else limits)[told and f"not {told}"] = None
        return harmless

    hidden = not all(is_harmless(rule.fields) for rule in _obstacles(rules))
    barred = hidden
    for call in calls:
        selected = False
        for rule in (rule for rule in rules if rule.list == "exit" and rule.names(arch, call)):
            if (left_out := _exemption(rule)) is None:
                limits["only " + " ".join(map(str, rule.fields))] = None
            elif rule.always:
                if selected := is_harmless(left_out, each=True):
                    break
            elif not is_harmless(left_out):
                barred = True
                break
        if hidden or not selected:
            missing.append(call)
    return Reach(missing, [*filter(None, limits)], [*filter(None, exemptions)], barred)


def may_select(rules: Iterable[Rule], arch: int, call: str, exe: str) -> bool:
    return any(
        rule.always
        and rule.names(arch, call)
        and all((f.value == exe) == (f.operator == "=") for f in rule.fields if f.name == "exe")
        for rule in rules
    )
