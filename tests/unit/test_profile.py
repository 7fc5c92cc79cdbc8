"""ellipsis profile."""

import json
import subprocess

import pytest

from ellipsis_audit.auditlog import templates
from ellipsis_audit.core.compiler import _printer
from support import cli, made_up, raw
from support.made_up import MS, Call, MadeUp, read, write


def learn(folder, *logs, options=()):
    paths = [
        log.save(folder / f"{i}.log") if isinstance(log, MadeUp) else log
        for i, log in enumerate(logs)
    ]
    result = cli.ellipsis("profile", *paths, "-o", folder / "learned", "--json", *options)
    found = {c.template.name: c for c in templates.read_set([folder / "learned"]).values()}
    return found, {thread["thread"]: thread for thread in json.loads(result.out)}, result.err


def calls(compiled):
    return [_printer.call(compiled.template, number) for number in compiled.template.steps]


def deviations(folder, log, learned):
    cli.ellipsis("reduce", log, "-t", learned, "-o", folder / "out.log")
    found = raw.ours(folder / "out.log", "deviation")
    return [record for record in found if record["reason"] not in ("bind", "unbind")]


def test_it_pins_what_is_steady_and_leaves_out_addresses_and_start_up(flight, tmp_path):
    found, _, _ = learn(tmp_path, flight.full)
    assert calls(found["loop"]) == [
        "write file=/srv/pwm0 a2=7 exit=7",
        "write a0=4 a2=7 exit=7",
        "write a0=5 a2=1..92 exit=1..92 times=1..5",
    ]
    assert calls(found["radio"]) == ["read a0=6 a2=8 exit=8"]
    assert [
        record["first"] for record in deviations(tmp_path, flight.full, tmp_path / "learned")
    ] == ["4"]


def test_it_reports_as_the_papers_table_2(flight, tmp_path):
    _, threads, _ = learn(tmp_path, flight.full)
    loop = threads["loop"]
    assert (loop["iterations"], loop["startup_events"], loop["new_sequences_at_end"]) == (299, 6, 0)
    assert (loop["lengths"][0], sorted(loop["lengths"])) == (2, [2, 3, 4, 5])
    assert loop["probabilities"] == pytest.approx([269 / 299, 10 / 299, 10 / 299, 10 / 299])
    assert "0.900 0.033" in cli.ellipsis("profile", flight.full).out


@pytest.mark.parametrize("mode", ["match", "hp", "exact"])
def test_its_prediction_is_near_the_truth(flight, tmp_path, mode):
    _, threads, _ = learn(tmp_path, flight.full)
    predicted = {
        m: sum(t["predicted"]["bytes"][m] for t in threads.values()) for m in ("stock", mode)
    }
    truth = flight.reduced[mode].stat().st_size / flight.full.stat().st_size
    assert predicted[mode] / predicted["stock"] == pytest.approx(truth, abs=0.03)


def test_it_says_when_sequences_are_still_appearing(tmp_path):
    log = MadeUp()
    log.thread().iterate([write(3)], 100).iterate([write(3), write(4)]).iterate([write(3)], 2)
    assert "new sequences were still appearing" in learn(tmp_path, log)[2]


def test_values_are_pinned_or_in_a_set_or_in_a_range_or_free(tmp_path):
    log = MadeUp()
    thread = log.thread()
    for i in range(200):
        offset = Call("pread64", 6, i, 11, 512 * i, exit=5)
        receive = Call("recvfrom", 7, 0, 99, 64, exit=9, address=f"0200{i:04X}7F000001")
        send = Call("sendto", 7, 0, 9, 0, exit=9, address="020038D67F000001")
        thread.iterate(
            [write(3, (1, 7)[i % 2]), write(4, 20 + i), offset, receive, send, Call("close", 8)]
        )
    assert calls(learn(tmp_path, log)[0]["loop"]) == [
        "write a0=3 a2=1|7 exit=1|7",
        "write a0=4 a2=1..436 exit=1..436",
        "pread64 a0=6 a2=11 exit=1..11",
        "recvfrom file=socket descriptors=1 a2=99 a3=64 exit=1..99 addr=*",
        "sendto file=socket descriptors=1 a2=1..512 a3=0 exit=1..512 addr=127.0.0.1:14550",
        "close a0=8 exit=0 full",
    ]


