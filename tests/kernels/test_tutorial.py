"""The adapter, on a tree of our own with the layout and the signatures of AMD's tutorial."""

import os
import shutil
import subprocess
from functools import cache

import pytest

from flopwatch.core.settings import Config, Settings
from flopwatch.measure.goal import ForRecord
from flopwatch.suites.finding import built_in_suite, locate
from flopwatch.suites.selection import Selection
from flopwatch.tritons import Provider

OURS = "from flopwatch.kernels.gemm.{} import matmul as ours\nimport common\nassert common.KIND == 'gemm'\n"
# Like the tutorial's, it has K and its number of tiles in its code, and deals its tiles out over eight dies.
TILED = """
import triton, triton.language as tl
@triton.jit
def tiled(a, b, c, N, K: tl.constexpr, GRID_MN: tl.constexpr):
    tile = tl.program_id(0) % 8 * ((GRID_MN + 7) // 8) + tl.program_id(0) // 8
    rows = tile // (N // 256) * 256 + tl.arange(0, 256)[:, None]
    columns = tile % (N // 256) * 256 + tl.arange(0, 256)[None, :]
    acc, steps = tl.zeros((256, 256), tl.float32), tl.arange(0, 32)
    for k in range(0, K, 32):
        acc += tl.dot(tl.load(a + rows * K + k + steps[None, :]), tl.load(b + columns * K + k + steps[:, None]))
    tl.store(c + rows * N + columns, acc)
def matmul(a, b, c=None):
    c = a.new_empty(len(a), b.shape[1])
    tiles = c.numel() // 256**2
    tiled[(tiles,)](a, b, c, b.shape[1], len(b), GRID_MN=tiles, num_warps=8, num_stages=1)
    return c
"""
# For files that are only built.
FILLING = "import triton, triton.language as tl\n@triton.jit\ndef {kernel}(c): tl.store(c, {value})\n"
LAUNCHER = """
def matmul(a, b, c=None{parameter}):
    c = a.new_empty(len(a), b.shape[1])
    {kernel}[(1,)](c, {options})
    return c
"""
ATTENTION = """
import common, triton, triton.language as tl
from fmha_v4_parts import last_key
@triton.jit
def forward(v, o, stride_b, stride_h, stride_s, HQ: tl.constexpr, HK: tl.constexpr, CAUSAL: tl.constexpr, {batch}):
    at = tl.program_id(1) * stride_b + tl.program_id(0) * HK // HQ * stride_h + last_key(CAUSAL) * stride_s
    tl.store(o + tl.program_id(0), tl.load(v + at))
def run_gluon_attention(q, k, v, o, metadata, scale_on_q=True):
    assert isinstance(metadata, common.MetaData) and metadata.sm_scale == 128**-0.5
    assert all(x.is_contiguous() for x in (q, k, v, o))
    q, v = (x.transpose(1, 2) if metadata.layout == "bshd" else x for x in (q, v))
    assert metadata.max_seqlens_q == metadata.max_seqlens_k == q.shape[2]
    forward[q.shape[1], len(q)](v, o, *v.stride()[:3], HQ=q.shape[1], HK=v.shape[1], CAUSAL=metadata.causal, {given})
"""
UNUSED = "import triton\n@triton.jit\ndef unused(x): pass\n"
A16W16 = "kernels/gemm/intra_wave/a16w16"
TREE = {
    "kernels/gemm/utils/common.py": "KIND = 'gemm'",
    f"{A16W16}/bench.py": "raise SystemExit('It asks for the GPU as it is imported.')",
    f"{A16W16}/v1_buffer_load/matmul_kernel.py": OURS.format("intra_wave.a16w16.v1_buffer_load")
    + UNUSED
    + "def matmul(a, b, c=None): return ours(a, b)",
    f"{A16W16}/v3_lds/matmul_kernel.py": FILLING.format(kernel="v3_lds_padding", value=1)
    + FILLING.format(kernel="v3_lds_swizzling", value=2)
    + LAUNCHER.format(kernel="v3_lds_padding", parameter="", options=""),
    f"{A16W16}/v7_sliceN/matmul_kernel.py": """
from triton.experimental import gluon
from triton.experimental.gluon import language as gl
@gluon.jit
def pinned(c):
    gl.amd.cdna3.mfma(c, c, c, cd_regclass="a")
def matmul(a, b, c=None): pinned[(1,)](a)
""",
    f"{A16W16}/v8_sliceMN/matmul_kernel.py": "# Not cd_regclass.\ndef matmul(a, b, c=None): return misspelt",
    f"{A16W16}/v9_beyond_hotloop/matmul_kernel.py": FILLING.format(kernel="v9", value=1)
    + "import os\nassert 'TILE_MNK' not in os.environ"
    + LAUNCHER.format(kernel="v9", parameter=", schedule_hint='mfma-schedule'", options="schedule_hint=schedule_hint"),
    "kernels/gemm/inter_wave/a16w16/matmul_kernel.py": TILED,
    "kernels/gemm/intra_wave/a8w8/matmul_kernel.py": OURS.format("intra_wave.a8w8")
    + "def matmul(a, b, schedule_hint='mfma-schedule'):\n    assert schedule_hint == ''\n    return ours(a, b)",
    "kernels/gemm/inter_wave/a4w4/v2_mfma32x32x64/matmul_kernel.py": OURS.format("inter_wave.a4w4.v2_mfma32x32x64")
    + "def matmul(a, b, a_scales, b_scales, c=None): return ours(a, b, a_scales, b_scales)",
    "kernels/gemm/gfx942/inter_wave/matmul_kernel.py": OURS.format("gfx942.inter_wave")
    + "def matmul_kernel_only(a, b_t, c): c.copy_(ours(a, b_t.T))",
    "kernels/memory_bound/gemm/matmul_kernel.py": FILLING.format(kernel="skinny", value=1)
    + LAUNCHER.format(kernel="skinny", parameter=", num_stages=2", options=""),
    "kernels/attention/common.py": "class MetaData:\n    def __init__(self, sm_scale): self.sm_scale = sm_scale",
    "kernels/attention/fmha_v4_parts.py": "import triton\n@triton.jit\ndef last_key(causal): return 0 if causal else 7",
    "kernels/attention/fmha_v3.py": ATTENTION.format(batch="", given=""),
    "kernels/attention/fmha_v5.py": ATTENTION.format(batch="BATCH: tl.constexpr", given="BATCH=len(q)"),
    "kernels/conv/direct.py": UNUSED,
    "experiments/pinning/matmul_kernel.py": "def matmul(a, b): ...",
    "plugins/amdgcnas/amdgcnas_plugin.py": """
import warnings
def inspect_stages_hook(self=None, stages=None, options=None, language=None, capability=None):
    if stages:
        import amdgcnas_ext
        def rewritten(src, metadata):
            text = self.make_amdgcn(src, metadata, options)
            if "skinny" in text:
                warnings.warn("amdgcnas peephole skipped")
            return amdgcnas_ext.rewrite(text)
        stages["amdgcn"] = rewritten
    return "key", "hash"
""",
    "plugins/amdgcnas/amdgcnas_ext.py": "def rewrite(text): return text.replace('s_endpgm', 's_nop 7\\ns_endpgm', 1)",
}
SCHEDULER = """
def scheduled(src, metadata, options, plain=HIPBackend.make_amdgcn):
    text = plain(src, metadata, options)
    return text.replace("s_endpgm", "s_nop 1\\ns_endpgm", 1) if options.schedule_hint == "mfma-schedule" else text
HIPBackend.make_amdgcn = staticmethod(scheduled)
"""
V9, FMHA, OURS_QUICK = "v9_beyond_hotloop/fp16", "fmha_v3/fp16", "v3_lds/fp16"
NO_SCHEDULER = "This Triton has no schedule_hint='mfma-schedule', which came after 3.9.0."


