import re
from itertools import combinations
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from flopwatch.check.emulator import Dispatch, Fault, Memory, Program, Region, Route
from flopwatch.core.cache import get_blob

RACY = Path(__file__).parents[2] / "specimens/racy.py"
GROUPS, WAVES = 3, 3
# s[4:5] is a tensor, and s6 the wave's number in the whole grid.
PROLOGUE = f"""
.amdhsa_user_sgpr_count 2
.amdhsa_user_sgpr_kernarg_segment_ptr 1
.amdhsa_system_sgpr_workgroup_id_x 1
start:
s_load_dwordx2 s[4:5], s[0:1], 0x0
v_readfirstlane_b32 s6, v0
s_lshr_b32 s6, s6, 6
s_mul_i32 s2, s2, {WAVES}
s_add_i32 s6, s6, s2
v_mov_b32_e32 v1, 0
s_waitcnt lgkmcnt(0)
"""
INSTRUCTIONS = {
    ("global", False): "global_load_dword v3, v1, s[4:5] offset:{}",
    ("global", True): "global_store_dword v1, v2, s[4:5] offset:{}",
    ("lds", False): "ds_read_b32 v3, v1 offset:{}",
    ("lds", True): "ds_write_b32 v1, v2 offset:{}",
}
BARRIER = None
ACCESSES = st.tuples(
    st.sampled_from(["global", "lds"]), st.booleans(), st.integers(0, GROUPS * WAVES - 1), st.integers(0, 1)
)


@pytest.fixture(scope="module")
def results(cpu, results_of):
    return results_of(cpu, RACY)


def test_races_are_wrong_and_what_is_ordered_is_not(results):
    expected = {name: ("wrong" if name.startswith("bad/") else "ok", "emulator") for name in results}
    assert {name: (result.status, result.checked) for name, result in results.items()} == expected
    assert all(result.reason.startswith("It has a race") for result in results.values() if result.status == "wrong")


def test_a_race_names_both_instructions_with_their_source_lines(results):
    reason = results["bad/read_without_barrier"].reason
    found = re.findall(r"`buffer_(store|load)_dword [^`]*` \(racy.py:(\d+)\)", reason)
    lines = [(verb, RACY.read_text().splitlines()[int(line) - 1].strip()[:16]) for verb, line in found]
    assert lines == [("store", "tl.store(spare +"), ("load", "tl.store(out + a")]
    assert "check_races=False" in reason


def test_a_case_that_opts_out_says_so(results):
    assert "races were not checked" in results["good/opted_out"].coverage
    assert "values and races of all 8 workgroups" in results["good/lock"].coverage


@pytest.mark.parametrize(
    ("name", "pattern", "replacement", "complaint"),
    [
        ("good/lds", r"(?s)(ds_read.*?)s_barrier", r"\1", r"`ds_read_b32.*`buffer_load_dword [^`]* lds`"),
        ("good/lds", r"(?s)(ds_read.*?)(s_waitcnt lgkmcnt\(0\))(.*?lds\n)", r"\1\3\2\n", "the first is not waited for"),
        (
            "good/lock",
            r"(?s)(buffer_store_dword)(.*?atomic_swap)",
            lambda m: m[1] + m[2].replace("s_barrier", ""),
            "no atomic or lock",
        ),
    ],
    ids=["slot refilled with no barrier", "slot refilled while a read is in flight", "lock released early"],
)
def test_what_the_compiler_must_put_in_is_missed_when_it_is_taken_out(
    built, check_edited, name, pattern, replacement, complaint
):
    check = check_edited(built("racy.py", name), pattern, replacement)
    assert check.status == "wrong"
    assert re.search(complaint, check.reason)


def has_race(steps):
    """By the definition: two waves, one place, a write, and no barrier of theirs between."""
    accesses = [(steps[:at].count(BARRIER), *step) for at, step in enumerate(steps) if step]
    for (phase, space, writes, wave, cell), (later, *other) in combinations(accesses, 2):
        together = wave // WAVES == other[2] // WAVES
        conflict = (space, cell) == (other[0], other[3]) and (writes or other[1]) and wave != other[2]
        if conflict and (phase == later if together else space == "global"):
            return True
    return False


def assembly(steps):
    lines = [PROLOGUE]
    for number, step in enumerate(steps):
        if step is BARRIER:
            lines.append("s_barrier")
        else:
            space, writes, wave, cell = step
            lines += [f"s_cmp_lg_u32 s6, {wave}", f"s_cbranch_scc1 after{number}", f"v_mov_b32_e32 v2, {number + 1}"]
            lines += [INSTRUCTIONS[space, writes].format(4 * cell), f"after{number}:"]
    return "\n".join([*lines, "s_endpgm"])


@settings(max_examples=300)
@given(
    st.lists(ACCESSES | st.just(BARRIER), min_size=2, max_size=7),
    st.permutations(range(GROUPS)),
    st.integers(1, GROUPS),
)
def test_a_race_is_found_exactly_when_there_is_one_in_any_order_of_workgroups(built, steps, order, batches):
    image = get_blob(next(built("launchers.py", "plain").artifact.problem.recipe.launches()).binary.image)
    memory = Memory()
    tensor = memory.map(Region.of("x", np.zeros(8, np.uint8), is_tensor=True)).base.to_bytes(8, "little")
    route, arguments = Route(Program(assembly(steps), image, "start")), [tensor] * 3 + [bytes(4)] * 2 + [bytes(8)] * 2
    dispatch = Dispatch(route, memory, (GROUPS, 1, 1), 64 * WAVES, 8, arguments, check_races=True)
    try:
        for batch in np.array_split(order, batches):
            dispatch.run(batch)
        found = dispatch.races.racing_reads.first
    except Fault as fault:
        found = fault
    assert ("It has a race" in str(found)) == has_race(steps)
