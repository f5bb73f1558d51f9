"""What an output can be while the inputs stay in a box, through all the stages before it."""

import math
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, fields, is_dataclass, replace
from functools import lru_cache, partial, wraps
from typing import Any, TypeVar, cast

import numpy as np

from fuzzylang import model as m
from fuzzylang.analysis.bounds.degrees import STEPS_A_CALL, LevelBounds, SignalKey
from fuzzylang.analysis.bounds.stages import Enclosure, StageBounds
from fuzzylang.analysis.boxes import Boxes
from fuzzylang.analysis.cells.budget import Budget
from fuzzylang.analysis.search import Bound, Estimate, Objective, centred
from fuzzylang.model.stages import StageEvaluator
from fuzzylang.semantics import Range, Result, passed_activation
from fuzzylang.semantics.arrays import ARRAYS
from fuzzylang.semantics.intervals import INTERVALS, NO_SLOPE, UNBOUNDED, Intervals, Truth
from fuzzylang.semantics.slopes import SLOPES, UNIT_SLOPE, Dual

_ELEMENTS = 200_000
"""About how many elements the arrays for one batch of boxes may have."""
_NEGLIGIBLE = 1e-13
"""A slope that only rounding gives a wrong sign loses at most this share of a box's values."""
_Method = TypeVar("_Method", bound=Callable[..., Any])


@dataclass(frozen=True)
class Readings:
    """What the rules of an output see on boxes.

    `values` has each number that is read, and the degree of each label or activation. They count
    only where the variable is not `absent`. The output may be `lacking` something that it reads.
    """

    values: Mapping[SignalKey, Intervals]
    absent: Mapping[str, Truth]
    lacking: Truth


class SharedBounds:
    """What the enclosers of one system work out only once.

    That is each stage's tables, and the stages' values on the last few batches of boxes, of which
    so many are `kept`.
    """

    def __init__(self, system: m.System, kept: int = 0) -> None:
        self._system, self._stages = system, dict[str, StageBounds]()
        self._jumps: dict[str, float] = {}
        self.evaluator = lru_cache(kept)(lambda key: _BoxEvaluator(system))

    def stage(self, output: m.Output) -> StageBounds:
        """Those before it must have been asked for."""
        if output.name not in self._stages:
            with np.errstate(all="ignore"):
                self._stages[output.name] = StageBounds(self._system, output, self._jumps)
            self._jumps[output.name] = self._stages[output.name].rounding_jump
        return self._stages[output.name]


def _in_batches(method: _Method) -> _Method:
    """Runs a method of an encloser on a few boxes at a time, and joins the records it gives."""

    @wraps(method)
    def run(self: "Encloser", boxes: Boxes, *arguments: Any, **options: Any) -> Any:
        batches = [boxes[k : k + self._batch] for k in range(0, len(boxes), self._batch)]
        with np.errstate(all="ignore"):
            parts = [method(self, batch, *arguments, **options) for batch in batches]
        return _concatenated(parts, list(map(len, batches)))

    return cast(_Method, run)


