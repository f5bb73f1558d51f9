"""Whether rules reach their levels, on boxes of inputs. It loads NumPy, so import it late.

Regions cannot tell that under the norms whose zeros depend on the degrees.
"""

from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cache
from typing import NamedTuple

import numpy as np

from fuzzylang import model as m
from fuzzylang.analysis.bounds.degrees import Membership, SignalKey
from fuzzylang.analysis.boxes import Boxes, Dimension, SearchSpace, corners, cuts_of
from fuzzylang.analysis.cells.budget import Budget
from fuzzylang.analysis.cells.levels import Bounds, bounding
from fuzzylang.analysis.cells.local import LocalView, Point
from fuzzylang.analysis.cells.memberships import EVERYWHERE, Level
from fuzzylang.analysis.sampling import sample
from fuzzylang.analysis.search import Estimate, find_point, probing, rounded
from fuzzylang.semantics import DOUBLE, Range, after, roundest
from fuzzylang.semantics.arrays import ARRAYS
from fuzzylang.semantics.intervals import INTERVALS, Array, Intervals, Truth

_SETTLED_BY_SUMS = m.Norm.BOUNDED_DIFFERENCE, m.Norm.NILPOTENT_MIN, m.Norm.DRASTIC_PRODUCT
_STEPS_PER_PROPOSITION, _BOXES_PER_STEP = 150, 4
_STEPS_PER_TERM = 2_000
_SAMPLES = 512


class _PartBounds(NamedTuple):
    """For one `x is a` on some boxes: its truth, and the number that it reads, unless `missing`."""

    truth: Intervals
    number: Intervals
    missing: Array


_Read = dict[m.Is, _PartBounds]
_Values = Mapping[SignalKey, Intervals]
_Addends = list[tuple[m.Is, m.Term, bool]]
"""The memberships of the terms that some parts name or, given True, what they lack of 1."""


