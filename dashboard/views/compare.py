"""Any two Tritons, configurations or runners."""

import streamlit as st

from flopwatch.compare.verdict import Judgement, tally
from flopwatch.core.schema import BASE_CONFIG
from flopwatch.core.text import markdown, short
from flopwatch.history.changes import by_commit
from flopwatch.report.verdicts import label, outlook, sentences
from flopwatch.report.views import comparison
from flopwatch.report.views.catalogue import Scope

from .. import widgets

TIMED = {
    "together": "These two were timed together, in one run.",
    "apart": "These two were not timed together, so the intervals are wide.",
    "not timed": "These two were not both timed, so the verdicts rest on the machine code and on any predictions.",
}


def show(scope: Scope) -> None:
    worst = next((group[0] for group in by_commit(scope.report.open_losses)), None)
    machine = scope.series.at[worst.series, "machine"] if worst else None
    # Another tool's suites are configurations, and none of them is the base.
    config = scope.series.at[worst.series, "config"] if worst and not scope.history.has_records else BASE_CONFIG
    left, right = st.columns(2, gap="large")
    with left:
        old = _pick(scope, "Old", machine, config, worst.before if worst else None, -2)
    with right:
        new = _pick(scope, "New", machine, config, worst.at if worst else None, -1)
    pairs = comparison.matched(scope, old, new)
    if not scope.history.has_records:
        st.info("These results were not timed together and hold no code, so only their ratios are shown.")
        widgets.table(comparison.ratio_table(scope, pairs), "comparison", exact=("Old", "New", "New / old"))
        return
    if not (judgements := comparison.judgements(scope, pairs)):
        st.info("No case applies to either side.")
        return
    table = comparison.verdict_table(judgements)
    ways = set(table["Timed"]) - {"not timed"} or {"not timed"}
    st.info(f"{tally(judgements)}. " + (TIMED[min(ways)] if len(ways) == 1 else "Only some cases were timed together."))
    if predicted := outlook(judgements):
        st.caption(markdown(predicted))
    widgets.table(table, "comparison")
    by_name = {label(judgement.result): judgement for judgement in judgements}
    _case(by_name[widgets.choice("Case", "case", list(by_name))])


def _pick(
    scope: Scope, side: str, machine: str | None, config: str, commit: str | None, otherwise: int
) -> comparison.Pick:
    # A CSV file may name neither runners nor configurations.
    is_named = scope.series[["machine", "config"]].ne("").any(axis=None)
    first, second, third = st.columns([3, 2, 2]) if is_named else [st.container()] * 3
    with first:
        machine = _choice(f"{side} runner", f"{side.lower()}_runner", scope.values("machine"), machine)
    with second:
        config = _choice("Configuration", f"{side.lower()}_config", scope.values("config", machine=machine), config)
    commits = scope.values("commit", machine=machine, config=config)
    default = commit if commit in commits else commits[otherwise:][0]
    with third:
        title = "Triton" if scope.history.has_records else f"{side} commit"
        return comparison.Pick(machine, config, widgets.choice(title, side.lower(), commits[::-1], default, short))


def _choice(label: str, name: str, options: list[str], default: str | None) -> str:
    return "" if options == [""] else widgets.choice(label, name, options, default, lambda each: each or "(unnamed)")


def _case(judgement: Judgement) -> None:
    widgets.bullets(sentences(judgement))
    if loops := judgement.loops:
        beside, diff = st.tabs([f"{'Kernels' if judgement.has_no_loop else 'Hot loops'} side by side", "Diff"])
        for column, title, loop in zip(beside.columns(2), ("Old", "New"), loops, strict=True):
            column.caption(f"{title}: {len(loop.splitlines())} instructions")
            column.code(loop, None, line_numbers=True, height=560)
        diff.code(judgement.loop_diff(), "diff", height=560)
