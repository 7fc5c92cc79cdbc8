"""Learns from one made-up start of a program, and tries what was learned on another."""

from dataclasses import dataclass
from itertools import count
from pathlib import Path

from ellipsis_audit.auditlog import templates
from ellipsis_audit.core.compiler import _printer

from . import cli
from .made_up import Call, MadeUp, opening

PWM = "/sys/class/pwm/pwmchip0/pwm{}/duty_cycle"
UDP, TIMER = (2, 2), (1,)


def inet(port, last_byte=10):
    return f"0200{port:04X}C00002{last_byte:02X}{'00' * 8}"


def send(fd, size=20, port=14550, last_byte=10, **rest):
    return Call("sendto", fd, 0x7F00, size, address=inet(port, last_byte), **{"exit": size, **rest})


def start(*files, first=3, **options):
    """A thread that has opened these paths, sockets and timers, as descriptors from `first` on."""
    thread = MadeUp(**options).thread()
    for fd, file in enumerate(files, first):
        if isinstance(file, tuple):
            thread.call(Call("socket" if file == UDP else "timerfd_create", *file, exit=fd))
        else:
            thread.call(opening(file, fd))
    return thread


@dataclass
class Bench:
    folder: Path
    said: str = ""

    def __post_init__(self):
        self.templates, self._numbers = self.folder / "templates", count()

    def save(self, thread):
        return thread.log.save(self.folder / f"{next(self._numbers)}.log")

    def learn(self, thread, *options, status=0):
        result = cli.ellipsis(
            "profile", self.save(thread), "-o", self.templates, *options, status=status
        )
        self.said = result.err
        return self

    def given(self, text):
        self.templates.mkdir()
        (self.templates / "loop.tpl").write_text(text)
        return self

    def revise(self, option, thread):
        return self.learn(thread, option, self.templates)

    @property
    def text(self):
        return (self.templates / "loop.tpl").read_text()

    @property
    def template(self):
        return templates.read(self.templates / "loop.tpl").template

    @property
    def calls(self):
        template = self.template
        return [_printer.call(template, number) for number in template.steps]

    def deviations(self, thread):
        """How many iterations deviate for each reason. The reduction must be lossless."""
        full, out = self.save(thread), self.folder / "out.log"
        cli.ellipsis("reduce", full, "-t", self.templates, "-o", out)
        assert " 0 within bounds" in cli.ellipsis("diff", full, out).out
        found = cli.summary(out)
        assert found["expected_events"] or len(found["deviations"]) > 1
        return {why: n for why, n in found["deviations"].items() if why not in ("bind", "unbind")}
