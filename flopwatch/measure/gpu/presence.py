"""Whether there may be a GPU, without loading torch."""

import importlib.util
import os
from pathlib import Path

from ...core.errors import UserError

# Triton's own launcher honours the same variable.
HIP_LIBRARY = "TRITON_LIBHIP_PATH"
DEVICE_FILES = ("/dev/kfd", "/dev/nvidiactl", "/dev/dxg")
ROCM_TORCH = (
    "For an AMD GPU, run `pip install torch==2.13.0 --index-url https://download.pytorch.org/whl/rocm7.2`; "
    "for an NVIDIA GPU, `pip install torch`."
)


class NoGpu(Exception):
    """The message says why nothing can be timed here."""


def may_have_gpu() -> bool:
    return bool(os.environ.get(HIP_LIBRARY)) or any(Path(name).exists() for name in DEVICE_FILES)


def require_torch() -> None:
    if importlib.util.find_spec("torch") is None:
        raise UserError(
            f"This command needs torch, which is not installed. {ROCM_TORCH} Without a GPU: "
            "`pip install torch --index-url https://download.pytorch.org/whl/cpu`."
        )
