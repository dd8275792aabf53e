import math
import shutil

import pytest
from asv.results import iter_results
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from flopwatch.asv.view import refresh_view
from flopwatch.core.schema import Machine
from flopwatch.store.folder import Store
from tests.store.samples import CASE, H100, add, result

BENCHMARK = "gemm.mine.track_seconds"


@pytest.fixture
def store(tmp_path):
    return Store(tmp_path)


def as_asv_reads(store):
    refresh_view(store)
    return list(iter_results(str(store.path / "asv")))


def values(page):
    params = page.get_result_params(BENCHMARK)
    return dict(zip(params[0], page.get_result_value(BENCHMARK, params), strict=True))


def files(store):
    return {path.relative_to(store.path): path.read_bytes() for path in store.path.glob("asv/**/*") if path.is_file()}


def test_asv_reads_seconds_with_their_statistics_and_samples(store):
    add(store, result(seconds=2.0))
    (page,) = as_asv_reads(store)
    params = [[repr(CASE)]]
    assert page.get_result_value(BENCHMARK, params) == [2.0]
    assert page.get_result_samples(BENCHMARK, params) == [[1.0, 1.5, 2.0, 2.5, 3.0]]
    stats = {"ci_99_a": 1.8, "ci_99_b": 2.2, "q_25": 1.5, "q_75": 2.5, "number": 1, "repeat": 5}
    assert page.get_result_stats(BENCHMARK, params) == [stats]


def test_failed_skipped_and_not_run_stay_distinct(store):
    statuses = [result(f"gemm/mine/x/{status}", None, status=status) for status in ("ok", "failed", "unsupported")]
    add(store, *statuses, result("gemm/mine/x/wrong", 1.0, status="wrong"))
    found = values(as_asv_reads(store)[0])
    assert math.isnan(found.pop("'gemm/mine/x/unsupported'"))
    assert found == {"'gemm/mine/x/failed'": None, "'gemm/mine/x/wrong'": None}


def test_the_latest_result_of_each_case_wins(store):
    add(store, result(seconds=3.0), day=2)
    add(store, result(seconds=1.0), result("gemm/mine/fp8/1", 2.0), day=1)
    assert values(as_asv_reads(store)[0]) == {repr(CASE): 3.0, "'gemm/mine/fp8/1'": 2.0}


def test_gpus_configurations_and_stand_ins_are_kept_apart(store):
    add(store, result(), result(config="no-pipelining"), result(target="gfx950", status="failed", config="other"))
    add(store, machine=replace(H100, gpu="NVIDIA H200"))
    add(store, machine=replace(H100, stand_in=True))
    add(store, result(status="failed"), machine=Machine(name="laptop", host="laptop"))
    assert sorted((page.params["machine"], page.env_name) for page in as_asv_reads(store)) == [
        ("runner-h100", "base"),
        ("runner-h100", "no-pipelining"),
        ("runner-h100-nvidia-h200", "base"),
        ("runner-h100-stand-in", "base"),
    ]


RESULTS = st.builds(
    result,
    case=st.sampled_from(["a/k/x/1", "a/k/x/2", "b"]),
    seconds=st.sampled_from([None, 1.0, 2.0]),
    triton=st.sampled_from(["3.5.1", "3.6.0"]),
    status=st.sampled_from(["ok", "ok", "failed", "unsupported"]),
)
MACHINES = st.sampled_from([H100, replace(H100, name="other")])
ADDITIONS = st.tuples(st.lists(RESULTS, min_size=1, max_size=3), st.integers(0, 3), MACHINES)


@settings(max_examples=40, derandomize=True, deadline=None)
@given(st.lists(ADDITIONS | st.none(), min_size=1, max_size=7))
def test_the_view_depends_on_the_records_alone(tmp_path_factory, steps):
    store, fresh = Store(tmp_path_factory.mktemp("steps")), Store(tmp_path_factory.mktemp("fresh"))
    add(store, result("b", None))
    for step in steps:
        if step:
            add(store, *step[0], day=step[1], machine=step[2])
        elif paths := store.record_files():
            paths[-1].unlink()
        refresh_view(store)
    shutil.copytree(store.path / "records", fresh.path / "records")
    refresh_view(fresh)
    assert files(store) == files(fresh)


def test_one_more_record_costs_the_same_however_long_the_history(store, monkeypatch):
    for day in range(30):
        add(store, result(triton=f"3.{day % 3}.0"), day=day)
    refresh_view(store)
    inodes = {path: path.stat().st_ino for path in store.path.glob("asv/**/*.json")}
    add(store, result(seconds=2.0, triton="3.0.0"), day=30)
    read, original = [], store.read
    monkeypatch.setattr(store, "read", lambda path: read.append(path) or original(path))
    refresh_view(store)
    assert len(read) == 2
    assert sum(path.stat().st_ino != inode for path, inode in inodes.items()) == 1


@pytest.mark.parametrize(
    "victim", ["asv/*/*-base.json", "asv/*/machine.json", "asv/benchmarks.json", ".asv-state/index"]
)
def test_a_damaged_view_is_mended(store, victim):
    add(store)
    refresh_view(store)
    before = files(store)
    next(store.path.glob(victim)).write_text("{")
    refresh_view(store)
    assert files(store) == before


def test_an_index_from_elsewhere_cannot_remove_records(store):
    path = add(store)
    refresh_view(store)
    page = f'"../{path.relative_to(store.path)}": {{"triton": "x"}}'
    for seen in ('{"gone": null}', "{}"):
        (store.path / ".asv-state/index").write_text(f'{{"seen": {seen}, "pages": {{{page}}}}}')
        refresh_view(store)
        assert list(store.records())
