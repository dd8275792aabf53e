"""Nightly histories whose truth is known."""

import random
import re
from pathlib import Path

import pytest
from msgspec.structs import replace

from flopwatch.core.schema import Baseline, BlockLength, Machine, PairedChange, Signals, Timing, TritonInfo
from flopwatch.history import load_history
from flopwatch.history.changes import analyse, by_commit
from flopwatch.report.views.catalogue import whole_scope
from flopwatch.report.views.timeline import Timeline
from flopwatch.store.folder import Store
from flopwatch.store.triage import Triage
from tests.store.samples import CASE, H100, record, result
from tests.tritons.fakes import git

SHIPPED = Path(__file__).parents[2] / "results"


def name(night):
    return f"{night:07d}".ljust(40, "a")


def store_nights(folder, nights, case=CASE, machine=H100):
    """Each night gives `cost`, the code's true time; `clock`, the machine's; or fields of its result."""
    store, noise, last = Store(folder), random.Random(case), None
    for night, given in enumerate(nights):
        fields = {"cost": 1.0, "clock": 1.0, "source_hash": "s", "triton": name(night)} | given
        cost, clock = fields.pop("cost"), fields.pop("clock") * noise.gauss(1, 0.015)
        code, change = f"code{cost}", last and last / cost - 1
        replay = last and PairedChange(
            triton="",
            code_hash=f"code{last}",
            paired_seconds=last * clock,
            change=change,
            interval=(change - 0.001, change + 0.001),
        )
        vendor = Baseline(name="torch", timing=Timing(seconds=clock, paired_seconds=clock))
        made = result(case, cost * clock, **{"code_hash": code, "vs_last_run": replay, "baselines": (vendor,)} | fields)
        triton = TritonInfo(id="", name=made.triton, kind="commit", version="3.9.0", depth=int(made.triton[:7]))
        store.add(replace(record(made, day=night, machine=machine), tritons=(triton,)))
        last = last if "marks" in given or "status" in given else cost
    return analyse(load_history(folder), Triage(folder))


def summary(report):
    return [(int(c.at[:7]), round(c.change, 2), c.cause, c.kind, c.state) for c in report.changes]


def test_a_loss_smaller_than_the_nightly_noise_is_found_on_its_first_night(tmp_path):
    report = store_nights(tmp_path, [{}] * 30 + [{"cost": 1.012}])
    assert summary(report) == [(30, -0.01, "compiler", "step", "open")]
    assert report.status(has_records=True) == 1


def test_noise_alone_and_a_marked_night_raise_nothing(tmp_path):
    report = store_nights(tmp_path, [{}] * 60 + [{"clock": 2, "cost": 1.5, "marks": ("throttled",)}] + [{}] * 9)
    assert (report.changes, report.notices) == ([], [])


def test_the_machine_the_kernel_and_the_compiler_are_told_apart(tmp_path):
    edited = {"clock": 1.15, "cost": 1.1, "source_hash": "t", "triton": name(39)}
    nights = [{}] * 20 + [{"clock": 1.15}] * 20 + [edited] + [edited | {"cost": 1.0, "triton": name(41)}]
    machine, kernel, compiler = store_nights(tmp_path, nights).changes
    assert (machine.cause, machine.at, machine.state) == ("machine", name(20), "open")
    assert machine.change == pytest.approx(-0.13, abs=0.02)
    assert (kernel.cause, kernel.state, kernel.recovered_at) == ("kernel", "recovered", name(41))
    assert (compiler.cause, compiler.state) == ("compiler", "gain")


def test_another_pick_of_the_same_code_is_not_blamed_on_the_machine(tmp_path):
    nights = [{"tuned": "BM=64"}] * 20 + [{"tuned": "BM=128", "clock": 0.9, "baselines": ()}] * 20
    assert [each[2:] for each in summary(store_nights(tmp_path, nights))] == [("autotuner", "step", "gain")]


def test_steps_below_the_floor_add_up_to_a_creep(tmp_path):
    nights = [{}] * 5 + [{"cost": 1.004**step} for step in range(1, 11)]
    assert summary(store_nights(tmp_path, nights)) == [(5, -0.04, "compiler", "creep", "open")]


def test_of_a_loss_and_an_equal_gain_at_one_commit_only_the_loss_is_open(tmp_path):
    for case, cost in (("slower", 1.25), ("also slower", 1.1), ("faster", 0.8)):
        report = store_nights(tmp_path, [{}, {"cost": cost}], case)
    assert [[change.case for change in group] for group in by_commit(report.open_losses)] == [["slower", "also slower"]]


def test_a_large_jump_needs_no_replay(tmp_path):
    assert [each[0] for each in summary(store_nights(tmp_path, [{}, {"cost": 5, "vs_last_run": None}]))] == [1]


def test_backfilled_nights_take_their_place_in_tritons_order(tmp_path):
    nights = [
        {"triton": name(0)},
        {"triton": name(9), "cost": 1.2},
        {"triton": name(3)},
        {"triton": name(6), "cost": 1.2},
    ]
    assert summary(store_nights(tmp_path, nights)) == [(6, -0.17, "compiler", "step", "open")]


