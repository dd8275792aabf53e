"""A card that ROCm could not name, and that has its name now."""

import json
from pathlib import Path

import pytest
from msgspec.structs import replace

from flopwatch.asv.view import refresh_view
from flopwatch.compare.rules import Rules
from flopwatch.core.schema import Machine
from flopwatch.history import load_history
from flopwatch.store.folder import Store
from flopwatch.store.names import continued, machine_name
from flopwatch.store.side import Side
from flopwatch.suites.selection import Selection
from flopwatch.targets import peak_tflops
from tests.store.samples import add, result

LAUNCHERS = Path(__file__).parents[1] / "specimens/launchers.py"

UNNAMED = Machine(name="lab-Radeon-Graphics", host="lab", gpu="AMD Radeon Graphics", target="gfx950", processors=256)
BLANK = replace(UNNAMED, name="lab", gpu="")
MI355X = replace(UNNAMED, name="lab-MI355X", gpu="AMD Instinct MI355X")
MI350X = replace(UNNAMED, name="lab-MI350X", gpu="AMD Instinct MI350X")


def names_given(folder, *machines):
    """Stores a record of each machine in turn."""
    store = Store(folder)
    for day, machine in enumerate(machines):
        add(store, result(target="gfx950", triton=f"3.{day}.0"), day=day, machine=continued(machine, store))
    return [machine_name(record.machine) for record in store.records()]


@pytest.mark.parametrize("old", [UNNAMED, BLANK])
def test_the_history_and_the_asv_view_go_on_under_the_old_name_and_peaks_follow_the_new(tmp_path, old):
    assert names_given(tmp_path, old, MI355X, MI355X) == [old.name] * 3
    history = load_history(tmp_path)
    assert [name.rpartition(" ")[2] for name in history.spans] == [f"{old.name}]"]
    assert peak_tflops(history.machines[old.name].gpu, 16) == 2517
    refresh_view(Store(tmp_path))
    # asv draws a line for each set of parameters.
    parameters = [json.loads(path.read_text())["params"] for path in tmp_path.glob("asv/*/*-base.json")]
    assert parameters == [{"machine": old.name, "gpu": old.gpu, "arch": "gfx950", "config": "base"}] * 3


@pytest.mark.parametrize(
    "other",
    [
        replace(MI355X, name="den-MI355X", host="den"),
        replace(MI355X, name="lab-MI355X-32cu", processors=32),
        replace(MI355X, name="lab-MI355X-stand-in", stand_in=True),
        replace(MI355X, name="lab-MI300X", gpu="AMD Instinct MI300X", target="gfx942"),
    ],
)
def test_another_machine_does_not_take_over_the_series(tmp_path, other):
    assert names_given(tmp_path, UNNAMED, other, MI355X) == [UNNAMED.name, other.name, UNNAMED.name]


def test_a_card_that_is_put_in_later_starts_its_own_series(tmp_path):
    given = names_given(tmp_path, UNNAMED, MI355X, MI350X, MI355X)
    assert given == [UNNAMED.name, UNNAMED.name, MI350X.name, UNNAMED.name]


def test_times_from_before_and_after_the_mending_are_comparable():
    def doubts(old, new):
        sides = (Side(result(target="gfx950", seconds=n, code_hash=f"{n}"), f"{n}", m) for n, m in ((1, old), (2, new)))
        return "not comparable" in str(Rules().judge(*sides))

    assert not doubts(UNNAMED, MI355X)
    assert doubts(MI350X, MI355X)
    assert doubts(replace(UNNAMED, host="den"), MI355X)


def test_the_first_run_under_the_mended_name_replays_the_last_run(gpu, installed, tmp_path, monkeypatch):
    store = Store(tmp_path / "results")
    monkeypatch.setenv("STAND_IN_PCI_ID", "0")
    (suite := tmp_path / LAUNCHERS.name).write_text(LAUNCHERS.read_text())
    old = gpu.record(gpu.build(Selection(suite, ("plain",)), [installed]), store).record
    monkeypatch.delenv("STAND_IN_PCI_ID")
    suite.write_text(LAUNCHERS.read_text().replace("512", "256"))
    gpu.executor.gpu.close()
    del gpu.executor.gpu.found, gpu.executor.machine
    new = gpu.record(gpu.build(Selection(suite, ("plain",)), [installed]), store).record
    assert (old.machine.gpu, new.machine.gpu) == ("AMD Radeon Graphics", "AMD Instinct MI355X")
    assert new.results[0].vs_last_run.record == old.id
    assert list(load_history(store.path).spans) == ["plain [gfx950, test-Radeon-Graphics-stand-in]"]
