"""The steps that follow the paper's: extracted rules are refitted to the rows, and pruned.

A rule may lose conditions here, but never gains one. Its `weights` become its conditions' powers.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar

import numpy as np

from fuzzylang.base.text import significant
from fuzzylang.learn.refunn.extraction import Extracted, TermNode, alike, as_one
from fuzzylang.learn.refunn.network import Adam, FuzzyRows
from fuzzylang.model import Norm
from fuzzylang.semantics.arrays import Floats

# The power of `somewhat`. With less, a condition that is nearly false would count as true.
_LEAST_POWER = 0.5
_MOST_POWER = 5
_FIRST_POWERS = 3
_FAINT_POWER = 0.15
_FIRST_ALWAYS = 0.03
_LEAST_CF = 1e-4
# What a false condition counts as in the first fits, so that they can see past it.
_SOFTNESS = 0.03, 0.01, 1e-3, 1e-4
# The least power at which a condition stays in a simple rule; the best is taken.
_SIMPLE_POWERS = 0.3, 0.6, 1.2

# A condition must save this share of the error, and errors below this count for little.
_PRICE_OF_A_CONDITION = 0.01
_NEGLIGIBLE_ERROR = 0.02
_STEPS = 80
_RATE = 0.1
_TINY = 1e-12
_JUDGING_SHARPNESS = 20
_VALUE_EMPHASIS = 30


@dataclass(frozen=True)
class Refiner(ABC):
    """`simple` rules have powers and `always` rules only for a while, to show what matters.

    Under `product`, a rule's truth is that of its conditions, each raised to its power. Under
    `mean`, the powers weigh the conditions, and the largest raises their mean. A false condition
    counts as `softness`, so that a fit can see past it.
    """

    penalty: ClassVar[float]
    """The price of a unit of power in the first fits."""
    rows: FuzzyRows
    negation: bool
    conjunction: Norm
    simple: bool
    softness: float = 1e-20

    @abstractmethod
    def loss(self, support: Floats) -> tuple[float, Floats]:
        """A smooth measure of the error, and its gradient for each output term's support."""

    @abstractmethod
    def cost(self, rules: Sequence[Extracted]) -> float:
        """What rule sets are compared by: their error, with a price on each condition."""

    def support(self, rules: Sequence[Extracted]) -> Floats:
        """The rules' aggregated activations, as (output terms, rows)."""
        powers, cf = self._matrices(rules)
        return cf @ self._truths(powers)[0]

    def gradients(self, powers: Floats, cf: Floats) -> tuple[Floats, Floats]:
        """Those of the loss, for each of the `_matrices`."""
        truths, backward = self._truths(powers)
        delta = self.loss(cf @ truths)[1]
        return backward(cf.T @ delta * truths), (cf > 0) * (delta @ truths.T)

    def refined(self, rules: Sequence[Extracted]) -> Sequence[Extracted]:
        # Once refitted, the rules for the other terms say what a conclusion with `not` did.
        rules = [_with_first_powers(rule) for rule in rules if not rule.conclusion.negated]
        if not rules:
            return rules
        # An `always` rule for each output term leaves no gap.
        priors = enumerate((self.rows.targets @ self.rows.shares).tolist())
        rules += [Extracted((), (), TermNode(k), _FIRST_ALWAYS * p) for k, p in priors if p]
        for softness in _SOFTNESS:
            rules = [_from_power(r, _FAINT_POWER) for r in self._fitted(rules, softness)]
        if self.simple:
            pruned = (self._pruned(_as_simple(rules, power)) for power in _SIMPLE_POWERS)
            return min(pruned, key=self.cost)
        rules = self._fitted(self._pruned(self._fitted(_merged(rules))))
        return [_shortened(rule) for rule in rules]

    def _pruned(self, rules: Sequence[Extracted]) -> Sequence[Extracted]:
        """Without the rules and conditions that do not pay their price, the most useless first."""
        present, before = self.cost(rules), np.inf
        while present < before:
            before = present
            cuts = [(rule, rest) for rule in rules for rest in _one_shorter(rule)]
            costed = [(self.cost(_cut(rules, *cut)), cut) for cut in cuts]
            for _, cut in sorted(each for each in costed if each[0] < before):
                shorter = _cut(rules, *cut)
                if (cost := self.cost(shorter)) < present:
                    present, rules = cost, shorter
        return rules

    def _fitted(self, rules: Sequence[Extracted], softness: float = 0) -> list[Extracted]:
        """With the powers and certainty factors of least loss.

        With some `softness`, powers have a price, and those that do not pay it fade.
        """
        refiner, least_power, price = self, _LEAST_POWER, 0.0
        if softness:
            refiner, least_power = replace(self, softness=softness), _FAINT_POWER / 10
            # The more rows, the less a condition must gain to be more than chance.
            price = self.penalty / len(self.rows.shares) ** 0.5
        powers, cf = self._matrices(rules)
        # A simple rule will have no `cf`, so its conditions must do without.
        has_power, has_cf = powers > 0, (cf > 0) & ~(self.simple & powers.any(axis=1))
        for_powers, for_cf = Adam(powers.shape, _RATE), Adam(cf.shape, _RATE)
        for _ in range(_STEPS):
            by_powers, by_cf = refiner.gradients(powers, cf)
            # The steps are taken in the logarithms, as the numbers differ by orders of magnitude.
            powers *= np.exp(-for_powers.step((by_powers + price) * powers))
            cf *= np.exp(-for_cf.step(by_cf * cf * has_cf))
            powers[has_power] = powers[has_power].clip(least_power, _MOST_POWER)
            cf /= cf.max()
            cf[has_cf] = cf[has_cf].clip(_LEAST_CF, 1)
        return [
            rule._replace(
                weights=tuple(powers[position, self._columns(rule)].tolist()),
                cf=float(cf[rule.conclusion.node, position]),
            )
            for position, rule in enumerate(rules)
        ]

    def _matrices(self, rules: Sequence[Extracted]) -> tuple[Floats, Floats]:
        """The powers as (rules, `_degrees`), and the `cf`s as (output terms, rules)."""
        powers = np.zeros((len(rules), len(self._degrees)))
        cf = np.zeros((len(self.rows.targets), len(rules)))
        for position, rule in enumerate(rules):
            powers[position, self._columns(rule)] = rule.weights or 1
            cf[rule.conclusion.node, position] = rule.cf
        return powers, cf

    def _columns(self, rule: Extracted) -> list[int]:
        negations = len(self.rows.terms)  # where the rows for `not` start
        return [node + negations if negated else node for node, negated in rule.conditions]

    def _truths(self, powers: Floats) -> tuple[Floats, Callable[[Floats], Floats]]:
        """Each rule's truth, and the way from a gradient for its logarithm to one for `powers`."""
        if self.conjunction is Norm.PRODUCT:
            return np.exp(powers @ self._logarithms), lambda delta: delta @ self._logarithms.T
        totals = powers.sum(axis=1, keepdims=True) + _TINY
        largest = powers.max(axis=1, keepdims=True)
        degrees = self._degrees + self.softness
        means = (powers @ degrees + _TINY * self.softness) / totals

        def backward(delta: Floats) -> Floats:
            pulls = (delta / means) @ degrees.T - delta.sum(axis=1, keepdims=True)
            gradient: Floats = pulls * largest / totals * (largest > 0)
            for_largest = (delta * np.log(means)).sum(axis=1)
            gradient[np.arange(len(powers)), powers.argmax(axis=1)] += for_largest
            return gradient

        return means**largest, backward

    @cached_property
    def _degrees(self) -> Floats:
        """The truth of every possible condition: each term and then, if wanted, each `not`."""
        terms = self.rows.terms
        return np.concatenate([terms, 1 - terms]) if self.negation else terms

    @cached_property
    def _logarithms(self) -> Floats:
        return np.log(self.softness + (1 - self.softness) * self._degrees)


