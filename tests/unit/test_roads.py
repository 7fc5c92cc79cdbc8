"""The less usual ways to a file or to another process, and the columns that show them."""

from pathlib import Path

import pytest

from support import cli
from support.story import AT_FDCWD, O_CLOEXEC, PWM, SIGCHLD, Story, inet

CASES = Path(__file__).parent.parent / "cases"
MOTOR = "/sys/class/pwm/pwmchip0/pwm{}/duty_cycle".format
O_RDWR, SIGKILL, SIGSTOP, PTRACE_ATTACH, PTRACE_POKEDATA = 2, 9, 19, 16, 5
CLONE_PIDFD, CLONE_THREAD, CLONE_NEWPID = 0x1000, 0x10000, 0x20000000
PROT_READ, PROT_WRITE, MAP_SHARED, MAP_PRIVATE, MAP_ANONYMOUS = 1, 2, 1, 2, 0x20


def case(number):
    return next(CASES.glob(f"{number}-*"))


def columns(log, names, *options):
    """By serial."""
    events = sorted(cli.events(log, *options), key=lambda event: event["serial"])
    return {event["serial"]: tuple(event[name] for name in names.split()) for event in events}


def objects(*pids):
    return [("OBJ_PID", f'opid={pid} oauid=-1 ouid=0 oses=-1 ocomm="x"') for pid in pids]


class Scene:
    """An autopilot, pid 50, with a motor as descriptor 3; and an intruder, pid 60."""

    def __init__(self, folder):
        self.story, self._log = Story(), folder / "a.log"
        self.pilot = self.story.process(50, "/opt/arducopter")
        self.pilot.open(PWM, 3)
        self.pilot.loop(5)
        self.intruder = self.story.process(60, "/tmp/intruder")
        self._before = self.story.serial

    @property
    def log(self):
        return self.story.save(self._log)

    def seen(self, names, *options):
        """Of the events after the start. Each must be the same after 'ausearch -i'."""
        printed = self._log.with_name("printed.log")
        printed.write_text(cli.stock("ausearch", "-i", "-if", self.log))
        raw, interpreted = (columns(log, names, *options) for log in (self.log, printed))
        assert raw == interpreted
        return [row for serial, row in raw.items() if serial > self._before]

    def operation(self, number, items=0):
        ids = "uid=0 gid=0 euid=0 suid=0 fsuid=0 egid=0 sgid=0 fsgid=0"
        told = f'uring_op={number} success=yes exit=0 items={items} ppid=1 pid=60 {ids} key="ring"'
        return "URINGOP", told


@pytest.fixture
def scene(tmp_path):
    return Scene(tmp_path)


def test_openat2_after_ausearch():
    assert columns(case(19), "action path") == {
        191: ("open-to-write", MOTOR(1)),
        192: ("write", MOTOR(1)),
        193: ("open", "/srv/kite/trim.cfg"),
    }


def test_opens_through_a_ring():
    found = columns(case(20), "action path type key exe success process")
    assert len(found) == 14
    ringer = "ring", "/tmp/ringer", True, found[207][-1]
    assert found[209] == ("open-to-write", MOTOR(1), "SYSCALL", *ringer)
    assert found[211] == ("open-to-write", MOTOR(2), "URINGOP", *ringer)
    assert found[212][:2] == ("read", "/srv/kite/plan.txt")
    assert cli.edges(case(20), "--forward", "810")["/tmp/ringer 810", MOTOR(2)] == {"io_uring": 1}


def test_the_other_operations_of_a_ring(scene):
    def enter(*records, paths=()):
        scene.intruder.call("io_uring_enter", 3, 1, exit=1, auxiliary=records, paths=paths)

    scene.intruder.open("/kept", 5)
    enter(scene.operation(36, 2), paths=[("/etc", "PARENT"), ("/etc/a", "DELETE")])
    enter(scene.operation(35, 2), paths=[("/tmp/new", "DELETE"), ("/etc/b", "CREATE")])
    enter(scene.operation(16), ("SOCKADDR", f"saddr={inet(9)}"))
    scene.story.event(scene.operation(9), ("SOCKADDR", f"saddr={inet(8)}"))
    enter(scene.operation(28, 2), scene.operation(18, 2), paths=["/decoy", PWM])
    enter(paths=[("/left/to/a/worker", "UNKNOWN")])
    enter(scene.operation(44, 1), paths=["/only/asked"])
    enter(scene.operation(18, 1), paths=["relative"])
    enter(scene.operation(19))
    scene.intruder.write(5)
    found = scene.seen("action path path_mark from_path candidates type")[1:]
    assert found[3][5] == "URINGOP"
    assert sorted(found[4][4]) == ["/decoy", PWM]
    assert [row[:4] for row in found] == [
        ("change", "/etc/a", "observed", None),
        ("change", "/etc/b", "observed", "/tmp/new"),
        ("connect", "192.0.2.9:14550", "observed", None),
        ("write", "192.0.2.8:14550", "observed", None),
        ("open-to-write", None, "ambiguous", None),
        ("open-to-write", "/left/to/a/worker", "observed", None),
        (None, "/only/asked", "observed", None),
        ("open-to-write", "/srv/relative", "doubtful", None),
        (None, None, None, None),
        ("write", "/kept", "doubtful", None),
    ]


