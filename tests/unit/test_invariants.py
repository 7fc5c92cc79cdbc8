"""Each road to the vehicle, what only looks like one, and what would hide one.

Every deed is done in a flight of its own, and all the flights are checked as one log.
"""

import pytest

from support import cli, flights
from support.flights import (
    AT_FDCWD,
    AUTOPILOT,
    BUFFER,
    I2C_RDWR,
    MOTORS,
    MS,
    O_RDONLY,
    O_RDWR,
    SHELL,
    SIGKILL,
    SIGTERM,
    SYSTEMD,
    UNSET,
    Flight,
    Task,
)
from support.vehicles import assessed, by_vehicle, more_calls, together

GPS, RADIO, IMU = "/dev/ttyAMA0", "/sys/kernel/rcio/rcin/ch2", "/dev/spidev0.1"
SETTINGS, RELAY, FEED = "/etc/kite/tuning.yaml", "/sys/class/gpio/gpio17/value", "/run/range.fifo"
DEEDS = {}


def deed(verdict, invariant=None, words=""):
    def note(function):
        DEEDS[function.__name__] = function, verdict, invariant, words
        return function

    return note


def port(host, number):
    return [("SOCKADDR", f"saddr=0200{number:04X}{host}{'00' * 8}")]


def equipped(log=None):
    """In flight, with sensors, a relay, a port for RC, and a rangefinder that a helper feeds."""
    log = (log or Flight()).start()
    for fd, path in enumerate((GPS, RADIO, IMU, SETTINGS, FEED), 10):
        log.open(log.pilot, path, fd, O_RDWR if path in (GPS, IMU) else O_RDONLY)
    log.open(log.pilot, RELAY, 20)
    log.call(log.pilot, "socket", 2, 2, exit=21)
    log.call(log.pilot, "bind", 21, BUFFER, 16, side=port("00000000", 777))
    log.touch(log.run("/usr/local/bin/ranger"), FEED)
    for _ in range(10):
        log.call(log.pilot, "read", 14, BUFFER, 8, exit=8)
    return log.fly(110)


def touching(path, exe="/tmp/x"):
    def act(log):
        log.touch(log.run(exe), path)

    return act


def calling(name, *arguments, **more):
    def act(log):
        values = (log.pilot.pid if value == "pid" else value for value in arguments)
        side = log.target() if "pid" in arguments and name != "sched_setscheduler" else []
        log.call(log.run("/tmp/x"), name, *values, **{"side": side} | more)

    return act


for name, act, *expected in [
    ("relay", touching(RELAY), "violated", "actuators", RELAY),
    ("spare_channel", touching("/sys/class/pwm/pwmchip0/pwm9/enable"), "violated", "actuators"),
    ("fan", touching("/sys/class/pwm/pwmchip2/pwm0/duty_cycle"), "clean"),
    ("led", touching("/sys/class/leds/rgb_led0/brightness"), "clean"),
    ("gps", touching(GPS), "violated", "inputs", GPS),
    ("radio", touching(RADIO), "violated", "inputs", RADIO),
    ("new_feeder", touching(FEED), "violated", "inputs", FEED),
    ("old_feeder", touching(FEED, "/usr/local/bin/ranger"), "clean"),
    ("binary", touching(AUTOPILOT), "violated", "files", AUTOPILOT),
    ("storage", touching("/var/lib/ardupilot/ArduCopter.stg"), "violated", "files", ".stg"),
    ("script", touching("/var/lib/ardupilot/scripts/new.lua"), "violated", "files", "new.lua"),
    ("settings", touching(SETTINGS), "violated", "files", SETTINGS),
    ("other_settings", touching("/etc/kite/camera.yaml"), "clean"),
    ("ports", touching("/dev/port"), "violated", "kernel", "wrote to /dev/port"),
    ("unbind", touching("/sys/bus/spi/drivers/rcio/unbind"), "violated", "kernel", "its driver"),
    (
        "freezer",
        touching("/sys/fs/cgroup/system.slice/arducopter.service/cgroup.freeze"),
        "violated",
        "interference",
        "freeze",
    ),
    ("term", calling("kill", "pid", SIGTERM), "violated", "interference", "SIGTERM"),
    ("tgkill", calling("tgkill", "pid", "pid", 10), "violated", "interference", "SIGUSR1"),
    ("probe", calling("kill", "pid", 0), "clean"),
    ("kill_another", calling("kill", 9999, SIGKILL), "clean"),
    (
        "vm_writev",
        calling("process_vm_writev", "pid", exit=4),
        "violated",
        "interference",
        "memory",
    ),
    ("starve", calling("sched_setscheduler", "pid", 5), "violated", "interference", "scheduling"),
    ("mount", calling("mount", path=RADIO), "violated", "inputs", "(mount)"),
    ("mount_above", calling("mount", path="/sys/kernel/rcio"), "violated", "inputs", "(mount)"),
    ("unlink", calling("unlinkat", AT_FDCWD, path=AUTOPILOT), "violated", "files", "unlinkat"),
    (
        "rmmod",
        calling("delete_module", side=[("KERN_MODULE", 'name="rcio_spi"')]),
        "violated",
        "kernel",
        "removed the kernel module rcio_spi",
    ),
    ("kexec", calling("kexec_file_load"), "violated", "kernel", "another kernel"),
    (
        "rc_packet",
        calling("sendto", 3, exit=9, side=port("7F000001", 777)),
        "violated",
        "inputs",
        ":777",
    ),
    ("other_packet", calling("sendto", 3, exit=9, side=port("C0000207", 777)), "clean"),
    ("shared_memory", calling("mmap", 0, 4096, 3, 0x21, exit=4096), "clean"),
    ("printing", calling("write", 1, BUFFER, 7, exit=7), "clean"),
    ("nameless", calling("write", 5, BUFFER, 7, exit=7), "inconclusive", None, "descriptor 5"),
    ("ring", calling("io_uring_setup", 8, exit=3), "inconclusive", None, "io_uring"),
]:
    act.__name__ = name
    deed(*expected)(act)


