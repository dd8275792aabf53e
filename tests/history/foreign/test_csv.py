import csv
import io
import math
from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from flopwatch.core.errors import UserError, log
from flopwatch.history import load_history
from tests.history.foreign.samples import RUNS, changes, commit, day, latest, ms, tflops, write

LOSS = [("gemm", commit(6), -0.2)]


@pytest.fixture
def sheet(tmp_path):
    def make(header, *rows, runs=RUNS):
        return write(tmp_path / "h.csv", "\n".join([header, *(row(n) for n in runs for row in rows), ""]))

    return make


@pytest.fixture
def warnings(monkeypatch):
    said = []
    monkeypatch.setattr(log, "warning", lambda text, *values: said.append(text % values))
    return said


@pytest.mark.parametrize(
    ("header", "cells", "figure"),
    [
        ("kernel,sha,time (ms)", lambda n: ms(n), (0.00125, "seconds")),
        ("Benchmark,Git Commit,latency_us", lambda n: 1000 * ms(n), (0.00125, "seconds")),
        ("case,revision,TFLOPS", tflops, (878, "TFLOPS")),
        ("kernel,commit,tflops", lambda n: f'"{tflops(n):,.0f}"', (878, "TFLOPS")),
        ("name,commit,steps/s", tflops, (878, "steps/s")),
        ("test,commit,value,unit", lambda n: f"{tflops(n)},GB/s", (878, "GB/s")),
        ("test,commit,metric,value", lambda n: f"tflops,{tflops(n)}", (878, "TFLOPS")),
        ("op,commit,result", lambda n: f"{ms(n)} ms" if n % 2 else f"{1000 * ms(n)}us", (0.00125, "seconds")),
        (
            "op,commit,value,unit",
            lambda n: f"{tflops(n)},TFLOPS" if n % 2 else f"{1e3 * tflops(n)},GFLOPS",
            (878, "TFLOPS"),
        ),
        ("op,commit,ms", lambda n: f"{ms(n)} \N{PLUS-MINUS SIGN} 0.01", (0.00125, "seconds")),
        (
            "op,commit,min_ms,mean_ms,median_ms,std_ms,tflops",
            lambda n: f"1,9,{ms(n)},0,{tflops(n)}",
            (0.00125, "seconds"),
        ),
        ("op,commit,score (higher is better)", tflops, (878, "score (higher is better)")),
        ("op,commit,latency", ms, (1.25, "latency")),
        ("op,commit,time\n,,ms", ms, (0.00125, "seconds")),
        ("Nightly, in TFLOPS\nop,commit,value", tflops, (878, "TFLOPS")),
        ("series,commit,seconds,tflops,config", lambda n: f"{ms(n)},7,tile{n // 6}", (1.25, "seconds")),
    ],
)
def test_columns_go_by_their_usual_names_and_units(sheet, header, cells, figure):
    path = sheet(header, lambda n: f"gemm,{commit(n)},{cells(n)}")
    ((name, found),) = latest(path).items()
    assert (name.removesuffix("(metric=tflops)"), found) == ("gemm", figure)
    assert changes(path) == [(name, commit(6), -0.2)]


@pytest.mark.parametrize(
    "spelling",
    ["%Y-%m-%d", "%Y/%m/%d", "%d.%m.%Y", "%m/%d/%Y", "%d/%m/%Y %H:%M", "%d %b %Y", '"%B %d, %Y"', "%Y%m%d", "%s", "%c"],
)
def test_dates_set_the_order_however_they_are_spelt(sheet, spelling):
    def row(n):
        return f"gemm,{commit(n)},{ms(n)},{datetime.fromisoformat(f'{day(n)}T12:00').strftime(spelling)}"

    path = sheet("series,commit,seconds,date", row, runs=[5 * n % 12 for n in RUNS])
    assert changes(path) == LOSS
    assert f"{datetime.fromtimestamp(load_history(path).points['time'].max() + 6 * 3600, UTC):%F}" == day(11)


