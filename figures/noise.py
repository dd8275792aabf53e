"""A binary against itself: flopwatch's error, and that of `do_bench` A then B in the same GPU time."""

import random
import time
from functools import partial

import numpy as np
import typer
from triton.testing import do_bench

from flopwatch.measure import jobs
from flopwatch.measure.loading import bench, function
from flopwatch.measure.protocol import COPIES
from flopwatch.measure.stats import paired_change

from .on_gpu import GEMM, rotation_of, workloads

# A runner compiles and checks between measurements, so both methods start after one of these pauses.
PAUSES = (0, 0, 0.05, 0.3)


def main(case: str = GEMM, trials: int = 100) -> None:
    (workload,) = workloads(case)
    rotation, pauses = rotation_of(workload), random.Random(0)
    errors: dict[str, list[float]] = {"do_bench, mean (its default)": [], "do_bench, median": [], "flopwatch": []}
    spent = {"do_bench": 0.0, "flopwatch": 0.0}
    for _ in range(trials):
        sides = [[function(workload, ()) for _ in range(COPIES)] for _ in "AB"]
        session, pause = bench().session(sides, rotation), pauses.choice(PAUSES)

        time.sleep(pause)
        start = time.perf_counter()
        a, b = (do_bench(partial(copies[0], rotation.sets(1)[0]), return_mode="all") for copies in sides)
        seconds = time.perf_counter() - start

        time.sleep(pause)
        # A rough time is a cold GPU's, so fewer rounds fit than it suggests.
        session.pair(session.rounds_in(0.85 * seconds))
        change = paired_change(*(trace.paired for trace in session.traces)).change
        found = (np.mean(a) / np.mean(b) - 1, np.median(a) / np.median(b) - 1, change)
        for values, error in zip(errors.values(), found, strict=True):
            values.append(abs(float(error)))
        spent["do_bench"] += seconds
        spent["flopwatch"] += session.gpu_seconds
        jobs.clear()

    print(f"{case}, {trials} trials. GPU seconds a trial:", {name: round(s / trials, 3) for name, s in spent.items()})
    ours = np.percentile(errors["flopwatch"], 95)
    for name, values in errors.items():
        median, p95, worst = np.percentile(values, [50, 95, 100])
        print(f"{name:30} median {median:.3%}  p95 {p95:.3%}  worst {worst:.3%}  p95 is {p95 / ours:.0f} times ours")


if __name__ == "__main__":
    typer.run(main)
