"""Weighted averages and sums, and the places of the terms that they weigh.

Between two points, y = Σwz / Σw changes by (ΣΔw (z - y) + Σw Δz) / Σw. That gives its slope.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property, partial
from typing import NamedTuple

import numpy as np

from fuzzylang import model as m
from fuzzylang.analysis.bounds.degrees import Grouping, LevelBounds, SignalKey, VoteArrays
from fuzzylang.semantics import DOUBLE, Primitives, Value
from fuzzylang.semantics.arrays import ARRAYS
from fuzzylang.semantics.intervals import LIBRARY_ERROR, UNBOUNDED, Array, Intervals, Truth
from fuzzylang.semantics.slopes import SLOPES, UNIT_SLOPE, Dual

LEAST_SURE_WEIGHT = 1e-280
"""A weight or an area that is above every threshold of what is too faint to compute with."""
NEGLIGIBLE_JUMP = DOUBLE.integration_error
"""As a share of the distance between an output's terms."""
_FAINT = 1e-100
_ROUNDING = 1e-13
_MOST_PAIRED = 8


class ValueBounds(NamedTuple):
    """`value` counts where rules may fire, and the others where they surely do.

    `winners` marks, as (label, box), the labels that a nominal output may have.
    """

    value: Intervals
    fired: Truth
    jumps: Array
    slope: Callable[[SignalKey], Intervals]
    winners: Array = None


def mean(places: Intervals, weights: Intervals) -> Intervals:
    """All that a weighted mean along the last axis can be, where it has any weight."""
    whole = places.hull_among(weights.high > 0)
    high = _greatest_mean(places.high, whole.high, weights)
    low = -_greatest_mean(-places.low, -whole.low, weights)
    return Intervals(low, high, whole.undefined).outward() & whole


def _greatest_mean(places: Array, top: Array, weights: Intervals) -> Array:
    """Karnik and Mendel: the places above some point weigh their most, the others their least."""
    gaps = np.where(weights.high > 0, top[..., None] - places, 0.0)
    order = np.argsort(gaps, axis=-1, kind="stable")
    gaps = np.minimum(np.take_along_axis(gaps, order, -1), DOUBLE.large)
    weights = weights.map(lambda each: np.take_along_axis(each, order, -1))

    def totals(most: Array, least: Array) -> Array:
        found = np.cumsum(most, -1)
        found[..., :-1] += np.cumsum(least[..., :0:-1], -1)[..., ::-1]
        return found

    weight = totals(weights.high, weights.low)
    moment = totals(weights.high * gaps, weights.low * gaps)
    # No term is negative, so the error of the sums is a share of them, unless they are subnormal.
    means = np.where(weight > DOUBLE.least_level, moment / weight, 0.0)
    nearest = np.where(weight > 0, means, np.inf).min(-1)
    return top - nearest * (1 - (2 * gaps.shape[-1] + 4) * DOUBLE.epsilon)


Places = Callable[[LevelBounds, m.Norm | None, SignalKey | None], Dual]
"""A place for each of the levels that `LevelBounds.levels` gives for the same arguments."""


class Formulas:
    """Sugeno terms, singletons, and shapes that stand for their centroids."""

    def __init__(self, sets: Sequence[m.FuzzySet]) -> None:
        self._constants = np.zeros(len(sets))
        self._slopes: dict[str, Array] = defaultdict(lambda: np.full(len(sets), np.nan))
        """NaN in a term that does not read the name. Even `0 * x` has no value without x."""
        self._others: dict[int, m.Expression] = {}
        for k, each in enumerate(sets):
            definition = each.term.definition
            if isinstance(definition, m.Singleton):
                self._constants[k] = definition.x
            elif not isinstance(definition, m.Expression):
                self._constants[k] = each.mass.centroid
            elif form := m.linear_form(definition):
                self._constants[k] = form[1]
                for name, slope in form[0].items():
                    self._slopes[name][k] = slope
            else:
                self._others[k] = definition

    def __call__(self, firing: LevelBounds, merge: m.Norm | None, along: SignalKey | None) -> Dual:
        targets = firing.targets(merge)
        firing.spend(len(self._slopes), targets.size)
        found = Dual.of(self._constants[targets])
        for name, slopes in self._slopes.items():
            addend = firing.source(name, along)[:, None] * np.nan_to_num(slopes)[targets]
            if np.any(addend.value.undefined):  # it spoils only the terms that read it
                unread = np.isnan(slopes)[targets]
                addend = SLOPES.where(Truth(unread, unread), 0.0, addend)
            found += addend

        parts: list[tuple[Array, Dual]] = [(..., found)]
        for target, entries in _entries(targets, firing.levels(merge), self._others):
            formula, box = self._others[target], np.nonzero(entries)[0]
            firing.spend(_size(formula), len(box))
            inputs = {x.key: firing.source(x.key, along)[box] for x in formula.references()}
            parts.append((entries, Dual.of(formula.evaluate(inputs, SLOPES))))
        return Dual.assembled(targets.shape, parts) if parts[1:] else found


