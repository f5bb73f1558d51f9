"""Additive rules: a few short rules whose votes add up.

The learner searches a sample with cross-validated penalties, refits on more rows, joins each
input's ramps into a curve, and writes the rules.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from numbers import Real

import numpy as np

from fuzzylang import model as m
from fuzzylang.base.diagnostics import suggest
from fuzzylang.learn.additive.axes import axes_of
from fuzzylang.learn.additive.conclusions import Amounts, Odds
from fuzzylang.learn.additive.curves import as_rules
from fuzzylang.learn.additive.fitting import AxisClause, Fit, Loss, Problem, Vote
from fuzzylang.learn.additive.keeping import Foundation, constrained, foundation
from fuzzylang.learn.additive.search import tuned
from fuzzylang.learn.additive.validation import FIRST_PENALTIES, cross_validated
from fuzzylang.learn.additive.writing import idle_trends, with_decision, written
from fuzzylang.learn.examples import Examples, input_table, note, range_notes
from fuzzylang.learn.method import Learned, Method, error_lines, whole_number, with_header_lines
from fuzzylang.learn.scoring import errors_of
from fuzzylang.learn.weights import positions_in
from fuzzylang.learn.work import Work
from fuzzylang.semantics.arrays import Floats, Integers

_USUAL_RULES = 30
_MOST_RULES = 200
_MOST_LABELS = 9
_SEARCH_ROWS = 8_000
_LEAST_SEARCH_ROWS = 2_000
_SEARCH_CELLS = 400_000
_FIT_ROWS = 100_000
_SEARCH_SHARE = 0.9
_DISAGREEMENT = 1.2
# With fewer rules than this for each class, the classes do not all get an `always` rule.
_RULES_OF_A_CLASS = 4
_TWO_CLASSES = "learn a nominal column that tells one class from all the others"
_DIVIDER = "The lines above describe the file that was kept."


@dataclass(frozen=True)
class AdditiveRules(Method):
    """At most `max_rules` rules, each naming up to `max_conditions` inputs.

    The target never falls with the inputs in `rises`, and never rises with those in `falls`. With
    `keep`, only what that system leaves unexplained is learned; prepare the examples with its
    `kept_variables`.

    Of two classes, the rules and the trends speak of the `event`, by default the rarer. With a
    `threshold`, a further output decides for the event wherever its score is at least that.
    """

    title = "additive rules"
    labels: int = whole_number(7, "the number of labels", 2, _MOST_LABELS)
    max_rules: int | None = whole_number(None, "the largest number of rules", 2, _MOST_RULES)
    max_conditions: int = whole_number(4, "the largest number of conditions", 1)
    rises: Sequence[str] = ()
    falls: Sequence[str] = ()
    keep: m.System | None = None
    seed: int = whole_number(0, "the seed", 0)
    event: str | None = None
    threshold: float | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        threshold = self.threshold
        if threshold is not None and not (isinstance(threshold, Real) and 0 < threshold < 1):
            raise m.FuzzyError.of(f"the threshold must lie between 0 and 1, not {threshold!r}")

    def event_in(self, examples: Examples) -> str | None:
        """The class that the rules speak of, if there are two."""
        target = examples.targets[0]
        labels = examples.declared[target].labels if examples.is_nominal(target) else ()
        if len(labels) != 2:
            if self.event is not None or self.threshold is not None:
                held = f"{len(labels)} classes" if labels else "numbers"
                message = f"an event and a threshold need two classes, but `{target}` holds {held}"
                raise m.FuzzyError.of(message, hint=_TWO_CLASSES)
            return None
        if self.event is None:
            return min(reversed(labels), key=lambda x: np.sum(examples.columns[target] == x))
        if self.event not in labels:
            message = f"`{target}` has no class `{self.event}` to be the event"
            raise m.FuzzyError.of(message, hint=f"it has `{labels[0]}` and `{labels[1]}`")
        return self.event

    def _learn(self, examples: Examples, work: Work) -> Learned:
        base, event = foundation(examples, self.keep), self.event_in(examples)
        trends = self._trends(examples, base, event)
        most = self.max_rules or max(_USUAL_RULES, 2 * len(base.output.labels))
        fit, scale, frequencies = self._fit(examples, base, event, trends, most, work)
        given = (*examples.declared.values(), *base.system.inputs)
        fixed = {each.name: each.default for each in given if each.default is not None}
        free, defaults = as_rules(fit, frequencies, self.labels, fixed)
        final, limits = constrained(free, base, scale)
        system = written(final, defaults, limits, scale, base, examples)
        notices = tuple(_notices(final, free, fit.problem.loss, base, examples, work))

        options = {"labels": self.labels, "max_rules": most}
        options |= {"max_conditions": self.max_conditions, "seed": self.seed}
        if base.output.range:  # its terms are amounts to add, whatever was given
            declared = {k: v for k, v in examples.declared.items() if k != base.output.name}
            examples = replace(examples, declared=declared)
        header = [_DIVIDER] if system.comments.before else []
        header += [*self._header(examples, options, stopped=work.stopped), *base.header(self.keep)]
        table = input_table(system, examples.with_blanks) | examples.with_blanks
        if event and self.threshold:
            system = with_decision(system, base.output, event, float(self.threshold))
            table[system.outputs[-1].name] = table[base.output.name]
        errors = errors_of(system, table, examples.weights)
        system = with_header_lines(system, [*header, *error_lines("Training error", errors)])
        return Learned(system, tuple(errors[-1:] if self.threshold else errors), notices)

    def _fit(
        self,
        examples: Examples,
        base: Foundation,
        event: str | None,
        trends: Mapping[str, int],
        most: int,
        work: Work,
    ) -> tuple[Fit, Amounts | Odds, Floats]:
        """The fit, how its weights become conclusions, and how many rows each of its stands for."""
        output, answers = base.output, examples.columns[base.output.name]
        classes = np.zeros(len(answers), int)
        if output.nominal:
            classes = positions_in(output.labels, answers)
        rows, shares = _drawn(classes, output, _FIT_ROWS, self.seed)
        if len(rows) < len(examples):
            examples, classes = examples.take(rows), classes[rows]
        frequencies = 1 / shares[classes]
        loss, scale = _loss(examples, base, classes, event)
        loss = _on_rows(loss, scale, np.arange(len(examples)), shares)
        levels = base.levels(examples.with_blanks)
        axes = (*levels, *axes_of(examples, base.system, classes, self.labels))
        constants = np.argsort(-loss.answers.sum(axis=1), kind="stable").tolist()
        if most < _RULES_OF_A_CLASS * len(constants):
            constants = constants[:1]
        kept = [Vote((), (label,)) for label in constants]
        for position, level in enumerate(levels):
            label = 0 if event else output.term_index[level.label]
            kept.append(Vote((AxisClause(position),), (label,)))
        limits = most + len(levels), self.max_conditions
        problem = Problem(axes, loss, trends, tuple(kept), *limits, FIRST_PENALTIES)

        size = np.clip(_SEARCH_CELLS // len(examples.inputs), _LEAST_SEARCH_ROWS, _SEARCH_ROWS)
        rows, shares = _drawn(classes, output, int(size), self.seed)
        sampled = tuple(axis.over(axis.values[rows]) for axis in axes)
        sample = replace(problem, axes=sampled, loss=_on_rows(loss, scale, rows, shares))
        fit = cross_validated(sample, classes[rows], work.part(0, _SEARCH_SHARE))
        if len(rows) < len(examples):
            work.advance(_SEARCH_SHARE, "fitting to more rows")
            pairs = zip(fit.problem.axes, axes, strict=True)
            widened = tuple(axis.over(whole.values) for axis, whole in pairs)
            problem = replace(fit.problem, axes=widened, loss=loss)
            fit = Fit.of(problem, fit.votes, fit.weights).refitted()
            fit = fit if work.stopped else tuned(fit)
        return fit, scale, frequencies

    def _trends(self, examples: Examples, base: Foundation, event: str | None) -> dict[str, int]:
        """The direction for each input that an option or a kept test names; 0 if tests differ."""
        target = base.output.name
        asked = [*((name, 1) for name in self.rises), *((name, -1) for name in self.falls)]
        if asked and base.output.nominal and not event:
            message = f"`{target}` holds classes, which can rise or fall only if there are two"
            raise m.FuzzyError.of(message, hint=_TWO_CLASSES)
        trends: dict[str, int] = {}
        for name, direction in asked:
            refusal = f"`{target}` cannot rise or fall with `{name}`"
            if name not in examples.inputs:
                message = f"{refusal}, which is not an input"
                raise m.FuzzyError.of(message, hint=suggest(name, examples.inputs))
            if examples.is_nominal(name):
                raise m.FuzzyError.of(f"{refusal}, whose labels have no order")
            if trends.setdefault(name, direction) != direction:
                raise m.FuzzyError.of(f"`{target}` cannot both rise and fall with `{name}`")
        for test in base.system.tests if event or base.output.range else ():
            for each in (e for e in test.expectations if e.trend and e.variable == target):
                name, direction = str(each.value), 1 if each.relation is m.Relation.RISES else -1
                if each.label != event:
                    direction = -direction
                if (name, -direction) in asked:
                    subject = f"score({target}, {each.label})" if each.label else target
                    message = f"the kept test `{test.name}` says that `{subject}` {each.relation}"
                    raise m.FuzzyError.of(f"{message} with `{name}`, but the reverse is asked for")
                trends[name] = direction if trends.get(name, direction) == direction else 0
        return trends


def _loss(
    examples: Examples, base: Foundation, classes: Integers, event: str | None
) -> tuple[Loss, Amounts | Odds]:
    """What is left to learn, and how its weights become conclusions."""
    output, weights, totals = base.output, examples.row_weights, base.totals(examples.with_blanks)
    if not np.isfinite(totals).all():
        message = f"the kept rules give `{output.name}` no value for some rows"
        raise m.FuzzyError.of(message, hint="`fuzzylang lint --data` shows where")
    if output.nominal:
        scale = Odds(output, base.system.inference(output).odds if base.decides else None, event)
        weights, factors = _levelled(weights, classes, len(totals))
        answers = np.array([classes == output.term_index[label] for label in scale.labels], float)
        return Loss(answers, weights, scale.fitted(totals + np.log(factors)[:, None])), scale
    answers = examples.columns[output.name][None]
    centre = float(np.average(answers[0] - totals[0], weights=weights))
    spread = float(answers.std()) or output.bounds[1] - output.bounds[0]
    loss = Loss((answers - centre) / spread, weights, totals / spread, quadratic=True)
    return loss, Amounts(output, centre, spread)


def _on_rows(loss: Loss, scale: Amounts | Odds, rows: Integers, shares: Floats) -> Loss:
    """The loss of rows that hold these shares of their classes."""
    offsets = loss.offsets[:, rows]
    if isinstance(scale, Odds):
        offsets += scale.fitted(np.log(shares)[:, None])
    # The weights sum to the number of equal rows that would hold as much evidence (Kish's).
    weights = loss.weights[rows]
    weights *= weights.sum() / (weights @ weights)
    return replace(loss, answers=loss.answers[:, rows], weights=weights, offsets=offsets)


def _notices(
    fit: Fit, free: Fit, loss: Loss, base: Foundation, examples: Examples, work: Work
) -> Iterator[m.Diagnostic]:
    """`free` is the fit before the kept tests were imposed."""
    output, answers = base.output, examples.columns[base.output.name]
    if output.range and base.system.inference(output).overshoot is m.Overshoot.CLAMP:
        yield from range_notes(output, answers, "results stay in the range; widen it to reach them")
    for name in (name for name, way in fit.problem.trends.items() if not way):
        message = f"kept tests say that `{output.name}` rises with `{name}` and that it falls"
        yield note("opposite-trends", message, "so that both hold, no new rule reads that input")
    for name in idle_trends(fit, base):
        way = "rise" if fit.problem.trends[name] > 0 else "fall"
        message = f"no rule was found by which `{base.output.name}` would {way} with `{name}`"
        yield note("idle-trend", message, "no rule follows its value, so it has no test")
    with_tests, without_tests = (loss.expand(each.totals).value for each in (fit, free))
    if with_tests > _DISAGREEMENT * without_tests + fit.problem.unit:
        message = "the data disagree with the kept tests, and the tests were given priority"
        yield note("tests-against-data", message, "without them the rules would fit better")
    if not work.stopped and not any(v.clauses for v in free.votes if v not in fit.problem.kept):
        rival = "the kept rules" if base.decides or base.stage else "a constant"
        message = f"no rule was found that predicts `{base.output.name}` better than {rival}"
        hint = "more rows, or other inputs, may show a pattern"
        if fit.problem.trends and (base.decides or base.stage):
            hint = "new rules can only steepen a kept trend; `fuzzylang tune` can also flatten it"
        yield note("no-rules", message, hint)


def _drawn(classes: Integers, output: m.Output, most: int, seed: int) -> tuple[Integers, Floats]:
    """The positions of up to about `most` rows, and the share of each class that they hold.

    Rare classes are taken whole. Adding the logarithms of the shares to the labels' totals makes
    up for that exactly, as in a case-control study.
    """
    sizes = np.bincount(classes, minlength=len(output.labels))
    ascending = np.sort(sizes)
    quota = ((most - np.cumsum(ascending) + ascending) // np.arange(len(sizes), 0, -1)).max()
    order = np.random.default_rng(seed).permutation(len(classes))
    chosen = [order[classes[order] == label][:quota] for label in range(len(sizes))]
    return np.sort(np.concatenate(chosen)), np.minimum(1, quota / np.maximum(sizes, 1))


def _levelled(weights: Floats, classes: Integers, count: int) -> tuple[Floats, Floats]:
    """Weights with a mean of 1 in each class, and the factor by which each class's were scaled.

    The labels' totals are corrected for these factors, as for the shares from `_drawn`. Without the
    scaling, two rows that weigh as much as all others would leave too little evidence for any rule.
    """
    totals = np.bincount(classes, weights, count)
    factors = np.divide(np.bincount(classes, None, count), totals, np.ones(count), where=totals > 0)
    return weights * factors[classes], factors
