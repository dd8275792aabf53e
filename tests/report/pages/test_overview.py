from flopwatch.history.changes import decide
from flopwatch.report.pages.blocks import Chart, Heading, Rows
from flopwatch.store.folder import Store
from flopwatch.store.triage import Triage
from tests.report.pages.visiting import Opened, scope_in, shipped_scope, stepped, timed
from tests.store.samples import prediction, record, result


def add_night(store, day, *results):
    store.add(record(*results, day=day))


def untimed(triton, cycles):
    return timed("amd", None, triton, target="gfx950", code_hash=str(cycles), predicted=prediction(cycles))


def troubled(folder):
    store, slower = Store(folder), [f"slower{n}" for n in range(12)]
    cases = ("wrong", "failing", "mended", *slower)
    add_night(store, 0, untimed("3.6.0", 1000), *(timed(case, 1.0, "3.6.0") for case in cases))
    add_night(store, 1, result("mended", None, "3.7.1", "wrong", reason="Off by one."))
    add_night(
        store,
        2,
        untimed("3.8.0", 4000),
        result("wrong", None, "3.8.0", "wrong", reason="A race."),
        result("failing", None, "3.8.0", "failed", reason="A crash."),
        timed("mended", 1.0, "3.8.0"),
        *(stepped(case, 1.1 + n / 100, "3.8.0", 1.0) for n, case in enumerate(slower)),
    )
    return scope_in(folder)


def test_the_worst_comes_first_and_a_prediction_after_any_measured_loss(tmp_path):
    page = Opened(troubled(tmp_path), "overview")
    assert page.answer == (
        "1 series is wrong: wrong on H100 since Triton 3.8.0. 1 series is failing: failing on H100 since Triton 3.8.0. "
        "12 measured losses are open, at worst -17.4% in slower11 on H100 since Triton 3.8.0. "
        "1 predicted loss is open: -75.0% in amd on MI355X since Triton 3.8.0. 1 runner is silent."
    )
    anchors = [heading.anchor for heading in page.all(Heading) if heading.anchor]
    assert anchors == ["wrong", "failing", "measured", "predicted", "runners", "ever-wrong"]
    assert page.all(Chart)[0].rows["kind"].tolist() == ["broken"] * 2 + ["measured"] * 4 + ["predicted"]
    assert [len(rows.rows) for rows in page.all(Rows)[:4]] == [1, 1, 12, 1]


def test_what_was_wrong_once_is_listed_with_its_reason(tmp_path):
    text = Opened(troubled(tmp_path), "overview").text
    assert "mended on H100 3.7.1 mended at 3.8.0 Off by one." in text
    assert "wrong on H100 3.8.0 wrong A race." in text


def test_an_accepted_finding_leaves_the_answer_but_not_the_page(tmp_path):
    scope = troubled(tmp_path)
    wrong = next(notice for notice in scope.report.broken if notice.kind == "wrong")
    decide(Triage(tmp_path), scope.history, "accept", wrong.series, wrong.at, "Known.", [wrong])
    page = Opened(scope_in(tmp_path), "overview")
    assert ("is wrong" in page.answer, "Findings that were accepted (1)" in page.text) == (False, True)
    assert "A race. Known." in page.text


def test_what_was_not_checked_is_counted_in_the_answer(tmp_path):
    add_night(Store(tmp_path), 0, timed("a", 1.0, "3.6.0", checked=None), timed("b", 1.0, "3.6.0"))
    page = Opened(scope_in(tmp_path), "overview")
    assert page.answer.startswith("Nothing is wrong or failing. No loss is open. 1 series was not checked.")
    assert page.all(Chart)[0].rows["text"].tolist() == ["2 series, 2 timed"]


def test_the_map_and_the_lists_give_one_figure_for_a_finding():
    tables = Opened(shipped_scope(), "overview").all(Rows)
    (heat_map,) = (rows for rows in tables if rows.is_heat_map)
    mapped = {cell.link: cell.text for row in heat_map.rows for cell in row[1:]}
    listed = [row for rows in tables[:2] for row in rows.rows]
    assert len(listed) > 20
    assert [series.text for series, finding, *_ in listed if mapped[series.link] not in finding.text] == []


def test_every_mark_leads_to_its_finding():
    scope = shipped_scope()
    for mark in Opened(scope, "overview").all(Chart)[0].rows.itertuples():
        size = next(word for word in mark.text.split() if word.endswith("%"))
        detail = Opened(scope, mark.link)
        assert (detail.visit.stale, size in detail.text.partition("At Triton")[2]) == ({}, True)


def test_the_command_line_counts_what_is_wrong_or_suspect_beside_the_losses(flopwatch, tmp_path):
    troubled(tmp_path)
    Triage(tmp_path).add("accept", "failing", "3.8.0", "Known.")
    printed = " ".join(flopwatch("changes", "--results", tmp_path, "--all").out.split())
    assert "Open losses: 12, in 16 series. Also open: 1 suspect, 1 wrong." in printed
    assert "A crash. It was accepted. Known." in printed
