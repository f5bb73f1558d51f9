"""One output on boxes of what it reads: its rules and its defuzzifier."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache, partial, reduce
from operator import or_
from typing import Any

import numpy as np

from fuzzylang import model as m
from fuzzylang.analysis.bounds import averages, maxima
from fuzzylang.analysis.bounds.aggregates import Aggregate
from fuzzylang.analysis.bounds.averages import LEAST_SURE_WEIGHT, NEGLIGIBLE_JUMP, ValueBounds
from fuzzylang.analysis.bounds.degrees import LevelBounds, SignalKey, VoteArrays
from fuzzylang.analysis.boxes import corners
from fuzzylang.analysis.cells.budget import Budget
from fuzzylang.semantics import DOUBLE, MAXIMA, STRICT_T_NORMS, Result
from fuzzylang.semantics.intervals import INTERVALS, NO_SLOPE, UNBOUNDED, Array, Intervals, Truth
from fuzzylang.semantics.slopes import SLOPES, UNIT_SLOPE, Dual

_MOST_PIECES = 8
_aggregate = lru_cache(maxsize=64)(Aggregate)  # stages and versions often have the same terms


@dataclass(frozen=True)
class Enclosure:
    """A number on boxes, with its slope along each thing that it depends on.

    A slope contains every difference quotient, so it is infinite across a step. A result `jumps`
    wherever it may lack a value. For an index, `labels` marks as (label, box) what it may be.
    """

    value: Intervals
    jumps: Array = np.False_
    slopes: Mapping[Any, Intervals] = field(default_factory=dict)
    labels: Array = None

    def along(self, key: SignalKey | None) -> Dual:
        return Dual(self.value, self.slopes.get(key or "", NO_SLOPE), self.jumps)

    def jumping(self, where: Array, constant: Array = np.False_) -> "Enclosure":
        """With more boxes in which it may jump. Where it is `constant`, it has no slope or jump."""
        if not np.any(where | constant):
            return self
        slopes = {key: x.hull(UNBOUNDED, where) for key, x in self.slopes.items()}
        slopes = {key: x.replaced(constant, 0.0) for key, x in slopes.items()}
        return replace(self, jumps=(self.jumps | where) & ~constant, slopes=slopes)

    def or_else(self, test: Truth, constant: float) -> "Enclosure":
        """The constant where the test holds. In a box where that is open, it may jump."""
        if not np.any(test.maybe):
            return self
        value, labels = INTERVALS.where(test, constant, self.value), self.labels
        if labels is not None:
            is_constant = np.arange(len(labels))[:, None] == constant
            labels = (labels & ~test.surely) | (is_constant & test.maybe)
        return replace(self.jumping(test.maybe, test.surely), value=value, labels=labels)

    def filled(self, constant: float) -> "Enclosure":
        """With the values that there are, or else the constant, and no mark that any is missing."""
        x = Intervals(self.value.low, self.value.high)
        return replace(self, value=x.replaced(x.low > x.high, constant))

    def clipped(self, low: float, high: float) -> "Enclosure":
        found = SLOPES.clip(Dual(self.value, UNIT_SLOPE), low, high)
        slopes = {key: slope * found.slope for key, slope in self.slopes.items()}
        return replace(self, value=found.value, slopes=slopes)

    def settled(self) -> "Enclosure":
        """A constant has no slope and no jump, whatever made it. Without a value, none is known."""
        x = self.value
        return self.jumping(x.undefined, (x.low == x.high) & ~x.undefined)


class StageBounds:
    def __init__(self, system: m.System, output: m.Output, earlier: Mapping[str, float]) -> None:
        """`earlier` has the largest jump that rounding makes in each stage before this one."""
        self.system, self.output, self.votes = system, output, VoteArrays(system, output, earlier)
        self._defuzzify = _defuzzifier(output, self.votes) if self.votes.sets else _never_fired
        tie = DOUBLE.sum_tie if self.votes.inference.aggregation is m.Norm.SUM else 0.0
        self.rounding_jump = float(self.votes.rounding_jumps.max()) + tie
        """The largest in the activations that it passes on. A sum near 1 is passed on as 1."""
        formulas = {each.key for term in output.terms for each in term.references()}
        self.sources: list[SignalKey] = sorted(formulas.union(*self.votes.reads), key=str)
        by_value = system.chains.by_value
        self._corners = {
            name: np.unique([x for term in by_value[name].terms for x in corners(term)])
            for name in self.sources
            if isinstance(name, str) and name in system.chains.chained
        }

    @cached_property
    def elements_a_box(self) -> int:
        """Most rules of a large rule base are 0 in a small box, unless their terms have tails."""
        votes = self.votes
        tails = any(votes.term(each).shape.has_tail for each in votes.memberships)
        rules = len(votes.cfs) // (1 if tails else 8)
        if self.system.kind(self.output) is m.OutputKind.MAMDANI:
            merged = votes.inference.aggregation is m.Norm.MAX
            rules += 100 + 20 * (len(votes.sets) if merged else rules)
        return 16 + rules + len(votes.clauses)

    def enclose(
        self, read: Mapping[SignalKey, Enclosure], count: int, budget: Budget, scored: bool
    ) -> tuple[Result, Mapping[str, Enclosure], list[Enclosure]]:
        """Its result on so many boxes, the levels that later rules read, and scores if `scored`.

        Slopes are along what those of the sources are along.
        """
        sources, owners = self._pieces({key: each.value for key, each in read.items()}, count)
        firing = LevelBounds(self.votes, sources, len(owners), budget)
        along = [key for key, signal in read.items() if signal.slopes]
        value, fired = self._value(firing, along)
        if len(owners) > count:  # a piece in which no rule fires adds no value to its box
            nothing = Intervals(np.float64(np.inf), np.float64(-np.inf))
            value = replace(value, value=value.value.replaced(~fired.maybe, nothing))
        starts = np.searchsorted(owners, np.arange(count))

        def joined(x: Array, by: np.ufunc = np.logical_or) -> Array:
            pieces = np.broadcast_to(x, (*np.shape(x)[:-1], len(owners)))
            return by.reduceat(pieces, starts, axis=-1)

        def hull(x: Intervals) -> Intervals:
            return Intervals(joined(x.low, np.minimum), joined(x.high, np.maximum))

        def whole(local: Enclosure) -> Enclosure:
            """Joins the pieces of each box. The chain rule leads from the sources to the inputs."""
            slopes: dict[SignalKey, Intervals] = {}
            for key in along:
                by_source = hull(local.slopes[key])
                for name, slope in read[key].slopes.items():
                    slopes[name] = slopes.get(name, NO_SLOPE) + by_source * slope
            jumps = reduce(or_, (source.jumps for source in read.values()), joined(local.jumps))
            value = hull(local.value).lacking(joined(local.value.undefined))
            labels = None if local.labels is None else joined(local.labels)
            return Enclosure(value, jumps, slopes, labels)

        fired = Truth(joined(fired.surely, np.logical_and), joined(fired.maybe))
        passes_levels = self.output.name in self.system.chains.by_activation
        terms = self.output.term_index if passes_levels or scored else ()
        levels = {term: self._level(firing, term, along) for term in terms}
        scores = self._scores(firing, list(levels.values())) if scored else ()
        passed = {term: whole(level) for term, level in levels.items() if passes_levels}
        return Result(whole(value), fired), passed, list(map(whole, scores))

    def _pieces(
        self, sources: Mapping[SignalKey, Intervals], count: int
    ) -> tuple[Mapping[SignalKey, Intervals], Array]:
        """The sources on pieces of the boxes, and the box that each piece is of.

        An earlier stage's value may lie across a corner however small the box is. Then each side
        is taken by itself.
        """
        owners: Array = np.arange(count)
        for name, places in self._corners.items():
            x = sources[name]
            first: Array = np.searchsorted(places, x.low, "right")
            across = np.searchsorted(places, x.high) - first == 1
            if across.any() and len(owners) < count * _MOST_PIECES:
                pieces = np.repeat(np.arange(len(owners)), 1 + across)
                owners, sources = owners[pieces], {key: y[pieces] for key, y in sources.items()}
                lower, x = np.flatnonzero(np.diff(pieces) == 0), sources[name]
                x.high[lower] = x.low[lower + 1] = places[first[across]]
        return sources, owners

    def _value(self, firing: LevelBounds, along: Collection[SignalKey]) -> tuple[Enclosure, Truth]:
        output, inference = self.output, self.votes.inference
        firing.spend(4 + 2 * len(along), firing.count)
        found = self._defuzzify(firing)
        value, fired = found.value, found.fired
        value = Intervals(value.low, value.high, ~SLOPES.is_finite(value).surely)
        signal = Enclosure(value, found.jumps, {key: found.slope(key) for key in along})
        if output.nominal:
            winners = np.broadcast_to(found.winners, (len(output.terms), firing.count))
            return replace(signal, labels=winners).settled(), fired
        # An average magnifies a jump as much as its weights are faint.
        weight = 1.0 if inference.defuzzifier.sums else firing.floor
        signal = signal.jumping(firing.rounding_jump > NEGLIGIBLE_JUMP * weight)
        low, high = output.bounds
        keeps_zero = low <= 0 <= high or inference.overshoot is not m.Overshoot.CLAMP
        if inference.defuzzifier.sums and output.default == 0 and keeps_zero:
            # The sum fades into this default, so it is no jump when the last rule stops firing.
            fades = (value.low <= LEAST_SURE_WEIGHT) & (value.high >= -LEAST_SURE_WEIGHT)
            fired = Truth(fired.surely | (fired.maybe & fades), fired.maybe)
        return signal.settled(), fired

    def _level(self, firing: LevelBounds, term: str, along: Collection[SignalKey]) -> Enclosure:
        merge, sets = self.votes.inference.aggregation, self.votes.sets
        plain = [k for k, x in enumerate(sets) if x.label == term and not (x.negated or x.hedges)]
        firing.spend((1 + len(along)) * 2, firing.count)
        entries = np.isin(firing.targets(merge), plain) & (firing.levels(merge).value.high > 0)

        def level(key: SignalKey | None) -> Dual:
            return firing.levels(merge, key).map(lambda x: np.where(entries, x, 0).sum(1, x.dtype))

        return Enclosure(level(None).value, level(None).jumps, {k: level(k).slope for k in along})

    def _scores(self, firing: LevelBounds, levels: Sequence[Enclosure]) -> Iterator[Enclosure]:
        def stacked(key: SignalKey | None) -> Dual:
            columns = ((np.s_[:, k], level.along(key)) for k, level in enumerate(levels))
            return Dual.assembled((firing.count, len(levels)), columns)

        along, odds = levels[0].slopes, self.votes.inference.odds
        firing.spend((2 + len(along)) * len(levels), firing.count * len(levels))
        plain, sloped = stacked(None), {key: stacked(key) for key in along}
        scores = maxima.score_bounds(plain.value, odds)
        abrupt = firing.rounding_jump > NEGLIGIBLE_JUMP * (1.0 if odds else firing.floor)
        for label in range(len(levels)):
            slopes = {key: maxima.score_slope(scores, x, odds, label) for key, x in sloped.items()}
            yield Enclosure(scores[:, label], plain.jumps.any(1), slopes).jumping(abrupt)


def _never_fired(firing: LevelBounds) -> ValueBounds:
    never = np.zeros(firing.count, bool)
    return ValueBounds(Intervals.of(never), Truth(never, never), never, lambda _: NO_SLOPE, never)


def _defuzzifier(output: m.Output, votes: VoteArrays) -> Callable[[LevelBounds], ValueBounds]:
    """The tightest way to bound the value, given the output's terms and operators."""
    sets, inference = votes.sets, votes.inference
    implication, aggregation = inference.implication, inference.aggregation
    match votes.system.kind(output):
        case m.OutputKind.LABEL:
            return partial(maxima.winning_label, output)
        case m.OutputKind.WEIGHTED:
            return averages.Average(votes, averages.Formulas(sets))
        case m.OutputKind.TSUKAMOTO:
            return averages.Average(votes, averages.Inverses(sets, m.FuzzySet.inverse))
        case m.OutputKind.STRONGEST:
            return partial(maxima.strongest, averages.Formulas(sets), None)
    method = inference.defuzzifier
    if (method, implication, aggregation) == (m.Defuzzifier.CENTROID, m.Norm.PRODUCT, m.Norm.SUM):
        return averages.Average(votes, averages.Formulas(sets), [each.mass.area for each in sets])
    simple = aggregation is m.Norm.MAX and implication in (m.Norm.MIN, *STRICT_T_NORMS)
    if method in MAXIMA and simple and all(each.has_one_top for each in sets):
        heights = np.array([each.top for each in sets])
        return partial(maxima.strongest, maxima.top_places(output, votes), heights)
    return _aggregate(tuple(sets), inference)
