"""How many faults planted in the built-in kernels the emulator catches, and which survive."""

import re
import shutil
import tempfile
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

import typer
from msgspec import structs

from flopwatch.build.artifact import Problem
from flopwatch.build.builds import Build, Order
from flopwatch.build.recipe import Launch, Step, Tuned
from flopwatch.core import cache
from flopwatch.core.settings import Config
from flopwatch.core.text import markdown_table
from flopwatch.pipeline.executors.executor import Limits
from flopwatch.pipeline.executors.local import LocalExecutor
from flopwatch.suites.finding import built_in_suite
from flopwatch.suites.selection import Selection
from flopwatch.targets import TARGETS
from flopwatch.tritons import RELEASES, Provider

from .mutations import Mutation, mutations

LADDER = "gemm/intra_wave/a16w16"
# Each file, and a part of the name of the case that runs it.
FILES = {
    "gemm/portable/tiled.py": "v3_grouped/fp16/4096",
    **{f"{LADDER}/{name}.py": f"{name}/fp16/512x512x208" for name in ("v0_naive", "v1_buffer_load", "v2_async_copy")},
    **{f"{LADDER}/{name}.py": name for name in ("v3_lds", "v4_global_prefetch", "v5_local_prefetch")},
    **{f"{LADDER}/{name}.py": name for name in ("v6_loop_unroll", "v7_sliceN", "v8_sliceMN")},
    **{f"gemm/tiles/{name}.py": "v9_beyond_hotloop/fp16/4096x4096x8192" for name in ("launch", "streams", "product")},
    "gemm/inter_wave/a16w16.py": "inter_wave/a16w16/fp16/4096x4096x8192",
    "gemm/inter_wave/a4w4/v1_combineBsc.py": "v2_mfma32x32x64/mxfp4/4096x4096x32768",
    "gemm/gfx942/intra_wave.py": "gfx942/intra_wave",
    "gemm/split_k.py": "split_k",
    "gemm/moe.py": "moe/mxfp4",
    "attention/portable/flash.py": "flash/fp16/b4_h16_s4096_d64_causal",
    "attention/gqa.py": "gqa/fp16/b2_h32_g4_s4096_d128_causal",
    "attention/decode.py": "decode",
    "attention/backward.py": "backward/fp16/b2_h32_s2048_d128_causal",
    "attention/fmha/pipeline.py": "fmha_v3/bf16/b2_h2_s640",
    "rows/layernorm.py": "layernorm",
    "rows/rope.py": "rope",
}
# At the built-in shapes, these kernels' masks hide nothing.
RAGGED_CASES = """
from flopwatch import lazy
from .attention import problem as attention
from .gemm import problem as gemm

for name in ("v0_naive", "v1_buffer_load", "v2_async_copy"):
    launch, shape = lazy(f".gemm.intra_wave.a16w16.{name}:matmul"), gemm.Shape(512, 512, 208)
    CASES.append(gemm.gemm_case(f"intra_wave/a16w16/{name}", "fp16", shape, launch, targets=("gfx950",)))
launch, shape = lazy(".attention.fmha.v3:attention"), attention.Shape(2, 2, 640, 128)
CASES.append(attention.attention_case("fmha_v3", "bf16", shape, launch, small=shape, lse=True, targets=("gfx950",)))
"""


class Mutant(NamedTuple):
    kind: str
    place: str
    what: str
    original: Build
    make: Callable[[], Build]


