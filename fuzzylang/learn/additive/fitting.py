"""A set of votes with the weights that fit the rows best, by Newton's method.

`totals` are the summed votes as (labels, rows); a number is learned as a single label,
and so is the event among two classes.
`columns` are the truths of votes as (votes, rows), and `members` is 1 where a vote is for a label.
"""

import math
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, compress
from typing import NamedTuple

import numpy as np

from fuzzylang.learn.additive.axes import BlankAxis, GivenAxis, PartitionAxis, TermAxis, Terms
from fuzzylang.semantics.arrays import Flags, Floats

# A row that is confidently wrong has almost no curvature, and would ask for an endless step.
_LONGEST_STEP = 4.0

_NEWTON_STEPS = 20
_HALVINGS = 6
# Gains are in log-likelihood. Newton's method stops at a step that promises less than this.
_CONVERGED = 0.01
_PRICE_OF_A_VOTE = 1.0
_PRICE_OF_CHOICE = 0.8
# On many rows anything is significant, so a vote must also save this share of the loss.
_LEAST_SHARE = 0.00025
# Noise is taken to be at least this share of the answers' variance.
_LEAST_NOISE = 1e-5
# A vote's place was chosen too, so it uses up the freedom of this many parameters.
_PARAMETERS_OF_A_VOTE = 2
_RIDGE_OF_CONSTANTS, _RIDGE_OF_IMITATION = 0.001, 1e-6
# A vote that pays its full price is no noise, and its ridge is weaker by about this factor.
_RELIEF = 30
# Blanks get a term only if they tell something, so their votes pay at least this share.
_SCALE_OF_BLANKS = 0.35
# Of two classes, no rule multiplies the odds by more than this for each row behind it.
_ODDS_OF_A_ROW = 10


@dataclass(frozen=True, eq=False)
class Expansion:
    """A loss to the second order. A row's Hessian is diag(`diagonal`) - `coupling` `coupling`ᵀ."""

    value: float
    descent: Floats
    diagonal: Floats
    coupling: Floats | None = None

    @cached_property
    def curvature(self) -> Floats:
        return self.diagonal if self.coupling is None else self.diagonal - self.coupling**2

    def hessian(self, columns: Floats, members: Floats) -> Floats:
        roots = np.sqrt(self.diagonal)
        if self.coupling is None:
            scaled: Floats = columns * roots
            return scaled @ scaled.T
        coupled = columns * (members @ self.coupling)
        hessian: Floats = -(coupled @ coupled.T)
        for label in np.flatnonzero(members.any(axis=0)):
            own = np.flatnonzero(members[:, label])
            scaled = columns[own] * roots[label]
            hessian[own[:, None], own] += scaled @ scaled.T
        return hessian

    def descent_along(self, columns: Floats, members: Floats) -> Floats:
        """How fast the loss falls with each weight."""
        products: Floats = (columns @ self.descent.T * members).sum(axis=1)
        return products