def test_a_budget_goes_to_what_saves_most(flight, tmp_path):
    everything = sum(c.native.memory().template for c in learn(tmp_path, flight.full)[0].values())
    for budget, steps in ((everything, {"loop": 3, "radio": 1}), (1500, {"loop": 2})):
        (folder := tmp_path / str(budget)).mkdir()
        found, _, _ = learn(folder, flight.full, options=("--budget", budget))
        assert sum(compiled.native.memory().template for compiled in found.values()) <= budget
        assert {name: len(c.template.steps) for name, c in found.items()} == steps
    assert "within 10 bytes" in cli.ellipsis("profile", flight.full, "--budget", 10, status=2).err


def test_a_thread_too_varied_for_one_template_gets_its_commonest_part(tmp_path):
    log = MadeUp()
    thread = log.thread()
    for i in range(1500):
        names = ("read", "write", "lseek")
        thread.iterate([write(3)], 2).iterate([Call(names[i % 3], 100 + i % 40)])
    found, _, warnings = learn(tmp_path, log)
    assert "iterations do not fit" in warnings
    assert len(found["loop"].template.start) == 64
    assert calls(found["loop"])[0] == "write a0=3 a2=4 exit=4"


def test_runs_and_boots_are_merged(tmp_path):
    first, second = MadeUp(), MadeUp()
    first.thread().iterate([write(3), write(4)], 60)
    second.thread(tid=900).iterate([write(3), write(5)], 60)
    found, threads, _ = learn(tmp_path, first, second)
    assert len(calls(found["loop"])) == 3
    assert threads["loop"]["iterations"] == 118
    assert found["loop"].template.period.most < 16_000


@pytest.mark.parametrize(
    ("options", "duration", "period"),
    [
        ((), "..1.6ms", "4.9ms..15.1ms"),
        (("--margin", "0"), "..1ms", "10ms..10ms"),
        (("--timing", "sigma", "--sigmas", "2"), "..289us", "10ms..10ms"),
        (("--timing", "Quantile", "--quantile", "0.9"), "..100us", "10ms..10ms"),
        (("--timing", "none"), "..", ".."),
    ],
)
def test_timing_policies(tmp_path, options, duration, period):
    """Of 100 durations, 99 are 100 us and one is 1 ms: a mean of 109 and a deviation of 89.5."""
    log, usual = MadeUp(), [write(3, gap=100_000)]
    log.thread().iterate(usual, 50).iterate([write(3, gap=MS)]).iterate(usual, 50)
    template = learn(tmp_path, log, options=options)[0]["loop"].template
    assert (_printer.window(template.duration), _printer.window(template.period)) == (
        duration,
        period,
    )


@pytest.mark.parametrize("mode", ["match", "hp", "exact"])
def test_timing_is_learned_in_a_second_pass_from_a_reduced_log(tmp_path, mode):
    slow, fast = MadeUp(), MadeUp()
    slow.thread().iterate([write(3, gap=400_000)] * 2, 50)
    fast.thread().iterate([write(3, gap=50_000)] * 2, 1200)
    learn(tmp_path, slow, options=("--timing", "none"))
    reduced = tmp_path / "reduced.log"
    cli.ellipsis(
        "reduce",
        fast.save(tmp_path / "fast.log"),
        "-t",
        tmp_path / "learned",
        "--mode",
        mode,
        "-o",
        reduced,
    )
    change = cli.ellipsis(
        "profile", reduced, "--retime", tmp_path / "learned", "-o", tmp_path / "timed"
    ).out
    assert "+duration ..250us\n+period 4.9ms..15.1ms\n" in change
    assert calls(templates.read(tmp_path / "timed/loop.tpl")) == ["write a0=3 a2=4 exit=4 times=2"]


def test_a_thread_with_no_boundary_is_named_and_can_be_given_one(tmp_path):
    log = MadeUp()
    thread = log.thread()
    for _ in range(100):
        thread.call(Call("futex", 0x7F00, 128, gap=5 * MS))
        thread.call(write(3))
    path = log.save(tmp_path / "a.log")
    assert (
        "loop (/opt/kite/hoverd) gets no template: it has no boundary"
        in cli.ellipsis("profile", path, status=2).err
    )
    assert "not a syscall" in cli.ellipsis("profile", path, "--boundary", "nap", status=2).err
    found, _, _ = learn(tmp_path, path, options=("--boundary", "FUTEX"))
    assert calls(found["loop"]) == ["futex a1=128", "write a0=3 a2=4 exit=4"]
    assert deviations(tmp_path, path, tmp_path / "learned") == []
    assert cli.summary(tmp_path / "out.log")["reduced_events"] > 190


