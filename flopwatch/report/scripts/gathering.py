"""Writes values as source, and gathers from users' modules all that the source needs."""

import ast
import dataclasses
import enum
import functools
import importlib.util
import inspect
import math
import re
import sys
from collections.abc import Callable, Mapping
from pathlib import Path
from types import FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np
import torch
import triton.language as tl
from triton.runtime.jit import JITFunction, MockTensor, TensorWrapper

from ...build.recorder.source import is_jitted
from .namespace import USUAL_NAMES, Namespace, Unscriptable, may_import
from .syntax import FUNCTIONS, Mention, SourceFile, edited, mentions

JIT_OPTIONS = ("do_not_specialize", "do_not_specialize_on_alignment", "debug", "noinline")
PLAIN = (type(None), bool, int, float, str, bytes, torch.dtype, tl.dtype)
# Later statements may have filled these, so the one that made them does not say what they hold.
MUTABLE = (list, dict, set)
Scope = dict[str, Any]


def _no_tensor(tensor: torch.Tensor) -> str:
    raise Unscriptable("it uses a tensor that is kept in a variable")


class Gathering:
    def __init__(self, names: Namespace) -> None:
        self.names = names
        # If set, code from other folders is refused.
        self.only_under: Path | None = None
        # The name that each launched kernel has in its binary, by the kernel's id.
        self.entries: dict[int, str] = {}

    def expression(self, value: Any, tensor: Callable[[torch.Tensor], str] = _no_tensor) -> str:
        def of(item: Any) -> str:
            return self.expression(item, tensor)

        def call(function: Any, *args: Any, **kwargs: Any) -> str:
            return f"{of(function)}({', '.join([*map(of, args), *(f'{k}={of(v)}' for k, v in kwargs.items())])})"

        match value:
            case torch.Tensor():
                return tensor(value)
            case enum.Enum():
                return f"{of(type(value))}.{value.name}"
            case np.generic():
                return of(value.item())
            case float() if not math.isfinite(value):
                return f'float("{value}")'
            case None | bool() | int() | float() | str() | bytes():
                return repr(value)
            case tuple() if hasattr(value, "_fields"):
                return call(type(value), *value)
            case tuple() | tl.tuple():
                return f"({', '.join(map(of, value))}{',' * (len(value) == 1)})"
            case list():
                return f"[{', '.join(map(of, value))}]"
            case set() | frozenset():
                return call(type(value), list(value))
            case dict():
                return "{" + ", ".join(f"{of(key)}: {of(item)}" for key, item in value.items()) + "}"
            case torch.dtype() | torch.layout() | torch.memory_format():
                return str(value)
            case torch.device():
                return 'torch.device("cpu")' if value.type == "cpu" else "DEVICE"
            case tl.constexpr():
                return call(tl.constexpr, value.value)
            case TensorWrapper():
                return f"triton.reinterpret({of(value.base)}, {of(value.dtype)})"
            case MockTensor():
                return of(value.dtype)
            case functools.partial():
                return call(functools.partial, value.func, *value.args, **value.keywords)
            case MethodType():
                return f"{of(value.__self__)}.{value.__name__}"
        if dataclasses.is_dataclass(value) and not isinstance(value, type):
            fields = _given_fields(value)
            if not _describes_whole_tensor(value):
                return call(type(value), **fields)
            rest = [f"{name}={of(held)}" for name, held in fields.items() if name not in ("base", "shape", "strides")]
            return f"{of(type(value))}.from_tensor({', '.join([of(fields['base']), *rest])})"
        return self._from_library(value) or self._definition(value)

    def _from_library(self, value: Any) -> str | None:
        """By its most public name, which is the likeliest to be there in another release."""
        for home in ("torch", *USUAL_NAMES):
            for name, member in vars(sys.modules.get(home, object)).items():
                if member is value or (type(member) is type(value) is tl.dtype and member == value):
                    return f"{self.names.imported(home)}.{name}"
        if isinstance(value, ModuleType):
            return self.names.imported(value.__name__) if may_import(value.__name__) else None
        module, name = getattr(value, "__module__", None), getattr(value, "__name__", "")
        parts = module.split(".") if module and may_import(module) else []
        for home in (".".join(parts[: count + 1]) for count in range(len(parts))):
            if getattr(sys.modules.get(home), name, None) is value:
                return name if home == "builtins" else self.names.imported(f"{home}.{name}")
        return None

    def _definition(self, value: Any) -> str:
        """Of a user's function or class."""
        wanted = re.sub(r"\W", "", str(getattr(value, "__name__", "")))
        if is_jitted(value):
            return self.names.define(id(value), wanted, functools.partial(self._jitted, value))
        home = vars(sys.modules.get(getattr(value, "__module__", ""), object))
        file = SourceFile.at(home.get("__file__") or "")
        if isinstance(value, type) and len(found := file.classes(wanted)) == 1:
            text = file.text(found[0])
            return self.names.define(id(value), wanted, lambda name: self._adopt(text, dict(home), name=name))
        if isinstance(function := inspect.unwrap(value), FunctionType):
            return self.names.define(id(value), wanted, functools.partial(self.function, function))
        raise Unscriptable(f"it uses {wanted or 'an object'}, of type {type(value).__name__}, which has no source")

    def function(self, function: FunctionType, name: str) -> str:
        """The definition of a plain function, with its decorators."""
        file = SourceFile.at(function.__code__.co_filename)
        if (node := file.function(function.__code__)) is None:
            raise Unscriptable(f"the source of {function.__name__} cannot be found")
        return self._adopt(file.text(node), function.__globals__, function, name)

    def _jitted(self, kernel: Any, name: str) -> str:
        """Without its autotuner and heuristics: a launch gives what they decided."""
        if not isinstance(kernel, JITFunction):
            decorator = "triton.constexpr_function"
        else:
            is_gluon = type(kernel).__name__.startswith("Gluon")
            decorator = f"{self.names.imported('triton.experimental.gluon' if is_gluon else 'triton')}.jit"
            options = [f"{option}={value!r}" for option in JIT_OPTIONS if (value := getattr(kernel, option, None))]
            entry = self.entries.get(id(kernel), name)
            options += [f"repr=lambda _: {entry!r}"] * (entry != name)
            decorator += f"({', '.join(options)})" if options else ""
        # Triton skips branches that are false at compile time, and those may name what does not exist.
        text = self._adopt(kernel.src.rstrip(), kernel.fn.__globals__, kernel.fn, name, lenient=True)
        return f"@{decorator}\n{text}"

    def _adopt(
        self, text: str, scope: Scope, function: FunctionType | None = None, name: str = "", lenient: bool = False
    ) -> str:
        """Source from a user's module, with what it mentions gathered and called by the script's names."""
        path = Path(scope.get("__file__") or "/")
        if self.only_under and not path.is_relative_to(self.only_under):
            raise Unscriptable(f"it uses the module {scope.get('__name__')}")
        tree = ast.parse(text)
        _refuse_reaching_out(tree)
        edits = self._defaults(tree.body[0], function) if function else []
        cells = _closure(function) if function else {}
        for mention in mentions(tree):
            if mention.name.id in cells or mention.name.id in scope:
                edits.append(self._mentioned(mention, scope, cells))
            elif not (lenient or mention.name.id in vars(sys.modules["builtins"])):
                raise Unscriptable(f"it uses {mention.name.id}, which its module does not define")
        text = edited(text, edits)
        return re.sub(r"^(def|class)\s+\w+", rf"\1 {name}", text, count=1, flags=re.MULTILINE) if name else text

    def _defaults(self, node: ast.AST, function: FunctionType) -> list[tuple[ast.expr, str]]:
        """Takes them out of the tree: the variables that they were made from may be gone."""
        assert isinstance(node, FUNCTIONS)
        written = [*node.args.defaults, *filter(None, node.args.kw_defaults)]
        values = [*(function.__defaults__ or ()), *(function.__kwdefaults__ or {}).values()]
        node.args.defaults, node.args.kw_defaults = [], []
        return [(old, self.expression(value)) for old, value in zip(written, values, strict=False)]

    def _mentioned(self, mention: Mention, scope: Scope, cells: Mapping[str, Any]) -> tuple[ast.expr, str]:
        node: ast.expr = mention.name
        name = mention.name.id
        value, home = (cells[name], {}) if name in cells else (scope[name], scope)
        # A script has no modules of the user's, so `layouts.TILE` becomes `TILE`.
        for attribute in mention.attributes:
            if not isinstance(value, ModuleType) or may_import(value.__name__) or attribute.attr not in vars(value):
                break
            node, name, home, value = attribute, attribute.attr, vars(value), vars(value)[attribute.attr]
        ours = self._variable(name, value, home)
        if ours in mention.hidden:
            ours = self.names.define(("alias", ours), f"outer_{ours}", lambda alias: f"{alias} = {ours}")
        return node, ours

    def _variable(self, name: str, value: Any, scope: Scope) -> str:
        """Where it can, by the statement that set it: a layout's fields and a function's home differ by release."""
        if isinstance(value, ModuleType) and may_import(value.__name__):
            return self.names.imported(value.__name__, name)
        file = SourceFile.at(scope.get("__file__") or "")
        statements = [] if _is_plain(value) or isinstance(value, MUTABLE) else file.bindings.get(name, [])
        with self.names.or_nothing():
            match statements:
                case [ast.ImportFrom() as statement]:
                    return self._follow(statement, name, value, scope)
                case [ast.Assign(targets=[ast.Name()], value=source) | ast.AnnAssign(value=ast.expr() as source)] if (
                    not is_jitted(value) or may_import(value.__module__)
                ):
                    text = ast.unparse(source)
                    return self.names.define((file, name), name, lambda ours: f"{ours} = {self._adopt(text, scope)}")
        return self.names.assign(name, self.expression(value))

    def _follow(self, statement: ast.ImportFrom, name: str, value: Any, scope: Scope) -> str:
        module = importlib.util.resolve_name("." * statement.level + (statement.module or ""), scope.get("__package__"))
        original = next(alias.name for alias in statement.names if (alias.asname or alias.name) == name)
        if getattr(sys.modules.get(module), original, None) is not value:
            raise Unscriptable(f"{name} has changed since it was imported")
        if may_import(module):
            return self.names.imported(f"{module}.{original}", name)
        return self._variable(original, value, vars(sys.modules[module]))


