"""What people have said about changes. Each decision is a new file, so branches merge without conflict."""

import getpass
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal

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

Action = Literal["accept", "reopen", "note", "link"]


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

    def covers(self, names: Iterable[str], places: Iterable[str | None]) -> bool:
        is_hash = re.fullmatch(f"[0-9a-f]{{{SHORTEST_HASH},}}", self.at)
        here = any(place and (place.startswith(self.at) if is_hash else place == self.at) for place in places)
        return here and names_match(self.series, names)


@dataclass
class Standing:
    accepted: bool = False
    notes: list[str] = field(default_factory=list)
    links: list[str] = field(default_factory=list)


class Triage:
    def __init__(self, *folders: Path) -> None:
        """Reads the decisions of all these results folders, and writes to the first."""
        self.folders = folders
        found = (
            decision
            for root in folders
            for path in sorted(root.glob(f"{FOLDER}/*{SUFFIX}"))
            for decision in _read(path)
        )
        self.decisions = sorted(found, key=lambda decision: decision.time.timestamp())

    def standing(self, names: Sequence[str], places: Sequence[str | None]) -> Standing:
        """Of the change that goes by any of these names, at any of these places. The last decision stands."""
        standing = Standing()
        for decision in self.decisions:
            if decision.covers(names, places):
                if decision.action in ("accept", "reopen"):
                    standing.accepted = decision.action == "accept"
                if decision.text:
                    (standing.links if decision.action == "link" else standing.notes).append(decision.text)
        return standing

    def add(self, action: Action, series: str, at: str, text: str = "") -> Path:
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
            time=datetime.now(UTC), author=author, action=action, series=series, at=at.strip(), text=text
        )
        path = self.folders[0] / FOLDER / f"{new_record_id(decision.time)}{SUFFIX}"
        disk.write_once(path, self.folders[0], msgspec.json.encode(decision) + b"\n")
        self.decisions.append(decision)
        return path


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