@pytest.mark.parametrize("kernel", ["profile", "precise"])
@pytest.mark.parametrize("lines", [1, 2])
def test_iterations_with_lost_records_are_left_out_and_reported(tmp_path, kernel, lines):
    log = MadeUp(kernel, sleeps=True)
    log.thread().iterate([write(3), write(4), write(5)], 100)
    text = log.text().splitlines(True)
    del text[8 * 50 + 4 : 8 * 50 + 4 + lines]
    (tmp_path / "a.log").write_text("".join(text))
    found, threads, warnings = learn(tmp_path, tmp_path / "a.log")
    assert found["loop"].template.steps[2].successors == [3]
    assert threads["loop"]["lengths"] == [3]
    assert "1 iterations were left out: records are lost" in warnings


def test_a_stock_kernels_log_is_read_by_thread_name_with_a_warning(tmp_path):
    path = made_up.flight(kernel="stock", sleeps=True).save(tmp_path / "stock.log")
    found, _, warnings = learn(tmp_path, path)
    assert "from a stock kernel" in warnings
    assert calls(found["radio"]) == ["clock_nanosleep a0=1 a1=1 exit=0", "read a0=6 a2=8 exit=8"]
    assert _printer.window(found["radio"].template.period) == ".."
    assert len(deviations(tmp_path, path, tmp_path / "learned")) == 1
    assert "exactly, 0 within" in cli.ellipsis("diff", path, tmp_path / "out.log").out


def test_a_hostile_thread_name_makes_a_harmless_file_that_binds(tmp_path):
    log = MadeUp()
    log.thread(b'../\x1b[2J"\n#\xff', exe=b"/opt/a b\\\xfe").iterate([write(3)], 50)
    log.thread("all", 701).iterate([write(3)], 50)
    path = log.save(tmp_path / "a.log")
    result = cli.ellipsis("profile", path, "-o", tmp_path / "learned")
    assert "\x1b" not in result.out + result.err + cli.ellipsis("show", tmp_path / "learned").out
    assert sorted(p.name for p in (tmp_path / "learned").iterdir()) == [
        "_.___2J____.tpl",
        "hoverd.all.tpl",
    ]
    assert deviations(tmp_path, path, tmp_path / "learned") == []
    assert cli.summary(tmp_path / "out.log")["reduced_events"] > 80


BY_HAND = made_up.template("""# Keep this remark.
period 5ms..15ms  # the loop
write a0=3 a2=4   # motor 1
write a0=4 a2=4   # motor 2""")


@pytest.mark.parametrize("mode", ["hp", "exact"])
def test_update_gives_a_diff_that_makes_the_deviations_accepted(tmp_path, mode):
    (old := tmp_path / "old").mkdir()
    (old / "loop.tpl").write_text(BY_HAND)
    log, usual = MadeUp(), [write(3), write(4)]
    thread = log.thread().iterate([read(30)], 3).iterate(usual, 20)
    for odd in (
        [write(3, 9), write(4)],
        [*usual, write(4)],
        [*usual, Call("close", 5)],
        [write(4)],
    ):
        thread.iterate(odd).iterate(usual, 5)
    thread.iterate([], 3).iterate(usual, 5)
    full, field = log.save(tmp_path / "full.log"), tmp_path / "field.log"
    cli.ellipsis("reduce", full, "-t", old, "--mode", mode, "-o", field)

    result = cli.ellipsis("profile", field, "--update", old)
    assert "4 deviating iterations folded in" in result.err
    assert (old / "loop.tpl").read_text() == BY_HAND
    subprocess.run(["patch", "-s", old / "loop.tpl"], input=result.out, text=True, check=True)
    text = (old / "loop.tpl").read_text()
    assert all(
        remark in text for remark in ("# Keep this remark.", "# the loop", "# motor 1", "# motor 2")
    )
    assert "write a0=3 a2=4|9" in text
    assert [record["first"] for record in deviations(tmp_path, full, old)] == ["2", "3"]
    assert cli.ellipsis("profile", tmp_path / "out.log", "--update", old).out == ""
