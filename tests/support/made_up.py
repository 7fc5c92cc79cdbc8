"""Writes made-up logs, as our kernel does in profile mode or as a stock one does."""

import zlib
from dataclasses import dataclass, field

EXE = "/opt/kite/hoverd"
NUMBERS = {
    "epoll_ctl": 21,
    "ioctl": 29,
    "openat": 56,
    "close": 57,
    "lseek": 62,
    "read": 63,
    "write": 64,
    "pread64": 67,
    "pselect6": 72,
    "timerfd_create": 85,
    "futex": 98,
    "clock_settime": 112,
    "clock_nanosleep": 115,
    "socket": 198,
    "getsockname": 204,
    "sendto": 206,
    "recvfrom": 207,
    "mmap": 222,
}
BEGINNING = 1_750_000_000 * 10**9
MS = 10**6
WHOLE_PATH = (
    "inode={} dev=b3:02 mode=0100644 ouid=0 ogid=0 rdev=00:00 nametype=NORMAL"
    " cap_fp=0 cap_fi=0 cap_fe=0 cap_fver=0 cap_frootid=0"
)


def spelled(text):
    data = text if isinstance(text, bytes) else text.encode()
    safe = all(0x20 < byte < 0x7F and byte != ord('"') for byte in data)
    return f'"{data.decode()}"' if safe else data.hex().upper()


def template(body, name="loop", thread="loop"):
    return f"ellipsis-template 1\nname {name}\nexe {EXE}\nthread {thread}\narch aarch64\n{body}\n"


@dataclass
class Call:
    name: str
    a0: int = 0
    a1: int = 0
    a2: int = 0
    a3: int = 0
    exit: int = 0
    address: str = ""
    key: str | None = "flight"
    path: str = ""
    gap: int = 20_000
    """Nanoseconds to the next call."""
    inode: int = 0
    """With one, its PATH record is as whole as a real kernel's."""
    records: tuple = ()

    @property
    def values(self):
        return self.a0, self.a1, self.a2, self.a3, self.exit


def write(fd, count=4, **rest):
    return Call("write", fd, 0x7F001000, count, **{"exit": count, **rest})


def read(fd, count=8, **rest):
    return Call("read", fd, 0x7F002000, count, **{"exit": count, **rest})


def opening(path, fd, flags=1, inode=None):
    inode = inode or zlib.crc32(spelled(path).encode())
    return Call("openat", -100, 0x7F00, flags, exit=fd, path=path, inode=inode)


SLEEP = Call("clock_nanosleep", 1, 1, 0x7F003000)


@dataclass
class Thread:
    log: "MadeUp"
    tid: int
    comm: str | bytes
    exe: str | bytes
    uid: int = 0
    now: int = BEGINNING
    seq: int = 0
    boundary: int | None = None

    def call(self, call):
        self.seq += 1
        marks = "" if self.log.kernel == "stock" else f' tid="{self.tid}" nsec="{self.now % 10**9}"'
        if self.log.kernel == "profile":
            marks += f' seq="{self.seq}"'
            if self.boundary is not None:
                marks += f' idle="{(self.now - self.boundary) // 1000}"'
        self.boundary = None

        arguments = " ".join(f"a{i}={value % 2**64:x}" for i, value in enumerate(call.values[:4]))
        records = [
            (
                "SYSCALL",
                f"arch=c00000b7 syscall={NUMBERS[call.name]}"
                f" success={'no' if -4096 < call.exit < 0 else 'yes'} exit={call.exit} {arguments}"
                f" items={int(bool(call.path))} ppid=1 pid=700 auid=1200 uid={self.uid} gid=0"
                " euid=0 suid=0 fsuid=0 egid=0 sgid=0 fsgid=0 tty=(none) ses=4"
                f" comm={spelled(self.comm)} exe={spelled(self.exe)}"
                f" key={spelled(call.key) if call.key else '(null)'}{marks}",
            )
        ]
        if call.address:
            records.append(("SOCKADDR", f"saddr={call.address}"))
        if call.path:
            records.append(("CWD", 'cwd="/srv"'))
            about = WHOLE_PATH.format(call.inode) if call.inode else "inode=5 nametype=NORMAL"
            records.append(("PATH", f"item=0 name={spelled(call.path)} {about}"))
        records += call.records
        self.log.events.append((self.now, [*records, ("PROCTITLE", 'proctitle="hoverd"')]))
        self.now += call.gap

    def iterate(self, calls, times=1, period=10 * MS):
        """Each iteration sleeps first. Only a kernel in profile mode shows an unaudited sleep."""
        for _ in range(times):
            self.boundary = self.now
            if self.log.sleeps:
                self.call(SLEEP)
            self.now = (self.now // period + 1) * period
            for call in calls:
                self.call(call)
        return self


@dataclass
class MadeUp:
    kernel: str = "profile"
    """Or "precise", which adds only tid and nsec, or "stock"."""
    sleeps: bool = False
    events: list = field(default_factory=list)
    first_serial: int = 1

    def thread(self, comm="loop", tid=700, exe=EXE):
        return Thread(self, tid, comm, exe)

    def text(self):
        ordered = sorted(self.events, key=lambda event: event[0])
        return "".join(
            f"type={kind} msg=audit({time // 10**9}.{time // MS % 1000:03}:{serial}): {body}\n"
            for serial, (time, records) in enumerate(ordered, self.first_serial)
            for kind, body in records
        )

    def save(self, path):
        path.write_text(self.text())
        return path


def flight(**options):
    """Three seconds of two threads, with start-up, a branch, a loop and a varying count."""
    log = MadeUp(**options)
    loop = log.thread()
    first = Call("openat", -100, 0x7F00, 1, exit=3, path="pwm0")
    loop.iterate([first, Call("mmap", 0, 4096, exit=0x7F000000), write(9)], 2)
    for index in range(300):
        telemetry = [write(5, 10 + index % 37)] * (1 + index % 3) if index % 10 == 5 else []
        loop.iterate([write(3, 7), write(4, 7), *telemetry])
    log.thread("radio", 701).iterate([read(6)], 150, period=20 * MS)
    return log
