from pathlib import Path

import pytest

from flopwatch.history import load_history

REAL = Path(__file__).parents[4] / "shared/data/histories"


@pytest.mark.skipif(not REAL.exists(), reason="needs other projects' histories")
@pytest.mark.parametrize(
    ("folder", "series", "points", "rates"),
    [
        ("action/examples", 28, 4150, 5),
        ("action/canoto", 78, 156, 0),
        ("action/congee", 4, 707, 4),
        ("pytest/own-tests", 1, 30, 0),
        ("pytest/lagom", 11, 11, 0),
        ("google/bpfilter", 10, 894, 0),
        ("google/kokkos", 20, 1180, 0),
        ("csv/liger", 2448, 2448, 0),
        ("csv/szal", 14, 112, 0),
        ("made/google-csv", 5, 50, 0),
        ("made/perf_report", 8, 80, 4),
        ("made/tritonbench-csv", 6, 60, 0),
        ("made/tritonbench-json", 6, 60, 0),
    ],
)
def test_real_files_are_read_whole(folder, series, points, rates):
    history = load_history(REAL / folder)
    assert (len(history.spans), len(history.points), len(history.rates)) == (series, points, rates)
    assert history.damaged == []
