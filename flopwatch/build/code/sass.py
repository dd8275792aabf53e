"""Disassembles a cubin and reads the SASS. What ptxas does to a loop does not show in PTX."""

import re
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

from ...core.errors import UserError, shorten
from .listing import ListedInstruction

NVDISASM_SECONDS = 300
INSTRUCTION = re.compile(r"/\*[0-9a-f]{4,}\*/\s*(.*?)\s*;")
LABEL = re.compile(r"([\w.$]+):\s*$")
DESTINATIONS = re.compile(r',? ?(?:`\(([^)]*)\)|\(\*"BRANCH_TARGETS ([^"]*)"\*\))')
# ptxas also leaves long loops through CALL. BRA.DIV is left out: it leads to code for warps that have diverged.
JUMP = re.compile(r"(@\S+ )?(BRA(?!\.DIV)|BRX|JMP|JMX|CALL)")
ENDS_A_PATH = re.compile(r"(BRA|JMP)(\.U)?$|BRX|JMX|EXIT$|RET|BPT\.TRAP")


def disassemble(cubin: bytes, triton_folder: Path) -> str:
    """The SASS, from the nvdisasm of the Triton that made the cubin. `triton_folder` holds `triton/`."""
    with tempfile.NamedTemporaryFile(suffix=".cubin") as file:
        file.write(cubin)
        file.flush()
        command = [_nvdisasm(triton_folder), "--print-code", file.name]
        done = subprocess.run(command, capture_output=True, text=True, timeout=NVDISASM_SECONDS)
    if done.returncode:
        raise RuntimeError(f"nvdisasm could not read the cubin: {shorten(done.stderr.strip())}")
    return done.stdout


def read(assembly: str) -> Iterator[ListedInstruction]:
    labels: list[str] = []
    for raw in assembly.splitlines():
        if label := LABEL.match(raw):
            labels.append(label[1])
        elif instruction := INSTRUCTION.search(raw):
            whole = " ".join(instruction[1].split())
            named = ",".join(one or many for one, many in DESTINATIONS.findall(whole))
            text = DESTINATIONS.sub("", whole).strip()
            targets = tuple(named.split(",")) if named and JUMP.match(text) else ()
            yield ListedInstruction(_normalised(text), tuple(labels), targets, not ENDS_A_PATH.match(text))
            labels = []


def _nvdisasm(triton_folder: Path) -> str:
    bundled = triton_folder / "triton/backends/nvidia/bin/nvdisasm"
    if found := shutil.which(bundled) or shutil.which("nvdisasm"):
        return str(found)
    raise UserError(f"This Triton has no {bundled}. Put the CUDA toolkit's nvdisasm on PATH, or use a Triton wheel.")


def _normalised(text: str) -> str:
    """`@!P0 LDS.128 R4, [R9.reuse+0x40]` becomes `@!P LDS.128 R, [R]`."""
    text = re.sub(r"\bc\[\w+\]\[[^\]]*\]", "c[]", text.replace(".reuse", ""))
    text = re.sub(r"\+-?0x[0-9a-f]+\]", "]", text)
    return re.sub(r"(?<![\w.])(U?[RP]|B)\d+\b", r"\1", text)
