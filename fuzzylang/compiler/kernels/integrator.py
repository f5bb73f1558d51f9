"""The kernel for any defuzzifier of any terms under any norms.

It walks the aggregated set from left to right in panels, each with its height at five evenly
spaced places, and halves those that are too rough. The halves that wait are on a fixed stack.
"""

import math
from collections.abc import Callable
from functools import reduce
from operator import mul

import numpy as np

from fuzzylang.compiler.kernels.cuts import INTERPOLATION, PROBE_PLACES, Floats, TermCurves
from fuzzylang.compiler.kernels.exact import TopChoice
from fuzzylang.compiler.lowering.builder import Body
from fuzzylang.compiler.lowering.memberships import assign_heights
from fuzzylang.compiler.plan.kernels import Integrator, Maxima
from fuzzylang.compiler.plan.operations import Array, Expr, Type, Var, negation
from fuzzylang.compiler.plan.steps import Procedure
from fuzzylang.model import Defuzzifier, Norm
from fuzzylang.semantics import SINGLE, Precision, Primitives, Test
from fuzzylang.semantics.arrays import ARRAYS

# A row that needs more is following rounding noise. Twice this still fits in 16 bits.
_MOST_SPLITS = 20_000
_MOST_ATTEMPTS = 8
_SINGLE_TOLERANCE = 3e-5
# Cuts between the knots are rounded to this many bits of their distance from the next, so that
# machines whose `exp` differs emit the same code.
_CUT_BITS = 20

_SAMPLES, _UNSEEN = Array("samples", 4), Array("unseen", 1)


class _Panel:
    """The variables of the panel that a walk is at."""

    cut, depth = Var("cut", Type.INDEX), Var("depth", Type.INDEX)
    """The cut that it comes after, and how many halves wait on the stack."""
    whole = start, width, y = Var("start"), Var("width"), Array("y", 5)
    share, area = Var("share"), Var("panel_area")
    """Its width and its area, as shares of the span."""


class _Set:
    """The variables of the whole aggregated set. Areas and the moment are in shares of the span."""

    active = Var("active", Type.INDEX)
    """How many levels are above 0."""
    area, moment, highest = Var("area"), Var("moment"), Var("highest")
    guess, allowed = Var("guess"), Var("allowed")
    """Its rough area, and how far the area of one panel may be off."""


def curves_of(kernel: Integrator) -> TermCurves:
    def heights(x: Floats) -> list[Floats]:
        return [each.membership(x, ARRAYS) for each in kernel.sets]

    return TermCurves(heights, kernel.knots, kernel.edges, kernel.aggregation)


def _first_cuts(kernel: Integrator, finest: float, precision: Precision) -> list[float]:
    """The ends of the first panels. A vertical edge lies in one that is narrower than `finest`."""
    curves = curves_of(kernel)
    real = np.float32 if precision is SINGLE else np.float64
    accuracy = (_SINGLE_TOLERANCE, 2e-4) if precision is SINGLE else (kernel.tolerance,)
    with np.errstate(all="ignore"):
        cuts = curves.first_cuts(*accuracy)
    distances = np.minimum(np.gradient(cuts), curves.span / 1024)
    step = np.exp2(np.floor(np.log2(distances)) - _CUT_BITS)
    inner = (np.round(cuts / step) * step)[~np.isin(cuts, kernel.knots)]
    apart = [x for x in inner.tolist() if all(abs(x - edge) > finest for edge in kernel.edges)]
    sides = [edge + side * finest / 4 for edge in kernel.edges for side in (-1, 1)]
    if kernel.maxima and kernel.implication is Norm.DRASTIC_PRODUCT:
        # Only where a term is exactly 1 is anything left of it, so a peak on an edge shows at the
        # very next number and no further off.
        ends = real(-np.inf), real(np.inf)
        sides = [float(np.nextafter(real(x), end)) for x in kernel.edges if x for end in ends]
        if 0 in kernel.edges:  # a small processor has no subnormal numbers
            sides += -precision.smallest, precision.smallest
    places = {*apart, *sides, *kernel.knots} - set(kernel.edges)
    kept = [x for x in places if kernel.knots[0] <= x <= kernel.knots[-1]]
    return [float(x) for x in np.unique(np.array(kept, real))]


