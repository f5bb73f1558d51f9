"""The search for votes: add, swap and remove them, and move their peaks, for as long as that pays.

Moves are made on the loss's quadratic expansion, several at a time, and a refit confirms them.
"""

import math
from collections.abc import Hashable, Mapping
from dataclasses import replace

import numpy as np

from fuzzylang.learn.additive.axes import PartitionAxis, listed
from fuzzylang.learn.additive.candidates import with_candidates
from fuzzylang.learn.additive.fitting import Fit, Penalties
from fuzzylang.learn.arrays import Floats, Integers
from fuzzylang.learn.peaks import STRIDE, gauss_newton_step, slopes_at, spacing
from fuzzylang.learn.work import Work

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
    offered = with_candidates(fit, stalled)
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
        trial = _with_shifts(fit, {position: size * each for position, each in shifts.items()})
        if trial.cost < fit.cost - price:
            return trial
    return fit


def _with_shifts(fit: Fit, shifts: Mapping[int, Floats]) -> Fit:
    axes = list(fit.problem.axes)
    for position, shift in shifts.items():
        axis = fit.problem.partition(position)
        clauses = (each for vote in fit.votes for each in vote.clauses if each.axis == position)
        used = {peak for clause in clauses for peak in axis.corners(clause.terms)}
        axes[position] = axis.shifted(shift, used)
    problem, columns = replace(fit.problem, axes=tuple(axes)), fit.columns.copy()
    for row, vote in enumerate(fit.votes):
        if any(clause.axis in shifts for clause in vote.clauses):
            columns[row] = problem.column(vote.clauses)
    return replace(fit, problem=problem, columns=columns).refitted(steps=_REFITTING_STEPS)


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
    for k, (position, peak) in enumerate(places):
        low, high = problem.partition(position).room
        room_downhill = high[peak] if descent[k] > 0 else -low[peak]
        if room_downhill <= 1e-3 * units[k]:
            descent[k] = 0
    prior, gain = problem.unit / STRIDE**2, price * problem.unit
    steps = units * gauss_newton_step(curvature, descent, prior, 1e-3, gain)
    shifts: dict[int, Floats] = {}
    for (position, peak), step in zip(places, steps, strict=True):
        if step:
            shifts.setdefault(position, np.zeros_like(spacings[position]))[peak] = step
    return shifts
