"""The Leaderboard page's blocks."""

import pytest

from flopwatch.core.schema import Baseline, Timing
from flopwatch.report.pages.blocks import Chart, Data, Links, Paragraph, Rows
from flopwatch.store.folder import Store
from tests.report.pages.visiting import Opened, scope_in, shipped_scope
from tests.store.samples import record, result

GEMM = "leaderboard?operation=gemm fp16 8x8x8"


def stored(folder, *results, **options):
    Store(folder).add(record(*results, **options))
    return scope_in(folder)


def torch(tflops):
    return (Baseline(name="torch", timing=Timing(seconds=1 / tflops, paired_seconds=1)),)


def kernel(name, tflops, shape="8x8x8", **fields):
    usual = {"flops": 1e12, "checked": "gpu", "check_hash": shape, "tensor_bytes": 10**9}
    return result(f"gemm/mine/{name}/fp16/{shape}", 1 / tflops, **usual | fields)


def ranks(page):
    table = page.all(Data)[0].rows()
    return list(zip(table["Contender"].str.removeprefix("gemm/mine/"), table["Rank"].fillna(0), strict=True))


def test_the_answer_counts_wins_and_losses_and_a_bar_opens_its_operation(tmp_path):
    speeds = {"1x1x1": 200, "2x2x2": 101, "3x3x3": 80, "4x4x4": 50}
    results = [kernel("v0", tflops, shape, baselines=torch(100)) for shape, tflops in speeds.items()]
    page = Opened(scope := stored(tmp_path, *results, kernel("v0", 1)), "leaderboard")
    assert page.answer == (
        "On the H100, the best kernel beats every baseline in 1 of 4 operations, is level in 1 and behind in 2. "
        "It is furthest behind in gemm fp16 4x4x4, at 50% of torch's speed. "
        "No baseline was timed for 1 other operation."
    )
    assert Opened(scope, page.all(Chart)[0].rows["link"][0]).answer == (
        "On the H100, the fastest at gemm fp16 4x4x4 is the baseline torch: 100 TFLOPS, 10% of the peak. "
        "The best kernel, gemm/mine/v0, has 50% of that speed."
    )


def test_kernels_share_their_baselines_and_each_configuration_contends(tmp_path):
    results = (
        kernel("v0", 100, baselines=(*torch(290), Baseline(name="ck", reason="It is not installed."))),
        kernel("v1", 200, baselines=torch(300)),
        kernel("v1", 400, baselines=torch(900), config="fast"),
    )
    page = Opened(stored(tmp_path, *results), GEMM)
    assert ranks(page) == [("v1 (fast)", 1), ("torch", 2), ("v1", 3), ("v0", 4), ("ck", 0)]
    assert page.all(Rows)[0].rows[-1][2].remark == "It is not installed."


def test_other_work_under_a_like_name_is_another_operation(tmp_path):
    scope = stored(tmp_path, kernel("plain", 100), kernel("fused", 200, check_hash="other"))
    assert Opened(scope, "leaderboard").all(Data)[0].rows()["Rank"].tolist() == [1, 1]


@pytest.mark.parametrize(("status", "word"), [("wrong", "wrong result"), ("failed", "failed")])
def test_a_broken_kernel_is_listed_and_never_ranked(tmp_path, status, word):
    broken = kernel("v1", 900, status=status, reason="It is off.", check_hash=None)
    scope = stored(tmp_path, kernel("v0", 100), broken)
    everything, one = Opened(scope, "leaderboard"), Opened(scope, GEMM)
    for page in (everything, one):
        assert (page.blocks[0].tone, page.answer.split()[0]) == ("bad", broken.case)
        assert ranks(page) == [("v0", 1), ("v1", 0)]
    assert [cell.text for cell in everything.all(Rows)[1].rows[0]] == [broken.case, word, "It is off."]
    assert one.all(Chart)[0].rows["text"].tolist() == ["100 (100%)", word]


def test_the_roofline_follows_the_triton_and_the_operation_and_has_labels(tmp_path):
    older = (
        kernel("v0", 100, triton="3.5.1"),
        kernel("v1", 101, triton="3.5.1"),
        kernel("v0", 7, "2x2x2", triton="3.5.1"),
    )
    scope = stored(tmp_path, *older, kernel("v0", 500))

    def points(address):
        rows = Opened(scope, address).all(Chart)[-1].rows.dropna(subset="who")
        return dict(zip(rows["tflops"].round(), rows["label"].where(rows["label_tflops"].notna(), ""), strict=True))

    assert points("leaderboard") == {500: "gemm fp16"}
    assert points("leaderboard?triton=3.5.1") == {101: "gemm fp16", 7: ""}
    assert points(f"{GEMM}&triton=3.5.1") == {101: "v1", 100: "v0"}
    heights = Opened(scope, f"{GEMM}&triton=3.5.1").all(Chart)[-1].rows["label_tflops"]
    assert heights[0] > 1.05 * heights[1]


def test_cases_that_do_not_say_their_work_are_ranked_by_time_and_counted_under_the_roofline(tmp_path):
    scope = stored(tmp_path, result("softmax", 1e-5, checked="gpu"), kernel("v0", 100))
    assert "softmax: 10 \N{MICRO SIGN}s" in Opened(scope, "leaderboard?operation=softmax").answer
    assert any("leaves out 1 point " in each.text for each in Opened(scope, "leaderboard").all(Paragraph))


@pytest.mark.parametrize("targets", [[], ["gfx950"]])
def test_a_card_with_no_timing_leads_to_its_predictions(targets):
    page = Opened(shipped_scope().narrowed({"target": targets}, None, None), "leaderboard")
    assert page.answer.startswith("Nothing was timed" if targets else "On the H")
    (cell,) = (cell for each in page.all(Links) for cell in each.cells if "MI355X" in cell.text)
    assert "On the MI355X" in Opened(shipped_scope(), cell.link).answer


def test_the_shipped_wrong_kernel_is_in_the_answer():
    text = Opened(shipped_scope(), "leaderboard?runner=cloud-H200&triton=3.8.0").answer
    assert text.startswith("conv2d/fp16/b64_32x32_c256_n256_3x3 is wrong under Triton 3.8.0. On the H200")
