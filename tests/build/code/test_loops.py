from hypothesis import given, settings
from hypothesis import strategies as st

from flopwatch.build.code import amdgcn, sass
from flopwatch.build.code.listing import ListedInstruction
from flopwatch.build.code.loops import hot_loop
from flopwatch.targets.amd import Cdna
from flopwatch.targets.instructions import Kind
from flopwatch.targets.nvidia import Hopper

MFMA = "v_mfma_f32_16x16x32_f16 a[0:3], v[0:3], v[4:7], a[0:3]"
BARE_MFMA = "v_mfma_f32_16x16x32_f16 a[x4], v[x4], v[x4], a[x4]"
HGMMA = "HGMMA.64x64x16.F32 R24, gdesc[UR8], R24"


def amd_loop(*lines):
    return hot_loop(list(amdgcn.read("\n".join(lines))), Cdna())


def sass_loop(*lines):
    text = "\n".join(line if line.endswith(":") else f"  /*0a10*/  {line} ;" for line in lines)
    return hot_loop(list(sass.read(text)), Hopper())


def test_the_inner_loop_wins_over_a_peeled_tail_with_more_matrix_work():
    inner = [".Lk:", MFMA, "s_cbranch_scc1 .Lk"]
    assert amd_loop(".Ltile:", "s_nop 0", *inner, *[MFMA] * 3, "s_cbranch_vccz .Ltile") == [BARE_MFMA, "s_cbranch_scc1"]


def test_matrix_work_counts_by_size_and_beats_length():
    copying = [".La:", *["v_mov_b32_e32 v0, v1"] * 50, "s_cbranch_scc1 .La"]
    small = [".Lb:", *["v_mfma_f32_4x4x4_16b_f16 a[0:3], v[0:1], v[2:3], a[0:3]"] * 3, "s_cbranch_scc1 .Lb"]
    assert amd_loop(*copying, *small, ".Lc:", MFMA, "s_cbranch_scc0 .Lc") == [BARE_MFMA, "s_cbranch_scc0"]


def test_a_jump_back_from_a_block_laid_out_of_line_is_no_loop():
    assert amd_loop("s_cbranch_execz .Lfar", ".Lback:", MFMA, "s_endpgm", ".Lfar:", "s_branch .Lback") is None


def test_a_rotated_loop_starts_at_its_header():
    lines = ["s_branch .Lhead", ".Llatch:", "s_barrier", ".Lhead:", MFMA, "s_cbranch_scc1 .Llatch", "s_endpgm"]
    assert amd_loop(*lines) == [BARE_MFMA, "s_cbranch_scc1", "s_barrier"]


def test_a_conditional_prefetch_belongs_to_the_trip():
    prefetch = ["s_cbranch_scc0 .Lskip", "buffer_load_dwordx4 v1, s[0:3], 0 offen offset:64 lds", ".Lskip:"]
    assert "buffer_load_dwordx4 v, s[x4], 0 offen lds" in amd_loop(".Lk:", *prefetch, MFMA, "s_cbranch_scc1 .Lk")


def test_an_epilogue_of_masked_stores_is_left_out_whole():
    masked = ["s_cbranch_execz .Lmasked", "global_store_dword v[0:1], v2, off", ".Lmasked:"]
    epilogue = ["s_cbranch_scc0 .Lnext", "scratch_load_dword v2, off, off", *masked, "s_waitcnt vmcnt(0)", ".Lnext:"]
    assert amd_loop(".Lk:", MFMA, *epilogue, "s_cbranch_scc1 .Lk") == [BARE_MFMA, "s_cbranch_scc0", "s_cbranch_scc1"]


def test_a_loop_closed_by_a_far_jump_is_found():
    far = ["s_getpc_b64 s[0:1]", ".Lpost_getpc0:", "s_add_u32 s0, s0, (.LBB0_1-.Lpost_getpc0)&4294967295"]
    loop = amd_loop(".LBB0_1:", MFMA, "s_cbranch_scc0 .Lend", *far, "s_setpc_b64 s[0:1]", ".Lend:", "s_endpgm")
    assert loop == [BARE_MFMA, "s_cbranch_scc0", "s_getpc_b64 s[x2]", "s_add_u32 s, s, label", "s_setpc_b64 s[x2]"]


def test_waiting_on_a_barrier_is_no_hot_loop():
    wait = [".L_w:", "SYNCS.PHASECHK.TRANS64.TRYWAIT P0, [UR6], R1", "@!P0 BRA `(.L_w)"]
    assert sass_loop(*wait, HGMMA, "EXIT", ".L_end:", "BRA `(.L_end)") is None
    assert (
        Hopper().count(sass_loop(".L_k:", "UMOV UR4, URZ", *wait, HGMMA, "@P1 BRA `(.L_k)"), Kind.MATRIX, Kind.POLL)
        == 2
    )


def test_a_specialised_warp_is_reached_through_its_jump_table():
    table = 'BRX R2 -0x40 (*"BRANCH_TARGETS .L_load,.L_math"*)'
    producer = [".L_load:", "UTMALDG.2D [UR8], [UR4]", "@P0 BRA `(.L_load)", "BRA `(.L_top)"]
    consumer = [".L_math:", HGMMA, "BRA.U !UP0, `(.L_math)", "BRA `(.L_top)"]
    assert sass_loop(".L_top:", table, *producer, *consumer) == ["HGMMA.64x64x16.F32 R, gdesc[UR], R", "BRA.U !UP"]


def test_a_subroutine_is_not_part_of_the_trip():
    lines = [".L_k:", HGMMA, "CALL.REL.NOINC `($divide)", "@P0 BRA `(.L_k)", "EXIT", "$divide:", "MUFU.RCP R0, R0"]
    assert len(sass_loop(*lines, "RET.REL.NODEC R2 `(kernel)")) == 3


@settings(max_examples=150, derandomize=True, deadline=None)
@given(st.lists(st.tuples(st.booleans(), st.none() | st.integers(0, 7), st.booleans()), max_size=8))
def test_in_any_graph_matrix_work_is_hot_exactly_when_it_can_repeat(steps):
    lines = [
        ListedInstruction(BARE_MFMA if matrix else "v_nop", (str(at),), () if target is None else (str(target),), falls)
        for at, (matrix, target, falls) in enumerate(steps)
    ]

    def reachable(start):
        found = {start}
        for _ in steps:
            found |= {to for at in found for to in successors(at)}
        return found

    def successors(at):
        _, target, falls = steps[at]
        return {to for to in (target, at + 1 if falls else None) if to is not None and to < len(steps)}

    live = reachable(0) if steps else ()
    repeats = any(steps[at][0] and at in reachable(to) for at in live for to in successors(at))
    assert (BARE_MFMA in (hot_loop(lines, Cdna()) or [])) == repeats
