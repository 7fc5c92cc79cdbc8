"""Usage: run.py SECONDS [NAME...]. Builds fuzzers with sanitizers, and runs them side by side."""

import os
import re
import subprocess
import sys
import sysconfig

from ellipsis_audit.core.architectures import BY_NAME, syscall_number
from ellipsis_audit.core.template import Compiled
from ellipsis_audit.tracing import _calls
from ellipsis_audit.vm.cache import CHECKOUT, sources

FOLDER = CHECKOUT / "build/fuzz"
FLAGS = "-g -O1 -D_GNU_SOURCE -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all"


def log_seeds():
    logs = [path.read_bytes() for path in sources("tests/cases/*.log")]
    call = re.search(rb"type=SYSCALL.*", logs[0])[0]
    header = b" msg=audit(1.000:2?~): "
    return [
        *logs,
        call + b' tid="7" nsec="5" bind="1" seq="9" idle="?" idle=3 shadow="1"\n',
        call + b' reconstructed="1" earliest="1.5" latest="2.5"\0\x1e' + call + b"ARCH=arm\n",
        b"\xef\xbb\xbf----\r\ntime->\n-- Reboot --\nnode=a type=EOE" + header + b"\n",
        b"type=KERNEL_OTHER" + header + b'ellipsis="run"\ntype=UNKNOWN[1290] a ellipsis="seal"\n',
    ]


def busy_log():
    """What the cases lack: calls that move descriptors, by a bound thread, and on i386."""
    who = 'items=0 ppid=1 pid={} uid=0 comm="a" exe="/a" key=(null) tid="7" bind="1" seq="{}"'
    names = "socketcall pipe2 dup2 fcntl clone pidfd_open pidfd_getfd kill close write mmap2"
    names += " mprotect recvmsg unshare close_range openat exit_group"
    lines = []
    for serial, name in enumerate(names.split()):
        call = f"syscall={syscall_number(BY_NAME['i386'], name)} success=yes exit=3"
        body = f"arch=40000003 {call} a0=3 a1=3 a2=1 a3=1 {who.format(40, serial)}"
        lines.append(f'type=SYSCALL msg=audit(1.000:{serial}): {body} file="/a"\n')
    lines.append('type=PATH msg=audit(1.000:15): item=0 name="/proc/40/task/7/fd/3"\n')
    lines.append("type=FD_PAIR msg=audit(1.000:1): fd0=3 fd1=4\n")
    return "".join(lines).encode()


def callbacks():
    """For the follower, whose Python has no packages: the real calls, and idle stand-ins."""

    def plain(call):
        return tuple(int(it) if isinstance(it, int) else it for it in call)

    calls = {
        (arch, nr): plain(_calls.by_number(arch, nr))
        for arch in (BY_NAME["aarch64"], BY_NAME["i386"])
        for nr in range(460)
    }
    return f"""
calls, unknown = {calls}, {plain(_calls.by_name("", 0))}
inner = {[plain(_calls.by_name(name, 0)) for name in _calls.SOCKET_CALLS]}
operations = {[plain(_calls.by_operation(number)) for number in range(256)]}
class Callbacks:
    call = lambda *key: calls.get(key, unknown)
    socket_call = lambda arch, number: inner[number]
    operation = operations.__getitem__
    breaks = clock_steps = lambda boot: [3, 9]
    address = abstract_socket = pins_address = lambda number: number
    kind_made_by = candidates = lambda *_: 0
    told = lambda followed, marks: followed
"""


def seeds():
    manual = (CHECKOUT / "docs/templates.md").read_bytes()
    texts = re.findall(rb"```\n(ellipsis-template.*?)```", manual, re.S)
    texts += [path.read_bytes() for path in sources("tests/samples/*/*.tpl")]
    texts.append(texts[0] + b"sendto addr=0200 exit=-11|1.. times=0..2\nrecvfrom addr=*\n")
    return {
        "parser": texts,
        "pack": [bytes([n, 0, 1, *range(0, 256, step)]) for step in (1, 7, 61) for n in (32, 33)],
        "table": [Compiled.from_text(text).table for text in texts],
        "decoder": [
            bytes([version, 40, mode, 0, *header, *range(1, 99)])
            for mode in (2, 3, 4)
            for version, header in enumerate(([5, 255, 255, 127], [0, 5, 0, 0, 0, 0, 0]))
        ],
        "scanner": log_seeds(),
        "follower": [*(seed[-6000:] for seed in log_seeds()), busy_log()],
    }


def inputs(name):
    """What clang needs besides the fuzzer's own file."""
    if name not in ("scanner", "follower"):
        files = sources("core/*.c", "core/co*/*.c", "tests/fuzz/exercise.c")
        included = {"decoder": "run.c", "pack": "pack.c"}.get(name)
        return [path for path in files if path.name != included]
    folder, version = sysconfig.get_config_vars("LIBDIR", "LDVERSION")
    return [
        *sources("auditlog/input/scan/*.c", "tracing/follow/*.c"),
        *("-DKEEP_RECORDS=3", "-DKEEP_BYTES=1000", "-isystem", sysconfig.get_path("include")),
        *(f"-L{folder}", f"-Wl,-rpath,{folder}", f"-lpython{version}"),
    ]


def start(name, examples, seconds):
    corpus, program = FOLDER / f"{name}-corpus", FOLDER / name
    corpus.mkdir(parents=True, exist_ok=True)
    for index, example in enumerate(examples):
        (corpus / f"seed{index}").write_bytes(example)
    files = [CHECKOUT / f"tests/fuzz/{name}.c", *inputs(name)]
    subprocess.run(["clang", *FLAGS.split(), "-o", program, *files], check=True)
    options = [
        f"-max_total_time={seconds}",
        "-seed=1",
        "-timeout=20",
        f"-artifact_prefix={program}-",
    ]
    environment = os.environ | {
        "PYTHONHOME": sys.base_prefix,
        "CALLBACKS": str(FOLDER / "callbacks.py"),
    }
    with open(f"{program}.log", "w") as log:
        command = [program, corpus, *options]
        return subprocess.Popen(command, stdout=log, stderr=log, env=environment)


def main():
    examples, seconds = seeds(), int(sys.argv[1])
    FOLDER.mkdir(parents=True, exist_ok=True)
    (FOLDER / "callbacks.py").write_text(callbacks())
    running = {name: start(name, examples[name], seconds) for name in sys.argv[2:] or examples}
    for name, process in running.items():
        failed = process.wait()
        lines = (FOLDER / f"{name}.log").read_text(errors="replace").splitlines()
        print(f"{name}:", "\n".join(lines[-50:] if failed else lines[-1:]))
    return any(process.returncode for process in running.values())


if __name__ == "__main__":
    sys.exit(main())
