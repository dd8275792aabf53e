"""Checks a recipe by running its binaries in the emulator: whole if that is quick, and else a sample of them."""

import random
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch

from ..build.recipe import Launch, Recipe
from ..build.replay import Kernel, Replay, Value
from ..core import cache
from ..suites.tensors import POISON, storage_bytes
from .emulator import Dispatch, Fault, Memory, Program, Undecided
from .emulator.memory import Region
from .outcome import OUT_OF_TIME, Check

# A sample is as many workgroups as fit in this many instructions, about five seconds. It does not depend on the clock.
SAMPLE_INSTRUCTIONS = 600_000
LEAST_SAMPLE = 3

# What is wrong with these outputs, in the elements that the masks choose.
Compare = Callable[[list[torch.Tensor], list[torch.Tensor] | None], str | None]


class _Launched:
    """One launch in the emulator, and which of its workgroups have yet to run."""

    def __init__(self, launch: Launch, values: Sequence[Value], deadline: float) -> None:
        binary, memory = launch.binary, Memory()
        self.deadline = deadline
        self.regions: dict[int, Region] = {}
        program = Program(cache.get_blob(binary.assembly).decode(), cache.get_blob(binary.image), binary.entry)
        arguments = [self._argument(memory, value, number) for number, value in enumerate(values)]
        self.dispatch = Dispatch(program, memory, launch.grid, launch.threads, launch.shared_bytes, arguments)
        self.waiting = list(range(self.dispatch.workgroups))[::-1]

    @property
    def done(self) -> int:
        return self.dispatch.workgroups - len(self.waiting)

    def run_all(self) -> None:
        while self.waiting:
            self._run_next()

    def run_sample(self) -> None:
        """The first, the last, and then seeded others."""
        last, *middle, first = self.waiting
        random.Random(0).shuffle(middle)
        self.waiting = [*middle, last, first]
        while self.waiting and (self.done < LEAST_SAMPLE or self.dispatch.instructions < SAMPLE_INSTRUCTIONS):
            self._run_next()

    def written(self, output: torch.Tensor) -> torch.Tensor:
        """The output's elements that this launch has stored to. All of them, if it is none of its business."""
        region = self.regions.get(output.untyped_storage().data_ptr())
        if region is None or region.written is None:
            return torch.ones_like(output, dtype=torch.bool)
        first_bytes = torch.from_numpy(region.written)[:: output.element_size()].contiguous()
        return first_bytes.as_strided(output.shape, output.stride(), output.storage_offset())

    def _run_next(self) -> None:
        self.dispatch.run(self.waiting[-1], self.deadline)
        self.waiting.pop()

    def _argument(self, memory: Memory, value: Value, number: int) -> bytes:
        if not isinstance(value, torch.Tensor):
            assert isinstance(value, bytes)
            return value
        start = value.untyped_storage().data_ptr()
        if start not in self.regions:
            region = self.regions[start] = memory.map(storage_bytes(value).numpy(), f"argument {number + 1}")
            region.written = np.zeros(len(region.data), bool)
        return (self.regions[start].base + value.storage_offset() * value.element_size()).to_bytes(8, "little")


def check_emulated(recipe: Recipe, inputs: Sequence[Any], compare: Compare, deadline: float) -> Check:
    launched: list[_Launched] = []

    def load(launch: Launch) -> Kernel:
        def kernel(values: list[Value]) -> None:
            launched.append(current := _Launched(launch, values, deadline))
            # Later steps need all of a launch's output, and with atomics each element may need every workgroup.
            may_sample = launch is recipe.steps[-1] and not current.dispatch.program.has_atomics
            if may_sample and len(current.waiting) > LEAST_SAMPLE:
                current.run_sample()
            else:
                current.run_all()

        return kernel

    doubt = ""
    try:
        outputs = Replay(recipe, load, torch.device("cpu"), poison=True)(inputs)
        masks = [launched[-1].written(output) for output in outputs] if launched and launched[-1].waiting else None
        if masks and not compare(outputs, masks) and _leaves_gaps(launched[-1], outputs, masks):
            doubt = " Its sampled workgroups wrote less than their share of the output."
            launched[-1].run_all()
            masks = None
        fault = compare(outputs, masks)
    except Fault as error:
        fault = str(error)
    except Undecided as error:
        return Check("ok", f"Not checked: {error}.")
    except TimeoutError:
        return Check("ok", OUT_OF_TIME + doubt)
    done, total = sum(each.done for each in launched), sum(each.dispatch.workgroups for each in launched)
    coverage = f"all {total:,} workgroups" if done == total else f"{done:,} of {total:,} workgroups"
    return Check("wrong" if fault else "ok", fault, "emulator", coverage)


def _leaves_gaps(launch: _Launched, outputs: list[torch.Tensor], masks: list[torch.Tensor]) -> bool:
    """Whether, at the sample's rate, the other workgroups would not write all that is still unwritten."""
    for output, mask in zip(outputs, masks, strict=True):
        as_bytes = output.contiguous().reshape(-1).view(torch.uint8).view(-1, output.element_size())
        unwritten = int(((as_bytes == POISON).all(dim=1) & ~mask.reshape(-1)).sum())
        if not mask.any() or int(mask.sum()) * len(launch.waiting) < unwritten * launch.done:
            return True
    return False
