"""A kernel's assembly as instructions and directives."""

import re
from dataclasses import dataclass, field
from typing import Any

from ...build.code import elf
from ...targets import target_named
from .waves import Unknown

_LABEL = re.compile(r'([\w.$]+|"[^"]+"):\s*')
_DIRECTIVE = re.compile(r"(?m)^\s*\.amdhsa_(\w+) (\d+)\s*$")
# A word that ends at a comma or space outside brackets.
_WORD = re.compile(r"(?:\"[^\"]*\"|\[[^\]]*\]|\([^)]*\)|[^\s,\[(])+")
_FLAGS = frozenset(
    {"offen", "idxen", "lds", "glc", "slc", "sc0", "sc1", "nt", "clamp", "row_mirror", "row_half_mirror"}
)
_MODIFIER = re.compile(r"([a-z_0-9]+):(.+)|(vmcnt|lgkmcnt|expcnt)\((\d+)\)")
# In the comment on a .loc directive: the line itself, then the calls that it was inlined into. Line 0 means none.
_PLACE = re.compile(r"([^\s/\[]+):([1-9]\d*):\d+")
MAX_CALLERS = 3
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
        self.target = target_named(re.findall(r"gfx\w+", note["amdhsa.target"])[0])
        self.metadata: dict[str, Any] = note["amdhsa.kernels"][0]
        self.scratch_bytes: int = self.metadata[".private_segment_fixed_size"]
        self.directives = {name: int(value) for name, value in _DIRECTIVE.findall(code)}
        self.lines: list[str] = []
        self.labels: dict[str, int] = {}
        # Where in the user's files each line comes from, if the code says.
        self.sources: list[str] = []
        in_text, source = True, ""
        for raw in code.splitlines():
            text = raw.partition(";")[0].strip()
            if text.startswith(".loc") and (places := _PLACE.findall(raw.partition(";")[2])):
                source = ", called from ".join(f"{file}:{line}" for file, line in places[:MAX_CALLERS])
            if text.startswith((".text", ".section")):
                in_text = ".text" in text
            if in_text and (label := _LABEL.match(text)):
                self.labels[label[1]] = len(self.lines)
                text = text[label.end() :]
            if in_text and text and not text.startswith("."):
                self.lines.append(" ".join(text.split()))
                self.sources.append(source)
        self.entry = self.labels[entry]

    def describe(self, index: int) -> str:
        return f"`{self.lines[index]}`" + (f" ({self.sources[index]})" if self.sources[index] else "")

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
