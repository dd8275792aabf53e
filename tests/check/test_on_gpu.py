"""The order and the budget of a check on the GPU. tests/pipeline runs it on real binaries."""

from itertools import count

import torch

from flopwatch import Case
from flopwatch.build.artifact import Artifact, Problem
from flopwatch.build.recipe import Choice, Recipe, Tuned, View
from flopwatch.check import on_gpu
from flopwatch.check.expectation import Expectation
from flopwatch.check.on_gpu import GpuCheck, Ran

X = torch.arange(8.0)
STEPS = tuple(Tuned(tuple(Choice(f"{name}={value}", ()) for value in range(3))) for name in "AB")


def checker(output):
    expectation = Expectation(Case("any", print, print, torch.clone), lambda: [X.clone()])
    artifact = Artifact("ok", problem=Problem(Recipe((), STEPS, ()), ""))
    return GpuCheck(expectation, artifact, lambda picks, _: Ran([output(picks)], [X]))


def test_the_wrong_configuration_is_named():
    check = checker(lambda picks: X + (picks[1] == 2))
    assert not check.check_variants()
    assert check.outcome().picks == (0, 2)
    assert "configuration A=0; B=2" in check.outcome().reason


def test_configurations_beyond_the_budget_are_counted_but_the_one_that_is_timed_is_checked(monkeypatch):
    monkeypatch.setattr(on_gpu, "BUDGET_SECONDS", 0)
    check = checker(lambda picks: X + (picks[1] == 2))
    assert check.check_variants()
    assert check.check((1, 0))
    assert (check.outcome().status, check.outcome().unchecked_configs) == ("ok", 3)
    assert check.outcome().coverage.endswith("in 2 of 5 autotune configurations")
    assert not check.check((1, 2))


def test_a_result_that_is_wrong_only_now_and_then_is_found(monkeypatch):
    monkeypatch.setattr(on_gpu, "REPEAT_SECONDS", 60)
    runs = count(1)
    check = checker(lambda _: X + (next(runs) == 5))
    assert not check.check((0, 0))
    assert "right until run 5" in check.outcome().reason


def test_without_a_reference_a_race_shows_as_outputs_that_vary(monkeypatch):
    monkeypatch.setattr(on_gpu, "REPEAT_SECONDS", 60)

    def reason(**fields):
        runs, artifact = (
            count(1),
            Artifact("ok", problem=Problem(Recipe((), (), (View(0, "float32", (8,), (1,)),)), "")),
        )
        expectation = Expectation(Case("any", print, print, **fields), lambda: [X.clone()])
        check = GpuCheck(expectation, artifact, lambda *_: Ran([X + (next(runs) == 5)], [X]))
        check.check_variants()
        return check.outcome().reason

    assert reason().startswith("Run 5 gave other outputs")
    assert reason(check_races=False).startswith("Its values were not compared")