def _size(expression: m.Expression) -> int:
    return 1 + sum(map(_size, expression.children))


@dataclass
class Inverses:
    """Places that are a monotonic formula of the level, such as where a term has that height."""

    sets: Sequence[m.FuzzySet]
    formula: Callable[[m.FuzzySet, Value, Primitives], Value]

    def __call__(self, firing: LevelBounds, merge: m.Norm | None, along: SignalKey | None) -> Dual:
        levels, targets, parts = firing.levels(merge, along), firing.targets(merge), []
        for target, entries in _entries(targets, levels, range(len(self.sets))):
            each, level = self.sets[target], levels[entries]
            firing.spend(10, int(entries.sum()))
            firing_levels = level.value.clip(DOUBLE.smallest, np.inf)
            a, b = (self.formula(each, x, ARRAYS) for x in (firing_levels.low, firing_levels.high))
            value = Intervals(np.minimum(a, b), np.maximum(a, b)).outward(LIBRARY_ERROR)
            local = Dual.of(self.formula(each, Dual(firing_levels, UNIT_SLOPE), SLOPES))
            steps = local.jumps & (not each.term.curved)
            signs = Intervals(np.where(a < b, 0.0, -np.inf), np.where(a > b, 0.0, np.inf))
            slope = level.slope * (local.slope.hull(UNBOUNDED, steps) & signs)
            abrupt = self._abrupt(each, level.value, firing.rounding_jump[np.nonzero(entries)[0]])
            jumps = level.jumps | steps | abrupt
            parts.append((entries, Dual(value, slope.hull(UNBOUNDED, abrupt), jumps)))
        return Dual.assembled(targets.shape, parts)

    def _abrupt(self, each: m.FuzzySet, level: Intervals, step: Array) -> Array:
        """Where a place runs away so fast that one step of the level is a jump of the result.

        A sigmoid's does so near 1. A concave's does near 0, where it outgrows its own weight.
        """
        low, high = each.domain
        faint, below = np.maximum(step, _FAINT), level.high - np.maximum(step, DOUBLE.epsilon)
        first, before, last = (
            self.formula(each, np.maximum(x, _FAINT), ARRAYS) for x in (faint, below, level.high)
        )
        pull = np.where(level.low <= faint, faint * abs(first - low), 0.0)
        shift = np.where(level.high > 0.5, abs(last - before), 0.0)
        return (level.low < level.high) & (pull + shift > NEGLIGIBLE_JUMP * (high - low))


def _entries(targets: Array, levels: Dual, among: Iterable[int]) -> Iterator[tuple[int, Array]]:
    """Each of these sets that may fire, with a mask of its entries."""
    active = levels.value.high > 0
    for target in sorted(set(among).intersection(np.unique(targets[active]).tolist())):
        yield target, active & (targets == target)


