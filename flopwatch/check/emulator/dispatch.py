"""One launch: its arguments, each wave's initial registers (LLVM's AMDGPUUsage), and its workgroups in batches."""

import math
import struct
from collections.abc import Callable, Iterator, Sequence
from itertools import compress, product
from typing import Any

import numpy as np

from .memory import Memory, Partitioned, Region
from .races import RaceDetector
from .routes import Route
from .scheduler import Scheduler, Tally
from .skipping import LoopSkipper
from .waves import EXEC, LANE_IDS, LANES, WORD, Array, Fault, State, Waves

# A batch is large enough that Python's time hardly counts, and small enough for a CPU's cache and memory.
BATCH_WAVES = 1024
BATCH_BYTES = 256 << 20
# LDS takes about this many times its size, with what the race detector keeps about it.
LDS_OVERHEAD = 12


class Dispatch:
    def __init__(
        self,
        route: Route,
        memory: Memory,
        grid: Sequence[int],
        threads: int,
        shared_bytes: int,
        arguments: Sequence[bytes],
        check_races: bool = False,
        skipper: LoopSkipper | None = None,
    ) -> None:
        self.route, self.program, self.memory = route, route.program, memory
        self.grid, self.threads, self.waves_per_group = tuple(grid), threads, math.ceil(threads / LANES)
        self.workgroups = math.prod(grid)
        self.lds_bytes = shared_bytes + self.program.metadata[".group_segment_fixed_size"]
        self.tally = Tally()
        # The workgroups that have run to their end, batch by batch.
        self.finished: list[Array] = []
        self.races = RaceDetector(route, self.position_of) if check_races else None
        self._scheduler = Scheduler(route, self.tally, skipper)
        self._user_registers = self._set_up(self._kernel_arguments(arguments, shared_bytes))

    @property
    def batch_size(self) -> int:
        """In workgroups. Those that can wait for each other run as many at once as the GPU has processors."""
        wave_bytes = LANES * (4 * len(self.route.used_registers) + self.program.scratch_bytes)
        group_bytes = self.waves_per_group * wave_bytes + self.lds_bytes * (LDS_OVERHEAD if self.races else 1)
        size = max(min(BATCH_WAVES // self.waves_per_group, BATCH_BYTES // max(group_bytes, 1)), 1)
        return max(size, self.program.target.processors) if self.route.polls else size

    @property
    def done(self) -> int:
        return sum(map(len, self.finished))

    def in_order(self) -> Iterator[Array]:
        """Every workgroup, in batches."""
        size = self.batch_size
        return (np.arange(start, min(start + size, self.workgroups)) for start in range(0, self.workgroups, size))

    def edges(self) -> Array:
        """The workgroups at the corners of the grid."""
        corners = np.array(list(product(*({0, size - 1} for size in self.grid)))).T
        return np.unique(np.ravel_multi_index(tuple(corners), self.grid, order="F"))

    def position_of(self, workgroup: int) -> tuple[int, ...]:
        return tuple(int(n) for n in np.unravel_index(workgroup, self.grid, order="F"))

    def run(self, workgroups: Array, is_late: Callable[[], bool] = bool) -> None:
        """Runs the workgroups with these numbers to their end, side by side."""
        waves = self._waves(workgroups)
        if self.races:
            waves.races = self.races
            self.races.begin(waves)
        try:
            self._scheduler.run(waves, is_late)
        except Fault as fault:
            if fault.row is None:
                raise
            position = self.position_of(workgroups[waves.places[fault.row]])
            raise Fault(f"{fault}, at {self.program.describe(waves.pc)} in workgroup {position}.", None) from None
        finally:
            self.finished.append(
                workgroups[(waves.states == State.ENDED).reshape(self.waves_per_group, -1).all(axis=0)]
            )

    def _kernel_arguments(self, arguments: Sequence[bytes], shared_bytes: int) -> bytearray:
        hidden = {"hidden_grid_dims": 3, "hidden_dynamic_lds_size": shared_bytes}
        for axis, count, size in zip("xyz", self.grid, (self.threads, 1, 1), strict=True):
            hidden |= {f"hidden_block_count_{axis}": count, f"hidden_group_size_{axis}": size}
        segment, given = bytearray(self.program.metadata[".kernarg_segment_size"]), iter(arguments)
        for argument in self.program.metadata.get(".args", []):
            kind, offset, size = (argument[key] for key in (".value_kind", ".offset", ".size"))
            is_hidden = kind.startswith("hidden_")
            segment[offset : offset + size] = hidden.get(kind, 0).to_bytes(size, "little") if is_hidden else next(given)
        return segment

    def _set_up(self, segment: bytearray) -> list[int]:
        directives = self.program.directives
        sizes = (self.grid[0] * self.threads, *self.grid[1:])
        packet = struct.pack("<5H2x5I", 0, 3, self.threads, 1, 1, *sizes, self.program.scratch_bytes, self.lds_bytes)
        offered = {
            "dispatch_ptr": self._constant(packet.ljust(64, b"\0"), "the dispatch packet"),
            "queue_ptr": (0, 0),
            "kernarg_segment_ptr": self._constant(segment + bytes(64), "the kernel's arguments"),
            "dispatch_id": (0, 0),
            "private_segment_size": (self.program.scratch_bytes,),
        }
        registers = [word for name, value in offered.items() if directives.get(f"user_sgpr_{name}") for word in value]
        first, count = (directives.get(f"user_sgpr_kernarg_preload_{field}", 0) for field in ("offset", "length"))
        registers += struct.unpack_from(f"<{count}I", segment + bytes(4 * count), 4 * first)
        return registers + [0] * (directives.get("user_sgpr_count", 0) - len(registers))

    def _constant(self, data: bytes | bytearray, name: str) -> tuple[int, int]:
        base = self.memory.map(Region.of(name, np.frombuffer(bytearray(data), np.uint8))).base
        return base & WORD, base >> 32

    def _waves(self, workgroups: Array) -> Waves:
        waves = Waves(workgroups, self.waves_per_group, self.route.used_registers)
        waves.memory = self.memory
        waves.lds = Partitioned("LDS", len(workgroups), self.lds_bytes, lambda running: running.places[:, None])
        waves.scratch = Partitioned(
            "scratch memory",
            waves.total * LANES,
            self.program.scratch_bytes,
            lambda running: running.numbers[:, None] * LANES + LANE_IDS,
        )
        positions = np.unravel_index(workgroups[waves.places], self.grid, order="F")
        enabled = (self.program.directives.get(f"system_sgpr_workgroup_id_{axis}") for axis in "xyz")
        initial: list[Any] = [*self._user_registers, *compress(positions, enabled)]
        for number, values in enumerate(initial):
            waves.s[number] = values
        waves.set_scalars(EXEC, 2, np.array([-1]))
        waves.v[0] = waves.numbers[:, None] // len(workgroups) * LANES + LANE_IDS
        return waves