def test_another_gpu_under_the_same_name_is_another_series(tmp_path):
    store_nights(tmp_path, [{}] * 5)
    assert (
        store_nights(tmp_path, [{"clock": 2}] * 5, machine=Machine(name=H100.name, host="", gpu="H200")).changes == []
    )
    assert len(load_history(tmp_path).spans) == 2


def test_newly_wrong_and_stopped_series_are_notices(tmp_path):
    store_nights(tmp_path, [{}] * 3, "gone")
    report = store_nights(tmp_path, [{}] * 8 + [{"status": "wrong", "reason": "It differs."}] * 2)
    assert [(n.case, n.kind, n.at) for n in sorted(report.notices, key=lambda n: n.case)] == [
        (CASE, "wrong", name(8)),
        ("gone", "stopped", name(2)),
    ]
    assert (report.changes, report.status(has_records=True)) == ([], 1)


def test_an_accepted_change_stops_alerting_and_decisions_merge_in_git(flopwatch, tmp_path):
    store_nights(tmp_path / "results", [{}, {"cost": 1.2}])
    git(tmp_path, "init", "-q", "-b", "main")
    git(tmp_path, "commit", "-qm", "start", "--allow-empty")
    for branch, decision in (
        ("a", ["accept", "gemm/mine", "-m", "Worth it."]),
        ("b", ["link", CASE, "--url", "https://x.invalid/1"]),
    ):
        git(tmp_path, "switch", "-qc", branch, "main")
        assert flopwatch("changes", cwd=tmp_path).status == 1
        assert flopwatch("triage", *decision, cwd=tmp_path).status == 0
        git(tmp_path, "add", "results/triage")
        git(tmp_path, "commit", "-qm", branch)
    git(tmp_path, "merge", "-q", "-m", "merge", "a")
    done = flopwatch("changes", "--json", cwd=tmp_path)
    assert (done.status, [(c["state"], c["notes"], c["links"]) for c in done.json]) == (
        0,
        [("accepted", ["Worth it."], ["https://x.invalid/1"])],
    )


def test_a_reopened_change_alerts_again(flopwatch, tmp_path):
    store_nights(tmp_path / "results", [{}, {"cost": 1.2}])
    for action, status in (("accept", 0), ("reopen", 1), ("accept", 0)):
        assert flopwatch("triage", action, CASE, "--at", name(1)[:10], cwd=tmp_path).status == 0
        assert flopwatch("changes", cwd=tmp_path).status == status


@pytest.mark.parametrize(
    ("seconds", "expected"),
    [
        ([1, 1.2, 480, 470], [(2, "Compile time went from 1.2 to 470.0 seconds.")]),
        ([2, 4, 6, 9], [(1, "Compile time went from 2.0 to 9.0 seconds.")]),
        ([None, 1, None, 9], [(3, "Compile time went from 1.0 to 9.0 seconds.")]),
        ([1, 480, 1.1], []),
        ([1, 4, 5.9], []),
    ],
    ids=["step", "creep", "gaps", "recovered", "small"],
)
def test_a_build_that_has_become_much_slower_is_noted_and_charted(tmp_path, seconds, expected):
    report = store_nights(tmp_path, [{"metrics": {"compile_seconds": each} if each else {}} for each in seconds])
    assert [(int(notice.at[:7]), notice.text) for notice in report.notices] == expected
    assert report.status(has_records=True) == 0
    scope = whole_scope(load_history(tmp_path), Triage(tmp_path), 0.01)
    timeline = Timeline(scope, scope.series.index[0])
    assert "compile_seconds" in timeline.metrics()
    assert timeline.table("compile_seconds")["y"].dropna().tolist() == pytest.approx(list(filter(None, seconds)))


