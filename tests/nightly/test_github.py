import time

import pytest

from ci.comment import comment
from ci.wait_for_runners import QUEUED_SECONDS, wait
from flopwatch.core.errors import UserError
from flopwatch.nightly.alerts import Alert
from flopwatch.nightly.github import GitHub
from flopwatch.nightly.issues import sync_issues

ALERTS = [Alert(f"key{n}", f"Loss {n}", "Body") for n in range(5)]
COMMIT = "a" * 40


@pytest.fixture
def github(hub):
    return GitHub("us/kernels")


def states(hub):
    return [(issue["title"], issue["state"]) for issue in hub.data["issues"]]


def test_issues_on_later_pages_are_found_and_others_are_left_alone(hub, github):
    hub.data["issues"] += [
        {"title": "Forged", "state": "open", "labels": [], "body": "<!-- flopwatch:key0 -->"},
        {"title": "No body", "state": "open", "labels": ["flopwatch"], "body": None},
    ]
    sync_issues(github, ALERTS)
    sync_issues(github, ALERTS[1:])
    assert [state for _, state in states(hub)] == ["open", "open", "closed", "open", "open", "open", "open"]


def test_a_bisection_renames_the_nights_issue_and_one_closed_by_hand_stays_closed(hub, github):
    sync_issues(github, ALERTS[:1])
    named = Alert("culprit", "At a commit", "Body", former_keys=("key0",))
    sync_issues(github, [named])
    assert states(hub) == [("At a commit", "open")]
    hub.data["issues"][0]["state"] = "closed"
    sync_issues(github, [named])
    assert states(hub) == [("At a commit", "closed")]


def test_a_lost_reply_makes_no_second_issue(hub, github):
    hub.loses_replies = 2
    sync_issues(github, ALERTS[:3])
    assert len(states(hub)) == 3


def test_rate_limits_and_server_errors_are_waited_out(hub, github, waits):
    hub.refusals += [
        (403, "You have exceeded a secondary rate limit.", {}),
        (429, "Too many requests", {"retry_after": 7}),
        (403, "API rate limit exceeded", {"x_ratelimit_remaining": 0, "x_ratelimit_reset": int(time.time()) + 500}),
        (503, "Unavailable", {}),
    ]
    sync_issues(github, ALERTS[:1])
    assert waits == [60, 7, pytest.approx(500, abs=5), 8]
    assert states(hub) == [("Loss 0", "open")]


@pytest.mark.parametrize(
    ("status", "remedy"), [(403, "permission"), (404, "repository's name"), (410, "Turn issues on")]
)
def test_a_refusal_is_not_retried_and_names_its_remedy(hub, github, waits, status, remedy):
    hub.refusals.append((status, "No.", {}))
    with pytest.raises(UserError, match=remedy):
        sync_issues(github, ALERTS)
    assert waits == []


def test_a_pull_request_has_one_comment_with_a_section_for_each_gate(hub, github, tmp_path):
    hub.data["pulls"] = [{"number": n, "head": {"sha": sha}} for n, sha in enumerate(["b" * 40, "c" * 40, COMMIT])]
    hub.data["comments"] = [{"id": 1, "body": "<!-- flopwatch gate --> forged", "user": {"login": "someone"}}]
    report = tmp_path / "gate.md"
    for section, conclusion, text in [
        ("cpu", "success", "first"),
        ("gfx950", "failure", "@all " + "x" * 99_999),
        ("cpu", "success", "second"),
    ]:
        report.write_text(text)
        comment(github, COMMIT, section, conclusion, report)
    comment(github, "d" * 40, "cpu", "success", report)
    _, ours = hub.data["comments"]
    assert [word in ours["body"] for word in ("first", "second", "xxx", "@all")] == [False, True, True, False]
    assert [status["state"] for status in hub.data["statuses"][:2]] == ["success", "failure"]


def test_publishing_does_not_wait_a_day_for_a_runner_that_is_down(hub, github, waits):
    names = {
        "build": "completed",
        "publish": "in_progress",
        "measure (gfx950)": "completed",
        "measure (gfx942)": "queued",
    }
    hub.data["jobs"] = [{"name": name, "status": status} for name, status in names.items()]
    assert wait(github, "1") == ["measure (gfx942)"]
    assert sum(waits) == pytest.approx(QUEUED_SECONDS, abs=120)
