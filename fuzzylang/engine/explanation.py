"""Why a model gives its answer for one row, as records and as JSON."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass, replace
from enum import StrEnum
from functools import cache
from typing import Any

import numpy as np

from fuzzylang import model as m
from fuzzylang.engine import votes
from fuzzylang.engine.clauses import Need, edges_of, is_clause
from fuzzylang.engine.evaluation import CrispValue, Evaluate, as_result, encoded
from fuzzylang.engine.trace import Trace
from fuzzylang.semantics import FLOATS
from fuzzylang.semantics.rules import Chaining, in_conjunction, in_disjunction
from fuzzylang.syntax import place_of, print_condition, print_rule

_NEAREST_RULES = 3
_NOT_IN_JSON = {"place", "distance", "decimals"}
_IN_JSON_IF_SET = {"cell", "hedged", "tally", "internal", "passed"}


class InputStatus(StrEnum):
    OK = "ok"
    CLAMPED = "clamped"
    EXTENDED = "extended"
    MISSING = "missing"
    DEFAULT = "default"


class OutputStatus(StrEnum):
    FIRED = "fired"
    UNFIRED = "unfired"
    """No rule gives it a value, and it has no default."""
    DEFAULT = "default"
    MISSING = "missing"
    """It lacks something that it reads, and has no safe state."""
    SAFE = "safe"
    UNDEFINED = "undefined"
    """A formula has no value."""


@dataclass(frozen=True)
class Reading:
    """What rules see of an input or of an earlier stage: `value` as given, and as it is `used`."""

    value: CrispValue
    used: CrispValue
    status: InputStatus
    memberships: Mapping[str, float]


@dataclass(frozen=True)
class PassedReading(Reading):
    chaining: Chaining


@dataclass(frozen=True)
class Limit:
    """A condition that holds a rule down."""

    condition: str
    truth: float


@dataclass(frozen=True)
class Obstacle(Limit):
    """One that keeps it silent.

    `distance` is the way to what it `needs`, as a share of the input's range. It is 1 where there
    is no such measure.
    """

    distance: float
    needs: Need | None


@dataclass(frozen=True)
class CitedRule:
    """Only a table's rule has a `cell`. `place` has the line and the cell in words."""

    index: int
    line: int | None
    cell: Mapping[str, str] | None
    place: str
    name: str | None
    text: str


@dataclass(frozen=True)
class FiringRule(CitedRule):
    """`hedged` has the conclusion's words if it has hedges."""

    strength: float
    limit: Limit | None
    term: str
    negated: bool
    term_value: CrispValue
    hedged: str | None


@dataclass(frozen=True)
class SilentRule(CitedRule):
    held_back_by: list[Obstacle]


@dataclass(frozen=True)
class OutputExplanation:
    """`missing` names what it reads and lacks. `passed` is what later rules see, if any read it."""

    value: CrispValue
    status: OutputStatus
    missing: list[str]
    rules: list[FiringRule]
    nearest: list[SilentRule]
    tally: votes.Tally | None
    internal: bool
    passed: PassedReading | None


@dataclass(frozen=True)
class Explanation:
    """The outputs are in the order of computing."""

    inputs: Mapping[str, Reading]
    outputs: Mapping[str, OutputExplanation]

    def as_json(self) -> dict[str, Any]:
        """Only dicts, lists, text, finite numbers and None."""
        return asdict(self, dict_factory=json_object)


def json_object(fields: list[tuple[str, Any]]) -> dict[str, Any]:
    """A tally's fields stand among those of its output."""
    found: dict[str, Any] = {}
    for key, value in fields:
        if key in _NOT_IN_JSON or (key in _IN_JSON_IF_SET and not value):
            continue
        plain: Any = value.value if isinstance(value, StrEnum) else value
        found |= plain if key == "tally" else {key: plain}
    return found


