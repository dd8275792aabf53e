"""The variables that make Triton's build fit the machine. Its own defaults have run out of 32 GB."""

import os
import subprocess
from collections.abc import Collection

from ..core.files import GIB

BYTES_A_JOB = 3 * GIB
BYTES_A_LINK = 8 * GIB
_CLANG = "TRITON_BUILD_WITH_CLANG_LLD"
_CMAKE_ARGUMENTS = "TRITON_APPEND_CMAKE_ARGS"


def lean_variables(memory: int, given: Collection[str]) -> dict[str, str]:
    """`given` names the variables that the user has set, which stay as they are."""
    jobs = max(1, min(len(os.sched_getaffinity(0)), memory // BYTES_A_JOB))
    variables = {
        "MAX_JOBS": str(jobs),
        "TRITON_PARALLEL_LINK_JOBS": str(max(1, min(jobs, memory // BYTES_A_LINK))),
        "TRITON_BUILD_PROTON": "OFF",
        # In place of -O2 -g. Triton ranks its other build types, such as DEBUG, above this one.
        "TRITON_BUILD_WITH_O1": "1",
    }
    if {"CC", "CXX", _CLANG}.isdisjoint(given) and _clang_works():
        variables[_CLANG] = "1"
    # CMake takes the last value that it is given, so the user's win.
    arguments = f"-DTRITON_BUILD_UT=OFF {os.environ.get(_CMAKE_ARGUMENTS, '')}".strip()
    return {name: value for name, value in variables.items() if name not in given} | {_CMAKE_ARGUMENTS: arguments}


def _clang_works() -> bool:
    """A clang may be too old for Triton, or lack lld or the C++ library's headers."""
    command = ["clang++", "-std=c++20", "-fuse-ld=lld", "-xc++", "-", "-o", os.devnull]
    try:
        return not subprocess.run(command, input=b"#include <span>\nint main() {}", capture_output=True).returncode
    except OSError:
        return False
