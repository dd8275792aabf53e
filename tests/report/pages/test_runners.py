from datetime import UTC, datetime

import pytest
from msgspec.structs import replace

from flopwatch.core.schema import Machine
from flopwatch.report.pages.blocks import Chart, Rows
from flopwatch.store.folder import Store
from tests.report.pages.visiting import Opened, scope_in, timed
from tests.store.samples import record, result

TODAY = (datetime.now(UTC) - record().time).days


def with_timing(**fields):
    made = timed("k", 1.0, "3.6.0")
    return replace(made, timing=replace(made.timing, **{"noise": 0.002, "clock_mhz": 1500} | fields))


LAST_RUNS = {
    "failing": result("k", None, status="failed"),
    "not timing": timed("k", None, "3.6.0"),
    "throttled": with_timing(throttling=("power", "thermal")),
    "disturbed": replace(with_timing(), marks=("busy",)),
    "noisy": with_timing(noise=0.03),
    "healthy": with_timing(throttling=("power",)),
}


def add_runs(folder, name, days, last):
    for day in days:
        made = last if day == days[-1] else with_timing()
        Store(folder).add(record(made, day=TODAY + day, machine=Machine(name=name.replace(" ", "-"), host=name)))


def statuses(page):
    return [(runner.text, status.text) for runner, status, *_ in page.all(Rows)[0].rows]


def test_each_runner_has_a_status_and_the_worst_is_first(tmp_path):
    for name, last in sorted(LAST_RUNS.items()):
        add_runs(tmp_path, name, [-3, -2, -1, 0], last)
    add_runs(tmp_path, "silent", [-12, -11, -10], with_timing())
    scope = scope_in(tmp_path)
    page = Opened(scope, "runners")
    assert statuses(page) == [(status.replace(" ", "-"), status) for status in ("silent", *LAST_RUNS)]
    assert page.answer == "6 of 7 runners need attention. silent is silent. It last ran 10 days ago."
    one = Opened(scope, page.all(Chart)[0].rows.query("status == 'throttled'")["link"].item())
    assert one.answer.endswith("a limit other than power slowed 1 of 1 timing.")
    assert len(one.all(Chart)) == 3


@pytest.mark.parametrize(("days", "status"), [([-19, -12, -5], "healthy"), ([-7, -6, -5], "silent")])
def test_silence_is_judged_by_the_runners_own_rhythm(tmp_path, days, status):
    add_runs(tmp_path, "weekly", days, with_timing())
    assert statuses(Opened(scope_in(tmp_path), "runners")) == [("weekly", status)]


def test_a_runner_on_which_the_same_code_became_slower_is_slowed(tmp_path):
    for day in range(-15, 1):
        made = timed("k", (1.2 if day > -6 else 1) + day % 2 / 1000, "3.6.0", code_hash="same")
        Store(tmp_path).add(record(made, day=TODAY + day))
    assert statuses(Opened(scope_in(tmp_path), "runners")) == [("runner-h100", "slowed")]