class Thresholds:
    """Rules, each with a level. Arrays are (rule, box) or (rule, point)."""

    def __init__(
        self, view: LocalView, inference: m.Inference, rules: list[m.Rule], levels: list[Level]
    ) -> None:
        self._view, self._inference, self._rules = view, inference, rules
        self._least = np.array([after(x.value) if x.strict else x.value for x in levels])[:, None]
        parts = [part for rule in self._rules for part in rule.propositions()]
        self._size = len(parts)
        self._sources = {part: self._view.input(part.variable, part.term) for part in parts}
        self._membership = cache(Membership)
        self._bounds = [
            rule.antecedent and bounding(rule.antecedent, self._inference, self._known, ARRAYS)
            for rule in self._rules
        ]

    def reached(
        self, values: _Values, absent: Mapping[str, Truth], count: int, budget: Budget
    ) -> Truth:
        """On so many boxes, given what the encloser's `Readings` have."""
        found = self._activations(self._read(values, absent, budget), count, budget)
        return Truth(found.low >= self._least, found.high >= self._least)

    def search(self, ranges: list[Range], wanted: bool, budget: Budget) -> Point | None:
        """An input at which all reach their levels or, unless that is `wanted`, none does.

        None proves that there is none. `ranges` are those of the inputs of the local view.
        """
        space = SearchSpace(tuple(map(self._dimension, self._view.inputs, ranges)))
        named = [set(rule.propositions()) for rule in self._rules]
        readers = {part: np.array([part in each for each in named]) for part in self._sources}

        def objective(points: Array) -> Array:
            return self._margins(self._at(space, points, budget), wanted).min(0)

        def bound(boxes: Boxes) -> Estimate:
            absent = {name: boxes.missing(name) for name in space.index}
            read = self._read(self._values(boxes), absent, budget)
            found = self._activations(read, len(boxes), budget)
            low, high = self._margins(found.low, wanted), self._margins(found.high, wanted)
            # Divide where the rule that is likeliest to rule the box out is least certain.
            leading = np.where(np.minimum(low, high) > 0, np.inf, low + high).argmin(0)
            spread = np.zeros(boxes.low.shape)
            for part, (truth, _, _) in read.items():
                side = spread[space.index[self._sources[part].name]]
                np.maximum(side, (truth.high - truth.low) * readers[part][leading], out=side)
            return Estimate(boxes, np.maximum(low, high).min(0), spread)

        points = sample(space, _SAMPLES)
        margins = objective(points)
        point = points[:, margins.argmax()]
        if margins.max() <= 0:
            point = find_point(space, bound, probing(objective), budget)
        if point is None:
            return None
        budget = Budget()  # shortening the point is no part of the search
        return space.point(rounded(space, objective, [point], loss=0.9).point)

    def _dimension(self, variable: m.Input, whole: Range) -> Dimension:
        if variable.nominal:
            found = Dimension.of_labels(variable.name, variable.labels)
            cuts = found.cuts[:1]
        else:
            found = Dimension.of_numbers(variable.name, whole, cuts_of(self._view.system, variable))
            cuts = (roundest(whole),)
        read = any(source is variable for source in self._sources.values())
        missing = bool(variable.range and variable.missing_term)
        return replace(found, missing=missing) if read else replace(found, cuts=cuts)

    def _values(self, boxes: Boxes) -> _Values:
        """What the rules see on boxes of the local view."""
        values = {}
        for part, source in self._sources.items():
            x = boxes.side(source.name)
            if source.nominal:
                index = source.term_index[part.term]
                possible = (x.low <= index) & (index <= x.high)
                x = Intervals((possible & (x.low == x.high)) * 1.0, possible * 1.0)
            values[self._view.key(source, part.term)] = x
        return values

    def _margins(self, activations: Array, wanted: bool) -> Array:
        """By how much, as a logarithm, each rule is on the wanted side of its level."""
        above = np.log(np.maximum(activations, DOUBLE.smallest)) - np.log(self._least)
        distance = np.maximum(abs(above), DOUBLE.epsilon)
        return np.where((activations >= self._least) == wanted, distance, -distance)

    def _at(self, space: SearchSpace, points: Array, budget: Budget) -> Array:
        @cache
        def degree(variable: str, term: str) -> Array:
            source = self._view.input(variable, term)
            k = space.index[source.name]
            found = source.membership(term, points[k], ARRAYS)
            return np.where(points[k] > space.last_values[k], source.term(term).missing, found)

        self._spend(points.shape[1], budget)
        found = np.empty((len(self._rules), points.shape[1]))
        with np.errstate(all="ignore"):
            for row, rule in zip(found, self._rules, strict=True):
                row[:] = rule.activation(degree, self._inference, ARRAYS)
        return found

    def _read(self, values: _Values, absent: Mapping[str, Truth], budget: Budget) -> _Read:
        budget.spend(_STEPS_PER_TERM * len(self._sources))
        read = {}
        for part, source in self._sources.items():
            truth = x = values[self._view.key(source, part.term)]
            term, missing = source.term(part.term), np.False_
            if not source.nominal:
                truth = self._membership(term).over(x.clip(*EVERYWHERE)).value
            if source.range and source.missing_term:
                truth = INTERVALS.where(absent[source.name], float(term.missing), truth)
                missing = absent[source.name].maybe
            read[part] = _PartBounds(truth, x, missing)
        return read

    def _activations(self, read: _Read, count: int, budget: Budget) -> Intervals:
        self._spend(2 * count, budget)
        low, high = np.ones((2, len(self._rules), count))
        for k, bounds in enumerate(self._bounds):
            if bounds:
                low[k], high[k] = bounds(read)
        cfs = np.array([rule.cf for rule in self._rules])[:, None]
        return Intervals(cfs * low, cfs * high)

    def _spend(self, count: int, budget: Budget) -> None:
        budget.spend(self._size * (_STEPS_PER_PROPOSITION + count // _BOXES_PER_STEP))

    def _known(self, condition: m.Condition) -> Callable[[_Read], Bounds] | None:
        if isinstance(condition, m.Is):
            return lambda read: (read[condition].truth.low, read[condition].truth.high)
        return self._with_sums(condition) if isinstance(condition, m.Group) else None

    def _with_sums(self, group: m.Group) -> Callable[[_Read], Bounds] | None:
        """Bounds that know where two straight terms of one input add up to 1, as neighbours do.

        Under the bounded, nilpotent and drastic norms, their `or` is then 1 and their `and` is 0.
        Bounds on each term alone never show that, however narrow the interval.
        """
        conjunction, inference = isinstance(group, m.And), self._inference
        norm = inference.conjunction if conjunction else inference.disjunction.dual
        by_input: dict[str, _Addends] = defaultdict(list)
        for operand in group.operands if norm in _SETTLED_BY_SUMS and not group.weighted else ():
            negated = isinstance(operand, m.Not)
            if isinstance(part := operand.children[0] if negated else operand, m.Is):
                source = self._sources[part]
                if isinstance((term := source.term(part.term)).definition, m.Polyline):
                    by_input[source.name].append((part, term, conjunction != negated))
        if not (sums := [addends for addends in by_input.values() if addends[1:]]):
            return None
        operands = [bounding(each, inference, self._known, ARRAYS) for each in group.operands]

        def bounds(read: _Read) -> Bounds:
            ends = zip(*[operand(read) for operand in operands], strict=True)
            found = np.array([group.combine(end, inference, ARRAYS) for end in ends])
            for addends in sums:
                found[:, _reach_one(addends, read)] = 0.0 if conjunction else 1.0
            return found[0], found[1]

        return bounds


def _reach_one(addends: _Addends, read: _Read) -> Array:
    """Marks the boxes in which, from each corner to the next, two of them add up to 1 or more."""
    parts, terms, mirrored = map(list, zip(*addends, strict=True))
    _, x, missing = read[parts[0]]
    places = sorted({*EVERYWHERE, *(place for term in terms for place in corners(term))})
    points = np.array(places)[:, None].clip(x.low, x.high).clip(*EVERYWHERE)
    degrees = np.array([term.membership(points, ARRAYS) for term in terms])
    degrees[mirrored] = 1 - degrees[mirrored]
    ends = degrees[:, :-1], degrees[:, 1:]
    highest_two = np.argsort(sum(ends), axis=0)[-2:]
    sums = [np.take_along_axis(end, highest_two, 0).sum(0) for end in ends]
    return np.all(np.minimum(*sums) >= 1 - DOUBLE.sum_tie / 2, axis=0) & ~missing
