"""The whole AMD path, on the stand-in for the HIP runtime."""

import json
import os
import shutil
from pathlib import Path

import pytest

from flopwatch.core.errors import UserError
from flopwatch.measure import joint
from flopwatch.measure.goal import ForRecord
from flopwatch.measure.gpu.work_queue import MOST_SECONDS
from flopwatch.pipeline.executors import local
from flopwatch.pipeline.timed import time_case
from flopwatch.store.folder import REAL_ONLY, Store
from flopwatch.suites.selection import Selection

SUITES = Path(__file__).parents[1] / "specimens"
LAUNCHERS = SUITES / "launchers.py"


def test_launchers_are_checked_and_timed_beside_their_baseline(gpu, results_of):
    results = results_of(gpu, LAUNCHERS)
    assert {(result.status, result.checked) for result in results.values()} == {("ok", "gpu")}
    plain = results["plain"]
    assert plain.tflops == pytest.approx(2000 / plain.seconds / 1e12)
    assert plain.baseline_tflops > 0
    assert plain.timing.interval[0] < plain.seconds < plain.timing.interval[1]
    assert results["between"].seconds == pytest.approx(2 * plain.seconds, rel=0.01)
    assert results["autotune"].tuned.startswith("BLOCK=1024,")
    assert results["autotune"].coverage == "every element, in all 2 autotune configurations; held against a real call"
    assert results["native"].native
    assert results["native"].seconds == pytest.approx(plain.seconds, rel=0.01)


def test_each_fault_costs_its_own_case_and_no_other(gpu, results_of):
    gpu.executor.gpu.timeout = 6
    results = results_of(gpu, SUITES / "faulty.py")
    expected = {
        "raises": ("failed", "no such [bold]shape"),
        "crashes": ("failed", "SIGSEGV"),
        "unwritten": ("wrong", "488 are NaN"),
        "faults": ("failed", "illegal memory access"),
        "hangs": ("failed", "It hung"),
        "shared": ("failed", "needs 262144 bytes of shared memory, and gfx950 has 163840"),
        "off": ("wrong", "differs from the reference"),
    }
    for name, (status, reason) in expected.items():
        assert (results[name].status, results[name].seconds) == (status, None)
        assert reason in results[name].reason
    assert results["sound"].seconds > 0
    assert [each.timing is not None for each in results["sound"].baselines] == [False, False, True]


def test_the_gpu_checks_every_configuration_and_every_byte(gpu, results_of):
    results = results_of(gpu, SUITES / "subtle.py")
    expected = {
        "second_configuration": ("wrong", "With the autotune configuration BLOCK=512,"),
        "faulting_configuration": ("failed", "With the autotune configuration BLOCK=512,"),
        "overrun": ("wrong", "past the end of a buffer of 4,000 bytes"),
        "unwritten/bool": ("wrong", "neither true nor false in 744"),
        "unwritten/int32": ("wrong", "right until run 2"),
        "unwritten/float32": ("wrong", "right until run 2"),
        "refused": ("wrong", "check= refuses the output"),
        "broken_check": ("failed", "The case's check raised an error"),
        "overwrites": ("ok", "overwrites input 0"),
    }
    for name, (status, reason) in expected.items():
        assert results[name].status == status, name
        assert reason in results[name].reason
    assert results["second_configuration"].tuned.startswith("BLOCK=512,")
    assert results["no_kernel"].coverage.startswith("every element, though it launches no kernel")
    signs = results["signs"]
    assert signs.coverage.startswith("the case's own check")
    assert (signs.rounding, signs.output_types) == ("bfloat16", ("bfloat16",))
    assert [baseline.timing is not None for baseline in signs.baselines] == [True, False]


def test_each_side_is_held_to_its_own_reference(gpu, installed, tmp_path):
    builds = []
    for side in ("old", "new"):
        (tmp_path / side).mkdir()
        suite = tmp_path / side / "launchers.py"
        suite.write_text(LAUNCHERS.read_text())
        builds += gpu.build(Selection(suite, ("plain",)), [installed])
    # Their hashes now say that the two are checked alike, as they would of a change that no hash covers.
    builds[0].suite.write_text(LAUNCHERS.read_text().replace("return 2 * x + y", "return 3 * x + y"))
    sampled = time_case(gpu.executor.gpu, builds, ForRecord(shortcut=False), [None, None])
    assert [each.result.status for each in sampled] == ["wrong", "ok"]


def test_a_kernel_that_faults_only_when_timed_is_failed(gpu, results_of, monkeypatch):
    monkeypatch.setenv("STAND_IN_FAULT_WHEN_TIMED", "doubled_rows")
    results = results_of(gpu, LAUNCHERS, "device_descriptors", "plain")
    assert {name: result.status for name, result in results.items()} == {"plain": "ok", "device_descriptors": "failed"}