@pytest.mark.parametrize(
    ("header", "run", "at"),
    [
        ("commit", day, day(6)),
        ("date,commit", lambda n: f"{day(n // 4)},{commit(n)}", commit(6)),
        ("date,time", lambda n: f"{day(0)},{n + 5}:30", f"{day(0)} 11:30"),
        ("date", lambda n: 46091 + n, "46097"),
        ("time", lambda n: 1770000000 + n, "1770000006"),
        ("triton", lambda n: f"3.{n}.0", "3.6.0"),
        ("build", lambda n: 95 + n, "101"),
    ],
)
def test_newest_first_reads_like_oldest_first(sheet, header, run, at):
    path = sheet(f"series,{header},seconds", lambda n: f"gemm,{run(n)},{ms(n)}", runs=RUNS[::-1])
    assert changes(path) == [("gemm", at, -0.2)]


def test_dates_that_read_two_ways_get_a_warning_or_a_refusal(sheet, warnings):
    def row(n):
        return f"gemm,{commit(n)},{ms(n)},{n + 1}/3/2026"

    assert changes(sheet("series,commit,seconds,date", row)) == LOSS
    assert "read as day, month, year" in warnings[0]
    with pytest.raises(
        UserError, match=r"line 2: '3/3/2026' may have its day or its month first\. Write dates as 2026"
    ):
        load_history(sheet("series,commit,seconds,date", row, runs=[2, 0, 1]))


@pytest.mark.parametrize(
    ("column", "values", "name"),
    [
        ("machine", "ab", "gemm [b]"),
        ("GPU", ("H100", "MI300X"), "gemm [MI300X]"),
        ("shape", ("1x1", "8x8"), "gemm(shape=8x8)"),
        ("num_warps", (4, 8), "gemm(num_warps=8)"),
        ("triton_version", ("3.5.1", "main"), "gemm(triton_version=main)"),
    ],
)
def test_machines_and_parameters_split_series(sheet, column, values, name):
    rows = (lambda n: f"gemm,{commit(n)},{values[0]},2", lambda n: f"gemm,{commit(n)},{values[1]},{ms(n)}")
    assert changes(sheet(f"kernel,commit,{column},ms", *rows)) == [(name, commit(6), -0.2)]


def test_throwaway_hosts_notes_and_repetitions_split_nothing(sheet):
    rows = [
        lambda n, trial=trial: f"gemm,{commit(n)},ci-{n},{trial},{60 + (n + trial) % 5},{ms(n)}" for trial in (1, 2)
    ]
    assert changes(sheet("kernel,commit,runner,trial,celsius,ms", *rows)) == LOSS


def test_rows_with_their_own_times_of_day_are_one_nights(sheet):
    rows = (lambda n: f"gemm,64,{day(n)} 01:00,{ms(n)}", lambda n: f"gemm,128,{day(n)} 01:05,5")
    assert changes(sheet("kernel,tile,when,ms", *rows)) == [("gemm(tile=64)", f"{day(6)} 01:00", -0.2)]


def test_one_rerun_under_another_driver_splits_nothing(sheet):
    path = sheet("kernel,commit,driver,ms", lambda n: f"gemm,{commit(n)},r{n // 6},{ms(n)}")
    assert changes(write(path, f"{path.read_text()}gemm,{commit(11)},r2,{ms(11)}\n")) == LOSS


def test_a_column_for_each_kernel_or_for_each_run(sheet, tmp_path):
    wide = sheet("date,gemm (TFLOPS),norm_us", lambda n: f"{day(n)},{tflops(n)},{ms(n)}")
    assert changes(wide) == [("gemm", day(6), -0.2), ("norm", day(6), -0.2)]
    header, row = (",".join(str(each(n)) for n in RUNS[::-1]) for each in (day, tflops))
    assert changes(write(tmp_path / "tflops.csv", f"kernel,{header}\ngemm,{row}\n")) == [("gemm", day(6), -0.2)]


