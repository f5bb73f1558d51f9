"""From the votes that the search found to one vote for each rule that will be written.

The ramps of an input become one curve in short numbers, and blanks get a term or a default. The
new votes are then fitted to what the old ones predict, so that they stay as shrunken as those.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from fuzzylang.base.text import short
from fuzzylang.learn.additive.axes import CurveAxis, LabelAxis, LevelAxis, PartitionAxis, listed
from fuzzylang.learn.additive.fitting import AxisClause, Fit, Vote, largest_effect, without
from fuzzylang.learn.peaks import shortened
from fuzzylang.semantics.arrays import Column, Floats, is_missing

# In log-likelihood: what leaving out a corner, or rounding a curve, may cost.
_COST_OF_PLAINNESS = 0.1
# How far rounding may move a corner, as a share of its spacing; and the decimals of its height.
_ROUNDINGS = (0.2, 2), (0.05, 2), (0.01, 3), (0.002, 4)
_ROWS_TO_JUDGE = 4000
# Of a condition and its opposite, the rarer reads better; if it is close, `high` rather than `low`.
_COMMON = 0.6
_DEFAULTS_TRIED = 201
_CUTS_TRIED = 11
# Keeps rows whose loss is flat from counting for nothing at all.
_LEAST_STAKE = 1e-6


def as_rules(
    fit: Fit, frequencies: Floats, most_corners: int, fixed: Mapping[str, float | str]
) -> tuple[Fit, dict[str, float | str]]:
    """The fit with a vote for each rule, and a default for each input with no term for blanks.

    `frequencies` say how many of a table's rows each row stands for. Defaults may be `fixed`.
    """
    problem, shares = fit.problem, frequencies / frequencies.sum()
    read = {problem.axes[clause.axis].name for vote in fit.votes for clause in vote.clauses}
    read -= {axis.name for axis in problem.axes if isinstance(axis, LevelAxis)}
    defaults = {
        name: fixed[name] if name in fixed else _average_value(fit, name, shares)
        for name in sorted(read - problem.blank_terms(fit.votes).keys())
    }
    curves = _Curves(fit, shares, most_corners)
    votes = problem.with_blank_votes(fit.votes)[len(fit.votes) :]
    votes = list(dict.fromkeys([*curves.votes(), *votes]))
    axes = list(curves.axes)
    for position in {clause.axis for vote in votes for clause in vote.clauses}:
        if len((axis := axes[position]).blanks) and axis.name in defaults:
            values = axis.values.copy()
            values[axis.blanks] = defaults[axis.name]
            axes[position] = axis.over(values)
    return fit.imitated(axes, votes), defaults


def _label_groups(
    axis: LabelAxis, weights: Mapping[AxisClause, float], stakes: Floats, least_gain: float
) -> list[frozenset[int]]:
    """Sets of labels that do not overlap, to replace these clauses. There are no more of them.

    Labels with like effects share a set. The set with the most rows needs no vote, and is left out.
    """
    effects = sum(w * (listed(c.terms, axis.count) != c.negated) for c, w in weights.items())
    masses = np.array([axis.truth(terms) @ stakes for terms in axis.choices]) + _LEAST_STAKE
    groups = [[label] for label in np.argsort(effects).tolist()]
    while len(groups) > 2:
        sizes = np.array([masses[group].sum() for group in groups])
        means = np.array([(masses * effects)[group].sum() for group in groups]) / sizes
        costs = np.diff(means) ** 2 / (1 / sizes[:-1] + 1 / sizes[1:]) / 2
        if len(groups) - 1 <= len(weights) and costs.min() > least_gain:
            break
        first = int(costs.argmin())
        groups[first] += groups.pop(first + 1)
    groups.remove(max(groups, key=lambda group: sum(axis.table[group].sum(axis=1))))
    return list(map(frozenset, groups))


def _average_value(fit: Fit, name: str, shares: Floats) -> float | str:
    """The input's value whose effect on the rows is nearest to the average one."""
    problem = fit.problem
    values = next(axis.values for axis in problem.axes if axis.name == name)
    tried = _usual_values(values[~is_missing(values)])
    effects = np.zeros((len(problem.loss.labels), len(tried)))
    for vote, weight, members in zip(fit.votes, fit.weights, fit.members, strict=True):
        for clause in (each for each in vote.clauses if problem.axes[each.axis].name == name):
            others = problem.column(without(vote.clauses, clause))
            truths = problem.axes[clause.axis].over(tried).truth(clause.terms, clause.negated)
            changes = truths * (others @ shares) - problem.column(vote.clauses) @ shares
            effects += weight * np.outer(members, changes)
    if len(effects) > 1:
        effects -= effects.mean(axis=0)  # what all labels gain alike changes no score
    best: float | str = tried.tolist()[(effects**2).sum(axis=0).argmin()]
    return best


