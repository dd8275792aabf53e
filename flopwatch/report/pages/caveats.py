"""What every page has to say about the results themselves."""

from collections.abc import Iterator

from ...core.text import counted
from ...history import History
from .blocks import Block, Bullets, Fold, Paragraph

NAMED_FILES = 5
LISTED_FILES = 200


def caveats(history: History) -> Iterator[Block]:
    if problems := history.damaged:
        rest = "There are no other results, so nothing is shown." if history.points.empty else "The rest is shown."
        yield Paragraph(f"{counted(len(problems), 'file')} could not be read. {rest}", "warn")
        named = Bullets(problems[:LISTED_FILES])
        yield named if len(problems) <= NAMED_FILES else Fold("Which files, and why", [named])
    if any(machine.stand_in for machine in history.machines.values()):
        yield Paragraph("Some of these results come from a stand-in for a GPU. Its times are simulated.", "warn")
