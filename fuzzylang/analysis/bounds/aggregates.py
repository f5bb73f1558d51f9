"""The centroid, the bisector and the maxima of an aggregated set.

The output's domain is cut into panels. On each, the set lies between a least and a greatest height,
which bounds its integrals without sampling them.
"""

from collections.abc import Sequence
from functools import cached_property, partial
from itertools import accumulate

import numpy as np

from fuzzylang import model as m
from fuzzylang.analysis.bounds import degrees
from fuzzylang.analysis.bounds.averages import LEAST_SURE_WEIGHT, ValueBounds, mean
from fuzzylang.analysis.bounds.degrees import PLAIN, LevelBounds, Membership, SignalKey, sensitivity
from fuzzylang.analysis.bounds.maxima import may_be_highest, middles
from fuzzylang.analysis.boxes import corners
from fuzzylang.semantics import DISCONTINUOUS_NORMS, DOUBLE, STRICT_T_NORMS
from fuzzylang.semantics.arrays import ARRAYS
from fuzzylang.semantics.intervals import INTERVALS, UNBOUNDED, Array, Intervals, Truth

_PANELS, _MOST_PANELS = 32, 512
_STEEPEST = 1 / 24
"""A panel on which a set changes by more is halved."""
_ROUNDING = 1e-12
_BALANCING = m.Defuzzifier.CENTROID, m.Defuzzifier.BISECTOR


class Aggregate:
    def __init__(self, sets: Sequence[m.FuzzySet], inference: m.Inference) -> None:
        self.inference, self.middles = inference, middles(sets)
        self.is_plain = inference.implication in PLAIN and inference.aggregation in PLAIN
        self.merge = m.Norm.MAX if inference.aggregation is m.Norm.MAX else None
        self.areas = np.array([each.mass.area if each.top else 0.0 for each in sets])
        low, high = sets[0].domain
        self.width = high - low
        places = [x for each in sets for x in corners(each.term) if low < x < high]
        edges = np.unique([*places, *np.linspace(low, high, _PANELS + 1)])
        memberships = [Membership(each.term) for each in sets]
        for _ in range(40):
            self.panels = Intervals(edges[:-1], edges[1:])
            ends = []
            for each, membership in zip(sets, memberships, strict=True):
                plain = membership.over(self.panels).value
                ends.append(each.modified(np.stack([plain.low, plain.high]), ARRAYS))
            self.heights = Intervals(np.min(ends, axis=1), np.max(ends, axis=1))
            self.widths = np.diff(edges)
            self.centres = edges[:-1] + self.widths / 2
            changes = (self.heights.high - self.heights.low).max(0)
            steep = (changes > _STEEPEST) & (self.widths > self.width * DOUBLE.sliver)
            if not steep.any() or len(edges) + steep.sum() > _MOST_PANELS:
                break
            edges = np.unique([*edges, *self.centres[steep]])
        self.pulls = self._centroid_limits()

    def _centroid_limits(self) -> Intervals:
        """The middles, but tighter for a lopsided set beyond all others, such as half a triangle.

        What the others add to it lies on their side, so its own centroid is the limit.
        """
        inference, low, high = self.inference, self.middles.low.copy(), self.middles.high.copy()
        if not self.is_plain or inference.defuzzifier is not m.Defuzzifier.CENTROID:
            return self.middles
        levels = np.linspace(0, 1, 129)[:, None]
        for k in {int(low.argmin()), int(high.argmax())}:
            own = self.heights[k, None]
            if inference.implication is m.Norm.MIN:  # as a share of the level, which may be near 0
                most = np.where(own.high > 0, own.high / levels[:-1], 0.0)
                own = Intervals(own.low / levels[1:], most).clip(0.0, 1.0)
            areas = Intervals(own.low * self.widths, own.high * self.widths)
            found = self.centroid(areas, areas.low.sum(1))
            others = self.middles[np.arange(len(low)) != k]
            if (others.high <= self.middles.low[k]).all():
                high[k] = np.clip(found.high.max(), low[k], high[k])
            if (others.low >= self.middles.high[k]).all():
                low[k] = np.clip(found.low.min(), low[k], high[k])
        return Intervals(low, high)

    def centroid(self, areas: Intervals, least_total: Array) -> Intervals:
        """From the areas on the panels, as (box, panel)."""
        # Within the panel that holds the centroid, the two sides may differ in height.
        uneven = ((areas.high - areas.low) * self.widths).max(1) / 8 / least_total
        margin = np.fmin(uneven, self.widths.max() / 2)
        found = mean(Intervals.of(self.centres[None]), areas)
        return found + Intervals(-margin, margin)

    def __call__(self, firing: LevelBounds) -> ValueBounds:
        found = _Heights(self, firing)
        return ValueBounds(found.value, found.fired, found.jumps, found.slope)


