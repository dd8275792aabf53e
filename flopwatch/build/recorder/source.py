"""A kernel's source, in a form that is the same under every Triton and after any edit to comments."""

import ast
import re
from types import ModuleType
from typing import Any


def kernel_source(kernel: Any, seen: set[int] | None = None) -> list[str]:
    """The code of a jitted function, then that of the user's functions and constants that it names."""
    seen = set() if seen is None else seen
    seen.add(id(kernel))
    tree = ast.parse(kernel.src)
    for node in ast.walk(tree):
        if isinstance(node, ast.FunctionDef) and ast.get_docstring(node) is not None:
            node.body = node.body[1:] or [ast.Pass()]
    texts = [ast.unparse(tree)]
    for node in ast.walk(tree):
        value = _resolve(node, kernel.fn.__globals__)
        if is_jitted(value):
            if id(value) not in seen and not value.fn.__module__.startswith("triton."):
                texts += kernel_source(value, seen)
        elif type(value).__name__ == "constexpr":
            texts.append(plain(value))
    return texts


def plain(value: Any) -> str:
    """A compile-time argument as text, without what differs between releases or processes."""
    if type(value).__name__ == "constexpr":
        return plain(value.value)
    if is_jitted(value):
        return "\n".join(kernel_source(value))
    if isinstance(value, tuple | list):
        return f"({', '.join(map(plain, value))})"
    if value is None or isinstance(value, bool | int | float | str):
        return repr(value)
    # Layouts gain fields from release to release, but keep the numbers that the author gave.
    return f"{type(value).__name__}{re.findall(r'[0-9]+', str(value))}" if " at 0x" not in str(value) else "object"


def label_of(config: Any) -> str:
    settings = {**config.kwargs, "num_warps": config.num_warps, "num_stages": config.num_stages}
    # Configurations that differ in nothing else must not share a label.
    settings |= {name: value for name in ("num_ctas", "maxnreg") if (value := getattr(config, name)) not in (1, None)}
    return ", ".join(f"{name}={value}" for name, value in settings.items())


def is_jitted(value: Any) -> bool:
    return any(kind.__name__ in ("JITFunction", "JITCallable") for kind in type(value).__mro__)


def _resolve(node: ast.AST, names: dict[str, Any]) -> Any:
    if isinstance(node, ast.Name):
        return names.get(node.id)
    if isinstance(node, ast.Attribute):
        owner = _resolve(node.value, names)
        if isinstance(owner, ModuleType) and not owner.__name__.startswith("triton"):
            return getattr(owner, node.attr, None)
    return None
