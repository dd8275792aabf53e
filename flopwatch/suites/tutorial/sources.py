"""Reads a checkout's Python without running it.

This is no part of the suite's own code, so a build does not come to depend on every file that is read here.
"""

import ast
from collections.abc import Collection, Iterator
from functools import cache
from pathlib import Path

FOLDERS_WITH_KERNELS = ("kernels", "experiments")


class Source:
    def __init__(self, path: Path) -> None:
        try:
            self._nodes = list(ast.walk(ast.parse(path.read_bytes())))
        except (OSError, SyntaxError, ValueError):
            # If a case needs the file, its build says what is wrong with it.
            self._nodes = []

    @property
    def jitted(self) -> dict[str, list[str]]:
        """Its Triton and Gluon functions, each with its parameters that are constants of the code."""
        return {
            node.name: [arg.arg for arg in node.args.args if arg.annotation and _is(arg.annotation, "constexpr")]
            for node in self._nodes
            if isinstance(node, ast.FunctionDef) and any(_is(each, "jit") for each in node.decorator_list)
        }

    @property
    def functions(self) -> set[str]:
        return {node.name for node in self._nodes if isinstance(node, ast.FunctionDef)}

    @property
    def constants(self) -> set[str]:
        return {name for names in self.jitted.values() for name in names}

    @property
    def words(self) -> set[str]:
        """The names, attributes, keywords and strings that it uses."""
        fields = {ast.Name: "id", ast.Attribute: "attr", ast.keyword: "arg", ast.alias: "name", ast.Constant: "value"}
        return {str(getattr(node, fields[type(node)])) for node in self._nodes if type(node) in fields}

    @property
    def imports(self) -> set[str]:
        return {node.module for node in self._nodes if isinstance(node, ast.ImportFrom) and node.module} | {
            alias.name for node in self._nodes if isinstance(node, ast.Import) for alias in node.names
        }


def _is(node: ast.expr, name: str) -> bool:
    """Whether it is `name` or `module.name`, called or not."""
    node = node.func if isinstance(node, ast.Call) else node
    return ast.unparse(node).rpartition(".")[2] == name


source_of = cache(Source)


def import_path(checkout: Path, path: Path) -> list[Path]:
    """Where a file's imports are found, as its bench.py arranges it."""
    return [path.parent, checkout / "kernels/gemm/utils"]


def with_imports(checkout: Path, path: Path) -> list[Path]:
    """The file, and those of the checkout that it imports, directly or not."""
    found = [path]
    for file in found:
        for name in sorted(source_of(file).imports):
            places = (folder / f"{name}.py" for folder in import_path(checkout, path))
            if (place := next(filter(Path.is_file, places), None)) and place not in found:
                found.append(place)
    return found


def words_used(checkout: Path, path: Path) -> set[str]:
    return _words(with_imports(checkout, path))


def _words(files: list[Path]) -> set[str]:
    return {word for file in files for word in source_of(file).words}


def left_out(checkout: Path, entries: Collection[Path], also_launched: Collection[str]) -> Iterator[str]:
    """The files with kernels that no entry imports, and as `file:kernel`, the entries' kernels that nothing names."""
    reached = [with_imports(checkout, path) for path in entries]
    paths = (path for folder in FOLDERS_WITH_KERNELS for path in (checkout / folder).rglob("*.py"))
    for path in sorted(path for path in paths if path.stem != "common"):
        name, source = path.relative_to(checkout).as_posix(), source_of(path)
        if path in entries:
            used = {*also_launched, *(word for files in reached if path in files for word in _words(files))}
            yield from (f"{name}:{kernel}" for kernel in source.jitted if kernel not in used)
        elif (source.jitted or path.stem.endswith("kernel")) and not any(path in files for files in reached):
            yield name
