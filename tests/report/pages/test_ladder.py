"""The Ladder page's blocks."""

import pytest
from msgspec.structs import replace

from flopwatch.core.schema import Baseline, Machine, Timing
from flopwatch.report.pages.blocks import Chart, Data, Rows
from flopwatch.report.views.links import split_link
from flopwatch.store.folder import Store
from tests.report.pages.visiting import SHIPPED, Opened, scope_in, shipped_scope
from tests.store.samples import prediction, record, result

CPU = Machine(name="cpu", host="cpu")
MI355X = Machine(name="mi355", host="mi355", gpu="AMD Instinct MI355X", target="gfx950")
V9 = "gemm/intra_wave/a16w16/v9_beyond_hotloop/fp16/4096x4096x8192"


def stored(folder, *results, **options):
    Store(folder).add(record(*results, **options))
    return scope_in(folder)


def timed(case, tflops, **fields):
    return result(case, 1 / tflops, flops=1e12, checked="gpu", **fields)


def version(name, tflops, dtype="fp16", shape="8x8x8", **fields):
    return timed(f"gemm/mine/{name}/{dtype}/{shape}", tflops, **fields)


def predicted(name, cycles, **fields):
    case = f"gemm/mine/{name}/fp16/8x8x8"
    return result(case, None, target="gfx950", checked="emulator", predicted=prediction(cycles, **fields))


def bars(chart):
    return dict(zip(chart.rows["label"], chart.rows["text"], strict=True))


def test_the_answer_names_the_card_and_gives_the_gain_the_vendor_and_the_peak(tmp_path):
    torch = (Baseline(name="torch", timing=Timing(seconds=1 / 625, paired_seconds=1)),)
    scope = stored(tmp_path, version("v0", 100), version("v1", 400), version("v2", 500, baselines=torch))
    assert Opened(scope, "ladder").answer == (
        "On the H100, v2 (fp16, 8x8x8) is 5.0\N{MULTIPLICATION SIGN} as fast as v0. "
        "It measures 500 TFLOPS: 80% of torch and 51% of the peak. The largest step is v1 (+300%)."
    )


def test_versions_go_by_number_and_a_side_variant_is_no_rung(tmp_path):
    speeds = {"v10": 300, "v1_lds_odd": 50, "v2": 200, "v1_lds": 100}
    page = Opened(stored(tmp_path, *(version(*each) for each in speeds.items())), "ladder")
    assert list(bars(page.all(Chart)[0]).items()) == [
        ("v1_lds", "100"),
        ("v1_lds_odd (side variant)", "50 (-50%)"),
        ("v2", "200 (+100%)"),
        ("v10", "300 (+50%)"),
    ]
    assert "step back" not in page.answer


def test_only_the_same_dtype_and_shape_are_compared_and_no_case_is_dropped(tmp_path):
    others = version("v0", 900, "fp8"), version("v1", 990, "fp8"), version("v1", 7, shape="2x2x2")
    page = Opened(stored(tmp_path, version("v0", 400), version("v1", 600), *others), "ladder")
    assert list(map(bars, page.all(Chart))) == [
        {"v0": "400", "v1": "600 (+50%)"},
        {"v0": "900", "v1": "990 (+10%)"},
        {"v1 fp16 2x2x2": "7"},
    ]
    # Each dtype has its own peak, and one that is far off squeezes no bar.
    assert [chart.rows["peak"].fillna(0).max() for chart in page.all(Chart)] == [989, 1979, 0]
    assert "The peak, 989, is off the axis." in page.all(Chart)[2].spec["title"]["subtitle"]


def test_cases_with_different_peaks_are_each_held_against_their_own(tmp_path):
    cases = timed("ops/gemm/fp16/1", 989 / 2), timed("ops/norm/fp16/1", 1, bytes_moved=3350e9 * 0.9)
    (chart,) = Opened(stored(tmp_path, *cases), "ladder").all(Chart)
    assert chart.rows["value"].tolist() == pytest.approx([0.5, 0.9])
    assert chart.rows["text"].tolist() == ["494 TFLOPS", "3,015 GB/s"]


@pytest.mark.parametrize(("status", "word"), [("wrong", "wrong result"), ("failed", "failed")])
def test_a_broken_version_is_named_and_has_no_speed(tmp_path, status, word):
    broken = version("v1", 900, status=status, reason="It is off.")
    page = Opened(stored(tmp_path, version("v0", 100), broken, version("v2", 120)), "ladder")
    assert (page.blocks[0].tone, page.answer.split()[0]) == ("bad", broken.case)
    assert bars(page.all(Chart)[0]) == {"v0": "100", "v1": word, "v2": "120 (+20%)"}
    _, (name, measured, _), (_, after, _) = page.all(Rows)[0].rows
    assert (name.remark, measured.text, after.text) == ("It is off.", word, "120 TFLOPS (+20% speed over v0)")


