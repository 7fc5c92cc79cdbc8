"""The stand-in in shadow: a reconstruction, against the full log of the very same execution."""

import re

import pytest

from ellipsis_audit.harness.session import OVERRIDE, STAND_IN, STAND_IN_32, Trial
from support import cli, raw
from support.guest import Guest, machine, size

MODES = ("match", "hp", "exact")
ITERATIONS = size(450, 50, on_debian=150)


@pytest.fixture(scope="module")
def guest(request, tmp_path_factory):
    guest = Guest(machine(request.config), tmp_path_factory.mktemp("shadow"))
    guest.others = {"all": (STAND_IN, "all")}
    if guest.machine.arch.compat_triplet:
        guest.others |= {"paper32": (STAND_IN_32, "paper"), "all32": (STAND_IN_32, "all")}
    set_ups = {"paper": (STAND_IN, "paper"), **guest.others}

    prologue = "auditctl -b 50000"
    guest.run(
        [
            Trial(f"profile-{name}", f"{exe} {ITERATIONS}", "profile", rules)
            for name, (exe, rules) in set_ups.items()
        ],
        prologue,
    )
    for name in set_ups:
        cli.ellipsis("profile", guest.log(f"profile-{name}"), "-o", guest.folder / name)

    attacked = f"{OVERRIDE} {size(600, 160, on_debian=200)} 10 0 1 & {STAND_IN} {ITERATIONS}; wait"
    return guest.run(
        [Trial(f"shadow-{m}", attacked, m, templates="paper", shadow=True) for m in MODES]
        + [
            Trial(f"shadow-{name}", f"{exe} {ITERATIONS}", "exact", rules, name, shadow=True)
            for name, (exe, rules) in guest.others.items()
        ],
        prologue,
    )


def check_shadow(guest, name, exact):
    log = guest.log(name)
    found = cli.summary(log)
    result = cli.ellipsis("diff", log).out
    compared, reconstructed, exactly, _ = map(int, re.findall(r"\d+", result.replace(",", "")))
    assert compared == len(raw.records(log, "SYSCALL", shadow="1"))
    assert reconstructed == found["reduced_events"] > size(0.9, 0.8) * compared
    assert compared > 15 * ITERATIONS
    assert exactly == (reconstructed if exact else 0)
    assert found["lost_events"] == 0


@pytest.mark.parametrize("mode", MODES)
def test_in_shadow_the_reconstruction_agrees_with_the_full_log(guest, mode):
    check_shadow(guest, f"shadow-{mode}", exact=mode == "exact")


def test_exact_is_lossless_with_every_syscall_audited_and_for_32_bit_programs(guest):
    for name in guest.others:
        check_shadow(guest, f"shadow-{name}", exact=True)
        arch = {
            record["arch"]
            for record in raw.records(guest.log(f"shadow-{name}"), "SYSCALL", shadow="1")
        }
        assert ("40000028" in arch) == (name.endswith("32") or guest.machine.arch.bits == 32)


def test_exact_gives_back_the_very_text(guest):
    """This compares with nothing of ours but the reconstruction itself."""
    whole = guest.log("shadow-all-whole")
    cli.ellipsis("reconstruct", guest.log("shadow-all"), "-o", whole)

    def texts(log, mark):
        found = {}
        for syscall, *rest in raw.by_serial(log).values():
            body = re.sub(r" file(_id)?=\S+", "", syscall.body)
            if body.endswith(mark):
                body = re.sub(r'nsec="(\d+)"', lambda m: str(int(m[1]) // 1000), body)
                text = [syscall.stamp, body.removesuffix(mark), *((r.type, r.body) for r in rest)]
                found[syscall["bind"], syscall["seq"]] = text
        return found

    rebuilt, truth = (
        texts(whole, ' reconstructed="1"'),
        texts(guest.log("shadow-all"), ' shadow="1"'),
    )
    assert len(rebuilt) > 20 * ITERATIONS
    assert rebuilt == {key: truth[key] for key in rebuilt}


@pytest.mark.parametrize("mode", MODES)
def test_the_intruders_writes_are_there_in_full(guest, mode):
    events = cli.events(guest.log(f"shadow-{mode}"))
    writes = [e for e in events if e["exe"] == OVERRIDE and e["syscall"] == "write"]
    assert [event["path"][-15:] for event in writes] == ["pwm0/duty_cycle", "pwm1/duty_cycle"] * 10
    assert not any(event["reconstructed"] for event in writes)
