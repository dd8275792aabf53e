"""The Gluon kernels' machine code beside what AMD published for its own, as a Markdown table."""

import typer

from flopwatch.core.text import markdown_table
from flopwatch.pipeline import Pipeline
from flopwatch.pipeline.project import Project
from flopwatch.report.views.catalogue import parts_of
from flopwatch.report.views.published import published_for
from flopwatch.suites.finding import built_in_suite
from flopwatch.suites.selection import Selection
from flopwatch.tritons import RELEASES

GLUON = ("_wave/", "attention/fmha")


def main(triton: str = RELEASES[-1]) -> None:
    with Pipeline() as pipeline:
        selection = Selection(built_in_suite(), GLUON, ("gfx950", "gfx942"))
        results = pipeline.describe(pipeline.build(selection, Project().tritons([triton]))).results
    rows = {}
    for result in results:
        if (signals := result.signals) and (kernel := parts_of(result.case).kernel) not in rows:
            ours = (signals.registers, signals.spills, signals.loop_spill_ops, signals.loop_matrix_ops)
            rows[kernel] = [
                kernel,
                *map(str, ours),
                _published(result.case, "vgprs"),
                _published(result.case, "spills"),
            ]
    header = [
        "Kernel",
        "Registers",
        "Spills",
        "Spill ops a trip",
        "MFMAs a trip",
        "Published registers",
        "Published spills",
    ]
    print(markdown_table(header, rows.values()))


def _published(case: str, column: str) -> str:
    rows = published_for(case, column).sort_values("config")
    return "" if rows.empty else "{:.0f} ({}, {})".format(*rows.iloc[0][[column, "pin", "config"]])


if __name__ == "__main__":
    typer.run(main)
