import csv
import json
import shutil
from pathlib import Path
from xml.etree import ElementTree

import pytest
from msgspec.structs import replace
from playwright.sync_api import Error, expect

from figures.browser import chromium, dashboard, drawn
from flopwatch.core.schema import PairedChange, TritonInfo
from flopwatch.dashboard.shell import PAGES
from flopwatch.store.folder import Store
from flopwatch.store.triage import Triage
from tests.history.foreign.samples import RUNS, tflops, write
from tests.store.samples import add, record, result

SHIPPED = Path(__file__).parents[2] / "results"
FP16 = "gemm/portable/v3_grouped/fp16/4096x4096x8192"
HOSTILE = "=![x](/leak.png) <img src=/leak.png> :red[a] $b$"
expect.set_options(timeout=20_000)


@pytest.fixture(scope="module")
def browser():
    try:
        with chromium() as browser:
            yield browser
    except Error as error:
        pytest.skip(f"needs Chromium: {error.message.splitlines()[0]}")


@pytest.fixture
def page(browser):
    page = browser.new_page(viewport={"width": 1400, "height": 1400})
    page.requested = []
    page.on("request", lambda request: page.requested.append(request.url))
    yield page
    page.close()
    assert [
        url
        for url in page.requested
        if "leak" in url.partition("?")[0] or not url.startswith(("http://localhost", "file:", "blob:", "data:"))
    ] == []


@pytest.fixture(scope="module")
def shipped(tmp_path_factory):
    """The dashboard on the real results, in a Python that can import neither torch nor Triton."""
    blockers = tmp_path_factory.mktemp("blockers")
    for name in ("torch", "triton"):
        (blockers / f"{name}.py").write_text("raise ImportError")
    with dashboard("--results", SHIPPED, PYTHONPATH=str(blockers)) as (address, _):
        yield address


def hostile_results(folder):
    store, commit = (
        Store(folder),
        TritonInfo(id="", name="b" * 40, kind="commit", version="3.9.0", subject=HOSTILE, url="javascript:1"),
    )
    add(store, result(HOSTILE, 1.0, code_hash="a", flops=1e12), result("x", 1.0))
    replay = PairedChange(triton="3.6.0", code_hash="a", paired_seconds=1, change=-0.5, interval=(-0.51, -0.49))
    results = (
        result(HOSTILE, 2.0, commit.name, code_hash="b", flops=1e12, vs_last_run=replay),
        result("x", None, commit.name, "failed", reason=HOSTILE),
    )
    path = store.add(replace(record(*results, day=1), tritons=(commit,)))
    path.with_name("cut.json").write_bytes(path.read_bytes()[:99])


def visit_every_page(page, address):
    page.goto(address)
    texts = {}
    for title, _ in PAGES.values():
        page.get_by_role("link", name=title, exact=True).click()
        drawn(page, title)
        texts[title] = page.get_by_test_id("stMain").inner_text()
    return texts


def test_from_the_overview_to_the_release_its_cause_and_the_bisect_command(page, shipped):
    page.goto(shipped)
    expect(page.get_by_text("Triton 3.6.0: the compiler changed").first).to_be_visible()
    page.get_by_role("link", name=FP16).filter(has_text="-7.9%").click()
    expect(page.get_by_text("Full waits for the matrix pipe")).to_be_visible()
    expect(page.get_by_text("-15.7% at equal clock and -7.9% under sustained load")).to_be_visible()
    expect(page.get_by_text(f"flopwatch bisect --good 3.5.1 --bad 3.6.0 -k {FP16} --target sm90")).to_be_visible()
    expect(page.get_by_role("link", name="Open 3.6.0")).to_have_attribute(
        "href", "https://github.com/triton-lang/triton/releases/tag/v3.6.0"
    )
    expect(page.get_by_text("This dashboard is read-only")).to_be_visible()


def test_selecting_a_point_shows_it_and_a_link_restores_the_view(page, shipped):
    page.goto(f"{shipped}/history?metric=ratio&dtype=fp16&target=sm90")
    drawn(page, "History")
    page.get_by_test_id("stVegaLiteChart").first.locator("path[aria-roledescription=circle]").last.click()
    expect(page.get_by_role("heading", name="Triton 3.9.0")).to_be_visible()
    drawn(page, "History")
    page.goto(page.url)
    expect(page.get_by_role("heading", name="Triton 3.9.0")).to_be_visible()
    expect(page.get_by_test_id("stVegaLiteChart").first).to_contain_text("against the baseline")
    expect(page.get_by_test_id("stSidebar")).to_contain_text("fp16")


