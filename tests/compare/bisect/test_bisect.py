import shlex
from types import SimpleNamespace

import pytest

from figures import planted
from flopwatch.compare.bisect import tester
from flopwatch.compare.bisect.bisection import bisect_tritons
from flopwatch.compare.bisect.lines import line_between, merged_branch
from flopwatch.core.errors import UserError
from flopwatch.core.settings import Settings
from flopwatch.measure.goal import ForVerdict
from flopwatch.pipeline.project import Project
from flopwatch.report import bisection as report
from flopwatch.report.commands import locating
from flopwatch.tritons import Provider
from tests.tritons.fakes import commit, git


@pytest.fixture
def plant(tmp_path):
    def make(length, forced, broken=()):
        (tmp_path / "suite.py").write_text(planted.SUITE)
        commits = planted.plant(tmp_path / "triton", length, forced, broken)
        options = {
            "suite": tmp_path / "suite.py",
            "triton_repo": tmp_path / "triton",
            "build_command": planted.BUILD_COMMAND,
        }
        project = Project(Settings(), **options)

        def bisect(pipeline):
            return bisect_tritons(pipeline, project, project.selection(), commits[0], commits[-1], ForVerdict())

        return SimpleNamespace(commits=commits, bisect=bisect, options=locating(project.settings))

    return make


def test_without_a_gpu_it_finds_the_spill_behind_an_unbuildable_commit(flopwatch, plant, tmp_path):
    repo = plant(4, {2: planted.SPILLING}, broken={1})
    (tmp_path / "triton/python/triton/__init__.py").write_text("work in progress")
    ends = ["--good", repo.commits[0], "--bad", "main", "--report", tmp_path / "report.md"]
    done = flopwatch("bisect", *ends, *repo.options, "--json", cwd=".")
    assert (done.status, done.json["first_bad"], done.json["builds"], done.json["timed"]) == (
        1,
        repo.commits[1:3],
        4,
        0,
    )
    text = (tmp_path / "report.md").read_text()
    assert "Spill loads and stores in the hot loop went from 0" in text
    assert "Change 2" in text
    assert f"flopwatch compare {repo.commits[0]} {repo.commits[2]} -k gemm --target gfx950" in text
    assert git(tmp_path / "triton", "status", "--porcelain") == "M python/triton/__init__.py"


def test_without_a_gpu_it_follows_a_loss_that_only_the_prediction_shows(cpu, plant):
    repo = plant(4, {0: {"REPEAT": 4}, 2: {"REPEAT": 32}})
    done = repo.bisect(cpu)
    (step,) = report.as_json(done)["steps"]
    assert (done.first_bad, done.timed, step["change"]) == ([repo.commits[2]], 0, None)
    assert step["causes"][0].endswith("(predicted).")
    assert f"is predicted to lose {-step['predicted_change']:.1%} of its throughput" in report.as_markdown(done)


def test_it_finds_where_results_went_wrong(cpu, plant):
    repo = plant(3, {1: planted.WRONG})
    done = repo.bisect(cpu)
    assert done.first_bad == [repo.commits[1]]
    assert "gives wrong results" in report.as_markdown(done)
    assert report.as_markdown(done).count("The first compiler stage whose output differs is ttir") == 1


def test_timed_it_reports_both_steps_times_each_binary_once_and_resumes(gpu, plant, monkeypatch):
    repo, probed = plant(5, {1: {"REPEAT": 2}, 4: {"REPEAT": 3}}), []

    def probe(self, spec, real=tester.Tester._probe):
        probed.append(repo.commits.index(spec))
        if probed == [2, 1]:
            raise KeyboardInterrupt
        return real(self, spec)

    monkeypatch.setattr(tester.Tester, "_probe", probe)
    with pytest.raises(KeyboardInterrupt):
        repo.bisect(gpu)
    done = repo.bisect(gpu)
    assert probed == [2, 1, 1, 3]
    assert [each.boundary.suspects for each in done.culprits] == [(repo.commits[1],), (repo.commits[4],)]
    assert all(-0.6 < each.judgement.change < -0.1 for each in done.culprits)
    for step in (each.judgement for each in done.culprits):
        assert step.change == step.sustained_change == pytest.approx(step.paired_change, abs=0.005)
    assert (done.builds, done.timed) == (5, 3)


