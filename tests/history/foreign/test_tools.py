import json

import pytest

from flopwatch.history import load_history
from tests.history.foreign.samples import RUNS, changes, commit, day, latest, ms, tflops, write


def entry(run, tool, *benches, at=None):
    keys = ("name", "value", "unit", "range")
    return {
        "commit": {"id": commit(run if at is None else at), "timestamp": "2020-01-01T00:00:00Z"},
        "date": 1_770_000_000_000 + run * 86_400_000,
        "tool": tool,
        "benches": [dict(zip(keys, bench, strict=False)) for bench in benches],
    }


def data_js(folder, **suites):
    return write(folder / "dev/bench/data.js", f"window.BENCHMARK_DATA = {json.dumps({'entries': suites})}")


@pytest.mark.parametrize(
    ("tool", "bench", "figure"),
    [
        ("customBiggerIsBetter", lambda n: (tflops(n), "points"), (878, "points")),
        ("customSmallerIsBetter", lambda n: (ms(n), "points"), (1.25, "points")),
        ("customSmallerIsBetter", lambda n: (tflops(n), "TFLOPS"), (878, "TFLOPS")),
        ("pytest", lambda n: (tflops(n), "iter/sec"), (878, "iter/sec")),
        ("jmh", lambda n: (tflops(n), "ops/s") if n % 2 else (tflops(n) / 1000, "ops/ms"), (878, "ops/s")),
        ("catch2", lambda n: (ms(n), "us") if n % 2 else (1000 * ms(n), "ns"), (1.25e-6, "seconds")),
        ("cargo", lambda n: (str(ms(n)), "ns/iter"), (1.25e-9, "seconds")),
    ],
)
def test_the_actions_direction_comes_from_the_unit_and_else_from_the_tool(tmp_path, tool, bench, figure):
    path = data_js(tmp_path, main=[entry(n, tool, ("gemm", *bench(n))) for n in RUNS])
    assert changes(path) == changes(tmp_path) == [("gemm", commit(6), -0.2)]
    assert latest(path) == {"gemm": figure}


def test_the_actions_suites_reruns_and_new_kinds_of_unit(tmp_path):
    fast = [entry(n, "cargo", ("gemm", ms(n), "ns/iter")) for n in RUNS]
    reruns = [entry(12 + n, "cargo", ("gemm", ms(n), "ns/iter"), at=n) for n in range(4)]
    other = [entry(n, "jmh", ("gemm", 5, "ms/op") if n < 6 else ("gemm", 200, "ops/s")) for n in RUNS]
    path = data_js(tmp_path, H100=fast + reruns, MI300=other)
    assert changes(path) == [("gemm [H100]", commit(6), -0.2)]
    assert latest(path) == {
        "gemm [H100]": (1.25e-9, "seconds"),
        "gemm [MI300]": (200, "ops/s"),
        "gemm [MI300] in seconds": (0.005, "seconds"),
    }


def test_each_of_gos_metrics_is_one_series_before_and_after_the_action_split_them(tmp_path):
    def benches(n):
        apart = [("Copy - ns/op", ms(n), "ns/op"), ("Copy - MB/s", tflops(n), "MB/s"), ("Copy - B/op", 0, "B/op")]
        return [("Copy", ms(n), f"ns/op\t {tflops(n)} MB/s\t 0 B/op"), *apart * (n > 3)] * 2

    path = data_js(tmp_path, go=[entry(n, "go", *benches(n)) for n in RUNS])
    assert changes(path) == [("Copy", commit(6), -0.2), ("Copy - MB/s", commit(6), -0.2)]
    assert len(load_history(path).points) == 3 * len(RUNS)
    assert latest(path)["Copy - B/op"] == (0, "B/op")


@pytest.mark.parametrize(
    ("tool", "unit", "spread", "bounds"),
    [
        ("cargo", "ns/iter", "\N{PLUS-MINUS SIGN} 10", (90e-9, 110e-9)),
        ("benchmarkjs", "ops/sec", "\N{PLUS-MINUS SIGN}10%", (1 / 110, 1 / 90)),
        ("pytest", "iter/sec", "stddev: 0.001", (1 / 110, 1 / 90)),
    ],
)
def test_the_actions_range_bounds_the_value(tmp_path, tool, unit, spread, bounds):
    points = load_history(data_js(tmp_path, main=[entry(0, tool, ("gemm", 100, unit, spread))])).points
    assert tuple(points.loc[0, ["low", "high"]]) == pytest.approx(bounds)


