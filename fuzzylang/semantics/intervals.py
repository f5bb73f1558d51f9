"""The primitives on arrays of intervals. Call them under `np.errstate(all="ignore")`.

A result contains what the same formula gives for any floats within the operands. Its ends are
rounded outwards, except short numbers such as 0, 1 and 2.5: rounding is monotonic, so no float
result lies beyond those either, and whether a rule fires depends on an exact 0.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import reduce
from itertools import product
from typing import Any, Self

import numpy as np

from fuzzylang.semantics.arrays import ARRAY_FUNCTIONS, ARRAYS
from fuzzylang.semantics.precision import DOUBLE
from fuzzylang.semantics.primitives import Function, Primitives, Value

Array = Any
"""A NumPy array, or a scalar that stands for one."""

LIBRARY_ERROR = 8
"""In last digits: how far `exp`, `sin` and the like are taken to be off at most."""

_DOMAINS = {
    **dict.fromkeys([Function.SQRT, Function.LOG, Function.LOG10], (0.0, math.inf)),
    **dict.fromkeys([Function.ASIN, Function.ACOS, Function.ATANH], (-1.0, 1.0)),
    Function.LOG1P: (-1.0, math.inf),
    Function.ACOSH: (1.0, math.inf),
}


@dataclass(frozen=True, slots=True)
class Truth:
    """Where a test holds for all values of its intervals, and where it may hold for some."""

    surely: Array
    maybe: Array

    @staticmethod
    def of(test: "Truth | bool") -> "Truth":
        """A formula may also compare two plain floats."""
        return test if isinstance(test, Truth) else Truth(np.bool_(test), np.bool_(test))

    def __and__(self, other: "Truth") -> "Truth":
        return Truth(self.surely & other.surely, self.maybe & other.maybe)

    def __or__(self, other: "Truth") -> "Truth":
        return Truth(self.surely | other.surely, self.maybe | other.maybe)

    def __invert__(self) -> "Truth":
        return Truth(~self.maybe, ~self.surely)

    @property
    def undecided(self) -> Array:
        return self.maybe & ~self.surely


class DerivedOperators:
    """Those that follow from a few others, for intervals with or without slopes."""

    __slots__ = ()
    __array_ufunc__ = None  # so that `array + intervals` comes here

    of: Callable[[Value], Self]
    map: Callable[[Callable[[Array], Array]], Self]
    __neg__: Callable[[Any], Self]
    __add__: Callable[[Any, Value], Self]
    __truediv__: Callable[[Any, Value], Self]
    __lt__: Callable[[Any, Value], Truth]

    def __getitem__(self, index: Any) -> Self:
        return self.map(lambda array: array[index])

    def __sub__(self, other: Value) -> Self:
        return self + -self.of(other)

    def __rsub__(self, other: Value) -> Self:
        return self.of(other) + -self

    def __rtruediv__(self, other: Value) -> Self:
        return self.of(other) / self

    def __gt__(self, other: Value) -> Truth:
        return self.of(other) < self

    def __le__(self, other: Value) -> Truth:
        return ~(self.of(other) < self)

    def __ge__(self, other: Value) -> Truth:
        return ~(self < self.of(other))


@dataclass(frozen=True, slots=True, eq=False)
class Intervals(DerivedOperators):
    """`undefined` marks where there may be no value. The ends then hold the values there are."""

    low: Array
    high: Array
    undefined: Array = np.False_

    @staticmethod
    def of(x: Value) -> "Intervals":
        if isinstance(x, Intervals):
            return x
        if isinstance(x, float) and math.isnan(x):
            return Intervals(np.float64(math.inf), np.float64(-math.inf), np.True_)
        return Intervals(*[np.asarray(x, float)] * 2)

    @property
    def absent(self) -> Truth:
        """Where there surely is no value, the ends are infinite and in the wrong order."""
        return Truth(self.low > self.high, self.undefined)

    def excess(self, sign: float, limit: float) -> Array:
        """The most that sign * (value - limit) can be."""
        return sign * ((self.high if sign > 0 else self.low) - limit)

    def map(self, rearrange: Callable[[Array], Array]) -> "Intervals":
        """With its arrays indexed or reshaped alike."""
        if self is NO_SLOPE:
            return self
        undefined = np.False_
        if np.any(self.undefined):
            undefined = rearrange(np.broadcast_to(self.undefined, np.shape(self.low)))
        return Intervals(rearrange(self.low), rearrange(self.high), undefined)

    def broadcast(self, shape: tuple[int, ...]) -> "Intervals":
        """With an entry for each place, even if it is the same everywhere."""
        return Intervals(np.broadcast_to(self.low, shape), np.broadcast_to(self.high, shape))

    def outward(self, digits: float = 1) -> "Intervals":
        """Wider by so many last digits. An end that is NaN becomes infinite."""

        def moved(x: Array, step: float) -> Array:
            x = np.asarray(x)
            return np.where(x.astype(np.float32) == x, x, x + abs(x) * step)

        step = digits * DOUBLE.epsilon
        low, high = moved(self.low, -step), moved(self.high, step)
        return Intervals(np.fmax(low, -np.inf), np.fmin(high, np.inf), self.undefined)

    def __and__(self, other: "Intervals") -> "Intervals":
        """Its intersection with another interval around the same values."""
        return self.clip(other.low, other.high)

    def clip(self, low: Array, high: Array) -> "Intervals":
        ends = (np.minimum(np.maximum(end, low), high) for end in (self.low, self.high))
        return Intervals(next(ends), next(ends), self.undefined)

    def hull(self, other: "Intervals", where: Array = np.True_) -> "Intervals":
        return choose(Truth(np.False_, where), other, self)

    def hull_among(self, active: Array) -> "Intervals":
        """The hull of the active entries along the last axis, and 0 if there are none."""
        low = np.where(active, self.low, np.inf).min(-1)
        high = np.where(active, self.high, -np.inf).max(-1)
        some, undefined = active.any(-1), (active & self.undefined).any(-1)
        return Intervals(np.where(some, low, 0.0), np.where(some, high, 0.0), undefined)

    def replaced(self, where: Array, other: Value) -> "Intervals":
        return choose(Truth(where, where), Intervals.of(other), self)

    def lacking(self, where: Array) -> "Intervals":
        """With more places at which it may have no value."""
        return Intervals(self.low, self.high, self.undefined | where)

    def sum(self) -> "Intervals":
        """Along the last axis."""
        error = np.shape(self.low)[-1] * DOUBLE.epsilon
        low, high = self.low - abs(self.low) * error, self.high + abs(self.high) * error
        return Intervals(low.sum(-1), high.sum(-1)).outward()

    def __neg__(self) -> "Intervals":
        return self if self is NO_SLOPE else Intervals(-self.high, -self.low, self.undefined)

    def __add__(self, value: Value) -> "Intervals":
        other = Intervals.of(value)
        if self is NO_SLOPE or other is NO_SLOPE:
            return other if self is NO_SLOPE else self
        undefined = self.undefined | other.undefined
        return Intervals(self.low + other.low, self.high + other.high, undefined).outward()

    def __mul__(self, value: Value) -> "Intervals":
        other = Intervals.of(value)
        if self is NO_SLOPE or other is NO_SLOPE:
            return NO_SLOPE
        return _at_corners(np.multiply, self, other).outward()

    __radd__, __rmul__ = __add__, __mul__

    def __truediv__(self, value: Value) -> "Intervals":
        if self is NO_SLOPE:
            return self
        other = Intervals.of(value)
        # An end at 0 is approached from within the interval.
        divisor = Intervals(other.low + 0.0, -(0.0 - other.high), other.undefined)
        quotient = _at_corners(np.divide, self, divisor).outward()
        both_signs = (other.low < 0) & (other.high > 0) & ((self.low != 0) | (self.high != 0))
        return quotient.hull(UNBOUNDED, both_signs).lacking(_holds(other, 0.0))

    def __lt__(self, value: Value) -> Truth:
        other = Intervals.of(value)
        return Truth(self.high < other.low, self.low < other.high)


UNBOUNDED = Intervals(np.float64(-math.inf), np.float64(math.inf))
NO_SLOPE = Intervals(np.float64(0.0), np.float64(0.0))
"""The slope of a constant. Arithmetic skips it."""


def choose(test: Truth, then: Intervals, otherwise: Intervals) -> Intervals:
    if then is otherwise:
        return then
    first, second = test.maybe, ~test.surely
    low = np.minimum(np.where(first, then.low, np.inf), np.where(second, otherwise.low, np.inf))
    high = np.maximum(
        np.where(first, then.high, -np.inf), np.where(second, otherwise.high, -np.inf)
    )
    if not (np.any(then.undefined) or np.any(otherwise.undefined)):
        return Intervals(low, high)
    undefined = (first & then.undefined) | (second & otherwise.undefined)
    return Intervals(low, high, np.broadcast_to(undefined, np.shape(low)))


def _holds(x: Intervals, number: float) -> Array:
    return (x.low <= number) & (x.high >= number)


def _at_corners(function: Callable[..., Array], *operands: Intervals) -> Intervals:
    """Of a function that is monotonic in each operand. 0 times infinity counts as 0."""
    ends = ([x.low] if x.low is x.high else [x.low, x.high] for x in operands)
    corners = [function(*corner) for corner in product(*ends)]
    low, high = reduce(np.fmin, corners), reduce(np.fmax, corners)
    undefined = reduce(np.logical_or, (x.undefined for x in operands))
    if (unknown := np.isnan(reduce(np.add, corners))).any():
        low, high = (np.where(np.isnan(end), 0.0, end) for end in (low, high))
        undefined = undefined | unknown
    return Intervals(low, high, undefined)


def _meets(x: Intervals, place: float, period: float) -> Array:
    """Whether it may hold the place plus a multiple of the period."""
    low, high = (x.low - place) / period, (x.high - place) / period
    margin = LIBRARY_ERROR * DOUBLE.epsilon * (1 + np.maximum(abs(low), abs(high)))
    return ~(np.floor(high + margin) < low - margin)


def may_jump(function: Function, x: Intervals, y: Intervals = UNBOUNDED) -> Array:
    """Where it may have a step within its domain."""
    match function:
        case Function.FLOOR | Function.CEIL:
            return ARRAY_FUNCTIONS[function](x.low) != ARRAY_FUNCTIONS[function](x.high)
        case Function.ATAN2:
            return _holds(x, 0.0) & (y.low <= 0)
        case Function.REMAINDER:
            times = _at_corners(lambda a, b: np.rint((a - np.fmod(a, b)) / b), x, y)
            return (times.low != times.high) | (abs(times.low) > 2**50) | times.undefined
        case Function.POWER:  # 0 ^ 0 is 1
            return _holds(x, 0.0) & _holds(y, 0.0) & (y.low < y.high)
    return np.False_


def _function(function: Function, x: Intervals, y: Intervals = UNBOUNDED) -> Intervals:
    plain = ARRAY_FUNCTIONS[function]
    if function in (Function.ABS, Function.COSH):
        nearest = np.maximum(np.maximum(x.low, -x.high), 0.0)
        x = Intervals(nearest, np.maximum(-x.low, x.high), x.undefined)
    if function in _DOMAINS:
        start, end = _DOMAINS[function]
        x = x.lacking((x.low < start) | (x.high > end)).clip(start, end)
    match function:
        case Function.DIVIDE:
            return x / y
        case Function.POWER:
            return _power(x, y)
        case Function.ABS | Function.MIN | Function.MAX | Function.FLOOR | Function.CEIL:
            return _at_corners(plain, *(x, y)[: function.arity])
    found = _at_corners(plain, *(x, y)[: function.arity]).outward(LIBRARY_ERROR)
    match function:
        case Function.SIN | Function.COS:
            top = math.pi / 2 if function is Function.SIN else 0.0
            low = np.where(_meets(x, top + math.pi, math.tau), -1.0, found.low)
            high = np.where(_meets(x, top, math.tau), 1.0, found.high)
            return Intervals(low, high, found.undefined).clip(-1.0, 1.0)
        case Function.TAN:
            return found.hull(UNBOUNDED, _meets(x, math.pi / 2, math.pi))
        case Function.ATAN2:
            return found.hull(Intervals(-math.pi, math.pi), may_jump(function, x, y))
        case Function.REMAINDER:
            reach, by_zero = np.maximum(-y.low, y.high), _holds(y, 0.0)
            whole = Intervals(np.minimum(x.low, 0.0), np.maximum(x.high, 0.0), by_zero)
            return found.hull(whole.clip(-reach, reach), may_jump(function, x, y) | by_zero)
    return found


def _power(base: Intervals, exponent: Intervals) -> Intervals:
    fixed = exponent.low == exponent.high
    whole = fixed & (np.rint(exponent.low) == exponent.low)
    least = np.where(whole, -np.inf, 0.0)
    found = _at_corners(np.power, base.clip(least, np.inf), exponent).outward(LIBRARY_ERROR)
    negative = base.low < 0
    passes_zero = negative & (base.high >= 0)
    found = found.hull(Intervals.of(0.0), passes_zero & whole & (exponent.low > 0))
    found = found.hull(UNBOUNDED, (negative & ~fixed) | (passes_zero & (exponent.low < 0)))
    return found.lacking(negative & ~whole)


class IntervalPrimitives(Primitives):
    def power(self, base: Value, exponent: float, /) -> Intervals:
        return _power(Intervals.of(base).clip(0.0, np.inf), Intervals.of(exponent))

    def logistic(self, x: Value, /) -> Intervals:
        return _at_corners(ARRAYS.logistic, Intervals.of(x)).outward(LIBRARY_ERROR).clip(0.0, 1.0)

    def equal(self, a: Value, b: Value, /) -> Truth:
        x, y = Intervals.of(a), Intervals.of(b)
        return (x <= y) & (x >= y)

    def is_finite(self, value: Value, /) -> Truth:
        x = Intervals.of(value)
        return Truth(np.isfinite(x.low) & np.isfinite(x.high) & ~x.undefined, np.True_)

    def where(self, test: Truth | bool, then: Value, otherwise: Value, /) -> Intervals:
        return choose(Truth.of(test), Intervals.of(then), Intervals.of(otherwise))

    def function(self, function: Function, *arguments: Value) -> Intervals:
        return _function(function, *map(Intervals.of, arguments))


INTERVALS = IntervalPrimitives()
