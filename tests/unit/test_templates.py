"""The text of templates, and 'ellipsis show'."""

import gzip
import re
from xml.etree import ElementTree

import pytest
import zstandard

from ellipsis_audit.core.template import END, Compiled, Window
from ellipsis_audit.vm.cache import CHECKOUT
from support import cli
from support.made_up import template

SOUND = template("""duration ..1.5ms
period 2ms..1s
first: write a0=3 a2=1|7..9 exit=-11|1..  # the motor
       read a0=0x10 times=0..3
       close full -> first end
""")


def test_what_a_template_says():
    parsed = Compiled.from_text(SOUND.encode()).template
    assert (parsed.duration, parsed.period) == (Window(0, 1500), Window(2000, 10**6))
    first, second, third = parsed.steps.values()
    assert first.values == [((3, 3),), (), ((1, 1), (7, 9)), (), ((-11, -11), (1, 2**63 - 1))]
    assert (parsed.start, first.successors) == ([1], [2, 3])
    assert (second.values[0], second.most, second.successors) == (((16, 16),), 3, [2, 3])
    assert (third.full, third.successors) == (True, [1, END])


SAVED = {
    "crlf": SOUND.replace("\n", "\r\n").encode(),
    "cr": SOUND.replace("\n", "\r").encode(),
    "bom": SOUND.encode("utf-8-sig"),
    "utf-16": SOUND.encode("utf-16"),
    "blank lines and tabs": f"\n\n{SOUND}".replace("\n", " \n\n").replace(" ", "\t").encode(),
    "no last newline": SOUND.rstrip().encode(),
    "capitals": re.sub(r"(?m)^(?!name|exe|thread).*|^\w+", lambda m: m[0].upper(), SOUND).encode(),
    "gzip": gzip.compress(SOUND.encode()),
    "zstd": zstandard.compress(SOUND.encode()),
}


@pytest.mark.parametrize("form", SAVED)
def test_it_means_the_same_however_it_was_saved(tmp_path, form):
    (tmp_path / "a.TPL").write_bytes(SAVED[form])
    assert f"hash {Compiled.from_text(SOUND.encode()).hash}" in cli.ellipsis("show", tmp_path).out


@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        ("", 1, "begins with 'ellipsis-template 1'"),
        ("ellipsis-template 3\n", 1, "version 1 to 2, not 3"),
        ("ellipsis-template 1\nname a\nwrite\n", 3, "'exe' must come before the steps"),
        ("ellipsis-template 1\nexe bin/a\n", 2, "absolute path"),
        ('ellipsis-template 1\nexe "/a\n', 2, "closing quote"),
        ("ellipsis-template 1\nthread sixteen-letters!\n", 2, "longer than 15 bytes"),
        ("ellipsis-template 1\narch mips\n", 2, "aarch64, arm or x86_64"),
        ("ellipsis-template 1\nname a b\n", 2, "unexpected 'b'"),
        (template(""), 6, "no steps"),
        (template("name b"), 6, "given twice"),
        (template("write\nperiod 1ms..2ms"), 7, "must come before the steps"),
        (template("period 5ms"), 6, "give a range"),
        (template("period 5..6"), 6, "not a time"),
        (template("period 2ms..1ms"), 6, "is empty"),
        (template("duration ..99999999999999999999s"), 6, "more than a day"),
        (template("wirte a0=3"), 6, "'wirte' is neither a keyword nor a syscall of aarch64"),
        (template("open full"), 6, "syscall of aarch64"),
        (template("write a4=3"), 6, "'a4' is not"),
        (template("write a0=3 a0=4"), 6, "given twice"),
        (template("write a0="), 6, "not a number"),
        (template("write a0=ff"), 6, "hex begins with 0x"),
        (template("write a0=18446744073709551616"), 6, "64 bits"),
        (template("write a0=" + "|".join(map(str, range(17)))), 6, "at most 16 choices"),
        (template("write times=5000"), 6, "0 to 4096"),
        (template("write times=0"), 6, "never occur"),
        (template("sendto addr=123"), 6, "hex of a SOCKADDR"),
        (template("write\n\n# c\nexecve"), 9, "never reduced"),
        (template("fcntl"), 6, "never reduced"),
        (template("a: write\na: read"), 7, "'a' is taken"),
        (template("write\n -> b"), 7, "no step has the label 'b'"),
        (template("a: write -> a end"), 6, "needs times="),
        (template("write a0=1..5 times=1..2\nwrite a0=5"), 6, "steps on lines 6 and 7"),
        (template("write -> end\nread"), 7, "from the start to this step"),
        (template("a: write -> b\nb: read -> a"), 6, "from this step to the end"),
        (template("write\n" * 1025), 1030, "at most 1024 steps"),
        (template("wr\x1b[2Jite"), 6, "'wr?[2jite'"),
        (template("write\0"), 6, "NUL"),
        ("#" * (2 << 20), 1, "larger than"),
    ],
    ids=lambda value: value[-20:] if isinstance(value, str) else None,
)
def test_a_mistake_is_named_with_its_file_and_line(tmp_path, text, line, cause):
    path = tmp_path / "bad.tpl"
    path.write_text(text)
    error = cli.ellipsis("show", path, status=2).err
    assert error.startswith(f"ellipsis: error: {path}:{line}: ")
    assert cause in error


def test_a_drawing_has_the_steps_and_the_histograms(flight, tmp_path):
    cli.ellipsis("show", flight.templates, "--svg", tmp_path / "a.svg")
    root = ElementTree.parse(tmp_path / "a.svg").getroot()
    texts = list(root.itertext())
    assert "write-srv-pwm0: write file=/srv/pwm0 a2=7 exit=7" in texts
    assert "read6: read a0=6 a2=8 exit=8" in texts
    assert sum(text.startswith(("duration: ", "period: ")) for text in texts) == 4


def test_a_hostile_name_stays_text_in_a_drawing(tmp_path):
    (tmp_path / "a.tpl").write_text(template("write", thread='"<script>\\x1b&"'))
    cli.ellipsis("show", tmp_path / "a.tpl", "--svg", tmp_path / "a.svg")
    root = ElementTree.parse(tmp_path / "a.svg").getroot()
    assert any(text.startswith('"<script>\\x1b&" of ') for text in root.itertext())


def test_the_examples_in_the_manual_compile():
    manual = (CHECKOUT / "docs/templates.md").read_text()
    examples = re.findall(r"```\n(ellipsis-template.*?)```", manual, re.S)
    assert [len(Compiled.from_text(e.encode()).template.steps) for e in examples] == [2, 7]
