"""Writes a script in a build worker, by running the case once more on meta tensors."""

import contextlib
import inspect
import json
from collections.abc import Callable, Iterator, Sequence
from types import FunctionType
from typing import Any

import torch

from ...build.recorder.absent_gpu import imitate
from ...build.recorder.history import GpuHistory
from ...build.recorder.jobs import warm_up
from ...build.recorder.posing import GPU, AsGpu
from ...build.recorder.refusal import Unrecordable
from ...build.recorder.tape import Tape
from ...build.recorder.values import Values
from ...case import Case
from ...suites.finding import SuiteKind, import_root, kind_of_suite
from ...suites.loading import load_cases
from ...suites.tensors import SEED, seeded_inputs, tensors_in
from . import templates
from .gathering import Gathering
from .listing import Listing, ShapesOnly
from .namespace import Namespace, Unscriptable, may_import
from .request import Draft, Request
from .tolerances import tolerances
from .tracer import Reached, Tracer, keywords

__all__ = ["draft", "warm_up"]


def draft(request: Request) -> Draft:
    if kind_of_suite(request.suite) is not SuiteKind.CASES:
        return Draft(obstacle="its own file runs without flopwatch already")
    tracer = Tracer(imitate(request.target), AsGpu())
    tracer.install()
    try:
        with tracer.tensors, GpuHistory(tracer.tensors.addresses, Values()):
            author = _Author(request, load_cases(request.suite)[request.case], tracer)
            return Draft(author.compiling() if request.crash else author.running())
    except (Unscriptable, Unrecordable) as error:
        return Draft(obstacle=str(error))


