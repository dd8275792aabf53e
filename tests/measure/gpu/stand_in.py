"""The stand-in's behaviour: kernels run in the emulator, on a simulated clock that counts their instructions.

Error codes are those of ROCm 7.2.4. Variables that start with STAND_IN_ stage faults, and these two the load:

STAND_IN_DRAW         JSON. The power that a kernel would draw at the full clock, as a multiple of the cap. The keys are
                      tried in this order: "NAME:WORKGROUPS", "NAME", "WORKGROUPS", "*".
STAND_IN_MOST_QUEUED  The GPU faults once more launches than this have not been waited for.
"""

import ctypes
import json
import math
import os
import random
import re
import struct
import traceback
from collections import namedtuple
from pathlib import Path

import numpy as np

from flopwatch.build.code import elf
from flopwatch.check.emulator import Dispatch, Fault, Memory, Program, Region, Route
from flopwatch.core import cache
from flopwatch.core.files import digest

INVALID, NO_DEVICE, NO_BINARY, NOT_FOUND, ILLEGAL_ADDRESS, UNKNOWN = 1, 100, 209, 500, 700, 999
INSTRUCTION_MS = 0.02
# What torch does on the host, between two events with no launch.
OTHER_WORK_MS = 4
JITTER = 0.001
USUAL_DRAW = 0.6
# The clock follows the draw with this time constant, and is set anew this often.
SETTLING_MS, CONTROL_MS = 50, 5

Event = namedtuple("Event", "ms queued")


class Chip:
    """Its clock is as fast as the recent draw allows. So kernels that take short turns share one clock."""

    def __init__(self):
        self.recent_draw = USUAL_DRAW
        # Energy is counted in milliseconds at the cap.
        self.ms, self.capped_ms, self.energy = 0.0, 0.0, 0.0

    @property
    def rate(self):
        return min(1, 1 / self.recent_draw)

    def work(self, full_clock_ms, draw):
        full_clock_ms /= float(os.environ.get("STAND_IN_SPEED", 1))
        steps = 1 if draw == self.recent_draw else math.ceil(full_clock_ms / CONTROL_MS)
        for _ in range(steps):
            ms = full_clock_ms / steps / self.rate
            self.ms += ms
            self.capped_ms += ms * (self.rate < 1)
            self.recent_draw = draw + (self.recent_draw - draw) * math.exp(-ms / SETTLING_MS)
        self.energy += full_clock_ms * draw


def draw_of(*keys):
    draws = json.loads(os.environ.get("STAND_IN_DRAW", "{}"))
    return next((draws[key] for key in (*keys, "*") if key in draws), USUAL_DRAW)


