"""What the user asked for: the options given, over the project's settings, over the defaults."""

import math
import os
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from .errors import UserError
from .pipeline import Build, Pipeline, Selection
from .pipeline.builds import Shard, load_bundle
from .settings import Settings, load_settings
from .stats import DEFAULT_FLOOR
from .store.folder import Store
from .suite import locate
from .targets import target_named
from .text import without_password
from .tritons import Provider, Triton, default_spec

DEFAULT_RESULTS = "results"

Table = TypeVar("Table", bound=msgspec.Struct)


def overridden(settings: Table, **options: Any) -> Table:
    """None, or an empty list, means that an option was not given."""
    given = {name: str(value) if isinstance(value, Path) else value for name, value in options.items()}
    return msgspec.structs.replace(settings, **{name: v for name, v in given.items() if v not in (None, [], ())})


class Project:
    def __init__(self, settings: Settings | None = None, **options: Any) -> None:
        """The options are keys of the settings."""
        self.settings = overridden(load_settings() if settings is None else settings, **options)

    @cached_property
    def provider(self) -> Provider:
        return Provider(self.settings.triton_repo, self.settings.build_command)

    @cached_property
    def store(self) -> Store:
        return Store(Path(self.settings.results or DEFAULT_RESULTS).expanduser())

    @property
    def floor(self) -> float:
        floor = DEFAULT_FLOOR if self.settings.floor is None else self.settings.floor
        if not 0 < floor < 1:
            raise UserError(f"The floor is a fraction between 0 and 1, such as 0.02 for 2%, not {floor:g}.")
        return floor

    def options(self) -> list[str]:
        """What another command needs to find the same suite and Tritons. A password in an address is left out."""
        settings = self.settings
        given = {
            "--suite": settings.suite and os.path.relpath(settings.suite),
            "--triton-repo": settings.triton_repo and without_password(settings.triton_repo),
            "--build-command": settings.build_command,
        }
        return [word for option, value in given.items() if value for word in (option, value)]

    def selection(
        self, patterns: Sequence[str] | None = None, configs: Sequence[str] | None = None, shard: str | None = None
    ) -> Selection:
        return Selection(
            locate(Path(self.settings.suite) if self.settings.suite else None),
            tuple(patterns or ()),
            tuple(dict.fromkeys(target_named(name).name for name in self.settings.targets)),
            tuple(map(self.settings.config, dict.fromkeys(configs or ()))),
            None if shard is None else Shard.parse(shard),
        )

    def builds(
        self, pipeline: Pipeline, selection: Selection, specs: Sequence[str] | None, bundle: Path | None = None
    ) -> list[Build]:
        if bundle:
            return load_bundle(bundle, selection, specs or ())
        return pipeline.build(selection, self.tritons(specs))

    def tritons(self, specs: Sequence[str] | None = None) -> list[Triton]:
        """Without specs, the pin. Two specs of one Triton count once."""
        tritons = map(self.provider.get, specs or [self.settings.triton or default_spec()])
        return list({triton.info.name: triton for triton in tritons}.values())


def positive_seconds(value: float | None, option: str, default: float) -> float:
    # Waits are counted in milliseconds that must fit 31 bits.
    if value is not None and not (math.isfinite(value) and 0 < value <= 1e6):
        raise UserError(f"{option} takes a number of seconds, above 0 and up to a million, not {value:g}.")
    return default if value is None else value