@pytest.fixture(scope="module")
def checkout(tmp_path_factory):
    folder = tmp_path_factory.mktemp("checkout")
    for name, text in TREE.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return locate(folder)


@pytest.fixture(scope="module")
def build(cpu, installed, checkout):
    # Listed once, since each change of configuration costs a new worker.
    listed = cache(lambda suite: {case.name: case for case in cpu.cases(Selection(suite), installed)})

    def build(*patterns, configs=("base",), triton=installed, suite=checkout, target="gfx950"):
        configs = tuple(Settings().config(each) if isinstance(each, str) else each for each in configs)
        selection, cases = Selection(suite, patterns, (target,), configs), listed(suite)
        return cpu.build(selection, [triton], [cases[name] for name in selection.choose(list(cases))])

    return build


@pytest.fixture(scope="module")
def with_scheduler(installed, tmp_path_factory):
    """The installed Triton, in which the hint adds an instruction."""
    folder = tmp_path_factory.mktemp("with_scheduler")
    ignored = shutil.ignore_patterns("__pycache__", "bin", "include", "cupti*")
    shutil.copytree(installed.path / "triton", folder / "triton", copy_function=os.symlink, ignore=ignored)
    source = (compiler := folder / "triton/backends/amd/compiler.py").read_text()
    compiler.unlink()
    compiler.write_text(source + SCHEDULER)
    return Provider().get(str(folder))


