"""Which Triton each side of the gate is built with."""

import re
from collections.abc import Sequence
from pathlib import Path

from ...core.errors import UserError
from ...core.settings import Settings
from ...pipeline.project import Project
from ...tritons import Triton, default_spec

REQUIREMENT_FILES = ("requirements.txt", "pyproject.toml")
_REQUIRED_TRITON = re.compile(r"""(?mi)(?:^|["'])\s*triton\s*==\s*(\d+\.\d+(?:\.\d+)?)\s*(?:$|["';#\\])""")


def pinned_tritons(
    project: Project, base: Settings, specs: Sequence[str], tree: Path, root: Path
) -> tuple[Triton, Triton]:
    if len(specs) > 1:
        raise UserError("The gate takes one --triton, for both sides. To compare two, use `flopwatch compare`.")
    pins = [base.triton, project.settings.triton]
    required = [_required_triton(folder) for folder in (tree, root)]
    if not any(pins) and required[0] != required[1]:
        pins = required
    old, new = (project.provider.get(specs[0] if specs else pin or default_spec()) for pin in pins)
    return old, new


def _required_triton(folder: Path) -> str | None:
    texts = (path.read_text(errors="replace") for name in REQUIREMENT_FILES if (path := folder / name).is_file())
    return next((found[1] for text in texts if (found := _REQUIRED_TRITON.search(text))), None)
