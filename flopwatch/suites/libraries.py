"""Tells the files and modules of libraries from users' own."""

import os
import sys
import sysconfig
from pathlib import Path

# What builds and checks, as opposed to what is built and checked.
TOOLS = ("flopwatch", "torch", "triton", "numpy")
STANDARD_LIBRARY = Path(sysconfig.get_path("stdlib"))


def is_users_module(name: str) -> bool:
    return name.startswith("flopwatch.kernels") or name.partition(".")[0] not in TOOLS


def site_of(path: Path) -> Path | None:
    """The folder of installed packages that holds this path."""
    return next((folder for folder in (path, *path.parents) if folder.name in ("site-packages", "dist-packages")), None)


def is_library(path: Path) -> bool:
    """Installed, or part of Python or of a tool, wherever that lies."""
    tools = [folder for name in TOOLS for folder in getattr(sys.modules.get(name), "__dict__", {}).get("__path__", ())]
    return bool(site_of(path)) or f"{path}/".startswith(tuple(f"{os.fspath(f)}/" for f in (STANDARD_LIBRARY, *tools)))
