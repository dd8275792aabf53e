import dataclasses
import re
from functools import cache
from pathlib import Path

import pytest
from msgspec.structs import replace

from flopwatch.build.recipe import Launch
from flopwatch.check.without_gpu import check_without_gpu
from flopwatch.core.cache import get_blob, put_blob
from flopwatch.suites.selection import Selection

SPECIMENS = Path(__file__).parents[2] / "specimens"


@pytest.fixture(scope="session")
def built(cpu, installed):
    @cache
    def build(suite, name):
        return cpu.build(Selection(SPECIMENS / suite, (name,), ("gfx950",), exact=True), [installed])[0]

    return build


@pytest.fixture(scope="session")
def check_edited(cpu):
    """Checks a build whose assembly has a pattern replaced."""

    def check(build, pattern, replacement, seconds=60):
        def edited(launch):
            text, count = re.subn(pattern, replacement, get_blob(launch.binary.assembly).decode())
            assert count
            name = put_blob(text.encode())
            return replace(launch, binary=replace(launch.binary, assembly=name, machine_hash=name))

        problem = build.artifact.problem
        steps = tuple(edited(step) if isinstance(step, Launch) else step for step in problem.recipe.steps)
        artifact = replace(build.artifact, problem=replace(problem, recipe=replace(problem.recipe, steps=steps)))
        return check_without_gpu(cpu.executor.pool, dataclasses.replace(build, artifact=artifact), seconds, 60)

    return check
