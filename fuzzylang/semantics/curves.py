"""Curved membership functions. All of them are continuous."""

import math
from abc import abstractmethod
from collections.abc import Callable, Iterable
from functools import cached_property

from fuzzylang.base.values import as_written, in_decimals
from fuzzylang.semantics.floats import FLOATS
from fuzzylang.semantics.hedges import s_curve, s_curve_inverse
from fuzzylang.semantics.polylines import Line
from fuzzylang.semantics.primitives import Function, Primitives, Value
from fuzzylang.semantics.shapes import END_OF_TAIL, NonZero, Positive, Range, Shape

Cut = tuple[Value, Value]


def _gaussian_exponent(p: Primitives, offset: Value, sigma: float) -> Value:
    if sigma * p.precision.large < 1:  # its square would underflow
        offset, sigma = offset / sigma, 1.0
    return offset * offset * (-0.5 / sigma**2)


def _log_logistic(p: Primitives, x: Value) -> Value:
    return p.minimum(x, 0.0) - p.function(Function.LOG1P, p.exp(-p.abs(x)))


def _sigmas_at(p: Primitives, degree: Value) -> Value:
    """How many sigmas from its mean a Gaussian has this height."""
    return p.sqrt(-2.0 * p.log(degree))


def _progress(p: Primitives, x: Value, start: float, end: float) -> Value:
    """How far `x` has come from `start` to `end`, held between 0 and 1."""
    return p.clip(Line.through((start, 0.0), (end, 1.0)).at(x), 0.0, 1.0)


def _quarter_circle(p: Primitives, t: Value) -> Value:
    # Two spellings of one value: the first keeps its digits at the foot, the second at the top.
    return p.sqrt(p.where(t <= 0.5, t * (2.0 - t), 1.0 - (1.0 - t) * (1.0 - t)))


def _below_circle_top(p: Primitives, distance: Value) -> Value:
    """How far a circle of radius 1 has fallen at this distance from its top."""
    return distance * distance / (1.0 + _circle_width(p, distance))


def _circle_width(p: Primitives, height: Value) -> Value:
    return p.sqrt((1.0 - height) * (1.0 + height))


def _about(centre: float, half_width: Value) -> Cut:
    return centre - half_width, centre + half_width


def _peaks(curve: Callable[[float], float], probes: Iterable[float]) -> list[float]:
    """The local maxima of a curve that has no closed form for them."""
    xs = sorted(set(probes))
    ys = [curve(x) for x in xs]
    found = []
    for i in range(1, len(xs) - 1):
        if ys[i] > ys[i - 1] and ys[i] >= ys[i + 1]:
            low, high = xs[i - 1], xs[i + 1]
            for _ in range(80):
                third = (high - low) / 3
                if curve(low + third) < curve(high - third):
                    low += third
                else:
                    high -= third
            found.append((low + high) / 2)
    return found


class _Monotonic(Shape):
    """A curve that only rises or only falls."""

    monotonic = True

    @abstractmethod
    def _place_of(self, p: Primitives, degree: Value) -> Value:
        """Where it has this height, which is above 0 and at most 1. The place must be finite."""

    def cut(self, p: Primitives, degree: Value) -> Cut:
        place = self._place_of(p, degree)
        rises = self.membership(-math.inf) < self.membership(math.inf)
        return (place, math.inf) if rises else (-math.inf, place)

    def inverse(self, p: Primitives, degree: Value, domain: Range) -> Value:
        return self._place_of(p, p.clip(degree, p.precision.least_level, 1.0))


class Gaussian(Shape):
    """exp(-(x - mean)² / (2 sigma²))"""

    keyword = "gaussian"
    has_tail = True
    mean: float
    sigma: Positive

    def logarithm(self, p: Primitives, x: Value) -> Value:
        return _gaussian_exponent(p, x - self.mean, self.sigma)

    def cut(self, p: Primitives, degree: Value) -> Cut:
        return _about(self.mean, self.sigma * _sigmas_at(p, degree))

    def knots(self) -> tuple[float, ...]:
        return (self.mean,)


