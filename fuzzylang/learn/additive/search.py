"""The search for votes: add, swap and remove them, and move their peaks, for as long as that pays.

Moves are made on the loss's quadratic expansion, several at a time, and a refit confirms them.
"""

import math
from collections.abc import Hashable, Iterator
from dataclasses import replace
from functools import cache
from itertools import accumulate, combinations, product

import numpy as np

from fuzzylang.learn.additive.axes import BlankAxis, LabelAxis, PartitionAxis, Terms, listed
from fuzzylang.learn.additive.fitting import AxisClause, Clauses, Fit, Penalties, Vote, without
from fuzzylang.learn.peaks import STRIDE, gauss_newton_step, slopes_at, spacing
from fuzzylang.learn.work import Work
from fuzzylang.semantics.arrays import Floats, Integers

_SWEEPS = 16
# The moves of a sweep, and of the further tries if the refit does not confirm them.
_MOVES = 24, 5, 1
_MOVES_WITH_INTERACTIONS = 6, 2, 1
# In log-likelihood: what a move must gain, and a sweep for another to follow.
_LEAST_GAIN, _LEAST_PROGRESS = 0.01, 1.0
# A stalled search tries so many more interactions that chance would find one.
_SURCHARGE = 2

# A peak that promises less stays, or it would follow the noise.
_LEAST_GAIN_OF_A_PEAK = 0.2
_STEP_SIZES = 1.0, 0.3
_REFITTING_STEPS = 2

_EXTENSIONS = 60
_LEAST_EXTENSIONS_OF_A_LABEL = 15
_LEAST_SUPPORT = 2.0
_MOST_LABELS_OF_A_VOTE = 4
_JOINT_VOTES = 40
_MOST_SEEDS = 100
# Keeps a condition on few rows from looking good.
_RIDGE = 0.5


def search(fit: Fit, penalties: Penalties, work: Work) -> Fit:
    """Continues from a fit, under these penalties."""
    fit = replace(fit, problem=replace(fit.problem, penalties=penalties)).refitted().recalibrated()
    interacting, stalled = penalties.interaction < math.inf, False
    for _ in range(_SWEEPS if fit.problem.axes else 0):
        start = fit
        fit = tuned(_swept(fit, stalled))
        if work.stopped:
            break
        if _gain(start, fit) > _LEAST_PROGRESS * fit.inflation:
            fit, stalled = fit.recalibrated(), False
        elif interacting and not stalled and all(len(v.clauses) < 2 for v in fit.votes):
            stalled = True
        else:
            break
    return fit


def _gain(fit: Fit, trial: Fit) -> float:
    return fit.cost - trial.cost + fit.inflation * float(fit.prices.sum() - trial.prices.sum())


def _swept(fit: Fit, stalled: bool) -> Fit:
    offered = _with_candidates(fit, stalled)
    prices = fit.inflation * offered.prices
    prices[len(fit.votes) :] *= _SURCHARGE if stalled else 1
    interacting = fit.problem.penalties.interaction < math.inf
    for moves in _MOVES_WITH_INTERACTIONS if interacting else _MOVES:
        selection = _Selection(offered, len(fit.votes), prices)
        if not selection.improve(moves):
            break
        trial = replace(offered, weights=selection.weights).only(selection.chosen).refitted()
        if _gain(fit, trial) > 0:
            return trial
    return fit


