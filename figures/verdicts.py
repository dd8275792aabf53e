"""How often a verdict is right: a binary against itself with the hash shortcut off, and against 2% more work."""

from collections import Counter
from pathlib import Path

import typer

from flopwatch.pipeline import Pipeline

from .on_gpu import build_here, describe_cost, verdict_on


def main(same: int = 40, slower: int = 20) -> None:
    with Pipeline() as pipeline:
        short, long = build_here(pipeline, suite=Path(__file__).with_name("longer_gemm.py"))
        for title, new, trials in (("Against itself", short, same), ("Against 2% more work", long, slower)):
            print(title)
            verdicts, costs = Counter[str](), []
            for _ in range(trials):
                judgement, seconds = verdict_on(pipeline, short, new)
                verdicts[judgement.verdict.value] += 1
                costs.append(seconds)
                figures = f"{judgement.change:+.2%} {judgement.figure}, paired {judgement.paired_change:+.2%}"
                print(f"  {judgement.verdict}: {figures}, in {seconds:.1f} s", flush=True)
            print(f"{title}: {dict(verdicts)}. {describe_cost(costs)}." if costs else "  No trials.")


if __name__ == "__main__":
    typer.run(main)