def _bending(p: Primitives, y: Array) -> Expr:
    """How far a curve through five evenly spaced heights may go beyond them."""
    bends: list[Expr] = [p.abs(y[k] - 2.0 * y[k + 1] + y[k + 2]) for k in range(3)]
    return sum(bends, 0.0)


class _Walker:
    """Writes the steps that walk over the panels, and the procedures that those invoke."""

    def __init__(self, body: Body, kernel: Integrator) -> None:
        self.body, self.kernel, precision = body, kernel, body.precision
        self.low, high = kernel.knots[0], kernel.knots[-1]
        self.span = high - self.low
        # Below this width, rounding hides where in a panel a place is.
        roundings = 8 if precision is SINGLE else 45
        self.finest = roundings * precision.epsilon * max(self.span, -self.low, high)
        self.most_depth = math.ceil(math.log2(self.span / self.finest)) + 1
        cuts = _first_cuts(kernel, self.finest, precision)
        about = "Between these cuts no two terms cross, and each is smooth and monotonic."
        # A walk takes only its first height from its first panel, so an empty one comes before all.
        self.cuts, self.count = body.constants("cuts", [cuts[0], *cuts], about), len(cuts)

        self.levels = Array("levels", len(kernel.members))
        self.terms = Array("terms", len(kernel.members), Type.INDEX)
        self.fired = self.levels, self.terms, _Set.active
        self._pending = Array("pending", 4 * self.most_depth)
        self._heights = self._heights_procedure()
        self._sample = self._sample_procedure()
        self._enter = self._enter_procedure()
        self._halve = self._halve_procedure()
        self._unseen = self._unseen_procedure()

    def walk(
        self,
        rough: Callable[[], Expr],
        take: Callable[[], None],
        first: Expr = 0,
        done: Expr = False,
        up_to: Array | None = None,
    ) -> None:
        """Halves each panel after `first` while it is `rough`, and then lets `take` have it.

        `up_to` gets the area up to each cut.
        """
        body = self.body
        starts, widths = Array("starts", self.most_depth), Array("widths", self.most_depth)
        splits = body.let("splits", 0)
        body.put(_Panel.y[4], 0.0)
        with body.loop(_Panel.cut.name, self.count, start=first):
            body.invoke(self._enter)
            body.let(_Panel.start, self.cuts[_Panel.cut])
            body.let(_Panel.width, self.cuts[_Panel.cut + 1] - _Panel.start)
            body.let(_Panel.depth, 0)
            counts = (_Panel.cut > first) & (_Panel.width > self.finest)
            with body.when(counts), body.loop("turn", 2 * _MOST_SPLITS + 1):
                has_room = (_Panel.depth < self.most_depth) & (splits < _MOST_SPLITS)
                with body.when(rough() & (_Panel.width > self.finest) & has_room):
                    body.comment("Go on with the left half, and let the right one wait")
                    body.let(_Panel.width, _Panel.width * 0.5)
                    body.invoke(self._halve)
                    body.put(starts[_Panel.depth], _Panel.start + _Panel.width)
                    body.put(widths[_Panel.depth], _Panel.width)
                    body.add({_Panel.depth: 1, splits: 1})
                with body.otherwise():
                    take()
                    body.break_if(body.p.equal(_Panel.depth, 0) | done)
                    body.let(_Panel.depth, _Panel.depth - 1)
                    body.let(_Panel.start, starts[_Panel.depth])
                    body.let(_Panel.width, widths[_Panel.depth])
                    body.put(_Panel.y[0], _Panel.y[4])
                    with body.loop("k", 4) as k:
                        body.put(_Panel.y[k + 1], self._pending[4 * _Panel.depth + k])
            body.break_if(done)
            if up_to:
                body.put(up_to[_Panel.cut], _Set.area)

    def too_rough(self, tolerance: Expr) -> Test:
        """Whether Simpson's rule may be off by more than is allowed. It also sets the panel's
        share and area."""
        body, p, (y0, y1, y2, y3, y4) = self.body, self.body.p, _Panel.y
        share = body.let(_Panel.share, _Panel.width * (1 / self.span))
        own = body.let(_Panel.area, share * (y0 + y4 + 2.0 * y2 + 4.0 * (y1 + y3)) * (1 / 12))
        body.comment("No corner or jump escapes the third differences")
        left, right = p.abs(y3 - y0 - 3.0 * (y2 - y1)), p.abs(y4 - y1 - 3.0 * (y3 - y2))
        error = body.let("error", p.maximum(left, right) * 0.125)
        if self._unseen.steps:
            body.invoke(self._unseen)
            body.add({error: _UNSEEN[0]})
        return error * share > p.maximum(_Set.allowed, tolerance * own)

    def _part(self, word: str) -> Body:
        return Body(self.body.program, self.body.mode, f"{word}_for_{self.body.name}")

    def _heights_procedure(self) -> Procedure:
        body, x = self._part("terms"), Var("x")
        heights = Array("heights", len(self.kernel.sets))
        body.let_all(list(heights), assign_heights(body, x, self.kernel.sets))
        return body.procedure("Each term's height at a place.", x, heights)

    def _implied(self, body: Body, heights: Array, k: Var) -> Var:
        level, height = self.levels[k], heights[self.terms[k]]
        return body.let("implied", self.kernel.implication.formula(body.p)(level, height))

    def _sample_procedure(self) -> Procedure:
        body, heights = self._part("sample"), Array("heights", len(self.kernel.sets))
        last, step, count = Var("last"), Var("step"), Var("count", Type.INDEX)
        x = body.let("x", last)
        with body.loop("place", count) as place:
            body.invoke(self._heights)
            total = body.let("aggregated", 0.0)
            with body.loop("k", _Set.active) as k:
                implied = self._implied(body, heights, k)
                body.let(total, self.kernel.aggregation.formula(body.p)(total, implied))
            body.put(_SAMPLES[place], total)
            body.let(x, x - step)
        about = "The set's height at up to four places, from the last to the left."
        return body.procedure(about, *self.fired, last, step, count, _SAMPLES)

    def _enter_procedure(self) -> Procedure:
        body = self._part("enter")
        end = body.let("end", self.cuts[_Panel.cut + 1])
        step = (end - self.cuts[_Panel.cut]) * 0.25
        body.invoke(self._sample, *self.fired, end, step, 4, _SAMPLES)
        body.put(_Panel.y[0], _Panel.y[4])
        with body.loop("k", 4) as k:
            body.put(_Panel.y[4 - k], _SAMPLES[k])
        about = "Moves on to the panel after a cut."
        return body.procedure(about, *self.fired, _Panel.cut, _Panel.y)

    def _halve_procedure(self) -> Procedure:
        body = self._part("halve")
        last, step = _Panel.start + 1.75 * _Panel.width, 0.5 * _Panel.width
        body.invoke(self._sample, *self.fired, last, step, 4, _SAMPLES)
        for k, height in enumerate([_SAMPLES[1], _Panel.y[3], _SAMPLES[0], _Panel.y[4]]):
            body.put(self._pending[4 * _Panel.depth + k], height)
        for k, height in (4, _Panel.y[2]), (3, _SAMPLES[2]), (2, _Panel.y[1]), (1, _SAMPLES[3]):
            body.put(_Panel.y[k], height)
        about = "Leaves the heights of a panel's left half in y, and stacks those of its right."
        return body.procedure(about, *self.fired, *_Panel.whole, _Panel.depth, self._pending)

    def _unseen_procedure(self) -> Procedure:
        """It has no steps if the five samples can miss nothing under these norms."""
        body, kernel, p = self._part("unseen"), self.kernel, self.body.p
        error = Var("error")
        if kernel.aggregation is not Norm.MAX and len(kernel.members) > 2:
            body.comment("Corners, one between each two samples, can look like a parabola")
            with body.when(_Set.active > 2):
                near, far = PROBE_PLACES[:, 0].tolist()
                last, step = _Panel.start + far * _Panel.width, round(far - near, 9) * _Panel.width
                body.invoke(self._sample, *self.fired, last, step, 2, _SAMPLES)
                weights = INTERPOLATION.round(14).tolist()[::-1]
                expected = [sum(map(mul, row, _Panel.y), 0.0) for row in weights]
                body.let(error, p.maximum(*(p.abs(_SAMPLES[k] - expected[k]) for k in range(2))))
        if kernel.implication is Norm.NILPOTENT_MIN or kernel.aggregation is Norm.NILPOTENT_MAX:
            body.replace(error, self._near_jump(body), error + 1.0)
        if body.steps:
            body.put(_UNSEEN[0], error)
        about = "How far the set may stray between a panel's samples, unseen by them."
        return body.procedure(about, *self.fired, *_Panel.whole, _UNSEEN)

    def _near_jump(self, body: Body) -> Expr:
        """Whether a nilpotent norm might jump inside the panel."""
        p, heights = body.p, Array("heights", len(self.kernel.sets))
        at_start, excess = Array("at_start", self.levels.size), Array("excess", 5)
        cut_off, x = body.let("cut_off", False), body.let("x", _Panel.start)
        with body.loop("place", 5) as place:
            body.invoke(self._heights)
            highest, second = body.let("highest", 0.0), body.let("second", 0.0)
            with body.loop("k", _Set.active) as k:
                implied = self._implied(body, heights, k)
                with body.when(p.equal(place, 0)):
                    body.put(at_start[k], implied)
                both = p.minimum(implied, at_start[k]), p.maximum(implied, at_start[k])
                body.let(cut_off, cut_off | ((both[0] <= 0.0) & (both[1] > 0.0)))
                body.let(second, p.maximum(second, p.minimum(highest, implied)))
                body.let(highest, p.maximum(highest, implied))
            body.put(excess[place], highest + second - (1 - body.precision.sum_tie))
            body.let(x, x + _Panel.width * 0.25)
        near: Expr = cut_off if self.kernel.implication is Norm.NILPOTENT_MIN else False
        if self.kernel.aggregation is Norm.NILPOTENT_MAX:
            bending = body.let("bending", _bending(p, excess))
            reaches_one = reduce(p.maximum, excess) + bending >= 0.0
            falls_short = reduce(p.minimum, excess) - bending < 0.0
            near |= (_Set.active > 1) & reaches_one & falls_short
        return near


