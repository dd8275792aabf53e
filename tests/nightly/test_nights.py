import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from msgspec.structs import replace

from figures import planted
from flopwatch.core.errors import UserError
from flopwatch.history import load_history
from flopwatch.nightly.branch import ResultsBranch
from flopwatch.nightly.night import Night
from flopwatch.nightly.plan import plan_night
from flopwatch.pipeline.project import Project
from flopwatch.store.folder import Store
from flopwatch.tritons import Provider
from tests.store.samples import add
from tests.tritons.fakes import COPY, commit, git

SETTINGS = f"""
suite = "suite.py"
triton_repo = "triton"
build_command = "{planted.BUILD_COMMAND}"
[nightly]
triton_branch = "tonight"
remote = "remote.git"
repository = "us/kernels"
site = "site"
runners = ["gfx950"]
"""


def test_five_nights_open_one_issue_on_the_planted_commit_and_close_it_after_the_fix(
    gpu, hub, remote, tmp_path, monkeypatch
):
    commits = planted.plant(tmp_path / "triton", 6, {2: {"REPEAT": 2}, 5: {}}, broken={4})
    (tmp_path / "suite.py").write_text(planted.SUITE)
    (tmp_path / "flopwatch.toml").write_text(SETTINGS)
    monkeypatch.setenv("FLOPWATCH_WEBHOOK", f"{hub.url}/hook")
    seen, named = [], gpu.machine
    unnamed = replace(named, name="test-Radeon-Graphics-stand-in", gpu="AMD Radeon Graphics")
    # The head stands still on the second night, and does not build on the fourth.
    for night, head in enumerate([0, 0, 3, 4, 5]):
        git(tmp_path / "triton", "branch", "-f", "tonight", commits[head])
        # The card's name is mended in the very night of the loss.
        gpu.executor.machine = unnamed if night < 2 else named
        # Each night starts with nothing but the results branch.
        status = Night(Project(results=tmp_path / f"night{night}")).whole(gpu)
        seen.append((status, [issue["state"] for issue in hub.data["issues"]]))
    assert seen == [(0, []), (0, []), (1, ["open"]), (1, ["open"]), (0, ["closed"])]
    (issue,) = hub.data["issues"]
    assert f"at Triton {commits[2][:10]}: gemm" in issue["title"]
    assert f"First bad: `{commits[2]}` Change 2" in issue["body"]
    assert [post["event"] for post in hub.posts] == ["opened", "closed"]
    assert len(list(Store(tmp_path / "night4").records())) == 5
    assert "recovered" in (tmp_path / "site/feed.xml").read_text()


def test_a_runner_that_is_down_is_reported_and_the_rest_is_published(flopwatch, hub, remote, tmp_path):
    add(Store(tmp_path / "results"), day=20_000)
    done = flopwatch(
        "nightly",
        "report",
        "--remote",
        remote,
        "--repository",
        "us/kernels",
        "--expect",
        "sm90",
        "--expect",
        "gfx942",
        cwd=tmp_path,
    )
    assert done.status == 1
    assert [issue["title"] for issue in hub.data["issues"]] == ["The gfx942 runner has timed nothing yet"]
    assert "records/runner-h100/" in git(remote, "ls-tree", "-r", "results")


def test_runners_that_publish_at_once_lose_nothing(remote, tmp_path, monkeypatch):
    branches = []
    for number in range(4):
        monkeypatch.setenv("FLOPWATCH_CACHE", str(tmp_path / f"cache{number}"))
        add(Store(tmp_path / f"runner{number}"))
        branches.append(ResultsBranch(str(remote), "results"))
    with ThreadPoolExecutor(4) as threads:
        list(threads.map(lambda number: branches[number].publish(tmp_path / f"runner{number}"), range(4)))
    assert branches[0].pull(tmp_path / "all") == 8
    assert branches[0].unpublished(tmp_path / "all") == []


def test_the_outbox_holds_what_is_not_published_yet(flopwatch, remote, tmp_path):
    store = Store(tmp_path / "results")
    add(store, day=0)
    ResultsBranch(str(remote), "results").publish(store.path)
    waiting = add(store, day=1)
    assert flopwatch("nightly", "outbox", "--remote", remote, "--out", "box", cwd=tmp_path).status == 0
    assert [path.name for path in Store(tmp_path / "box").record_files()] == [waiting.name]
    assert Store(tmp_path / "box").samples(waiting.stem) == store.samples(waiting.stem) != []
    assert "Give --remote" in flopwatch("nightly", "outbox", "--out", "box", cwd=tmp_path).err


def test_only_plain_result_files_travel(remote, tmp_path):
    theirs, ours = tmp_path / "theirs", tmp_path / "ours"
    for folder in (theirs, ours):
        (folder / "loops").mkdir(parents=True)
        (folder / f"loops/{folder.name}.txt").symlink_to("/etc/hostname")
        (folder / "conftest.py").write_text("")
    git(theirs, "init", "-q")
    git(theirs, "add", ".")
    git(theirs, "commit", "-qm", "links")
    git(theirs, "push", "-q", remote, "HEAD:refs/heads/results")
    branch = ResultsBranch(str(remote), "results")
    assert (branch.pull(tmp_path / "pulled"), branch.publish(ours)) == (0, 0)
    with pytest.raises(UserError, match="the next run publishes them"):
        ResultsBranch(str(tmp_path / "nowhere"), "results").publish(ours)


def test_a_night_takes_the_head_the_newest_release_and_the_missed_nights(tmp_path, monkeypatch):
    commits = []
    for days in (3.5, 2.5, 1.5, 0):
        monkeypatch.setenv("GIT_COMMITTER_DATE", f"{int(time.time() - days * 86_400)} +0000")
        commits.append(commit(tmp_path / "triton", f"{days} days ago"))
    git(tmp_path / "triton", "tag", "v3.6.0", commits[0])
    provider, nothing = Provider(str(tmp_path / "triton"), COPY), load_history(tmp_path / "results")
    assert [each.info.name for each in plan_night(provider, nothing).tritons] == [commits[0], commits[3]]
    assert {each.info.name for each in plan_night(provider, nothing, backfill=2).tritons} == set(commits)
