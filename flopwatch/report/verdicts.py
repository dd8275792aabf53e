"""Verdicts as a headline, as Markdown and as JUnit XML."""

from collections.abc import Callable, Sequence
from statistics import geometric_mean
from xml.etree import ElementTree

from ..compare.loop_changes import class_changes, lines_behind_cause
from ..compare.verdict import PROBLEMS, Judgement, Verdict, exit_status, tally, worst_first
from ..core.errors import Exit
from ..core.schema import BASE_CONFIG, Result
from ..core.text import code, code_block, counted, markdown, markdown_table, percent, percent_range, printable

HEADLINES = {Exit.FINE: "passed", Exit.PROBLEM: "failed", Exit.INCONCLUSIVE: "is inconclusive"}
WORRYING = PROBLEMS | {Verdict.INCONCLUSIVE}
CAUSE_LINES = 24
# GitHub refuses a comment of more than 65,536 characters.
MAX_CHARS = 60_000
MAX_ROWS = 150
CASES_NAMED = 3


def label(result: Result) -> str:
    return f"{result.case} on {result.target}" + ("" if result.config == BASE_CONFIG else f" with {result.config}")


def census(judgements: Sequence[Judgement], unsupported: int) -> str:
    """Whatever was not built, checked or timed is counted. `unsupported` builds apply to neither side."""
    return "; ".join(filter(None, [tally(judgements) or "no cases", ", ".join(_gaps(judgements, unsupported))]))


def headline(judgements: Sequence[Judgement], unsupported: int = 0, quote: Callable[[str], str] = str) -> str:
    text = census(judgements, unsupported)
    worrying = [each for each in worst_first(judgements) if each.verdict in WORRYING]
    if not worrying:
        return f"{text}."
    worst = min(worrying, key=lambda each: bool(each.excuse))
    remarks = ", ".join(filter(None, [worst.size, worst.excuse and "excused"]))
    return f"{text}. The worst is {quote(label(worst.result))}: {worst.verdict}{f' ({remarks})' * bool(remarks)}."


def outlook(judgements: Sequence[Judgement], quote: Callable[[str], str] = str) -> str:
    """What the cycle model makes of the changes that were not timed: their mean, the winners and the losers."""
    untimed = [each for each in judgements if each.change is None]
    found = sorted(((p, label(each.result)) for each in untimed if (p := each.predicted)), key=lambda pair: pair[0])
    if not found:
        return ""
    mean = percent(geometric_mean([1 + predicted.size for predicted, _ in found]) - 1)
    lacking = sum(
        not each.predicted and any(side and side.result.not_predicted for side in (each.old, each.new))
        for each in untimed
        if each.verdict in (Verdict.SUSPECT, Verdict.CHANGED)
    )
    text = f"Predicted, not measured: throughput is {mean} over {counted(len(found), 'changed case')}"
    parts = [text + f", with {lacking} more not predicted" * bool(lacking) + "."]
    losers, winners = [pair for pair in found if pair[0].is_loss], [pair for pair in found[::-1] if pair[0].is_gain]
    for noun, group in (("loser", losers), ("winner", winners)):
        names = ", ".join(f"{quote(name)} ({percent(predicted.size)})" for predicted, name in group[:CASES_NAMED])
        parts += [f"{counted(len(group), noun)}: {names}{' and others' * (len(group) > CASES_NAMED)}."] * bool(group)
    return " ".join(parts + ["No case is beyond the model's error."] * (not losers and not winners))


def _gaps(judgements: Sequence[Judgement], unsupported: int) -> list[str]:
    """Identical code needs neither a check nor a timing, and a case that is gone has nothing to build."""
    results = [each.new.result for each in judgements if each.new and each.verdict is not Verdict.IDENTICAL]
    built = [result for result in results if result.code_hash or result.native]
    left_out = sum(result.unchecked_configs for result in built)
    counts = {
        "not built" + f" ({unsupported} unsupported)" * bool(unsupported): len(results) - len(built) + unsupported,
        "not checked": sum(not result.checked for result in built),
        f"checked in part ({counted(left_out, 'autotune configuration')} left out)": sum(
            bool(result.checked and result.unchecked_configs) for result in built
        ),
        "with values not compared": sum(each.lacks_values for each in judgements),
        "not timed": sum(not result.timing for result in built),
    }
    return [f"{count} {what}" for what, count in counts.items() if count]


