"""The machine code of one side or two, with the lines marked that tend to explain a change."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby

from ...compare.diff import opcode_changes
from ...core.text import counted
from ...store.side import Side
from ...targets import TARGETS
from ...targets.instructions import FULL_WAITS, Kind, opcode
from .blocks import Beside, Block, Cell, Excerpt, Paragraph, Tone

COSTLY = FULL_WAITS | {Kind.SPILL}
COSTLY_SHADE, MARK_SHADE = 0.5, 0.25
DIFF_TONES: dict[str, Tone] = {"-": "bad", "+": "good"}
# A page holds this many lines of one loop. The whole is in the results folder.
MOST_LINES = 2000


def loop_blocks(titles: Sequence[str], sides: Sequence[Side]) -> Iterator[Block]:
    texts = [side.loop or side.body or "" for side in sides]
    if absent := [title for title, text in zip(titles, texts, strict=True) if not text]:
        yield Paragraph(f"The results hold no machine code for {' or '.join(absent)}.")
    if not any(texts):
        return
    changes = opcode_changes(texts[0], texts[-1]) if all(texts) else []
    more = [{name for name, old, new in changes if old > new}, {name for name, old, new in changes if new > old}]
    surplus = ", and opcodes that one side has more of are yellow" * bool(changes)
    yield Paragraph(f"Register numbers and offsets are left out. Spills and full waits are red{surplus}.", "quiet")
    columns = zip(titles, texts, sides, more, strict=False)
    yield Beside([[_excerpt(title, text, side.result.target, marked)] for title, text, side, marked in columns if text])


def diff_excerpt(title: str, lines: Iterable[str]) -> Excerpt:
    cells = [
        Cell(each, tone=DIFF_TONES[each[0]], shade=MARK_SHADE) if each[0] in DIFF_TONES else each for each in lines
    ]
    return Excerpt(title, cells[:MOST_LINES])


def _excerpt(title: str, text: str, target: str, marked: set[str]) -> Excerpt:
    """A run of equal instructions is one line, with their number in the margin."""
    lines, cells = [line for line in text.splitlines() if line.strip()], []
    for line, run in groupby(lines):
        times = f"{count} \N{MULTIPLICATION SIGN}" if (count := len(list(run))) > 1 else ""
        if target in TARGETS and TARGETS[target].instructions.kinds(line) & COSTLY:
            cells.append(Cell(line, tone="bad", shade=COSTLY_SHADE, remark=times))
        else:
            cells.append(Cell(line, tone="warn", shade=MARK_SHADE * (opcode(line) in marked), remark=times))
    cut = f", cut after {MOST_LINES:,} lines" * (len(cells) > MOST_LINES)
    return Excerpt(f"{title}: {counted(len(lines), 'instruction')}{cut}", cells[:MOST_LINES])