def integrator(body: Body, kernel: Integrator, given: Array, found: Array) -> str:
    walker = _Walker(body, kernel)
    members = body.constants("members", kernel.members, "The term that each level applies to.")
    rough_areas = [float(f"{each.mass.area:.1e}") for each in kernel.sets]
    areas = body.constants("areas", rough_areas, "Each term's rough area, as a share of the span.")
    body.let(_Set.active, 0)
    body.let(_Set.guess, 0.0)
    with body.loop("k", given.size) as k:
        term = body.let("term", members[k])
        body.put(walker.levels[_Set.active], given[k])
        body.put(walker.terms[_Set.active], term)
        with body.when(given[k] > 0.0):
            body.add({_Set.active: 1})
            body.let(_Set.guess, body.p.maximum(_Set.guess, given[k] * areas[term]))

    tolerance = max(kernel.tolerance, _SINGLE_TOLERANCE if body.precision is SINGLE else 0)
    body.put(found[0], math.nan)
    with body.when(_Set.active > 0):
        if kernel.maxima:
            _maxima(walker, kernel.maxima, tolerance, found)
        elif kernel.defuzzifier is Defuzzifier.BISECTOR:
            _bisector(walker, tolerance, found)
        else:
            with body.when(_measure(walker, tolerance)):
                body.put(found[0], walker.low + walker.span * (_Set.moment / _Set.area))
    return f"The {kernel.defuzzifier} under {kernel.implication} and {kernel.aggregation}."


