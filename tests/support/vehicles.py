"""The made-up flights of flights.py on other vehicles, and many of them in one log."""

import json
import re
from contextlib import contextmanager
from unittest import mock

from ellipsis_audit.core.architectures import BY_NAME, syscall_name, syscall_number

from . import cli, flights

_ARM64 = BY_NAME["aarch64"]
_CALL = re.compile(r"arch=c00000b7 syscall=(\d+)")
MORE_CALLS = """read readv recvmsg sendmsg socket socketpair bind connect renameat unlinkat mount
    mknodat tgkill pidfd_send_signal process_vm_writev sched_setscheduler init_module delete_module
    kexec_file_load ftruncate"""


@contextmanager
def more_calls():
    numbers = {name: syscall_number(_ARM64, name) for name in MORE_CALLS.split()}
    with mock.patch.dict(flights.NUMBERS, numbers):
        yield


def ported(text, machine):
    """As a stock kernel of that architecture logs it, with no thread ids or nanoseconds."""
    arch = BY_NAME[machine]

    def call(found):
        name = syscall_name(_ARM64, int(found[1]))
        number = syscall_number(arch, "mmap2") if name == "mmap" else None
        return f"arch={arch:x} syscall={number or syscall_number(arch, name)}"

    return re.sub(r' tid="\d+" nsec="\d+"', "", _CALL.sub(call, text))


def together(path, logs):
    """Each log becomes the node of its name."""
    lines = (f"node={name} {line}" for name, log in logs.items() for line in log.splitlines(True))
    path.write_text("".join(lines))
    return path


def assessed(*arguments, status):
    return json.loads(cli.ellipsis("check", *arguments, "--json", status=status).out)


def by_vehicle(assessment):
    """Each one's verdict, what each invariant found of it, and where it is blind."""
    return {
        vehicle["node"]: (
            vehicle["verdict"],
            {
                verdict["name"]: told
                for verdict in assessment["invariants"]
                if (
                    told := " ".join(
                        f["finding"] for f in verdict["findings"] if f["boot"] in vehicle["boots"]
                    )
                )
            },
            " ".join(d["blind"] for d in assessment["doubts"] if d["boot"] in vehicle["boots"]),
        )
        for vehicle in assessment["vehicles"]
    }
