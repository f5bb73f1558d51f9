"""Moving the peaks that the votes depend on to where they fit better."""

import math
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from fuzzylang.learn.additive.axes import PartitionAxis, listed
from fuzzylang.learn.additive.fitting import Fit
from fuzzylang.learn.arrays import Floats
from fuzzylang.learn.peaks import STRIDE, gauss_newton_step, room, slopes_at, spacing

# Gains are in log-likelihood. A peak that promises less stays, or it would follow the noise.
_LEAST_GAIN = 0.2
# The share of its first width below which a gap between peaks does not shrink.
_NARROWEST = 0.04
_STEP_SIZES = 1.0, 0.3
_REFITTING_STEPS = 2


def tuned(fit: Fit) -> Fit:
    """After a Gauss-Newton step on the peaks and the weights together, if that pays."""
    price = fit.inflation * max(_LEAST_GAIN, fit.problem.penalties.single)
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
        assert axis.bounds
        middles, home_middles = ((peaks[:-1] + peaks[1:]) / 2 for peaks in (axis.peaks, axis.home))
        least_gaps = _NARROWEST * np.interp(middles, home_middles, np.diff(axis.home))
        peaks = axis.peaks + shift.clip(*room(axis.peaks, least_gaps, axis.bounds))
        axes[position] = replace(axis, peaks=peaks)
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
    prior, gain = problem.unit / STRIDE**2, price * problem.unit
    steps = units * gauss_newton_step(curvature, descent, prior, 1e-3, gain)
    shifts: dict[int, Floats] = {}
    for (position, peak), step in zip(places, steps, strict=True):
        if step:
            shifts.setdefault(position, np.zeros_like(spacings[position]))[peak] = step
    return shifts
