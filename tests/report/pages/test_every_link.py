"""Seeded walks along the links and the controls of every page, in histories of every kind."""

import random
import re
from datetime import date
from html import unescape

import pytest

from flopwatch.report.html import as_html, safe_for_spreadsheets
from flopwatch.report.pages import PAGES
from flopwatch.report.pages.blocks import Answer, Chart, Data
from flopwatch.report.views.links import link, split_link
from flopwatch.store.folder import Store
from tests.history.foreign.samples import RUNS, tflops, write
from tests.report.pages.visiting import SHIPPED, Opened, scope_in, shipped_scope, stepped, timed
from tests.store.samples import record, result

STEPS = 6


def of_records(*runs):
    def made(folder):
        for day, results in enumerate(runs):
            Store(folder).add(record(*results, day=day))
        return scope_in(folder)

    return made


def of_csv(folder):
    lines = (f"{kernel},c{n // 2},{tflops(n)}\n" for n in RUNS for kernel in ("gemm", "a b&c=d#e@f")[: 1 + n % 2])
    write(folder / "h.csv", "kernel,commit,TFLOPS\n" + "".join(lines))
    return scope_in(folder / "h.csv")


CHANGING = of_records(
    [timed("a", 1, "3.6.0"), timed("gone", 1, "3.6.0"), timed("b", 1, "3.6.0")],
    [stepped("a", 2, "3.7.1", 1), result("b", None, "3.7.1", "wrong"), result("new", None, "3.7.1", "failed")],
    [stepped("a", 3, "3.7.1", 2), result("b", None, "3.8.0", "unsupported")],
)
HISTORIES = {
    "shipped": lambda _: shipped_scope(),
    "shipped, filtered": lambda _: shipped_scope().narrowed({"dtype": ["fp8"]}, None, date(2026, 12, 26)),
    "asv": lambda _: scope_in(SHIPPED / "asv"),
    "csv": of_csv,
    "one result": of_records([result()]),
    "nothing supported": of_records([result(seconds=None, status="unsupported")]),
    "nothing sound": of_records([result(seconds=None, status="failed")], [result(seconds=None, status="wrong")]),
    "changing": CHANGING,
    "changing, from a day on": lambda folder: CHANGING(folder).narrowed({"dtype": []}, date(2026, 1, 2), None),
    "changing, up to a day": lambda folder: CHANGING(folder).narrowed({"dtype": []}, None, date(2026, 1, 1)),
}


def links_of(page):
    html = as_html(page.blocks, str)
    marks = (each for chart in page.all(Chart) for each in chart.rows.get("link", ()) if isinstance(each, str) and each)
    found = sorted({*map(unescape, re.findall('href="([^"]+)" data-page', html)), *marks})
    assert [each for each in found if each.startswith("#") and f'id="{each[1:]}"' not in html] == []
    return [each for each in found if not each.startswith("#")]


@pytest.mark.parametrize("history", HISTORIES)
def test_no_link_is_stale_and_no_choice_breaks_a_page(history, tmp_path):
    scope, chance = HISTORIES[history](tmp_path), random.Random(0)
    for start in PAGES:
        address, is_link = start, True
        for _ in range(STEPS):
            page = Opened(scope, address)
            assert isinstance(page.blocks[0], Answer), address
            assert not re.search(r"\b(nan|inf)\b| None\b", page.answer), address
            assert not (is_link and page.visit.stale), address
            assert all(safe_for_spreadsheets(data.rows()).columns.is_unique for data in page.all(Data)), address
            onward, controls = links_of(page), page.visit.controls
            if is_link := bool(onward) and (not controls or chance.random() < 0.6):
                address = chance.choice(onward)
            elif controls:
                (name, query), control = split_link(address), chance.choice(controls)
                address = link(name, query | {control.name: chance.choice(control.options)})
