"""What a normalised instruction does. AMDGCN is lower case and SASS upper case, so one table serves both."""

import math
import re
from collections import Counter
from collections.abc import Iterable
from enum import Enum
from functools import lru_cache


class Kind(Enum):
    MATRIX = r"v_s?mfma|v_smfmac|[HQIB]GMMA\S* R,|[HQIDB]MMA"
    SPILL = r"scratch_(load|store)|(LDL|STL)\b"
    # From global memory into registers, or straight into shared memory.
    LOAD = r"(buffer|global|flat)_load_(?!lds)(?!.* lds\b)|LDG?\b"
    ASYNC_COPY = r"global_load_lds|buffer_load.* lds\b|LDGSTS|UTMALDG|UBLKCP\.S\.G"
    STORE = r"(buffer|global|flat)_(store|atomic)|(STG?|ATOMG?|REDG?|UTMASTG|UTMAREDG)\b"
    SHARED_READ = r"ds_read|LDSM?\b"
    SHARED_WRITE = r"ds_write|STSM?\b"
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
AMD_SHARED_WIDTH = re.compile(r"ds_(?:read|write)(2?)\w*?_[biu](\d+)")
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


def width(name: str) -> int | None:
    """The bytes that one thread moves with this load or store, or None if the copy engine moves a whole tile."""
    if name.startswith(("UTMA", "UBLK")):
        return None
    if shared := AMD_SHARED_WIDTH.match(name):
        return int(shared[2]) // 8 * (2 if shared[1] else 1)
    if name.islower():
        return next((size for word, size in AMD_WIDTHS.items() if word in name), 4)
    base, *modifiers = name.split(".")
    if base in ("LDSM", "STSM"):
        return 4 * (int(modifiers[-1]) if modifiers[-1] in ("2", "4") else 1)
    return next((SASS_WIDTHS[word] for word in modifiers if word in SASS_WIDTHS), 4)


def _flops(name: str) -> int:
    if shape := re.search(r"(\d+)x(\d+)x(\d+)(?:_(\d+)b_)?", name) or re.search(r"\.(16|8)(8)(\d+)", name):
        flops = 2 * math.prod(int(size) for size in shape.groups() if size)
        return flops // WARPGROUP if "GMMA" in name else flops
    return 0
