"""The two sides that an address of the Compare page names."""

from dataclasses import dataclass

from ...core.schema import BASE_CONFIG
from ...core.text import short
from ..views.catalogue import Scope
from ..views.links import link
from ..views.pairing import Pick, usual_old
from .visit import Visit

# The static site lists a link for each, which suits releases and not a year of commits.
MOST_EXPORTED = 20
# The newest commits may have run on a new runner only. Of this many, the first that has a past is opened.
MOST_TRIED = 10


@dataclass(frozen=True)
class ChosenSides:
    old: Pick
    new: Pick
    # What a commit is called in this history.
    noun: str

    @property
    def is_pin_move(self) -> bool:
        return self.noun == "Triton" and self.old[1:] == self.new[1:]

    @property
    def titles(self) -> tuple[str, str]:
        """Each with what sets it apart from the other, such as "3.9.0 with fast"."""
        old, new = (
            short(own.commit)
            + f" with {own.config}" * (own.config != other.config)
            + f" on {own.machine}" * (own.machine != other.machine)
            for own, other in ((self.old, self.new), (self.new, self.old))
        )
        return old, new

    def link(self, case: str | None = None) -> str:
        query: dict[str, str | None] = {}
        for side, pick in (("old", self.old), ("new", self.new)):
            query |= {side: pick.commit, f"{side}_runner": pick.machine, f"{side}_config": pick.config}
        return link("compare", query | {"case": case})


def chosen_sides(scope: Scope, visit: Visit) -> ChosenSides:
    noun = "Triton" if scope.history.has_records else "commit"
    runners = _both(visit, "runner", "runner", _names(scope, "machine"), visit.given("new_runner"))
    usual_config = visit.given("new_config") and (
        BASE_CONFIG if scope.history.has_records else visit.given("new_config")
    )
    configs = _both(visit, "configuration", "config", _names(scope, "config"), usual_config)
    every = scope.values("commit")
    olds, news = (_commits(scope, every, *named) for named in zip(runners, configs, strict=True))
    # Two runners or configurations are best held against each other under one Triton.
    is_across = len(set(runners)) > 1 or len(set(configs)) > 1
    tried = [commit for commit in news if commit == visit.given("new")] or news[: -MOST_TRIED - 1 : -1]
    moves = ((commit if is_across else usual_old(scope, news, commit), commit) for commit in tried)
    usual, new = next((move for move in moves if move[0]), (news[max(news.index(tried[0]) - 1, 0)], tried[0]))
    old = visit.choose(f"Old {noun}", "old", olds[::-1], usual, short, is_exported=len(olds) <= MOST_EXPORTED)
    new = visit.choose(f"New {noun}", "new", news[::-1], new, short)
    return ChosenSides(Pick(old, runners[0], configs[0]), Pick(new, runners[1], configs[1]), noun)


def _names(scope: Scope, column: str) -> list[str]:
    return sorted(set(scope.series[column]) - {""})


def _both(visit: Visit, noun: str, name: str, options: list[str], usual: str | None) -> tuple[str, str]:
    """Empty unless the old side names one. Only then can the new side name another."""
    old_name, new_name = f"old_{name}", f"new_{name}"
    if len(options) < 2 and not (visit.given(old_name) or visit.given(new_name)):
        return "", ""
    title = f"Old {noun}" if visit.given(old_name) or usual else noun.capitalize()
    old = visit.choose(title, old_name, ["", *options], usual, lambda each: each or f"Every {noun}", [new_name])
    if not (old or visit.given(new_name)):
        return "", ""
    new = visit.choose(f"New {noun}", new_name, options if old else [""], old, lambda each: each or f"Every {noun}")
    return old, new


def _commits(scope: Scope, every: list[str], machine: str, config: str) -> list[str]:
    named = {name: value for name, value in (("machine", machine), ("config", config)) if value}
    return (named and scope.values("commit", **named)) or every
