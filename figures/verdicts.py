"""How often a verdict is right: a binary against itself with the hash shortcut off, and against 2% more work."""

import statistics
from collections import Counter
from pathlib import Path

import typer

from flopwatch.compare.goal import ForVerdict
from flopwatch.compare.rules import decide
from flopwatch.measure.stats import paired_change
from flopwatch.pipeline import Pipeline

from .on_gpu import build_here


def main(same: int = 200, slower: int = 100) -> None:
    with Pipeline() as pipeline:
        short, long = build_here(pipeline, suite=Path(__file__).with_name("longer_gemm.py"))
        for title, new, trials in (("Against itself", short, same), ("Against 2% more work", long, slower)):
            verdicts, changes, seconds = Counter[str](), [], []
            for _ in range(trials):
                sampled = pipeline.executor.time([short, new], ForVerdict(shortcut=False), [None, None])
                estimate = paired_change(*(each.samples.paired for each in sampled if each.samples))
                verdicts[decide(estimate)] += 1
                changes.append(estimate.change)
                seconds.append(sum(each.result.gpu_seconds or 0 for each in sampled))
            print(
                f"{title}: {dict(verdicts)}; change {statistics.median(changes):+.2%} "
                f"({min(changes):+.2%} to {max(changes):+.2%}); "
                f"GPU seconds a verdict {statistics.median(seconds):.2f}, at most {max(seconds):.2f}"
            )


if __name__ == "__main__":
    typer.run(main)