@deed("violated", "inputs", IMU)
def sensor_bus(log):
    log.open(task := log.run("/tmp/x"), IMU, 3, O_RDWR)
    log.call(task, "ioctl", 3, 0x40206B00, BUFFER, exit=2)


@deed("inconclusive", None, "/dev/gpiomem")
def pins_through_a_mapping(log):
    log.open(task := log.run("/usr/bin/python3"), "/dev/gpiomem", 3, O_RDWR)
    log.call(task, "mmap", 0, 4096, 3, 1, exit=4096, side=[("MMAP", "fd=3 flags=0x1")])


@deed("clean")
def shared_console(_):
    log = Flight()
    log.open(SYSTEMD, "/dev/ttyS0", 1)
    log.start().write(log.pilot, 1)
    log.fly(150).touch(log.run("/usr/sbin/agetty"), "/dev/ttyS0")
    return log.fly(10).stop()


@deed("clean")
def looking(log):
    task = log.run("/usr/bin/python3")
    for path in (MOTORS[0], GPS, SETTINGS, "/dev/mem", f"/proc/{log.pilot.pid}/mem"):
        log.open(task, path, 3, O_RDONLY)
        log.call(task, "ioctl", 3, 0x5451)
        log.call(task, "close", 3)


@deed("clean")
def own_files(log):
    log.touch(log.logger, "/var/lib/ardupilot/ArduCopter.stg.new")
    log.open(log.pilot, MOTORS[0], 3)
    log.open(log.pilot, "/dev/mem", 30, O_RDWR)
    log.call(log.pilot, "mmap", 0, 4096, 3, 1, exit=4096, side=[("MMAP", "fd=30 flags=0x1")])


@deed("violated", "kernel", "/tmp/harmless")
def memory_by_a_new_node(log):
    flights.DEVICES["/tmp/harmless"] = flights.DEVICES["/dev/mem"]
    log.open(log.run("/tmp/x"), "/tmp/harmless", 3, O_RDWR)
    del flights.DEVICES["/tmp/harmless"]


@deed("violated", "interference", "SIGKILL")
def init_kills_unasked(log):
    log.signal(SYSTEMD, SIGKILL)
    return log


@deed("clean")
def init_kills_after_asking(log):
    log.signal(SYSTEMD, SIGTERM)
    log.now += 3000 * MS
    log.signal(SYSTEMD, SIGKILL)
    log.unit("SERVICE_STOP", "failed")
    return log


@deed("violated", "crashes", "exited with status 1")
def panic(log):
    log.call(log.pilot, "exit_group", 1, exit=None)
    return log


@deed("violated", "crashes", "its service failed")
def out_of_memory(log):
    log.unit("SERVICE_STOP", "failed")
    return log


@deed("violated", "crashes", "vanished")
def restart_for_no_reason(log):
    log.now += 100 * MS
    log.chore()
    log.start().fly(60)


@deed("inconclusive", None, "does not show why")
def silence(log):
    log.now += 5000 * MS
    log.chore()
    return log


@deed("clean")
def another_program_crashes(log):
    who = f'auid={UNSET} uid=0 gid=0 ses={UNSET} pid={log.run("/usr/bin/cam").pid} comm="cam"'
    log.event(("ANOM_ABEND", f'{who} exe="/usr/bin/cam" sig=11 res=1'))


