"""A recording driver that writes each launch as the call that makes it."""

import os
from collections.abc import Callable
from typing import Any

from triton._C.libtriton import get_cache_invalidating_env_vars

from ...build.recorder.absent_gpu import Properties
from ...build.recorder.driver import RecordingDriver
from ...build.recorder.posing import AsGpu
from ...build.recorder.source import label_of
from .listing import Listing
from .namespace import Unscriptable

# Beside those that Triton lists, these steer its Python side. Other variables may be secrets, and stay out.
SETTINGS = ("TRITON_", "AMDGCN_")


class Reached(BaseException):
    """The launcher has come to the call that was looked for."""

    def __init__(self, kernel: Any, arguments: dict[str, Any]) -> None:
        self.kernel = kernel
        self.arguments = arguments


class Tracer(RecordingDriver):
    def __init__(self, properties: Properties, tensors: AsGpu) -> None:
        super().__init__(properties, tensors)
        # The labels of the autotune configurations to take, in order. Without any, every one is tried.
        self.picks: list[str] = []
        # The number of the call at which `Reached` is raised, as a `Crash` counts them.
        self.stop_at: int | None = None
        self.variables: dict[str, str] = {}
        self.needs_allocator = False
        # The arguments of the call that is under way, and the options of each kernel's latest call.
        self._arguments: dict[str, Any] | None = None
        self._options: dict[int, dict[str, Any]] = {}

    def candidates(self, tuner: Any, kwargs: dict[str, Any]) -> list[Any]:
        configs = super().candidates(tuner, kwargs)
        if not self.picks:
            return configs
        label = self.picks.pop(0)
        if picked := [config for config in configs if label_of(config) == label]:
            return picked[:1]
        raise Unscriptable(f"its autotuner no longer offers {label}")

    def launcher_cls(self, src: Any, metadata: Any) -> Callable[..., None]:
        """Here the grid is known, and so are launches of a kernel that was compiled beforehand."""
        kernel = getattr(src, "fn", None)
        options = self._options.get(id(kernel))

        def launch(x: int, y: int, z: int, stream: int, function: Any, *rest: Any) -> None:
            if not isinstance(listing := self.tape, Listing):
                return
            if kernel is None or options is None:
                raise Unscriptable("it launches a kernel that it compiled with triton.compile")
            self.needs_allocator |= bool(getattr(metadata, "global_scratch_size", 0))
            listing.gathering.entries[id(kernel)] = metadata.name
            grid = tuple(map(int, (x, y, z)[: 3 if z != 1 else 2 if y != 1 else 1]))
            arguments = self._arguments or dict(zip(kernel.arg_names, rest[4:], strict=True)) | options
            listing.call(f"{listing.expression(kernel)}[{grid}]", keywords(listing, arguments))

        return launch

    def _on_run(self, run: Callable[..., Any], kernel: Any, *args: Any, **kwargs: Any) -> Any:
        given = {name: value for name, value in kwargs.items() if name not in ("grid", "warmup")}
        self._options[id(kernel)] = {
            name: value for name, value in given.items() if name not in kernel.arg_names and value is not None
        }
        settings = [name for name, value in os.environ.items() if name.startswith(SETTINGS) and os.sep not in value]
        self.variables |= {name: os.environ[name] for name in (*get_cache_invalidating_env_vars(), *settings)}
        named = {name: value for name, value in given.items() if name in kernel.arg_names}
        arguments = dict(zip(kernel.arg_names, args, strict=False)) | named | self._options[id(kernel)]
        if self.crashes.launches == self.stop_at:
            raise Reached(kernel, arguments)
        self._arguments = arguments
        try:
            return super()._on_run(run, kernel, *args, **kwargs)
        finally:
            self._arguments = None


def keywords(listing: Listing, arguments: dict[str, Any]) -> list[str]:
    return [f"{name}={listing.expression(value)}" for name, value in arguments.items()]
