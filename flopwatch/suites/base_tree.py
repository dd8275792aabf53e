"""The files of the gate's base, and which of them stands for a path of the working tree."""

import os
from pathlib import Path

import msgspec

from .libraries import site_of

DESCRIPTION = "flopwatch-base.json"


class BaseTree(msgspec.Struct, frozen=True):
    """Its folder mirrors the whole file system, so the path of a suite tells any process which side it is of.

    The mirror holds the base's files in the repository's place. Every other path in it stands for the real one.
    """

    folder: str
    # Of the working tree.
    root: str
    cwd: str
    # What lies in the repository and belongs to neither revision, such as ignored files.
    shared: frozenset[str] = frozenset()

    @classmethod
    def holding(cls, suite: Path) -> "BaseTree | None":
        found = (folder / DESCRIPTION for folder in suite.parents if folder.name.startswith("flopwatch-base-"))
        return next((msgspec.json.decode(path.read_bytes(), type=cls) for path in found if path.is_file()), None)

    def save(self) -> None:
        Path(self.folder, DESCRIPTION).write_bytes(msgspec.json.encode(self))

    @property
    def refusal(self) -> Path:
        """A file that is there once the base has tried to read the working tree. It holds what was asked for."""
        return Path(self.folder, "refused")

    def mirrored(self, path: Path) -> Path:
        return Path(self.folder, "files", *path.parts[1:])

    def unmirrored(self, path: Path) -> Path:
        mirror = Path(self.folder, "files")
        return Path("/", path.relative_to(mirror)) if path.is_relative_to(mirror) else path

    def is_of_working_tree(self, path: Path) -> bool:
        return (
            path.is_relative_to(self.root)
            and not path.is_relative_to(self.folder)
            and not site_of(path.relative_to(self.root))
            and self.shared.isdisjoint(map(str, (path, *path.parents)))
        )

    def locate(self, path: Path, follow_links: bool = True) -> Path:
        """Where the base finds what the working tree would find at this path."""
        plain = self.unmirrored(absolute(path))
        found = self.mirrored(plain) if self.is_of_working_tree(plain) else plain
        if follow_links and (real := Path(os.path.realpath(found))) != found:
            beyond = self.locate(real, follow_links=False)
            return found if beyond == real and not real.is_relative_to(self.folder) else beyond
        return found


def absolute(path: Path | str) -> Path:
    """Without "..", and without a look at the disk."""
    return Path(os.path.abspath(path))  # noqa: PTH100
