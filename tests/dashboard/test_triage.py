"""Nothing typed is lost, and only a click on Accept accepts."""

import shutil

import pytest
from playwright.sync_api import expect

from figures.browser import dashboard, drawn
from flopwatch.store.folder import Store
from flopwatch.store.triage import Triage
from tests.report.pages.visiting import stepped, timed
from tests.store.samples import record

ISSUE = "https://example.org/issues/7"


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    folder = tmp_path_factory.mktemp("results")
    for day, each in enumerate([timed("k", 1, "3.6.0"), stepped("k", 2, "3.7.1", 1), stepped("k", 3, "3.8.0", 2)]):
        Store(folder).add(record(each, day=day))
    with dashboard("--results", folder, "--writable") as (address, _):
        yield address, folder


@pytest.fixture
def decisions(page, served):
    """Opens the first loss, and gives a way to read what was saved."""
    address, folder = served
    shutil.rmtree(folder / "triage", ignore_errors=True)
    page.goto(f"{address}/history?at=3.7.1")
    drawn(page, "History")

    def saved():
        drawn(page, "History")
        return [(each.action, each.at, each.text) for each in Triage(folder).decisions]

    return saved


def field(page, label):
    return page.get_by_role("textbox", name=label)


def test_enter_decides_nothing_and_a_bad_link_loses_nothing(page, decisions):
    for label, text in (("Note", "Worth it."), ("Link", "not an address")):
        field(page, label).fill(text)
        field(page, label).press("Enter")
    page.get_by_role("button", name="Accept").click()
    expect(page.get_by_text("Nothing was saved")).to_be_visible()
    expect(field(page, "Note")).to_have_value("Worth it.")
    assert decisions() == []
    field(page, "Link").fill(ISSUE)
    page.get_by_role("button", name="Accept").click()
    expect(page.get_by_text("State: accepted")).to_be_visible()
    expect(page.get_by_role("link", name=ISSUE, exact=True)).to_be_visible()
    assert decisions() == [("accept", "3.7.1", "Worth it."), ("link", "3.7.1", ISSUE)]
    page.get_by_role("button", name="Reopen").click()
    expect(page.get_by_text("State: open")).to_be_visible()


@pytest.mark.parametrize(("button", "action"), [("Accept", "accept"), ("Save note", "note")])
def test_a_double_click_saves_once(page, decisions, button, action):
    field(page, "Note").fill("Once.")
    page.get_by_role("button", name=button).dblclick(delay=40)
    expect(page.get_by_text("Note: Once.")).to_be_visible()
    expect(field(page, "Note")).to_have_value("")
    assert decisions() == [(action, "3.7.1", "Once.")]
    expect(page.get_by_text("Nothing was saved")).to_have_count(0)


def test_a_draft_stays_with_its_finding(page, decisions):
    field(page, "Note").fill("Of the first.")
    page.get_by_role("link", name="3.8.0", exact=True).click()
    expect(page.get_by_role("heading", name="At Triton 3.8.0")).to_be_visible()
    expect(field(page, "Note")).to_have_value("")
    field(page, "Note").fill("Of the second.")
    page.go_back()
    expect(field(page, "Note")).to_have_value("Of the first.")
    page.get_by_role("link", name="Runners").click()
    drawn(page, "Runners")
    page.go_back()
    expect(field(page, "Note")).to_have_value("Of the first.")
    page.get_by_role("link", name="3.8.0", exact=True).click()
    expect(field(page, "Note")).to_have_value("Of the second.")
    assert decisions() == []
