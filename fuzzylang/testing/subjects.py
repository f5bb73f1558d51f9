"""What an expectation is about: an output or a score, over the space that a test gives."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, cached_property

import numpy as np

from fuzzylang import model as m
from fuzzylang.analysis import sampling
from fuzzylang.analysis.bounds.enclosures import Encloser, SharedBounds
from fuzzylang.analysis.boxes import Boxes, Dimension, SearchSpace
from fuzzylang.analysis.cells import Budget, Point
from fuzzylang.engine import CrispValue, Model, as_result, compile, encoded
from fuzzylang.semantics.arrays import ARRAYS
from fuzzylang.semantics.intervals import Array
from fuzzylang.testing.verdicts import Doubt, Failure, Observation

SAMPLED_POINTS = 100_000


class CodeUnderTest:
    """The compiled model, with what its tests share. Each search starts from so many `points`.

    A subclass may `measure` other code, whose results and scores may be off by their `errors`.
    """

    def __init__(self, system: m.System, points: int | None = None) -> None:
        self.system, self.points, self.bounds = system, points, SharedBounds(system)
        self.errors: dict[str, float] = {}
        self.starts = cache(self._starts)

    @cached_property
    def model(self) -> Model:
        return compile(self.system)

    def measure(
        self, space: SearchSpace, points: Array, read: Iterable[m.Reference]
    ) -> Mapping[str, Array]:
        """By the references' keys. An input is as given, a label is its index, and NaN is none."""
        table = space.table(points)
        evaluation, found = self.model.evaluate(table), {}
        for each in read:
            variable = self.system.variables[each.variable]
            if isinstance(variable, m.Input):
                found[each.key] = encoded(variable, table[each.key])
            elif isinstance(each, m.Score):
                found[each.key] = sampling.score_in(self.system, table, evaluation, each)
            else:
                found[each.key] = encoded(variable, evaluation.of(each.key).ravel())
        return found

    def _starts(self, name: str, space: SearchSpace, count: int) -> Array:
        starts = sampling.sample(space, self.points or count)
        if not space.free:
            return starts
        return np.hstack([sampling.peaks(self.system, self.system.output(name), space), starts])


class _ShownBudget(Budget):
    def __init__(self, steps: int, show: Callable[[float], None]) -> None:
        super().__init__(steps)
        self._steps, self._show = steps, show

    def spend(self, steps: int) -> None:
        super().spend(steps)
        self._show(1 - self.left / max(self._steps, 1))


