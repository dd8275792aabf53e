"""A project's settings, from flopwatch.toml or the [tool.flopwatch] table of pyproject.toml."""

import difflib
import glob
import os
import re
import tomllib
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any, TypeVar

import msgspec
import msgspec.inspect

from .errors import UserError
from .files import decode_text
from .schema import BASE_CONFIG, BlockLength

MAX_SETTINGS_BYTES = 1 << 20
# Keys that hold a path, and whether they may hold something else, such as a release or a URL.
PATH_KEYS = {"suite": False, "results": False, "triton": True, "triton_repo": True, "index": True}
CONFIG_NAME = re.compile(r"\w[\w.+-]{0,63}", re.ASCII)
DEFAULT_RESULTS = "results"
DEFAULT_FLOOR = 0.01
MAX_BLOCK_SECONDS = 3600
TUTORIAL_PLUGINS = Path(__file__).parents[1] / "suites/tutorial"

Table = TypeVar("Table", bound=msgspec.Struct)


class Config(msgspec.Struct, frozen=True):
    """Named compiler settings."""

    name: str = BASE_CONFIG
    env: dict[str, str | int | float | bool] = {}
    # Python files that run before the suite is imported, to install compiler hooks.
    plugins: tuple[str, ...] = ()

    @property
    def variables(self) -> dict[str, str]:
        return {name: str(int(value) if isinstance(value, bool) else value) for name, value in self.env.items()}

    def describe(self) -> dict[str, str]:
        return self.variables | ({"plugins": " ".join(Path(p).name for p in self.plugins)} if self.plugins else {})

    def in_this_install(self) -> "Config":
        """Each machine of a cluster has its own copy of the built-in plugins."""
        plugins = (
            str(TUTORIAL_PLUGINS / Path(p).name) if Path(p).match("flopwatch/suites/tutorial/*") else p
            for p in self.plugins
        )
        return msgspec.structs.replace(self, plugins=tuple(plugins))


_SCHEDULED = Config(env={"FLOPWATCH_SCHEDULE_HINT": "mfma-schedule", "FLOPWATCH_REQUIRE_HINT": 1})
_REWRITTEN = Config(env={"TRITON_AMDGCNAS_PLUGIN": 1}, plugins=(str(TUTORIAL_PLUGINS / "amdgcnas.py"),))
BUILT_IN_CONFIGS = {
    BASE_CONFIG: Config(),
    "no-buffer-ops": Config(env={"AMDGCN_USE_BUFFER_OPS": 0}),
    "no-async-copy": Config(env={"TRITON_HIP_USE_ASYNC_COPY": 0}),
    "mfma-schedule": _SCHEDULED,
    "amdgcnas": _REWRITTEN,
    "mfma-schedule+amdgcnas": Config(env=_SCHEDULED.env | _REWRITTEN.env, plugins=_REWRITTEN.plugins),
    "llir-plugin": Config(
        env={"DISABLE_LLVM_OPT": "disable-machine-sink"}, plugins=(str(TUTORIAL_PLUGINS / "llir_plugin.py"),)
    ),
}


class Nightly(msgspec.Struct, frozen=True):
    triton_branch: str = "main"
    # A package or a folder of wheels, to follow in place of that branch.
    follow: str | None = None
    # Parts of the names of the cases to run, and the configurations. Empty means all, and the base.
    cases: tuple[str, ...] = ()
    configs: tuple[str, ...] = ()
    # The targets whose silence is reported.
    runners: tuple[str, ...] = ()
    # At most this many a night.
    bisections: int = 2
    # Each night removes from the cache what lay unused for this long. 0 keeps everything.
    keep_days: Annotated[float, msgspec.Meta(ge=0, le=100_000)] = 14
    # Whether code that was not timed and looks slower raises an alert.
    suspects: bool = False
    # Without these, nothing is published, no issue is kept, and no site is written.
    remote: str | None = None
    results_branch: str = "results"
    repository: str | None = None
    site: str | None = None
    site_url: str = ""


class Settings(msgspec.Struct, frozen=True):
    # The project's Triton pin: the default for --triton.
    triton: str | None = None
    # Defaults for the options of the same names. Paths start at the settings file.
    triton_repo: str | None = None
    build_command: str | None = None
    build_minutes: float | None = None
    index: str | None = None
    suite: str | None = None
    results: str | None = None
    targets: tuple[str, ...] = ()
    floor: float | None = None
    settle_seconds: float | None = None
    block_seconds: float | None = None
    configs: dict[str, Config] = {}
    nightly: Nightly = Nightly()

    @property
    def results_folder(self) -> Path:
        return Path(self.results or DEFAULT_RESULTS).expanduser()

    @property
    def valid_floor(self) -> float:
        floor = DEFAULT_FLOOR if self.floor is None else self.floor
        if not 0 < floor < 1:
            raise UserError(f"The floor is a fraction between 0 and 1, such as 0.02 for 2%, not {floor:g}.")
        return floor

    @property
    def block_length(self) -> BlockLength:
        """The usual length is also the least: a shorter block would catch only a part of the clock's swing."""

        def valid(seconds: float | None, option: str, least: float) -> float:
            if seconds is not None and not least <= seconds <= MAX_BLOCK_SECONDS:
                raise UserError(f"{option} takes from {least:g} to {MAX_BLOCK_SECONDS:,} seconds, not {seconds:g}.")
            return float(seconds or least)

        usual = BlockLength()
        return BlockLength(
            settle_seconds=valid(self.settle_seconds, "--settle-seconds", usual.settle_seconds),
            seconds=valid(self.block_seconds, "--block-seconds", usual.seconds),
        )

    def config(self, name: str) -> Config:
        known = BUILT_IN_CONFIGS | self.configs
        if name not in known:
            raise UserError(
                f"Unknown configuration {name!r}.{suggest(name, known)} "
                f"To define it, add a table [configs.{name}] to flopwatch.toml."
            )
        return msgspec.structs.replace(known[name], name=name)


