"""A bisection as Markdown that is ready to be an upstream issue, and as JSON."""

import shlex
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from ..compare.bisect.bisection import Bisection, Culprit
from ..compare.bisect.creep import Creep
from ..compare.diff import STAGE_DECIDES
from ..compare.verdict import Judgement, Verdict, tally
from ..core.schema import TritonInfo
from ..core.text import code, code_block, counted, markdown, markdown_table, percent, short
from ..store.triage import is_web_address
from ..tritons.specs import commit_in
from .commands import selecting
from .scripts.markdown import listed, with_text
from .scripts.writing import Script
from .verdicts import details, label

FIRST_STAGE = "The first compiler stage whose output differs"
SYMPTOMS = {
    Verdict.SUSPECT: "compiles to code that is likely slower",
    Verdict.WRONG: "gives wrong results",
    Verdict.FAILED: "fails",
}


def as_json(bisection: Bisection) -> dict[str, Any]:
    steps = [
        {"last_good": each.boundary.last_good, "first_bad": each.boundary.suspects, "tuned": each.tuned}
        | each.judgement.as_json()
        for each in bisection.culprits
    ]
    return {
        "first_bad": bisection.first_bad,
        "builds": bisection.builds,
        "timed": bisection.timed,
        "steps": steps,
        "skipped": {spec: probe.skipped for spec, probe in bisection.probes.items() if probe.skipped},
        "creep": bisection.creep and bisection.creep._asdict(),
        "between": len(bisection.line.specs) - 2,
        "caveat": caveat(bisection),
        "ends": [judgement.as_json() for judgement in bisection.ends],
    }


def as_markdown(bisection: Bisection, options: Sequence[str] = (), scripts: Sequence[Script] = ()) -> str:
    """`options` are those that a command needs to find the same suite and Tritons.

    `scripts` are those of the culprits, if the case is wrong or failed, and then those of other cases.
    """
    remaining = iter(scripts)
    good, bad = (code(short(bisection.line.specs[end])) for end in (0, -1))
    if not bisection.has_found:
        advice = (
            " Nothing was timed, and neither a signal nor a prediction shows a loss."
            if bisection.status and not bisection.timed
            else ""
        )
        return (
            f"# Nothing to bisect\n\nNo case is newly worse at {bad} than at {good}: {tally(bisection.ends)}.{advice}\n"
        )
    ends, name = bisection.ends[0], code(label(bisection.ends[0].result))
    if bisection.culprits:
        parts = [f"# {name} {_symptom(bisection.culprits[0])} since {_place(bisection.culprits[0])}"]
    else:
        parts = [f"# {name} gets slower by a creep from {good} to {bad}"]
    parts += filter(None, [markdown(caveat(bisection) or ""), bisection.creep and _creep(bisection, bisection.creep)])
    parts += [details(ends)] * (not bisection.culprits)
    if len(bisection.culprits) > 1:
        parts.append(f"From {good} to {bad} it got worse in {len(bisection.culprits)} steps. {_total(ends)}".strip())
    for culprit in bisection.culprits:
        parts += [f"## At {_place(culprit)} it {_symptom(culprit)}"] * (len(bisection.culprits) > 1)
        parts += [_commits(bisection, culprit), details(_with_stage(culprit))]
        command = [
            "flopwatch",
            "compare",
            culprit.boundary.last_good,
            culprit.boundary.suspects[-1],
            *selecting(ends.result),
        ]
        parts += ["To reproduce:", code_block(shlex.join([*command, *options]), "sh")]
        parts += [with_text(script)] if culprit.builds and (script := next(remaining, None)) else []
    if others := [code(label(each.result)) for each in bisection.ends[1:] if each.is_problem]:
        parts.append(f"Also worse at {bad}, and not bisected: {', '.join(others[:20])}{', ...' * (len(others) > 20)}.")
    parts += filter(None, [listed(list(remaining))])
    assert ends.new is not None
    machine = ends.new.machine
    how = (
        f"Timed on {markdown(machine.gpu or '')}, each against the good end in one process"
        if bisection.timed
        else "Not timed"
    )
    software = markdown(", ".join(f"{name} {version}" for name, version in machine.software.items()))
    parts.append(f"{how}. {counted(bisection.builds, 'build')} of Triton, from {good} to {bad}. With {software}.")
    return "\n\n".join(parts) + "\n"


