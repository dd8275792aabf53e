"""What the stored records say: each case against its baselines, and what a result costs in GPU time and bytes."""

import statistics
from collections import defaultdict
from pathlib import Path

import typer

from flopwatch.core.schema import Result
from flopwatch.core.text import markdown_table
from flopwatch.store.folder import Store
from flopwatch.tritons import RELEASES


def main(results: Path = Path("results"), triton: str = RELEASES[-1]) -> None:
    store, by_case = Store(results), defaultdict[str, dict[str, Result]](dict)
    for path in store.record_files():
        record = store.read(path)
        if timed := [result for result in record.results if result.timing]:
            for result in timed:
                by_case[result.case][result.triton] = result
            size = path.stat().st_size + path.with_suffix(".samples.json.gz").stat().st_size
            seconds = [result.gpu_seconds or 0 for result in timed]
            print(
                f"{record.id}: {len(timed)} timed under {len(record.tritons)} Tritons, "
                f"{size / len(timed):,.0f} bytes and {statistics.fmean(seconds):.2f} GPU seconds each "
                f"(at most {max(seconds):.2f})"
            )
    rows = []
    for case, by_triton in by_case.items():
        result, vendor = by_triton[triton], [next(iter(_ratios(each).values()), 0) for each in by_triton.values()]
        rate = f"{result.gb_per_second:,.0f} GB/s" if result.gb_per_second else f"{result.tflops:,.0f} TFLOPS"
        ratios = ", ".join(f"{name} {ratio:.2f}" for name, ratio in _ratios(result).items())
        rows.append([case, rate, ratios, f"{min(vendor):.2f} to {max(vendor):.2f}"])
    print(
        markdown_table(
            ["Case", f"Under {triton}", "Against each baseline", "Against the first, over all releases"], rows
        )
    )


def _ratios(result: Result) -> dict[str, float]:
    assert result.timing is not None
    return {b.name: b.timing.paired_seconds / result.timing.paired_seconds for b in result.baselines if b.timing}


if __name__ == "__main__":
    typer.run(main)