def test_an_untimed_change_is_suspect_by_the_same_rule_as_in_compare(tmp_path):
    for day, occupancy in enumerate([16, 8]):
        signals = Signals(registers=2048 // occupancy, spills=0, shared_bytes=0, warps=4, occupancy=occupancy)
        made = result(seconds=None, triton=f"3.{6 + day}.0", code_hash=str(day), signals=signals)
        Store(tmp_path).add(record(made, day=day))
    (notice,) = analyse(load_history(tmp_path)).notices
    assert (notice.kind, notice.at) == ("suspect", "3.7.0")
    assert notice.text.startswith("Occupancy, in warps per processor, went from 16 to 8.")


def test_the_shipped_history_names_the_release_and_the_cause(flopwatch):
    done = flopwatch("changes", SHIPPED, "-k", "v3_grouped/fp16/4096", "--target", "sm90")
    assert done.status == 1
    assert "At 3.6.0, the compiler changed" in done.out
    assert "Full waits for the matrix pipe" in done.out


@pytest.mark.parametrize(("case", "figure"), [("4096x4096x8192", "sustained"), ("1024x1024x512", "paired")])
def test_a_label_in_the_shipped_history_agrees_with_its_line_whatever_the_line_shows(case, figure):
    scope = whole_scope(load_history(SHIPPED), Triage(SHIPPED), 0.01)
    timeline = Timeline(scope, f"gemm/portable/v3_grouped/fp16/{case} [sm90, cloud-H100-80GB-HBM3]")
    (change,) = (each for each in timeline.changes if each.at == "3.6.0")
    assert (change.figure, change.state, change.line_change) == (figure, "open", None)
    for metric in ("tflops", "ratio", "value"):
        table = timeline.table(metric)
        before, after = table.loc[list(change.rows), "y"]
        assert float(table.at[change.rows[1], "step"][:-1]) == pytest.approx(100 * (after / before - 1), abs=1)


def capped_nights(folder, steps, has_sustained=True, block=None):
    """Each step gives the change of code at equal clock and under load, and then what the machine did to both."""
    store, noise, seconds = Store(folder), random.Random(1), 1.0

    def timing(seconds, **fields):
        blocks = tuple(seconds * noise.gauss(1, 0.0013) for _ in "AB")
        fields |= {"seconds": sum(blocks) / 2, "clock_mhz": 1500, "throttling": ("power",)}
        return Timing(paired_seconds=seconds, blocks=blocks, **fields)

    for night, (paired, sustained, machine) in enumerate([(0, 0, 0), *steps]):
        replayed = timing(seconds := seconds / (1 + machine))
        replay = PairedChange(
            triton="",
            code_hash=str(night - 1),
            paired_seconds=seconds,
            change=paired,
            interval=(paired - 0.001, paired + 0.001),
            timing=replayed if has_sustained else None,
        )
        made = result(triton=name(night), code_hash=str(night), vs_last_run=replay)
        made = replace(
            made, timing=timing(seconds := seconds / (1 + sustained), block_length=block if machine else None)
        )
        triton = TritonInfo(id="", name=made.triton, kind="commit", version="3.9.0", depth=night)
        store.add(replace(record(made, day=night), tritons=(triton,)))
    return analyse(load_history(folder))


QUIET = [(0, 0, 0)] * 20


def test_a_loss_under_load_alone_is_open_on_its_first_night(tmp_path):
    assert summary(capped_nights(tmp_path, [*QUIET, (0.016, -0.06, 0)])) == [(21, -0.06, "compiler", "step", "open")]


@pytest.mark.parametrize("has_sustained", [True, False])
def test_a_loss_at_equal_clock_alone_is_a_note_until_it_is_undone(tmp_path, has_sustained):
    report = capped_nights(tmp_path / "a", [*QUIET, (-0.04, 0, 0)], has_sustained)
    assert (report.changes, [each.kind for each in report.notices], report.status(True)) == ([], ["note"], 0)
    assert capped_nights(tmp_path / "b", [*QUIET, (-0.04, 0, 0), (0.042, 0, 0)], has_sustained).notices == []


def test_a_loss_that_its_interval_does_not_decide_is_a_note():
    notes = {each.case: each.text for each in analyse(load_history(SHIPPED)).notices if each.at == "3.5.1"}
    assert re.match(
        r"Throughput is -3.2%, but .* does not decide", notes["gemm/portable/v3_grouped/bf16/4096x4096x8192"]
    )


def test_an_older_records_replay_is_labelled_as_at_equal_clock(tmp_path):
    (change,) = capped_nights(tmp_path, [(-0.157, -0.075, 0)], has_sustained=False).changes
    assert (change.size, change.state, change.line_change) == ("-15.7% at equal clock", "open", None)


def test_a_line_that_moves_where_one_run_cleared_the_code_is_the_machines_doing(tmp_path):
    assert summary(capped_nights(tmp_path, [*QUIET, (0, 0, -0.1), *QUIET])) == [(21, -0.1, "machine", "step", "open")]


def test_sustained_steps_too_small_to_tell_from_noise_add_up_to_a_creep(tmp_path):
    (change,) = capped_nights(tmp_path, QUIET * 3 + [(-0.004, -0.003, 0)] * 10 + QUIET * 3).changes
    assert (change.kind, change.cause, change.change) == ("creep", "compiler", pytest.approx(-0.03, abs=0.008))


def test_longer_blocks_start_a_series_afresh(tmp_path):
    slower = [(0, 0, -0.03), *[(0, 0, 1e-9)] * 20]
    assert capped_nights(tmp_path, [*QUIET, *slower], block=BlockLength(settle_seconds=60, seconds=30)).changes == []


def test_a_point_is_read_from_a_record_that_has_another_name_for_its_triton(tmp_path):
    for day, name in enumerate(["3.9.0+1a2b3c4d", "vendor-triton==3.9.0"]):
        triton = TritonInfo(id="same files", name=name, kind="local", version="3.9.0")
        Store(tmp_path).add(replace(record(result(seconds=day + 1, triton=name), day=day), tritons=(triton,)))
    history = load_history(tmp_path)
    assert history.commits == ["3.9.0+1a2b3c4d"]
    assert [side.result.seconds for side in history.sides([0, 1]).values()] == [1, 2]
