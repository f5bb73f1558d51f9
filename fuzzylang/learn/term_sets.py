"""A variable's term set: the terms that learned rules may name, and memberships in them."""

import math
from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from fuzzylang import engine, model as m
from fuzzylang.analysis.cells.cells import Cells
from fuzzylang.learn.peaks import centroid_matrix, triangle_degrees
from fuzzylang.semantics import Range, Result
from fuzzylang.semantics.arrays import ARRAYS, Column, Floats
from fuzzylang.semantics.defuzzifiers import weighted_average, winner

# The names below the middle of a partition, by their number. Those above it mirror them.
_LOWER_WORDS = {
    1: ["low"],
    2: ["very_low", "low"],
    3: ["lowest", "very_low", "low"],
    4: ["lowest", "very_low", "low", "fairly_low"],
}
# Ranges narrower than this share of their size leave no room for distinct peaks.
_NARROWEST = 1e-9
_LARGEST_WIDENING = 0.002
_DIGITS_TRIED = 7


@dataclass(frozen=True)
class TermSet:
    variable: m.Variable

    @property
    def name(self) -> str:
        return self.variable.name

    @cached_property
    def terms(self) -> tuple[m.Term, ...]:
        """An output's terms from the lowest up; an input's without broad ones, such as `any`."""
        variable = self.variable
        if variable.missing_term and not variable.nominal:
            present = tuple(term for term in variable.terms if not term.missing)
            return TermSet(replace(variable, terms=present)).terms if present else ()
        if variable.nominal or self._partitioned:
            return variable.terms
        if isinstance(variable, m.Input):
            return Cells(m.System((variable,), (), ())).picks[0]
        _, firsts = np.unique(self._centroids, return_index=True)
        return tuple(variable.terms[index] for index in firsts)

    @cached_property
    def levels(self) -> Floats:
        """What each of a numeric output's terms counts as in a weighted average."""
        if self._partitioned:
            return np.asarray(centroid_matrix(len(self.terms)) @ self.variable.peaks, float)
        return np.unique(self._centroids)

    @cached_property
    def conditions(self) -> list[m.Is]:
        return [m.Is(self.name, term.name) for term in self.terms]

    def clause(self, listed: Collection[int]) -> m.Condition:
        """The `or` of the terms at these positions, or `not` the others if that is much shorter.

        For a partition, the two are the same only if `or` is the bounded sum.
        """
        named = [each for term, each in enumerate(self.conditions) if term in listed]
        others = [each for term, each in enumerate(self.conditions) if term not in listed]
        sums_to_one = self.variable.nominal or self._partitioned
        if sums_to_one and others and len(others) + 1 < len(named):
            return m.Not(m.any_of(others))
        return m.any_of(named)

    @cached_property
    def conclusions(self) -> list[m.Conclusion]:
        return [m.Conclusion(self.name, term.name) for term in self.terms]

    def degrees(self, values: Column) -> Floats:
        """Memberships as (terms, rows). Every value belongs to some term of an output."""
        variable = self.variable
        if variable.nominal:
            return np.array([term.membership(values, ARRAYS) for term in self.terms])
        if self._partitioned:
            return triangle_degrees(np.array(variable.peaks), values)
        if isinstance(variable, m.Output) and (variable.crisp or variable.only_spikes):
            return triangle_degrees(self.levels, values)
        positions = [variable.term_index[term.name] for term in self.terms]
        degrees: Floats = engine.memberships(variable, values.clip(*variable.bounds))[positions]
        if isinstance(variable, m.Output):
            stray = ~degrees.any(axis=0)
            degrees[:, stray] = 1e-9 * triangle_degrees(self.levels, values[stray])
        return degrees

    def results(self, support: Floats) -> Column:
        """An output's values, given each term's aggregated activation as (terms, rows)."""
        if self.variable.nominal:
            labels = np.array([term.name for term in self.terms], object)
            position, fired = winner(ARRAYS, list(support), range(len(labels)))
            result = Result(labels[position], fired)
        else:
            with np.errstate(all="ignore"):
                result = weighted_average(ARRAYS, support.sum(axis=0), self.levels @ support)
        return np.where(result.fired, result.value, np.array(self.variable.default))

    def with_peaks(self, peaks: Floats) -> m.Variable:
        """The variable with its partition on these peaks, which also span its range."""
        bounds, labels = (peaks[0], peaks[-1]), [term.name for term in self.terms]
        terms = self.variable.partition(bounds, labels, peaks.tolist())
        return replace(self.variable, range=bounds, terms=terms)

    @property
    def _partitioned(self) -> bool:
        return all(term.partitioned for term in self.variable.terms)

    @cached_property
    def _centroids(self) -> list[float]:
        assert isinstance(self.variable, m.Output)
        return [_centroid(term, self.variable.domain) for term in self.variable.terms]


