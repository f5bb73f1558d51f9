"""Pitts-DNF: a genetic search among consistent, complete and compact sets of CNF rules.

Short searches on folds choose a size, and a long one fills it.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import pairwise
from random import Random

import numpy as np

from fuzzylang.learn import method
from fuzzylang.learn.examples import MAX_LABELS, Examples
from fuzzylang.learn.peaks import TunablePartition, shortened
from fuzzylang.learn.pitts.evolution import confine, cover, evolve, pareto_layers, refit_conclusions
from fuzzylang.learn.pitts.individual import MOST_RULES, CubeSpace, Individual, RowGrid
from fuzzylang.learn.term_sets import TermSet, is_constant
from fuzzylang.learn.work import Work
from fuzzylang.model import FuzzyError, Norm, Rule, System, all_of
from fuzzylang.semantics.arrays import Floats, Integers

READABLE_RULES = 30

_BLOCK_ROWS = 16_384
_CROWDED = 0.25
_LABEL_CHOICES = 2, 3, 5, 7
_LABELS_IF_STOPPED = 3
_OUTPUT_LABELS = 9
_SEARCH_ROWS = 3_000
_FOLDS = 4
_FOLD_EFFORT = 0.1
_VALIDATION_SHARE = 0.75
# The shares of the validation error that one more rule, or a finer partition, must save.
_PRICE_OF_A_RULE = 0.004
_PRICE_OF_LABELS = 0.02
# A rule counts as so many parameters do in the Bayesian information criterion.
_PARAMETERS_OF_A_RULE = 1.5


class Encoder:
    """Variables made for some training examples. With `tune`, all but an expert's may move.

    Its error is the mean squared error. With several targets, it is the mean of their shares of
    unexplained variance, so that units do not decide which target counts.
    """

    def __init__(self, examples: Examples, labels: int, output_labels: int, tune: bool) -> None:
        self._movable = set(examples.columns) - set(examples.declared) if tune else set()
        self._inputs = examples.input_term_sets(labels)
        self._outputs = examples.output_term_sets(output_labels)
        for k, term_set in enumerate(self._inputs):
            if term_set.name in self._movable:
                self._inputs[k] = _fitted_to_tails(term_set, examples.columns[term_set.name])
        for k, term_set in enumerate(self._outputs):
            if examples.is_divided(term_set.name):
                self._outputs[k] = _ending_at_rows(term_set, examples.columns[term_set.name])
        sizes = [len(term_set.terms) for term_set in self._inputs]
        self._space = CubeSpace(sizes, [not term_set.variable.nominal for term_set in self._inputs])
        variances = np.array([each.var() or 1 for each in _targets(examples)])
        self._scales = 1 / (len(variances) * variances) if len(variances) > 1 else np.ones(1)

    def grid(self, examples: Examples) -> RowGrid:
        degrees = [examples.degrees(term_set) for term_set in self._inputs]
        targets, weights = _targets(examples), examples.row_weights
        levels = [term_set.levels for term_set in self._outputs]
        partitions = {}
        for index, term_set in enumerate([*self._inputs, *self._outputs]):
            if term_set.name in self._movable:
                peaks = np.array(term_set.variable.peaks)
                partitions[index] = TunablePartition(peaks, peaks, examples.columns[term_set.name])
        return RowGrid(self._space, degrees, targets, weights, levels, self._scales, partitions)

    def predict(self, individual: Individual, examples: Examples) -> Floats:
        """An individual's predictions for any rows, as (outputs, rows); NaN where no rule fires."""
        weight, moment = np.zeros(len(examples)), np.zeros((len(self._outputs), len(examples)))
        for start in range(0, len(examples), _BLOCK_ROWS):
            rows = slice(start, start + _BLOCK_ROWS)
            grid = self.grid(examples.take(rows)).like(individual.grid)
            for rule, values in zip(individual.rules, grid.values(individual.rules).T, strict=True):
                activation = grid.activation(rule.antecedent)
                weight[rows] += activation
                moment[:, rows] += values[:, None] * activation
        return moment / np.where(weight > 0, weight, np.nan)

    def error(self, individual: Individual, examples: Examples) -> float:
        predictions = self.predict(individual, examples)
        defaults = np.array([[term_set.variable.default] for term_set in self._outputs])
        misses = np.where(np.isnan(predictions), defaults, predictions) - _targets(examples)
        return float(np.average(self._scales @ misses**2, weights=examples.weights))

    def system(self, individual: Individual) -> System:
        """Its rules go by conclusion, from the lowest up."""
        term_sets, space, listed, rules = [*self._inputs, *self._outputs], self._space, [], []
        variables = [term_set.variable for term_set in term_sets]
        for index in (*individual.inputs, *range(len(self._inputs), len(term_sets))):
            if partition := individual.grid.partitions.get(index):
                variables[index] = term_sets[index].with_peaks(partition.peaks)
        for antecedent, conclusions, *_ in individual.rules:
            clauses = [(i, space.terms(antecedent, i)) for i in space.narrowed(antecedent)]
            listed.append((conclusions, clauses))
        for conclusions, clauses in sorted(listed):
            conditions = [self._inputs[i].clause(terms) for i, terms in clauses]
            pairs = zip(self._outputs, conclusions, strict=True)
            results = tuple(output.conclusions[term] for output, term in pairs)
            rules.append(Rule(all_of(conditions) if conditions else None, results))
        # With these norms, a rule computes exactly what its cells would as rules of their own.
        return method.system_of(variables, rules, Norm.PRODUCT, Norm.BOUNDED_SUM)


