"""Predictions in a history, and in the dashboard's tables."""

from flopwatch.core.schema import Machine
from flopwatch.history import load_history
from flopwatch.report.views.catalogue import whole_scope
from flopwatch.report.views.timeline import Timeline
from flopwatch.store.folder import Store
from flopwatch.store.triage import Triage
from tests.store.samples import prediction, record, result

CPU, MI355 = Machine(name="cpu", host="cpu"), Machine(name="mi355", host="mi355", target="gfx950")
CASE = "gemm/intra_wave/a16w16/v9_beyond_hotloop/fp16/4096x4096x8192"


def point(triton, code, cycles=None, model="1", **fields):
    predicted = cycles and prediction(cycles, model=model, mfma_efficiency=0.5)
    return result(CASE, None, triton, target="gfx950", code_hash=code, predicted=predicted, **fields)


def scope_of(folder, *points):
    for day, each in enumerate(points):
        Store(folder).add(record(each, day=day, machine=MI355 if each.timing else CPU))
    return whole_scope(load_history(folder), Triage(folder), 0.01)


def test_a_predicted_loss_is_noticed_at_its_triton_even_among_older_records(tmp_path):
    older = point("3.8.0", "a"), point("3.9.0", "b"), point("3.8.0", "a", 9000, model="0")
    report = scope_of(tmp_path, *older, point("3.8.0", "a", 1000), point("3.9.0", "b", 2000)).report
    (notice,) = report.notices
    assert (notice.kind, notice.at, report.changes) == ("suspect", "3.9.0", [])
    assert "The predicted change of throughput is -" in notice.text
    assert "not the compiler" not in notice.text


def test_a_predicted_loss_under_one_triton_is_not_blamed_on_it(tmp_path):
    (notice,) = scope_of(tmp_path, point("3.9.0", "a", 1000), point("3.9.0", "b", 2000)).report.notices
    assert (notice.kind, notice.at) == ("suspect", "3.9.0")
    assert notice.text.startswith("The kernel changed, not the compiler.")


def test_refitting_is_no_change_and_breaks_the_line(tmp_path):
    refitted = point("3.8.0", "a", 3000, model="2"), point("3.9.0", "a", 3000, model="2")
    scope = scope_of(tmp_path, point("3.6.0", "x", 1000), point("3.7.1", "y", 1000), *refitted)
    assert (scope.report.changes, scope.report.notices) == ([], [])
    timeline = Timeline(scope, scope.series.index[0])
    table = timeline.table(metric := timeline.metrics()[0])
    assert timeline.title(metric) == "Predicted cycles of one call"
    assert table[["model", "event"]].to_numpy().tolist() == [["1", ""], ["1", ""], ["2", "model changed"], ["2", ""]]
