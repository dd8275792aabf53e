import os
import subprocess

import pytest

from flopwatch.core.errors import UserError
from flopwatch.history import load_history
from flopwatch.history.foreign import finding
from flopwatch.report.site import export
from flopwatch.report.site.places import page_of
from flopwatch.report.views.catalogue import whole_scope
from flopwatch.store.triage import Triage
from tests.history.foreign.samples import RUNS, changes, commit, day, latest, ms, tflops, write

SERIES = "matmul/Triton(M=256, p=0.1)"


def perf_report(run, unit=" (TFLOPS)"):
    size = "256.000000" if run % 2 else "256"
    return f"M,p,cuBLAS{unit},Triton{unit}\n{size},0.100000,700.5,{tflops(run):.6f}\n"


@pytest.mark.parametrize(
    ("name", "at"),
    [
        (lambda n: f"{day(n)}/matmul.csv", day(6)),
        (lambda n: f"matmul_{day(n)}.csv", day(6)),
        (lambda n: f"{day(n)}/matmul-{day(n)}.csv", day(6)),
        (lambda n: f"2026/03/{n + 10}/matmul.csv", "2026/03/16"),
        (lambda n: f"nightly/{commit(n)}_20260310T{n:02}3000/plots/matmul.csv", commit(6)),
        (lambda n: f"{day(n)}-try{n}/matmul.csv", day(6)),
        (lambda n: f"{day(n)}/matmul_{commit(n)}.csv", commit(6)),
        (lambda n: f"{1770000000 + n}/matmul.csv", "1770000006"),
        (lambda n: f"triton-3.{n}.0/matmul.csv", "3.6.0"),
        (lambda n: f"triton-3.{n}/matmul.csv", "triton-3.6"),
        (lambda n: f"run{n}/matmul.csv", "run6"),
        (lambda n: f"{n:03}_matmul.csv", "006"),
    ],
)
def test_the_path_names_and_orders_the_runs(tmp_path, name, at):
    for n in RUNS[::-1]:
        write(tmp_path / name(n), perf_report(n))
    assert changes(tmp_path) == [(SERIES, at, -0.2)]
    assert latest(tmp_path) == {SERIES: (878, "TFLOPS"), "matmul/cuBLAS(M=256, p=0.1)": (700, "TFLOPS")}


@pytest.mark.parametrize("layout", ["{gpu}/{day}", "{day}/{gpu}", "{day}_{gpu}"])
def test_a_name_that_comes_back_splits_series(tmp_path, layout):
    for n in RUNS:
        for gpu, run in (("h100", n), ("mi300", 0)):
            write(tmp_path / layout.format(gpu=gpu, day=day(n)) / "matmul.csv", perf_report(run))
    assert changes(tmp_path) == [(f"{SERIES} [h100]", day(6), -0.2)]


def test_a_table_without_units_takes_them_from_a_later_run_or_a_name_or_is_skipped(tmp_path):
    for n in RUNS:
        for name, unit in (("matmul", " (TFLOPS)" * (n == 11)), ("copy-gbps", " ()"), ("norm", "")):
            write(tmp_path / f"runs/{day(n)}/{name}.csv", f"M,N,Triton{unit}\n8.000000,8.000000,{tflops(n):.6f}\n")
    assert changes(tmp_path / "runs") == [(f"{n}/Triton(M=8, N=8)", day(6), -0.2) for n in ("copy-gbps", "matmul")]
    assert "norm.csv gives no unit" in load_history(tmp_path / "runs").damaged[0]
    assert latest((tmp_path / "runs").rename(tmp_path / "runs-ms"))["norm/Triton(M=8, N=8)"] == (0.878, "seconds")


def test_an_input_in_bytes_is_no_figure(tmp_path):
    path = write(tmp_path / "copy-gbps.csv", "size_bytes,Triton\n4096.000000,8.000000\n")
    assert latest(path) == {"copy-gbps/Triton(size_bytes=4096)": (8, "GB/s")}


