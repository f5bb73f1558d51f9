"""The votes worth trying next: the conditions so far, with a clause added, changed or dropped."""

import math
from collections.abc import Iterator
from itertools import accumulate, combinations, product

import numpy as np

from fuzzylang.learn.additive.axes import BlankAxis, LabelAxis, PartitionAxis, Terms
from fuzzylang.learn.additive.fitting import AxisClause, Clauses, Fit, Vote, without
from fuzzylang.learn.arrays import Floats

_EXTENSIONS = 60
_LEAST_EXTENSIONS_OF_A_LABEL = 15
_LABELS_TO_TOGGLE = 8
_LEAST_SUPPORT = 2.0
_MOST_LABELS_OF_A_VOTE = 4
_JOINT_VOTES = 40
_MOST_SEEDS = 100
# Keeps a condition on few rows from looking good.
_RIDGE = 0.5


def with_candidates(fit: Fit, stalled: bool) -> Fit:
    """The fit with further votes, whose weights are 0.

    A search that has `stalled` is also offered inputs that may matter only together, as in an XOR.
    """
    problem, finder, present = fit.problem, _Finder(fit), set(fit.votes)
    found = dict.fromkeys(finder.votes(finder.seeds() if stalled else []))
    votes = [
        vote
        for vote in found
        if vote not in present
        and problem.sign(vote.clauses) is not None
        and finder.column(vote.clauses) @ problem.loss.weights >= _LEAST_SUPPORT
    ]
    columns = np.vstack([fit.columns, *(finder.column(vote.clauses) for vote in votes)])
    return Fit(problem, (*fit.votes, *votes), columns, np.append(fit.weights, np.zeros(len(votes))))