class Encloser:
    """One output of a system, on boxes. Its work comes off `budget`, which raises when it ends.

    It may enclose a `subject` instead: a formula that reads the output or one of its scores, and
    perhaps other outputs and the inputs as they are given. To that it adds the subject at the
    opposite inputs, times `mirror`: with 1, it tells how far the subject is from being odd.
    """

    def __init__(
        self,
        system: m.System,
        output: m.Output,
        budget: Budget | None = None,
        subject: m.Expression | None = None,
        shared: SharedBounds | None = None,
        mirror: float = 0.0,
    ) -> None:
        self.system, self.output, self.budget = system, output, budget or Budget()
        self.subject, self._mirror = subject or m.Reference(output.name), mirror
        read, chains = list(self.subject.references()), system.chains
        self.scored = {x.variable for x in (*read, *chains.scores.values()) if type(x) is m.Score}
        self.needed = {x.variable for x in read}
        self.needed.update(*(chains.behind.get(x.variable, ()) for x in read))
        self.is_label = output.nominal and type(self.subject) is m.Reference
        self.shared = shared or SharedBounds(system)
        self.stages = {y.name: self.shared.stage(y) for y in chains.stages if y.name in self.needed}
        self._batch = max(1, _ELEMENTS // max(each.elements_a_box for each in self.stages.values()))

    @_in_batches
    def enclose(self, boxes: Boxes, along: Collection[str] = ()) -> Enclosure:
        """With slopes `along` these numeric inputs."""
        here = self._subject_on(boxes, along)
        if not self._mirror:
            return here
        there = self._subject_on(replace(boxes, space=boxes.space.mirrored), along)
        slopes = {x: slope - there.slopes[x] * self._mirror for x, slope in here.slopes.items()}
        return Enclosure(here.value + there.value * self._mirror, here.jumps | there.jumps, slopes)

    def _subject_on(self, boxes: Boxes, along: Collection[str]) -> Enclosure:
        known = self._evaluator(boxes, along)
        known.conclude([*self.stages.values()][-1].output)
        found = known.formula(self.subject)
        slopes = {name: found.slopes.get(name, NO_SLOPE) for name in along}
        return Enclosure(found.value, found.jumps, slopes)

    @_in_batches
    def readings(self, boxes: Boxes, with_output: bool = False) -> Readings:
        """`with_output` adds what later stages see of the output itself."""
        known = self._evaluator(boxes)
        if with_output:
            known.evaluate(self.output)
        values = {key: known.signal(key).filled(0.0).value for key in known.signal_keys()}
        defaulted = {each.name for each in self.system.inputs if each.default_number is not None}
        absent = {name: x & Truth.of(name not in defaulted) for name, x in known.absent.items()}
        return Readings(values, absent, known.lacking[self.output.name])

    @_in_batches
    def formula(self, boxes: Boxes, term: m.Term) -> Intervals:
        """A Sugeno term of the output, whether or not a rule concludes it."""
        assert isinstance(term.definition, m.Expression)
        read = {key: x.value for key, x in self._evaluator(boxes).values.items()}
        return Intervals.of(term.definition.evaluate(read, INTERVALS))

    @_in_batches
    def activation(self, boxes: Boxes, rules: Collection[int]) -> Intervals:
        """The highest among the rules with these indices that support a term of the output."""
        known, stage = self._evaluator(boxes), self.stages[self.output.name]
        sources = {key: known.signal(key).value for key in stage.sources}
        firing = LevelBounds(stage.votes, sources, len(boxes), self.budget)
        wanted = np.isin(stage.votes.rules, list(rules))[firing.listed]
        found = firing.levels(None).value.map(lambda x: np.where(wanted, x, 0.0).max(1))
        return INTERVALS.where(known.lacking[self.output.name], 0.0, found)

    def _evaluator(self, boxes: Boxes, along: Collection[str] = ()) -> "_BoxEvaluator":
        corners = boxes.low.tobytes(), boxes.high.tobytes()
        known = self.shared.evaluator((boxes.space, corners, *along, frozenset(self.scored)))
        known.advance(self, boxes, along)
        return known


def excess_bound(
    encloser: Encloser,
    objective: Objective,
    sign: float,
    limit: float,
    threshold: float,
    *,
    values_only: bool = False,
) -> Bound:
    """For the objective sign * (output - limit), which is infinite where there is no value.

    With `values_only`, such places do not count. A bound above the threshold is also `centred`.
    """

    def slopes(boxes: Boxes, along: Collection[str]) -> list[Intervals]:
        encloser.budget.spend(10 * len(boxes))
        return [x if sign > 0 else -x for x in encloser.enclose(boxes, along).slopes.values()]

    def bound(boxes: Boxes) -> Estimate:
        found = encloser.enclose(boxes).value
        upper = np.where(found.undefined & (not values_only), np.inf, found.excess(sign, limit))
        negligible = _NEGLIGIBLE * np.minimum(abs(found.low), abs(found.high))
        negligible = np.minimum(negligible, abs(threshold) / 1000)
        too_high = (upper > threshold) & np.isfinite(upper) & (not encloser.is_label)
        return centred(boxes, upper, too_high, objective, slopes, negligible)

    return bound


class _BoxEvaluator(StageEvaluator):
    """The inputs and the stages of an encloser but the last, on one batch of boxes.

    A value is an `Enclosure`, with slopes `along` some inputs, and a test is a `Truth`.
    """

    def __init__(self, system: m.System) -> None:
        super().__init__(system, INTERVALS)
        self._levels: dict[str, Mapping[str, Enclosure]] = {}
        self._shares: dict[str, Sequence[Enclosure]] = {}
        self._given: dict[str, Enclosure] = {}
        self._passed_on: set[str] = set()
        self.lacking = dict.fromkeys(self.lacking, Truth.of(False))

    def advance(self, encloser: Encloser, boxes: Boxes, along: Collection[str]) -> None:
        """Works out what is not yet known. The boxes and `along` are the same in every call."""
        self.count, self._along, self._encloser = len(boxes), along, encloser
        for variable in self.system.inputs:
            if variable.name in encloser.needed and variable.name not in self._given:
                encloser.budget.spend(2 * STEPS_A_CALL + 2 * len(boxes))
                self._given[variable.name] = _given(variable, boxes, variable.name in along)
                self.admit(variable, self._given[variable.name])
        for name, stage in list(encloser.stages.items())[:-1]:
            if name not in self._passed_on:
                self.evaluate(stage.output)
                self._passed_on.add(name)

    def formula(self, formula: m.Expression) -> Enclosure:
        """Of the inputs as they are given, and the results and scores of concluded stages."""
        if isinstance(formula, m.Score):
            output = self.system.output(formula.variable)
            return self.scores(output)[output.term_index[formula.label]]
        if isinstance(formula, m.Reference):
            return self._given.get(formula.key) or self.results[formula.key]
        read = {each.key: self.formula(each) for each in formula.references()}

        def along(name: str | None) -> Dual:
            self._encloser.budget.spend(4 * len(read) * (STEPS_A_CALL + self.count))
            return Dual.of(formula.evaluate({k: x.along(name) for k, x in read.items()}, SLOPES))

        found, slopes = along(None), {name: along(name).slope for name in self._along}
        return Enclosure(found.value, found.jumps, slopes).settled()

    def signal_keys(self) -> Iterator[SignalKey]:
        """Of all that rules can read so far."""
        for name in self.values:
            labels = () if name in self.system.chains.scores else self.system.variables[name].labels
            yield from ((name, label) for label in labels) if labels else [name]
        for name, levels in self.passed_activations.items():
            yield from ((name, term) for term in levels)

    def signal(self, key: SignalKey) -> Enclosure:
        if isinstance(key, str):
            return cast(Enclosure, self.values[key])
        name, term = key
        if name in self.passed_activations:
            return cast(Enclosure, self.passed_activations[name][term])
        index = self.values[name]
        possible = index.labels[self.system.variables[name].term_index[term]]
        certain = possible & (index.value.low == index.value.high)
        degree = Intervals(certain.astype(float), possible.astype(float))
        slopes = dict.fromkeys(index.slopes, UNBOUNDED.broadcast(possible.shape))
        return Enclosure(degree, index.jumps, slopes).settled()

    def defuzzify(self, output: m.Output) -> Result:
        name, encloser = output.name, self._encloser
        stage = encloser.stages[name]
        read = {key: self.signal(key) for key in stage.sources}
        (value, fired), self._levels[name], shares = stage.enclose(
            read, self.count, encloser.budget, name in encloser.scored
        )
        # Any input behind it may be why it lacks something, and so make it jump.
        behind = dict.fromkeys(self.system.chains.behind[name].intersection(self._along), NO_SLOPE)
        value, *self._shares[name] = (
            replace(x, slopes={**behind, **x.slopes}) for x in (value, *shares)
        )
        return Result(value, fired)

    def scores(self, output: m.Output) -> Sequence[Enclosure]:
        by_default = ~self.fired[output.name] | self.lacking[output.name]
        no_result = self.results[output.name].value.absent
        return [
            share.or_else(by_default, float(label == output.default))
            .or_else(no_result, math.nan)
            .settled()
            for label, share in zip(output.labels, self._shares[output.name], strict=True)
        ]

    def conclude(self, output: m.Output) -> None:
        if output.name not in self.results:
            super().conclude(output)
            self.results[output.name] = self.results[output.name].settled()

    def levels(self, output: m.Output) -> Mapping[str, Enclosure]:
        return self._levels[output.name]

    def passed(self, level: Enclosure, aggregation: m.Norm) -> Enclosure:
        """Its step beside 1 is among the jumps that rounding makes."""
        value = level.value.map(partial(passed_activation, ARRAYS, aggregation))
        capped = level.clipped(0.0, 1.0) if aggregation is m.Norm.SUM else level
        return replace(capped, value=value)

    def in_range(self, x: Enclosure, outside: m.Outside, bounds: Range) -> tuple[Enclosure, Truth]:
        absent, x = x.value.absent, x.filled(bounds[0])
        if outside is m.Outside.MISSING:
            absent |= ~outside.admit(INTERVALS, x.value, *bounds)[1]
        return x if outside is m.Outside.EXTEND else x.clipped(*bounds), absent

    def snapped(self, output: m.Output) -> Enclosure:
        result: Enclosure = self.results[output.name]
        start, end = self.system.snapping(output).bounds(
            ARRAYS, result.value.low, result.value.high
        )
        return replace(result, value=Intervals(start, end, result.value.undefined))

    def clamped(self, x: Enclosure, bounds: Range) -> Enclosure:
        return x.clipped(*bounds)

    def replaced(self, x: Enclosure, test: Truth, constant: float) -> Enclosure:
        return x.or_else(test, constant)

    def filled(self, x: Enclosure, absent: Truth, constant: float) -> Enclosure:
        """A stand-in beside the values that there are would only widen the bounds."""
        return x.filled(constant) if np.any(x.value.undefined) else x


def _concatenated(parts: Sequence[Any], counts: Sequence[int]) -> Any:
    """Records of arrays for batches of boxes, as one such record."""
    if (first := parts[0]) is None:
        return None
    if isinstance(first, Mapping):
        return {key: _concatenated([part[key] for part in parts], counts) for key in first}
    if is_dataclass(first):
        columns = ([getattr(part, each.name) for part in parts] for each in fields(first))
        return type(parts[0])(*(_concatenated(column, counts) for column in columns))
    return np.concatenate(list(map(np.broadcast_to, parts, counts)))


def _given(variable: m.Input, boxes: Boxes, with_slope: bool) -> Enclosure:
    """An input's value. A label of its dimension that it does not know is no value."""
    name = variable.name
    if not variable.nominal:
        signal = Enclosure(boxes.side(name), slopes={name: UNIT_SLOPE} if with_slope else {})
        return signal.or_else(boxes.missing(name), math.nan)
    k, count = boxes.space.index[name], len(variable.terms)
    labels = boxes.space.dimensions[k].labels
    places = np.arange(len(labels) + 1)[:, None]
    inside = (boxes.low[k] <= places) & (places <= boxes.high[k])
    own = np.array([*(variable.term_index.get(label, count) for label in labels), count])
    possible, indices = np.zeros((count, len(boxes)), bool), np.arange(count)[:, None]
    possible[own[own < count]] = inside[own < count]
    low = np.where(possible, indices, np.inf).min(0)
    high = np.where(possible, indices, -np.inf).max(0)
    return Enclosure(Intervals(low, high, inside[own == count].any(0)), labels=possible)
