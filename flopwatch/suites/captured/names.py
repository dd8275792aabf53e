"""Names for what a script times. They come from the script's own words, so they stay from run to run."""

import ast
import dis
import functools
import linecache
import re
from collections.abc import Iterator, Mapping
from types import FrameType
from typing import Any, NamedTuple

import torch

from ...case import MAX_NAME_CHARS
from ...core.files import digest_of

PROVIDER_VARIABLE = re.compile(r"provider|backend|impl|variant|^(fn_|kernel_)?(name|label)$", re.IGNORECASE)
PLOT_CHARS, PROVIDER_CHARS = 60, 40


class CallName(NamedTuple):
    """Calls that differ only in their provider compute the same thing."""

    plot: str
    provider: str
    point: str

    def __str__(self) -> str:
        plot, provider, point = (part.replace("/", "_") for part in self)
        plot = fitted(plot, PLOT_CHARS)
        # Every provider has the same text for a point.
        point = fitted(point, MAX_NAME_CHARS - len(plot) - PROVIDER_CHARS - len("//"))
        return "/".join(filter(None, (plot, fitted(provider, PROVIDER_CHARS), point)))


def fitted(text: str, limit: int) -> str:
    """One line of at most that length. A digest stands for the middle, since the end varies most."""
    text = "".join(char if char.isprintable() else " " for char in text).strip()
    start = f"{text[: limit // 4]}~{digest_of(text)[:8]}~"
    return text if len(text) <= limit else start + text[len(start) - limit :]


def point_of(values: Mapping[str, Any]) -> str:
    """Such as `M=128,N=256`."""
    return ",".join(f"{name}={text}" for name, value in values.items() for name, text in _words(name, value))


def name_by_frames(plot: str, frames: list[FrameType], timed: Any) -> CallName:
    """Without `perf_report`, the variables of the loops around a timed call are its x values."""
    values = {name: frame.f_locals[name] for frame in frames for name in _loop_variables(frame)}
    if not values:
        own = [frame for frame in frames if frame.f_code.co_filename == frames[0].f_code.co_filename]
        values = {name: frame.f_locals.get(name) for frame in own for name in _parameters(frame)}
    labels = [name for name, value in values.items() if isinstance(value, str) and PROVIDER_VARIABLE.search(name)]
    functions = [value for value in values.values() if callable(value)]
    provider = values.pop(labels[-1]) if labels else _callee(functions[-1] if functions else timed)
    return CallName(plot, provider, point_of(values))


def _words(name: str, value: Any) -> Iterator[tuple[str, str]]:
    if isinstance(value, Mapping):
        yield from (pair for key, item in value.items() for pair in _words(str(key), item))
    elif isinstance(value, torch.Tensor):
        yield from _words(name, tuple(value.shape))
    elif isinstance(value, list | tuple):
        if parts := [text for item in value for _, text in _words(name, item)]:
            yield name, "x".join(parts)
    elif value is not None and not callable(value) and " at 0x" not in str(value):
        yield name, str(value).removeprefix("torch.")


def _parameters(frame: FrameType) -> tuple[str, ...]:
    return frame.f_code.co_varnames[: frame.f_code.co_argcount + frame.f_code.co_kwonlyargcount]


def _loop_variables(frame: FrameType) -> list[str]:
    loops = _loops(frame.f_code.co_filename)
    return [name for lines, names in loops if frame.f_lineno in lines for name in names if name in frame.f_locals]


@functools.cache
def _loops(file: str) -> list[tuple[range, list[str]]]:
    """The lines and the variables of each, outermost first."""
    loops = []
    for node in ast.walk(ast.parse("".join(linecache.getlines(file)))):
        if isinstance(node, ast.For | ast.ListComp | ast.DictComp | ast.SetComp | ast.GeneratorExp):
            targets = (each.target for each in ([node] if isinstance(node, ast.For) else node.generators))
            names = [each.id for target in targets for each in ast.walk(target) if isinstance(each, ast.Name)]
            loops.append((range(node.lineno, (node.end_lineno or 0) + 1), [name for name in names if name != "_"]))
    return loops


def _callee(function: Any) -> str:
    """A lambda goes by the first name that it uses, such as `torch.matmul`."""
    if isinstance(function, functools.partial):
        return _callee(function.func)
    if (name := getattr(function, "__name__", type(function).__name__)) != "<lambda>":
        return name
    words: list[str] = []
    for step in dis.get_instructions(function):
        if step.opname in (("LOAD_ATTR", "LOAD_METHOD") if words else ("LOAD_GLOBAL", "LOAD_DEREF")):
            words.append(step.argval)
        elif words:
            break
    return ".".join(words) or "lambda"
