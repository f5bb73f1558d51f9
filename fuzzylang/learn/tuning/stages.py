"""A system's outputs on some rows, as values whose derivatives can be taken."""

from collections.abc import Iterator, Mapping
from functools import reduce
from itertools import pairwise
from operator import add

import numpy as np

from fuzzylang import model as m
from fuzzylang.engine import Model, encoded
from fuzzylang.learn.scoring import gives_probabilities
from fuzzylang.learn.tuning.answers import root_of_log_loss
from fuzzylang.model.stages import StageEvaluator
from fuzzylang.semantics import Result, Value, defuzzifiers
from fuzzylang.semantics.arrays import ARRAYS, Column, Floats
from fuzzylang.semantics.gradients import GRADIENTS, derived, plain, total

PLACES = 96
"""About how many places an integral over an output's range is taken from."""

# The higher this is, the closer to a tie a row has to be for its label's confidence to respond.
_ODDS = 400.0


def differentiable(system: m.System, output: m.Output) -> bool:
    """Whether `GradientEvaluator` has the derivative of its value."""
    centroid = system.inference(output).defuzzifier is m.Defuzzifier.CENTROID
    kind = system.kind(output)
    return kind.weighs or (kind is m.OutputKind.MAMDANI and centroid)


class GradientEvaluator(StageEvaluator):
    """`system` is that of `model`, but any of its numbers may be `Traced`.

    Each stage's value is the compiled model's; only the derivatives are computed here.
    Use it under `np.errstate(all="ignore")`.
    """

    def __init__(self, system: m.System, model: Model, columns: Mapping[str, Column]) -> None:
        super().__init__(system, GRADIENTS)
        self._model, self.evaluation = model, model.evaluate(columns)
        for variable in system.inputs:
            self.admit(variable, encoded(variable, columns[variable.name]))
        for stage in system.chains.stages:
            if stage.name in system.chains.by_value:
                self.conclude(stage)
            self.pass_on(stage)

    def defuzzify(self, output: m.Output) -> Result:
        known = encoded(output, self.evaluation.of(output.name))
        fired = ~self.evaluation.unfired[output.name]
        if not (differentiable(self.system, output) and self.system.conclusions(output)):
            return Result(known, fired)
        value, (low, high) = self._defuzzified(output), output.bounds
        at_an_end = (known == low) | (known == high)
        clamped = at_an_end & (abs(plain(value) - known) > (high - low) / 500)
        return Result(derived(known, [(value, fired & ~clamped)]), fired)

    def clamps(self, output: m.Output) -> bool:
        return False  # the compiled value is clamped already

    def snapped(self, output: m.Output) -> Value:
        """Snapping only undoes rounding, so it leaves the derivative as it is."""
        system, result = self._model.system, self.results[output.name]
        snapping = system.snapping(system.output(output.name), ARRAYS.precision)
        return derived(snapping.apply(ARRAYS, plain(result)), [(result, 1.0)])

    def result(self, output: m.Output) -> Value:
        if output.name not in self.results:
            self.conclude(output)
        return self.results[output.name]

    def miss(self, output: m.Output, actual: Column) -> Value:
        """As `Answers.misses`, but with a smooth stand-in, from 0 to 1, for a wrong label."""
        if not output.nominal:
            return self.result(output) - actual
        odds = self.system.inference(output).odds
        scores = defuzzifiers.label_scores(GRADIENTS, list(self.levels(output).values()), odds)
        if not (probabilistic := gives_probabilities(self.system, output)):
            # Shares of the levels are far from 0 and 1 even where the winner is clear.
            scores = defuzzifiers.label_scores(GRADIENTS, scores, _ODDS)
        pairs = zip(output.labels, scores, strict=True)
        confidence = reduce(add, (score * (actual == label) for label, score in pairs))
        return root_of_log_loss(confidence) if probabilistic else 1.0 - confidence

    def _defuzzified(self, output: m.Output) -> Value:
        inference, kind = self.system.inference(output), self.system.kind(output)
        implication, aggregation = inference.implication, inference.aggregation
        activations, concluding = dict(self.activations(output)), self.system.concluding(output)
        groups = {each: [activations[rule] for rule in rules] for each, rules in concluding.items()}
        if kind is m.OutputKind.MAMDANI:
            merged = inference.merges_by_term
        else:
            merged = kind is m.OutputKind.WEIGHTED or aggregation is not m.Norm.SUM
        if merged:
            aggregate = aggregation.formula(GRADIENTS)
            groups = {conclusion: [reduce(aggregate, each)] for conclusion, each in groups.items()}
        sets = [(output.concluded(conclusion), levels) for conclusion, levels in groups.items()]
        if kind is m.OutputKind.MAMDANI:
            places, widths = _quadrature([each for each, _ in sets])
            heights = [(each.membership(places, GRADIENTS), levels) for each, levels in sets]
            fired = ((level, height) for height, levels in heights for level in levels)
            aggregated = defuzzifiers.aggregated_height(GRADIENTS, implication, aggregation, fired)
            return _centroid(aggregated, places, widths)
        points = [point for each, levels in sets for point in self._points(each, levels, kind)]
        weight = reduce(add, (level for level, _ in points))
        moment = reduce(add, (level * place for level, place in points))
        sums = inference.defuzzifier.sums
        finish = defuzzifiers.weighted_sum if sums else defuzzifiers.weighted_average
        return finish(GRADIENTS, weight + np.float64(0), moment).value

    def _points(
        self, each: m.FuzzySet, levels: list[Value], kind: m.OutputKind
    ) -> Iterator[tuple[Value, Value]]:
        """Each level with the value that it is the weight of."""
        definition = each.term.definition
        for level in levels:
            if kind is m.OutputKind.TSUKAMOTO:
                place = each.inverse(level, GRADIENTS)
            elif isinstance(definition, m.Singleton) or each.term.is_spike:
                place = each.term.shape.knots()[0]
            elif isinstance(definition, m.Expression):
                inputs = {r.key: self.values[r.key] for r in definition.references()}
                place = definition.evaluate(inputs, GRADIENTS)
            else:
                places, widths = _quadrature([each])
                place = _centroid(each.membership(places, GRADIENTS), places, widths)
            # A formula may be undefined where its rule does not fire.
            yield level, GRADIENTS.where(GRADIENTS.is_finite(place), place, 0.0)


def _quadrature(sets: list[m.FuzzySet]) -> tuple[Floats, Floats]:
    """The places and widths of the midpoint rule, as columns. No panel spans a knot."""
    knots = sorted({float(x) for each in sets for x in each.knots})
    step = (knots[-1] - knots[0]) / PLACES
    parts = (np.linspace(a, b, max(4, round((b - a) / step)), False) for a, b in pairwise(knots))
    edges = np.concatenate([*parts, knots[-1:]])[:, None]
    return (edges[1:] + edges[:-1]) / 2, np.diff(edges, axis=0)


def _centroid(heights: Value, places: Floats, widths: Floats) -> Value:
    area, moment = total(heights * widths), total(heights * (widths * places))
    return defuzzifiers.weighted_average(GRADIENTS, area, moment).value
