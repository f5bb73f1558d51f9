"""Facts about one term, worked out from the places where its shape changes direction."""

from collections.abc import Callable, Iterable
from decimal import Decimal
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from fuzzylang.model import Term, knots_within
from fuzzylang.semantics import MISSING_PLACE, Range, after, before, boundary, ranges

FLOOR = 1e-12
"""A curve such as a Gaussian is nowhere 0, so below this it counts as 0."""

EVERYWHERE: Range = -1e300, 1e300

_SLICES = 16


class Level(NamedTuple):
    """A test of a degree: above `value` if it is `strict`, and otherwise at least `value`.

    Of two levels, the greater is the harder to reach.
    """

    value: float
    strict: bool = False

    def reached(self, degree: float) -> bool:
        return degree > self.value if self.strict else degree >= self.value


POSITIVE = Level(0.0, strict=True)
FULL = Level(1.0)
NEVER = Level(1.0, strict=True)


def support_level(term: Term) -> Level:
    """The level from which a value belongs to the term at all."""
    return Level(FLOOR) if term.curved else POSITIVE


def degree_at(term: Term, x: float | str | None) -> float:
    """The membership of a number or a label, or of a missing value as None or as its place."""
    return float(term.missing if x is None or x == MISSING_PLACE else term.membership(x))


def limits(term: Term, start: float, end: float) -> tuple[float, float]:
    """The memberships just after `start` and just before `end`."""
    return term.height * term.shape.sides(start)[1], term.height * term.shape.sides(end)[0]


def extremes(term: Term, interval: Range) -> tuple[float, float]:
    """The lowest and the highest membership on an interval."""
    places = knots_within([term], interval)
    degrees = [degree_at(term, x) for x in places]
    if len(places) > 1 and not term.curved:
        degrees += [degree for piece in pairwise(places) for degree in limits(term, *piece)]
    return min(degrees), max(degrees)


@lru_cache(maxsize=4096)
def level_set(term: Term, level: Level, bounds: Range) -> tuple[Range, ...]:
    """Where, within the bounds, a term's membership reaches a level."""
    if term.missing:
        return ((MISSING_PLACE, MISSING_PLACE),) if level.reached(1) else ()

    def holds(x: float) -> bool:
        return level.reached(term.membership(x))

    places = knots_within([term], bounds)
    found = [(x, x) for x in places if holds(x)]
    for start, end in pairwise(places):
        left, right = limits(term, start, end)
        at_start, at_end = level.reached(left), level.reached(right)
        if left != right and not term.curved and level.value in (left, right):
            # A sloping line passes through the level only at its end, whatever rounding says.
            at_start = at_end = max(left, right) > level.value
        if at_start or at_end:
            first = start if at_start else boundary(holds, end, start)
            last = end if at_end else boundary(holds, start, end)
            found.append((max(first, after(start)), min(last, before(end))))
    return ranges.joined(found)


def support(term: Term, bounds: Range) -> tuple[Range, ...]:
    return level_set(term, support_level(term), bounds)


def highest_parts(term: Term, bounds: Range) -> tuple[Range, ...]:
    """Where, within the bounds, a term is highest."""
    places = knots_within([term], bounds)
    top = max(map(term.membership, places))
    found = [(x, x) for x in places if term.membership(x) == top]
    flats = (piece for piece in pairwise(places) if limits(term, *piece) == (top, top))
    return ranges.joined([*found, *((after(start), before(end)) for start, end in flats)])


@lru_cache(maxsize=4096)
def peak(term: Term, bounds: Range) -> float:
    """The value that is most typical of a term: the middle of its highest interval."""
    if term.missing:
        return MISSING_PLACE
    start, end = max(highest_parts(term, bounds), key=lambda interval: interval[1] - interval[0])
    # In decimal, so that the middle of 0.1 and 0.2 is the 0.15 where another term may end.
    return start if start == end else float((Decimal(repr(start)) + Decimal(repr(end))) / 2)


def rough_area(terms: Iterable[Term], bounds: Range, degree: Callable[[float], float]) -> float:
    """The area under a function of the terms by the midpoint rule; good for comparisons only."""
    total = 0.0
    for start, end in pairwise(knots_within(terms, bounds)):
        width = (end - start) / _SLICES
        total += width * sum(degree(start + (i + 0.5) * width) for i in range(_SLICES))
    return total
