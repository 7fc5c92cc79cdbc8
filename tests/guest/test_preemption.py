"""The worker gives way to a control loop, also where the kernel cannot preempt it."""

import pytest

from support import cli
from support.guest import SCRIPTED, Guest, machine, scripted, trial

pytestmark = pytest.mark.needs(flavour="default", why="the checkers' own pauses would be measured")

# No rule selects it, and it is due more than once in each of the worker's turns.
CONTROL_LOOP = "/tmp/control priority:12 period:190 forget '2500*work:1'"
BULK = scripted("priority:0", "50*w:3x200")
BOTH = f"{BULK} >/dev/null & {CONTROL_LOOP}; wait"


@pytest.fixture(scope="module")
def guest(request, tmp_path_factory):
    guest = Guest(machine(request.config), tmp_path_factory.mktemp("preemption"))
    guest.write("loop.tpl", guest.template("write a0=3 times=200"))
    guest.write("other/loop.tpl", guest.template("write a0=4"))
    return guest.run(
        [
            trial("unaudited", f"auditctl -D >/dev/null; {BOTH}", "off"),
            trial("expected", BOTH),
            trial("packed", BOTH, templates="other", pack="all"),
        ],
        f"cp {SCRIPTED} /tmp/control",
    )


@pytest.mark.parametrize("name", ["expected", "packed"])
def test_a_loop_does_not_wait_for_the_end_of_the_workers_turn(guest, name):
    assert cli.summary(guest.log(name))["reduced_events"] > 9000
    added_us = (guest.audit(name)["response_ns"] - guest.audit("unaudited")["response_ns"]) / 1000
    assert added_us < 200
