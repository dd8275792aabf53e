"""What `--suite` names on disk."""

import importlib
import importlib.abc
import importlib.machinery
import importlib.util
from pathlib import Path

from ..core.errors import UserError


def built_in_suite() -> Path:
    spec = importlib.util.find_spec("flopwatch.kernels")
    # A checkout that was never installed has the folder beside the package.
    return Path(spec.origin).parent if spec and spec.origin else Path(__file__).parents[2] / "kernels"


def locate(path: Path | None) -> Path:
    """The absolute path of what `--suite` names."""
    if path is None:
        return built_in_suite()
    found = path.expanduser().resolve()
    if found.name == "__init__.py":
        found = found.parent
    if (found.suffix == ".py" and found.is_file()) or is_package(found) or is_tutorial(found):
        return found
    fault = "is not a suite" if found.exists() else "does not exist"
    raise UserError(
        f"{path} {fault}. --suite takes a Python file or a package (a folder with __init__.py) that has a list "
        "CASES, or a checkout of ROCm/gfx950-gluon-tutorials."
    )


def import_root(suite: Path) -> Path:
    """The folder that the suite's imports start from."""
    if suite.is_dir() and not is_package(suite):
        return suite
    return next(folder for folder in suite.parents if not is_package(folder))


def is_package(folder: Path) -> bool:
    return (folder / "__init__.py").is_file()


def is_tutorial(folder: Path) -> bool:
    return not is_package(folder) and any((folder / "kernels" / part).is_dir() for part in ("gemm", "attention"))
