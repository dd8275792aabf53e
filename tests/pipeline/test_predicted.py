"""What the pipeline makes of the cycle model."""

from pathlib import Path

import msgspec
import pytest
from msgspec.structs import replace

from flopwatch.core.schema import LoopListing, Machine, Timing
from flopwatch.measure.goal import ForRecord
from flopwatch.predict import MODEL
from flopwatch.store.folder import Store
from flopwatch.suites.selection import Selection
from tests.store.samples import record

SPECIMENS = Path(__file__).parents[1] / "specimens"
SUITE = SPECIMENS / "modelled.py"


def test_run_predicts_the_best_configuration_and_shows_the_error_against_a_runners_timing(flopwatch, tmp_path):
    options = "run", "--suite", SUITE, "-k", "best_hurt", "--target", "gfx950", "--results", tmp_path
    amd, nvidia = flopwatch(*options, "--target", "sm90", "--json").json
    assert set(amd["predicted"]) == {"cycles", "cycles_per_trip", "mfma_efficiency", "stalls"}
    assert 0 < amd["predicted"]["mfma_efficiency"] < 1 < amd["predicted"]["cycles_per_trip"]
    assert [amd[name] for name in ("seconds", "tflops", "not_predicted", "model_error")] == [None] * 4
    assert (amd["tuned"][:6], nvidia["tuned"][:6]) == ("NAME=b", "NAME=a")
    assert (nvidia["predicted"], nvidia["not_predicted"]) == (None, None)

    store = Store(tmp_path)
    stored = next(store.records()).results[0]
    assert stored.predicted.model == MODEL
    listing = msgspec.json.decode(store.loop(stored.listing), type=LoopListing)
    product = next(line for line in listing.lines if line.text.startswith("v_mfma"))
    assert "tl.dot(" in listing.sources[product.file][product.number]
    timing = Timing(seconds=stored.predicted.cycles / 1.25 / 2e9, paired_seconds=1, clock_mhz=2000)
    other = replace(stored, tuned="NAME=a", timing=replace(timing, seconds=1))
    for day, timed in enumerate([replace(stored, timing=timing), other]):
        store.add(record(timed, day=day, machine=Machine(name="mi355", host="mi355", target="gfx950")))
    header, row = flopwatch(*options).out.splitlines()[1:3]
    assert header.endswith("Predicted cycles  Predicted MFMA (%)  Model's error")
    assert row.endswith("+25.0%")


def test_equal_binaries_are_predicted_once_and_wrong_ones_never(cpu, installed, monkeypatch):
    asked, predict = [], cpu.executor.predict
    monkeypatch.setattr(cpu.executor, "predict", lambda build: asked.append(build.case.name) or predict(build))
    builds = cpu.build(Selection(SUITE, ("gemm/same", "gemm/loss"), ("gfx950",)), [installed])
    builds += cpu.build(Selection(SPECIMENS / "faulty.py", ("off", "raises"), ("gfx950",), exact=True), [installed])
    results = cpu.evaluate(builds * 2, ForRecord()).results
    assert len(asked) == len({(build.code_hash, build.check_hash) for build in builds[:2]})
    assert {(r.status, bool(r.predicted), r.not_predicted) for r in results} == {
        ("ok", True, None),
        ("wrong", False, None),
        ("failed", False, None),
    }


def test_with_a_gpu_its_own_pick_is_predicted(amdsmi, gpu, cpu, installed):
    builds = gpu.build(Selection(SPECIMENS / "launchers.py", ("autotune", "native"), ("gfx950",)), [installed])
    timed, untimed = ({r.case: r for r in each.evaluate(builds, ForRecord()).results} for each in (gpu, cpu))
    picked = timed["autotune"]
    assert (picked.predicted_choices, picked.measured_cycles > 0) == ((), True)
    assert picked.predicted.cycles == pytest.approx(untimed["autotune"].predicted_choices[0][picked.tuned], abs=1)
    assert timed["native"].not_predicted == "Not predicted: it has no recorded binaries."
