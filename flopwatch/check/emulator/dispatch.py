"""One launch: its arguments, each wave's initial registers (LLVM's AMDGPUUsage), and the turns that waves take."""

import math
import struct
import time
from collections.abc import Sequence

import numpy as np

from .decoding import decode
from .memory import Memory
from .operands import words
from .program import Program
from .wave import EXEC, LANE_IDS, LANES, POISON, WORD, Effect, Fault, Undecided, Wave

# A wave that spins on a value gives way after this many instructions.
TURN_INSTRUCTIONS = 20_000


class Dispatch:
    def __init__(
        self,
        program: Program,
        memory: Memory,
        grid: Sequence[int],
        threads: int,
        shared_bytes: int,
        arguments: Sequence[bytes],
    ) -> None:
        self.program = program
        self.memory = memory
        self.grid = tuple(grid)
        self.threads = threads
        self.lds_bytes = shared_bytes + program.metadata[".group_segment_fixed_size"]
        # Executed so far, by all waves.
        self.instructions = 0
        self._effects: list[Effect | None] = [None] * len(program.lines)
        self._user_registers = self._set_up(self._kernel_arguments(arguments, shared_bytes))

    @property
    def workgroups(self) -> int:
        return math.prod(self.grid)

    def run(self, workgroup: int, deadline: float = math.inf) -> None:
        """Runs the workgroup with this number to its end. Raises TimeoutError past the deadline."""
        position = [int(n) for n in np.unravel_index(workgroup, self.grid, order="F")]
        lds = _poisoned(self.lds_bytes, "LDS")
        waves = [self._wave(first, position, lds) for first in range(0, self.threads, LANES)]
        with np.errstate(all="ignore"):
            while waves := [wave for wave in waves if not wave.ended]:
                if time.monotonic() > deadline:
                    raise TimeoutError
                ready = [wave for wave in waves if not wave.at_barrier] or waves
                for wave in ready:
                    wave.at_barrier = False
                    self._take_turn(wave, position)

    def _take_turn(self, wave: Wave, position: list[int]) -> None:
        effects, index = self._effects, wave.pc
        try:
            for _ in range(TURN_INSTRUCTIONS):
                index = wave.pc
                if (effect := effects[index]) is None:
                    effect = effects[index] = decode(self.program, index)
                wave.pc += 1
                self.instructions += 1
                if effect(wave):
                    return
        except Fault as fault:
            raise Fault(f"{fault}, at `{self.program.lines[index]}` in workgroup {tuple(position)}.") from None
        except (LookupError, ValueError, TypeError, OverflowError) as error:
            # The emulator's own fault must never count against the kernel.
            line = self.program.lines[index] if 0 <= index < len(effects) else "a jump out of the code"
            raise Undecided(f"the emulator cannot run `{line}` ({error})") from error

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
        registers += words(bytes(segment[4 * first :].ljust(4 * count, b"\0")[: 4 * count]))
        return registers + [0] * (directives.get("user_sgpr_count", 0) - len(registers))

    def _constant(self, data: bytes | bytearray, name: str) -> tuple[int, int]:
        base = self.memory.map(np.frombuffer(bytearray(data), np.uint8), name).base
        return base & WORD, base >> 32

    def _wave(self, first_thread: int, position: list[int], lds: Memory) -> Wave:
        wave = Wave(self.memory, lds, _poisoned(LANES * self.program.scratch_bytes, "scratch memory"))
        enabled = (self.program.directives.get(f"system_sgpr_workgroup_id_{axis}") for axis in "xyz")
        initial = self._user_registers + [n for n, wanted in zip(position, enabled, strict=True) if wanted]
        wave.s[: len(initial)] = initial
        wave.s[EXEC : EXEC + 2] = WORD, WORD
        wave.v[0] = first_thread + LANE_IDS
        wave.pc = self.program.entry
        return wave


def _poisoned(size: int, name: str) -> Memory:
    memory = Memory()
    memory.map(np.full(size, POISON, np.uint8), name, base=0)
    return memory