def outcomes(builds):
    return [(each.artifact.status, each.artifact.reason) for each in builds]


def test_every_kernel_of_a_checkout_has_cases_or_is_named(cpu, installed, checkout, build):
    names = {case.name.removeprefix("tutorial/") for case in cpu.cases(Selection(checkout), installed)}
    problems = ("bf16/b32_h8_s8192", "fp16/b32_h8_s8192", "bf16/b32_h8_g4_s8192", "bf16/b32_h8_s1024")
    assert {name for name in names if name.startswith("attention")} == {
        f"attention/{kernel}/{problem}"
        for kernel, mask in (("fmha_v3", ""), ("fmha_v5", ""), ("fmha_v5", "_causal"))
        for problem in (*(f"{each}_d128{mask}" for each in problems), f"bf16/b32_h8_s8192_d128{mask}_bshd")
    }
    assert {each.case.name: each.artifact.status for each in build("left_out")} == {
        "tutorial/left_out/experiments/pinning/matmul_kernel.py": "unsupported",
        "tutorial/left_out/kernels/conv/direct.py": "unsupported",
        f"tutorial/left_out/{A16W16}/v1_buffer_load/matmul_kernel.py:unused": "unsupported",
    }


def test_every_signature_builds_with_small_inputs_on_the_same_code(build):
    builds = build("v1_buffer_load/fp16", "bf8", "mxfp4", "memory_bound", FMHA, "fmha_v3/bf16/b32_h8_g4", "d128_bshd")
    builds += build("gfx942/inter_wave/fp16", target="gfx942")
    assert {each.case.name: (each.artifact.status, bool(each.artifact.small)) for each in builds} == {
        f"tutorial/{name}": ("ok", "fmha_v5" not in name)
        for name in (
            "gemm/inter_wave/a4w4/v2_mfma32x32x64/mxfp4/4096x4096x32768",
            "gemm/intra_wave/a16w16/v1_buffer_load/fp16/4096x4096x8192",
            "gemm/intra_wave/a8w8/bf8/4096x4096x16384",
            "gemm/gfx942/inter_wave/fp16/4096x4864x4160",
            "gemm/memory_bound/fp16/32x65536x8192",
            "attention/fmha_v3/fp16/b32_h8_s8192_d128",
            "attention/fmha_v3/bf16/b32_h8_g4_s8192_d128",
            "attention/fmha_v3/bf16/b32_h8_s8192_d128_bshd",
            "attention/fmha_v5/bf16/b32_h8_s8192_d128_bshd",
        )
    }


@pytest.mark.parametrize("pair", [("v3_lds/fp16", "v3_lds_swizzled/fp16"), ("fmha_v5/fp16",)], ids=["lds", "mask"])
def test_the_variants_of_one_file_are_other_code(build, pair):
    first, second = build(*pair)
    assert first.artifact.code and first.artifact.code.keys().isdisjoint(second.artifact.code)
    assert second.artifact.status == "ok"


def test_a_kernel_with_its_number_of_tiles_in_its_code_is_checked_on_one(cpu, build):
    (result,) = cpu.evaluate(build("inter_wave/a16w16/fp16"), ForRecord()).results
    assert (result.status, result.checked) == ("ok", "emulator")
    assert result.coverage.startswith("values and races of all 1 workgroups, on the small inputs; addresses of")


