"""One output as a function of its inputs, and how far a table of it is off."""

import math
from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace

import numpy as np
from scipy.ndimage import map_coordinates

from fuzzylang import model as m
from fuzzylang.analysis.bounds.enclosures import Encloser
from fuzzylang.analysis.boxes import Boxes, Dimension, SearchSpace
from fuzzylang.analysis.cells import Budget, OutOfBudget, Point
from fuzzylang.analysis.changes import ChangeBound
from fuzzylang.analysis.sampling import rounding, sample
from fuzzylang.analysis.search import Estimate, climb, maximize, probing
from fuzzylang.base.text import short
from fuzzylang.engine import Model
from fuzzylang.engine.explanation import OutputStatus
from fuzzylang.learn.arrays import Floats
from fuzzylang.learn.scoring import figure
from fuzzylang.learn.symmetries import symmetries
from fuzzylang.syntax.print_places import print_point
from fuzzylang.testing import run_tests

Peaks = Mapping[str, tuple[float, ...]]
"""For each numeric input, in ascending order."""

_MOST_NUMERIC_INPUTS = 4
_POINTS, _FRESH_POINTS, _ADDED_POINTS = 10_000, 40_000, 2_000
# The last digit of a table's numbers is worth at most this share of the tolerance.
_LAST_DIGIT = 0.1
# A proof is given up early if its bounds are still so many tolerances after this share of its work.
_HOPELESS, _TRIAL_SHARE = 4, 0.2


