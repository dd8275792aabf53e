"""Takes a night's steps so that one that fails never skips the others."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ..core.errors import UserError, in_words, log
from .outages import Step, note_outcome


class Steps:
    """A context that raises, as it ends, whatever went wrong in its steps."""

    def __init__(self, results: Path) -> None:
        self._results = results
        self._problems: dict[str, str] = {}
        self._bug: Exception | None = None

    def __enter__(self) -> "Steps":
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        if kind is None and self._bug:
            raise self._bug
        if kind is None and self._problems:
            raise UserError("\n".join(f"Could not {what}. {problem}" for what, problem in self._problems.items()))

    def failed(self, what: str) -> bool:
        return what in self._problems

    @contextmanager
    def taking(self, what: str, noted_as: Step | None = None) -> Iterator[None]:
        """`what` completes "Could not ...". A step that is noted raises an alert of its own while it fails."""
        problem = None
        try:
            yield
            self._problems.pop(what, None)
        except Exception as error:
            problem = self._problems[what] = str(error) if isinstance(error, UserError) else in_words(error)
            self._bug = self._bug or (None if isinstance(error, UserError | OSError) else error)
            log.warning("Could not %s. The night goes on.", what)
        if noted_as:
            with self.taking("leave a note for the report"):
                note_outcome(self._results, noted_as, problem)
