"""The story of one point of a series: what was found there, why, and what to do next."""

import shlex
from collections.abc import Iterator, Sequence

from ...compare.rules import Rules
from ...compare.verdict import Judgement
from ...core.schema import TritonInfo
from ...core.text import percent, percent_range, short
from ...history import History
from ...history.changes import Change, explain
from ...history.changes.decisions import Finding
from ...store.side import Side
from ...store.triage import is_web_address
from ...tritons.specs import spec_of
from ...tritons.tools import UPSTREAM
from ..commands import as_words, selecting
from ..verdicts import sentences
from ..views.findings import cause_of, in_brief, is_gain, state_of, subject_of, version_name
from ..views.links import link
from ..views.timeline import Timeline
from .blocks import Beside, Block, Bullets, Cell, Command, Excerpt, Fold, Heading, Links, Paragraph, Triaging
from .history_chart import samples_chart
from .loops import DIFF_TONES

# A bisection can find the commit behind these.
BISECTED = ("wrong", "failed", "suspect")
MAX_DIFF_LINES = 600


def story(timeline: Timeline, row: int, with_samples: bool = True) -> Iterator[Block]:
    history, commit = timeline.scope.history, timeline.points["commit"][row]
    findings = _findings_at(timeline, row)
    before, after = findings[0].rows if findings else (_sound_before(timeline, row), row)
    sides = history.sides([each for each in {before, after, row} if each is not None])
    change = next((each for each in findings if isinstance(each, Change)), None)
    old, new = None if before is None else sides.get(before), sides.get(after)
    judgement = explain(history, change) if change else Rules().judge(old, new) if old and new else None

    named, subject = version_name(history, commit), subject_of(history, commit)
    yield Heading(f"At {named}{f': {subject}' * bool(subject)}")
    told: list[Block] = [Paragraph(_in_full(history, each)) for each in findings]
    told += [Paragraph(_no_finding(history, before, judgement))] * (not findings)
    reason = timeline.points["reason"][row] if timeline.points["status"][row] != "ok" else ""
    said = " ".join(block.text for block in told if isinstance(block, Paragraph))
    details = [reason, *map(str, sentences(judgement) if judgement else ())]
    told.append(Bullets([text for text in dict.fromkeys(details) if text and text not in said]))
    told += [Paragraph(f"Note: {note}") for each in findings for note in each.notes]
    ends = [history.points["commit"].array[each] for each in (before, after) if each is not None]
    told.append(Links(list(_links(timeline, findings, new, ends))))
    told += _next_step(findings, new, *(history.tritons[each] for each in (ends[0], ends[-1]))) if new else ()
    told += [Triaging(each) for each in findings if _is_triaged(each)]
    side = sides.get(row)
    yield from [Beside([told, [samples_chart(side)]])] if with_samples and side and side.samples else told
    if judgement and (diff := judgement.loop_diff().splitlines()):
        lines = [Cell(line, tone=DIFF_TONES[line[0]], shade=0.3) if line[:1] in DIFF_TONES else line for line in diff]
        cut = [f"... and {len(lines) - MAX_DIFF_LINES:,} more lines"] * (len(lines) > MAX_DIFF_LINES)
        excerpt = Excerpt("Lines with - are gone, and lines with + are new.", [*lines[:MAX_DIFF_LINES], *cut])
        yield Fold("The hot loop, against the point before", [excerpt])


def _findings_at(timeline: Timeline, row: int) -> list[Finding]:
    """Code that was run again under the same commit still bears what was found of it. Changes come first."""
    points = timeline.scope.history.points
    columns = [points[column].array for column in ("commit", "code_hash", "status")]
    exact = [each for each in timeline.findings if each.rows[1] == row]
    again = [each for each in timeline.findings if all(column[each.rows[1]] == column[row] for column in columns)]
    standing = [each for each in timeline.findings if each.kind == points["status"].array[row] and each.rows[1] < row]
    return sorted(exact or again or standing, key=lambda each: not isinstance(each, Change))


