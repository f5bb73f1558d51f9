"""The kernel that picks one of the places where an aggregated set is highest."""

import math

from fuzzylang.compiler.lowering.builder import Body
from fuzzylang.compiler.plan.kernels import Maxima
from fuzzylang.compiler.plan.operations import Array, Expr, Var, negation
from fuzzylang.model import Defuzzifier


class TopChoice:
    """Writes the steps that choose among intervals, which are added from left to right.

    Pruning leaves only the steps that the defuzzifier needs.
    """

    def __init__(self, body: Body, kernel: Maxima) -> None:
        self.body, self.kernel = body, kernel
        self.seen = body.let("seen", False)
        # The ends of all the tops, and the start of the last one that stands apart.
        self.first, self.last, self.latest = Var("first_top"), Var("last_top"), Var("latest_top")
        # The count of the earlier tops that stand apart, and the sum of their middles.
        self.peaks, self.middles = Var("peaks"), Var("middles")
        # The length of all tops, and their centre. It and the middles are measured from `first`.
        self.length, self.centre = Var("length"), Var("centre")
        self.nearest = Var("nearest")
        body.clear([self.first, self.last, self.latest, self.peaks, self.middles])
        body.clear([self.length, self.centre, self.nearest])

    def add(self, left: Var, right: Var) -> None:
        body, p, least = self.body, self.body.p, self.kernel.least
        own = body.let("own_nearest", self._in_bounds(p.maximum(left, p.minimum(right, 0.0))))
        # On a tie, the negative one came first and stays.
        nearer = p.where(own > 0.0, own + least, -own) < p.abs(self.nearest)
        body.replace(self.nearest, negation(self.seen) | nearer, own)
        with body.when(negation(self.seen)):
            body.clear([self.first, self.last, self.latest], left)
            body.let(self.seen, True)
        with body.when(left > self.last + least):
            body.add({self.peaks: 1.0, self.middles: self._latest_middle()})
            body.let(self.latest, left)
        with body.when((right > self.last) & (right > left)):
            # A running mean, since a product of two lengths could underflow.
            added = body.let("added", right - p.maximum(left, self.last))
            body.add({self.length: added})
            offset = right - self.first - added / 2.0 - self.centre
            body.let(self.centre, self.centre + offset * (added / self.length))
        body.let(self.last, p.maximum(self.last, right))

    def chosen(self) -> Expr:
        """It counts only if a top was `seen`."""
        p, least = self.body.p, self.kernel.least
        value: Expr
        match self.kernel.defuzzifier:
            case Defuzzifier.SMALLEST_OF_MAXIMUM:
                value = self.first
            case Defuzzifier.LARGEST_OF_MAXIMUM:
                value = self.last
            case Defuzzifier.SMALLEST_MAGNITUDE_OF_MAXIMUM:
                value = self.nearest
            case Defuzzifier.LARGEST_MAGNITUDE_OF_MAXIMUM:
                lowest = self.body.let("leftmost", self._in_bounds(self.first))
                highest = self.body.let("rightmost", self._in_bounds(self.last))
                value = p.where(highest > least - lowest, highest, lowest)
            case _:
                self.body.comment("Plateaus count by their length, or else each peak once")
                of_peaks = (self.middles + self._latest_middle()) / (self.peaks + 1.0)
                value = self.first + p.where(self.length > least, self.centre, of_peaks)
        return value

    def _latest_middle(self) -> Expr:
        return (self.latest - self.first + (self.last - self.first)) / 2.0

    def _in_bounds(self, place: Expr) -> Expr:
        low, high = self.kernel.bounds
        return self.body.p.clip(place, low, high) if math.isfinite(high) else place


def maxima(body: Body, kernel: Maxima, given: Array, found: Array) -> str:
    p, count = body.p, given.size // 3
    highest = body.let("highest", 0.0)
    with body.loop("k", count) as k:
        body.let(highest, p.maximum(highest, given[3 * k]))

    body.comment("The highest tops, from left to right", heading=True)
    lefts, rights, tied = Array("lefts", count), Array("rights", count), body.let("tied", 0)
    defined = body.let("defined", highest > kernel.faintest)
    floor = body.let("floor_height", highest * (1 - body.precision.tie))
    with body.loop("k", count) as k, body.when(defined & (given[3 * k] >= floor)):
        left = body.let("left", given[3 * k + 1])
        body.let(defined, p.equal(left, left))
        with body.when(defined):
            body.insert(tied, {lefts: left, rights: given[3 * k + 2]})

    body.put(found[0], math.nan)
    with body.when(defined):
        tops = TopChoice(body, kernel)
        with body.loop("k", tied) as k:
            tops.add(body.let("left", lefts[k]), body.let("right", rights[k]))
        body.put(found[0], tops.chosen())
    return f"The {kernel.defuzzifier}, from the height and the two ends of each term's top."