def explanation_of(system: m.System, evaluate: Evaluate, values: Mapping[str, Any]) -> Explanation:
    """Each input's memberships, and each output with the rules behind it."""
    if absent := [variable.name for variable in system.inputs if variable.name not in values]:
        raise ValueError(f"no value is given for input {absent[0]!r}")
    row = {v.name: np.fromiter([values[v.name]], object) for v in system.inputs}
    trace = Trace(system, [*system.inputs, *system.outputs], row, evaluate)
    inputs = {}
    for variable in system.inputs:
        given, x = values[variable.name], encoded(variable, row[variable.name]).item()
        inputs[variable.name] = reading = _reading(trace, variable, x)
        if variable.nominal and math.isnan(x) and isinstance(given, str):
            inputs[variable.name] = replace(reading, value=str(given))
    seen, outputs = dict(inputs), {}
    for output in system.chains.stages:
        found = outputs[output.name] = _StageAtRow(trace, output, seen).explanation(evaluate)
        if found.passed:
            seen[output.name] = found.passed
    return Explanation(inputs, outputs)


def _reading(trace: Trace, variable: m.Input, x: float) -> Reading:
    """Of a variable that the trace has admitted with this number."""

    def answer(x: float) -> CrispValue:
        return variable.labels[int(x)] if variable.nominal and not math.isnan(x) else as_result(x)

    used, (low, high) = trace.values[variable.name].item(), variable.number_range
    if trace.absent[variable.name].item():
        if variable.default is None:
            terms = variable.term_index if variable.missing_term else ()
            memberships = {term: float(term == variable.missing_term) for term in terms}
            return Reading(answer(x), None, InputStatus.MISSING, memberships)
        status = InputStatus.DEFAULT
    elif low <= x <= high:
        status = InputStatus.OK
    else:
        status = InputStatus.EXTENDED if used == x else InputStatus.CLAMPED
    memberships = {term: variable.membership(term, used, FLOATS) for term in variable.term_index}
    return Reading(answer(x), answer(used), status, memberships)


