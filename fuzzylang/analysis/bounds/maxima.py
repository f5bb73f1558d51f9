"""Outputs that the levels compete for: labels, their scores, and maxima of terms with one top."""

import math
from collections.abc import Sequence
from functools import partial

import numpy as np

from fuzzylang import model as m
from fuzzylang.analysis.bounds.averages import LEAST_SURE_WEIGHT, Inverses, Places, ValueBounds
from fuzzylang.analysis.bounds.degrees import LevelBounds, SignalKey, VoteArrays, combined
from fuzzylang.analysis.cells.places import cut_middles
from fuzzylang.model import Defuzzifier, Norm
from fuzzylang.semantics import DOUBLE, Primitives, Value, label_scores
from fuzzylang.semantics.arrays import ARRAYS
from fuzzylang.semantics.intervals import LIBRARY_ERROR, UNBOUNDED, Array, Intervals, Truth
from fuzzylang.semantics.slopes import SLOPES, Dual

_SYMMETRY = 1e-12
"""Middles within this share of the domain are those of a symmetric set."""
_BY_MAGNITUDE = Defuzzifier.SMALLEST_MAGNITUDE_OF_MAXIMUM, Defuzzifier.LARGEST_MAGNITUDE_OF_MAXIMUM


def may_be_highest(levels: Intervals) -> Array:
    """Along the last axis, ties included."""
    top = levels.low.max(-1, keepdims=True)
    return (levels.high > 0) & (levels.high >= top * (1 - 2 * DOUBLE.tie))


def middles(sets: Sequence[m.FuzzySet]) -> Intervals:
    """For each set, an interval around the middles of all its cuts.

    Mirrored at a point above them, no height gets lower. Norms keep that order, so a centroid, a
    bisector or a mean of maxima lies between the middles of the sets that fire.
    """
    ends = [cut_middles(each) for each in sets]
    (low, high), (start, end) = np.transpose(ends), sets[0].domain
    symmetric = high - low <= (end - start) * _SYMMETRY
    return Intervals(*(np.where(symmetric, np.median([low, high], axis=0), x) for x in (low, high)))


def winning_label(output: m.Output, firing: LevelBounds) -> ValueBounds:
    merge = firing.votes.inference.aggregation
    indices = np.array([output.term_index[each.term.name] for each in firing.votes.sets])
    levels, labels = firing.levels(merge).value, indices[firing.targets(merge)]
    box, entry = np.nonzero(levels.high > 0)
    low, high = np.zeros((2, firing.count, len(output.terms)))
    low[box, labels[box, entry]] = levels.low[box, entry]
    high[box, labels[box, entry]] = levels.high[box, entry]
    # An earlier label wins if it is as high, or if it ties with the highest.
    earlier = np.maximum.accumulate(np.pad(low, [(0, 0), (1, 0)])[:, :-1], axis=1)
    tied = high.max(1, keepdims=True) * (1 - DOUBLE.tie / 2)
    may_beat_earlier_labels = earlier < np.minimum(high, tied)
    winners = may_be_highest(Intervals(low, high)) & may_beat_earlier_labels
    value = Intervals.of(np.arange(len(output.terms))).hull_among(winners)
    fired = Truth(firing.floor > LEAST_SURE_WEIGHT, winners.any(1))
    return ValueBounds(value, fired, winners.sum(1) > 1, lambda along: UNBOUNDED, winners.T)


def score_bounds(levels: Intervals, odds: float | None) -> Intervals:
    """Where some rule fires. Both they and the levels are (box, label)."""
    count = levels.low.shape[1]

    def corner(own: Array, others: Array) -> Array:
        """A score rises with its own level, and falls with every other."""
        mixed = np.where(np.eye(count, dtype=bool)[:, None], own.T[..., None], others.T[..., None])
        scores = label_scores(ARRAYS, list(mixed), odds)
        return np.column_stack([score[:, k] for k, score in enumerate(scores)])

    value = Intervals(corner(levels.low, levels.high), corner(levels.high, levels.low))
    if not odds:
        unrivalled = (levels.high > 0) & ((levels.high > 0).sum(1, keepdims=True) == 1)
        value = value.replaced(unrivalled, 1.0)
    return value.outward(LIBRARY_ERROR * count).clip(0.0, 1.0)