@dataclass(frozen=True, eq=False)
class Loss:
    """The squared error if it is `quadratic`, and otherwise the log loss.

    `answers` and `offsets`, the totals before any learned vote, are (labels, rows). `weights` count
    the rows. Under the log loss, answers are probabilities, and a label's goes with exp of its
    total. A single label then has a rival whose total is 0.
    """

    answers: Floats
    weights: Floats
    offsets: Floats
    quadratic: bool = False

    @property
    def labels(self) -> range:
        return range(len(self.offsets))

    @property
    def two_classes(self) -> bool:
        return not self.quadratic and len(self.offsets) == 1

    def members(self, groups: Sequence[tuple[int, ...]]) -> Floats:
        members = np.zeros((len(groups), len(self.offsets)))
        members[[k for k, group in enumerate(groups) for _ in group], [*chain(*groups)]] = 1
        return members

    def predict(self, totals: Floats) -> tuple[Floats, Floats]:
        """The answers that these totals expect, and each row's loss."""
        totals, has_rival = totals + self.offsets, self.two_classes
        if self.quadratic:
            return totals, (self.answers[0] - totals[0]) ** 2 / 2
        highest = np.maximum(totals[0], 0) if has_rival else totals.max(axis=0)
        supports = np.exp(np.maximum(totals - highest, -40))
        sums = supports.sum(axis=0) + (np.exp(-highest) if has_rival else 0)
        losses = np.log(sums) + highest - np.einsum("kn,kn->n", totals, self.answers)
        return supports / sums, losses

    def expand(self, totals: Floats) -> Expansion:
        expected, losses = self.predict(totals)
        residuals, weights = self.answers - expected, self.weights
        value, descent = float(weights @ losses), residuals * weights
        if self.quadratic:
            return Expansion(value, descent, weights[None])
        curvature = np.maximum(expected * (1 - expected), abs(residuals) / _LONGEST_STEP)
        if len(totals) == 1:
            return Expansion(value, descent, curvature * weights)
        diagonal = (curvature + expected**2) * weights
        return Expansion(value, descent, diagonal, expected * np.sqrt(weights))


class AxisClause(NamedTuple):
    """`x is (a or b)`, or with `negated`, `x is not (a or b)`. `axis` is a position."""

    axis: int
    terms: Terms = frozenset({0})
    negated: bool = False

    @property
    def opposite(self) -> "AxisClause":
        return self._replace(negated=not self.negated)


Clauses = tuple[AxisClause, ...]
"""Joined by `and`, in the order of their axes. With none, a vote always counts."""


def without(clauses: Clauses, clause: AxisClause) -> Clauses:
    return tuple(other for other in clauses if other != clause)


class Vote(NamedTuple):
    """It adds its weight times its truth to the total of each of its `labels`."""

    clauses: Clauses
    labels: tuple[int, ...]


def largest_effect(rows: Floats) -> Floats:
    """The logarithm of the largest factor on the odds that so many rows can show."""
    return np.log1p(_ODDS_OF_A_ROW * rows)


class Penalties(NamedTuple):
    """`ridge` pulls weights towards 0. The others scale the prices of votes on a `single` input
    and of an `interaction`, none of which is tried while that is infinite."""

    ridge: float
    single: float
    interaction: float


