"""Moving the peaks that the votes depend on to where they fit better."""

import math
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from fuzzylang.learn.additive.axes import PartitionAxis, listed
from fuzzylang.learn.additive.fitting import Fit
from fuzzylang.learn.arrays import Floats
from fuzzylang.learn.peaks import STRIDE, gauss_newton_shifts, room, slopes_at, spacing

# Gains are in log-likelihood. A peak that promises less stays, or it would follow the noise.
_LEAST_GAIN = 0.2
# The share of its first width below which a gap between peaks does not shrink.
_NARROWEST = 0.04
_STEP_SIZES = 1.0, 0.3
_REFITTING_STEPS = 2


def _used_peaks(fit: Fit) -> dict[int, list[int]]:
    """For each partition that the votes read, the peaks at which their conditions bend."""
    used: dict[int, set[int]] = defaultdict(set)
    for vote in fit.votes:
        for position, terms, _ in vote.clauses:
            if isinstance(axis := fit.problem.axes[position], PartitionAxis):
                used[position].update(axis.corners(terms))
    return {position: sorted(used[position]) for position in sorted(used)}


def tuned(fit: Fit, steps: int) -> Fit:
    """After up to so many Gauss-Newton steps on the peaks and the weights together."""
    price = fit.inflation * max(_LEAST_GAIN, fit.problem.penalties.single)
    for _ in range(steps):
        shifts, used = _shifts(fit, price), _used_peaks(fit)
        for size in _STEP_SIZES if shifts else ():
            peaks = {
                k: _shifted(fit.problem.partition(k), size * shifts[k], used[k]) for k in shifts
            }
            trial = _with_peaks(fit, peaks)
            if trial.cost < fit.cost - price:
                fit = trial
                break
        else:
            break
    return fit


def _with_peaks(fit: Fit, peaks: Mapping[int, Floats]) -> Fit:
    moved = {k: replace(fit.problem.partition(k), peaks=places) for k, places in peaks.items()}
    axes = tuple(moved.get(position, axis) for position, axis in enumerate(fit.problem.axes))
    problem, columns = replace(fit.problem, axes=axes), fit.columns.copy()
    for row, vote in enumerate(fit.votes):
        if any(clause.axis in peaks for clause in vote.clauses):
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
    axes = {position: problem.partition(position) for position, _ in places}
    spacings = {position: spacing(axis.peaks) for position, axis in axes.items()}
    rooms = {position: _room(axis) for position, axis in axes.items()}
    columns = np.vstack([fit.columns, *derivatives.values()])
    members = np.vstack([fit.members, problem.loss.members([key[2] for key in derivatives])])
    # A peak moves for all labels at once, and is measured in its distance from its neighbours.
    ties = np.array([[key[:2] == place for key in derivatives] for place in places], float)
    ties *= np.array([spacings[position][peak] for position, peak in places])[:, None]
    hessian = expansion.hessian(columns, members)
    cross = ties @ hessian[votes:, :votes]
    # What is left of the curvature once the weights follow.
    curvature = ties @ hessian[votes:, votes:] @ ties.T - cross @ np.linalg.solve(
        fit.hessian, cross.T
    )
    descent = ties @ expansion.descent_along(columns[votes:], members[votes:])
    for k, (position, peak) in enumerate(places):
        low, high = rooms[position]
        room_downhill = high[peak] if descent[k] > 0 else -low[peak]
        if room_downhill <= 1e-3 * spacings[position][peak]:
            descent[k] = 0
    prior, gain = problem.unit / STRIDE**2, price * problem.unit
    return gauss_newton_shifts(
        places, spacings, curvature, descent, prior=prior, damping=1e-3, least_gain=gain
    )


def _room(axis: PartitionAxis) -> tuple[Floats, Floats]:
    assert axis.bounds
    middles, home_middles = ((peaks[:-1] + peaks[1:]) / 2 for peaks in (axis.peaks, axis.home))
    first_gaps = np.interp(middles, home_middles, np.diff(axis.home))
    return room(axis.peaks, _NARROWEST * first_gaps, axis.bounds)


def _shifted(axis: PartitionAxis, shifts: Floats, used: list[int]) -> Floats:
    """The moved peaks. Those that are not in use spread out again, to make way and to be of use."""
    peaks: Floats = axis.peaks + shifts.clip(*_room(axis))
    terms, fixed = np.arange(axis.count), sorted({0, *used, axis.count - 1})
    ranks = np.interp(terms, fixed, np.interp(peaks[fixed], axis.home, terms))
    spread: Floats = np.interp(ranks, terms, axis.home)
    spread[fixed] = peaks[fixed]
    return spread if (np.diff(spread) > 0).all() else peaks
