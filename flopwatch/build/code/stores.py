"""Which of a kernel's pointers it only reads through, by the text of Triton's first IR. In doubt, it writes."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping

VALUE = r"%[\w.$-]+(?:#\d+)?"
LINE = re.compile(rf"( *)(?:((?:{VALUE}(?::\d+)?(?:, )?)+) = )?\"?([\w.]+|\}})(.*)")
# What these give points where their operands do.
CARRIES = re.compile(
    r"addptr|splat|broadcast|expand_dims|convert_layout|bitcast|select|reshape|trans|advance|make_tensor.*"
)
READS = re.compile(r"load|descriptor_load|buffer_load(_to_local)?|async_(tma_)?copy_global_to_local")


def read_only_arguments(stages: Mapping[str, str], count: int) -> tuple[int, ...]:
    """Their places among the arguments. `count` is how many the launch passes before the compiler's own."""
    text = stages.get("ttir") or stages.get("ttgir") or ""
    heading = re.search(r"^ *tt\.func public .*", text, re.MULTILINE)
    names = re.findall(rf"({VALUE}): ", heading[0]) if heading else []
    if not heading or len(names) != count:
        return ()
    sources, written = defaultdict[str, list[str]](list), set[str]()
    for value, source in _flows(text[heading.end() :]):
        sources[value].append(source)
    pending = sources.pop("", [])
    while pending:
        written.add(value := pending.pop())
        pending += sources.pop(value, [])
    return tuple(place for place, name in enumerate(names) if name not in written)


def _flows(body: str) -> Iterator[tuple[str, str]]:
    """Each value, with one that it comes from. The empty name stands for any use that may write."""
    # For each open loop or branch by its depth: its results, and the values that a loop carries.
    blocks: dict[int, tuple[list[str], list[str]]] = {}
    for indent, named, operation, rest in (found.groups("") for found in map(LINE.match, body.splitlines()) if found):
        results, operands = _results(named), re.findall(VALUE, rest)
        if operation in ("scf.for", "scf.if"):
            carried = re.findall(rf"({VALUE}) = ({VALUE})", rest.partition("iter_args")[2])
            blocks[len(indent)] = results, [name for name, _ in carried]
            yield from carried
            yield from zip(results, (start for _, start in carried), strict=False)
        elif operation == "scf.yield" and len(indent) - 2 in blocks:
            yield from (pair for names in blocks[len(indent) - 2] for pair in zip(names, operands, strict=False))
        elif operation != "}":
            blocks.pop(len(indent), None)
            if CARRIES.fullmatch(name := operation.rpartition(".")[2]):
                yield from ((result, operand) for result in results for operand in operands)
            elif not READS.fullmatch(name):
                yield from (("", operand) for operand in operands)


def _results(named: str) -> list[str]:
    found = re.findall(r"(%[\w.$-]+)(?::(\d+))?", named)
    return [each for name, count in found for each in ([f"{name}#{n}" for n in range(int(count))] if count else [name])]
