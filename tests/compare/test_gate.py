import shlex
from xml.etree import ElementTree

import pytest

from figures import planted
from flopwatch.compare.gate.gate import gate
from flopwatch.compare.verdict import exit_status
from flopwatch.core.errors import UserError
from flopwatch.measure.goal import ForVerdict
from flopwatch.pipeline.project import Project
from flopwatch.report.gate import accept_commands, gate_markdown
from flopwatch.store.triage import Triage
from tests.tritons.fakes import git

PORTABLE = "gemm/portable/v3_grouped"
NATIVE = 'CASES += [Case("native", inputs, lambda a, b: a.new_empty(0).resize_as_(a).copy_(a), lambda a, b: a)]\n'


@pytest.fixture
def repo(tmp_path, monkeypatch):
    """On a branch of a repository whose main has moved on since."""
    monkeypatch.chdir(tmp_path)
    git(tmp_path, "init", "-q", "-b", "main")
    (tmp_path / "kernel.py").write_text(planted.SUITE)
    (tmp_path / "suite.py").write_text("from kernel import CASES\n")
    (tmp_path / "flopwatch.toml").write_text('suite = "suite.py"\n')
    git(tmp_path, "add", ".")
    git(tmp_path, "commit", "-qm", "base")
    edit(tmp_path, "CASES = [", "CASES = [] and [")
    git(tmp_path, "branch", "change")
    git(tmp_path, "commit", "-qam", "later")
    git(tmp_path, "switch", "-q", "change")
    return tmp_path


def edit(repo, old, new):
    text = (repo / "kernel.py").read_text()
    assert old in text
    (repo / "kernel.py").write_text(text.replace(old, new))


def run_gate(pipeline, *patterns, **options):
    project = Project()
    return gate(pipeline, project, project.selection(patterns), "main", ForVerdict(), **options)


def verdicts(done):
    return [judgement.verdict for judgement in done.judgements], exit_status(done.judgements)


def test_an_edit_to_a_comment_is_identical_and_costs_no_gpu_time(gpu, repo, tmp_path_factory, monkeypatch):
    monkeypatch.setenv("STAND_IN_LOG", str(log := tmp_path_factory.mktemp("log") / "launches"))
    edit(repo, "def launch", "# A comment.\ndef launch")
    assert verdicts(run_gate(gpu)) == (["identical"], 0)
    assert not log.exists()


def test_a_slow_commit_fails_under_a_no_op_until_that_code_is_accepted(gpu, repo, flopwatch):
    edit(repo, "num_stages=1", "num_stages=1, REPEAT=2")
    git(repo, "commit", "-qam", "slow")
    git(repo, "commit", "-qm", "nothing", "--allow-empty")
    done = run_gate(gpu)
    assert verdicts(done) == (["slower"], 1)
    assert git(repo, "rev-parse", "main~1")[:10] in gate_markdown(done)
    assert git(repo, "status", "--porcelain") == ""

    (command,) = accept_commands(done)
    assert flopwatch(*shlex.split(command)[1:], cwd=repo).status == 0
    assert verdicts(run_gate(gpu)) == (["slower"], 0)
    edit(repo, "REPEAT=2", "REPEAT=3")
    assert verdicts(run_gate(gpu)) == (["slower"], 1)


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("num_warps=4", "num_warps=1", (["suspect"], 1)),
        ("num_stages=1", "num_stages=1, SKIP=32", (["wrong"], 1)),
        ("    return c", "    raise ValueError", (["failed"], 1)),
        ('Case("gemm"', 'Case("renamed"', (["new", "missing"], 1)),
        ("num_warps=4", "num_warps=8", (["changed"], 0)),
    ],
)
def test_without_a_gpu_it_goes_by_checks_and_signals(cpu, repo, old, new, expected):
    edit(repo, old, new)
    assert verdicts(run_gate(cpu)) == expected


def test_require_gpu_makes_an_untimed_change_inconclusive_and_an_empty_selection_is_an_error(cpu, repo):
    edit(repo, "num_warps=4", "num_warps=8")
    assert verdicts(run_gate(cpu, require_gpu=True)) == (["inconclusive"], 3)
    with pytest.raises(UserError, match="No case's name contains 'nothing'"):
        run_gate(cpu, "nothing")


