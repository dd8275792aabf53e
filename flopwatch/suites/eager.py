"""Runs code that uses `torch.compile` as it is written."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import torch

from ..core.patching import after_import


@contextmanager
def eagerly() -> Iterator[None]:
    """A reference must not depend on a Triton. Torch's compiler takes seconds to import, so this waits for it."""
    with ExitStack() as stack:
        stack.callback(
            after_import("torch._dynamo", lambda _: stack.enter_context(torch.compiler.set_stance("force_eager")))
        )
        yield
