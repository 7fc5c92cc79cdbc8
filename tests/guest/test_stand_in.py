"""The whole path, on the stand-in: how small its logs are, and what reads them."""

import json
import re

import pytest

from ellipsis_audit.harness.session import STAND_IN, Trial
from ellipsis_audit.vm.cache import CHECKOUT
from support import cli, raw, readers
from support.guest import Guest, machine

pytestmark = pytest.mark.needs(flavour="default", why="the debug kernel takes half an hour")

MODES = ("match", "hp", "exact")
PROFILED, FLOWN = 1600, 2400


@pytest.fixture(scope="module")
def guest(request, tmp_path_factory):
    guest = Guest(machine(request.config), tmp_path_factory.mktemp("stand-in"))
    prologue = "auditctl -b 50000"
    guest.run([Trial("profile", f"{STAND_IN} {PROFILED}", "profile")], prologue)
    learned = cli.ellipsis("profile", guest.log("profile"), "-o", guest.folder / "paper", "--json")
    guest.write("paper.json", learned.out)
    return guest.run(
        [Trial("off", f"{STAND_IN} {FLOWN}", "off")]
        + [Trial(mode, f"{STAND_IN} {FLOWN}", mode, templates="paper") for mode in MODES]
        + [Trial("long", f"{STAND_IN} {12 * 400}", "exact", templates="paper")],
        prologue,
    )


def own_events(log):
    """Without auditctl's, which lists the rules in every mode but off."""
    return cli.rows(log, f"SELECT sum(events)::INT n FROM activity WHERE exe = '{STAND_IN}'")[0][
        "n"
    ]


def test_the_profile_has_the_papers_three_sequences(guest):
    threads = {t["thread"]: t for t in json.loads((guest.folder / "paper.json").read_text())}
    assert threads["arducopter"]["lengths"] == [14, 17, 57]
    assert threads["arducopter"]["probabilities"][0] == pytest.approx(0.9875, abs=0.001)
    assert threads["ap-rcin"]["lengths"] == [16]
    assert {thread["exe"] for thread in threads.values()} == {STAND_IN}
    assert threads["ap-spi-0"]["lengths"][0] == 1


@pytest.mark.parametrize(("mode", "least"), [("match", 0.85), ("hp", 0.98), ("exact", 0.976)])
def test_the_log_is_smaller_and_nothing_is_lost(guest, mode, least):
    stock, reduced = cli.summary(guest.log("off")), cli.summary(guest.log(mode))
    assert 1 - reduced["bytes"] / stock["bytes"] >= least
    assert reduced["lost_events"] == reduced["duplicate_events"] == guest.audit(mode)["lost"] == 0
    assert reduced["boots"][0]["missing_serials"] == 0
    # When stock audit makes the loop late, the lesser threads miss some turns.
    most = 1.002 if "missed=0 " in guest.out("off") else 1.01
    assert 0.998 < own_events(guest.log(mode)) / own_events(guest.log("off")) < most
    assert "missed=0 " in guest.out(mode)


@pytest.mark.parametrize("mode", MODES)
def test_stock_tools_read_the_reduced_log_and_its_reconstruction(guest, mode):
    log, whole = guest.log(mode), guest.log(f"{mode}-whole")
    cli.ellipsis("reconstruct", log, "-o", whole)
    # They slow down badly on a dense log.
    whole.write_text("".join(whole.read_text().splitlines(True)[:6000]))
    head = guest.log(f"{mode}-head")
    head.write_text("".join(log.read_text().splitlines(True)[:6000]))
    for path in (head, whole):
        found = cli.stock("ausearch", "-if", path, "--raw")
        assert sorted(found.splitlines()) == sorted(path.read_text().splitlines())
        listed = cli.stock("aureport", "-if", path, "--syscall").splitlines()
        # From any log, aureport leaves out syscall 0, which on x86-64 is read.
        wanted = [record for record in raw.records(path, "SYSCALL") if record["syscall"] != "0"]
        assert len([line for line in listed if line[:1].isdigit()]) == len(wanted) > 0


@pytest.mark.parametrize("mode", MODES)
def test_libauparse_and_laurel_find_every_event_and_keep_our_fields(guest, tmp_path, mode):
    log = guest.log(mode)
    written = raw.by_serial(log)
    packed = {record.serial: record["packed"] for record in raw.ours(log, "run")}
    for reader in (readers.libauparse, readers.laurel):
        found = reader(log, tmp_path)
        assert found.keys() == written.keys()
        assert {serial: found[serial] for serial in packed} == packed


@pytest.mark.parametrize("mode", ["hp", "exact"])
def test_ausearch_finds_each_threads_anchor_by_process_key_and_program(guest, mode, tmp_path):
    log = guest.log(mode)
    anchors = {(run["bind"], run["first"]) for run in raw.ours(log, "run")}
    pid = raw.ours(log, "thread", template="arducopter")[0]["pid"]
    for search in (("-p", pid), ("-k", "autopilot"), ("-x", STAND_IN)):
        (tmp_path / "found").write_text(cli.stock("ausearch", "-if", log, "--raw", *search))
        calls = raw.records(tmp_path / "found", "SYSCALL")
        found = {(it.fields.get("bind"), it.fields.get("seq")) for it in calls}
        assert {bind for bind, _ in anchors} <= {bind for bind, seq in found if seq != "1"}
        assert len(found & anchors) >= 2


@pytest.mark.parametrize(("name", "start", "end"), [("match", 0.1, 0.8), ("long", 0.5, 0.95)])
def test_a_rotated_file_stands_alone(guest, tmp_path, name, start, end):
    """The piece lacks both ends of the log. It has a repetition by volume, or one by time."""
    lines = guest.log(name).read_text().splitlines(True)
    piece = tmp_path / "audit.log.1"
    piece.write_text("".join(lines[int(start * len(lines)) : int(end * len(lines))]))
    assert not raw.ours(piece, "thread", op="bind", template="arducopter")
    found = cli.summary(piece)
    assert found["problems"] == []
    assert found["reduced_events"] > 20_000
    assert found["boots"][0]["id"]


def test_timing_is_learned_again_from_a_reduced_log(guest):
    def longest(folder):
        text = (guest.folder / folder / "arducopter.tpl").read_text()
        value, unit = re.search(r"^duration \.\.([\d.]+)(us|ms)", text, re.M).groups()
        return float(value) * (1000 if unit == "ms" else 1)

    for name in ("match", "long"):
        again = guest.folder / f"retimed-{name}"
        cli.ellipsis("profile", guest.log(name), "--retime", guest.folder / "paper", "-o", again)
        assert longest(again.name) < 0.9 * longest("paper")


def test_the_documented_recipe_records_a_profile_that_rotation_does_not_eat(request, tmp_path):
    recipe = re.search(r"```sh\n(.*?)```", (CHECKOUT / "docs/profiling.md").read_text(), re.S)[1]
    guest = Guest(machine(request.config), tmp_path)
    recipe = recipe.replace("sleep 60", "sleep 1").replace("arm64", guest.machine.arch.name)
    rotating = f"""
        sed -i 's/^max_log_file_action.*/max_log_file_action = ROTATE/' /etc/audit/auditd.conf
        printf 'max_log_file = 1\\nnum_logs = 2\\n' >>/etc/audit/auditd.conf
        auditctl --signal HUP; {STAND_IN} 800 & sleep 0.5"""
    guest.run([], rotating, f"{recipe}\nwait")
    found = cli.summary(guest.log("profile"))
    assert (found["packed_events"] > 7000, found["lost_events"]) == (True, 0)
    assert " 14 17 " in cli.ellipsis("profile", guest.log("profile")).out
