"""A kernel's assembly as instructions and directives."""

import re
from dataclasses import dataclass, field
from typing import Any

from ...build.code import elf
from ...targets import target_named
from .wave import Unknown

_LABEL = re.compile(r'([\w.$]+|"[^"]+"):\s*')
_DIRECTIVE = re.compile(r"(?m)^\s*\.amdhsa_(\w+) (\d+)\s*$")
# A word that ends at a comma or space outside brackets.
_WORD = re.compile(r"(?:\"[^\"]*\"|\[[^\]]*\]|\([^)]*\)|[^\s,\[(])+")
_FLAGS = frozenset(
    {"offen", "idxen", "lds", "glc", "slc", "sc0", "sc1", "nt", "clamp", "row_mirror", "row_half_mirror"}
)
_MODIFIER = re.compile(r"([a-z_0-9]+):(.+)|(vmcnt|lgkmcnt|expcnt)\((\d+)\)")
CACHE_HINTS = ("glc", "slc", "sc0", "sc1", "nt")


@dataclass
class Instruction:
    text: str
    opcode: str
    operands: list[str]
    # Decoding takes out each modifier that it honours, so that any left over is known to be unknown.
    modifiers: dict[str, str]
    index: int
    program: "Program" = field(repr=False)

    def flag(self, *names: str) -> bool:
        return any([self.modifiers.pop(name, None) is not None for name in names])  # noqa: C419 (takes out all)

    def number(self, name: str, default: int = 0) -> int:
        return int(self.modifiers.pop(name, str(default)), 0)

    def bits(self, name: str, default: int = 0) -> list[int]:
        """A modifier such as op_sel:[1,0], padded to four."""
        given = [int(bit) for bit in re.findall(r"\d", self.modifiers.pop(name, ""))]
        return given + [default] * (4 - len(given))


class Program:
    def __init__(self, assembly: str, image: bytes, entry: str) -> None:
        code = assembly.partition(".amdgpu_metadata")[0]
        note = elf.amd_metadata(elf.parse(image))
        self.fnuz = target_named(re.findall(r"gfx\w+", note["amdhsa.target"])[0]).has_fnuz_fp8
        self.metadata: dict[str, Any] = note["amdhsa.kernels"][0]
        self.scratch_bytes: int = self.metadata[".private_segment_fixed_size"]
        self.directives = {name: int(value) for name, value in _DIRECTIVE.findall(code)}
        self.lines: list[str] = []
        self.labels: dict[str, int] = {}
        in_text = True
        for raw in code.splitlines():
            text = raw.partition(";")[0].strip()
            if text.startswith((".text", ".section")):
                in_text = ".text" in text
            if in_text and (label := _LABEL.match(text)):
                self.labels[label[1]] = len(self.lines)
                text = text[label.end() :]
            if in_text and text and not text.startswith("."):
                self.lines.append(" ".join(text.split()))
        self.entry = self.labels[entry]

    @property
    def has_atomics(self) -> bool:
        return any("_atomic_" in line for line in self.lines)

    def instruction(self, index: int) -> Instruction:
        opcode, *words = _WORD.findall(self.lines[index])
        operands, modifiers = [], {}
        for word in words:
            if word in _FLAGS:
                modifiers[word] = ""
            elif found := _MODIFIER.fullmatch(word):
                modifiers[found[1] or found[3]] = found[2] or found[4]
            else:
                operands.append(word)
        return Instruction(self.lines[index], opcode, operands, modifiers, index, self)

    def label(self, name: str) -> int:
        if name not in self.labels:
            raise Unknown
        return self.labels[name]
