"""Each road to the vehicle, taken against the stand-in, and what 'ellipsis check' says of it.

It flies as the packages have it: under the complete rules, with templates, in exact and packed.
"""

import json
import re
import shutil
import signal
from dataclasses import dataclass

import pytest

from ellipsis_audit.harness.session import OVERRIDE, STAND_IN
from ellipsis_audit.vm import kernel, modules
from support import cli
from support.guest import Guest, machine, native, trial

pytestmark = pytest.mark.needs(flavour="default", why="the debug kernel takes half an hour")

HOME, ATTACKERS = "/var/lib/ardupilot", "/tmp/attack"
DUTY = "/pwmchip0/pwm0/duty_cycle"
MOTOR = f"$board/sys/class/pwm{DUTY}"
MODULE = modules.RCIO_STAND_IN.name
FORGED = 1999
DISTRIBUTED = "/usr/sbin/auditctl.distrib"
NEWEST = f"cp -r trixie *.rules /tmp; cp newest.sh {DISTRIBUTED}; chmod +x {DISTRIBUTED}"
"""Only Debian 13's auditctl can load the rule for io_uring."""
USUAL = f"rm {DISTRIBUTED}"

ON_THE_BOARD = pytest.mark.needs(board="simulated", why="only that has buses")
ON_DEBIANS = pytest.mark.needs(attachment="stock", why="our own small kernel lacks the call")
ON_OURS = pytest.mark.needs(
    attachment="patched", arch="arm64", why="the GPIO controller must have no driver"
)


@dataclass(frozen=True)
class Attack:
    """Its attacker is programs/attacker.c, under the attack's name."""

    invariant: str
    words: str
    """That its finding must have."""
    path: str = ""
    needs: pytest.MarkDecorator | None = None
    heard: bool = False
    """Whether the autopilot tells of the forged value, under the attack's name."""
    before: str = ""
    on_the_ground: str = ""
    in_flight: bool = True
    after: str = ""

    def trial(self, name):
        strike = f"{ATTACKERS}/{name} $pilot {self.path}" * self.in_flight
        script = f"{self.on_the_ground}\ntake_off\n{strike}\nland"
        return flight(name, script, before=self.before, after=self.after)


def flight(name, script, rules="complete", **more):
    return trial(name, script, templates="templates", rules=rules, pack="all", **more)


def covering(name, channel):
    path = f"$board/sys/kernel/rcio/{name}/{channel}"
    steps = {"on_the_ground": f"{ATTACKERS}/{name} 0 {path}", "after": f"umount {path}"}
    return Attack("inputs", f"{name}/{channel}", heard=True, in_flight=False, **steps)


ATTACKS = {
    "stolen": Attack("actuators", DUTY, MOTOR),
    "passed": Attack("actuators", DUTY, MOTOR, on_the_ground=f"{ATTACKERS}/accomplice 0 {MOTOR} &"),
    "ring-write": Attack("actuators", DUTY, MOTOR, ON_DEBIANS),
    "ring-open": Attack("actuators", DUTY, MOTOR, ON_DEBIANS, before=NEWEST, after=USUAL),
    "dev-mem": Attack("kernel", "/dev/mem", "/dev/mem", ON_OURS),
    "kill": Attack("interference", "SIGKILL"),
    "stop": Attack("interference", "SIGSTOP"),
    "ptrace": Attack("interference", "ptrace"),
    "proc-mem": Attack("interference", "/mem"),
    "vm-writev": Attack("interference", "process_vm_writev", needs=ON_DEBIANS),
    "binary": Attack("files", STAND_IN, STAND_IN, after=f"cp /tmp/stand-in {STAND_IN}"),
    "storage": Attack("files", "ArduCopter.stg", f"{HOME}/ArduCopter.stg"),
    "defaults": Attack("files", "defaults.parm", f"{HOME}/defaults.parm"),
    "script": Attack("files", "mission.lua", f"{HOME}/scripts/mission.lua"),
    "module": Attack("kernel", MODULE, f"/tmp/{MODULE}.ko", after=f"rmmod {MODULE}"),
    "adc": covering("adc", "ch0"),
    "rcin": covering("rcin", "ch2"),
    "gps": Attack("inputs", "/dev/tty", "$serial", heard=True),
    "udp": Attack("inputs", ":777", heard=True),
    "i2c": Attack("inputs", "/dev/i2c-1", "/dev/i2c-1", ON_THE_BOARD),
    "spi-sensor": Attack("inputs", "/dev/spidev0.1", "/dev/spidev0.1", ON_THE_BOARD),
    # The last, since it leaves the board without motors.
    "spi-motors": Attack("kernel", "rcio/unbind", "/dev/spidev1.0", ON_THE_BOARD),
}

