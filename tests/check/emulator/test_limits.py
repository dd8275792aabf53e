"""What the emulator says when it cannot do everything."""

import re

import pytest

from flopwatch.check.without_gpu import check_without_gpu

# Seconds in which the slowest machine finishes all of a tiny case that can finish.
AMPLE = 8


@pytest.fixture
def check(cpu, built):
    return lambda name, seconds=60: check_without_gpu(cpu.executor.pool, built("budgeted.py", name), seconds, 60)


@pytest.fixture
def plain(built):
    return built("launchers.py", "plain")


def test_with_little_time_values_are_sampled_and_the_sample_has_the_edges_and_what_nothing_writes(check):
    checks = [check(name, 6) for name in ("sampled", "last_is_wrong", "half_of_zeros")]
    assert [each.status for each in checks] == ["ok", "wrong", "wrong"]
    assert all(
        re.match(r"values and races of \d+ of 2,048 .*; addresses of all 2,048", each.coverage) for each in checks
    )


def test_a_check_of_its_own_is_not_believed_on_a_sample(check):
    assert (check("own_check", 6).status, check("own_check").checked) == ("ok", "emulator")


def test_a_time_out_keeps_what_was_found(check):
    found = check("wrong_then_stuck", AMPLE)
    assert found.status == "wrong"
    assert found.coverage.startswith("values and races of 7 of 8 workgroups")


def test_the_reference_is_not_counted_against_the_budget(check):
    assert check("slow_reference", AMPLE).checked == "emulator"


def test_a_wrong_autotune_configuration_is_named_and_those_left_out_are_counted(check):
    wrong, stuck = check("second_is_wrong"), check("second_is_stuck", AMPLE)
    assert (wrong.status, wrong.picks) == ("wrong", (1,))
    assert wrong.reason.startswith("With the autotune configuration BLOCK=512, FACTOR=3")
    assert (stuck.status, stuck.checked, stuck.unchecked_configs) == ("ok", "emulator", 1)
    assert "2 of 3 autotune configurations" in stuck.coverage


def test_a_launcher_with_no_kernel_is_not_called_checked(check):
    assert (check("no_kernel").status, check("no_kernel").checked) == ("ok", None)


def test_a_loads_data_may_be_used_only_after_a_wait_retires_it(plain, check_edited):
    assert check_edited(plain, r"vmcnt\(0\)", "vmcnt(0)").status == "ok"
    assert "with no wait for the load that fills it" in check_edited(plain, r"vmcnt\(0\)", "vmcnt(1)").reason


@pytest.mark.parametrize("line", ["v_frobnicate_b32 v0, v1", "v_mov_b32_e32 v0, v1 twist:3", "s_mov_b32 s0, ttmp4"])
def test_what_is_unknown_leaves_the_case_unchecked_and_is_named(plain, check_edited, line):
    check = check_edited(plain, "s_endpgm", f"{line}\ns_endpgm")
    assert (check.status, check.checked) == ("ok", None)
    assert f"does not know the instruction `{line}`" in check.reason


def test_the_emulators_own_failure_is_not_called_an_unknown_instruction(plain, check_edited):
    check = check_edited(plain, "s_endpgm", "s_add_u32 s0, s0\ns_endpgm")
    assert (check.status, check.checked) == ("ok", None)
    assert "the emulator failed on `s_add_u32 s0, s0` (TypeError" in check.reason


def test_past_its_time_a_case_is_unchecked_with_the_remedies_that_it_has_not_tried(plain, built, check_edited):
    checks = [
        check_edited(b, "s_endpgm", "forever:\ns_branch forever", 0.3)
        for b in (plain, built("large.py", "good/other_code"))
    ]
    assert [(check.status, check.checked) for check in checks] == [("ok", None)] * 2
    assert all("ran out of time" in check.reason for check in checks)
    assert ["small_inputs" in check.reason for check in checks] == [True, False]


def test_an_unchanged_binary_is_not_checked_twice(cpu, plain):
    first = check_without_gpu(cpu.executor.pool, plain, 60, 60)
    assert first.checked == "emulator"
    assert check_without_gpu(None, plain, 60, 60) == first


@pytest.mark.parametrize(("offset", "scalar", "status"), [(-1, 0, "ok"), (-17, 16, "ok"), (-16, 0, "wrong")])
def test_a_lane_may_be_masked_by_an_offset_of_all_ones(plain, check_edited, offset, scalar, status):
    stray = f"v_mov_b32_e32 v0, {offset}\nbuffer_store_dword v0, v0, s[0:3], {scalar} offen"
    descriptor = "s_mov_b64 s[0:1], 0\ns_mov_b32 s2, 0x7ffffffe\ns_mov_b32 s3, 0x27000"
    assert check_edited(plain, "s_endpgm", f"{descriptor}\n{stray}\ns_endpgm").status == status
