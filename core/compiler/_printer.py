"""Writes a template as the text that the parser reads."""

import ipaddress
import textwrap
from collections.abc import Mapping

from .. import native
from ..template import END, FIELDS, Choices, Step, Template, Window

WIDTH = 100
_INET6 = 10


def quoted(data: bytes) -> str:
    plain = (chr(c) if 0x20 <= c < 0x7F and c not in b'"\\' else f"\\x{c:02x}" for c in data)
    text = "".join(plain)
    return text if text and not set(text) & set(" #\\") else f'"{text}"'


def number(value: int) -> str:
    return str(value) if value < 1 << 20 else hex(value)


def choices(ranges: Choices) -> str:
    parts = (number(a) if a == b else f"{number(a)}..{number(b)}" for a, b in ranges)
    return "|".join(parts) or "*"


def microseconds(us: int) -> str:
    for unit, digits in (("s", 6), ("ms", 3)):
        whole, part = divmod(us, 10**digits)
        if whole:
            return f"{whole}.{part:0{digits}}".rstrip("0").rstrip(".") + unit
    return f"{us}us"


def window(bounds: Window) -> str:
    least = microseconds(bounds.least) if bounds.least else ""
    return f"{least}..{microseconds(bounds.most) if bounds.most < native.MAX_TIME_US else ''}"


def label(template: Template, index: int) -> str:
    """A step's own label or, if it has none, one that no other step has."""
    if index == END:
        return "end"
    name = template.steps[index].label
    if not name:
        name = f"step{index}"
        while any(step.label == name for step in template.steps.values()):
            name += "_"
    return name


def address(step: Step) -> str:
    if step.address is None:
        return "*"
    if not step.host:
        return step.address.hex().upper()
    data, port = step.address, int.from_bytes(step.address[2:4], "big") or "*"
    if data[0] == _INET6:
        return f"[{ipaddress.IPv6Address(data[8:24])}]:{port}"
    return f"{ipaddress.IPv4Address(data[4:8])}:{port}"


def call(template: Template, index: int) -> str:
    """What a step accepts, without its label and its successors."""
    return _call(template, template.steps[index])


def _call(template: Template, step: Step) -> str:
    words = [template.abi.syscall_name(step.nr)]
    if step.file:
        words.append(f"file={quoted(step.file)}")
    if step.descriptors:
        words.append(f"descriptors={step.descriptors}")
    words += [f"{name}={choices(v)}" for name, v in zip(FIELDS, step.values, strict=True) if v]
    if step.address != b"":
        words.append(f"addr={address(step)}")
    if (step.least, step.most) != (0, 1):
        words.append(f"times={choices(((step.least, step.most),))}")
    if step.replaceable:
        words.append("replaceable")
    if step.full:
        words.append("full")
    return " ".join(words)


def usual_successors(template: Template, index: int) -> list[int]:
    """Where a step leads if its line has no arrow."""
    result = [index] if index and template.steps[index].most > 1 else []
    for later in range(index + 1, len(template.steps) + 1):
        result.append(later)
        if template.steps[later].least or template.steps[later].most == 1:
            return result
    return [*result, END] if index else result


def _needs_arrow(template: Template, index: int) -> bool:
    return template.successors(index) != usual_successors(template, index)


def with_arrow(template: Template, index: int, head: str) -> list[str]:
    targets = " ".join(label(template, target) for target in template.successors(index))
    if len(head) + len(targets) < WIDTH - 4:
        return [f"{head} -> {targets}"]
    wrapped = textwrap.wrap(targets, WIDTH - 8, break_on_hyphens=False, break_long_words=False)
    if index:
        return [head, *(f"    -> {line}" for line in wrapped)]
    return [f"{head} -> {wrapped[0]}", *(f"    -> {line}" for line in wrapped[1:])]


def header(template: Template) -> dict[str, str]:
    """The value of each keyword that the template needs."""
    boundaries = [*map(template.abi.syscall_name, template.boundaries)]
    boundaries += [_call(template, condition) for condition in template.conditions]
    values = {
        "ellipsis-template": str(template.version),
        "name": template.name,
        "exe": quoted(template.exe),
        "thread": quoted(template.thread),
        "arch": template.abi.name,
        "container": quoted(template.container) if template.container else "",
        "boundary": " ".join(boundaries),
        "duration": window(template.duration),
        "period": window(template.period),
    }
    if template.length < min(native.MAX_LENGTH, sum(s.most for s in template.steps.values())):
        values["length"] = f"..{template.length}"
    return {keyword: value for keyword, value in values.items() if value not in ("", "..")}


def text(template: Template, remark: str = "", notes: Mapping[int, str] | None = None) -> str:
    """`remark` heads the file, and `notes` follow their steps, as comments."""
    lines = [f"# {line}".rstrip() for line in remark.splitlines()]
    lines += [f"{keyword} {value}" for keyword, value in header(template).items()]
    lines.append("")

    arrowed = {index for index in (0, *template.steps) if _needs_arrow(template, index)}
    targets = {target for index in arrowed for target in template.successors(index)}
    labels = {
        index: f"{label(template, index)}:" if step.label or index in targets else ""
        for index, step in template.steps.items()
    }
    indent = max(len(name) + 1 if name else 0 for name in labels.values())
    if 0 in arrowed:
        lines += with_arrow(template, 0, "start")
    for index in template.steps:
        head = labels[index].ljust(indent) + call(template, index)
        first, *rest = with_arrow(template, index, head) if index in arrowed else [head]
        lines += [f"{first}  # {notes[index]}" if notes and index in notes else first, *rest]
    return "\n".join(lines) + "\n"