@dataclass(frozen=True, eq=False)
class Problem:
    """`trends` is 1 for each input that the result must rise with, and -1 where it must fall.
    No vote reads an input whose trend is 0.

    The `kept` votes are never removed, and the first of them, a constant, stays the first in a fit.
    `unit` is the loss that counts as 1 of log-likelihood.
    With `neutral_blanks`, a blank has the mean truth in a vote of one clause. Only a vote on the
    blanks themselves can then carry their effect.
    """

    axes: tuple[TermAxis, ...]
    loss: Loss
    trends: Mapping[str, int]
    kept: tuple[Vote, ...]
    most_rules: int
    most_clauses: int
    penalties: Penalties
    unit: float = 1.0
    neutral_blanks: bool = True

    @cached_property
    def has_constants(self) -> bool:
        """Whether every label has an `always` vote, which can take up the level of a curve."""
        return all(Vote((), (label,)) in self.kept for label in self.loss.labels)

    def partition(self, position: int) -> PartitionAxis:
        axis = self.axes[position]
        assert isinstance(axis, PartitionAxis)
        return axis

    def truth(self, clause: AxisClause, neutral: bool = False) -> Floats:
        return self.axes[clause.axis].truth(clause.terms, clause.negated, neutral)

    def column(self, clauses: Clauses) -> Floats:
        if len(clauses) == 1:
            return self.truth(clauses[0], self.neutral_blanks)
        return math.prod(map(self.truth, clauses), start=np.ones(len(self.loss.weights)))

    def rule_of(self, vote: Vote) -> Hashable:
        """The same for the votes that are written as one rule: the ramps of an input's curve."""
        axis = self.axes[vote.clauses[0].axis] if len(vote.clauses) == 1 else None
        is_ramp = isinstance(axis, PartitionAxis) and self.has_constants
        return (axis.name, vote.labels) if axis and is_ramp else vote

    def blank_terms(self, votes: Sequence[Vote]) -> dict[str, int]:
        """The inputs that have or need a term for blanks, with the position of its axis."""
        read = {clause.axis for vote in votes for clause in vote.clauses}
        return {
            axis.name: position
            for position, axis in enumerate(self.axes)
            if isinstance(axis, BlankAxis) and (axis.declared or position in read)
        }

    def with_blank_votes(self, votes: Sequence[Vote]) -> list[Vote]:
        """Once an input has a term for blanks, their neutral share of its votes takes a rule."""
        blanks = self.blank_terms(votes)
        implied = [
            Vote((AxisClause(blanks[name]),), labels)
            for clauses, labels in (votes if blanks else ())
            if len(clauses) == 1 and (name := self.axes[clauses[0].axis].name) in blanks
        ]
        return list(dict.fromkeys([*votes, *implied]))

    def price(self, vote: Vote) -> float:
        """The log-likelihood that it must gain. It grows with the choice that there was."""
        clauses, labels = vote
        named = sum(self.axes[axis].price(terms) for axis, terms, _ in clauses)
        inputs = (len(clauses) + 1) * self._price_of_an_input if clauses else 0
        others = (len(labels) - 1) * math.log(len(self.loss.labels))
        return self._price_scale(clauses) * (_PRICE_OF_A_VOTE + named + inputs + others)

    @cached_property
    def _price_of_an_input(self) -> float:
        return _PRICE_OF_CHOICE * math.log(1 + len({axis.name for axis in self.axes}))

    def sign(self, clauses: Clauses) -> int | None:
        """The sign that a vote's weight must have: 0 if any, and None if none will do."""
        signs, interacts_on_two = set(), self.loss.two_classes and len(clauses) > 1
        for position, terms, negated in clauses:
            axis = self.axes[position]
            if isinstance(axis, BlankAxis | GivenAxis) and negated and interacts_on_two:
                signs.add(1)  # a condition with `not` must not conclude `is not`
            if axis.name in self.trends and not isinstance(axis, BlankAxis):
                signs.add(self.trends[axis.name] * axis.direction(terms) * (-1 if negated else 1))
        return None if 0 in signs or len(signs) > 1 else sum(signs)

    def ridge(self, clauses: Clauses) -> float:
        if not clauses:
            return _RIDGE_OF_CONSTANTS
        stiffness = min(self.axes[axis].stiffness(terms) for axis, terms, _ in clauses)
        return self.penalties.ridge * stiffness / (1 + _RELIEF * self._price_scale(clauses) ** 2)

    def _price_scale(self, clauses: Clauses) -> float:
        if len(clauses) > 1:
            return self.penalties.interaction
        on_blanks = clauses and isinstance(self.axes[clauses[0].axis], BlankAxis)
        return max(self.penalties.single, _SCALE_OF_BLANKS if on_blanks else 0)


