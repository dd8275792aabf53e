import json
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from flopwatch.core.errors import UserError
from flopwatch.history import load_history
from flopwatch.history.changes import analyse
from flopwatch.history.changes.detect import detect

REAL_ASV = Path(__file__).parents[3] / "shared/data/asv"
ROWS = [("001", f"{n:04d}", f"{1.5 if n < 20 else 2}{'' if n < 20 else '.0'}0{n % 3}") for n in range(40)]
CLEAN = "series,commit,seconds\n" + "".join(",".join(row) + "\n" for row in ROWS)


def changes(tmp_path, data):
    (tmp_path / "history.csv").write_bytes(data if isinstance(data, bytes) else data.encode())
    return [(c.series, c.at, round(c.change, 2)) for c in analyse(load_history(tmp_path / "history.csv")).changes]


@pytest.mark.parametrize(
    "data",
    [
        CLEAN,
        CLEAN.encode("utf-8-sig"),
        CLEAN.replace(",", "\t").encode("utf-16"),
        CLEAN.replace(",", ";").replace(".", ",").replace("\n", "\r\n"),
        "Nightly times\n\n" + CLEAN.upper().replace(",", ", ") + ",,\n\n",
        "Seconds,note,Commit,Series\n" + "".join(f'{t},"a, b",{c},{s}\n' for s, c, t in ROWS),
        CLEAN.replace("001,0005,1.502", "001,0005,"),
    ],
)
def test_a_csv_reads_alike_however_it_was_saved(tmp_path, data):
    assert changes(tmp_path, data) == [("001", "0020", -0.25)]


@pytest.mark.parametrize(
    ("data", "complaint"),
    [
        ("a,b\n1,2\n", "needs a header with series, commit and seconds"),
        (b"\x00\x01\xff" * 50, "needs a header"),
        (CLEAN + "001,x,fast\n", "line 42: 'fast' is not a time"),
        (CLEAN + "001,x,-1\n", "line 42: '-1' is not a time"),
        (CLEAN + "001,x,1,5\n", "line 42: it has more than the header's 3 cells"),
    ],
)
def test_a_bad_csv_is_refused_with_the_line(tmp_path, data, complaint):
    with pytest.raises(UserError, match=complaint):
        changes(tmp_path, data)


@settings(max_examples=40)
@given(st.integers(10, 190), st.floats(0.1, 2), st.floats(-20, 5), st.integers(0, 99))
def test_a_clear_step_is_found_at_any_place_size_and_scale_despite_an_outlier(at, size, level, seed):
    values = np.random.default_rng(seed).normal(level, 0.01, 200) + size * (np.arange(200) >= at)
    values[(at + 100) % 190 + 3] += 1
    (shift,) = detect(values)
    assert (shift.start, shift.size) == (at, pytest.approx(size, abs=0.02))


def test_asvs_failed_skipped_and_absent_stay_distinct_and_a_new_version_is_no_change(tmp_path):
    (tmp_path / "box").mkdir()
    (tmp_path / "box/machine.json").write_text("{}")
    (tmp_path / "benchmarks.json").write_text('{"version": 2, "mem_use": {"unit": "bytes"}}')
    for n in range(20):
        row = [[1 + n // 10, None, float("nan")], [["1", "2", "3"]], f"version {n // 10}"]
        page = {"version": 2, "commit_hash": f"c{n}", "date": n, "result_columns": ["result", "params", "version"]}
        (tmp_path / f"box/c{n}-env.json").write_text(json.dumps(page | {"results": {"mem_use": row}}))
    (tmp_path / "box/cut-env.json").write_text('{"version": 2, "res')
    history = load_history(tmp_path)
    assert history.latest[["case", "status", "unit"]].values.tolist() == [
        [f"mem_use({n})", status, "bytes"] for n, status in ((1, "ok"), (2, "failed"), (3, "unsupported"))
    ]
    assert analyse(history).changes == []
    assert "cut-env.json is damaged" in history.damaged[0]


@pytest.mark.skipif(not REAL_ASV.exists(), reason="needs other projects' asv results")
@pytest.mark.parametrize(
    ("folder", "series"), [("asv-example-v1", 25), ("flowkit-v1", 456), ("metpy-v2", 128), ("openblas-v2", 564)]
)
def test_real_asv_folders_of_both_formats_open(folder, series):
    history = load_history(REAL_ASV / folder)
    assert len(history.spans) == series
    assert all(change.at in history.commits for change in analyse(history).changes)