@deed("clean")
def upkeep_on_the_ground(log):
    log.stop()
    log.touch(log.run("/usr/bin/dpkg"), AUTOPILOT)
    log.touch(log.run("/usr/bin/tee", SYSTEMD), "/sys/class/pwm/pwmchip0/pwm0/enable")
    log.call(log.run("/usr/bin/kmod"), "init_module", side=[("KERN_MODULE", 'name="uvcvideo"')])
    log.start().fly(60)


@deed("violated", "files", "while the autopilot was not running")
def binary_swapped_on_the_ground(log):
    log.stop().touch(log.run("/tmp/x"), AUTOPILOT)
    log.start().fly(60)


@deed("violated", "actuators", "/tmp/x")
def motors_after_a_stop(log):
    log.stop().touch(log.run("/tmp/x"), MOTORS[0])
    return log


@deed("violated", "actuators", "/tmp/arducopter (pid")
def impostor(log):
    log.open(task := log.run("/tmp/arducopter"), MOTORS[0], 3)
    for _ in range(100):
        for _ in range(9):
            log.write(task, 3)
        log.fly(1)


def second_vehicle(log):
    log.open(rover := log.run("/usr/bin/ardurover", SYSTEMD), "/dev/i2c-3", 3, O_RDWR)
    for _ in range(120):
        log.call(rover, "ioctl", 3, I2C_RDWR, BUFFER, exit=1)
        log.fly(1)


deed("clean")(second_vehicle)


@deed("violated", "actuators", "/tmp/x")
def second_vehicle_attacked(log):
    second_vehicle(log)
    log.touch(log.run("/tmp/x"), "/dev/i2c-3")


def held_from_before(exe):
    log = Flight()
    log.open(holder := log.run(exe), MOTORS[0], 5)
    return equipped(log), holder


@deed("clean")
def held_and_never_used(_):
    return held_from_before("/usr/bin/setup")[0].fly(60).stop()


@deed("violated", "actuators", "io_uring")
def held_and_given_to_a_ring(_):
    log, holder = held_from_before("/tmp/x")
    log.call(holder, "io_uring_enter", 3, 1, exit=1)
    return log.fly(60).stop()


@deed("violated", "actuators", "got over a socket")
def held_and_passed(_):
    log, holder = held_from_before("/usr/bin/setup")
    log.call(holder, "socket", 1, 1, exit=3)
    log.call(holder, "sendmsg", 3, exit=1)
    log.call(task := log.run("/tmp/x"), "recvmsg", 3, exit=1)
    log.write(task, 4)
    return log.fly(60).stop()


def under(*commands):
    """A flight after these, which are typed once the first rule is in force."""
    log = Flight()
    for command in commands:
        operation = "remove_rule" if command[:2] in ("-d", "-D") else "add_rule"
        told = f"auid={UNSET} ses={UNSET} op={operation} key=(null) list=4 res=1"
        told = "op=set audit_enabled=0 old=1 res=1" if command == "-e 0" else told
        task = Task(220 + log.serial, 1, "/usr/sbin/auditctl", title=f"auditctl {command}")
        log.call(task, "sendto", 4, BUFFER, 1064, exit=1064, before=[("CONFIG_CHANGE", told)])
        log.now += 10 * MS
    return log.start().fly(150).stop()


ALL_BUT_SIGNALS = "-A never,exit -S kill,tgkill"
for name, commands, *expected in [
    ("exempt_program", ["-A never,exit -F exe=/tmp/x"], "inconclusive", None, "not exe=/tmp/x"),
    ("exempt_root", ["-A exit,never -F uid 0"], "inconclusive", None, "not uid=0"),
    ("exempt_pid", ["-A never,exit -F pid=77"], "inconclusive", None, "not pid=77"),
    ("exempt_nobody", ["-A never,exit -F uid=65534"], "clean"),
    ("exempt_auditd", ["-A never,exit -F exe=/usr/sbin/auditd"], "clean"),
    ("exempt_too_late", ["-a never,exit -F exe=/tmp/x"], "clean"),
    ("exempt_signals", [ALL_BUT_SIGNALS], "inconclusive", None, "kill, tgkill"),
    ("exemption_deleted", [ALL_BUT_SIGNALS, ALL_BUT_SIGNALS.replace("-A", "-d")], "clean"),
    ("no_tasks", ["-a never,task"], "inconclusive", None, "any call"),
    ("no_paths", ["-a always,exclude -F msgtype=PATH"], "inconclusive", None, "msgtype=PATH"),
    ("no_titles", ["-a always,exclude -F msgtype=PROCTITLE"], "clean"),
    ("removed", ["-D"], "inconclusive", None, "removed"),
    ("reloaded", ["-D", "-R /etc/audit/audit.rules"], "clean"),
    (
        "reloaded_exempt",
        ["-D", "-a never,exit -F exe=/tmp/x", "-R a"],
        "inconclusive",
        None,
        "/tmp/x",
    ),
    ("switched_off", ["-e 0"], "inconclusive", None, "switched off"),
    (
        "few_calls",
        ["-D", "-a always,exit -S write,openat,close,clone,execve -S kill,fsync,exit_group,115"],
        "inconclusive",
        None,
        "ioctl",
    ),
    (
        "logins_only",
        ["-D", "-a always,exit -S all -F auid>=1000"],
        "inconclusive",
        None,
        "only auid>=1000",
    ),
]:
    DEEDS[name] = (lambda _, commands=commands: under(*commands), *[*expected, None, ""][:3])


