"""Cases for an unmodified checkout of ROCm/gfx950-gluon-tutorials. Its kernels are loaded by path, as they are."""

from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import NoReturn

from flopwatch import Case, Unsupported
from flopwatch.suites.tutorial.sources import left_out

from . import attention, gemm
from .kernel_file import KernelFile

# Of a path, so that a case's name is never too long.
PATH_CHARS = 160


def cases(checkout: Path) -> list[Case]:
    """Named like the built-in cases, after `tutorial/`."""
    adapters = {
        "gemm/**/matmul_kernel.py": gemm.cases,
        "attention/fmha_v*.py": attention.cases,
        "memory_bound/gemm/matmul_kernel.py": gemm.memory_bound_cases,
    }
    by_file = {
        path: adapt(KernelFile(checkout, path))
        for pattern, adapt in adapters.items()
        for path in sorted((checkout / "kernels").glob(pattern))
    }
    found, entries = list(chain(*by_file.values())), [path for path, its_cases in by_file.items() if its_cases]
    found += [
        Case(f"left_out/{name[-PATH_CHARS:]}", inputs=_refuse, launch=_refuse, reference=_refuse)
        for name in left_out(checkout, entries, also_launched=[gemm.SWIZZLED])
    ]
    return [replace(case, name=f"tutorial/{case.name}") for case in found]


def _refuse(*_: object) -> NoReturn:
    raise Unsupported("flopwatch does not know how to launch this part of the checkout. Write a suite for it.")