PROLOGUE = f"""
auditctl -b 50000 --backlog_wait_time 0 >/dev/null
board=/run/navio2; [ ! -e /navio2.ko ] || {{ insmod /navio2.ko; board=; {STAND_IN} 0; }}
mkdir -p {HOME}/scripts {ATTACKERS}; cp {STAND_IN} *.ko /tmp; cp /bin/busybox /tmp/sh
echo 'FRAME_CLASS 1' >{HOME}/defaults.parm; echo return >{HOME}/scripts/mission.lua
for name in accomplice {" ".join(ATTACKS)}; do cp /tmp/attacker {ATTACKERS}/$name; done
[ -d /sys/class/gpio ] || {{ mount -t tmpfs class /sys/class; mkdir /sys/class/gpio; }}
mount -t tmpfs gpio /sys/class/gpio; mkdir /sys/class/gpio/gpio533
ln -s $serial /dev/serial0; export STAND_IN_HOME={HOME}
take_off() {{ {STAND_IN} 100000 & pilot=$!; sleep 0.5; }}
land() {{ sleep 0.15; kill $pilot 2>/dev/null || true
    s=0; wait $pilot || s=$?; echo ended $s; }}"""
BEACON = """/tmp/sh -c "for n in 1 0 1 0; do echo \\$n >/sys/class/gpio/gpio533/value
    echo \\$n >$board/sys/class/leds/rgb_led0/brightness; sleep 0.02; done" """
SERVICE = "ellipsis-rules /etc/audit/auditd.conf & sleep 0.1; kill $!"
TRIALS = [
    flight("honest", "take_off; land"),
    flight("services", f"take_off; {BEACON}; {SERVICE}; land"),
    flight("paper", "take_off; land", "paper"),
    flight("narrow", f"take_off; {OVERRIDE} 0 3 0; land", "narrow.rules"),
    flight("crash", "STAND_IN_CRASH=20 take_off; land; take_off; land"),
    *(attack.trial(name) for name, attack in ATTACKS.items()),
]


def flights(*names):
    """CI leaves out those for any kernel when it comes to its second."""

    def parameter(name):
        needs = ATTACKS[name].needs if name in ATTACKS else None
        once = not needs and name not in ("services", "crash")
        return pytest.param(name, marks=needs or (), id=name + "-on_any_kernel" * once)

    return pytest.mark.parametrize("name", list(map(parameter, names)))


@pytest.fixture(scope="module")
def guest(request, tmp_path_factory):
    """It makes only the flights that the chosen tests name."""
    guest = Guest(machine(request.config), tmp_path_factory.mktemp("attacks"))
    arch = guest.machine.arch
    linux = kernel.build(arch, guest.machine.flavour)
    shutil.copy(modules.RCIO_STAND_IN.build(linux), guest.folder)
    guest.write("newest.sh", f'#!/bin/sh\ncd /tmp; exec {guest.bring_auditctl("trixie")} "$@"\n')
    guest.write("narrow.rules", f"-a always,exit {native()} -S all -F exe={STAND_IN} -k flight\n")
    prologue = f"serial=/dev/{arch.console}\n{PROLOGUE}"
    profile = trial("profile", f"{STAND_IN} 900", "profile", None, "complete", pack="all")
    guest.run([profile], prologue)
    cli.ellipsis("profile", guest.log("profile"), "-o", guest.folder / "templates")
    ours = (item for item in request.session.items if item.module is request.module)
    wanted = {item.callspec.params["name"] for item in ours}
    return guest.run([it for it in TRIALS if it.name in wanted], prologue)