class ClassRefiner(Refiner):
    """A class's share of the support is its probability. Without support, the default wins."""

    penalty = 0.02

    def loss(self, support: Floats) -> tuple[float, Floats]:
        support, shares = support + _TINY, self.rows.shares
        total = support.sum(axis=0)
        loss = float(np.log(total) @ shares - np.vdot(self._evidence, np.log(support)))
        return loss, shares / total - self._evidence / support

    def cost(self, rules: Sequence[Extracted]) -> float:
        """By log loss; for simple rules by the share misclassified, with a narrow vote in part."""
        rows, support = self.rows, self.support(rules)
        if not self.simple:
            # As in Akaike's criterion: this much log loss can be saved by chance.
            by_chance = sum(len(rule.conditions) for rule in rules) / len(rows.shares)
            return _priced(self.loss(support)[0], rules) + by_chance
        output = rows.output.variable
        support[output.term_index[str(output.default)]] += _TINY
        votes = np.exp(_JUDGING_SHARPNESS * support / support.sum(axis=0))
        right = (rows.targets * votes).sum(axis=0) / votes.sum(axis=0)
        return _priced(1 - float(right @ rows.shares), rules)

    @cached_property
    def _evidence(self) -> Floats:
        """The weighted targets, with one row's worth of doubt, so that no class is ruled out."""
        targets, shares = self.rows.targets, self.rows.shares
        doubt = 1 / (1 + len(shares))
        return ((1 - doubt) * targets + doubt * (targets @ shares)[:, None]) * shares


