"""Promise 4 for what cannot be held: the thread captures it, and the worker writes its text."""

import pytest

from support import cli, raw
from support.guest import SCRIPTED, Guest, machine, native, scripted, trial

NAMES = "/tmp/names-program"
EXCLUDED = ("CWD", "MMAP", "FD_PAIR"), ("PATH", "PROCTITLE")


@pytest.fixture(scope="module")
def guest(request, tmp_path_factory):
    guest = Guest(machine(request.config), tmp_path_factory.mktemp("capture"))
    guest.write("names.tpl", guest.template("write", exe=NAMES))
    guest.write("loop.tpl", guest.template("write a0=3"))
    rule = f"-a always,exit {native()} -S all -F exe={NAMES} -k names\n"
    guest.write("names.rules", rule)
    for index, types in enumerate(EXCLUDED):
        excluding = "".join(f"-a always,exclude -F msgtype={name}\n" for name in types)
        guest.write(f"without-{index}.rules", rule + excluding)

    def names(name):
        command = f"rm -rf /tmp/names; {NAMES} 'with a title'"
        return trial(name, command, "exact", "names.tpl", f"{name}.rules", shadow=True)

    # Its descriptor 8 is first another thread's, which is bound later and so is written later.
    ordered = scripted("w:3,elsewhere,open,w:8", "w:8", "close:8,open,w:8,sh")
    # auditd is stopped and the backlog is full, so stock audit would put the thread to sleep.
    watched = scripted("sleeps:-1,w:3,peek,uid:7,w:3,uid:0,open,close:8,sleeps:1")
    # By then the filler is asleep too, and so holds none of the kernel's locks.
    stalled = f"""kill -STOP $(pidof auditd); until [ -e /tmp/done ]; do auditctl -m filling; done &
        sleep 2.2; {watched}; : >/tmp/done; kill -CONT $(pidof auditd); wait"""
    return guest.run(
        [
            *map(names, ("names", "without-0", "without-1")),
            trial("order", f"COMMAND='echo >&8' {ordered}", rules="paper"),
            trial("stalled", stalled, before="auditctl -b 20"),
        ],
        prologue=f"mv /tmp/names {NAMES}",
    )


def both_texts(log):
    """By number: what the worker wrote of each event, and what audit did."""
    workers, audits = {}, {}
    for first, *rest in raw.by_serial(log).values():
        if first.type == "SYSCALL" and first.has(comm="loop"):
            text = [first.stamp, first.body.removesuffix(' shadow="1"')]
            text += [(record.type, record.body) for record in rest]
            (audits if first.has(shadow="1") else workers)[int(first["seq"])] = text
    return workers, audits


@pytest.mark.parametrize("name", ["names", "without-0", "without-1"])
def test_the_worker_writes_what_audit_would_have(guest, name):
    workers, audits = both_texts(guest.log(name))
    assert len(audits) > 35
    assert audits == {number: workers[number] for number in audits}
    assert cli.summary(guest.log(name))["lost_events"] == 0
    cli.ellipsis("diff", guest.log(name))


def types_in(texts):
    return {kind for text in texts.values() for kind, _ in text[2:]}


def test_every_shape_was_captured(guest):
    _, audits = both_texts(guest.log("names"))
    assert types_in(audits) == {"CWD", "PATH", "MMAP", "FD_PAIR", "SOCKADDR", "PROCTITLE"}
    whole = str(audits)
    for part in ("PARENT", "CREATE", "DELETE", "UNKNOWN", "name=(null)", "rdev=12c:11170"):
        assert part in whole
    assert "ogid=4000000000" in whole
    assert b" (deleted)".hex().upper() in whole
    assert "20" * 1900 in whole
    assert 1 in audits
    assert " euid=7 " in whole


@pytest.mark.parametrize("index", [0, 1])
def test_excluded_records_stay_out(guest, index):
    _, audits = both_texts(guest.log(f"without-{index}"))
    assert types_in(audits).isdisjoint(EXCLUDED[index])
    assert types_in(audits) >= set(EXCLUDED[1 - index])


def test_only_a_signal_an_overlong_name_and_the_exit_take_the_stock_path(guest):
    workers, audits = both_texts(guest.log("names"))
    calls = {event["seq"]: event["syscall"] for event in cli.events(guest.log("names"))}
    left = [calls[number] for number in sorted(workers.keys() - audits.keys())]
    assert left == ["openat", "kill", "exit_group"]


def test_a_thread_sleeps_neither_to_bind_nor_to_open_nor_to_change_its_identity(guest):
    assert guest.audit("stalled")["slept"] == 0
    [thread] = cli.bound_threads(guest.log("stalled"))
    assert (thread["events"], thread["lost_events"]) == (8, 0)


def test_descriptors_are_followed_in_the_order_in_which_threads_changed_them(guest):
    """The worker empties one ring after another, and an exec does not wait for it."""
    events = cli.events(guest.log("order"))
    ours = [e for e in events if e["exe"] in (SCRIPTED, "/bin/busybox", "/usr/bin/busybox")]
    writes = [(e["comm"], e["path"]) for e in ours if e["syscall"] == "write"]
    writes = [write for write in writes if write[1] not in ("/tmp/file3", "/tmp/out")]
    assert writes == [("loop", "/tmp/other")] * 3 + [("sh", "/tmp/other")]
    assert cli.summary(guest.log("order"))["lost_events"] == 0