def score_slope(scores: Intervals, levels: Dual, odds: float | None, label: int) -> Intervals:
    """Each rival counts by itself, which keeps the sign."""
    rates = levels.slope.broadcast(scores.low.shape)
    own, own_rate = scores[:, label, None], rates[:, label, None]
    if odds:
        gains = (own_rate - rates) * scores * own * math.log(odds)
    else:
        gains = (own_rate * scores - rates * own) / levels.value.sum()[:, None]
    return gains[:, np.arange(scores.low.shape[1]) != label].sum()


def top_places(output: m.Output, votes: VoteArrays) -> Places:
    """Where the top of each implied set lies, as one of the maxima picks it."""
    inference, known_middles = votes.inference, middles(votes.sets)

    def cut_end(side: int, each: m.FuzzySet, level: Value, p: Primitives) -> Value:
        clipped = inference.implication is Norm.MIN
        return each.cut(p.minimum(level, each.top) if clipped else each.top, p)[side]

    ends = [Inverses(votes.sets, partial(cut_end, side)) for side in (0, 1)]

    def places(firing: LevelBounds, merge: Norm | None, along: SignalKey | None) -> Dual:
        left, right = (end(firing, merge, along) for end in ends)
        match inference.defuzzifier:
            case Defuzzifier.SMALLEST_OF_MAXIMUM:
                return left
            case Defuzzifier.LARGEST_OF_MAXIMUM:
                return right
            case Defuzzifier.SMALLEST_MAGNITUDE_OF_MAXIMUM:
                return Dual.of(SLOPES.minimum(SLOPES.maximum(left, 0.0), right))
            case Defuzzifier.LARGEST_MAGNITUDE_OF_MAXIMUM:
                low, high = output.bounds
                left, right = (Dual.of(SLOPES.clip(end, low, high)) for end in (left, right))
                # Ends that are this nearly opposite may tie.
                margin = 2 * DOUBLE.curved_point * (high - low)
                test = Truth((left + right <= 0.0).surely, (left + right <= margin).maybe)
                found = SLOPES.where(test, left, right)
                return Dual(found.value, found.slope.hull(UNBOUNDED, test.undecided), found.jumps)
        middle, known = (left + right) * 0.5, known_middles[firing.targets(merge)]
        slope = middle.slope.replaced(known.low == known.high, 0.0)
        return Dual(middle.value & known, slope, middle.jumps)

    return places


def strongest(places_of: Places, heights: Array, firing: LevelBounds) -> ValueBounds:
    """`heights` are those of shaped sets, and None for singletons and Sugeno terms."""
    inference, merge = firing.votes.inference, firing.votes.inference.aggregation

    def tops_of(along: SignalKey | None) -> Dual:
        levels = firing.levels(merge, along)
        if heights is None:
            return levels
        return combined(inference.implication, levels, Dual.of(heights[firing.targets(merge)]))

    tops, places = tops_of(None).value, places_of(firing, merge, None)
    rivals = may_be_highest(tops)
    count, lowest = rivals.sum(1), 1.0 if heights is None else heights.min() / 2
    fired = Truth(np.maximum(tops.low.max(1), firing.floor * lowest) > LEAST_SURE_WEIGHT, count > 0)
    value = places.value.hull_among(rivals)
    value = value.lacking(places.value.hull_among(tops.high > 0).undefined)
    box = np.arange(firing.count)
    left = box, np.where(rivals, places.value.low, np.inf).argmin(1)
    right = box, np.where(rivals, places.value.high, -np.inf).argmax(1)
    in_order = (count == 2) & (left[1] != right[1])
    in_order &= places.value.high[left] <= places.value.low[right]
    in_order &= inference.defuzzifier not in _BY_MAGNITUDE

    def slope(along: SignalKey) -> Intervals:
        """Of two rivals, the result can only step towards the one that gains."""
        own = places_of(firing, merge, along).slope.broadcast(rivals.shape).hull_among(rivals)
        rates = tops_of(along).slope.broadcast(rivals.shape)
        to_left, to_right = rates[left], rates[right]
        never_down = (count == 1) | (in_order & (to_right.low >= 0) & (to_left.high <= 0))
        never_up = (count == 1) | (in_order & (to_right.high <= 0) & (to_left.low >= 0))
        least, most = np.where(never_down, own.low, -np.inf), np.where(never_up, own.high, np.inf)
        still = (~rivals | ((rates.low == 0) & (rates.high == 0))).all(1)
        return Intervals(least, most).replaced(still & (own.low == 0) & (own.high == 0), 0.0)

    return ValueBounds(value, fired, (count > 1) | (places.jumps & rivals).any(1), slope)
