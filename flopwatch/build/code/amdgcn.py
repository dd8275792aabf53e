"""Reads the AMDGCN text that Triton assembles."""

import re
from collections.abc import Iterator

from .listing import ListedInstruction

LABEL = re.compile(r"([\w.$]+):\s*")
# A jump too far for `s_branch` adds this distance to the program counter, then sets it.
FAR_LABEL = re.compile(r"\(([\w.$]+)-\.Lpost_getpc\d+\)\S*")
ENDS_A_PATH = ("s_branch", "s_endpgm", "s_setpc_b64")


def read(assembly: str) -> Iterator[ListedInstruction]:
    labels: list[str] = []
    far: tuple[str, ...] = ()
    for raw in assembly.partition(".amdgpu_metadata")[0].splitlines():
        text = " ".join(raw.partition(";")[0].partition("//")[0].split())
        if label := LABEL.match(text):
            labels.append(label[1])
            text = text[label.end() :]
        if not text or text.startswith("."):
            continue
        opcode, _, operands = text.partition(" ")
        targets: tuple[str, ...] = ()
        if opcode.startswith(("s_branch", "s_cbranch")):
            text, targets = opcode, (operands,)
        elif opcode == "s_setpc_b64":
            targets, far = far, ()
        elif distance := FAR_LABEL.search(operands):
            text, far = text.replace(distance[0], "label"), (distance[1],)
        yield ListedInstruction(_normalised(text), tuple(labels), targets, opcode not in ENDS_A_PATH)
        labels = []


def _normalised(text: str) -> str:
    """`ds_read_b128 a[4:7], v9 offset:64` becomes `ds_read_b128 a[x4], v`."""
    text = re.sub(r" offset[01]?:-?\w+", "", text)
    text = re.sub(r"\b([vsa])\[(\d+):(\d+)\]", lambda r: f"{r[1]}[x{int(r[3]) - int(r[2]) + 1}]", text)
    return re.sub(r"\b([vsa])\d+\b", r"\1", text)
