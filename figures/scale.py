"""`changes` and the dashboard on a long simulated history, in a real browser."""

import compileall
import json
import os
import re
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated

import psutil
import typer
from msgspec.structs import replace
from playwright.sync_api import Browser, Page

from flopwatch.core.files import MIB
from flopwatch.history import load_history
from flopwatch.report.pages import PAGES
from flopwatch.store.folder import Store, new_record_id

from .browser import chromium, dashboard, drawn, serving
from .simulated import nights

TITLES = [page.title for page in PAGES.values()]
RESTARTS = 3
# A visitor reads a page before the next click, and the browser finishes opening a tab before the server starts.
PAUSE_MS = 2000
LEAST_APP = f"""import streamlit as st
st.title("{TITLES[0]}")
st.vega_lite_chart({{"x": [1, 2]}}, {{"mark": "point", "encoding": {{"x": {{"field": "x"}}}}}})
"""


def main(
    runs: int = 1000,
    series: int = 300,
    folder: Annotated[Path | None, typer.Option(help="Keep the records here, or use those that it holds.")] = None,
    changes: Annotated[bool, typer.Option(help="Time `flopwatch changes` too.")] = True,
) -> None:
    # As pip does when it installs. Where Python may not write bytecode, every start would compile the sources again.
    for package in ("flopwatch", "dashboard"):
        compileall.compile_dir(Path(__file__).parents[1] / package, quiet=1)
    with tempfile.TemporaryDirectory() as name, chromium() as browser:
        scratch = Path(name)
        store = Store(folder or scratch / "results")
        for record in () if store.record_files() else nights(runs, series):
            store.add(record)
        files = store.record_files()
        print(f"{len(files):,} runs of {len(store.read(files[-1]).results)} series")
        if changes:
            _time_changes(store.path, scratch)
        _time_floor(browser, scratch / "app.py")
        os.environ["FLOPWATCH_CACHE"] = str(scratch / "cache")
        _time_dashboard(browser, store, Store(scratch / "later"))


def _time_changes(results: Path, scratch: Path) -> None:
    def once(title: str, source: Path) -> None:
        start = time.perf_counter()
        done = subprocess.run([sys.executable, "-m", "flopwatch", "changes", source, "--json"], capture_output=True)
        print(f"changes on {title}: {time.perf_counter() - start:.1f} s, {len(json.loads(done.stdout))} found")

    os.environ["FLOPWATCH_CACHE"] = str(scratch / "cache of changes")
    once("records, first time", results)
    once("records, again", results)
    points = load_history(results).points[["case", "commit", "value", "rank"]].sort_values("rank", kind="stable")
    points.iloc[:, :3].to_csv(scratch / "history.csv", header=["series", "commit", "seconds"], index=False)
    once("a CSV file", scratch / "history.csv")


def _time_floor(browser: Browser, app: Path) -> None:
    app.write_text(LEAST_APP)
    command = ["streamlit", "run", app, "--server.headless=true", "--server.address=localhost"]
    command += ["--browser.gatherUsageStats=false", "--server.fileWatcherType=none"]
    for _ in range(RESTARTS):
        with _started(browser, "Streamlit alone, with a chart of two points", serving(command, "--server.port")):
            pass


def _time_dashboard(browser: Browser, store: Store, later: Store) -> None:
    """A new record goes to a second folder, so that the first can be used again."""
    folders = f"--results={store.path}", f"--results={later.path}"
    with _started(browser, "Empty cache", dashboard(*folders)) as page:
        _click_through(page)
    for _ in range(RESTARTS - 1):
        with _started(browser, "Restart", dashboard(*folders)):
            pass
    with _started(browser, "Restart", dashboard(*folders)) as page:
        _click_through(page)
        now = datetime.now(UTC)
        later.add(replace(store.read(store.record_files()[-1]), id=new_record_id(now), time=now))
        print("  A new record arrives.")
        _click_through(page)


@contextmanager
def _started(browser: Browser, title: str, starting: AbstractContextManager[tuple[str, int]]) -> Iterator[Page]:
    """The first page of a new server, in a browser that has cached none of its scripts."""
    with browser.new_page(viewport={"width": 1500, "height": 1000}) as page:
        page.wait_for_timeout(PAUSE_MS)
        start = time.perf_counter()
        with starting as (address, server), _peaks(server) as peaks:
            listening = time.perf_counter() - start
            page.goto(address, wait_until="commit")
            drawn(page, TITLES[0])
            print(f"{title}: first page in {time.perf_counter() - start:.2f} s; it listened at {listening:.2f} s")
            yield page
        print(f"  Peak memory of the server, with any children: {sum(peaks.values()) / MIB:.0f} MiB")


def _click_through(page: Page) -> None:
    for title in TITLES[1:] + TITLES[:1]:
        link = page.get_by_role("navigation", name="Pages").get_by_role("link", name=title, exact=True)
        link.hover()
        page.wait_for_timeout(PAUSE_MS)
        start = time.perf_counter()
        page.mouse.down()
        page.mouse.up()
        drawn(page, title)
        print(f"  {title}: {time.perf_counter() - start:.2f} s")


@contextmanager
def _peaks(server: int) -> Iterator[dict[int, int]]:
    """The kernel's high-water mark of resident memory, mapped files included, by process."""
    peaks, done = dict[int, int](), threading.Event()

    def look() -> None:
        for process in (parent := psutil.Process(server), *parent.children(recursive=True)):
            with suppress(OSError):
                for size in re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text()):
                    peaks[process.pid] = 1024 * int(size)

    def watch() -> None:
        while not done.wait(0.25):
            look()

    (watcher := threading.Thread(target=watch)).start()
    try:
        yield peaks
    finally:
        done.set()
        watcher.join()
    look()


if __name__ == "__main__":
    typer.run(main)
