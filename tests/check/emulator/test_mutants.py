"""Kernels with one fault each, made by editing the source or the assembly of sound ones."""

import re
import shutil
import time
from pathlib import Path

import pytest
import torch
from msgspec.structs import replace

from flopwatch.build.recipe import Launch
from flopwatch.check import emulated
from flopwatch.check.without_gpu import check_without_gpu
from flopwatch.core import cache
from flopwatch.suites.selection import Selection

ROOT = Path(__file__).parents[3]
V9 = "v9_beyond_hotloop/fp16/4096x4096x8192"
LARGE = """
import torch, triton, triton.language as tl
from flopwatch import Case

N = 1 << 24

@triton.jit
def double(x, out, n, WRITTEN: tl.constexpr, SHIFT: tl.constexpr):
    at = tl.program_id(0) * 1024 + tl.arange(0, 1024)
    tl.store(out + at, 2 * tl.load(x + at + SHIFT), (at % 1024 < WRITTEN) & (at < n))

def case(name, n=N, written=1024, shift=0, **fields):
    def launch(x):
        out = torch.empty_like(x)
        double[(triton.cdiv(len(x), 1024),)](x, out, len(x), written, shift)
        return out
    return Case(name, lambda device: torch.randn(n, device=device), launch, lambda x: 2 * x, **fields)

CASES = [
    case("sampled"),
    case("overrun", shift=16),
    case("gaps", n=N // 2, written=1008),
    case("same_code", small_inputs=lambda device: torch.randn(2048, device=device)),
    case("other_code", n=4096, small_inputs=lambda device: torch.randn(2049, device=device)),
]
"""


@pytest.mark.parametrize(
    ("file", "old", "new"),
    [
        ("intra_wave/a16w16/v8_sliceMN.py", "            wait_group(5)", "            wait_group(7)"),
        ("intra_wave/a16w16/v8_sliceMN.py", "range(0, steps - 2, 2)", "range(2, steps - 2, 2)"),
        ("intra_wave/a16w16/v8_sliceMN.py", "    store(c + HALF, N, top_right, STORE)\n", ""),
        ("tiles/order.py", "place // height * TILE", "place // height * TILE + TILE"),
    ],
    ids=["loose wait", "dropped steps", "unwritten quadrant", "out of bounds"],
)
def test_a_mutated_gluon_gemm_is_wrong(cpu, results_of, tmp_path, file, old, new):
    suite = shutil.copytree(ROOT / "kernels", tmp_path / "kernels", ignore=shutil.ignore_patterns("__pycache__"))
    source = suite / "gemm" / file
    assert old in source.read_text()
    source.write_text(source.read_text().replace(old, new))
    (result,) = results_of(cpu, suite, V9).values()
    assert (result.status, result.checked) == ("wrong", "emulator")


def test_a_large_problem_is_sampled_and_the_record_says_so(cpu, results_of, tmp_path):
    (tmp_path / "large.py").write_text(LARGE)
    results = results_of(cpu, tmp_path / "large.py")
    assert results["sampled"].status == "ok"
    assert re.fullmatch(r"[\d,]+ of 16,384 workgroups", results["sampled"].coverage)
    assert "It reads out of bounds" in results["overrun"].reason
    assert "in workgroup (16383, 0, 0)" in results["overrun"].reason
    assert (results["gaps"].status, results["gaps"].coverage) == ("wrong", "all 8,192 workgroups")
    assert results["same_code"].coverage == "all 2 workgroups, on the small inputs"
    assert results["other_code"].coverage == "all 4 workgroups"
    assert "small inputs give other machine code" in results["other_code"].reason


@pytest.fixture(scope="module")
def plain(cpu, installed):
    return cpu.build(Selection(ROOT / "tests/specimens/launchers.py", ("plain",), ("gfx950",)), [installed])[0]


def check_edited(build, pattern, replacement, seconds=60):
    def edited(launch):
        text, count = re.subn(pattern, replacement, cache.get_blob(launch.binary.assembly).decode())
        assert count
        return replace(launch, binary=replace(launch.binary, assembly=cache.put_blob(text.encode())))

    recipe, (x, y) = build.artifact.problem.recipe, (torch.randn(1000), torch.randn(1000))
    recipe = replace(recipe, steps=tuple(edited(step) if isinstance(step, Launch) else step for step in recipe.steps))

    def compare(outputs, masks):
        return None if torch.allclose(outputs[0], 2 * x + y, atol=1e-5) else "It differs."

    return emulated.check_emulated(recipe, (x, y), compare, time.monotonic() + seconds)


def test_a_load_arrives_only_when_a_wait_retires_it(plain):
    assert check_edited(plain, r"vmcnt\(0\)", "vmcnt(0)").status == "ok"
    assert check_edited(plain, r"vmcnt\(0\)", "vmcnt(1)").status == "wrong"


@pytest.mark.parametrize("line", ["v_frobnicate_b32 v0, v1", "v_mov_b32_e32 v0, v1 twist:3", "s_mov_b32 s0, ttmp4"])
def test_what_is_unknown_leaves_the_case_unchecked_and_is_named(plain, line):
    check = check_edited(plain, "s_endpgm", f"{line}\ns_endpgm")
    assert (check.status, check.checked) == ("ok", None)
    assert f"`{line}`" in check.reason


def test_past_its_time_a_case_is_unchecked(plain):
    check = check_edited(plain, "s_endpgm", "forever:\ns_branch forever", seconds=0.2)
    assert (check.status, check.checked) == ("ok", None)
    assert "ran out of time" in check.reason


def test_an_unchanged_binary_is_not_checked_twice(cpu, plain):
    first = check_without_gpu(cpu.executor.pool, plain, 60)
    assert first.checked == "emulator"
    assert check_without_gpu(None, plain, 60) == first
