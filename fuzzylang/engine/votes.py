"""Votes that add up: each input's contribution to a result, compared with a usual row."""

import math
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import chain, combinations
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fuzzylang import model as m
from fuzzylang.base import listing
from fuzzylang.engine.clauses import clause_texts, clauses_of
from fuzzylang.engine.evaluation import CrispValue, Evaluate
from fuzzylang.engine.trace import NO_RULE, Trace
from fuzzylang.model.terms import knots_within
from fuzzylang.semantics.arrays import ARRAYS, Floats, Integers
from fuzzylang.syntax import print_name

# Sharing a rule's vote among n inputs takes 2^n evaluations of it.
_MOST_SHARERS = 6
# An `always` rule is the strongest vote only if there is no other.
_WEIGHT_OF_ALWAYS = 1e-300

Texts = NDArray[np.object_]
Contributor = tuple[str, ...]
"""One input or earlier stage, or several whose effect is not divided. Clamping has no names."""


def has_contributions(system: m.System, output: m.Output) -> bool:
    """Whether its result is a sum with a part for each rule, which Tsukamoto's is not."""
    return system.has_votes(output) and (
        output.nominal or system.inference(output).defuzzifier is m.Defuzzifier.WEIGHTED_SUM
    )


def usual_row(system: m.System) -> dict[str, float | str]:
    return {variable.name: _usual_value(system, variable) for variable in system.inputs}


def _usual_value(system: m.System, variable: m.Input) -> float | str:
    if not variable.missing_term:
        return variable.centre if variable.default is None else variable.default
    # It can have no default, and the middle of a skewed column's range is far from usual.
    # So take the value nearest to the middle at which the terms that rules name hold least.
    named = {p.term for r in system.rules for p in r.propositions() if p.variable == variable.name}
    terms = [term for term in variable.terms if term.name in named and not term.missing]
    if variable.nominal:
        labels = (label for label in variable.labels if label != variable.missing_term)
        return min(labels, key=named.__contains__, default=variable.centre)
    middle = sum(variable.bounds) / 2
    places = sorted([middle, *knots_within(terms, variable.bounds)], key=lambda x: abs(x - middle))
    return min(places, key=lambda x: round(sum(term.membership(x) for term in terms), 9))


def contributor_text(names: Sequence[str]) -> str:
    if len(names) > 1:
        return f"{listing(list(map(print_name, names)))} together"
    return print_name(names[0]) if names else "clamping to the range"


class Ballot:
    """How an output's votes are counted, in whichever row.

    `sharers` has, for each rule's index, the contributors among whom its vote is shared.
    A unit of a label's level is `worth` so much of the `measure` that contributions add up to, and
    they are shown with so many `decimals`. If later stages read the score of one label, as a
    threshold does, `subject` is its index: a score can decide without winning.
    """

    def __init__(self, system: m.System, output: m.Output) -> None:
        odds = system.inference(output).odds
        self.worth, self.measure = (math.log(odds), "log odds") if odds else (1.0, "lead in level")
        # Five digits of the range, or log odds to 0.001.
        width = 10 if output.nominal else output.bounds[1] - output.bounds[0]
        self.decimals = max(4 - math.floor(math.log10(width)), 0)
        scores = [score for score in system.chains.scores.values() if score.variable == output.name]
        self.subject = output.term_index[scores[0].label] if len(scores) == 1 else None
        read: dict[int, set[str]] = defaultdict(set)
        for index, conclusion in system.conclusions(output):
            formula = (each.variable for each in output.term(conclusion.term).references())
            read[index].update(system.rules[index].variables, formula)
        sources = system.chains.sources(output)
        self.sharers: dict[int, list[Contributor]] = {}
        for index, named in read.items():
            names = tuple(source.name for source in sources if source.name in named)
            # An earlier stage cannot change while the inputs behind it stay as they are.
            together = len(names) > _MOST_SHARERS or not named.isdisjoint(system.chains.chained)
            self.sharers[index] = [names] if together else [(name,) for name in names]


@dataclass(frozen=True)
class Contribution:
    """What some `inputs` add to a result by not being `usual`, and the condition that does most."""

    inputs: list[str]
    amount: float
    condition: str | None
    usual: CrispValue


@dataclass(frozen=True)
class Tally:
    """The votes in one row: the condition that decides, each label's score, and the sum.

    The `baseline` and the `contributions`, largest first, add up to the output's number, or to the
    `measure` of the `label` against the `rival`.
    """

    why: str
    scores: dict[str, float]
    label: str | None
    rival: str | None
    measure: str | None
    baseline: float
    contributions: list[Contribution]
    decimals: int


