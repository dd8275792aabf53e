"""What a normalised instruction does. AMDGCN is lower case and SASS upper case, so one table serves both."""

import math
import re
from collections import Counter
from collections.abc import Iterable
from enum import Enum
from functools import lru_cache


class Kind(Enum):
    MATRIX = r"v_mfma_(?!ld_scale)|v_smfmac|[HQIB]GMMA\S* R,|[HQIDB]MMA"
    SPILL = r"scratch_(load|store)|(LDL|STL)\b"
    # From global memory into registers, or straight into shared memory.
    LOAD = r"(buffer|global|flat)_load_(?!lds)(?!.* lds\b)|LDG?\b"
    ASYNC_COPY = r"global_load_lds|buffer_load.* lds\b|LDGSTS|UTMALDG|UBLKCP\.S\.G"
    STORE = r"(buffer|global|flat)_(store|atomic)|(STG?|ATOMG?|REDG?|UTMASTG|UTMAREDG)\b"
    SHARED_READ = r"ds_read|LDSM?\b"
    # Between the vector and accumulation registers. Scalar registers spill into the lanes of a vector register.
    COPY = r"v_accvgpr_|v_(read|write)lane"
    BARRIER = r"s_barrier|BAR\.SYNC"
    # Waits for everything in flight, where a pipelined loop waits only for the oldest.
    MATRIX_DRAIN = r"WARPGROUP\.DEPBAR\.LE gsb0, 0x0$"
    MEMORY_DRAIN = r"s_waitcnt .*vmcnt\(0\)|s_waitcnt 0$|DEPBAR\.LE SB0, 0x0\b"
    SHARED_DRAIN = r"s_waitcnt .*lgkmcnt\(0\)|s_waitcnt 0$"
    # What a loop that only waits is made of.
    POLL = r"SYNCS\S*TRYWAIT|SYNCS\.PHASECHK|NANOSLEEP|s_sleep|ATOMG?\S*\.CAS|\w+_atomic_cmpswap"
    CONTROL = r"s_c?branch|s_nop|(BRA|NOP|YIELD|BSSY|BSYNC|WARPSYNC)\b"


FULL_WAITS = frozenset({Kind.MATRIX_DRAIN, Kind.MEMORY_DRAIN, Kind.SHARED_DRAIN})
# The four warps of a warpgroup share one of these instructions.
WARPGROUP = 4
AMD_WIDTHS = {"byte": 1, "short": 2, "dwordx2": 8, "dwordx3": 12, "dwordx4": 16}
AMD_SHARED_WIDTH = re.compile(r"ds_read(2?)\w*?_[biu](\d+)")
SASS_WIDTHS = {"U8": 1, "S8": 1, "U16": 2, "S16": 2, "64": 8, "128": 16}


@lru_cache(maxsize=4096)
def kinds(text: str) -> frozenset[Kind]:
    # ptxas pads with instructions that are never executed.
    if text.startswith("@!PT "):
        return frozenset()
    return frozenset(kind for kind in Kind if re.match(rf"(@\S+ )?({kind.value})", text))


def opcode(text: str) -> str:
    return text.split()[text.startswith("@")]


def count(lines: Iterable[str], *wanted: Kind) -> int:
    return sum(not kinds(line).isdisjoint(wanted) for line in lines)


def opcodes(lines: Iterable[str], *wanted: Kind) -> Counter[str]:
    return Counter(opcode(line) for line in lines if not kinds(line).isdisjoint(wanted))


def matrix_flops(lines: Iterable[str]) -> int:
    """The floating-point operations of one warp in these lines' matrix instructions."""
    return sum(_flops(name) * times for name, times in opcodes(lines, Kind.MATRIX).items())


def widths(lines: Iterable[str], *wanted: Kind) -> list[int]:
    """The bytes that one thread moves with each of these loads. The copy engine's, of whole tiles, are left out."""
    return [_width(name) for name in opcodes(lines, *wanted).elements() if not name.startswith(("UTMA", "UBLK"))]


def matrix_shape(name: str) -> tuple[int, ...]:
    """M, N and K of a matrix instruction, then its number of blocks if it has several."""
    shape = re.search(r"(\d+)x(\d+)x(\d+)(?:_(\d+)b_)?", name) or re.search(r"\.(16|8)(8)(\d+)", name)
    return tuple(int(size) for size in shape.groups() if size) if shape else (1, 1, 1)


def _width(name: str) -> int:
    if shared := AMD_SHARED_WIDTH.match(name):
        return int(shared[2]) // 8 * (2 if shared[1] else 1)
    if name.islower():
        return next((size for word, size in AMD_WIDTHS.items() if word in name), 4)
    base, *modifiers = name.split(".")
    if base == "LDSM":
        return 4 * (int(modifiers[-1]) if modifiers[-1] in ("2", "4") else 1)
    return next((SASS_WIDTHS[word] for word in modifiers if word in SASS_WIDTHS), 4)


def _flops(name: str) -> int:
    return 2 * math.prod(matrix_shape(name)) // (WARPGROUP if "GMMA" in name else 1)
