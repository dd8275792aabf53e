"""All kernels and baselines for each operation and shape, and every kernel on its GPU's roofline."""

import numpy as np
import pandas as pd

from ...core.schema import BASE_CONFIG, Result, Timing
from ...targets import peak_gb_per_second, peak_tflops
from .catalogue import INPUT_BITS, Scope, parts_of
from .charts import BLUE, GREEN, GREY, ORANGE, RED, Spec, layer, name, number

COLUMNS = [
    "Operation",
    "Rank",
    "Contender",
    "Kind",
    "TFLOPS",
    "GB/s",
    "Time (\N{MICRO SIGN}s)",
    "Of the best (%)",
    "Absent because",
]


def leaderboard(scope: Scope, machine: str, commit: str) -> pd.DataFrame:
    """Cases with the same inputs and reference are one operation, and share their baselines."""
    points = scope.points("series", "value", machine=machine, commit=commit, config=BASE_CONFIG)
    rows = points[points["value"].notna()].drop_duplicates("series", keep="last").index
    names: dict[object, str] = {}
    listed = []
    for result in (side.result for side in scope.history.sides(rows.tolist()).values()):
        parts = parts_of(result.case)
        title = " ".join(filter(None, [_operation(parts.kernel), parts.dtype, parts.shape]))
        operation = names.setdefault(result.check_hash or result.case, title)
        listed.append(_row(operation, parts.kernel, "kernel", result, result.timing))
        listed += [
            _row(operation, each.name, "baseline", result, each.timing, each.reason) for each in result.baselines
        ]
    table = pd.DataFrame(listed, columns=[c for c in COLUMNS if c not in ("Rank", "Of the best (%)")])
    figures = dict.fromkeys(COLUMNS[4:7], "median") | {"Absent because": "first"}
    table = (
        table.astype(dict.fromkeys(COLUMNS[4:7], float))
        .groupby(COLUMNS[:1] + COLUMNS[2:4], as_index=False)
        .agg(figures)
    )
    times = table.groupby("Operation")[COLUMNS[6]]
    table["Rank"], table["Of the best (%)"] = times.rank(method="min"), 100 * times.transform("min") / table[COLUMNS[6]]
    return table.sort_values(["Operation", "Rank"])[COLUMNS]


def _operation(kernel: str) -> str:
    """A path such as gemm/portable/v0 is one of many ways to do a gemm; gemm/epilogue is an operation of its own."""
    return kernel.partition("/")[0] if kernel.count("/") > 1 else kernel


def _row(
    operation: str, who: str, kind: str, result: Result, timing: Timing | None, reason: str | None = None
) -> tuple[object, ...]:
    seconds = timing.seconds if timing and timing.seconds else np.nan
    rates = ((result.flops or np.nan) / seconds / 1e12, (result.bytes_moved or np.nan) / seconds / 1e9)
    return operation, who, kind, *rates, 1e6 * seconds, reason


def roofline(scope: Scope, machine: str) -> tuple[pd.DataFrame, Spec]:
    """Each series' latest point. Its traffic is what the case declares, or else the size of its tensors."""
    points = scope.points("series", "value", "flops", "bytes_moved", "tensor_bytes", machine=machine)
    points["intensity"] = points["flops"] / points["bytes_moved"].fillna(points["tensor_bytes"])
    points["tflops"] = points["flops"] / points["value"] / 1e12
    points = points[(points["intensity"] > 0) & (points["tflops"] > 0)].drop_duplicates("series", keep="last")
    table = points.astype({"series": str}).join(scope.series[["case", "dtype"]], on="series")[
        ["case", "dtype", "intensity", "tflops"]
    ]
    table["kind"] = table["case"].str.partition("/")[0] if len(table) else ""
    known = scope.history.machines.get(machine)
    gpu = known.gpu or "" if known else ""
    roofs = []
    if (bandwidth := peak_gb_per_second(gpu)) and len(table):
        for bits in sorted({INPUT_BITS.get(dtype, 16) for dtype in table["dtype"]}):
            if peak := peak_tflops(gpu, bits):
                corners = sorted([table["intensity"].min() / 2, peak / bandwidth * 1e3, table["intensity"].max() * 2])
                roofs += [
                    {
                        "roof": f"{bits}-bit peak",
                        "intensity": x,
                        "tflops": min(peak, x * bandwidth / 1e3),
                        "is_end": x == corners[-1],
                    }
                    for x in corners
                ]
    legend, scale = {"orient": "top", "title": None}, {"type": "log", "nice": False, "padding": 12}
    tips = [
        name("case", "Case"),
        number("tflops", "TFLOPS", format=".4~g"),
        number("intensity", "FLOP per byte", format=".4~g"),
    ]
    spec = {
        "height": 440,
        "encoding": {
            "x": number("intensity", "Arithmetic intensity (FLOP per byte)", scale=scale),
            "y": number("tflops", "TFLOPS", scale=scale),
        },
        "layer": [
            layer({"type": "line", "color": GREY}, "isValid(datum.roof)", detail=name("roof")),
            layer({"type": "text", "color": GREY, "align": "right", "dy": -8}, "datum.is_end", text=name("roof")),
            layer(
                {"type": "point", "filled": True, "size": 90},
                "isValid(datum.case)",
                color=name("kind", legend=legend, scale={"range": [BLUE, ORANGE, GREEN, RED, GREY]}),
                shape=name("kind", legend=legend),
                tooltip=tips,
            ),
        ],
    }
    return pd.concat([table, pd.DataFrame(roofs)], ignore_index=True), spec
