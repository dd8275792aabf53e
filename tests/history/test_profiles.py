from msgspec.structs import replace

from flopwatch.core.schema import StoredProfile
from flopwatch.history import load_history
from flopwatch.history.changes import analyse
from flopwatch.report.views.catalogue import whole_scope
from flopwatch.report.views.timeline import Timeline
from flopwatch.store.folder import Store
from flopwatch.store.triage import Triage
from tests.store.samples import CASE, add, record, result


def add_profile(store, day, code_hash, hit_rate):
    fields = {"case": CASE, "target": "sm90", "triton": "3.9.0", "kernel": "gemm", "profiler": "ncu", "counters": {}}
    profile = StoredProfile(**fields, code_hash=code_hash, metrics={"l2_hit_rate": hit_rate})
    store.add(replace(record(day=day), results=(), profiles=(profile,)))


def test_counters_are_charted_at_the_points_of_their_code_and_change_nothing_else(tmp_path):
    store = Store(tmp_path)
    for day, code in enumerate("aabb"):
        add(store, result(triton=f"3.{day}.0", code_hash=code), day=day)
    before = analyse(load_history(tmp_path))
    for day, code, hit_rate in ((50, "b", 0.25), (51, "b", 0.5), (52, "never timed", 0.75)):
        add_profile(store, day, code, hit_rate)

    history = load_history(tmp_path)
    assert analyse(history) == before
    timeline = Timeline(whole_scope(history, Triage(tmp_path), 0.01), *history.spans)
    assert timeline.table("l2_hit_rate")["y"].to_dict() == {2: 50, 3: 50}
    assert [name in timeline.metrics() for name in ("l2_hit_rate", "bank_conflicts")] == [True, False]


def test_a_folder_of_profiles_alone_is_an_empty_history(tmp_path):
    add_profile(Store(tmp_path), 0, "a", 0.5)
    assert load_history(tmp_path).points.empty
