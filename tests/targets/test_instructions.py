from pathlib import Path

import pytest

from flopwatch.store.folder import Store
from flopwatch.targets import TARGETS
from flopwatch.targets.instructions import Kind

CDNA, HOPPER = TARGETS["gfx950"].instructions, TARGETS["sm90"].instructions


@pytest.mark.parametrize(
    ("text", "kind"),
    [
        ("s_waitcnt vmcnt(0) lgkmcnt(3)", Kind.MEMORY_DRAIN),
        ("s_waitcnt vmcnt(10) lgkmcnt(0)", Kind.SHARED_DRAIN),
        ("s_waitcnt vmcnt(10)", Kind.WAIT),
        ("global_load_lds_dwordx4 v[x2], off", Kind.ASYNC_COPY),
        ("v_accvgpr_read_b32 v, a", Kind.COPY),
        ("v_add_f32_dpp v, v, v row_shr:1", Kind.SHUFFLE),
        ("WARPGROUP.DEPBAR.LE gsb0, 0x0", Kind.MATRIX_DRAIN),
        ("WARPGROUP.DEPBAR.LE gsb0, 0x1", Kind.WAIT),
        ("DEPBAR.LE SB0, 0x0", Kind.MEMORY_DRAIN),
        ("@P LDG.E.128 R, desc[UR][R.64]", Kind.LOAD),
        ("LDGDEPBAR", Kind.WAIT),
        ("REDUX.MAX UR, R", Kind.SHUFFLE),
        ("@!PT LDS RZ, [RZ]", Kind.PADDING),
        ("HGMMA.64x8x16.F16 RZ, gdesc[URZ], RZ, !UPT, gsb0", Kind.WAIT),
        ("LDL.LU.64 R, [R]", Kind.SPILL),
    ],
)
def test_instructions_are_told_apart(text, kind):
    assert (CDNA if text[0].islower() else HOPPER).kinds(text) == {kind}


def test_shapes_and_widths_are_read_from_opcodes():
    assert CDNA.matrix_flops(["v_mfma_scale_f32_16x16x128_f8f6f4 a[x4]"]) == 2 * 16 * 16 * 128
    assert HOPPER.matrix_flops(["QGMMA.64x256x32.F32.E4M3.E4M3 R, gdesc[UR], R"]) == 2 * 16 * 256 * 32
    assert HOPPER.matrix_flops(["HMMA.16816.F32 R, R, R, R", "HMMA.1688.F32.TF32 R, R, R, R"]) == 2 * 16 * 8 * (16 + 8)
    assert CDNA.widths(["ds_read2st64_b64 v", "ds_read_b64_tr_b16 v", "ds_read_u16 v"], Kind.SHARED_READ) == [16, 8, 2]
    assert HOPPER.widths(["LDSM.16.MT88.4 R", "LDS.U8 R", "LDS R"], Kind.SHARED_READ) == [16, 1, 4]


def test_other_architectures_instructions_are_unknown_and_not_taken_for_similar_ones():
    rdna = ["v_wmma_f32_16x16x16_f16", "global_load_b128", "ds_load_b128", "s_wait_loadcnt", "s_barrier_signal"]
    blackwell = ["UTCHMMA", "LDTM.x16", "FFMA2"]
    assert CDNA.unknown(rdna) == tuple(sorted(rdna))
    assert HOPPER.unknown(blackwell) == tuple(sorted(blackwell))


def test_every_instruction_of_the_shipped_hot_loops_has_a_class():
    store = Store(Path(__file__).parents[2] / "results")
    loops = {(result.target, result.loop) for record in store.records() for result in record.results if result.loop}
    assert len(loops) > 100
    unknown = {
        name for target, loop in loops for name in TARGETS[target].instructions.unknown(store.loop(loop).splitlines())
    }
    assert unknown == set()