def test_require_check_fails_what_could_not_be_checked_even_if_its_loss_was_accepted(cpu, repo):
    with (repo / "kernel.py").open("a") as kernel:
        kernel.write(NATIVE)
    edit(repo, "num_warps=4", "num_warps=1")
    assert verdicts(run_gate(cpu, require_check=True)) == (["suspect", "inconclusive"], 1)
    edit(repo, "num_warps=1", "num_warps=4")
    assert verdicts(run_gate(cpu, "gemm", require_check=True)) == (["identical"], 0)

    edit(repo, "num_stages=1", "num_stages=1, SKIP=32")
    (repo / "flopwatch.toml").write_text('suite = "suite.py"\ntargets = ["sm90"]\n')
    (change,) = run_gate(cpu, "gemm").judgements
    Triage(repo / "results").add("accept", "gemm", change.result.code_hash)
    assert [verdicts(run_gate(cpu, "gemm", require_check=asked))[1] for asked in (False, True)] == [0, 3]


def test_a_native_launcher_passes_untimed_in_an_untouched_tree_and_timed_in_an_edited_one(gpu, cpu, repo):
    with (repo / "kernel.py").open("a") as kernel:
        kernel.write(NATIVE)
    git(repo, "commit", "-qam", "native")
    git(repo, "branch", "-f", "main")
    assert verdicts(run_gate(gpu, "native")) == (["identical"], 0)
    assert verdicts(run_gate(cpu, "native", require_gpu=True, require_check=True)) == (["identical"], 0)
    (repo / "notes.txt").write_text("The launcher might read this.")
    assert verdicts(run_gate(gpu, "native")) == (["unchanged"], 0)


def test_a_change_to_the_small_inputs_alone_is_checked_and_said(cpu, repo):
    edit(repo, "flops=", "small_inputs=lambda device: [2 * x for x in inputs(device)], flops=")
    (judgement,) = run_gate(cpu).judgements
    assert (judgement.verdict, judgement.result.checked) == ("changed", "emulator")
    assert judgement.causes == ("The case's small inputs changed.",)


def test_a_fault_names_its_autotune_configuration_and_is_excused_only_if_the_base_has_it(cpu, repo):
    tuned = '@triton.autotune([triton.Config({"SKIP": 0}), triton.Config({"SKIP": 0, "REPEAT": 1})], [])\n@triton.jit'
    edit(repo, "@triton.jit", tuned)
    edit(repo, ", num_warps=4, num_stages=1", "")
    git(repo, "commit", "-qam", "tune")
    git(repo, "branch", "-f", "main")
    edit(repo, "+ n[None, :], total)", "+ n[None, :], -total)")
    (judgement,) = run_gate(cpu).judgements
    assert (judgement.verdict, judgement.stage, judgement.excuse) == ("wrong", "ttir", None)
    assert "SKIP=0" in " ".join(judgement.causes)
    assert "The old side builds, and passes its check." in judgement.causes

    git(repo, "commit", "-qam", "wrong")
    git(repo, "branch", "-f", "main")
    edit(repo, "-total)", "2 * total)")
    done = run_gate(cpu)
    assert verdicts(done) == (["wrong"], 0)
    assert "The worst is `gemm on gfx950`: wrong (excused)." in gate_markdown(done).splitlines()[0]


def test_a_changed_pin_fails_the_command_which_still_writes_its_reports(flopwatch, repo):
    (repo / "flopwatch.toml").write_text('triton = "3.5.1"\n')
    git(repo, "commit", "-qam", "pin")
    (repo / "flopwatch.toml").write_text('triton = "3.6.0"\n')
    selection = ["-k", f"{PORTABLE}/fp8", "-k", f"{PORTABLE}/fp16/4096", "--target", "sm90", "--json"]
    done = flopwatch(
        "gate", "--base", "HEAD", *selection, "--markdown", "out/gate.md", "--junit", "out/gate.xml", cwd=repo
    )
    assert (done.status, [row["verdict"] for row in done.json]) == (1, ["suspect", "suspect"])
    assert all("Full waits" in row["causes"][0] and row["change"] is None for row in done.json)
    assert "Triton 3.6.0 against 3.5.1" in (repo / "out/gate.md").read_text()
    assert ElementTree.parse(repo / "out/gate.xml").getroot()[0].get("failures") == "2"
    assert flopwatch("compare", "3.5.1", "3.6.0", *selection).json == done.json
    assert "is no revision" in flopwatch("gate", "--base", "nowhere", cwd=repo).err