def _usual_values(values: Column) -> Column:
    """Labels, or short numbers; the commonest or most central first, as the first wins a tie."""
    if values.dtype == object:
        return np.array([label for label, _ in Counter(values).most_common()], object)
    shares = np.linspace(0, 1, _DEFAULTS_TRIED)
    found = np.quantile(values, shares[np.argsort(abs(shares - 0.5))], method="lower")
    low, high = np.quantile(values, [0.1, 0.9]).tolist()
    if len(set(found)) > _DEFAULTS_TRIED / 4 and low < high:
        found = np.clip([short(x, (low, high)) for x in found.tolist()], found.min(), found.max())
    return found


class _Curves:
    """`axes` gains a curve for each input's ramps, and for each ramp that stays by itself."""

    def __init__(self, fit: Fit, shares: Floats, most_corners: int) -> None:
        self._fit, self._shares, self._most_corners = fit, shares, most_corners
        self.axes = list(fit.problem.axes)
        self._least_gain = _COST_OF_PLAINNESS + fit.problem.penalties.single

    def votes(self) -> Iterator[Vote]:
        fit, problem = self._fit, self._fit.problem
        curvatures = fit.expansion.curvature / problem.unit / fit.inflation
        singles: dict[tuple[str, tuple[int, ...]], dict[AxisClause, float]] = defaultdict(dict)
        # How much the loss grows with the square of a change in a clause's truth, row by row.
        stakes: dict[AxisClause, Floats] = {}
        others = []
        for vote, weight in zip(fit.votes, fit.weights.tolist(), strict=True):
            axis = self.axes[vote.clauses[0].axis] if len(vote.clauses) == 1 else None
            if problem.has_constants and isinstance(axis, PartitionAxis | LabelAxis):
                singles[axis.name, vote.labels][vote.clauses[0]] = weight
                continue
            others.append(vote)
            for clause in vote.clauses:
                if isinstance(self.axes[clause.axis], PartitionAxis):
                    rest = problem.column(without(vote.clauses, clause))
                    stake = (weight * rest) ** 2 * curvatures[vote.labels[0]]
                    stakes[clause] = stakes.get(clause, 0) + stake
        alone = {
            clause: self._curve({clause: 1.0}, stake, joined=False)
            for clause, stake in stakes.items()
        }
        for vote in others:
            clauses = tuple(alone.get(clause) or clause for clause in vote.clauses)
            if len(clauses) == 1 and problem.has_constants and vote not in problem.kept:
                clauses = (self._rarer(clauses[0]),)
            yield Vote(clauses, vote.labels)
        for (_, labels), weights in singles.items():
            stake, position = curvatures[labels[0]], next(iter(weights)).axis
            if isinstance(axis := self.axes[position], LabelAxis):
                choices = _label_groups(axis, weights, stake, self._least_gain)
                yield from (Vote((AxisClause(position, terms),), labels) for terms in choices)
            elif curve := self._curve(weights, stake, joined=True):
                yield Vote((self._rarer(curve),), labels)

    def _rarer(self, clause: AxisClause) -> AxisClause:
        """The clause or its opposite. Where it can be, it is the one without `not`."""
        axis, plain = self.axes[clause.axis], clause._replace(negated=False)
        if not isinstance(axis, CurveAxis):
            return plain
        share = axis.truth(clause.terms, neutral=True) @ self._shares
        falls = axis.direction(clause.terms) < 0
        return plain.opposite if share > (1 - _COMMON if falls else _COMMON) else plain

    def _curve(
        self, weights: Mapping[AxisClause, float], stakes: Floats, joined: bool
    ) -> AxisClause | None:
        """The weighted sum of these clauses, scaled to run from 0 to 1; None if it is flat."""
        parts = [(self._fit.problem.partition(each.axis), each) for each in weights]
        peaks = np.unique(np.concatenate([axis.peaks[axis.corners(c.terms)] for axis, c in parts]))
        heights = np.sum(
            [weights[c] * axis.over(peaks).truth(c.terms, c.negated) for axis, c in parts], axis=0
        )
        axis, step = parts[0][0], 1 + len(stakes) // _ROWS_TO_JUDGE
        rows = np.flatnonzero(~np.isnan(axis.values))[::step]
        curve = _Curve(peaks, heights, axis.values[rows], step * stakes[rows] + _LEAST_STAKE)
        if not np.ptp(heights):
            return None
        if joined and self._fit.problem.loss.two_classes:
            curve = curve.capped(float(self._fit.problem.loss.weights.sum()))
        curve = curve.simplified(self._most_corners, self._least_gain)
        curve = curve.rounded(move_peaks=axis.bounds is not None)
        self.axes.append(CurveAxis(axis.name, axis.values, curve.peaks, curve.heights))
        return AxisClause(len(self.axes) - 1)


