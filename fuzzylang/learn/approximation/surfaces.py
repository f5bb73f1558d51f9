"""Outputs as functions of their inputs, and peaks for their tables: few, and where the error is."""

import math
from bisect import bisect
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import pairwise

import numpy as np
from scipy.ndimage import map_coordinates

from fuzzylang import model as m
from fuzzylang.analysis.bounds.enclosures import Encloser
from fuzzylang.analysis.boxes import Boxes, Dimension, SearchSpace
from fuzzylang.analysis.cells import Budget, OutOfBudget, Point, memberships
from fuzzylang.analysis.changes import ChangeBound
from fuzzylang.analysis.sampling import rounding, sample
from fuzzylang.analysis.search import Estimate, climb, maximize, probing
from fuzzylang.base.limits import MAX_SHAPED_TERMS
from fuzzylang.base.text import short
from fuzzylang.engine import Model
from fuzzylang.engine.explanation import OutputStatus
from fuzzylang.learn.scoring import figure
from fuzzylang.learn.work import Work
from fuzzylang.semantics.arrays import Floats
from fuzzylang.syntax.print_places import print_point
from fuzzylang.testing import run_tests
from fuzzylang.testing.symmetry import symmetries

Peaks = Mapping[str, tuple[float, ...]]
"""For each numeric input, in ascending order."""

_MOST_NUMERIC_INPUTS = 4
_POINTS, _FRESH_POINTS, _ADDED_POINTS = 10_000, 40_000, 2_000
# The last digit of a table's numbers is worth at most this share of the tolerance.
_LAST_DIGIT = 0.1
# A proof is given up early if its bounds are still so many tolerances after this share of its work.
_HOPELESS, _TRIAL_SHARE = 4, 0.2

_AIM = 0.9
"""The share of its tolerance by which a table may be off. Its proof needs the rest."""
_MOST_CELLS = 10_000
_MOST_PEAKS = MAX_SHAPED_TERMS // 2
_MOST_PARTS = 8
_EFFORT = 5_000
"""About how many cells the tables from further starts may have in all."""
_NARROWEST = 1e-6
"""The least distance between two peaks, as a share of the range."""
_ROUNDING = 0.2
"""The most that a new peak's last digit is worth, as a share of the room for it."""
_EXACT_DECIMALS = 11
"""What an exact table has more than a short one."""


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

    def look_further(self, peaks: Peaks) -> None:
        """Adds to `points` the worst of a new sample, and the peak of the error near them."""
        cells = self.cells(peaks)

        def errors(points: Floats) -> Floats:
            return self._errors(peaks, cells, points, self._results(points))

        fresh = sample(self.space, _FRESH_POINTS, seed=self.points.shape[1])
        worst = fresh[:, np.argsort(-errors(fresh), kind="stable")[:_ADDED_POINTS]]
        self._add(np.column_stack([worst, climb(self.space, errors, worst, _AIM).point]))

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
            """It is infinite where only one has a value."""
            table = self._with_unread(space.table(points))
            old, new = (x.evaluate(table).of(self.output.name) for x in (self._model, tables))
            return np.where(np.isnan(old) == np.isnan(new), np.fmax(abs(new - old), 0.0), np.inf)

        change = ChangeBound(enclosers, None, distance, self.tolerance)

        def bound(boxes: Boxes) -> Estimate:
            found = change(boxes)
            if budget.left < end_of_trial and np.median(found.upper) > _HOPELESS * self.tolerance:
                raise OutOfBudget
            return found

        def only_one_may_have_a_value(boxes: Boxes) -> Estimate:
            old, new = (encloser.enclose(boxes).value.absent for encloser in enclosers)
            maybe = (old.maybe | new.maybe) & ~(old.surely & new.surely)
            return Estimate(boxes, np.where(maybe, np.inf, 0.0))

        # The bound of a change holds only where both have a value, so that is shown first.
        for each in only_one_may_have_a_value, bound:
            search = maximize(space, each, probing(distance), self.tolerance, budget)
            if (best := search.best).value == math.inf:
                raise self._gap(best.point)
            if best.value > self.tolerance:
                self._add(climb(space, distance, best.point[:, None]).point[:, None])
                return False
            if search.upper > self.tolerance:
                place = self.near(space.point((search.open_box or space.whole).centres[:, 0]))
                message = f"a table seems to stay within {self.allowed}, but that was not proved"
                hint = f"least is known {place}; try a larger --within or --budget"
                raise m.FuzzyError.of(message, self.output.span, hint)
        return True

    def verdict(self, peaks: Peaks) -> str:
        """What `prove_near` showed, which ends at the range of an input that extends."""
        shape = " x ".join(str(len(axis)) for axis in self.places(peaks))
        outside = (self._model.system.outside(each) for each in self.inputs if each.range)
        limited = "inputs within their ranges; beyond them, the table keeps the values at its edges"
        where = limited if m.Outside.EXTEND in outside else "all inputs"
        claim = f"proved to stay within {self.tolerance:.12g} for {where}"
        return f"{self.output.name}: {shape} cells, {claim}"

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