class Gaussian2(Shape):
    """The rising half of one Gaussian times the falling half of another."""

    keyword = "gaussian2"
    has_tail = True
    left_mean: float
    left_sigma: Positive
    right_mean: float
    right_sigma: Positive

    def logarithm(self, p: Primitives, x: Value) -> Value:
        left = _gaussian_exponent(p, p.minimum(x - self.left_mean, 0.0), self.left_sigma)
        right = _gaussian_exponent(p, p.maximum(x - self.right_mean, 0.0), self.right_sigma)
        return left + right

    def cut(self, p: Primitives, degree: Value) -> Cut | None:
        if self.left_mean > self.right_mean:
            return None
        sigmas = _sigmas_at(p, degree)
        left, right = self.left_sigma * sigmas, self.right_sigma * sigmas
        return self.left_mean - left, self.right_mean + right

    def knots(self) -> tuple[float, ...]:
        if self.left_mean <= self.right_mean:
            return tuple(sorted({self.left_mean, self.right_mean}))
        share = (self.right_sigma / math.hypot(self.left_sigma, self.right_sigma)) ** 2
        peak = self.right_mean + share * (self.left_mean - self.right_mean)
        return tuple(sorted({self.right_mean, peak, self.left_mean}))


class Bell(Shape):
    """1 / (1 + |(x - centre) / width| ^ (2 slope))"""

    keyword = "bell"
    least_complement = END_OF_TAIL
    has_tail = True
    centre: float
    width: Positive
    slope: NonZero

    def membership(self, x: Value, p: Primitives = FLOATS) -> Value:
        return 1.0 / (1.0 + p.power(p.abs(x - self.centre) / self.width, 2 * self.slope))

    def logarithm(self, p: Primitives, x: Value) -> Value:
        widths = p.maximum(p.abs(x - self.centre) / self.width, p.precision.smallest)
        return _log_logistic(p, -2 * self.slope * p.log(widths))

    def cut(self, p: Primitives, degree: Value) -> Cut | None:
        if self.slope < 0:
            return None
        widths = p.power((1.0 - degree) / degree, 0.5 / self.slope)
        return _about(self.centre, self.width * p.minimum(widths, p.precision.large))

    def knots(self) -> tuple[float, ...]:
        return (self.centre,)


class Sigmoid(_Monotonic):
    """1 / (1 + exp(-gain (x - centre)))"""

    keyword = "sigmoid"
    least_complement = END_OF_TAIL
    has_tail = True
    centre: float
    gain: NonZero

    def membership(self, x: Value, p: Primitives = FLOATS) -> Value:
        return p.logistic(self.gain * (x - self.centre))

    def logarithm(self, p: Primitives, x: Value) -> Value:
        return _log_logistic(p, self.gain * (x - self.centre))

    def _place_of(self, p: Primitives, degree: Value) -> Value:
        return self.place_of_odds(p, degree, 1.0 - degree)

    def place_of_odds(self, p: Primitives, degree: Value, complement: Value) -> Value:
        return self.centre + p.log(degree / p.maximum(complement, END_OF_TAIL)) / self.gain

    def knots(self) -> tuple[float, ...]:
        return (self.centre,)


class _SigmoidPair(Shape):
    least_complement = END_OF_TAIL
    left_centre: float
    left_gain: NonZero
    right_centre: float
    right_gain: NonZero

    def _arguments(self, x: Value) -> tuple[Value, Value]:
        return self.left_gain * (x - self.left_centre), self.right_gain * (x - self.right_centre)

    @cached_property
    def crossing(self) -> float | None:
        """Where the two sigmoids are equal; None if their gains are."""
        left, left_gain = as_written(self.left_centre), as_written(self.left_gain)
        right, right_gain = as_written(self.right_centre), as_written(self.right_gain)
        if left_gain == right_gain:
            return None
        return float((left_gain * left - right_gain * right) / (left_gain - right_gain))

    def _difference(self, p: Primitives, x: Value) -> Value:
        left, right = self._arguments(x)
        # Subtract the small tails, not two numbers near 1.
        sign = p.where(left + right > 0.0, -1.0, 1.0)
        difference = sign * (p.logistic(sign * left) - p.logistic(sign * right))
        if self.crossing is None:
            return difference
        return p.where(p.equal(x, self.crossing), 0.0, difference)

    def _log_difference(self, p: Primitives, x: Value, high: Value, low: Value) -> Value:
        """The logarithm of logistic(high) - logistic(low), which is a product of three factors."""
        ratio = p.minimum(p.exp(p.minimum(low - high, 0.0)), 1 - p.precision.epsilon)
        total = _log_logistic(p, high) + _log_logistic(p, -low) + p.function(Function.LOG1P, -ratio)
        if self.crossing is not None:
            total = p.where(p.equal(x, self.crossing), -math.inf, total)
        return p.where(high > low, total, -math.inf)

    def knots(self) -> tuple[float, ...]:
        return self._knots

    @cached_property
    def _knots(self) -> tuple[float, ...]:
        pairs = (self.left_centre, self.left_gain), (self.right_centre, self.right_gain)
        probes = [centre + step / 4 / gain for centre, gain in pairs for step in range(-160, 161)]
        places = {self.left_centre, self.right_centre, *_peaks(self.membership, probes)}
        if self.crossing is not None:
            places.add(self.crossing)
        return tuple(sorted(places))