@dataclass(frozen=True, eq=False)
class Fit:
    problem: Problem
    votes: tuple[Vote, ...]
    columns: Floats
    weights: Floats

    @classmethod
    def of(cls, problem: Problem, votes: Sequence[Vote], weights: Floats) -> "Fit":
        columns = np.array([problem.column(vote.clauses) for vote in votes])
        return cls(problem, tuple(votes), columns, weights)

    def imitated(self, axes: Sequence[TermAxis], votes: Sequence[Vote]) -> "Fit":
        """By other votes on the same rows, at no price. Their blanks are no longer neutral."""
        old = self.problem
        loss = replace(old.loss, answers=old.loss.predict(self.totals)[0])
        penalties, unit = Penalties(_RIDGE_OF_IMITATION, 0, 0), old.unit * self.inflation
        problem = replace(old, axes=tuple(axes), loss=loss, penalties=penalties, unit=unit)
        start = Fit.of(replace(problem, neutral_blanks=False), votes, np.zeros(len(votes)))
        gram = start.columns @ start.columns.T * (start.members @ start.members.T)
        products = (start.columns @ self.totals.T * start.members).sum(axis=1)
        weights = np.linalg.solve(gram + 1e-7 * np.eye(len(gram)), products)
        return replace(start, weights=weights).refitted(capped=True)

    def only(self, chosen: Flags) -> "Fit":
        votes = tuple(compress(self.votes, chosen))
        return Fit(self.problem, votes, self.columns[chosen], self.weights[chosen])

    @cached_property
    def members(self) -> Floats:
        return self.problem.loss.members([vote.labels for vote in self.votes])

    @cached_property
    def signs(self) -> Floats:
        return np.array([self.problem.sign(vote.clauses) or 0 for vote in self.votes], float)

    @cached_property
    def totals(self) -> Floats:
        return self.members.T * self.weights @ self.columns

    @cached_property
    def expansion(self) -> Expansion:
        return self.problem.loss.expand(self.totals)

    @cached_property
    def ridges(self) -> Floats:
        return np.array([self.problem.unit * self.problem.ridge(v.clauses) for v in self.votes])

    @cached_property
    def descent(self) -> Floats:
        return self.expansion.descent_along(self.columns, self.members) - self.ridges * self.weights

    @cached_property
    def hessian(self) -> Floats:
        return self.expansion.hessian(self.columns, self.members) + np.diag(self.ridges)

    @cached_property
    def cost(self) -> float:
        """The loss with the ridge's penalty, in log-likelihood."""
        return (self.expansion.value + float(self.ridges @ self.weights**2) / 2) / self.problem.unit

    @cached_property
    def prices(self) -> Floats:
        return np.array([self.problem.price(vote) for vote in self.votes])

    @property
    def inflation(self) -> float:
        """What prices are multiplied by. Many rows must not buy rules that matter little."""
        return max(1.0, _LEAST_SHARE * self.cost)

    def refitted(self, capped: bool = False, steps: int = _NEWTON_STEPS) -> "Fit":
        """With the best weights that have their signs; if `capped`, up to `largest_effect`."""
        largest = np.full(len(self.votes), np.inf)
        if capped and self.problem.loss.two_classes:
            learned = np.array([vote not in self.problem.kept for vote in self.votes])
            largest[learned] = largest_effect(self.columns[learned] @ self.problem.loss.weights)
        low, high = np.where(self.signs > 0, 0, -largest), np.where(self.signs < 0, 0, largest)
        fit = replace(self, weights=self.weights.clip(low, high))
        for _ in range(steps):
            free = np.where(fit.descent > 0, fit.weights < high, fit.weights > low)
            step = np.zeros(len(free))
            step[free] = np.linalg.solve(fit.hessian[free][:, free], fit.descent[free])
            if step @ fit.descent / 2 / fit.problem.unit < _CONVERGED * fit.inflation:
                break
            halved = (fit.weights + step / 2**k for k in range(_HALVINGS))
            trials = (replace(fit, weights=weights.clip(low, high)) for weights in halved)
            if not (better := next((each for each in trials if each.cost < fit.cost), None)):
                break
            fit = better
        return fit

    def recalibrated(self) -> "Fit":
        """With the noise in a number estimated from this fit."""
        if not self.problem.loss.quadratic:
            return self
        rows = float(self.problem.loss.weights.sum())
        freedom = max(rows - _PARAMETERS_OF_A_VOTE * (len(self.votes) - 1), rows / 2)
        unit = max(2 * self.expansion.value / freedom, _LEAST_NOISE)
        return replace(self, problem=replace(self.problem, unit=unit))
