"""Histories with releases, pins, gaps and repeated runs, whose truth is known."""

from datetime import UTC, datetime
from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from flopwatch.core.schema import Signals, TritonInfo
from flopwatch.history import load_history
from flopwatch.store.triage import Triage
from tests.history.nights import Nights, head, release, wheel
from tests.store.samples import CASE


@pytest.fixture
def nights(tmp_path):
    return Nights(tmp_path / "results")


def losses(report):
    return [(c.at.rstrip("a"), round(c.change, 2), c.state) for c in report.changes if c.change < 0]


def broken(report):
    return [(notice.kind, notice.at.rstrip("a")) for notice in report.broken]


@pytest.mark.parametrize("declared", [True, False], ids=["nightly", "by hand"])
@pytest.mark.parametrize(
    ("later", "expected"),
    [({"cost": 1.25}, ([("0000004", -0.2, "open")], [])), ({"cost": 0.8}, ([], [])), ({"status": "wrong"}, None)],
    ids=["slower", "faster", "wrong"],
)
def test_a_patch_release_neither_silences_main_nor_stands_for_it(nights, declared, later, expected):
    for depth in range(1, 7):
        visitor = [(release("3.9.1", role="beside" if declared else None), {})] * (depth == 3)
        nights.run(*visitor, (head(depth, role="head" if declared else None), later if depth > 3 else {}))
    report = nights.report()
    assert (losses(report), broken(report)) == (expected or ([], [("wrong", "0000004")]))


def test_a_slower_release_is_listed_beside_main_and_raises_nothing(nights, flopwatch):
    nights.run((release("3.9.0"), {}), (head(1, role="head"), {}))
    nights.run((release("3.9.1", role="beside"), {"cost": 2}), (head(2, role="head"), {}))
    nights.run((release("3.9.2", role="beside"), {"status": "wrong"}))
    assert losses(nights.report()) == [("3.9.1", -0.5, "aside")]
    done = flopwatch("changes", nights.store.path)
    assert done.status == 0
    assert "At 3.9.1" in done.out
    assert "wrong at 3.9.2, which is not followed" in done.out


@pytest.mark.parametrize("nights_after", [1, 3])
@pytest.mark.parametrize(
    ("edit", "expected"),
    [({"cost": 1.25}, ([("3.8.0", -0.2, "open")], [])), ({"cost": 0.8}, ([], [])), ({"status": "wrong"}, None)],
    ids=["slower", "faster", "wrong"],
)
def test_one_trial_of_a_newer_triton_does_not_hide_the_pin(nights, nights_after, edit, expected):
    for version in ("3.8.0", "3.8.0", "3.9.0"):
        nights.run((release(version), {}))
    for _ in range(nights_after):
        nights.run((release("3.8.0"), edit | {"source_hash": "edited"}))
    report = nights.report()
    assert (losses(report), broken(report)) == (expected or ([], [("wrong", "3.8.0")]))


def test_an_upgrade_counts_until_two_runs_have_gone_back_on_it(nights):
    nights.run((release("3.8.0"), {}))
    states = []
    for version, cost in [("3.9.0", 2), ("3.8.0", 1), ("3.8.0", 1), ("3.9.0", 2)]:
        nights.run((release(version), {"cost": cost}))
        states += [state for *_, state in losses(nights.report())]
    assert states == ["open", "open", "aside", "open"]


def test_an_older_triton_that_is_run_later_neither_mends_nor_breaks_the_head(nights):
    nights.run((head(5), {}))
    nights.run((head(1), {"status": "failed"}))
    assert broken(nights.report()) == []
    nights.run((head(6), {"status": "wrong"}))
    nights.run((head(5), {}))
    assert broken(nights.report()) == [("wrong", "0000006")]


def test_wheels_that_differ_by_their_commit_alone_go_in_the_order_of_their_runs(nights):
    for commit, cost in (("fffffff", 1), ("0000000", 1.25), ("8888888", 1.25)):
        nights.run((wheel(f"3.9.0+git{commit}"), {"cost": cost}))
    assert losses(nights.report()) == [("amd-triton==3.9.0+git0000000", -0.2, "open")]


