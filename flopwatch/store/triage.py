"""What people have said about changes. Each decision is a new file, so branches merge without conflict."""

import getpass
import re
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal, NamedTuple

import msgspec

from ..core.errors import UserError, log
from ..core.files import MIB, decode_text
from . import disk
from .folder import new_record_id

TRIAGE_FORMAT = 1
FOLDER = "triage"
# Not .json, which asv would try to read if the folder is one of its own.
SUFFIX = ".jsonl"
MAX_FILE_BYTES = MIB
MAX_TEXT_CHARS = 2000
# A hash may be cut to this many digits.
SHORTEST_HASH = 7
# Stands for the code of a case that is gone.
REMOVED = "removed"
LOSS = "loss"
SLOWER_KINDS = (LOSS, "suspect")

Action = Literal["accept", "reopen", "note", "link"]


class Occurrence(NamedTuple):
    """One finding of a history. Under a pinned Triton, many share their series and their place."""

    # "loss", or what is amiss, such as "wrong".
    kind: str
    code: str
    # Of the record that first showed it.
    time: datetime
    # That record was its series' first under its Triton.
    is_first_run: bool
    # The code changed there, as in a pull request that the gate judged.
    is_new_code: bool


class Decision(msgspec.Struct, frozen=True, kw_only=True):
    format: int = TRIAGE_FORMAT
    time: datetime
    author: str = ""
    action: Action
    # A series, a case, or a start of either that ends at a "/". Empty means all.
    series: str
    # The commit, release or code hash at which it changed.
    at: str
    text: str = ""
    # The kind and code of each finding that it was given for, and the time of the newest record then.
    given_for: tuple[tuple[str, str], ...] = ()
    seen: datetime | None = None

    def covers(self, names: Iterable[str], places: Iterable[str | None]) -> bool:
        return is_at(self.at, places) and names_match(self.series, names)

    def decides(self, occurrence: Occurrence) -> bool:
        """Of a finding that it covers by name and place: whether that is one that it was given for."""
        was_there = occurrence.time.timestamp() <= (self.seen or self.time).timestamp()
        if occurrence.is_new_code and is_at(self.at, [occurrence.code]):
            return True
        if self.given_for:
            # Another machine may come to the same Triton later.
            return (occurrence.kind, occurrence.code) in self.given_for and (was_there or occurrence.is_first_run)
        # It was given ahead of the run, or without the history at hand.
        return self.action == "reopen" or was_there or (occurrence.is_first_run and occurrence.kind in SLOWER_KINDS)


@dataclass
class Standing:
    accepted: bool = False
    notes: list[str] = field(default_factory=list)
    links: list[str] = field(default_factory=list)


class Triage:
    def __init__(self, *folders: Path) -> None:
        """Reads the decisions of all these results folders, and writes to the first."""
        self.folders = folders
        roots = dict.fromkeys(folder.resolve() for folder in folders)
        paths = (path for root in roots for path in sorted(root.glob(f"{FOLDER}/*{SUFFIX}")))
        # A decision that two folders hold counts once.
        found = dict.fromkeys(decision for path in paths for decision in _read(path))
        self.decisions = sorted(found, key=lambda decision: decision.time.timestamp())

    def standing(
        self, names: Sequence[str], places: Sequence[str | None], occurrence: Callable[[], Occurrence] | None = None
    ) -> Standing:
        """Of the change that goes by any of these names, at any of these places. The last decision stands."""
        standing = Standing()
        for decision in self.decisions:
            if not decision.covers(names, places):
                continue
            if decision.action in ("accept", "reopen"):
                if occurrence and not decision.decides(occurrence()):
                    continue
                standing.accepted = decision.action == "accept"
            if decision.text:
                (standing.links if decision.action == "link" else standing.notes).append(decision.text)
        return standing

    def add(
        self,
        action: Action,
        series: str,
        at: str,
        text: str = "",
        occurrences: Iterable[Occurrence] = (),
        seen: datetime | None = None,
    ) -> Path:
        if not at.strip():
            raise UserError("Say where it changed: --at takes a commit, a release or a code hash.")
        if max(map(len, (series, at, text))) > MAX_TEXT_CHARS:
            raise UserError(f"A note may have at most {MAX_TEXT_CHARS:,} characters. Link to the rest.")
        if action == "link" and not is_web_address(text):
            raise UserError(f"{text!r} is not a web address. A link starts with https:// and has no spaces.")
        if action == "note" and not text.strip():
            raise UserError("The note is empty. Say what others should know about this change.")
        author = ""
        with suppress(KeyError, OSError):
            author = getpass.getuser()
        decision = Decision(
            time=datetime.now(UTC),
            author=author,
            action=action,
            series=series,
            at=at.strip(),
            text=text,
            given_for=tuple(dict.fromkeys((occurrence.kind, occurrence.code) for occurrence in occurrences)),
            seen=seen,
        )
        path = self.folders[0] / FOLDER / f"{new_record_id(decision.time)}{SUFFIX}"
        disk.write_once(path, self.folders[0], msgspec.json.encode(decision) + b"\n")
        self.decisions.append(decision)
        return path


def is_at(at: str, places: Iterable[str | None]) -> bool:
    is_hash = re.fullmatch(f"[0-9a-f]{{{SHORTEST_HASH},}}", at)
    return any(place and (place.startswith(at) if is_hash else place == at) for place in places)


def names_match(start: str, names: Iterable[str]) -> bool:
    return not start or any(f"{name}/".startswith(start.rstrip("/") + "/") for name in names)


def is_web_address(text: str) -> bool:
    return bool(re.fullmatch(r"https?://[^\s<>\"]+", text))


def _read(path: Path) -> list[Decision]:
    try:
        text = decode_text(disk.read(path, path.parents[1], MAX_FILE_BYTES))
        try:
            decisions = [msgspec.json.decode(text, type=Decision)]  # An editor may have spread it over lines.
        except msgspec.DecodeError:
            decisions = msgspec.json.Decoder(Decision).decode_lines(text)
        if any(decision.format > TRIAGE_FORMAT for decision in decisions):
            raise disk.Damaged(path, "comes from a newer flopwatch")
    except (UserError, ValueError, msgspec.DecodeError) as error:
        log.warning("A triage decision is skipped. %s", error if isinstance(error, UserError) else f"{path}: {error}.")
        return []
    return decisions
