"""The files of a folder that may hold results."""

import os
from pathlib import Path

from ...core.errors import UserError
from ...core.files import GIB
from .paths import in_natural_order

MAX_ENTRIES = 200_000
MAX_FOLDER_BYTES = 2 * GIB
SUFFIXES = (".csv", ".tsv", ".json")
# What a results folder of flopwatch's may hold before its first record.
OWN_FOLDERS = ("alerts", "asv", "bisections", "loops", "triage")
# Others may have a folder called nights too, so the notes in flopwatch's are told by their names.
OWN_NOTES = "nights/????????T??????.??????Z-????????.json"


def files_in(root: Path) -> list[Path]:
    """In the order of their names. Results folders inside it are listed as they are, and not entered."""
    found, entries = [], 0
    for name, folders, files in os.walk(root):
        folder, entries = Path(name), entries + len(folders) + len(files)
        if entries > MAX_ENTRIES:
            raise UserError(
                f"{root} is over the limit of {MAX_ENTRIES:,} files. Name the folder of the results itself."
            )
        if folder != root and (
            "records" in folders or any((folder / each / "machine.json").exists() for each in folders)
        ):
            found.append(folder)
            folders.clear()
            continue
        folders[:] = [each for each in folders if _is_entered(each) and not (folder == root and each in OWN_FOLDERS)]
        listed = (folder / file for file in files if file == "data.js" or _is_listed(file))
        found += (path for path in listed if not path.match(OWN_NOTES))
    if sum(path.lstat().st_size for path in found) > MAX_FOLDER_BYTES:
        raise UserError(f"{root} is over the limit of {MAX_FOLDER_BYTES // GIB} GiB. Name one of its folders.")
    return sorted(found, key=lambda path: in_natural_order(str(path.relative_to(root))))


def _is_entered(folder: str) -> bool:
    return folder == ".benchmarks" or not (folder.startswith(".") or folder in ("node_modules", "__MACOSX"))


def _is_listed(file: str) -> bool:
    return file.lower().endswith(SUFFIXES) and not file.startswith(".")