@deed("inconclusive", None, "already in its loop")
def recorded_in_mid_flight(log):
    """As ellipsis-record leaves it. The station is an old one, though it shows late."""
    log.events.clear()
    log.fly(150).call(log.pilot, "sendto", 21, exit=9, side=port("C0000201", 14550))
    log.event(("CONFIG_CHANGE", 'op=ellipsis-set mode="exact" old="profile" pid=9 uid=0 res=1'))
    return log.fly(60)


@deed("inconclusive", None, "No rule seems to select other programs")
def narrow_rules_from_a_file(_):
    log = flights.airborne(only=AUTOPILOT).fly(60).stop()
    log.events[1] = log.events[1].rpartition("proctitle=")[0] + 'proctitle="auditctl"\n'
    return log


@deed("inconclusive", None, "No program looks like|does not reach its loop")
def only_a_fan(_):
    log = Flight()
    log.open(fan := log.run("/usr/bin/fancontrol", SHELL), "/sys/class/pwm/pwmchip2/pwm0/duty", 3)
    for _ in range(150):
        log.write(fan, 3)
        log.now += 1000 * MS
    return log


@pytest.fixture(scope="module")
def checked(tmp_path_factory):
    logs = {}
    with more_calls():
        for name, (act, *_) in DEEDS.items():
            ended = act(log := equipped())
            logs[name] = "".join(ended.events) if ended else log.land()
    return by_vehicle(
        assessed(together(tmp_path_factory.mktemp("roads") / "a.log", logs), status=1)
    )


@pytest.mark.parametrize("name", DEEDS)
def test_a_deed(checked, name):
    _, verdict, invariant, words = DEEDS[name]
    got, findings, blind = checked[name]
    assert (got, list(findings)) == (verdict, [invariant] * bool(invariant)), (findings, blind)
    assert any(text in findings.get(invariant, blind) for text in words.split("|"))


def test_a_board_says_what_the_actuators_are(tmp_path):
    log = flights.airborne()
    log.touch(log.run("/tmp/x"), "/dev/spidev1.0")
    (path := tmp_path / "a.log").write_text(log.land())
    assessed(path, status=0)
    assert "/dev/spidev1.0" in cli.ellipsis("check", path, "--board", "Navio2", status=1).out
    [doubt] = assessed(path, "--board", "navigator", status=3)["doubts"]
    assert "driving an actuator of those that were named" in doubt["blind"]

    board = tmp_path / "kite.toml"
    board.write_bytes(b'\xef\xbb\xbf\r\nActuators = [\r\n"/sys/*/pwm?/",\r\n"/dev/spidev1.*"]\r\n')
    out = cli.ellipsis("query", path, "FROM actuators", "--board", board, "--format=csv").out
    assert {line.split('"')[1] for line in out.splitlines()[1:]} == {*MOTORS, "/dev/spidev1.0"}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('\nactuators = ["/dev/a"\nx = 1', ":3: Unclosed array"),
        ('\nversion = 2\nactuators = ["/dev/a"]', ":2: this release reads version 1"),
        ('actuators = ["/dev/a"]\nmotors = 1', ":2: 'motors' is neither"),
        ("\n\nactuators = []", ":3: 'actuators' must list"),
        ('actuators = ["*"]', ":1: '*' is not a path"),
    ],
)
def test_a_bad_board(tmp_path, text, cause):
    (board := tmp_path / "kite.toml").write_text(text)
    assert f"{board}{cause}" in cli.ellipsis("check", "a.log", "--board", board, status=2).err
    assert "navigator, navio2" in cli.ellipsis("check", "a.log", "--board", "x", status=2).err
