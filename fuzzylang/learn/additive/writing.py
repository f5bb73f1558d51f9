"""From a fit to a rule file that reads well: terms with true names, and rules on them."""

import re
from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import replace
from itertools import pairwise

import numpy as np

from fuzzylang import engine, model as m
from fuzzylang.base import Namer, plural, printable, short, show, significant
from fuzzylang.formats.polylines import simplest
from fuzzylang.learn.additive import axes
from fuzzylang.learn.additive.conclusions import Amounts, Odds
from fuzzylang.learn.additive.fitting import AxisClause, Fit
from fuzzylang.learn.additive.keeping import Constraints, Foundation, with_output
from fuzzylang.learn.examples import Examples, input_table
from fuzzylang.learn.term_sets import covering_range, two_valued
from fuzzylang.semantics.arrays import ARRAYS, Floats

EFFECT = re.compile(r"(odds [x/] |[+-])[\d,.e+-]+(?=, [\d,]+ row)")
"""How the comment on a learned vote starts."""

_ROWS_FOR_NAMES = 20_000
_LEGEND = (
    "Votes add up, the most important first. Beside each: its full effect, and the rows behind it."
)

# `high` and `low` would mislead if they mostly held in more rows than this, or fully in more.
_MOSTLY, _FULLY = 0.65, 0.25
# How far a name's number may be from where the term is half true, as a share of that slope's width.
_ROUNDING = 0.08


def written(
    fit: Fit,
    defaults: Mapping[str, float | str],
    limits: Constraints,
    scale: Amounts | Odds,
    base: Foundation,
    examples: Examples,
) -> m.System:
    output, worded, _ = limits.rounded(fit, scale)
    vocabulary = _Vocabulary(fit, examples, base.system)
    rules: list[m.Rule] = []
    for k in (k for k in _by_importance(fit) if worded[k].cf):
        clauses = [vocabulary.condition(clause) for clause in fit.votes[k].clauses]
        condition = m.all_of(clauses) if clauses else None
        comments = m.Comments(() if rules else (_LEGEND,))
        rules.append(replace(worded[k], antecedent=condition, comments=comments))

    inputs = {each.name: vocabulary.inputs.get(each.name, each) for each in base.system.inputs}
    # A safe state leaves the examples without defaults.
    chosen = {name: defaults.get(name, usual) for name, usual in examples.defaults.items()}
    for name in examples.inputs:
        if name in vocabulary.inputs and name not in inputs:
            variable = vocabulary.inputs[name]
            if base.system.settings.outside and not variable.nominal:
                variable = replace(variable, settings=m.Settings(outside=m.Outside.CLAMP))
            inputs[name] = replace(examples, defaults=chosen).with_default(variable)
    # Without any input, a constant would give one answer for a table instead of one a row.
    declared = inputs.values() or [examples.input_term_sets(2)[0].variable]
    system = replace(
        with_output(base.system, output),
        inputs=tuple(each for each in declared if isinstance(each, m.Input)),
        rules=(*base.system.rules, *rules),
        tests=(*base.system.tests, *_trend_tests(fit, base, scale)),
        source=None,
    )
    return _with_figures(system, output, len(base.system.rules), examples)


def _by_importance(fit: Fit) -> list[int]:
    """The votes' positions. Constants come first, and votes on the same inputs stay together."""
    shares = fit.problem.loss.weights / fit.problem.loss.weights.sum()
    variances = fit.weights**2 * (fit.columns**2 @ shares - (fit.columns @ shares) ** 2)
    names = [sorted(fit.problem.axes[each.axis].name for each in v.clauses) for v in fit.votes]
    together: dict[str, float] = defaultdict(float)
    for inputs, variance in zip(names, variances, strict=True):
        together[str(inputs)] += variance
    return sorted(
        range(len(names)), key=lambda k: (bool(names[k]), -together[str(names[k])], -variances[k])
    )