def _centroid(term: m.Term, domain: Range) -> float:
    if isinstance(term.definition, m.Expression):
        return float(term.definition.evaluate({}))
    lacks_width = term.crisp or term.is_spike
    return term.shape.knots()[0] if lacks_width else term.over(domain).mass.centroid


def words(count: int) -> list[str]:
    """Names for the terms of a partition, from low to high."""
    if not (lower := _LOWER_WORDS.get(count // 2)):
        return [f"level_{number}" for number in range(1, count + 1)]
    upper = [word.replace("low", "high") for word in reversed(lower)]
    return [*lower, "medium", *upper] if count % 2 else [*lower, *upper]


def is_constant(values: Floats) -> bool:
    low, high = float(values.min()), float(values.max())
    return high - low <= _NARROWEST * max(abs(low), abs(high))


def uniform(role: type[m.Variable], name: str, values: Floats, count: int) -> m.Variable:
    """The variable with `count` even triangles over the range of its values."""
    bounds = _short_range(values, count)
    return role(name, bounds, role.partition(bounds, words(count)))


def two_valued(name: str, values: Floats) -> m.Input | None:
    """For a column of just two values, the input with a term for each: 0 is `no`, 1 `yes`."""
    bounds = float(values.min()), float(values.max())
    if is_constant(values) or not ((values == bounds[0]) | (values == bounds[1])).all():
        return None
    names = ["no", "yes"] if bounds == (0, 1) else words(2)
    return m.Input(name, bounds, m.Input.partition(bounds, names))


def covering_range(values: Floats) -> Range:
    """The range of values that vary, rounded outward by less than a tenth of its width."""
    low, high = float(values.min()), float(values.max())
    digits = 1 - math.floor(math.log10(high - low))
    return _rounded_down(low, digits), -_rounded_down(-high, digits)


def _short_range(values: Floats, count: int) -> Range:
    """The range rounded outward, but not so far that rows change their best-matching term."""
    low, high = float(values.min()), float(values.max())
    if is_constant(values):
        margin = max(1.0, abs(low) * 1e-3)
        return float(math.floor(low - margin)), float(math.ceil(high + margin))

    def best_terms(start: float, end: float) -> Floats:
        return np.ceil((sample - start) / (end - start) * (count - 1) - 0.5)

    sample = values[:: 1 + len(values) // 20_000]
    exact, first = best_terms(low, high), -math.floor(math.log10(high - low))
    for digits in range(first, first + _DIGITS_TRIED):
        start, end = _rounded_down(low, digits), -_rounded_down(-high, digits)
        close = end - start <= (high - low) * (1 + _LARGEST_WIDENING)
        if close and np.count_nonzero(best_terms(start, end) != exact) <= len(sample) // 2000:
            return start, end
    return low, high


def _rounded_down(value: float, digits: int) -> float:
    nearest = round(value, digits)
    return nearest if nearest <= value else round(nearest - 10.0**-digits, digits)