class _Author:
    def __init__(self, request: Request, case: Case, tracer: Tracer) -> None:
        self.request, self.case, self.tracer = request, case, tracer
        self.names = Namespace(templates.RESERVED)
        self.gathering = Gathering(self.names)
        for module in ("os", "torch", "triton"):
            self.names.imported(module)

    def compiling(self) -> str:
        """A script that compiles the one kernel that crashed."""
        crash, target, listing = self.request.crash, self.request.target, ShapesOnly(self.gathering)
        assert crash is not None
        inputs, self.tracer.stop_at = self._inputs(), crash.launch
        try:
            with self._launching(Tape()) as tape, tape:
                self.case.launch(*inputs)
            raise Unscriptable("it compiles its kernel with triton.compile, or launches other kernels each time")
        except Reached as call:
            arguments = [*keywords(listing, call.arguments), "grid=(1,)"]
            listing.call(f"{'compiled = ' * crash.is_shortage}{listing.expression(call.kernel)}.warmup", arguments)
        listing.lines += [templates.FITS.format(limit=target.shared_bytes)] * crash.is_shortage
        main = templates.WITHOUT_GPU.format(
            GPUTarget=self.names.imported("triton.backends.compiler.GPUTarget"),
            SimpleNamespace=self.names.imported("types.SimpleNamespace"),
            backend=target.backend,
            arch=json.dumps(target.triton_arch),
            warp_size=target.warp_size,
        )
        return self._whole(templates.COMPILING, [self.names.text(), listing.definition("launch"), main])

    def running(self) -> str:
        """A script that makes the inputs, does all that the launcher did, and holds the output to the reference."""
        inputs, outputs = self._inputs(), []

        def launch(*inputs: Any) -> list[torch.Tensor]:
            outputs.extend(tensors_in(self.case.launch(*inputs)) or tensors_in(inputs))
            # As bytes, an unwritten boolean is neither true nor false.
            return [t.view(torch.uint8) if t.dtype == torch.bool and not self.case.check else t for t in outputs]

        self.tracer.picks = list(self.request.picks)
        with self._launching(Listing(self.gathering)) as listing:
            launching = listing.function("launch", inputs, launch)
        self.names.definitions += [templates.ALLOCATOR] * self.tracer.needs_allocator + [launching]
        # Whole libraries would follow from here, and the tape says the same in fewer words.
        self.gathering.only_under = import_root(self.request.suite)
        self._define_inputs()
        if self.case.reference is not None:
            self._define("reference", self.case.reference, lambda: self._taped("reference", self._inputs()))
        elif self.case.check is not None:
            self.names.definitions.append(templates.NO_REFERENCE)
        main = self._define_check(tensors_in(inputs), outputs)
        helpers = [templates.UNWRITTEN] * ("unwritten(" in self.names.text())
        parts = [templates.DEVICE, self.names.text(), *helpers, templates.TENSORS, main]
        return self._whole(templates.RUNNING if self.case.compares_values else templates.RUNNING_ALONE, parts)

    def _inputs(self) -> tuple[Any, ...]:
        return seeded_inputs(self.case.inputs, GPU)

    @contextlib.contextmanager
    def _launching(self, tape: Any) -> Iterator[Any]:
        self.tracer.tape, self.tracer.tensors.launching = tape, True
        try:
            yield tape
        finally:
            self.tracer.tensors.launching = False

    def _define(self, name: str, function: Any, otherwise: Callable[[], str] | None = None) -> None:
        """One of the case's functions: by its own source, or else from the torch operators that it calls."""
        with self.names.or_nothing() if otherwise else contextlib.nullcontext():
            if isinstance(function, FunctionType) and inspect.unwrap(function) is function and _is_users(function):
                text = self.gathering.function(function, name)
            else:
                text = f"{name} = {self.gathering.expression(function)}"
            return self.names.definitions.append(text)
        assert otherwise is not None
        return self.names.definitions.append(otherwise())

    def _taped(self, name: str, inputs: Sequence[Any], function: Any = None) -> str:
        listing, reference = Listing(self.gathering), self.case.reference
        self.tracer.tape = listing
        try:
            return listing.function(
                name, inputs, function or (lambda *each: tensors_in(reference and reference(*each)))
            )
        except (Unscriptable, Unrecordable) as error:
            what = "inputs" if function else "reference"
            raise Unscriptable(f"neither the source nor the operators of its {what} can stand alone: {error}") from None

    def _define_inputs(self) -> None:
        made: list[Any] = []

        def make(device: torch.device = GPU) -> Any:
            made.append(self.case.inputs(device))
            return made[-1]

        seeded_inputs(make, GPU)
        self._define(
            "make_inputs", self.case.inputs, lambda: self._taped("make_inputs", (), make).replace("()", "(_)", 1)
        )
        seeding = [f"torch.manual_seed({SEED})"]
        for module, seed in (("random", "seed"), ("numpy", "random.seed")):
            if self.names.uses(module):
                seeding.append(f"{self.names.imported(module)}.{seed}({SEED})")
        inputs = "make_inputs(DEVICE)" if isinstance(made[-1], list | tuple) else "[make_inputs(DEVICE)]"
        self.names.definitions.append(templates.SEEDED_INPUTS.format(seeding="\n    ".join(seeding), inputs=inputs))

    def _define_check(self, inputs: list[torch.Tensor], outputs: list[torch.Tensor]) -> str:
        """Returns the main function, which calls it."""
        if self.case.check is not None:
            self._define("check", self.case.check)
            return templates.MAIN.format(before="", last="tensors(inputs)")
        # Inputs of 8 bits or fewer cannot be moved by a little.
        movable = any(map(torch.is_floating_point, inputs)) and all(
            tensor.element_size() > 1 or tensor.dtype == torch.bool for tensor in inputs
        )
        by_size = self.case.tolerance is not None or not movable or self.case.reference is None
        self.names.definitions += [
            templates.SCALES_BY_SIZE if by_size else templates.SCALES_BY_SENSITIVITY,
            templates.CHECK.format(tolerances=tolerances(self.case, inputs, outputs, self.request.rounding)),
        ]
        if self.case.reference is None:
            return templates.MAIN_ALONE.format(written=templates.WRITTEN * (not self.request.outputs_differ))
        return templates.MAIN.format(before="\n    sizes = scales(expected)", last="sizes")

    def _whole(self, docstring: str, parts: list[str]) -> str:
        """The variables are set before Triton is imported, which reads some of them at once."""
        request, variables = self.request, self.tracer.variables | self.request.variables
        settings = [f"os.environ[{name!r}] = {value!r}" for name, value in sorted(variables.items())]
        body = "\n\n\n".join(filter(None, parts))
        blocks = [
            [docstring.format(target=request.target.name, symptom=request.symptom)],
            [f"# {line}".rstrip() for line in request.remarks],
            [
                line
                for line in self.names.import_lines(standard=True)
                if line != "import os" or settings or "os." in body
            ],
            settings,
            self.names.import_lines(standard=False),
        ]
        return "\n\n".join("\n".join(block) for block in blocks if block) + f"\n\n\n{body}\n"


def _is_users(function: FunctionType) -> bool:
    return not may_import(function.__module__)
