import shlex

import pytest
from msgspec.structs import replace

from flopwatch.core.schema import Signals, Timing, TritonInfo
from flopwatch.report.pages.blocks import Chart, Command, Triaging
from flopwatch.report.views.links import history_link
from flopwatch.report.views.timeline import Timeline
from flopwatch.store.folder import Store
from tests.report.pages.visiting import Opened, scope_in, shipped_scope, stepped, timed
from tests.store.samples import prediction, record, result

SERIES = "k [sm90, runner-h100]"


def history_of(folder, *results):
    for day, each in enumerate(results):
        Store(folder).add(record(each, day=day))
    return scope_in(folder)


def test_every_label_of_the_shipped_history_agrees_with_its_line():
    scope, labels = shipped_scope(), 0
    for series in sorted({change.series for change in scope.report.changes})[::4]:
        timeline = Timeline(scope, series)
        for metric in ("tflops", "ratio", "value", "joules", "clock_mhz"):
            table = timeline.table(metric)
            for change in (change for change in timeline.changes if table["step"].get(change.rows[1])):
                before, after = table.loc[list(change.rows), "y"]
                label = float(table.at[change.rows[1], "step"].partition("%")[0])
                assert (label, label > 0) == (pytest.approx(100 * (after / before - 1), abs=1.05), after > before)
                labels += 1
    assert labels > 50


def test_where_the_machine_moved_the_line_the_label_follows_the_line_and_the_text_the_code(tmp_path):
    faster_machine = replace(stepped("k", 0.9, "3.7.1", 0.75).vs_last_run, code_hash="1.0")
    scope = history_of(tmp_path, timed("k", 1.0, "3.6.0"), timed("k", 0.9, "3.7.1", vs_last_run=faster_machine))
    page = Opened(scope, "history")
    assert page.all(Chart)[0].rows[["step", "event"]].iloc[-1].tolist() == ["+11.1%", "machine moved the line"]
    assert "It lost 16.7% in throughput at Triton 3.7.1" in page.answer


def test_a_gain_is_not_drawn_as_a_loss_and_offers_neither_triage_nor_a_bisection(tmp_path):
    scope = history_of(
        tmp_path, timed("k", 1.0, "3.6.0"), stepped("k", 0.8, "3.7.1", 1.0), stepped("k", 1.0, "3.8.0", 0.8)
    )
    gain, loss = (Opened(scope, history_link(SERIES, at)) for at in ("3.7.1", "3.8.0"))
    assert [len(page.all(Triaging)) for page in (gain, loss)] == [0, 1]
    assert [page.all(Command)[0].text.split()[1] for page in (gain, loss)] == ["compare", "bisect"]
    for metric, labels in (("tflops", ["+25.0%", "-20.0%"]), ("value", ["-20.0%", "+25.0%"])):
        rows = Opened(scope, history_link(SERIES, metric=metric)).all(Chart)[0].rows[1:]
        assert (rows["step"].tolist(), rows["is_worse"].tolist()) == (labels, [False, True])


def test_energy_clock_compile_time_and_predictions_can_be_charted_with_labels_of_their_own(tmp_path):
    def point(made, size):
        timing = replace(made.timing, joules=size, clock_mhz=2000 / size)
        signals = Signals(registers=100 * size, spills=0, shared_bytes=0)
        return replace(
            made, timing=timing, signals=signals, predicted=prediction(size), metrics={"compile_seconds": size}
        )

    scope = history_of(tmp_path, point(timed("k", 1.0, "3.6.0"), 1), point(stepped("k", 1.1, "3.7.1", 1.0), 2))
    labels = dict.fromkeys(("joules", "compile_seconds", "registers", "predicted_cycles"), "+100.0%")
    for metric, label in (labels | {"clock_mhz": "-50.0%"}).items():
        page = Opened(scope, history_link(SERIES, metric=metric))
        assert (page.visit.stale, *page.all(Chart)[0].rows[["step", "is_worse"]].iloc[-1]) == ({}, label, True)