def _sound_before(timeline: Timeline, row: int) -> int | None:
    """The last sound point before it that has another commit or other code."""
    points = timeline.points
    earlier = points.iloc[: points.index.get_indexer([row])[0]]
    differs = earlier["commit"].ne(points["commit"][row]) | earlier["code_hash"].ne(points["code_hash"][row])
    sound = earlier.index[differs & earlier["status"].eq("ok")]
    return int(sound[-1]) if len(sound) else None


def _in_full(history: History, finding: Finding) -> str:
    state = f"State: {state_of(finding)}."
    if not isinstance(finding, Change):
        lead = "The cycle model predicts a loss" if finding.predicted_loss else in_brief(finding).capitalize()
        return f"{lead} since {version_name(history, finding.at)}. {finding.text} {state}"
    interval = f", with a 99% interval of {percent_range(finding.interval)}" if finding.interval else ""
    left = f" Of this, {percent(finding.remaining)} is left today." * (in_brief(finding) != finding.size)
    cause = f" {cause_of(finding).capitalize()}." * bool(cause_of(finding))
    size = f"Throughput {finding.size} since {short(finding.before)}{interval}."
    return f"{size}{cause}{left} {state * (not is_gain(finding))}".strip()


def _no_finding(history: History, before: int | None, judgement: Judgement | None) -> str:
    if before is None:
        return "No sound point with other code or another commit comes before this one."
    against = f"Against {version_name(history, history.points['commit'].array[before])}"
    if not judgement:
        return f"{against}, no change was found."
    return f"{against}, the verdict is {judgement.verdict}{f' ({judgement.size})' * bool(judgement.size)}."


def _is_triaged(finding: Finding) -> bool:
    return finding.kind != "unconfirmed" and not is_gain(finding)


def _links(timeline: Timeline, findings: Sequence[Finding], new: Side | None, ends: Sequence[str]) -> Iterator[Cell]:
    """`ends` are the commit before, if there is one, and the point's own."""
    if new and new.result.signals:
        versions = {"old": ends[:-1], "new": ends[-1]}
        yield Cell("Where the cycles go", link("code-health", {"series": timeline.series, **versions}))
    if new and any(isinstance(each, Change) and each.cause == "machine" for each in findings):
        yield Cell("The runner's clock and power", link("runners", {"runner": timeline.about["machine"]}))
    triton = timeline.scope.history.tritons.get(ends[-1])
    url = triton and (f"{UPSTREAM}/releases/tag/v{triton.name}" if triton.kind == "release" else triton.url)
    if url and is_web_address(url):
        yield Cell(f"Open {short(ends[-1])}", url)
    yield from (Cell(url, url) for each in findings for url in each.links if is_web_address(url))


def _next_step(findings: Sequence[Finding], side: Side, good: TritonInfo, bad: TritonInfo) -> Iterator[Block]:
    def command(*words: str) -> Command:
        options = as_words({"--suite": side.suite, "--triton-repo": _repository(bad) or _repository(good)})
        return Command(shlex.join(["flopwatch", *words, *selecting(side.result), *options]))

    is_broken = side.result.status in BISECTED
    if good != bad and (is_broken or any(map(_is_tritons_doing, findings))):
        yield Paragraph("To find the first Triton that has it, run:")
        yield command("bisect", "--good", spec_of(good), "--bad", spec_of(bad))
        if bad.kind == "release":
            yield Paragraph(f"Between two releases, add --triton-repo {UPSTREAM} to go down to the commit.", "quiet")
    elif good != bad:
        yield Paragraph("To compare these two again, run:")
        yield command("compare", spec_of(good), spec_of(bad))
    elif is_broken:
        yield Paragraph("To reproduce it, run:")
        yield command("run", "--triton", spec_of(bad))


def _is_tritons_doing(finding: Finding) -> bool:
    if isinstance(finding, Change):
        return finding.change < 0 and "compiler" in finding.cause
    return finding.kind in BISECTED


def _repository(triton: TritonInfo) -> str:
    """From the address of the page that shows its commit."""
    repository, found, _ = (triton.url or "").partition("/commit/")
    return repository if found and is_web_address(repository) else ""
