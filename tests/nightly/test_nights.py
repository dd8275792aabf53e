import os
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from msgspec.structs import replace

from figures import killed_nights, planted
from flopwatch.build.bundle import read_bundle
from flopwatch.core.errors import UserError
from flopwatch.core.settings import load_settings
from flopwatch.history import load_history
from flopwatch.nightly.branch import ResultsBranch
from flopwatch.nightly.night import Night
from flopwatch.nightly.plan import plan_night
from flopwatch.pipeline.project import Project
from flopwatch.store.folder import Store
from flopwatch.tritons import Provider
from flopwatch.tritons.installation import installed_folder
from tests.store.samples import add
from tests.tritons.fakes import COPY, commit, git, wheel

SETTINGS = f'{killed_nights.SETTINGS}runners = ["gfx950"]'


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


def test_a_head_that_does_not_build_leaves_a_bundle_of_the_release_and_an_alert_of_its_own(
    flopwatch, hub, remote, tmp_path
):
    commits = planted.plant(tmp_path / "triton", 4, {}, broken={1, 2, 3})
    git(tmp_path / "triton", "tag", "v3.9.0", commits[0])
    (tmp_path / "suite.py").write_text(planted.SUITE)
    (tmp_path / "flopwatch.toml").write_text(SETTINGS.replace("tonight", "main"))
    built = flopwatch("nightly", "build", "--out", "bundle.zip", "--follow", "", "--index", "", cwd=tmp_path)
    assert (built.status, "Error: Could not get the Triton to follow" in built.err) == (2, True)
    assert [(each.triton.name, each.triton.role) for each in read_bundle(tmp_path / "bundle.zip")] == [
        (commits[0], "beside")
    ]
    assert flopwatch("nightly", "report", cwd=tmp_path).status == 1
    (issue,) = hub.data["issues"]
    assert "cannot build or fetch the Triton" in issue["title"]
    assert f"Triton at {commits[3][:12]} did not build" in issue["body"]


def test_a_folder_of_wheels_is_followed_and_a_bisection_without_an_answer_is_tried_again(
    cpu, hub, remote, tmp_path, monkeypatch
):
    monkeypatch.setenv("PIP_CONFIG_FILE", os.devnull)
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setattr("flopwatch.nightly.plan.releases", list)
    (tmp_path / "suite.py").write_text(planted.SUITE)
    (tmp_path / "flopwatch.toml").write_text(
        'suite = "suite.py"\n[nightly]\nfollow = "wheels"\nrepository = "us/kernels"'
    )

    def arrives(number):
        options = planted.SPILLING if number >= 2 else {}
        package = planted.PACKAGE.format(number=number, real=f"{installed_folder()}/triton", options=options)
        return wheel(tmp_path / "wheels", f"3.9.0.dev{number}", {"triton/__init__.py": package})

    def night():
        Night(Project(nightly=replace(load_settings().nightly, suspects=True))).whole(cpu)
        return [issue["title"] for issue in hub.data["issues"]]

    first = arrives(1)
    assert night() == []
    first.rename(tmp_path / first.name)
    arrives(2), arrives(3)
    assert "between Triton 3.9.0.dev1+" in night()[0]
    assert "It could not be bisected" in hub.data["issues"][0]["body"]
    (tmp_path / first.name).rename(first)
    assert night() == ["likely slower, by its code alone, at Triton triton==3.9.0.dev2: gemm"]
    assert "Spill loads and stores" in hub.data["issues"][0]["body"]


def test_a_night_that_is_killed_loses_nothing_and_doubles_nothing(hub, tmp_path):
    trials = killed_nights.Trials(tmp_path, hub)
    assert [trials.faults(effect) for effect in ("^push", "^POST /hook")] == [[], []]
