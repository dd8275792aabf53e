import re
from xml.etree import ElementTree

import pytest

from flopwatch.report.pages import PAGES
from flopwatch.report.site import export
from flopwatch.report.site.places import page_of
from flopwatch.store.folder import Store
from flopwatch.store.triage import Triage
from tests.report.pages.visiting import Opened, scope_in, stepped, timed
from tests.store.samples import prediction, record, result

ISSUE = "https://example.org/issues/7"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """The largest loss, which is also the latest, has recovered."""
    folder = tmp_path_factory.mktemp("project")

    def predicted(triton, cycles):
        return timed("suspect", None, triton, code_hash=str(cycles), predicted=prediction(cycles))

    nights = [
        [*(timed(case, 1.0, "3.6.0") for case in ("slow", "back", "late", "wrong")), predicted("3.6.0", 1000)],
        [stepped("slow", 1.1, "3.7.1", 1.0), stepped("back", 2.0, "3.7.1", 1.0), predicted("3.7.1", 2000)],
        [stepped("back", 1.0, "3.8.0", 2.0), stepped("late", 4.0, "3.8.0", 1.0)],
        [stepped("late", 1.0, "3.9.0", 4.0), result("wrong", None, "3.9.0", "wrong", reason="A race.")],
    ]
    for day, results in enumerate(nights):
        Store(folder / "results").add(record(*results, day=day))
    for case, at in (("slow", "3.7.1"), ("wrong", "3.9.0")):
        Triage(folder / "results").add("link", case, at, ISSUE)
    (folder / "site/pages").mkdir(parents=True)
    for name in (".flopwatch-site", "pages/stale.html"):
        (folder / "site" / name).touch()
    assert export(scope_in(folder / "results"), folder / "site") == 5
    return folder


def page_for(folder, case):
    return (folder / f"site/series/{page_of(f'{case} [sm90, runner-h100]')}.html").read_text()


@pytest.mark.parametrize("page", sorted(PAGES.keys() - {"history"}))
def test_each_page_gives_the_dashboards_answer(folder, page):
    written = (folder / "site" / f"{page.replace('overview', 'index')}.html").read_text()
    answer = ElementTree.fromstring(re.search('<p class="answer.*?</p>', written)[0]).text
    assert answer == Opened(scope_in(folder / "results"), page).answer


def test_every_link_leads_to_a_file_and_no_file_of_an_earlier_export_is_left(folder):
    places = {
        (path.parent / address.partition("#")[0]).resolve()
        for path in (folder / "site").rglob("*.html")
        for address in re.findall(r'(?:href|src)="(?!#|https:)([^"]+)"', path.read_text())
    }
    assert [place for place in places if not place.is_file()] == []
    assert set((folder / "site").rglob("*.html")) <= places


@pytest.mark.parametrize(
    ("case", "texts"),
    [
        ("slow", [f'href="{ISSUE}"', "flopwatch bisect --good 3.6.0 --bad 3.7.1 -k slow"]),
        ("wrong", [f'href="{ISSUE}"', "A race.", "flopwatch bisect --good 3.6.0 --bad 3.9.0 -k wrong"]),
        ("suspect", ["predicted change of throughput is -50.0%", "flopwatch bisect --good 3.6.0 --bad 3.7.1"]),
    ],
)
def test_a_finding_has_its_reason_its_command_and_its_issue(folder, case, texts):
    assert [text for text in texts if text not in page_for(folder, case)] == []


def test_the_feed_leads_with_what_is_open(folder):
    entries = ElementTree.parse(folder / "site/feed.xml").findall("{*}entry")
    assert [
        (each.findtext("{*}title"), each.findtext("{*}content").strip().split("\n")[0][:20]) for each in entries
    ] == [
        ("Triton 3.9.0: wrong", "wrong wrong (open) A"),
        ("Triton 3.7.1: the compiler changed", "-9.1% slow (open) ht"),
        ("Triton 3.7.1: predicted loss", "predicted -50.0% sus"),
        ("Triton 3.8.0: the compiler changed (no longer open)", "-75.0% late (recover"),
    ]
