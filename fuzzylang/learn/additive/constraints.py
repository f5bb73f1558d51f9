"""An expert's tests as limits on the weights of the votes.

Totals are linear in the weights, so an expectation at one point is a linear inequality. The
points start as a sample; with many inputs that misses the worst places, so these are searched for.
"""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import reduce
from typing import NamedTuple

import numpy as np

from fuzzylang import model as m
from fuzzylang.analysis.boxes import Dimension, SearchSpace
from fuzzylang.analysis.sampling import sample
from fuzzylang.analysis.search import climb
from fuzzylang.learn.additive.axes import CurveAxis, LabelAxis, LevelAxis
from fuzzylang.learn.additive.conclusions import Amounts, Odds, Worded
from fuzzylang.learn.additive.fitting import Fit
from fuzzylang.learn.additive.keeping import Foundation
from fuzzylang.learn.arrays import Column, Floats

_POINTS = 4000
_MOST_ROUNDS, _SEARCHES = 30, 5
# Kept clear of a limit, for the places between the points. It is in the units of the totals.
_MARGIN = 0.03
# A vote that gains less log-likelihood is not worth a rule.
_SILENT = 0.03
_TOLERANCE = 1e-10
_DIGITS = 2, 3, 4, 6, 9, 13
# In log-likelihood.
_COST_OF_ROUNDING = 0.5


class Constraints(NamedTuple):
    """Weights w meet them if `rows` w >= `least`. They aim `margins` higher."""

    rows: Floats
    least: Floats
    margins: Floats

    def met_by(self, weights: Floats) -> bool:
        return bool((self.rows @ weights >= self.least - _TOLERANCE).all())

    def nearest(self, fit: Fit) -> Fit:
        """The best fit that meets them, with what margin there is room for; if none, this one."""
        if (self.rows @ fit.weights >= self.least + self.margins).all():
            return fit
        from scipy.optimize import nnls

        # Lawson and Hanson's least-distance problem, in coordinates in which the cost is round.
        root = np.linalg.cholesky(np.linalg.inv(fit.hessian))
        for share in 1.0, 0.1, 0.0:
            short = self.least + share * self.margins - self.rows @ fit.weights - _TOLERANCE / 4
            matrix = np.vstack([(self.rows @ root).T, short])
            target = np.eye(len(matrix))[-1]
            residual = matrix @ nnls(matrix, target)[0] - target
            if residual[-1] < 0:
                weights = fit.weights - root @ residual[:-1] / residual[-1]
                if self.met_by(weights):
                    return replace(fit, weights=weights)
        return fit

    def rounded(self, fit: Fit, scale: Amounts | Odds) -> Worded:
        """In the fewest digits that cost next to nothing and break no test."""
        # Short numbers often land right on a limit, where the last bit would decide the test.
        clearance = np.clip(self.rows @ fit.weights - self.least, 0, self.margins / 100)
        limits, part = self._replace(least=self.least + clearance), self.rows[:, 0]
        for digits in _DIGITS:
            *_, weights = worded = scale.worded(fit, digits)
            cheap = fit.with_weights(weights).cost < fit.cost + _COST_OF_ROUNDING
            if not cheap and digits <= _DIGITS[1]:
                continue
            if limits.met_by(weights) or not self.met_by(fit.weights):
                break
            # A test of an exact value may need many digits, but often only in the `always` rule.
            lack = limits.least - self.rows @ weights
            low = (lack[part > 0] / part[part > 0]).max(initial=0)
            weights[0] += (lack[part < 0] / part[part < 0]).min(initial=low)
            *_, weights = worded = scale.worded(replace(fit, weights=weights), _DIGITS[-1])
            if limits.met_by(weights):
                break
        return worded


def constrained(fit: Fit, base: Foundation, scale: Amounts | Odds) -> tuple[Fit, Constraints]:
    """The fit that meets the kept tests, less its silent votes; and its constraints."""
    trends = np.diag(fit.signs)[fit.signs != 0]
    parts = [_with_margin(trends, np.zeros(len(trends)), 1e-9)]
    tests = [_KeptTest(scenario, fit, base, scale) for scenario in base.system.tests]
    tests = [test for test in tests if test.expectations]
    parts += [part for test in tests for part in test.constraints(test.sample)]
    free = fit
    for _ in range(_MOST_ROUNDS):
        rows, least, margins = map(np.concatenate, zip(*parts, strict=True))
        known = np.isfinite(least)  # elsewhere, the kept rules give no value
        limits = Constraints(rows[known], least[known], margins[known])
        fit = limits.nearest(free)
        missed = [part for test in tests for part in test.most_missed(fit.weights)]
        if not missed or not limits.met_by(fit.weights):
            break
        parts += missed
    gains = fit.weights**2 * fit.hessian.diagonal() / 2 / fit.problem.unit
    live = (gains > _SILENT) | [vote in fit.problem.kept for vote in fit.votes]
    if live.all():
        return fit, limits
    return constrained(fit.only(live).refitted(), base, scale)