def load_settings(start: Path | None = None, *, search_parents: bool = True) -> Settings:
    """The nearest settings at or above a folder, up to the root of its git repository."""
    start = (start or Path.cwd()).absolute()
    for folder in (start, *start.parents):
        for path in (folder / "flopwatch.toml", folder / "pyproject.toml"):
            if (table := _table(path)) is not None:
                return _validate(table, path)
        if not search_parents or (folder / ".git").exists():
            break
    return Settings()


def overridden(settings: Table, **options: Any) -> Table:
    """None, or an empty list, means that an option was not given."""
    given = {name: str(value) if isinstance(value, Path) else value for name, value in options.items()}
    return msgspec.structs.replace(settings, **{name: v for name, v in given.items() if v not in (None, [], ())})


def suggest(given: str, known: Iterable[str]) -> str:
    names = sorted(known)
    close = difflib.get_close_matches(given.lower(), names, n=1)
    return f" Did you mean {close[0]!r}?" if close else f" Known: {', '.join(names)}."


def _table(path: Path) -> Any:
    if not path.is_file():
        return None
    try:
        if path.stat().st_size > MAX_SETTINGS_BYTES:
            raise UserError(f"{path} is over 1 MiB, too large to be a settings file.")
        document = tomllib.loads("\n".join(decode_text(path.read_bytes()).splitlines()))
    except (OSError, ValueError) as error:
        raise UserError(f"Cannot read {path} as TOML: {error}. Mend the file and try again.") from None
    tools = document.get("tool")
    nested = tools.get("flopwatch") if isinstance(tools, dict) else None
    return document if nested is None and path.name == "flopwatch.toml" else nested


def _validate(table: Any, path: Path) -> Settings:
    try:
        settings = msgspec.convert(_known_keys(table, msgspec.inspect.type_info(Settings), path, ""), Settings)
    except msgspec.ValidationError as error:
        raise UserError(f"{path}: {error}. See docs/reference/commands.md for what each key takes.") from None
    configs = {}
    for name, config in settings.configs.items():
        if name == BASE_CONFIG or not CONFIG_NAME.fullmatch(name):
            raise UserError(
                f"{path}: rename the configuration {name!r}; use letters, digits and . + -, but not 'base'."
            )
        if any(not key or "=" in key or "\0" in key + value for key, value in config.variables.items()):
            raise UserError(f"{path}: configs.{name}.env holds a name or value that no environment variable can have.")
        configs[name] = msgspec.structs.replace(config, plugins=tuple(str(path.parent / p) for p in config.plugins))
    paths = {
        name: _anchored(getattr(settings, name), path.parent, must_exist) for name, must_exist in PATH_KEYS.items()
    }
    nightly = msgspec.structs.replace(settings.nightly, follow=_followed(settings.nightly.follow, path.parent))
    return msgspec.structs.replace(settings, configs=configs, nightly=nightly, **paths)


def _followed(value: str | None, folder: Path) -> str | None:
    """A package may share its name with a folder, such as a clone, that holds no wheels."""
    is_folder = value and ("/" in value or glob.glob("*.whl", root_dir=folder / value))  # noqa: PTH207
    return _anchored(value, folder, "://" in (value or "")) if is_folder else value


def _anchored(value: str | None, folder: Path, must_exist: bool) -> str | None:
    if value is None or value.startswith("~") or (must_exist and not os.path.exists(folder / value)):  # noqa: PTH110
        return value
    return str(folder / value)


def _known_keys(value: Any, kind: msgspec.inspect.Type, path: Path, prefix: str) -> Any:
    """The table with its keys spelled as the structs spell them. An unknown key is an error."""
    if isinstance(value, dict) and isinstance(kind, msgspec.inspect.DictType):
        return {key: _known_keys(item, kind.value_type, path, f"{prefix}{key}.") for key, item in value.items()}
    if not (isinstance(value, dict) and isinstance(kind, msgspec.inspect.StructType)):
        return value
    fields = {field.name: field.type for field in kind.fields}
    table = {}
    for key, item in value.items():
        name = key.lower().replace("-", "_")
        if name not in fields:
            raise UserError(f"{path}: unknown key {prefix + key!r}.{suggest(name, fields)}")
        table[name] = _known_keys(item, fields[name], path, f"{prefix}{name}.")
    return table