def pytest_run(run, seconds, node="box", **about):
    stats = {"median": seconds, "mean": 9, "q1": seconds * 0.9, "q3": seconds * 1.1}
    return {
        "machine_info": {"node": node},
        "commit_info": {"id": commit(run), "time": f"{day(run)}T01:00:00+01:00", "dirty": False} | about,
        "datetime": f"2026-05-{28 - run}T00:00:00",
        "benchmarks": [{"name": "test_gemm[8]", "fullname": "t.py::test_gemm[8]", "stats": stats}],
    }


def test_pytest_benchmark_goes_by_the_commits_dates_and_splits_by_python_and_host(tmp_path):
    for n in RUNS:
        for python, node, seconds in (("3.11", "a", ms(n)), ("3.12", "a", 2), ("3.11", "b", 3)):
            name = f".benchmarks/Linux-CPython-{python}-64bit/{12 - n:04}_{node}.json"
            write(tmp_path / name, pytest_run(n, seconds, node))
    assert changes(tmp_path) == [("t.py::test_gemm[8] [Linux-CPython-3.11-64bit, a]", commit(6), -0.2)]
    assert len(latest(tmp_path / ".benchmarks")) == 3


@pytest.mark.parametrize(("about", "at"), [({"id": "unversioned", "time": None}, "0006"), ({"dirty": True}, "+")])
def test_pytest_benchmark_without_a_clean_commit_goes_by_the_runs_dates(tmp_path, about, at):
    for n in RUNS:
        write(tmp_path / f"{n:04}_save{n}.json", pytest_run(11 - n, ms(n), f"ci-{n}", **about))
    ((series, found, size),) = changes(tmp_path)
    assert (series, found.endswith(at), size) == ("t.py::test_gemm[8]", True, -0.2)


def google_rows(run, repetitions):
    row = {
        "name": "gemm/8",
        "run_type": "iteration",
        "time_unit": "us" if run % 2 else "ms",
        "copy_ms": 2,
        "FLOPS": run,
    }
    time = ms(run) * (1000 if run % 2 else 1)
    figures = {"mean": 4 * time, "median": time, "stddev": run, "cv": 0.1}
    return [
        *(row | {"real_time": time * factor} for factor in (1, 10, 0.99) * repetitions),
        *(
            row | {"name": f"gemm/8_{name}", "run_type": "aggregate", "aggregate_name": name, "real_time": value}
            for name, value in figures.items()
        ),
        {"name": "gemm_BigO", "run_type": "aggregate", "aggregate_name": "BigO", "real_coefficient": 3},
        {"name": "reduce_mean", "real_time": 5},
        {"name": "broken", "real_time": 0, "error_occurred": True, "error_message": "No GPU"},
        {"name": "absent", "real_time": 0, "skipped": True},
    ]


GOOGLE = {
    "absent": "unsupported",
    "broken": "failed",
    "gemm/8": (0.00125, "seconds"),
    "gemm/8 - copy_ms": (0.002, "seconds"),
    "reduce_mean": (5e-9, "seconds"),
}


@pytest.mark.parametrize("repetitions", [True, False])
def test_google_benchmarks_repetitions_aggregates_errors_and_counters(tmp_path, repetitions):
    for n in RUNS:
        context = {"date": f"{day(n)}T02:00:00+00:00", "host_name": f"ci-{n}", "GIT_COMMIT_HASH": commit(n)}
        write(tmp_path / f"{commit(n)}.json", {"context": context, "benchmarks": google_rows(n, repetitions)})
    assert changes(tmp_path) == [("gemm/8", commit(6), -0.2)]
    assert latest(tmp_path) == GOOGLE