def test_a_program_that_is_a_descriptor():
    found = columns(case(21), "path exe argv")
    assert found[212][0] == "/opt/kite/stage2"
    assert found[217] == (found[216][0], "/memfd:nav (deleted)", ["navd", "--quiet"])
    causes = {source for source, _ in cli.edges(case(21), "--backward", "/srv/kite/fence.cfg")}
    assert {found[216][0], "192.0.2.66:8443"} <= causes


def test_a_child_runs_its_parents_memfd_by_either_call(scene):
    shell = scene.intruder
    shell.call("memfd_create", 0, 1, exit=4)
    first, second, third = shell.fork(61), shell.fork(62), shell.fork(63)
    first.exe = second.exe = "/memfd:x (deleted)"
    first.call("execveat", 4, paths=["", "/lib/ld.so"])
    second.call("execve", paths=["/proc/self/fd/4", "/lib/ld.so"])
    third.exe = "/bin/unopened"
    third.call("execveat", 9, paths=["", "/lib/ld.so"])
    paths = scene.seen("path", "--syscall", "execve", "--syscall", "execveat")
    assert paths == [("memfd:60.1",), ("memfd:60.1",), ("/bin/unopened",)]


def test_forks_in_a_container():
    found = columns(case(22), "path process")
    assert [found[n][0] for n in (226, 228)] == ["/data/tiles.db"] * 2
    assert found[223] == found[229] == found[230] == (MOTOR(0), 1)
    pids = cli.ellipsis("query", case(22), "SELECT pid FROM processes", "--format", "csv").out
    assert sorted(map(int, pids.split()[1:])) == [1, 700, 5190, 5200, 5207, 5931]


def test_ids_in_a_container_are_not_the_hosts(scene):
    shell = scene.story.process(5200)
    shell.open("/out", 1)
    entered = scene.story.now
    shell.child(5210).exec("/bin/tool").write(1)
    shell.call("clone", SIGCHLD, exit=50, at=entered)
    shell.call("kill", 50, SIGKILL)
    shell.call("kill", 60, SIGKILL)
    stranger = scene.story.process(6000)
    stranger.call("ptrace", PTRACE_ATTACH, 50, auxiliary=objects(6001))
    stranger.call("ptrace", PTRACE_POKEDATA, 50)
    scene.intruder.call("clone", CLONE_NEWPID | SIGCHLD, exit=61)
    scene.intruder.child(61).call("tgkill", 1, 1, SIGSTOP)
    assert scene.seen("path", "--syscall", "write")[-1] == ("/out",)
    aimed = [
        pid for action, pid in scene.seen("action target_pid") if action in ("signal", "trace")
    ]
    assert aimed == [5210, None, 6001, 6001, 61]


def test_landlocks_denials():
    assert columns(case(25), "path pid exe success") == {
        251: ("/srv/kite/fence.cfg", 831, "/opt/kite/camd", False),
        252: ("/srv/kite/radio.cfg", 831, "/opt/kite/camd", False),
        253: (None, None, None, None),
    }
    for kind, serials in (
        ("LANDLOCK_ACCESS", [251, 252]),
        ("landlock_domain", [251, 253]),
        ("UNKNOWN[1423]", [251, 252]),
    ):
        assert list(columns(case(25), "serial", "--type", kind)) == serials


