"""Keeping an expert's file: its rules stay beneath the learned votes, and its tests limit them.

With no such file, the votes are added to an empty system. Totals are linear in the weights, so an
expectation at one point is a linear inequality. The points start as a sample; with many inputs that
misses the worst places, so these are searched for.
"""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from typing import NamedTuple

import numpy as np

from fuzzylang import engine, model as m
from fuzzylang.analysis.boxes import Dimension, SearchSpace
from fuzzylang.analysis.sampling import sample
from fuzzylang.analysis.search import climb
from fuzzylang.base import Namer, short, suggest
from fuzzylang.learn.additive.axes import CurveAxis, LabelAxis, LevelAxis
from fuzzylang.learn.additive.conclusions import Amounts, Odds, Worded
from fuzzylang.learn.additive.fitting import Fit
from fuzzylang.learn.examples import Examples, check_kind, expert_variables, input_table
from fuzzylang.learn.term_sets import TermSet, covering_range
from fuzzylang.semantics.arrays import ARRAYS, Column, Floats
from fuzzylang.semantics.rules import passed_activation

_VOTING = m.Settings(m.Norm.PRODUCT, m.Norm.BOUNDED_SUM, aggregation=m.Norm.SUM)
_SUMMING = replace(_VOTING, defuzzifier=m.Defuzzifier.WEIGHTED_SUM, overshoot=m.Overshoot.CLAMP)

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


@dataclass(frozen=True)
class Foundation:
    """`system` has `output`, ready for votes. `stage` names the expert's own version of it, if the
    expert's rules are not votes and so had to become a stage before it."""

    system: m.System
    output: m.Output
    stage: str | None = None

    @property
    def decides(self) -> bool:
        """Whether rules conclude the output already."""
        return bool(self.system.conclusions(self.output))

    def header(self, kept: m.System | None) -> Iterator[str]:
        """What became of the kept system."""
        if self.stage:
            yield f"The kept rules give {self.stage}, which the learned rules then correct."
        now = self.system.variables
        if given := [v.name for v in kept.inputs if v != now[v.name]] if kept else []:
            yield f"Kept inputs that now have a default, for missing values: {', '.join(given)}"

    def totals(self, columns: Mapping[str, Column]) -> Floats:
        """What the kept rules add up to in each row, as (labels, rows)."""
        output, rows = self.output, len(next(iter(columns.values())))
        if not self.decides:
            return np.zeros((max(1, len(output.labels)), rows))
        if output.nominal:
            scores = self._model.scores(input_table(self.system, columns))[output.name]
            found = np.log(np.maximum(list(scores.values()), 1e-300))
        else:
            found = self._model.infer(input_table(self.system, columns))[output.name][None]
        return np.broadcast_to(found, (len(found), rows))

    def levels(self, columns: Mapping[str, Column]) -> list[LevelAxis]:
        """How strongly the expert's stage concludes each label that it has rules for."""
        if not (self.stage and self.output.nominal):
            return []
        stage, rows = self.system.output(self.stage), len(next(iter(columns.values())))
        trace = engine.trace_of(self.system, [stage], input_table(self.system, columns))
        aggregation = self.system.inference(stage).aggregation
        concluded = {x for _, c in self.system.conclusions(stage) for x in stage.supported_terms(c)}
        levels = {label: x for label, x in trace.levels(stage).items() if label in concluded}
        truths = {label: passed_activation(ARRAYS, aggregation, x) for label, x in levels.items()}
        return [LevelAxis(stage.name, np.broadcast_to(x, rows), k) for k, x in truths.items()]

    @cached_property
    def _model(self) -> engine.Model:
        if self.output.nominal:
            return engine.compile(self.system)
        unclamped = replace(self.output.settings, overshoot=m.Overshoot.KEEP)
        output = replace(self.output, settings=unclamped)
        return engine.compile(with_output(self.system, output))


def with_output(system: m.System, output: m.Output) -> m.System:
    outputs = tuple(output if each.name == output.name else each for each in system.outputs)
    return replace(system, outputs=outputs)


def kept_variables(system: m.System) -> list[m.Variable]:
    """The variables to prepare examples with: those whose terms the learned rules can name."""
    return [
        variable
        for variable in expert_variables(system)
        if variable.nominal
        or (isinstance(variable, m.Input) and variable.terms and len(TermSet(variable).terms) > 1)
    ]


def foundation(examples: Examples, kept: m.System | None) -> Foundation:
    name = examples.targets[0]
    voting = _VOTING if examples.is_nominal(name) else _SUMMING
    if kept is None:
        given = examples.declared.get(name)
        output = _bare_output(examples, given, given.settings if given else m.Settings())
        return Foundation(m.System((), (output,), (), voting), output)

    expert = _checked_output(examples, kept)
    inference = kept.inference(expert)
    kept = _with_defaults(examples, kept, expert)
    if _can_stay(kept, expert):
        conjunction, disjunction = _VOTING.conjunction, _VOTING.disjunction
        settings = replace(expert.settings, conjunction=conjunction, disjunction=disjunction)
        same = inference.conjunction is conjunction and inference.disjunction is disjunction
        output = expert if same else replace(expert, settings=settings)
        return Foundation(with_output(kept, output), output)

    bounded = inference.overshoot is m.Overshoot.CLAMP or not kept.kind(expert).weighs
    settings = replace(voting, missing=expert.settings.missing)
    output = _bare_output(examples, expert, settings, widened=not bounded)
    if not kept.conclusions(expert):
        return Foundation(with_output(kept, output), output)
    return _after_stage(examples, kept, output)


