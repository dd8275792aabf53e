"""What a build worker is asked to do. Each job runs in a fork of its own, so patches and imports end with it."""

import contextlib
import importlib
import runpy
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import torch

from ...case import Case, Unsupported
from ...core.errors import UserError, explain, located, refuse_if_disk_is_full
from ...core.files import digest_of
from ...suites.loading import SuiteError, load_cases, load_cases_anyhow
from ...suites.tensors import tensors_in
from ...targets import Target
from ..artifact import Artifact, CaseInfo, Problem
from ..cache import Dependencies
from ..recipe import Recipe
from .absent_gpu import MetaAsGpu, imitate
from .inputs import meta_inputs
from .tape import Tape, Unrecordable
from .watch import Watch


def warm_up() -> None:
    """Does once what every fork would do again."""
    torch.set_num_threads(1)
    # The first meta operator written in Python imports a good part of torch.
    torch.empty(1, device="meta").add(1).softmax(0)
    with contextlib.suppress(Exception):  # Without a usable Triton, cases can still be listed and checked.
        importlib.import_module(f"{__package__}.driver")
        compiler = importlib.import_module("triton.compiler.compiler")
        (getattr(compiler, "triton_key", None) or importlib.import_module("triton.runtime.cache").triton_key)()
        importlib.import_module("triton.experimental.gluon.language")


def imitate_for_import(target: Target) -> MetaAsGpu:
    """Lets a suite ask torch, and Triton if there is one, about the GPU."""
    tensors = MetaAsGpu()
    properties = imitate(target)
    with contextlib.suppress(ImportError):
        importlib.import_module(f"{__package__}.driver").RecordingDriver(properties, tensors).install()
    return tensors


def list_cases(suite: Path, target: Target) -> list[CaseInfo]:
    try:
        with imitate_for_import(target):
            return [CaseInfo.of(case) for case in load_cases_anyhow(suite).values()]
    except SuiteError as error:
        raise UserError(str(error)) from None
    except Unrecordable as error:
        raise UserError(
            f"Cannot import the suite {suite.name}: {located(error)}. Move that work into a function."
        ) from None


def build(suite: Path, name: str, target: Target, plugins: Sequence[str]) -> tuple[Artifact, Dependencies | None]:
    """The case's artifact, and what it depends on (None where that is uncertain, so that it is not cached)."""
    from .driver import RecordingDriver

    driver = RecordingDriver(imitate(target), MetaAsGpu())
    driver.install()
    watch = Watch(suite)
    try:
        with watch, driver.tensors:
            for plugin in plugins:
                runpy.run_path(plugin)
            if (case := load_cases(suite).get(name)) is None:
                raise Unsupported("The suite has no such case under this Triton or for this target.")
            artifact = _record(case, driver, watch)
    except Unsupported as error:
        artifact = Artifact("unsupported", located(error))
    except Unrecordable as error:
        reason = located(error, f"The launcher cannot be recorded: {error}.")
        artifact = Artifact("ok", reason, source_hash=watch.source_digest())
    except (OSError, MemoryError, ImportError, SuiteError) as error:
        refuse_if_disk_is_full(error)
        # The machine's fault or a missing file's: either may pass without a change to anything that was read.
        return Artifact("failed", str(error) if isinstance(error, SuiteError) else explain(error)), None
    except Exception as error:
        artifact = Artifact.failed(explain(error), driver.crashes.behind(error))
    return artifact, watch.dependencies(driver.properties.answers)


def _record(case: Case, driver: Any, watch: Watch) -> Artifact:
    problem = _problem(case, case.inputs, driver, watch)
    source_hash, metrics = digest_of(driver.sources), {"compile_seconds": driver.compile_clock.seconds}
    machine_code = _machine_code(problem)
    small, reason = None, None
    if case.small_inputs is not None and driver.target.is_emulated:
        try:
            small = _problem(case, case.small_inputs, driver, watch)
            if _machine_code(small) != machine_code:
                small, reason = None, "Its small inputs give other machine code, so they do not count."
        except (Exception, Unrecordable) as error:
            refuse_if_disk_is_full(error)
            reason = f"Its small inputs do not count: {explain(error)}"
    code = {launch.binary.machine_hash: driver.code[launch.binary.machine_hash] for launch in problem.recipe.launches()}
    return Artifact("ok", reason, problem, small, code, source_hash, metrics)


def _machine_code(problem: Problem) -> set[str]:
    return {launch.binary.machine_hash for launch in problem.recipe.choose().launches()}


def _problem(case: Case, make_inputs: Callable[[Any], Any], driver: Any, watch: Watch) -> Problem:
    inputs, check_hash, inputs_hash = meta_inputs(case, make_inputs, watch)
    tape = driver.tape = Tape()
    views = tuple(tape.adopt(tensor) for tensor in tensors_in(inputs))
    driver.tensors.launching = True
    try:
        with tape:
            outputs = tensors_in(case.launch(*inputs))
    finally:
        driver.tensors.launching = False
    if not outputs:
        raise TypeError("The launcher must return its output: a tensor, or a tuple of tensors.")
    recipe = Recipe(views, tuple(tape.steps), tuple(map(tape.view, outputs)), dict(driver.properties.answers))
    return Problem(recipe, check_hash, inputs_hash)