def _measure(walker: _Walker, tolerance: Expr, up_to: Array | None = None) -> Test:
    """Finds the set's area, moment and highest sample, and tells if it is more than a sliver."""
    body, p, precision = walker.body, walker.body.p, walker.body.precision

    def take() -> None:
        share, own, (_, y1, y2, y3, y4) = _Panel.share, _Panel.area, _Panel.y
        leaning = (y1 + y2 + 3.0 * y3 + y4) * (1 / 12)
        start = (_Panel.start - walker.low) * (1 / walker.span)
        body.add({_Set.area: own, _Set.moment: own * start + share * share * leaning})
        body.let(_Set.highest, reduce(p.maximum, _Panel.y, _Set.highest))
        body.let(_Set.allowed, p.maximum(_Set.allowed, tolerance * _Set.area))

    body.comment("The allowed error is a share of the area, so too high a guess costs a turn")
    with body.loop("attempt", _MOST_ATTEMPTS):
        body.clear([_Set.area, _Set.moment, _Set.highest])
        body.let(_Set.allowed, tolerance * _Set.guess)
        walker.walk(lambda: walker.too_rough(tolerance), take, up_to=up_to)
        body.break_if(_Set.area >= _Set.guess * 0.25)
        body.let(_Set.guess, _Set.area)
    sliver: Expr = max(precision.tie / 10, 4 * walker.finest / walker.span)
    if math.isinf(walker.kernel.sliver_height):
        sliver = precision.sliver
    elif walker.kernel.sliver_height:
        sliver = p.where(_Set.highest < walker.kernel.sliver_height, precision.sliver, sliver)
    return _Set.area > p.maximum(sliver * _Set.highest, precision.least_area)