def main(triton: str = RELEASES[-1], jobs: int = 2, only: str = "") -> None:
    """`only` is a pattern for the kind and place of the mutants to try."""
    executor = LocalExecutor(Limits(jobs))

    def fate(mutant: Mutant) -> str:
        build = mutant.make()
        if build.artifact.status != "ok":
            return "does not build"
        if build.same_as(mutant.original):
            return "same code"
        check = executor.check(build)
        found = "caught" if check.status == "wrong" else "survived" if check.checked else "unchecked"
        print(f"{found}: {mutant.place}: {mutant.what}. {(check.reason or '')[:90]}", flush=True)
        return found

    with tempfile.TemporaryDirectory() as folder:
        mutants = [m for m in _mutants(executor, triton, Path(folder)) if re.search(only, f"{m.kind} {m.place}")]
        fates = executor.pool.map(fate, mutants)
    executor.close()
    counts = Counter(zip((mutant.kind for mutant in mutants), fates, strict=True))
    columns, kinds = sorted(set(fates)), sorted({mutant.kind for mutant in mutants})
    print(markdown_table(["Fault", *columns], ([kind, *(str(counts[kind, c]) for c in columns)] for kind in kinds)))
    print(f"In all: {dict(Counter(fates))}. Not caught:")
    for mutant, found in zip(mutants, fates, strict=True):
        if found in ("survived", "unchecked"):
            print(f"  {mutant.place}: {mutant.what} ({found})")


def _mutants(executor: LocalExecutor, spec: str, folder: Path) -> Iterator[Mutant]:
    suite, triton, seen = _copy(built_in_suite(), folder), Provider().get(spec), set()
    with (suite / "__init__.py").open("a") as cases_file:
        cases_file.write(RAGGED_CASES)
    cases = executor.cases(Selection(suite), TARGETS["gfx950"], triton)
    for file, pattern in FILES.items():
        case = next(
            c for c in cases if pattern in c.name and c.name.startswith(LADDER if file.startswith(LADDER) else "")
        )
        order = Order(suite, case, TARGETS[case.targets[0]], triton, Config())
        original = executor.build(order)
        assert (check := executor.check(original)).status == "ok" and check.checked, (case.name, check)
        for mutation in mutations((suite / file).read_text()):
            make = partial(_from_source, executor, order, file, mutation, folder)
            yield Mutant(mutation.kind, f"{file}:{mutation.line}", mutation.what, original, make)
        # Triton puts back a barrier that the source lacks, so these are taken out of the machine code.
        if case.name not in seen:
            seen.add(case.name)
            for what, kept in (("every barrier", 0), ("every barrier but the first", 1)):
                yield Mutant(
                    "barrier", case.name, f"without {what}", original, partial(_without_barriers, original, kept)
                )


def _from_source(executor: LocalExecutor, order: Order, file: str, mutation: Mutation, folder: Path) -> Build:
    copy = _copy(order.suite, folder)
    (copy / file).write_text(mutation.source)
    return executor.build(order._replace(suite=copy))


def _copy(suite: Path, folder: Path) -> Path:
    copy = Path(tempfile.mkdtemp(dir=folder), "kernels")
    shutil.copytree(suite, copy, ignore=shutil.ignore_patterns("__pycache__"))
    return copy


def _without_barriers(build: Build, kept: int) -> Build:
    hashes = {}

    def edited(step: Step) -> Step:
        if isinstance(step, Tuned):
            return Tuned(tuple(structs.replace(each, steps=tuple(map(edited, each.steps))) for each in step.choices))
        if (
            not isinstance(step, Launch)
            or len(parts := cache.get_blob(step.binary.assembly).split(b"s_barrier")) <= kept + 1
        ):
            return step
        name = cache.put_blob(b"s_barrier".join(parts[: kept + 1]) + b"".join(parts[kept + 1 :]))
        hashes[name] = build.artifact.code[step.binary.machine_hash]
        return structs.replace(step, binary=structs.replace(step.binary, assembly=name, machine_hash=name))

    def problem(old: Problem | None) -> Problem | None:
        return old and structs.replace(
            old, recipe=structs.replace(old.recipe, steps=tuple(map(edited, old.recipe.steps)))
        )

    real, small = problem(build.artifact.problem), problem(build.artifact.small)
    return replace(
        build, artifact=structs.replace(build.artifact, problem=real, small=small, code=build.artifact.code | hashes)
    )


if __name__ == "__main__":
    typer.run(main)
