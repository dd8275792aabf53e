"""Verdicts from the cycle model, and from the signals of kernels with no loop. They hold for any sensible constants."""

from pathlib import Path
from xml.etree import ElementTree

import pytest
from msgspec.structs import replace

from flopwatch.compare.rules import Rules
from flopwatch.compare.verdict import worst_first
from flopwatch.core.schema import Signals
from flopwatch.predict import least_change
from flopwatch.report.verdicts import headline, outlook
from flopwatch.store.side import Side
from tests.store.samples import H100, prediction, result

SUITE = Path(__file__).parents[1] / "specimens/modelled.py"


def compared(flopwatch, folder, *options):
    (folder / "flopwatch.toml").write_text("[configs.edited]\nenv = { EDITED = 1 }\n")
    sides = "installed", "installed", "--old-config", "base", "--config", "edited"
    return flopwatch("compare", *sides, "--suite", SUITE, *options, cwd=folder)


@pytest.fixture(scope="module")
def edits(flopwatch, tmp_path_factory):
    folder = tmp_path_factory.mktemp("edits")
    done = compared(flopwatch, folder, "--json", "--markdown", "report.md", "--junit", "report.xml")
    done.rows, done.folder = {row["case"]: row for row in done.json}, folder
    return done


def test_a_loss_that_no_signal_shows_is_suspect_with_its_size_and_its_cause_in_cycles(edits):
    row = edits.rows["gemm/loss"]
    assert (edits.status, row["verdict"], row["change"], row["sustained_change"]) == (1, "suspect", None, None)
    assert -0.76 < row["predicted_change"] < -0.3
    assert row["causes"][0].endswith("cycles a trip, for the work of an old trip (predicted).")
    assert "Trips of the hot loop, one after another: 32 to 128 a call (predicted)." in row["causes"]
    assert (edits.rows["gemm/same"]["verdict"], edits.rows["gemm/same"]["predicted_change"]) == ("identical", None)


def test_a_large_gain_outweighs_a_costly_signal(edits):
    row = edits.rows["gemm/outweighed"]
    assert (row["verdict"], row["predicted_change"] > 0.5) == ("changed", True)
    assert row["causes"][0].startswith("Full waits for global memory")
    assert "That gain outweighs the signals that worsened." in row["notes"]


def test_only_the_best_predicted_autotune_configuration_counts(edits):
    best, first, other, removed = (
        edits.rows[f"gemm/{name}"] for name in ("best_hurt", "first_hurt", "other_takes_over", "best_removed")
    )
    assert [row["verdict"] for row in (best, first, other, removed)] == ["suspect", "changed", "changed", "suspect"]
    assert best["causes"][0].startswith("Full waits for global memory in the hot loop")
    assert first["predicted_change"] == other["predicted_change"] == 0
    assert other["causes"][0].startswith("The best predicted autotune configuration went from NAME=a")
    assert other["causes"][1].startswith("At the same configuration (NAME=b")
    assert removed["causes"][0].startswith("The autotuner's choice went from NAME=c")


def test_every_report_labels_the_prediction_and_names_winners_and_losers(edits, flopwatch):
    text, shown = (edits.folder / "report.md").read_text(), compared(flopwatch, edits.folder, "-k", "gemm/loss").out
    assert "| Figure | Predicted |" in text
    assert "1 winner: `gemm/outweighed on gfx950 with edited` (+" in text
    assert "Predicted, not measured: throughput is" in edits.err
    assert shown.splitlines()[1].split()[-2:] == ["Verdict", "Predicted"]
    assert "1 loser: gemm/loss" in shown
    assert "suspect (predicted -" in shown.splitlines()[-1]
    failure = ElementTree.parse(edits.folder / "report.xml").find(".//testcase[@name='gemm/loss']/failure")
    assert failure.get("message").startswith("suspect predicted -")


@pytest.mark.parametrize("target", ["gfx950", "sm90"])
def test_the_signals_cover_kernels_with_no_loop(edits, flopwatch, tmp_path, target):
    options = "-k", "double", "--target", target, "--json", "--markdown", "report.md"
    rows = edits.json if target == "gfx950" else compared(flopwatch, tmp_path, *options).json
    rows = {row["case"]: row for row in rows}
    causes = {
        "spills": "Spill loads and stores in the kernel went from",
        "narrow": "Bytes per global store went from 16 to 4.",
        "longer": "Instructions in the kernel went from",
        **({"drains": "Full waits for global memory in the kernel"} if target == "gfx950" else {}),
    }
    for name, cause in causes.items():
        row = rows[f"double/{name}"]
        assert (row["verdict"], row["causes"][0][: len(cause)]) == ("suspect", cause)
        assert (row["predicted_change"] is None) == (target == "sm90")
    assert rows["double/larger_block"]["verdict"] == "changed"
    text = ((edits.folder if target == "gfx950" else tmp_path) / "report.md").read_text()
    assert "<summary>The kernel</summary>" in text
    assert ("+STL" if target == "sm90" else "+scratch_store") in text


def side(code, predicted, seconds=None, spills=0, **fields):
    signals = Signals(registers=100, spills=spills, shared_bytes=0, loop_instructions=100, loop_spill_ops=spills)
    made = result(seconds=seconds, target="gfx950", code_hash=code, signals=signals, predicted=predicted, **fields)
    return Side(made, code, H100)


def losing(share, kind="gemm"):
    """Without matrix work, throughput is the inverse of the cycles."""
    return [side(code, prediction(cycles, kind=kind)) for code, cycles in (("a", 1e6), ("b", 1e6 / (1 - share)))]


