"""Lets a test run without the Triton that built it: each launch that it asks for is made with the recorded binary."""

from collections import deque
from collections.abc import Callable, Sequence
from typing import Any

import torch
from msgspec.structs import replace

from ...suites.tensors import tensors_in
from ..recipe import Argument, Launch, Recipe, TensorMap, Tuned, View
from .refusal import Unrecordable
from .source import label_of

LACKS_TRITON = "its Triton is not here, and under the installed one it does not launch what was recorded"


class Understudy:
    def __init__(self, recipe: Recipe, round: int) -> None:
        self._steps, self._round = deque(step for step in recipe.steps if isinstance(step, Launch | Tuned)), round

    def configuration(self, configs: Sequence[Any]) -> tuple[Any, int]:
        """The autotuner's configuration for this round, and how many were recorded."""
        if not (self._steps and isinstance(step := self._steps.popleft(), Tuned)):
            raise Unrecordable(LACKS_TRITON)
        choice = step.choices[self._round if self._round < len(step.choices) else 0]
        self._steps.extendleft(each for each in reversed(choice.steps) if isinstance(each, Launch))
        if (config := next((each for each in configs if label_of(each) == choice.label), None)) is None:
            raise Unrecordable(LACKS_TRITON)
        return config, len(step.choices)

    def launch(self, kernel: Any, given: dict[str, Any], view: Callable[[torch.Tensor], View]) -> Launch | None:
        """The next recorded launch, on the tensors among these arguments. None if Triton would launch nothing."""
        if given.get("warmup") or min(given["grid"](given) if callable(given["grid"]) else given["grid"]) <= 0:
            return None
        step = self._steps.popleft() if self._steps else None
        if not (isinstance(step, Launch) and step.binary.entry.startswith(kernel.__name__)):
            raise Unrecordable(LACKS_TRITON)
        values = [getattr(value := given.get(name), "base", value) for name in kernel.arg_names]
        views = deque(map(view, tensors_in(values)))

        def live(argument: Argument) -> Argument:
            if isinstance(argument, TensorMap):
                return replace(argument, base=live(argument.base))
            if not isinstance(argument, View):
                return argument
            if not views or replace(views[0], storage=argument.storage) != argument:
                raise Unrecordable(LACKS_TRITON)
            return views.popleft()

        return replace(step, arguments=tuple(map(live, step.arguments)))

    def finish(self) -> None:
        if self._steps:
            raise Unrecordable(LACKS_TRITON)
