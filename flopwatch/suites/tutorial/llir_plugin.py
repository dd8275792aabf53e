"""A plugin: has Triton run the LLVM pass that a checkout ships for its attention kernels."""

import ctypes
import mmap
import os
import re
import sys
from pathlib import Path

from triton import knobs
from triton._C import libtriton

from flopwatch import Unsupported

# How Triton names the folder of its LLVM. That path is left in its library, and the pass's README gives it too.
LLVM_FOLDER = re.compile(rb"/llvm/llvm-([0-9a-f]{8})-")


def llvm_named_in(path: Path) -> str | None:
    if not (path.is_file() and path.stat().st_size):
        return None
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        return found[1].decode() if (found := LLVM_FOLDER.search(content)) else None


# The suite's own folder is first on the path.
folder = Path(os.environ.get("FLOPWATCH_TUTORIAL") or sys.path[0], "plugins/llir_scheduler").expanduser().absolute()
if not (library := folder / "libLlirSched.so").is_file():
    raise Unsupported(
        "The LLVM pass is loaded from plugins/llir_scheduler/libLlirSched.so in a checkout of "
        "ROCm/gfx950-gluon-tutorials, and none was found. Name the checkout with --suite or FLOPWATCH_TUTORIAL."
    )
built_for, has = llvm_named_in(folder / "README.md"), llvm_named_in(Path(libtriton.__file__))
if built_for and has and built_for != has:
    raise Unsupported(f"The tutorial's LLVM pass is built for LLVM {built_for}, and this Triton has {has}.")
try:
    # The pass takes LLVM from Triton's library, whose symbols Python keeps to itself.
    ctypes.CDLL(libtriton.__file__, mode=ctypes.RTLD_GLOBAL)
    ctypes.CDLL(str(library))
except OSError as error:
    raise Unsupported(
        f"This Triton cannot load the tutorial's LLVM pass ({str(error).removeprefix(f'{library}: ')}). "
        "It needs the tutorial's pin, built with TRITON_EXT_ENABLED=1."
    ) from None

os.environ["LLVM_PASS_PLUGIN_PATH"] = str(library)
# Triton's cache knows the pass by its path at most.
knobs.compilation.always_compile = True
