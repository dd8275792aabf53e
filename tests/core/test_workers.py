import itertools
import os
import time
from pathlib import Path

import pytest

from flopwatch.core.errors import explain
from flopwatch.core.workers import Hung, Worker, WorkerError, client, report_progress
from flopwatch.core.workers.reports import listening

both_ways = pytest.mark.parametrize("fork", [False, True])


def warm_up():
    """A worker calls it before the jobs below."""


def ticks(count, seconds):
    for number in itertools.islice(itertools.count(), count):
        time.sleep(seconds)
        report_progress(f"tick {number}")
    return "done"


def spins():
    report_progress("spinning")
    sum(itertools.repeat(0))  # spins


def aborts():
    print("last words", flush=True)
    os.abort()  # aborts


def gets_over_one_of_two_errors():
    reasons = []
    for divide in (lambda: 1 / 0, lambda: 1 % 0):
        try:
            divide()
        except ZeroDivisionError as error:
            reasons.append(explain(error))
    return reasons[1]


def place(mark):
    lines = Path(__file__).read_text().splitlines()
    return f"test_workers.py:{next(n for n, line in enumerate(lines, 1) if line.endswith(f'# {mark}'))}"


@pytest.fixture(scope="module")
def call():
    with Worker({"PYTHONPATH": str(Path(__file__).parent)}) as worker:
        yield lambda job, *args, **options: worker.call(f"test_workers:{job}", *args, **options)


@both_ways
def test_each_sign_of_life_starts_the_clock_again(call, fork):
    heard = []
    with listening("progress", heard.append):
        assert call("ticks", 32, 0.1, seconds=3, fork=fork) == "done"
    assert heard == [f"tick {number}" for number in range(32)]


@both_ways
def test_a_hang_outside_python_names_its_line(call, fork):
    with pytest.raises(Hung) as hung:
        call("spins", seconds=2, fork=fork)
    assert str(hung.value).startswith(f"{place('spins')}: It hung: no result after 2 s.")
    assert str(hung.value).endswith("Its last sign of life: spinning.")


def test_a_job_that_reports_for_ever_ends(call, monkeypatch):
    monkeypatch.setattr(client, "MAX_REPORTS", 50)
    with pytest.raises(Hung, match="50 signs of life"):
        call("ticks", None, 0, seconds=60, fork=True)


@both_ways
def test_a_crash_names_its_line_and_keeps_its_stack_out_of_the_reason(call, fork):
    tracebacks = []
    with listening("traceback", tracebacks.append), pytest.raises(WorkerError) as crash:
        call("aborts", seconds=60, fork=fork)
    ending = "It crashed: the process was killed by SIGABRT."
    assert str(crash.value) == f"{place('aborts')}: {ending} Its last output:\nlast words"
    assert [text.endswith(f"os.abort()  # aborts\n{ending}") for text in tracebacks] == [True]


def test_only_the_errors_that_an_answer_speaks_of_have_their_tracebacks_sent(call):
    tracebacks = []
    with listening("traceback", tracebacks.append):
        assert "modulo" in call("gets_over_one_of_two_errors", seconds=60)
    assert ["modulo" in text for text in tracebacks] == [True]