def test_what_was_not_built_checked_or_soundly_timed_is_counted(tmp_path):
    Store(tmp_path).add(record(version("v3", 1, triton="3.5.1")))
    new = version("v0", 100, marks=("busy",)), replace(version("v1", 1), timing=None, checked=None)
    text = Opened(stored(tmp_path, *new, day=1), "ladder").answer
    for gap in ("no timing", "a doubtful timing", "no check", "no build under this Triton"):
        assert f"1 case has {gap}." in text


def test_a_predicted_gain_within_the_models_error_is_no_gain(tmp_path):
    page = Opened(stored(tmp_path, predicted("v0", 1000), predicted("v1", 950), machine=CPU), "ladder")
    assert "v1 (fp16, 8x8x8) is predicted to be about as fast as v0" in page.answer
    assert "Nothing here was timed." in page.answer
    assert "within the model's error" in page.all(Rows)[0].rows[1][2].remark


def test_two_versions_of_the_model_are_not_compared(tmp_path):
    page = Opened(stored(tmp_path, predicted("v0", 1000), predicted("v1", 500, model="2"), machine=CPU), "ladder")
    assert bars(page.all(Chart)[0])["v1"] == "not comparable"


def test_measured_predicted_and_published_have_their_own_panels_and_columns(tmp_path):
    timing = Timing(seconds=1e-3, paired_seconds=1e-3, clock_mhz=1600)
    both = replace(timed(V9, 1, target="gfx950", code_hash="a", predicted=prediction(2e6)), timing=timing)
    page = Opened(stored(tmp_path, both, machine=MI355X), "ladder")
    assert [chart.spec["title"]["text"] for chart in page.all(Chart)] == [
        "Measured on the MI355X",
        "Predicted by the cycle model",
        "Published by AMD for the MI355X",
    ]
    table = page.all(Rows)[0]
    assert dict(zip(table.columns[1:4], (cell.text for cell in table.rows[0][1:4]), strict=True)) == {
        "Measured": "1,000 TFLOPS",
        "Predicted": "2,000,000 cycles",
        "Published by AMD": "1,354 TFLOPS",
    }
    (row,) = page.all(Data)[0].rows().to_dict("records")
    assert row["Model's error in cycles (%)"] == pytest.approx(25)
    assert row["Published MFMA efficiency, base (%)"] == pytest.approx(71.8)


def test_a_prediction_is_held_against_another_runners_timing_of_its_binary(tmp_path):
    built = replace(predicted("v0", 2000), code_hash="a")
    timing = Timing(seconds=1e-6, paired_seconds=1e-6, clock_mhz=1600)
    Store(tmp_path).add(record(replace(built, timing=timing, predicted=None), machine=MI355X))
    page = Opened(stored(tmp_path, built, machine=CPU), "ladder?for=gfx950&runner=cpu")
    assert "the predicted cycles are up to 25% off" in page.text
    assert "Nothing here was timed." in page.answer


def test_amds_figures_are_not_shown_for_another_card(tmp_path):
    page = Opened(stored(tmp_path, timed(V9, 500)), "ladder")
    assert (len(page.all(Chart)), "AMD" in page.answer) == (1, False)


def test_a_case_with_no_flops_is_given_in_time(tmp_path):
    results = (result(f"norm_v{number}", seconds, checked="gpu") for number, seconds in enumerate([2e-5, 1e-5]))
    scope = stored(tmp_path, *results)
    assert bars(Opened(scope, "ladder").all(Chart)[0]) == {"norm_v0": "20", "norm_v1": "10 (+100%)"}


def test_the_shipped_gfx950_opens_on_predictions_and_published_figures_that_lead_somewhere():
    page = Opened(shipped_scope(), "ladder?for=gfx950")
    assert page.answer.startswith("On the MI355X, v9_beyond_hotloop (fp16, 4096x4096x8192) is predicted")
    assert "AMD publishes 1,354 TFLOPS" in page.answer
    assert [chart.rows["value"].count() for chart in page.all(Chart)[:2]] == [11, 10]
    links = [split_link(each) for chart in page.all(Chart) for each in chart.rows["link"]]
    assert {name for name, _ in links} == {"history", "code-health"}
    assert {query["series"][0] for _, query in links} <= set(shipped_scope().series.index)
    assert "113% of hipBLASLt" in Opened(shipped_scope(), "ladder?for=gfx942&kernels=gemm/gfx942").answer


def test_every_shipped_attention_case_is_charted():
    series = shipped_scope().series.query("machine == 'cloud-H200' and family == 'attention' and timed")
    page = Opened(shipped_scope(), "ladder?for=sm90&runner=cloud-H200&kernels=attention")
    assert (page.answer[:12], page.visit.stale) == ("On the H200,", {})
    assert {split_link(each)[1]["series"][0] for each in page.all(Chart)[0].rows["link"]} == set(series.index)


@pytest.mark.parametrize("name", ["for", "runner", "kernels", "triton", "config"])
def test_a_stale_link_says_so(name):
    assert list(Opened(shipped_scope(), f"ladder?{name}=junk").visit.stale) == [name]


@pytest.mark.parametrize("page", ["ladder", "leaderboard"])
def test_other_projects_results_get_a_reason(page):
    assert "needs flopwatch's own records" in Opened(scope_in(SHIPPED / "asv"), page).answer