class _Selection:
    """Stepwise regression on the expansion, by the sweep operator (Goodnight, 1979).

    The last column of `_matrix` holds the weights of the `chosen` votes, and how hard the rows
    pull on each of the others.
    """

    def __init__(self, offered: Fit, present: int, prices: Floats) -> None:
        self._offered, self._prices, problem = offered, prices, offered.problem
        hessian = offered.hessian * (1 + 1e-10 * np.eye(len(prices))) / problem.unit
        pulls = hessian @ offered.weights + offered.descent / problem.unit
        full = np.column_stack([hessian, pulls])
        inverse = np.linalg.inv(hessian[:present, :present])
        imitation = inverse @ full[:present]
        self._matrix = full - full[:present, :-1].T @ imitation
        self._matrix[:present], self._matrix[:, :present] = imitation, imitation[:, :-1].T
        self._matrix[:present, :present] = -inverse
        self.chosen = np.arange(len(prices)) < present
        self._kept = np.array([vote in problem.kept for vote in offered.votes])
        numbers: dict[Hashable, int] = {}
        rules = map(problem.rule_of, offered.votes)
        self._rules = np.array([numbers.setdefault(rule, len(numbers)) for rule in rules])

    @property
    def weights(self) -> Floats:
        return np.where(self.chosen, self._matrix[:, -1], 0)

    def improve(self, moves: int) -> bool:
        """Makes up to so many moves that add or swap a vote, and says whether anything changed."""
        before = self.chosen.copy()
        # With no room left, a new rule must be worth more than the one that it would oust.
        rent = max(0, self._weakest_rule()[0]) if self._spare_rules <= 0 else 0
        while moves and (move := self._best_move(rent)):
            moves -= not self.chosen[move[0]]
            for vote in move:
                self._toggle(vote)
        while self._spare_rules < 0 and len(votes := self._weakest_rule()[1]):
            for vote in votes:
                self._toggle(vote)
        return bool((self.chosen != before).any())

    @property
    def _spare_rules(self) -> int:
        problem, votes = self._offered.problem, self._offered.votes
        chosen = [votes[k] for k in np.flatnonzero(self.chosen)]
        return problem.most_rules - len(set(map(problem.rule_of, problem.with_blank_votes(chosen))))

    def _toggle(self, vote: int) -> None:
        matrix, row = self._matrix, self._matrix[vote].copy()
        pivot = row[vote]
        matrix -= np.outer(row[:-1], row / pivot)
        matrix[vote], matrix[:, vote] = row / abs(pivot), row[:-1] / abs(pivot)
        matrix[vote, vote] = -1 / pivot
        self.chosen[vote] = not self.chosen[vote]

    def _best_move(self, rent: float) -> list[int]:
        """The votes to toggle: one to add or remove, or one to add and another to remove."""
        pulls, pivots, signs = self._matrix[:, -1], self._matrix.diagonal(), self._offered.signs
        others_in_rule = np.bincount(self._rules, self.chosen)[self._rules] - self.chosen
        prices = self._prices + rent * (others_in_rule == 0)
        gains = pulls**2 / pivots / 2 + np.where(self.chosen, prices, -prices)
        wrong_way = pulls * signs < 0
        gains[self._kept | (wrong_way & ~self.chosen)] = -np.inf
        if len(forced := np.flatnonzero(wrong_way & self.chosen)):
            return [int(forced[0])]
        best, move = gains.max(), [int(gains.argmax())]

        old, new = np.flatnonzero(self.chosen & ~self._kept), np.flatnonzero(~self.chosen)
        cross = self._matrix[old][:, new]
        imitation = cross / pivots[new]
        remaining = pulls[old, None] - imitation * pulls[new]
        removing = remaining**2 / (pivots[old, None] - imitation * cross) / 2 + prices[old, None]
        swaps = gains[new] + removing
        if swaps.max(initial=-np.inf) > best:
            row, column = divmod(int(swaps.argmax()), len(new))
            best, move = swaps.max(), [int(new[column]), int(old[row])]
        return move if best > _LEAST_GAIN else []

    def _weakest_rule(self) -> tuple[float, Integers]:
        """What the rule gains beyond its price, and its votes."""
        weakest, removable = (math.inf, np.zeros(0, np.intp)), self.chosen & ~self._kept
        for rule in np.unique(self._rules[removable]):
            votes = np.flatnonzero(removable & (self._rules == rule))
            weights, covariance = self._matrix[votes, -1], -self._matrix[votes[:, None], votes]
            worth = weights @ np.linalg.solve(covariance, weights) / 2 - self._prices[votes].sum()
            if worth < weakest[0]:
                weakest = float(worth), votes
        return weakest


def tuned(fit: Fit) -> Fit:
    """After a Gauss-Newton step on the peaks and the weights together, if that pays."""
    price = fit.inflation * max(_LEAST_GAIN_OF_A_PEAK, fit.problem.penalties.single)
    shifts = _shifts(fit, price)
    for size in _STEP_SIZES if shifts else ():
        axes = list(fit.problem.axes)
        for position, shift in shifts.items():
            axes[position] = fit.problem.partition(position).shifted(size * shift)
        moved = Fit.of(replace(fit.problem, axes=tuple(axes)), fit.votes, fit.weights)
        trial = moved.refitted(steps=_REFITTING_STEPS)
        if trial.cost < fit.cost - price:
            return trial
    return fit