def caveat(bisection: Bisection) -> str | None:
    """Why the first bad Triton need not be the one that made the change."""
    if bisection.line.is_commits or not bisection.culprits:
        return None
    boundary = bisection.culprits[0].boundary
    specs = boundary.last_good, boundary.suspects[-1]
    old, new = (bisection.probes[spec].triton for spec in specs)
    assert old is not None and new is not None
    if old.kind == new.kind == "commit" and abs((new.depth or 0) - (old.depth or 0)) == 1:
        return None
    where = "between the two ends" if len(bisection.line.specs) == 2 else "any closer"
    said = (
        f"There was nothing to try {where}, so the change came in anywhere after {short(specs[0])}, "
        f"up to {short(specs[1])}."
    )
    commits = [commit_in(info.version) or (info.kind != "local" and info.name) for info in (old, new)]
    if all(commits):
        return f"{said} To name the commit, bisect from {commits[0]} to {commits[1]} with --triton-repo."
    return f"{said} To come closer, bisect between two releases or two commits."


def _creep(bisection: Bisection, creep: Creep) -> str:
    what = "The rest is a creep" if bisection.culprits else "No single Triton is to blame. It is a creep"
    size = f"{'is predicted to fall' if creep.is_predicted else 'falls'} by {-creep.change:.1%}"
    rows = ([code(short(spec)), percent(change)] for spec, change in creep.tried.items())
    title = f"{'Predicted throughput' if creep.is_predicted else 'Throughput'} against the good end"
    return (
        f"{what}: throughput {size} in small steps from {code(short(creep.after))} to {code(short(creep.until))}.\n\n"
        + markdown_table(["Triton", title], rows)
    )


def _with_stage(culprit: Culprit) -> Judgement:
    """For a case that is wrong or failed, with the stage where any of its kernels first differs."""
    judgement = culprit.judgement
    if culprit.builds is None:
        return judgement
    causes = [cause for cause in judgement.causes if not cause.startswith(FIRST_STAGE)]
    if stage := judgement.stage:
        causes.append(f"{FIRST_STAGE} is {stage}: {STAGE_DECIDES[stage]}.")
    return replace(judgement, causes=tuple(causes))


def _symptom(culprit: Culprit) -> str:
    judgement = culprit.judgement
    if judgement.change is not None:
        return f"loses {-judgement.change:.1%} of its throughput"
    if judgement.outputs_differ:
        return "gives other outputs"
    if (predicted := judgement.predicted) and (predicted.is_loss or (predicted.size < 0 and not judgement.is_problem)):
        return f"is predicted to lose {-predicted.size:.1%} of its throughput"
    return SYMPTOMS.get(judgement.verdict, "compiles to other code")


def _total(ends: Judgement) -> str:
    if ends.change is not None:
        return f"In all, throughput changed by {percent(ends.change)}."
    return f"In all, throughput is predicted to change by {percent(ends.predicted_change)}." if ends.predicted else ""


def _place(culprit: Culprit) -> str:
    suspects = culprit.boundary.suspects
    return f"Triton {code(short(suspects[0]))}" if len(suspects) == 1 else f"one of {len(suspects)} commits"


def _commits(bisection: Bisection, culprit: Culprit) -> str:
    boundary = culprit.boundary
    described = {
        spec: _described(spec, bisection.probes[spec].triton) for spec in (boundary.last_good, *boundary.suspects)
    }
    lines = [f"- Last good: {described[boundary.last_good]}"]
    for spec in boundary.suspects[:-1]:
        lines.append(f"- Could not be tested: {described[spec]}. {markdown(bisection.probes[spec].skipped or '')}")
    lines.append(f"- {'First bad' if len(boundary.suspects) == 1 else 'Bad'}: {described[boundary.suspects[-1]]}")
    if culprit.is_missing_fix:
        lines.append("\nThe last good commit is on the good end's own branch. It is a fix that the bad end lacks.")
    return "\n".join([*lines, "\nWhy:"])


def _described(spec: str, triton: TritonInfo | None) -> str:
    name = f"[{code(spec)}](<{triton.url}>)" if triton and triton.url and is_web_address(triton.url) else code(spec)
    return f"{name} {markdown(triton.subject)}" if triton and triton.subject else name
