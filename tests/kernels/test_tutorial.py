"""The adapter, on a tree of our own with the layout and the signatures of AMD's tutorial."""

from flopwatch.core.settings import Config
from flopwatch.suites.finding import locate
from flopwatch.suites.selection import Selection

OURS = "from flopwatch.kernels.gemm.{} import matmul as ours\nimport common\nassert common.KIND == 'gemm'\n"
TREE = {
    "gemm/utils/common.py": "KIND = 'gemm'",
    "gemm/intra_wave/a16w16/bench.py": "raise SystemExit('It asks for the GPU as it is imported.')",
    "gemm/intra_wave/a16w16/v1_buffer_load/matmul_kernel.py": OURS.format("intra_wave.a16w16.v1_buffer_load")
    + "def matmul(a, b, c=None): return ours(a, b)",
    "gemm/intra_wave/a8w8/matmul_kernel.py": OURS.format("intra_wave.a8w8")
    + "def matmul(a, b, schedule_hint='mfma-schedule'):\n    assert schedule_hint == ''\n    return ours(a, b)",
    "gemm/inter_wave/a4w4/v2_mfma32x32x64/matmul_kernel.py": OURS.format("inter_wave.a4w4.v2_mfma32x32x64")
    + "def matmul(a, b, a_scales, b_scales, c=None): return ours(a, b, a_scales, b_scales)",
    "gemm/gfx942/inter_wave/matmul_kernel.py": OURS.format("gfx942.inter_wave")
    + "import os\nassert 'GFX942_SWZ_VEC' not in os.environ\n"
    + "def matmul_kernel_only(a, b_t, c): c.copy_(ours(a, b_t.T))",
    "attention/common.py": "class MetaData:\n    def __init__(self, sm_scale): self.sm_scale = sm_scale",
    "attention/fmha_v3.py": """
import common
from flopwatch.kernels.attention.fmha.v3 import attention
def run_gluon_attention(q, k, v, o, metadata, scale_on_q=True):
    assert isinstance(metadata, common.MetaData) and metadata.layout == "bhsd"
    assert (metadata.max_seqlens_q, metadata.max_seqlens_k, metadata.sm_scale) == (8192, 8192, 128**-0.5)
    o.copy_(attention(q, k, v)[0])
""",
}


def test_every_kernel_of_the_layout_builds_and_one_checks(cpu, installed, results_of, tmp_path):
    for name, text in TREE.items():
        (tmp_path / "kernels" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "kernels" / name).write_text(text)
    config = Config("swizzled", {"GFX942_SWZ_VEC": 4})
    builds = cpu.build(
        Selection(locate(tmp_path), ("/fp16/4096x4096", "bf8", "mxfp4", "fmha"), ("gfx950",)), [installed]
    )
    builds += cpu.build(Selection(tmp_path, ("gfx942/inter_wave/fp16",), ("gfx942",), (config,)), [installed])
    assert {build.case.name: (build.artifact.status, bool(build.artifact.small)) for build in builds} == {
        f"tutorial/{name}": ("ok", True)
        for name in (
            "gemm/inter_wave/a4w4/v2_mfma32x32x64/mxfp4/4096x4096x32768",
            "gemm/intra_wave/a16w16/v1_buffer_load/fp16/4096x4096x8192",
            "gemm/intra_wave/a8w8/bf8/4096x4096x16384",
            "gemm/gfx942/inter_wave/fp16/4096x4864x4160",
            "attention/fmha_v3/bf16/b32_h8_s8192_d128",
        )
    }
    (result,) = results_of(cpu, tmp_path, "a8w8").values()
    assert (result.status, result.checked) == ("ok", "emulator")
