from pathlib import Path

import pytest

from flopwatch.check.rounding import Rounding, rounding_in

F16, BF16, E4M3 = (frozenset({name}) for name in ("float16", "bfloat16", "float8_e4m3"))


@pytest.mark.parametrize(
    ("assembly", "expected"),
    [
        ("v_cvt_pk_f16_f32 v0, v1, v2", Rounding(F16)),
        ("v_pk_fma_f16 v0, v1, v2, v3", Rounding(F16)),
        ("s_movk_i32 s8, 0x7fff\nv_cmp_o_f32_e32 vcc, v1, v1", Rounding(BF16)),
        ("v_cvt_scalef32_pk_fp8_f32 v0, v1, v2, 1.0", Rounding(E4M3)),
        ("v_mfma_f32_32x32x16_bf16 a[0:15], v[0:3], v[4:7], 0", Rounding(factors=BF16)),
        ("v_mfma_f32_32x32x4_xf32 a[0:15], v[0:1], v[4:5], 0", Rounding(factors=frozenset({"tf32"}))),
        ("buffer_atomic_pk_add_f16 v0, v1, s[0:3], 0 offen", Rounding(atomics=F16)),
        ("F2FP.BF16.F32.PACK_AB R4, R5, R4 ;", Rounding(BF16)),
        ("F2FP.SATFINITE.E4M3.F32.PACK_AB_MERGE_C R4, R5, R4, RZ ;", Rounding(E4M3)),
        ("HFMA2.MMA R4, R4, R4, R6 ;", Rounding(F16)),
        ("HGMMA.64x64x16.F32 R24, gdesc[UR4], R24 ;", Rounding(factors=F16)),
        ("HGMMA.64x64x16.F16 R24, gdesc[UR4], R24 ;", Rounding(factors=F16, short_sums=True)),
        ("QGMMA.64x64x32.F32.E4M3.E4M3 R24, gdesc[UR4], R24 ;", Rounding(factors=E4M3, short_sums=True)),
        ("ATOMG.E.ADD.BF16x8.RN.STRONG.GPU PT, RZ, desc[UR4][R2.64], R4 ;", Rounding(atomics=BF16)),
        ("MUFU.TANH R0, R0 ;", Rounding(rough_functions=True)),
    ],
)
def test_what_loses_precision_is_found(assembly, expected):
    assert rounding_in(assembly) == expected


@pytest.mark.parametrize(
    "assembly",
    [
        "v_cvt_f32_f16_e32 v0, v1",
        "v_cvt_scalef32_pk_f16_fp8 v0, v1, 1.0",
        "v_max_f16_e32 v0, v1, v2",
        "v_cmp_o_f32_e32 vcc, v1, v1\nv_and_b32_e32 v0, 0x7fffffff, v0",
        "HADD2.F32 R0, -RZ, R2.H0_H0 ;",
        "HFMA2.MMA R5, -RZ, RZ, 0, 2.384185791015625e-07 ;",
        "F2FP.F16.E4M3.UNPACK_B R0, R2 ;",
        "HGMMA.64x8x16.F16 RZ, gdesc[URZ], RZ, !UPT, gsb0 ;",
    ],
)
def test_widening_and_moving_lose_nothing(assembly):
    assert rounding_in(assembly) == Rounding()


def test_a_narrow_tensor_loosens_only_the_outputs_that_are_made_from_it(cpu, results_of):
    results = results_of(cpu, Path(__file__).parents[1] / "specimens/chained.py")
    assert {name: (result.status, result.checked) for name, result in results.items()} == {
        **dict.fromkeys(["from", "logits"], ("ok", "emulator")),
        **dict.fromkeys(["beside", "other logits"], ("wrong", "emulator")),
    }
    assert results["beside"].reason.startswith("Output 1")
