from collections.abc import Iterator

import pandas as pd
from ..views.catalogue import Scope
from ..views import charts
from .blocks import *
from .visit import Visit


def blocks(scope: Scope, visit: Visit) -> Iterator[Block]:
    m = visit.choose("Runner", "runner", scope.values("machine"))
    yield Answer("To be written. "+m, "bad")
    rows = pd.DataFrame({"label":["gemm/portable/v3_grouped/fp16/4096x4096x8192","b"],"x":[3,-1],"link":["history?series=a","compare"]})
    yield Chart(rows, charts.bar_rows(rows.label.tolist(), [charts.layer(charts.in_bar_row("bar"), x=charts.number("x","X"))]), "d")
    yield Rows(["A","B"], [[Cell("x","ladder?for=z"),Cell("y",tone="bad",remark="small")]]*14)
    yield Rows(["A","B"], [[Cell("x","ladder?for=z"),Cell("y","ladder",tone="bad",shade=.5)]]*2, is_heat_map=True)
    yield Beside([[Excerpt("t",["a",Cell("  b",remark="2",tone="bad",shade=.4)])],[Command("ls")]])
    yield Data("All","all",lambda: rows)
