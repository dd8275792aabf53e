"""The configurations in which the tutorial gives its own figures."""

import re
from pathlib import Path

from ...core.settings import Config, Settings
from ..finding import is_tutorial

# The cases that each is meant for. The ladder's first rungs predate both tools, and the inter_wave kernels use neither.
PUBLISHED_FOR = {
    "mfma-schedule": r"tutorial/gemm/(gfx942/)?intra_wave/(?!a16w16/v[0-4]_)",
    "mfma-schedule+amdgcnas": r"tutorial/gemm/intra_wave/(?!a16w16/v[0-6]_)",
    "llir-plugin": r"tutorial/attention/",
}


def default_configs(suite: Path, case: str) -> tuple[Config, ...]:
    """What a case is built in when no configuration is named."""
    names = [name for name, cases in PUBLISHED_FOR.items() if re.match(cases, case) and is_tutorial(suite)]
    return Config(), *map(Settings().config, names)
