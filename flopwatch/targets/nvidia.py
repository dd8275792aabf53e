"""NVIDIA's architectures, with the opcodes as nvdisasm prints them and the peaks of the cards' data sheets."""

import re
from typing import ClassVar

from ..core.files import GIB, KIB, MIB
from .instructions import InstructionSet, Kind
from .target import Card, Target

_WIDTHS = {"U8": 1, "S8": 1, "U16": 2, "S16": 2, "64": 8, "128": 16}
WARPS_IN_A_WARPGROUP = 4


class Hopper(InstructionSet):
    CLASSES: ClassVar = {
        Kind.MATRIX: r"[HQIB]GMMA\S* R,|[HQIDB]MMA",
        Kind.SPILL: r"(LDL|STL)\b",
        Kind.LOAD: r"LDG?\b",
        Kind.ASYNC_COPY: r"LDGSTS|UTMALDG|UBLKCP\.S\.G",
        Kind.STORE: r"(STG?|ATOMG?|REDG?|UTMASTG|UTMAREDG)\b",
        Kind.SHARED_READ: r"LDSM?\b",
        Kind.BARRIER: r"BAR\.SYNC",
        Kind.MATRIX_DRAIN: r"WARPGROUP\.DEPBAR\.LE gsb0, 0x0$",
        Kind.MEMORY_DRAIN: r"DEPBAR\.LE SB0, 0x0\b",
        Kind.POLL: r"SYNCS\S*TRYWAIT|SYNCS\.PHASECHK|NANOSLEEP|ATOMG?\S*\.CAS",
        Kind.CONTROL: r"(BRA|NOP|YIELD|BSSY|BSYNC|WARPSYNC)\b",
        # ptxas pads with instructions under a predicate that is never true.
        Kind.PADDING: r"@!PT ",
    }
    OTHERWISE: ClassVar = {
        Kind.SHARED_WRITE: r"(STSM?|ATOMS|STAS|REDAS)\b",
        Kind.SHUFFLE: r"(SHFL|MOVM|REDUX|VOTEU?|MATCH)\b",
        # A warpgroup's matrix instruction with no destination only closes a batch.
        Kind.WAIT: (
            r"([HQIB]GMMA|WARPGROUP(SET)?|(LDG)?DEPBAR|BAR|SYNCS|ARRIVES|MEMBAR|FENCE|(CGA)?ERRBAR|UCGABAR_\w+"
            r"|CCTL[LT]?|UCCTL|UTMACCTL|UTMACMDFLUSH|ACQBULK|ENDCOLLECTIVE)\b"
        ),
        Kind.VECTOR: (
            r"([FD](ADD|MUL|SETP)|[FD]FMA|F(CHK|MNMX|SEL|SET|SWZADD|RND)|MUFU|H(ADD|FMA|MNMX|MUL|SET|SETP)2|VHMNMX"
            r"|I(ABS|ADD3?|DP|DP4A|MAD|MNMX|MUL|SCADD|SETP)|VI(ADD|ADDMNMX|MNMX3?)|VABSDIFF4?|LEA|P?LOP3?|SH[FLR]"
            r"|BMSK|BREV|FLO|POPC|[FI]2[FI]P?|MOV|PRMT|SEL|SGXT|PSETP|P2R|R2P)(32I|_32I)?\b"
        ),
        Kind.SCALAR: (
            r"(U(BMSK|BREV|CLEA|F2FP|FLO|IADD3|IMAD|ISETP|LEA|P?LOP3?|MOV|P2UR|POPC|PRMT|PSETP|R2UP|SEL|SGXT|SH[FLR])"
            r"|U?LDC|R2UR|S2UR|C?S2R)\b"
        ),
        Kind.SYSTEM: (
            r"(EXIT|PREEXIT|CALL|RET|BRXU?|JM[PX]U?|BREAK|BMOV|B2R|BPT|KILL|LEPC|RPCMOV|ELECT|QSPC|PMTRIG"
            r"|USETMAXREG|USETSHMSZ|UTMAPF|UBLK(CP|PF|RED))\b"
        ),
    }
    ROUNDS_TO: ClassVar = {
        # HADD2.F32 only widens, and a product of zeros is how ptxas loads a constant.
        "float16": r"F2F\S*\.F16\.F(32|64)|I2F\S*\.F16|H(ADD|MUL|FMA)2(?!\S*\.(F32|BF16)|\S* R\d+, -RZ, RZ)",
        "bfloat16": r"[FI]2F\S*\.BF16\b(?!\.E)|H(ADD|MUL|FMA)2\S*\.BF16",
        "float8_e4m3": r"F2F\S*\.E4M3\.B?F(16|32)",
        "float8_e5m2": r"F2F\S*\.E5M2\.B?F(16|32)",
    }
    MULTIPLIES: ClassVar = {
        "tf32": r"MMA\S*\.TF32",
        "float16": r"HG?MMA\.\w+\.F(16|32) R\d",
        "bfloat16": r"HG?MMA\S*\.BF16",
        "float8_e4m3": r"QG?MMA\S*\.E4M3",
        "float8_e5m2": r"QG?MMA\S*\.E5M2",
    }
    ADDS_ATOMICALLY: ClassVar = {"float16": r"(ATOM|RED)\S*\.F16", "bfloat16": r"(ATOM|RED)\S*\.BF16"}
    SHORT_SUMS = r"QGMMA\S* R\d|HG?MMA\.\w+\.F16\S* R\d"
    ROUGH_FUNCTIONS = r"MUFU\.TANH"

    def width(self, name: str) -> int | None:
        base, *modifiers = name.split(".")
        if base.startswith(("UTMA", "UBLK")):
            return None
        if base == "LDSM":
            return 4 * (int(modifiers[-1]) if modifiers[-1] in ("2", "4") else 1)
        return next((_WIDTHS[word] for word in modifiers if word in _WIDTHS), 4)

    def matrix_shape(self, name: str) -> tuple[int, ...]:
        shape = re.search(r"(\d+)x(\d+)x(\d+)", name) or re.search(r"\.(16|8)(8)(\d+)", name)
        return tuple(map(int, shape.groups())) if shape else (1, 1, 1)

    def warps_sharing(self, name: str) -> int:
        return WARPS_IN_A_WARPGROUP if "GMMA" in name else 1


SM90 = Target(
    name="sm90",
    backend="cuda",
    triton_arch=90,
    capability=(9, 0),
    cards=(Card("H100", {16: 989, 8: 1979}, 3350), Card("H200", {16: 989, 8: 1979}, 4800)),
    card="NVIDIA H100 80GB HBM3",
    processors=132,
    l2_bytes=50 * MIB,
    memory_bytes=80 * GIB,
    rotation_bytes=200 * MIB,
    warp_size=32,
    warps_per_simd=16,
    shared_bytes=227 * KIB,
    plain_shared_bytes=48 * KIB,
    reserved_shared_bytes=KIB,
    instructions=Hopper(),
)
ARCHITECTURES = (SM90,)
