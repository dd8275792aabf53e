"""All kernels and baselines for each operation, fastest first. One that has no time stays listed, with the reason."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from statistics import median
from typing import Literal, NamedTuple

import pandas as pd

from ...core.schema import BASE_CONFIG, Result
from .catalogue import parts_of
from .speed import SpeedUnit, measured_seconds, seconds_of, unit_for
from .versions import natural, version_of

ContenderKind = Literal["kernel", "baseline"]


class Contender(NamedTuple):
    name: str
    kind: ContenderKind
    # Of a baseline, those of a case beside which it ran.
    series: str
    result: Result
    seconds: float | None
    # Why it has no time.
    reason: str | None = None

    @property
    def is_broken(self) -> bool:
        return self.kind == "kernel" and self.result.status in ("wrong", "failed")


@dataclass(frozen=True)
class RankedOperation:
    title: str
    contenders: Sequence[Contender]

    @property
    def timed(self) -> list[Contender]:
        return [each for each in self.contenders if each.seconds]

    @property
    def unit(self) -> SpeedUnit:
        return unit_for(each.result for each in self.timed)

    def best(self, kind: ContenderKind) -> Contender | None:
        return next((each for each in self.timed if each.kind == kind), None)

    @property
    def lead(self) -> float | None:
        """The best kernel's speed as a share of the best baseline's."""
        ours, theirs = self.best("kernel"), self.best("baseline")
        return theirs.seconds / ours.seconds if ours and theirs and ours.seconds and theirs.seconds else None

    def speed(self, contender: Contender) -> str:
        return self.unit.text(contender.result, contender.seconds)

    def share(self, contender: Contender) -> float | None:
        """Of the fastest one's speed."""
        fastest = self.contenders[0].seconds
        return fastest / contender.seconds if fastest and contender.seconds else None

    def rank(self, contender: Contender) -> int | None:
        seconds = contender.seconds
        return 1 + sum(0 < (each.seconds or 0) < seconds for each in self.contenders) if seconds else None


def ranked_operations(results: dict[str, Result]) -> list[RankedOperation]:
    """From results by series. Cases with the same inputs and reference are one operation, and share their baselines."""
    results = {series: result for series, result in results.items() if result.status != "unsupported"}
    # A build that failed has no hash, so it joins another version of its kernel, or else an operation of its title.
    of_problem = {version_of(r.case).problem: r.check_hash for r in results.values() if r.check_hash}
    of_title = {_title(r.case): r.check_hash for r in results.values() if r.check_hash}
    groups: dict[object, dict[str, Result]] = {}
    for series, result in results.items():
        problem = version_of(result.case).problem
        key = result.check_hash or of_problem.get(problem) or of_title.get(_title(result.case)) or problem
        groups.setdefault(key, {})[series] = result
    operations: dict[str, RankedOperation] = {}
    for group in groups.values():
        first = next(iter(group.values()))
        title = next(each for each in (_title(first.case), first.case, next(iter(group))) if each not in operations)
        order = sorted(_contenders(group), key=lambda each: (not each.seconds, each.seconds, not each.is_broken))
        operations[title] = RankedOperation(title, order)
    return [operations[title] for title in sorted(operations, key=natural)]


def _title(case: str) -> str:
    """A path such as gemm/portable/v0 is one of many ways to do a gemm; gemm/epilogue is an operation of its own."""
    _, kernel, dtype, shape = parts_of(case)
    return " ".join(
        filter(None, [kernel.partition("/")[0] if shape and kernel.count("/") > 1 else kernel, dtype, shape])
    )


def _contenders(results: dict[str, Result]) -> Iterator[Contender]:
    baselines: dict[str, list[Contender]] = {}
    for series, result in results.items():
        name = parts_of(result.case).kernel + ("" if result.config == BASE_CONFIG else f" ({result.config})")
        seconds = measured_seconds(result)
        yield Contender(name, "kernel", series, result, seconds, None if seconds else result.reason)
        for each in result.baselines:
            beside = Contender(each.name, "baseline", series, result, seconds_of(each.timing), each.reason)
            baselines.setdefault(each.name, []).append(beside)
    for sightings in baselines.values():
        times = [each.seconds for each in sightings if each.seconds]
        yield sightings[0]._replace(seconds=median(times), reason=None) if times else sightings[0]


def leaderboard_table(operations: Sequence[RankedOperation]) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "Operation": operation.title,
            "Rank": operation.rank(each),
            "Contender": each.name,
            "Kind": each.kind,
            "Status": each.result.status if each.kind == "kernel" else None,
            "TFLOPS": SpeedUnit.TFLOPS.of(each.result, each.seconds),
            "GB/s": SpeedUnit.BANDWIDTH.of(each.result, each.seconds),
            f"Time ({SpeedUnit.TIME})": SpeedUnit.TIME.of(each.result, each.seconds),
            "Of the best (%)": (share := operation.share(each)) and 100 * share,
            "Absent because": each.reason,
        }
        for operation in operations
        for each in operation.contenders
    )
