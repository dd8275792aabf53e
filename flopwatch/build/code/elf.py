"""What an hsaco or a cubin says about its kernel."""

import io
import struct
from collections.abc import Iterator
from enum import IntEnum
from typing import Any, NamedTuple

import msgspec
from elftools.elf.elffile import ELFFile

# An attribute of this format is followed by as many bytes as its header says. The others fit in the header.
SIZED_FORMAT = 4


class Attribute(IntEnum):
    """Entries of a cubin's `.nv.info` sections, named as `cuobjdump -elf` prints them."""

    PARAM_CBANK = 0x0A
    EXTERNS = 0x0F
    FRAME_SIZE = 0x11
    MIN_STACK_SIZE = 0x12
    KPARAM_INFO = 0x17
    MAX_STACK_SIZE = 0x23
    REGCOUNT = 0x2F
    CUDA_API_VERSION = 0x37
    KPARAM_INFO_V2 = 0x45


class Registers(NamedTuple):
    """Per thread. On AMD, `used` includes the accumulation registers."""

    used: int
    spilled: int


def parse(image: bytes) -> ELFFile:
    return ELFFile(io.BytesIO(image))


def is_amd(elf: ELFFile) -> bool:
    return bool(elf["e_machine"] == "EM_AMDGPU")


def argument_sizes(image: bytes) -> list[int]:
    """The bytes of each parameter that a launch passes, in order."""
    elf = parse(image)
    if is_amd(elf):
        arguments = _amd_kernel(elf).get(".args", [])
        return [argument[".size"] for argument in arguments if not argument[".value_kind"].startswith("hidden_")]
    sizes = {}
    for attribute, value in _cubin_attributes(elf):
        if attribute in (Attribute.KPARAM_INFO, Attribute.KPARAM_INFO_V2):
            _, ordinal, _, packed = struct.unpack("<IHHI", value)
            sizes[ordinal] = packed >> 18 if attribute == Attribute.KPARAM_INFO else packed & 0xFFFF
    return [sizes[ordinal] for ordinal in sorted(sizes)]


def registers(image: bytes) -> Registers:
    elf = parse(image)
    if is_amd(elf):
        kernel = _amd_kernel(elf)
        return Registers(kernel[".vgpr_count"], kernel.get(".vgpr_spill_count", 0))

    def largest(wanted: Attribute) -> int:
        values = (value for attribute, value in _cubin_attributes(elf) if attribute == wanted)
        return max((struct.unpack("<II", value)[1] for value in values), default=0)

    # A cubin does not count spills. Like Triton's `n_spills`, this takes the words of local memory for them.
    return Registers(largest(Attribute.REGCOUNT), largest(Attribute.FRAME_SIZE) // 4)


def amd_metadata(elf: ELFFile) -> dict[str, Any]:
    """The code object's note, as LLVM's AMDGPUUsage describes it."""
    note = next(note for note in elf.get_section_by_name(".note").iter_notes() if note["n_name"] == "AMDGPU")
    return msgspec.msgpack.decode(note["n_descdata"], type=dict[str, Any])


def attributes(section: bytes) -> Iterator[tuple[int, bytes]]:
    """The entries of one `.nv.info` section."""
    at = 0
    while at < len(section):
        form, attribute, size = struct.unpack_from("<BBH", section, at)
        start, end = (at + 4, at + 4 + size) if form == SIZED_FORMAT else (at + 2, at + 4)
        yield attribute, section[start:end]
        at = end


def _amd_kernel(elf: ELFFile) -> dict[str, Any]:
    return dict(amd_metadata(elf)["amdhsa.kernels"][0])


def _cubin_attributes(elf: ELFFile) -> Iterator[tuple[int, bytes]]:
    for section in elf.iter_sections():
        if section.name.startswith(".nv.info"):
            yield from attributes(section.data())
