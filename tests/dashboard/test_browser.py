"""Results of every kind, in the dashboard and in the static site."""

import csv
import json
import shutil
from xml.etree import ElementTree

import pytest
from msgspec.structs import replace
from playwright.sync_api import expect

from figures.browser import dashboard, go_to
from flopwatch.core.schema import PairedChange, TritonInfo
from flopwatch.report.pages import PAGES
from flopwatch.store.folder import Store
from tests.history.foreign.samples import RUNS, tflops, write
from tests.report.pages.visiting import SHIPPED
from tests.store.samples import add, record, result

HOSTILE = "=![x](/leak.png) <img src=/leak.png> :red[a] $b$"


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
    for each in PAGES.values():
        go_to(page, each.title)
        texts[each.title] = page.get_by_test_id("stMain").inner_text()
    return texts


def downloaded_comparison(page, address):
    page.goto(address)
    page.get_by_text("Every figure").click()
    with page.expect_download() as download:
        page.get_by_role("button", name="Download CSV").click()
    return list(csv.DictReader(download.value.path().read_text("utf-8-sig").splitlines()))


def test_empty_then_damaged_and_hostile_results(page, tmp_path):
    with dashboard("--results", tmp_path, "--writable") as (address, _):
        assert all("no results" in text for text in visit_every_page(page, address).values())
        hostile_results(tmp_path)
        texts = visit_every_page(page, address)
        assert all("cut.json is damaged" in text for text in texts.values())
        assert all(HOSTILE in texts[title] for title in ("Overview", "History", "Compare"))
        assert any(f"'{HOSTILE}" in row.values() for row in downloaded_comparison(page, f"{address}/compare"))


def test_another_projects_asv_results_open_in_their_own_unit(page, tmp_path):
    folder = shutil.copytree(SHIPPED / "asv", tmp_path / "theirs")
    listing = json.loads((folder / "benchmarks.json").read_text().replace('"seconds"', '"furlongs"'))
    (folder / "benchmarks.json").write_text(json.dumps(listing))
    with dashboard("--results", folder) as (address, _):
        visit_every_page(page, address)
        go_to(page, "History")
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
        (row,) = downloaded_comparison(page, f"{address}/compare?old=c2&new=c3")
    figures = [float(row[name]) for name in ("Old", "New", "Throughput (%)")]
    assert (row["New unit"], figures) == ("TFLOPS", pytest.approx([1100, 880, -20], rel=0.01))


def test_the_static_site_works_from_files_and_keeps_text_as_text(flopwatch, page, tmp_path):
    hostile_results(tmp_path / "results")
    assert flopwatch("export", "site", cwd=tmp_path).status == 0
    page.goto((tmp_path / "site/index.html").as_uri())
    expect(page.locator(".answer")).to_contain_text(HOSTILE)
    page.locator(".wide path[d]").and_(page.locator("a > *")).first.click()
    expect(page.get_by_text("flopwatch bisect --good 3.6.0")).to_be_visible()
    assert page.evaluate("[...document.images].map(image => image.naturalWidth > 0)") == [True]
    titles = [title.text for title in ElementTree.parse(tmp_path / "site/feed.xml").iterfind("{*}entry/{*}title")]
    assert titles == [f"Triton bbbbbbbbbb ({HOSTILE}): {what}" for what in ("failed", "the compiler changed")]
    assert "open regressions: 1" in (tmp_path / "site/badges/regressions.svg").read_text()
    assert "holds other files" in flopwatch("export", "results", cwd=tmp_path).err
