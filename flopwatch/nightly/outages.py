"""Notes of the steps that kept a night from its results. They are published too, so the report knows the cause."""

from datetime import UTC, datetime
from pathlib import Path
from typing import Literal, NamedTuple

import msgspec

from ..core.errors import log, shorten
from ..core.files import MIB
from ..core.text import without_password
from ..store import disk
from ..store.folder import new_record_id

OUTAGE_FORMAT = 1
FOLDER = "nights"
MAX_PROBLEM_CHARS = 8000


class Step(msgspec.Struct, frozen=True):
    # Getting the Triton that is followed, building the suite, or checking and timing it.
    name: Literal["triton", "suite", "run"]
    # Of a run. Any machine may build.
    machine: str | None = None
    target: str | None = None


class _Note(msgspec.Struct):
    format: int
    time: datetime
    step: Step
    # None says that the step works again.
    problem: str | None


class Outage(NamedTuple):
    step: Step
    since: datetime
    problem: str


def note_outcome(results: Path, step: Step, problem: str | None) -> None:
    if problem or any(outage.step == step for outage in outages_in(results)):
        told = problem and shorten(without_password(problem), MAX_PROBLEM_CHARS)
        note = _Note(OUTAGE_FORMAT, datetime.now(UTC), step, told)
        disk.write_once(results / FOLDER / f"{new_record_id(note.time)}.json", results, msgspec.json.encode(note))


def outages_in(results: Path) -> list[Outage]:
    """The steps that failed the last time that they ran."""
    standing: dict[Step, Outage] = {}
    for path in sorted(results.glob(f"{FOLDER}/[!.]*.json")):
        try:
            note = msgspec.json.decode(disk.read(path, results, MIB), type=_Note)
        except (disk.Damaged, msgspec.DecodeError, UnicodeError) as error:
            log.warning("The note %s is skipped: %s", path, error)
            continue
        earlier = standing.pop(note.step, None)
        if note.problem and note.format <= OUTAGE_FORMAT:
            standing[note.step] = Outage(note.step, earlier.since if earlier else note.time, note.problem)
    return list(standing.values())
