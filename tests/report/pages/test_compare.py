"""The Compare page: should I move my pin?"""

import pytest
from msgspec.structs import replace

from flopwatch.compare.rules import Rules
from flopwatch.core.schema import Machine, Samples, Timing
from flopwatch.history import load_history
from flopwatch.report.pages.blocks import Chart, Command, Data, Excerpt, Rows
from flopwatch.report.views.catalogue import whole_scope
from flopwatch.store.folder import Store
from flopwatch.store.side import sides
from flopwatch.store.triage import Triage
from tests.report.pages.visiting import SHIPPED, Opened, scope_in, shipped_scope
from tests.store.samples import H100, prediction, record, result

OLD, NEW = "3.8.0", "3.9.0"
CPU = Machine(name="builder", host="builder")


def timed(case, triton, seconds, **fields):
    """At a clock that the power cap does not hold down, so that the paired rounds decide."""
    timing = Timing(seconds=seconds, interval=(seconds, seconds), paired_seconds=seconds, clock_mhz=1500)
    usual = {"code_hash": str(seconds), "checked": "gpu"}
    return replace(result(case, None, triton, **usual | fields), timing=timing)


def predicted(case, triton, cycles):
    fields = {"code_hash": str(cycles), "checked": "emulator", "predicted": prediction(cycles)}
    return result(case, None, triton, target="gfx950", **fields)


def untimed(case, triton, status, **fields):
    return result(case, None, triton, status, **{"code_hash": status, "checked": "gpu"} | fields)


def store(folder, *results, machine=H100, day=0):
    rounds = [
        Samples(case=r.case, target=r.target, role="kernel", side=r.triton, config=r.config, paired=[r.seconds] * 40)
        for r in results
        if r.timing
    ]
    return Store(folder).add(record(*results, machine=machine, day=day), rounds)


def table(page):
    return page.all(Data)[0].rows()


def rows_titled(page, title):
    return [row for rows in page.all(Rows) if rows.columns[0] == title for row in rows.rows]


def test_each_card_has_its_own_mean_and_measured_and_predicted_stay_apart(tmp_path):
    sizes = {"halved": 2, "same": 1, "also same": 1}
    store(
        tmp_path,
        *(timed(case, t, s) for case in sizes for t, s in ((OLD, 1), (NEW, sizes[case]))),
        timed("lone", OLD, 1),
    )
    store(tmp_path, predicted("gemm", OLD, 1200), predicted("gemm", NEW, 1000), machine=CPU)
    page = Opened(scope_in(tmp_path), "compare")
    assert page.answer == (
        "Check the losers first: moving from Triton 3.8.0 to 3.9.0 breaks nothing. "
        "Overall throughput: -20.6% measured on H100, +20.0% predicted on MI355X. "
        "Of 5 cases, 1 loses, 1 wins and 1 could not be compared."
    )
    assert isinstance(page.blocks[1], Chart)
    assert [row[0].text for row in rows_titled(page, "Card")] == ["H100 (sm90)", "MI355X (gfx950)"]


@pytest.mark.parametrize(
    ("before", "after", "effect", "opening"),
    [
        (untimed("a", OLD, "ok"), untimed("a", NEW, "wrong"), "breaks", "Not yet"),
        (untimed("a", OLD, "ok"), untimed("a", NEW, "unsupported"), "breaks", "Not yet"),
        (untimed("a", OLD, "wrong"), untimed("a", NEW, "ok"), "is mended", "Go ahead"),
        (untimed("a", OLD, "wrong"), untimed("a", NEW, "ok", checked=None), "could not be compared", "Cannot tell"),
        (untimed("a", OLD, "wrong"), untimed("a", NEW, "failed"), "works on neither side", "Cannot tell"),
        (untimed("a", OLD, "ok"), untimed("a", NEW, "ok", code_hash="b"), "could not be compared", "Cannot tell"),
        (timed("a", OLD, 1), timed("a", NEW, 2, marks=("busy",)), "is inconclusive", "Cannot tell"),
        (timed("a", OLD, 2), timed("a", NEW, 1, checked=None), "wins", "Nothing known speaks against it"),
    ],
)
def test_the_advice_follows_from_what_the_move_does(tmp_path, before, after, effect, opening):
    store(tmp_path, before, after)
    page = Opened(scope_in(tmp_path), "compare")
    assert (table(page)["Effect"].tolist(), page.answer.partition(":")[0]) == ([effect], opening)


def test_an_earlier_run_of_both_sides_does_not_hide_a_later_wrong_result(tmp_path):
    store(tmp_path, timed("a", OLD, 1), timed("a", NEW, 1))
    store(tmp_path, untimed("a", NEW, "wrong"), day=1)
    assert "breaks a on H100" in Opened(scope_in(tmp_path), "compare").answer


def test_records_with_predictions_win_over_later_ones_without(tmp_path):
    old, new = predicted("a", OLD, 1000), predicted("a", NEW, 2000)
    for day, results in enumerate([[old], [new], [replace(old, predicted=None), replace(new, predicted=None)]]):
        store(tmp_path, *results, machine=CPU, day=day)
    (row,) = table(Opened(scope_in(tmp_path), "compare")).to_dict("records")
    assert (row["Verdict"], row["Throughput (%)"], row["Predicted (%)"]) == ("suspect", None, -50)


