import errno
import gzip
import json
import os
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from flopwatch.asv.view import refresh_view
from flopwatch.core.errors import UserError
from flopwatch.core.files import digest
from flopwatch.store import folder
from flopwatch.store.folder import Store
from tests.store.samples import H100, add, record, result, samples_of
from tests.tritons.fakes import git


@pytest.fixture
def store(tmp_path):
    return Store(tmp_path / "results")


def test_a_record_reads_back_with_its_samples_and_loops(store):
    made = record(result("a"), result("b"))
    path = store.add(made, samples_of(made), ["v_mfma\n"])
    assert list(store.records()) == [made]
    assert store.samples(made.id) == samples_of(made)
    assert store.loop(digest(b"v_mfma\n")) == "v_mfma\n"
    assert [json.loads(line.rstrip(","))["case"] for line in path.read_text().splitlines()[1:-1]] == ["a", "b"]


@settings(max_examples=40, derandomize=True, deadline=None)
@given(st.text() | st.sampled_from(["..", "../../x", "/x", ".", "x" * 999]))
def test_any_name_reads_back_and_stays_inside_the_folder(tmp_path_factory, name):
    outer = tmp_path_factory.mktemp("outer")
    store = Store(outer / "a" / "results")
    made = record(result(name, triton=name, config=name), machine=replace(H100, name=name, gpu=name))
    assert store.add(made).parent.parent == store.path / "records"
    refresh_view(store)
    assert list(store.records()) == [made]
    assert all(path.is_relative_to(store.path) for path in outer.rglob("*") if path.is_file())
    assert (store.samples(name), store.loop(name)) == ([], None)


def test_records_come_in_time_order_over_all_machines(store):
    for day, name in [(2, "a"), (0, "b"), (1, "a"), (3, "b")]:
        add(store, day=day, machine=replace(H100, name=name))
    assert [found.time.day for found in store.records()] == [1, 2, 3, 4]
    assert [found.time.day for found in store.records(newest_first=True)] == [4, 3, 2, 1]


def test_a_record_is_never_replaced(store):
    made = record()
    assert store.add(made) == store.add(made)
    with pytest.raises(UserError, match="never replaced"):
        store.add(replace(made, suite="other"), samples_of(made))
    assert (list(store.records()), store.samples(made.id)) == ([made], [])


def test_what_could_not_be_read_back_is_refused(store):
    for bad in (record(result(seconds=float("nan"))), replace(record(), id="../x")):
        with pytest.raises(UserError):
            store.add(bad)
    assert store.record_files() == []


def test_runners_of_one_name_merge_in_git(tmp_path):
    git(tmp_path, "init", "-q", "-b", "main")
    git(tmp_path, "commit", "-qm", "start", "--allow-empty")
    store = Store(tmp_path / "results")
    for branch, seconds in [("one", 1.0), ("two", 2.0)]:
        git(tmp_path, "checkout", "-qb", branch, "main")
        made = record(result(seconds=seconds))
        store.add(made, samples_of(made), ["the same loop"])
        refresh_view(store)
        git(tmp_path, "add", "-A")
        git(tmp_path, "commit", "-qm", branch)
    git(tmp_path, "merge", "-qm", "merge", "one")
    assert {found.results[0].seconds for found in store.records()} == {1.0, 2.0}


def test_eight_writers_lose_nothing(store):
    def write(number):
        add(Store(store.path), result(f"gemm/k/fp16/{number}"))
        refresh_view(Store(store.path))

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(write, range(16)))
    assert len(list(store.records())) == 16
    page = json.loads(next(store.path.glob("asv/*/*-base.json")).read_text())
    assert page["results"]["gemm.k.track_seconds"][0] == [1.0] * 16


@pytest.mark.parametrize("writes", range(4))
def test_a_full_disk_leaves_no_part_of_a_record(store, monkeypatch, writes):
    left = iter(range(writes))

    def fsync(_):
        if next(left, None) is None:
            raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", fsync)
    made = record()
    with pytest.raises(UserError, match="No space left"):
        store.add(made, samples_of(made), ["loop"])
    assert store.record_files() == list(store.path.rglob("*.tmp")) == []


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda data: data[:-20], "damaged"),
        (lambda data: b"", "damaged"),
        (lambda data: b"[1, 2]", "not flopwatch's"),
        (lambda data: data.replace(b"gemm", b"\xff"), "damaged"),
        (lambda data: b'{"x":' + b"[" * 100_000, "damaged"),
        (lambda data: b'{"format": 2, "results": "new"}', "format 2.*upgrade"),
        (lambda data: data + b" " * folder.MAX_RECORD_BYTES, "limit of 64 MiB"),
    ],
)
def test_a_bad_file_is_named_once_and_the_rest_are_read(store, caplog, spoil, message):
    bad, good = add(store), add(store, day=1)
    bad.write_bytes(spoil(bad.read_bytes()))
    assert list(store.records()) == list(store.records()) == [store.read(good)]
    assert list(store.damaged) == [bad]
    assert caplog.text.count(str(bad)) == 1
    with pytest.raises(UserError, match=message):
        store.read(bad)


def test_a_record_that_was_resaved_or_copied_reads_as_before(store):
    path = add(store)
    before = store.read(path)
    text = json.dumps(json.loads(path.read_text()) | {"a_later_field": 1}, indent=2)
    path.write_text(text, encoding="utf-8-sig", newline="\r\n")
    shutil.copy(path, path.with_name("copy.json"))
    assert list(store.records()) == [before]


@pytest.mark.parametrize("spoil", [lambda data: data[:-9], lambda data: gzip.compress(bytes(1 << 20)) * 10_000])
def test_truncated_samples_and_gzip_bombs_cost_only_the_samples(store, spoil):
    path = add(store)
    packed = next(path.parent.glob("*.gz"))
    packed.write_bytes(spoil(packed.read_bytes()))
    assert store.samples(store.read(path).id) == []
    assert list(store.damaged) == [packed]


@pytest.mark.parametrize("name", ["records/runner-h100", "loops", "asv", ".asv-state"])
def test_links_do_not_lead_a_write_outside(store, tmp_path, name):
    (outside := tmp_path / "outside").mkdir()
    (store.path / name).parent.mkdir(parents=True)
    (store.path / name).symlink_to(outside)
    with pytest.raises(UserError, match="leads out"):
        store.add(record(), [], ["loop"])
        refresh_view(store)
    assert not list(outside.iterdir())


def test_a_pipe_does_not_hang_the_reader(store):
    os.mkfifo(add(store).with_name("pipe.json"))
    assert len(list(store.records())) == len(store.damaged) == 1


def test_a_folder_for_real_gpus_refuses_a_stand_in(store):
    add(store)
    (store.path / folder.REAL_ONLY).touch()
    with pytest.raises(UserError, match="stand-in"):
        add(store, machine=replace(H100, stand_in=True))
    assert len(store.record_files()) == 1
