"""The complete rules select the same calls in every ABI, and their numbers mean what they say."""

import re

import pytest

from ellipsis_audit.core.syscalls import ABIS
from ellipsis_audit.vm.cache import CHECKOUT

PLACES = [("arm", 32, "arm"), ("arm64", 32, "arm"), ("arm64", 64, "aarch64")]
PLACES += [("x86_64", 64, "x86_64")]
BY_NAME = {abi.name: abi for abi in ABIS.values()}


def selected(rules, arch, bits):
    """Each call's name, with the number that stands for it, if one does."""
    found, names = {}, {}
    for line in (CHECKOUT / f"templates/{rules}-{arch}.rules").read_text().splitlines():
        names |= dict(re.findall(r"(\d+)=(\w+)", line) + re.findall(r"(\d+) is (\w+)", line))
        if rule := re.search(rf"arch=b{bits} -S (\S+)", line):
            found |= {names[c] if c.isdigit() else c: c for c in rule[1].split(",")}
    return found


@pytest.mark.parametrize(("arch", "bits", "abi"), PLACES)
def test_an_abi_lacks_no_call_that_another_selects(arch, bits, abi):
    anywhere = {name for place in PLACES for name in selected("complete", *place[:2])}
    wanted = {name for name in anywhere if BY_NAME[abi].syscall_number(name) is not None}
    assert selected("complete", arch, bits).keys() >= wanted


@pytest.mark.parametrize(("arch", "bits", "abi"), PLACES)
def test_a_number_is_the_call_that_its_comment_names(arch, bits, abi):
    numbered = {n: int(c) for n, c in selected("complete", arch, bits).items() if c.isdigit()}
    known = {n: nr for n in numbered if (nr := BY_NAME[abi].syscall_number(n)) is not None}
    assert len(known) > 5
    assert known.items() <= numbered.items()


@pytest.mark.parametrize(("arch", "bits"), [*(place[:2] for place in PLACES), ("x86_64", 32)])
def test_they_have_all_the_papers_calls(arch, bits):
    assert selected("complete", arch, bits).keys() > selected("paper", arch, bits).keys()