class PeakSearch:
    """`peaks` are shared by the surfaces, since an input has one partition."""

    def __init__(self, system: m.System, surfaces: Sequence[Surface], work: Work) -> None:
        self._system, self._surfaces, self._work = system, surfaces, work
        self._bounds = {v.name: v.range for each in surfaces for v in each.inputs if v.range}
        self._mirrored = {name for each in symmetries(system) for name in each.negated}
        self.peaks: Peaks = dict.fromkeys(self._bounds, ())
        for name, bounds in self._bounds.items():
            # With a peak at 0, a controller at rest gains no offset.
            self.peaks = self._with(self.peaks, name, [*bounds, 0.0])
        self._pinned = self.peaks

    def make_exact_at(self, givens: Iterable[m.Given]) -> None:
        """A table with all digits, and with peaks where a claim's inputs end, inherits it."""
        for given in givens:
            value = given.value
            if given.variable in self.peaks and isinstance(value, float | m.Interval):
                ends = [value.low, value.high] if isinstance(value, m.Interval) else [value]
                self._pinned = self._with(self._pinned, given.variable, ends)
        self.peaks = self._pinned
        for surface in self._surfaces:
            surface.decimals += _EXACT_DECIMALS

    def fit(self) -> None:
        """Takes the smallest of the tables that grow from several starts.

        A crease that runs across the axes needs fewer peaks if those of the inputs are in step.
        """
        best = self._grown(self._pinned)
        for parts in range(1, _MOST_PARTS + 1):
            start = self._between_corners(parts)
            if self._cells(start) > 2 * self._cells(best) or parts * self._cells(best) > _EFFORT:
                break
            with suppress(m.FuzzyError):  # from here, it grows too large
                best = min(self._grown(start), best, key=self._cells)
        self.peaks = best

    def _grown(self, start: Peaks) -> Peaks:
        self.peaks = start
        self.refine()
        for name in self.peaks:
            self._thin(name)
        self.refine()
        return self.peaks

    def _between_corners(self, parts: int) -> Peaks:
        """With so many equal parts between neighbouring corners of each input's terms."""
        peaks = self._pinned
        for name, (low, high) in self._bounds.items():
            corners = {low, high, *_corners(self._system.variables[name])}
            for a, b in pairwise(sorted(corners)):
                step = (b - a) / parts
                inner = (short(a + k * step, (0, step), _ROUNDING / 4) for k in range(1, parts))
                peaks = self._with(peaks, name, [a, *inner])
        return peaks

    def _cells(self, peaks: Peaks) -> int:
        return sum(math.prod(map(len, each.places(peaks))) for each in self._surfaces)

    def refine(self) -> None:
        """Adds peaks until a new sample shows no error above the aim."""
        before = None
        while self.peaks != before:
            before = self.peaks
            for surface in self._surfaces:
                self._check_size(surface)
                surface.look_further(self.peaks)
                errors = surface.errors(self.peaks)
                while errors.max() > _AIM:
                    errors = self._add_peak(surface, errors)

    def _add_peak(self, surface: Surface, errors: Floats) -> Floats:
        """Near the worst point, on the axis that gains most for its cells. Gives the new errors."""

        def excess(errors: Floats) -> float:
            return float((np.maximum(errors - _AIM / 2, 0) ** 2).sum())

        worst, options = surface.points[:, errors.argmax()], []
        for dimension, x in zip(surface.space.dimensions, worst.tolist(), strict=True):
            if (peak := self._peak_near(dimension, x)) is not None:
                peaks = self._with(self.peaks, dimension.name, [peak])
                after = surface.errors(peaks)
                gain = (excess(errors) - excess(after)) * len(peaks[dimension.name])
                options.append((gain, peaks, after))
        off = figure(errors.max() * surface.tolerance)
        left = f"; it is still {off} off {surface.near(surface.space.point(worst))}"
        if not options:
            message = f"the rules are too steep for a table to stay within {surface.allowed}{left}"
            raise m.FuzzyError.of(message, surface.output.span, "allow more with --within")
        _, self.peaks, errors = max(options, key=lambda option: option[0])
        self._check_size(surface, left)
        self._work.advance(0, f"placing peaks, {surface.output.name} is {off} off")
        return errors

    def _check_size(self, surface: Surface, left: str = "") -> None:
        sizes = list(map(len, surface.places(self.peaks)))
        too_fine = max(map(len, self.peaks.values()), default=0) > _MOST_PEAKS
        if math.prod(sizes) > _MOST_CELLS or too_fine:
            shape = " x ".join(map(str, sizes))
            message = f"a table of {shape} cells is too large to stay within {surface.allowed}"
            limits = f"{_MOST_CELLS:,} cells, and {_MOST_PEAKS} peaks for an input"
            hint = f"allow more with --within; the limits are {limits}"
            raise m.FuzzyError.of(message + left, surface.output.span, hint)

    def _peak_near(self, dimension: Dimension, x: float) -> float | None:
        """A corner of the input's terms, or else a short number. None if there is no room."""
        peaks = self.peaks.get(dimension.name, ())
        if not peaks or x in peaks or x > peaks[-1]:
            return None
        low, high = peaks[bisect(peaks, x) - 1 :][:2]
        width = high - low
        if width < _NARROWEST * (peaks[-1] - peaks[0]):
            return None
        corners = _corners(self._system.variables[dimension.name])
        if near := [c for c in corners if low < c < high and abs(c - x) < width / 10]:
            return min(near, key=lambda corner: abs(corner - x))
        return short(min(max(x, low + width / 5), high - width / 5), (low, high), _ROUNDING)

    def _thin(self, name: str) -> None:
        """Drops the peaks that later ones made needless, and merges neighbours where it can."""
        readers = [each for each in self._surfaces if name in each.space.index]
        for peak in self.peaks[name]:
            own, pinned = self.peaks[name], self._pinned[name]
            if peak not in own or peak in pinned:
                continue
            self._work.advance(0, f"thinning the peaks of {name}")
            following = own[own.index(peak) + 1]
            trials = [self._with(self.peaks, name, [], without=[peak])]
            if following not in pinned:
                middle = short((peak + following) / 2, (peak, following), _ROUNDING)
                trials.append(self._with(self.peaks, name, [middle], without=[peak, following]))
            good = (x for x in trials if all(each.errors(x).max() <= _AIM for each in readers))
            self.peaks = next(good, self.peaks)

    def _with(
        self, peaks: Peaks, name: str, added: list[float], without: Sequence[float] = ()
    ) -> Peaks:
        """Where a test asks for symmetry, peaks come and go in pairs."""
        signs = (1, -1) if name in self._mirrored else (1,)
        new, gone = ({sign * x + 0.0 for x in xs for sign in signs} for xs in (added, without))
        low, high = self._bounds[name]
        own = (x for x in {*peaks[name]} - gone | new if low <= x <= high)
        return {**peaks, name: tuple(sorted(own))}


def _corners(variable: m.Variable) -> list[float]:
    """Those of its straight terms and the tops of its curves, within its range."""
    straight = (term for term in variable.terms if not term.curved)
    tops = (memberships.peak(term, variable.bounds) for term in variable.terms if term.curved)
    low, high = variable.bounds
    corners = [*m.knots_within(straight, (low, high)), *tops]
    found = (short(x, (low, high), _NARROWEST * _ROUNDING) for x in corners)
    return [x for x in found if low < x < high]