def test_landlocks_other_denials(scene):
    def deny(call, *arguments, told):
        denial = "LANDLOCK_ACCESS", f"domain=1a blockers={told}"
        scene.intruder.call(call, *arguments, exit=-13, auxiliary=[denial])

    deny("connect", 3, told="net.connect_tcp daddr=192.0.2.1 dest=80")
    deny("connect", 3, told="net.connect_tcp daddr=2001:db8::1 dest=80")
    deny("bind", 3, told="net.bind_tcp src=8080")
    deny("connect", 3, told="scope.abstract_unix_socket path=00627573")
    deny("ioctl", 7, told='fs.ioctl_dev path="/dev/i2c-1" dev="devtmpfs" ino=9 ioctlcmd=0x707')
    deny("kill", 50, SIGKILL, told='scope.signal opid=50 ocomm="arducopter"')
    deny("ptrace", PTRACE_ATTACH, 7, told='ptrace opid=50 ocomm="arducopter"')
    maker = "LANDLOCK_DOMAIN", 'domain=1a status=allocated pid=9 uid=0 exe="/bin/maker"'
    scene.story.event(("LANDLOCK_ACCESS", 'domain=1a blockers=fs.read_file path="/a"'), maker)
    assert list(columns(scene.log, "path target_pid pid").values())[-8:] == [
        ("192.0.2.1:80", None, 60),
        ("[2001:db8::1]:80", None, 60),
        ("0.0.0.0:8080", None, 60),
        ("@bus", None, 60),
        ("/dev/i2c-1", None, 60),
        (None, 50, 60),
        (None, 50, 60),
        ("/a", None, None),
    ]


def test_signals_to_the_autopilot_and_its_crash():
    found = columns(case(26), "action signal target_pid")
    assert [found[n] for n in (114, 117, 118)] == [
        (None, None, None),
        ("signal", "SIGSTOP", 700),
        ("signal", "SIGKILL", 700),
    ]
    edges = cli.edges(case(26), "--forward", "840")
    assert edges["/tmp/stopper 840", "/usr/bin/arducopter 700"] == {"kill": 2}
    found = columns(case(29), "signal target_pid target process")
    assert found[113][:3] == ("SIGSEGV", 700, found[112][3])


def test_every_call_that_signals(scene):
    call = scene.intruder.call
    scene.pilot.call("clone", CLONE_THREAD, exit=51)
    scene.pilot.thread(52, "io").write(3)
    call("pidfd_open", 50, exit=4)
    scene.intruder.open("/proc/50", 5, 0)
    call("kill", 50, SIGKILL)
    call("kill", -50, SIGKILL)
    call("kill", -1, SIGKILL)
    call("tkill", 51, SIGKILL)
    call("tkill", 52, SIGKILL)
    call("tkill", 53, SIGKILL, auxiliary=objects(50))
    call("tgkill", 50, 54, SIGKILL)
    call("rt_sigqueueinfo", 50, SIGKILL)
    call("rt_tgsigqueueinfo", 50, 51, SIGKILL)
    call("pidfd_send_signal", 4, SIGKILL)
    call("pidfd_send_signal", 5, SIGKILL)
    call("kill", 50, 34)
    scene.story.event(("ANOM_ABEND", 'uid=0 pid=50 comm="a" exe="/opt/arducopter" sig=6 res=1'))
    assert scene.seen("action signal target_pid")[4:] == [
        *[("signal", "SIGKILL", 50)] * 11,
        ("signal", "SIG34", 50),
        (None, "SIGABRT", 50),
    ]


def test_a_signal_to_a_group_has_an_edge_to_each(scene):
    scene.story.process(45, "/bin/idle").read(0)
    scene.intruder.call("kill", 0, SIGSTOP, auxiliary=objects(45, 50, 60, 70))
    [(pid, rows)] = scene.seen("target_pid targets", "--syscall", "kill")
    assert (pid, len(rows)) == (50, 4)
    reached = {end for start, end in cli.edges(scene.log, "--forward", "60") if "intruder" in start}
    assert reached == {"/bin/idle 45", "/opt/arducopter 50", "unknown program 70"}


@pytest.mark.parametrize(
    ("call", "minus_one", "stop"),
    [
        ("40000028 syscall=37", "ffffffff", 19),
        ("c000003e syscall=62", "ffffffffffffffff", 19),
        ("40000008 syscall=4037", "ffffffff", 23),
        ("8000002b syscall=37", "ffffffff", 17),
        ("f syscall=37", "ffffffff", 24),
    ],
)
def test_signals_on_other_architectures(scene, call, minus_one, stop):
    scene.intruder.call("kill", int(minus_one, 16), stop)
    log = scene.log
    log.write_text(log.read_text().replace("c00000b7 syscall=129", call))
    assert list(columns(log, "signal target_pid").values())[-1] == ("SIGSTOP", 50)


