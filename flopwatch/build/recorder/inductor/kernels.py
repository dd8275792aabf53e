"""Tapes the kernels that Inductor generates, with every configuration that its autotuner would time."""

import functools
from collections.abc import Callable
from typing import Any
from unittest import mock

import torch

from ....case import Unsupported
from ....core.files import digest_of
from ....core.patching import wrap
from ....suites.tensors import tensors_in
from ....targets import Target
from ...recipe import Choice, Tuned
from ..refusal import Unrecordable
from ..source import kernel_source, label_of
from .failures import verdict
from .patching import require_patches

# Asked to, Inductor looks for the configuration of any other kind of kernel by coordinate descent.
FIXED_KINDS = ("TEMPLATE", "USER_AUTOTUNE", "FIXED")


def install(heuristics: Any, driver: Any) -> None:
    heuristics.triton_helpers.set_driver_to_gpu = lambda: None
    autotuner = heuristics.CachingAutotuner
    wrap(autotuner, "run", functools.partial(_run, driver, autotuner.precompile))
    # A generated module would compile at its import, so also where a case is only listed or checked.
    autotuner.precompile = lambda *_, **__: None


def _run(
    driver: Any, compile: Callable[..., None], run: Callable[..., Any], tuner: Any, *args: Any, **kwargs: Any
) -> None:
    def launch(launcher: Any) -> None:
        with mock.patch.dict(vars(tuner), launchers=[launcher]):
            run(tuner, *args, **kwargs)

    driver.on_launch()
    if driver.is_rehearsing:
        return driver.tape.skip(tensors_in(args))
    if not tuner.launchers:
        _refuse_what_cannot_be_had(tuner, driver.target)
        try:
            compile(tuner)
        except Exception as error:
            raise verdict(error, driver) from error.__cause__
    driver.sources.append(digest_of(kernel_source(tuner.fn)))
    launchers, choices = {label_of(each.config): each for each in _contenders(tuner)}, []
    if len(launchers) == 1:
        return launch(*launchers.values())
    configs = driver.in_order(tuner, [each.config for each in launchers.values()])
    for label in map(label_of, configs if driver.tries_all else configs[:1]):
        with driver.tape.aside() as steps:
            launch(launchers[label])
        choices.append(Choice(label, tuple(steps)))
    return driver.tape.add(Tuned(tuple(choices)))


def _refuse_what_cannot_be_had(tuner: Any, target: Target) -> None:
    require_patches()
    if (architecture := tuner.device_props.cc) != target.triton_arch:
        name = f"sm{architecture}" if isinstance(architecture, int) else architecture
        raise Unsupported(f"Inductor generated {tuner.fn.__name__} for {name}.")
    if tuner.inductor_meta.get("coordinate_descent_tuning") and tuner.heuristic_type.name not in FIXED_KINDS:
        raise Unrecordable("Inductor searches for a kernel's configuration on the GPU, as max-autotune makes it do")


def _contenders(tuner: Any) -> list[Any]:
    """Inductor does not time a kernel of its own that spills much. If all do, it takes the first."""
    limit = tuner.inductor_meta.get("spill_threshold", 32 if torch.version.hip else 16)
    return [each for each in tuner.launchers if tuner.custom_kernel or each.n_spills <= limit] or tuner.launchers[:1]