class _Factoring:
    """Under `product`, an activation is the clauses that read a source times those that do not.

    Votes with the same `fixed` clauses form a *line*, as in a row of a table. The lines are `alike`
    if they have the same `varying` clauses, and `simple` if those read nothing but the source.
    Votes with the same `varying` clauses form a *column*.
    """

    def __init__(self, votes: VoteArrays, scales: Array, along: SignalKey) -> None:
        reading = np.array([along in each for each in votes.reads] + [False])[votes.operands]
        both = np.sort(np.where([reading, ~reading], votes.operands, len(votes.clauses)))
        self.varying, self.fixed = both[0, :, : max(1, reading.sum(1).max())], both[1]
        self.lines = np.unique(self.fixed, axis=0, return_inverse=True)[1].ravel()
        self.columns = np.unique(self.varying, axis=0, return_inverse=True)[1].ravel()
        contents = defaultdict(list)
        for line, row, scale in zip(self.lines, self.varying.tolist(), scales[:-1], strict=False):
            contents[line].append((*row, f"{scale:.13e}"))
        self.alike = len({tuple(sorted(each)) for each in contents.values()}) == 1
        self.simple = all(each == {along} for each in votes.reads if along in each)


class Average:
    """`areas` scale the levels of the sets, and `merge` is None where each vote counts in full."""

    def __init__(self, votes: VoteArrays, places: Places, areas: Array = 1.0) -> None:
        self.places, self.areas = places, np.full(len(votes.sets), areas)
        self.sums, aggregation = votes.inference.defuzzifier.sums, votes.inference.aggregation
        self.merge = None if aggregation is m.Norm.SUM else aggregation
        self.scales = votes.cfs * self.areas[votes.targets]
        self.factors = cache(partial(_Factoring, votes, self.scales))

    def __call__(self, firing: LevelBounds) -> ValueBounds:
        found = _Weighing(self, firing)
        fired = Truth(found.total.low > LEAST_SURE_WEIGHT, found.active.any(1))
        jumps = ((found.weights.jumps | found.places.jumps) & found.active).any(1)
        return ValueBounds(found.value, fired, jumps, found.slope)