class SigmoidDifference(_SigmoidPair):
    """The absolute difference of two sigmoids."""

    keyword = "sigmoid_difference"

    def membership(self, x: Value, p: Primitives = FLOATS) -> Value:
        return p.abs(self._difference(p, x))

    def logarithm(self, p: Primitives, x: Value) -> Value:
        left, right = self._arguments(x)
        return self._log_difference(p, x, p.maximum(left, right), p.minimum(left, right))


class SigmoidBoundedDifference(_SigmoidPair):
    """The left sigmoid less the right one, and 0 where that is negative."""

    keyword = "sigmoid_bounded_difference"

    def membership(self, x: Value, p: Primitives = FLOATS) -> Value:
        return p.maximum(0.0, self._difference(p, x))

    def logarithm(self, p: Primitives, x: Value) -> Value:
        return self._log_difference(p, x, *self._arguments(x))


class SigmoidProduct(_SigmoidPair):
    """The product of two sigmoids."""

    keyword = "sigmoid_product"
    has_tail = True

    def membership(self, x: Value, p: Primitives = FLOATS) -> Value:
        left, right = self._arguments(x)
        return p.logistic(left) * p.logistic(right)

    def logarithm(self, p: Primitives, x: Value) -> Value:
        left, right = self._arguments(x)
        return _log_logistic(p, left) + _log_logistic(p, right)


class _BetweenEnds(Shape):
    """A curve that is constant beyond `start` and `end`."""

    start: float
    end: float

    def knots(self) -> tuple[float, ...]:
        return tuple(sorted({self.start, (self.start + self.end) / 2, self.end}))

    def _check(self) -> None:
        self._require(self.start < self.end, "a start below its end")


class SShape(_BetweenEnds, _Monotonic):
    """Two parabolas from 0 at `start` up to 1 at `end`."""

    keyword = "s_shape"

    def membership(self, x: Value, p: Primitives = FLOATS) -> Value:
        return s_curve(p, _progress(p, x, self.start, self.end))

    def complement(self, p: Primitives, x: Value) -> Value:
        return ZShape(self.start, self.end).membership(x, p)

    def _place_of(self, p: Primitives, degree: Value) -> Value:
        return self.start + (self.end - self.start) * s_curve_inverse(p, degree)


class ZShape(_BetweenEnds, _Monotonic):
    """Two parabolas from 1 at `start` down to 0 at `end`."""

    keyword = "z_shape"

    def membership(self, x: Value, p: Primitives = FLOATS) -> Value:
        return s_curve(p, _progress(p, x, self.end, self.start))

    def complement(self, p: Primitives, x: Value) -> Value:
        return SShape(self.start, self.end).membership(x, p)

    def _place_of(self, p: Primitives, degree: Value) -> Value:
        return self.end - (self.end - self.start) * s_curve_inverse(p, degree)


class PiShape(Shape):
    """s_shape(a, b) times z_shape(c, d)."""

    keyword = "pi_shape"
    a: float
    b: float
    c: float
    d: float

    @cached_property
    def _flanks(self) -> tuple[SShape, ZShape]:
        return SShape(self.a, self.b), ZShape(self.c, self.d)

    def membership(self, x: Value, p: Primitives = FLOATS) -> Value:
        rising, falling = self._flanks
        return rising.membership(x, p) * falling.membership(x, p)

    def complement(self, p: Primitives, x: Value) -> Value:
        left, right = (flank.complement(p, x) for flank in self._flanks)
        return left + right * (1.0 - left)

    def cut(self, p: Primitives, degree: Value) -> Cut | None:
        rising, falling = self._flanks
        return None if self.b > self.c else (rising.cut(p, degree)[0], falling.cut(p, degree)[1])

    def knots(self) -> tuple[float, ...]:
        return self._knots

    @cached_property
    def _knots(self) -> tuple[float, ...]:
        places = {x for flank in self._flanks for x in flank.knots()}
        if self.b > self.c:
            probes = (self.a + (self.d - self.a) * step / 64 for step in range(65))
            places.update(_peaks(self.membership, probes))
        return tuple(sorted(places))

    def _check(self) -> None:
        self._require(self.a < min(self.b, self.d) and self.c < self.d, "a < b, c < d and a < d")