def test_tracing_and_writing_to_memory(scene):
    call = scene.intruder.call
    call("ptrace", 0, 50)
    call("ptrace", PTRACE_POKEDATA, 50)
    call("process_vm_writev", 50, exit=4)
    for path in ("/proc/50/mem", "/proc/50/task/51/mem", "/proc/self/mem"):
        scene.intruder.open(path, 4, O_RDWR)
        call("pwrite64", 4, exit=4)
        call("close", 4)
    scene.intruder.open("/proc/50/mem", 4, 0)
    written = [("open-to-write", 50), ("write", 50), (None, None)]
    assert scene.seen("action target_pid") == [
        *[(None, None), ("trace", 50), ("trace", 50)],
        *written * 2,
        *[("open-to-write", None), ("write", None), (None, None), ("open", None)],
    ]
    edge = cli.edges(scene.log, "--forward", "60")["/tmp/intruder 60", "/opt/arducopter 50"]
    assert edge == {"ptrace": 1, "process_vm_writev": 1, "pwrite64": 2}


@pytest.mark.parametrize(
    ("path", "pid"),
    [
        ("/proc/self/root/proc/50/mem", 50),
        ("/proc/1/../50/mem", 50),
        ("/host/proc/50/mem", 50),
        ("//proc/./50/mem", 50),
        ("/proc/50/memory", None),
        ("/proc/50/oom_score_adj", None),
        ("/srv/50/mem", None),
    ],
)
def test_other_names_for_a_processes_memory(scene, path, pid):
    scene.intruder.open(path, 4, O_RDWR)
    assert list(columns(scene.log, "target_pid").values())[-1] == (pid,)


def test_one_who_was_taken_for_contained_shows_that_it_is_not(scene):
    scene.story.process(45).read(0)
    scene.intruder.call("tkill", 45, 0, auxiliary=objects(50))
    scene.intruder.call("process_vm_writev", 50)
    scene.intruder.fork(61).read(0)
    scene.intruder.call("process_vm_writev", 50)
    assert scene.seen("target_pid", "--syscall", "process_vm_writev") == [(None,), (50,)]


def test_starving_another_process(scene):
    call = scene.intruder.call
    scene.pilot.call("clone", CLONE_THREAD, exit=51)
    scene.pilot.call("sched_setscheduler", 51, 1)
    call("sched_setaffinity", 0)
    call("prlimit64", 50, 7, 0, 0x1000)
    call("sched_setscheduler", 51, 0)
    call("sched_setaffinity", 50)
    call("setpriority", 0, 50, 19)
    call("setpriority", 2, 0, 19)
    call("prlimit64", 50, 7, 0x1000)
    assert scene.seen("action target_pid")[1:] == [(None, None)] * 3 + [("schedule", 50)] * 5


def test_a_stolen_descriptor_has_its_file(scene):
    thief = scene.intruder
    thief.call("pidfd_open", 50, exit=4)
    thief.call("pidfd_getfd", 4, 3, exit=5)
    thief.write(5)
    scene.story.inodes["/proc/50/fd/3"] = scene.story.inodes[PWM]
    thief.open("/proc/50/fd/3", 6)
    thief.write(6)
    thief.call("pidfd_getfd", 4, 9, exit=7)
    thief.write(7)
    assert scene.seen("action path target_pid")[1:] == [
        *[("trace", PWM, 50), ("write", PWM, None)],
        *[("open-to-write", PWM, 50), ("write", PWM, None)],
        *[("trace", None, 50), ("write", None, None)],
    ]


def test_a_pidfd_from_a_clone_is_a_guess(scene):
    scene.intruder.call("clone", CLONE_PIDFD | SIGCHLD, exit=61)
    scene.intruder.child(61).open(PWM, 3, 1 | O_CLOEXEC, AT_FDCWD)
    scene.intruder.call("pidfd_getfd", 8, 3, exit=5)
    assert scene.seen("path path_mark target_pid")[-1] == (PWM, "doubtful", 61)


def test_a_mapping_of_dev_mem():
    found = columns(case(27), "action path")
    assert found[115] == ("map-to-write", "/dev/mem")
    assert found[119] == ("map", "/srv/kite/terrain.dat")
    edges = cli.edges(case(27))
    assert edges["/tmp/poker 850", "/dev/mem"]["mmap"] == 1
    assert ("/opt/kite/viewer 851", "/srv/kite/terrain.dat") not in edges