class Surface:
    """`points` are those that a table is tried on. The `optional` inputs may be missing."""

    def __init__(
        self, model: Model, output: m.Output, tolerance: float, optional: Collection[str]
    ) -> None:
        system = model.system
        self._model, self.output, self.tolerance = model, output, tolerance
        self.allowed = f"{figure(tolerance)} of `{output.name}`"
        self.decimals = -math.floor(math.log10(_LAST_DIGIT * tolerance))
        self._symmetries = [each for each in symmetries(system) if each.output is output]
        self.inputs = system.inputs_of(output)
        if (count := sum(not each.nominal for each in self.inputs)) > _MOST_NUMERIC_INPUTS:
            message = f"`{output.name}` depends on {count} numbers, which is too many for a table"
            raise m.FuzzyError.of(message, output.span, f"the limit is {_MOST_NUMERIC_INPUTS}")
        dimensions = (Dimension.of(system, each) for each in self.inputs)
        self.space = SearchSpace(tuple(replace(d, missing=d.name in optional) for d in dimensions))
        self.points = sample(self.space, _POINTS)
        self._values = self._results(self.points)
        self._refuse_jumps()

    def places(self, peaks: Peaks) -> list[list[float]]:
        """Along each axis of the table: its peaks or labels, and last any missing value."""
        return [
            [*peaks.get(each.name, each.cuts), *([each.last_place] if each.missing else [])]
            for each in self.space.dimensions
        ]

    def cells(self, peaks: Peaks) -> Floats:
        """The table's numbers, with NaN for no rule."""
        places = self.places(peaks)
        grid = np.array(np.meshgrid(*places, indexing="ij"))
        results = self._results(grid.reshape(len(grid), -1)).reshape(grid.shape[1:])
        # A cell and its mirror image must round alike, whatever their last digits.
        for symmetry in self._symmetries:
            image = symmetry.sign * results
            for axis, (name, own) in enumerate(zip(self.space.index, places, strict=True)):
                if name in symmetry.negated:
                    image = image.take([own.index(-x if -x in own else x) for x in own], axis)
            noise = 2 * rounding(self._model.system, self.output, math.inf)
            results = np.where(abs(results - image) <= noise, (results + image) / 2, results)
        rounded, bounds = np.round(results, self.decimals) + 0.0, self.output.bounds
        in_range = results == results.clip(*bounds)
        return np.where(in_range, rounded.clip(*bounds), rounded)

    def errors(self, peaks: Peaks) -> Floats:
        """At each of `points`, as a share of the tolerance."""
        return self._errors(peaks, self.cells(peaks), self.points, self._values)

    def look_further(self, peaks: Peaks, aim: float) -> None:
        """Adds to `points` the worst of a new sample, and the peak of the error near them."""
        cells = self.cells(peaks)

        def errors(points: Floats) -> Floats:
            return self._errors(peaks, cells, points, self._results(points))

        fresh = sample(self.space, _FRESH_POINTS, seed=self.points.shape[1])
        worst = fresh[:, np.argsort(-errors(fresh), kind="stable")[:_ADDED_POINTS]]
        self._add(np.column_stack([worst, climb(self.space, errors, worst, aim).point]))

    def prove_near(self, tables: Model, budget: Budget) -> bool:
        """If they are not near, `points` gains one that shows it. Without an answer, it raises."""
        # Between its peaks, a table is smooth and fires few rules, so boxes are divided there.
        peaks = {each.name: each.peaks for each in tables.system.inputs}
        cut = (
            replace(d, cuts=tuple(sorted({*d.cuts, *peaks[d.name]}))) for d in self.space.dimensions
        )
        space, end_of_trial = SearchSpace(tuple(cut)), (1 - _TRIAL_SHARE) * budget.left
        versions = [(x.system, x.system.output(self.output.name)) for x in (self._model, tables)]
        enclosers = [Encloser(system, output, budget) for system, output in versions]

        def distance(points: Floats) -> Floats:
            return _distance(*self._both_results(tables, space.table(points)))

        change = ChangeBound(versions, None, distance, self.tolerance, budget)

        def bound(boxes: Boxes) -> Estimate:
            found = change(boxes)
            if budget.left < end_of_trial and np.median(found.upper) > _HOPELESS * self.tolerance:
                raise OutOfBudget
            return found

        def only_one_may_have_a_value(boxes: Boxes) -> Estimate:
            old, new = (encloser.enclose(boxes) for encloser in enclosers)
            neither = old.lacks_value & new.lacks_value
            maybe = (old.may_lack_value | new.may_lack_value) & ~neither
            return Estimate(np.where(maybe, np.inf, 0.0))

        # The bound of a change holds only where both have a value, so that is shown first.
        for each in only_one_may_have_a_value, bound:
            search = maximize(space, each, probing(distance), self.tolerance, budget)
            if (best := search.best) and best.value == math.inf:
                raise self._gap(best.point)
            if best and best.value > self.tolerance:
                self._add(climb(space, distance, best.point[:, None]).point[:, None])
                return False
            if search.upper > self.tolerance:
                place = self.near(space.point((search.open_box or space.whole).centres[:, 0]))
                message = f"a table seems to stay within {self.allowed}, but that was not proved"
                hint = f"least is known {place}; try a larger --within or --budget"
                raise m.FuzzyError.of(message, self.output.span, hint)
        return True

    def warnings_beyond_ranges(self, tables: Model) -> Iterator[m.Diagnostic]:
        """A table holds the values at its edges, which terms that `extend` need not do."""
        wider = self.space.widened(0.5)
        points = sample(wider)
        results = self._both_results(tables, wider.table(points))
        distances = _distance(*results)
        if distances[worst := distances.argmax()] > self.tolerance:
            old, new = ("none" if np.isnan(x[worst]) else figure(x[worst]) for x in results)
            message = f"beyond the ranges, the table differs by more than {self.allowed}"
            hint = (
                f"{self.near(wider.point(points[:, worst]))}, the result was {old} and is now {new}"
            )
            hint += "\nthe table keeps the values at its edges; to cover more, widen the ranges"
            yield m.Diagnostic(message, None, hint, "beyond-ranges", m.Severity.WARNING)

    def near(self, point: Point) -> str:
        """Words for a place, without the last digits that a search leaves."""
        variables = self._model.system.variables
        numbers = ((name, x) for name, x in point.items() if isinstance(x, float))
        rounded = {name: short(x, variables[name].bounds, 1e-4) + 0.0 for name, x in numbers}
        return f"near {print_point({**point, **rounded})}"

    def _errors(self, peaks: Peaks, cells: Floats, points: Floats, results: Floats) -> Floats:
        axes = zip(points, self.places(peaks), strict=True)
        indices = [np.interp(x, places, np.arange(len(places))) for x, places in axes]
        looked_up = map_coordinates(np.nan_to_num(cells), indices, order=1, mode="nearest")
        errors: Floats = abs(np.nan_to_num(looked_up - results)) / self.tolerance
        return errors

    def _add(self, points: Floats) -> None:
        self.points = np.hstack([self.points, points])
        self._values = np.hstack([self._values, self._results(points)])

    def _results(self, points: Floats) -> Floats:
        """NaN where the output lacks an input, as a cell without a rule gives the safe state."""
        evaluation = self._model.evaluate(self._with_unread(self.space.table(points)))
        results = evaluation.of(self.output.name)
        complete = (points <= self.space.last_values).all(axis=0)
        if (gaps := complete & ~np.isfinite(results)).any():
            raise self._gap(points[:, gaps.argmax()])
        return np.where(evaluation.lacking[self.output.name] & ~complete, np.nan, results)

    def _both_results(self, tables: Model, table: Mapping[str, Floats]) -> list[Floats]:
        columns = self._with_unread(table)
        return [model.evaluate(columns).of(self.output.name) for model in (self._model, tables)]

    def _with_unread(self, table: Mapping[str, Floats]) -> dict[str, object]:
        return {**{each.name: each.centre for each in self._model.system.inputs}, **table}

    def _gap(self, point: Floats) -> m.FuzzyError:
        message = f"`{self.output.name}` has no value at {print_point(self.space.point(point))}"
        hint = "no table is near a gap; `fuzzylang lint` shows how to close it"
        return m.FuzzyError.of(message, self.output.span, hint)

    def _refuse_jumps(self) -> None:
        name, continuous = self.output.name, m.Relation.CONTINUOUS
        claim = m.Expectation(name, continuous, tolerance=self.tolerance, sampled=True)
        run = run_tests(replace(self._model.system, tests=(m.Scenario(name, (), (claim,)),)), 100)
        for failure in (each for each in run.outcomes[0].failures if each.miss):
            at_gap = any(x.output.status is OutputStatus.DEFAULT for x in failure.observations)
            place = self.near(failure.observations[0].point)
            cause = ", where no rule fires and its default stands in" if at_gap else ""
            message = f"`{name}` jumps by {figure(failure.miss or 0)} {place}"
            hint = f"a table has no jumps, so it cannot stay within {figure(self.tolerance)}"
            raise m.FuzzyError.of(message + cause, self.output.span, hint)


def _distance(old: Floats, new: Floats) -> Floats:
    """It is infinite where only one has a value."""
    return np.where(np.isnan(old) == np.isnan(new), np.fmax(abs(new - old), 0.0), np.inf)
