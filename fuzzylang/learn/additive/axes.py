"""The term sets that conditions are made from, over the rows being learned.

A numeric input has two axes: a partition, for what happens in one part of its range, and a trend
of just two terms, for a steady effect over all of it. An axis's values may be blank.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from itertools import combinations
from typing import Self

import numpy as np
from numpy.typing import NDArray

from fuzzylang.learn.examples import Examples
from fuzzylang.learn.peaks import room, triangle_degrees
from fuzzylang.learn.term_sets import TermSet
from fuzzylang.learn.weights import positions_in
from fuzzylang.model import Hedge, Output, System, knots_within
from fuzzylang.semantics.arrays import ARRAYS, Column, Floats, Integers, is_missing

Terms = frozenset[int]
"""The positions of some of an axis's terms, which a clause joins by `or`."""

_WIDEST_BAND = 3
# Choosing where a condition starts or ends fits some noise, which its price makes up for.
_PRICE_OF_AN_EDGE = 1.1
_PRICE_OF_BLANKS = 5.0
# The share of the rows at each end that may be outliers.
_TAIL = 0.005
# A trend ends this share of the usual spread beyond the usual values, or a long tail would get
# an effect that no rows have shown.
_REACH_OF_A_TREND = 0.7
# The share of its first width below which a gap between peaks does not shrink.
_NARROWEST = 0.04
# How firmly ridges hold the votes on one step of a partition, on a label, and on a trend.
_STEP_STIFFNESS, _LABEL_STIFFNESS, _TREND_STIFFNESS = 1.0, 0.5, 0.15


@dataclass(frozen=True, eq=False)
class TermAxis:
    """Unless a subclass says otherwise, it has one term, and its `values` are that term's truth."""

    name: str
    values: Column

    @property
    def count(self) -> int:
        """The number of terms."""
        return 1

    @cached_property
    def choices(self) -> list[Terms]:
        """The clauses that the search tries, each also negated."""
        return [frozenset({term}) for term in range(self.count)]

    def _truth(self, terms: Terms) -> Floats:
        return self.values.copy()

    def truth(self, terms: Terms, negated: bool = False, neutral: bool = False) -> Floats:
        """At a blank it is 0, negated or not; or if `neutral`, the mean of the other rows."""
        truth = 1 - self._truth(terms) if negated else self._truth(terms)
        if len(self.blanks):
            truth[self.blanks] = 0
            if neutral:
                truth[self.blanks] = truth.sum() / max(1, len(truth) - len(self.blanks))
        return truth

    @cached_property
    def blanks(self) -> Integers:
        return np.flatnonzero(is_missing(self.values))

    def price(self, terms: Terms) -> float:
        """The log-likelihood that naming these terms must gain."""
        return 0.0

    def stiffness(self, terms: Terms) -> float:
        """How firmly the ridge holds a vote on these terms."""
        return _LABEL_STIFFNESS

    def direction(self, terms: Terms) -> int:
        """1 if the truth never falls as the input grows, -1 if it never rises, otherwise 0."""
        return 0

    def usual(self, terms: Terms) -> Terms:
        """These terms, or all the others if that is the form in which the search has the clause."""
        return terms

    def over(self, values: Column) -> Self:
        """The same terms over other rows."""
        return replace(self, values=values)

    @cached_property
    def table(self) -> NDArray[np.float32]:
        """The truths of the `choices`, as (choices, rows)."""
        return np.array([self.truth(terms, neutral=True) for terms in self.choices], np.float32)

    def _runs(self) -> list[Terms]:
        return [frozenset(range(*ends)) for ends in combinations(range(self.count + 1), 2)]