def test_a_wheel_keeps_the_name_that_it_was_first_stored_by(nights):
    old = TritonInfo(id="1234abcd5", name="3.7.0+1234abcd", kind="local", version="3.7.0")
    nights.run((release("3.6.0"), {}))
    nights.run((old, {"cost": 2}))
    Triage(nights.store.path).add("accept", CASE, old.name)
    nights.run((replace(old, name="3.7.0+git1a2b3c4d.1234abcd", version="3.7.0+git1a2b3c4d"), {"cost": 2}))
    history = load_history(nights.store.path)
    assert (history.commits, history.tritons[old.name].version) == (["3.6.0", old.name], "3.7.0+git1a2b3c4d")
    assert losses(nights.report()) == [(old.name, -0.5, "accepted")]


SILENT = {
    "unsupported": ({"status": "unsupported"}, 1),
    "unchecked": ({"checked": None}, 2),
    "untimed": ({"marks": ("busy",)}, 2),
}


@pytest.mark.parametrize("kind", SILENT)
def test_a_case_that_falls_silent_needs_attention_until_it_is_back(nights, kind):
    fields, patience = SILENT[kind]
    nights.run((head(0), {}))
    statuses = []
    for depth, night in enumerate([fields, fields, {}], 1):
        nights.run((head(depth), night))
        statuses.append(nights.report().status(has_records=True))
        assert broken(nights.report()) == [(kind, "0000001")] * statuses[-1]
    assert statuses == [patience == 1, 1, 0]


@pytest.mark.parametrize("kind", SILENT)
def test_a_case_that_never_had_a_voice_or_is_gone_needs_none(nights, kind):
    for depth in range(9):
        nights.run((head(depth), SILENT[kind][0]))
        if depth < 2:
            nights.run((head(depth), {}), case="deleted")
    assert nights.report().status(has_records=True) == 0


def test_a_suspect_stands_through_later_changes_of_code_until_it_is_undone(nights):
    found = []
    for depth, (spills, registers) in enumerate([(0, 100), (9, 256), (9, 255), (0, 101), (9, 254)]):
        signals = Signals(
            registers=registers, spills=spills, shared_bytes=0, loop_instructions=9, loop_spill_ops=spills
        )
        nights.run((head(depth), {"timing": None, "signals": signals, "code_hash": str(depth)}))
        found.append([notice.at.rstrip("a") for notice in nights.report().notices if notice.kind == "suspect"])
    assert found == [[], ["0000001"], ["0000001"], [], ["0000004"]]


def test_a_jump_in_the_newest_point_is_unconfirmed_and_changes_no_status(flopwatch, tmp_path):
    def changes(*last):
        times = [1 + 0.002 * (day % 3) for day in range(20)] + list(last)
        rows = "".join(f"gemm,c{day},{seconds}\n" for day, seconds in enumerate(times))
        (tmp_path / "history.csv").write_text(f"series,commit,seconds\n{rows}")
        done = flopwatch("changes", tmp_path / "history.csv", "--json")
        return done.status, len(done.json), "unconfirmed at c20. Throughput is -49.9%" in done.err

    assert [changes(2), changes(1.01), changes(2, 2), changes(2, 1)] == [
        (0, 0, True),
        (0, 0, False),
        (1, 1, False),
        (0, 0, False),
    ]


def test_an_acceptance_under_a_pin_covers_no_later_loss_and_no_wrong_result(nights, flopwatch):
    pin = release("3.8.0")
    nights.run((pin, {}))
    nights.run((pin, {"cost": 1.02, "source_hash": "b"}))
    assert flopwatch("triage", "accept", CASE, "-m", "Fine.", "--results", nights.store.path).status == 0
    assert flopwatch("changes", "--results", nights.store.path, "--json").json[0]["notes"] == ["Fine."]
    nights.run((pin, {"cost": 2, "source_hash": "c"}))
    nights.run((pin, {"status": "wrong", "source_hash": "d"}))
    report = nights.report()
    assert (losses(report), broken(report)) == (
        [("3.8.0", -0.02, "accepted"), ("3.8.0", -0.49, "open")],
        [("wrong", "3.8.0")],
    )
    assert flopwatch("triage", "accept", "--kind", "loss", "--results", nights.store.path).status == 0
    assert (nights.report().open_losses, broken(nights.report())) == ([], [("wrong", "3.8.0")])
    refused = flopwatch("triage", "accept", "--at", "3.8.0", "--kind", "failed", "--results", nights.store.path)
    assert (refused.status, "Nothing of the kind 'failed'" in refused.err) == (2, True)