class _Finder:
    def __init__(self, fit: Fit) -> None:
        self._fit, problem, axes = fit, fit.problem, fit.problem.axes
        self._most_clauses = problem.most_clauses if problem.penalties.interaction < math.inf else 1
        self._table = np.vstack([axis.table for axis in axes])
        self._squares = self._table**2
        self._starts = [0, *accumulate(len(axis.choices) for axis in axes)]
        self._names = np.unique([axis.name for axis in axes], return_inverse=True)[1]
        pairs = zip(fit.votes, fit.columns, strict=True)
        self._columns: dict[Clauses, Floats] = {vote.clauses: column for vote, column in pairs}

    def votes(self, seeds: list[Clauses]) -> Iterator[Vote]:
        problem, conditions = self._fit.problem, []
        for label in problem.loss.labels:
            parents = self._parents(label)
            extensible = [
                each for each in dict.fromkeys(parents + seeds) if len(each) < self._most_clauses
            ]
            found = [(), *self._extensions(extensible, label)]
            conditions += found
            yield from (Vote(clauses, (label,)) for clauses in found)
        for vote in self._fit.votes:
            conditions.append(vote.clauses)
            if vote not in problem.kept and problem.rule_of(vote) == vote:
                yield from (Vote(each, vote.labels) for each in self._variations(vote.clauses))
        # They are harder to read, so they are for when rules are too scarce for every constant.
        # Of three labels, a vote for two is a vote against the third.
        if not problem.has_constants and len(problem.loss.labels) > 3:
            yield from self._joint_votes([each for each in dict.fromkeys(conditions) if each])

    def seeds(self) -> list[Clauses]:
        """Each input's clause that splits the rows most evenly; and pairs, if they are few."""
        spreads, best = self._table.var(axis=1), {}
        for position, axis in enumerate(self._fit.problem.axes):
            own = spreads[self._starts[position] : self._starts[position + 1]]
            best[axis.name] = AxisClause(position, axis.usual(axis.choices[own.argmax()]))
        singles = [(clause,) for clause in best.values()][:_MOST_SEEDS]
        few = math.comb(len(singles), 2) <= _MOST_SEEDS
        return [*singles, *(combinations(sorted(best.values()), 2) if few else ())]

    def column(self, clauses: Clauses) -> Floats:
        if clauses not in self._columns:
            self._columns[clauses] = self._fit.problem.column(clauses)
        return self._columns[clauses]

    def _joint_votes(self, conditions: list[Clauses]) -> Iterator[Vote]:
        """Votes for several labels at once: new ones, and the present ones with a label changed."""
        if not conditions:
            return
        fit, most = self._fit, min(_MOST_LABELS_OF_A_VOTE, len(self._fit.problem.loss.labels) // 2)
        columns = np.array([self.column(clauses) for clauses in conditions])
        pulls = columns @ fit.expansion.descent.T
        masses = columns**2 @ fit.expansion.curvature.T + _RIDGE
        scores = pulls / np.sqrt(masses)
        for sign in 1, -1:
            order = np.argsort(-sign * scores, axis=1)[:, :most]
            pull, mass = (np.take_along_axis(x, order, 1).cumsum(axis=1) for x in (pulls, masses))
            gains = (pull**2 / mass)[:, 1:]
            for row in np.argsort(-gains.max(axis=1))[:_JOINT_VOTES].tolist():
                labels = order[row, : gains[row].argmax() + 2].tolist()
                yield Vote(conditions[row], tuple(sorted(labels)))
        for (clauses, own), weight in zip(fit.votes, fit.weights, strict=True):
            if clauses:
                order = np.argsort(-np.sign(weight) * scores[conditions.index(clauses)])
                for label in [*order[:3].tolist(), *own]:
                    toggled = {label} ^ set(own)
                    if toggled and len(toggled) <= most:
                        yield Vote(clauses, tuple(sorted(toggled)))

    def _parents(self, label: int) -> list[Clauses]:
        parents: list[Clauses] = [()]
        for clauses, own in self._fit.votes:
            if label in own:
                parents += [clauses, *(without(clauses, clause) for clause in clauses)]
                parents += [(clause.opposite,) for clause in clauses]
        return parents

    def _extensions(self, parents: list[Clauses], label: int) -> Iterator[Clauses]:
        """The parents with the clauses that best split what is left unexplained within them."""
        problem, expansion = self._fit.problem, self._fit.expansion
        columns, ridge = np.array([self.column(parent) for parent in parents]), _RIDGE
        pulls = (columns * expansion.descent[label]).astype(np.float32)
        masses = (columns**2 * expansion.curvature[label]).astype(np.float32)
        pull, mass = pulls.sum(axis=1)[:, None], masses.sum(axis=1)[:, None] + ridge
        shared = masses @ self._table.T
        inside = pulls @ self._table.T - pull * shared / mass
        gains = inside**2 / (np.maximum(masses @ self._squares.T - shared**2 / mass, 0) + ridge)
        for position, axis in enumerate(problem.axes):
            if axis.name in problem.trends and not isinstance(axis, BlankAxis):
                bent = [k for k, terms in enumerate(axis.choices) if not axis.direction(terms)]
                gains[:, self._starts[position] + np.array(bent, int)] = 0
        best = np.maximum.reduceat(gains, self._starts[:-1], axis=1)
        for row, parent in enumerate(parents):
            for clause in parent:
                best[row, self._names == self._names[clause.axis]] = 0
        best[0] *= 2  # short rules are cheaper, and must not be crowded out
        count = max(_EXTENSIONS // len(problem.loss.labels), _LEAST_EXTENSIONS_OF_A_LABEL)
        for flat in np.argsort(-best, axis=None)[: min(count, np.count_nonzero(best))].tolist():
            row, position = divmod(flat, len(problem.axes))
            axis, own = problem.axes[position], slice(*self._starts[position : position + 2])
            choices = [axis.choices[gains[row, own].argmax()]]
            if isinstance(axis, LabelAxis):
                choices.append(_best_group(inside[row, own], shared[row, own] + ridge))
            # Beside a constant, a clause alone says the same as its negation.
            negations = (False, True) if parents[row] or not problem.has_constants else (False,)
            for terms, negated in product(map(axis.usual, choices), negations):
                yield tuple(sorted((*parents[row], AxisClause(position, terms, negated))))

    def _variations(self, clauses: Clauses) -> Iterator[Clauses]:
        """The condition with one clause dropped, negated, or changed by one term."""
        for clause in clauses:
            rest = without(clauses, clause)
            if rest:
                yield rest
            yield from (tuple(sorted((*rest, other))) for other in self._neighbours(clause))

    def _neighbours(self, clause: AxisClause) -> Iterator[AxisClause]:
        axes = self._fit.problem.axes
        axis = axes[clause.axis]
        yield clause.opposite
        toggled = [clause.terms ^ {term} for term in range(axis.count)]
        if not isinstance(axis, LabelAxis):
            yield from (clause._replace(terms=terms) for terms in toggled if terms in axis.choices)
        elif axis.count <= _LABELS_TO_TOGGLE:
            for terms in toggled:
                if usual := axis.usual(terms):
                    yield AxisClause(clause.axis, usual, clause.negated != (usual != terms))
        if isinstance(axis, PartitionAxis) and axis.count > 2:
            trend = clause.axis - 1  # the axis before an input's partition
            yield AxisClause(trend, axes[trend].choices[0], clause.negated)


def _best_group(pulls: Floats, masses: Floats) -> Terms:
    """The labels on one side of the best split, which lies in the order of their means."""
    order = np.argsort(pulls / masses)
    pull, mass = np.cumsum(pulls[order])[:-1], np.cumsum(masses[order])
    gains = pull**2 / mass[:-1] + pull**2 / np.maximum(mass[-1] - mass[:-1], masses.min())
    return frozenset(order[: gains.argmax() + 1].tolist())
