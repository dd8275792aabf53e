"""Histories of twelve runs, in which a kernel loses a fifth of its throughput at the seventh."""

import json

from flopwatch.history import load_history
from flopwatch.history.changes import analyse

RUNS = range(12)


def ms(run):
    return (1 if run < 6 else 1.25) * (1 + run % 3 / 1000)


def tflops(run):
    return 1100 / ms(run)


def day(run):
    return f"2026-03-{run + 10}"


def commit(run):
    """Hashes in no order."""
    return f"{(run + 1) * 0x9E3779B % 0x1000000:06x}a"


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content if isinstance(content, str) else json.dumps(content, indent=1))
    return path


def changes(path):
    return [(each.series, each.at, round(each.change, 2)) for each in analyse(load_history(path)).changes]


def latest(path):
    """Each series' last figure as people see it, with its unit; or its status, if it has none."""
    history = load_history(path)
    return {
        row.series: (float(f"{1 / row.value if row.series in history.rates else row.value:.3g}"), row.unit)
        if row.status == "ok"
        else row.status
        for row in history.latest.itertuples()
    }
