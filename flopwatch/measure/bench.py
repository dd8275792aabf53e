"""Functions that are ready on the GPU, to be timed in any order."""

import copy
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

from ..suites.tensors import tensors_in
from .gpu.device import Gpu, Work
from .gpu.telemetry import Telemetry
from .protocol import Layout, Session, Timed, Turn, layouts

Inputs = tuple[Any, ...]
Function = Callable[[Inputs], Any]
# Events resolve about half a microsecond.
LEAST_SECONDS = 5e-7


class _Staged(NamedTuple):
    copies: list[Work]
    calls: int


class Rotation:
    """Copies of one set of inputs. The values are equal, because power, and so speed, depends on them."""

    def __init__(self, inputs: Inputs) -> None:
        self._original = inputs
        self._sets: list[Inputs] = []
        storages = {t.untyped_storage().data_ptr(): t.untyped_storage().nbytes() for t in tensors_in(inputs)}
        self.bytes = sum(storages.values())

    def fresh(self) -> Inputs:
        """A copy that no kernel has written to."""
        tensors = tensors_in(self._original)
        copies = dict(zip(map(id, tensors), copy.deepcopy([tensor.detach() for tensor in tensors]), strict=True))
        for tensor in tensors:
            copies[id(tensor)].requires_grad_(tensor.requires_grad)
        return _with_tensors(self._original, copies)

    def sets(self, count: int) -> list[Inputs]:
        self._sets += [self.fresh() for _ in range(count - len(self._sets))]
        return self._sets[:count]


class Bench:
    def __init__(self, gpu: Gpu, telemetry: Telemetry) -> None:
        self.gpu = gpu
        self.telemetry = telemetry
        self._sides: dict[int, _Staged] = {}

    def rough_seconds(self, function: Function, rotation: Rotation, captured: bool = True) -> float:
        work: Work = partial(function, rotation.sets(1)[0])
        return max(min(self.gpu.time([self.gpu.capture(work) if captured else work] * 3)), LEAST_SECONDS)

    def stage(
        self, side: int, copies: Sequence[Function], rotation: Rotation, layout: Layout, captured: bool = True
    ) -> None:
        calls = rotation.sets(layout.sets) * layout.laps
        samples: list[Work] = [partial(_call_on_each, function, calls) for function in copies]
        self._sides[side] = _Staged([self.gpu.capture(s) for s in samples] if captured else samples, len(calls))

    def session(self, sides: Sequence[Sequence[Function]], rotation: Rotation) -> Session:
        """Stages the given copies of each side, for rounds within this process."""
        rough = [self.rough_seconds(copies[0], rotation) for copies in sides]
        plans = layouts(rough, rotation.bytes, self.gpu.target.rotation_bytes)
        for number, (copies, plan) in enumerate(zip(sides, plans, strict=True)):
            self.stage(number, copies, rotation, plan)
        return Session(self.run, [seconds * plan.calls for seconds, plan in zip(rough, plans, strict=True)])

    def run(self, turns: Sequence[Turn]) -> Timed:
        # An untimed sample leads, so that the queue is full when the first turn starts.
        works = [self._work(turn) for turn in (turns[0]._replace(samples=1), *turns)]
        with self.telemetry.watching() as conditions:
            elapsed = self.gpu.time(works)
        calls = [self._sides[turn.side].calls * turn.samples for turn in turns]
        seconds = [max(total, LEAST_SECONDS) / count for total, count in zip(elapsed[1:], calls, strict=True)]
        return Timed(seconds, sum(elapsed), conditions)

    def clear(self) -> None:
        self._sides.clear()
        self.gpu.release()

    def _work(self, turn: Turn) -> Work:
        copies = self._sides[turn.side].copies
        return partial(_repeat, copies[turn.copy % len(copies)], turn.samples)


def _call_on_each(function: Function, calls: Sequence[Inputs]) -> None:
    for inputs in calls:
        function(inputs)


def _repeat(work: Work, times: int) -> None:
    for _ in range(times):
        work()


def _with_tensors(value: Any, copies: dict[int, Any]) -> Any:
    if id(value) in copies:
        return copies[id(value)]
    if isinstance(value, dict):
        return type(value)((key, _with_tensors(item, copies)) for key, item in value.items())
    if isinstance(value, list | tuple):
        items = [_with_tensors(item, copies) for item in value]
        return type(value)(*items) if hasattr(value, "_fields") else type(value)(items)
    return value
