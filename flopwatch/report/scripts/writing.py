"""Makes the script for a case that is wrong or failed, and tries it before it is offered."""

import re
import tempfile
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from ...build.artifact import Artifact, CaseInfo
from ...build.builder import Builder
from ...build.builds import Build, Order
from ...core.files import write_atomically
from ...core.schema import Result
from ...core.settings import Config
from ...core.text import printable, short
from ...core.workers import HIDDEN_GPUS, WorkerError
from ...targets import Target
from ...tritons import Triton
from ..verdicts import label
from .request import Draft, Request

JOBS = "flopwatch.report.scripts.jobs"
MAX_NAME_CHARS = 100
# Added to a script, these make it a suite of one case. A script that only compiles has no inputs and no output.
AS_SUITE = "\nimport flopwatch\nCASES = [flopwatch.Case('script', {}, {}, lambda *_: ())]\n"
RUNS = AS_SUITE.format("lambda _: seeded_inputs()", "launch")
COMPILES = AS_SUITE.format("lambda _: ()", "lambda: launch() or torch.zeros(1, device='cuda')")


class Subject(NamedTuple):
    """A case that is wrong or failed."""

    result: Result
    build: Build
    target: Target
    # The Triton that built it, if that is at hand, and one under which the case is fine.
    triton: Triton | None
    good: Triton | None
    # Nothing is known to be wrong but that its outputs are not the old side's.
    outputs_differ: bool = False


@dataclass(frozen=True)
class Script:
    result: Result
    # What is known of it, or why there is none.
    remark: str
    text: str = ""
    path: Path | None = None


def make_scripts(builder: Builder, subjects: Sequence[Subject], folder: Path, prefix: str) -> list[Script]:
    """Writes each into the folder, under a name that starts with the prefix."""
    scripts: list[Script] = []
    taken: set[str] = set()
    for script in builder.pool.map(lambda subject: _make(builder, subject), subjects):
        result = script.result
        stem = re.sub(r"[^A-Za-z0-9]+", "_", f"{prefix} {label(result)}").strip("_")[:MAX_NAME_CHARS]
        stem = stem if stem.lower() not in taken else f"{stem}-{len(scripts) + 1}"
        taken.add(stem.lower())
        scripts.append(_saved(script, folder / f"{stem}.py") if script.text else script)
    return scripts


def without_script(result: Result, why: str) -> Script:
    return Script(result, f"There is no script: {why.rstrip('.')}.")


def _saved(script: Script, path: Path) -> Script:
    try:
        write_atomically(path, script.text.encode())
    except OSError as error:
        return without_script(
            script.result, f"{path} cannot be written ({error.strerror}). Choose a folder with --scripts"
        )
    return Script(script.result, script.remark, script.text, path)


def _make(builder: Builder, subject: Subject) -> Script:
    result, build, triton = subject.result, subject.build, subject.triton
    if obstacle := _obstacle(subject):
        return without_script(result, obstacle)
    assert triton is not None
    environment = triton.environment(build.target) | build.config.variables | HIDDEN_GPUS
    try:
        draft: Draft = builder.pool.call(environment, f"{JOBS}:draft", _request(subject), seconds=builder.timeout)
    except WorkerError as error:
        return without_script(result, f"the case could not be followed a second time. {error}")
    if draft.obstacle:
        return without_script(result, draft.obstacle)
    tried = _rehearse(builder, subject, draft.text, triton)
    if build.artifact.crash:
        return _of_crash(builder, subject, draft.text, tried)
    return _of_run(builder, subject, draft.text, tried)


def _obstacle(subject: Subject) -> str | None:
    build = subject.build
    if build.artifact.native:
        return "its launcher cannot be recorded, so what it launches is not known"
    if build.artifact.status != "ok" and build.artifact.crash is None:
        return "it fails in its own Python code, and not in a kernel or the compiler"
    if build.case.compares_values and build.artifact.problem and build.artifact.problem.recipe.in_place:
        return "its launcher works in place, so a script cannot tell which inputs are its outputs. Let it return them"
    if build.config.plugins:
        return f"the configuration {build.config.name} needs plugins"
    if subject.triton is None:
        needed = f"Triton {short(build.triton.name)} to be installed, and the same configuration {build.config.name}"
        return f"a bundle holds no source, and taking it from the suite needs {needed}. Run without --bundle"
    return None


def _request(subject: Subject) -> Request:
    result, build = subject.result, subject.build
    steps = build.artifact.problem.recipe.tuned if build.artifact.problem else []
    picks = build.artifact.picks(result.tuned) or [0] * len(steps)
    found = [f"flopwatch found this in {label(result)}, with Triton {short(build.triton.name)}:", result.reason or ""]
    lines = printable("\n".join(found)).splitlines()
    symptom = "give a wrong result" if result.status == "wrong" else "fault or hang"
    return Request(
        build.suite,
        result.case,
        subject.target,
        build.config.variables,
        build.artifact.crash,
        tuple(step.choices[pick].label for step, pick in zip(steps, picks, strict=True)),
        result.rounding,
        "give other outputs" if subject.outputs_differ else symptom,
        [part for line in lines for part in textwrap.wrap(line, 118)],
        subject.outputs_differ,
    )


def _rehearse(builder: Builder, subject: Subject, text: str, triton: Triton) -> Artifact:
    """Builds the script as if it were a case, with none of the configuration but what the script itself sets."""
    with tempfile.TemporaryDirectory(prefix="flopwatch-") as folder:
        suite = Path(folder, "script.py")
        suite.write_bytes((text + (COMPILES if subject.build.artifact.crash else RUNS)).encode())
        case = CaseInfo("script", (subject.target.name,))
        return builder.build(Order(suite, case, subject.target, triton, Config())).artifact


def _of_crash(builder: Builder, subject: Subject, text: str, tried: Artifact) -> Script:
    crash, bad = subject.build.artifact.crash, short(subject.build.triton.name)
    assert crash is not None
    if crash.is_shortage:
        alike = "bytes of shared memory" in (tried.reason or "")
    else:
        alike = tried.crash is not None and tried.crash.resembles(crash)
    if not alike:
        how = f"fails in another way. {tried.reason}" if tried.status == "failed" else "compiles"
        return without_script(subject.result, f"taken out of its case, the kernel {how}")
    remark = f"It needs no GPU, and fails in the same way under {bad}."
    if subject.good:
        passes = _rehearse(builder, subject, text, subject.good).status == "ok"
        remark += f" It {'passes' if passes else 'does not pass'} under {short(subject.good.info.name)}."
    return Script(subject.result, remark, text)


def _of_run(builder: Builder, subject: Subject, text: str, tried: Artifact) -> Script:
    result, artifact = subject.result, subject.build.artifact
    if tried.problem is None or artifact.problem is None:
        return without_script(result, f"taken out of their case, its kernels do not build. {tried.reason}")
    recipes = tried.problem.recipe, artifact.problem.recipe.choose(artifact.picks(result.tuned) or ())
    ours, theirs = ([(each.binary.machine_hash, each.grid) for each in recipe.launches()] for recipe in recipes)
    same = "the same machine code as the case" if ours == theirs else "other machine code than the case, so it may pass"
    remark = f"It needs a GPU, and has not been run. Under {short(subject.build.triton.name)} it launches {same}."
    if subject.good and (other := _rehearse(builder, subject, text, subject.good)).problem is None:
        remark += f" It does not build under {short(subject.good.info.name)}. {other.reason}"
    return Script(result, f"{remark} It compares only values, which a race or a stray access may leave right.", text)
