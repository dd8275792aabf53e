"""A dashboard server and a browser to look at it, for the figures and the tests."""

import os
import shutil
import socket
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager

from playwright.sync_api import Browser, Page, sync_playwright

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
WAIT_MS = 300_000
IS_DRAWN = """title => document.querySelector("h1")?.textContent === title
    && document.querySelector("[data-test-script-state=notRunning]")
    && !document.querySelector("[data-testid=stSkeleton]")
    && [...document.querySelectorAll("[data-testid=stVegaLiteChart]")].every(each => each.querySelector(".marks"))"""


@contextmanager
def chromium() -> Iterator[Browser]:
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=shutil.which("chromium") or shutil.which("google-chrome"), args=QUIET
        )


def dashboard(*options: object, **variables: str) -> AbstractContextManager[tuple[str, int]]:
    return serving(["flopwatch", "dashboard", *options], "--port", **variables)


@contextmanager
def serving(module: Sequence[object], port_option: str, /, **variables: str) -> Iterator[tuple[str, int]]:
    """Its address and process id, as soon as it listens."""
    with socket.create_server(("localhost", 0)) as probe:
        port = probe.getsockname()[1]
    command = [sys.executable, "-m", *map(str, module), f"{port_option}={port}"]
    with subprocess.Popen(command, env=os.environ | variables, stdout=subprocess.DEVNULL) as server:
        try:
            while server.poll() is None and not _listens(port):
                time.sleep(0.02)
            yield f"http://localhost:{port}", server.pid
        finally:
            server.kill()


def drawn(page: Page, title: str) -> None:
    """Waits until the page with that title has run to its end and drawn its charts. Raises on an exception."""
    page.wait_for_function(IS_DRAWN, arg=title, polling=10, timeout=WAIT_MS)
    if errors := page.get_by_test_id("stException").all_inner_texts():
        raise RuntimeError(errors[0])


def go_to(page: Page, title: str) -> None:
    page.get_by_role("navigation").get_by_role("link", name=title, exact=True).click()
    drawn(page, title)


def _listens(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("localhost", port)) == 0
