"""A live run: users' code works on real tensors, and each launch is made as soon as Triton has its binary."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from typing import Any
from unittest.mock import MagicMock

import torch
from msgspec.structs import replace
from torch.utils._python_dispatch import _disable_current_modes

from ...core.files import digest
from ...suites.draws import drawn
from ...suites.tensors import POISON, PoisonEmpty, storage_bytes, tensors_in
from ..artifact import Artifact
from ..dataflow import read_by, whole_view
from ..host_operators import apply_on_host
from ..recipe import Launch, Recipe, Step, View
from . import inductor, triton_files
from .absent_gpu import Properties
from .addresses import Addresses
from .driver import MAX_THREADS, RecordingDriver
from .posing import AsGpu
from .refusal import Unrecordable
from .tape import Tape
from .understudy import LACKS_TRITON, Understudy

# Runs a recipe of one launch on these storages, in place.
Engine = Callable[[Recipe, list[torch.Tensor]], None]
# A tensor of whole numbers up to this size may be a table of pointers.
MAX_TABLE_WORDS = 1 << 16


class LiveTape(Tape):
    """It lists the launches, and leaves torch's operators to torch."""

    def __init__(self, engine: Engine, addresses: Addresses) -> None:
        super().__init__()
        self.engine, self.addresses = engine, addresses
        self.launches: list[Launch] = []
        # The labels of the autotune configurations that were used.
        self.labels: list[str] = []
        # The tensors of the launch that is being put together, by storage.
        self._given: dict[int, torch.Tensor] = {}

    def add(self, step: Step) -> None:
        self.labels += [choice.label for choice in getattr(step, "choices", ())]

    def view(self, tensor: torch.Tensor) -> View:
        with torch._C.DisableTorchFunction():
            view = super().view(tensor) if self._knows(tensor) else self.adopt(tensor)
        self._given[view.storage] = tensor
        return view

    def launch(self, launch: Launch) -> None:
        with torch._C.DisableTorchFunction(), _disable_current_modes():
            launch = replace(launch, reaches=tuple(map(self.view, self._pointed_at(launch))))
            storages = {number: storage_bytes(self._given[number]) for number in sorted(read_by(launch))}
            self._given.clear()
            self.launches.append(launch)
            views = tuple(whole_view(number, len(data)) for number, data in storages.items())
            self.engine(Recipe(views, (launch,), ()), list(storages.values()))

    def operate(self, func: Any, args: Any, kwargs: dict[str, Any]) -> Any:
        on_host = all(each.is_cpu for each in tensors_in([args, kwargs])) and func.namespace == "aten"
        result = apply_on_host(func, *args, **kwargs) if on_host else func(*args, **kwargs)
        if func.overloadpacket.__name__ in PoisonEmpty.ALLOCATORS and not result.is_meta:
            storage_bytes(result).fill_(POISON)
        return result

    def draw(self, func: Any, args: Any, kwargs: dict[str, Any], seed: int) -> Any:
        with _disable_current_modes():
            return drawn(func, args, kwargs, seed)

    def _pointed_at(self, launch: Launch) -> list[torch.Tensor]:
        """Only the emulator needs to be told, and only there are any addresses known."""
        given = (self._given[number] for number in read_by(launch) if self.addresses.storages)
        tables = (
            each for each in given if each.dtype in (torch.int64, torch.uint64) and each.numel() <= MAX_TABLE_WORDS
        )
        found = (self.addresses.at(word) for table in tables for word in set(table.flatten().tolist()))
        return [each for each in found if each is not None]


class LiveDriver(RecordingDriver):
    """`tensors` lets those of the host pose as the GPU's, unless its device is a real GPU."""

    tape: LiveTape

    def __init__(self, properties: Properties, tensors: AsGpu) -> None:
        super().__init__(properties, tensors)
        self.is_posing, self.tries_all = tensors.device.type != "cuda", False
        # Each autotuner takes the configuration of this number, or its first if it has fewer.
        self.round = 0
        # How many configurations each autotuner of the latest run has.
        self.offered: dict[Any, int] = {}
        # Set where the build's own Triton is not at hand.
        self.understudy: Understudy | None = None
        self._built: dict[str, tuple[Any, ...]] = {}
        self.on_launch = self._require_own_triton

    def take_over(self, artifact: Artifact) -> None:
        """What its build has compiled and read is used again, if Triton asks for the very same."""
        triton_files.restore(artifact.triton_files)
        for launch in artifact.problem.recipe.launches() if artifact.problem else ():
            self._built[launch.binary.image] = launch.binary, artifact.code[launch.binary.machine_hash].signals

    @contextmanager
    def running(self, engine: Engine, round: int = 0, recorded: Recipe | None = None) -> Iterator[LiveTape]:
        """With `recorded`, nothing is compiled, and that recipe's binaries are launched."""
        self.understudy = Understudy(recorded, round) if recorded else None
        self.tape, self.round, self.offered = LiveTape(engine, self.tensors.addresses), round, {}
        self.crashes.launches = 0
        inductor.start_afresh()
        with self.tensors if self.is_posing else nullcontext():
            yield self.tape
        if self.understudy:
            self.understudy.finish()

    def load_binary(self, name: str, image: bytes, shared: int, device: int) -> tuple[Any, ...]:
        if digest(image) not in self._built:
            return super().load_binary(name, image, shared, device)
        binary, signals = self._built[digest(image)]
        return binary, (binary, image), signals.registers, signals.spills, MAX_THREADS

    def in_order(self, tuner: Any, configs: list[Any]) -> list[Any]:
        config, count = configs[self.round if self.round < len(configs) else 0], len(configs)
        if self.understudy:
            config, count = self.understudy.configuration(configs)
        self.offered[tuner] = max(self.offered.get(tuner, 0), count)
        return [config, *configs]

    def _on_run(self, run: Callable[..., Any], kernel: Any, *args: Any, **kwargs: Any) -> Any:
        if self.understudy is None:
            return super()._on_run(run, kernel, *args, **kwargs)
        given = dict(zip(kernel.arg_names, args, strict=False)) | kwargs
        if launch := self.understudy.launch(kernel, given, self.tape.view):
            self.tape.launch(launch)
        return MagicMock()

    def _require_own_triton(self) -> None:
        """No understudy takes a launch that goes past `_on_run`, as Inductor's do."""
        if self.understudy:
            raise Unrecordable(LACKS_TRITON)
