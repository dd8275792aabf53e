"""What an emulated check covered, in words."""

from dataclasses import dataclass, field

from ..outcome import NO_VALUES
from .survey import Survey
from .values import ValueRun


@dataclass
class Coverage:
    check_races: bool
    configs: int
    compares_values: bool
    # The runs with values, on the small inputs and at the real size; and the surveys, where no such run was whole.
    small: list[ValueRun] = field(default_factory=list)
    real: list[ValueRun] = field(default_factory=list)
    surveys: list[Survey] = field(default_factory=list)
    configs_checked: int = 0

    def __str__(self) -> str:
        what = ("values" if self.compares_values else "faults") + " and races" * self.check_races
        parts = [
            f"{what} of {workgroups_of(runs)}{size}"
            for runs, size in ((self.small, ", on the small inputs"), (self.real, " at the real size"))
            if runs
        ]
        if self.surveys:
            skipped = ", with only the first and last trips of long loops" * any(
                each.skipped_trips for each in self.surveys
            )
            obstacle = next((f" ({each.obstacle})" for each in self.surveys if each.obstacle), "")
            parts.append(f"addresses of {workgroups_of(self.surveys)} at the real size{obstacle}{skipped}")
        if self.configs > 1:
            parts.append(f"{_fraction(self.configs_checked, self.configs)} autotune configurations")
        parts += [NO_VALUES] * bool(parts and not self.compares_values)
        return "; ".join(parts + ["races were not checked, as the case asks"] * (not self.check_races))


def workgroups_of(runs: list[ValueRun] | list[Survey]) -> str:
    return f"{_fraction(sum(run.done for run in runs), sum(run.total for run in runs))} workgroups"


def _fraction(done: int, total: int) -> str:
    return f"all {total:,}" if done == total else f"{done:,} of {total:,}"
