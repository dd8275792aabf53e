"""How true a replay is: against Triton's own launch in the same rounds, and against the profiler."""

import statistics

import torch
import typer

from flopwatch.core.text import duration
from flopwatch.measure import jobs
from flopwatch.measure.loading import bench, function
from flopwatch.measure.protocol import COPIES
from flopwatch.measure.stats import paired_change
from flopwatch.measure.workload import Workload

from .on_gpu import ATTENTION, BRIEF_GEMM, GEMM, rotation_of, workloads

SECONDS = 0.6


def main() -> None:
    for workload in workloads(GEMM, BRIEF_GEMM, ATTENTION):
        rotation = rotation_of(workload)
        native = function(Workload(workload.suite, workload.case), ())
        session = bench().session([[native], [function(workload, ()) for _ in range(COPIES)]], rotation)
        session.warm_up()
        session.pair(session.rounds_in(SECONDS))
        ours = statistics.median(session.traces[1].paired)
        change = paired_change(*(trace.paired for trace in session.traces)).change
        print(f"{workload.case.name}: {duration(ours)}; replay against native {change:+.3%}")

        if workload.case.name == BRIEF_GEMM:
            with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as profile:
                session.pair(40)
            kernels = [event.device_time for event in profile.events() if "tiled_gemm" in event.name]
            theirs = statistics.median(kernels) / 1e6
            print(f"  the profiler's median of {len(kernels)} launches: {duration(theirs)} ({ours / theirs - 1:+.1%})")
        jobs.clear()


if __name__ == "__main__":
    typer.run(main)
