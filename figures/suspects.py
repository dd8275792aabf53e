"""How often the verdict from signals alone agrees with the measured one, over all pairs of Tritons in a record."""

from collections import Counter
from dataclasses import replace
from itertools import combinations
from pathlib import Path

import msgspec
import typer

from flopwatch.compare.rules import Rules
from flopwatch.core.text import markdown_table
from flopwatch.store.folder import Store
from flopwatch.store.side import sides
from flopwatch.tritons.order import triton_order

LARGE_LOSS = -0.05
MEASURED = ("slower by 5% or more", "slower by 1 to 5%", "unchanged", "faster", "inconclusive")


def main(results: Path = Path("results")) -> None:
    store, counts = Store(results), Counter[tuple[str, str]]()
    for record in store.records():
        order = [triton.name for triton in sorted(record.tritons, key=triton_order)]
        timed = sorted((result for result in record.results if result.timing), key=lambda r: order.index(r.triton))
        for old, new in combinations(sides(record, store.samples(record.id), store.loop, timed), 2):
            if (old.result.case, old.result.config) != (new.result.case, new.result.config):
                continue
            measured = Rules().judge(old, new)
            untimed = Rules().judge(
                *(replace(s, result=msgspec.structs.replace(s.result, timing=None)) for s in (old, new))
            )
            if measured and untimed and measured.change is not None:
                column = MEASURED[measured.change > LARGE_LOSS] if measured.verdict == "slower" else measured.verdict
                retuned = ", the autotuner chose otherwise" * (old.result.tuned != new.result.tuned)
                counts[untimed.verdict + retuned, column] += 1
    rows = [[name, *(str(counts[name, column]) for column in MEASURED)] for name in sorted({n for n, _ in counts})]
    print(markdown_table(["By signals", *(f"Measured {column}" for column in MEASURED)], rows))


if __name__ == "__main__":
    typer.run(main)
