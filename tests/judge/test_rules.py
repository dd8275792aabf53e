from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

import msgspec
import pytest

from flopwatch.judge.reports import MAX_CHARS, as_junit, as_markdown
from flopwatch.judge.rules import Rules
from flopwatch.judge.side import Side, sides
from flopwatch.judge.verdict import exit_status
from flopwatch.schema import Machine, Signals
from flopwatch.store.folder import Store
from tests.store.samples import H100, result

SHIPPED = Store(Path(__file__).parents[2] / "results")
FP16 = "gemm/portable/v3_grouped/fp16/4096x4096x8192"


@pytest.fixture(scope="module")
def measured():
    record = next(record for record in SHIPPED.records() if record.machine.gpu and len(record.tritons) == 6)
    return {
        (s.result.case, s.result.triton): s
        for s in sides(record, SHIPPED.samples(record.id), SHIPPED.loop, record.results)
    }


def edited(side, **fields):
    return replace(side, result=msgspec.structs.replace(side.result, **fields))


def built(code, loop=None, **signals):
    fields = {"registers": 100, "spills": 0, "shared_bytes": 0, "loop_instructions": 100, "loop_spill_ops": 0}
    return Side(result(seconds=None, code_hash=code, signals=Signals(**fields | signals)), "", H100, loop=loop)


def test_the_real_loss_is_slower_when_timed_suspect_when_not_and_a_gain_backwards(measured):
    old, new = measured[FP16, "3.5.1"], measured[FP16, "3.6.0"]
    timed, backwards = Rules().judge(old, new), Rules().judge(new, old)
    untimed = Rules().judge(edited(old, timing=None), edited(new, timing=None))
    assert (timed.verdict, untimed.verdict, backwards.verdict) == ("slower", "suspect", "faster")
    assert timed.interval[0] < timed.change == pytest.approx(-0.157, abs=0.005)
    assert timed.causes[0].startswith("Full waits for the matrix pipe")
    assert "+WARPGROUP.DEPBAR.LE gsb0, 0x0" in timed.loop_diff()
    assert (timed.stage, untimed.change) == ("ttgir", None)
    assert [exit_status([each]) for each in (timed, untimed, backwards)] == [1, 1, 0]


def test_a_cases_own_floor_and_a_busy_gpu_hold_an_alarm_back(measured):
    old, new = measured[FP16, "3.5.1"], measured[FP16, "3.6.0"]
    assert Rules().judge(old, edited(new, floor=0.2)).verdict == "unchanged"
    assert exit_status([Rules().judge(old, edited(new, marks=("busy",)))]) == 3


def test_times_from_another_gpu_model_are_not_compared(measured):
    old, new = measured[FP16, "3.4.0"], measured[FP16, "3.5.1"]
    judgement = Rules().judge(
        old, replace(new, record="other", machine=Machine(name=new.machine.name, host="", gpu="H200"))
    )
    assert judgement.change is None
    assert "not comparable: gpu is NVIDIA H100 80GB HBM3 for one and H200" in judgement.notes[0]


@pytest.mark.parametrize(
    ("new", "verdict", "cause"),
    [
        (built("a", spills=9), "identical", None),
        (built("b", spills=9), "changed", "None is in the hot loop"),
        (built("b", spills=9, loop_spill_ops=4), "suspect", "Spill loads and stores in the hot loop went from 0 to 4"),
        (built("b", load_bytes=2), "suspect", "Loads are narrower"),
        (built("b", occupancy=4, warps=4), "suspect", "Occupancy"),
        (built("b", "v_accvgpr_read_b32 v, a\n" * 30), "suspect", "Copies between register files"),
        (None, "missing", "gone from the suite"),
        (edited(built("b"), status="unsupported", reason="It needs more."), "missing", "It needs more."),
    ],
)
def test_verdicts_without_a_gpu(new, verdict, cause):
    judgement = Rules().judge(built("a", "s_nop 0\n", load_bytes=16, occupancy=8, warps=4), new)
    assert judgement.verdict == verdict
    assert cause in judgement.causes[0] if cause else not judgement.causes


def test_a_smaller_tile_with_the_same_waits_is_not_suspect():
    old, new = (built(str(ops), loop_matrix_ops=ops, loop_full_waits=2) for ops in (16, 8))
    assert Rules().judge(old, new).verdict == "changed"


def test_reports_keep_users_text_as_text_and_fit_a_comment():
    hostile = edited(
        built("b"), case="a|b`<img src=x>", status="failed", reason="![x](http://x) @team \x1b[0m ]]>" + "y" * 900
    )
    judgements = [Rules().judge(built("a"), hostile)] * 400
    text = as_markdown(judgements, "The gate", "")
    assert len(text) <= MAX_CHARS
    assert not any(active in text for active in ("![x]", "@team", "\x1b", "http://"))
    assert "| `` a\\|b`<img src=x> on sm90 `` | **failed** |" in text
    suite = ElementTree.fromstring(as_junit(judgements, "flopwatch"))[0]
    assert (suite.get("errors"), suite[0].get("name")) == ("400", "a|b`<img src=x>")
