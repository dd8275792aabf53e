"""What a scope gives the pages, and what it keeps for them."""

from datetime import UTC, datetime

import pytest

from flopwatch.history import load_history
from flopwatch.report.views.catalogue import whole_scope
from flopwatch.store.triage import Triage
from tests.history.nights import Nights, head, release

FP16, FP8 = "gemm/fp16/8x8x8", "gemm/fp8/8x8x8"


def scope_of(nights):
    return whole_scope(load_history(nights.store.path), Triage(nights.store.path), 0.01)


@pytest.fixture(scope="module")
def nights(tmp_path_factory):
    """Of FP16, main is followed with a release beside it, and its first commit is filled in last."""
    nights = Nights(tmp_path_factory.mktemp("results"))
    nights.run((release("3.8.0", role="beside"), {}), case=FP8)
    nights.run((head(1, role="head"), {"cost": 2}), case=FP16)
    nights.run((release("3.10.0", role="beside"), {"cost": 9}), (head(2, role="head"), {"cost": 4}), case=FP16)
    nights.run((head(0), {"cost": 2}), case=FP16)
    return nights


def test_now_is_the_end_of_the_followed_line_and_not_the_last_run_or_the_newest_triton(nights):
    # The second comes from the cache.
    for scope in (scope_of(nights), scope_of(nights)):
        (fp8, fp16), commits = scope.series.index, scope.history.points["commit"]
        assert commits[scope.followed(fp16)].tolist() == [head(depth).name for depth in range(3)]
        assert commits[scope.now[[fp16, fp8]]].tolist() == [head(2).name, "3.8.0"]
        lines = [(commits[line.rows[-1]], line.is_aside) for line in scope.layout.lines(fp16)]
        assert lines == [(head(2).name, False), ("3.10.0", True)]


def test_a_followed_line_steps_over_a_release_in_its_midst(tmp_path):
    nights = Nights(tmp_path)
    nights.run((head(1, role="head", ahead=0), {}))
    nights.run((release("3.9.0", role="beside", depth=3, ahead=1), {}), (head(5, role="head", ahead=0), {}))
    scope = scope_of(nights)
    assert (scope.followed(scope.series.index[0]).tolist(), scope.now.tolist()) == ([0, 2], [2])


def test_each_filter_has_its_own_points_values_and_findings(nights):
    whole = scope_of(nights)
    assert whole.values("case") == [FP16, FP8]
    fp8, fp16 = (whole.narrowed({"dtype": [dtype], "shape": []}, None, None) for dtype in ("fp8", "fp16"))
    assert (fp8.values("case"), fp16.values("case"), len(fp8.now)) == ([FP8], [FP16], 1)
    assert fp16.values("commit") == [*(head(depth).name for depth in range(3)), "3.10.0"]
    assert whole.values("commit", case=FP8) == ["3.8.0"]
    assert fp16.points("value", commit=head(2).name)["value"].to_dict() == {3: 4}
    assert (len(fp8.report.open_losses), len(fp16.report.open_losses)) == (0, 1)


def test_dates_narrow_the_points_but_not_now(nights):
    whole = scope_of(nights)
    last_day = datetime.fromtimestamp(whole.history.points["time"].max(), UTC).date()
    late = whole.narrowed({"dtype": []}, last_day, None)
    assert late.values("commit") == [head(0).name]
    assert late.now.equals(whole.now)


def test_the_next_visit_gets_the_same_scope_and_cannot_be_misled_by_the_last(nights):
    whole = scope_of(nights)
    assert whole.narrowed({"dtype": []}, None, None) is whole
    assert whole.narrowed({"dtype": ["fp8"]}, None, None) is whole.narrowed({"dtype": ["fp8"]}, None, None)
    whole.values("case").clear()
    assert whole.values("case") == [FP16, FP8]
