"""The asv plugin: list it as ".flopwatch.asv.plugin", with "flopwatch" as `dvcs` and as `environment_type`."""

import functools
import os
import sys
from argparse import Namespace
from collections.abc import Callable
from pathlib import Path
from typing import Any

import msgspec
from asv import util
from asv.commands import Command
from asv.config import Config
from asv.console import log
from asv.environment import Environment
from asv.machine import Machine

from ..core.errors import UserError
from ..core.files import write_atomically
from ..core.schema import BASE_CONFIG
from ..pipeline import Pipeline
from ..pipeline.project import Project
from ..store.names import continued
from .format import environment_name, machine_params
from .plan import PLAN_VARIABLE, Plan, bundle_path, make_plan
from .repository import TritonHistory
from .view import VIEW, refresh_view

CONFIG_VARIABLE = "FLOPWATCH_CONFIG"


class TritonEnvironment(Environment):
    """This Python, with a Triton and a configuration for flopwatch to build with. Nothing is installed."""

    tool_name = "flopwatch"
    stores_results = True

    def __init__(self, conf: Config, python: str, requirements: dict[str, str], tagged_env_vars: Any) -> None:
        self._requirements = requirements  # The base class reads it before it sets it.
        self._triton: str | None = None
        super().__init__(conf, python, requirements, tagged_env_vars)

    @property
    def config(self) -> str:
        return self.env_vars.get(CONFIG_VARIABLE) or BASE_CONFIG

    @property
    def name(self) -> str:
        return environment_name(self.config)

    @property
    def installed_commit_hash(self) -> None:
        return None

    def check_presence(self) -> bool:
        return True

    def install_project(self, conf: Config, repo: TritonHistory, commit_hash: str) -> None:
        self._triton = repo.spec(commit_hash)
        try:
            if not bundle_path():
                repo.project.tritons([self._triton])
        except UserError as error:
            log.error(str(error))
            # asv counts nothing else as a failed build.
            raise util.ProcessError(["flopwatch", self._triton], 1, "", str(error)) from None

    def run(self, args: list[str], **kwargs: Any) -> Any:
        results = _plan().results if self.stores_results else None
        plan = msgspec.structs.replace(_plan(), triton=self._triton, config=self.config, results=results)
        path = Path(self._path, f"plan-{os.getpid()}.json")
        write_atomically(path, msgspec.json.encode(plan))
        variables = {**kwargs.pop("env", os.environ), **self._global_env_vars, PLAN_VARIABLE: str(path)}
        # asv's script drops PYTHONPATH from its own search path, and adds this.
        variables["ASV_PYTHONPATH"] = os.pathsep.join([str(Path(__file__).parents[2]), variables.get("PYTHONPATH", "")])
        try:
            return util.check_output([sys.executable, *args], env=variables, **{"timeout": None, **kwargs})
        finally:
            path.unlink()


def setup() -> None:
    """asv calls this as it loads the plugin. It has no hook for either thing."""
    _wrap(Machine, "load", _this_machine)
    for command in util.iter_subclasses(Command):
        _wrap(command, "run_from_conf_args", _with_fresh_view)


def _with_fresh_view(command: Callable[..., Any], conf: Config, args: Namespace, **options: Any) -> Any:
    """asv's files are a view of the records, before any command and after it."""
    view = Path(conf.results_dir)
    if view.name != VIEW:
        raise UserError('In asv.conf.json, set results_dir to the folder asv inside the results, as in "results/asv".')
    TritonHistory.project = project = Project(results=view.parent)
    TritonEnvironment.stores_results = not getattr(args, "dry_run", False)
    refresh_view(project.store)
    try:
        return command(conf, args, **options)
    finally:
        refresh_view(project.store)


def _this_machine(load: Callable[..., Machine], machine_name: str | None = None, **_: Any) -> Machine:
    """Asks no questions, and always has the GPU's model in the name. `--machine` stands in for the host's."""
    for host in (None, machine_name):
        os.environ.update({"FLOPWATCH_MACHINE": host} if host else {})
        with Pipeline() as pipeline:
            params = machine_params(continued(pipeline.machine, TritonHistory.project.store))
        if machine_name in (None, params["machine"]):
            break
    machine = Machine()
    vars(machine).update(params)
    return machine


@functools.cache
def _plan() -> Plan:
    return make_plan(TritonHistory.project)


def _wrap(owner: type, name: str, wrapper: Callable[..., Any]) -> None:
    original = getattr(owner, name)

    def call(*args: Any, **kwargs: Any) -> Any:
        try:
            return wrapper(original, *args, **kwargs)
        except UserError as error:
            raise util.UserError(str(error)) from None

    setattr(owner, name, staticmethod(call))