def _targets(examples: Examples) -> Floats:
    return np.array([examples.columns[name] for name in examples.targets])


def _ending_at_rows(term_set: TermSet, values: Floats) -> TermSet:
    """On the exact range of the values. No rule could conclude an end term that lay beyond it."""
    if is_constant(values):
        return term_set
    variable, bounds = term_set.variable, (float(values.min()), float(values.max()))
    terms = variable.partition(bounds, list(variable.term_index))
    return TermSet(replace(variable, range=bounds, terms=terms))


def _fitted_to_tails(term_set: TermSet, values: Floats) -> TermSet:
    """Peaks at quantiles, if a long tail would leave most rows between two even peaks."""
    low, high = term_set.variable.bounds
    if np.ptp(np.quantile(values, [0.1, 0.9])) > _CROWDED * (high - low):
        return term_set
    peaks = np.quantile(np.unique(values), np.linspace(0, 1, len(term_set.terms)))
    if any(is_constant(np.array(pair)) for pair in pairwise(peaks)):
        return term_set
    return TermSet(term_set.with_peaks(np.array([low, *shortened(peaks)[1:-1], high])))


@dataclass(frozen=True)
class PittsDNF(method.Method):
    """`labels` and the number of rules are chosen by validation unless they are given.

    With `max_rules`, the pick is the most accurate rule set of at most that many. With `cover`,
    the rules that are found are extended over the cells that have no rows. Without it, they are
    confined to those that have some.
    """

    title = "Pitts-DNF"
    several_targets = True
    labels: int | None = method.whole_number(None, "the number of labels", 2, MAX_LABELS)
    tune: bool = True
    max_rules: int | None = method.whole_number(None, "the largest number of rules", 1)
    generations: int = method.whole_number(200, "the number of generations", 0)
    seed: int = method.whole_number(0, "the seed", 0)
    cover: bool = True

    def _learn(self, examples: Examples, work: Work) -> method.Learned:
        for target in filter(examples.is_nominal, examples.targets):
            message = f"Pitts-DNF predicts numbers, but `{target}` holds classes"
            raise FuzzyError.of(message, hint="for classes, use REFuNN or Wang-Mendel")
        # The extreme rows say which rules may conclude the outermost terms.
        extremes = [_targets(examples).argmin(axis=1), _targets(examples).argmax(axis=1)]
        sample = np.union1d(examples.sample(_SEARCH_ROWS, self.seed), np.concatenate(extremes))
        labels, curve = self._validate(examples.take(sample), work.part(0, _VALIDATION_SHARE))
        encoder = self._encoder(examples, labels)
        rounds = work.part(_VALIDATION_SHARE, 1).steps(self.generations, "evolving")
        grid = encoder.grid(examples.take(sample))
        found = evolve(grid, self._most, rounds, Random(int(self.seed)))
        if len(sample) < len(examples):
            readable = (individual for individual in found if individual.size <= self._most)
            found = [self._completed(encoder, each, examples, sample) for each in readable]
        elif self.cover:
            found = [cover(i, i.grid) if i.size <= self._most else i for i in found]
        if not self.cover:
            found = self._confined(found)

        divided = any(map(examples.is_divided, examples.inputs))
        options: dict[str, object] = {}
        if divided or self.labels:
            validated = self.labels is None and curve is not None
            options["labels"] = f"{labels} (by validation)" if validated else labels
        # An input's end peaks never move.
        movable = any(map(examples.is_divided, examples.targets)) or (divided and labels > 2)
        tuned = bool(self.tune) and movable
        options |= {"tune": tuned, "cover": bool(self.cover), "max_rules": self.max_rules}
        options |= {"generations": self.generations, "seed": self.seed}
        header = self._header(examples, options, stopped=work.stopped)
        validation = dict(enumerate([] if curve is None else curve.tolist(), 1))
        front: dict[Individual, method.FrontPoint] = {}
        lowest = math.inf
        for individual in sorted(found, key=lambda individual: (individual.size, individual.error)):
            if (error := encoder.error(individual, examples)) < lowest:
                system, lowest = encoder.system(individual), error
                system = method.with_header_lines(system, [*header, *method.gap_lines(system)])
                held_out = validation.get(individual.size)
                front[individual] = method.FrontPoint(system, error, held_out)
        pick = front[self._pick(list(front), curve, len(sample))]
        return replace(method.measured(pick.system, examples), front=tuple(front.values()))

    @property
    def _most(self) -> int:
        """The size up to which rule sets are grown, refined and validated."""
        return min(max(READABLE_RULES, self.max_rules or 0), MOST_RULES)

    def _encoder(self, examples: Examples, labels: int) -> Encoder:
        return Encoder(examples, labels, self.labels or _OUTPUT_LABELS, bool(self.tune))

    def _confined(self, found: Iterable[Individual]) -> list[Individual]:
        """The front once no cell without rows is covered, which takes more rules."""
        confined = map(confine, found)
        refitted = (refit_conclusions(i) if i.size <= self._most else i for i in confined)
        return next(pareto_layers(refitted))

    def _completed(
        self, encoder: Encoder, individual: Individual, examples: Examples, sample: Integers
    ) -> Individual:
        """An individual that was bred on a sample, made complete for all the rows."""
        predictions = encoder.predict(individual if self.cover else confine(individual), examples)
        uncovered = np.flatnonzero(np.isnan(predictions[0]))
        rows = encoder.grid(examples.take(np.concatenate([uncovered, sample])))
        return cover(individual, rows.like(individual.grid))

    def _validate(self, examples: Examples, work: Work) -> tuple[int, Floats | None]:
        """The number of labels, and its validation error for 1, 2, 3... rules."""
        choices: tuple[int, ...] = (self.labels,) if self.labels else _LABEL_CHOICES
        if not any(map(examples.is_divided, examples.inputs)):
            choices = choices[:1]
        splits = method.folds(examples, _FOLDS, self.seed)
        best: tuple[int, Floats | None] = self.labels or _LABELS_IF_STOPPED, None
        lowest = np.inf
        for step, labels in enumerate(choices):
            stage = work.part(step / len(choices), (step + 1) / len(choices))
            tasks = [(examples, labels, *split) for split in splits]
            curves = stage.map(self._fold_errors, tasks, f"validating {labels} labels")
            if len(curves) < len(splits):
                break
            curve = np.mean(curves, axis=0)
            cost = float(self._costs(curve, len(examples)).min())
            if cost < lowest * (1 - _PRICE_OF_LABELS):
                best, lowest = (labels, curve), cost
            elif labels > _LABELS_IF_STOPPED:
                break
        return best

    def _fold_errors(
        self, examples: Examples, labels: int, train: Integers, test: Integers
    ) -> Floats:
        training, errors = examples.take(train), np.empty(self._most)
        encoder = self._encoder(training, labels)
        rounds = range(round(self.generations * _FOLD_EFFORT))
        found = evolve(encoder.grid(training), self._most, rounds, Random(int(self.seed)))
        for individual in found if self.cover else self._confined(found):
            if individual.size <= self._most:
                errors[individual.size - 1 :] = encoder.error(individual, examples.take(test))
        return errors

    def _costs(self, curve: Floats, rows: int) -> Floats:
        """Each size's validation error, evened out over its neighbours, with a price on rules.

        The fewer the rows, the more of a dip in the curve is chance, so the higher the price.
        """
        beside = np.pad(curve, 1, mode="edge")
        even = np.maximum(curve, (beside[:-2] + 2 * curve + beside[2:]) / 4)
        prices = 1 + (_PRICE_OF_A_RULE + 0.5 / rows) * np.arange(len(curve))
        return (even * prices)[: self.max_rules]

    def _pick(self, front: list[Individual], curve: Floats | None, rows: int) -> Individual:
        if self.max_rules is not None:
            return [individual for individual in front if individual.size <= self.max_rules][-1]
        size = READABLE_RULES if curve is None else self._costs(curve, rows).argmin() + 1
        # The long search needs fewer rules than the short ones did, so that size is only a limit.
        price = _PARAMETERS_OF_A_RULE * math.log(rows) / rows
        return min((i for i in front if i.size <= size), key=lambda i: i.cost + price * i.size)