class _StageAtRow:
    """`seen` has what its rules see of each input and of each earlier stage."""

    def __init__(self, trace: Trace, output: m.Output, seen: Mapping[str, Reading]) -> None:
        self._trace, self._system, self._output, self._seen = trace, trace.system, output, seen
        self._values = {key: np.asarray(x).item() for key, x in trace.values.items()}
        self._inference = trace.system.inference(output)
        self._approach = cache(self._way_to)

    def explanation(self, evaluate: Evaluate) -> OutputExplanation:
        trace, system, output = self._trace, self._system, self._output
        sources = (source.name for source in system.chains.sources(output))
        missing = [name for name in sources if (output.name, name) in trace.lacked]
        value = as_result(trace.evaluation.of(output.name).item())
        if missing:
            status = OutputStatus.MISSING if value is None else OutputStatus.SAFE
        elif trace.evaluation.unfired[output.name].item():
            status = OutputStatus.UNFIRED if value is None else OutputStatus.DEFAULT
        else:
            status = OutputStatus.UNDEFINED if value is None else OutputStatus.FIRED
        firing = [] if missing else sorted(self._firing(), key=lambda rule: -rule.strength)
        nearest = [] if missing or firing else self._nearest()
        has_tally = status is OutputStatus.FIRED and votes.has_contributions(system, output)
        tally = votes.Votes(trace, output, evaluate).tally() if has_tally else None
        passed = self._passed(value) if output.name in system.chains.chained else None
        internal = isinstance(output, m.Internal)
        return OutputExplanation(value, status, missing, firing, nearest, tally, internal, passed)

    def _passed(self, value: CrispValue) -> PassedReading:
        trace, output = self._trace, self._output
        seen = Reading(value, None, InputStatus.OK, {})
        if variable := self._system.chains.by_value.get(output.name):
            x = trace.results[output.name] if output.nominal else trace.snapped(output)
            seen = _reading(trace, variable, x.item())
        status, degrees = seen.status, seen.memberships
        if output.name in trace.passed_activations and trace.lacking[output.name].item():
            status, degrees = InputStatus.MISSING, {}
        elif output.name in trace.passed_activations:
            status = InputStatus.OK if seen.used is None else status
            degrees = {term: trace.degree(output.name, term).item() for term in output.term_index}
        return PassedReading(seen.value, seen.used, status, degrees, self._inference.chaining)

    def _firing(self) -> Iterator[FiringRule]:
        for index, conclusion in self._system.conclusions(self._output):
            rule = self._system.rules[index]
            if strength := rule.activation(self._degree, self._inference):
                weak = rule.antecedent if strength < rule.cf else None
                yield FiringRule(
                    *self._cited(index),
                    strength,
                    Limit(*self._worded(self._limit(weak))) if weak else None,
                    conclusion.term,
                    conclusion.negated,
                    self._term_value(self._output.term(conclusion.term)),
                    self._output.concluded(conclusion).label if conclusion.hedges else None,
                )

    def _nearest(self) -> list[SilentRule]:
        """The silent rules that the least change of the inputs would make fire."""
        rules = self._system.rules
        blocked = {
            index: self._obstacles(antecedent)
            for index, _ in self._system.conclusions(self._output)
            if (antecedent := rules[index].antecedent) and rules[index].cf
        }
        nearest = sorted(blocked, key=lambda index: _distance(blocked[index]))[:_NEAREST_RULES]
        return [SilentRule(*self._cited(index), blocked[index]) for index in nearest]

    def _degree(self, variable: str, term: str) -> float:
        return self._seen[variable].memberships[term]

    def _truth(self, condition: m.Condition) -> float:
        return float(condition.truth(self._degree, self._inference))

    def _worded(self, condition: m.Condition) -> tuple[str, float]:
        return print_condition(condition), self._truth(condition)

    def _cited(self, index: int) -> tuple[int, Any, Any, str, str | None, str]:
        rule = self._system.rules[index]
        line, cell = rule.span and rule.span.line, rule.cell and rule.cell._asdict()
        return index, line, cell, place_of(self._system, index), rule.name, print_rule(rule)

    def _term_value(self, term: m.Term) -> CrispValue:
        if isinstance(term.definition, m.Expression):
            return as_result(term.definition.evaluate(self._values))
        if self._system.spikes_are_singletons(self._output):
            return term.over(self._output.domain).mass.centroid
        return term.constant

    def _limit(self, condition: m.Condition) -> m.Condition:
        """The part that holds a condition down: an `and`'s weakest, within an `or`'s strongest."""
        if is_clause(condition) or not isinstance(condition, m.Group):
            return condition
        pairs = zip(condition.importances, map(self._truth, condition.operands), strict=True)
        if isinstance(condition, m.Or):
            pulls = [in_disjunction(FLOATS, mu, v) for v, mu in pairs]
        elif self._inference.conjunction is m.Norm.MEAN:
            pulls = [v * (1 - mu) for v, mu in pairs]
        else:
            pulls = [-in_conjunction(FLOATS, mu, v) for v, mu in pairs]
        limit = self._limit(condition.operands[pulls.index(max(pulls))])
        # A part that holds fully is kept down by its weight, which only the group shows.
        return limit if self._truth(limit) < 1 else condition

    def _obstacles(self, condition: m.Condition) -> list[Obstacle]:
        if is_clause(condition):
            return [self._approach(condition)]
        if isinstance(condition, m.Hedged):
            return self._obstacles(condition.operand)
        if not isinstance(condition, m.Group):
            return [Obstacle(*self._worded(condition), 1.0, None)]
        if isinstance(condition, m.Or) or self._inference.conjunction is m.Norm.MEAN:
            return min(map(self._obstacles, condition.operands), key=_distance)
        pairs = zip(condition.operands, condition.importances, strict=True)
        false = [operand for operand, v in pairs if v == 1 and not self._truth(operand)]
        # Under some norms, operands that all hold a little still give 0.
        found = [obstacle for operand in false for obstacle in self._obstacles(operand)]
        return found or [Obstacle(*self._worded(self._limit(condition)), 0.0, None)]

    def _way_to(self, clause: m.Condition) -> Obstacle:
        (name,), edges = clause.variables, edges_of(self._system, clause, self._inference)
        if edges is None or math.isnan(here := self._values[name]):
            return Obstacle(*self._worded(clause), 1.0, None)
        ahead = (x for x in edges if (x.value >= here if ">" in x.relation else x.value <= here))
        needs = min(ahead, key=lambda edge: abs(edge.value - here), default=None)
        low, high = self._system.variables[name].bounds
        distance = abs(needs.value - here) / (high - low) if needs else math.inf
        return Obstacle(*self._worded(clause), distance, needs)


def _distance(obstacles: list[Obstacle]) -> tuple[float, int]:
    return sum(each.distance for each in obstacles), len(obstacles)