class _Heights:
    """An aggregated set on one batch of boxes. Arrays are (box, panel)."""

    def __init__(self, method: Aggregate, firing: LevelBounds) -> None:
        self.method, self.firing, inference = method, firing, method.inference
        self.levels, self.targets = firing.levels(method.merge), firing.targets(method.merge)
        self.active = self.levels.value.high > 0
        self._columns = self.targets.shape[1]
        steps_a_call = degrees.STEPS_A_CALL + firing.count * len(method.widths)
        self._cost = (self._columns + 12) * steps_a_call // 6
        if not method.is_plain:
            self._cost *= 3
        firing.budget.spend(self._cost)
        operands = map(self._operands, range(self._columns))
        self._implied = [_at_ends(inference.implication, *each) for each in operands]
        self._aggregated = partial(_at_ends, inference.aggregation)
        self._before = list(accumulate(self._implied, self._aggregated))
        total = self._before[-1]
        self.heights = Intervals(total.low * (1 - _ROUNDING), total.high * (1 + _ROUNDING))
        self.areas = Intervals(self.heights.low * method.widths, self.heights.high * method.widths)
        area = Intervals(self.areas.low.sum(1), self.areas.high.sum(1))
        strict = inference.implication in (m.Norm.MIN, *STRICT_T_NORMS)
        if strict:  # none of these is below half the product
            area = area.clip(firing.floor * method.areas.min() * method.width / 2.01, np.inf)
        self.area = area
        least = method.width * (LEAST_SURE_WEIGHT if strict else 10 * DOUBLE.sliver)
        self.fired = Truth(area.low > least, area.high > 0)
        self.value = self._value()

    def _operands(self, column: int) -> tuple[Intervals, Intervals]:
        return self.levels.value[:, column, None], self.method.heights[self.targets[:, column]]

    def _value(self) -> Intervals:
        method, areas = self.method, self.areas
        panels, defuzzifier = method.panels, method.inference.defuzzifier
        if defuzzifier is m.Defuzzifier.CENTROID:
            found = method.centroid(areas, self.area.low)
        elif defuzzifier is m.Defuzzifier.BISECTOR:
            ends = np.stack([areas.high, areas.low])
            most, least = ends.cumsum(-1)
            most_after, least_after = ends[..., ::-1].cumsum(-1)[..., ::-1]
            # Halves that differ by the accuracy may count as equal.
            slack = 1 + DOUBLE.integration_error
            reached = most * slack >= np.pad(least_after[:, 1:], [(0, 0), (0, 1)])
            not_passed = most_after * slack >= np.pad(least[:, :-1], [(0, 0), (1, 0)])
            found = panels.hull_among(reached & not_passed)
        else:
            # A top that is too narrow to count is no rival of the others.
            wide = method.widths > method.width * DOUBLE.curved_point
            rivals = Intervals(np.where(wide, self.heights.low, 0.0), self.heights.high)
            found = panels.hull_among(may_be_highest(rivals))
        found &= panels.hull_among(areas.high > 0)
        if defuzzifier in (*_BALANCING, m.Defuzzifier.MEAN_OF_MAXIMUM):
            found &= method.pulls[self.targets].hull_among(self.active)
        return found

    @cached_property
    def _slope_divisor(self) -> Intervals:
        """What divides the moment of an added area, to give the result's shift."""
        if self.method.inference.defuzzifier is m.Defuzzifier.CENTROID:
            return self.area
        panels, value = self.method.panels, self.value[:, None]
        return 2.0 * self.heights.hull_among(INTERVALS.equal(panels, value).maybe)

    @cached_property
    def jumps(self) -> Array:
        inference, level_jumps = self.method.inference, (self.levels.jumps & self.active).any(1)
        jumping = {inference.implication, inference.aggregation}.intersection(DISCONTINUOUS_NORMS)
        if jumping or inference.defuzzifier not in _BALANCING:
            return (self.levels.value.low < self.levels.value.high).any(1)
        return level_jumps | (self._slope_divisor.low == 0)

    @cached_property
    def _by_level(self) -> Intervals:
        """The slope of the result along each level, as (box, level)."""
        method, inference = self.method, self.method.inference
        if inference.defuzzifier not in _BALANCING:
            return UNBOUNDED.broadcast(self.targets.shape)
        self.firing.budget.spend(self._cost * 3)
        low = method.panels.low - self.value.high[:, None]
        high = method.panels.high - self.value.low[:, None]
        if inference.defuzzifier is m.Defuzzifier.BISECTOR:
            low, high = np.where(low < 0, -1.0, 1.0), np.where(high > 0, 1.0, -1.0)
        low, high = low * method.widths, high * method.widths
        after = nothing = Intervals.of(0.0)
        least, most = np.zeros((2, *self.targets.shape))
        for k in reversed(range(self._columns)):
            others = self._aggregated(self._before[k - 1] if k else nothing, after)
            first = sensitivity(inference.implication, *self._operands(k))
            second = sensitivity(inference.aggregation, self._implied[k], others)
            fewest, gain = first.low * second.low, first.high * second.high
            least[:, k] = np.nansum(low * np.where(low < 0, gain, fewest), axis=1)
            most[:, k] = np.nansum(high * np.where(high > 0, gain, fewest), axis=1)
            after = self._aggregated(after, self._implied[k])
        moments = Intervals(least, most)
        if inference.aggregation in (m.Norm.MAX, m.Norm.SUM, m.Norm.PROBOR):
            # The outermost set, if it is symmetric, pulls the result towards itself.
            own = method.middles[self.targets]
            reach = own.hull_among(self.active)[:, None]
            moments = moments.clip(
                np.where(own.low >= reach.high, 0.0, -np.inf),
                np.where(own.high <= reach.low, 0.0, np.inf),
            )
        resistance = self._slope_divisor[:, None]
        return (moments / resistance).hull(UNBOUNDED, resistance.low == 0)

    def slope(self, along: SignalKey) -> Intervals:
        rates = self.firing.levels(self.method.merge, along).slope.broadcast(self.targets.shape)
        return (rates * self._by_level).sum()


def _at_ends(norm: m.Norm, a: Intervals, b: Intervals) -> Intervals:
    formula = norm.formula(ARRAYS)
    return Intervals(formula(a.low, b.low), formula(a.high, b.high))
