"""A simulated history for the figures of scale. Its machine is marked as a stand-in."""

import random
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from msgspec.structs import replace

from flopwatch.core.files import digest
from flopwatch.core.schema import (
    POWER,
    RECORD_FORMAT,
    Baseline,
    Machine,
    PairedChange,
    Prediction,
    Record,
    Result,
    Signals,
    Status,
    Timing,
    TritonInfo,
)
from flopwatch.store.folder import new_record_id

MACHINE = Machine(name="simulated-MI355X", host="simulated", gpu="AMD Instinct MI355X", target="gfx950", stand_in=True)
STAGES = ("ttir", "ttgir", "llir", "amdgcn", "hsaco")
STALL_SHARES = {"global memory": 0.4, "barriers": 0.3, "LDS": 0.2, "vector instructions": 0.1}
# The chance, for one series on one night, that its code changes; and that new code has another speed, or is broken.
NEW_CODE, NEW_SPEED, BROKEN = 0.1, 0.02, 0.01
REASONS = {"wrong": "12 of 4,096 values are out of tolerance.", "failed": "The compiler crashed."}
CLOCK_MHZ, WATTS, TRIPS = 2100, 1000, 128


class Code(NamedTuple):
    hash: str
    seconds: float
    status: Status = "ok"


def nights(runs: int, series: int, seed: int = 0) -> Iterator[Record]:
    chance, start = random.Random(seed), datetime.now(UTC) - timedelta(days=runs)
    codes = [Code(digest(b"%d" % number), chance.uniform(1e-4, 1e-3)) for number in range(series)]
    for night in range(runs):
        commit, time = (digest(b"commit %d" % night) * 2)[:40], start + timedelta(days=night)
        results = []
        for number, old in enumerate(codes):
            if chance.random() < NEW_CODE:
                codes[number] = _next_code(old, chance)
            results.append(_result(number, commit, old, codes[number], chance))
        triton = TritonInfo(
            id=commit, name=commit, kind="commit", version="3.9.0", subject=f"Night {night}", date=time, depth=night
        )
        yield Record(
            format=RECORD_FORMAT,
            id=new_record_id(time),
            time=time,
            machine=MACHINE,
            tritons=(triton,),
            results=tuple(results),
        )


def _next_code(old: Code, chance: random.Random) -> Code:
    step = chance.choice([0.9, 0.97, 1.03, 1.1]) if chance.random() < NEW_SPEED else 1
    broken: Status = chance.choice(["wrong", "failed"])
    return Code(digest(old.hash.encode()), old.seconds * step, broken if chance.random() < BROKEN else "ok")


def _result(number: int, commit: str, old: Code, code: Code, chance: random.Random) -> Result:
    result = Result(
        case=f"gemm/family{number // 30}/v{number // 3 % 10}_step/{('fp16', 'bf16', 'fp8')[number % 3]}/4096x4096x8192",
        target="gfx950",
        triton=commit,
        status=code.status,
        reason=REASONS.get(code.status),
        flops=2e11,
        tensor_bytes=1 << 27,
    )
    if code.status == "failed":
        return result
    result = replace(
        result,
        checked="gpu",
        code_hash=code.hash,
        source_hash=digest(b"source %d" % number),
        check_hash=digest(b"check %d" % (number % 3)),
        artifact=code.hash,
        signals=Signals(
            registers=256,
            spills=0,
            shared_bytes=65536,
            loop_instructions=500 + int(code.hash[0], 16),
            loop_matrix_ops=128,
            loop_spill_ops=0,
            loop_full_waits=2,
            occupancy=8,
        ),
        stages=dict.fromkeys(STAGES, code.hash),
        metrics={"compile_seconds": round(chance.gauss(2, 0.1), 3)},
        predicted=_prediction(code.seconds),
    )
    if code.status == "wrong":
        return result
    drift, change = chance.gauss(1, 0.01), old.seconds / code.seconds - 1
    replay = PairedChange(
        triton=commit,
        code_hash=old.hash,
        paired_seconds=old.seconds * drift,
        change=change,
        interval=(change - 0.002, change + 0.002),
        timing=_timing(old.seconds * drift, drift) if old != code else None,
    )
    return replace(
        result,
        timing=_timing(code.seconds * drift, drift),
        baselines=(Baseline(name="torch", timing=_timing(2e-4 * chance.gauss(1, 0.01), drift)),),
        vs_last_run=replay if old.status == "ok" else None,
    )


def _timing(seconds: float, drift: float) -> Timing:
    return Timing(
        seconds=seconds,
        interval=(seconds * 0.995, seconds * 1.005),
        paired_seconds=seconds,
        noise=0.002 * drift,
        clock_mhz=CLOCK_MHZ / drift,
        watts=WATTS * drift,
        joules=WATTS * drift * seconds,
        throttling=(POWER,),
    )


def _prediction(seconds: float) -> Prediction:
    cycles, efficiency = round(seconds * CLOCK_MHZ * 1e6), round(8e-5 / (seconds + 8e-5), 4)
    stalled = cycles / TRIPS * (1 - efficiency)
    return Prediction(
        model="simulated",
        cycles=cycles,
        cycles_per_trip=round(cycles / TRIPS, 1),
        mfma_efficiency=efficiency,
        stalls={reason: round(share * stalled, 1) for reason, share in STALL_SHARES.items()},
        trips=TRIPS,
        kind="gemm",
    )