def test_only_what_a_triton_lacks_makes_a_broken_build_unsupported(build):
    # Here Triton has the keyword, and the kernel's operands are at fault.
    (misused,) = build("v7_sliceN/fp16")
    pinned, misspelt = build("v7_sliceN/fp16", "v8_sliceMN/fp16", triton=Provider().get("3.8.0"))
    assert outcomes([pinned]) == [("unsupported", "It needs Triton 3.9.0 or later, for cd_regclass.")]
    assert misused.artifact.status == misspelt.artifact.status == "failed"


def test_the_headline_is_tracked_as_a_series_of_its_own_where_triton_has_it(build, with_scheduler):
    builds = build(V9, "v3_lds/fp16", configs=(), triton=with_scheduler)
    assert [each.config.name for each in builds] == ["base", "base", "mfma-schedule", "mfma-schedule+amdgcnas"]
    assert outcomes(builds) == [("ok", None)] * 4
    assert len({each.code_hash for each in builds}) == 4


def test_a_triton_without_the_scheduler_gives_no_point_of_its_series(build):
    note = f"The tutorial's headline configuration, mfma-schedule, is not tracked. {NO_SCHEDULER}"
    assert outcomes(build(V9, configs=())) == [("ok", note)]
    assert outcomes(build(V9, configs=["mfma-schedule"])) == [("unsupported", NO_SCHEDULER)]


def test_a_users_configuration_passes_its_hint_to_any_triton_and_cannot_change_the_kernel(build):
    own = Config("llir", {"FLOPWATCH_SCHEDULE_HINT": "mfma-schedule", "TILE_MNK": "128,128,64"})
    passed, refused = build(V9, "bf8", configs=[own])
    assert outcomes([passed]) == [("ok", "The configuration llir leaves the code unchanged.")]
    assert refused.artifact.status == "failed" and "AssertionError" in refused.artifact.reason


def test_our_own_kernels_take_the_hint(build, with_scheduler):
    ours = {"suite": built_in_suite(), "configs": ["mfma-schedule"]}
    ((status, reason),) = outcomes(build(OURS_QUICK, **ours))
    assert status == "unsupported" and reason.endswith(NO_SCHEDULER)
    assert outcomes(build(OURS_QUICK, triton=with_scheduler, **ours)) == [("ok", None)]


def test_amdgcnas_rewrites_the_code_and_never_passes_the_plain_code_off_as_its_own(build):
    rewritten, skipped = build(V9, "memory_bound", configs=["amdgcnas"])
    assert outcomes([rewritten]) == [("ok", None)]
    assert skipped.artifact.status == "failed" and "peephole skipped" in skipped.artifact.reason


def test_another_suite_borrows_amdgcnas_from_a_checkout(build, checkout):
    built_in = Settings().config("amdgcnas")
    borrowed = Config("borrowed", built_in.env | {"FLOPWATCH_TUTORIAL": str(checkout)}, built_in.plugins)
    missing, found = outcomes(build(OURS_QUICK, configs=[built_in, borrowed], suite=built_in_suite()))
    assert missing[0] == "unsupported" and "Name the checkout with --suite or FLOPWATCH_TUTORIAL" in missing[1]
    assert found == ("ok", None)


def test_the_llvm_pass_is_loaded_only_into_a_triton_that_it_fits(build, checkout):
    (folder := checkout / "plugins/llir_scheduler").mkdir()

    def outcome(source, readme=""):
        (folder / "README.md").write_text(readme)
        command = ["cc", "-shared", "-fPIC", "-xc", "-", "-o", folder / "libLlirSched.so"]
        subprocess.run(command, input=source, text=True, check=True)
        return outcomes(build(FMHA, configs=["llir-plugin"]))[0]

    status, reason = outcome("", "Build it against ~/.triton/llvm/llvm-0123abcd-*.")
    assert status == "unsupported" and "built for LLVM 0123abcd, and this Triton has" in reason
    status, reason = outcome("extern int hidden; int *use = &hidden;")
    assert status == "unsupported" and "undefined symbol: hidden" in reason and "TRITON_EXT_ENABLED" in reason
    status, reason = outcome("void abort(void); void llvmGetPassPluginInfo(void) { abort(); }")
    assert status == "failed" and "SIGABRT" in reason