def test_runs_named_by_hashes_go_by_git_then_by_the_files_times_or_are_refused(tmp_path):
    def git(*arguments, **variables):
        command = ["git", "-c", "user.name=a", "-c", "user.email=a@example.org", *arguments]
        return subprocess.check_output(command, cwd=tmp_path, env=os.environ | variables, text=True).strip()

    git("init", "-q")
    hashes = []
    for n in RUNS:
        git("commit", "-q", "--allow-empty", "-m", str(n), GIT_COMMITTER_DATE=f"{day(n)}T00:00:00Z")
        hashes.append(git("rev-parse", "--short", "HEAD"))
    paths = [write(tmp_path / f"runs/{name}/matmul.csv", perf_report(n)) for n, name in enumerate(hashes)]
    assert changes(tmp_path / "runs") == [(SERIES, hashes[6], -0.2)]
    git("update-ref", "-d", "HEAD")
    (tmp_path / ".git/objects").rename(tmp_path / "gone")
    with pytest.raises(UserError, match=r"gives the order of its runs.*Start the name of each run's folder"):
        load_history(tmp_path / "runs")
    for n, path in enumerate(paths):
        os.utime(path, (1e9 + 60 * n,) * 2)
    assert changes(tmp_path / "runs") == [(SERIES, hashes[6], -0.2)]


def test_whole_histories_in_a_folder_and_copies_of_a_growing_one(tmp_path):
    for last in (7, 11):
        rows = "".join(f"gemm,{day(n)},{ms(n)}\n" for n in range(last + 1))
        write(tmp_path / f"copies/{day(last)}.csv", f"kernel,date,ms\n{rows}")
    assert len(load_history(tmp_path / "copies").points) == len(RUNS)
    for name in ("gemm", "norm"):
        write(tmp_path / f"each/{name}.csv", "commit,ms\n" + "".join(f"{commit(n)},{ms(n)}\n" for n in RUNS))
    assert changes(tmp_path / "each") == [("gemm", commit(6), -0.2), ("norm", commit(6), -0.2)]


def test_what_cannot_be_read_is_named_and_counted_and_the_rest_is_read(flopwatch, tmp_path):
    for n in RUNS:
        write(tmp_path / f"runs/{day(n)}/matmul.csv", perf_report(n))
    write(tmp_path / "runs/latest/matmul.csv", perf_report(0))
    write(tmp_path / "runs/cut.json", '{"context": {}, "benchmarks": [')
    write(tmp_path / "runs/odd.json", {"context": {}, "benchmarks": [7]})
    write(tmp_path / "runs/package.json", {"name": "x"})
    write(tmp_path / "runs/asv-results/box/machine.json", {})
    (tmp_path / "runs/link.csv").symlink_to(write(tmp_path / "outside.csv", perf_report(0)))
    done = flopwatch("changes", tmp_path / "runs")
    assert done.status == 1
    assert "Open losses: 1, in 2 series. 6 files could not be read." in done.out
    for cause in ("has no date", "is cut short", "is damaged", "an unknown kind", "of its own", "a link that leads"):
        assert cause in done.err


@pytest.mark.parametrize(
    ("files", "command", "complaint"),
    [
        ({"box/machine.json": "{}", "box/a-env.json": "{"}, ["changes"], "No result in"),
        ({"records/box/a.json": "{"}, ["export", "site", "--results"], "No result in"),
        ({"notes.txt": "none"}, ["changes"], "holds no results"),
    ],
)
def test_nothing_readable_is_an_error(flopwatch, tmp_path, files, command, complaint):
    for name, text in files.items():
        write(tmp_path / "theirs" / name, text)
    done = flopwatch(*command, "theirs", cwd=tmp_path)
    assert (done.status, done.out, complaint in done.err, (tmp_path / "site").exists()) == (2, "", True, False)


def test_the_static_site_shows_a_rate_as_it_was_written(tmp_path):
    for n in RUNS:
        write(tmp_path / f"runs/{day(n)}/matmul.csv", perf_report(n))
    export(whole_scope(load_history(tmp_path / "runs"), Triage(), 0.01), tmp_path / "site")
    chart, page, badge = (
        (tmp_path / "site" / name.format(page_of(SERIES))).read_text()
        for name in ("series/{}.svg", "series/{}.html", "badges/{}.svg")
    )
    assert ("-20.0%" in chart, "is at 878 TFLOPS" in page, "TFLOPS (higher is better): 878.2" in badge) == (True,) * 3


def test_a_results_folder_before_its_first_record_is_an_empty_history(tmp_path):
    write(tmp_path / "bisections/a.json", {})
    for path in (tmp_path, tmp_path / "absent"):
        history = load_history(path)
        assert (history.has_records, len(history.points), history.damaged) == (True, 0, [])


@pytest.mark.parametrize("limit", ["MAX_ENTRIES", "MAX_FOLDER_BYTES"])
def test_a_folder_over_a_limit_is_refused_unread(tmp_path, monkeypatch, limit):
    for n in range(3):
        write(tmp_path / f"{n}.csv", "x")
    monkeypatch.setattr(finding, limit, 2)
    with pytest.raises(UserError, match="over the limit"):
        load_history(tmp_path)
