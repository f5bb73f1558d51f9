"""What a stage means: ranges, missing values, defaults, safe states, and what it passes on.

The compiler, the trace, the explanation and the bounds are all subclasses of the one evaluator.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Container, Iterator, Mapping, MutableMapping, Sequence
from contextlib import AbstractContextManager, nullcontext

from fuzzylang.model.system import System
from fuzzylang.model.variables import Input, Output
from fuzzylang.semantics import Norm, Primitives, Range, Result, Test, Value, defuzzifiers
from fuzzylang.semantics.rules import Outside, passed_activation


class StageEvaluator(ABC):
    """Admit the inputs, then `evaluate` the stages in the order of computing.

    Every value is a number: a label is its index, and no value is NaN. A subclass says how to
    `defuzzify`. It may do the steps after that in a way of its own, but not change their meaning.
    """

    def __init__(self, system: System, p: Primitives) -> None:
        self.system, self.p = system, p
        self.values: MutableMapping[str, Value] = {}
        """What terms and formulas see of each variable that is read by value, and of each score.

        It is NaN only in a number that is missing and has a term for that.
        """
        self.absent: MutableMapping[str, Test] = {}
        """Where such a variable has no value of its own, so that one stands in."""
        self.lacking: MutableMapping[str, Test] = {each.name: False for each in system.outputs}
        """Where a stage reads something that is absent and has no default."""
        self.fired: MutableMapping[str, Test] = {}
        self.results: MutableMapping[str, Value] = {}
        self.passed_activations: dict[str, Mapping[str, Value]] = {}
        """For each stage that is read by activation, the truth of each of its terms."""
        self._degrees: dict[tuple[str, str], Value] = {}

    def admit(self, variable: Input, x: Value) -> None:
        """Takes the value of an input, or of a stage as later ones read it."""
        name, default = variable.name, variable.default_number
        outside = Outside.MISSING if variable.nominal else self.system.outside(variable)
        value, self.absent[name] = self.in_range(x, outside, variable.number_range)
        if default is not None:
            self.values[name] = self.replaced(value, self.absent[name], default)
            return
        if variable.missing_term:
            self.values[name] = self.replaced(value, self.absent[name], math.nan)
            return
        for reader in self.system.chains.value_readers(name):
            self.deprive(reader, name, self.absent[name])
        self.values[name] = self.filled(value, self.absent[name], variable.number_range[0])

    def evaluate(self, output: Output) -> None:
        self.conclude(output)
        self.pass_on(output)

    def conclude(self, output: Output) -> None:
        """Works out a stage's result, with its default and its safe state."""
        name, inference = output.name, self.system.inference(output)
        value, self.fired[name] = self.defuzzify(output)
        with self.only_where(self.fired[name]):
            value = self.clamped(value, output.bounds) if self.clamps(output) else value
            self.results[name] = value
        default = math.nan if output.default_number is None else output.default_number
        safe_state = default if inference.missing is defuzzifiers.Missing.DEFAULT else math.nan
        self.overrule(name, self.negation(self.fired[name]), default)
        self.overrule(name, self.lacking[name], safe_state)

    def pass_on(self, output: Output) -> None:
        """Hands a stage to those that read it. Only one that is read by value needs its result."""
        name, chains = output.name, self.system.chains
        if name in chains.by_activation:
            aggregation = self.system.inference(output).aggregation
            self.passed_activations[name] = {
                term: self.passed(level, aggregation) for term, level in self.levels(output).items()
            }
            # A safe state has no activations, so it does not make up for what the stage lacks.
            for reader in chains.readers[name]:
                self.deprive(reader, name, self.lacking[name])
        if name in chains.by_value:
            result = self.results[name]
            self.admit(chains.by_value[name], result if output.nominal else self.snapped(output))
        if read := [score for score in chains.scores.values() if score.variable == name]:
            scores = self.scores(output)
            for score in read:
                value = scores[output.term_index[score.label]]
                self.values[score.key] = self.filled(value, self.absent[name], 0.0)

    def scores(self, output: Output) -> Sequence[Value]:
        """Each label's score, once the stage is concluded.

        A result that is the default has all of it, and with no result the scores are NaN.
        """
        p, name, result = self.p, output.name, self.results[output.name]
        by_rules = self.fired[name] & self.negation(self.lacking[name])
        levels = list(self.levels(output).values())
        shares = defuzzifiers.label_scores(p, levels, self.system.inference(output).odds)
        has_result = p.equal(result, result)
        return [
            p.where(by_rules, share, p.where(has_result, float(label == output.default), math.nan))
            for label, share in zip(output.labels, shares, strict=True)
        ]

    def deprive(self, reader: Output, source: str, test: Test) -> None:
        """Notes that, where the test holds, a stage lacks something that it reads."""
        self.lacking[reader.name] = self.lacking[reader.name] | test

    def clamps(self, output: Output) -> bool:
        if output.nominal:
            return False
        # The outer half of a partition's end triangle has weight, but is no place for a result.
        overhangs = output.domain != output.range and not self.system.kind(output).weighs
        return overhangs or self.system.inference(output).overshoot is defuzzifiers.Overshoot.CLAMP

    def degree(self, name: str, term: str) -> Value:
        """The truth of `name is term`."""
        if name in self.passed_activations:
            return self.passed_activations[name][term]
        if (name, term) not in self._degrees:
            variable = self.system.chains.by_value[name]
            degree = variable.membership(term, self.values[name], self.p)
            if variable.missing_term and not variable.nominal:
                if_absent = float(term == variable.missing_term)
                degree = self.p.where(self.absent[name], if_absent, degree)
            self._degrees[name, term] = degree
        return self._degrees[name, term]

    def activations(
        self, output: Output, among: Container[int] | None = None
    ) -> Iterator[tuple[int, Value]]:
        """The index and the activation of each rule that concludes the output, or of some."""
        inference = self.system.inference(output)
        for index, rule in self.system.rules_about(output).items():
            if among is None or index in among:
                yield index, rule.activation(self.degree, inference, self.p)

    def levels(self, output: Output) -> Mapping[str, Value]:
        """The aggregated activation of each term as it is declared."""
        aggregate = self.system.inference(output).aggregation.formula(self.p)
        levels: dict[str, Value] = dict.fromkeys(output.term_index, 0.0)
        for index, activation in self.activations(output):
            own = (c for c in self.system.rules[index].conclusions if c.variable == output.name)
            for term in (term for each in own for term in output.supported_terms(each)):
                levels[term] = aggregate(levels[term], activation)
        return levels

    @abstractmethod
    def defuzzify(self, output: Output) -> Result:
        """What the stage's rules give."""

    def in_range(self, x: Value, outside: Outside, bounds: Range) -> tuple[Value, Test]:
        """The number that `outside` makes of `x`, and where there is none."""
        value, present = outside.admit(self.p, x, *bounds)
        return value, self.negation(present)

    def snapped(self, output: Output) -> Value:
        """A stage's result, moved onto a knot that lies within its accuracy."""
        snapping = self.system.snapping(output, self.p.precision)
        return snapping.apply(self.p, self.results[output.name])

    def clamped(self, x: Value, bounds: Range) -> Value:
        # In this order a NaN stays NaN.
        return self.p.minimum(bounds[1], self.p.maximum(bounds[0], x))

    def replaced(self, x: Value, test: Test, constant: float) -> Value:
        return self.p.where(test, constant, x)

    def filled(self, x: Value, absent: Test, constant: float) -> Value:
        """With a stand-in that keeps formulas finite. No result depends on it."""
        return self.replaced(x, absent, constant)

    def passed(self, level: Value, aggregation: Norm) -> Value:
        return passed_activation(self.p, aggregation, level)

    def overrule(self, name: str, test: Test, constant: float) -> None:
        """Replaces a stage's result where a test holds, which it seldom does."""
        self.results[name] = self.replaced(self.results[name], test, constant)

    def only_where(self, test: Test) -> AbstractContextManager[None]:
        """Around steps that have a meaning only where the test holds."""
        return nullcontext()

    def negation(self, test: Test) -> Test:
        return not test if isinstance(test, bool) else ~test
