"""What the plugin tells the process that asv starts for each case."""

import os
from pathlib import Path

import msgspec

from ..build.artifact import CaseInfo
from ..build.bundle import read_bundle
from ..core.schema import BASE_CONFIG
from ..pipeline import Pipeline
from ..pipeline.project import Project

PLAN_VARIABLE = "FLOPWATCH_ASV_PLAN"
BUNDLE_VARIABLE = "FLOPWATCH_BUNDLE"


class Plan(msgspec.Struct, frozen=True):
    # Where asv.conf.json lies, and the settings are looked for.
    folder: str
    # None stores nothing.
    results: str | None
    bundle: str | None
    target: str
    cases: list[CaseInfo]
    # None means the project's default.
    triton: str | None = None
    config: str = BASE_CONFIG


def bundle_path() -> Path | None:
    return Path(path).absolute() if (path := os.environ.get(BUNDLE_VARIABLE)) else None


def make_plan(project: Project) -> Plan:
    selection, bundle = project.selection(), bundle_path()
    with Pipeline() as pipeline:
        target = pipeline.targets(selection)[0].name
        if bundle:
            bundled = read_bundle(bundle, unpack=False)
            if bundled and all(built.target != target for built in bundled):
                target = bundled[0].target
            cases = list({built.case.name: built.case for built in bundled if built.target == target}.values())
        else:
            cases = pipeline.cases(selection)
    return Plan(str(Path.cwd()), str(project.store.path.absolute()), str(bundle) if bundle else None, target, cases)


def current_plan() -> Plan:
    if path := os.environ.get(PLAN_VARIABLE):
        return msgspec.json.decode(Path(path).read_bytes(), type=Plan)
    # `asv run --python=same` goes round the plugin.
    os.chdir(os.environ.get("ASV_CONF_DIR", "."))
    return make_plan(Project())
