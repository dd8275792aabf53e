"""Finds users' definitions in their files, and the names that a definition takes from outside."""

import ast
import functools
import linecache
import textwrap
from collections.abc import Iterable, Iterator
from types import CodeType
from typing import NamedTuple

FUNCTIONS = ast.FunctionDef | ast.Lambda
COMPREHENSIONS = ast.ListComp | ast.SetComp | ast.DictComp | ast.GeneratorExp


class Mention(NamedTuple):
    """A use of a name from outside, such as `tl` in `tl.math.exp`."""

    name: ast.Name
    # `tl.math`, then `tl.math.exp`.
    attributes: list[ast.Attribute]
    # The local names there.
    hidden: frozenset[str]


def mentions(
    node: ast.AST, hidden: frozenset[str] = frozenset(), members: frozenset[str] = frozenset()
) -> Iterator[Mention]:
    """`members` are the names of a class, which its body sees and its methods do not."""
    attributes: list[ast.Attribute] = []
    while isinstance(node, ast.Attribute):
        attributes, node = [node, *attributes], node.value
    if isinstance(node, ast.Name):
        if isinstance(node.ctx, ast.Load) and node.id not in hidden | members:
            yield Mention(node, attributes, hidden | members)
        return
    body = _body(node)
    for child in ast.iter_child_nodes(node):
        if child not in body:
            yield from mentions(child, hidden, members)
        elif isinstance(node, ast.ClassDef):
            yield from mentions(child, hidden, frozenset(bindings(body)))
        else:
            parameters = [each.arg for each in ast.walk(getattr(node, "args", ast.Pass())) if isinstance(each, ast.arg)]
            yield from mentions(child, hidden.union(parameters, bindings(body)))


def bindings(body: Iterable[ast.AST]) -> dict[str, list[ast.AST]]:
    """The names that a block gives a value, each with the statements that do."""
    found: dict[str, list[ast.AST]] = {}

    def visit(node: ast.AST, statement: ast.AST) -> None:
        if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            found.setdefault(node.id, []).append(statement)
        elif isinstance(node, ast.alias):
            found.setdefault(node.asname or node.name.partition(".")[0], []).append(statement)
        elif isinstance(node, ast.FunctionDef | ast.ClassDef | ast.ExceptHandler) and node.name:
            found.setdefault(node.name, []).append(node)
        if not _body(node):
            for child in ast.iter_child_nodes(node):
                visit(child, child if isinstance(child, ast.stmt) else statement)

    for statement in body:
        visit(statement, statement)
    return found


def _body(node: ast.AST) -> list[ast.AST]:
    """The children that have a scope of their own."""
    if isinstance(node, COMPREHENSIONS):
        return list(ast.iter_child_nodes(node))
    if isinstance(node, ast.Lambda):
        return [node.body]
    return list(node.body) if isinstance(node, ast.FunctionDef | ast.ClassDef) else []


class SourceFile:
    """Empty if there is no such file."""

    def __init__(self, path: str) -> None:
        self.lines = linecache.getlines(path)
        self.tree = ast.parse("".join(self.lines))
        self.bindings = bindings(self.tree.body)

    @classmethod
    @functools.cache
    def at(cls, path: str) -> "SourceFile":
        return cls(path)

    def function(self, code: CodeType) -> ast.FunctionDef | ast.Lambda | None:
        """Of several lambdas on a line, the innermost that holds all of the code."""
        spans = [((a, c), (b, d)) for a, b, c, d in code.co_positions() if a and b and c is not None and d]
        found = [
            node
            for node in ast.walk(self.tree)
            if isinstance(node, FUNCTIONS)
            and (_first_line(node), getattr(node, "name", "<lambda>")) == (code.co_firstlineno, code.co_name)
            and (isinstance(node, ast.FunctionDef) or all(_start(node) <= a and b <= _end(node) for a, b in spans))
        ]
        return found[-1] if found else None

    def classes(self, name: str) -> list[ast.ClassDef]:
        return [node for node in ast.walk(self.tree) if isinstance(node, ast.ClassDef) and node.name == name]

    def text(self, node: ast.FunctionDef | ast.ClassDef | ast.Lambda) -> str:
        """A definition as its author wrote it, moved to the margin. A lambda becomes a `def`."""
        if isinstance(node, ast.Lambda):
            return f"def unnamed({ast.unparse(node.args)}):\n    return {ast.unparse(node.body)}"
        text = textwrap.dedent("".join(self.lines[_first_line(node) - 1 : node.end_lineno])).rstrip()
        return ast.unparse(node) if text[0].isspace() else text


def edited(text: str, edits: Iterable[tuple[ast.expr, str]]) -> str:
    """With other text in the place of some of its nodes."""
    data = text.encode()  # Columns count bytes.
    starts = [0, *(at + 1 for at, byte in enumerate(data) if byte == ord("\n"))]
    for node, new in sorted(edits, key=lambda edit: _start(edit[0]), reverse=True):
        begin, end = (starts[line - 1] + column for line, column in (_start(node), _end(node)))
        data = data[:begin] + new.encode() + data[end:]
    return data.decode()


def _first_line(node: ast.FunctionDef | ast.ClassDef | ast.Lambda) -> int:
    return min(each.lineno for each in (node, *getattr(node, "decorator_list", ())))


def _start(node: ast.expr) -> tuple[int, int]:
    return node.lineno, node.col_offset


def _end(node: ast.expr) -> tuple[int, int]:
    return node.end_lineno or 0, node.end_col_offset or 0