def as_markdown(
    judgements: Sequence[Judgement], title: str, sides: str, footer: str = "", unsupported: int = 0, whole: bool = False
) -> str:
    """`sides` and `footer` are Markdown already. Details are left out, least important first, to fit a comment."""
    notable = [judgement for judgement in worst_first(judgements) if judgement.is_notable]
    is_predicted = any(each.predicted for each in notable)
    header = ["Case", "Verdict", "Throughput", "99% interval", "Figure", *["Predicted"] * is_predicted]
    rows = [
        [
            code(label(each.result)),
            f"**{each.verdict}**" if each.is_problem else each.verdict,
            percent(each.change),
            percent_range(each.interval),
            each.figure or "",
            *[percent(each.predicted_change)] * is_predicted,
        ]
        for each in notable[:MAX_ROWS]
    ]
    parts = [f"## {title} {HEADLINES[exit_status(judgements)]}: {headline(judgements, unsupported, code)}", sides]
    parts += [outlook(judgements, code), markdown_table(header, rows) if rows else ""]
    room = MAX_CHARS - sum(map(len, parts)) - len(footer)
    for shown, judgement in enumerate(notable):
        section = f"### {code(label(judgement.result))}\n\n{details(judgement, whole)}"
        if (room := room - len(section) - 2) < 100:
            parts.append(f"The details of {len(notable) - shown} more cases do not fit here.")
            break
        parts.append(section)
    return "\n\n".join(filter(None, [*parts, footer])) + "\n"


def details(judgement: Judgement, whole: bool = False) -> str:
    parts = ["\n".join(f"- {markdown(sentence)}" for sentence in sentences(judgement))]
    if (judgement.is_problem or whole) and (diff := "\n".join(loop_report(judgement, whole))):
        title = "The kernel" if judgement.has_no_loop else "The hot loop"
        parts.append(f"<details><summary>{title}</summary>\n\n{code_block(diff, 'diff')}\n\n</details>")
    return "\n\n".join(filter(None, parts)) or "No more is known."


def sentences(judgement: Judgement) -> list[str]:
    return [*filter(None, [judgement.excuse]), *judgement.causes, *judgement.notes, *judgement.alerts]


def loop_report(judgement: Judgement, whole: bool) -> list[str]:
    """What changed in the hot loop by class of instruction, then the lines behind the cause, or the whole diff."""
    if not judgement.loops:
        return []
    counts = [f"  {name}: {before} to {after}" for name, before, after in class_changes(judgement)]
    what, where = ("kernel", "the kernel") if judgement.has_no_loop else ("loop", "one trip of the hot loop")
    report = [f"In {where}:", *counts] if counts else ["Each class of instruction is as frequent as before."]
    if whole:
        return [*report, f"The whole {what}:", *judgement.loop_diff().splitlines()]
    if lines := lines_behind_cause(judgement):
        report += ["The instructions behind this:", *lines[:CAUSE_LINES]]
        report += [f"... and {counted(len(lines) - CAUSE_LINES, 'more line')}."] * (len(lines) > CAUSE_LINES)
    return [*report, f"For the whole {what}'s diff, add --diff."]


def as_junit(judgements: Sequence[Judgement], name: str) -> bytes:
    suite = ElementTree.Element("testsuite", name=name, tests=str(len(judgements)))
    for judgement in judgements:
        result = judgement.result
        test = ElementTree.SubElement(
            suite, "testcase", classname=printable(f"{result.target}.{result.config}"), name=printable(result.case)
        )
        if judgement.is_problem:
            tag = "error" if judgement.verdict in (Verdict.FAILED, Verdict.MISSING) else "failure"
        else:
            tag = "skipped" if judgement.verdict is Verdict.INCONCLUSIVE else "system-out"
        message = f"{judgement.verdict} {judgement.size}".strip()
        attributes = {} if tag == "system-out" else {"message": message}
        ElementTree.SubElement(test, tag, attributes).text = printable("\n".join([message, *sentences(judgement)]))
    for attribute, tag in (("failures", "failure"), ("errors", "error"), ("skipped", "skipped")):
        suite.set(attribute, str(len(suite.findall(f"testcase/{tag}"))))
    root = ElementTree.Element("testsuites")
    root.append(suite)
    return ElementTree.tostring(root, encoding="utf-8", xml_declaration=True)