def test_every_page_opens_on_the_real_results(page, shipped):
    texts = visit_every_page(page, shipped)
    assert "These two were timed together" in texts["Compare"]
    page.goto(f"{shipped}/ladder?for=gfx950&kernels=gemm/intra_wave&since=junk&triton=junk")
    expect(page.get_by_text("They were not measured here")).to_be_visible()
    page.goto(f"{shipped}/code-health?until=2001-01-01")
    expect(page.get_by_text("No result passes the filters")).to_be_visible()


def test_empty_then_damaged_and_hostile_results_and_triage_from_the_page(page, tmp_path):
    with dashboard("--results", tmp_path, "--writable") as (address, _):
        assert all("no results" in text for text in visit_every_page(page, address).values())
        hostile_results(tmp_path)
        texts = visit_every_page(page, address)
        assert all("cut.json is damaged" in text for text in texts.values())
        assert HOSTILE in texts["Overview"].replace("\N{WORD JOINER}", "")

        page.get_by_role("link", name="Compare").click()
        drawn(page, "Compare")
        with page.expect_download() as download:
            page.get_by_role("button", name="Download CSV").click()
        assert f"'{HOSTILE}" in [row[0] for row in csv.reader(download.value.path().read_text().splitlines())]

        page.get_by_role("link", name="History").click()
        page.get_by_label("Note").fill("Worth it.")
        page.get_by_role("button", name="Accept").click()
        expect(page.get_by_text("State: accepted")).to_be_visible()
    assert [(entry.action, entry.text) for entry in Triage(tmp_path).decisions] == [("accept", "Worth it.")]


def test_another_projects_asv_results_open_in_their_own_unit(page, tmp_path):
    folder = shutil.copytree(SHIPPED / "asv", tmp_path / "theirs")
    listing = json.loads((folder / "benchmarks.json").read_text().replace('"seconds"', '"furlongs"'))
    (folder / "benchmarks.json").write_text(json.dumps(listing))
    with dashboard("--results", folder) as (address, _):
        visit_every_page(page, address)
        page.get_by_role("link", name="History").click()
        expect(page.get_by_test_id("stVegaLiteChart").first).to_contain_text("Value (furlongs)")


def test_a_rate_is_shown_in_its_own_unit_and_a_loss_as_a_fall(page, tmp_path):
    write(tmp_path / "cut.json", "{")
    with dashboard("--results", tmp_path) as (address, _):
        page.goto(address)
        expect(page.get_by_text("1 file could not be read. There are no other results")).to_be_visible()
        write(tmp_path / "h.csv", "kernel,commit,TFLOPS\n" + "".join(f"gemm,c{n // 2},{tflops(n)}\n" for n in RUNS))
        assert "-20.0%" in visit_every_page(page, address)["Overview"]
        page.goto(f"{address}/history?series=gemm&at=c3")
        for text in ("TFLOPS (higher is better)", "1,100", "-20.0%"):
            expect(page.get_by_test_id("stVegaLiteChart").first).to_contain_text(text)
        expect(page.get_by_text("Throughput -20.0% since c2")).to_be_visible()
        page.get_by_role("link", name="Compare").click()
        drawn(page, "Compare")
        with page.expect_download() as download:
            page.get_by_role("button", name="Download CSV").click()
    (row,) = csv.DictReader(download.value.path().read_text("utf-8-sig").splitlines())
    figures = [float(row[name]) for name in ("Old", "New", "Throughput (%)")]
    assert (row["Unit"], figures) == ("TFLOPS", pytest.approx([1100, 880, -20], rel=0.01))


def test_the_static_site_works_from_files_and_keeps_text_as_text(flopwatch, page, tmp_path):
    hostile_results(tmp_path / "results")
    assert flopwatch("export", "site", cwd=tmp_path).status == 0
    page.goto((tmp_path / "site/index.html").as_uri())
    page.get_by_role("link", name=HOSTILE).first.click()
    expect(page.get_by_text("flopwatch bisect --good 3.6.0")).to_be_visible()
    assert page.evaluate("[...document.images].map(image => image.naturalWidth > 0)") == [True, True]
    titles = [title.text for title in ElementTree.parse(tmp_path / "site/feed.xml").iterfind("{*}entry/{*}title")]
    assert titles == [f"Triton bbbbbbbbbb ({HOSTILE}): the compiler changed"]
    assert "open regressions: 1" in (tmp_path / "site/badges/regressions.svg").read_text()
    assert "holds other files" in flopwatch("export", "results", cwd=tmp_path).err