@dataclass
class Subject:
    """A search may take `steps`, and tells `progress` the share that is done.

    `allowance` gathers the largest miss that was put down to rounding. An `exact` subject forgives
    only negligible ones.
    """

    code: CodeUnderTest
    scenario: m.Scenario
    expectation: m.Expectation
    steps: float = 0
    progress: Callable[[float], None] = lambda share: None
    exact: bool = False
    allowance: float = field(default=0.0, init=False)

    def __post_init__(self) -> None:
        system, claim = self.code.system, self.expectation
        self.system, self.output = system, system.output(claim.variable)
        self.named = {claim.along or claim.variable, *(x.variable for x in claim.references())}
        self.read = self.named.union(*(system.chains.behind.get(x, ()) for x in self.named))
        """All that the expectation names, and all that those depend on."""
        self.space = SearchSpace(tuple(map(self._dimension, system.inputs)))
        self.compared: m.Expression = claim.subject
        """What limits apply to: the subject, less the formula if it is compared with one."""
        if isinstance(claim.value, m.Expression):
            self.compared = m.Sum((claim.subject, m.negate(claim.value)))
        self._mirror = {m.Relation.ODD: 1.0, m.Relation.EVEN: -1.0}.get(claim.relation, 0.0)
        self.is_label = self.output.nominal and not claim.label
        self.is_difference = claim.symmetry or isinstance(claim.value, m.Expression)

    def _dimension(self, variable: m.Input) -> Dimension:
        """An input that the claim itself computes with is missing only if it is given so."""
        found = Dimension.of(self.system, variable, self.scenario.given_values)
        if variable.name not in self.read:
            return found.first_value
        return replace(found, missing=False) if variable.name in self.named else found

    @property
    def starts(self) -> Array:
        count = SAMPLED_POINTS if self.expectation.sampled and self.steps else sampling.POINTS
        return self.code.starts(self.output.name, self.space, count)

    def encloser(self, share: float = 1.0) -> Encloser:
        """Of what `values` gives, with this share of a budget."""
        budget, shared = _ShownBudget(int(self.steps * share), self.progress), self.code.bounds
        return Encloser(self.system, self.output, budget, self.compared, shared, self._mirror)

    def values(self, points: Array) -> Array:
        """Of what is `compared`, or its lack of symmetry."""
        found = self._evaluated(self.compared, self.space, points)
        if not self._mirror:
            return found
        return found + self._mirror * self._evaluated(self.compared, self.space.mirrored, points)

    def _evaluated(self, formula: m.Expression, space: SearchSpace, points: Array) -> Array:
        """NaN stands for no value."""
        columns = self.code.measure(space, points, formula.references())
        with np.errstate(all="ignore"):
            return np.broadcast_to(formula.evaluate(columns, ARRAYS), points.shape[1])

    def rounding(self, size: float) -> float:
        outputs = (y for y in map(self.system.variables.get, self.named) if isinstance(y, m.Output))
        return max(float(sampling.rounding(self.system, y, size)) for y in outputs)

    @cached_property
    def size(self) -> float:
        """That of its largest value, which counts unless it is compared with a number."""
        values = self._evaluated(self.expectation.subject, self.space, self.starts)
        return float(np.nanmax(abs(values), initial=0.0))

    @cached_property
    def error(self) -> float:
        """How far the code under test may put what is compared off, beyond rounding."""
        formula, errors = self.compared, self.code.errors
        factors, _ = m.linear_form(formula) or ({x.key: 1.0 for x in formula.references()}, 0.0)
        error = sum(abs(factor) * errors.get(key, 0.0) for key, factor in factors.items())
        return 2 * error if self.expectation.along or self.expectation.symmetry else error

    @property
    def noise(self) -> float:
        """How far apart two of its values may be and still count as one."""
        return self.rounding(self.size) + self.error

    def thresholds(self, tolerance: float | None, size: float) -> tuple[float, float]:
        """For values of this size: the largest miss that passes, and that needs no allowance."""
        if tolerance is not None:
            return tolerance + self.error, tolerance
        free = float(sampling.negligible(self.system, self.output, size))
        return free if self.exact else self.rounding(size) + self.error, free

    def failure(self, points: Sequence[Array], miss: float | None, flat: bool = False) -> Failure:
        """If one of the points has no value, only that point is shown."""
        seen = [self._observed(self.space, point) for point in points]
        if self.expectation.symmetry and self.space.mirrored.point(points[0]) != seen[0][0]:
            seen.append(self._observed(self.space.mirrored, points[0]))
        lacking = [(row, each) for row, each in seen if each.value is None][:1]
        rows, observations = zip(*(lacking or seen), strict=True)
        is_measured = not lacking and miss != math.inf
        return Failure(observations, rows[-1], miss if is_measured else None, flat)

    def _observed(self, space: SearchSpace, point: Array) -> tuple[Point, Observation]:
        """The point with every input, and what is seen there."""

        def value_of(formula: object) -> CrispValue:
            if not isinstance(formula, m.Expression):
                return None
            return as_result(self._evaluated(formula, space, point[:, None]).item())

        expectation, output, row = self.expectation, self.output, space.point(point)
        value = value_of(expectation.subject)
        if isinstance(value, float) and self.is_label:
            value = output.labels[int(value)]
        read, stages = self.read, self.code.model.explanation(row).outputs
        others = (each.name for each in self.system.chains.stages if each is not output)
        shown = {name: x for name, x in row.items() if name in read}
        earlier = {name: stages[name] for name in others if name in read}
        limit = value_of(expectation.value)
        return row, Observation(shown, value, limit, stages[output.name], earlier)

    def doubt(self, shown: str, box: Boxes | None, miss: float = math.inf) -> Doubt:
        box = box or self.space.whole
        sides: dict[str, tuple[float, float] | tuple[str, ...]] = {}
        for k in self.space.free:
            dimension, low, high = self.space.dimensions[k], box.low.item(k), box.high.item(k)
            name, labels = dimension.name, dimension.labels
            sides[name] = labels[int(low) : int(high) + 1] if labels else (low, high)
        return Doubt(shown, sides, miss if math.isfinite(miss) else None)
