"""A run under several Tritons ends with what each move does, and with commands that work."""

import shlex
import sys

import pytest

from figures import planted
from flopwatch.compare.moves import Move
from flopwatch.compare.rules import Rules
from flopwatch.core.schema import Signals
from flopwatch.core.settings import Settings
from flopwatch.report import moves as report
from flopwatch.report.next_steps import Advisor
from flopwatch.store.side import Side
from tests.store.samples import H100, prediction, release, result


def side(code, cycles=None, seconds=None, spills=0, **fields):
    signals = Signals(registers=100, spills=spills, shared_bytes=0, loop_instructions=100, loop_spill_ops=spills)
    usual = {"target": "gfx950", "checked": "emulator", "case": "k", "predicted": cycles and prediction(cycles)}
    return Side(result(seconds=seconds, code_hash=code, signals=signals, **usual | fields), code, H100)


def move(*pairs, old="3.8.0", new="3.9.0"):
    return Move(release(old), release(new), "gfx950", [Rules().judge(*pair) for pair in pairs], 0)


def said(found):
    return " ".join([*report.overall(found), *map(report.fate, report.told(found.judgements))])


def test_a_timed_loss_is_measured_and_the_next_commands_find_the_same_suite_and_tritons(flopwatch, stand_in, tmp_path):
    (tmp_path / "my suite.py").write_text(planted.SUITE)
    old, new = planted.plant(tmp_path / "triton", 2, {1: {"REPEAT": 2}})
    options = ["--suite", "my suite.py", "--triton-repo", str(tmp_path / "triton")]
    options += ["--build-command", planted.BUILD_COMMAND]
    done = flopwatch("run", *options, "--triton", old, "--triton", "main", cwd=tmp_path, env=stand_in)
    finding, steps = done.out.split("\nMoving from Triton ")[1].split("What to try next")
    assert done.status == 0
    assert finding.startswith(f"{old[:10]} to {new[:10]} on gfx950\n  Measured: throughput changes by -")
    assert "gemm was measured to lose" in finding
    compare = [sys.executable, "-m", "flopwatch", "compare", old, "main", "-k", "gemm", "--target", "gfx950"]
    assert shlex.split(steps.splitlines()[2]) == compare + options


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        (side("a", 1000), side("a", 1000), "1 identical. Both Tritons give the same machine code"),
        (side("a", 1000), side("b", 1010), "1 not timed. None of these changes is large enough to count."),
        (side("a", 1000), side("b", 2000), "k is predicted to lose 50.0% in throughput."),
        (side("a", 2000), side("b", 1000), "k is predicted to gain 100.0% in throughput."),
        (side("a"), side("b", checked=None), "1 not checked, 1 not timed. Nothing was measured or predicted"),
        (side("a", 1000), side("b", 1000, spills=20), "machine code alone. The predicted change, +0.0%, is within"),
        (side("a"), side("b", status="wrong"), "k gives wrong results under the new Triton."),
        (side("a", status="wrong"), side("b"), "k is mended."),
        (side("a", status="wrong"), side("b", status="wrong"), "k gives wrong results under both Tritons."),
        (side("a"), side(None, status="unsupported"), "k is not supported under the new Triton."),
    ],
)
def test_each_kind_of_move_is_told(old, new, words):
    assert words in said(move((old, new)))


def test_measured_and_predicted_changes_have_a_mean_each():
    timed = side("a", 1000, seconds=1), side("b", 500, seconds=2)
    measured, predicted, *_ = report.overall(move(timed, (side("a", 1000), side("b", 800))))
    assert measured == "Measured: throughput changes by -50.0% in 1 case whose code changed."
    assert predicted == "Predicted, not measured: throughput changes by +25.0% in 1 case whose code changed."


def test_losses_that_are_not_told_are_counted():
    text = said(move(*((side("a", 1000), side("b", 1000 * n, case=f"x{n}")) for n in range(2, 7))))
    assert "also explains the other 2. x6 is predicted to lose" in text
    assert "x3" not in text


@pytest.mark.parametrize(
    ("found", "commands"),
    [
        (move((side("a", 1000), side("b", 2000))), ["compare", "profile", "bisect", "dashboard"]),
        (move((side("a", 1000), side("b", 2000)), old="3.9.0", new="3.8.0"), ["compare", "profile", "dashboard"]),
        (move((side("a"), side("b", spills=20))), ["compare", "bisect", "dashboard"]),
        (move((side("a"), side("b", status="wrong"))), ["compare", "bisect", "dashboard"]),
        (move((side("a"), side("b", compares_values=False))), ["compare", "dashboard"]),
        (move((side("a"), side(None, status="unsupported"))), ["dashboard"]),
        (move((side("a", 1000), side("a", 1000))), ["dashboard"]),
    ],
)
def test_only_commands_that_have_something_to_say_are_advised(found, commands):
    advised = Advisor(["flopwatch"], Settings(floor=0.02), {}).after_run([found]).values()
    assert [command.split()[1] for (command,) in advised] == commands
    assert [command.split()[1] for (command,) in advised if "--floor" in command] == [
        name for name in commands if name in ("compare", "bisect")
    ]


def test_a_failure_may_have_no_script_so_its_command_shows_the_traceback():
    steps = Advisor(["flopwatch"], Settings(), {}).after_run([move((side("a"), side(None, status="failed")))])
    assert next(iter(steps.values())) == [
        "flopwatch compare 3.8.0 3.9.0 -k k --target gfx950 --verbose --scripts reproduce"
    ]
