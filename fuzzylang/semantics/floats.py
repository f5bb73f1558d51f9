"""The primitives on plain floats."""

import math
import operator
from bisect import bisect_right
from collections.abc import Callable, Mapping, Sequence

from fuzzylang.semantics.primitives import Function, Primitives

_NOT_BY_NAME: Mapping[Function, Callable[..., float]] = {
    Function.ABS: math.fabs,
    Function.MIN: min,
    Function.MAX: max,
    Function.DIVIDE: operator.truediv,
    Function.REMAINDER: math.fmod,
    Function.POWER: math.pow,
}
FLOAT_FUNCTIONS: Mapping[Function, Callable[..., float]] = {
    function: _NOT_BY_NAME.get(function) or getattr(math, function) for function in Function
}


def logistic(x: float) -> float:
    return 1.0 / (1.0 + math.exp(-x)) if x > -709.78 else 0.0


def power(base: float, exponent: float) -> float:
    try:
        return math.pow(base, exponent)
    except (OverflowError, ValueError):  # the second for 0 to a negative power
        return math.inf


def value_or_nan(function: Callable[..., float], *arguments: float) -> float:
    try:
        return float(function(*arguments))
    except (ArithmeticError, ValueError):
        return math.nan


class FloatPrimitives(Primitives):
    _within_domain = staticmethod(FLOAT_FUNCTIONS.__getitem__)
    equal = staticmethod(operator.eq)
    is_finite = staticmethod(math.isfinite)
    logistic = staticmethod(logistic)
    power = staticmethod(power)

    def where(self, test: bool, then: float, otherwise: float, /) -> float:
        return then if test else otherwise

    def clip(self, x: float, low: float, high: float) -> float:
        return low if x < low else high if x > high else x

    def function(self, function: Function, *arguments: float) -> float:
        return value_or_nan(FLOAT_FUNCTIONS[function], *arguments)

    def look_up(
        self, starts: Sequence[float], rows: Sequence[Sequence[float]], x: float
    ) -> Sequence[float]:
        return rows[bisect_right(starts, x)]


FLOATS = FloatPrimitives()