class Votes(Ballot):
    """A result is that of the usual row plus each rule's change, so an absent vote counts too.

    A rule's change is shared among its inputs by their Shapley values: each gets the mean of what
    it adds, over all orders in which the inputs can move from the usual row to the given one.
    For labels, each row's reasons speak for one of the `subjects` against the best of the `rivals`.
    They mean nothing in a row whose result is not that of the rules.
    """

    def __init__(self, trace: Trace, output: m.Output, evaluate: Evaluate) -> None:
        super().__init__(trace.system, output)
        self._trace, self._output, system = trace, output, trace.system
        self._rules, self._inference = system.rules, system.inference(output)
        self._usual_row = usual_row(system)
        row = {name: [value] for name, value in self._usual_row.items()}
        self._usual = Trace(system, [output], row, evaluate)
        self.subjects: Integers = np.full(trace.count, self.subject or 0, np.intp)
        if output.nominal and self.subject is None:
            self.subjects = np.nan_to_num(trace.defuzzify(output).value).astype(np.intp)
        self.rivals = self._rivals()
        self._baseline = np.zeros(trace.count)
        self._amounts: dict[Contributor, Floats] = defaultdict(lambda: np.zeros(trace.count))
        self._pushes: dict[Contributor, dict[m.Condition, Floats]] = defaultdict(dict)
        for index in self.sharers:
            self._count(index)
        if trace.clamps(output):
            unclamped = self._baseline + sum(self._amounts.values())
            self._amounts[()] = np.clip(unclamped, *output.bounds) - unclamped

    def strongest(self) -> tuple[Integers, Floats]:
        """For each row, the rule that adds or takes most, or does most for the subject."""
        rules = np.full(self._trace.count, NO_RULE)
        strengths, best = np.zeros((2, self._trace.count))
        for index, activation in self._trace.activations(self._output):
            if self._rules[index].antecedent is None:
                weight = activation * _WEIGHT_OF_ALWAYS
            elif self._output.nominal:
                weight = activation * self._support(index)[self.subjects]
            else:
                weight = abs(self._vote(index, self._trace.system.variables)) * (activation > 0)
            rows = np.flatnonzero(weight > best)
            rules[rows], strengths[rows], best[rows] = index, activation[rows], weight[rows]
        return rules, strengths

    def why(self) -> Texts:
        """The condition that did most for the result. A label's lead may need none."""
        why = np.full(self._trace.count, "nothing unusual", object)
        largest = np.maximum(self._baseline, 0.0) if self._output.nominal else np.zeros(len(why))
        for names, amounts in self._amounts.items():
            push = amounts if self._output.nominal else abs(amounts)
            rows = np.flatnonzero((push > largest) & bool(names))
            conditions = self._conditions(names, rows)
            why[rows] = np.where(conditions.astype(bool), conditions, contributor_text(names))
            largest[rows] = push[rows]
        return why

    def texts(self) -> Texts:
        """Such as `debt +1.200; age -0.310; baseline -0.500`, without those that round to 0."""
        decimals, texts = self.decimals, [""]

        def entries(name: str, amounts: Floats, end: str) -> Integers:
            # Formatting is the slow step, and few of the rounded amounts differ.
            distinct, places = np.unique(amounts, return_inverse=True)
            texts.extend(f"{name} {x:+z.{decimals}f}{end}" for x in distinct.tolist())
            return places + len(texts) - len(distinct)

        amounts = np.reshape([*self._amounts.values()], (len(self._amounts), self._trace.count))
        table = np.zeros(amounts.shape, np.intp)
        for names, own, rounded in zip(self._amounts, table, amounts.round(decimals), strict=True):
            shown = np.flatnonzero(rounded)
            own[shown] = entries(contributor_text(names), rounded[shown], "; ")
        ordered = np.take_along_axis(table, np.argsort(-abs(amounts), 0, "stable"), axis=0)
        baseline = entries("baseline", self._baseline.round(decimals), "\n")
        by_row = np.column_stack([*ordered, baseline])
        # One long text is joined far sooner than many short ones. No printed name has a line break.
        joined = "".join(np.array(texts, object)[by_row[by_row > 0]].tolist())
        return np.array(joined.split("\n")[:-1], object)

    def tally(self) -> Tally:
        """Of a trace of one row."""
        contributions, labels = [], self._output.labels
        for names, amount in self._amounts.items():
            condition = self._conditions(names, np.array([0])).item()
            usual = self._usual_row.get(names[0]) if len(names) == 1 else None
            if names or amount.item():
                contributions.append(Contribution(list(names), amount.item(), condition, usual))
        scores = [score.item() for score in self._trace.scores(self._output)] if labels else []
        return Tally(
            self.why().item(),
            dict(zip(labels, scores, strict=True)),
            labels[self.subjects.item()] if labels else None,
            labels[self.rivals.item()] if labels else None,
            self.measure if labels else None,
            self._baseline.item(),
            sorted(contributions, key=lambda each: -abs(each.amount)),
            self.decimals,
        )

    def _rivals(self) -> Integers:
        trace, output = self._trace, self._output
        if len(output.labels) <= 2:
            return 1 - self.subjects if len(output.labels) == 2 else self.subjects
        levels = np.array([np.broadcast_to(x, trace.count) for x in trace.levels(output).values()])
        levels[self.subjects, np.arange(trace.count)] = -np.inf
        return np.asarray(levels.argmax(axis=0))

    def _count(self, index: int) -> None:
        """Adds a rule's usual vote to the baseline, and its change to the sharers' amounts."""
        worth: Any = 1.0
        if self._output.nominal:
            support = self._support(index) * self.worth
            worth = support[self.subjects] - support[self.rivals]
        sharers, count = self.sharers[index], len(self.sharers[index])
        groups = (group for size in range(count + 1) for group in combinations(sharers, size))
        votes = {frozenset(group): self._vote(index, set().union(*group)) for group in groups}
        self._baseline += worth * votes[frozenset()]
        for names in sharers:
            share = np.zeros(self._trace.count)
            for earlier in (group for group in votes if names not in group):
                gain = votes[earlier | {names}] - votes[earlier]
                share += gain / (count * math.comb(count - 1, len(earlier)))
            share *= worth
            self._amounts[names] += share
            for clause in clauses_of(self._rules[index].antecedent):
                if clause.variables[0] in names:
                    self._pushes[names][clause] = self._pushes[names].get(clause, 0.0) + share

    def _conclusions(self, index: int) -> list[m.Conclusion]:
        return [c for c in self._rules[index].conclusions if c.variable == self._output.name]

    def _support(self, index: int) -> Floats:
        """What a full activation of a rule adds to each label's level."""
        supported = list(chain(*map(self._output.supported_terms, self._conclusions(index))))
        return np.array([supported.count(label) for label in self._output.labels], float)

    def _vote(self, index: int, moved: Collection[str]) -> Floats:
        """A rule's activation, times its number if it has one, with only some inputs not usual."""

        def row_of(name: str) -> Trace:
            return self._trace if name in moved else self._usual

        def number(conclusion: m.Conclusion) -> Any:
            term = self._output.term(conclusion.term)
            if isinstance(term.definition, m.Expression):
                values = {r.key: row_of(r.variable).values[r.key] for r in term.references()}
                # A formula may be undefined where its rule is silent, and in the usual row.
                return np.nan_to_num(term.definition.evaluate(values, ARRAYS))
            return term.constant if term.crisp else self._output.concluded(conclusion).mass.centroid

        rule = self._rules[index]
        with np.errstate(all="ignore"):
            vote = rule.activation(lambda x, a: row_of(x).degree(x, a), self._inference, ARRAYS)
            if not self._output.nominal:
                vote = vote * np.nan_to_num(sum(map(number, self._conclusions(index))))
        return np.asarray(vote, float)

    def _conditions(self, names: Contributor, rows: Integers) -> Texts:
        """The clause that did most for an amount's sign, negated if it holds less than usual."""
        texts: list[str | None] = [None]
        trace, signs = self._trace, np.sign(self._amounts[names][rows])
        chosen, largest = np.zeros(len(rows), np.intp), np.zeros(len(rows))
        for clause, push in self._pushes[names].items():
            with np.errstate(all="ignore"):
                given = clause.truth(lambda x, a: trace.degree(x, a)[rows], self._inference, ARRAYS)
                usual = clause.truth(self._usual.degree, self._inference, ARRAYS)
            push = np.where(given == usual, 0.0, push[rows] * signs)
            chosen = np.where(push > largest, len(texts) + (given < usual), chosen)
            largest = np.maximum(largest, push)
            texts += clause_texts(clause)
        return np.array(texts, object)[chosen]