def test_an_accepted_wrong_result_alerts_again_with_other_code(nights):
    nights.run((head(0), {}))
    nights.run((head(1), {"status": "wrong"}))
    nights.accept()
    nights.run((head(2), {"status": "wrong"}))
    assert broken(nights.report()) == []
    nights.run((head(3), {"status": "wrong", "code_hash": "another"}))
    assert broken(nights.report()) == [("wrong", "0000001")]


def test_an_acceptance_of_the_first_release_covers_what_was_there_when_it_was_given(nights):
    pin = release("3.8.0")
    for fields in ({}, {"cost": 1.02, "source_hash": "b"}, {"cost": 2, "source_hash": "c"}, {"status": "wrong"}):
        nights.run((pin, fields))
    (nights.store.path / "triage").mkdir()
    (nights.store.path / "triage/old.jsonl").write_text(
        f'{{"format":1,"time":"{datetime(2026, 1, 2, 12, tzinfo=UTC).isoformat()}","action":"accept",'
        f'"series":"{CASE}","at":"3.8.0","text":""}}'
    )
    report = nights.report()
    assert ([state for *_, state in losses(report)], broken(report)) == (["accepted", "open"], [("wrong", "3.8.0")])


def test_a_record_of_a_newer_format_is_read_after_the_upgrade(nights, monkeypatch):
    nights.run((head(0), {}))
    (path,) = nights.store.record_files()
    path.write_text(path.read_text().replace('"format":1', '"format":2'))
    assert "upgrade it" in load_history(nights.store.path).damaged[0]
    for module in ("history.records", "store.folder"):
        monkeypatch.setattr(f"flopwatch.{module}.RECORD_FORMAT", 2)
    assert len(load_history(nights.store.path).points) == 1


# Far enough apart that a loss is either made good or plainly not.
COSTS = st.sampled_from([1, 2, 4])
STATES = st.fixed_dictionaries({"cost": COSTS, "status": st.sampled_from(["ok", "ok", "ok", "wrong", "unsupported"])})
EVENTS = st.lists(
    st.tuples(st.sampled_from(["move", "move", "repeat", "gap", "release", "trial", "backfill", "accept"]), STATES),
    max_size=12,
)


@settings(max_examples=120)
@given(st.sampled_from(["main", "wheels", "pin"]), EVENTS)
def test_only_what_was_last_measured_on_the_followed_line_needs_attention(tmp_path_factory, follows, events):
    """The model knows the followed line's own states, and nothing of what was run beside it."""
    nights = Nights(tmp_path_factory.mktemp("results"))
    line, position, accepted_until = [{"cost": 1, "status": "ok"}], 100, 0

    def night(*beside):
        followed = {"main": head(position), "wheels": wheel(f"3.9.0.dev{position}"), "pin": release("3.8.0")}[follows]
        edit = {"source_hash": str(position)} if follows == "pin" else {}
        nights.run(*beside, (replace(followed, role=None if edit else "head"), line[-1] | edit))

    night()
    for number, (event, state) in enumerate(events):
        other = release(f"3.{9 + number % 2}.{number}")
        if event == "move":
            line, position = [*line, state], position + 2
        elif event == "gap":
            nights.day += 30
        elif event == "accept":
            nights.accept()
            accepted_until = len(line)
        elif event == "trial" or (event == "release" and follows == "pin"):
            nights.run((other, state | {"source_hash": str(position) if follows == "pin" else "s"}))
            night()
        elif event == "backfill" and follows == "main":
            nights.run((head(position - 1), line[max(len(line) - 2, 0)]))
        night(*[(replace(other, role="beside"), state)] * (event == "release" and follows != "pin"))

    costs = [(at, state["cost"]) for at, state in enumerate(line) if state["status"] == "ok"]
    expected = [
        old / new - 1
        for step, ((_, old), (at, new)) in enumerate(pairwise(costs))
        if at >= accepted_until and min(cost for _, cost in costs[step + 1 :]) > old
    ]
    is_accepted = accepted_until and all(_code(state) == _code(line[-1]) for state in line[accepted_until - 1 :])
    report = nights.report()
    assert [change.change for change in report.open_losses] == pytest.approx(expected, abs=0.01)
    assert [notice.kind for notice in report.broken] == [line[-1]["status"]] * (
        line[-1]["status"] != "ok" and not is_accepted
    )


def _code(state):
    return state["status"], state["status"] != "unsupported" and state["cost"]
