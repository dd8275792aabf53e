"""Turns what the user asked for, in options over settings, into a selection, Tritons and a store."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

from ..build.builds import Build
from ..build.bundle import load_bundle
from ..core.errors import UserError
from ..core.schema import Figure
from ..core.settings import Settings, load_settings, overridden
from ..core.workers.reports import report_tracebacks
from ..measure.goal import Goal
from ..store.folder import Store
from ..suites.finding import SuiteKind, kind_of_suite, locate, split_suite
from ..suites.selection import Selection, Shard
from ..targets import target_named
from ..tritons import Provider, Triton, default_spec
from . import Pipeline

AnyGoal = TypeVar("AnyGoal", bound=Goal)


class Project:
    def __init__(self, settings: Settings | None = None, **options: Any) -> None:
        """The options are keys of the settings."""
        self.settings = overridden(load_settings() if settings is None else settings, **options)

    @cached_property
    def provider(self) -> Provider:
        return Provider.of(self.settings)

    @cached_property
    def store(self) -> Store:
        return Store(self.settings.results_folder)

    def goal(self, kind: type[AnyGoal], figure: Figure = Figure.AUTO, budget: float | None = None) -> AnyGoal:
        return kind(figure, self.settings.valid_floor, budget_seconds=budget, block=self.settings.block_length)

    def selection(
        self, patterns: Sequence[str] | None = None, configs: Sequence[str] | None = None, shard: str | None = None
    ) -> Selection:
        path, arguments = split_suite(self.settings.suite) if self.settings.suite else (None, ())
        suite = locate(path)
        if arguments and kind_of_suite(suite) is SuiteKind.CASES:
            raise UserError(f"{path} is no script and holds no tests, so it takes no arguments. Choose cases with -k.")
        return Selection(
            suite,
            tuple(patterns or ()),
            tuple(dict.fromkeys(target_named(name).name for name in self.settings.targets)),
            tuple(map(self.settings.config, dict.fromkeys(configs or ()))),
            None if shard is None else Shard.parse(shard),
            arguments=arguments,
        )

    def builds(
        self,
        pipeline: Pipeline,
        selection: Selection,
        specs: Sequence[str] | None,
        bundle: Path | None = None,
        rival: str | None = None,
    ) -> list[Build]:
        """`rival` is the Triton that they will be compared with."""
        if bundle:
            builds = load_bundle(bundle, selection, specs or ())
            report_tracebacks(text for build in builds for text in build.artifact.tracebacks)
            return builds
        return pipeline.build(selection, self.tritons(specs), rivals=self.tritons([rival]) if rival else ())

    def tritons(self, specs: Sequence[str] | None = None) -> list[Triton]:
        """Without specs, the pin. Two specs of one Triton count once."""
        tritons = map(self.provider.get, specs or [self.settings.triton or default_spec()])
        return list({triton.info.name: triton for triton in tritons}.values())
