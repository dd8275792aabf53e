"""Tells the formats of files apart by what they hold."""

import json
import re
from pathlib import Path
from typing import NamedTuple

from ...asv.reader import MALFORMED
from ...core.errors import UserError
from ...core.files import decode_text
from . import action, google_benchmark, pytest_benchmark, tritonbench
from .csv_table import read_table
from .paths import Origin
from .readings import Readings, by_field
from .sheet import BadCell, read_sheet

KNOWN_FORMATS = (
    "flopwatch reads its own results, asv's, github-action-benchmark's data.js, "
    "the files of pytest-benchmark, Google Benchmark, perf_report and tritonbench, and CSV."
)
_JSON_START = re.compile(r'\s*(?:window\.BENCHMARK_DATA\s*=\s*)?(?=\{\s*["}]|\[\s*[\[{\]])')


class Contents(NamedTuple):
    readings: Readings
    # What is left of the file's name tells series apart, as two programs may give a benchmark the same name.
    is_told_by_name: bool = False
    # It repeats what the other files of its folder hold.
    is_summary: bool = False


def read_file(data: bytes, path: Path, origin: Origin) -> Contents:
    text = decode_text(data)
    try:
        if (start := _JSON_START.match(text)) or path.suffix.lower() in (".json", ".js"):
            contents = _of_json(text, start.end() if start else 0, path)
        else:
            contents = _of_sheet(text, path, origin)
    except json.JSONDecodeError as error:
        why = f"{error.msg.removesuffix(' at')} at line {error.lineno}"
        raise UserError(f"{path} is cut short or is not JSON ({why}). Restore it, or write it again.") from None
    except MALFORMED as error:
        raise UserError(
            f"{path} is damaged ({type(error).__name__}: {error}). Restore it, or write it again."
        ) from None
    if not len(contents.readings["case"]):
        raise UserError(f"{path} holds no times or rates. Check that the benchmarks ran.")
    return contents


def _of_json(text: str, start: int, path: Path) -> Contents:
    data = json.loads(text[start:].rstrip().removesuffix(";"))
    for reader in (action, pytest_benchmark, google_benchmark, tritonbench) if isinstance(data, dict) else ():
        if reader.is_its(data):
            return Contents(by_field(reader.read(data)), reader is google_benchmark, tritonbench.is_summary(data))
    raise UserError(f"{path} is JSON of an unknown kind. {KNOWN_FORMATS}")


def _of_sheet(text: str, path: Path, origin: Origin) -> Contents:
    sheet = read_sheet(text, path)
    if google_benchmark.is_its_sheet(sheet):
        try:
            return Contents(by_field(google_benchmark.read_sheet(sheet)), is_told_by_name=True)
        except BadCell as bad:
            raise sheet.refusal(bad) from None
    if tritonbench.is_its_sheet(sheet):
        return Contents(by_field(tritonbench.read_sheet(sheet, origin.name)))
    return Contents(read_table(sheet, origin))