def _bisector(walker: _Walker, first_tolerance: float, found: Array) -> None:
    body, p, tie = walker.body, walker.body.p, walker.body.precision.tie
    up_to, tolerance = Array("up_to", walker.count), body.let("tolerance", first_tolerance)
    with body.loop("refinement", _MOST_ATTEMPTS):
        body.break_if(negation(_measure(walker, tolerance, up_to)))
        middle, spread = _halving_interval(walker, tolerance, up_to)
        body.put(found[0], middle)
        body.comment("Where the set is low at its bisector, a small error in the area moves it far")
        enough = 60 * first_tolerance * walker.span
        body.break_if((spread <= enough) | (tolerance < tie / 5))
        body.let(tolerance, p.maximum(tolerance * (enough / 3 / spread), tie / 10))


def _halving_interval(walker: _Walker, tolerance: Var, up_to: Array) -> tuple[Expr, Var]:
    """The middle and the length of the interval that has half of the area to its left, give or
    take the error. If the set is 0 on a part of it, it is that part whose middle counts."""
    body, p, high = walker.body, walker.body.p, walker.kernel.knots[-1]
    body.comment("The two places that have a little less and a little more than half of the area")
    doubt = body.let("doubt", p.maximum(4.0 * tolerance, 20 * body.precision.tie))
    wanted, ends = Array("wanted", 2), Array("ends", 2)
    body.put(wanted[0], _Set.area * (0.5 - doubt))
    body.put(wanted[1], _Set.area * (0.5 + doubt))
    body.clear(list(ends), high)
    gap_start, gap_end = body.let("gap_start", high), body.let("gap_end", walker.low)
    first, placed = body.let("first", 0), body.let("placed", 0)
    with body.loop("k", walker.count) as k:
        body.replace(first, up_to[k] < wanted[0], k)
    before = body.let("before", up_to[first])

    def note_gap(height: Expr, place: Expr) -> None:
        with body.when(p.equal(placed, 1) & (height <= 0.0)):
            body.let(gap_end, place)
            body.let(gap_start, p.minimum(gap_start, gap_end))

    def take() -> None:
        note_gap(_Panel.y[0], _Panel.start)
        with body.loop("side", 2) as side:
            reached = before + _Panel.area >= wanted[side]
            with body.when(p.equal(placed, side) & reached):
                body.put(ends[side], _place_in_panel(body, wanted[side] - before, doubt))
                body.add({placed: 1})
        note_gap(_Panel.y[4], _Panel.start + _Panel.width)
        body.add({before: _Panel.area})

    walker.walk(lambda: walker.too_rough(tolerance), take, first, done=placed > 1)
    middle = p.where(gap_start <= gap_end, gap_start + gap_end, ends[0] + ends[1]) * 0.5
    return middle, body.let("spread", ends[1] - ends[0])