class _Weighing:
    """An average on one batch of boxes."""

    def __init__(self, method: Average, firing: LevelBounds) -> None:
        self.method, self.firing = method, firing
        self.targets = firing.targets(method.merge)
        firing.spend(8, self.targets.size // 2)
        self.weights, self.places = self._weights(None), method.places(firing, method.merge, None)
        weights, places = self.weights.value, self.places.value
        self.active = weights.high > 0
        self.total = weights.sum().clip(firing.floor * method.areas.min(), np.inf)
        if method.sums:
            self.value = (weights * places).sum().lacking(places.hull_among(self.active).undefined)
        else:
            self.value = mean(places, weights)

    def _weights(self, along: SignalKey | None) -> Dual:
        levels, areas = self.firing.levels(self.method.merge, along), self.method.areas
        return levels if (areas == 1).all() else levels * areas[self.targets]

    @cached_property
    def _offsets(self) -> Intervals:
        """z - y. It lies between 0 and the distances to the other terms, which keeps its sign."""
        places = self.places.value
        if self.method.sums:
            return places

        terms = self.targets
        if not isinstance(self.method.places, Formulas):  # then one term has several places
            terms = np.indices(terms.shape)[1]

        def others(ends: Array) -> Array:
            ends = np.where(self.active, ends, -np.inf)
            first = terms == np.take_along_axis(terms, ends.argmax(1)[:, None], 1)
            second = np.where(first, -np.inf, ends).max(1, keepdims=True)
            return np.where(first, second, ends.max(1, keepdims=True))

        least, most = places.low - others(places.high), places.high + others(-places.low)
        reach = Intervals(np.fmin(least, 0.0), np.fmax(most, 0.0)).outward()
        return (places - self.value[:, None]) & reach

    def slope(self, along: SignalKey) -> Intervals:
        method, firing, shape = self.method, self.firing, self.targets.shape
        firing.spend(12, self.targets.size // 2)
        moving = method.places(firing, method.merge, along).slope.broadcast(shape)
        if method.merge is None and firing.votes.inference.conjunction is m.Norm.PRODUCT:
            found = self._by_lines(along, moving)
            if method.sums or method.factors(along).alike:
                return found
            paired = self._by_columns(along)
        else:
            weights, rates = self.weights.value, self._weights(along).slope.broadcast(shape)
            shift = (rates * self._offsets).sum()
            if method.sums:
                return shift + (weights * moving).sum()
            found = shift / self.total + mean(moving, weights)
            ones = UNIT_SLOPE.broadcast(shape)
            paired = self._by_pairs(Dual(weights, rates), ones, self.places.value)
        return found & (paired + mean(moving, self.weights.value))

    def _by_pairs(self, weights: Dual, scales: Intervals, places: Intervals) -> Intervals:
        """What the weights add to the slope, as pulls between two terms, which need no y."""
        if (count := places.low.shape[1]) > _MOST_PAIRED:
            return UNBOUNDED
        a, b = np.triu_indices(count, 1)
        self.firing.spend(8, self.firing.count * len(a) // 2)
        shares, rates = (x / self.total[:, None] for x in (weights.value, weights.slope))
        gains = rates[:, a] * shares[:, b] - rates[:, b] * shares[:, a]
        return (gains * (scales[:, a] * scales[:, b]) * (places[:, a] - places[:, b])).sum()

    def _by_columns(self, along: SignalKey) -> Intervals:
        """The votes of a column change in proportion, so they count as one."""
        method, firing = self.method, self.firing
        factors, listed = method.factors(along), firing.listed
        columns = Grouping(factors.columns[listed], self.active, firing.budget)
        if columns.active.shape[1] > _MOST_PAIRED:
            return UNBOUNDED
        fixed = (firing.conjunction(factors.fixed).value * method.scales[listed]).map(columns)
        varying = firing.conjunction(factors.varying, along).map(columns)[..., 0]
        varying = Dual(varying.value, varying.slope.broadcast(varying.value.low.shape))
        # Scaled alike, so that products of faint weights do not vanish.
        unit = np.maximum(fixed.high.max(-1), DOUBLE.least_level)
        places = mean(self.places.value.map(columns), fixed)
        return self._by_pairs(varying * unit, fixed.sum() / unit, places)

    def _by_lines(self, along: SignalKey, moving: Intervals) -> Intervals:
        """The fixed factor is taken out of each line's sum, where slopes of a partition cancel."""
        method, firing = self.method, self.firing
        factors, listed = method.factors(along), firing.listed
        lines = Grouping(factors.lines[listed], self.active, firing.budget)
        firing.spend(30, lines.active.size // 2)
        varying = (firing.conjunction(factors.varying, along) * method.scales[listed]).map(lines)
        fixed = firing.conjunction(factors.fixed).value.map(lines)[..., 0]
        weights, rates = varying.value, varying.slope.broadcast(lines.active.shape)
        places, moving = self.places.value.map(lines), moving.map(lines)
        if method.sums:
            result, offsets = Intervals.of(0.0), places
        elif factors.alike:  # then y is a fixed mean of the averages of the lines
            result = mean(places, weights)
            offsets = places - result[..., None]
        else:
            result, offsets = self.value[:, None], self._offsets.map(lines)
        origin = np.nan_to_num(places.low[..., 0] / 2 + places.high[..., 0] / 2, posinf=0, neginf=0)
        shift = (rates * (places - origin[..., None])).sum() + (origin - result) * rates.sum()
        shift &= (rates * offsets).sum()
        change = shift + (weights * moving).sum()
        whole: Intervals = (fixed * change).sum()
        if method.sums:
            return whole
        totals = weights.sum()
        if factors.simple:
            totals &= _sum_along(weights, rates, firing.sources[along])
        each = (shift / totals + mean(moving, weights)).hull(UNBOUNDED, totals.low == 0)
        return (whole / self.total) & mean(each, fixed if factors.alike else fixed * totals)


def _sum_along(weights: Intervals, rates: Intervals, x: Intervals) -> Intervals:
    """The sum of weights that depend on x alone, from its value at the start of x and its slope."""
    error = weights.high * _ROUNDING
    low = np.where(rates.high <= 0, weights.high - error, weights.low)
    high = np.where(rates.low >= 0, weights.low + error, weights.high)
    start = Intervals(np.minimum(low, high), np.maximum(low, high)).sum()
    return start + rates.sum() * Intervals(np.zeros_like(x.low), x.high - x.low)[:, None]