def _is_plain(value: Any) -> bool:
    if isinstance(value, tl.constexpr):
        return _is_plain(value.value)
    return all(map(_is_plain, value)) if type(value) is tuple else isinstance(value, PLAIN)


def _given_fields(value: Any) -> dict[str, Any]:
    """Without those that have their defaults, which another release may lack."""

    def is_default(field: dataclasses.Field[Any], held: Any) -> bool:
        default = field.default if field.default_factory is dataclasses.MISSING else field.default_factory()
        return type(held) is type(default) and held == default

    fields = [field for field in dataclasses.fields(value) if field.init]
    return {field.name: held for field in fields if not is_default(field, held := getattr(value, field.name))}


def _describes_whole_tensor(value: Any) -> bool:
    return (
        type(value).__name__ == "TensorDescriptor"
        and isinstance(value.base, torch.Tensor)
        and (tuple(value.shape), tuple(value.strides)) == (value.base.shape, value.base.stride())
    )


def _closure(function: FunctionType) -> dict[str, Any]:
    try:
        return {
            n: c.cell_contents for n, c in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True)
        }
    except ValueError:
        raise Unscriptable(f"{function.__name__} uses a variable that has no value") from None


def _refuse_reaching_out(tree: ast.AST) -> None:
    """For modules, files and operators that only the user's machine has."""
    for node in ast.walk(tree):
        match node:
            case ast.Import(names=names) if not all(may_import(alias.name) for alias in names):
                pass
            case ast.ImportFrom(module=module, level=level) if level or not may_import(module):
                pass
            case ast.Name(id="open" | "__file__" | "__import__"):
                pass
            case ast.Attribute(value=ast.Name(id="torch" | "np" | "numpy"), attr="load" | "from_file" | "fromfile"):
                pass
            case ast.Attribute(value=ast.Attribute(value=ast.Name(id="torch"), attr="ops"), attr=name) if (
                name != "aten"
            ):
                pass
            case _:
                continue
        raise Unscriptable(f"it needs what a script does not have: {ast.unparse(node)}")
