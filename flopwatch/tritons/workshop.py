"""Where commits are built, one at a time, and what is kept from one build for the next.

ccache knows a compilation by its command line. So the checkout, the build's tools and LLVM are at the same paths
every time.
"""

import shutil
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from ..core.cache_folders import CacheFolder
from ..core.errors import log
from ..core.files import digest_file, digest_of

CCACHE_SIZE = "1G"
# The files in which a commit says which LLVM, NVIDIA tools and so on it downloads.
_PINS = ("cmake/*-hash.txt", "cmake/*-version.*", "cmake/*llvm-info.json")


@dataclass(frozen=True)
class Workshop:
    folder: Path
    # Triton's home and ccache's folder. None if the user names their own, which is never emptied or trimmed.
    downloads: Path | None
    ccache: Path | None

    @property
    def checkout(self) -> Path:
        return self.folder / "triton"

    @property
    def tools(self) -> Path:
        return self.folder / "tools"

    @property
    def variables(self) -> dict[str, str]:
        variables = {"CCACHE_STATSLOG": str(self._outcomes)}
        if self.downloads:
            variables["TRITON_HOME"] = str(self.downloads)
        if self.ccache:
            variables |= {
                "CCACHE_DIR": str(self.ccache),
                "CCACHE_MAXSIZE": CCACHE_SIZE,
                "CCACHE_TEMPDIR": str(self.folder / "ccache"),
                # By default it goes by the compiler's date, which is new with each image of a hosted runner.
                "CCACHE_COMPILERCHECK": "content",
            }
        return variables

    @contextmanager
    def downloading(self) -> Iterator[None]:
        """Keeps downloads only if a build succeeded with them, and only while commits ask for the same ones.

        Triton itself keeps every version of NVIDIA's tools, and takes one that was cut short for whole.
        """
        if not self.downloads:
            yield
            return
        pins = digest_of({path.name: digest_file(path) for pattern in _PINS for path in self.checkout.glob(pattern)})
        proof = self.downloads / f"{pins}.pins"
        if not proof.exists():
            shutil.rmtree(self.downloads, ignore_errors=True)
            self.downloads.mkdir(exist_ok=True)
        yield
        proof.touch()

    def report_reuse(self) -> None:
        outcomes = self._outcomes.read_bytes().splitlines() if self._outcomes.exists() else []
        hits = outcomes.count(b"direct_cache_hit") + outcomes.count(b"preprocessed_cache_hit")
        if compilations := hits + outcomes.count(b"cache_miss"):
            log.info("ccache had %d of its %d compilations.", hits, compilations)

    @property
    def _outcomes(self) -> Path:
        return self.folder / "ccache.log"


@contextmanager
def open_workshop(given: Collection[str]) -> Iterator[Workshop]:
    """`given` names the variables that the user has set."""
    with CacheFolder.of("checkouts").borrow("another build of Triton") as folder:
        yield Workshop(
            folder,
            None if "TRITON_HOME" in given else _kept("downloads", "LLVM and the other downloads of Triton's build"),
            None if "CCACHE_DIR" in given or not shutil.which("ccache") else _kept("ccache", "ccache's objects"),
        )


def _kept(section: str, title: str) -> Path:
    """Its content changes with each build, so it has no seal."""
    return CacheFolder.of(section).obtain(title, lambda _files, _scratch: None, lambda _files: "")
