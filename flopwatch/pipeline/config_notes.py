"""What a build says about its configuration."""

import dataclasses
from collections.abc import Sequence

from msgspec.structs import replace

from ..build.builds import Build
from ..core.schema import BASE_CONFIG
from .results import sentences


def noting_if_idle(build: Build, base: Build) -> Build:
    """A stock wheel ignores some settings without a word."""
    if build is base or not build.same_as(base):
        return build
    return _noting(build, f"The configuration {build.config.name} leaves the code unchanged.")


def without_absent_headlines(builds: Sequence[Build]) -> list[Build]:
    """A configuration that nobody named is dropped where it cannot be had, and the base says why."""
    kept: dict[tuple[str, ...], Build] = {}
    told = set()
    for build in builds:
        key = build.case.name, build.target, build.triton.name
        if build.config.name == BASE_CONFIG or build.artifact.status != "unsupported":
            kept[*key, build.config.name] = build
        elif key not in told and (base := kept[*key, BASE_CONFIG]).artifact.status == "ok":
            told.add(key)
            note = f"The tutorial's headline configuration, {build.config.name}, is not tracked."
            kept[*key, BASE_CONFIG] = _noting(base, note, build.artifact.reason)
    return list(kept.values())


def _noting(build: Build, *notes: str | None) -> Build:
    reason = sentences(*notes, build.artifact.reason)
    return dataclasses.replace(build, artifact=replace(build.artifact, reason=reason))
