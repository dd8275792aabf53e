"""Verdicts as Markdown and as JUnit XML."""

from collections.abc import Sequence
from xml.etree import ElementTree

from ..compare.verdict import Judgement, Verdict, exit_status, tally, worst_first
from ..core.errors import Exit
from ..core.schema import BASE_CONFIG, Result
from ..core.text import code, code_block, markdown, markdown_table, percent, percent_range, printable

HEADLINES = {Exit.FINE: "passed", Exit.PROBLEM: "failed", Exit.INCONCLUSIVE: "is inconclusive"}
DIFF_LINES = 120
# GitHub refuses a comment of more than 65,536 characters.
MAX_CHARS = 60_000
MAX_ROWS = 150


def label(result: Result) -> str:
    return f"{result.case} on {result.target}" + ("" if result.config == BASE_CONFIG else f" with {result.config}")


def as_markdown(judgements: Sequence[Judgement], title: str, sides: str, footer: str = "") -> str:
    """`sides` and `footer` are Markdown already. Details are left out, least important first, to fit a comment."""
    notable = [judgement for judgement in worst_first(judgements) if judgement.is_notable]
    rows = [
        [
            code(label(each.result)),
            f"**{each.verdict}**" if each.is_problem else each.verdict,
            percent(each.change),
            percent_range(each.interval),
        ]
        for each in notable[:MAX_ROWS]
    ]
    parts = [f"## {title} {HEADLINES[exit_status(judgements)]}: {tally(judgements) or 'no cases'}", sides]
    parts += [markdown_table(["Case", "Verdict", "Throughput", "99% interval"], rows)] if rows else []
    room = MAX_CHARS - sum(map(len, parts)) - len(footer)
    for shown, judgement in enumerate(notable):
        section = f"### {code(label(judgement.result))}\n\n{details(judgement)}"
        if (room := room - len(section) - 2) < 100:
            parts.append(f"The details of {len(notable) - shown} more cases do not fit here.")
            break
        parts.append(section)
    return "\n\n".join(filter(None, [*parts, footer])) + "\n"


def details(judgement: Judgement) -> str:
    parts = ["\n".join(f"- {markdown(sentence)}" for sentence in sentences(judgement))]
    if judgement.is_problem and (diff := cut_diff(judgement)):
        parts.append(f"<details><summary>The hot loop</summary>\n\n{code_block(diff, 'diff')}\n\n</details>")
    return "\n\n".join(filter(None, parts)) or "No more is known."


def sentences(judgement: Judgement) -> list[str]:
    return [*filter(None, [judgement.excuse]), *judgement.causes, *judgement.notes, *judgement.alerts]


def cut_diff(judgement: Judgement) -> str:
    lines = judgement.loop_diff().splitlines()
    return "\n".join(lines[:DIFF_LINES] + [f"... and {len(lines) - DIFF_LINES} more lines"] * (len(lines) > DIFF_LINES))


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
        message = f"{judgement.verdict} {percent(judgement.change)}".strip()
        attributes = {} if tag == "system-out" else {"message": message}
        ElementTree.SubElement(test, tag, attributes).text = printable("\n".join([message, *sentences(judgement)]))
    for attribute, tag in (("failures", "failure"), ("errors", "error"), ("skipped", "skipped")):
        suite.set(attribute, str(len(suite.findall(f"testcase/{tag}"))))
    root = ElementTree.Element("testsuites")
    root.append(suite)
    return ElementTree.tostring(root, encoding="utf-8", xml_declaration=True)
