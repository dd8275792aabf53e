"""Which cases, targets and configurations a command is about."""

import difflib
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from ..core.errors import UserError
from ..core.settings import Config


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
    # For a script, or for pytest.
    arguments: tuple[str, ...] = ()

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
