"""The top level of a script that is being written: its imports and definitions, each under a name of its own."""

import builtins
import contextlib
import copy
import itertools
import keyword
import re
import sys
from collections.abc import Callable, Hashable, Iterator

LIBRARIES = frozenset({"torch", "triton", "numpy"})
# With these, code reaches for modules and files that a script does not have.
OUTWARD = frozenset({"importlib", "pkgutil", "runpy", "ctypes", "subprocess", "pathlib", "sys"})
USUAL_NAMES = {"triton.language": "tl", "triton.experimental.gluon.language": "gl", "torch.nn.functional": "F"}
MAX_DEFINITIONS = 500
# A listing's local variables.
TENSOR_NAME = re.compile(r"[xt]\d+")


class Unscriptable(BaseException):
    """The message says what a script cannot hold. No `except Exception` of a launcher's may swallow it."""


def may_import(module: str | None) -> bool:
    package = _package(module or "")
    return package in LIBRARIES or (package in sys.stdlib_module_names and package not in OUTWARD)


def _package(path: str) -> str:
    return re.split(r"[. ]", path)[0]


class Namespace:
    def __init__(self, reserved: frozenset[str]) -> None:
        # Each is a module and what is taken from it, or else nothing and a module.
        self.imports: set[tuple[str, str]] = set()
        self.definitions: list[str] = []
        self._taken = {*reserved, *vars(builtins), *keyword.kwlist}
        self._names: dict[Hashable, str] = {}

    @contextlib.contextmanager
    def or_nothing(self) -> Iterator[None]:
        """Undoes a block that turns out to be unscriptable, and goes on after it."""
        before = {name: copy.copy(value) for name, value in vars(self).items()}
        try:
            yield
        except Unscriptable:
            vars(self).update(before)

    def new_name(self, wanted: str) -> str:
        numbered = (f"{wanted}_{number}" for number in itertools.count(2))
        name = next(name for name in itertools.chain([wanted], numbered) if self._is_free(name))
        self._taken.add(name)
        return name

    def _is_free(self, name: str) -> bool:
        return name not in self._taken and not TENSOR_NAME.fullmatch(name)

    def define(self, key: Hashable, wanted: str, write: Callable[[str], str]) -> str:
        """The name of what `key` stands for. The first time, `write` is given the name, and returns the definition."""
        if key not in self._names:
            if len(self.definitions) > MAX_DEFINITIONS:
                raise Unscriptable(f"it takes more than {MAX_DEFINITIONS} definitions")
            # Named before it is written, since it may mention itself.
            name = self._names[key] = self.new_name(wanted)
            text = write(name)
            self.definitions.append(text)
        return self._names[key]

    def assign(self, wanted: str, expression: str) -> str:
        if expression.isidentifier() and expression not in ("None", "True", "False"):
            return expression
        return self.define((wanted, expression), wanted, lambda name: f"{name} = {expression}")

    def imported(self, path: str, wanted: str | None = None) -> str:
        """The name of a library's module, or of something in one."""
        if path not in self._names:
            parent, _, last = path.rpartition(".")
            name = self._names[path] = self.new_name(USUAL_NAMES.get(path) or wanted or last)
            alias = f" as {name}" if name != last else ""
            whole = not parent or (alias and path in sys.modules)
            self.imports.add(("", path + alias) if whole else (parent, last + alias))
        return self._names[path]

    def uses(self, package: str) -> bool:
        return any(_package(module or name) == package for module, name in self.imports)

    def import_lines(self, standard: bool) -> list[str]:
        """Those of Python's own library, or the others."""
        chosen = sorted(each for each in self.imports if (_package(each[0] or each[1]) not in LIBRARIES) == standard)
        lines = []
        for module, pairs in itertools.groupby(chosen, key=lambda pair: pair[0]):
            names = [name for _, name in pairs]
            lines += [f"from {module} import {', '.join(names)}"] if module else [f"import {name}" for name in names]
        return lines

    def text(self) -> str:
        """The definitions. Those of one line stand together."""
        blocks = itertools.groupby(self.definitions, key=lambda text: "\n" in text)
        return "\n\n\n".join(("\n\n\n" if long else "\n").join(texts) for long, texts in blocks)