class Runtime:
    def __init__(self):
        self.images, self.programs, self.events, self.costs = {}, {}, {}, {}
        self.chip, self.last_event, self.timing, self.error, self.launches = Chip(), None, False, 0, 0
        self.queued, self.retired = 0, 0
        self.random = random.Random(0)

    def hipInit(self, *_):
        return NO_DEVICE if os.environ.get("STAND_IN_NO_DEVICE") else 0

    def hipDeviceGetPCIBusId(self, buffer, *_):
        address = os.environ.get("STAND_IN_ADDRESS", f"0000:{os.getppid():x}:00.0").encode() + b"\0"
        ctypes.memmove(buffer, address, len(address))

    def hipModuleLoadData(self, module, start, *_):
        table, entry_size, entries = struct.unpack_from("<Q10xHH", ctypes.string_at(start, 64), 40)
        image = ctypes.string_at(start, table + entry_size * entries)
        if b"gfx950" not in image:
            return NO_BINARY
        self.images[handle := int(digest(image)[:12], 16)] = image
        ctypes.c_uint64.from_address(module).value = handle
        return 0

    def hipModuleGetFunction(self, function, module, name, *_):
        if module not in self.programs:
            image = self.images[module]
            self.programs[module] = (
                Route(Program(assembly_of(image), image, kernel_name(image))),
                elf.argument_sizes(image),
            )
        ctypes.c_uint64.from_address(function).value = module
        return 0 if ctypes.string_at(name).decode() == self.programs[module][0].program.metadata[".name"] else NOT_FOUND

    def hipModuleUnload(self, module, *_):
        return 0 if module in self.images else INVALID

    def hipModuleLaunchKernel(self, function, gx, gy, gz, bx, by, bz, lds, stream, parameters, *_):
        if not gx * gy * gz or bx * by * bz > 1024 or lds > 160 << 10:
            return INVALID
        route, sizes = self.programs[function]
        pointers = (ctypes.c_void_p * len(sizes)).from_address(parameters)
        arguments = list(map(ctypes.string_at, pointers, sizes))
        if log := os.environ.get("STAND_IN_LOG"):
            with Path(log).open("a") as file:
                print(json.dumps([function, gx, gy, gz, bx, by, bz, lds, [a.hex() for a in arguments]]), file=file)
        name, workgroups = route.program.metadata[".name"], gx * gy * gz
        key = (function, gx, gy, gz, *(argument for argument in arguments if len(argument) < 8))
        # Nobody reads what a timed launch writes, so only its cost is needed.
        if not (self.timing and key in self.costs):
            self.costs[key] = self.emulate(Dispatch(route, host_memory(), (gx, gy, gz), bx, lds, arguments))
        elif name == os.environ.get("STAND_IN_FAULT_WHEN_TIMED"):
            self.launches += 1
            self.error = ILLEGAL_ADDRESS if self.launches > 10 else 0
        self.queued += 1
        if self.queued - self.retired > float(os.environ.get("STAND_IN_MOST_QUEUED", "inf")):
            self.error = ILLEGAL_ADDRESS
        draw = draw_of(f"{name}:{workgroups}", name, str(workgroups))
        self.chip.work(self.costs[key] * self.random.gauss(1, JITTER), draw)
        return 0

    hipModuleLaunchCooperativeKernel = hipModuleLaunchKernel

    def emulate(self, dispatch):
        try:
            for batch in dispatch.in_order():
                dispatch.run(batch)
        except Fault:
            self.error = ILLEGAL_ADDRESS
        return dispatch.tally.instructions * INSTRUCTION_MS

    def hipEventCreateWithFlags(self, event, *_):
        ctypes.c_uint64.from_address(event).value = len(self.events) + 1
        self.events[len(self.events) + 1] = None

    def hipEventRecord(self, event, *_):
        if self.last_event and self.last_event.ms == self.chip.ms:
            self.chip.work(OTHER_WORK_MS, draw_of())
        self.events[event] = self.last_event = Event(self.chip.ms, self.queued)
        self.timing = True

    def hipEventSynchronize(self, event, *_):
        if recorded := self.events[event]:
            self.retired = max(self.retired, recorded.queued)
            self.timing &= recorded is not self.last_event
        return self.error

    def hipStreamSynchronize(self, *_):
        self.retired, self.timing = self.queued, False
        return self.error

    def hipEventElapsedTime(self, milliseconds, start, stop, *_):
        ctypes.c_float.from_address(milliseconds).value = self.events[stop].ms - self.events[start].ms


def kernel_name(image):
    return elf.amd_metadata(elf.parse(image))["amdhsa.kernels"][0][".name"]


def assembly_of(image):
    """HIP is given no text, so it is looked for where Triton or flopwatch keeps it."""
    for path in Path(os.environ.get("TRITON_CACHE_DIR", "/nonexistent")).glob("*/*.hsaco"):
        if path.read_bytes() == image:
            return path.with_suffix(".amdgcn").read_text()
    mention = re.compile(rf'"image":"{digest(image)}","assembly":"(\w+)"'.encode())
    blobs = sorted(cache.root().glob("blobs/*/[!.]*"), key=lambda path: -path.stat().st_mtime)
    found = next(filter(None, (mention.search(path.read_bytes()) for path in blobs)))
    return cache.get_blob(found[1].decode()).decode()


def host_memory():
    memory, spans = Memory(), []
    for line in Path("/proc/self/maps").read_text().splitlines():
        span, permissions = line.split()[:2]
        start, end = (int(edge, 16) for edge in span.split("-"))
        if permissions.startswith("rw"):
            spans.append([spans.pop()[0] if spans and spans[-1][1] == start else start, end])
    for start, end in spans:
        data = np.frombuffer((ctypes.c_uint8 * (end - start)).from_address(start), np.uint8)
        memory.map(Region.of("the host", data), start)
    return memory


def install(runtime):
    @ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_char_p, ctypes.POINTER(ctypes.c_long * 12))
    def handler(name, arguments):
        try:
            return getattr(runtime, name.decode())(*arguments.contents) or 0
        except Exception:
            traceback.print_exc()
            return UNKNOWN

    library = ctypes.CDLL(os.environ["TRITON_LIBHIP_PATH"])
    ctypes.c_void_p.in_dll(library, "handler").value = ctypes.cast(handler, ctypes.c_void_p).value
    return handler


RUNTIME = Runtime()
HANDLER = install(RUNTIME)
