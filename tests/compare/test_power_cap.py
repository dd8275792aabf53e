"""Verdicts, the autotuner and the history under a power cap, on the stand-in. A 17th workgroup takes 6% more cycles."""

import json
import re
from dataclasses import replace
from pathlib import Path

import pytest

from flopwatch.compare.pairs import compare
from flopwatch.core.schema import Figure
from flopwatch.core.settings import Config
from flopwatch.history import load_history
from flopwatch.history.changes import analyse, explain
from flopwatch.measure.goal import ForRecord, ForVerdict
from flopwatch.pipeline import last_picks
from flopwatch.store.folder import Store
from flopwatch.suites.selection import Selection

SUITE = Path(__file__).parents[1] / "specimens/idling.py"
PLAIN, IDLING = "IDLE=0,", "IDLE=1,"


@pytest.fixture
def draw(gpu, amdsmi, monkeypatch):
    """Sets the power that each size of grid draws, as a multiple of the cap."""

    def set_to(draws, speed=1):
        monkeypatch.setenv("STAND_IN_DRAW", json.dumps(draws))
        monkeypatch.setenv("STAND_IN_SPEED", str(speed))
        gpu.executor.gpu.close()

    return set_to


@pytest.fixture
def built(gpu, installed, monkeypatch, tmp_path):
    # No pick of an earlier test is remembered.
    monkeypatch.setattr(last_picks, "digest_of", lambda *key, real=last_picks.digest_of: real(str(tmp_path), *key))

    def build(case, idle=0):
        configs = (Config("idle", {"IDLE": idle}),) if idle else ()
        (made,) = gpu.build(Selection(SUITE, (case,), configs=configs), [installed])
        return replace(made, config=Config())

    return build


def test_more_cycles_at_less_power_are_a_gain_with_a_note_and_a_loss_only_when_paired(gpu, draw, built):
    draw({16: 1.4, 17: 1.25})
    pair = built("fixed"), built("fixed", idle=1)
    (auto,), (paired,) = (compare(gpu, [pair], ForVerdict(figure)) for figure in (Figure.AUTO, Figure.PAIRED))
    row = auto.as_json()
    assert (row["verdict"], row["figure"], row["change"]) == ("faster", "sustained", row["sustained_change"])
    assert row["paired_change"] == pytest.approx(16 / 17 - 1, abs=0.005)
    assert row["change"] == pytest.approx(16 * 1.4 / 17 / 1.25 - 1, abs=0.004)
    assert row["interval"][0] < row["change"] < row["interval"][1]
    why = re.search(r"([\d.]+)% more cycles but ([\d.]+)% less energy a call; the clock rose from", row["notes"][0])
    assert float(why[1]) == pytest.approx(6.25, abs=0.6)
    # A reading of the counter is placed to within one sample, which is over 1% of a block here, on each side.
    assert float(why[2]) == pytest.approx(5.1, abs=3)
    timing = auto.new.result.timing
    assert timing.joules == pytest.approx(timing.watts * timing.seconds, rel=0.01)
    assert (paired.verdict, paired.change) == ("slower", paired.paired_change)
    assert paired.sustained_change == pytest.approx(auto.change, abs=0.004)

    draw({})
    (free,) = compare(gpu, [pair], ForVerdict())
    assert (free.verdict, free.figure, free.change, free.alerts) == ("slower", "paired", free.paired_change, ())
    assert free.sustained_change == pytest.approx(free.change, abs=0.002)
    assert sum(side.result.gpu_seconds for side in (free.old, free.new)) < 6


def test_the_autotuner_picks_by_the_verdicts_figure_and_keeps_its_pick_until_it_is_beaten(gpu, draw, built):
    def pick(figure=Figure.AUTO):
        return gpu.evaluate([built("tuned")], ForRecord(figure)).results[0].tuned[: len(PLAIN)]

    draw({16: 1.4, 17: 1.25})
    assert (pick(), pick(Figure.PAIRED)) == (IDLING, PLAIN)
    draw({16: 1.4, 17: 1.4 * 16 / 17 * 1.007})
    assert pick() == IDLING
    draw({16: 1.4, 17: 1.4 * 16 / 17 * 1.015})
    assert pick() == PLAIN


def test_sides_that_pick_differently_say_so_first_and_give_the_change_at_one_pick(gpu, draw, built):
    draw({16: 1.4, 17: 1.2, 18: 1.4})
    (judgement,) = compare(gpu, [(built("tuned", idle=1), built("tuned"))], ForVerdict())
    assert judgement.change == pytest.approx(16 * 1.4 / 17 / 1.2 - 1, abs=0.005)
    assert judgement.causes[0].startswith("The autotuner's choice went from IDLE=0,")
    same, _, change = judgement.causes[1].partition("), the change is ")
    assert same.startswith("At the same configuration (IDLE=0,")
    assert abs(float(change.removesuffix("%."))) < 0.5
    assert sum(side.result.gpu_seconds for side in (judgement.old, judgement.new)) <= 15


def test_a_hopeless_configuration_costs_one_call(gpu, draw, built):
    draw({})
    (result,) = gpu.evaluate([built("crowded")], ForRecord()).results
    one_call_each = result.seconds / 16 * sum(range(216, 1416, 100))
    assert result.tuned.startswith(PLAIN)
    assert one_call_each < result.gpu_seconds < one_call_each + 3


def test_a_nights_label_is_sustained_and_leaves_out_what_the_machine_did(gpu, draw, built, tmp_path):
    store = Store(tmp_path / "results")
    for idle, speed in ((0, 1), (1, 0.8)):
        draw({16: 1.4, 17: 1.25}, speed)
        gpu.record([built("fixed", idle)], store)
    history = load_history(store.path)
    report = analyse(history)
    ((change,), (note,)) = report.changes, report.notices
    assert (change.state, change.figure, note.kind, report.status(True)) == ("gain", "sustained", "note", 0)
    assert change.change == pytest.approx(16 * 1.4 / 17 / 1.25 - 1, abs=0.004)
    assert change.line_change == pytest.approx(0.8 * (1 + change.change) - 1, abs=0.004)
    judgement = explain(history, change)
    assert "The machine moved the line too" in judgement.notes[0]
    assert "less energy" in judgement.alerts[0]


def test_the_command_line_takes_long_blocks_from_the_settings_and_judges_by_auto(flopwatch, stand_in, amdsmi, tmp_path):
    (tmp_path / "flopwatch.toml").write_text("settle_seconds = 2\n[configs.idle]\nenv = { IDLE = 1 }\n")
    options = ["--suite", SUITE, "-k", "fixed", "--config", "idle", "--json"]
    where = {"cwd": tmp_path, "env": stand_in | {"STAND_IN_DRAW": '{"16": 1.25, "17": 1.4}'}}
    (row,) = flopwatch("run", *options, "--block-seconds", 3, **where).json
    assert row["timing"]["block_length"] == {"settle_seconds": 2, "seconds": 3}
    assert 5 < row["gpu_seconds"] < 6
    done = flopwatch("compare", "installed", "installed", "--old-config", "base", *options, **where)
    assert (done.status, done.json[0]["change"]) == (1, pytest.approx(16 * 1.25 / 17 / 1.4 - 1, abs=0.004))