class Concave(_Monotonic):
    """A hyperbola that is 0.5 at `inflection` and reaches 1 at `end`, on either side."""

    keyword = "concave"
    least_complement = END_OF_TAIL
    has_tail = True
    inflection: float
    end: float

    def membership(self, x: Value, p: Primitives = FLOATS) -> Value:
        return 1.0 / (1.0 + self._distance(p, x))

    def complement(self, p: Primitives, x: Value) -> Value:
        return self._distance(p, x) * self.membership(x, p)

    def _distance(self, p: Primitives, x: Value) -> Value:
        return p.maximum((self.end - x) / (self.end - self.inflection), 0.0)

    def _place_of(self, p: Primitives, degree: Value) -> Value:
        far = p.minimum((1.0 - degree) / degree, p.precision.large)
        return self.end - (self.end - self.inflection) * far

    def knots(self) -> tuple[float, ...]:
        return (self.end,)

    def _check(self) -> None:
        self._require(self.inflection != self.end, "an inflection that differs from its end")


class Arc(_BetweenEnds, _Monotonic):
    """A quarter ellipse from 0 at `start` to 1 at `end`, which may lie on either side."""

    keyword = "arc"
    least_complement = END_OF_TAIL / 4

    def membership(self, x: Value, p: Primitives = FLOATS) -> Value:
        return _quarter_circle(p, _progress(p, x, self.start, self.end))

    def complement(self, p: Primitives, x: Value) -> Value:
        return _below_circle_top(p, _progress(p, x, self.end, self.start))

    def _place_of(self, p: Primitives, degree: Value) -> Value:
        return self.end - (self.end - self.start) * _circle_width(p, degree)

    def _check(self) -> None:
        self._require(self.start != self.end, "a start that differs from its end")


class SemiEllipse(_BetweenEnds):
    """The upper half of an ellipse that stands on `start` and `end`."""

    keyword = "semi_ellipse"
    least_complement = END_OF_TAIL / 4

    def membership(self, x: Value, p: Primitives = FLOATS) -> Value:
        shares = _progress(p, x, self.start, self.end), _progress(p, x, self.end, self.start)
        return _quarter_circle(p, 2.0 * p.minimum(*shares))

    def complement(self, p: Primitives, x: Value) -> Value:
        middle = in_decimals(lambda start, end: (start + end) / 2, self.start, self.end)
        return _below_circle_top(p, (x - middle) / (self.end - middle))

    def cut(self, p: Primitives, degree: Value) -> Cut:
        radius = (self.end - self.start) / 2
        return _about((self.start + self.end) / 2, radius * _circle_width(p, degree))


class _Bump(Shape):
    """A symmetric peak. `_ends` are half a width from its centre."""

    centre: float
    width: Positive

    @cached_property
    def _ends(self) -> Range:
        # In decimals, so that `cosine(0.1, 0.4)` ends at the float that `0.3` is read as.
        start = in_decimals(lambda centre, width: centre - width / 2, self.centre, self.width)
        return start, in_decimals(lambda centre, width: centre + width / 2, self.centre, self.width)

    def knots(self) -> tuple[float, ...]:
        return self._ends[0], self.centre, self._ends[1]


class Cosine(_Bump):
    """(1 + cos(2π (x - centre) / width)) / 2 within half a width of the centre, else 0."""

    keyword = "cosine"
    least_complement = END_OF_TAIL

    def membership(self, x: Value, p: Primitives = FLOATS) -> Value:
        # The same curve as a sine of the distance to the nearer foot, where it is exactly 0.
        inward = p.maximum(p.minimum(x - self._ends[0], self._ends[1] - x) / self.width, 0.0)
        sine = p.sin(math.pi * inward)
        return sine * sine

    def complement(self, p: Primitives, x: Value) -> Value:
        sine = p.sin(math.pi * (x - self.centre) / self.width)
        return sine * sine

    def cut(self, p: Primitives, degree: Value) -> Cut:
        return _about(self.centre, self.width * (0.5 - p.asin(p.sqrt(degree)) / math.pi))


class Spike(_Bump):
    """exp(-10 |x - centre| / width)"""

    keyword = "spike"
    has_tail = True

    def logarithm(self, p: Primitives, x: Value) -> Value:
        return -10.0 * p.abs(x - self.centre) / self.width

    def cut(self, p: Primitives, degree: Value) -> Cut:
        return _about(self.centre, -self.width / 10 * p.log(degree))