def test_ends_that_do_not_differ_blame_nobody(cpu, plant):
    done = plant(8, {}).bisect(cpu)
    assert (done.first_bad, done.builds, done.status) == ([], 2, 0)


def test_the_line_runs_through_the_fork_of_a_release_branch_and_into_a_merge(tmp_path):
    repo = tmp_path / "triton"
    fork = commit(repo, "fork")
    git(repo, "switch", "-qc", "release")
    fix = commit(repo, "fix")
    git(repo, "tag", "v3.5.1")
    git(repo, "switch", "-qc", "topic", fork)
    topic = commit(repo, "topic")
    git(repo, "switch", "-q", "main")
    git(repo, "merge", "-q", "--no-ff", "-m", "merge", "topic")
    merge = git(repo, "rev-parse", "HEAD")
    git(repo, "tag", "v3.6.0")
    provider = Provider(str(repo))
    line = line_between(provider, "3.5.1", "3.6.0")
    assert (line.specs, line.side_branch) == ([fix, fork, merge], {fix})
    assert (merged_branch(provider, merge), merged_branch(provider, fix)) == ([topic], [])
    with pytest.raises(UserError, match="comes before"):
        line_between(provider, merge, fork)


def test_without_a_reference_it_finds_the_first_other_outputs_until_they_are_accepted(
    cpu, plant, flopwatch, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    repo = plant(4, {1: {"num_warps": 8}, 2: planted.WRONG})
    (tmp_path / "suite.py").write_text(planted.SUITE.replace("lambda a, b: a.float() @ b.float().T, ", ""))
    done = repo.bisect(cpu)
    assert done.first_bad == [repo.commits[2]]
    assert "gives other outputs since" in report.as_markdown(done)

    compared = flopwatch("compare", *repo.commits[::3], *repo.options, "--scripts", "scripts", cwd=tmp_path)
    (command,) = (line for line in compared.err.splitlines() if line.strip().startswith("flopwatch triage"))
    assert (compared.status, len(list(tmp_path.glob("scripts/*.py")))) == (1, 1)
    assert flopwatch(*shlex.split(command)[1:], cwd=tmp_path).status == 0
    assert flopwatch("compare", *repo.commits[::3], *repo.options, cwd=tmp_path).status == 0
    assert repo.bisect(cpu).status == 0


def test_an_even_creep_is_called_one_and_blames_no_commit(cpu, plant):
    repo = plant(4, {number: {"REPEAT": 17 + number} for number in range(4)})
    done = repo.bisect(cpu)
    found = report.as_json(done)
    assert (done.status, found["first_bad"], found["creep"]["until"]) == (1, [], repo.commits[-1])
    assert found["creep"]["change"] == pytest.approx(found["ends"][0]["predicted_change"])
    assert "No single Triton is to blame. It is a creep" in report.as_markdown(done)


def test_between_two_folders_it_says_that_it_had_nothing_to_try(flopwatch, plant, tmp_path):
    repo = plant(2, {1: planted.SPILLING})
    git(tmp_path / "triton", "worktree", "add", "-q", tmp_path / "old", repo.commits[0])
    ends = ["--good", tmp_path / "old", "--bad", tmp_path / "triton", "--report", tmp_path / "report.md"]
    done = flopwatch("bisect", *ends, "--suite", tmp_path / "suite.py", "--json")
    assert (done.status, done.json["between"]) == (1, 0)
    assert done.json["caveat"].startswith("There was nothing to try between the two ends")
    assert "There was nothing to try" in (tmp_path / "report.md").read_text()
