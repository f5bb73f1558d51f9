"""Kernels that need no integration: for the corners of a polygon, and for the tops of the terms."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import accumulate

from fuzzylang.compiler.lowering.builder import Body, scaled
from fuzzylang.compiler.plan.kernels import Maxima, Polygon
from fuzzylang.compiler.plan.operations import Array, Expr, Var, negation
from fuzzylang.model import Defuzzifier, Norm
from fuzzylang.semantics import Value


def polygon(body: Body, kernel: Polygon, given: Array, found: Array) -> str:
    slabs = Slabs(body, kernel, given)
    body.put(found[0], math.nan)
    (_centroid if kernel.defuzzifier is Defuzzifier.CENTROID else _bisector)(body, slabs, found)
    return f"The {kernel.defuzzifier} under {kernel.implication} and {kernel.aggregation}."


def _centroid(body: Body, slabs: "Slabs", found: Array) -> None:
    area, moment = body.let("twice_area", 0.0), body.let("twice_moment", 0.0)
    with body.loop("slab", slabs.count) as slab, slabs.trapezoids(slab) as (start, width, y0, y1):
        sides = body.let("sides", y0 + y1)
        leaning = width * (sides + y1) * (1 / 3)
        body.add({area: width * sides, moment: width * (start * sides + leaning)})
    with body.when(area > body.precision.least_area):
        body.put(found[0], slabs.low + slabs.span * (moment / area))


def _bisector(body: Body, slabs: "Slabs", found: Array) -> None:
    p, tie = body.p, body.precision.tie
    up_to, area = Array("up_to", slabs.count + 1), body.let("area", 0.0)
    body.put(up_to[0], 0.0)
    with body.loop("slab", slabs.count) as slab:
        slabs.add_area(slab, area)
        body.put(up_to[slab + 1], area)

    half = body.let("half", area * 0.5)
    with body.when(half > body.precision.least_area):
        body.comment("The first and the last slab that can have half of the area to their left")
        least, most = body.let("least", half * (1 - tie)), body.let("most", half * (1 + tie))
        first, last = body.let("first", 0), body.let("last", 0)
        # These loops have no early exit, since SQL unrolls them.
        with body.loop("slab", slabs.count, start=1) as slab, body.when(up_to[slab] <= most):
            body.replace(first, up_to[slab] < least, slab)
            body.let(last, slab)
        place = body.let("place", slabs.start(first) + slabs.width(first))
        body.comment("Where half of the area ends with a slab, any place up to the next would do")
        body.replace(place, last > first, (place + slabs.start(last)) * 0.5)
        with body.otherwise():
            left_over = body.let("left_over", half - up_to[first])
            with slabs.trapezoids(first) as (start, width, y0, y1):
                own = body.let("own", width * (y0 + y1) * 0.5)
                with body.when((left_over > 0.0) & (left_over <= own)):
                    share = body.let("share", left_over / own)
                    tilt = body.let("tilt", y0 / (y0 + y1))
                    root = p.sqrt(p.maximum(tilt * tilt + share * (1.0 - 2.0 * tilt), 0.0))
                    body.let(place, start + width * share / (tilt + root))
                body.let(left_over, left_over - own)
        body.put(found[0], slabs.low + slabs.span * place)


class Slabs:
    """Writes the steps that go through one slab. Places are shares of the span."""

    def __init__(self, body: Body, kernel: Polygon, levels: Array) -> None:
        self.body, self.levels, self.count = body, levels, len(kernel.slabs)
        self.clipped, self.summed = kernel.implication is Norm.MIN, kernel.aggregation is Norm.SUM
        self.low = low = kernel.slabs[0][0]
        self.span = span = kernel.slabs[-1][1] - low
        places = [x for x0, x1, _ in kernel.slabs for x in ((x0 - low) / span, (x1 - x0) / span)]
        about = "Slabs in which each term is one line: start and width, as shares of the span."
        self._places = body.constants("slabs", places, about, per_line=2)
        sizes = [len(lines) for _, _, lines in kernel.slabs]
        self._firsts = body.constants("firsts", [0, *accumulate(sizes)], "Each slab's first line.")
        lines = [line for _, _, lines in kernel.slabs for line in lines]
        self._terms = body.constants("terms", [line[0] for line in lines], "Each line's term.")
        heights = [height for line in lines for height in line[1:]]
        about = "Its heights at the two ends of its slab."
        self._heights = body.constants("sides", heights, about, per_line=2)
        self._depth = max(sizes)

    def start(self, slab: Expr) -> Expr:
        return self._places[2 * slab]

    def width(self, slab: Expr) -> Expr:
        return self._places[2 * slab + 1]

    @contextmanager
    def _lines(self, slab: Expr) -> Iterator[tuple[Var, Var, Var, Var]]:
        """Steps for each line that shows: with its level, the highest level before it if the terms
        are clipped, and its heights at the two ends."""
        body = self.body
        reached, end = body.let("reached", 0.0), body.let("end_line", self._firsts[slab + 1])
        with body.loop("line", end, start=self._firsts[slab]) as line:
            level = body.let("level", self.levels[self._terms[line]])
            if self.clipped:
                body.comment("Lines come from the highest down, and show only if clipped higher")
            with body.when(level > reached):
                before = body.let("before", self._heights[2 * line])
                yield level, reached, before, body.let("after", self._heights[2 * line + 1])
                if self.clipped:
                    body.let(reached, level)

    def add_area(self, slab: Expr, area: Var) -> None:
        body, p = self.body, self.body.p
        if not self.clipped:
            with self.trapezoids(slab) as (_, width, y0, y1):
                body.add({area: width * (y0 + y1) * 0.5})
            return
        # Each line adds the layer between its own level and the highest level before it.
        with self._lines(slab) as (level, reached, before, after):
            low = body.let("low", p.minimum(before, after))
            high = body.let("high", p.maximum(before, after))
            bottom = body.let("bottom", p.minimum(reached, high))
            top = body.let("top", p.minimum(level, high))
            mean = body.let("mean", top - bottom)
            with body.when(top > low):
                under = body.let("under", p.maximum(bottom - low, 0.0))
                over = body.let("over", top - low)
                body.let(mean, mean - (over - under) * ((over + under) / (2.0 * (high - low))))
            body.add({area: mean * self.width(slab)})

    @contextmanager
    def trapezoids(self, slab: Expr) -> Iterator[tuple[Var, Var, Var, Var]]:
        """Steps for each trapezoid under the aggregated set, from left to right: with its start,
        its width, and its heights at the two ends."""
        body, p, depth = self.body, self.body.p, self._depth
        clips, bases, rises = Array("clips", depth), Array("bases", depth), Array("rises", depth)
        shown = body.let("shown", 0)
        with self._lines(slab) as (level, _, before, after):
            scale = 1.0 if self.clipped else level
            body.put(clips[shown], level)
            body.put(bases[shown], scale * before)
            body.put(rises[shown], (after - before) * scale)
            body.add({shown: 1})

        with body.when(shown > 0):
            corners, count = self._corners(shown, clips, bases, rises)
            t0, y0 = body.let("t0", 0.0), body.let("y0", 0.0)
            left, across = body.let("left", self.start(slab)), body.let("across", self.width(slab))
            with body.loop("corner", count) as corner:
                t1, y1 = body.let("t1", corners[corner]), body.let("y1", 0.0)
                with body.loop("k", shown) as k:
                    height = bases[k] + rises[k] * t1
                    if self.clipped:
                        # A corner at the foot of a line that is clipped very low can round onto it.
                        height += scaled(2 * body.precision.epsilon, 2.0 * bases[k] + rises[k])
                        height = p.minimum(body.let("unclipped", height), clips[k])
                    height = body.let("height", height)
                    body.let(y1, y1 + height if self.summed else p.maximum(y1, height))
                with body.when(corner > 0):
                    start = body.let("start", left + across * t0)
                    yield start, body.let("width", across * (t1 - t0)), y0, y1
                body.let(t0, t1)
                body.let(y0, y1)

    def _corners(self, shown: Var, clips: Array, bases: Array, rises: Array) -> tuple[Array, Var]:
        """How far through the slab the set has corners, in order, and how many it has."""
        body, depth = self.body, self._depth
        crossings = depth * (depth + 1 if self.clipped else depth - 1) // 2
        corners = Array("corners", 2 if self.summed else 2 + crossings)
        body.put(corners[0], 0.0)
        count = body.let("count", 1)
        if corners.size > 2:
            # A clipped line meets its own level and those before it; a scaled one meets the others.
            with body.loop("k", shown) as k, body.loop("j", k + 1 if self.clipped else k) as j:
                rise = body.let("rise", rises[k] if self.clipped else rises[k] - rises[j])
                apart = body.let("apart", (clips[j] if self.clipped else bases[j]) - bases[k])
                with body.when(body.p.abs(apart) < body.p.abs(rise)):
                    cut = body.let("cut", apart / rise)
                    with body.when((cut > 0.0) & (cut < 1.0)):
                        body.insert(count, {corners: cut})
        body.put(corners[count], 1.0)
        body.add({count: 1})
        return corners, count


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

    def chosen(self) -> Value:
        """It counts only if a top was `seen`."""
        p, least = self.body.p, self.kernel.least
        match self.kernel.defuzzifier:
            case Defuzzifier.SMALLEST_OF_MAXIMUM:
                return self.first
            case Defuzzifier.LARGEST_OF_MAXIMUM:
                return self.last
            case Defuzzifier.SMALLEST_MAGNITUDE_OF_MAXIMUM:
                return self.nearest
            case Defuzzifier.LARGEST_MAGNITUDE_OF_MAXIMUM:
                lowest = self.body.let("leftmost", self._in_bounds(self.first))
                highest = self.body.let("rightmost", self._in_bounds(self.last))
                return p.where(highest > least - lowest, highest, lowest)
        self.body.comment("Plateaus count by their length, or else each peak once")
        of_peaks = (self.middles + self._latest_middle()) / (self.peaks + 1.0)
        return self.first + p.where(self.length > least, self.centre, of_peaks)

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
