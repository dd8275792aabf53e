"""What `--verbose` shows, and the hint that stands in for it."""

from ..core.errors import log

HINT = "With --verbose, flopwatch also shows the calls that led to each error or refusal."


class Tracebacks:
    def __init__(self) -> None:
        self._is_verbose = False
        self._seen: set[str] = set()

    def set_verbose(self, asked: bool) -> None:
        """Before the command or after it."""
        self._is_verbose |= asked

    def show(self, text: str) -> None:
        """Once, however many cases fail in that way."""
        if self._is_verbose and text not in self._seen:
            log.info("%s\n", text.rstrip())
        self._seen.add(text)

    def hint(self) -> None:
        if self._seen and not self._is_verbose:
            log.info(HINT)


tracebacks = Tracebacks()
