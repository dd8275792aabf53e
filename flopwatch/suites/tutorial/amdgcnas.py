"""A plugin: installs the tutorial's assembly rewriter from a checkout, as the tutorial's bench.py does."""

import importlib
import os
import sys
import warnings
from pathlib import Path

from triton import knobs

from flopwatch import Unsupported

# The suite's own folder is first on the path.
hook = Path(os.environ.get("FLOPWATCH_TUTORIAL") or sys.path[0], "plugins/amdgcnas/amdgcnas_plugin.py").expanduser()
if not hook.is_file():
    raise Unsupported(
        "amdgcnas is loaded from plugins/amdgcnas/amdgcnas_plugin.py in a checkout of ROCm/gfx950-gluon-tutorials, "
        "and none was found. Name the checkout with --suite or FLOPWATCH_TUTORIAL."
    )
if not hasattr(knobs.runtime, "add_stages_inspection_hook"):
    raise Unsupported("amdgcnas needs Triton's add_stages_inspection_hook, which came with 3.6.0.")

sys.path.append(str(hook.parent))
knobs.runtime.add_stages_inspection_hook = importlib.import_module(hook.stem).inspect_stages_hook
# 3.6.0 leaves the hook out of its cache's key.
knobs.compilation.always_compile = True
# Where the rewriter fails, it warns and keeps the plain assembly, which would then pass for its work.
warnings.filterwarnings("error", module=hook.stem, category=UserWarning)
