"""What the autotuner last picked for some code on this card, so that a near tie does not flip from run to run."""

from ..build.builds import Build
from ..core import cache
from ..core.files import digest_of
from ..core.schema import Figure

SECTION = "picks"


class LastPicks:
    def __init__(self, card: str, figure: Figure) -> None:
        # The best at equal clock need not be the best under load.
        self._scope = card, figure is Figure.PAIRED

    def recall(self, build: Build) -> str | None:
        return cache.recall(SECTION, digest_of(self._scope, build.code_hash), str)

    def remember(self, build: Build, label: str) -> None:
        cache.remember(SECTION, digest_of(self._scope, build.code_hash), label)