class ValueRefiner(Refiner):
    """The result is a weighted average of the output terms' levels."""

    penalty = 0.03

    def loss(self, support: Floats) -> tuple[float, Floats]:
        (levels, values), total = self._standardised, support.sum(axis=0) + _TINY
        results = levels @ support / total
        pulls = _VALUE_EMPHASIS * (results - values) * self.rows.shares
        return float(pulls @ (results - values)), (levels[:, None] - results) * (2 * pulls / total)

    def cost(self, rules: Sequence[Extracted]) -> float:
        return _priced(self.loss(self.support(rules))[0] / _VALUE_EMPHASIS, rules)

    @cached_property
    def _standardised(self) -> tuple[Floats, Floats]:
        """The levels and the rows' values, on a scale where those have mean 0 and variance 1."""
        output, shares = self.rows.output, self.rows.shares
        values = self.rows.examples.columns[output.name]
        mean = values @ shares
        spread = math.sqrt((values - mean) ** 2 @ shares) or 1.0
        return (output.levels - mean) / spread, (values - mean) / spread


def _priced(error: float, rules: Sequence[Extracted]) -> float:
    conditions = sum(len(rule.conditions) for rule in rules)
    return (error + _NEGLIGIBLE_ERROR) * (1 + _PRICE_OF_A_CONDITION * conditions)


def _with_first_powers(rule: Extracted) -> Extracted:
    importances = rule.weights or [1 / len(rule.conditions)] * len(rule.conditions)
    return rule._replace(weights=tuple(_FIRST_POWERS * each for each in importances))


def _as_simple(rules: Sequence[Extracted], power: float) -> list[Extracted]:
    """The `if` rules with their conditions from this power up, and with no numbers."""
    kept = (_from_power(rule, power) for rule in rules if rule.conditions)
    return _merged([rule._replace(weights=(), cf=1.0) for rule in kept])


def _merged(rules: Sequence[Extracted]) -> list[Extracted]:
    return [as_one(group) if group[1:] else group[0] for group in alike(rules)]


def _keeping(rule: Extracted, positions: Sequence[int]) -> Extracted:
    """The rule with only these of its conditions."""
    weights = tuple(rule.weights[k] for k in positions) if rule.weights else ()
    return rule._replace(conditions=tuple(rule.conditions[k] for k in positions), weights=weights)


def _from_power(rule: Extracted, least: float) -> Extracted:
    """The rule with its conditions of at least this power, or else with its strongest."""
    least = min(least, max(rule.weights, default=0))
    return _keeping(rule, [k for k, power in enumerate(rule.weights) if power >= least])


def _one_shorter(rule: Extracted) -> Iterator[list[Extracted]]:
    """What could take an `if` rule's place: nothing, or itself less one condition."""
    positions = range(len(rule.conditions))
    if positions:
        yield []
    for gone in positions if len(positions) > 1 else ():
        yield [_keeping(rule, [k for k in positions if k != gone])]


def _cut(
    rules: Sequence[Extracted], rule: Extracted, shorter: list[Extracted]
) -> Sequence[Extracted]:
    """The rules with one replaced, unless it has gone already or is its conclusion's last."""
    changed = [*(other for other in rules if other != rule), *shorter]
    concluded = any(other.conclusion == rule.conclusion for other in changed)
    return _merged(changed) if concluded and rule in rules else rules


def _shortened(rule: Extracted) -> Extracted:
    powers = tuple(round(power, 1) for power in rule.weights)
    return rule._replace(weights=powers, cf=significant(rule.cf, 2))
