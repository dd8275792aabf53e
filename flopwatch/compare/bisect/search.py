"""Bisection of a line of candidates, some of which cannot be tested, for every part of a loss."""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple


class Boundary(NamedTuple):
    """Where a loss, or a part of one, comes in."""

    last_good: str
    # One candidate, or several if the ones before the last could not be tested.
    suspects: tuple[str, ...]


def find_boundaries(
    line: Sequence[str],
    test: Callable[[str], bool],
    loss: Callable[[str, str], float],
    least: float,
    smallest: float = -math.inf,
) -> list[Boundary]:
    """The line runs from good to bad, and its ends are tested already.

    `test` measures a candidate and says whether it could. `loss` is of two that were tested. The half with the
    greater loss is followed if that is at least `smallest`, and the other too if its loss is at least `least`.
    """
    untestable: set[int] = set()

    def search(low: int, high: int) -> list[Boundary]:
        for middle in _from_the_middle(low, high):
            if middle not in untestable and test(line[middle]):
                break
            untestable.add(middle)
        else:
            return [Boundary(line[low], tuple(line[low + 1 : high + 1]))]
        halves = {(a, b): loss(line[a], line[b]) for a, b in ((low, middle), (middle, high))}
        worse = max(halves, key=halves.__getitem__)
        followed = (half for half, size in halves.items() if size >= (smallest if half == worse else least))
        return [boundary for half in followed for boundary in search(*half)]

    return search(0, len(line) - 1)


def _from_the_middle(low: int, high: int) -> Iterator[int]:
    """Outwards in doubling strides, which soon leaves a broken stretch; then the rest."""
    middle = (low + high) // 2
    strides = [0, *(sign << power for power in range((high - low).bit_length()) for sign in (1, -1))]
    inside = range(low + 1, high)
    near = [middle + stride for stride in strides if middle + stride in inside]
    yield from near
    yield from sorted(set(inside) - set(near), key=lambda index: abs(index - middle))
