"""What the stored records say: what a result costs in GPU time and bytes, and the last run's speeds."""

import math
import statistics
from pathlib import Path

import typer

from flopwatch.core.metrics import METRICS
from flopwatch.core.schema import Result
from flopwatch.core.text import markdown_table
from flopwatch.measure.weighing import speed_ratio
from flopwatch.store.folder import Store
from flopwatch.tritons import RELEASES


def main(results: Path = Path("results"), triton: str = RELEASES[-1]) -> None:
    store, last = Store(results), list[Result]()
    for path in sorted(store.record_files(), key=lambda path: path.name):
        record = store.read(path)
        if timed := [result for result in record.results if result.timing]:
            last = [result for result in timed if result.triton == triton] or last
            size = path.stat().st_size + path.with_suffix(".samples.json.gz").stat().st_size
            seconds = [result.gpu_seconds or 0 for result in timed]
            print(
                f"{record.id} on {record.machine.gpu}: {len(timed)} timed under {len(record.tritons)} Tritons, "
                f"{size / len(timed):,.0f} bytes and {statistics.fmean(seconds):.2f} GPU seconds each "
                f"(at most {max(seconds):.2f})"
            )
    rows = []
    for result in last:
        rate = f"{result.gb_per_second:,.0f} GB/s" if result.gb_per_second else f"{result.tflops:,.0f} TFLOPS"
        ratios = ", ".join(f"{name} {ratio:.2f}" for name, ratio in _ratios(result).items())
        conditions = (METRICS[name].format(METRICS[name].of(result) or math.nan) for name in ("clock_mhz", "joules"))
        rows.append([result.case, rate, ratios, *conditions])
    print(markdown_table(["Case", f"Under {triton}", "Against each baseline", "MHz", "mJ a call"], rows))


def _ratios(result: Result) -> dict[str, float]:
    assert result.timing is not None
    return {b.name: speed_ratio(b.timing, result.timing) for b in result.baselines if b.timing}


if __name__ == "__main__":
    typer.run(main)
