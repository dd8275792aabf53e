"""What is to be built, and what was."""

import difflib
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from ..build.artifact import Artifact, CaseInfo
from ..build.bundle import Entry, read_bundle, write_bundle
from ..errors import UserError
from ..schema import TritonInfo
from ..settings import Config


@dataclass(frozen=True)
class Shard:
    number: int
    of: int

    @classmethod
    def parse(cls, text: str) -> "Shard":
        found = re.fullmatch(r"\s*(\d{1,6})\s*/\s*(\d{1,6})\s*", text)
        if not found or not 1 <= int(found[1]) <= int(found[2]):
            raise UserError(f"--shard takes i/n with i from 1 to n, such as 1/4, not {text!r}.")
        return cls(int(found[1]), int(found[2]))


@dataclass(frozen=True)
class Selection:
    suite: Path
    patterns: tuple[str, ...] = ()
    # Empty means the GPU that is present, or else the default target.
    targets: tuple[str, ...] = ()
    # Empty means the base configuration, or all that a bundle holds.
    configs: tuple[Config, ...] = ()
    shard: Shard | None = None
    # Patterns are whole names, not parts of them.
    exact: bool = False

    def matches(self, name: str) -> bool:
        return not self.patterns or any(name == p if self.exact else p in name for p in self.patterns)

    def choose(self, names: Sequence[str]) -> list[str]:
        """The matching names that fall in the shard. A shard may be empty, but a selection may not."""
        if not (matching := [name for name in names if self.matches(name)]):
            raise UserError(self._why_empty(names))
        return matching[self.shard.number - 1 :: self.shard.of] if self.shard else matching

    def _why_empty(self, names: Sequence[str]) -> str:
        if not names:
            return f"The suite {self.suite.name} has no cases. Add a flopwatch.Case to its CASES."
        parts = sorted({part for name in names for part in (name, *name.split("/"))})
        close = difflib.get_close_matches(self.patterns[0].lower(), parts, n=1)
        hint = f" Did you mean {close[0]!r}?" if close else ""
        return f"No case's name contains {' or '.join(map(repr, self.patterns))}.{hint} `flopwatch list` shows them."


@dataclass(frozen=True)
class Build:
    suite: Path
    case: CaseInfo
    target: str
    triton: TritonInfo
    config: Config
    artifact: Artifact
    # False if it came from the cache or a bundle.
    compiled: bool = False
    # Gives a process this Triton and configuration. None if the build came from a bundle.
    environment: dict[str, str] | None = field(default=None, repr=False)

    @property
    def series(self) -> tuple[str, str, str]:
        return self.case.name, self.target, self.config.name

    @property
    def code_hash(self) -> str | None:
        return self.artifact.problem.code_hash if self.artifact.problem else None

    @property
    def check_hash(self) -> str | None:
        return self.artifact.problem.check_hash if self.artifact.problem else None

    def same_as(self, other: "Build") -> bool:
        """Equal machine code, recipe, inputs and check."""
        return self.code_hash is not None and (self.code_hash, self.check_hash) == (other.code_hash, other.check_hash)


def save_bundle(path: Path, builds: Sequence[Build]) -> None:
    write_bundle(path, [Entry(b.case, b.target, b.triton, b.config, b.artifact) for b in builds])


def load_bundle(path: Path, selection: Selection, tritons: Sequence[str] = ()) -> list[Build]:
    """The bundle's builds that the selection and the Tritons' names ask for."""
    entries = read_bundle(path)
    wanted = {
        "target": (selection.targets, lambda entry: entry.target),
        "configuration": ([config.name for config in selection.configs], lambda entry: entry.config.name),
        "Triton": ([name.removeprefix("v") for name in tritons], lambda entry: entry.triton.name),
    }
    for what, (names, name_of) in wanted.items():
        held = list(dict.fromkeys(map(name_of, entries)))
        chosen = [_held_as(name, held, what, path) for name in names]
        if chosen:
            entries = sorted((e for e in entries if name_of(e) in chosen), key=lambda e: chosen.index(name_of(e)))
    cases = set(selection.choose(list(dict.fromkeys(entry.case.name for entry in entries)))) if entries else set()
    return [
        Build(selection.suite, e.case, e.target, e.triton, e.config, e.artifact)
        for e in entries
        if e.case.name in cases
    ]


def _held_as(name: str, held: list[str], what: str, path: Path) -> str:
    """A release may lack its last zero, and a commit may be cut short."""
    found = [each for each in held if each in (name, f"{name}.0") or (len(name) >= 7 and each.startswith(name))]
    if not found:
        raise UserError(f"{path} holds no build for the {what} {name}. It has: {', '.join(held) or 'nothing'}.")
    return name if name in found else found[0]
