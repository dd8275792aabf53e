"""Digests that change with the code, and not with paths, line numbers, comments or debug information."""

import re
import struct
from collections.abc import Iterator, Mapping
from typing import Any

from elftools.elf.constants import SH_FLAGS
from elftools.elf.elffile import ELFFile

from ...core.files import digest, digest_of
from .elf import Attribute, amd_metadata, attributes, is_amd, parse

# In the order in which Triton runs them.
STAGES = ("ttir", "glir", "ttgir", "llir", "amdgcn", "ptx", "hsaco", "cubin")

# The loader's lookup tables, and the note, which is hashed by its meaning.
HSACO_TABLES = (".note", ".dynsym", ".dynstr", ".hash", ".gnu.hash", ".dynamic", ".relro_padding")
# An AMD kernel descriptor, and its field that gives the distance to the code.
DESCRIPTOR_BYTES = 64
ENTRY_OFFSET = slice(16, 24)
# Debug information, tables of names, and the notes that say which ptxas ran with which options.
CUBIN_TABLES = re.compile(r"(\.rela?)?\.(nv_)?debug_|\.(shstrtab|strtab|symtab)$|\.note\.nv\.")
# The byte above these is the index of a section, which moves with the number of debug sections.
CUBIN_ARCHITECTURE_FLAGS = 0xFFFFFF
# These attributes start with the index of a symbol, which moves likewise.
ABOUT_A_SYMBOL = (
    Attribute.PARAM_CBANK,
    Attribute.FRAME_SIZE,
    Attribute.MIN_STACK_SIZE,
    Attribute.MAX_STACK_SIZE,
    Attribute.REGCOUNT,
)


def machine_hash(image: bytes) -> str:
    """The digest of all that the GPU gets from an hsaco or a cubin: code, constants and launch metadata."""
    elf = parse(image)
    return digest_of(*(_hsaco_parts(elf) if is_amd(elf) else _cubin_parts(elf)))


def stage_digests(asm: Mapping[str, str | bytes]) -> dict[str, str]:
    """A digest of each stage in a compiled kernel's `asm`, in order."""
    return {stage: _stage_digest(stage, asm[stage]) for stage in STAGES if stage in asm}


def _hsaco_parts(elf: ELFFile) -> Iterator[Any]:
    yield elf["e_flags"]
    metadata = amd_metadata(elf)
    # Releases spell the triple differently. The processor and its features come last.
    yield metadata | {"amdhsa.target": metadata["amdhsa.target"].rpartition("gfx")[2]}
    code = elf.get_section_by_name(".text")["sh_addr"]
    for section in elf.iter_sections():
        if not section["sh_flags"] & SH_FLAGS.SHF_ALLOC or section.name in HSACO_TABLES:
            continue
        data = bytearray(section.data())
        if section.name == ".rodata" and len(data) == DESCRIPTOR_BYTES:
            # With no constants for the code to reach, it does not matter how far away the linker put the descriptor.
            (distance,) = struct.unpack("<q", data[ENTRY_OFFSET])
            data[ENTRY_OFFSET] = struct.pack("<q", section["sh_addr"] + distance - code)
            yield section.name, data
        else:
            yield section.name, data, section["sh_addr"] - code


def _cubin_parts(elf: ELFFile) -> Iterator[Any]:
    yield elf["e_flags"] & CUBIN_ARCHITECTURE_FLAGS
    symbols = [(s.name, s["st_value"], s["st_size"]) for s in elf.get_section_by_name(".symtab").iter_symbols()]
    for section in sorted(elf.iter_sections(), key=lambda section: section.name):
        if CUBIN_TABLES.match(section.name):
            continue
        yield section.name, section["sh_flags"]
        if section.name.startswith(".nv.info"):
            yield [_named(*entry, symbols) for entry in attributes(section.data())]
        elif section.name == ".nv.callgraph":
            yield [symbols[index] if index > 0 else index for (index,) in struct.iter_unpack("<i", section.data())]
        elif section["sh_type"] in ("SHT_REL", "SHT_RELA"):
            for entry in (relocation.entry for relocation in section.iter_relocations()):
                yield entry["r_offset"], entry["r_info_type"], symbols[entry["r_info_sym"]], entry.get("r_addend")
        else:
            yield section.data()


def _named(attribute: int, value: bytes, symbols: list[Any]) -> Any:
    if attribute == Attribute.CUDA_API_VERSION:
        return None
    if attribute == Attribute.EXTERNS:
        return attribute, [symbols[index] for (index,) in struct.iter_unpack("<I", value)]
    if attribute in ABOUT_A_SYMBOL:
        return attribute, symbols[int.from_bytes(value[:4], "little")], value[4:]
    return attribute, value


def _stage_digest(stage: str, output: str | bytes) -> str:
    if isinstance(output, bytes):
        return machine_hash(output)
    strip = {"llir": _bare_llvm, "amdgcn": _bare_assembly, "ptx": _bare_assembly}.get(stage, _bare_mlir)
    return digest(" ".join(strip(output).split()).encode())


def _bare_mlir(text: str) -> str:
    text = re.sub(r"(?m)^#loc\d* = .*", "", text)
    # Outside the table of aliases, a location is an alias, a place in a file, or a name around either.
    place = r'(?:"(?:[^"\\]|\\.)*"|[^()"])*'
    text = re.sub(rf" loc\({place}(?:\({place}\))?\)", "", text)
    # Values are named after Python's variables, and functions after their modules.
    return _numbered(text, r'%[\w$.-]+|@"[^"]*"|@[\w$.]+')


def _bare_llvm(text: str) -> str:
    nodes = dict(re.findall(r"(?m)^(!\d+) = (?!(?:distinct )?!DI)(.*)", text))
    code = re.sub(r"(?m)^(;|!|\s*#dbg_).*|,? !dbg !\d+", "", text)
    # Of the metadata, only what the code refers to counts.
    pending = re.findall(r"!\d+", code)
    for name in pending:
        if node := nodes.pop(name, None):
            code += f"\n{name} = {node}"
            pending += re.findall(r"!\d+", node)
    return _numbered(code, r"!\d+")


def _bare_assembly(text: str) -> str:
    # A debug section lasts until the next section or the metadata.
    text = re.sub(r'(?ms)^\s*\.section\s+"?\.debug_.*?(?=^\s*\.(section|text|amdgpu_metadata)\b|\Z)', "", text)
    comment = r"//.*" if re.search(r"(?m)^\.version ", text) else r";.*"
    marker = r"^[ \t]*(\.(loc|file|ident|cfi_\w+)\b.*|(\.L|\$L__)(tmp|func_begin|func_end|line_table_start)\d+:)"
    return re.sub(rf"(?m){marker}|{comment}", "", text)


def _numbered(text: str, name: str) -> str:
    """Replaces each name by its rank of first appearance."""
    ranks: dict[str, int] = {}
    return re.sub(name, lambda found: f"%{ranks.setdefault(found[0], len(ranks))}", text)
