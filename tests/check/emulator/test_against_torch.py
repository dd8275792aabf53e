from pathlib import Path

import pytest

from flopwatch.tritons import Provider

SUITE = Path(__file__).parents[2] / "specimens/plain.py"
SOME = ("arithmetic/torch.b", "bitwise/torch.int8", "functions/torch.float32", "e4m3", "16x64", "atomic/torch.float16")


def faults(results):
    applied = [result for result in results.values() if result.status != "unsupported"]
    assert len(applied) >= 10
    return {result.case: result.reason for result in applied if (result.status, result.checked) != ("ok", "emulator")}


def test_plain_kernels_of_every_family_agree_with_torch(cpu, results_of):
    results = results_of(cpu, SUITE)
    assert faults(results) == {}
    assert any(result.signals.spills for result in results.values())


@pytest.mark.parametrize(("release", "target"), [("3.9.0", "gfx942"), ("3.6.0", "gfx950"), ("3.5.1", "gfx942")])
def test_so_do_those_of_other_releases_and_targets(cpu, results_of, release, target):
    assert faults(results_of(cpu, SUITE, *SOME, target=target, triton=Provider().get(release))) == {}