def _place_in_panel(body: Body, area: Expr, doubt: Var) -> Expr:
    """The place that has this much of the panel's area to its left. Each half is a parabola."""
    left_over = body.let("left_over", area / (_Panel.share * 0.5))
    first_half = body.let("first_half", (_Panel.y[0] + 4.0 * _Panel.y[1] + _Panel.y[2]) * (1 / 6))
    at, origin = body.let("at", 0), body.let("origin", _Panel.start)
    with body.when(left_over > first_half):
        body.add({at: 2, origin: _Panel.width * 0.5})
        body.let(left_over, left_over - first_half)
    y0, y1, y2 = (_Panel.y[at + k] for k in range(3))
    square = body.let("square", (4.0 * y1 - 3.0 * y0 - y2) * 0.5)
    cube = body.let("cube", (y0 - 2.0 * y1 + y2) * (2 / 3))
    t, step = body.let("t", 0.0), body.let("step", 1.0)
    with body.loop("bit", 60):
        body.break_if(step <= doubt)
        body.let(step, step * 0.5)
        tried = body.let("tried", t + step)
        body.replace(t, tried * (y0 + tried * (square + tried * cube)) < left_over, tried)
    return origin + t * _Panel.width * 0.5


def _maxima(walker: _Walker, kernel: Maxima, tolerance: float, found: Array) -> None:
    """Halves the panels that may hold the set's top until they are level, and picks among them."""
    body, p, precision = walker.body, walker.body.p, walker.body.precision
    most, tied, single = Var("most"), Var("tied"), precision is SINGLE

    def unsettled() -> Expr:
        body.let(most, reduce(p.maximum, _Panel.y))
        least = body.let("least", reduce(p.minimum, _Panel.y))
        overshoot = body.let("overshoot", _bending(p, _Panel.y))
        body.let(_Set.highest, p.maximum(_Set.highest, most))
        body.let(tied, _Set.highest * (1 - precision.tie))
        noise = body.let("noise", _Set.highest * (precision.epsilon * (2 if single else 18)))
        level = body.let("level", (least >= tied) & (overshoot <= 10.0 * noise))
        narrow = _Panel.width < precision.sliver * walker.span / (10 if single else 1)
        blurred = body.let("blurred", (most - least <= noise) & narrow)
        return (most + overshoot >= tied) & negation(level | blurred)

    def take() -> None:
        with body.when(most >= tied):
            tops.add(_Panel.start, body.let("end", _Panel.start + _Panel.width))

    # The area only has to tell a set from a sliver.
    with body.when(_measure(walker, 100 * tolerance if tolerance > 1e-8 else 1e-6)):
        body.comment("The first search finds how high the set is, and the second where")
        with body.loop("search", 2):
            tops = TopChoice(body, kernel)
            walker.walk(unsettled, take)
        with body.when(tops.seen):
            body.put(found[0], tops.chosen())
