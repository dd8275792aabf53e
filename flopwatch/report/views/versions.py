"""Which version of which kernel a name stands for."""

import re
from typing import NamedTuple

from .catalogue import parts_of

# As in gemm/portable/v3_grouped and attention/fmha_v4.
_VERSION = re.compile(r"(?P<stem>.*?)(?:^|[/_-])v(?P<number>\d+)(?:[_.-][^/]*)?")


class KernelVersion(NamedTuple):
    # What the versions of one kernel share, if they do the same work: its name without the version, dtype and shape.
    problem: tuple[str, str, str]
    number: int | None


def version_of(case: str) -> KernelVersion:
    _, kernel, dtype, shape = parts_of(case)
    found = _VERSION.fullmatch(kernel)
    return KernelVersion((found["stem"] if found else kernel, dtype, shape), int(found["number"]) if found else None)


def ladder_family(case: str) -> str:
    """The case's family, without a version that is part of it: norm_v1 and norm_v2 belong together."""
    family, stem = parts_of(case).family, version_of(case).problem[0]
    return family if stem.startswith(family) else stem or "versions"


def natural(name: str) -> list[str]:
    """A key by which v2 sorts before v10."""
    return [part.zfill(20) if part.isdigit() else part for part in re.split(r"(\d+)", name)]