def test_google_benchmarks_csv(tmp_path):
    header = "name,iterations,real_time,cpu_time,time_unit,bytes_per_second,items_per_second,label,error_occurred"
    for n in RUNS:
        lines = [f"{day(n)}T02:00:00+00:00", "Load Average: 1.8, 2.9, 2.6", f'{header},error_message,"copy_ms"']
        lines += [
            f'"gemm/8{end}",3,{t},1,ms,{n},,,,,2' for end, t in (("_mean", 9), ("_median", ms(n)), ("_stddev", 0))
        ]
        lines += ['"gemm_BigO",,3,3,N,,,,,,', '"gemm_RMS",,0.7,0.1,,,,,,,', '"reduce_mean",9,5,5,ns,,,,,,']
        write(
            tmp_path / f"{commit(n)}.csv", "\n".join([*lines, '"broken",,,,,,,,true,"No"', '"absent",,,,,,,,false,""'])
        )
    assert changes(tmp_path) == [("gemm/8", commit(6), -0.2)]
    assert latest(tmp_path) == GOOGLE


TRITONBENCH = {
    "gemm/aten(8, 8)": (0.002, "seconds"),
    "gemm/big(8, 8)": "failed",
    "gemm/mine(8, 8)": (0.00125, "seconds"),
}


def test_tritonbenchs_csv_has_one_series_for_each_provider_and_input(tmp_path):
    for n in RUNS:
        header = "(M, N);flops;aten-latency;aten-tflops;mine-speedup;mine-latency;big-best_config;big-latency"
        rows = f"(8, 8);128;2;550;{2 / ms(n)};{ms(n)};CUDA OOM;\naverage;128;;550;{n};;;"
        write(tmp_path / f"run-202603{n + 10}020000/op_gemm_{commit(n)}_.csv", f"{header}\n{rows}\n")
    assert changes(tmp_path) == [("gemm/mine(8, 8)", "20260316020000", -0.2)]
    assert latest(tmp_path) == TRITONBENCH
    assert "CUDA OOM" in load_history(tmp_path).latest["reason"].tolist()


def test_tritonbenchs_nightly_gives_the_commit_and_counts_once(tmp_path):
    for n in RUNS:
        values = {"mine]_tflops": tflops(n), "bad]_latency": "1.5", "bad]_accuracy": 0.0, "hw_roofline]_": 989}
        metrics = {f"tritonbench_gemm[x_{x}-{key}": v for key, v in values.items() for x in ("(8, -1)", "average")}
        metrics["tritonbench_gemm[mine]-tflops-avg"] = 1
        env = {"benchmark_date": f"202605{28 - n}000000", "triton_commit": commit(n), "device": "H100"}
        env["triton_commit_time"] = f"202603{n + 10}000000"
        write(tmp_path / f"run-202605{28 - n}000000/gemm.json", metrics)
        write(tmp_path / f"run-202605{28 - n}000000/result.json", {"name": "nightly", "env": env, "metrics": metrics})
    assert changes(tmp_path) == [("gemm/mine(8, -1)", commit(6), -0.2)]
    assert latest(tmp_path) == {"gemm/bad(8, -1)": "wrong", "gemm/mine(8, -1)": (878, "TFLOPS")}
    assert len(load_history(tmp_path).points) == 2 * len(RUNS)


@pytest.mark.parametrize(
    ("name", "unit", "value", "figure"),
    [
        ("track_speed", "TFLOPS", tflops, (878, "TFLOPS")),
        ("track_speed", "steps/s", tflops, (878, "steps/s")),
        ("track_tflops", "unit", tflops, (878, "TFLOPS")),
        ("track_speed", "ms", ms, (0.00125, "seconds")),
        ("track_size", "furlongs", ms, (1.25, "furlongs")),
    ],
)
def test_an_asv_folders_unit_gives_its_direction(tmp_path, name, unit, value, figure):
    write(tmp_path / "box/machine.json", {})
    write(tmp_path / "benchmarks.json", {"version": 2, name: {"unit": unit}})
    for n in RUNS:
        page = {"version": 2, "commit_hash": commit(n), "date": n, "result_columns": ["result"]}
        write(tmp_path / f"box/{commit(n)}-env.json", page | {"results": {name: [[value(n)]]}})
    assert changes(tmp_path) == [(f"{name} [env, box]", commit(6), -0.2)]
    assert latest(tmp_path) == {f"{name} [env, box]": figure}
    write(tmp_path / "benchmarks.json", {"version": 2, name: {"unit": "ms" if value is tflops else "GB/s"}})
    assert changes(tmp_path) == [(f"{name} [env, box]", commit(6), 0.25)]