def _with_defaults(examples: Examples, kept: m.System, target: m.Output) -> m.System:
    """Inputs get a default, unless that would hide a safe state or change another result."""
    guarded = [
        output
        for output in kept.outputs
        if kept.inference(output).missing is m.Missing.DEFAULT
        or (output is not target and not isinstance(output, m.Internal))
    ]
    unchanged = {name for output in guarded for name in kept.chains.behind[output.name]}
    unchanged.update(each.name for each in kept.inputs if kept.outside(each) is m.Outside.MISSING)
    open_to_change = set() if target in guarded else set(examples.inputs) - unchanged
    inputs = (examples.with_default(v) if v.name in open_to_change else v for v in kept.inputs)
    return replace(kept, inputs=tuple(inputs))


def _after_stage(examples: Examples, kept: m.System, output: m.Output) -> Foundation:
    """The expert's rules keep their meaning in a stage of their own, which the output reads."""
    name = Namer({*kept.variables, *examples.inputs}).unique(f"{output.name}_expert")
    moved = m.renamed(replace(kept, tests=()), {output.name: name}, {})
    expert, rules = moved.output(name), moved.rules
    # Where its input is missing, the stage has no value, and the output takes its safe state.
    safe = moved.inference(expert).missing is m.Missing.DEFAULT
    settings = replace(expert.settings, missing=m.Missing.PROPAGATE if safe else None)
    default = expert.default
    if output.nominal:
        settings = replace(settings, chaining=m.Chaining.ACTIVATION)
    else:
        output = replace(output, terms=(m.Term("as_expert", m.Reference(name)),))
        rules = (*rules, m.Rule(None, (m.Conclusion(output.name, "as_expert"),)))
        if default is None:
            default = short(_typical_gap_value(examples, moved, name), output.bounds)
        low, high = expert.bounds
        if moved.kind(expert).weighs or moved.settings.outside or not low <= float(default) <= high:
            settings = replace(settings, outside=m.Outside.EXTEND)  # pass any value on as it is
    stage = m.Internal(
        name, expert.range, expert.terms, settings, default, comments=expert.comments
    )
    outputs = [x for each in moved.outputs for x in ([stage, output] if each is expert else [each])]
    system = replace(moved, outputs=tuple(outputs), rules=rules, tests=kept.tests)
    return Foundation(system, output, name)


def _typical_gap_value(examples: Examples, system: m.System, name: str) -> float:
    """The mean answer where no rule of the expert's fires, or in all rows if one always does."""
    table = input_table(system, examples.columns)
    answers = examples.columns[examples.targets[0]]
    gap = np.broadcast_to(np.isnan(engine.compile(system).infer(table)[name]), len(answers))
    rows = gap if gap.any() else ~gap
    return float(np.average(answers[rows], weights=examples.row_weights[rows]))


def _bare_output(
    examples: Examples, given: m.Variable | None, settings: m.Settings, widened: bool = False
) -> m.Output:
    """The target with its labels, or with a range and no terms yet."""
    name, default = examples.targets[0], given.default if given else None
    if examples.is_nominal(name):
        return m.Output(name, None, (given or examples.declared[name]).terms, settings, default)
    low, high = given.bounds if given and not widened else covering_range(examples.columns[name])
    if given:
        low, high = min(low, given.bounds[0]), max(high, given.bounds[1])
    return m.Output(name, (low, high), (), settings, default)


def _checked_output(examples: Examples, kept: m.System) -> m.Output:
    name = examples.targets[0]
    results = {output.name: output for output in kept.results}
    if name not in results:
        message = f"the kept rules have no output called `{name}`"
        raise m.FuzzyError.of(message, hint=suggest(name, results))
    if name in kept.chains.chained:
        message = f"other kept rules read `{name}`, so it cannot be corrected"
        raise m.FuzzyError.of(message, hint="learn a last stage, or use `fuzzylang tune`")
    for variable in results[name], *kept.inputs:
        if variable.name in examples.columns:
            check_kind(variable, examples.columns[variable.name])
    for variable in kept.inputs_of(results[name]):
        if variable.name not in examples.columns and variable.default is None:
            message = f"the kept rules read `{variable.name}`, which is not among the inputs"
            raise m.FuzzyError.of(message, hint="supply that column, or give the input a `default`")
    return results[name]


def _can_stay(system: m.System, output: m.Output) -> bool:
    """Whether the output's rules are votes already, and mean the same among the learned ones."""
    inference = system.inference(output)
    rules = system.rules_about(output).values()
    kinds = {type(part) for rule in rules for part in m.parts_of(rule.antecedent)}
    return (
        system.is_additive(output)
        and system.kind(output) is not m.OutputKind.TSUKAMOTO
        and (m.And not in kinds or inference.conjunction is _VOTING.conjunction)
        and (m.Or not in kinds or inference.disjunction is _VOTING.disjunction)
    )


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
            cheap = replace(fit, weights=weights).cost < fit.cost + _COST_OF_ROUNDING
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
