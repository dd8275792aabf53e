"""A fork that ships Triton under another import name is made to answer to both."""

import re
import shutil
from pathlib import Path

from ..core.errors import log


def rename_to_triton(folder: Path) -> None:
    """In a folder that a wheel was installed to. Does nothing unless just one package there is laid out as Triton."""
    packages = [path.parents[1] for path in folder.glob("*/runtime/jit.py") if (path.parents[1] / "backends").is_dir()]
    if len(packages) != 1 or (folder / "triton").exists():
        return
    name = packages[0].name
    log.info("This wheel calls its package %s. The cached copy is renamed to triton.", name)
    # Triton tells its own functions by their modules' names, so an alias alone would not do.
    word = re.compile(rb"\b%b\b" % re.escape(name).encode())
    package = packages[0].rename(folder / "triton")
    metadata = (path for file in ("RECORD", "entry_points.txt") for path in folder.glob(f"*.dist-info/{file}"))
    for path in (*package.rglob("*.py"), *metadata):
        path.write_bytes(word.sub(b"triton", path.read_bytes()))
    # Its compiled library still imports the other name, and so may kernels that were written for it.
    shutil.copyfile(Path(__file__).with_name("alias.py"), folder / f"{name}.py")
