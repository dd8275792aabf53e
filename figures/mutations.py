"""The faults that `mutants` plants in a kernel's source, one at a time, at every place where each fits."""

import ast
from collections.abc import Iterator
from typing import NamedTuple

# Names that stand for the length of a row.
STRIDES = {"K", "N", "D", "HEAD_DIM", "WIDTH", "HALF", "BYTES", "stride", "row_stride"}
SCALES = {"scale", "LOG2_E", "fade"}
SYMBOLS = {ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">", ast.GtE: ">="}
# The last workgroup is left out: of every grid, or only of one too large for the small inputs.
SHORT_GRID = """(
    lambda meta, grid=({grid}): (lambda x, *rest: (x - (__import__("math").prod(rest, start=x) > {beyond}), *rest))(
        *(grid(meta) if callable(grid) else grid)
    )
)"""


class Mutation(NamedTuple):
    kind: str
    line: int
    what: str
    # The whole file, with the fault.
    source: str


def mutations(source: str) -> Iterator[Mutation]:
    lines = source.splitlines(keepends=True)
    for function in (node for node in ast.walk(ast.parse(source)) if isinstance(node, ast.FunctionDef)):
        is_kernel = any(ast.unparse(decorator).endswith(".jit") for decorator in function.decorator_list)
        for statement in function.body:
            for kind, node, text, what in (_in_kernel if is_kernel else _in_launcher)(statement):
                before = "".join(lines[: node.lineno - 1]) + lines[node.lineno - 1][: node.col_offset]
                last = node.end_lineno or node.lineno
                after = lines[last - 1][node.end_col_offset :] + "".join(lines[last:])
                yield Mutation(kind, node.lineno, what or f"{ast.unparse(node)} to {text}", before + text + after)


def _in_kernel(statement: ast.stmt) -> Iterator[tuple[str, ast.expr, str, str | None]]:
    # Comparisons that are no masks.
    hints = [node.test for node in ast.walk(statement) if isinstance(node, ast.If | ast.IfExp)]
    hints += [
        node.args[0]
        for node in ast.walk(statement)
        if isinstance(node, ast.Call) and ast.unparse(node.func).endswith("assume")
    ]
    for node in ast.walk(statement):
        match node:
            case ast.Call(func, [count]) if ast.unparse(func).endswith("wait_group"):
                yield "wait", node, f"{ast.unparse(func)}(({ast.unparse(count)}) + 1)", None
            case ast.Compare(left, [ast.Lt() | ast.LtE() | ast.Gt() | ast.GtE() as operator], [right]) if (
                node not in hints
            ):
                a, b = ast.unparse(left), ast.unparse(right)
                for step in ("+", "-"):
                    yield "mask", node, f"{a} {SYMBOLS[type(operator)]} ({b}) {step} 1", None
                yield "mask", node, f"({ast.unparse(node)}) | ({a} == {a})", f"{ast.unparse(node)} to true"
            case ast.BinOp(_, ast.Mult(), ast.Name(name) as factor) if name in STRIDES:
                yield "stride", factor, f"({name} - 16)", f"{ast.unparse(node)}, with {name} - 16"
            case ast.BinOp(_, ast.Mult() | ast.Div(), ast.Name(name) as factor) if name in SCALES:
                yield "scale", factor, f"({name} * 1.03)", f"{ast.unparse(node)}, with {name} 3% larger"
            case ast.Call(ast.Attribute(ast.Name("acc" | "y" | "total") as value, "to")):
                yield "scale", value, f"({ast.unparse(value)} * 1.01)", f"{ast.unparse(node)}, 1% larger"


def _in_launcher(statement: ast.stmt) -> Iterator[tuple[str, ast.expr, str, str | None]]:
    for node in ast.walk(statement):
        match node:
            case ast.Call(ast.Subscript(kernel, grid)):
                for beyond, where in ((0, "every size"), (100, "the real size")):
                    short = SHORT_GRID.format(grid=ast.unparse(grid), beyond=beyond)
                    yield "grid", grid, short, f"the grid of {ast.unparse(kernel)}, one short at {where}"
