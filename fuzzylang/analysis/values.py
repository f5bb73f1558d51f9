"""Searches for inputs at which an output leaves its range, or one of its formulas breaks down.

Import this only when the structure of the rules leaves such a question open, as it loads NumPy.
Each search returns None only with a proof, and otherwise raises `OutOfBudget`.
"""

from dataclasses import replace
from functools import lru_cache, partial

import numpy as np

from fuzzylang.analysis.bounds.enclosures import Encloser, excess_bound
from fuzzylang.analysis.boxes import Boxes, SearchSpace
from fuzzylang.analysis.cells import Budget, OutOfBudget, Point
from fuzzylang.analysis.reachability import model_of
from fuzzylang.analysis.sampling import peaks, sample
from fuzzylang.analysis.search import Estimate, climb, maximize, probing
from fuzzylang.engine import Trace
from fuzzylang.model import Expression, Output, System, Term
from fuzzylang.semantics.arrays import ARRAYS
from fuzzylang.semantics.intervals import Array

_STARTS = 1024
_HUGE = 1e4
"""Where no bound exists, so many times the largest ordinary value of a formula counts as a pole."""

Fault = tuple[Point, float]
"""An input, and the output's result there."""
Breakdown = tuple[Point, float, float]
"""The same, with the value of the formula."""


class ValueSearch:
    """One numeric output, while the inputs are within their ranges."""

    def __init__(self, system: System, output: Output) -> None:
        self._model, self._system, self._output = model_of(system), system, output
        self._space = space = SearchSpace.of(system, output)
        self._encloser = Encloser(system, output)
        points = peaks(system, output, space)
        stride = points.shape[1] // _STARTS + 1
        self._starts = np.hstack([points[:, ::stride], sample(space, _STARTS)])

    def overshoot(self, error: float, with_default: bool, budget: Budget) -> Fault | None:
        """An input at which the result lies more than `error` beyond the range."""
        space, output, (low, high) = self._space, self._output, self._output.bounds
        system, middle = self._system, low / 2 + high / 2
        if moved := not with_default and output.default is not None:
            output = replace(output, default=middle)
            outputs = (output if each is self._output else each for each in system.outputs)
            system = replace(system, outputs=tuple(outputs))

        def excess(points: Array, sign: float | None = None) -> Array:
            results, ruled = self._results(points)
            if moved:
                results = np.where(ruled, results, middle)
            above, below = results - high, low - results
            found = np.maximum(above, below) if sign is None else above if sign > 0 else below
            return np.where(np.isnan(found), -np.inf, found)

        best = climb(space, excess, self._starts, error)
        # Missing values are for `gap` and `undefined-formula` to report.
        encloser, settled = Encloser(system, output, budget), True
        for sign, limit in (1.0, high), (-1.0, low):
            if best.value <= error:
                objective = partial(excess, sign=sign)
                bound = excess_bound(encloser, objective, sign, limit, error, values_only=True)
                share = encloser.budget = budget.share(budget.left // (2 if sign > 0 else 1))
                search = maximize(space, bound, probing(objective), error, share)
                settled &= search.upper <= error
                if search.best.value > error:
                    best = climb(space, excess, search.best.point[:, None], error)
        if best.value > error:
            return self._fault(best.point)
        if not settled:
            raise OutOfBudget
        return None

    def breakdown(self, term: Term, rules: list[int], budget: Budget) -> Breakdown | None:
        """An input at which one of the rules fires, and the formula is NaN or near a pole."""
        space, encloser = self._space, self._encloser
        encloser.budget = budget

        def size(points: Array) -> Array:
            values, fires = self._formula(points, term, rules)
            return np.where(fires, np.where(np.isnan(values), np.inf, abs(values)), 0.0)

        def bound(boxes: Boxes) -> Estimate:
            found = encloser.formula(boxes, term)
            doubtful = found.undefined | ~np.isfinite(found.high - found.low)
            may_fire = encloser.activation(boxes, rules).high > 0
            return Estimate(boxes, np.where(doubtful & may_fire, np.inf, 0.0))

        budget.spend(len(self._system.rules) * self._starts.shape[1])
        sizes = size(self._starts)
        point, huge = self._starts[:, sizes.argmax()], 0.0
        if sizes.max() < np.inf:
            huge = _HUGE * max(np.quantile(sizes, 0.99), *map(abs, self._output.bounds))
            # A pole may lie between two neighbouring floats.
            numeric = space.free_numeric
            search = maximize(space, bound, probing(size), huge, budget, connected=numeric)
            if search.upper <= huge:
                return None
            if search.best.value <= huge:
                raise OutOfBudget
            point = search.best.point
        point = climb(space, size, point[:, None], huge).point
        values, _ = self._formula(point[:, None], term, rules)
        return *self._fault(point), float(values[0])

    def _results(self, points: Array) -> tuple[Array, Array]:
        """Its values, and where they come from rules."""
        evaluation, name = self._model.evaluate(self._space.table(points)), self._output.name
        ruled = ~(evaluation.lacking[name] | evaluation.unfired[name])
        return np.broadcast_to(evaluation.of(name), points.shape[1]), ruled

    def _formula(self, points: Array, term: Term, rules: list[int]) -> tuple[Array, Array]:
        """Its values, and where one of the rules fires while nothing is missing."""
        formula, output, table = term.definition, self._output, self._space.table(points)
        assert isinstance(formula, Expression)
        evaluation = self._model.evaluate(table)
        trace = Trace(self._system, [output], table, lambda _: evaluation)
        fires = np.zeros(points.shape[1], bool)
        for _, activation in trace.activations(output, among=set(rules)):
            fires |= activation > 0
        with np.errstate(all="ignore"):
            values = np.broadcast_to(formula.evaluate(trace.values, ARRAYS), len(fires))
        return values, fires & ~evaluation.lacking[output.name] & ~evaluation.unfired[output.name]

    def _fault(self, point: Array) -> Fault:
        return self._space.point(point), float(self._results(point[:, None])[0][0])


# The formulas of an output are examined one after the other, and share its search.
value_search = lru_cache(maxsize=1)(ValueSearch)
