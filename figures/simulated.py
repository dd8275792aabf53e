"""A simulated history for the figures and tests of scale. Its machine is marked as a stand-in."""

import random
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta

from flopwatch.core.files import digest
from flopwatch.core.schema import (
    RECORD_FORMAT,
    Baseline,
    Machine,
    PairedChange,
    Record,
    Result,
    Signals,
    Timing,
    TritonInfo,
)
from flopwatch.store.folder import new_record_id

MACHINE = Machine(name="simulated-MI355X", host="simulated", gpu="AMD Instinct MI355X", target="gfx950", stand_in=True)
STAGES = ("ttir", "ttgir", "llir", "amdgcn", "hsaco")
# The chances, for one series on one night, that its code changes, and that its speed changes with it.
NEW_CODE, NEW_SPEED = 0.1, 0.02


def nights(runs: int, series: int, seed: int = 0) -> Iterator[Record]:
    chance, start = random.Random(seed), datetime.now(UTC) - timedelta(days=runs)
    state = [(chance.uniform(1e-4, 1e-3), digest(b"%d" % number)) for number in range(series)]
    for night in range(runs):
        commit, time = (digest(b"commit %d" % night) * 2)[:40], start + timedelta(days=night)
        results = []
        for number, (seconds, code) in enumerate(state):
            if chance.random() < NEW_CODE:
                step = chance.choice([0.9, 0.97, 1.03, 1.1]) if chance.random() < NEW_SPEED else 1
                state[number] = seconds * step, digest(f"{code} {night}".encode())
            change = seconds / state[number][0] - 1
            replay = PairedChange(
                triton=commit,
                code_hash=code,
                paired_seconds=seconds,
                change=change,
                interval=(change - 0.002, change + 0.002),
            )
            results.append(_result(number, commit, state[number][0] * chance.gauss(1, 0.01), state[number][1], replay))
        triton = TritonInfo(
            id=commit, name=commit, kind="commit", version="3.9.0", subject=f"Night {night}", depth=night
        )
        yield Record(
            format=RECORD_FORMAT,
            id=new_record_id(time),
            time=time,
            machine=MACHINE,
            tritons=(triton,),
            results=tuple(results),
        )


def _result(number: int, commit: str, seconds: float, code: str, replay: PairedChange) -> Result:
    timing = Timing(
        seconds=seconds,
        interval=(seconds * 0.98, seconds * 1.02),
        paired_seconds=seconds,
        noise=0.002,
        clock_mhz=2100,
        watts=1000,
    )
    return Result(
        case=f"gemm/family{number // 30}/v{number // 3 % 10}/{('fp16', 'bf16', 'fp8')[number % 3]}/4096x4096x8192",
        target="gfx950",
        triton=commit,
        status="ok",
        checked="gpu",
        flops=2e11,
        tensor_bytes=1 << 27,
        code_hash=code,
        source_hash=digest(b"source %d" % number),
        check_hash=digest(b"check %d" % (number % 3)),
        artifact=code,
        signals=Signals(registers=256, spills=0, shared_bytes=65536, loop_instructions=500, loop_matrix_ops=128),
        stages=dict.fromkeys(STAGES, code),
        timing=timing,
        baselines=(Baseline(name="torch", timing=Timing(seconds=2e-4, paired_seconds=2e-4)),),
        vs_last_run=replay,
    )
