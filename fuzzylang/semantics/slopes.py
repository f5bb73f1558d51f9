"""The primitives on intervals that carry bounds on their slope.

A slope contains every difference quotient along one direction within a box, so a step up is an
infinite slope. Only `where` does not know the size of its step: it marks that there may be one,
and the slope holds if the formula is continuous all the same.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from fuzzylang.semantics import intervals
from fuzzylang.semantics.intervals import INTERVALS, NO_SLOPE, UNBOUNDED, Array, Intervals, Truth
from fuzzylang.semantics.primitives import Function, Primitives, Value, partial_derivatives

UNIT_SLOPE = Intervals.of(1.0)
RISING = Intervals(np.float64(0.0), np.float64(np.inf))


@dataclass(frozen=True, slots=True, eq=False)
class Dual(intervals.DerivedOperators):
    """`jumps` marks the boxes in which the value may have a step, in any direction."""

    value: Intervals
    slope: Intervals = NO_SLOPE
    jumps: Array = np.False_

    @staticmethod
    def of(x: Value) -> "Dual":
        return x if isinstance(x, Dual) else Dual(Intervals.of(x))

    @staticmethod
    def assembled(shape: tuple[int, ...], parts: Iterable[tuple[Any, "Dual"]]) -> "Dual":
        """Each part is put at its index, and other entries are 0."""
        ends, flags, sloped = np.zeros((4, *shape)), np.zeros((2, *shape), bool), False
        (low, high, least, most), (undefined, jumps) = ends, flags
        for k, x in parts:
            low[k], high[k], undefined[k] = x.value.low, x.value.high, x.value.undefined
            least[k], most[k], jumps[k] = x.slope.low, x.slope.high, x.jumps
            sloped |= x.slope is not NO_SLOPE
        slope = Intervals(least, most) if sloped else NO_SLOPE
        return Dual(Intervals(low, high, undefined), slope, jumps)

    def map(self, rearrange: Callable[[Array], Array]) -> "Dual":
        """With its arrays indexed or reshaped alike."""

        def whole(array: Array) -> Array:
            return rearrange(np.broadcast_to(array, np.shape(self.value.low)))

        jumps = whole(self.jumps) if np.any(self.jumps) else np.False_
        return Dual(self.value.map(rearrange), self.slope.map(whole), jumps)

    def __neg__(self) -> "Dual":
        return Dual(-self.value, -self.slope, self.jumps)

    def __add__(self, value: Value) -> "Dual":
        other = Dual.of(value)
        return Dual(self.value + other.value, self.slope + other.slope, self.jumps | other.jumps)

    def __mul__(self, value: Value) -> "Dual":
        other = Dual.of(value)
        slope = self.slope * other.value + other.slope * self.value
        return Dual(self.value * other.value, slope, self.jumps | other.jumps)

    __radd__, __rmul__ = __add__, __mul__

    def __truediv__(self, other: Value) -> "Dual":
        return _function(Function.DIVIDE, self, other)

    def __lt__(self, other: Value) -> Truth:
        return self.value < Dual.of(other).value


def _either(value: Intervals, first: Truth, a: Dual, b: Dual) -> Dual:
    jumps = np.False_
    if np.any(a.jumps) or np.any(b.jumps):
        jumps = (first.maybe & a.jumps) | (~first.surely & b.jumps)
    return Dual(value, intervals.choose(first, a.slope, b.slope), jumps)


def _function(function: Function, *arguments: Value) -> Dual:
    duals = list(map(Dual.of, arguments))
    values = [each.value for each in duals]
    value = INTERVALS.function(function, *values)
    if function in (Function.ABS, Function.MIN, Function.MAX):
        # Operands that only touch leave no corner within the box.
        a, b = (duals[0], -duals[0]) if function is Function.ABS else duals
        first, second = (a <= b, b <= a) if function is Function.MIN else (a >= b, b >= a)
        return _either(value, Truth(first.surely, first.surely | ~second.surely), a, b)
    steps, slope = intervals.may_jump(function, *values), NO_SLOPE
    if any(each.slope is not NO_SLOPE for each in duals):
        step = RISING if function in (Function.FLOOR, Function.CEIL) else UNBOUNDED
        broken = ~INTERVALS.is_finite(value).surely
        partials = partial_derivatives(INTERVALS, function, value, *values)
        for each, by in zip(duals, partials, strict=True):
            slope += each.slope * Intervals.of(by).hull(step, steps).hull(UNBOUNDED, broken)
    return Dual(value, slope, steps | duals[0].jumps | duals[-1].jumps)


class SlopePrimitives(Primitives):
    function = staticmethod(_function)

    def power(self, base: Value, exponent: float, /) -> Dual:
        x = Dual.of(base)
        slope = x.slope * exponent * INTERVALS.power(x.value, exponent - 1)
        return Dual(INTERVALS.power(x.value, exponent), slope, x.jumps)

    def logistic(self, argument: Value, /) -> Dual:
        x = Dual.of(argument)
        value = INTERVALS.logistic(x.value)
        return Dual(value, x.slope * value * INTERVALS.logistic(-x.value), x.jumps)

    def equal(self, a: Value, b: Value, /) -> Truth:
        return INTERVALS.equal(Dual.of(a).value, Dual.of(b).value)

    def is_finite(self, x: Value, /) -> Truth:
        return INTERVALS.is_finite(Dual.of(x).value)

    def where(self, test: Truth | bool, then: Value, otherwise: Value, /) -> Dual:
        test, a, b = Truth.of(test), Dual.of(then), Dual.of(otherwise)
        found = _either(intervals.choose(test, a.value, b.value), test, a, b)
        return Dual(found.value, found.slope, found.jumps | test.undecided)


SLOPES = SlopePrimitives()