def _derivatives(fit: Fit) -> dict[tuple[int, int, tuple[int, ...]], Floats]:
    """Of the rows' totals, by axis, peak and labels."""
    problem = fit.problem
    found: dict[tuple[int, int, tuple[int, ...]], Floats] = {}
    for (clauses, labels), weight in zip(fit.votes, fit.weights, strict=True):
        truths = [problem.truth(clause) for clause in clauses] if len(clauses) > 1 else []
        for k, (position, terms, negated) in enumerate(clauses):
            if isinstance(axis := problem.axes[position], PartitionAxis) and axis.bounds:
                heights = listed(terms, axis.count) * (weight if negated else -weight)
                slopes = slopes_at(axis.values, axis.peaks, heights)
                slopes = math.prod(truths[:k] + truths[k + 1 :], start=slopes)
                for peak in axis.corners(terms):
                    key = position, peak, labels
                    found[key] = found.get(key, 0) + slopes * axis.degrees[peak]
    return found


def _shifts(fit: Fit, price: float) -> dict[int, Floats]:
    """For each partition with a peak worth moving, how far each of its peaks should go."""
    if not (derivatives := _derivatives(fit)):
        return {}
    problem, expansion, votes = fit.problem, fit.expansion, len(fit.votes)
    places = list(dict.fromkeys(key[:2] for key in derivatives))
    spacings = {position: spacing(problem.partition(position).peaks) for position, _ in places}
    units = np.array([spacings[position][peak] for position, peak in places])
    columns = np.vstack([fit.columns, *derivatives.values()])
    members = np.vstack([fit.members, problem.loss.members([key[2] for key in derivatives])])
    # A peak moves for all labels at once, and is measured in its distance from its neighbours.
    ties = units[:, None] * [[key[:2] == place for key in derivatives] for place in places]
    hessian = expansion.hessian(columns, members)
    own, cross = ties @ hessian[votes:, votes:] @ ties.T, ties @ hessian[votes:, :votes]
    # What is left of the curvature once the weights follow.
    curvature = own - cross @ np.linalg.solve(fit.hessian, cross.T)
    descent = ties @ expansion.descent_along(columns[votes:], members[votes:])
    prior, gain = problem.unit / STRIDE**2, price * problem.unit
    steps = units * gauss_newton_step(curvature, descent, prior, 1e-3, gain)
    shifts: dict[int, Floats] = {}
    for (position, peak), step in zip(places, steps, strict=True):
        if step:
            shifts.setdefault(position, np.zeros_like(spacings[position]))[peak] = step
    return shifts


def _with_candidates(fit: Fit, stalled: bool) -> Fit:
    """The fit with further votes, whose weights are 0: those so far, changed by a clause.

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
        self.column = cache(problem.column)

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
        conditions += [vote.clauses for vote in self._fit.votes]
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
        columns = np.array([self.column(parent) for parent in parents])
        pulls = (columns * expansion.descent[label]).astype(np.float32)
        masses = (columns**2 * expansion.curvature[label]).astype(np.float32)
        pull, mass = pulls.sum(axis=1)[:, None], masses.sum(axis=1)[:, None] + _RIDGE
        shared = masses @ self._table.T
        inside = pulls @ self._table.T - pull * shared / mass
        gains = inside**2 / (np.maximum(masses @ self._squares.T - shared**2 / mass, 0) + _RIDGE)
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
                choices.append(_best_group(inside[row, own], shared[row, own] + _RIDGE))
            # Beside a constant, a clause alone says the same as its negation.
            negations = (False, True) if parents[row] or not problem.has_constants else (False,)
            for terms, negated in product(map(axis.usual, choices), negations):
                yield tuple(sorted((*parents[row], AxisClause(position, terms, negated))))


def _best_group(pulls: Floats, masses: Floats) -> Terms:
    """The labels on one side of the best split, which lies in the order of their means."""
    order = np.argsort(pulls / masses)
    pull, mass = np.cumsum(pulls[order])[:-1], np.cumsum(masses[order])
    gains = pull**2 / mass[:-1] + pull**2 / np.maximum(mass[-1] - mass[:-1], masses.min())
    return frozenset(order[: gains.argmax() + 1].tolist())
