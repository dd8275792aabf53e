"""The address is the state, on the real results."""

from urllib.parse import parse_qs, urlsplit

from playwright.sync_api import expect

from figures.browser import drawn, go_to
from flopwatch.report.pages import PAGES

FP16 = "gemm/portable/v3_grouped/fp16/4096x4096x8192"
SERIES = f"{FP16} [sm90, cloud-H100-80GB-HBM3]"


def query_of(page):
    return {name: words[0] for name, words in parse_qs(urlsplit(page.url).query).items()}


def choose(page, label, option):
    page.get_by_role("combobox", name=label).click()
    page.get_by_role("option", name=option, exact=True).click()


def test_from_the_overview_to_the_release_its_cause_and_the_bisect_command(page, shipped):
    page.goto(shipped)
    page.get_by_text("Show the other").first.click()
    page.get_by_role("row").filter(has_text="-7.9% (").get_by_role("link", name=FP16).click()
    expect(page.get_by_text("Full waits for the matrix pipe")).to_be_visible()
    expect(page.get_by_text("-15.7% at equal clock and -7.9% under sustained load")).to_be_visible()
    expect(page.get_by_text(f"flopwatch bisect --good 3.5.1 --bad 3.6.0 -k {FP16} --target sm90")).to_be_visible()
    expect(page.get_by_role("link", name="Open 3.6.0")).to_have_attribute(
        "href", "https://github.com/triton-lang/triton/releases/tag/v3.6.0"
    )
    expect(page.get_by_text("This dashboard is read-only")).to_be_visible()


def test_each_action_is_one_step_back(page, shipped):
    page.goto(shipped)
    chart, main = page.get_by_test_id("stVegaLiteChart").first, page.get_by_test_id("stMain")
    actions = [
        (lambda: None, "Overview", "predicted losses are open"),
        (lambda: choose(page, "Target", "sm90"), "Overview", "leave only target sm90"),
        (lambda: chart.locator("path[aria-roledescription=bar]").first.click(), "History", "At Triton 3.8.0"),
        (lambda: chart.locator("path[aria-roledescription=point]").last.click(), "History", "At Triton 3.9.0"),
        (lambda: choose(page, "Show", "Clock under load (MHz)"), "History", "Clock under load (MHz)"),
        (lambda: choose(page, "Series", f"{FP16} on H100"), "History", f"{FP16} on H100 runs at"),
        (lambda: go_to(page, "Compare"), "Compare", "leave only target sm90"),
    ]
    seen = []
    for act, title, text in actions:
        act()
        expect(main).to_contain_text(text)
        drawn(page, title)
        page.keyboard.press("Escape")
        seen.append((page.url, page.evaluate("history.length"), page.locator(".answer").inner_text()))
    assert [length - seen[0][1] for _, length, _ in seen] == list(range(len(actions)))
    for (_, title, text), (url, _, answer) in reversed(list(zip(actions, seen, strict=True))[:-1]):
        page.go_back()
        expect(main).to_contain_text(text)
        expect(page.locator(".answer")).to_have_text(answer)
        drawn(page, title)
        assert page.url == url
    expect(page.get_by_test_id("stSidebar")).not_to_contain_text("sm90")
    page.go_forward()
    expect(page.get_by_test_id("stSidebar")).to_contain_text("sm90")


def test_a_link_of_the_first_release_opens_the_same_view_and_its_filters_go_along(page, shipped):
    page.goto(f"{shipped}/history?series={SERIES}&metric=ratio&at=3.7.1&dtype=fp16&target=sm90")
    expect(page.get_by_role("heading", name="Triton 3.7.1")).to_be_visible()
    expect(page.get_by_test_id("stVegaLiteChart").first).to_contain_text("against the baseline")
    expect(page.get_by_text("This link")).to_have_count(0)
    go_to(page, "Leaderboard")
    assert query_of(page) == {"dtype": "fp16", "target": "sm90"}
    expect(page.get_by_test_id("stSidebar")).to_contain_text("fp16")


def test_a_stale_link_says_so(page, shipped):
    page.goto(f"{shipped}/ladder?triton=2.0.0&since=junk&dtype=fp3")
    for text in ("2.0.0\N{RIGHT DOUBLE QUOTATION MARK}, which is not among", "date junk", "dtype fp3"):
        expect(page.get_by_text(text)).to_be_visible()


def test_a_family_takes_in_those_below_it_and_no_filter_hides_a_runner(page, shipped):
    page.goto(f"{shipped}/overview?family=attention")
    expect(page.get_by_role("link", name="attention/portable/flash/fp16").first).to_be_visible()
    expect(page.get_by_role("link", name="gemm/")).to_have_count(0)
    page.goto(f"{shipped}/code-health?until=2001-01-01")
    expect(page.get_by_text("No result passes the filters")).to_be_visible()
    go_to(page, "Runners")
    expect(page.get_by_role("row").filter(has_text="cloud-H200")).to_contain_text("silent")


def test_on_a_phone_every_page_opens_with_an_answer_and_a_chart_that_leads_on(page, shipped):
    page.set_viewport_size({"width": 390, "height": 800})
    page.goto(shipped)
    for each in PAGES.values():
        go_to(page, each.title)
        expect(page.locator(".answer")).to_be_in_viewport()
        marks = page.get_by_test_id("stVegaLiteChart").first.locator(".role-mark > *")
        assert marks.evaluate_all("marks => marks.some(mark => mark.__data__.href)"), each.title
        assert page.get_by_test_id("stMain").evaluate("main => main.scrollWidth <= main.clientWidth"), each.title
