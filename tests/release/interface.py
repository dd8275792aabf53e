"""Describes the public interface of the flopwatch that is installed, as sets of facts that must stay true."""

import enum
import inspect
import pkgutil
import typing

import typer

from flopwatch.cli import app
from flopwatch.report.pages import PAGES
from tests.tritons.fakes import git

IMPORTS = (
    *("flopwatch:Case", "flopwatch:lazy", "flopwatch:Unsupported", "flopwatch:__version__", "flopwatch.cli:main"),
    *(f"flopwatch.baselines:{name}" for name in ("compiled", "installed", "launch_code_object", "with_blas")),
    *("flopwatch.asv:benchmark_classes", "flopwatch.asv.plugin:setup"),
)


def imports():
    """Each public name, with the place and name of each parameter, and whether it may be left out."""
    for name in IMPORTS:
        yield name
        value = pkgutil.resolve_name(name)
        if callable(value) and not (isinstance(value, type) and issubclass(value, Exception)):
            for place, parameter in enumerate(inspect.signature(value).parameters.values()):
                yield f"{name} {place} {parameter.name} {parameter.kind.name}"
                if parameter.default is not parameter.empty:
                    yield f"{name} {parameter.name} is optional"


def options(command=None, name="flopwatch"):
    """Each command, and each spelling, choice and freedom of its options and arguments."""
    command = command or typer.main.get_command(app)
    yield name
    arguments = [parameter for parameter in command.params if parameter.param_type_name == "argument"]
    for parameter in command.params:
        kind = typing.get_type_hints(command.callback)[parameter.name]
        for spelling in [f"argument {arguments.index(parameter)}"] if parameter in arguments else parameter.opts:
            traits = {
                "is a flag" if getattr(parameter, "is_flag", False) else "takes a value": True,
                "is optional": not parameter.required,
                "repeats": parameter.multiple,
                **{f"takes {choice}": True for choice in (kind if isinstance(kind, enum.EnumType) else ())},
            }
            yield from (f"{name} {spelling} {trait}" for trait, holds in traits.items() if holds)
    for word, child in getattr(command, "commands", {}).items():
        yield from options(child, f"{name} {word}")


def pages():
    return (f"/{address}" for address in PAGES)


def json_answers(run, project, commits, stand_in):
    """What each command prints with --json, in a copy of the pinned project. `run` is the command line."""
    git(project, "init", "-q", "-b", "main")
    git(project, "add", "suite.py", "flopwatch.toml")
    git(project, "commit", "-qm", "base")
    bundle, (good, *_, bad) = ["--bundle", "builds.zip"], commits
    commands = {
        "changes": ["changes"],
        "triage": ["triage"],
        "list": ["list"],
        "build": ["build", "-k", "gemm"],
        "run": ["run", *bundle, "--triton", bad],
        "compare": ["compare", good, bad, *bundle],
        "bisect": ["bisect", "--good", good, "--bad", bad, *bundle],
        "gate": ["gate", "--base", "main", "-k", "gemm"],
        "doctor": ["doctor"],
        "cache": ["cache"],
        "cache prune": ["cache", "prune", "--older-than", "36500"],
    }
    answers = {}
    for name, words in commands.items():
        if name == "run":
            # Only a run made here leaves binaries in the cache, for the next one to time as `previous`.
            run("run", *bundle, "--triton", good, cwd=project, env=stand_in)
        answers[name] = run(*words, "--json", cwd=project, env=stand_in).json
    return answers


def fields(value, path):
    """The path to each field of a JSON value, and the type of each that is not null."""
    yield path
    if value is not None:
        yield f"{path} is {'number' if type(value) in (int, float) else type(value).__name__}"
    if isinstance(value, dict):
        for name, item in value.items():
            yield from fields(item, f"{path}.{name}")
    elif isinstance(value, list):
        for item in value:
            yield from fields(item, f"{path}[]")


def json_fields(answers):
    # What the cache holds depends on the tests that ran before, and a mark on the machine that runs them.
    varying = ("cache.tritons[]", "run[].marks[]", "run[].timing.throttling[]")
    return (fact for name, value in answers.items() for fact in fields(value, name) if not fact.startswith(varying))