@dataclass(frozen=True, eq=False)
class PartitionAxis(TermAxis):
    """Triangles whose `peaks` started at `home`, and may move within `bounds` if they are given."""

    peaks: Floats
    home: Floats
    bounds: tuple[float, float] | None
    firmness: float

    @property
    def count(self) -> int:
        return len(self.peaks)

    @cached_property
    def choices(self) -> list[Terms]:
        # A run from the first term is the negation of one that ends with the last.
        runs = (run for run in self._runs() if 0 not in run)
        return [run for run in runs if self.direction(run) or len(run) <= _WIDEST_BAND]

    @cached_property
    def degrees(self) -> Floats:
        degrees = triangle_degrees(self.peaks, self.values)
        degrees[:, self.blanks] = 0
        return degrees

    def _truth(self, terms: Terms) -> Floats:
        return listed(terms, self.count) @ self.degrees

    def price(self, terms: Terms) -> float:
        return 0.0 if self.count == 2 else _PRICE_OF_AN_EDGE * len(self._edges(terms))

    def stiffness(self, terms: Terms) -> float:
        return self.firmness * len(self._edges(terms))

    def direction(self, terms: Terms) -> int:
        return int(self.count - 1 in terms)

    def corners(self, terms: Terms) -> list[int]:
        """The peaks at which the truth of these terms bends."""
        return sorted({peak for edge in self._edges(terms) for peak in (edge - 1, edge)})

    def shifted(self, shifts: Floats) -> Self:
        assert self.bounds
        limits = room(self.peaks, _NARROWEST * np.diff(self.home), self.bounds)
        return replace(self, peaks=self.peaks + shifts.clip(*limits))

    def _edges(self, run: Terms) -> list[int]:
        """The peaks below which the truth rises or falls."""
        return [min(run)] if self.direction(run) else [min(run), max(run) + 1]


@dataclass(frozen=True, eq=False)
class LabelAxis(TermAxis):
    labels: tuple[str, ...]

    @property
    def count(self) -> int:
        return len(self.labels)

    @cached_property
    def _codes(self) -> Integers:
        return positions_in(self.labels, self.values)

    def _truth(self, terms: Terms) -> Floats:
        return listed(terms, self.count)[self._codes]

    def price(self, terms: Terms) -> float:
        return 0.5 * math.log(math.comb(self.count, len(terms)) / 2)

    def stiffness(self, terms: Terms) -> float:
        return _LABEL_STIFFNESS * min(len(terms), self.count - len(terms))

    def usual(self, terms: Terms) -> Terms:
        return frozenset(range(self.count)) - terms if 0 in terms else terms


