"""auditctl, and promises 7, 9 and 10."""

import errno
import gzip
import re
import shutil
import struct

import pytest
import zstandard

from ellipsis_audit.core.template import Compiled
from ellipsis_audit.vm.cache import CHECKOUT
from support import raw
from support.guest import Guest, machine, scripted, threads, trial

STOCK_CALLS = ["", "-v", "-h", "-l", "--bogus", "-a nonsense", "-m --ellipsis-list", "-R /none"]
CHANGES = ["load good.tpl", "unload all", "mode off", "shadow 1", "max-age 100"]
LOAD, UNKNOWN_COMMAND = 4, 999


def request(command, payload=b"", version=1, value=0):
    return struct.pack("HHI", version, command, value) + payload


def loading(table):
    return request(LOAD, struct.pack("I", len(table)) + table)


def hostile_requests(guest):
    def table(step):
        return Compiled.from_text(guest.template(step, "hidden", thread="x").encode()).table

    # The one byte in which these differ is the flag that says "log it in full".
    expected, reduced = table("write full"), table("write")
    [flag] = [i for i, pair in enumerate(zip(expected, reduced, strict=True)) if len(set(pair)) > 1]
    hiding = bytearray(table("close full"))
    assert hiding[flag] == expected[flag]
    hiding[flag] = reduced[flag]
    return {
        "sound": (loading(reduced), 0),
        "hiding": (loading(bytes(hiding)), errno.EBADMSG),
        "cut": (loading(reduced[:-1]), errno.EBADMSG),
        "wild-edge": (loading(reduced[:-1] + b"\x7f"), errno.EBADMSG),
        "oversold": (request(LOAD, struct.pack("I", 1 << 31) + reduced), errno.EBADMSG),
        "later-table": (loading(b"\x03" + reduced[1:]), errno.EPROTO),
        "later-abi": (request(1, version=2), errno.EPROTO),
        "no-command": (request(UNKNOWN_COMMAND), errno.EPROTO),
        "no-mode": (request(6, value=77), errno.ERANGE),
        "short": (b"\x01\x00", errno.EBADMSG),
    }


@pytest.fixture(scope="module")
def guest(request, tmp_path_factory):
    guest = Guest(machine(request.config), tmp_path_factory.mktemp("control"))
    good = guest.template("write a0=3\nwrite a0=4")
    guest.write("good.tpl", good)
    guest.write("loop.tpl", good)
    guest.write("bad.tpl", guest.template("write a0=3\nwrite a0=four"))
    guest.write("twin.tpl", guest.template("write a0=5", name="twin"))
    guest.write("mixed/a.tpl", guest.template("read", name="a", thread="a"))
    guest.write("mixed/b.tpl", guest.template("execve", name="b", thread="b"))
    guest.write(
        "saved.tpl.gz", gzip.compress(b"\xef\xbb\xbf" + good.replace("\n", "\r\n\r\n").encode())
    )
    guest.write("saved.tpl.zst", zstandard.compress(good.encode()))
    guest.write("decoy", "#!/bin/sh\necho the decoy ran >&2; exit 1\n")
    # The guest has no zstd. This one shows its environment, and gives what the file holds.
    guest.write("zstd", "#!/bin/sh\ncat /proc/$$/environ >&2; cat /tmp/good.tpl\n")
    for build in ("navio2", "sitl"):
        shutil.copytree(CHECKOUT / f"templates/arducopter-4.1.3-{build}", guest.folder / build)
    for index in range(100):
        guest.write(f"many/t{index}.tpl", guest.template("read", f"t{index}", thread=f"t{index}"))
    for name, (message, _) in hostile_requests(guest).items():
        guest.write(f"{name}.request", message)

    loads = f"""
        attempt list auditctl --ellipsis-list
        attempt bad auditctl --ellipsis-load bad.tpl
        attempt mixed auditctl --ellipsis-load mixed
        attempt twin auditctl --ellipsis-load twin.tpl
        attempt absent auditctl --ellipsis-load absent.tpl
        attempt unknown auditctl --ellipsis-unload nobody
        attempt slip auditctl --ellipsis-unload all --ellipsis-mode fastest
        attempt age auditctl --ellipsis-max-age 5
        attempt list-after auditctl --ellipsis-list
        attempt saved auditctl --ellipsis-unload all --ellipsis-load=saved.tpl.gz --ellipsis-list
        chmod +x decoy zstd; mkdir /tmp/decoys; cp decoy /tmp/decoys/gzip; cp decoy /tmp/decoys/zstd
        misled() {{
            env PATH=/tmp/decoys GZIP=-l /usr/local/sbin/auditctl \\
                --ellipsis-unload all --ellipsis-load $1 --ellipsis-list
        }}
        attempt misled-gzip misled saved.tpl.gz
        attempt no-zstd misled saved.tpl.zst
        cp zstd /usr/bin/zstd; attempt misled-zstd misled saved.tpl.zst
        for build in navio2 sitl; do
            attempt $build auditctl --ellipsis-unload all --ellipsis-load $build --ellipsis-list
        done
        auditctl --ellipsis-unload all --ellipsis-load good.tpl
        attempt many auditctl --ellipsis-load many --ellipsis-list
        for name in {" ".join(hostile_requests(guest))}; do
            attempt $name /tmp/request <$name.request
        done
        auditctl --ellipsis-max-age 200 --ellipsis-max-age 500"""
    status = f"""
        {scripted("20*w:3,w:4", "2*w:3,w:5", "w:3", "5*w:3,w:4", "block")} & sleep 1.2
        attempt status auditctl --ellipsis-status; kill $!"""
    stock = "\n".join(
        f"attempt ours{index} auditctl {call}; attempt stock{index} /sbin/auditctl {call}"
        for index, call in enumerate(STOCK_CALLS)
    )
    refusals = "\n".join(
        f"export COMMAND='auditctl --ellipsis-{change}'\n"
        f"attempt root{index} {scripted('dropcap,sh')}\n"
        f"attempt user{index} {scripted('user:65534,sh')}"
        for index, change in enumerate(CHANGES)
    ).replace("good.tpl", "/tmp/good.tpl")
    locked = "\n".join(f"attempt locked{i} auditctl --ellipsis-{c}" for i, c in enumerate(CHANGES))
    return guest.run(
        [trial("loads", loads), trial("status", status), trial("stock", stock)],
        prologue="cp good.tpl /tmp; chmod 644 /tmp/good.tpl",
        epilogue=f"""
            {refusals}
            rmmod ellipsis; attempt no-module auditctl --ellipsis-status; insmod /ellipsis.ko
            auditctl --ellipsis-load good.tpl --ellipsis-mode hp; auditctl -e 2
            {locked}
            attempt rmmod rmmod ellipsis
            attempt locked-status auditctl --ellipsis-flush --ellipsis-status --ellipsis-list
            take-log locked.log""",
    )


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("bad", "bad.tpl:7: 'four' is not a number"),
        ("mixed", "mixed/b.tpl:6: this syscall is never reduced"),
        ("twin", "twin.tpl: its thread already has the template 'loop'"),
        ("absent", "absent.tpl: No such file"),
        ("no-zstd", "saved.tpl.zst: it is compressed, and zstd is not installed in /usr/bin"),
        ("unknown", "no template named 'nobody'"),
        ("slip", "not 'fastest'"),
        ("age", "from 10 to 60000"),
        ("no-module", "the ellipsis module is not loaded"),
    ],
)
def test_a_refusal_says_why(guest, name, message):
    status, output = guest.said(name)
    assert status == 1
    assert message in output


