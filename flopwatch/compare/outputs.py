"""Where a case has no reference, the old side's outputs stand in for one."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from ..build.builds import Build
from ..check.outcome import NO_REFERENCE
from ..core.agreement import Agreement
from ..core.files import digest_of
from ..core.schema import Result
from ..core.text import counted
from ..pipeline import Pipeline
from ..store.triage import Triage
from .explanation import said
from .verdict import Judgement, Verdict

REMEDY = (
    "Nothing says which side is right. If the new outputs are intended, accept them with `flopwatch triage accept`. "
    "To find out, give the case a reference."
)


class Rivals(NamedTuple):
    """The two builds of a comparison, and what their own checks found."""

    old: Build
    new: Build
    before: Result
    after: Result

    @property
    def needs_holding(self) -> bool:
        """Not if the case compares its values itself, is at fault anyway, or has the same code."""
        is_same = self.new.code_hash and self.new.code_hash == self.old.code_hash
        return self.after.status == "ok" and not (self.after.compares_values or is_same)

    @property
    def obstacle(self) -> str | None:
        if self.before.status != "ok":
            return "the old side fails" if self.before.status == "failed" else f"the old side is {self.before.status}"
        for name, build, result in (("new", self.new, self.after), ("old", self.old, self.before)):
            # What launches no kernel counts as unchecked, yet it has outputs.
            problem = build.artifact.problem
            if not result.checked and (problem is None or any(problem.recipe.launches())):
                return f"the {name} side was not run"
        is_unlike = len({self.before.inputs_hash, self.after.inputs_hash} - {None}) > 1
        return "the two sides' inputs are not equal" if is_unlike else None


def agreements_of(pipeline: Pipeline, rivals: Sequence[Rivals | None]) -> list[Agreement | None]:
    needed = {index: each for index, each in enumerate(rivals) if each and each.needs_holding}
    found = {index: Agreement(obstacle=each.obstacle) for index, each in needed.items()}
    ready = [index for index in needed if found[index].obstacle is None]
    found.update(zip(ready, pipeline.hold([(needed[index].old, needed[index].new) for index in ready]), strict=True))
    return list(map(found.get, range(len(rivals))))


def with_agreement(judgement: Judgement, agreement: Agreement | None, triage: Triage | None = None) -> Judgement:
    """An acceptance settles the difference of the outputs, and nothing else that is amiss."""
    result = judgement.result
    if agreement is None:
        return replace(judgement, notes=judgement.notes + said(judgement.lacks_values and NO_REFERENCE))
    judgement = replace(judgement, agreement=agreement)
    if agreement.difference is None:
        return replace(judgement, notes=(*judgement.notes, _note(agreement)))
    cause = f"The outputs differ from the old side's, {agreement.coverage}. {agreement.difference}"
    standing = triage and triage.standing([result.case], [outputs_hash(judgement)])
    if not (standing and standing.accepted):
        return replace(judgement, verdict=Verdict.WRONG, causes=(cause, REMEDY, *judgement.causes))
    if judgement.is_problem or judgement.verdict is Verdict.INCONCLUSIVE:
        return replace(judgement, notes=(*judgement.notes, f"This was accepted: {cause}"))
    excuse = " ".join(["It was accepted.", *standing.notes])
    return replace(judgement, verdict=Verdict.WRONG, causes=(cause, *judgement.causes), excuse=excuse)


def outputs_hash(judgement: Judgement) -> str:
    """What an acceptance of other outputs holds for. A native launcher's code follows from its source and compiler."""
    result = judgement.result
    return result.code_hash or digest_of(result.source_hash, result.target, result.triton, result.config)


def _note(agreement: Agreement) -> str:
    why = (agreement.obstacle or "").removesuffix(".")
    if agreement.coverage is None:
        return f"{NO_REFERENCE} Nor could its outputs be held against the old side's: {why}."
    note = f"Its outputs agree with the old side's, {agreement.coverage}."
    left_out = counted(agreement.unchecked_configs, "autotune configuration")
    return f"{note} They were not compared in {left_out}: {why}." if agreement.unchecked_configs else note