def test_failed_runs_summaries_and_long_messages_are_no_trouble(tmp_path):
    rows = [f'gemm,{commit(n)},{tflops(n)},"Tune it\n\nFirst, M; then, N, and K"' for n in RUNS]
    rows += ["sum,x,OOM,", "zero,x,0,", "Average,,990,", "# the end"]
    path = write(tmp_path / "h.csv", "\n".join(["kernel,commit,TFLOPS,message", *rows]))
    assert latest(path) == {"gemm": (878, "TFLOPS"), "sum": "failed", "zero": "failed"}


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ('series,commit,seconds,note\na,b,1,"new\na,c,1,\n', "line 2: a quote opens here"),
        ('series,commit,seconds,note\na,b,1,"new\na,c,1,\na,d,1,5"\na,e,1,\n', "line 2: a quote opens here"),
        ('series,commit,seconds,note\na,b,1,\na,c,1,"last', "line 3: a quote opens here"),
        ('series,commit,seconds,note\na,b,1,"' + "a,c,1,\n" * 30_000, "line 2: a quote opens here"),
        ('series,commit,seconds\na,b,0.5\na,c,"0,5"\na,d,"1,080"\n', "line 4: '1,080' may have decimals or thousands"),
        ("kernel,commit,value\na,b,1.5\n", "gives no unit for a, so higher may be better or worse"),
        ("kernel,commit,value,unit\na,b,1,ms\nb,b,2,points\n", "line 3: nothing says whether more than 2 is better"),
        ("kernel,date,ms\na,2026-03-01,1\na,Tuesday,1\n", "line 3: 'Tuesday' is not a date"),
        ("kernel,date,ms\na,13/01/2026,1\na,01/13/2026,1\n", "line 3: '01/13/2026' is not a date like the others"),
        ("kernel,date,ms\na,Mar 5,1\n", "line 2: 'Mar 5' is not a date"),
        ("kernel,commit,ms\n,b,1\na,c,1\n", "line 2: it lacks the name of a series"),
        ("kernel,ms\na,1\na,2\na,3\n", "no commit or date for them"),
        ("kernel,commit,note\na,b,fine\n", "has no column of times or rates"),
        ("series,commit,seconds\n", "has a header and no rows"),
        ("date," + ",".join(f"k{n}_ms" for n in range(2000)), "over the limit of 2,000 columns"),
    ],
    ids=lambda text: text[-30:],
)
def test_what_is_ambiguous_is_refused_with_its_cause(tmp_path, text, complaint):
    with pytest.raises(UserError, match=complaint):
        load_history(write(tmp_path / "h.csv", text))


@settings(max_examples=40)
@given(
    st.lists(st.integers(1, 10**9), min_size=1, max_size=8),
    st.text("ab ,;\"'|=\N{SNOWMAN}", max_size=6).map(lambda text: f"k{text}k"),
    st.sampled_from(",;\t|"),
    st.sampled_from([("", "."), (",", "."), (".", ","), ("", ","), ("\N{NO-BREAK SPACE}", ","), ("'", ".")]),
    st.permutations(range(3)),
    st.randoms(),
)
def test_any_table_reads_back_as_written(tmp_path_factory, cents, name, separator, marks, order, random):
    spelt = [f"{each / 100:_.2f}".translate({ord("_"): marks[0], ord("."): marks[1]}) for each in cents]
    rows = [[name, str(datetime(2025, 12, 30) + timedelta(hours=17 * n)), text] for n, text in enumerate(spelt)]
    random.shuffle(rows)
    text = io.StringIO()
    csv.writer(text, delimiter=separator).writerows(
        [r[at] for at in order] for r in [["Kernel", "Date", "GB/s"], *rows]
    )
    history = load_history(write(tmp_path_factory.mktemp("table") / "h.csv", text.getvalue()))
    assert history.rates == {name}
    assert (100 / history.points["value"]).tolist() == pytest.approx(cents)


CELLS = ["", "a", "ms", "N", "date", "commit", "kernel", "series", "unit", "value", "a-latency", "3.5.0", "average"]
CELLS += ["1", "0", "-1", "1.5", '"1,080"', "2 us", "inf", "nan", "1e999", '"', "#", "2026-03-01", "1/2/26", "99999"]


@settings(max_examples=150)
@given(
    st.integers(2, 4).flatmap(lambda n: st.lists(st.lists(st.sampled_from(CELLS), min_size=n, max_size=n), max_size=5))
)
def test_any_cells_give_sound_points_or_a_clear_refusal(tmp_path_factory, rows):
    try:
        history = load_history(write(tmp_path_factory.mktemp("cells") / "h.csv", "\n".join(map(",".join, rows))))
    except UserError as error:
        assert "h.csv" in str(error) and "is damaged" not in str(error)
    else:
        points = history.points
        assert all(0 <= value < math.inf for value in points["value"][points["status"] == "ok"])
