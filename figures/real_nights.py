"""Replays a package's real builds as one night each, with upstream's releases arriving on their real dates.

Each night is the real command, started with nothing but a local results branch, and it keeps its issues on a local
stand-in for GitHub. All that it writes goes to FOLDER.
"""

import json
import os
import subprocess
import sys
import time
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated

import typer

from flopwatch.store.folder import Store
from flopwatch.tritons.index import Index

from .dated_index import DatedIndex
from .github_stand_in import REPOSITORY, Hub, serving

# One shape and type of each kind of built-in kernel for gfx950.
CASES = [
    *("fp16/4096x4096x8192", "v3_grouped/fp8", "flash/fp16/b4_h16_s4096_d128", "a8w8/bf8/4096x4096x16384"),
    *("mxfp4/4096x4096x32768", "four_wave_fp8", "bf16/b32_h8_s4096", "split_k/fp16/16x", "moe/", "conv2d"),
    *("gqa/fp16/b2_h32_g4_s4096_d128_causal", "decode", "layernorm", "rope"),
]


def main(
    folder: Path,
    package: str = "tokenspeed-triton",
    patterns: Annotated[list[str] | None, typer.Option("-k")] = None,
) -> None:
    folder.mkdir(parents=True)
    subprocess.run(["git", "init", "-q", "--bare", folder / "remote.git"], check=True)
    wheels = {name: Index().wheels(name) for name in ("triton", package)}
    dates = sorted(wheel.date for wheel in wheels[package] if wheel.date)
    with serving(Hub()) as hub, serving(DatedIndex(wheels, datetime.now(UTC))) as index:
        outside = {name: value for name, value in os.environ.items() if not name.startswith(("PIP_FIND", "PIP_EXTRA"))}
        local = {"PIP_CONFIG_FILE": os.devnull, "PIP_INDEX_URL": index.url, "FLOPWATCH_WEBHOOK": f"{hub.url}/hook"}
        options = [
            *("--follow", package, "--index", index.url, "--target", "gfx950", "--suspects"),
            *("--remote", "remote.git", "--repository", REPOSITORY, "--site", "site"),
            *(word for pattern in patterns or CASES for word in ("-k", pattern)),
        ]
        for night, index.now in enumerate(dates, 1):
            started, posted, results = time.monotonic(), len(hub.posts), folder / f"night{night}"
            with (folder / f"night{night}.log").open("w") as log:
                command = [sys.executable, "-m", "flopwatch", "nightly", *options, "--results", results.name]
                status = subprocess.call(command, cwd=folder, env=outside | hub.variables | local, stderr=log)
            print(f"Night {night}, {index.now:%Y-%m-%d}: status {status} after {time.monotonic() - started:.0f} s.")
            _show(results)
            for post in hub.posts[posted:]:
                print(f"  {post['event']}: {post['title']}", flush=True)
            (folder / "issues.json").write_text(json.dumps(hub.data["issues"], indent=1))
        for issue in hub.data["issues"]:
            print(f"#{issue['number']} ({issue['state']}): {issue['title']}")


def _show(results: Path) -> None:
    record = next(Store(results).records(newest_first=True), None)
    for triton in record.tritons if record else ():
        statuses = [result.status for result in (record.results if record else ()) if result.triton == triton.name]
        print(f"  {triton.name}: {', '.join(f'{statuses.count(s)} {s}' for s in sorted(set(statuses)))}", flush=True)


if __name__ == "__main__":
    typer.run(main)