@dataclass(frozen=True, eq=False)
class _Curve:
    """Straight between its `heights` at the `peaks`. Changes are judged at the input's `values`,
    where the loss grows with the square of a change times the `stakes`."""

    peaks: Floats
    heights: Floats
    values: Floats
    stakes: Floats

    @cached_property
    def _effects(self) -> Floats:
        """At the values, less their mean, as the constant makes up for a shift."""
        effects: Floats = np.interp(self.values, self.peaks, self.heights)
        return effects - float(self.stakes @ effects / self.stakes.sum())

    def _cost(self, other: "_Curve", rescaled: bool = True) -> float:
        """Of taking the other curve for this one, with the weight that suits it if `rescaled`."""
        weighted, weight = self.stakes * other._effects, 1.0
        if rescaled and weighted.any():
            weight = float((weighted @ self._effects) / (weighted @ other._effects))
        return float(self.stakes @ (self._effects - weight * other._effects) ** 2) / 2

    def capped(self, rows: float) -> "_Curve":
        """No higher than so many rows can show. It is cut off where that matters least."""
        low, high = self.heights.min(), self.heights.max()
        share = (np.interp(self.values, self.peaks, self.heights).mean() - low) / (high - low)
        size = largest_effect(min(share, 1 - share) * rows)
        if not 0 < size < high - low:
            return self
        cuts = (self._clipped(x, x + size) for x in np.linspace(low, high - size, _CUTS_TRIED))
        return min(cuts, key=lambda cut: self._cost(cut, rescaled=False))

    def _clipped(self, low: float, high: float) -> "_Curve":
        with np.errstate(all="ignore"):
            along = (np.array([[low], [high]]) - self.heights[:-1]) / np.diff(self.heights)
        crossings = (self.peaks[:-1] + along * np.diff(self.peaks))[abs(along - 0.5) < 0.499]
        peaks = np.union1d(self.peaks, crossings)
        heights = np.interp(peaks, self.peaks, self.heights).clip(low, high)
        return replace(self, peaks=peaks, heights=heights)

    def simplified(self, most_corners: int, least_gain: float) -> "_Curve":
        curve = self
        while len(curve.peaks) > 2:
            subsets = ~np.eye(len(curve.peaks), dtype=bool)  # each without one corner
            fewer = (replace(self, peaks=curve.peaks[k], heights=curve.heights[k]) for k in subsets)
            best = min((each for each in fewer if np.ptp(each.heights)), key=self._cost)
            if len(curve.peaks) <= most_corners and curve._cost(best) > least_gain:
                break
            curve = best
        return curve

    def rounded(self, move_peaks: bool) -> "_Curve":
        """From 0 to 1, in as few digits as cost next to nothing."""
        heights = (self.heights - self.heights.min()) / np.ptp(self.heights)
        for share, decimals in _ROUNDINGS:
            peaks = shortened(self.peaks, share) if move_peaks else self.peaks
            curve = replace(self, peaks=peaks, heights=heights.round(decimals))
            if self._cost(curve) <= _COST_OF_PLAINNESS:
                break
        return curve