def test_the_projects_floor_decides(tmp_path):
    store(tmp_path, timed("a", OLD, 1), timed("a", NEW, 1.04))
    scopes = (whole_scope(load_history(tmp_path), Triage(tmp_path), floor) for floor in (0.01, 0.1))
    assert [table(Opened(scope, "compare"))["Verdict"][0] for scope in scopes] == ["slower", "unchanged"]


@pytest.mark.parametrize("fate", ["damaged", "missing"])
def test_a_lost_samples_file_is_announced_until_it_is_restored(tmp_path, fate):
    path = store(tmp_path, timed("a", OLD, 1), timed("a", NEW, 2)).with_suffix(".samples.json.gz")
    samples, scope = path.read_bytes(), scope_in(tmp_path)
    path.write_bytes(samples[:20]) if fate == "damaged" else path.unlink()
    page = Opened(scope, "compare")
    assert "1 may have another verdict, because a file is damaged or missing" in page.answer
    assert f"{path} is {fate}." in page.text
    path.write_bytes(samples)
    assert "damaged" not in Opened(scope, "compare").text


def test_two_configurations_and_two_runners_can_be_compared(tmp_path):
    store(tmp_path, timed("a", NEW, 2), timed("a", NEW, 1, config="fast"))
    store(tmp_path, timed("a", NEW, 4), machine=replace(H100, name="other-h100"))
    scope = scope_in(tmp_path)
    configs = Opened(scope, "compare?old_config=base&new_config=fast&case=a on sm90 with fast")
    assert (
        "3.9.0 with base to 3.9.0 with fast, a on H100 wins. Its measured throughput changes by +100.0%"
        in configs.answer
    )
    assert configs.all(Command)[0].text.endswith("--config fast --old-config base")
    runners = Opened(scope, "compare?old_runner=runner-h100&new_runner=other-h100")
    assert "-50.0% measured on H100" in runners.answer
    assert not configs.visit.stale | runners.visit.stale


def test_it_opens_on_the_latest_commits_that_share_a_series(tmp_path):
    (path := tmp_path / "history.csv").write_text("series,commit,seconds\na,c1,1\nb,c2,1\na,c3,2\nc,c4,1\n")
    assert Opened(scope_in(path), "compare").answer.startswith("Moving from commit c1 to c3")


def test_one_run_and_stale_links_say_so(tmp_path):
    store(tmp_path, timed("a", NEW, 1))
    page = Opened(scope_in(tmp_path), "compare?old=1.0&old_runner=gone&new_config=gone")
    assert page.answer == "Both sides are Triton 3.9.0, so there is nothing to compare."
    assert set(page.visit.stale) == {"old", "old_runner", "new_config"}


def test_another_projects_history_keeps_its_units_digits_and_runners(tmp_path):
    lines = ["series,machine,commit,value,unit"]
    for commit, rate, size in (("c1", 1234.567, 80000123), ("c2", 2469.134, 100000123)):
        lines += [f"parse,left,{commit},{rate},ops/s", f"memory,right,{commit},{size},bytes"]
    (path := tmp_path / "history.csv").write_text("\n".join(lines))
    page = Opened(scope_in(path), "compare")
    assert "-20.0% measured on right, +100.0% measured on left" in page.answer
    (loser,), (winner,) = rows_titled(page, "Loser"), rows_titled(page, "Winner")
    assert [cell.text for cell in loser] == ["memory", "80,000,123 bytes", "100,000,123 bytes", "-20.0%"]
    assert [cell.text for cell in winner] == ["parse", "1,234.567 ops/s", "2,469.134 ops/s", "+100.0%"]
    assert table(page).set_index("Benchmark").loc["parse", ["Runner", "New unit"]].tolist() == ["left", "ops/s"]
    assert "parse on left wins" in Opened(scope_in(path), winner[0].link).answer


def test_the_shipped_verdicts_and_causes_are_those_of_the_rules():
    folder = Store(SHIPPED)
    run = next(each for each in folder.records() if each.machine.name == "cloud-H200")
    found = {(s.result.case, s.result.triton): s for s in sides(run, folder.samples(run.id), folder.loop, run.results)}
    pairs = [(found[case, OLD], new) for (case, triton), new in found.items() if triton == NEW]
    rules = Rules(comparisons=sum(old.result.code_hash != new.result.code_hash for old, new in pairs))
    judgements = {each.result.case: each for pair in pairs if (each := rules.judge(*pair))}
    page = Opened(shipped_scope(), f"compare?old={OLD}&new={NEW}&old_runner=cloud-H200")
    assert dict(table(page)[["Case", "Verdict"]].to_numpy()) == {c: j.verdict for c, j in judgements.items()}
    assert all(cause in page.text for each in judgements.values() for cause in each.causes)
    assert "mends conv2d/fp16/b64_32x32_c256_n256_3x3 on H200" in page.answer


def test_every_dot_and_row_opens_its_case():
    page = Opened(shipped_scope(), f"compare?old={OLD}&new={NEW}")
    dots, rows = page.all(Chart)[0].rows.query("group != ''"), rows_titled(page, "Loser")
    assert {row[0].link for row in rows} <= set(dots["link"])
    assert dots["link"].is_unique
    opened = Opened(shipped_scope(), rows[0][0].link)
    assert f"{rows[0][0].text} on MI355X loses" in opened.answer
    assert [each.title.partition(":")[0] for each in opened.all(Excerpt)[:2]] == [OLD, NEW]
