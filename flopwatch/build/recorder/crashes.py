"""Notes which kernel is being compiled, so that a failure can name it, and reports it as a sign of life."""

import traceback
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import triton
from msgspec.structs import replace
from triton.compiler.errors import CompilationError
from triton.runtime.errors import OutOfResources

from ...core.errors import in_words, note_traceback, place_of
from ...core.workers import report_progress
from ...core.workers.output import captured
from ...targets import Target
from ..code import identity
from ..crash import Crash

# A launcher that compiles one kernel and configuration more often than this may never stop, so the clock runs on.
MAX_VARIANTS = 100


class Crashes:
    """An autotuner or a launcher may swallow one error and raise another, so each error has its own crash."""

    def __init__(self, target: Target) -> None:
        self.target = target
        self.launches = 0
        self._current: Crash | None = None
        self._position = ""
        self._variants = Counter[tuple[str, str | None]]()
        self._by_error: dict[BaseException, Crash] = {}

    def behind(self, error: BaseException | None) -> Crash | None:
        cause = error
        while cause is not None and cause not in self._by_error:
            cause = cause.__cause__
        if error is None or cause is None:
            return None
        crash = self._by_error[cause]
        crash = replace(crash, complaint=crash.complaint or in_words(cause), origin=place_of(error))
        note_traceback(error, crash.reason)
        return crash

    def counting(self, configs: Sequence[Any]) -> Iterator[Any]:
        """An autotuner's configurations, noting which of them is under way."""
        for number, config in enumerate(configs, 1):
            self._position = f", autotune configuration {number} of {len(configs)}"
            yield config

    @contextmanager
    def launching(self, kernel: str, tuned: str | None) -> Iterator[None]:
        crash = self._current = Crash(self.launches, kernel, tuned)
        self.launches += 1
        try:
            yield
        except OutOfResources as error:
            self._by_error[error] = replace(crash, complaint=self._shortage(error))
            raise
        finally:
            self._current = None

    def compile(self, compile: Callable[..., Any], source: Any, *args: Any, **kwargs: Any) -> Any:
        crash = self._current or Crash(-1, str(getattr(source, "name", source)))
        self._variants[crash.kernel, crash.tuned] += 1
        if (variants := self._variants[crash.kernel, crash.tuned]) > MAX_VARIANTS:
            if variants == MAX_VARIANTS + 1:
                report_progress(f"compiled {crash.kernel} {MAX_VARIANTS} times, and may never stop")
            # Should the time run out, this compile is not to blame.
            return self._compile(crash, "", compile, source, *args, **kwargs)
        what = crash.kernel + (self._position if crash.tuned else "")
        report_progress(f"compiling {what}")
        try:
            return self._compile(crash, crash.heading, compile, source, *args, **kwargs)
        finally:
            report_progress(f"compiled {what}")

    def _compile(self, crash: Crash, heading: str, compile: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
        with captured(heading) as output:
            try:
                return compile(*args, **kwargs)
            except CompilationError as error:
                # Finding its kernel takes a while, and an autotuner may drop many such errors. `behind` words it.
                self._by_error[error] = crash
                raise
            except Exception as error:
                crash = crash.explained(output() + "".join(traceback.format_exception(error)), in_words(error))
                self._by_error[error] = replace(crash, stages=_finished_stages(error))
                raise

    def _shortage(self, error: Any) -> str:
        if error.name != "shared memory":
            return in_words(error)
        return (
            f"The kernel needs {error.required} bytes of shared memory, and {self.target.name} has "
            f"{self.target.shared_bytes}. Use smaller tiles or fewer stages."
        )


def _finished_stages(error: Exception) -> dict[str, str]:
    """Triton puts each stage in its cache as it goes, but lists the files only in a variable of its own."""
    frames = (frame for frame, _ in traceback.walk_tb(error.__traceback__))
    group = next(
        (f.f_locals.get("metadata_group") for f in frames if f.f_globals is vars(triton.compiler.compiler)), None
    )
    paths = map(Path, group.values() if isinstance(group, dict) else ())
    return identity.stage_digests({path.suffix[1:]: path.read_text(errors="replace") for path in paths})
