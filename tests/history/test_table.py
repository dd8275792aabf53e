"""The table in the cache: it is the same however it was come by, and never stale."""

import pandas as pd
import pytest

from flopwatch.core import cache
from flopwatch.history import index, load_history
from tests.history.nights import Nights, head


@pytest.fixture
def nights(tmp_path, monkeypatch):
    monkeypatch.setenv("FLOPWATCH_CACHE", str(tmp_path / "cache"))
    nights = Nights(tmp_path / "results")
    for depth, case, cost in ((2, "b", 3), (0, "a", 1), (1, "b", 2)):
        nights.run((head(depth), {"cost": cost}), case=case)
    return nights


def tables():
    return list(cache.root().glob("tables/*/*"))


def test_a_history_is_opened_again_without_its_records_being_read(nights, monkeypatch):
    first = load_history(nights.store.path)
    assert first.points[["case", "rank", "value"]].to_numpy().tolist() == [["b", 1, 2], ["b", 2, 3], ["a", 0, 1]]
    monkeypatch.setattr(index, "_page", None)
    again = load_history(nights.store.path)
    pd.testing.assert_frame_equal(again.points, first.points)
    assert (again.tritons, again.machines) == (first.tritons, first.machines)


def test_a_new_record_replaces_the_table_and_the_old_history_stays_readable(nights):
    old = load_history(nights.store.path)
    nights.run((head(3), {"cost": 4}), case="b")
    old.release()
    new = load_history(nights.store.path)
    assert (old.points["value"].tolist(), new.points["value"].tolist()) == ([2, 3, 1], [2, 3, 4, 1])
    assert len(tables()) == 1


def test_many_pages_give_the_same_table_as_one(nights, monkeypatch):
    whole = load_history(nights.store.path)
    tables()[0].unlink()
    monkeypatch.setattr(index, "PAGE_RECORDS", 1)
    monkeypatch.setattr(index, "COLUMNS_OF_PAGES", 8)
    pd.testing.assert_frame_equal(load_history(nights.store.path).points, whole.points)


@pytest.mark.parametrize("share", [0, 0.01, 0.5, 0.99])
def test_a_table_that_was_cut_short_is_made_again(nights, share):
    whole = load_history(nights.store.path).points.copy()
    (table,) = tables()
    data = table.read_bytes()
    table.unlink()
    table.write_bytes(data[: int(share * len(data))])
    pd.testing.assert_frame_equal(load_history(nights.store.path).points, whole)
    assert table.stat().st_size == len(data)


def test_a_history_opens_where_the_cache_cannot_be_written(nights, monkeypatch):
    whole = load_history(nights.store.path)
    monkeypatch.setenv("FLOPWATCH_CACHE", str(tables()[0] / "below a file"))
    uncached = load_history(nights.store.path)
    uncached.release()
    pd.testing.assert_frame_equal(uncached.points, whole.points)