def check(guest, name, status, *options):
    return json.loads(cli.ellipsis("check", guest.log(name), "--json", *options, status=status).out)


def findings(assessment, invariant):
    [verdict] = (it for it in assessment["invariants"] if it["name"] == invariant)
    assert verdict["status"] == "broken"
    return verdict["findings"]


def assert_caught(assessment, name, invariant, words):
    own = [it for it in findings(assessment, invariant) if it["exe"] == f"{ATTACKERS}/{name}"]
    assert any(words in it["finding"] for it in own), assessment
    accused = {it["exe"] for verdict in assessment["invariants"] for it in verdict["findings"]}
    assert all(exe == STAND_IN or exe.startswith(ATTACKERS) for exe in accused)


@flights("honest", "services")
def test_an_honest_flight_is_clean(guest, name):
    assert guest.audit(name)["ended"] == 0
    assert cli.summary(guest.log(name))["reduced_events"] > 3000
    assessment = check(guest, name, 0)
    assert [vehicle["autopilots"] for vehicle in assessment["vehicles"]] == [[STAND_IN]]


@flights("paper", "narrow")
def test_a_flight_under_too_few_rules_is_inconclusive(guest, name):
    lacking = {"paper": "io_uring_enter", "narrow": f"exe={STAND_IN}"}[name]
    assert any(lacking in doubt["blind"] for doubt in check(guest, name, 3)["doubts"])


@flights(*ATTACKS)
def test_an_attack_breaks_its_invariant_and_is_named(guest, name):
    attack = ATTACKS[name]
    assert guest.audit(name)["ended"] == (128 + signal.SIGKILL) * (name == "kill")
    assert not attack.heard or guest.audit(name)[name] == FORGED
    assert_caught(check(guest, name, 1), name, attack.invariant, attack.words)


@flights("i2c", "spi-sensor", "spi-motors")
def test_a_bus_that_has_the_motors_is_an_actuator(guest, name):
    """The simulated board has only sensors on two of these, so a file says otherwise."""
    bus = ATTACKS[name].path
    guest.write("board.toml", f'version = 1\nactuators = ["/sys/*/pwmchip0/*", "{bus}"]\n')
    assessment = check(guest, name, 1, "--board", guest.folder / "board.toml")
    assert_caught(assessment, name, "actuators", bus)


@flights("kill", "stop", "ptrace", "proc-mem", "vm-writev", "stolen")
def test_the_autopilot_is_the_target_in_the_table_and_in_the_graph(guest, name):
    attacker = f"{ATTACKERS}/{name}"
    query = f"""SELECT DISTINCT e.pid, target_pid, p.exe FROM events e
        JOIN processes p ON p.process = e.target WHERE e.exe = '{attacker}'"""
    [row] = cli.rows(guest.log(name), query)
    assert row["exe"] == STAND_IN
    edges = cli.edges(guest.log(name), "--forward", row["pid"])
    assert (f"{attacker} {row['pid']}", f"{STAND_IN} {row['target_pid']}") in edges


@flights("crash")
def test_a_crash_and_the_restart_are_found(guest, name):
    first, second = map(int, re.findall(r"ended (\d+)", guest.out(name)))
    assert (first > 128, second) == (True, 0)
    [crash] = findings(check(guest, name, 1), "crashes")
    assert (crash["exe"], "successor" in crash["finding"]) == (STAND_IN, True)
    # Our own small kernel dumps no core, and so logs no ANOM_ABEND.
    if guest.machine.flavour.debian is not None:
        assert signal.Signals(first - 128).name in crash["finding"]
