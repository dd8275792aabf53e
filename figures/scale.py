"""`changes` and the dashboard on a long simulated history. Nothing of it is kept."""

import json
import os
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import typer

from flopwatch.dashboard.shell import PAGES
from flopwatch.store.folder import Store

from .browser import chromium, dashboard, drawn
from .simulated import nights


def main(runs: int = 1000, series: int = 300) -> None:
    with tempfile.TemporaryDirectory() as folder:
        os.environ["FLOPWATCH_CACHE"] = f"{folder}/cache"
        store, csv = Store(f"{folder}/results"), Path(folder, "history.csv")
        with csv.open("w") as file:
            print("series,commit,seconds", file=file)
            for record in nights(runs, series):
                store.add(record)
                file.writelines(f"{result.case},{result.triton},{result.seconds}\n" for result in record.results)
        print(f"{runs:,} runs of {series} series")
        for title, source in (("a CSV file", csv), ("records, first time", store.path), ("records, again", store.path)):
            start = time.perf_counter()
            done = subprocess.run([sys.executable, "-m", "flopwatch", "changes", source, "--json"], capture_output=True)
            print(f"changes on {title}: {time.perf_counter() - start:.1f} s, {len(json.loads(done.stdout))} found")
        _visit(store.path)


def _visit(results: Path) -> None:
    with chromium() as browser:
        page = browser.new_page(viewport={"width": 1500, "height": 1000})
        start = time.perf_counter()
        with dashboard("--results", results) as (address, server):
            listening = time.perf_counter() - start
            page.goto(address, wait_until="commit")
            drawn(page, "Overview")
            print(f"Overview: {time.perf_counter() - start:.2f} s from the restart; it listened at {listening:.2f} s")
            for title, _ in [*PAGES.values()][1:] + [*PAGES.values()][:1]:
                page.wait_for_timeout(2000)
                start = time.perf_counter()
                page.get_by_role("link", name=title, exact=True).dispatch_event("click")
                drawn(page, title)
                print(f"{title}: {time.perf_counter() - start:.2f} s")
            peak = re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{server}/status").read_text())[0]
            print(f"The server's peak memory: {int(peak) / 1024:.0f} MiB")


if __name__ == "__main__":
    typer.run(main)