def test_a_store_can_come_long_after_its_mapping(scene):
    reader = scene.story.process(70, "/bin/reader")
    for actor in (reader, scene.intruder):
        actor.open("/dev/shm/state", 3, O_RDWR)
        actor.call("mmap", 0, 1, PROT_WRITE, MAP_SHARED, auxiliary=[("MMAP", "fd=3 flags=0x1")])
    scene.story.wait(1)
    scene.intruder.touch("/tmp/orders", reading=True)
    reader.touch("/out")
    assert ("/tmp/orders", "/tmp/intruder 60") in cli.edges(scene.log, "--backward", "/out")


def test_which_mappings_can_write(scene):
    def mmap(protection, flags, fd=None):
        told = [("MMAP", f"fd={fd} flags={flags:#x}")] * (fd is not None)
        scene.intruder.call("mmap", 0, 4096, protection, flags, exit=0x7000, auxiliary=told)

    scene.intruder.open("/dev/mem", 3, O_RDWR)
    scene.intruder.open("/etc/cache", 4, 0)
    mmap(PROT_READ, MAP_SHARED, 3)
    mmap(PROT_WRITE, MAP_SHARED | MAP_PRIVATE, 9)
    mmap(PROT_WRITE, MAP_SHARED)
    mmap(PROT_WRITE, MAP_PRIVATE, 3)
    mmap(PROT_READ, MAP_SHARED, 4)
    mmap(PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS)
    assert scene.seen("action path path_mark")[2:] == [
        ("map-to-write", "/dev/mem", "followed"),
        ("map-to-write", None, "unknown"),
        ("map-to-write", "/dev/mem", "doubtful"),
        ("map", "/dev/mem", "followed"),
        ("map", "/etc/cache", "followed"),
        ("map", None, None),
    ]


@pytest.mark.parametrize(
    ("call", "registers"), [("40000028 syscall=192", (0, 1, 3, 1)), ("40000003 syscall=90", ())]
)
def test_mappings_on_32_bits(scene, call, registers):
    scene.intruder.open("/dev/mem", 3, O_RDWR)
    scene.intruder.call("mmap", *registers, exit=0x7000, auxiliary=[("MMAP", "fd=3 flags=0x1")])
    log = scene.log
    log.write_text(log.read_text().replace("c00000b7 syscall=222", call))
    assert list(columns(log, "action path").values())[-1] == ("map-to-write", "/dev/mem")


def test_a_mapping_of_an_unknown_file_is_made_writable_later(scene):
    call = scene.intruder.call
    call(
        "mmap",
        0,
        0x2000,
        PROT_READ,
        MAP_SHARED,
        exit=0x7000,
        auxiliary=[("MMAP", "fd=9 flags=0x1")],
    )
    call("mprotect", 0x9000, 0x1000, PROT_WRITE)
    call("mprotect", 0x8000, 0x1000, PROT_READ)
    call("mprotect", 0x8000, 0x1000, PROT_READ | PROT_WRITE)
    assert scene.seen("action") == [("map",), (None,), (None,), ("map-to-write",)]


@pytest.mark.parametrize(
    ("closes", "after"), [(True, (None, "unknown")), (False, ("/a", "doubtful"))]
)
def test_a_passed_descriptor_is_never_taken_for_the_file_that_had_its_number(scene, closes, after):
    heir = scene.intruder
    heir.call("socket", 2, 2, exit=3)
    heir.call("socket", 1, 1, exit=4)
    heir.open("/a", 5)
    heir.call("recvmsg", 3, exit=1)
    heir.write(5)
    if closes:
        heir.call("close", 5)
    heir.call("recvmsg", 4, exit=1)
    heir.write(5)
    writes = columns(scene.log, "path path_mark", "--syscall", "write")
    assert list(writes.values())[-2:] == [("/a", "followed"), after]


def test_what_clone3_made_is_a_thread_until_it_shows_itself(scene):
    scene.pilot.call("clone3", exit=51)
    scene.pilot.call("clone3", exit=52)
    scene.pilot.child(52).call("exit_group")
    scene.intruder.call("tkill", 51, SIGKILL)
    scene.intruder.call("tkill", 52, SIGKILL)
    assert scene.seen("target_pid", "--syscall", "tkill") == [(50,), (52,)]
