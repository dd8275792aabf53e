"""Pictures of the dashboard's pages, at laptop and phone width, light and dark."""

import re
from itertools import product
from pathlib import Path
from typing import Annotated, Literal

import typer

from flopwatch.report.pages import PAGES

from .browser import chromium, dashboard, drawn

WIDTHS = {"laptop": 1366, "phone": 390}
SCHEMES: tuple[Literal["light", "dark"], ...] = ("light", "dark")


def main(
    folder: Path,
    links: Annotated[list[str] | None, typer.Argument(help="Such as ladder?for=gfx950. All pages by default.")] = None,
    results: Path = Path("results"),
    height: int = 1400,
    only: Annotated[str, typer.Option(help="Such as phone, dark or laptop-light.")] = "",
) -> None:
    with chromium() as browser, dashboard("--results", results, "--writable") as (address, _):
        for (device, width), scheme in product(WIDTHS.items(), SCHEMES):
            if only not in f"{device}-{scheme}":
                continue
            page = browser.new_page(viewport={"width": width, "height": height}, color_scheme=scheme)
            for link in links or PAGES:
                page.goto(f"{address}/{link}")
                drawn(page, PAGES[link.partition("?")[0]].title)
                path = folder / f"{re.sub(r'[^a-zA-Z0-9.]+', '-', link)[:80]}-{device}-{scheme}.png"
                page.screenshot(path=path)
                print(path)


if __name__ == "__main__":
    typer.run(main)