def test_a_wrong_kernel_says_why_and_how_to_bisect_it_at_any_of_its_points(tmp_path):
    wrong = [result("k", None, triton, "wrong", reason="A race.") for triton in ("3.7.1", "3.8.0")]
    scope = history_of(tmp_path, timed("k", 1.0, "3.6.0"), *wrong)
    for at in (None, "3.7.1", "3.8.0"):
        page = Opened(scope, history_link(SERIES, at))
        assert page.answer == "k is wrong under Triton 3.8.0. It has been wrong since Triton 3.7.1."
        assert ("A race." in page.text, len(page.all(Triaging))) == (True, 1)
        assert page.all(Command)[0].text == "flopwatch bisect --good 3.6.0 --bad 3.7.1 -k k --target sm90"


def test_a_bisection_between_commits_names_their_repository(tmp_path):
    for day, made in enumerate([timed("k", 1.0, "a" * 40), stepped("k", 2.0, "b" * 40, 1.0)]):
        url = f"https://example.org/our/triton/commit/{made.triton}"
        triton = TritonInfo(id=made.triton, name=made.triton, kind="commit", version="3.9.0", depth=day, url=url)
        Store(tmp_path).add(replace(record(made, day=day), tritons=(triton,)))
    (command,) = Opened(scope_in(tmp_path), "history").all(Command)
    assert shlex.split(command.text)[-2:] == ["--triton-repo", "https://example.org/our/triton"]


def test_under_a_pin_each_run_has_its_place_and_each_loss_its_link(tmp_path):
    runs = [timed("k", 1.0, "3.6.0"), stepped("k", 1.25, "3.6.0", 1.0), stepped("k", 2.5, "3.6.0", 1.25)]
    scope = history_of(tmp_path, *runs)
    rows = Opened(scope, "history").all(Chart)[0].rows
    assert rows["position"].tolist() == [0, 1, 2]
    told = [Opened(scope, link).all(Triaging)[0].finding.size for link in rows["link"][1:]]
    assert told == ["-20.0%", "-50.0%"]


def test_a_release_beside_the_followed_line_is_not_joined_to_it_or_taken_for_today(tmp_path):
    for day, (name, kind, seconds) in enumerate(
        [("a" * 40, "commit", 1), ("3.9.1", "release", 2), ("b" * 40, "commit", 1)]
    ):
        role = "head" if kind == "commit" else "beside"
        triton = TritonInfo(
            id=name, name=name, kind=kind, version="3.9.1" if day == 1 else "3.9.0", depth=day, role=role
        )
        made = replace(timed("k", seconds, name), timing=Timing(seconds=seconds, paired_seconds=seconds))
        Store(tmp_path).add(replace(record(made, day=day), tritons=(triton,)))
    page = Opened(scope_in(tmp_path), "history")
    assert page.answer.startswith("k runs at 100 TFLOPS under Triton bbbbbbbbbb.")
    assert page.all(Chart)[0].rows.query("trace != 'followed'")["version"].tolist() == ["3.9.1"]


@pytest.mark.parametrize("part", ["series", "at", "metric"])
def test_a_link_to_what_is_gone_says_so(part):
    assert list(Opened(shipped_scope(), f"history?{part}=gone").visit.stale) == [part]


def test_in_a_long_history_a_label_goes_by_the_levels_and_not_by_two_noisy_dots(tmp_path):
    slower = stepped("k", 1.25, "3.6.0", 1.0)
    noisy = replace(slower, timing=replace(slower.timing, seconds=1.2))
    scope = history_of(tmp_path, *[timed("k", 1.0, "3.6.0")] * 160, noisy, *[timed("k", 1.25, "3.6.0")] * 20)
    (change,) = scope.report.changes
    rows = Opened(scope, "history").all(Chart)[0].rows
    drawn = 100 * (rows["y"].iloc[-1] / rows["y"].iloc[0] - 1)
    assert float(rows["step"][change.rows[1]][:-1]) == pytest.approx(drawn, abs=1)
    assert 50 < rows["link"].count() < len(rows)
