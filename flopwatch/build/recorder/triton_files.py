"""Keeps what Triton put in its cache during a build, so that a live run of the same code compiles nothing."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from ...core import cache

# What Triton needs to launch a kernel, and the text that an artifact has anyway.
LAUNCH_FILES = (".json", ".hsaco", ".cubin", ".amdgcn")


def keep(kernels: Iterable[Any], every_stage: bool) -> dict[str, dict[str, str]]:
    """A test may look into any stage of a kernel's code."""
    return {
        kernel.hash: {
            name: cache.put_blob(Path(path).read_bytes())
            for name, path in sorted(kernel.cached_files.items())
            if every_stage or name.endswith(LAUNCH_FILES)
        }
        for kernel in kernels
    }


def restore(kept: Mapping[str, Mapping[str, str]]) -> None:
    from triton.runtime.cache import get_cache_manager

    for key, files in kept.items():
        manager, group = get_cache_manager(key), next(name for name in files if name.endswith(".json"))
        if not manager.get_group(group):
            paths = {name: manager.put(cache.get_blob(blob), Path(name).name) for name, blob in files.items()}
            manager.put_group(Path(group).name, paths)
