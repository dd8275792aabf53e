"""Old against new, for cases that have no reference."""

import shlex
from pathlib import Path

import pytest

from flopwatch.compare.gate.gate import gate
from flopwatch.compare.verdict import exit_status
from flopwatch.measure.goal import ForVerdict
from flopwatch.pipeline.project import Project
from flopwatch.report.gate import accept_commands, gate_markdown
from tests.tritons.fakes import git

SUITE = (Path(__file__).parents[1] / "specimens/revised.py").read_text()


@pytest.fixture(scope="module")
def revised(tmp_path_factory):
    repo = tmp_path_factory.mktemp("revised")
    git(repo, "init", "-q", "-b", "main")
    (repo / "suite.py").write_text(SUITE)
    (repo / "flopwatch.toml").write_text('suite = "suite.py"\n')
    git(repo, "add", ".")
    git(repo, "commit", "-qm", "base")
    (repo / "suite.py").write_text(SUITE.replace("REVISED = False", "REVISED = True"))
    return repo


@pytest.fixture
def run_gate(revised, monkeypatch, tmp_path):
    monkeypatch.chdir(revised)

    def run(pipeline, *patterns, **options):
        project = Project(results=tmp_path / "my results")
        return gate(pipeline, project, project.selection(patterns), "main", ForVerdict(), **options)

    return run


@pytest.mark.parametrize(("pipeline", "where"), [("cpu", "in the emulator"), ("gpu", "on the GPU")])
def test_outputs_differ_only_beyond_what_rounding_explains(pipeline, where, request, run_gate):
    done = run_gate(request.getfixturevalue(pipeline))
    found = {each.result.case: each for each in done.judgements}
    assert [name for name, each in found.items() if each.verdict == "wrong"] == ["scaled", "tuned"]
    assert all(f"agree with the old side's, {where}" in found[name].notes[-1] for name in ("reordered", "cancelling"))
    assert "inputs are not equal" in found["other inputs"].notes[-1]
    assert "1 with values not compared" in gate_markdown(done)
    assert f"The outputs differ from the old side's, {where}" in found["scaled"].causes[0]
    assert "configuration BLOCK=512" in found["tuned"].causes[0]


def test_values_that_were_compared_with_nothing_do_not_pass_a_required_check(cpu, run_gate):
    assert exit_status(run_gate(cpu, "other inputs", require_check=True).judgements) == 3
    assert exit_status(run_gate(cpu, "reordered", require_check=True).judgements) == 0


def test_the_printed_command_accepts_the_outputs_of_that_code(cpu, run_gate, flopwatch, revised, tmp_path):
    (command,) = accept_commands(run_gate(cpu, "scaled"), tmp_path / "my results")
    assert flopwatch(*shlex.split(command)[1:], cwd=revised).status == 0
    assert exit_status(run_gate(cpu, "scaled", require_check=True).judgements) == 0
    text = (revised / "suite.py").read_text()
    (revised / "suite.py").write_text(text.replace("1.02", "1.03"))
    status = exit_status(run_gate(cpu, "scaled").judgements)
    (revised / "suite.py").write_text(text)
    assert status == 1
