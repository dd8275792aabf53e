"""What AMD has published for its own kernels of the same names. None of it was measured here."""

from functools import cache
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from ...core.schema import BASE_CONFIG
from ...targets import TARGETS

PUBLISHED_SOURCE = "https://github.com/ROCm/gfx950-gluon-tutorials"


class Publication(NamedTuple):
    """Of one case, at one of the tutorial's Triton pins."""

    gpu: str
    pin: str
    source: str
    # With no plugin or scheduler, as a stock Triton compiles it.
    base: float | None
    efficiency: float | None
    best: float
    best_config: str
    # The library that AMD holds it against.
    vendor: str | None
    vendor_tflops: float | None


def published_for(case: str, column: str = "tflops") -> pd.DataFrame:
    """The rows of the latest pin that gives this column, without side experiments."""
    rows = _of_kernels()
    rows = rows[(rows["case"] == case.removeprefix("tutorial/")) & rows[column].notna()]
    return rows[rows["pin"] == rows["pin"].max()] if len(rows) else rows


def publication(case: str, target: str) -> Publication | None:
    """Only of a card of that target."""
    found = _publications().get(case.removeprefix("tutorial/"))
    cards = TARGETS[target].cards if target in TARGETS else ()
    return found if found and any(card.model == found.gpu for card in cards) else None


@cache
def _figures() -> pd.DataFrame:
    rows = pd.read_csv(Path(__file__).with_name("published-figures.csv"))
    kernel = rows["kernel"].where(rows["kernel"].str.startswith("attention"), "gemm/" + rows["kernel"])
    shape = rows["shape"].str.replace(r"^B(\d+)xH(\d+)xS(\d+)xD(\d+)$", r"b\1_h\2_s\3_d\4", regex=True)
    return rows.assign(
        case=kernel + "/" + rows["dtype"] + "/" + shape,
        pin=rows["triton_pin"].str.rpartition("-")[2],
        # Older pages call the MI355X an MI355.
        gpu=rows["gpu"].str.removesuffix("X") + "X",
        source=f"{PUBLISHED_SOURCE}/blob/" + rows["source_commit"].fillna("main") + "/" + rows["source_path"],
    )


@cache
def _of_kernels() -> pd.DataFrame:
    rows = _figures()
    return rows[
        ~rows["config"].str.contains("(", regex=False) & rows["triton_pin"].str.contains("tutorial-v", na=False)
    ]


@cache
def _publications() -> dict[str, Publication]:
    libraries = _figures().query("config == 'reference'").to_dict("records")
    vendors = {(row["gpu"], row["dtype"], row["shape"]): row for row in libraries}
    rows = _of_kernels().dropna(subset="tflops")
    cases: dict[str, list[dict]] = {}
    for row in rows[rows["pin"] == rows.groupby("case")["pin"].transform("max")].to_dict("records"):
        cases.setdefault(row["case"], []).append(row)
    found = {}
    for case, its_rows in cases.items():
        best = max(its_rows, key=lambda row: row["tflops"])
        base = [row for row in its_rows if row["config"] == BASE_CONFIG]
        vendor = vendors.get((best["gpu"], best["dtype"], best["shape"]))
        found[case] = Publication(
            best["gpu"],
            best["pin"],
            (base or [best])[0]["source"],
            base[0]["tflops"] if base else None,
            next((row["mfma_efficiency"] / 100 for row in base if pd.notna(row["mfma_efficiency"])), None),
            best["tflops"],
            best["config"],
            vendor["kernel"].removeprefix("reference/") if vendor else None,
            vendor["tflops"] if vendor else None,
        )
    return found