class _KeptTest:
    """What one test expects of the output's value."""

    def __init__(
        self, scenario: m.Scenario, fit: Fit, base: Foundation, scale: Amounts | Odds
    ) -> None:
        self._fit, self._base, self._scale = fit, base, scale
        own = (each for each in scenario.expectations if each.variable == base.output.name)
        self.expectations = [each for each in own if not (each.along or each.label)]
        self._space = _covered_by(scenario, fit, base.system)
        self.sample = sample(self._space, _POINTS)

    def constraints(self, points: Floats) -> Iterator[Constraints]:
        """Each has a row for every point."""
        fit, scale, table = self._fit, self._scale, self._space.table(points)
        columns, totals = _columns(fit, self._base, table).T, self._base.totals(table)
        for expectation in self.expectations:
            if isinstance(scale, Amounts):
                yield from self._on_number(expectation, columns, totals[0], scale)
            elif isinstance(expectation.value, str):
                wanted = scale.output.term_index[expectation.value]
                members = fit.members @ np.equal.outer(scale.labels, scale.output.labels)
                for other in (label for label in range(len(totals)) if label != wanted):
                    signs = members[:, wanted] - members[:, other]
                    lead = totals[other] - totals[wanted]
                    yield _with_margin(columns * signs, lead + _MARGIN, 10 * _MARGIN)

    def _on_number(
        self, expectation: m.Expectation, columns: Floats, kept: Floats, scale: Amounts
    ) -> Iterator[Constraints]:
        """`kept` is what the kept rules give at each point."""
        (low, high), (bottom, top) = _limits(expectation), scale.output.bounds
        margin = min(_MARGIN, (high - low) / scale.spread / 4)
        for sign, limit, end in (1, low, bottom), (-1, high, top):
            if sign * limit > sign * end:  # otherwise the clamp sees to it
                lack = sign * (limit - kept)
                # Where the kept rules alone miss a limit, they must only not get worse.
                lack = np.minimum(lack, 0) if self._base.decides else lack
                least = (lack - sign * scale.centre) / scale.spread
                yield _with_margin(sign * columns, least, margin)

    def most_missed(self, weights: Floats) -> Iterator[Constraints]:
        """Those that these weights miss, at the worst points that a few local searches find."""

        def shortfall(points: Floats) -> Floats:
            misses = (part.least - part.rows @ weights for part in self.constraints(points))
            return reduce(np.fmax, misses, np.full(points.shape[1], -np.inf))

        for first in range(min(_SEARCHES, self.sample.shape[1])):
            worst = climb(self._space, shortfall, self.sample[:, first::_SEARCHES])
            if worst.value > _TOLERANCE:
                yield from self.constraints(worst.point[:, None])


def _with_margin(rows: Floats, least: Floats, margin: float) -> Constraints:
    return Constraints(rows, least, np.full(len(least), margin))


def _limits(expectation: m.Expectation) -> tuple[float, float]:
    value, relation, slack = expectation.value, expectation.relation, expectation.tolerance or 0.0
    if isinstance(value, m.Interval) and relation is m.Relation.IN:
        return value.low - slack, value.high + slack
    if not isinstance(value, float):
        return -math.inf, math.inf
    above = relation in (m.Relation.ABOVE, m.Relation.AT_LEAST)
    below = relation in (m.Relation.BELOW, m.Relation.AT_MOST)
    low, high = value - slack, value + slack
    if relation in (m.Relation.ABOVE, m.Relation.BELOW):  # equal is not enough, even at the clamp
        low, high = math.nextafter(low, math.inf), math.nextafter(high, -math.inf)
    return -math.inf if below else low, math.inf if above else high


def _covered_by(scenario: m.Scenario, fit: Fit, system: m.System) -> SearchSpace:
    """The inputs that a test covers, cut at the corners of terms, where sums of votes turn."""
    found = {each.name: Dimension.of(system, each) for each in system.inputs}
    peaks: dict[str, list[float]] = defaultdict(list)
    for axis in fit.problem.axes:
        if isinstance(axis, CurveAxis):
            peaks[axis.name] += axis.peaks.tolist()
        elif isinstance(axis, LabelAxis):
            found.setdefault(axis.name, Dimension.of_labels(axis.name, axis.labels))
    for name, places in peaks.items():
        cuts = found[name].cuts if name in found else places
        found[name] = Dimension.of_numbers(name, (min(cuts), max(cuts)), [*cuts, *places])
    for given in scenario.givens:
        name = given.variable
        found[name] = Dimension.given(name, given.value, [*found[name].cuts, *peaks[name]])
    return SearchSpace(tuple(found.values()))


def _columns(fit: Fit, base: Foundation, table: Mapping[str, Column]) -> Floats:
    levels = {level.label: level.values for level in base.levels(table)}
    axes = tuple(
        axis.over(
            levels[axis.label] if isinstance(axis, LevelAxis) else table.get(axis.name, axis.values)
        )
        for axis in fit.problem.axes
    )
    problem, ones = replace(fit.problem, axes=axes), np.ones(len(next(iter(table.values()))))
    return np.array([math.prod(map(problem.truth, v.clauses), start=ones) for v in fit.votes])
