"""How long things take in a compute unit, for the cycle model. Times are in cycles of the shader clock.

"The tutorial" is ROCm/gfx950-gluon-tutorials, and "the traces" are HipKittens' thread traces from an MI325X.
What is fitted was fitted on the part of the data that docs/evidence.md names.
"""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class UnitTiming:
    # A wave issues at most one instruction in this time (the CDNA ISA guides).
    issue: int = 4
    # An exponential, a reciprocal and their kin.
    transcendental: int
    # The operations of one SIMD in one cycle, by the type or the bits of an MFMA's inputs (the cards' data sheets).
    matrix_rates: dict[str, int]
    # An MFMA reads its registers for so long, and its SIMD issues no vector instruction and no access meanwhile.
    # A packed FP32 instruction waits for its end, and more (the tutorial's attention README).
    matrix_shadow: int = 8
    packed_delay: int = 12
    # The same shadow, for an MFMA of 16 cycles or fewer.
    short_shadow: int
    # Read off the traces: a jump; a barrier that all waves have reached; from a scalar instruction to a branch or
    # an access; from a vector instruction that writes a scalar register to a scalar one; a load of an argument.
    taken_branch: int = 20
    barrier: int = 8
    scalar_result: int = 8
    vector_result: int = 20
    scalar_latency: int = 200

    # LDS has banks of four bytes. On gfx950, writes see fewer than reads do (HipKittens' measurements).
    read_banks: int
    write_banks: int = 32
    # The lanes below 32 that a read of 16 bytes serves together (the tutorial's lds_throughput.md).
    wide_read_lanes: tuple[tuple[int, ...], ...]
    # Two SIMDs share a bus to LDS of so many bytes a cycle, and a queue in front of it (the same).
    lds_bus_bytes: int = 128
    lds_queue: int = 8
    # Each register of a write takes this long to send, as does its address (read off the traces).
    lds_send: int = 4
    # From an access's last cycle in the banks to its leaving that queue, and to the end of a wait for it.
    lds_hold: int
    lds_latency: int

    # The unit's L1 cache, its bytes a cycle, and the queue in front of it (the tutorial's tcp_bound_tile_model.md).
    l1_bytes: int = 32 * 1024
    l1_line: int = 128
    l1_rate: int = 64
    memory_queue: int = 12
    # From a request's turn in L1 to its data: if L1 has it (assumed); if a later cache does; and for a spill.
    l1_latency: int = 120
    memory_latency: int
    scratch_latency: int
    # If no cache has it. Worked out from the tutorial's memory-bound GEMM on 32 workgroups, as 0.61 microseconds.
    dram_latency: int = 1400

    # The card's boost clock and peak bandwidth (its data sheet), and the share of that which the same GEMM reaches.
    megahertz: int
    gb_per_second: int
    reachable_bandwidth: float = 0.8
    # From the end of one launch to the start of the next (assumed).
    launch_microseconds: float = 1.5

    @property
    def bytes_per_cycle(self) -> float:
        """Between the whole card and its memory."""
        return self.reachable_bandwidth * self.gb_per_second * 1000 / self.megahertz

    @property
    def launch_cycles(self) -> float:
        return self.launch_microseconds * self.megahertz

    def shadow_of(self, matrix_cycles: float) -> int:
        return self.matrix_shadow if matrix_cycles > 16 else self.short_shadow


CDNA4 = UnitTiming(
    # From the tutorial's READMEs of attention and MXFP4.
    transcendental=8,
    short_shadow=8,
    matrix_rates={"f64": 32, "f32": 64, "xf32": 256, "16": 1024, "8": 2048, "4": 4096},
    read_banks=64,
    wide_read_lanes=((*range(4), *range(12, 16), *range(20, 28)), (*range(4, 12), *range(16, 20), *range(28, 32))),
    # Fitted on the tutorial's kernels. Of those, only v6 waits much for scratch.
    lds_hold=44,
    lds_latency=56,
    memory_latency=720,
    scratch_latency=900,
    # MI355X.
    megahertz=2400,
    gb_per_second=8000,
)
CDNA3 = UnitTiming(
    # Read off the traces.
    transcendental=16,
    short_shadow=4,
    matrix_rates={"f64": 64, "f32": 64, "xf32": 256, "16": 512, "8": 1024},
    read_banks=32,
    wide_read_lanes=tuple((*range(a, a + 4), *range(b, b + 4)) for a, b in ((0, 20), (4, 16), (8, 28), (12, 24))),
    # Fitted on the traces.
    lds_hold=40,
    lds_latency=46,
    memory_latency=1150,
    scratch_latency=450,
    # MI300X.
    megahertz=2100,
    gb_per_second=5300,
)