def _with_figures(system: m.System, output: m.Output, first: int, examples: Examples) -> m.System:
    """Beside each learned rule: its effect, its rows by their truth, and its class's share."""
    rules, answers = list(system.rules), examples.columns[output.name]
    of_class = {label: answers == label for label in output.labels}
    table = input_table(system, examples.with_blanks)
    for index, activations in engine.activations(system, output, table):
        rule = rules[index]
        if index < first or not (rule.antecedent or output.nominal):
            continue
        truths = np.broadcast_to(activations, len(answers)) / rule.cf
        rows = float(truths.sum())
        remarks = [effect_of(system, rule), plural(round(rows), "row")]
        for label in (each.term for each in rule.conclusions if output.nominal and rows):
            percent = 100 * (truths @ of_class[label]) / rows
            remarks.append(f"{percent:{'.0f' if percent >= 1 else '.1g'}}% {label}")
        comments = replace(rule.comments, beside=printable(", ".join(remarks)))
        rules[index] = replace(rule, comments=comments)
    return replace(system, rules=tuple(rules))


def effect_of(system: m.System, rule: m.Rule) -> str:
    """What a vote does where it is fully true, such as `odds x 2.5` or `+1,200`."""
    conclusion = rule.conclusions[0]
    output = system.output(conclusion.variable)
    if odds := system.inference(output).odds:
        return f"odds {'/' if conclusion.negated else 'x'} {significant(odds**rule.cf, 2):,.9g}"
    amount = output.term(conclusion.term).constant
    return "not constant" if amount is None else f"{significant(amount * rule.cf, 3):+,.9g}"


def idle_trends(fit: Fit, base: Foundation) -> list[str]:
    """The trends that no rule follows. A test of a trend fails where nothing moves."""
    used = (fit.problem.axes[clause.axis] for vote in fit.votes for clause in vote.clauses)
    read = {axis.name for axis in used if not isinstance(axis, axes.BlankAxis)}
    read.update(each.name for each in base.system.inputs_of(base.output))
    return [name for name, way in fit.problem.trends.items() if way and name not in read]


def _trend_tests(fit: Fit, base: Foundation, scale: Amounts | Odds) -> list[m.Scenario]:
    """A test of the trends that no kept test states."""
    kept, idle = base.system.tests, idle_trends(fit, base)
    stated = {expectation for test in kept for expectation in test.expectations}
    relations = {1: m.Relation.RISES, -1: m.Relation.FALLS}
    event = scale.event if isinstance(scale, Odds) else None
    trends = (
        m.Expectation(base.output.name, relations[way], name, label=event)
        for name, way in fit.problem.trends.items()
        if way and name not in idle
    )
    expectations = tuple(trend for trend in trends if trend not in stated)
    title = Namer({test.name for test in kept}).unique("trends")
    return [m.Scenario(title, (), expectations)] if expectations else []


def with_decision(system: m.System, output: m.Output, event: str, threshold: float) -> m.System:
    """With a last output, which is the event wherever that scores at least the threshold."""
    namer, [other] = Namer(system.variables), set(output.labels) - {event}
    over = m.Term(f"at_least_{show(threshold)}", m.Rectangle(threshold, 1.0))
    terms = m.Term("exact", m.Score(output.name, event)), over
    by_value = m.Chaining.VALUE if system.settings.chaining else None
    settings = m.Settings(defuzzifier=m.Defuzzifier.WEIGHTED_AVERAGE, chaining=by_value)
    chance = m.Internal(namer.unique(f"{output.name}_chance"), (0.0, 1.0), terms, settings)
    labels = tuple(map(m.Term, output.labels))
    decision = m.Output(namer.unique(f"{output.name}_decision"), None, labels)
    reached = m.Is(chance.name, over.name)
    comments = m.Comments(("The decision, by a threshold on the score.",))
    rules = (
        m.Rule(None, (m.Conclusion(chance.name, "exact"),), comments=comments),
        m.Rule(reached, (m.Conclusion(decision.name, event),)),
        m.Rule(m.Not(reached), (m.Conclusion(decision.name, other),)),
    )
    outputs = (*system.outputs, chance, decision)
    return replace(system, outputs=outputs, rules=(*system.rules, *rules))


