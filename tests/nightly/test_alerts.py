"""From made-up nights to issues and posts."""

import time

import pytest

from flopwatch.core.errors import UserError
from flopwatch.core.files import digest_of
from flopwatch.core.settings import Nightly, Settings
from flopwatch.history import load_history
from flopwatch.nightly.night import Night
from flopwatch.nightly.outages import Step, note_outcome
from flopwatch.pipeline.project import Project
from flopwatch.store.triage import Triage
from tests.history.nights import Nights, head, release
from tests.tritons.fakes import git

PIN = release("3.8.0")


def today():
    """Records are dated in days from the start of 2026."""
    return (time.time() - 1_767_225_600) / 86_400


@pytest.fixture
def nights(tmp_path, hub, remote, monkeypatch):
    monkeypatch.setenv("FLOPWATCH_WEBHOOK", f"{hub.url}/hook")
    return Nights(tmp_path / "results", day=today() - 20)


def report(results="results", **settings):
    nightly = Nightly(**{"repository": "us/kernels", "site": "site", "remote": "remote.git"} | settings)
    return Night(Project(Settings(nightly=nightly), results=results)).report()


def issues(hub):
    return [(issue["title"].partition(":")[0], issue["state"]) for issue in hub.data["issues"]]


def test_an_alert_that_was_closed_reopens_when_it_returns(nights, hub):
    nights.run((head(0), {}))
    nights.run((head(1), {"cost": 2}))
    seen = []
    for action in ("note", "accept", "reopen", "note"):
        Triage(nights.store.path).add(action, "", head(1).name, "A word.")
        seen.append((report(), [state for _, state in issues(hub)]))
    assert seen == [(1, ["open"]), (0, ["closed"]), (1, ["open"]), (1, ["open"])]
    assert "Closed:" not in hub.data["issues"][0]["body"]
    assert [post["event"] for post in hub.posts] == ["opened", "closed", "opened"]
    assert len({post["id"] for post in hub.posts}) == 3


def test_unrelated_troubles_under_one_pin_have_issues_of_their_own(nights, hub):
    nights.run((PIN, {}))
    nights.run((PIN, {"cost": 1.02, "source_hash": "b"}))
    report()
    hub.change(hub.data["issues"][0], state="closed")
    for fields in ({"cost": 2, "source_hash": "c"}, {"status": "wrong", "source_hash": "d"}, {"status": "unsupported"}):
        nights.run((PIN, fields))
        report()
    assert issues(hub) == [
        ("-2.0% after a change to the suite", "closed"),
        ("-49.0% after a change to the suite", "open"),
        ("wrong after a change to the suite", "closed"),
        ("unsupported after a change to the suite", "open"),
    ]


def test_what_the_first_release_said_of_a_loss_under_a_pin_is_not_said_again(nights, hub):
    nights.run((PIN, {}))
    nights.run((PIN, {"cost": 2, "source_hash": "b"}))
    key = digest_of(False, "3.8.0")
    body = f"<!-- flopwatch:{key} -->"
    hub.data["issues"].append({"number": 1, "title": "Old", "state": "open", "labels": ["flopwatch"], "body": body})
    (nights.store.path / "alerts").mkdir()
    (nights.store.path / f"alerts/{key}.opened").write_text("Old")
    assert (report(), issues(hub), hub.posts) == (1, [("-50.0% after a change to the suite", "open")], [])
    nights.run((PIN, {"cost": 4, "source_hash": "c"}))
    assert (report(), len(issues(hub)), [post["event"] for post in hub.posts]) == (1, 2, ["opened"])


@pytest.mark.parametrize("broken", ["push the results", "write the site", "update the issues", "post to the webhook"])
def test_a_step_that_fails_skips_no_other_and_is_named(nights, hub, remote, tmp_path, monkeypatch, waits, broken):
    nights.run((head(0), {}))
    nights.run((head(1), {"cost": 2}))
    if broken == "push the results":
        (remote / "hooks/pre-receive").write_text("#!/bin/sh\nexit 1\n")
        (remote / "hooks/pre-receive").chmod(0o755)
    elif broken == "write the site":
        (tmp_path / "site").write_text("a file")
    elif broken == "update the issues":
        hub.refusals.append((410, "Issues are disabled", {}))
    else:
        monkeypatch.setenv("FLOPWATCH_WEBHOOK", f"{hub.url}/elsewhere")
    with pytest.raises(UserError, match=f"^Could not {broken}") as failure:
        report()
    done = {
        "push the results": git(remote, "branch"),
        "write the site": (tmp_path / "site/index.html").exists(),
        "update the issues": hub.data["issues"],
        "post to the webhook": hub.posts,
    }
    assert ([step for step in done if not done[step]], str(failure.value).count("Could not")) == ([broken], 1)


def test_without_the_results_branch_nothing_is_taken_for_recovered(nights, hub, tmp_path):
    nights.run((head(0), {}))
    nights.run((head(1), {"cost": 2}))
    report()
    Nights(tmp_path / "tonight", nights.day).run((head(2), {"cost": 2}))
    with pytest.raises(UserError, match="Could not fetch the results branch"):
        report("tonight", remote="nowhere.git")
    assert [state for _, state in issues(hub)] == ["open"]


@pytest.mark.parametrize(("days_ago", "is_down"), [(1, False), (5, True)])
def test_a_runner_is_not_blamed_for_a_triton_that_does_not_build(nights, hub, days_ago, is_down):
    nights.day = today() - days_ago
    nights.run((head(0), {}))
    note_outcome(nights.store.path, Step("triton"), "Triton at 1a2b did not build.")
    assert report(runners=("sm90",)) == 1
    assert [("cannot build or fetch" in title, "runner" in title) for title, _ in issues(hub)] == [
        *[(False, True)] * is_down,
        (True, False),
    ]
    assert "Triton at 1a2b did not build." in hub.data["issues"][-1]["body"]
    note_outcome(nights.store.path, Step("triton"), None)
    assert (report(), {state for _, state in issues(hub)}) == (0, {"closed"})


def test_an_issue_closed_by_hand_reopens_only_for_a_trouble_that_began_later(nights, hub):
    note_outcome(nights.store.path, Step("suite"), "It is broken.")
    assert (report(), load_history(nights.store.path).damaged) == (1, [])
    (issue,) = hub.data["issues"]
    hub.change(issue, state="closed")
    assert (report(), issue["state"]) == (1, "closed")
    issue["closed_at"] = "2026-01-01T00:00:00Z"
    assert (report(), issue["state"]) == (1, "open")


@pytest.mark.parametrize(("old", "new", "count"), [(head(0), head(1), 1), (PIN, release("3.9.0"), 2)])
def test_a_loss_and_a_wrong_result_share_an_issue_at_a_commit_but_not_at_a_release(nights, hub, old, new, count):
    for case, fields in (("slower", {"cost": 2}), ("wrong", {"status": "wrong"})):
        nights.run((old, {}), case=case)
        nights.run((new, fields), case=case)
    assert (report(), len(issues(hub))) == (1, count)
