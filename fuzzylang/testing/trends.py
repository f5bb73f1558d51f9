"""Expectations about how an output changes with one input: `rises`, `falls` and `slope`.

A *pair* is a point with one more coordinate: a second value of that input.
"""

import math
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from fuzzylang.analysis import search
from fuzzylang.analysis.bounds.enclosures import Encloser
from fuzzylang.analysis.boxes import Boxes, Dimension, SearchSpace
from fuzzylang.analysis.cells import OutOfBudget
from fuzzylang.analysis.search import Estimate, SearchResult, climb, maximize, or_infinity, probing
from fuzzylang.model import Relation
from fuzzylang.semantics.intervals import Array
from fuzzylang.testing.subjects import Subject
from fuzzylang.testing.values import STRICT, Obligation, prove, refute, sides
from fuzzylang.testing.verdicts import Doubt, Failure

_SHORTEST = 1e-6
"""Over less than this share of the input's interval, rounding would decide a measured slope."""
# Over less than this share of an input's range, what rounding may forgive would be a steep slope.
_SHORT_INTERVAL = 0.01
_LINE_POINTS = 30_000
_SIDE_SHARE = 0.4
"""Of the budget, for each search that follows when the slopes alone settle nothing."""


@dataclass(eq=False)
class _Trend(Obligation):
    """The objective is sign * (change - limit * distance), from a pair's lower point to its upper.

    If it is `stretched`, each pair counts as if its slope went on over the whole interval.
    """

    stretched: bool = False

    def __post_init__(self) -> None:
        space, self.along = self.subject.space, str(self.subject.expectation.along)
        self.axis = space.index[self.along]
        self._cuts = space.dimensions[self.axis].cuts
        self.width = self._cuts[-1] - self._cuts[0]
        self.pairs = SearchSpace((*space.dimensions, Dimension("", self._cuts)))

    def ends(self, pairs: Array) -> tuple[Array, Array]:
        first, second = pairs[:-1].copy(), pairs[:-1].copy()
        first[self.axis], second[self.axis] = np.sort(pairs[[self.axis, -1]], axis=0)
        return first, second

    def paired(self, points: Array, start: Array, end: Array) -> Array:
        pairs = np.vstack([points, np.broadcast_to(end, points.shape[1])])
        pairs[self.axis] = start
        return pairs

    def _excess(self, pairs: Array) -> tuple[Array, Array]:
        before, after = self.subject.values(np.hstack(self.ends(pairs))).reshape(2, -1)
        distance = abs(pairs[-1] - pairs[self.axis])
        return or_infinity(self.sign * (after - before - self.limit * distance)), distance

    def objective(self, pairs: Array) -> Array:
        excess, distance = self._excess(pairs)
        if not self.stretched:
            return excess
        with np.errstate(all="ignore"):
            long = (distance > _SHORTEST * self.width) | (excess > self.subject.noise)
            return or_infinity(np.where(long, excess / distance * self.width, -np.inf))

    def counterexample(self, start: Array = None) -> Failure | None:
        starts = self._worst_on_lines() if start is None else start[:, None]
        worst = climb(self.pairs, self.objective, starts, self.threshold)
        if self.passes(worst.value, self.threshold):
            return None
        return self.subject.failure(self.ends(worst.point), self.miss(*worst))

    def miss(self, pair: Array, excess: float) -> float | None:
        return excess

    def proofs(self) -> Iterator[SearchResult]:
        methods = [self.bound_by_slope, self.bound_by_dips, self.bound_by_pairs]
        if self.threshold > self.subject.noise:  # a tolerance is there for dips
            methods.append(methods.pop(0))
        return (method(self.threshold) for method in methods)

    def _worst_on_lines(self) -> Array:
        """Walks lines through the starting points, and gives the worst pairs on each."""
        space, starts = self.subject.space, self.subject.starts
        steps = int(np.clip(starts.shape[1] ** (1 / max(len(space.free), 1)), 16, 2048))
        line = np.unique([*self._cuts, *np.linspace(self._cuts[0], self._cuts[-1], steps + 1)])
        bases = starts.copy()
        bases[self.axis] = line[0]
        distinct = np.sort(np.unique(bases, axis=1, return_index=True)[1])
        bases = bases[:, distinct[: max(1, (starts.shape[1] + _LINE_POINTS) // len(line))]]
        points = np.repeat(bases, len(line), axis=1)
        points[self.axis] = np.tile(line, bases.shape[1])
        values = self.subject.values(points).reshape(-1, len(line))
        heights = self.sign * (values - self.limit * line)
        # Measured from the lowest value so far, or many small steps would each be forgiven.
        end = or_infinity(heights - np.fmin.accumulate(heights, axis=1)).argmax(1)
        start = np.where(np.arange(len(line)) <= end[:, None], heights, np.inf).argmin(1)
        pairs = [self.paired(bases, line[start], line[end])]
        if len(line) > 1:
            with np.errstate(all="ignore"):
                steepest = (np.diff(heights) / np.diff(line)).argmax(1)
            pairs.append(self.paired(bases, line[steepest], line[steepest + 1]))
        return np.hstack(pairs)

    def _steepest(self, encloser: Encloser, boxes: Boxes) -> Array:
        """A bound on the objective for each unit of distance."""
        found = encloser.enclose(boxes, [self.along])
        excess = found.slopes[self.along].excess(self.sign, self.limit)
        return np.where(found.value.undefined, np.inf, excess if self.width else -np.inf)

    def bound_by_slope(self, threshold: float) -> SearchResult:
        """Bounds the slope, stretched over the whole interval. No pair can change by more."""
        encloser = self.subject.encloser()

        def bound(boxes: Boxes) -> Estimate:
            return Estimate(boxes, self._steepest(encloser, boxes) * (self.width or 1.0))

        def probe(boxes: Boxes) -> tuple[Array, Array]:
            pairs = self.paired(boxes.centres, boxes.low[self.axis], boxes.high[self.axis])
            if self.stretched:
                return pairs, self.objective(pairs)
            excess, distance = self._excess(pairs)
            real = excess > min(self.subject.noise, threshold)
            return pairs, or_infinity(np.where(real, excess / distance * self.width, -np.inf))

        space, budget, axis, axes = self.subject.space, encloser.budget, self.axis, self._partners
        return maximize(space, bound, probe, threshold, budget, connected=[axis], preferred=axes)

    @cached_property
    def _partners(self) -> list[int]:
        """The axes that share a rule with the input. Among votes, only they decide a trend."""
        system, index = self.subject.system, self.subject.space.index
        shared = {self.along}
        for rule in system.rules:
            named = {each.variable for each in rule.propositions()}
            read = named.union(*(system.chains.behind.get(name, ()) for name in named))
            shared |= read if self.along in read else set()
        return [index[name] for name in shared if name in index]

    def bound_by_dips(self, threshold: float) -> SearchResult:
        """Adds up, along the input, the worst slope that any box has there.

        Unlike pairs, it needs no narrow bounds on values, which many inputs put out of reach.
        """
        encloser, space, axis = self.subject.encloser(_SIDE_SHARE), self.subject.space, self.axis
        found = SearchResult(np.inf)
        # Boxes with a slope this gentle are dropped. Together, they add no more than the worst.
        dropped, gentle = min(self.subject.noise, threshold) / 2, 0.0
        boxes = space.cells or space.whole
        with suppress(OutOfBudget), np.errstate(all="ignore"):
            while found.upper > threshold:
                slopes = self._steepest(encloser, boxes)
                steep = slopes * self.width > dropped
                gentle = max(gentle, slopes[~steep].max(initial=0.0) * self.width)
                boxes, slopes = boxes[steep], slopes[steep]
                upper = gentle + _area_under(boxes.low[axis], boxes.high[axis], slopes)
                found = SearchResult(upper, open_box=boxes[np.argsort(slopes)[-1:]])
                if not len(boxes) or not (shares := boxes.shares([axis])).any(0).all():
                    break
                weighted = shares * search.emphasis(space, self._partners)
                boxes = boxes.halves(weighted.argmax(0), [axis])
        return found

    def bound_by_pairs(self, threshold: float, whole: bool = False) -> SearchResult:
        """Bounds the change itself, which allows for steps. `whole` pairs only the ends."""
        encloser, space = self.subject.encloser(_SIDE_SHARE), self.subject.space
        axis, pairs = self.axis, self.pairs
        if whole:
            axes = [*pairs.dimensions[:-1], Dimension("", self._cuts[-1:])]
            axes[axis] = Dimension(self.along, self._cuts[:1])
            pairs = SearchSpace(tuple(axes))

        def bound(boxes: Boxes) -> Estimate:
            first = Boxes(space, boxes.low[:-1], boxes.high[:-1])
            start, end = boxes.low[axis], np.maximum(boxes.high[-1], boxes.low[axis])
            both = Boxes.joined([first, first.with_side(axis, boxes.low[-1], boxes.high[-1])])
            found = encloser.enclose(both).value
            low, high = found.low.reshape(2, -1), found.high.reshape(2, -1)
            upper = high[1] - low[0] if self.sign > 0 else high[0] - low[1]
            upper[start == end] = 0.0
            if len(near := np.flatnonzero(upper > threshold)):
                between = first.with_side(axis, start, end)[near]
                steepest = np.maximum(self._steepest(encloser, between), 0.0)
                upper[near] = np.fmin(upper[near], steepest * (end - start)[near])
            return Estimate(boxes, np.where(found.undefined.reshape(2, -1).any(0), np.inf, upper))

        return maximize(pairs, bound, probing(self.objective), threshold, encloser.budget)


def _area_under(starts: Array, ends: Array, heights: Array) -> float:
    """Of the union of rectangles that stand on one line."""
    edges = np.unique([starts, ends])
    first, last = np.searchsorted(edges, starts), np.searchsorted(edges, ends)
    spans, span = np.unique(first * len(edges) + last, return_inverse=True)
    highest, outline = np.zeros(len(spans)), np.zeros(len(edges))
    np.maximum.at(highest, span, heights)
    for key, height in zip(spans, highest, strict=True):
        part = slice(*divmod(key, len(edges)))
        outline[part] = np.maximum(outline[part], height)
    return float((outline[:-1] * np.diff(edges)).sum())


def judge_trend(subject: Subject) -> Failure | Doubt | None:
    claim = subject.expectation
    sign = -1.0 if claim.relation is Relation.RISES else 1.0
    wrong_way = _Trend(subject, *subject.thresholds(claim.tolerance, subject.size), sign)
    if failure := wrong_way.counterexample():
        return failure
    flat = _judge_flat(replace(wrong_way, sign=-sign))
    return flat if isinstance(flat, Failure) else prove(subject, [wrong_way]) or flat


def _judge_flat(gain: _Trend) -> Failure | Doubt | None:
    """On some line, a trend has to end beyond where it starts."""
    subject, noise = gain.subject, gain.subject.noise
    whole = subject.space.whole.side(gain.along)

    def across(points: Array) -> Array:
        return gain.paired(points, whole.low, whole.high)

    best = climb(subject.space, lambda x: gain.objective(across(x)), subject.starts, noise)
    if best.value > noise:
        return None
    if gain.bound_by_slope(noise).upper > noise:
        proof = gain.bound_by_pairs(noise, whole=True)
        if proof.best.value > noise:
            return None
        if proof.upper > noise:
            return subject.doubt("it may be flat", None)
    return subject.failure(gain.ends(across(best.point[:, None])[:, 0]), None, flat=True)


def allows_no_slope(subject: Subject) -> bool:
    """Whether a slope of 0 meets it."""
    miss = max(-sign * limit for sign, limit in sides(subject))
    tolerance = subject.expectation.tolerance or 0.0
    return miss < tolerance if subject.expectation.relation in STRICT else miss <= tolerance


class _Slope(_Trend):
    def miss(self, pair: Array, excess: float) -> float | None:
        distance = self.width if self.stretched else abs(pair[-1] - pair[self.axis])
        tolerance = self.subject.expectation.tolerance or 0.0
        return max(excess / distance + tolerance, 0.0) if distance else None

    def proofs(self) -> Iterator[SearchResult]:
        yield self.bound_by_slope(self.threshold * self.provable)


def judge_slope(subject: Subject) -> Failure | Doubt | None:
    claim, along = subject.expectation, str(subject.expectation.along)
    cuts = subject.space.dimensions[subject.space.index[along]].cuts
    if not (width := cuts[-1] - cuts[0]):
        return subject.doubt(f"{along} does not vary, so there is no slope", None)
    low, high = subject.system.variables[along].bounds
    threshold, free = subject.thresholds(None, subject.size)
    provable = min(1.0, width / (_SHORT_INTERVAL * (high - low)))
    if strict := claim.relation in STRICT and not subject.error:
        threshold, free, provable = -subject.noise, math.inf, 1.0
    widened = [(sign, limit + sign * (claim.tolerance or 0.0)) for sign, limit in sides(subject)]
    obligations = [_Slope(subject, threshold, free, *x, width, provable, strict) for x in widened]
    return refute(obligations) or prove(subject, obligations)