def test_a_kernel_is_not_blamed_for_a_fault_that_does_not_return_without_graphs(gpu, results_of, monkeypatch):
    monkeypatch.setenv("STAND_IN_FAULT_WHEN_TIMED", "axpy")
    real = gpu.executor.gpu.call

    def faulting_only_in_graphs(workload, job, *args, **options):
        if job == "stage" and not workload.captured and "STAND_IN_FAULT_WHEN_TIMED" in os.environ:
            monkeypatch.delenv("STAND_IN_FAULT_WHEN_TIMED")
            gpu.executor.gpu.close()
        return real(workload, job, *args, **options)

    monkeypatch.setattr(gpu.executor.gpu, "call", faulting_only_in_graphs)
    result = results_of(gpu, LAUNCHERS, "asking")["asking"]
    assert (result.status, result.marks, result.seconds > 0) == ("ok", ("no_graph",), True)


def test_no_more_than_two_full_graphs_of_calls_are_ever_in_flight(gpu, results_of, monkeypatch):
    monkeypatch.setenv("STAND_IN_MOST_QUEUED", "512")
    monkeypatch.setenv("STAND_IN_SPEED", "150")
    result = results_of(gpu, LAUNCHERS, "asking")["asking"]
    assert (result.status, result.marks) == ("ok", ())
    # The limit on the seconds in flight would have let many more through.
    assert MOST_SECONDS / result.seconds > 2 * 512


def test_outputs_rotate_as_the_inputs_do(gpu, results_of, monkeypatch, tmp_path):
    monkeypatch.setenv("STAND_IN_LOG", str(tmp_path / "launches"))
    monkeypatch.setenv("STAND_IN_SPEED", "4")
    results_of(gpu, LAUNCHERS, "asking")
    arguments = [json.loads(line)[-1] for line in (tmp_path / "launches").read_text().splitlines()[-100:]]
    inputs, outputs = ({each[place] for each in arguments} for place in (0, 2))
    assert len(outputs) >= len(inputs) > 4


def test_the_last_runs_binaries_are_replayed_and_tell_the_code_from_the_machine(gpu, installed, tmp_path, monkeypatch):
    suite, store = Path(shutil.copy(LAUNCHERS, tmp_path)), Store(tmp_path / "results")

    def night():
        return gpu.record(gpu.build(Selection(suite, ("plain",)), [installed]), store)

    first = night()
    suite.write_text(suite.read_text().replace("512", "256"))
    monkeypatch.setenv("STAND_IN_SPEED", "0.5")
    gpu.executor.gpu.close()
    (old,), (new,) = first.results, night().results
    assert (new.vs_last_run.record, new.vs_last_run.code_hash) == (first.record.id, old.code_hash)
    assert new.vs_last_run.paired_seconds == pytest.approx(2 * old.timing.paired_seconds, rel=0.01)
    assert new.vs_last_run.change == pytest.approx(2 * old.seconds / new.seconds - 1, abs=0.01)
    assert new.vs_last_run.interval[1] < -0.1
    assert {each.role for each in store.samples(list(store.records())[-1].id)} == {"kernel", "baseline", "previous"}


def test_a_run_that_is_killed_goes_on_without_timing_anything_twice(gpu, installed, tmp_path, monkeypatch):
    builds, timed = gpu.build(Selection(LAUNCHERS, ("plain", "asking", "views")), [installed]), []

    def interrupted(gpu, group, *rest, real=local.time_case):
        timed.append(group[0].case.name)
        if timed == ["plain", "asking"]:
            raise KeyboardInterrupt
        return real(gpu, group, *rest)

    monkeypatch.setattr(local, "time_case", interrupted)
    with pytest.raises(KeyboardInterrupt):
        gpu.record(builds, Store(tmp_path))
    assert not list(Store(tmp_path).records())
    assert all(result.seconds for result in gpu.record(builds, Store(tmp_path)).results)
    assert timed == ["plain", "asking", "asking", "views"]
    gpu.record(builds, Store(tmp_path))
    assert timed[4:] == ["plain", "asking", "views"]


def test_on_a_busy_and_hot_gpu_a_case_is_timed_again_and_then_marked(gpu, results_of, monkeypatch, caplog):
    monkeypatch.setenv("PYTHONPATH", str(SUITES.parent / "measure/gpu/sick"))
    monkeypatch.setattr(joint, "RETRY_SECONDS", 0)
    assert results_of(gpu, LAUNCHERS, "asking")["asking"].marks == ("busy", "throttled")
    assert caplog.text.count("The GPU was busy and throttled, so asking is timed again") == 2


def test_a_flop_count_above_the_peak_is_flagged(gpu, results_of, tmp_path):
    suite = tmp_path / "boastful.py"
    suite.write_text(LAUNCHERS.read_text().replace("flops=2 * N", "flops=1e14"))
    assert results_of(gpu, suite, "plain")["plain"].marks == ("above_peak",)


def test_a_stand_ins_times_never_enter_the_real_results(gpu, tmp_path):
    assert (Path(__file__).parents[2] / "results" / REAL_ONLY).exists()
    (tmp_path / REAL_ONLY).touch()
    with pytest.raises(UserError, match="stand-in"):
        gpu.record([], Store(tmp_path))
