"""Records one call of a case's launcher."""

from collections.abc import Callable
from typing import Any

from msgspec.structs import replace

from ...case import Case
from ...core.errors import explain, refuse_if_disk_is_full
from ...core.files import digest, digest_of
from ...suites.draws import alike, seed_everything
from ...suites.tensors import call, seeded_inputs, tensors_in
from ..artifact import Artifact, Problem
from ..dataflow import needed_for, renumbered
from ..recipe import Step, essence
from . import triton_files
from .absent_gpu import Stream
from .check_hash import CheckHash
from .cutting import cut_call
from .history import GpuHistory
from .posing import GPU
from .refusal import Unrecordable
from .watch import Watch

ONE_STREAM = "It uses more than one stream, and is timed on one, so its kernels do not overlap."


class Recording:
    keeps_every_stage = False

    def __init__(self, case: Case, driver: Any, history: GpuHistory, watch: Watch) -> None:
        self.case, self.driver, self.history, self.watch = case, driver, history, watch

    def artifact(self) -> Artifact:
        driver, switches = self.driver, Stream.switches
        problem = self._problem(self.case.inputs)
        source_hash, metrics = digest_of(driver.sources), {"compile_seconds": driver.compile_clock.seconds}
        small, notes = None, [ONE_STREAM] * (Stream.switches > switches)
        if self.case.small_inputs is not None and driver.target.is_emulated:
            try:
                small = self._problem(self.case.small_inputs)
                if _machine_code(small) != _machine_code(problem):
                    small = None
                    notes.append("Its small inputs give other machine code, so they do not count.")
            except (Exception, Unrecordable) as error:
                refuse_if_disk_is_full(error)
                notes.append(f"Its small inputs do not count: {explain(error)}")
        code = {each.binary.machine_hash: driver.code[each.binary.machine_hash] for each in problem.recipe.launches()}
        artifact = Artifact("ok", " ".join(notes) or None, problem, small, code, source_hash, metrics)
        return replace(artifact, triton_files=self._triton_files(problem), files_hash=self.watch.source_digest())

    def _triton_files(self, problem: Problem) -> dict[str, dict[str, str]]:
        images = {launch.binary.image for launch in problem.recipe.launches()}
        kernels = (kernel for image, kernel in self.driver.compiled.items() if digest(image) in images)
        return triton_files.keep(kernels, self.keeps_every_stage)

    def _problem(self, make: Callable[[Any], Any]) -> Problem:
        """The second call is recorded, since the first may fill caches that every later one finds full."""
        history, reads = self.history, self.history.reads
        self._warm_up(make)
        inputs = seeded_inputs(alike(make), GPU)
        views, start = tuple(map(history.adopt, tensors_in(inputs))), len(history.past)
        self.driver.sources.clear()
        with history.call():
            returned = self._launch(self.case.launch, inputs)
        recipe = cut_call(history, start, views, list(map(history.view, tensors_in(returned))))

        check = CheckHash(self.case, make, inputs, self.watch)
        before = history.past[:start]
        made = [before[index] for index in needed_for((view.storage for view in views), before)[0]]
        check_hash = check.digest(
            *(sameness(steps) for steps in (made * (not check.holds_for_any_draw), recipe.setup) if steps)
        )
        draws_alike = bool(history.reads > reads or recipe.setup or not check.holds_for_any_draw)
        recipe = replace(recipe, answers=dict(self.driver.properties.answers), draws_alike=draws_alike)
        kept = [(view.shape, view.dtype) for view in recipe.kept]
        return Problem(recipe, check_hash, digest_of(check.of_inputs, kept) if kept else check.of_inputs)

    def _warm_up(self, make: Callable[[Any], Any]) -> None:
        self._launch(alike(self.case.launch), seeded_inputs(alike(make), GPU))

    def _launch(self, launcher: Callable[..., Any], inputs: tuple[Any, ...]) -> Any:
        seed_everything()
        self.driver.crashes.launches, self.driver.tensors.launching = 0, True
        try:
            return call(launcher, inputs)
        finally:
            self.driver.tensors.launching = False


def sameness(steps: Any) -> Any:
    """Equal for steps that make equal tensors, whichever Triton compiled their kernels."""
    return essence(renumbered(tuple(steps), tuple[Step, ...]), with_code=False)


def _machine_code(problem: Problem) -> set[str]:
    return {launch.binary.machine_hash for launch in problem.recipe.choose().launches()}