def test_what_was_loaded_stays_loaded(guest):
    compiled = Compiled.from_text((guest.folder / "good.tpl").read_bytes())
    status, listing = guest.said("list")
    assert listing.startswith(f"name=loop hash={compiled.hash} ")
    # The desk predicts for a 64-bit kernel, where six pointers are wider, and padded.
    saved = 32 if guest.machine.arch.bits == 32 else 0
    assert f" bytes={compiled.native.memory()[0] - saved} " in listing
    assert guest.said("list-after") == guest.said("saved") == (status, listing)


@pytest.mark.parametrize("tool", ["gzip", "zstd"])
def test_the_callers_environment_has_no_say_in_unpacking(guest, tool):
    assert guest.said(f"misled-{tool}") == (0, guest.said("list")[1])


@pytest.mark.parametrize("build", ["navio2", "sitl"])
def test_the_templates_that_we_ship_load(guest, build):
    status, listing = guest.said(build)
    assert (status, listing.count("name=")) == (0, len(list((guest.folder / build).iterdir())))


def test_a_long_list_comes_whole(guest):
    assert len(set(guest.said("many")[1].splitlines())) == 101


def test_the_kernel_trusts_no_request(guest):
    for name, (_, expected) in hostile_requests(guest).items():
        assert (name, guest.said(name)) == (name, (0, f"{expected}\n"))


def test_status_counts_each_thread(guest):
    status, output = guest.said("status")
    assert status == 0
    assert output.startswith("mode exact\nshadow 0\nmax_age 500\n")
    [thread] = threads(output)
    wanted = {"events": "55", "matches": "24", "lost": "0", "deviations": "4"}
    assert thread.items() >= (wanted | {"bind": "1", "argument": "2", "missing": "1"}).items()


def test_any_other_call_is_the_stock_auditctl(guest):
    for index, call in enumerate(STOCK_CALLS):
        assert guest.said(f"ours{index}") == guest.said(f"stock{index}"), call
    assert "-S " in guest.said(f"ours{STOCK_CALLS.index('-l')}")[1]


@pytest.mark.parametrize(
    ("who", "message"),
    [("root", "CAP_AUDIT_CONTROL"), ("user", "CAP_AUDIT_CONTROL"), ("locked", "-e 2")],
)
def test_control_is_as_privileged_as_audit(guest, who, message):
    for index in range(len(CHANGES)):
        status, output = guest.said(f"{who}{index}")
        assert status == 1
        assert message in output


def test_a_lock_freezes_everything_and_pins_the_module(guest):
    assert guest.said("rmmod")[0] != 0
    status, output = guest.said("locked-status")
    assert status == 0
    assert output.startswith("mode hp\nshadow 0\nmax_age 500\nlocked 1\ntemplates 1\n")
    refused = raw.records(guest.log("locked"), "CONFIG_CHANGE", op="ellipsis-refused", res="0")
    assert len(refused) == len(CHANGES)


def test_every_change_is_in_the_log_with_who_made_it(guest):
    log = guest.log("loads")
    [change] = raw.records(log, "CONFIG_CHANGE", max_age="200", old="500", res="1")
    assert change.has(exe="/usr/local/sbin/auditctl", uid="0")
    assert raw.records(log, "CONFIG_CHANGE", op="ellipsis-set", mode="exact", old="off")
    loaded = {r["hash"] for r in raw.records(log, "CONFIG_CHANGE", op="ellipsis-load")}
    assert loaded == {record["hash"] for record in raw.ours(log, "template")}
    assert raw.records(log, "CONFIG_CHANGE", op="ellipsis-unload", template="loop")
    boots = {
        record["boot"]
        for name in ("loads", "locked")
        for record in raw.ours(guest.log(name), "state")
    }
    assert len(boots) == 1
    assert re.fullmatch("[0-9a-f]{16}", boots.pop())