@dataclass(frozen=True, eq=False)
class GivenAxis(TermAxis):
    """An expert's terms, which stay as they are. Under `very`, they can follow a bend as well."""

    term_set: TermSet
    very: bool

    @property
    def count(self) -> int:
        return len(self.term_set.terms)

    @cached_property
    def choices(self) -> list[Terms]:
        return [run for run in self._runs() if len(run) <= min(_WIDEST_BAND, (self.count + 1) // 2)]

    @cached_property
    def _degrees(self) -> Floats:
        return self.term_set.degrees(self.values)

    def _truth(self, terms: Terms) -> Floats:
        truth: Floats = np.minimum(1, listed(terms, self.count) @ self._degrees)
        return Hedge.VERY.apply(truth, ARRAYS) if self.very else truth

    def price(self, terms: Terms) -> float:
        return _PRICE_OF_AN_EDGE * (0.5 * len(terms) + self.very)

    def direction(self, terms: Terms) -> int:
        named = [self.term_set.terms[k] for k in sorted(terms)]
        # Between knots a term is monotonic, but a sum of terms only if they are straight.
        if len(named) > 1 and any(term.curved for term in named):
            return 0
        knots = knots_within(named, self.term_set.variable.bounds)
        places = np.sort([*knots, *np.nextafter(knots[1:], -np.inf), *np.nextafter(knots, np.inf)])
        return direction_of(np.array([sum(term.membership(x) for term in named) for x in places]))


@dataclass(frozen=True, eq=False)
class LevelAxis(TermAxis):
    """How strongly an earlier stage concludes `label`."""

    label: str


@dataclass(frozen=True, eq=False)
class BlankAxis(TermAxis):
    """Whether the input is blank, which every row knows. The term for that may be `declared`."""

    blanks = np.zeros(0, np.intp)
    declared: bool

    def _truth(self, terms: Terms) -> Floats:
        return is_missing(self.values).astype(float)

    def price(self, terms: Terms) -> float:
        return _PRICE_OF_BLANKS


@dataclass(frozen=True, eq=False)
class CurveAxis(TermAxis):
    """One term, which is straight between its `heights` at the `peaks`, and flat beyond them."""

    peaks: Floats
    heights: Floats

    def _truth(self, terms: Terms) -> Floats:
        return np.interp(self.values, self.peaks, self.heights)

    def direction(self, terms: Terms) -> int:
        return direction_of(self.heights)


def direction_of(heights: Floats) -> int:
    steps = np.diff(heights).round(12)
    return int((steps >= 0).all()) - int((steps <= 0).all())


def axes_of(examples: Examples, system: System, classes: Integers, most: int) -> Iterator[TermAxis]:
    """Those of all inputs, beside a kept system. A partition has up to `most` terms."""
    # Peaks go where the rows are, and each class has an equal say.
    weights = examples.row_weights
    weights = weights / np.bincount(classes, weights)[classes]
    for name in examples.inputs:
        values, declared = examples.with_blanks[name], examples.declared.get(name)
        kept = system.variables.get(name)
        if declared and not declared.nominal:
            for very in False, True:
                yield GivenAxis(name, values, TermSet(declared), very)
        elif isinstance(kept, Output):
            continue
        elif not declared:
            values = values.clip(*kept.bounds) if kept else values
            yield from _numeric_axes(name, values, weights, most)
        elif len(declared.labels) > 1:
            yield LabelAxis(name, values, declared.labels)
        given = kept or declared
        has_term = bool(given and given.missing_term)
        # An expert's default stands, and a new term would change what kept rules do at blanks.
        may_get_term = not kept and not (given and given.default is not None)
        if name in examples.blank and (has_term or may_get_term):
            yield BlankAxis(name, values, has_term)


def _numeric_axes(name: str, values: Floats, weights: Floats, count: int) -> list[PartitionAxis]:
    """The trend and, if the input has enough values, a partition of up to `count` terms."""
    present = ~np.isnan(values)
    distinct, inverse = np.unique(values[present], return_inverse=True)
    if len(distinct) < 2:
        return []
    peaks, bounds = distinct, None
    if len(distinct) > count:
        bounds = float(distinct[0]), float(distinct[-1])
        peaks = _quantile_peaks(distinct, np.bincount(inverse, weights[present]), count)
    ends = peaks[[0, -1]]
    low, high = np.quantile(values[present], [0.1, 0.9])
    if bounds and low < high:
        reach = _REACH_OF_A_TREND * (high - low)
        ends = np.array([max(bounds[0], low - reach), min(bounds[1], high + reach)])
    # The less a trend's truth varies between rows, the larger its weight has to be.
    stiffness = _TREND_STIFFNESS * float(np.interp(values[present], ends, [0, 1]).var())
    if len(distinct) == 2:
        stiffness = _LABEL_STIFFNESS
    trend = PartitionAxis(name, values, ends, ends, bounds, stiffness)
    partition = PartitionAxis(name, values, peaks, peaks, bounds, _STEP_STIFFNESS)
    return [trend, partition] if len(peaks) > 2 else [trend]


def _quantile_peaks(distinct: Floats, weights: Column, count: int) -> Floats:
    # One value that fills much of the column, as 0 often does, must not take several peaks.
    for _ in range(2):  # capping lowers the total, and with it the cap
        weights = np.minimum(weights, weights.sum() / count)
    # Closer together in the tails, where rare classes and steep effects lie.
    even = np.linspace(0, 1, count)
    shares = ((even + np.sin(even * np.pi / 2) ** 2) / 2).clip(_TAIL, 1 - _TAIL)
    peaks: Floats = distinct[np.searchsorted(np.cumsum(weights) / weights.sum(), shares)]
    reach = (peaks[-1] - peaks[0]) / 2
    for end in 0, -1:
        if abs(distinct[end] - peaks[end]) <= reach:
            peaks[end] = distinct[end]
    return np.unique(peaks) if reach else distinct[[0, -1]]


@lru_cache(4096)
def listed(terms: Terms, count: int) -> Floats:
    """1 for each of these terms, and 0 for the others."""
    return np.array([term in terms for term in range(count)], float)
