"""What a report says of its scripts."""

from collections.abc import Sequence

from ...core.text import code, code_block, markdown
from ..verdicts import label
from .writing import Script

MAX_SHOWN_CHARS = 20_000
MAX_LISTED = 20


def described(script: Script) -> str:
    named = f"{code(script.path.name)} reproduces it with Triton and torch alone. " if script.path else ""
    return named + markdown(script.remark)


def with_text(script: Script) -> str:
    """For a report that is to be pasted into an issue."""
    if not 0 < len(script.text) <= MAX_SHOWN_CHARS:
        return described(script)
    text = code_block(script.text, "python")
    return f"{described(script)}\n\n<details><summary>The script</summary>\n\n{text}\n\n</details>"


def listed(scripts: Sequence[Script]) -> str:
    lines = [f"- {code(label(script.result))}: {described(script)}" for script in scripts[:MAX_LISTED]]
    lines += [f"- And {len(scripts) - MAX_LISTED} more cases."] * (len(scripts) > MAX_LISTED)
    return "### Scripts\n\n" + "\n".join(lines) if lines else ""