class _Vocabulary:
    """`inputs` holds the inputs that the conditions worded so far read, with the terms for that."""

    def __init__(self, fit: Fit, examples: Examples, kept: m.System) -> None:
        self._axes, self._examples, self._kept = fit.problem.axes, examples, kept.variables
        self._with_blanks = fit.problem.blank_terms(fit.votes)
        self.inputs: dict[str, m.Variable] = {}

    def condition(self, clause: AxisClause) -> m.Condition:
        axis, negated = self._axes[clause.axis], clause.negated
        if isinstance(axis, axes.LevelAxis):
            level = m.Is(axis.name, axis.label)
            return m.Not(level) if negated else level
        variable = self._input(axis.name)
        blank = [m.Is(axis.name, variable.missing_term)] if variable.missing_term else []
        if isinstance(axis, axes.BlankAxis):
            return m.Not(blank[0]) if negated else blank[0]
        if isinstance(axis, axes.CurveAxis):
            heights = (1 - axis.heights).round(12) if negated else axis.heights
            return m.Is(axis.name, self._term(axis, heights))
        if isinstance(axis, axes.LabelAxis):
            # Never `not`, which beside a conclusion with `is not` would be a double negative.
            named = (x for k, x in enumerate(axis.labels) if (k in clause.terms) != negated)
            return m.any_of(m.Is(axis.name, label) for label in named)
        assert isinstance(axis, axes.GivenAxis)
        condition = m.any_of(axis.term_set.conditions[k] for k in sorted(clause.terms))
        condition = m.Hedged(condition, m.Hedge.VERY) if axis.very else condition
        return m.Not(m.any_of([condition, *blank])) if negated else condition

    def _input(self, name: str) -> m.Variable:
        if name not in self.inputs:
            values = self._examples.columns[name]
            variable = self._kept.get(name) or self._examples.declared.get(name)
            variable = variable or two_valued(name, values)
            variable = variable or m.Input(name, covering_range(values), ())
            if name in self._with_blanks and not variable.missing_term:
                blank = m.Term(Namer(variable.term_index).unique("blank"), missing=True)
                variable = replace(variable, terms=(*variable.terms, blank))
            self.inputs[name] = variable
        return self.inputs[name]

    def _term(self, axis: axes.CurveAxis, heights: Floats) -> str:
        """The name of a term with these heights, which is declared if it is new."""
        variable = self.inputs[axis.name]
        for term in variable.terms:
            places = np.union1d(axis.peaks, term.shape.knots())
            degrees = term.membership(places, ARRAYS)
            if not term.curved and np.array_equal(degrees, np.interp(places, axis.peaks, heights)):
                return term.name
        values = axis.values[:: 1 + len(axis.values) // _ROWS_FOR_NAMES]
        term = term_for(axis.peaks, heights, values[~np.isnan(values)], variable.term_index)
        low, high = variable.bounds
        if axis.name not in self._kept:
            low, high = min(low, float(axis.peaks[0])), max(high, float(axis.peaks[-1]))
        terms = sorted([*variable.terms, term], key=lambda each: each.missing)
        self.inputs[axis.name] = replace(variable, range=(low, high), terms=tuple(terms))
        return term.name


def term_for(peaks: Floats, heights: Floats, values: Floats, taken: Collection[str]) -> m.Term:
    """`values` are a sample of the input's, and `taken` the names of its other terms."""
    truths = np.interp(values, peaks, heights)
    word = {1: "high", -1: "low"}.get(axes.direction_of(heights))
    misleads = np.mean(truths >= 0.5) > _MOSTLY or np.mean(truths == 1) > _FULLY
    if not word or misleads or word in taken:
        word = _where_true(peaks, heights)
    if word in taken:  # a bare `_2` would read as more digits
        word += "_variant"
    corners = zip(peaks.tolist(), heights.tolist(), strict=True)
    return m.Term(Namer(taken).unique(word), simplest(m.Points(tuple(corners))))


def _where_true(peaks: Floats, heights: Floats) -> str:
    """The stretches in which it is more than half true, as `under_3_or_from_7_to_9`."""
    edges: list[str | None] = [None] if heights[0] > 0.5 else []
    for (start, first), (end, last) in pairwise(zip(peaks, heights, strict=True)):
        if (first > 0.5) != (last > 0.5):
            middle = start + (0.5 - first) / (last - first) * (end - start)
            edges.append(show(short(float(middle), (start, end), 2 * _ROUNDING)))
    if heights[-1] > 0.5:
        edges.append(None)
    stretches = [
        f"from_{low}_to_{high}" if low and high else f"over_{low}" if low else f"under_{high}"
        for low, high in zip(edges[::2], edges[1::2], strict=True)
    ]
    return "_or_".join(stretches)