@pytest.mark.parametrize("kind", ["gemm", "attention", "spilling", "a kind of a later release"])
def test_a_prediction_alone_is_suspect_from_five_percent_and_the_models_error(kind):
    least = least_change(prediction(1, kind=kind))
    judgements = [Rules().judge(*losing(share, kind)) for share in (0.049, least - 0.001, least + 0.001)]
    assert [each.verdict for each in judgements] == ["changed", "changed", "suspect"]
    assert [each.predicted_change for each in judgements] == pytest.approx([-0.049, 0.001 - least, -0.001 - least])


def test_a_cases_own_floor_holds_a_prediction_back():
    assert Rules().judge(side("a", prediction(1e6)), side("b", prediction(2e6), floor=0.6)).verdict == "changed"


def test_a_measurement_wins_over_a_prediction():
    judgement = Rules().judge(side("a", prediction(1e6), seconds=2), side("b", prediction(2e6), seconds=1))
    assert (judgement.verdict, judgement.change, judgement.predicted_change) == ("faster", 1, -0.5)
    assert not any("predicted" in cause for cause in judgement.causes)
    assert outlook([judgement]) == ""


def test_a_costly_signal_stays_suspect_where_the_model_sees_little():
    judgement = Rules().judge(side("a", prediction(1e6)), side("b", prediction(0.99e6), spills=4))
    assert judgement.verdict == "suspect"
    assert "suspect by its signals alone" in judgement.notes[-1]


def test_more_work_is_allowed_for():
    old = side("a", prediction(1e6), flops=1, inputs_hash="a")
    more, corrected = (side("b", prediction(2e6), flops=2, inputs_hash=inputs) for inputs in "ba")
    assert [Rules().judge(old, new).predicted_change for new in (more, corrected)] == [0, -0.5]


def test_two_versions_of_the_model_are_not_compared():
    judgement = Rules().judge(side("a", prediction(1e6)), side("b", prediction(9e6, model="refitted")))
    assert (judgement.verdict, judgement.predicted_change) == ("changed", None)
    assert "Two versions of the cycle model" in judgement.notes[-1]
    assert not any("predicted" in cause for cause in judgement.causes)


@pytest.mark.parametrize(
    ("cycles", "trips", "stalls", "cause"),
    [
        (152_200, 100, {"LDS": 1000, "LDS bank conflicts": 512}, "LDS bank conflicts: 0 to 512 cycles a trip"),
        (
            152_200,
            50,
            {"LDS": 2000, "LDS bank conflicts": 1024},
            "LDS bank conflicts: 0 to 512 cycles a trip, for the work of an old trip",
        ),
        (150_000, 100, {"LDS": 1000}, "Outside the hot loop: 1,000 to 50,000 cycles a call"),
    ],
)
def test_causes_in_cycles_stand_on_a_common_footing(cycles, trips, stalls, cause):
    old = prediction(101_000, trips=100, cycles_per_trip=1000, stalls={"LDS": 1000})
    new = replace(old, cycles=cycles, trips=trips, cycles_per_trip=sum(stalls.values()), stalls=stalls)
    causes = Rules().judge(side("a", old), side("b", new)).causes
    assert [each for each in causes if "cycles" in each] == [f"{cause} (predicted)."]


def picked(code, choices, spills=0):
    """As a record holds it: only the best configuration's signals are known."""
    best = min((label for label in choices if choices[label]), key=choices.get)
    return side(code, prediction(choices[best]), spills=spills, tuned=best, predicted_choices=(choices,))


@pytest.mark.parametrize(
    ("old", "new", "verdict", "size"),
    [
        (picked("a", {"A": 1000, "B": 1001}), picked("b", {"A": 1001, "B": 1000}, 4), "changed", 0),
        (side("a", None, tuned="A"), picked("b", {"A": 1001, "B": 1000}, 4), "changed", None),
        (picked("a", {"A": 1000, "B": 2000}), picked("b", {"A": 4000, "B": 2000}), "suspect", -0.5),
        (picked("a", {"A": 2000, "B": 1000}), picked("b", {"A": 2000, "B": None}), "changed", 0),
        (picked("a", {"A": 1000, "B": 2000}), picked("b", {"C": 1000, "D": 2000}, 4), "suspect", 0),
    ],
    ids=["a near tie", "an old record", "a true loss", "the model ran out of time", "other configurations"],
)
def test_another_pick_in_stored_records_is_no_alarm_by_itself(old, new, verdict, size):
    judgement = Rules().judge(old, new)
    assert (judgement.verdict, judgement.predicted_change) == (verdict, size)


def test_untimed_changes_are_ranked_and_summed_up_by_their_predictions():
    news = [side("b", prediction(cycles), case=f"x{cycles}") for cycles in (250, 1000, 2000, 4000)]
    news.append(side("b", None, case="deep", not_predicted="Not predicted: it is out of its depth."))
    judgements = [Rules().judge(side("a", prediction(1000)), new) for new in news]
    assert [each.result.case for each in worst_first(judgements)] == ["x4000", "x2000", "x1000", "deep", "x250"]
    assert headline(judgements).endswith("The worst is x4000 on gfx950: suspect (predicted -75.0%).")
    assert outlook(judgements) == (
        "Predicted, not measured: throughput is -15.9% over 4 changed cases, with 1 more not predicted. "
        "2 losers: x4000 on gfx950 (-75.0%), x2000 on gfx950 (-50.0%). 1 winner: x250 on gfx950 (+300.0%)."
    )
