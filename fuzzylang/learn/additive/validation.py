"""Choosing the penalties by cross-validation.

The search starts with many small votes on one input each. It then tries one change of the
penalties at a time, on every fold, and keeps the change if the held-out rows bear it out.
"""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from fuzzylang.learn.additive.fitting import Fit, Penalties, Problem
from fuzzylang.learn.additive.search import search
from fuzzylang.learn.work import Work
from fuzzylang.semantics.arrays import Floats, Integers

FIRST_PENALTIES = Penalties(ridge=7.0, single=0.01, interaction=math.inf)

_FOLDS = 5
# Further folds are left out once so many rows have been tested; sooner if the table is wide.
_ENOUGH_ROWS, _ENOUGH_WIDE_ROWS, _WIDE_AXES = 2400, 1200, 24
# The log-likelihood that each vote must gain on held-out rows, so that a tie goes to fewer.
_PRICE_OF_A_VOTE = 0.05
# Unless small votes beat no votes by so many standard errors, each must pay its full price.
_EVIDENCE_OF_A_PATTERN = 1.0
# A fit's share of the mean falls at this rate with the standard errors by which it trails, up to
# a limit. That mean is shrunken and has no noise, so imitating it takes lighter penalties.
_DECISIVENESS, _NEARLY = 1.2, 1.5
_RIDGE_OF_IMITATION, _PRICE_OF_IMITATION = 0.04, 0.25


class _PenaltySteps(NamedTuple):
    """A penalty takes its further `values` in turn, and keeps each one that lowers the held-out
    loss by more than `evidence` standard errors. It stops at one that raises it by `patience`."""

    penalty: str
    values: tuple[float, ...]
    evidence: float
    patience: float


_RIDGES = 0.03, 0.2, 1.0, 3.0, 7.0, 16.0, 40.0
_LARGER_VOTES = _PenaltySteps("ridge", _RIDGES[::-1], evidence=0.7, patience=-0.7)
_SMALLER_VOTES = _PenaltySteps("ridge", _RIDGES, evidence=0.7, patience=-0.7)
_FEWER_VOTES = _PenaltySteps("single", (0.01, 0.15, 1.0), evidence=-0.5, patience=3.0)
_INTERACTIONS = _PenaltySteps("interaction", (math.inf, 0.7, 0.3), evidence=1.1, patience=1.0)
_CHANGES = _LARGER_VOTES, _SMALLER_VOTES, _FEWER_VOTES, _INTERACTIONS, _LARGER_VOTES, _FEWER_VOTES


class _Folds:
    """A fit for each fold, whose `tested` rows have no weight in it, and those rows' `losses`."""

    def __init__(self, fits: list[Fit], tested: list[Integers], weights: Floats) -> None:
        self._fits, self._tested, self._weights = fits, tested, weights
        losses = []
        for fit, rows in zip(fits, tested, strict=True):
            totals = fit.refitted(capped=True).totals
            losses.append((weights * fit.problem.loss.predict(totals)[1])[rows])
        self._losses = np.concatenate(losses)

    def searched(self, penalties: Penalties, work: Work) -> "_Folds":
        fits = [search(fit, penalties, work) for fit in self._fits]
        return _Folds(fits, self._tested, self._weights)

    def on_all_rows(self) -> list[Fit]:
        """The fits with the weights that suit every row, the best first."""
        first = self._fits[0].problem
        loss = replace(first.loss, weights=self._weights)
        problems = (replace(fit.problem, loss=loss, unit=first.unit) for fit in self._fits)
        pairs = zip(self._fits, problems, strict=True)
        fits = (replace(fit, problem=problem).refitted() for fit, problem in pairs)
        return sorted(fits, key=lambda fit: fit.cost + fit.inflation * fit.prices.sum())

    def lead_over(self, other: "_Folds") -> float:
        """By how many standard errors these predict the held-out rows better."""
        first = self._fits[0]
        gains = (other._losses - self._losses) / first.problem.unit
        saved = sum(len(fit.votes) for fit in other._fits) - sum(len(x.votes) for x in self._fits)
        gain = gains.sum() + _PRICE_OF_A_VOTE * first.inflation * saved / _FOLDS
        return float(gain / max(1, gains.std() * math.sqrt(len(gains))))


def cross_validated(problem: Problem, classes: Integers, work: Work) -> Fit:
    """The fit to all rows. Each class is spread evenly over the folds."""
    penalties, weights = problem.penalties, problem.loss.weights
    fold_of = np.argsort(np.argsort(classes, kind="stable")) % _FOLDS
    wide = len(problem.axes) * len(problem.loss.labels) > _WIDE_AXES
    needed = math.ceil(_FOLDS * (_ENOUGH_WIDE_ROWS if wide else _ENOUGH_ROWS) / len(classes))
    tested = [np.flatnonzero(fold_of == fold) for fold in range(min(_FOLDS, needed))]

    def constant(weights: Floats) -> Fit:
        own = replace(problem, loss=replace(problem.loss, weights=weights))
        return Fit.of(own, own.kept, np.zeros(len(own.kept)))

    constants = [constant(weights * (fold_of != fold)) for fold in range(len(tested))]
    baseline = _Folds(constants, tested, weights)
    best = baseline.searched(penalties, work)
    tried = {penalties: best}
    for step in work.steps(len(_CHANGES), "choosing penalties"):
        (name, values, evidence, patience), trial = _CHANGES[step], best
        for value in values[values.index(getattr(penalties, name)) + 1 :]:
            changed = penalties._replace(**{name: value})
            if changed in tried:
                break
            trial = tried[changed] = trial.searched(changed, work)
            lead = trial.lead_over(best)
            if work.stopped or lead < -patience:
                break
            if lead > evidence:
                penalties, best = changed, trial
    if best.lead_over(baseline) < _EVIDENCE_OF_A_PATTERN and not work.stopped:
        penalties = FIRST_PENALTIES._replace(single=1.0)
        return search(constant(weights), penalties, work)
    if problem.loss.quadratic or len(tested) == 1 or work.stopped:
        return search(best.on_all_rows()[0], penalties, work)
    return _imitating_the_mean(best, list(tried.values()), work)


def _imitating_the_mean(best: _Folds, tried: list[_Folds], work: Work) -> Fit:
    """One set of votes for the mean of the best fits and of those that did nearly as well.

    That mean owes less to the luck of one search or one choice than any of them does.
    """
    leads = {folds: min(0, folds.lead_over(best)) for folds in tried}
    shares = {x: math.exp(_DECISIVENESS * lead) for x, lead in leads.items() if lead > -_NEARLY}
    means = [np.mean([fit.totals for fit in folds.on_all_rows()], axis=0) for folds in shares]
    totals = np.average(means, axis=0, weights=list(shares.values()))
    start = best.on_all_rows()[0]
    loss, chosen = start.problem.loss, start.problem.penalties
    imitation = replace(start.problem, loss=replace(loss, answers=loss.predict(totals)[0]))
    ridge, single = chosen.ridge * _RIDGE_OF_IMITATION, chosen.single * _PRICE_OF_IMITATION
    lighter = chosen._replace(ridge=ridge, single=single)
    fit = search(replace(start, problem=imitation), lighter, work)
    return replace(fit, problem=replace(fit.problem, loss=loss, penalties=chosen))
